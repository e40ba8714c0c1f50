//! The maximum over each row's neighbours.

use backedge_formulas::Arithmetic;
use fearless_simd::Simd;

use super::isa::{inlined_local, vectorise};
use super::parallel::Disjoint;
use super::portion::Portion;
use super::vector::{Float, Vector, prefetch};
use crate::Array;
use crate::sparse::{Csr, Pattern};

pub(super) fn forward<T: Float>(csr: &Csr, x: &Array) -> Array {
    fold_rows::<T>(csr, x.shape()[1], &Largest { x: x.as_slice() })
}

pub(super) fn backward<T: Float>(pattern: &Pattern, x: &Array, max: &Array, g: &Array) -> Array {
    let (width, x, max) = (x.shape()[1], x.as_slice(), max.as_slice());
    let shares = fold_rows::<T>(pattern.csr(), width, &Share { x, max, gradient: g.as_slice() });
    fold_rows::<T>(pattern.t().csr(), width, &Collect { x, max, shares: shares.as_slice() })
}

/// A fold over a row's entries, a vector of columns at a time.
trait Fold<T: Float>: Sync {
    const START: f64;
    /// The tables that are read at each entry's column.
    fn gathered(&self) -> impl IntoIterator<Item = &[T]>;
    fn step<S: Simd>(&self, state: Vector<T, S>, own: At<S>, other: At<S>) -> Vector<T, S>;

    #[inline(always)]
    fn finish<S: Simd>(&self, state: Vector<T, S>, _own: At<S>) -> Vector<T, S> {
        state
    }
}

/// Some columns of one row of a table.
#[derive(Clone, Copy)]
struct At<S>(S, usize, usize);

impl<S: Simd> At<S> {
    #[inline(always)]
    fn of<T: Float>(self, table: &[T]) -> Vector<T, S> {
        Vector::read(self.0, table, self.1, self.2)
    }
}

struct Largest<'a, T> {
    x: &'a [T],
}

impl<T: Float> Fold<T> for Largest<'_, T> {
    const START: f64 = f64::NEG_INFINITY;

    fn gathered(&self) -> impl IntoIterator<Item = &[T]> {
        [self.x]
    }

    #[inline(always)]
    fn step<S: Simd>(&self, largest: Vector<T, S>, _: At<S>, source: At<S>) -> Vector<T, S> {
        largest.maximum(source.of(self.x))
    }
}

/// The gradient over the number of entries that reach the maximum.
struct Share<'a, T> {
    x: &'a [T],
    max: &'a [T],
    gradient: &'a [T],
}

impl<T: Float> Fold<T> for Share<'_, T> {
    const START: f64 = 0.0;

    fn gathered(&self) -> impl IntoIterator<Item = &[T]> {
        [self.x]
    }

    #[inline(always)]
    fn step<S: Simd>(&self, ties: Vector<T, S>, own: At<S>, source: At<S>) -> Vector<T, S> {
        Vector::select(source.of(self.x).equal(own.of(self.max)), ties.plus(1.0), ties)
    }

    #[inline(always)]
    fn finish<S: Simd>(&self, ties: Vector<T, S>, own: At<S>) -> Vector<T, S> {
        own.of(self.gradient) / ties
    }
}

/// A source's shares from the rows whose maximum it is.
struct Collect<'a, T> {
    x: &'a [T],
    max: &'a [T],
    shares: &'a [T],
}

impl<T: Float> Fold<T> for Collect<'_, T> {
    const START: f64 = 0.0;

    fn gathered(&self) -> impl IntoIterator<Item = &[T]> {
        [self.max, self.shares]
    }

    #[inline(always)]
    fn step<S: Simd>(&self, sum: Vector<T, S>, own: At<S>, row: At<S>) -> Vector<T, S> {
        Vector::select(own.of(self.x).equal(row.of(self.max)), sum + row.of(self.shares), sum)
    }
}

/// Rows without entries get zeros.
fn fold_rows<T: Float>(csr: &Csr, width: usize, fold: &impl Fold<T>) -> Array {
    let mut out = Array::unfilled(&[csr.shape()[0], width], T::DTYPE);
    let (offsets, indices, slots) =
        (csr.offsets(), csr.indices(), Disjoint::new(out.as_mut_slice()));
    Portion::whole(csr).for_each_part(1024, |part| {
        vectorise!(part.isa, |simd| for row in part.rows() {
            // SAFETY: each row belongs to one task.
            let out = unsafe { slots.rows(&(row..row + 1), width) };
            let count = (offsets[row + 1] - offsets[row]) as usize;
            fold_row(simd, fold, row, &indices[offsets[row] as usize..], count, out);
        })
    });
    out
}

/// The row's entries are the first `count` of `indices`.
#[inline(always)]
fn fold_row<T: Float, S: Simd, F: Fold<T>>(
    simd: S,
    fold: &F,
    row: usize,
    indices: &[u32],
    count: usize,
    out: &mut [T],
) {
    const VECTORS: usize = 4;
    const AHEAD: usize = 12;
    let (width, lanes) = (out.len(), Vector::<T, S>::LANES);
    if count == 0 {
        return out.fill(T::ZERO);
    }
    for first in (0..width).step_by(VECTORS * lanes) {
        let at = inlined_local!(|row: usize, v: usize| {
            let column = first + v * lanes;
            (column < width).then(|| At(simd, row * width + column, width - column))
        });
        let mut states = [Vector::splat(simd, T::from_f64(F::START)); VECTORS];
        for entry in 0..count {
            let later = indices[(entry + AHEAD).min(indices.len() - 1)] as usize * width + first;
            for (v, state) in states.iter_mut().enumerate() {
                if let (Some(own), Some(other)) = (at(row, v), at(indices[entry] as usize, v)) {
                    for table in fold.gathered() {
                        prefetch(table.as_ptr().wrapping_add(later + v * lanes));
                    }
                    *state = fold.step(*state, own, other);
                }
            }
        }
        for (v, state) in states.into_iter().enumerate() {
            if let Some(own) = at(row, v) {
                fold.finish(state, own).write(out, first + v * lanes, own.2);
            }
        }
    }
}
