//! Softmax over each row's entries, for `[entries, heads]` scores.

use std::ops::Range;

use crate::Array;
use crate::cpu::isa::{Isa, inlined_local};
use crate::cpu::parallel::Disjoint;
use crate::cpu::portion::Portion;
use crate::cpu::segments::{Exponentials, Segments, for_each_run};
use crate::cpu::vector::{Float, Vector};
use crate::sparse::Csr;

/// Values in a task: its buffers should stay in the first-level cache.
const TASK: usize = 4096;

pub(in crate::cpu) fn edge_forward<T: Float>(csr: &Csr, scores: &Array) -> Array {
    map_entries::<T>(csr, scores, |isa, rows, range, out| {
        Exponentials::new(isa, rows, &scores.as_slice()[range]).normalise(T::ONE, out);
    })
}

/// `p (g - sum(p g))`.
pub(in crate::cpu) fn edge_backward<T: Float>(
    csr: &Csr,
    weights: &Array,
    gradient: &Array,
) -> Array {
    map_entries::<T>(csr, weights, |isa, rows, range, out| {
        let (p, g) = (&weights.as_slice::<T>()[range.clone()], &gradient.as_slice::<T>()[range]);
        for_each_run!(isa, rows, T, |simd, run| {
            let term = inlined_local!(|at: usize, lanes: usize| {
                Vector::read(simd, g, at, lanes) * Vector::read(simd, p, at, lanes)
            });
            let sum = run.sum(term);
            for (at, lanes) in run.steps() {
                (term(at, lanes) - Vector::read(simd, p, at, lanes) * sum).write(out, at, lanes);
            }
        });
    })
}

/// Fills an array like `x`. Each task gets its rows and their range of elements.
fn map_entries<T: Float>(
    csr: &Csr,
    x: &Array,
    task: impl Fn(Isa, Segments, Range<usize>, &mut [T]) + Sync,
) -> Array {
    let heads = x.shape()[1];
    let mut out = Array::unfilled(x.shape(), T::DTYPE);
    let slots = Disjoint::new(out.as_mut_slice());
    Portion::whole(csr).for_each_part(TASK / heads, |part @ Portion { isa, offsets, .. }| {
        let range = part.entries().start * heads..part.entries().end * heads;
        // SAFETY: each row's entries belong to one task.
        task(isa, Segments { offsets, heads }, range.clone(), unsafe { slots.range(range) });
    });
    out
}
