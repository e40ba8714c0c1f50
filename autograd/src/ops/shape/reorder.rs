//! Copies in another order.

use backedge_kernels::{self as kernels, Array, Dims, with_rank};

use crate::check::Samples;
use crate::rules::LinearRule;
use crate::{Axes, Gradient, Tensor};

impl Tensor {
    /// Reverses the order of the positions of each of `axes`.
    #[track_caller]
    pub fn flip(&self, axes: impl Axes) -> Self {
        Flip(axes.resolve("flip", self)).apply(self)
    }

    /// Moves position `i` of one axis to `i + shift`. What passes one end comes in at the other.
    #[track_caller]
    pub fn roll(&self, shift: isize, axis: isize) -> Self {
        let axis = self.axis("roll", axis);
        match shift.rem_euclid(self.shape()[axis].max(1) as isize) as usize {
            0 => self.unchanged(),
            shift => Roll { axis, shift }.apply(self),
        }
    }

    /// Lays `counts[i]` copies of the whole along axis `i`. Extra counts come first, and add axes.
    #[track_caller]
    pub fn repeat(&self, counts: &[usize]) -> Self {
        let covers = counts.len() >= self.rank();
        assert!(covers, "repeat: {counts:?} lacks a count for an axis of {}", self.summary());
        let sizes = with_rank(self.shape(), counts.len());
        let pairs = Vec::from_iter(counts.iter().zip(sizes).map(|(&count, size)| [count, size]));
        let spaced = Dims::from_iter(pairs.iter().flat_map(|&[_, size]| [1, size]));
        let repeated = self.reshape(&spaced).expand(pairs.as_flattened());
        repeated.reshape(&Dims::from_iter(pairs.iter().map(|[count, size]| count * size)))
    }

    /// As [`Self::repeat`], but with too few `counts` the first axes stay as they are.
    #[track_caller]
    pub fn tile(&self, counts: &[usize]) -> Self {
        self.repeat(&with_rank(counts, self.rank()))
    }
}

#[derive(Clone)]
struct Flip(Dims);

impl LinearRule for Flip {
    const NAME: &'static str = "flip";

    fn forward(&self, x: Array) -> Array {
        kernels::flip(&x, &self.0)
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        self.clone().apply(gradient)
    }
}

#[derive(Clone, Copy)]
struct Roll {
    axis: usize,
    shift: usize,
}

impl LinearRule for Roll {
    const NAME: &'static str = "roll";

    fn forward(&self, x: Array) -> Array {
        let (Self { axis, shift }, rest) = (*self, x.shape()[self.axis] - self.shift);
        kernels::concatenate(&[x.narrow(axis, rest, shift), x.narrow(axis, 0, rest)], axis)
    }

    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        Self { shift: shape[self.axis] - self.shift, ..*self }.apply(gradient)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let shape = samples.sizes::<3>();
    let x = samples.values(&shape);
    samples.add("flip", [x.clone()], |[x]| x.flip([0, -1]));
    samples.add("roll", [x.clone()], |[x]| x.roll(-7, 1));
    samples.add("repeat", [x.get(0, 0)], |[x]| x.repeat(&[2, 1, 3]));
    samples.add("tile", [x], |[x]| x.tile(&[2, 1]));
}
