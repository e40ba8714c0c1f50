//! Dot products of pairs of rows.

use std::cell::Cell;

use backedge_formulas::Machine;
use fearless_simd::Simd;

use super::isa::{Isa, inlined_local, vectorise};
use super::parallel;
use super::portion::Portion;
use super::vector::{Float, LINE, MOST_LANES, Vector, prefetch, steps};
use crate::Array;
use crate::sparse::Csr;

const TASK_ENTRIES: usize = 2048;

/// Runs `$body` with `$len`, which is then a constant if it is one of the commonest: a short dot
/// product is mostly its loop.
macro_rules! with_known_len {
    ($simd:ident, $len:ident, $body:expr) => {{
        let (lanes, run) = (Vector::<T, _>::lanes($simd), inlined_local!(|$len: usize| $body));
        match ($len / lanes, $len % lanes) {
            (1, 0) => run(lanes),
            (2, 0) => run(2 * lanes),
            (4, 0) => run(4 * lanes),
            _ => run($len),
        }
    }};
}

/// Each entry has its own result, so tasks are runs of entries, and hubs need no care.
pub(super) fn sddmm<T: Float>(csr: &Csr, a: &Array, b: &Array, heads: usize) -> Array {
    let (width, a, b) = (a.shape()[1], a.as_slice::<T>(), b.as_slice::<T>());
    let (all, len) = (Portion::whole(csr), width / heads);
    let isa = all.isa.fitting(len * size_of::<T>());
    let ahead = (64 * LINE / (width * size_of::<T>()).max(1)).clamp(4, 24);
    let mut out = Array::unfilled(&[csr.entries(), heads], T::DTYPE);
    parallel::for_each_chunk(out.as_mut_slice::<T>(), TASK_ENTRIES * heads, |start, out| {
        let entries = start / heads..(start + out.len()) / heads;
        let (rows, columns) = (all.rows_at(entries.clone()), &csr.indices()[entries.start..]);
        let task =
            Task { a, b, rows: &rows[..entries.len()], columns, ahead, out: out.as_mut_ptr() };
        // SAFETY: a `Csr` is valid, the operands were checked to have a row for each of its rows and
        // columns, and `out` has these entries' slots.
        vectorise!(isa, |simd| with_known_len!(simd, len, unsafe {
            if heads == 1 { task.run(simd, 1, len) } else { task.run(simd, heads, len) }
        }));
    });
    out
}

#[derive(Clone, Copy)]
struct Task<'a, T> {
    a: &'a [T],
    b: &'a [T],
    rows: &'a [u32],
    /// With those of later tasks, to prefetch so many entries `ahead`.
    columns: &'a [u32],
    ahead: usize,
    out: *mut T,
}

impl<T: Float> Task<'_, T> {
    /// # Safety
    /// The ids must name rows of `heads * len` elements, and `out` have `heads` slots for each.
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S, heads: usize, len: usize) {
        let Self { a, b, rows, columns, ahead, out } = self;
        let row = inlined_local!(|table: &[T], id: u32| {
            table.as_ptr().wrapping_add(id as usize * heads * len)
        });
        for (entry, (&i, &j)) in rows.iter().zip(columns).enumerate() {
            let later = row(b, columns.get(entry + ahead).copied().unwrap_or(j));
            for head in 0..heads {
                // SAFETY: the caller's promise.
                unsafe {
                    let [a, b] = [row(a, i).add(head * len), row(b, j).add(head * len)];
                    *out.add(entry * heads + head) =
                        products(simd, a, b, Some(later.add(head * len)), len).sum();
                }
            }
            prefetch(later.wrapping_add(heads * len).wrapping_sub(1));
        }
    }
}

/// `out[k]` is the dot product of the `k`th runs of `len` elements in `a` and `b`.
pub(super) fn dots<T: Float>(isa: Isa, a: &[T], b: &[T], len: usize, out: &mut [T]) {
    assert!(a.len().min(b.len()) >= out.len() * len);
    let (a, b, out) = (a.as_ptr(), b.as_ptr(), Cell::from_mut(out).as_slice_of_cells());
    // SAFETY: both lengths were checked above.
    vectorise!(isa.fitting(len * size_of::<T>()), |simd| with_known_len!(simd, len, unsafe {
        in_groups(simd, a, b, len, out)
    }));
}

/// A vector's worth of dot products at a time, which share the adding up of their lanes.
///
/// # Safety
/// As many runs must be readable as `out` has slots.
#[cfg_attr(not(unoptimised), inline(always))]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
unsafe fn in_groups<T: Float, S: Simd>(
    simd: S,
    a: *const T,
    b: *const T,
    len: usize,
    out: &[Cell<T>],
) {
    steps!(T, S, out.len(), |at, lanes| {
        let mut sums = [Vector::zero(simd); MOST_LANES];
        for k in 0..lanes {
            // SAFETY: the caller's promise.
            sums[k] =
                unsafe { products(simd, a.add((at + k) * len), b.add((at + k) * len), None, len) };
        }
        for count in [8, 4, 2, 1] {
            for k in 0..if count < Vector::<T, S>::LANES { count } else { 0 } {
                let [even, odd] = sums[2 * k].deinterleave(sums[2 * k + 1]);
                sums[k] = even + odd;
            }
        }
        // SAFETY: those slots are in `out`, whose cells may be written.
        unsafe { sums[0].store_first(out.as_ptr().add(at).cast::<T>().cast_mut(), lanes) };
    });
}

/// The lanes whose sum is the dot product. Meanwhile it fetches as much from `later` on, evenly.
///
/// # Safety
/// `len` elements must be readable at `a` and `b`.
#[inline(always)]
unsafe fn products<T: Float, S: Simd>(
    simd: S,
    a: *const T,
    b: *const T,
    later: Option<*const T>,
    len: usize,
) -> Vector<T, S> {
    let mut sum = Vector::<T, S>::zero(simd);
    steps!(T, S, len, |at, lanes| {
        if let Some(later) = later
            && (at * size_of::<T>()).is_multiple_of(LINE)
        {
            prefetch(later.wrapping_add(at));
        }
        // SAFETY: the caller's promise.
        let [a, b] = unsafe {
            [Vector::load_first(simd, a.add(at), lanes), Vector::load_first(simd, b.add(at), lanes)]
        };
        sum = a.mul_add(b, sum);
    });
    sum
}
