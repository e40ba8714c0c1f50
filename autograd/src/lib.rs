//! Tensors with derivatives of any order.
//!
//! ```
//! use backedge_autograd::{Pointwise, Tensor, grad};
//!
//! let x = Tensor::scalar(2.0).requires_grad();
//! let y = (&x).powi(3) - 2.0 * &x;
//! let [slope] = grad(&y, [&x]);
//! let [curvature] = grad(&slope, [&x]);
//! assert_eq!((slope.item(), curvature.item()), (10.0, 12.0));
//! ```
//!
//! A wrong shape, dtype or index is a bug in the caller: it panics at the caller's line, and names
//! the op and its operands. Dtypes are never converted implicitly, and tensors never moved between
//! [devices](Device).

mod axes;
pub mod check;
mod checkpoint;
mod create;
mod dag;
mod display;
mod forward;
pub mod gradcheck;
mod gradient;
mod hooks;
pub mod inspect;
pub mod interop;
#[cfg(feature = "linalg")]
pub mod linalg;
mod ops;
mod recording;
mod require;
mod reverse;
pub mod rules;
pub mod sparse;
#[cfg(feature = "proptest")]
pub mod strategies;
mod sweep;
mod tensor;
mod transforms;

pub use axes::{Axes, Keep};
pub use backedge_kernels as kernels;
pub use backedge_kernels::random::Rng;
pub use backedge_kernels::{DType, Device, DeviceError, Element};
pub use checkpoint::{checkpoint, checkpoint_with};
pub use dag::TensorId;
pub use forward::jvp;
pub use gradient::{Gradient, Gradients};
pub use hooks::Hook;
pub use ops::pointwise::*;
pub use ops::reduce::*;
pub use recording::{enable_grad, is_recording, no_grad};
pub use reverse::{grad, vjp};
pub use rules::CustomOp;
pub use tensor::Tensor;
pub use transforms::{hessian, hvp, jacobian};
