//! Cuts a sparse-dense product into tasks of equal work.

use std::ops::Range;

use super::addend::{Onto, with_output_as};
use super::aggregate::{Aggregation, gatherable, gathered_dtype};
use super::parallel;
use super::portion::{Output, Portion};
use super::vector::{Float, LINE};
use crate::Array;
use crate::sparse::Csr;

/// The most of the table that can be counted on to stay in the last-level cache.
const PANEL_BYTES: usize = 14 << 20;
/// A panel pays for its copy if each of its rows is read this many times.
const PANEL_READS: usize = 32;

pub(super) fn spmm<T: Float>(
    csr: &Csr,
    values: Option<&Array>,
    x: &Array,
    addend: Option<Array>,
) -> Array {
    let (values, columns) = (values.map(Array::contiguous), x.shape()[1]);
    let heads = values.as_ref().map_or(1, |values| values.shape()[1]);
    with_output_as(x.dtype(), [csr.shape()[0], columns], addend, |out, onto: Onto<T>| {
        let all = Portion::whole(csr);
        let panel_width = if heads == 1 { panel_width(csr, x) } else { columns };
        for first in (0..columns).step_by(panel_width) {
            let width = panel_width.min(columns - first);
            let product = Product {
                csr,
                values: values.as_ref(),
                table: &gatherable(&x.narrow(1, first, width), heads),
                heads,
                onto: onto.skip(first),
                out: Output::new(out).narrow(first..first + width),
            };
            all.for_each_part(((1 << 17) / width).clamp(256, 4096), |part| product.ordinary(part));
            product.hubs();
        }
    })
}

/// On a dense graph a table too large for the cache is taken a few columns at a time. Each sum
/// keeps its order, so results do not depend on this.
fn panel_width(csr: &Csr, table: &Array) -> usize {
    let (sources, width) = (csr.shape()[1].max(1), table.shape()[1]);
    let (fitting_lines, line) = (PANEL_BYTES / LINE / sources, LINE / gathered_dtype(table).size());
    if csr.entries() < PANEL_READS * sources || fitting_lines < 2 {
        return width;
    }
    width.div_ceil(width.div_ceil(fitting_lines * line)).next_multiple_of(line)
}

/// The product with one panel.
struct Product<'a, T> {
    csr: &'a Csr,
    values: Option<&'a Array>,
    table: &'a Array,
    heads: usize,
    onto: Onto<'a, T>,
    out: Output<'a>,
}

impl<T: Float> Product<'_, T> {
    /// The rows of `part` that are not hubs.
    fn ordinary(&self, part: Portion) {
        let (hubs, Range { mut start, end }) = (self.csr.hubs(), part.rows());
        let inside = hubs[hubs.partition_point(|&hub| hub < start)..].iter();
        for &stop in inside.take_while(|&&hub| hub < end).chain([&end]) {
            if start < stop {
                let rows = part.part(start..stop);
                let weights = self.values.map(|values| rows.read(values, rows.entries()));
                // SAFETY: each row belongs to one task. A `Csr` is valid, and the table was checked
                // to have a row for each column.
                unsafe { self.store(rows, self.sum(rows.offsets, weights.as_deref())) };
            }
            start = stop + 1;
        }
    }

    /// Sums each hub in pieces, then the pieces in order.
    fn hubs(&self) {
        let (hubs, offsets) = (self.csr.hubs(), self.csr.offsets());
        if hubs.is_empty() {
            return;
        }
        let (mut pieces, mut bounds) = (Vec::new(), vec![0]);
        for &hub in hubs {
            let (end, size) = (offsets[hub + 1], Csr::HUB_ENTRIES as i64);
            let starts = (offsets[hub]..end).step_by(Csr::HUB_ENTRIES);
            pieces.extend(starts.map(|start| [start, end.min(start + size)]));
            bounds.push(pieces.len() as i64);
        }
        let (all, width) = (Portion::whole(self.csr), self.table.shape()[1]);
        let mut partials = Array::unfilled(&[pieces.len(), width], T::DTYPE);
        parallel::for_each_chunk(partials.as_mut_slice(), width, |start, partial| {
            let piece = &pieces[start / width];
            let entries = piece[0] as usize..piece[1] as usize;
            let weights = self.values.map(|values| all.read(values, entries));
            let sum = self.sum(piece, weights.as_deref());
            // SAFETY: as in `ordinary`.
            unsafe { sum.run(all.isa, Onto::Nothing, [partial], width) };
        });
        let indices = Vec::from_iter(0..pieces.len() as u32);
        for (&hub, offsets) in hubs.iter().zip(bounds.windows(2)) {
            let indices = &indices[..];
            let sum = Aggregation::plain(offsets, indices, &partials);
            // SAFETY: no task is running. The bounds and indices count the pieces, and each has a
            // row of `partials`.
            unsafe { self.store(all.part(hub..hub + 1), sum) };
        }
    }

    fn sum<'a>(&'a self, offsets: &'a [i64], weights: Option<&'a [T]>) -> Aggregation<'a, T, 1> {
        let (indices, weights) = (self.csr.indices(), weights.map(|weights| [weights]));
        Aggregation {
            weights,
            heads: self.heads,
            ..Aggregation::plain(offsets, indices, self.table)
        }
    }

    /// # Safety
    /// As for [`Portion::borrow`] and [`Aggregation::run`].
    unsafe fn store(&self, rows: Portion, sum: Aggregation<T, 1>) {
        // SAFETY: the caller's promise.
        unsafe {
            let mut loan = rows.borrow(&self.out, self.onto.reads_output());
            let (out, stride) = loan.values();
            let streams = self.out.is_streamed(out);
            Aggregation { streams, ..sum }.run(rows.isa, self.onto, [out], stride);
        }
    }
}
