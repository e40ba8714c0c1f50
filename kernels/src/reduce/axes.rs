//! The axes of a reduction, and the order in which to read them.

use crate::{Array, Dims, inverse_permutation, with_rank};

/// The shape of `x` with size 1 at `axes`.
#[track_caller]
pub(super) fn reduced_shape(kernel: &str, x: &Array, axes: &[usize], may_be_empty: bool) -> Dims {
    let mut shape = Dims::from(x.shape());
    for (count, &axis) in axes.iter().enumerate() {
        assert!(axis < shape.len(), "{kernel}: {x:?} has no axis {axis}");
        assert!(!axes[..count].contains(&axis), "{kernel}: axis {axis} of {x:?} is given twice");
        assert!(may_be_empty || shape[axis] > 0, "{kernel}: axis {axis} of {x:?} is empty");
        shape[axis] = 1;
    }
    shape
}

/// The number of positions before `axis`, along it and after it.
pub(crate) fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

pub(super) fn is_broadcast(x: &Array, axis: usize) -> bool {
    x.strides()[axis] == 0 && x.shape()[axis] > 1
}

/// A permutation of axes under which an array is read from its start to its end.
pub(crate) struct StorageOrder {
    axes: Dims,
    inverse: Dims,
}

/// `None` if the axes are best left as they are.
#[inline]
pub(crate) fn storage_order(x: &Array) -> Option<StorageOrder> {
    if x.is_contiguous() || (0..x.shape().len()).any(|axis| is_broadcast(x, axis)) {
        return None;
    }
    let axes = x.memory_order();
    let is_in_order = axes.iter().filter(|&&axis| x.shape()[axis] > 1).is_sorted();
    (!is_in_order).then(|| StorageOrder { inverse: inverse_permutation(&axes), axes })
}

impl StorageOrder {
    /// Permutes an array that broadcasts to the one that this order is of.
    pub fn apply(&self, x: &Array) -> Array {
        x.reshape(&with_rank(x.shape(), self.axes.len())).permute(&self.axes)
    }

    /// Where an axis goes.
    pub fn axis(&self, axis: usize) -> usize {
        self.inverse[axis]
    }

    pub fn undo(&self, x: &Array) -> Array {
        x.permute(&self.inverse)
    }
}
