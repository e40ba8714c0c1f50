//! Cuts a sparse-dense product into tasks of equal work.

use std::ops::Range;

use super::addend::{Onto, with_output};
use super::aggregate::{Aggregation, for_each_row_range};
use super::isa::Isa;
use super::parallel::{self, Disjoint};
use super::vector::{Float, LINE};
use crate::Array;
use crate::memory::Scratch;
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
    let (isa, stride) = (Isa::current(), x.shape()[1]);
    let heads = values.map_or(1, |values| values.shape()[1]);
    let values = values.map(Array::as_slice);
    with_output([csr.shape()[0], stride], addend, |out, onto| {
        let panel_width = if heads == 1 { panel_width::<T>(csr, stride) } else { stride };
        for first in (0..stride).step_by(panel_width) {
            let width = panel_width.min(stride - first);
            let panel = x.narrow(1, first, width).contiguous();
            let (table, onto) = (panel.as_slice(), onto.skip(first));
            let product =
                Product::<T> { isa, csr, values, table, heads, width, first, stride, onto };
            product.ordinary_rows(out);
            product.hubs(out);
        }
    })
}

/// On a dense graph a table too large for the cache is taken a few columns at a time. Each sum
/// keeps its order, so results do not depend on this.
fn panel_width<T>(csr: &Csr, width: usize) -> usize {
    let (sources, line) = (csr.shape()[1].max(1), LINE / size_of::<T>());
    let fitting_lines = PANEL_BYTES / LINE / sources;
    if csr.entries() < PANEL_READS * sources || fitting_lines < 2 {
        return width;
    }
    width.div_ceil(width.div_ceil(fitting_lines * line)).next_multiple_of(line)
}

/// The columns `first..first + width` of a result with rows of `stride`.
struct Product<'a, T> {
    isa: Isa,
    csr: &'a Csr,
    values: Option<&'a [T]>,
    table: &'a [T],
    heads: usize,
    width: usize,
    first: usize,
    stride: usize,
    onto: Onto<'a, T>,
}

impl<T: Float> Product<'_, T> {
    fn ordinary_rows(&self, out: &mut [T]) {
        let (hubs, out) = (self.csr.hubs(), Disjoint::new(out));
        let entries = ((1 << 17) / self.width).clamp(256, 4096);
        for_each_row_range(self.csr, entries, |Range { mut start, end }| {
            let inside = hubs[hubs.partition_point(|&hub| hub < start)..].iter();
            for &stop in inside.take_while(|&&hub| hub < end).chain([&end]) {
                if start < stop {
                    let rows = self.aggregation(&self.csr.offsets()[start..=stop]);
                    // SAFETY: each row belongs to one task; see also `aggregation`.
                    unsafe {
                        let out = out.rows(&(start..stop), self.stride);
                        rows.run(self.isa, [&mut out[self.first..]]);
                    }
                }
                start = stop + 1;
            }
        });
    }

    /// Sums each hub in pieces, then the pieces in order.
    fn hubs(&self, out: &mut [T]) {
        let (hubs, offsets, width) = (self.csr.hubs(), self.csr.offsets(), self.width);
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
        let mut partials = Scratch::<T>::new(pieces.len() * width);
        parallel::for_each_chunk(&mut partials, width, |start, partial| {
            let piece =
                Aggregation { onto: Onto::Nothing, ..self.aggregation(&pieces[start / width]) };
            // SAFETY: see `aggregation`.
            unsafe { piece.run(self.isa, [partial]) };
        });
        let indices: Vec<u32> = (0..pieces.len() as u32).collect();
        for (&hub, offsets) in hubs.iter().zip(bounds.windows(2)) {
            let sum = Aggregation {
                offsets,
                indices: &indices,
                weights: None,
                table: &partials,
                heads: 1,
                head_width: width,
                onto: self.onto,
                out_stride: self.stride,
            };
            // SAFETY: the bounds and indices count the pieces, and each has a row of `partials`.
            unsafe { sum.run(self.isa, [&mut out[hub * self.stride + self.first..]]) };
        }
    }

    /// Safe to run if `offsets` rise within the matrix's entries: a `Csr` is valid, and the table
    /// was checked to have a row for each column.
    fn aggregation<'a>(&'a self, offsets: &'a [i64]) -> Aggregation<'a, T, 1> {
        Aggregation {
            offsets,
            indices: self.csr.indices(),
            weights: self.values.map(|values| [&values[offsets[0] as usize * self.heads..]]),
            table: self.table,
            heads: self.heads,
            head_width: self.width / self.heads,
            onto: self.onto,
            out_stride: self.stride,
        }
    }
}
