//! Naming axes. A negative axis counts from the end, as in NumPy.

use std::ops::RangeFull;

use backedge_kernels::Dims;

use crate::Tensor;

/// The axes of a reduction: `1`, `[0, -1]`, `..` for all, or any of these in [`Keep`].
pub trait Axes {
    /// Whether the reduced axes stay in the shape, with size 1.
    const KEEP: bool = false;

    /// The axes of `x`, counted from the start. Panics in the name of `op` if one does not exist.
    #[track_caller]
    fn resolve(&self, op: &str, x: &Tensor) -> Dims;
}

/// Keeps the reduced axes, with size 1: PyTorch's `keepdim=True`.
#[derive(Clone, Copy, Debug)]
pub struct Keep<A>(pub A);

impl<A: Axes> Axes for Keep<A> {
    const KEEP: bool = true;

    fn resolve(&self, op: &str, x: &Tensor) -> Dims {
        self.0.resolve(op, x)
    }
}

impl Axes for RangeFull {
    fn resolve(&self, _: &str, x: &Tensor) -> Dims {
        (0..x.rank()).collect()
    }
}

impl Axes for isize {
    fn resolve(&self, op: &str, x: &Tensor) -> Dims {
        [*self].resolve(op, x)
    }
}

impl<const N: usize> Axes for [isize; N] {
    fn resolve(&self, op: &str, x: &Tensor) -> Dims {
        self.as_slice().resolve(op, x)
    }
}

impl Axes for &[isize] {
    fn resolve(&self, op: &str, x: &Tensor) -> Dims {
        let mut axes = Dims::new();
        for &axis in *self {
            axes.push(x.axis(op, axis));
        }
        axes
    }
}

impl Tensor {
    #[track_caller]
    pub(crate) fn axis(&self, op: &str, axis: isize) -> usize {
        self.axis_among(op, axis, self.rank())
    }

    #[track_caller]
    pub(crate) fn axis_among(&self, op: &str, axis: isize, count: usize) -> usize {
        let index = if axis < 0 { axis + count as isize } else { axis } as usize;
        assert!(index < count, "{op}: {} has no axis {axis}", self.summary());
        index
    }
}
