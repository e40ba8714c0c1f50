//! Work on gradients before an optimiser takes them. None of it reads a value back from a GPU.

mod clip;
mod rows;

pub use clip::{clip_grad_norm, clip_grad_value};
pub(crate) use rows::touched_rows;
