//! Structures made by sorting entries into rows.

use super::csr::check_ids;
use super::rows::{add_up, span};
use super::{Csr, StructureError};
use crate::cpu::parallel::{self, Disjoint};
use crate::dtype::convert;
use crate::{Array, DType, Element};

/// Evaluates `$body` with `$P` standing for the smallest type that numbers `$entries` entries.
macro_rules! with_position {
    ($entries:expr, |$P:ident| $body:expr) => {
        if u32::try_from($entries).is_ok() {
            type $P = u32;
            $body
        } else {
            type $P = i64;
            $body
        }
    };
}

impl Csr {
    /// The entries `(rows[k], columns[k])`, sorted by row, then column, then `k`. The second result
    /// gives each stored entry's `k`: [`gather`](crate::gather) values by it.
    pub fn from_coo(
        shape: [usize; 2],
        rows: &[u32],
        columns: &[u32],
    ) -> Result<(Self, Array), StructureError> {
        if rows.len() != columns.len() {
            return Err(StructureError::Lengths(rows.len(), columns.len()));
        }
        check_ids(rows, shape[0])?;
        check_ids(columns, shape[1])?;
        Ok(with_position!(rows.len(), |P| Self::sort::<P>(shape, rows, columns)))
    }

    /// The transpose, with sorted rows.
    pub fn transposed(&self) -> Self {
        let mut indices = Array::unfilled(&[self.entries()], DType::U32);
        let (slots, ends, mut row) = (indices.as_mut_slice(), &self.offsets()[1..], 0);
        let offsets = counting_sort(self.indices(), self.shape()[1], |from, to| {
            while ends[row] <= from as i64 {
                row += 1;
            }
            slots[to] = row as u32;
        });
        Self::trusted(offsets, indices, self.shape()[0])
    }

    /// For each entry of the transpose its position here, or with `inverse` the other way round.
    pub(super) fn transposition(&self, inverse: bool) -> Array {
        with_position!(self.entries(), |P| {
            let mut positions = Array::unfilled(&[self.entries()], P::DTYPE);
            let slots = positions.as_mut_slice::<P>();
            counting_sort(self.indices(), self.shape()[1], |from, to| {
                let (slot, position) = if inverse { (from, to) } else { (to, from) };
                slots[slot] = position as P;
            });
            positions
        })
    }

    /// The matrix with one entry `(keys[k], k)` for each `k`. Keys must be below `groups`.
    #[track_caller]
    pub(crate) fn grouping<K: Element>(keys: &[K], groups: usize) -> Self {
        assert!(u32::try_from(keys.len()).is_ok(), "{}", StructureError::TooLarge(keys.len()));
        let mut indices = Array::unfilled(&[keys.len()], DType::U32);
        let slots = indices.as_mut_slice();
        let offsets = counting_sort(keys, groups, |from, to| slots[to] = from as u32);
        Self::trusted(offsets, indices, keys.len())
    }

    fn sort<P: Element + Ord>(shape: [usize; 2], rows: &[u32], columns: &[u32]) -> (Self, Array) {
        const TASK_ROWS: usize = 1024;
        let mut order = Array::unfilled(&[rows.len()], P::DTYPE);
        let mut indices = Array::unfilled(&[rows.len()], DType::U32);
        let (origins, slots) = (order.as_mut_slice::<P>(), indices.as_mut_slice());
        let offsets = counting_sort(rows, shape[0], |from, to| {
            (slots[to], origins[to]) = (columns[from], convert(from as i64));
        });
        let starts = offsets.as_slice::<i64>();
        let (origins, slots) = (Disjoint::new(origins), Disjoint::new(slots));
        parallel::for_each_range(shape[0], TASK_ROWS, |rows| {
            let mut pairs = Vec::new();
            for span in rows.map(|row| span(starts, row)) {
                // SAFETY: each row belongs to one task.
                let (slots, origins) = unsafe { (slots.range(span.clone()), origins.range(span)) };
                if !slots.is_sorted() {
                    pairs.extend(slots.iter().copied().zip(origins.iter().copied()));
                    pairs.sort_unstable();
                    pairs.drain(..).enumerate().for_each(|(k, pair)| (slots[k], origins[k]) = pair);
                }
            }
        });
        (Self::trusted(offsets, indices, shape[1]), order)
    }
}

/// Calls `place(from, to)` for each key in turn, where `to` is its position in a stable sort.
/// Returns the offsets of the groups.
fn counting_sort<K: Element>(
    keys: &[K],
    groups: usize,
    mut place: impl FnMut(usize, usize),
) -> Array {
    // Counts start two places late, so that after the placing each cursor is its group's end.
    let mut offsets = Array::unfilled(&[groups + 2], DType::I64);
    let cursors = offsets.as_mut_slice::<i64>();
    cursors.fill(0);
    keys.iter().for_each(|key| cursors[key.to_i64() as usize + 2] += 1);
    add_up(cursors);
    for (from, key) in keys.iter().enumerate() {
        let cursor = &mut cursors[key.to_i64() as usize + 1];
        place(from, *cursor as usize);
        *cursor += 1;
    }
    offsets.narrow(0, 0, groups + 1)
}
