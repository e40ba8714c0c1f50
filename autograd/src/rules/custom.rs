//! Users' ops, declared by closures.

use std::sync::Arc;

use backedge_kernels::{Array, DType};

use super::{Inputs, Kept, Op, Sink, apply};
use crate::recording::watch_reads;
use crate::{Rng, Tensor, enable_grad, is_recording, no_grad, vjp};

type Forward<const N: usize> = dyn Fn(&[Tensor; N]) -> Tensor + Send + Sync;
type Vjp<const N: usize> = dyn Fn(&[Tensor; N], &Tensor, &Tensor) -> [Tensor; N] + Send + Sync;
type Jvp<const N: usize> = dyn Fn(&[Tensor; N], &Tensor, &[Tensor; N]) -> Tensor + Send + Sync;

const MOST_ONE_BY_ONE: usize = 4096;

/// An op of `N` inputs, from two closures: its value, and the gradients in its inputs.
///
/// Write the gradients in tensor ops, and forward mode and every higher order follow from them.
/// Gradients computed outside, through `to_vec` or `item`, serve the first order; differentiating
/// those again panics. If they read the gradient in the result so, forward mode runs them once for
/// each of its elements, up to 4,096, unless there is a [rule for it](Self::with_jvp). To read a
/// value that no derivative depends on, `detach` it.
///
/// ```
/// use backedge_autograd::{CustomOp, Pointwise, Tensor, hessian};
///
/// let cube = CustomOp::new(
///     "cube",
///     |[x]| x * x * x,
///     |[x], _result, gradient| [3.0 * x.square() * gradient],
/// );
/// let x = Tensor::scalar(2.0).requires_grad();
/// assert_eq!(hessian(&cube.apply([&x]), &x).item(), 12.0);
/// ```
#[derive(Clone)]
pub struct CustomOp<const N: usize> {
    name: &'static str,
    forward: Arc<Forward<N>>,
    vjp: Arc<Vjp<N>>,
    jvp: Option<Arc<Jvp<N>>>,
}

impl<const N: usize> CustomOp<N> {
    /// `vjp` gets the inputs, the result and the gradient in the result. A gradient that it gives
    /// in a broadcast shape is summed back, and one for an input that is not tracked is ignored.
    pub fn new(
        name: &'static str,
        forward: impl Fn(&[Tensor; N]) -> Tensor + Send + Sync + 'static,
        vjp: impl Fn(&[Tensor; N], &Tensor, &Tensor) -> [Tensor; N] + Send + Sync + 'static,
    ) -> Self {
        Self { name, forward: Arc::new(forward), vjp: Arc::new(vjp), jvp: None }
    }

    /// Gives forward mode a rule of its own, which gets the inputs, the result and the inputs'
    /// tangents. Without one it transposes the gradients.
    pub fn with_jvp(
        self,
        jvp: impl Fn(&[Tensor; N], &Tensor, &[Tensor; N]) -> Tensor + Send + Sync + 'static,
    ) -> Self {
        Self { jvp: Some(Arc::new(jvp)), ..self }
    }

    /// Runs and records the op.
    #[track_caller]
    pub fn apply(&self, inputs: [&Tensor; N]) -> Tensor {
        apply(self.clone(), inputs.map(Tensor::clone))
    }

    /// Has a `derivative` that was computed from `seeds` out of the record's sight refuse to be
    /// differentiated, where it would otherwise pass for a constant. `has_read` is whether the rule
    /// read a tracked tensor.
    fn guard(
        &self,
        derivative: Tensor,
        has_read: bool,
        output: &Tensor,
        seeds: &[Tensor],
    ) -> Tensor {
        if !(is_recording() && (has_read || is_opaque(&derivative))) {
            return derivative;
        }
        apply(Opaque(self.name), [derivative, output.clone()].into_iter().chain(seeds.to_vec()))
    }

    /// A tensor like `output`, with `element(u)` where `u` is 1, for each `u` that is 0 elsewhere.
    fn one_by_one(&self, output: &Tensor, element: impl Fn(&Tensor) -> Tensor) -> Tensor {
        assert!(
            output.numel() <= MOST_ONE_BY_ONE,
            "forward mode through `{}` would run its gradients once for each element of {}; write them \
             in tensor ops, or add `with_jvp`",
            self.name,
            output.summary()
        );

        Array::from_fn(output.shape(), |at| element(&output.unit_like(at)).item())
            .cast(output.dtype())
            .to(output.device())
            .into()
    }

    fn inputs(kept: &Kept) -> [Tensor; N] {
        std::array::from_fn(|input| kept.input(input))
    }
}

impl<const N: usize> Op for CustomOp<N> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn keeps_output(&self) -> bool {
        true
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let result = (self.forward)(&inputs.take().map(Tensor::from));
        assert!(
            !(result.is_tracked() && is_recording()),
            "{}: the op reads a tracked tensor that would get no gradient; make it an input",
            self.name
        );
        result.to_array()
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let (inputs, output) = (Self::inputs(kept), kept.output());
        let cotangent = [watched(gradient)];
        let (gradients, has_read) = watch_reads(|| (self.vjp)(&inputs, &output, &cotangent[0]));
        for (input, gradient) in gradients.into_iter().enumerate() {
            sink.give(input, || self.guard(gradient, has_read, &output, &cotangent));
        }
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let (inputs, output) = (Self::inputs(kept), kept.output());
        if let Some(jvp) = &self.jvp {
            let zeros = Tensor::zeros_like;
            let tangent =
                |i: usize| watched(tangents[i].clone().unwrap_or_else(|| zeros(&inputs[i])));
            let tangents = std::array::from_fn(tangent);
            let (tangent, has_read) = watch_reads(|| jvp(&inputs, &output, &tangents));
            return self.guard(tangent, has_read, &output, &tangents);
        }
        // The derivative of <vjp(u), tangents> in u, at any u. This one has no symmetry to hide in.
        let u = Tensor::rand(output.shape(), output.dtype(), &mut Rng::new(0))
            .to(output.device())
            .requires_grad();
        let along = |inputs: &[Tensor; N], output: &Tensor, u: &Tensor| {
            let gradients = (self.vjp)(inputs, output, u);
            let pairs = gradients.iter().zip(&tangents).filter_map(|(g, t)| Some((g, t.as_ref()?)));
            let is_opaque = pairs.clone().any(|(gradient, _)| is_opaque(gradient));
            let terms = pairs.map(|(g, tangent)| (g * tangent).sum(..).cast(output.dtype()));
            (terms.fold(output.constant(0.0), |sum, term| sum + term), is_opaque)
        };
        // With only `u` tracked, it shows whether the rule follows `u` in tensor ops.
        let constants = (inputs.each_ref().map(Tensor::detach), output.detach());
        let ((sum, is_opaque), reads_u) =
            watch_reads(|| enable_grad(|| along(&constants.0, &constants.1, &u)));
        if is_opaque || reads_u {
            let tangent =
                no_grad(|| self.one_by_one(&output, |u| along(&constants.0, &constants.1, u).0));
            return self.guard(
                tangent,
                true,
                &output,
                &Vec::from_iter(tangents.into_iter().flatten()),
            );
        }
        let (sum, has_read) = if is_recording() {
            watch_reads(|| along(&inputs, &output, &u).0)
        } else {
            (sum, false)
        };
        let tangent = vjp(&sum, &[&u], &sum.constant(1.0)).remove(0);
        if has_read { self.guard(tangent, true, &output, &[]) } else { tangent }
    }
}

/// `seed`, tracked if ops are being recorded, so that what is computed from it is tracked too.
fn watched(seed: Tensor) -> Tensor {
    if is_recording() && !seed.is_tracked() && seed.dtype().is_float() {
        seed.requires_grad()
    } else {
        seed
    }
}

/// A derivative is linear in its [watched] seed, so one made of tensor ops is tracked or zero.
fn is_opaque(derivative: &Tensor) -> bool {
    !derivative.is_tracked() && derivative.cast(DType::Bool).sum(..).item() > 0.0
}

/// Passes on its first input, which depends on the others in a way that was not recorded.
#[derive(Clone)]
struct Opaque(&'static str);

impl Opaque {
    fn message(&self) -> String {
        format!("cannot differentiate the derivative of `{}`: write it in tensor ops", self.0)
    }
}

impl Op for Opaque {
    fn name(&self) -> &'static str {
        self.0
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        false
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        inputs[0].clone()
    }

    fn vjp(&self, _: &Kept, _: Tensor, _: &mut Sink) {
        panic!("{}", self.message());
    }

    fn jvp(&self, _: &Kept, _: Vec<Option<Tensor>>) -> Tensor {
        panic!("{}", self.message());
    }
}
