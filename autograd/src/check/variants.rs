//! The same results from every layout, dtype, instruction set and device.

use backedge_kernels::InstructionSet;

use crate::gradcheck::Function;
use crate::{DType, Device, Rng, Tensor};

/// With the error allowed against `F64`: some hundred roundings, or in half precision a dozen.
const DTYPES: [(DType, f64); 4] =
    [(DType::F64, 1e-12), (DType::F32, 2e-5), (DType::F16, 1.2e-2), (DType::BF16, 1e-1)];

type Arrange = fn(&Tensor) -> Tensor;

const LAYOUTS: [(&str, Arrange); 3] =
    [("contiguous", Tensor::clone), ("column-major", column_major), ("strided", strided)];

pub(super) fn check(function: &Function, inputs: &[Tensor], device: Device) -> Result<(), String> {
    let mut sets = InstructionSet::available();
    if device != Device::Cpu {
        sets.truncate(1);
    }
    let cotangent = Tensor::randn(function(inputs).shape(), DType::F64, &mut Rng::new(0));
    for (dtype, tolerance) in DTYPES {
        let run = |convert: &dyn Fn(&Tensor) -> Tensor| {
            let inputs: Vec<_> = inputs.iter().map(|x| convert(x).requires_grad()).collect();
            value_and_gradients(function, &inputs, &convert(&cotangent))
        };
        let expected = run(&|x| x.cast(dtype).cast(DType::F64));
        // Rounding to half precision carries intermediate values across kinks, where gradients
        // jump.
        let compared = if dtype.size() < 4 { 1 } else { expected.len() };
        for set in &sets {
            for (layout, arrange) in LAYOUTS {
                let found = set.limit(|| run(&|x| arrange(&x.cast(dtype).to(device))));
                for (i, (found, expected)) in found.iter().zip(&expected).take(compared).enumerate()
                {
                    let what =
                        if i == 0 { "the value".to_owned() } else { format!("gradient {}", i - 1) };
                    let what = format!("{what} for {layout} {dtype} on {device} with {set:?}");
                    if found.dtype() != dtype || found.device() != device {
                        return Err(format!("{what} is {}", found.summary()));
                    }
                    compare(&what, found, expected, tolerance)?;
                }
            }
        }
    }
    Ok(())
}

fn column_major(x: &Tensor) -> Tensor {
    let reversed: Vec<usize> = (0..x.rank()).rev().collect();
    x.to_array().permute(&reversed).contiguous().permute(&reversed).into()
}

/// Every other element of a buffer whose rest is NaN.
fn strided(x: &Tensor) -> Tensor {
    let x = x.unsqueeze(-1);
    Tensor::cat(&[x.constant(f64::NAN).expand(x.shape()), x], -1).narrow(-1, 1, 1).squeeze(-1)
}

/// Fails unless the tensors agree to `tolerance` times their largest magnitude, or times 1.
pub(super) fn compare(
    what: &str,
    found: &Tensor,
    expected: &Tensor,
    tolerance: f64,
) -> Result<(), String> {
    if found.shape() != expected.shape() {
        return Err(format!("{what} is {}, expected {}", found.summary(), expected.summary()));
    }
    let (found, expected) = (found.to_vec::<f64>(), expected.to_vec::<f64>());
    let bound = tolerance * expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
    let agree = |i: &usize| bound.is_finite() && (found[*i] - expected[*i]).abs() <= bound;
    match (0..found.len()).find(|i| !agree(i)) {
        Some(i) => Err(format!("{what} has {} at {i}, expected {}", found[i], expected[i])),
        None => Ok(()),
    }
}

/// The value of `function`, and by `backward` the gradient of `sum(value * cotangent)` in each of
/// the inputs that are tracked.
fn value_and_gradients(function: &Function, inputs: &[Tensor], cotangent: &Tensor) -> Vec<Tensor> {
    let value = function(inputs);
    let loss = (&value * cotangent).sum(..);
    let found = if loss.is_tracked() { loss.backward() } else { Default::default() };
    let gradient = |x: &Tensor| found.get(x).unwrap_or_else(|| x.zeros_like());
    [value].into_iter().chain(inputs.iter().filter(|x| x.is_tracked()).map(gradient)).collect()
}
