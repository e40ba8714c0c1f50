//! Weighted sums of gathered rows: the inner loop of SpMM, scatter and attention.

use backedge_formulas::Machine;
use fearless_simd::Simd;

use super::addend::Onto;
use super::dense;
use super::isa::{Isa, inlined, vectorise};
use super::vector::{Float, LINE, Vector, finish_streams, prefetch};
use crate::{Array, DType, InstructionSet, bf16, concatenate};

/// A table this small is soon in each core's cache, and prefetching it only costs. A larger one may
/// fit too, but another core has just written much of it.
pub(super) const CACHED_BYTES: usize = 256 << 10;

/// That of `x` as a table. One of bf16 that outgrows the cache stays as it is where the CPU can
/// widen it while loading, which halves the traffic.
pub(super) fn gathered_dtype(x: &Array) -> DType {
    let stays = x.dtype() == DType::BF16
        && x.len() * x.dtype().size() > CACHED_BYTES
        && InstructionSet::current() > InstructionSet::Baseline;
    if stays { DType::BF16 } else { x.dtype().accumulator() }
}

/// `x` as a table for an [`Aggregation`].
pub(super) fn gatherable(x: &Array, heads: usize) -> Array {
    if gathered_dtype(x) != DType::BF16 {
        return dense(x);
    }
    let x = x.contiguous();
    if holds_whole_pairs(&x, x.shape()[1] / heads) {
        return x;
    }
    let all = x.reshape(&[x.len()]);
    concatenate(&[all.clone(), all.narrow(0, 0, 1)], 0).narrow(0, 0, x.len()).reshape(x.shape())
}

/// bf16 is read in pairs, so a head of odd width takes the next element too, even the table's last.
fn holds_whole_pairs(table: &Array, head_width: usize) -> bool {
    table.storage::<bf16>().len() - table.layout().offset >= table.len() + head_width % 2
}

/// For each row, the sum over its entries `e` of `weights[k][e] * table[indices[e]]`, for `K` sets
/// of weights in one pass over the table.
pub(super) struct Aggregation<'a, T, const K: usize> {
    /// The rows' bounds in `indices`.
    pub offsets: &'a [i64],
    pub indices: &'a [u32],
    /// `heads` for each entry from `offsets[0]` on; `None` for ones.
    pub weights: Option<[&'a [T]; K]>,
    /// From [`gatherable`].
    pub table: &'a Array,
    pub heads: usize,
    /// Whether the first set's sums should [go past the cache](Vector::stream). They then cost no
    /// read of the lines that they replace, and push none of the table out.
    pub streams: bool,
}

impl<'a, T> Aggregation<'a, T, 1> {
    /// Without weights or heads.
    pub fn plain(offsets: &'a [i64], indices: &'a [u32], table: &'a Array) -> Self {
        Self { offsets, indices, weights: None, table, heads: 1, streams: false }
    }
}

/// An [`Aggregation`], and where its sums go.
struct Pass<'a, T, const K: usize> {
    sums: &'a Aggregation<'a, T, K>,
    table: &'a [u8],
    head_width: usize,
    onto: Onto<'a, T>,
    out: [*mut T; K],
    out_stride: usize,
    /// If so, each row of the first output starts a cache line.
    streams: bool,
}

impl<T: Float, const K: usize> Aggregation<'_, T, K> {
    /// Stores each sum plus `onto`, in rows that are `out_stride` apart.
    ///
    /// # Safety
    /// The offsets must rise within `indices`, and every index must name a row of the table.
    pub unsafe fn run(&self, isa: Isa, onto: Onto<T>, out: [&mut [T]; K], out_stride: usize) {
        let (rows, width) = (self.offsets.len() - 1, self.table.shape()[1]);
        let entries = (self.offsets[rows] - self.offsets[0]) as usize;
        assert!(rows == 0 || out.iter().all(|out| out.len() >= (rows - 1) * out_stride + width));
        assert!(self.weights.iter().flatten().all(|set| set.len() >= entries * self.heads));
        assert!(!matches!(onto, Onto::Row(row) if row.len() < width));
        let (dtype, head_width) = (self.table.dtype(), width / self.heads);
        let mut table = self.table.as_bytes();
        if dtype == DType::BF16 {
            assert!(holds_whole_pairs(self.table, head_width));
            table =
                bytemuck::cast_slice(&self.table.storage::<bf16>()[self.table.layout().offset..]);
        }
        let out = out.map(<[T]>::as_mut_ptr);
        let spans = [out[0].addr(), out_stride * size_of::<T>()];
        let streams = self.streams
            && !onto.reads_output()
            && spans.iter().all(|bytes| bytes.is_multiple_of(LINE));
        let pass = Pass { sums: self, table, head_width, onto, out, out_stride, streams };
        // SAFETY: the caller's promise, and the checks here.
        vectorise!(isa, |simd| unsafe { pass.of_dtype(simd, dtype) });
        if streams {
            finish_streams();
        }
    }
}

impl<T: Float, const K: usize> Pass<'_, T, K> {
    #[inline(always)]
    unsafe fn of_dtype<S: Simd>(&self, simd: S, dtype: DType) {
        // SAFETY: the promise of `run`.
        unsafe {
            if const { Vector::<T, S>::LOADS_BF16 } && dtype == DType::BF16 {
                self.in_strips::<S, true>(simd);
            } else {
                assert!(dtype == T::DTYPE);
                self.in_strips::<S, false>(simd);
            }
        }
    }

    /// How many vector registers each set's sums may take.
    const fn registers<S: Simd>() -> usize {
        match (Vector::<T, S>::MANY_REGISTERS, K) {
            // Wide strips would only take longer to compile.
            _ if cfg!(unoptimised) => 2,
            (true, _) => 16 / K,
            (false, 1) => 8,
            (false, _) => 12 / K,
        }
    }

    /// Covers the columns with strips as wide as the registers allow.
    #[inline(always)]
    unsafe fn in_strips<S: Simd, const BF16: bool>(&self, simd: S) {
        let lanes = Vector::<T, S>::LANES;
        let registers = Self::registers::<S>();
        let head_vectors = self.head_width.div_ceil(lanes);
        let mut head = 0;
        while head < self.sums.heads {
            let group = match head_vectors {
                1 | 2 | 4 if head_vectors <= registers => {
                    1 << (self.sums.heads - head).min(registers.min(8) / head_vectors).ilog2()
                }
                _ => 1,
            };
            let mut done = 0;
            while done < head_vectors {
                let fitting = (head_vectors - done).min(registers);
                let vectors = if fitting == 16 { 16 } else { fitting.min(8) };
                macro_rules! choose {
                    ($($group:literal: $($vectors:literal)*;)*) => {
                        match (group, vectors) {
                            $($(($group, $vectors) if const { $group * $vectors <= Self::registers::<S>() } => {
                                // SAFETY: the promise of `run`; the strip is inside the row.
                                unsafe { self.strip::<S, BF16, $group, $vectors>(simd, head, done * lanes) }
                            })*)*
                            _ => unreachable!(),
                        }
                    };
                }
                choose! { 1: 1 2 3 4 5 6 7 8 16; 2: 1 2 4; 4: 1 2; 8: 1; }
                done += vectors;
            }
            head += group;
        }
    }

    /// Where each set's weights start for `head`, and the step from entry to entry.
    #[inline]
    fn weights_from(&self, head: usize, ones: &[T]) -> ([*const T; K], usize) {
        match self.sums.weights {
            Some(sets) => (sets.map(|set| set.as_ptr().wrapping_add(head)), self.sums.heads),
            None => ([ones.as_ptr(); K], 0),
        }
    }

    /// `VECTORS` vectors from `column` on of each of `HEADS` heads, for every row. In a function of
    /// its own, so that the loops around it leave it every register.
    #[inline(never)]
    unsafe fn strip<S: Simd, const BF16: bool, const HEADS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        head: usize,
        column: usize,
    ) {
        let is_whole = column + VECTORS * Vector::<T, S>::LANES <= self.head_width;
        // SAFETY: the promise of `run`.
        simd.vectorize(inlined!(move || unsafe {
            // Most strips are whole vectors, and then need no mask and no register for each head.
            if const { !cfg!(unoptimised) } && is_whole {
                self.add_rows::<S, BF16, HEADS, VECTORS, true>(simd, head, column);
            } else {
                self.add_rows::<S, BF16, HEADS, VECTORS, false>(simd, head, column);
            }
        }));
    }

    /// The work of [`Self::strip`]. Unless it is `WHOLE`, each head's last vector may be partial.
    #[cfg_attr(not(unoptimised), inline(always))]
    #[allow(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
    unsafe fn add_rows<
        S: Simd,
        const BF16: bool,
        const HEADS: usize,
        const VECTORS: usize,
        const WHOLE: bool,
    >(
        &self,
        simd: S,
        head: usize,
        column: usize,
    ) {
        let Self { head_width, out, out_stride, .. } = *self;
        let Aggregation { offsets, indices, heads, .. } = *self.sums;
        let size = if BF16 { 2 } else { size_of::<T>() };
        let (lanes, width) = (Vector::<T, S>::LANES, heads * head_width);
        // The strip's columns of each head: with several heads, all.
        let filled =
            if WHOLE { VECTORS * lanes } else { (head_width - column).min(VECTORS * lanes) };
        let last_lanes = filled - (VECTORS - 1) * lanes;
        let first_column = head * head_width + column;
        let table = self.table.as_ptr().wrapping_add(first_column * size);
        let onto = self.onto.skip(first_column);
        // Streaming part of a line is slower than storing it.
        let line = LINE / size_of::<T>();
        let streams = self.streams
            && last_lanes == lanes
            && first_column.is_multiple_of(line)
            && (HEADS * VECTORS * lanes).is_multiple_of(line);
        let ones = [T::ONE; HEADS];
        let (mut weights, weight_step) = self.weights_from(head, &ones);
        let lines = (HEADS * VECTORS * lanes * size).div_ceil(LINE);
        let ahead = (64 / lines).clamp(4, 24);
        let prefetch_until =
            if self.table.len() > CACHED_BYTES { indices.len().saturating_sub(ahead) } else { 0 };
        let strip_bytes = HEADS * filled * size;

        for (row, bounds) in offsets.windows(2).enumerate() {
            let mut sums = [[[Vector::<T, S>::zero(simd); VECTORS]; HEADS]; K];
            // SAFETY: the promise of `run`.
            unsafe {
                for entry in bounds[0] as usize..bounds[1] as usize {
                    if entry < prefetch_until {
                        let later = table
                            .add(*indices.get_unchecked(entry + ahead) as usize * width * size);
                        for line in 0..lines {
                            prefetch(later.wrapping_byte_add((line * LINE).min(strip_bytes - 1)));
                        }
                        prefetch(later.wrapping_byte_add(strip_bytes - 1));
                    }
                    let source = table.add(*indices.get_unchecked(entry) as usize * width * size);
                    for h in 0..HEADS {
                        for v in 0..VECTORS {
                            let used = if v + 1 == VECTORS { last_lanes } else { lanes };
                            let from = source.add((h * filled + v * lanes) * size);
                            let x = match BF16 {
                                true => {
                                    Vector::load_bf16(simd, from.cast(), used.next_multiple_of(2))
                                }
                                false => Vector::load_first(simd, from.cast(), used),
                            };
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
                let at = row * out_stride + first_column;
                // A loop over the sets would be too long to unroll, and so keep the sums in memory.
                Self::store(simd, sums[0], filled, onto, out[0].add(at), streams);
                if const { K == 2 } {
                    Self::store(simd, sums[K - 1], filled, onto, out[K - 1].add(at), false);
                }
            }
        }
    }

    /// Stores one row of a strip, of one set.
    #[cfg_attr(not(unoptimised), inline(always))]
    #[allow(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
    unsafe fn store<S: Simd, const HEADS: usize, const VECTORS: usize>(
        simd: S,
        sums: [[Vector<T, S>; VECTORS]; HEADS],
        filled: usize,
        onto: Onto<T>,
        out: *mut T,
        streams: bool,
    ) {
        const { assert!(K <= 2) };
        let (lanes, addend) = (Vector::<T, S>::LANES, onto.for_row(out));
        for h in 0..HEADS {
            for v in 0..VECTORS {
                let used = if v + 1 == VECTORS { filled - v * lanes } else { lanes };
                let (at, mut sum) = (h * filled + v * lanes, sums[h][v]);
                // SAFETY: the promise of `run`.
                unsafe {
                    if let Some(addend) = addend {
                        sum = sum + Vector::load_first(simd, addend.add(at), used);
                    }
                    if streams {
                        sum.stream(out.add(at))
                    } else {
                        sum.store_as_many(out.add(at), used)
                    }
                }
            }
        }
    }
}
