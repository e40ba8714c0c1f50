//! What the comparisons share.

use std::hint::black_box;
use std::time::Instant;

/// The mean seconds of some calls in a row.
pub fn seconds<R>(calls: usize, mut call: impl FnMut() -> R) -> f64 {
    let start = Instant::now();
    (0..calls).for_each(|_| drop(black_box(call())));
    start.elapsed().as_secs_f64() / calls as f64
}

/// The middle one.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
