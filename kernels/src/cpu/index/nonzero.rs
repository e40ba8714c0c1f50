//! Listing where a mask is set.

use super::TASK;
use crate::cpu::parallel::{self, Disjoint, is_worth_sharing};
use crate::{Array, DType};

/// Counts each task's share, so that all can then write at once.
pub(super) fn nonzero(mask: &Array) -> Array {
    let (shape, bytes) = (mask.shape(), mask.as_bytes());
    let mut starts = vec![0];
    for part in bytes.chunks(TASK) {
        let count: u16 = part.iter().map(|&byte| u16::from(byte)).fold(0, u16::wrapping_add);
        starts.push(starts[starts.len() - 1] + usize::from(count));
    }
    let tasks = starts.len() - 1;
    let mut out = Array::unfilled(&[starts[tasks], shape.len()], DType::I64);
    let Some((&width, leading)) = shape.split_last() else { return out };
    let slots = Disjoint::new(out.as_mut_slice::<i64>());
    parallel::for_each(tasks, is_worth_sharing(bytes.len() / TASK), |task| {
        // SAFETY: each task has its own rows.
        let out = unsafe { slots.rows(&(starts[task]..starts[task + 1]), shape.len()) };
        let mut out = out.chunks_exact_mut(shape.len());
        // The coordinates of the row that ends at `row_end`.
        let (mut row, mut row_end) = (vec![0; leading.len()], 0);
        for (i, group) in bytes[task * TASK..].chunks(64).take(TASK / 64).enumerate() {
            let mut bits = pack(group);
            while bits != 0 {
                let position = task * TASK + i * 64 + bits.trailing_zeros() as usize;
                if position >= row_end {
                    let mut rest = position / width;
                    row_end = (rest + 1) * width;
                    for (coordinate, &size) in row.iter_mut().zip(leading).rev() {
                        (*coordinate, rest) = ((rest % size) as i64, rest / size);
                    }
                }
                let column = (position + width - row_end) as i64;
                for (axis, slot) in out.next().expect("counted").iter_mut().enumerate() {
                    *slot = *row.get(axis).unwrap_or(&column);
                }
                bits &= bits - 1;
            }
        }
    });
    out
}

/// A bit for each of up to 64 bytes that are 0 or 1.
fn pack(bytes: &[u8]) -> u64 {
    // The product gathers the low bit of each byte in its top byte.
    let eight = |word: [u8; 8]| u64::from_le_bytes(word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let (words, rest) = bytes.as_chunks::<8>();
    let last = rest.iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(byte));
    words.iter().rev().fold(last, |bits, &word| bits << 8 | eight(word))
}
