//! Linear ops, declared by their transpose.

use backedge_kernels::Array;

use super::{Inputs, Kept, Op, Sink, apply, only_tangent};
use crate::{Gradient, Tensor};

/// An op that is linear in its one input. It keeps nothing, and is its own JVP.
pub trait LinearRule: Clone + Send + Sync + 'static {
    /// The name in messages.
    const NAME: &'static str;

    /// The result.
    #[track_caller]
    fn forward(&self, x: Array) -> Array;

    /// The transposed op, which gives a tensor of the input's `shape`.
    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient>;

    /// Runs and records the op.
    #[track_caller]
    fn apply(self, x: impl Into<Tensor>) -> Tensor {
        apply(Linear(self), [x.into()])
    }
}

#[derive(Clone)]
struct Linear<R>(R);

impl<R: LinearRule> Op for Linear<R> {
    fn name(&self) -> &'static str {
        R::NAME
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        false
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let [x] = inputs.take();
        self.0.forward(x)
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        sink.give(0, || self.0.transpose(gradient, kept.form(0).0));
    }

    fn jvp(&self, _: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        self.0.clone().apply(only_tangent(tangents))
    }
}
