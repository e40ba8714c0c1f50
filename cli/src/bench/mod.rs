//! `backedge bench`.

mod generated;
mod matrices;
mod outputs;
mod roofline;
mod sweep;

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use backedge::bench::{Case, CustomSpmm, PointwiseOp, Run, SparseKernel, Verdict};
use clap::{Args, Subcommand, ValueEnum};
use encoding_rs_io::DecodeReaderBytes;

use self::matrices::Matrices;
use self::outputs::Outputs;
use self::sweep::{Sweep, Timer};
use crate::print_json;

/// The most of a stored run that is read.
const LARGEST_RUN: u64 = 256_000_000;

#[derive(Args)]
#[command(subcommand_value_name = "KERNEL", subcommand_help_heading = "Kernels")]
pub struct Bench {
    #[command(subcommand)]
    job: Job,
}

#[derive(Subcommand)]
enum Job {
    /// Dense products
    Gemm {
        /// An M by K matrix times a K by N one
        #[arg(value_name = "MxKxN", value_parser = parse_shape, default_value = "1024x1024x1024")]
        shapes: Vec<[usize; 3]>,
        /// Which sides lie in memory as their transposes
        #[arg(long, value_delimiter = ',', default_value = "none", value_name = "SIDES")]
        transpose: Vec<Sides>,
        #[command(flatten)]
        sweep: Sweep,
    },
    /// A sparse matrix times a dense one, beside your own kernels
    Spmm {
        #[command(flatten)]
        matrices: Matrices,
        /// How a row's entries are combined
        #[arg(long, value_delimiter = ',', default_value = "weighted")]
        reduce: Vec<Reduce>,
        /// A shared library whose SpMM to verify and time too; may be repeated. Its code is run
        #[arg(long, value_name = "FILE")]
        library: Vec<PathBuf>,
        #[command(flatten)]
        sweep: Sweep,
    },
    /// A dot product for each entry of a sparse matrix
    Sddmm {
        #[command(flatten)]
        matrices: Matrices,
        /// How many share the width
        #[arg(long, value_delimiter = ',', default_value = "1", value_name = "N")]
        heads: Vec<usize>,
        #[command(flatten)]
        sweep: Sweep,
    },
    /// Graph attention, forward and backward
    Attention {
        #[command(flatten)]
        matrices: Matrices,
        /// How many share the width
        #[arg(long, value_delimiter = ',', default_value = "4", value_name = "N")]
        heads: Vec<usize>,
        #[command(flatten)]
        sweep: Sweep,
    },
    /// Functions of each element of one or two arrays
    Pointwise {
        /// As the methods of a tensor are named
        #[arg(value_name = "OP", default_values = ["add", "relu", "exp", "tanh"])]
        ops: Vec<PointwiseOp>,
        /// The number of elements
        #[arg(long, value_delimiter = ',', default_value = "100000,30000000", value_name = "N")]
        size: Vec<usize>,
        #[command(flatten)]
        sweep: Sweep,
    },
    /// Print a stored run, or write it in another form
    Show {
        /// From --save or --json
        run: PathBuf,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Compare two stored runs
    Compare {
        /// From --save or --json
        old: PathBuf,
        /// Likewise
        new: PathBuf,
        /// Smaller changes count as none
        #[arg(long, default_value = "5", value_name = "PERCENT")]
        threshold: f64,
        /// Exit with an error if anything is slower
        #[arg(long)]
        check: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Sides {
    None,
    Left,
    Right,
    Both,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Reduce {
    /// The sum, with a value for each entry
    Weighted,
    /// The sum, without values
    Sum,
    /// The maximum
    Max,
}

fn parse_shape(text: &str) -> Result<[usize; 3], &'static str> {
    crate::parse_three(text, &['x', 'X', '×']).ok_or("give three sizes, such as 4096x256x64")
}

impl Bench {
    pub fn run(&self, threads: &[u16], json: bool, out: &mut dyn Write) -> Result<()> {
        let (run, outputs) = match &self.job {
            Job::Gemm { shapes, transpose, sweep } => {
                let case = |(&shape, &sides)| {
                    let transposed = match sides {
                        Sides::None => [false, false],
                        Sides::Left => [true, false],
                        Sides::Right => [false, true],
                        Sides::Both => [true, true],
                    };
                    Case::Gemm { shape, transposed }
                };
                let cases = Vec::from_iter(pairs(shapes, transpose).map(case));
                (sweep.start(threads, &[])?.time_all(&cases)?, &sweep.outputs)
            }
            Job::Pointwise { ops, size, sweep } => {
                let cases = pairs(ops, size).map(|(&op, &len)| Case::Pointwise { op, len });
                (sweep.start(threads, &[])?.time_all(&Vec::from_iter(cases))?, &sweep.outputs)
            }
            Job::Spmm { matrices, reduce, library, sweep } => {
                ensure!(
                    library.is_empty() || reduce.contains(&Reduce::Weighted),
                    "a --library is timed beside --reduce weighted; add that"
                );
                let mut timer = matrices.start(sweep, threads, library)?;
                library.iter().try_for_each(|path| add_library(&mut timer, path))?;
                let kernels = reduce.iter().map(|reduce| match reduce {
                    Reduce::Weighted => SparseKernel::Spmm,
                    Reduce::Sum => SparseKernel::SpmmSum,
                    Reduce::Max => SparseKernel::SpmmMax,
                });
                (matrices.time(timer, &Vec::from_iter(kernels))?, &sweep.outputs)
            }
            Job::Sddmm { matrices, heads, sweep } => {
                let kernels = heads.iter().map(|&heads| SparseKernel::Sddmm { heads });
                let timer = matrices.start(sweep, threads, &[])?;
                (matrices.time(timer, &Vec::from_iter(kernels))?, &sweep.outputs)
            }
            Job::Attention { matrices, heads, sweep } => {
                let kernels = heads.iter().flat_map(|&heads| {
                    [SparseKernel::Attention { heads }, SparseKernel::AttentionBackward { heads }]
                });
                let timer = matrices.start(sweep, threads, &[])?;
                (matrices.time(timer, &Vec::from_iter(kernels))?, &sweep.outputs)
            }
            Job::Show { run, outputs } => {
                outputs.check(&[run])?;
                (read_run(run)?, outputs)
            }
            Job::Compare { old, new, threshold, check } => {
                let (old, new) = (read_run(old)?, read_run(new)?);
                let comparison = old.compare(&new, threshold / 100.0)?;
                let slower = comparison.count(Verdict::Slower);
                // A closed pipe counts as success, and must not hide the verdict.
                let printed = print(&comparison, json, out).and_then(|()| Ok(out.flush()?));
                ensure!(!check || slower == 0, "{slower} of the records got slower");
                return printed;
            }
        };
        outputs.write(&run)?;
        print(&run, json, out)
    }
}

/// Each of `outer` with each of `inner`.
fn pairs<'a, A, B>(outer: &'a [A], inner: &'a [B]) -> impl Iterator<Item = (&'a A, &'a B)> {
    outer.iter().flat_map(move |one| inner.iter().map(move |other| (one, other)))
}

#[allow(unsafe_code, reason = "--library is there to run the user's code")]
fn add_library(timer: &mut Timer, path: &Path) -> Result<()> {
    // SAFETY: whoever names a library vouches for it, as for any program that they start.
    let custom = unsafe { CustomSpmm::load(path) }?;
    Ok(timer.bench.add_spmm(custom)?)
}

fn read_run(path: &Path) -> Result<Run> {
    let read = || {
        // PowerShell's `>` writes UTF-16.
        let decoded = DecodeReaderBytes::new(File::open(path)?);
        let text = std::io::read_to_string(decoded.take(LARGEST_RUN + 1))?;
        let megabytes = LARGEST_RUN / 1_000_000;
        ensure!(text.len() as u64 <= LARGEST_RUN, "it is past the limit of {megabytes} MB");
        Ok(Run::from_json(&text)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn print<T>(results: &T, json: bool, out: &mut dyn Write) -> Result<()>
where
    T: serde::Serialize + std::fmt::Display,
{
    Ok(if json { print_json(results, out) } else { write!(out, "{results}") }?)
}
