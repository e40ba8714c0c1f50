//! Small pieces of arithmetic that several modules share.

use std::ops::Range;

/// Part number `part` of `len` things, which are cut into `parts` whose sizes differ by one at most.
pub(crate) fn even_part(len: usize, part: usize, parts: usize) -> Range<usize> {
    part * len / parts..(part + 1) * len / parts
}

/// `None` of no values.
pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// Maps a float's bits to an integer of the same order, and back.
#[inline]
pub(crate) fn flip_if_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
