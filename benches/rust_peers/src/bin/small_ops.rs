//! Times forward plus backward of chains of 8-element `f32` ops, in Backedge and candle by turns.

use backedge_autograd::{Pointwise, Tensor};
use candle_core::{Device, Result, Var};
use rust_peers::{median, seconds};

type Candle = candle_core::Tensor;

/// One link of a chain, as a function of the value so far and two tracked parameters.
struct Chain {
    name: &'static str,
    ops: usize,
    ours: fn(Tensor, &Tensor, &Tensor) -> Tensor,
    candle: fn(Candle, &Candle, &Candle) -> Result<Candle>,
}

const CHAINS: [Chain; 4] = [
    Chain {
        name: "(y * w + b).tanh()",
        ops: 3,
        ours: |y, w, b| (y * w + b).tanh(),
        candle: |y, w, b| ((y * w)? + b)?.tanh(),
    },
    Chain {
        name: "&(&y * w) + b",
        ops: 2,
        ours: |y, w, b| &(&y * w) + b,
        candle: |y, w, b| &(&y * w)? + b,
    },
    Chain {
        name: "y * 0.999 + 0.001",
        ops: 2,
        ours: |y, _, _| y * 0.999 + 0.001,
        candle: |y, _, _| (y * 0.999)? + 0.001,
    },
    Chain {
        name: "(y.relu() - b).exp() / w",
        ops: 4,
        ours: |y, w, b| (y.relu() - b).exp() / w,
        candle: |y, w, b| (y.relu()? - b)?.exp()? / w,
    },
];

fn main() -> Result<()> {
    let values: [[f32; 8]; 3] =
        [0.5, 1.001, 1.0].map(|first| std::array::from_fn(|i| first + 0.001 * i as f32));
    let [x, w, b] = values.map(|values| Tensor::from(values).requires_grad());
    let variables =
        values.iter().map(|values| Var::new(values, &Device::Cpu)).collect::<Result<Vec<_>>>()?;
    println!("| Link | Ops in the chain | Backedge | candle | Ratio |\n|---|---|---|---|---|");
    for Chain { name, ops, ours, candle } in CHAINS {
        for total in [24, 1200] {
            let ours = || {
                let y = (0..total / ops).fold(x.clone(), |y, _| ours(y, &w, &b));
                y.sum(..).backward().get(&x).expect("the chain starts at x")
            };
            let candle = || {
                let [x, w, b] = [0, 1, 2].map(|i| variables[i].as_tensor());
                let y = (0..total / ops).try_fold(x.clone(), |y, _| candle(y, w, b))?;
                Result::Ok(y.sum_all()?.backward()?.remove(x).expect("the chain starts at x"))
            };
            let mut pairs = ours().to_vec::<f32>().into_iter().zip(candle()?.to_vec1::<f32>()?);
            assert!(
                pairs.all(|(a, b)| (a - b).abs() <= 1e-3 * b.abs() + 1e-30),
                "{name}: the gradients differ"
            );

            let rounds: Vec<_> =
                (0..41).map(|_| [nanoseconds(total, ours), nanoseconds(total, candle)]).collect();
            let [ours, candle] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
            println!(
                "| `{name}` | {total} | {ours:.0} ns | {candle:.0} ns | {:.1}x |",
                candle / ours
            );
        }
    }
    Ok(())
}

/// For each of the `ops` ops in `chain`.
fn nanoseconds<R>(ops: usize, chain: impl Fn() -> R) -> f64 {
    seconds(2400 / ops, chain) * 1e9 / ops as f64
}
