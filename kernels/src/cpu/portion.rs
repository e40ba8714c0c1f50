//! One task's share of a sparse matrix's rows, and its parts of the operands and results.
//!
//! A task sees those as plain slices of its accumulator type: the arrays' own memory or, for half
//! precision, copies that stay in cache.

use std::ops::{Deref, Range};

use bytemuck::Pod;

use super::isa::Isa;
use super::parallel::{self, Disjoint};
use super::staging::transfer;
use crate::memory::Scratch;
use crate::sparse::Csr;
use crate::{Array, DType, Element};

/// What starting a row costs, in entries.
const ROW_COST: usize = 4;
/// A result this large would not stay in the last-level cache beside its operands.
const STREAMED_BYTES: usize = 32 << 20;

/// Some consecutive rows.
#[derive(Clone, Copy)]
pub(super) struct Portion<'a> {
    pub isa: Isa,
    first: usize,
    /// The rows' bounds among the matrix's entries.
    pub offsets: &'a [i64],
}

impl<'a> Portion<'a> {
    pub fn whole(csr: &'a Csr) -> Self {
        Self { isa: Isa::current(), first: 0, offsets: csr.offsets() }
    }

    /// Some of these rows, by the matrix's numbers.
    pub fn part(&self, rows: Range<usize>) -> Self {
        let offsets = &self.offsets[rows.start - self.first..=rows.end - self.first];
        Self { first: rows.start, offsets, ..*self }
    }

    pub fn rows(&self) -> Range<usize> {
        self.first..self.first + self.offsets.len() - 1
    }

    pub fn entries(&self) -> Range<usize> {
        self.offsets[0] as usize..self.offsets[self.offsets.len() - 1] as usize
    }

    /// Calls `task` on parts that each hold about `entries` entries.
    pub fn for_each_part(&self, entries: usize, task: impl Fn(Self) + Sync) {
        let cost = |row: usize| (self.offsets[row] - self.offsets[0]) as usize + ROW_COST * row;
        let first_row_from = |wanted: usize| {
            let (mut low, mut high) = (0, self.rows().len());
            while low < high {
                let middle = low.midpoint(high);
                (low, high) =
                    if cost(middle) < wanted { (middle + 1, high) } else { (low, middle) };
            }
            self.first + low
        };
        parallel::for_each_range(cost(self.rows().len()), entries, |costs| {
            let rows = first_row_from(costs.start)..first_row_from(costs.end);
            if !rows.is_empty() {
                task(self.part(rows));
            }
        });
    }

    /// The row of each of these entries, and some more numbers. Whole groups are written, the
    /// excess to be overwritten by the next row, so that short rows cost no mispredicted branch.
    pub fn rows_at(&self, entries: Range<usize>) -> Scratch<u32> {
        const GROUP: usize = 16;
        let mut ids = Scratch::new(entries.len() + GROUP);
        let skipped = self.offsets[1..].partition_point(|&end| end as usize <= entries.start);
        let (slots, mut start) = (&mut ids[..], 0);
        for (row, &end) in (self.first + skipped..).zip(&self.offsets[skipped + 1..]) {
            let end = entries.len().min(end as usize - entries.start);
            (start..end).step_by(GROUP).for_each(|at| slots[at..at + GROUP].fill(row as u32));
            start = end;
            if start == entries.len() {
                break;
            }
        }
        ids
    }

    /// Some rows of a contiguous array.
    pub fn read<'b, T: Element + Pod>(&self, whole: &'b Array, rows: Range<usize>) -> Piece<'b, T> {
        let (width, dtype) = (whole.shape()[1..].iter().product::<usize>(), whole.dtype());
        if dtype == T::DTYPE {
            return Piece::Borrowed(&whole.as_slice()[rows.start * width..rows.end * width]);
        }
        let bytes = &whole.as_bytes()[rows.start * width * dtype.size()..]
            [..rows.len() * width * dtype.size()];
        let mut copy = Scratch::<T>::new(rows.len() * width);
        transfer(self.isa, (dtype, bytes), (T::DTYPE, bytemuck::cast_slice_mut(&mut copy)));
        Piece::Copied(copy)
    }

    /// Lends these rows of `output`, with their present values if the task `reads` them.
    ///
    /// # Safety
    /// Nothing else may use those rows while the loan lasts.
    pub unsafe fn borrow<T: Element + Pod>(&self, output: &'a Output, reads: bool) -> Loan<'a, T> {
        let Output { dtype, stride, ref columns, .. } = *output;
        // SAFETY: the caller's promise.
        let rows = unsafe { output.bytes.rows(&self.rows(), stride * dtype.size()) };
        let mut loan = Loan { isa: self.isa, rows, output, copy: None };
        if dtype != T::DTYPE {
            loan.copy = Some(Scratch::new(self.rows().len() * columns.len()));
            if reads {
                loan.pair_up(|isa, own, stored| transfer(isa, (dtype, stored), (T::DTYPE, own)));
            }
        }
        loan
    }
}

/// A task's part of an operand.
pub(super) enum Piece<'a, T> {
    Borrowed(&'a [T]),
    Copied(Scratch<T>),
}

impl<'a, T: Pod> Piece<'a, T> {
    /// The first `len` values, with zeros for any that are missing.
    pub fn padded(values: &'a [T], len: usize) -> Self {
        if let Some(enough) = values.get(..len) {
            return Self::Borrowed(enough);
        }
        let mut copy = Scratch::new(len);
        copy[..values.len()].copy_from_slice(values);
        copy[values.len()..].fill(T::zeroed());
        Self::Copied(copy)
    }
}

impl<T: Pod> Deref for Piece<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(values) => values,
            Self::Copied(copy) => copy,
        }
    }
}

/// Some columns of a matrix of floats, of which each task writes its own rows.
pub(super) struct Output<'a> {
    bytes: Disjoint<'a, u8>,
    dtype: DType,
    stride: usize,
    columns: Range<usize>,
}

impl<'a> Output<'a> {
    pub fn new(matrix: &'a mut Array) -> Self {
        let (dtype, stride) = (matrix.dtype(), matrix.shape()[1]);
        assert!(dtype.is_float());
        Self { bytes: Disjoint::new(matrix.bytes_mut()), dtype, stride, columns: 0..stride }
    }

    pub fn narrow(self, columns: Range<usize>) -> Self {
        assert!(columns.end <= self.stride);
        Self { columns, ..self }
    }

    /// Whether `part` is in the matrix itself, and that is too large to stay in cache until it is
    /// read.
    pub fn is_streamed<T>(&self, part: &[T]) -> bool {
        self.bytes.len() >= STREAMED_BYTES && self.bytes.holds(part.as_ptr().cast())
    }
}

/// A task's rows of an [`Output`]. A copy is rounded and stored when it is dropped.
pub(super) struct Loan<'a, T: Element + Pod> {
    isa: Isa,
    rows: &'a mut [u8],
    output: &'a Output<'a>,
    copy: Option<Scratch<T>>,
}

impl<T: Element + Pod> Loan<'_, T> {
    /// The values from the first of the output's columns on, and the step from row to row.
    pub fn values(&mut self) -> (&mut [T], usize) {
        let Output { stride, ref columns, .. } = *self.output;
        match &mut self.copy {
            Some(copy) => (copy, columns.len()),
            None if self.rows.is_empty() => (&mut [], stride),
            None => (&mut bytemuck::cast_slice_mut(self.rows)[columns.start..], stride),
        }
    }

    /// Visits the bytes of each part of the copy, with those that it stands for.
    fn pair_up(&mut self, visit: impl Fn(Isa, &mut [u8], &mut [u8])) {
        let Output { dtype, stride, ref columns, .. } = *self.output;
        let Some(copy) = self.copy.as_mut().filter(|copy| !copy.is_empty()) else { return };
        if columns.len() == stride {
            return visit(self.isa, bytemuck::cast_slice_mut(copy), self.rows);
        }
        let stored = self.rows.chunks_mut(stride * dtype.size());
        for (own, row) in copy.chunks_mut(columns.len()).zip(stored) {
            let row = &mut row[columns.start * dtype.size()..columns.end * dtype.size()];
            visit(self.isa, bytemuck::cast_slice_mut(own), row);
        }
    }
}

impl<T: Element + Pod> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        let dtype = self.output.dtype;
        self.pair_up(|isa, own, stored| transfer(isa, (T::DTYPE, own), (dtype, stored)));
    }
}
