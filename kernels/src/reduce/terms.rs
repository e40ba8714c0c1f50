//! Functions of elements that are reduced without being stored. Variances, norms, log-sum-exps and
//! their gradients are a few passes of these.

use std::ops::RangeInclusive;

use super::axes::{around, reduced_shape, storage_order};
use crate::{Array, DType, Dims, Reduction, Term, check};

/// The values of a [`Term`], yet to be computed.
#[derive(Clone, Copy, Debug)]
pub struct Terms<'a> {
    pub(crate) term: Term,
    pub(crate) x: &'a Array,
    pub(crate) y: &'a Array,
}

impl<'a> Terms<'a> {
    /// This function of floats `x` and `y`, in the accumulator type of `x`. `y` must broadcast to
    /// the shape of `x`; it costs nothing if it is `x`.
    #[inline]
    pub fn new(term: Term, x: &'a Array, y: &'a Array) -> Self {
        Self { term, x, y }
    }

    /// As [`reduce_wide`](crate::reduce_wide).
    #[track_caller]
    pub fn reduce(self, op: Reduction, axes: &[usize]) -> Array {
        self.check(self.y);
        reduced_shape(op.name(), self.x, axes, !op.selects());
        self.combine(op, axes).cast(self.x.dtype().accumulator())
    }

    /// [`Self::reduce`] by sums.
    #[track_caller]
    pub fn sum(self, axes: &[usize]) -> Array {
        self.reduce(Reduction::Sum, axes)
    }

    /// The values, times a `factor` that broadcasts to them, rounded once to `dtype`. They are laid
    /// out in the order of `x`.
    #[track_caller]
    pub fn store(self, factor: Option<&Array>, dtype: DType) -> Array {
        self.check(self.y);
        self.check(factor.unwrap_or(self.y));
        if self.x.is_empty() {
            return self.x.unfilled_like(self.x.shape(), dtype);
        }
        let Some(order) = storage_order(self.x) else {
            return check::device("terms", [self.x, self.y].into_iter().chain(factor))
                .backend()
                .map_terms(self, factor, dtype);
        };
        let [x, y] = [self.x, self.y].map(|operand| order.apply(operand));
        order.undo(
            &Terms::new(self.term, &x, &y).store(factor.map(|x| order.apply(x)).as_ref(), dtype),
        )
    }

    #[track_caller]
    fn check(self, operand: &Array) {
        check::float("terms", self.x);
        check::float("terms", operand);
        let fits = crate::broadcasts_to(operand.shape(), self.x.shape());
        assert!(fits, "terms: cannot broadcast {operand:?} to {:?}", self.x);
    }

    /// Reduces one run of adjacent axes at a time, from the longest.
    pub(super) fn combine(self, op: Reduction, axes: &[usize]) -> Array {
        let x = self.x;
        if let Some(order) = storage_order(x) {
            let [x, y] = [x, self.y].map(|operand| order.apply(operand));
            let axes: Dims = axes.iter().map(|&axis| order.axis(axis)).collect();
            return order.undo(&Terms::new(self.term, &x, &y).combine(op, &axes));
        }
        let mut shape = Dims::from(x.shape());
        axes.iter().for_each(|&axis| shape[axis] = 1);
        if x.is_empty() {
            return x.full_like(&shape, op.identity(), x.dtype().accumulator());
        }
        // Kept runs are at even positions, and reduced ones at odd positions.
        let mut runs = Dims::from([1, 1]);
        for (&size, &left) in x.shape().iter().zip(&shape).filter(|(size, _)| **size > 1) {
            let last = runs.len() - 1;
            if (last % 2 == 1) == (size != left) { runs[last] *= size } else { runs.push(size) }
        }
        let (device, mut partial) = (check::device(op.name(), [x, self.y]), None::<Array>);
        loop {
            let longest = (1..runs.len()).step_by(2).max_by_key(|&run| runs[run]).unwrap_or(1);
            let sizes @ [outer, _, inner] = around(&runs, longest);
            runs[longest] = 1;
            let terms =
                partial.as_ref().map_or(self, |partial| Terms::new(Term::Value, partial, partial));
            if outer * inner == shape.iter().product() {
                return device.backend().reduce(op, terms, sizes, &shape);
            }
            partial = Some(device.backend().reduce(op, terms, sizes, &[outer, inner]));
        }
    }
}

/// The magnitudes that can be summed, multiplied by a count and inverted without overflow or loss
/// to underflow.
pub fn moderate_range(dtype: DType) -> RangeInclusive<f64> {
    if dtype == DType::F64 { 1e-290..=1e290 } else { 1e-30..=1e30 }
}

/// Whether the magnitudes of all these floats are known to be in the [`moderate_range`], so that a
/// caller may skip a slower, more careful formula.
#[track_caller]
pub fn is_moderate(x: &Array) -> bool {
    check::float("is_moderate", x);
    x.device().backend().is_moderate(x)
}
