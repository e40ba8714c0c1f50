//! Weighted sums of gathered rows: the inner loop of SpMM, scatter and attention.

use std::ops::Range;

use backedge_formulas::Machine;
use fearless_simd::Simd;

use super::addend::Onto;
use super::isa::{Isa, inlined, vectorise};
use super::parallel;
use super::vector::{Float, LINE, Vector, prefetch};
use crate::sparse::Csr;

/// What starting a row costs, in entries.
const ROW_COST: usize = 4;
/// A table this small stays in cache, and prefetching it only costs.
const CACHED_BYTES: usize = 1 << 20;

/// Calls `task` on runs of rows that each hold about `entries` entries.
pub(super) fn for_each_row_range(csr: &Csr, entries: usize, task: impl Fn(Range<usize>) + Sync) {
    let (offsets, rows) = (csr.offsets(), csr.shape()[0]);
    let first_row_from = |cost: usize| {
        let (mut low, mut high) = (0, rows);
        while low < high {
            let middle = low.midpoint(high);
            if offsets[middle] as usize + ROW_COST * middle < cost {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    };
    parallel::for_each_range(csr.entries() + ROW_COST * rows, entries, |cost| {
        let rows = first_row_from(cost.start)..first_row_from(cost.end);
        if !rows.is_empty() {
            task(rows);
        }
    });
}

/// `out[k][i] = onto + sum over the entries e of row i of weights[k][e] * table[indices[e]]`, for
/// `K` sets of weights in one pass over the table.
pub(super) struct Aggregation<'a, T, const K: usize> {
    /// The rows' bounds in `indices`.
    pub offsets: &'a [i64],
    pub indices: &'a [u32],
    /// `heads` for each entry from `offsets[0]` on; `None` for ones.
    pub weights: Option<[&'a [T]; K]>,
    /// Rows of `heads * head_width` elements.
    pub table: &'a [T],
    pub heads: usize,
    pub head_width: usize,
    pub onto: Onto<'a, T>,
    /// From one row of the output to the next.
    pub out_stride: usize,
}

impl<T: Float, const K: usize> Aggregation<'_, T, K> {
    /// # Safety
    /// The offsets must rise within `indices`, and every index must name a row of the table.
    pub unsafe fn run(&self, isa: Isa, out: [&mut [T]; K]) {
        let (rows, width) = (self.offsets.len() - 1, self.heads * self.head_width);
        let entries = (self.offsets[rows] - self.offsets[0]) as usize;
        assert!(
            rows == 0 || out.iter().all(|out| out.len() >= (rows - 1) * self.out_stride + width)
        );
        assert!(self.weights.iter().flatten().all(|set| set.len() >= entries * self.heads));
        assert!(!matches!(self.onto, Onto::Row(row) if row.len() < width));
        let out = out.map(<[T]>::as_mut_ptr);
        // SAFETY: the caller's promise, and the checks above.
        vectorise!(isa, |simd| unsafe { self.in_strips(simd, out) });
    }

    /// Covers the columns with strips as wide as the registers allow.
    #[inline(always)]
    unsafe fn in_strips<S: Simd>(&self, simd: S, out: [*mut T; K]) {
        let lanes = Vector::<T, S>::LANES;
        let registers = if Vector::<T, S>::MANY_REGISTERS { 16 / K } else { 8 / K };
        let head_vectors = self.head_width.div_ceil(lanes);
        let mut head = 0;
        while head < self.heads {
            let group = match head_vectors {
                1 | 2 => 1 << (self.heads - head).min(registers.min(8) / head_vectors).ilog2(),
                _ => 1,
            };
            let mut done = 0;
            while done < head_vectors {
                let fitting = (head_vectors - done).min(registers);
                let vectors = if fitting == 16 { 16 } else { fitting.min(8) };
                macro_rules! choose {
                    ($($group:literal: $($vectors:literal)*;)*) => {
                        match (group, vectors) {
                            $($(($group, $vectors) if $group * $vectors <= registers => {
                                // SAFETY: the promise of `run`; the strip is inside the row.
                                simd.vectorize(inlined!(|| unsafe {
                                    self.strip::<S, $group, $vectors>(simd, head, done * lanes, out)
                                }))
                            })*)*
                            _ => unreachable!(),
                        }
                    };
                }
                choose! { 1: 1 2 3 4 5 6 7 8 16; 2: 1 2; 4: 1 2; 8: 1; }
                done += vectors;
            }
            head += group;
        }
    }

    /// `VECTORS` vectors from `column` on of each of `HEADS` heads, for every row.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
    unsafe fn strip<S: Simd, const HEADS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        head: usize,
        column: usize,
        out: [*mut T; K],
    ) {
        let Self { offsets, indices, heads, head_width, out_stride, .. } = *self;
        let (lanes, width) = (Vector::<T, S>::LANES, heads * head_width);
        let last_lanes = (head_width - column - (VECTORS - 1) * lanes).min(lanes);
        let first_column = head * head_width + column;
        let table = self.table.as_ptr().wrapping_add(first_column);
        let onto = self.onto.skip(first_column);
        let ones = [T::ONE; HEADS];
        let (mut weights, weight_step) = match self.weights {
            Some(sets) => (sets.map(|set| set.as_ptr().wrapping_add(head)), heads),
            None => ([ones.as_ptr(); K], 0),
        };
        let lines = (HEADS * VECTORS * lanes * size_of::<T>()).div_ceil(LINE);
        let ahead = (64 / lines).clamp(4, 24);
        let prefetch_until = if size_of_val(self.table) > CACHED_BYTES {
            indices.len().saturating_sub(ahead)
        } else {
            0
        };
        let strip_bytes =
            ((HEADS - 1) * head_width + (VECTORS - 1) * lanes + last_lanes) * size_of::<T>();

        for (row, bounds) in offsets.windows(2).enumerate() {
            let mut sums = [[[Vector::<T, S>::zero(simd); VECTORS]; HEADS]; K];
            // SAFETY: the promise of `run`.
            unsafe {
                for entry in bounds[0] as usize..bounds[1] as usize {
                    if entry < prefetch_until {
                        let later =
                            table.add(*indices.get_unchecked(entry + ahead) as usize * width);
                        for line in 0..lines {
                            prefetch(later.wrapping_byte_add((line * LINE).min(strip_bytes - 1)));
                        }
                        prefetch(later.wrapping_byte_add(strip_bytes - 1));
                    }
                    let source = table.add(*indices.get_unchecked(entry) as usize * width);
                    for h in 0..HEADS {
                        for v in 0..VECTORS {
                            let filled = if v + 1 == VECTORS { last_lanes } else { lanes };
                            let x = Vector::load_first(
                                simd,
                                source.add(h * head_width + v * lanes),
                                filled,
                            );
                            for k in 0..K {
                                let weight = Vector::splat(simd, *weights[k].add(h));
                                sums[k][h][v] = weight.mul_add(x, sums[k][h][v]);
                            }
                        }
                    }
                    for set in &mut weights {
                        *set = set.wrapping_add(weight_step);
                    }
                }
                for k in 0..K {
                    let out = out[k].add(row * out_stride + first_column);
                    let addend = onto.for_row(out);
                    for h in 0..HEADS {
                        for v in 0..VECTORS {
                            let filled = if v + 1 == VECTORS { last_lanes } else { lanes };
                            let (at, mut sum) = (h * head_width + v * lanes, sums[k][h][v]);
                            if let Some(addend) = addend {
                                sum = sum + Vector::load_first(simd, addend.add(at), filled);
                            }
                            sum.store_first(out.add(at), filled);
                        }
                    }
                }
            }
        }
    }
}
