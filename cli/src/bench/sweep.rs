//! The flags that every kernel takes.

use std::path::Path;

use anyhow::Result;
use backedge::bench::{Bench, Cache, Case, Run, Settings};
use backedge::kernels::{DType, InstructionSet};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish};

use super::outputs::Outputs;
use crate::bar_style;

#[derive(Args)]
#[command(next_help_heading = "Sweep, with commas between values (--threads too)")]
pub struct Sweep {
    /// The type of all operands
    #[arg(long, value_delimiter = ',', default_value = "f32", ignore_case = true)]
    dtype: Vec<Precision>,
    /// The instructions that Backedge may use [default: the best]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    isa: Vec<Isa>,
    /// Where the operands are when a call starts
    #[arg(long, value_delimiter = ',', default_value = "warm")]
    cache: Vec<CacheState>,
    /// How long to take samples for each row
    #[arg(long, default_value_t = Settings::default().seconds, help_heading = "Measuring")]
    seconds: f64,
    /// The buffer that empties the caches and measures the bandwidth
    #[arg(long, default_value_t = Settings::default().flush_bytes / MB, value_name = "MB")]
    #[arg(help_heading = "Measuring")]
    flush_mb: usize,
    /// Refuse a case whose operands and results take more
    #[arg(long, default_value_t = Settings::default().memory_limit / MB, value_name = "MB")]
    #[arg(help_heading = "Measuring")]
    memory_limit_mb: usize,
    #[command(flatten)]
    pub outputs: Outputs,
}

const MB: usize = 1_000_000;

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F64,
    F16,
    Bf16,
}

#[derive(Clone, Copy, ValueEnum)]
enum Isa {
    Baseline,
    Avx2,
    Avx512,
    /// Each that this CPU has
    All,
}

#[derive(Clone, Copy, ValueEnum)]
enum CacheState {
    Warm,
    Cold,
}

impl Sweep {
    /// Checks the flags, and that no output would replace one of the `inputs`.
    pub fn start(&self, threads: &[u16], inputs: &[&Path]) -> Result<Timer> {
        self.outputs.check(inputs)?;
        let dtypes = self.dtype.iter().map(|precision| match precision {
            Precision::F32 => DType::F32,
            Precision::F64 => DType::F64,
            Precision::F16 => DType::F16,
            Precision::Bf16 => DType::BF16,
        });
        let caches = self.cache.iter().map(|state| match state {
            CacheState::Warm => Cache::Warm,
            CacheState::Cold => Cache::Cold,
        });
        let sets = self.isa.iter().flat_map(|isa| match isa {
            Isa::Baseline => vec![InstructionSet::Baseline],
            Isa::Avx2 => vec![InstructionSet::Avx2],
            Isa::Avx512 => vec![InstructionSet::Avx512],
            Isa::All => InstructionSet::available(),
        });
        let defaults = Settings::default();
        let settings = Settings {
            dtypes: dtypes.collect(),
            threads: or(threads.iter().map(|&count| count.into()).collect(), defaults.threads),
            instruction_sets: or(sets.collect(), defaults.instruction_sets),
            caches: caches.collect(),
            seconds: self.seconds,
            flush_bytes: self.flush_mb.saturating_mul(MB),
            memory_limit: self.memory_limit_mb.saturating_mul(MB),
        };
        // It is drawn only between cases, so it disturbs no timing.
        let bar = ProgressBar::no_length().with_style(bar_style("{pos} done; {wide_msg}"));
        let bar = bar.with_finish(ProgressFinish::AndClear);
        Ok(Timer { bench: Bench::new(settings.clone())?, settings, bar })
    }
}

fn or<T>(given: Vec<T>, default: Vec<T>) -> Vec<T> {
    if given.is_empty() { default } else { given }
}

/// The harness, with a line of progress if stderr is a terminal.
pub struct Timer {
    pub bench: Bench,
    pub settings: Settings,
    pub bar: ProgressBar,
}

impl Timer {
    pub fn check(&self, cases: &[Case]) -> Result<()> {
        Ok(cases.iter().try_for_each(|case| self.bench.check(case))?)
    }

    pub fn time(&mut self, cases: &[Case]) -> Result<()> {
        for case in cases {
            self.bar.set_message(case.to_string());
            self.bench.time(case)?;
            self.bar.inc(1);
        }
        Ok(())
    }

    /// Any case that is refused is so before the first is timed.
    pub fn time_all(mut self, cases: &[Case]) -> Result<Run> {
        self.check(cases)?;
        self.time(cases)?;
        Ok(self.bench.finish())
    }
}
