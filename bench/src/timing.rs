//! Taking samples of a call's time.

use std::time::Instant;

const FEWEST_SAMPLES: usize = 5;
const MOST_SAMPLES: usize = 100_000;
/// Reading the clock takes a thousandth of this many seconds.
const SHORTEST_SAMPLE: f64 = 50e-6;

/// The result of `work`, and its seconds, which are never zero.
pub(crate) fn timed<R>(work: impl FnOnce() -> R) -> (R, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64().max(1e-9))
}

/// Seconds for each call, in rising order.
pub(crate) struct Samples(Vec<f64>);

impl Samples {
    /// Of calls in a row, after a tenth of the time for warming up. Quick calls are timed in batches.
    pub fn warm(seconds: f64, mut call: impl FnMut()) -> Self {
        let typical = Self::take(seconds / 10.0, 1, || timed(&mut call).1).quantile(0.5);
        let shortest = SHORTEST_SAMPLE.max(seconds / MOST_SAMPLES as f64);
        let batch = (shortest / typical).ceil();
        let mut calls = || (0..batch as usize).for_each(|_| call());
        Self::take(seconds, FEWEST_SAMPLES, || timed(&mut calls).1 / batch)
    }

    /// Of single calls, each after a `flush` that is not timed.
    pub fn cold(seconds: f64, flush: impl Fn(), mut call: impl FnMut()) -> Self {
        Self::take(seconds, FEWEST_SAMPLES, || {
            flush();
            timed(&mut call).1
        })
    }

    fn take(seconds: f64, fewest: usize, mut sample: impl FnMut() -> f64) -> Self {
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < fewest
            || (times.len() < MOST_SAMPLES && start.elapsed().as_secs_f64() < seconds)
        {
            times.push(sample());
        }
        times.sort_by(f64::total_cmp);
        Self(times)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The sample that is nearest to this share of the way from the least to the greatest.
    pub fn quantile(&self, share: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * share).round() as usize]
    }
}
