//! Ops that combine the values along axes.

mod distances;
mod extremes;
mod loss;
mod moments;
mod norms;
mod scans;
mod similarity;
mod softmax;
mod totals;

use backedge_kernels::Array;
pub use backedge_kernels::Order;
pub use loss::{cross_entropy, mse_loss, nll_loss};

use crate::axes::reduced_shape;
use crate::check::Samples;
use crate::{Axes, Tensor};

impl Tensor {
    /// The result of a reduction of `x` that kept its `axes`, in the shape that `A` asks for and
    /// the dtype of `x`.
    #[track_caller]
    fn finish<A: Axes>(self, x: &Tensor, axes: &[usize]) -> Self {
        self.cast(x.dtype()).reshape(&reduced_shape(x.shape(), axes, A::KEEP))
    }
}

/// An array as a constant, so that a fused op's small steps read as formulas.
fn known(array: &Array) -> Tensor {
    array.clone().into()
}

pub(super) fn samples(samples: &mut Samples) {
    extremes::samples(samples);
    loss::samples(samples);
    moments::samples(samples);
    norms::samples(samples);
    scans::samples(samples);
    similarity::samples(samples);
    distances::samples(samples);
    softmax::samples(samples);
    totals::samples(samples);
}
