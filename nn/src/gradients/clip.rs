//! Limiting the size of gradients.

use backedge_autograd::{DType, Gradient, Gradients, Pointwise, Tensor, no_grad};

use super::rows::merged;
use crate::module::distinct_parameters;
use crate::{Module, non_negative, widened};

/// Scales the gradients in the parameters of `module` so that their joint Euclidean norm is at most
/// `limit`, and gives that norm as it was, as an `F64` scalar.
#[track_caller]
pub fn clip_grad_norm(gradients: &mut Gradients, module: &dyn Module, limit: f64) -> Tensor {
    let (limit, mut norms) = (non_negative("limit", limit), Vec::new());
    no_grad(|| {
        change_each(gradients, module, true, |values| {
            norms.push(widened(&values).norm(..).cast(DType::F64));
            values
        });
        if norms.is_empty() {
            return Tensor::scalar(0.0);
        }
        let norm = Tensor::stack(&norms, 0).norm(..);
        let factor = (limit / (&norm + 1e-6)).clamp_max(1.0);
        change_each(gradients, module, false, |values| {
            let dtype = values.dtype();
            (widened(&values) * factor.cast(dtype.accumulator())).cast(dtype)
        });
        norm
    })
}

/// Clamps each element of the gradients in the parameters of `module` to within `limit` of 0.
#[track_caller]
pub fn clip_grad_value(gradients: &mut Gradients, module: &dyn Module, limit: f64) {
    let limit = non_negative("limit", limit);
    change_each(gradients, module, true, |values| values.clamp(-limit, limit));
}

/// Changes the stored values. If it `merges`, no two of them are for the same element.
fn change_each(
    gradients: &mut Gradients,
    module: &dyn Module,
    merges: bool,
    mut change: impl FnMut(Tensor) -> Tensor,
) {
    for (_, _, parameter) in distinct_parameters(module) {
        let Some(gradient) = gradients.stored_mut(parameter) else { continue };
        if merges
            && let Gradient::Rows { indices, values, .. } = gradient
            && indices.numel() > 1
        {
            let (rows, sums) = merged(indices, values);
            // The padding holds zeros, which may be added to any row that is there already.
            *indices = rows.lt(0).select(rows.narrow(0, 0, 1), &rows);
            *values = sums.cast(values.dtype());
        }
        let (Gradient::Dense(values) | Gradient::Rows { values, .. }) = gradient;
        *values = change(std::mem::take(values));
    }
}
