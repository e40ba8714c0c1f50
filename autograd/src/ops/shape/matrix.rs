//! Diagonals and triangles of the matrices in the last two axes.
//!
//! An `offset` names the diagonal on which `column - row = offset`: 0 is the main one, and positive
//! ones lie above it.

use backedge_kernels::{self as kernels, Array, Dims, Slice};

use super::window::Part;
use crate::check::Samples;
use crate::rules::LinearRule;
use crate::{Gradient, Tensor};

impl Tensor {
    /// The elements with `column - row = offset`, as a view whose last axis replaces the last two.
    /// (PyTorch's default is the first two.)
    #[track_caller]
    pub fn diagonal(&self, offset: isize) -> Self {
        self.require_matrices("diagonal");
        diagonal_of("diagonal", self.shape(), offset).of(self)
    }

    /// Square matrices of zeros, with the last axis laid along `column - row = offset`.
    #[track_caller]
    pub fn diag_embed(&self, offset: isize) -> Self {
        let mut shape = Dims::from(self.shape());
        let Some(len) = shape.pop() else { panic!("diag_embed: {} has no axis", self.summary()) };
        shape.extend([len.saturating_add(offset.unsigned_abs()); 2]);
        let zeros = Array::full(&shape, 0.0, self.dtype());
        diagonal_of("diag_embed", &shape, offset).placed(self.clone(), zeros)
    }

    /// [`Self::diag_embed`] of a vector, or the [`Self::diagonal`] of a matrix.
    #[track_caller]
    pub fn diag(&self, offset: isize) -> Self {
        match self.rank() {
            1 => self.diag_embed(offset),
            2 => self.diagonal(offset),
            _ => panic!("diag: needs a vector or a matrix, not {}", self.summary()),
        }
    }

    /// The sum of the main diagonal of each matrix.
    #[track_caller]
    pub fn trace(&self) -> Self {
        self.require_matrices("trace");
        self.diagonal(0).sum(-1)
    }

    /// Each matrix with zeros where `column - row > offset`.
    #[track_caller]
    pub fn tril(&self, offset: isize) -> Self {
        self.require_matrices("tril");
        Band { lowest: isize::MIN, highest: offset }.apply(self)
    }

    /// Each matrix with zeros where `column - row < offset`.
    #[track_caller]
    pub fn triu(&self, offset: isize) -> Self {
        self.require_matrices("triu");
        Band { lowest: offset, highest: isize::MAX }.apply(self)
    }
}

fn diagonal_of(name: &'static str, shape: &[usize], offset: isize) -> Part {
    let axis = shape.len() - if offset < 0 { 2 } else { 1 };
    let start = offset.unsigned_abs().min(shape[axis]);
    Part::slices(name, [Slice { axis, start, len: shape[axis] - start, step: 1 }]).diagonal()
}

#[derive(Clone)]
struct Band {
    lowest: isize,
    highest: isize,
}

impl LinearRule for Band {
    const NAME: &'static str = "triangle";

    fn forward(&self, x: Array) -> Array {
        kernels::band(x, self.lowest, self.highest)
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        self.clone().apply(gradient)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let shape = samples.sizes::<3>();
    let x = samples.values(&shape);
    samples.add("diagonal", [x.clone()], |[x]| x.diagonal(1));
    samples.add("diag_embed", [x.get(0, 0)], |[x]| x.diag_embed(-1));
    samples.add("diag/matrix", [x.get(0, 0)], |[x]| x.diag(-2));
    samples.add("diag/vector", [x.get(0, 0).get(0, 0)], |[x]| x.diag(1));
    samples.add("trace", [x.clone()], |[x]| x.trace());
    samples.add("tril", [x.clone()], |[x]| x.tril(-1));
    samples.add("triu", [x], |[x]| x.triu(1));
}
