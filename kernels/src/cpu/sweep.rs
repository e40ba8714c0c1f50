//! A pass over the entries of an attention pattern, in tasks whose buffers stay in cache.

use backedge_formulas::Arithmetic;
use fearless_simd::Simd;

use super::addend::Onto;
use super::aggregate::Aggregation;
use super::isa::{Isa, inlined_local, vectorise};
use super::portion::{Output, Piece, Portion};
use super::random::MaskBits;
use super::sddmm::dots;
use super::segments::{EXTRA_IDS, Lookup, Segments};
use super::vector::{Float, Vector};
use crate::Array;
use crate::memory::Scratch;
use crate::sparse::{Attention, Pattern};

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
            let ids = Piece::padded(
                &csr.indices()[portion.entries().start..],
                segments.entries() + EXTRA_IDS,
            );
            let task = Task { segments, sweep: self, portion, ids, output: &outputs[0] };
            work(&task, loans.each_mut().map(|loan| loan.values().0));
        });
    }
}

/// Some rows of a sweep. Its *buffers* hold a value for each of their entries and heads.
pub(super) struct Task<'a> {
    pub segments: Segments<'a>,
    portion: Portion<'a>,
    sweep: &'a Sweep<'a>,
    /// For a [`Lookup`].
    ids: Piece<'a, u32>,
    /// The first of the sweep's.
    output: &'a Output<'a>,
}

impl Task<'_> {
    pub fn isa(&self) -> Isa {
        self.portion.isa
    }

    /// This task's rows of a contiguous matrix.
    pub fn own<'b, T: Float>(&self, whole: &'b Array) -> Piece<'b, T> {
        self.portion.read(whole, self.portion.rows())
    }

    /// For each entry, its other end's row of `values`, which holds `N` values for each head.
    pub fn of_other_ends<'b, T: Float, const N: usize>(
        &'b self,
        values: &'b Array,
    ) -> Lookup<'b, T, N> {
        assert!(values.shape() == [self.sweep.pattern.shape()[1], N * self.sweep.heads]);
        Lookup { table: values.as_slice(), ids: &self.ids }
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
            let factors =
                vectorise!(self.isa(), |simd| self.dropout_factors::<T, _>(simd, bits, factor));
            vectorise!(self.isa(), |_simd| for buffer in &mut weights {
                buffer.iter_mut().zip(&*factors).for_each(|(weight, &factor)| *weight *= factor);
            });
        }
        let (offsets, weights) = (self.portion.offsets, Some(weights.map(|buffer| &*buffer)));
        let indices = self.sweep.pattern.csr().indices();
        let streams = self.output.is_streamed(out[0]);
        let aggregation = Aggregation { offsets, indices, weights, table, heads, streams };
        // SAFETY: a `Csr` is valid, and `Sweep::new` checked that the table has a row for each
        // column.
        unsafe { aggregation.run(self.isa(), onto, out, width) };
    }

    #[inline(always)]
    fn dropout_factors<T: Float, S: Simd>(
        &self,
        simd: S,
        bits: MaskBits,
        factor: f64,
    ) -> Scratch<T> {
        let (heads, lanes) = (self.sweep.heads, Vector::<T, S>::LANES);
        let (zero, entries) = (Vector::<T, S>::zero(simd), self.portion.entries());
        let (factor, mut buffer) = (zero.constant(factor), self.segments.buffer());
        let factors = &mut buffer[..];
        let mut set = inlined_local!(|at: usize, bit: usize| {
            factor.blend(bits.from(bit), zero).write(factors, at, lanes);
        });
        let Some(order) = self.sweep.order else {
            for at in (0..entries.len() * heads).step_by(lanes) {
                set(at, entries.start * heads + at);
            }
            return buffer;
        };
        let positions = &*self.portion.read::<i64>(order, entries);
        for (entry, &position) in positions.iter().enumerate() {
            for head in (0..heads).step_by(lanes) {
                set(entry * heads + head, position as usize * heads + head);
            }
        }
        buffer
    }
}
