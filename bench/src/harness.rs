//! Taking a case through a sweep.

use backedge_kernels::{Array, DType, InstructionSet, memory};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::ceilings::Expanse;
use crate::custom::{Kernel, Product};
use crate::error::ensure;
use crate::model::Work;
use crate::operands::{self, Call};
use crate::settings::set_name;
use crate::timing::{Samples, timed};
use crate::verify::awkward_matrix;
use crate::{
    Cache, Case, CustomSpmm, Error, Matrix, Peak, Record, Result, Run, Settings, SparseKernel,
};

/// The `implementation` of our own records.
const OURS: &str = "backedge";

/// Times cases, and measures each ceiling when a case first needs it.
pub struct Bench {
    settings: Settings,
    customs: Vec<CustomSpmm>,
    pools: Vec<ThreadPool>,
    flush_buffer: Option<Array>,
    run: Run,
}

impl Bench {
    /// Checks the settings and starts the threads.
    pub fn new(settings: Settings) -> Result<Self> {
        settings.check()?;
        let start = |&threads| Ok(ThreadPoolBuilder::new().num_threads(threads).build()?);
        let pools = settings.threads.iter().map(start).collect::<Result<_>>()?;
        Ok(Self { settings, customs: Vec::new(), pools, flush_buffer: None, run: Run::begin() })
    }

    /// Has `custom` timed beside ours in every later case of [`SparseKernel::Spmm`]. The harness
    /// cannot limit its instructions, so it is held to the ceiling of the CPU's best.
    pub fn add_spmm(&mut self, custom: CustomSpmm) -> Result<()> {
        let name = &custom.name;
        let is_new = name != OURS && self.customs.iter().all(|other| other.name != *name);
        ensure!(is_new, Invalid, "there are two kernels named {name}");
        let has_dtype = self.settings.dtypes.iter().any(|&dtype| custom.kernel(dtype).is_some());
        let own = Vec::from_iter(custom.kernels.iter().map(|kernel| kernel.dtype().to_string()));
        ensure!(has_dtype, Invalid, "{name} is only for {}; choose that dtype", own.join(" or "));
        self.customs.push(custom);
        Ok(())
    }

    /// Refuses at once what [`Self::time`] would: a case that is empty or too large.
    pub fn check(&self, case: &Case) -> Result<()> {
        case.check()?;
        let test_matrix = self.custom_shape(case).map(|(_, width)| (awkward_matrix(), width));
        let test = test_matrix.as_ref().map(|(matrix, width)| spmm(matrix, *width));
        for case in test.iter().chain([case]) {
            for &dtype in &self.settings.dtypes {
                self.settings.check_memory(&case.to_string(), Work::of(case, dtype).footprint)?;
            }
        }
        Ok(())
    }

    /// Adds a record for each combination of the settings, or none if there is an error.
    pub fn time(&mut self, case: &Case) -> Result<()> {
        self.check(case)?;
        let custom_shape = self.custom_shape(case);
        let Self { settings, customs, pools, flush_buffer, run } = self;
        let buffer = flush_buffer.get_or_insert_with(|| Expanse::buffer(settings.flush_bytes));
        let mut records = Vec::new();
        for &dtype in &settings.dtypes {
            let arrays = operands::draw(case, dtype);
            for pool in &*pools {
                records.extend(pool.install(|| {
                    let (expanse, records) = (Expanse::new(buffer), Vec::new());
                    let mut trial = Trial { settings, case, dtype, expanse, run, records };
                    trial.time_ours(&arrays);
                    if let Some((matrix, _)) = custom_shape {
                        customs
                            .iter()
                            .try_for_each(|one| trial.time_custom(one, matrix, &arrays))?;
                    }
                    Result::Ok(trial.records)
                })?);
            }
        }
        run.records.extend(records);
        Ok(())
    }

    /// All that has been measured.
    pub fn finish(self) -> Run {
        self.run
    }

    /// The matrix and the width, if custom kernels take part in `case`.
    fn custom_shape<'a>(&self, case: &Case<'a>) -> Option<(&'a Matrix, usize)> {
        match *case {
            Case::Sparse { kernel: SparseKernel::Spmm, matrix, width } => {
                (!self.customs.is_empty()).then_some((matrix, width))
            }
            _ => None,
        }
    }
}

fn spmm(matrix: &Matrix, width: usize) -> Case<'_> {
    Case::Sparse { kernel: SparseKernel::Spmm, matrix, width }
}

/// One case in one dtype, on the current pool.
struct Trial<'a> {
    settings: &'a Settings,
    case: &'a Case<'a>,
    dtype: DType,
    expanse: Expanse<'a>,
    run: &'a mut Run,
    records: Vec<Record>,
}

/// A kernel that has been called once.
struct Contender<'a> {
    name: &'a str,
    set: InstructionSet,
    call: Call<'a>,
    setup_seconds: Option<f64>,
    first_seconds: f64,
}

impl Trial<'_> {
    fn time_ours(&mut self, arrays: &[Array]) {
        for &set in &self.settings.instruction_sets {
            set.limit(|| {
                // Set-up and the first call each pay for fresh pages, whatever ran before.
                memory::release_cache();
                let (mut call, setup_seconds) = operands::prepare(self.case, arrays);
                memory::release_cache();
                let ((), first_seconds) = timed(&mut call);
                self.sample(Contender { name: OURS, set, call, setup_seconds, first_seconds });
            });
        }
    }

    fn time_custom(
        &mut self,
        custom: &CustomSpmm,
        matrix: &Matrix,
        arrays: &[Array],
    ) -> Result<()> {
        let Some(kernel) = custom.kernel(self.dtype) else { return Ok(()) };
        let (name, test) = (custom.name.as_str(), awkward_matrix());
        let test_arrays = operands::draw(&spmm(&test, arrays[0].shape()[1]), self.dtype);
        verified(name, kernel, &test, &test_arrays, |_| {})?;
        verified(name, kernel, matrix, arrays, |contender| self.sample(contender))
    }

    fn sample(&mut self, mut contender: Contender) {
        let (seconds, work) = (self.settings.seconds, Work::of(self.case, self.dtype));
        let (peak, bandwidth) = (self.peak(contender.set), self.bandwidth());
        let floor = (work.flops / peak).max(work.bytes / bandwidth) / 1e9;
        let (matrix, width, heads) = match *self.case {
            Case::Sparse { kernel, matrix, width } => (Some(matrix), Some(width), kernel.heads()),
            _ => (None, None, None),
        };
        for &cache in &self.settings.caches {
            let samples = match cache {
                Cache::Warm => Samples::warm(seconds, &mut contender.call),
                Cache::Cold => Samples::cold(seconds, || self.expanse.read(), &mut contender.call),
            };
            let median = samples.quantile(0.5);
            let giga_rate = |count: f64| count / median / 1e9;
            self.records.push(Record {
                kernel: self.case.kernel_name().to_owned(),
                input: self.case.input_name(),
                rows: matrix.map(|matrix| matrix.csr.shape()[0]),
                columns: matrix.map(|matrix| matrix.csr.shape()[1]),
                entries: matrix.map(|matrix| matrix.csr.entries()),
                width,
                heads,
                dtype: self.dtype.to_string(),
                threads: rayon::current_num_threads(),
                instruction_set: set_name(contender.set),
                cache,
                implementation: contender.name.to_owned(),
                samples: samples.count(),
                min_seconds: samples.quantile(0.0),
                lower_quartile_seconds: samples.quantile(0.25),
                median_seconds: median,
                upper_quartile_seconds: samples.quantile(0.75),
                max_seconds: samples.quantile(1.0),
                setup_seconds: contender.setup_seconds,
                first_seconds: contender.first_seconds,
                flops: work.flops as u64,
                bytes: work.bytes as u64,
                gather_bytes: work.gather_bytes.map(|bytes| bytes as u64),
                gflops: giga_rate(work.flops),
                gb_per_second: giga_rate(work.bytes),
                gather_gb_per_second: work.gather_bytes.map(giga_rate),
                peak_gflops: peak,
                peak_gb_per_second: bandwidth,
                share_of_roof: floor / median,
                speedup: self
                    .our_best(cache)
                    .filter(|_| contender.name != OURS)
                    .map(|ours| ours / median),
            });
        }
    }

    fn our_best(&self, cache: Cache) -> Option<f64> {
        let is_ours = |record: &&Record| record.implementation == OURS && record.cache == cache;
        self.records.iter().filter(is_ours).map(|record| record.median_seconds).reduce(f64::min)
    }

    fn peak(&mut self, set: InstructionSet) -> f64 {
        let key = (&self.dtype.to_string(), rayon::current_num_threads(), &set_name(set));
        let peaks = &mut self.run.peaks;
        match peaks.iter().find(|peak| (&peak.dtype, peak.threads, &peak.instruction_set) == key) {
            Some(known) => known.gflops,
            None => peaks.push_mut(Peak::measure(self.dtype, set, self.settings.seconds)).gflops,
        }
    }

    fn bandwidth(&mut self) -> f64 {
        let bandwidths = &mut self.run.bandwidths;
        match bandwidths.iter().find(|known| known.threads == rayon::current_num_threads()) {
            Some(known) => known.best(),
            None => bandwidths.push_mut(self.expanse.bandwidth(self.settings.seconds)).best(),
        }
    }
}

/// Has `sample` call a custom kernel, between two checks of its result. The second shows what earlier
/// calls left behind, such as a counter of rows that is never reset.
fn verified(
    name: &str,
    kernel: &dyn Kernel,
    matrix: &Matrix,
    arrays: &[Array],
    sample: impl FnOnce(Contender),
) -> Result<()> {
    let product = Product { csr: &matrix.csr, x: &arrays[0], values: &arrays[1] };
    let check = |out: &Array, when: &str| {
        let Some(fault) = product.fault(out) else { return Ok(()) };
        let (case, dtype) = (spmm(matrix, product.x.shape()[1]), kernel.dtype());
        Err(Error::Wrong(format!("{name} is wrong for {case} in {dtype}: {when}{fault}")))
    };
    let mut out = product.blank_result();
    let (mut multiply, setup_seconds) = timed(|| kernel.prepare(product));
    let ((), first_seconds) = timed(|| multiply(&mut out));
    check(&out, "")?;
    sample(Contender {
        name,
        set: *InstructionSet::available().last().expect("there is always the baseline"),
        call: Box::new(|| multiply(&mut out)),
        setup_seconds: Some(setup_seconds),
        first_seconds,
    });
    out = product.blank_result();
    multiply(&mut out);
    check(&out, "on a later call, ")
}
