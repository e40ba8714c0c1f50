//! Learning from whole graphs: batches of many small ones, and a row for each from its nodes'.

pub(crate) mod check;
mod join;
mod membership;
mod readout;
mod set;

pub use membership::Membership;
pub use readout::{AttentionReadout, Readout};
pub(crate) use set::shuffled_groups;
pub use set::{GraphBatch, GraphSet};
