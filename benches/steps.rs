//! The time of one training step or forward pass, and its floor, as JSON:
//! `cargo bench --bench steps -- GRAPH.npz --model gcn`. `RAYON_NUM_THREADS` sets the threads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use backedge::autograd::inspect::{Observer, Pass, Step, observe, profile};
use backedge::autograd::kernels::sparse::{Pattern, spmm};
use backedge::graph::{Architecture, Gnn, GnnInput, Sizes};
use backedge::prelude::*;
use clap::Parser;

#[derive(Parser)]
struct Case {
    data: PathBuf,
    #[arg(long, default_value = "gcn")]
    model: ModelKind,
    #[arg(long, default_value_t = 2)]
    layers: usize,
    #[arg(long, default_value_t = 64)]
    hidden: usize,
    #[arg(long, default_value_t = 1)]
    heads: usize,
    #[arg(long, default_value_t = 0.5)]
    dropout: f64,
    #[arg(long, default_value = "f32", value_parser = ["f32", "f64", "bf16"])]
    dtype: String,
    /// Time the forward pass alone
    #[arg(long)]
    inference: bool,
    /// Time at least this long
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
    /// Print each op's time too
    #[arg(long)]
    profile: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let case = Case::parse();
    let dtype = match &*case.dtype {
        "f64" => DType::F64,
        "bf16" => DType::BF16,
        _ => DType::F32,
    };
    let (data, mut rng) = (NodeData::read(&case.data)?, Rng::new(0));
    let mut shape = Architecture::new(case.model);
    (shape.layers, shape.hidden) = (case.layers, case.hidden);
    (shape.heads, shape.dropout) = (case.heads, case.dropout);
    let sizes = Sizes::nodes(data.x.size(1), data.classes.len());
    let mut model = Gnn::new(&shape, sizes, &mut rng)?.to_dtype(dtype);
    let input = GnnInput::new(&data.x.cast(dtype), &[data.graph]);
    let (mut adam, mut mode) = (Adam::new(0.01), Mode::train(&mut rng));
    let mut step = || {
        if case.inference {
            return drop(no_grad(|| model.forward(&input, &mut Mode::eval())));
        }
        let logits = model.forward(&input, &mut mode).rows(&data.train);
        let loss = cross_entropy(&logits.cast(dtype.accumulator()), &data.y.rows(&data.train));
        adam.step(&mut model, &loss.backward());
    };

    let seconds = median(case.seconds, &mut step);
    if case.profile {
        eprintln!("{}", profile(&mut step).1);
    }
    let (mut ceilings, mut floor) = (BTreeMap::new(), f64::INFINITY);
    let (pattern, began) = (input.graphs[0].incoming(), Instant::now());
    // With the ceilings, the first turn takes a few tenths of a second.
    for _ in (0..).take_while(|&turn| turn < 2 || began.elapsed().as_secs_f64() < 0.5) {
        let work = observe(Work::new(pattern.clone()), &mut step).1;
        let dense = work.products.iter().map(|&(operations, filled)| {
            operations / *ceilings.entry(filled).or_insert_with(|| ceiling(dtype, filled))
        });
        floor = floor.min(dense.sum::<f64>() + work.sparse_seconds);
    }
    println!("{}", serde_json::json!({ "epoch_seconds": seconds, "floor_seconds": floor }));
    Ok(())
}

/// The median time of `work`, after a call to warm up.
fn median(seconds: f64, mut work: impl FnMut()) -> f64 {
    work();
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || began.elapsed().as_secs_f64() < seconds {
        let start = Instant::now();
        work();
        times.push(start.elapsed());
    }
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64()
}

/// Shares of an operand that are not zero are counted in these parts.
const PARTS: f64 = 16.0;

/// The operations a second of a dense product that suits the kernel, whose left operand has so many
/// parts `filled`.
fn ceiling(dtype: DType, filled: u8) -> f64 {
    let rng = &mut Rng::new(0);
    let [a, b] = [4096, 256].map(|rows| Tensor::randn(&[rows, 256], dtype, rng));
    let a = a.dropout(1.0 - f64::from(filled.max(1)) / PARTS, &mut Mode::train(rng));
    2.0 * 4096.0 * 256.0 * 256.0 / median(0.1, || drop(a.matmul(&b)))
}

/// A step's products.
struct Work {
    pattern: Pattern,
    /// Each dense one's operations, and the filled parts of its emptier operand.
    products: Vec<(f64, u8)>,
    sparse_seconds: f64,
    aggregating: Option<Instant>,
}

impl Work {
    fn new(pattern: Pattern) -> Self {
        Self { pattern, products: Vec::new(), sparse_seconds: 0.0, aggregating: None }
    }
}

impl Observer for Work {
    fn begin(&mut self, step: &Step, operands: &[Tensor]) {
        match (step.op, step.pass, operands) {
            ("matmul", Pass::Forward, [a, b, ..]) => {
                let filled = |x: &Tensor| x.count_nonzero(..).item() / x.numel() as f64;
                let parts = (PARTS * filled(a).min(filled(b))).round() as u8;
                self.products.push(((2 * a.numel() * b.size(1)) as f64, parts));
            }
            ("spmm", Pass::Forward, _) => self.aggregating = Some(Instant::now()),
            // Attention gathers a row for each edge once, and its backward pass twice.
            ("attention", pass, [rows, ..]) => {
                let start = Instant::now();
                spmm(self.pattern.csr(), None, &rows.to_array(), None);
                let gathers = if pass == Pass::Forward { 1.0 } else { 2.0 };
                self.sparse_seconds += gathers * start.elapsed().as_secs_f64();
            }
            _ => {}
        }
    }

    fn end(&mut self, _: &Step, _: &[Tensor]) {
        let elapsed = self.aggregating.take().map(|start| start.elapsed());
        self.sparse_seconds += elapsed.unwrap_or_default().as_secs_f64();
    }
}
