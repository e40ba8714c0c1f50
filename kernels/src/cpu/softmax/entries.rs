//! Softmax over each row's entries, for `[entries, heads]` scores.

use crate::Array;
use crate::cpu::isa::{Isa, inlined, inlined_local};
use crate::cpu::parallel::Disjoint;
use crate::cpu::portion::{Piece, Portion};
use crate::cpu::segments::{Segments, Step, for_each_run};
use crate::cpu::vector::Float;
use crate::sparse::Csr;

/// Values in a task: its buffers should stay in the first-level cache.
const TASK: usize = 4096;

pub(in crate::cpu) fn edge_forward<T: Float>(csr: &Csr, scores: &Array) -> Array {
    map_entries(csr, [scores], |isa, rows, [scores], out: &mut [T]| {
        let spare = &mut rows.buffer()[..];
        // SAFETY: all three are buffers of these rows.
        for_each_run!(isa, rows, T, |run| unsafe {
            run.softmax([out, spare], inlined!(|step| step.read(scores)));
        });
    })
}

/// `p (g - sum(p g))`.
pub(in crate::cpu) fn edge_backward<T: Float>(
    csr: &Csr,
    weights: &Array,
    gradient: &Array,
) -> Array {
    map_entries(csr, [weights, gradient], |isa, rows, [p, g], out: &mut [T]| {
        // SAFETY: all three are buffers of these rows.
        for_each_run!(isa, rows, T, |run| unsafe {
            let term = inlined_local!(|step: Step<T, _>| step.read(g) * step.read(p));
            let sum = run.sum(term);
            run.for_each(inlined!(|step| _ = step.write(out, term(step) - step.read(p) * sum)));
        });
    })
}

/// Fills an array like the `inputs`. Each task gets its rows, and their buffer of each array.
fn map_entries<T: Float, const N: usize>(
    csr: &Csr,
    inputs: [&Array; N],
    task: impl Fn(Isa, Segments, [&[T]; N], &mut [T]) + Sync,
) -> Array {
    let heads = inputs[0].shape()[1];
    let mut out = Array::unfilled(inputs[0].shape(), T::DTYPE);
    let slots = Disjoint::new(out.as_mut_slice());
    Portion::whole(csr).for_each_part(TASK / heads, |part @ Portion { isa, offsets, .. }| {
        let (rows, range) =
            (Segments { offsets, heads }, part.entries().start * heads..part.entries().end * heads);
        let mut results = rows.buffer();
        let inputs = inputs.map(|x| Piece::padded(&x.as_slice()[range.start..], results.len()));
        task(isa, rows, inputs.each_ref().map(|x| &**x), &mut results);
        // SAFETY: each row's entries belong to one task.
        unsafe { slots.range(range.clone()) }.copy_from_slice(&results[..range.len()]);
    });
    out
}
