//! Strided arrays and the dense and sparse kernels that work on them, without any autodiff.
//!
//! ```
//! use backedge_kernels::{Array, Unary, matmul, unary};
//!
//! let a = Array::from_slice(&[1.0f32, -2.0, 3.0, 4.0], &[2, 2]);
//! let product = matmul(&a, &a.t(), None);
//! assert_eq!(unary(Unary::Relu {}, product).to_vec::<f32>(), [5.0, 0.0, 0.0, 25.0]);
//! ```
//!
//! Every kernel keeps these rules:
//!
//! - A wrong shape, dtype or index panics at the caller's line, naming the kernel and operands.
//! - It runs on the [`Device`] of its operands.
//! - An array passed by value is overwritten if nothing else holds its storage.
//! - Results do not depend on the number of threads. Work runs in the caller's rayon pool.
//! - f16 and bf16 are storage types: arithmetic on them is done in f32 and rounded once.
#![allow(unsafe_code, reason = "the one crate that may")]

mod array;
mod check;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod device;
mod dtype;
mod index;
mod layout;
#[cfg(feature = "linalg")]
pub mod linalg;
mod matmul;
mod memo;
pub mod memory;
mod norm;
mod optimiser;
mod pointwise;
pub mod random;
mod reduce;
mod softmax;
pub mod sparse;
mod transfer;
mod view;

pub use array::Array;
pub use backedge_formulas as formulas;
pub use backedge_formulas::binary::{Binary, Comparison, Side};
pub use backedge_formulas::term::Term;
pub use backedge_formulas::unary::Unary;
pub use cpu::isa::InstructionSet;
pub use cpu::peak::peak_arithmetic;
#[cfg(feature = "cuda")]
pub use cuda::Cuda;
pub use device::{Device, DeviceError, Footprint, Replay};
pub use dtype::{DType, Element};
pub use half::{bf16, f16};
pub use index::*;
pub use layout::{Dims, broadcast_shapes, broadcasts_to, dims, inverse_permutation, with_rank};
pub use matmul::*;
#[doc(hidden)]
pub use memo::Memo;
pub use norm::{Norm, Normalisation, Statistics};
pub use optimiser::{Moments, optimise, optimise_rows};
pub use pointwise::*;
pub use reduce::*;
pub use softmax::*;
