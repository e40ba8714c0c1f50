//! Copying rows, of which there may be millions of a few elements each.

use crate::Element;
use crate::cpu::isa::inlined_local;
use crate::cpu::vector::{LINE, prefetch};

/// The longest row that [`copy_each`] copies without a call.
pub(super) const SHORT: usize = 16;

/// Fills `out` with the rows of `table` at `indices`. Rows are `width > 0` long and `stride` apart.
pub(super) fn copy_rows<T: Copy, K: Element>(
    table: &[T],
    stride: usize,
    width: usize,
    indices: &[K],
    out: &mut [T],
) {
    const AHEAD: usize = 8;
    let row_at = |index: &K, width: usize| &table[index.to_i64() as usize * stride..][..width];
    // A constant width makes the copy an instruction or two.
    let mut exact = inlined_local!(|width: usize| {
        for (row, index) in out.chunks_exact_mut(width).zip(indices) {
            row.copy_from_slice(row_at(index, width));
        }
    });
    match width {
        1 => return exact(1),
        2 => return exact(2),
        4 => return exact(4),
        8 => return exact(8),
        ..SHORT => {
            let rows = indices.iter().map(|index| row_at(index, width));
            return copy_each(width, out.chunks_exact_mut(width).zip(rows));
        }
        _ => {}
    }
    for (i, row) in out.chunks_exact_mut(width).enumerate() {
        if let Some(later) = indices.get(i + AHEAD) {
            let lines = row_at(later, width).iter().step_by(LINE / size_of::<T>());
            lines.take(8).for_each(|line| prefetch(line));
        }
        row.copy_from_slice(row_at(&indices[i], width));
    }
}

/// Copies the first `width > 0` elements of each pair. A short row is two overlapping pieces of a
/// constant length.
#[inline(always)]
pub(super) fn copy_each<'a, T: Copy + 'a>(
    width: usize,
    rows: impl Iterator<Item = (&'a mut [T], &'a [T])>,
) {
    let in_pieces = inlined_local!(|piece: usize, rows| {
        for (to, from) in rows {
            let (to, from): (&mut [T], &[T]) = (to, from);
            let (to, from) = (&mut to[..width], &from[..width]);
            to[..piece].copy_from_slice(&from[..piece]);
            to[width - piece..][..piece].copy_from_slice(&from[width - piece..][..piece]);
        }
    });
    match width {
        1 => in_pieces(1, rows),
        2..4 => in_pieces(2, rows),
        4..8 => in_pieces(4, rows),
        8..=SHORT => in_pieces(8, rows),
        _ => rows.for_each(|(to, from)| to[..width].copy_from_slice(&from[..width])),
    }
}
