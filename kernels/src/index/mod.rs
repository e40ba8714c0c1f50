//! Moving elements about: gather, scatter, concatenation and sorting.

mod along;
mod order;

use std::ops::Range;

pub use along::*;
pub use order::*;

use crate::layout::checked_len;
use crate::sparse::StructureError;
use crate::{Array, Dims, Reduction, check};

/// Panics in the name of `kernel` unless `indices` is a vector of integers in `0..bound`. A GPU
/// reports one that is outside at the next read.
#[track_caller]
pub fn check_indices(kernel: &str, indices: &Array, bound: usize) {
    check_vector(kernel, indices);
    indices.device().backend().check_indices(kernel, indices, bound);
}

/// Panics with `complaint` unless the arrays hold the same. A GPU reports that at the next read.
#[track_caller]
pub fn require_same(a: &Array, b: &Array, complaint: &str) {
    assert!(a.shape() == b.shape() && a.dtype() == b.dtype(), "{complaint}");
    check::device("require_same", [a, b]).backend().require_same(a, b, complaint);
}

/// `out[i] = x[indices[i]]`, along the first axis.
#[track_caller]
pub fn gather(x: &Array, indices: &Array) -> Array {
    check_rows("gather", x, indices);
    gather_along("gather", x, 0, indices)
}

/// `out[indices[i]] += x[i]` along the first axis, from `rows` rows of zeros or from `addend`. Each
/// row's terms are added in a fixed order.
#[track_caller]
pub fn scatter_add(x: &Array, indices: &Array, rows: usize, addend: Option<Array>) -> Array {
    check_rows("scatter_add", x, indices);
    let longest = rows.max(x.shape()[0]);
    assert!(u32::try_from(longest).is_ok(), "scatter_add: {}", StructureError::TooLarge(longest));
    let shape = resized(x, 0, rows);
    check::addend("scatter_add", addend.as_ref(), &shape, x);
    let base = match addend {
        Some(addend) if addend.shape() != &shape[..] => Some(addend.expand(&shape)),
        whole => whole,
    };
    scatter_onto("scatter_add", Some(Reduction::Sum), base, &shape, 0, indices, x)
}

/// Joins arrays along `axis`; their other sizes must agree.
#[track_caller]
pub fn concatenate(parts: &[Array], axis: usize) -> Array {
    let Some(first) = parts.first() else { panic!("cat: needs at least one tensor") };
    assert!(axis < first.shape().len(), "cat: {first:?} has no axis {axis}");
    let (before, after) = (&first.shape()[..axis], &first.shape()[axis + 1..]);
    for part in parts {
        check::same_dtype("cat", first, part);
        let fits = part.shape().len() == first.shape().len()
            && part.shape().starts_with(before)
            && part.shape().ends_with(after);
        assert!(fits, "cat: cannot join {first:?} and {part:?} along axis {axis}");
    }
    // Broadcast parts can be of any size, and a width that wrapped round would be written past.
    let size = parts.iter().try_fold(0usize, |size, part| size.checked_add(part.shape()[axis]));
    let shape = size.map(|size| resized(first, axis, size));
    let Some(shape) = shape.filter(|shape| checked_len(shape).is_some()) else {
        panic!("cat: joining {first:?} and the rest along axis {axis} gives too large a result");
    };
    check::device("cat", parts)
        .backend()
        .concatenate(parts, before.iter().product())
        .reshape(&shape)
}

#[track_caller]
fn check_rows(kernel: &str, x: &Array, indices: &Array) {
    assert!(!x.shape().is_empty(), "{kernel}: {x:?} has no rows");
    check_vector(kernel, indices);
}

#[track_caller]
fn check_vector(kernel: &str, indices: &Array) {
    let is_vector = indices.dtype().is_integer() && indices.shape().len() == 1;
    assert!(is_vector, "{kernel}: indices must be a vector of integers, not {indices:?}");
}

/// The shape of `x` with another size at `axis`.
fn resized(x: &Array, axis: usize, size: usize) -> Dims {
    let mut shape = Dims::from(x.shape());
    shape[axis] = size;
    shape
}

/// This module's part of a [`Backend`](crate::device::Backend). Gather and scatter work along the
/// middle axis of `[outer, len, inner]`, with indices that are a vector or have those three axes.
/// Only the axis that is indexed can be empty.
pub(crate) trait IndexKernels {
    /// A device that cannot panic at once reports the fault at the next read.
    #[track_caller]
    fn check_indices(&self, kernel: &str, indices: &Array, bound: usize);
    /// Likewise. The arrays have one shape and dtype.
    #[track_caller]
    fn require_same(&self, a: &Array, b: &Array, complaint: &str);
    /// Checks the indices too.
    #[track_caller]
    fn gather(&self, kernel: &str, x: &Array, indices: &Array) -> Array;
    /// Onto an array, or else zeros, with the size given on its middle axis. Checks the indices
    /// too.
    #[track_caller]
    fn scatter(
        &self,
        kernel: &str,
        op: Option<Reduction>,
        onto: (Option<Array>, usize),
        indices: &Array,
        x: &Array,
    ) -> Array;
    /// Side by side, with each part read as a matrix of that many `rows`.
    fn concatenate(&self, parts: &[Array], rows: usize) -> Array;
    /// Of each row of a matrix. There is at least one rank.
    fn rank(&self, x: &Array, order: Order, ranks: Range<usize>) -> Array;
    /// Of `Bool`s. The result's shape depends on them, so a device must wait.
    fn nonzero(&self, mask: &Array) -> Array;
}
