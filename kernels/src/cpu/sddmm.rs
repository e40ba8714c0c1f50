//! Dot products of pairs of rows.

use backedge_formulas::Machine;
use fearless_simd::Simd;

use super::isa::{Isa, inlined_local, vectorise};
use super::parallel;
use super::vector::{Float, LINE, Vector, prefetch, steps};
use crate::Array;
use crate::sparse::Csr;

/// Each entry has its own result, so tasks are runs of entries, and hubs need no care.
pub(super) fn sddmm<T: Float>(csr: &Csr, a: &Array, b: &Array, heads: usize) -> Array {
    const TASK_ENTRIES: usize = 2048;
    const AHEAD: usize = 8;
    let (isa, width, a, b) = (Isa::current(), a.shape()[1], a.as_slice::<T>(), b.as_slice::<T>());
    let (offsets, indices) = (csr.offsets(), csr.indices());
    let mut out = Array::unfilled(&[csr.entries(), heads], T::DTYPE);
    parallel::for_each_chunk(out.as_mut_slice::<T>(), TASK_ENTRIES * heads, |start, slots| {
        let (first, head_width) = (start / heads, width / heads);
        let mut row = offsets.partition_point(|&offset| offset as usize <= first) - 1;
        vectorise!(isa, |simd| for (entry, slots) in (first..).zip(slots.chunks_exact_mut(heads)) {
            while offsets[row + 1] as usize <= entry {
                row += 1;
            }
            let source = |entry: usize| &b[indices[entry] as usize * width..][..width];
            let later = source((entry + AHEAD).min(indices.len() - 1));
            later.iter().step_by(LINE / size_of::<T>()).for_each(|line| prefetch(line));
            dots(simd, &a[row * width..], source(entry), head_width, slots);
        })
    });
    out
}

/// `out[k]` is the dot product of the `k`th runs of `len` elements in `a` and `b`.
#[inline(always)]
pub(super) fn dots<T: Float, S: Simd>(simd: S, a: &[T], b: &[T], len: usize, out: &mut [T]) {
    assert!(a.len().min(b.len()) >= out.len() * len);
    for (k, slot) in out.iter_mut().enumerate() {
        let mut sum = Vector::<T, S>::zero(simd);
        steps!(T, S, len, |at, lanes| {
            // SAFETY: both lengths were checked above.
            let read = inlined_local!(|x: &[T]| unsafe {
                Vector::load_first(simd, x.as_ptr().add(k * len + at), lanes)
            });
            sum = read(a).mul_add(read(b), sum);
        });
        *slot = sum.sum();
    }
}
