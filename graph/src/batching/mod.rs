//! Learning from whole graphs: batches of many small ones, and a row for each from its nodes'.

mod join;
mod membership;
mod readout;
mod samples;
mod set;

pub use membership::Membership;
pub use readout::{AttentionReadout, Readout};
pub(crate) use samples::samples;
pub(crate) use set::shuffled_groups;
pub use set::{GraphBatch, GraphSet};
