//! Work on gradients before an optimiser takes them. None of it reads a value back from a GPU.

use backedge_autograd::{DType, Gradient, Gradients, Order, Pointwise, Tensor, no_grad};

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

/// The rows that a gradient is for, ascending but for some of -1, and the gradient in each.
pub(crate) fn touched_rows(gradient: &Gradient) -> (Tensor, Tensor) {
    match gradient {
        Gradient::Rows { indices, values, .. } => merged(indices, values),
        Gradient::Dense(values) => {
            let (rows, width) = (values.size(0), values.shape()[1..].iter().product());
            let is_touched = values.reshape(&[rows, width]).ne(0.0).any(1);
            (is_touched.select(counted(&is_touched.ones_like()), -1), values.clone())
        }
    }
}

/// The distinct `indices` in order, and the sum of the `values` of each. To keep their shapes they
/// are padded with -1 and zeros.
fn merged(indices: &Tensor, values: &Tensor) -> (Tensor, Tensor) {
    let len = indices.numel();
    if len < 2 {
        return (indices.clone(), values.clone());
    }
    let (sorted, order) = indices.sort(0, Order::Ascending);
    let previous = Tensor::cat(&[sorted.narrow(0, 0, 1) - 1.0, sorted.narrow(0, 0, len - 1)], 0);
    let places = counted(&sorted.ne(previous));
    let own_places = places.zeros_like().scatter(0, &order, &places);
    (
        sorted.full_like(-1.0).scatter(0, &places, &sorted),
        widened(values).scatter_rows(&own_places, len),
    )
}

/// For each position, one less than the number of flags up to it that are set.
fn counted(flags: &Tensor) -> Tensor {
    flags.cast(DType::I64).cumsum(0) - 1.0
}
