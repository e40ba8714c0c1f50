//! Softmax over the rows of a matrix, a row at a time.

use backedge_formulas::{Arithmetic, Machine, Real};
use fearless_simd::Simd;

use crate::cpu::isa::{Isa, inlined, inlined_local, vectorise};
use crate::cpu::parallel;
use crate::cpu::reduce::Reader;
use crate::cpu::staging::transfer;
use crate::cpu::vector::{Float, Vector, prefetch, steps};
use crate::memory::Scratch;
use crate::{Array, DType, Softmax};

/// Values in a task.
const TASK: usize = 8192;
/// Rows whose maxima are found before any is used, so that their latencies overlap.
const BATCH: usize = 32;

pub(super) fn forward<T: Float>(kind: Softmax, x: &Array) -> Array {
    let width = x.shape()[1];
    map_rows::<T>(x, width, x.dtype(), |rows, _, out| {
        vectorise!(rows.isa, |simd| rows.for_each(
            simd,
            out,
            inlined!(|_, row, out| match kind {
                Softmax::Probabilities => row.store(out, inlined!(|e, _, _| e * row.reciprocal)),
                Softmax::Logarithms =>
                    row.store(out, inlined!(|_, at, lanes| row.shifted(at, lanes) - row.log_sum)),
            })
        ));
    })
}

/// `p (g - sum(p g))` from probabilities `p`, and `g - p sum(g)` from the input of their
/// logarithms.
pub(super) fn backward<T: Float>(kind: Softmax, x: &Array, gradient: &Array) -> Array {
    let (width, gradient) = (x.shape()[1], by_rows(gradient));
    map_rows::<T>(x, width, x.dtype(), |rows, first, out| {
        let mut gradient = Reader::new(rows.isa, &gradient, out.len());
        let end = first * width + out.len();
        gradient.prefetch(end..end + out.len());
        let gradient = gradient.read(first * width..end);
        if kind == Softmax::Probabilities {
            return vectorise!(rows.isa, |simd| pull_back(simd, rows.x, gradient, width, out));
        }
        vectorise!(rows.isa, |simd| Rows { later: gradient, ..rows }.for_each(
            simd,
            out,
            inlined!(|i, row, out| {
                let g = &gradient[i * width..][..width];
                let share = sum(simd, g) * row.reciprocal;
                row.store(
                    out,
                    inlined!(|e, at, lanes| Vector::read(simd, g, at, lanes) - e * share),
                );
            })
        ));
    })
}

#[inline(always)]
fn pull_back<T: Float, S: Simd>(simd: S, p: &[T], g: &[T], width: usize, out: &mut [T]) {
    const AHEAD: usize = 512;
    let rows = p.chunks_exact(width).zip(g.chunks_exact(width));
    for ((p, g), out) in rows.zip(out.chunks_exact_mut(width)) {
        let read = inlined_local!(|values: &[T], at, lanes| Vector::read(simd, values, at, lanes));
        let [mut dot, mut total] = [Vector::zero(simd); 2];
        steps!(T, S, width, |at, lanes| {
            prefetch(out.as_ptr().wrapping_add(at));
            (dot, total) =
                (read(p, at, lanes).mul_add(read(g, at, lanes), dot), total + read(p, at, lanes));
        });
        // Rounded probabilities do not quite sum to 1, and those of a masked row sum to 0.
        let total = total.sum();
        let mean = Vector::splat(simd, dot.sum() / if total == T::ZERO { T::ONE } else { total });
        steps!(T, S, width, |at, lanes| {
            prefetch(p.as_ptr().wrapping_add(at + width.max(AHEAD)));
            prefetch(g.as_ptr().wrapping_add(at + width.max(AHEAD)));
            (read(p, at, lanes) * (read(g, at, lanes) - mean)).write(out, at, lanes);
        });
    }
}

/// In every lane.
#[inline(always)]
fn sum<T: Float, S: Simd>(simd: S, values: &[T]) -> Vector<T, S> {
    let mut sum = Vector::zero(simd);
    steps!(T, S, values.len(), |at, lanes| sum = sum + Vector::read(simd, values, at, lanes));
    Vector::splat(simd, sum.sum())
}

pub(super) fn losses<T: Float>(logits: &Array, labels: &[i64]) -> Array {
    let losses = map_rows::<T>(logits, 1, T::DTYPE, |rows, first, out| {
        vectorise!(rows.isa, |simd| rows.for_each(
            simd,
            out,
            inlined!(|i, row, out| {
                let label = Vector::splat(simd, row.x[labels[first + i] as usize]);
                (row.max - label + row.log_sum).write(out, 0, 1);
            })
        ));
    });
    losses.reshape(&[labels.len()])
}

pub(super) fn loss_gradient<T: Float>(logits: &Array, labels: &[i64], gradient: T) -> Array {
    let (width, factor) = (logits.shape()[1], gradient / T::from_i64(labels.len() as i64));
    map_rows::<T>(logits, width, logits.dtype(), |rows, first, out| {
        vectorise!(rows.isa, |simd| rows.for_each(
            simd,
            out,
            inlined!(|_, row, out| {
                let scale = Vector::splat(simd, factor) * row.reciprocal;
                row.store(out, inlined!(|e, _, _| e * scale));
            })
        ));
        for (row, &label) in out.chunks_exact_mut(width).zip(&labels[first..]) {
            row[label as usize] -= factor;
        }
    })
}

/// Fills a matrix of `results` for each row of `x`. Each task gets its rows, and the first's
/// number.
fn map_rows<T: Float>(
    x: &Array,
    results: usize,
    dtype: DType,
    task: impl Fn(Rows<T>, usize, &mut [T]) + Sync,
) -> Array {
    let (isa, x) = (Isa::current(), by_rows(x));
    let &[rows, width] = x.shape() else { unreachable!() };
    let mut out = Array::unfilled(&[rows, results], dtype);
    let (task_rows, row_bytes) = ((TASK / width.max(16)).max(1), results * dtype.size());
    parallel::for_each_chunk(out.bytes_mut(), task_rows * row_bytes, |start, out| {
        let (first, count) = (start / row_bytes, out.len() / row_bytes);
        if dtype == T::DTYPE {
            let mut reader = Reader::new(isa, &x, count * width);
            let x = reader.read(first * width..(first + count) * width);
            let rows = Rows { isa, x, width, results, later: x };
            return task(rows, first, bytemuck::cast_slice_mut(out));
        }
        // Halves are widened a few rows at a time, which stay in the first-level cache.
        let few = task_rows.div_ceil(4);
        let (mut reader, mut wide) =
            (Reader::new(isa, &x, few * width), Scratch::<T>::new(few * results));
        for (first, out) in (first..).step_by(few).zip(out.chunks_mut(few * row_bytes)) {
            let count = out.len() / row_bytes;
            reader.prefetch((first + count) * width..(first + 2 * count) * width);
            let (x, wide) =
                (reader.read(first * width..(first + count) * width), &mut wide[..count * results]);
            task(Rows { isa, x, width, results, later: x }, first, wide);
            transfer(isa, (T::DTYPE, bytemuck::cast_slice(wide)), (dtype, out));
        }
    });
    out
}

/// A transposed matrix is best copied whole, by tiles.
fn by_rows(x: &Array) -> Array {
    if x.strides()[1] > 1 { x.contiguous() } else { x.clone() }
}

#[derive(Clone, Copy)]
struct Rows<'a, T> {
    isa: Isa,
    x: &'a [T],
    width: usize,
    results: usize,
    /// What will be read after the exponentials, and is fetched while they are computed.
    later: &'a [T],
}

impl<T: Float> Rows<'_, T> {
    /// Calls `visit(number, row, results)` for each row.
    #[inline(always)]
    fn for_each<S: Simd>(self, simd: S, out: &mut [T], visit: impl Fn(usize, Row<T, S>, &mut [T])) {
        let Self { x, width, results, later, .. } = self;
        // Whole vectors, so that no load waits for a masked store.
        let stride = width.next_multiple_of(Vector::<T, S>::LANES);
        let batch = (TASK / 4 / stride).clamp(1, BATCH);
        let mut exponentials = Scratch::<T>::new(batch * stride);
        let exponentials = &mut exponentials[..];
        let [mut maxima, mut sums, mut reciprocals, mut log_sums] = [[T::ONE; BATCH]; 4];
        let mut lane_sums = [Vector::<T, S>::zero(simd); BATCH];
        for (i, (x, out)) in
            x.chunks(batch * width).zip(out.chunks_mut(batch * results)).enumerate()
        {
            for (max, row) in maxima.iter_mut().zip(x.chunks_exact(width)) {
                *max = shift(simd, row);
            }
            let rows = x.chunks_exact(width).zip(exponentials.chunks_exact_mut(stride));
            for (at, (row, stored)) in rows.enumerate().take(BATCH) {
                let next = row.as_ptr().wrapping_add(x.len());
                let later = later.as_ptr().wrapping_add((i * batch + at) * width);
                let out = if results == width { out[at * width..].as_ptr() } else { next };
                lane_sums[at] = exponentiate(simd, row, maxima[at], [next, later, out], stored);
            }
            for (sum, lanes) in sums.iter_mut().zip(&lane_sums[..x.len() / width]) {
                *sum = lanes.sum();
            }
            invert(simd, &sums[..x.len() / width], &mut reciprocals, &mut log_sums);
            let rows = x.chunks_exact(width).zip(exponentials.chunks_exact(stride));
            for (at, ((x, exponentials), out)) in
                rows.zip(out.chunks_exact_mut(results)).enumerate()
            {
                let slot =
                    inlined_local!(|slots: &[T; BATCH]| Vector::splat(simd, slots[at % BATCH]));
                let (max, reciprocal, log_sum) =
                    (slot(&maxima), slot(&reciprocals), slot(&log_sums));
                visit(i * batch + at, Row { simd, x, exponentials, max, reciprocal, log_sum }, out);
            }
        }
    }
}

/// Writes the reciprocal and the logarithm of each sum, up to a whole vector.
#[cfg_attr(not(unoptimised), inline(always))]
fn invert<T: Float, S: Simd>(simd: S, sums: &[T], reciprocals: &mut [T], logarithms: &mut [T]) {
    let lanes = Vector::<T, S>::LANES;
    for at in (0..sums.len()).step_by(lanes) {
        // A sum is at least 1, unless every value is -inf.
        let sums = Vector::read(simd, sums, at, sums.len() - at);
        let sums = sums.constant(1.0).maximum(sums);
        (sums.constant(1.0) / sums).write(reciprocals, at, lanes);
        sums.log().write(logarithms, at, lanes);
    }
}

/// The largest value; with nothing but -inf, any finite shift gives zeros.
#[cfg_attr(not(unoptimised), inline(always))]
fn shift<T: Float, S: Simd>(simd: S, mut row: &[T]) -> T {
    let full = Vector::<T, S>::LANES;
    let lowest = if Vector::<T, S>::DOUBLE { f64::MIN } else { f32::MIN.into() };
    let lowest = Vector::splat(simd, T::from_f64(lowest));
    let mut max = lowest;
    while let Some(group) = row.split_off(..4 * full) {
        let read = inlined_local!(|i: usize| Vector::read(simd, group, i * full, full));
        max = max.quick_max(read(0).quick_max(read(1)).quick_max(read(2).quick_max(read(3))));
    }
    steps!(T, S, row.len(), |at, lanes| {
        max = max.quick_max(Vector::read(simd, row, at, lanes).pad(lanes, lowest));
    });
    max.largest()
}

/// Stores `e^(x - max)`, with zeros up to a whole vector, and sums each lane. Meanwhile it fetches
/// as much again of each of the `streams`.
#[cfg_attr(not(unoptimised), inline(always))]
fn exponentiate<T: Float, S: Simd>(
    simd: S,
    row: &[T],
    max: T,
    streams: [*const T; 3],
    out: &mut [T],
) -> Vector<T, S> {
    let (max, zero) = (Vector::splat(simd, max), Vector::<T, S>::zero(simd));
    let mut sum = zero;
    steps!(T, S, row.len(), |at, lanes| {
        for stream in streams {
            prefetch(stream.wrapping_add(at));
        }
        // Unused lanes must not underflow, which is slow.
        let shifted = (Vector::read(simd, row, at, lanes) - max).pad(lanes, zero);
        let exponentials = shifted.exp().pad(lanes, zero);
        exponentials.write(out, at, Vector::<T, S>::LANES);
        sum = sum + exponentials;
    });
    sum
}

#[derive(Clone, Copy)]
struct Row<'a, T: Float, S: Simd> {
    simd: S,
    x: &'a [T],
    exponentials: &'a [T],
    max: Vector<T, S>,
    /// Of the sum of the exponentials.
    reciprocal: Vector<T, S>,
    log_sum: Vector<T, S>,
}

/// A `term` is a function of some exponentials, their position and their number.
impl<T: Float, S: Simd> Row<'_, T, S> {
    #[inline(always)]
    fn shifted(self, at: usize, lanes: usize) -> Vector<T, S> {
        Vector::read(self.simd, self.x, at, lanes) - self.max
    }

    #[inline(always)]
    fn exponentials(self, at: usize) -> Vector<T, S> {
        Vector::read(self.simd, self.exponentials, at, Vector::<T, S>::LANES)
    }

    #[inline(always)]
    fn store(self, out: &mut [T], term: impl Fn(Vector<T, S>, usize, usize) -> Vector<T, S>) {
        steps!(T, S, self.x.len(), |at, lanes| {
            term(self.exponentials(at), at, lanes).write(out, at, lanes);
        });
    }
}
