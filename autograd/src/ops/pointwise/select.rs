//! Choosing by a condition.

use backedge_kernels::{self as kernels, Array};

use crate::check::Samples;
use crate::rules::{Inputs, Kept, Op, Sink, any_tangent, apply};
use crate::{DType, Operand, Tensor};

impl Tensor {
    /// `yes` where this `Bool` tensor is true and `no` elsewhere: PyTorch's `where`. For its
    /// `select`, see [`Self::get`].
    ///
    /// The choice not taken gets a gradient of zero. The ops that made it still multiply that by
    /// their slopes, so keep those finite: `ok.select(ok.select(x, 1.0).log(), 0.0)`.
    #[doc(alias = "where")]
    #[track_caller]
    pub fn select(&self, yes: impl Into<Operand>, no: impl Into<Operand>) -> Self {
        let choices = [yes.into(), no.into()];
        let (dtype, [yes, no]) = (Operand::joint_dtype(&choices), choices);
        let choices = [yes.into_tensor("select", dtype), no.into_tensor("select", dtype)];
        apply(Select { condition: self.clone() }, choices)
    }

    /// `value` where the `Bool` mask, which broadcasts to this tensor's shape, is true.
    #[track_caller]
    pub fn masked_fill(&self, mask: &Tensor, value: impl Into<Operand>) -> Self {
        let value = value.into().into_tensor("masked_fill", self.dtype());
        let covers = |x: &Tensor| kernels::broadcasts_to(x.shape(), self.shape());
        assert!(
            mask.dtype() == DType::Bool
                && value.dtype() == self.dtype()
                && covers(mask)
                && covers(&value),
            "masked_fill: cannot fill {} with {} under the mask {}",
            self.summary(),
            value.summary(),
            mask.summary()
        );
        mask.select(value, self)
    }

    /// `to` wherever this tensor equals `from`.
    pub(crate) fn replace(&self, from: f64, to: f64) -> Self {
        self.eq(from).select(to, self)
    }
}

#[derive(Clone)]
struct Select {
    condition: Tensor,
}

impl Op for Select {
    fn name(&self) -> &'static str {
        "select"
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        false
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let [yes, no] = inputs.take();
        kernels::select(self.condition.to_array(), yes, no)
    }

    fn vjp(&self, _: &Kept, gradient: Tensor, sink: &mut Sink) {
        let zero = gradient.constant(0.0);
        sink.give(1, || self.condition.select(&zero, &gradient));
        sink.give(0, || self.condition.select(gradient, &zero));
    }

    fn jvp(&self, _: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let zero = any_tangent(&tangents).constant(0.0);
        let [yes, no] = [0, 1].map(|input| tangents[input].as_ref().unwrap_or(&zero));
        self.condition.select(yes, no)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [a, b] = samples.broadcastable().map(|shape| samples.values(&shape));
    let mask = samples.values(a.shape()).gt(0.0);
    samples.add("select", [mask.clone(), a.clone(), b], |[mask, a, b]| mask.select(a, b));
    samples.add("masked_fill", [a, mask], |[x, mask]| x.masked_fill(&mask, -3.0));
}
