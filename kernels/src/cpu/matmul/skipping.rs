//! Products that skip the left operand's zeros. After a ReLU and dropout, three in four of a layer's
//! values are zero, and so are as many of their gradients.
//!
//! A bit for each element tells which are not zero. Each of those scales one row of a panel that
//! stays in cache, and the sums of one row of the result stay in registers.

use backedge_formulas::Machine;
use fearless_simd::Simd;

use super::lookahead::Lookahead;
use crate::InstructionSet;
use crate::cpu::addend::Onto;
use crate::cpu::isa::{Isa, inlined, vectorise};
use crate::cpu::microkernel::{Block, Matrix};
use crate::cpu::transpose::Tile;
use crate::cpu::vector::{Float, LINE, Vector, prefetch, steps};
use crate::memory::Scratch;

/// Across a panel: as many sums as hide the latency of a multiply-add.
pub(in crate::cpu) const FEWEST_VECTORS: usize = 8;
/// The most columns of a panel: of f32, on AVX-512.
pub(super) const MOST_COLUMNS: usize = FEWEST_VECTORS * 16;
/// The steps of the sum that one word of bits covers.
pub(in crate::cpu) const DEPTH: usize = u64::BITS as usize;
/// The rows that use a panel before the next is fetched.
pub(super) const ROWS: usize = 96;
/// The rows between two turns of prefetching.
const GROUP: usize = 4;
/// With fewer rows, packing and checking the panels would outweigh the gain.
const FEWEST_ROWS: usize = 64;
/// Multiply-adds below which looking for zeros is not worth it.
const LEAST_WORK: usize = 1 << 21;

/// Whether panels may also be 10 or 13 vectors across. With AVX2 those still fit the registers and
/// the first-level cache.
const fn widens<T: Float, S: Simd>() -> bool {
    size_of::<Vector<T, S>>() == 32
}

/// The vectors across a panel that waste the fewest of `columns`. A wide one is a little slower,
/// so it is taken only if it pads less.
#[inline(always)]
pub(super) fn panel_vectors<T: Float, S: Simd>(columns: usize) -> usize {
    let choices: &[usize] =
        if widens::<T, S>() { &[FEWEST_VECTORS, 10, 13] } else { &[FEWEST_VECTORS] };
    let cost = |&vectors: &usize| {
        let padded = columns.div_ceil(Vector::<T, S>::LANES).next_multiple_of(vectors);
        padded * if vectors == FEWEST_VECTORS { 15 } else { 16 }
    };
    choices.iter().copied().min_by_key(cost).expect("there is a choice")
}

/// The time of a product that skips the zeros of `a`, as a share of the usual time.
///
/// It is judged from a fixed sample, so the same operands always give the same bits.
pub(super) fn cost<T: Float>(a: Matrix<T>, [rows, depth, columns]: [usize; 3]) -> f64 {
    const SAMPLES: usize = 256;
    let is_large = rows >= FEWEST_ROWS
        && depth >= DEPTH / 2
        && (rows * depth).saturating_mul(columns) >= LEAST_WORK;
    if !is_large || columns == 1 || !a.streams() {
        return f64::INFINITY;
    }
    // Multiples of the plastic number's reciprocal and its square cover a rectangle evenly.
    let place = |i: usize, step: u32, len: usize| {
        ((u128::from(step.wrapping_mul(i as u32)) * len as u128) >> 32) as usize
    };
    let sample = |i| a.from(place(i, 0xc13f_a9a9, rows), place(i, 0x91e1_0da5, depth)).corner;
    // SAFETY: the places are inside the matrix.
    let filled = (0..SAMPLES).filter(|&i| unsafe { *sample(i) } != T::ZERO).count();
    let waste = vectorise!(Isa::current(), |simd| waste::<T, _>(simd, columns));
    // The narrowest panel's time for each step of the sum, in multiply-adds of the tiles. It is
    // measured on AVX2. Elsewhere a load is taken to cost twice, as from the second-level cache.
    let full = if InstructionSet::current() == InstructionSet::Avx2 { 10.0 } else { 16.0 };
    waste * (2.0 + full * filled as f64 / SAMPLES as f64) / FEWEST_VECTORS as f64
}

/// Whether it is quickest to transpose the product of `a` and `b`, and so skip the zeros of `b`.
pub(super) fn prefers_right<T: Float>(a: Matrix<T>, b: Matrix<T>, sizes: [usize; 3]) -> bool {
    let [rows, depth, columns] = sizes;
    let transposed = cost(b.transposed(), [columns, depth, rows]);
    transposed < 1.0 && transposed < cost(a, sizes)
}

/// The vectors across all panels, for each that `columns` fill.
fn waste<T: Float, S: Simd>(_: S, columns: usize) -> f64 {
    let vectors = columns.div_ceil(Vector::<T, S>::LANES);
    vectors.next_multiple_of(panel_vectors::<T, S>(columns)) as f64 / vectors as f64
}

impl<T: Float> Block<'_, T> {
    /// One step of the sum, with packed panels that start `panel_step` apart. `ahead` is to fetch
    /// the next step's operands in so many calls.
    ///
    /// # Safety
    /// As for [`Block::multiply`]. The left operand must [stream](Matrix::streams).
    #[inline(always)]
    pub unsafe fn skipping_step<S: Simd>(
        &self,
        simd: S,
        (start, panel_step): (*const T, usize),
        ahead: impl FnOnce(usize) -> [Lookahead; 2],
    ) {
        let vectors = panel_vectors::<T, S>(self.columns);
        let width = vectors * Vector::<T, S>::LANES;
        let (panels, words) = (self.columns.div_ceil(width), self.depth.div_ceil(DEPTH));
        let mut ahead = ahead(self.rows.div_ceil(GROUP) * panels * words);
        let (mut bits, mut copy) = ([0; ROWS], Scratch::<T>::new(ROWS * DEPTH));
        // Zero times infinity is NaN, which must not be lost.
        let may_skip = (0..panels).all(inlined!(|panel| {
            // SAFETY: the panel has `depth` rows.
            unsafe { is_finite(simd, start.add(panel * panel_step), self.depth * vectors) }
        }));
        for row in (0..self.rows).step_by(ROWS) {
            let rows = ROWS.min(self.rows - row);
            if !self.a.is_transposed() {
                let (later, calls) =
                    (self.a.from(row + ROWS, 0), rows.div_ceil(GROUP) * panels * words);
                ahead[0] = Lookahead::new(later.corner, ROWS, later.row_stride, self.depth, calls);
            }
            for first in (0..self.depth).step_by(DEPTH) {
                let (mut a, depth) = (self.a.from(row, first), DEPTH.min(self.depth - first));
                // SAFETY: these rows and steps are in the block, and the copy has room for them.
                unsafe {
                    if a.is_transposed() {
                        let tile = Tile { rows, columns: depth, steps: [a.column_stride, DEPTH] };
                        tile.by_vectors(simd, a.corner, copy.as_mut_ptr());
                        (a.corner, a.row_stride, a.column_stride) = (copy.as_ptr(), DEPTH, 1);
                    }
                    for (i, bits) in bits[..rows].iter_mut().enumerate() {
                        let zeros =
                            if may_skip { zeros(simd, a.from(i, 0).corner, depth) } else { 0 };
                        *bits = !zeros & (u64::MAX >> (DEPTH - depth));
                    }
                }
                for panel in 0..panels {
                    let column = panel * width;
                    let part = Block {
                        a,
                        columns: width.min(self.columns - column),
                        onto: if first == 0 { self.onto.skip(column) } else { Onto::Output },
                        out: self.out.wrapping_add(row * self.out_stride + column),
                        ..*self
                    };
                    let panel = start.wrapping_add(panel * panel_step + first * width);
                    let bits = &bits[..rows];
                    // SAFETY: the part is in this block, and the bits name rows of its panel.
                    unsafe {
                        match vectors {
                            10 if const { widens::<T, S>() } => {
                                part.chosen_rows::<S, 10>(simd, panel, bits, &mut ahead)
                            }
                            13 if const { widens::<T, S>() } => {
                                part.chosen_rows::<S, 13>(simd, panel, bits, &mut ahead)
                            }
                            _ => {
                                part.chosen_rows::<S, FEWEST_VECTORS>(simd, panel, bits, &mut ahead)
                            }
                        }
                    }
                }
            }
        }
    }

    /// In a function of its own, so that the loops around it leave it every register.
    #[inline(never)]
    unsafe fn chosen_rows<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        panel: *const T,
        bits: &[u64],
        ahead: &mut [Lookahead; 2],
    ) {
        // SAFETY: the promise of `skipping_step`.
        simd.vectorize(inlined!(move || unsafe {
            // Most panels are whole, and their stores then need no test and no mask.
            if self.columns == VECTORS * Vector::<T, S>::LANES {
                self.add_rows::<S, VECTORS>(
                    simd,
                    VECTORS * Vector::<T, S>::LANES,
                    panel,
                    bits,
                    ahead,
                );
            } else {
                self.add_rows::<S, VECTORS>(simd, self.columns, panel, bits, ahead);
            }
        }));
    }

    /// For each row of the result, adds up the rows of `panel` that its bits choose.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant bounds keep the sums in registers")]
    unsafe fn add_rows<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        columns: usize,
        panel: *const T,
        bits: &[u64],
        ahead: &mut [Lookahead; 2],
    ) {
        let Self { mut a, onto, mut out, out_stride, .. } = *self;
        let lanes = Vector::<T, S>::LANES;
        let (whole, rest) = (columns / lanes, columns % lanes);
        for group in bits.chunks(GROUP) {
            ahead.iter_mut().for_each(Lookahead::advance);
            for &(mut chosen) in group {
                for line in 0..VECTORS * lanes * size_of::<T>() / LINE {
                    prefetch(out.wrapping_add(2 * out_stride).wrapping_byte_add(line * LINE));
                }
                for line in 0..DEPTH * size_of::<T>() / LINE {
                    prefetch(a.from(2, 0).corner.wrapping_byte_add(line * LINE));
                }
                let mut sums = [Vector::<T, S>::zero(simd); VECTORS];
                // SAFETY: the promise of `skipping_step`.
                unsafe {
                    while chosen != 0 {
                        let k = chosen.trailing_zeros() as usize;
                        let factor = Vector::splat(simd, *a.corner.add(k));
                        for v in 0..VECTORS {
                            let b = Vector::load(simd, panel.add((k * VECTORS + v) * lanes));
                            sums[v] = factor.mul_add(b, sums[v]);
                        }
                        chosen &= chosen - 1;
                    }
                    let addend = onto.for_row(out);
                    let mut last = sums[VECTORS - 1];
                    for v in 0..VECTORS {
                        if v < whole {
                            let mut sum = sums[v];
                            if let Some(addend) = addend {
                                sum = sum + Vector::load(simd, addend.add(v * lanes));
                            }
                            sum.store(out.add(v * lanes));
                        } else if v == whole {
                            last = sums[v];
                        }
                    }
                    if rest > 0 {
                        if let Some(addend) = addend {
                            last = last + Vector::load_first(simd, addend.add(whole * lanes), rest);
                        }
                        last.store_as_many(out.add(whole * lanes), rest);
                    }
                }
                (a, out) = (a.from(1, 0), out.wrapping_add(out_stride));
            }
        }
    }
}

/// A bit for each zero among `len` elements, and arbitrary ones beyond.
///
/// # Safety
/// Those elements must be readable.
#[inline(always)]
unsafe fn zeros<T: Float, S: Simd>(simd: S, from: *const T, len: usize) -> u64 {
    let mut bits = 0;
    steps!(T, S, len, |at, lanes| {
        // SAFETY: the caller's promise.
        bits |= unsafe { Vector::load_first(simd, from.add(at), lanes) }.zero_bits() << at;
    });
    bits
}

/// # Safety
/// The panel must have so many `vectors` in all.
#[inline(always)]
unsafe fn is_finite<T: Float, S: Simd>(simd: S, panel: *const T, vectors: usize) -> bool {
    let (zero, lanes) = (Vector::<T, S>::zero(simd), Vector::<T, S>::LANES);
    let mut sums = [zero; FEWEST_VECTORS];
    for first in (0..vectors).step_by(FEWEST_VECTORS) {
        // The last group overlaps the one before.
        for (v, sum) in (first.min(vectors - FEWEST_VECTORS)..).zip(&mut sums) {
            // SAFETY: the caller's promise.
            *sum = zero.mul_add(unsafe { Vector::load(simd, panel.add(v * lanes)) }, *sum);
        }
    }
    let mut total = zero;
    for sum in sums {
        total = total + sum;
    }
    total.sum() == T::ZERO
}
