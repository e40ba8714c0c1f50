//! The one test harness for ops and layers.
//!
//! Each op declares [`Samples`] beside its rules. The harness runs the [checker](crate::gradcheck)
//! on them as a black box, to second order and with each subset of the inputs tracked. It then
//! requires the same values from every layout, dtype and instruction set, and in `F32` and `F64`
//! the same gradients. [On a GPU](Samples::on), these must be the CPU's.
//!
//! ```
//! use backedge_autograd::Pointwise;
//! use backedge_autograd::check::Samples;
//!
//! let mut samples = Samples::new(0);
//! let x = samples.matrix();
//! samples.add("swish squared", [x], |[x]| x.silu().square());
//! assert_eq!(samples.check(), Ok(()));
//! ```

mod sample;
mod samples;
mod variants;

pub use sample::Sample;
pub use samples::Samples;

use crate::gradcheck::Checker;

/// The checker as the harness sets it: to second order, and with no look inside the function, so
/// that it tests the engine as well as the ops.
pub fn checker(seed: u64) -> Checker {
    Checker::new().order(2).op_by_op(false).seed(seed)
}
