//! What the machine can do at best. Each probe keeps every thread of the current pool busy.

use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};

use backedge_kernels::{Array, DType, InstructionSet, peak_arithmetic};
use serde::{Deserialize, Serialize};

use crate::settings::set_name;
use crate::timing::Samples;

/// The rate of multiply-adds in registers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    /// f16 is computed in f32, and so is bf16 unless the CPU multiplies pairs of them.
    pub dtype: String,
    /// How many ran at once.
    pub threads: usize,
    /// `baseline`, `avx2` or `avx512`.
    pub instruction_set: String,
    /// A multiply-add counts as two operations.
    pub gflops: f64,
}

impl Peak {
    pub(crate) fn measure(dtype: DType, set: InstructionSet, seconds: f64) -> Self {
        /// Some milliseconds' worth, beside which waking the threads takes no time.
        const ROUNDS: u32 = 1 << 20;
        let mut flops = 0u64;
        let samples = Samples::warm(seconds, || {
            flops = rayon::broadcast(|_| set.limit(|| peak_arithmetic(dtype, ROUNDS))).iter().sum();
        });
        Self {
            dtype: dtype.to_string(),
            threads: rayon::current_num_threads(),
            instruction_set: set_name(set),
            gflops: giga_rate(flops as f64, &samples),
        }
    }
}

/// The rates of streaming through memory, in GB/s read plus written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bandwidth {
    /// How many ran at once.
    pub threads: usize,
    /// Reading alone.
    pub read: f64,
    /// Copying from one place to another.
    pub copy: f64,
    /// Changing each element where it is.
    pub update: f64,
}

impl Bandwidth {
    /// The highest of the three, which is the ceiling.
    pub fn best(&self) -> f64 {
        self.read.max(self.copy).max(self.update)
    }
}

/// Memory that no cache holds, in a share for each thread of the current pool.
pub(crate) struct Expanse<'a> {
    shares: Vec<Mutex<&'a mut [i64]>>,
    bytes: f64,
}

impl<'a> Expanse<'a> {
    /// Written to, since pages that are not all map to one page of zeros.
    pub fn buffer(bytes: usize) -> Array {
        let mut buffer = Array::unfilled(&[bytes / size_of::<i64>()], DType::I64);
        buffer.as_mut_slice().fill(1i64);
        buffer
    }

    pub fn new(buffer: &'a mut Array) -> Self {
        let (words, threads) = (buffer.as_mut_slice::<i64>(), rayon::current_num_threads());
        // An even number, for `copy` to halve.
        let share = words.len() / threads / 2 * 2;
        let shares = words.chunks_exact_mut(share).take(threads).map(Mutex::new).collect();
        Self { shares, bytes: (threads * share * size_of::<i64>()) as f64 }
    }

    /// Leaves the caches full of clean lines of the buffer, whose eviction costs nothing.
    pub fn read(&self) {
        self.sweep(|words| {
            black_box(words.iter().fold(0, |folded, word| folded ^ word));
        });
    }

    pub fn bandwidth(&self, seconds: f64) -> Bandwidth {
        let rate = |passes: f64, probe: &dyn Fn()| {
            giga_rate(passes * self.bytes, &Samples::warm(seconds / 3.0, probe))
        };
        let copy = |words: &mut [i64]| words.copy_within(..words.len() / 2, words.len() / 2);
        let update = |words: &mut [i64]| words.iter_mut().for_each(|word| *word ^= 2);
        Bandwidth {
            threads: self.shares.len(),
            read: rate(1.0, &|| self.read()),
            copy: rate(1.0, &|| self.sweep(copy)),
            update: rate(2.0, &|| self.sweep(update)),
        }
    }

    fn sweep(&self, pass: impl Fn(&mut [i64]) + Sync) {
        rayon::broadcast(|thread| pass(black_box(&mut self.share(thread.index()))));
    }

    fn share(&self, thread: usize) -> MutexGuard<'_, &'a mut [i64]> {
        self.shares[thread].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Of the best sample: noise only ever slows a probe.
fn giga_rate(count: f64, samples: &Samples) -> f64 {
    count / samples.quantile(0.0) / 1e9
}
