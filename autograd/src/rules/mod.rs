//! Declaring ops. The built-in ones use nothing but this.
//!
//! An op is declared once, by the shape of its Jacobian, and the engine derives the rest:
//!
//! | Kind | You write |
//! |---|---|
//! | [`LinearRule`] | the op and its transpose |
//! | [`BilinearRule`] | the op and its two transposes |
//! | [`FusedRule`] | fast forward and backward kernels, and the same thing in plain ops |
//! | [`CustomOp`] | two closures: the value and the gradients |
//! | [`Op`] | anything else: the other kinds lower to it |
//!
//! A function made of other ops needs no declaration. Derivative rules are written in tensor ops,
//! so they can be differentiated in turn.

mod any;
mod bilinear;
mod custom;
mod fused;
mod linear;
mod operands;
mod run;
mod tangents;

use backedge_kernels::Array;
pub use bilinear::BilinearRule;
pub(crate) use bilinear::plus;
pub use custom::CustomOp;
pub use fused::FusedRule;
pub use linear::LinearRule;
pub use operands::{Inputs, Kept};
pub(crate) use run::SmallOp;
pub use run::apply;
pub(crate) use tangents::{any_tangent, only_tangent, sum_of};

use crate::Tensor;
pub use crate::sweep::Sink;

/// A differentiable function of some tensors.
///
/// ```
/// use backedge_autograd::kernels::Array;
/// use backedge_autograd::rules::{Inputs, Kept, Op, Sink, apply};
/// use backedge_autograd::{Tensor, grad};
///
/// #[derive(Clone)]
/// struct Cube;
///
/// impl Op for Cube {
///     fn name(&self) -> &'static str {
///         "cube"
///     }
///     fn forward(&mut self, inputs: Inputs) -> Array {
///         let [x] = inputs.take().map(Tensor::from);
///         (&x * &x * &x).to_array()
///     }
///     fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
///         sink.give(0, || 3.0 * kept.input(0) * kept.input(0) * gradient);
///     }
///     fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
///         3.0 * kept.input(0) * kept.input(0) * tangents[0].as_ref().unwrap()
///     }
/// }
///
/// let x = Tensor::scalar(2.0).requires_grad();
/// let [slope] = grad(&apply(Cube, [x.clone()]), [&x]);
/// assert_eq!(grad(&slope, [&x])[0].item(), 12.0);
/// ```
pub trait Op: Send + Sync + 'static {
    /// The name in messages.
    fn name(&self) -> &'static str;

    /// Whether the derivatives read an input, given which inputs are tracked. An input that is not
    /// kept can be overwritten by [`Self::forward`].
    fn keeps_input(&self, input: usize, tracked: &[bool]) -> bool {
        let _ = (input, tracked);
        true
    }

    /// Whether the derivatives read the result.
    fn keeps_output(&self) -> bool {
        false
    }

    /// The result. The op may note in itself whatever else its derivatives need.
    #[track_caller]
    fn forward(&mut self, inputs: Inputs) -> Array;

    /// Gives `sink` the gradient in each input, from the `gradient` in the result. Leaving out one
    /// that is wanted is an error.
    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink);

    /// The result's tangent, from the inputs'. `None` stands for zero; at least one is not.
    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor;
}
