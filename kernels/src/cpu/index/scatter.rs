//! Writing by indices. Each position takes its values in their order.

use std::ops::Range;

use super::bounds::Bounds;
use super::{TASK, prefetch_ahead, strip_width};
use crate::cpu::isa::{Isa, inlined, inlined_local, vectorise};
use crate::cpu::parallel::{self, Disjoint, is_worth_sharing};
use crate::cpu::reduce::{for_each_slab, specialise, with_accumulator};
use crate::cpu::vector::{LINE, prefetch};
use crate::cpu::{Cpu, dense};
use crate::sparse::{Csr, SparseKernels};
use crate::{Array, DType, Element, Reduction};

/// How many indices ahead a position is fetched.
const AHEAD: usize = 16;

pub(super) fn scatter(
    op: Option<Reduction>,
    base: Option<Array>,
    indices: &Array,
    x: &Array,
    bounds: &Bounds,
) -> Array {
    let (&[outer, len, inner], size) = (x.shape(), bounds.size) else { unreachable!() };
    let (is_vector, indices) = (indices.shape().len() == 1, indices.as_slice::<i64>());
    let sums_floats = op == Some(Reduction::Sum) && x.dtype().is_float();
    let is_product = sums_floats && outer == 1 && is_vector && inner >= 8;
    if is_product && u32::try_from(size.max(len)).is_ok() && bounds.admit(indices) {
        let (groups, x) = (Csr::grouping(indices, size), x.reshape(&[len, inner]));
        return Cpu.spmm(&groups, None, &x, base.map(|base| base.reshape(&[size, inner])));
    }
    // A long sum in one f32 would drift, and at last stall.
    let is_long = sums_floats && len > Csr::HUB_ENTRIES && (is_vector || len > 16 * size);
    let wide = if is_long { DType::F64 } else { x.dtype().accumulator() };
    let base = base.unwrap_or_else(|| Array::full(&[outer, size, inner], 0.0, wide));
    let x = constant(x).filter(|_| inner == 1).unwrap_or_else(|| x.clone());
    let job = Job { base, indices, is_vector, x: dense(&x), sizes: [outer, len, inner], bounds };
    match op {
        _ if wide != job.x.dtype() => job.run(inlined!(|a: f64, b: f32| a + f64::from(b))),
        None => with_accumulator!(x, |T| job.run(inlined!(|_: T, b: T| b))),
        Some(op) => with_accumulator!(x, |T| specialise!(op, |OP| {
            job.run(inlined!(|a: T, b: T| OP.of(a, b)))
        })),
    }
}

/// The one element that an array of three axes repeats, if that is all it has.
fn constant(x: &Array) -> Option<Array> {
    x.is_constant().then(|| (0..3).fold(x.clone(), |x, axis| x.narrow(axis, 0, 1)))
}

struct Job<'a> {
    base: Array,
    indices: &'a [i64],
    is_vector: bool,
    /// Of `sizes`, or if the last of those is 1, perhaps one element for all.
    x: Array,
    sizes: [usize; 3],
    bounds: &'a Bounds,
}

impl Job<'_> {
    fn run<O: Element, T: Element>(self, op: impl Fn(O, T) -> O + Copy + Sync) -> Array {
        let Self { base, indices, is_vector, x, sizes: [outer, len, inner], bounds } = self;
        let (isa, size) = (Isa::current(), bounds.size);
        // With many small matrices, each task copies the base into its own just before it writes.
        let is_lazy = inner == 1 && outer >= 16 && !base.is_overwritable();
        let (start, mut out) = match is_lazy {
            true => {
                let start = constant(&base).unwrap_or_else(|| base.clone());
                (Some(start.cast(O::DTYPE).contiguous()), Array::unfilled(base.shape(), O::DTYPE))
            }
            false if base.dtype() == O::DTYPE => (None, base),
            false => (None, base.cast(O::DTYPE)),
        };
        let (slots, x) = (Disjoint::new(out.as_mut_slice::<O>()), x.as_slice::<T>());
        let parts = Parts { out: &slots, x, indices, len, inner, bounds, op };
        if is_vector && outer == 1 && inner > 1 {
            // Threads that shared the columns of a row would share its cache lines.
            let is_large = is_worth_sharing(len * inner / TASK);
            let share = size.div_ceil(if is_large {
                rayon::current_num_threads().min(inner / 8 + 1)
            } else {
                1
            });
            parallel::for_each(size.div_ceil(share), true, |i| {
                vectorise!(isa, |_simd| parts.rows(
                    0,
                    i * share..size.min((i + 1) * share),
                    &(0..inner)
                ));
            });
            return out;
        }
        let widest = if is_vector { inner } else { strip_width::<O>(size, inner) };
        let work = if is_lazy { len.max(size) } else { len };
        for_each_slab([outer, work, inner], widest, |matrices, columns| {
            if inner == 1 {
                let start = start.as_ref().map(Array::as_slice);
                return parts.along_rows(matrices, start, is_vector);
            }
            for matrix in matrices {
                match is_vector {
                    true => vectorise!(isa, |_simd| parts.rows(matrix, 0..size, &columns)),
                    false => parts.down_columns(matrix, &columns),
                }
            }
        });
        out
    }
}

/// The operands of the tasks, each of which alone writes its columns of its matrices.
#[derive(Clone, Copy)]
struct Parts<'a, O, T, Op> {
    out: &'a Disjoint<'a, O>,
    x: &'a [T],
    indices: &'a [i64],
    len: usize,
    inner: usize,
    bounds: &'a Bounds,
    op: Op,
}

impl<O: Copy, T: Copy, Op: Fn(O, T) -> O + Copy> Parts<'_, O, T, Op> {
    /// For matrices of one column. They are first set to `start`, which may be one element for all.
    fn along_rows(self, matrices: Range<usize>, start: Option<&[O]>, is_vector: bool) {
        let (Self { x, indices, len, bounds, op, .. }, size) = (self, self.bounds.size);
        // SAFETY: the matrices are the task's own.
        let out = unsafe { self.out.rows(&matrices, size) };
        match start {
            Some(&[value]) => out.fill(value),
            Some(start) => out.copy_from_slice(&start[matrices.start * size..][..out.len()]),
            None => {}
        }
        let is_far = size_of::<O>() * size > 1 << 19;
        for (matrix, out) in matrices.zip(out.chunks_exact_mut(size)) {
            let indices = &indices[if is_vector { 0 } else { matrix * len }..][..len];
            let mut put = inlined_local!(|index: i64, x: T| {
                let slot = &mut out[bounds.position(index, out.len())];
                *slot = op(*slot, x);
            });
            match x {
                &[x] => indices.iter().for_each(|&index| put(index, x)),
                _ if is_far => {
                    let first = self.out.start().wrapping_add(matrix * size);
                    for (at, (&index, &x)) in indices.iter().zip(&x[matrix * len..]).enumerate() {
                        prefetch(
                            first.wrapping_add(*indices.get(at + 2 * AHEAD).unwrap_or(&0) as usize),
                        );
                        put(index, x);
                    }
                }
                _ => indices.iter().zip(&x[matrix * len..]).for_each(|(&index, &x)| put(index, x)),
            }
        }
    }

    /// With an index for each row, of which it takes those among its `targets`.
    #[inline(always)]
    fn rows(self, matrix: usize, targets: Range<usize>, columns: &Range<usize>) {
        const BATCH: usize = 512;
        let (Self { x, indices, len, inner, bounds, .. }, size) = (self, self.bounds.size);
        let mut chosen = [(0, 0); BATCH];
        for (first, indices) in (matrix * len..).step_by(BATCH).zip(indices.chunks(BATCH)) {
            let mut count = 0;
            for (row, &index) in (first..).zip(indices) {
                let target = bounds.position(index, size);
                chosen[count] = (row * inner, (matrix * size + target) * inner);
                count += usize::from(targets.contains(&target));
            }
            for (i, &(from, to)) in chosen[..count].iter().enumerate() {
                let later = chosen[(i + AHEAD / 2).min(count - 1)];
                for at in columns.clone().step_by(LINE / size_of::<O>()).take(8) {
                    prefetch(x.as_ptr().wrapping_add(later.0 + at));
                    prefetch(self.out.start().wrapping_add(later.1 + at));
                }
                // SAFETY: these columns of the targets are the task's own.
                let out = unsafe { self.out.range(to + columns.start..to + columns.end) };
                self.combine(out, &x[from..][columns.clone()]);
            }
        }
    }

    #[inline(always)]
    fn combine(self, out: &mut [O], x: &[T]) {
        const GROUP: usize = 16;
        let ((groups, rest), (values, others)) = (out.as_chunks_mut(), x.as_chunks());
        for (group, values) in groups.iter_mut().zip(values) {
            let (mut results, values): ([O; GROUP], [T; GROUP]) = (*group, *values);
            for lane in 0..GROUP {
                results[lane] = (self.op)(results[lane], values[lane]);
            }
            *group = results;
        }
        for (slot, &x) in rest.iter_mut().zip(others) {
            *slot = (self.op)(*slot, x);
        }
    }

    /// With an index for each element.
    fn down_columns(self, matrix: usize, columns: &Range<usize>) {
        let (Self { x, indices, len, inner, bounds, op, .. }, size) = (self, self.bounds.size);
        let first = self.out.start().wrapping_add(matrix * size * inner + columns.start);
        let ahead = (2 * AHEAD).div_ceil(columns.len()) * inner;
        for row in matrix * len..(matrix + 1) * len {
            let span = row * inner + columns.start..row * inner + columns.end;
            if columns.len() < inner {
                prefetch_ahead(indices, &span, inner);
                prefetch_ahead(x, &span, inner);
            } else if let Some(later) = indices.get(span.start + ahead..span.end + ahead) {
                for (at, &index) in later.iter().enumerate() {
                    prefetch(
                        first.wrapping_add((index as usize).wrapping_mul(inner)).wrapping_add(at),
                    );
                }
            }
            for (at, (&index, &x)) in indices[span.clone()].iter().zip(&x[span]).enumerate() {
                // SAFETY: the position is on the axis, and the column is the task's own.
                let slot = unsafe { &mut *first.add(bounds.position(index, size) * inner + at) };
                *slot = op(*slot, x);
            }
        }
    }
}
