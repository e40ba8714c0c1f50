//! Cuts a sparse-dense product into tasks of equal work.

use std::ops::Range;

use super::addend::{Onto, with_output};
use super::aggregate::{Aggregation, for_each_row_range};
use super::isa::Isa;
use super::parallel::{self, Disjoint};
use super::vector::Float;
use crate::Array;
use crate::memory::Scratch;
use crate::sparse::Csr;

pub(super) fn spmm<T: Float>(
    csr: &Csr,
    values: Option<&Array>,
    x: &Array,
    addend: Option<Array>,
) -> Array {
    let product = Product::<T> {
        isa: Isa::current(),
        csr,
        values: values.map(Array::as_slice),
        table: x.as_slice(),
        heads: values.map_or(1, |values| values.shape()[1]),
        width: x.shape()[1],
    };
    with_output([csr.shape()[0], product.width], addend, |out, onto| {
        product.ordinary_rows(out, onto);
        product.hubs(out, onto);
    })
}

struct Product<'a, T> {
    isa: Isa,
    csr: &'a Csr,
    values: Option<&'a [T]>,
    table: &'a [T],
    heads: usize,
    width: usize,
}

impl<T: Float> Product<'_, T> {
    fn ordinary_rows(&self, out: &mut [T], onto: Onto<T>) {
        let (hubs, out) = (self.csr.hubs(), Disjoint::new(out));
        let entries = ((1 << 17) / self.width).clamp(1024, 4096);
        for_each_row_range(self.csr, entries, |Range { mut start, end }| {
            let inside = hubs[hubs.partition_point(|&hub| hub < start)..].iter();
            for &stop in inside.take_while(|&&hub| hub < end).chain([&end]) {
                // SAFETY: each row belongs to one task.
                let out = unsafe { out.rows(&(start..stop), self.width) };
                self.aggregate(&self.csr.offsets()[start..=stop], onto, out);
                start = stop + 1;
            }
        });
    }

    /// Sums each hub in pieces, then the pieces in order.
    fn hubs(&self, out: &mut [T], onto: Onto<T>) {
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
            self.aggregate(&pieces[start / width], Onto::Nothing, partial);
        });
        let indices: Vec<u32> = (0..pieces.len() as u32).collect();
        for (&hub, offsets) in hubs.iter().zip(bounds.windows(2)) {
            let (table, indices) = (&partials[..], &indices[..]);
            let sum = Aggregation {
                offsets,
                indices,
                weights: None,
                table,
                heads: 1,
                head_width: width,
                onto,
            };
            // SAFETY: the bounds and indices count the pieces, and each has a row of `partials`.
            unsafe { sum.run(self.isa, [&mut out[hub * width..][..width]]) };
        }
    }

    /// `offsets` must rise within the matrix's entries.
    fn aggregate(&self, offsets: &[i64], onto: Onto<T>, out: &mut [T]) {
        let aggregation = Aggregation {
            offsets,
            indices: self.csr.indices(),
            weights: self.values.map(|values| [&values[offsets[0] as usize * self.heads..]]),
            table: self.table,
            heads: self.heads,
            head_width: self.width / self.heads,
            onto,
        };
        // SAFETY: a `Csr` is valid, and the table was checked to have a row for each column.
        unsafe { aggregation.run(self.isa, [out]) };
    }
}
