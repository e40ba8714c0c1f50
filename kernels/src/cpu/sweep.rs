//! A pass over the entries of an attention pattern, in tasks whose buffers stay in cache.

use std::ops::Range;

use backedge_formulas::Arithmetic;
use fearless_simd::Simd;

use super::addend::Onto;
use super::aggregate::{Aggregation, CACHED_BYTES};
use super::index::copy_rows;
use super::isa::{Isa, inlined_local, vectorise};
use super::portion::{Output, Piece, Portion};
use super::random::MaskBits;
use super::sddmm::dots;
use super::segments::Segments;
use super::vector::{Float, Vector, prefetch};
use crate::Array;
use crate::memory::Scratch;
use crate::sparse::{Attention, Pattern};

/// The entries by which the fetching of scores runs ahead.
const AHEAD: usize = 48;

/// Which end of the entries makes the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    ByDestination,
    BySource,
}

pub(super) struct Sweep<'a> {
    pub heads: usize,
    /// Of the table.
    pub width: usize,
    direction: Direction,
    pattern: Pattern,
    /// The rows that are aggregated.
    table: &'a Array,
    dropout: Option<(MaskBits<'a>, f64)>,
    /// Each entry's position in the dropout mask, if that is in another order.
    order: Option<&'a Array>,
}

impl<'a> Sweep<'a> {
    /// The table must be [`gatherable`](super::aggregate::gatherable).
    pub fn new(inputs: &Attention<'a>, direction: Direction, table: &'a Array) -> Self {
        let by_source = direction == Direction::BySource;
        let pattern = if by_source { inputs.pattern.t() } else { inputs.pattern.clone() };
        assert!(table.shape()[0] == pattern.shape()[1]);
        let is_reordered = by_source && inputs.dropout.is_some();
        Self {
            heads: inputs.source_scores.shape()[1],
            width: table.shape()[1],
            direction,
            pattern,
            table,
            dropout: inputs.dropout.map(|(mask, factor)| (MaskBits::new(mask), factor)),
            order: is_reordered.then(|| inputs.pattern.transposed_order()),
        }
    }

    /// Gives each task its rows of `outputs`, which are matrices with a row for each of the
    /// sweep's. If it `adds` to the first, that comes with its present values.
    pub fn for_each_task<T: Float, const N: usize>(
        &self,
        outputs: [&mut Array; N],
        adds: bool,
        work: impl Fn(&Task, [&mut [T]; N]) + Sync,
    ) {
        let (csr, heads, outputs) = (self.pattern.csr(), self.heads, outputs.map(Output::new));
        Portion::whole(csr).for_each_part((4096 / heads).clamp(256, 2048), |portion| {
            // SAFETY: each row belongs to one task.
            let mut loans: [_; N] =
                std::array::from_fn(|k| unsafe { portion.borrow(&outputs[k], adds && k == 0) });
            let segments = Segments { offsets: portion.offsets, heads };
            let row_ids = portion.rows_at(portion.entries());
            let task = Task { segments, sweep: self, portion, row_ids, output: &outputs[0] };
            work(&task, loans.each_mut().map(|loan| loan.values().0));
        });
    }
}

/// Some rows of a sweep. Its *buffers* hold a value for each of their entries and heads.
pub(super) struct Task<'a> {
    pub segments: Segments<'a>,
    portion: Portion<'a>,
    sweep: &'a Sweep<'a>,
    row_ids: Scratch<u32>,
    /// The first of the sweep's.
    output: &'a Output<'a>,
}

impl Task<'_> {
    pub fn isa(&self) -> Isa {
        self.portion.isa
    }

    pub fn rows(&self) -> usize {
        self.portion.rows().len()
    }

    /// This task's rows of a contiguous matrix.
    pub fn own<'b, T: Float>(&self, whole: &'b Array) -> Piece<'b, T> {
        self.portion.read(whole, self.portion.rows())
    }

    /// Buffers of each entry's source's row of `values`, which holds `N` values for each head.
    pub fn of_sources<T: Float, const N: usize>(&self, values: &Array) -> [Scratch<T>; N] {
        self.of_ends(Direction::BySource, values)
    }

    /// Likewise of each entry's destination's row.
    pub fn of_destinations<T: Float, const N: usize>(&self, values: &Array) -> [Scratch<T>; N] {
        self.of_ends(Direction::ByDestination, values)
    }

    /// The sum of a buffer over each row, for each head.
    pub fn sums<T: Float>(&self, buffer: &[T]) -> Scratch<T> {
        let mut sums = Scratch::new(self.segments.slots());
        self.segments.sums(self.isa(), buffer, &mut sums);
        sums
    }

    /// Multiplies one buffer by another.
    pub fn multiply<T: Float>(&self, buffer: &mut [T], factors: &[T]) {
        vectorise!(self.isa(), |_simd| buffer.iter_mut().zip(factors).for_each(|(x, &y)| *x *= y));
    }

    /// For each row and head, the dot product of two matrices with this task's rows.
    pub fn dots<T: Float>(&self, a: &[T], b: &[T], out: &mut [T]) {
        dots(self.isa(), a, b, self.sweep.width / self.sweep.heads, out);
    }

    /// Applies dropout to each buffer of weights, and aggregates the table with it.
    pub fn aggregate<T: Float, const K: usize>(
        &self,
        mut weights: [&mut [T]; K],
        onto: Onto<T>,
        out: [&mut [T]; K],
    ) {
        let Sweep { table, heads, width, dropout, .. } = *self.sweep;
        if let Some((bits, factor)) = dropout {
            let factors = vectorise!(self.isa(), |simd| self.dropout_factors(simd, bits, factor));
            weights.iter_mut().for_each(|buffer| self.multiply(buffer, &factors));
        }
        let (offsets, weights) = (self.portion.offsets, Some(weights.map(|buffer| &*buffer)));
        let indices = self.sweep.pattern.csr().indices();
        let streams = self.output.is_streamed(out[0]);
        let aggregation = Aggregation { offsets, indices, weights, table, heads, streams };
        // SAFETY: a `Csr` is valid, and `Sweep::new` checked that the table has a row for each
        // column.
        unsafe { aggregation.run(self.isa(), onto, out, width) };
    }

    fn of_ends<T: Float, const N: usize>(&self, end: Direction, values: &Array) -> [Scratch<T>; N] {
        let (heads, is_own) = (self.sweep.heads, end == self.sweep.direction);
        assert!(values.shape() == [self.sweep.pattern.shape()[usize::from(!is_own)], N * heads]);
        let (indices, entries) = (self.sweep.pattern.csr().indices(), self.portion.entries());
        let values = values.as_slice::<T>();
        let is_far = !is_own && size_of_val(values) > CACHED_BYTES;
        let coming = indices.get(entries.start + AHEAD..).filter(|_| is_far).unwrap_or_default();
        let nodes = if is_own { &self.row_ids[..entries.len()] } else { &indices[entries] };
        let mut buffers = [self.segments.len(); N].map(Scratch::<T>::new);
        let starts = buffers.each_mut().map(|buffer| buffer.as_mut_ptr());
        // A constant width makes each copy an instruction or two.
        let exact = inlined_local!(|heads: usize| for (entry, &node) in nodes.iter().enumerate() {
            if let Some(&later) = coming.get(entry) {
                prefetch(values.as_ptr().wrapping_add(later as usize * N * heads));
            }
            for (k, start) in starts.into_iter().enumerate() {
                // SAFETY: a `Csr` is valid, and the shape was checked above.
                unsafe {
                    let from = values.as_ptr().add((node as usize * N + k) * heads);
                    start.add(entry * heads).copy_from_nonoverlapping(from, heads);
                }
            }
        });
        match heads {
            1 => exact(1),
            2 => exact(2),
            4 => exact(4),
            8 => exact(8),
            _ if nodes.is_empty() => {}
            _ => (0..N).for_each(|k| {
                copy_rows(&values[k * heads..], N * heads, heads, nodes, &mut buffers[k])
            }),
        }
        buffers
    }

    #[inline(always)]
    fn dropout_factors<T: Float, S: Simd>(
        &self,
        simd: S,
        bits: MaskBits,
        factor: f64,
    ) -> Scratch<T> {
        let (heads, zero) = (self.sweep.heads, Vector::<T, S>::zero(simd));
        // With room for whole vectors, whose excess the next run overwrites.
        let mut buffer = Scratch::new(self.segments.len() + Vector::<T, S>::LANES);
        let (factor, mut filled) = (zero.constant(factor), 0);
        let mut push = inlined_local!(|entries: Range<usize>| {
            for at in (0..entries.len() * heads).step_by(Vector::<T, S>::LANES) {
                let kept = bits.from(entries.start * heads + at);
                factor.blend(kept, zero).write(&mut buffer, filled + at, Vector::<T, S>::LANES);
            }
            filled += entries.len() * heads;
        });
        let Some(order) = self.sweep.order else {
            push(self.portion.entries());
            return buffer;
        };
        for &position in &*self.portion.read::<i64>(order, self.portion.entries()) {
            push(position as usize..position as usize + 1);
        }
        buffer
    }
}
