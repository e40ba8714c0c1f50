//! Times Backedge's CPU kernels, and your own SpMM, against ceilings measured on this machine.
//!
//! A [`Bench`] takes each [`Case`] through every combination of its [`Settings`], and gives a
//! [`Run`] to print, store or [compare](Run::compare). A [`CustomSpmm`] is verified, and then timed
//! beside ours. Only an optimised build gives times that mean anything.

mod case;
mod ceilings;
mod comparison;
mod custom;
mod error;
mod harness;
mod library;
mod matrix;
mod model;
mod operands;
mod run;
mod settings;
#[cfg(test)]
mod tests;
mod text;
mod timing;
mod verify;

pub use case::{Case, PointwiseOp, SparseKernel};
pub use ceilings::{Bandwidth, Peak};
pub use comparison::{Change, RunComparison, Verdict};
pub use custom::{CustomSpmm, SparseOperand};
pub use error::{Error, Result};
pub use harness::Bench;
pub use matrix::Matrix;
pub use run::{Record, Run};
pub use settings::{Cache, Settings};
