//! What a sweep varies, and how long it measures.

use backedge_kernels::{DType, InstructionSet};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;

/// Where the operands are when a timed call starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cache {
    /// Where the same call has just left them.
    Warm,
    /// In memory: the threads have just read [`Settings::flush_bytes`] of something else.
    Cold,
}

impl Cache {
    /// As in tables and files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warm => "warm",
            Self::Cold => "cold",
        }
    }
}

/// Each case is timed in every combination of the four lists.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Floating-point types; by default f32.
    pub dtypes: Vec<DType>,
    /// From 1 to 1,024; by default all cores.
    pub threads: Vec<usize>,
    /// By default the current one.
    pub instruction_sets: Vec<InstructionSet>,
    /// By default warm.
    pub caches: Vec<Cache>,
    /// How long to take samples for each record, though there are at least five; by default 0.5.
    pub seconds: f64,
    /// The buffer that empties the caches and measures the bandwidth. It must be several times the
    /// size of all caches; by default 512 MB.
    pub flush_bytes: usize,
    /// A case whose operands and results take more bytes is refused; by default 4 GB.
    pub memory_limit: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            dtypes: vec![DType::F32],
            // Asking rayon would start its global pool, which could then not be configured.
            threads: vec![std::thread::available_parallelism().map_or(1, usize::from)],
            instruction_sets: vec![InstructionSet::current()],
            caches: vec![Cache::Warm],
            seconds: 0.5,
            flush_bytes: 512_000_000,
            memory_limit: 4_000_000_000,
        }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<()> {
        check_list("dtypes", &self.dtypes)?;
        check_list("thread counts", &self.threads)?;
        check_list("instruction sets", &self.instruction_sets)?;
        check_list("cache states", &self.caches)?;
        for dtype in &self.dtypes {
            ensure!(dtype.is_float(), Invalid, "{dtype} is no floating-point type");
        }
        for threads in &self.threads {
            ensure!((1..=1024).contains(threads), Invalid, "give 1 to 1024 threads, not {threads}");
        }
        for set in &self.instruction_sets {
            let is_present = InstructionSet::available().contains(set);
            ensure!(is_present, Invalid, "this CPU does not have {}", set_name(*set));
        }
        let seconds = self.seconds;
        ensure!(
            (0.0..=3600.0).contains(&seconds),
            Invalid,
            "give 0 to 3600 seconds, not {seconds}"
        );
        ensure!(self.flush_bytes >= 1_000_000, Invalid, "the flush buffer needs at least 1 MB");
        check_obtainable("the flush buffer", self.flush_bytes as f64)
    }

    /// Refuses `what` if its `bytes` are past [`Self::memory_limit`], or more than the system gives.
    pub fn check_memory(&self, what: &str, bytes: f64) -> Result<()> {
        let [needed, limit] = [bytes, self.memory_limit as f64].map(gigabytes);
        let fits = bytes <= self.memory_limit as f64;
        ensure!(fits, Invalid, "{what} needs {needed}, which is past the memory limit of {limit}");
        check_obtainable(what, bytes)
    }
}

fn check_list<T: PartialEq>(name: &str, list: &[T]) -> Result<()> {
    let is_distinct = list.iter().enumerate().all(|(place, item)| !list[..place].contains(item));
    ensure!(!list.is_empty() && is_distinct, Invalid, "give one or more {name}, each once");
    Ok(())
}

/// The kernels' allocator would panic. Pages that are only reserved cost nothing.
fn check_obtainable(what: &str, bytes: f64) -> Result<()> {
    let mut block = Vec::<u8>::new();
    let is_given = block.try_reserve(bytes as usize).is_ok();
    std::hint::black_box(block);
    ensure!(is_given, Invalid, "{what} needs {}, more than this machine has", gigabytes(bytes));
    Ok(())
}

fn gigabytes(bytes: f64) -> String {
    format!("{} GB", crate::text::figure(bytes / 1e9))
}

pub(crate) fn set_name(set: InstructionSet) -> String {
    format!("{set:?}").to_lowercase()
}
