//! Where the spectrum ends, by a short Lanczos run: Zhou and Li, "Bounding the spectrum of large
//! Hermitian matrices" (2011).

use backedge_autograd::linalg::eigh;
use backedge_autograd::{DType, Rng, Tensor};

use super::Operator;
use crate::Result;

const STEPS: usize = 40;
/// The top estimate is raised by this many times its residual.
const MARGIN: f64 = 4.0;

/// About the lowest eigenvalue, and a little more than the highest.
pub fn spectrum_ends(operator: &Operator, rng: &mut Rng) -> Result<(f64, f64)> {
    let start = Tensor::rand(&[operator.size(), 1], DType::F64, rng) - 0.5;
    let (mut previous, mut current) = (start.zeros_like(), &start / start.norm(..));
    let (mut diagonal, mut beside, mut coupling) = (Vec::new(), Vec::new(), 0.0);
    for _ in 0..STEPS {
        let image = operator.times(&current) - previous * coupling;
        let along = image.flatten().dot(&current.flatten()).item();
        let (next, scale) = (image - &current * along, along.abs() + coupling);
        coupling = next.norm(..).item();
        diagonal.push(along);
        beside.push(coupling);
        // The space is invariant, and holds every distinct eigenvalue.
        if coupling <= 1e-12 * scale {
            break;
        }
        (previous, current) = (current, next / coupling);
    }
    let steps = diagonal.len();
    let tridiagonal = Tensor::from_fn(&[steps, steps], |at| match at[0].abs_diff(at[1]) {
        0 => diagonal[at[0]],
        1 => beside[at[0].min(at[1])],
        _ => 0.0,
    });
    let (values, vectors) = eigh(&tridiagonal)?;
    let residual = coupling * vectors.get(0, -1).get(0, -1).item().abs();
    Ok((values.get(0, 0).item(), values.get(0, -1).item() + MARGIN * residual))
}
