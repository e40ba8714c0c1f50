//! Joining tensors, and cutting them into parts.

use backedge_kernels::{self as kernels, Array, Dims};

use crate::Tensor;
use crate::check::Samples;
use crate::rules::{Inputs, Kept, Op, Sink, any_tangent, apply};

impl Tensor {
    /// Joins tensors along `axis`; their other sizes must agree.
    #[doc(alias = "concatenate")]
    #[track_caller]
    pub fn cat(parts: &[Tensor], axis: isize) -> Self {
        match parts {
            [] => panic!("cat: needs at least one tensor"),
            [only] => only.narrow(axis, 0, only.size(axis)),
            [first, ..] => apply(
                Cat { axis: first.axis("cat", axis), sizes: Dims::new() },
                parts.iter().cloned(),
            ),
        }
    }

    /// Joins tensors of one shape along a new axis, which becomes axis `axis`.
    #[track_caller]
    pub fn stack(parts: &[Tensor], axis: isize) -> Self {
        let Some(first) = parts.first() else { panic!("stack: needs at least one tensor") };
        let axis = first.axis_among("stack", axis, first.rank() + 1) as isize;
        let differs = |x: &&Tensor| x.shape() != first.shape() || x.dtype() != first.dtype();
        if let Some(other) = parts.iter().find(differs) {
            panic!("stack: {} and {} differ", first.summary(), other.summary());
        }
        Self::cat(&Vec::from_iter(parts.iter().map(|part| part.unsqueeze(axis))), axis)
    }

    /// Views of `size` positions of one axis each; the last may have fewer.
    #[track_caller]
    pub fn split(&self, size: usize, axis: isize) -> Vec<Self> {
        let len = self.shape()[self.axis("split", axis)];
        assert!(size > 0 || len == 0, "split: cannot cut {} into empty parts", self.summary());
        let starts = (0..len.max(1)).step_by(size.max(1));
        self.split_with_sizes(&Vec::from_iter(starts.map(|start| size.min(len - start))), axis)
    }

    /// Consecutive views of one axis, of `sizes` that add up to its size. However many there are,
    /// their gradients are gathered in one tensor, at a cost in proportion to its size.
    #[track_caller]
    pub fn split_with_sizes(&self, sizes: &[usize], axis: isize) -> Vec<Self> {
        let total = sizes.iter().try_fold(0usize, |sum, &size| sum.checked_add(size));
        let fits = total == Some(self.shape()[self.axis("split", axis)]);
        assert!(fits, "split: {sizes:?} do not add up to axis {axis} of {}", self.summary());
        let (mut parts, mut start) = (Vec::with_capacity(sizes.len()), 0);
        for &size in sizes {
            parts.push(self.narrow(axis, start, size));
            start += size;
        }
        parts
    }

    /// [Splits](Self::split) one axis into parts of `ceil(size / count)` positions. As in PyTorch,
    /// that can give fewer than `count`.
    #[track_caller]
    pub fn chunk(&self, count: usize, axis: isize) -> Vec<Self> {
        assert!(count > 0, "chunk: cannot cut {} into no parts", self.summary());
        match self.shape()[self.axis("chunk", axis)] {
            0 => vec![self.unchanged(); count],
            len => self.split(len.div_ceil(count), axis),
        }
    }

    /// A view of each position of one axis, without that axis: the inverse of [`Self::stack`].
    #[track_caller]
    pub fn unbind(&self, axis: isize) -> Vec<Self> {
        let mut parts = Vec::new();
        for index in 0..self.shape()[self.axis("unbind", axis)] {
            parts.push(self.get(axis, index as isize));
        }
        parts
    }
}

#[derive(Clone)]
struct Cat {
    axis: usize,
    sizes: Dims,
}

impl Op for Cat {
    fn name(&self) -> &'static str {
        "cat"
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        false
    }

    fn forward(&mut self, parts: Inputs) -> Array {
        let whole = kernels::concatenate(&parts, self.axis);
        self.sizes = parts.iter().map(|part| part.shape()[self.axis]).collect();
        whole
    }

    fn vjp(&self, _: &Kept, gradient: Tensor, sink: &mut Sink) {
        let mut start = 0;
        for (part, &size) in self.sizes.iter().enumerate() {
            sink.give(part, || gradient.narrow(self.axis as isize, start, size));
            start += size;
        }
    }

    fn jvp(&self, _: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let like = any_tangent(&tangents).clone();
        let part = |(tangent, &size): (Option<Tensor>, _)| {
            tangent.unwrap_or_else(|| like.filled_beside(self.axis, size, 0.0))
        };
        let parts: Vec<_> = tangents.into_iter().zip(&self.sizes).map(part).collect();
        Tensor::cat(&parts, self.axis as isize)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    /// Tells the parts apart by their weights.
    fn weighted(parts: Vec<Tensor>) -> Tensor {
        let weigh = |(i, part): (usize, &Tensor)| part.flatten() * (i + 1) as f64;
        Tensor::cat(&Vec::from_iter(parts.iter().enumerate().map(weigh)), 0)
    }
    let [a, b, c] = samples.sizes();
    let [x, y, other] = [b, b, 2].map(|size| samples.values(&[a, size, c]));
    samples.add("cat", [x.clone(), other], |[x, other]| Tensor::cat(&[x.clone(), other, x], 1));
    samples.add("stack", [x.clone(), y], |[x, y]| Tensor::stack(&[x, y], -2));
    samples.add("split", [x.clone()], |[x]| weighted(x.split(2, 1)));
    samples.add("split_with_sizes", [x.clone()], |[x]| {
        weighted(x.split_with_sizes(&[1, 0, x.size(-1) - 1], -1))
    });
    samples.add("chunk", [x.clone()], |[x]| weighted(x.chunk(3, 0)));
    samples.add("unbind", [x], |[x]| weighted(x.unbind(1)));
}
