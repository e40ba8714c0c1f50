//! The built-in ops. Each file ends with the samples that the harness checks its ops on.

mod attention;
mod binary;
mod index;
pub(crate) mod loss;
mod matmul;
mod operators;
pub(crate) mod pointwise;
mod reduce;
mod select;
mod softmax;
mod sparse;
mod symbolic;
mod view;

pub use attention::{AttentionOptions, attention, attention_weights, edge_softmax};
pub use sparse::{sddmm, spmm, spmm_max};

use crate::check::Samples;

pub(crate) fn samples(samples: &mut Samples) {
    attention::samples(samples);
    binary::samples(samples);
    index::samples(samples);
    loss::samples(samples);
    matmul::samples(samples);
    operators::samples(samples);
    pointwise::samples(samples);
    reduce::samples(samples);
    select::samples(samples);
    softmax::samples(samples);
    sparse::samples(samples);
    view::samples(samples);
}
