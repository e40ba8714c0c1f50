//! Angles between vectors.

use backedge_kernels::{Array, Dims, Term, Terms, broadcast_shapes, with_rank};

use crate::check::Samples;
use crate::rules::{Inputs, Kept, Op, Sink, apply, sum_of};
use crate::{Keep, Tensor};

impl Tensor {
    /// `a . b / (norm(a) norm(b))` along `axis` of the shape that the two broadcast to, at any
    /// scale: there is no epsilon. With a zero vector it is 0, and so are its gradients.
    #[track_caller]
    pub fn cosine_similarity(&self, other: &Tensor, axis: isize) -> Self {
        const OP: &str = "cosine_similarity";
        self.require_floats(OP);
        self.require_dtype_of(OP, other);
        let Some(shape) = broadcast_shapes(self.shape(), other.shape()) else {
            panic!("{OP}: {} and {} do not broadcast", self.summary(), other.summary());
        };
        let axis = self.axis_among(OP, axis, shape.len());
        let units = [self.units_within(&shape, axis), other.units_within(&shape, axis)];
        apply(Dot { axis, shape }, units).squeeze(axis as isize).cast(self.dtype())
    }

    /// The [cosine similarity](Self::cosine_similarity) of each row of this `[n, d]` matrix with
    /// each row of an `[m, d]` one, as `[n, m]`.
    #[track_caller]
    pub fn pairwise_cosine_similarity(&self, other: &Tensor) -> Self {
        self.require_rows_like("pairwise_cosine_similarity", other);
        let (a, b) = (self.widened().normalize(1), other.widened().normalize(1));
        a.matmul(&b.t()).cast(self.dtype())
    }

    /// Normalised along an axis of `shape`, before it is repeated along the others.
    #[track_caller]
    fn units_within(&self, shape: &[usize], axis: usize) -> Self {
        let mut own = with_rank(self.shape(), shape.len());
        own[axis] = shape[axis];
        self.widened().expand(&own).normalize(axis as isize)
    }
}

/// The sum of the products along an axis of the `shape` that two tensors broadcast to.
#[derive(Clone)]
struct Dot {
    axis: usize,
    shape: Dims,
}

impl Op for Dot {
    fn name(&self) -> &'static str {
        "cosine_similarity"
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        Terms::new(Term::Product, &inputs[0].expand(&self.shape), &inputs[1]).sum(&[self.axis])
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        (0..2).for_each(|input| sink.give(input, || kept.input(1 - input) * &gradient));
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let terms = [0, 1].map(|input| Some(kept.input(1 - input) * tangents[input].as_ref()?));
        sum_of(terms).sum(Keep(self.axis as isize))
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [rows, others, width] = samples.sizes();
    let [a, b] = [rows, others].map(|rows| samples.values(&[rows, width + 2]));
    samples.add("cosine_similarity", [a.unsqueeze(1), b.clone()], |[a, b]| {
        a.cosine_similarity(&b, -1)
    });
    samples.add("pairwise_cosine_similarity", [a, b], |[a, b]| a.pairwise_cosine_similarity(&b));
}
