//! What was measured, as it is stored.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{Bandwidth, Cache, Error, Peak, Result};

/// Rises when a field is removed or changes its meaning.
const FORMAT: u64 = 1;

/// The results of a [`Bench`](crate::Bench). It displays as a table, and serialises to the JSON that
/// [`Self::from_json`] reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    format: u64,
    /// Of Backedge, with a remark if this is a debug build.
    pub version: String,
    /// Its model, or if the system does not say, its architecture.
    pub cpu: String,
    /// The ceilings on arithmetic.
    pub peaks: Vec<Peak>,
    /// The ceilings on memory traffic.
    pub bandwidths: Vec<Bandwidth>,
    /// In the order of their timing.
    pub records: Vec<Record>,
}

/// One kernel on one input, in one combination of the settings. It serialises to a row of CSV too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Such as `gemm`, `gemm-tn` (the left side is transposed), `spmm` or `exp`.
    pub kernel: String,
    /// A matrix's name, `MxKxN`, or a number of elements.
    pub input: String,
    /// Of a sparse matrix.
    pub rows: Option<usize>,
    /// Of a sparse matrix.
    pub columns: Option<usize>,
    /// Of a sparse matrix.
    pub entries: Option<usize>,
    /// Of a sparse kernel's dense operands.
    pub width: Option<usize>,
    /// Of SDDMM and attention.
    pub heads: Option<usize>,
    /// Of all operands.
    pub dtype: String,
    /// In the pool.
    pub threads: usize,
    /// `baseline`, `avx2` or `avx512`.
    pub instruction_set: String,
    /// Its state before each call.
    pub cache: Cache,
    /// `backedge`, or the name of a [`CustomSpmm`](crate::CustomSpmm).
    pub implementation: String,
    /// How many times were taken.
    pub samples: usize,
    /// The fastest of them, for one call.
    pub min_seconds: f64,
    /// A quarter were faster.
    pub lower_quartile_seconds: f64,
    /// What the rates are computed from.
    pub median_seconds: f64,
    /// A quarter were slower.
    pub upper_quartile_seconds: f64,
    /// The slowest.
    pub max_seconds: f64,
    /// From plain CSR slices to a kernel that is ready to call.
    pub setup_seconds: Option<f64>,
    /// Of the first call, which is not among the samples.
    pub first_seconds: f64,
    /// The floating-point operations of one call.
    pub flops: u64,
    /// Each operand that is needed read once, and each result written once.
    pub bytes: u64,
    /// As if each entry of a sparse matrix fetched its dense rows anew.
    pub gather_bytes: Option<u64>,
    /// The rate of `flops`.
    pub gflops: f64,
    /// The rate of `bytes`.
    pub gb_per_second: f64,
    /// The rate of `gather_bytes`.
    pub gather_gb_per_second: Option<f64>,
    /// The ceiling on `gflops`.
    pub peak_gflops: f64,
    /// The ceiling on `gb_per_second`, unless the operands stay in a cache.
    pub peak_gb_per_second: f64,
    /// The larger of those two rates' shares of their ceilings.
    pub share_of_roof: f64,
    /// Of a custom kernel: our best median beside it, over its own.
    pub speedup: Option<f64>,
}

impl Record {
    /// Operations for each byte.
    pub fn intensity(&self) -> f64 {
        self.flops as f64 / self.bytes as f64
    }

    /// The interquartile range, as a share of the median.
    pub fn spread(&self) -> f64 {
        (self.upper_quartile_seconds - self.lower_quartile_seconds) / self.median_seconds
    }
}

impl Run {
    pub(crate) fn begin() -> Self {
        let facts = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = facts.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let build = if cfg!(debug_assertions) { " (a debug build, far slower)" } else { "" };
        Self {
            format: FORMAT,
            version: format!("{}{build}", env!("CARGO_PKG_VERSION")),
            cpu: model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned(),
            peaks: Vec::new(),
            bandwidths: Vec::new(),
            records: Vec::new(),
        }
    }

    /// With a line for each field.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// Reads a stored run.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        let refusal = |error| Error::Format(format!("this is not the JSON of a run: {error}"));
        let Header { format } = serde_json::from_str(text).map_err(refusal)?;
        ensure!(
            format == FORMAT,
            Format,
            "the run has format {format}; this version reads {FORMAT}"
        );
        let run: Self = serde_json::from_str(text).map_err(refusal)?;
        for (number, record) in (1..).zip(&run.records) {
            let Record { median_seconds, gflops, peak_gflops, peak_gb_per_second, .. } = *record;
            let figures =
                [median_seconds, gflops, peak_gflops, peak_gb_per_second, record.intensity()];
            let is_sound = figures.iter().all(|figure| (1e-30..1e30).contains(figure));
            ensure!(is_sound, Format, "record {number} has a time or a rate that cannot be");
        }
        Ok(run)
    }
}
