//! Row-sparse gradients with each row once, in shapes that do not depend on which rows those are.

use backedge_autograd::{DType, Gradient, Order, Tensor};

use crate::widened;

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
pub(super) fn merged(indices: &Tensor, values: &Tensor) -> (Tensor, Tensor) {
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
