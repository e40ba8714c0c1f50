//! Ops that take a bit for each element, as dropout does.

use backedge_kernels::{self as kernels, Array, Mask, Unary};

use super::Pointwise;
use crate::check::Samples;
use crate::rules::{Inputs, Kept, LinearRule, Op, Sink, only_tangent};
use crate::{Gradient, Tensor};

#[derive(Clone)]
pub(super) struct ScaleByMask {
    pub mask: Mask,
    pub set: f64,
    pub clear: f64,
}

impl LinearRule for ScaleByMask {
    const NAME: &'static str = "scale_by_mask";

    fn forward(&self, x: Array) -> Array {
        kernels::scale_by_mask(x, &self.mask, self.set, self.clear)
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        self.clone().apply(gradient)
    }
}

#[derive(Clone)]
pub(super) struct ReluByMask {
    /// The caller's; after the forward pass, only those of its bits at positive elements.
    pub mask: Mask,
    pub factor: f64,
}

impl Op for ReluByMask {
    fn name(&self) -> &'static str {
        "relu_by_mask"
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        false
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let [x] = inputs.take();
        let (y, open) = kernels::relu_by_mask(x, &self.mask, self.factor);
        self.mask = open;
        y
    }

    fn vjp(&self, _: &Kept, gradient: Tensor, sink: &mut Sink) {
        sink.give(0, || gradient.scale_by_mask(&self.mask, self.factor, 0.0));
    }

    fn jvp(&self, _: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        only_tangent(tangents).scale_by_mask(&self.mask, self.factor, 0.0)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let x = samples.matrix();
    let inputs = [x.clone(), samples.values(x.shape()).gt(0.0)];
    let mask = |bits: Tensor, like: &Tensor| {
        kernels::unary_with_signs(Unary::Relu {}, bits.cast(like.dtype()).array).1
    };
    samples.add("scale_by_mask", inputs.clone(), move |[x, bits]| {
        (&x).scale_by_mask(&mask(bits, &x), 2.0, -0.5)
    });
    samples.add("relu_by_mask", inputs, move |[x, bits]| (&x).relu_by_mask(&mask(bits, &x), 2.0));
}
