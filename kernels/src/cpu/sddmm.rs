//! Dot products of pairs of rows.

use backedge_formulas::Machine;
use fearless_simd::Simd;

use super::aggregate::CACHED_BYTES;
use super::isa::{Isa, inlined, inlined_local, vectorise};
use super::parallel;
use super::portion::Portion;
use super::vector::{Float, LINE, Vector, prefetch, steps};
use crate::Array;
use crate::sparse::Csr;

const TASK_ENTRIES: usize = 2048;
/// Dot products that are taken together, so that their sums overlap and share a loop.
const GROUP: usize = 4;

/// Each entry has its own result, so tasks are runs of entries, and hubs need no care.
pub(super) fn sddmm<T: Float>(csr: &Csr, a: &Array, b: &Array, heads: usize) -> Array {
    let (width, a, b) = (a.shape()[1], a.as_slice::<T>(), b.as_slice::<T>());
    let (all, row_bytes, head_width) = (Portion::whole(csr), width * size_of::<T>(), width / heads);
    let isa = all.isa.fitting(head_width * size_of::<T>());
    let lines = row_bytes.div_ceil(LINE).max(1);
    let (ahead, prefetches) = ((64 / lines).clamp(GROUP, 24), size_of_val(b) > CACHED_BYTES);
    let mut out = Array::unfilled(&[csr.entries(), heads], T::DTYPE);
    parallel::for_each_chunk(out.as_mut_slice::<T>(), TASK_ENTRIES * heads, |start, slots| {
        let (first, count) = (start / heads, slots.len() / heads);
        let (rows, columns) = (all.rows_at(first..first + count), &csr.indices()[first..]);
        let (rows, out) = (&rows[..], slots.as_mut_ptr());
        let row = |table: &[T], id: u32| table.as_ptr().wrapping_add(id as usize * width);
        vectorise!(isa, |simd| for first in (0..count).step_by(GROUP) {
            let later = columns.get(first + ahead..first + ahead + GROUP).filter(|_| prefetches);
            // SAFETY: the entries are this task's. A `Csr` is valid, and the operands were checked
            // to have a row for each of its rows and columns.
            unsafe {
                // A short group repeats its last entry.
                let entry = inlined_local!(|k: usize| (first + k).min(count - 1));
                for head in 0..heads {
                    let pair = inlined_local!(|k: usize| {
                        let (i, j) =
                            (*rows.get_unchecked(entry(k)), *columns.get_unchecked(entry(k)));
                        [row(a, i).add(head * head_width), row(b, j).add(head * head_width)]
                    });
                    let later = later.map(inlined!(|later| [0, 1, 2, 3]
                        .map(inlined!(|k| row(b, later[k]).add(head * head_width)))));
                    for (k, dot) in dot_group(simd, pair, later, head_width).into_iter().enumerate()
                    {
                        *out.add(entry(k) * heads + head) = dot;
                    }
                }
            }
        })
    });
    out
}

/// `out[k]` is the dot product of the `k`th runs of `len` elements in `a` and `b`.
pub(super) fn dots<T: Float>(isa: Isa, a: &[T], b: &[T], len: usize, out: &mut [T]) {
    assert!(a.len().min(b.len()) >= out.len() * len);
    vectorise!(isa.fitting(len * size_of::<T>()), |simd| {
        for (first, out) in (0..).step_by(GROUP).zip(out.chunks_mut(GROUP)) {
            let last = first + out.len() - 1;
            let pair = inlined_local!(|k: usize| {
                [a, b].map(|runs| runs.as_ptr().wrapping_add(last.min(first + k) * len))
            });
            // SAFETY: both lengths were checked above.
            let dots = unsafe { dot_group(simd, pair, None, len) };
            out.iter_mut().zip(dots).for_each(|(slot, dot)| *slot = dot);
        }
    });
}

/// Meanwhile it fetches as much of each `later` run: a burst of prefetches would be dropped.
///
/// # Safety
/// `len` elements must be readable at both pointers of each pair.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
unsafe fn dot_group<T: Float, S: Simd>(
    simd: S,
    pair: impl Fn(usize) -> [*const T; 2],
    later: Option<[*const T; GROUP]>,
    len: usize,
) -> [T; GROUP] {
    let (pairs, mut sums) = ([pair(0), pair(1), pair(2), pair(3)], [Vector::zero(simd); GROUP]);
    steps!(T, S, len, |at, lanes| for k in 0..GROUP {
        if let Some(later) = later
            && (at * size_of::<T>()).is_multiple_of(LINE)
        {
            prefetch(later[k].wrapping_add(at));
        }
        let [a, b] = pairs[k];
        // SAFETY: the caller's promise.
        let (a, b) = unsafe {
            (Vector::load_first(simd, a.add(at), lanes), Vector::load_first(simd, b.add(at), lanes))
        };
        sums[k] = a.mul_add(b, sums[k]);
    });
    later.into_iter().flatten().for_each(|run| prefetch(run.wrapping_add(len).wrapping_sub(1)));
    [sums[0].sum(), sums[1].sum(), sums[2].sum(), sums[3].sum()]
}
