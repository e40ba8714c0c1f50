//! `backedge gradcheck`.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use backedge::autograd::check::{Samples, checker};
use backedge::autograd::gradcheck::Mode;
use backedge::kernels::Device;
use backedge::{graph, nn};
use clap::Args;
use serde::Serialize;

use crate::print_json;

#[derive(Args)]
pub struct Gradcheck {
    /// Ops or layers to check, such as `matmul` or `GatConv` [default: all]
    #[arg(value_name = "OP")]
    ops: Vec<String>,
    /// Check derivatives up to this order
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=4))]
    order: u8,
    /// Compare whole Jacobians instead of random projections
    #[arg(long)]
    full: bool,
    /// Seed of the inputs and projections
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Only list the names
    #[arg(long)]
    list: bool,
}

#[derive(Serialize)]
struct Summary<'a> {
    checked: usize,
    failed: usize,
    order: u8,
    seconds: f64,
    ops: BTreeMap<&'a str, Outcome>,
}

#[derive(Default, Serialize)]
struct Outcome {
    samples: usize,
    faults: Vec<String>,
}

impl Gradcheck {
    pub fn run(&self, device: Device, json: bool, out: &mut dyn Write) -> Result<()> {
        let mut samples = Samples::built_in(self.seed);
        nn::check::samples(&mut samples);
        graph::check::samples(&mut samples);
        let samples = samples.filter(|sample| sample.is_differentiable()).on(device);
        for op in &self.ops {
            let is_known = samples.list().iter().any(|sample| is_same_name(sample.op(), op));
            ensure!(
                is_known,
                "`{op}` is no differentiable op or layer; see `backedge gradcheck --list`"
            );
        }
        let samples = samples.filter(|sample| {
            self.ops.is_empty() || self.ops.iter().any(|op| is_same_name(sample.op(), op))
        });
        let mut ops: BTreeMap<_, _> =
            samples.list().iter().map(|sample| (sample.op(), Outcome::default())).collect();
        if self.list && json {
            return Ok(print_json(&serde_json::json!({ "ops": Vec::from_iter(ops.keys()) }), out)?);
        } else if self.list {
            return Ok(ops.keys().try_for_each(|op| writeln!(out, "{op}"))?);
        }

        let mode = if self.full { Mode::Full } else { Mode::Projections };
        let (checker, start) =
            (checker(self.seed).order(self.order.into()).mode(mode), Instant::now());
        for sample in samples.list() {
            let outcome = ops.entry(sample.op()).or_default();
            outcome.samples += 1;
            outcome.faults.extend(sample.check(&checker).err());
        }
        let (checked, failed) =
            (ops.len(), ops.values().filter(|outcome| !outcome.faults.is_empty()).count());
        let summary = Summary {
            checked,
            failed,
            order: self.order,
            seconds: start.elapsed().as_secs_f64(),
            ops,
        };
        // A closed pipe counts as success, and must not hide the verdict.
        let printed = if json { print_json(&summary, out) } else { summary.print(out) };
        let printed = printed.and_then(|()| out.flush());
        ensure!(failed == 0, "{failed} of {checked} ops and layers failed");
        Ok(printed?)
    }
}

impl Summary<'_> {
    fn print(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let Self { checked, failed, order, seconds, ops } = self;
        let width = ops.keys().map(|op| op.len()).max().unwrap_or(0);
        for (op, Outcome { faults, .. }) in ops {
            writeln!(out, "{op:width$}  {}", if faults.is_empty() { "pass" } else { "FAIL" })?;
            faults.iter().try_for_each(|fault| writeln!(out, "{fault}"))?;
        }
        writeln!(out, "{checked} checked to order {order} in {seconds:.1} s; {failed} failed")
    }
}

/// Whatever the case and the underscores, so that PyG's `GATConv` and `gat_conv` both do.
fn is_same_name(a: &str, b: &str) -> bool {
    a.replace('_', "").eq_ignore_ascii_case(&b.replace('_', ""))
}
