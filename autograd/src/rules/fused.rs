//! Ops with kernels of their own, and a plain form for higher derivatives.

use backedge_kernels::Array;

use super::{Inputs, Kept, Op, Sink, apply};
use crate::recording::Recording;
use crate::{Tensor, is_recording, jvp, vjp};

/// An op with kernels of its own for the result and the first-order gradients. Every other
/// derivative comes from its plain form.
pub trait FusedRule: Clone + Send + Sync + 'static {
    /// The name in messages.
    fn name(&self) -> &'static str;

    /// The result. The op may note in itself whatever [`Self::backward`] needs besides the inputs.
    #[track_caller]
    fn forward(&mut self, inputs: &[Array]) -> Array;

    /// The gradient in each input, from the `gradient` in the result.
    fn backward(&self, inputs: &[Array], gradient: &Array) -> Vec<Array>;

    /// The same function in other ops.
    fn plain(&self, inputs: &[Tensor]) -> Tensor;

    /// Runs and records the op.
    #[track_caller]
    fn apply(self, inputs: impl IntoIterator<Item = Tensor>) -> Tensor {
        apply(Fused(self), inputs)
    }
}

#[derive(Clone)]
struct Fused<R>(R);

impl<R: FusedRule> Fused<R> {
    /// Records the plain form on a fresh alias of each input, so that derivatives in the aliases
    /// are partial ones even if the inputs depend on each other.
    fn replay(&self, kept: &Kept) -> (Vec<Tensor>, Tensor) {
        let _recording = Recording::set(true);
        let aliases: Vec<_> = (0..kept.inputs()).map(|input| kept.input(input).alias()).collect();
        let output = self.0.plain(&aliases);
        (aliases, output)
    }
}

impl<R: FusedRule> Op for Fused<R> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        self.0.forward(&inputs)
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        if !is_recording() {
            let inputs: Vec<_> = (0..kept.inputs()).map(|input| kept.input(input).array).collect();
            for (input, gradient) in
                self.0.backward(&inputs, &gradient.array).into_iter().enumerate()
            {
                sink.give(input, || Tensor::from(gradient));
            }
            return;
        }
        let (aliases, output) = self.replay(kept);
        let wanted = aliases.iter().enumerate().filter(|(input, _)| sink.wants(*input));
        let (inputs, aliases): (Vec<usize>, Vec<&Tensor>) = wanted.unzip();
        for (input, gradient) in inputs.into_iter().zip(vjp(&output, &aliases, &gradient)) {
            sink.give(input, || gradient);
        }
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let (aliases, output) = self.replay(kept);
        let pairs = aliases.iter().zip(&tangents);
        let moving: Vec<_> =
            pairs.filter_map(|(x, tangent)| Some((x, tangent.as_ref()?))).collect();
        jvp(&output, &moving)
    }
}
