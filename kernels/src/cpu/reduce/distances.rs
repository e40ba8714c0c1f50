//! Distances between rows, tiled as a matrix product is.

use backedge_formulas::{Arithmetic, Machine};
use fearless_simd::Simd;

use super::are_within;
use crate::cpu::isa::{Isa, vectorise};
use crate::cpu::parallel;
use crate::cpu::vector::{Float, Vector};
use crate::{Array, concatenate, moderate_range};

/// Rows of `b` that are packed side by side: two vectors at the most.
const PANEL: usize = 32;
/// Rows of `a` whose sums stay in registers.
const HEIGHT: usize = 4;
const TASK_WORK: usize = 1 << 18;

pub(super) fn distances<T: Float>(a: &Array, b: &Array) -> Array {
    let (isa, &[columns, depth]) = (Isa::current(), b.shape()) else { unreachable!() };
    let panels = columns.div_ceil(PANEL);
    let padding = Array::full(&[panels * PANEL - columns, depth], 0.0, T::DTYPE);
    let packed = concatenate(&[b.clone(), padding], 0).reshape(&[panels, PANEL, depth]);
    let packed = packed.permute(&[0, 2, 1]).contiguous();
    let (low, high) = moderate_range(T::DTYPE).into_inner();
    let safe = (low.sqrt(), high.sqrt());

    let mut out = Array::unfilled(&[a.shape()[0], columns], T::DTYPE);
    let (a, b, packed) = (a.as_slice::<T>(), b.as_slice::<T>(), packed.as_slice::<T>());
    let task_rows = (TASK_WORK / packed.len()).max(2 * HEIGHT).next_multiple_of(HEIGHT);
    parallel::for_each_chunk(out.as_mut_slice::<T>(), task_rows * columns, |start, out| {
        let a = &a[start / columns * depth..][..out.len() / columns * depth];
        let is_safe = vectorise!(isa, |simd| {
            for first in (0..columns).step_by(2 * Vector::<T, _>::lanes(simd)) {
                let panel = &packed[first / PANEL * PANEL * depth + first % PANEL..];
                for (a, out) in a.chunks(HEIGHT * depth).zip(out.chunks_mut(HEIGHT * columns)) {
                    tile(simd, a, panel, depth, out, first, columns);
                }
            }
            are_within(out, safe)
        });
        if is_safe {
            return;
        }
        for (a, out) in a.chunks_exact(depth).zip(out.chunks_exact_mut(columns)) {
            for (b, distance) in b.chunks_exact(depth).zip(out) {
                if !(safe.0..=safe.1).contains(&distance.to_f64()) {
                    *distance = careful(a, b);
                }
            }
        }
    });
    out
}

/// Two vectors of distances, from column `first` on, for each of up to [`HEIGHT`] rows.
#[inline(always)]
fn tile<T: Float, S: Simd>(
    simd: S,
    a: &[T],
    panel: &[T],
    depth: usize,
    out: &mut [T],
    first: usize,
    columns: usize,
) {
    let lanes = Vector::<T, S>::LANES;
    let rows: [&[T]; HEIGHT] =
        std::array::from_fn(|row| &a[(row * depth).min(a.len() - depth)..][..depth]);
    let mut sums = [[Vector::<T, S>::zero(simd); 2]; HEIGHT];
    for k in 0..depth {
        let both = &panel[k * PANEL..][..2 * lanes];
        let b = [Vector::read(simd, both, 0, lanes), Vector::read(simd, both, lanes, lanes)];
        for row in 0..HEIGHT {
            let a = Vector::splat(simd, rows[row][k]);
            for half in 0..2 {
                let difference = a - b[half];
                sums[row][half] = difference.mul_add(difference, sums[row][half]);
            }
        }
    }
    for (out, sums) in out.chunks_exact_mut(columns).zip(sums) {
        for (at, sum) in [(first, sums[0]), (first + lanes, sums[1])] {
            if at < columns {
                sum.sqrt().write(out, at, columns - at);
            }
        }
    }
}

/// One distance whose squares may be out of range.
fn careful<T: Float>(a: &[T], b: &[T]) -> T {
    let differences = || a.iter().zip(b).map(|(a, b)| (a.to_f64() - b.to_f64()).abs());
    let scale = differences().fold(f64::MIN_POSITIVE, f64::max).min(f64::MAX);
    T::from_f64(scale * differences().map(|x| (x / scale).powi(2)).sum::<f64>().sqrt())
}
