//! This crate's samples for the [harness](backedge_autograd::check).

use backedge_autograd::check::Samples;

/// Adds every layer, with its options, on each kind of graph and features.
pub fn samples(samples: &mut Samples) {
    crate::batching::samples(samples);
    crate::layers::samples(samples);
    crate::links::samples(samples);
}
