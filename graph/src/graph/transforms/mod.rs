//! Graphs made from other graphs. Weights follow their edges by tensor ops, so gradients do too.

mod edges;
mod merge;
mod nodes;

pub use merge::Combine;
