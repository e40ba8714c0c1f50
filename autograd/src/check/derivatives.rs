//! Derivatives against finite differences.

use super::{Function, compare, value_and_gradients};
use crate::{DType, Rng, Tensor, jvp, vjp};

const STEP: f64 = 1e-6;
/// Rounding alone puts an error of some `1e-16 / STEP` into a difference.
const DIFFERENCE_TOLERANCE: f64 = 1e-7;
const ROUNDING_TOLERANCE: f64 = 1e-11;

/// Checks both modes along random directions, with each input tracked alone and with all together.
/// Both derivatives are functions too, so checking them in turn covers every mix of modes.
pub(super) fn check(
    function: &Function,
    inputs: &[Tensor],
    order: usize,
    rng: &mut Rng,
) -> Result<(), String> {
    let mut like = |x: &Tensor| Tensor::randn(x.shape(), DType::F64, rng);
    let cotangent = like(&function(inputs));
    let tangents: Vec<Tensor> = inputs.iter().map(like).collect();
    let all: Vec<usize> = (0..inputs.len()).collect();
    for moving in all.chunks(1).chain((all.len() > 1).then_some(&all[..])) {
        check_along(function, inputs, moving, &tangents, &cotangent)
            .map_err(|fault| format!("in inputs {moving:?}, {fault}"))?;
    }
    if order == 1 {
        return Ok(());
    }

    let count = inputs.len();
    let reverse = |arguments: &[Tensor]| {
        let inputs = tracked(&arguments[..count]);
        let gradients = vjp(&function(&inputs), &Vec::from_iter(&inputs), &arguments[count]);
        Tensor::cat(&Vec::from_iter(gradients.iter().map(Tensor::flatten)), 0)
    };
    check(&reverse, &[inputs, &[cotangent]].concat(), order - 1, rng)
        .map_err(|fault| format!("of its VJP, {fault}"))?;
    let forward = |arguments: &[Tensor]| {
        let inputs = tracked(&arguments[..count]);
        jvp(&function(&inputs), &Vec::from_iter(inputs.iter().zip(&arguments[count..])))
    };
    check(&forward, &[inputs, &tangents].concat(), order - 1, rng)
        .map_err(|fault| format!("of its JVP, {fault}"))
}

fn check_along(
    function: &Function,
    inputs: &[Tensor],
    moving: &[usize],
    tangents: &[Tensor],
    cotangent: &Tensor,
) -> Result<(), String> {
    let changed = |change: &dyn Fn(usize) -> Tensor| -> Vec<Tensor> {
        (0..inputs.len())
            .map(|i| if moving.contains(&i) { change(i) } else { inputs[i].clone() })
            .collect()
    };
    let at = |step: f64| function(&changed(&|i| &inputs[i] + &tangents[i] * step)).detach();
    let difference = (at(STEP) - at(-STEP)) / (2.0 * STEP);

    let inputs = changed(&|i| inputs[i].clone().requires_grad());
    let pairs: Vec<_> = moving.iter().map(|&i| (&inputs[i], &tangents[i])).collect();
    let value = function(&inputs);
    let tangent = jvp(&value, &pairs);
    compare("the JVP", &tangent, &difference, DIFFERENCE_TOLERANCE)?;

    // <cotangent, J tangent> = <J' cotangent, tangent>
    let gradients = vjp(&value, &Vec::from_iter(pairs.iter().map(|pair| pair.0)), cotangent);
    let products = gradients.iter().zip(&pairs).map(|(gradient, pair)| (gradient * pair.1).sum(..));
    let projection = products.reduce(|sum, product| sum + product).expect("some input moves");
    compare("the projected VJP", &projection, &(tangent * cotangent).sum(..), ROUNDING_TOLERANCE)?;

    let fast = value_and_gradients(function, &inputs, cotangent);
    let mut pairs = fast[1..].iter().zip(&gradients);
    pairs.try_for_each(|(fast, recorded)| compare("`backward`", fast, recorded, ROUNDING_TOLERANCE))
}

/// Leaves tracked inputs as they are, so that an outer derivative sees through.
fn tracked(inputs: &[Tensor]) -> Vec<Tensor> {
    inputs
        .iter()
        .map(|x| if x.is_tracked() { x.clone() } else { x.clone().requires_grad() })
        .collect()
}
