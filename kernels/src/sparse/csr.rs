//! Compressed sparse rows.

use std::ops::Range;
use std::sync::OnceLock;

use super::rows::{Rows, for_each_row};
use crate::cpu::parallel::Disjoint;
use crate::{Array, DType, Device, Element};

/// Why some indices do not describe a sparse matrix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StructureError {
    /// An entry lies outside the matrix.
    #[error("entry {entry} has index {index}, but there are only {bound}")]
    OutOfRange {
        /// The entry's position in the input.
        entry: usize,
        /// Its row or column.
        index: usize,
        /// The number of rows or columns.
        bound: usize,
    },
    /// The offsets do not rise from 0 to the number of entries.
    #[error("the offsets must rise from 0 to the number of entries, {0}")]
    Offsets(usize),
    /// There is not one offset for each row or column, and one more.
    #[error("{0} rows or columns need one offset more than that, not {1}")]
    OffsetCount(usize, usize),
    /// Two of the lists of coordinates and values differ in length.
    #[error("the coordinate lists and any values must be equally long, not {0} and {1}")]
    Lengths(usize, usize),
    /// A side of the matrix is longer than `u32` ids can number.
    #[error("{0} rows or columns are more than the limit of {limit}", limit = u32::MAX)]
    TooLarge(usize),
}

/// The positions of a sparse matrix's entries, row by row. A position may occur more than once.
///
/// Columns are `u32`s and offsets `i64`s, both held in [`Array`]s. They are checked once, here, so
/// kernels need not. They are on the CPU; a GPU gets its copy when it first needs one.
#[derive(Clone, Debug)]
pub struct Csr {
    offsets: Array,
    indices: Array,
    columns: usize,
    hubs: Vec<usize>,
    is_coalesced: OnceLock<bool>,
    #[cfg(feature = "cuda")]
    pub(crate) copies:
        std::sync::Arc<crate::Memo<crate::Device, std::sync::Arc<crate::cuda::Structure>>>,
}

impl Csr {
    /// A row with more entries than this is shared among tasks.
    pub(crate) const HUB_ENTRIES: usize = 4096;

    /// Row `i` has the columns `indices[offsets[i]..offsets[i + 1]]`. The arrays must be vectors of
    /// `I64` and `U32`.
    #[track_caller]
    pub fn new(offsets: Array, indices: Array, columns: usize) -> Result<Self, StructureError> {
        let (offsets, indices) =
            (offsets.to(Device::Cpu).contiguous(), indices.to(Device::Cpu).contiguous());
        let starts = offsets.as_slice::<i64>();
        let spans_all =
            starts.first() == Some(&0) && starts.last() == Some(&(indices.len() as i64));
        if !spans_all || !starts.is_sorted() {
            return Err(StructureError::Offsets(indices.len()));
        }
        check_ids(&[], starts.len() - 1)?;
        check_ids(indices.as_slice(), columns)?;
        Ok(Self::trusted(
            offsets.reshape(&[offsets.len()]),
            indices.reshape(&[indices.len()]),
            columns,
        ))
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.offsets.len() - 1, self.columns]
    }

    /// The number of entries.
    pub fn entries(&self) -> usize {
        self.indices.len()
    }

    /// Where each row starts in [`Self::indices`], and where the last one ends.
    pub fn offsets(&self) -> &[i64] {
        self.offsets.as_slice()
    }

    /// Each entry's column.
    pub fn indices(&self) -> &[u32] {
        self.indices.as_slice()
    }

    /// The positions of each row's entries.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        self.offsets().windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    /// The offsets and the indices.
    #[cfg(feature = "cuda")]
    pub(crate) fn arrays(&self) -> [&Array; 2] {
        [&self.offsets, &self.indices]
    }

    pub(crate) fn rows(&self) -> Rows<'_> {
        Rows { offsets: self.offsets(), indices: self.indices() }
    }

    /// Whether each row's columns rise, so that no position has two entries.
    pub fn is_coalesced(&self) -> bool {
        let indices = self.indices();
        let rises = |span: Range<usize>| indices[span].is_sorted_by(|a, b| a < b);
        *self.is_coalesced.get_or_init(|| self.spans().all(rises))
    }

    /// Each entry's row, as `U32`.
    pub fn entry_rows(&self) -> Array {
        self.map_entries(|row, _| row as u32)
    }

    /// Each entry's offset in a dense matrix with these `strides`, as `I64`.
    pub fn entry_offsets(&self, strides: [usize; 2]) -> Array {
        self.map_entries(|row, column| (row * strides[0] + column * strides[1]) as i64)
    }

    /// Each entry's column, as `U32`.
    pub fn entry_columns(&self) -> Array {
        self.indices.clone()
    }

    /// The rows at the integers `rows`, which may repeat. The second result gives each of their
    /// entries' position here: [`gather`](crate::gather) values by it.
    #[track_caller]
    pub fn select_rows(&self, rows: &Array) -> Result<(Self, Array), StructureError> {
        let rows = &rows.to(Device::Cpu);
        crate::check_indices("gather", rows, self.shape()[0]);
        let (starts, mut offsets, mut entries) = (self.offsets(), vec![0], Vec::new());
        for row in rows.cast(DType::I64).to_vec::<i64>() {
            entries.extend(starts[row as usize]..starts[row as usize + 1]);
            offsets.push(entries.len() as i64);
        }
        let [offsets, entries] =
            [offsets, entries].map(|list| Array::from_slice(&list, &[list.len()]));
        Ok((Self::new(offsets, crate::gather(&self.indices, &entries), self.columns)?, entries))
    }

    /// The rows with more than [`Self::HUB_ENTRIES`] entries.
    pub(crate) fn hubs(&self) -> &[usize] {
        &self.hubs
    }

    /// [`Self::new`] without its checks. The caller must be sure of them: kernels read by these
    /// offsets and indices unchecked.
    pub(super) fn trusted(offsets: Array, indices: Array, columns: usize) -> Self {
        let mut csr = Self {
            offsets,
            indices,
            columns,
            hubs: Vec::new(),
            is_coalesced: OnceLock::new(),
            #[cfg(feature = "cuda")]
            copies: Default::default(),
        };
        if csr.entries() > Self::HUB_ENTRIES {
            let rows = csr.spans().enumerate().filter(|(_, span)| span.len() > Self::HUB_ENTRIES);
            csr.hubs = rows.map(|(row, _)| row).collect();
        }
        csr
    }

    fn map_entries<T: Element>(&self, value: impl Fn(usize, usize) -> T + Sync) -> Array {
        let (rows, mut out) = (self.rows(), Array::unfilled(&[self.entries()], T::DTYPE));
        let slots = Disjoint::new(out.as_mut_slice());
        for_each_row(self.shape()[0], self.entries(), |row| {
            // SAFETY: each row belongs to one task.
            let slots = unsafe { slots.range(rows.span(row)) };
            slots
                .iter_mut()
                .zip(rows.row(row))
                .for_each(|(slot, &j)| *slot = value(row, j as usize));
        });
        out
    }
}

impl PartialEq for Csr {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: &Array, b: &Array| a.is_same_view(b) || a.as_bytes() == b.as_bytes();
        self.columns == other.columns
            && same(&self.offsets, &other.offsets)
            && same(&self.indices, &other.indices)
    }
}

pub(super) fn check_ids(ids: &[u32], bound: usize) -> Result<(), StructureError> {
    if u32::try_from(bound).is_err() {
        return Err(StructureError::TooLarge(bound));
    }
    match ids.iter().position(|&id| id as usize >= bound) {
        Some(entry) => Err(StructureError::OutOfRange { entry, index: ids[entry] as usize, bound }),
        None => Ok(()),
    }
}
