//! Finding an operand that suits an op, or making a new input that does.

use std::ops::RangeInclusive;

use rand::RngExt;

use super::builder::Builder;
use super::step::Value;
use crate::DType::{self, BF16, Bool, F16, F32, F64, I32, I64, U8, U32};
use crate::Tensor;
use crate::kernels::{Array, broadcast_shapes, broadcasts_to};

/// What an op asks of an operand.
#[derive(Clone)]
pub(super) struct Want {
    /// As often as they are to be chosen.
    dtypes: Vec<DType>,
    ranks: RangeInclusive<usize>,
    least_size: usize,
    most_elements: usize,
    shape: Shape,
    range: [f64; 2],
    is_sparse: bool,
}

#[derive(Clone)]
enum Shape {
    Any,
    Exactly(Vec<usize>),
    BroadcastsTo(Vec<usize>),
    BroadcastsWith(Vec<usize>),
}

const FLOATS: [DType; 8] = [F64, F64, F64, F32, F32, F32, F16, BF16];

pub(super) fn of(dtypes: &[DType]) -> Want {
    Want {
        dtypes: dtypes.to_vec(),
        ranks: 0..=5,
        least_size: 0,
        most_elements: usize::MAX,
        shape: Shape::Any,
        range: [-32.0, 32.0],
        is_sparse: false,
    }
}

pub(super) fn float() -> Want {
    of(&FLOATS)
}

/// Floats, or integers that are too wide to overflow.
pub(super) fn number() -> Want {
    of(&[&FLOATS[..], &[I64]].concat())
}

pub(super) fn any() -> Want {
    of(&[&FLOATS[..], &FLOATS, &[I64, I32, U32, U8, Bool]].concat())
}

pub(super) fn like(x: &Tensor) -> Want {
    of(&[x.dtype()])
}

/// Positions below `bound`. If that is 0, the shape must be empty.
pub(super) fn index(bound: usize) -> Want {
    of(&[I64, I32, U32]).within(0.0, bound as f64 - 1.0)
}

impl Want {
    pub fn rank(self, rank: usize) -> Self {
        Self { ranks: rank..=rank, ..self }
    }

    /// At least `count`.
    pub fn axes(self, count: usize) -> Self {
        Self { ranks: count..=5, ..self }
    }

    /// At least `size` along every axis.
    pub fn sizes(self, size: usize) -> Self {
        Self { least_size: size, ..self }
    }

    /// For an op whose result is much larger.
    pub fn small(self) -> Self {
        Self { most_elements: 48, ..self }
    }

    pub fn within(self, least: f64, greatest: f64) -> Self {
        Self { range: [least, greatest], ..self }
    }

    pub fn positive(self) -> Self {
        self.within(0.25, 8.0)
    }

    pub fn shaped(self, shape: &[usize]) -> Self {
        Self { shape: Shape::Exactly(shape.to_vec()), ..self }
    }

    /// Of a shape that broadcasts to `shape`.
    pub fn under(self, shape: &[usize]) -> Self {
        Self { shape: Shape::BroadcastsTo(shape.to_vec()), ..self }
    }

    /// Of a shape that broadcasts with that of `x`.
    pub fn beside(self, x: &Tensor) -> Self {
        Self { shape: Shape::BroadcastsWith(x.shape().to_vec()), ..self }
    }

    /// Others may be sparse too, if an earlier op has made them so.
    pub fn sparse(self) -> Self {
        Self { is_sparse: true, ..self.rank(2) }
    }

    fn fits(&self, x: &Tensor, [least, greatest]: [f64; 2], room: usize) -> bool {
        // An empty tensor's other axes cost time too.
        let has_room = |shape: &[usize]| {
            shape.iter().map(|&size| size.max(1)).product::<usize>() <= room.min(self.most_elements)
        };

        let shape_fits = match &self.shape {
            Shape::Any => has_room(x.shape()),
            Shape::Exactly(shape) => x.shape() == shape,
            Shape::BroadcastsTo(shape) => broadcasts_to(x.shape(), shape),
            Shape::BroadcastsWith(shape) => {
                broadcast_shapes(x.shape(), shape).is_some_and(|joint| has_room(&joint))
            }
        };
        shape_fits
            && self.dtypes.contains(&x.dtype())
            && self.ranks.contains(&x.rank())
            && x.shape().iter().all(|&size| size >= self.least_size)
            && (self.range[0] <= least && greatest <= self.range[1])
            && (x.is_sparse() || !self.is_sparse)
    }
}

impl Builder<'_> {
    /// An earlier value, or else a new input.
    pub fn pick(&self, want: Want) -> Value {
        self.reuse(|x, range| want.fits(x, range, self.room())).unwrap_or_else(|| self.fresh(want))
    }

    /// Positive or negative, but nowhere near zero.
    pub fn nonzero(&self, want: Want) -> Value {
        self.pick(if self.flag() { want.within(-8.0, -0.25) } else { want.positive() })
    }

    /// A vector of positions below `bound`.
    pub fn ids(&self, bound: usize) -> Value {
        self.pick(index(bound).shaped(&[self.size(0, 40 * bound.min(1))]))
    }

    /// A new input. Unlike a result, it stays as it is when float inputs move.
    pub fn fresh(&self, want: Want) -> Value {
        let dtype = self.one_of(&want.dtypes);
        let dtype = if dtype.is_float() && !self.is_awkward() { F64 } else { dtype };
        let room = self.room().min(want.most_elements);
        let shape = match &want.shape {
            Shape::Any => self.shape(want.ranks.clone(), want.least_size, room),
            Shape::Exactly(shape) => shape.clone(),
            Shape::BroadcastsTo(shape) | Shape::BroadcastsWith(shape) => self.part_of(shape),
        };
        if !want.is_sparse {
            return self.input(&self.draw(&shape, dtype, want.range), true);
        }
        let pattern = self.pattern([shape[0], shape[1]]);
        let values = self.draw(&[pattern.entries()], dtype, [-2.0, 2.0]);
        self.input(&Tensor::sparse(&pattern, &values), true)
    }

    fn draw(&self, shape: &[usize], dtype: DType, [least, greatest]: [f64; 2]) -> Tensor {
        let (mut rng, style) = (self.rng(), self.below(if self.is_awkward() { 5 } else { 1 }));
        let least = if matches!(dtype, Bool | U8 | U32) { least.max(0.0) } else { least };
        let greatest = if dtype == Bool { 1.0 } else { greatest };
        let [least, greatest] = match style {
            _ if !dtype.is_float() => [least.ceil(), greatest.floor()],
            0..=3 => [least.max(-2.5), greatest.min(2.5)],
            _ => [least, greatest],
        };
        let value = |_| {
            let x = least - 0.5 + (greatest - least + 1.0) * rng.random::<f64>();
            match style {
                _ if !dtype.is_float() => x.round().clamp(least, greatest),
                2 => x.round().clamp(least, greatest),
                3 => ((x * 4.0).round() / 4.0).clamp(least, greatest),
                _ => rng.random_range(least..=greatest),
            }
        };
        Array::from_fn(shape, value).cast(dtype).into()
    }
}

/// `shape` with another size at `axis`.
pub(super) fn resized(shape: &[usize], axis: isize, size: usize) -> Vec<usize> {
    let mut shape = shape.to_vec();
    let axis = axis.rem_euclid(shape.len() as isize) as usize;
    shape[axis] = size;
    shape
}
