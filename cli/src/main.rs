//! The `backedge` command: flags, progress and output around the library.

mod algo;
mod bench;
mod convert;
mod gradcheck;
mod info;
mod page;
mod predict;
mod problem;
mod ranks;
mod source;
mod table;
mod train;

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use backedge::kernels::{Device, DeviceError};
use backedge::nn::write_atomically;
use clap::{ArgAction, Parser, Subcommand};
use indicatif::ProgressStyle;

use crate::source::GraphFile;

/// Trains graph neural networks, predicts with them, and runs graph algorithms.
#[derive(Parser)]
#[command(name = "backedge", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object instead
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    /// Threads to compute on; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    #[arg(value_delimiter = ',', action = ArgAction::Set)]
    threads: Vec<u16>,
    /// Where to compute: cpu, cuda, or cuda:N for another GPU than the first
    #[arg(long, global = true, default_value = "cpu", value_parser = parse_device, display_order = 100)]
    device: Place,
}

#[derive(Subcommand)]
enum Command {
    /// Train a model of nodes, links or graphs, select on validation and report on test
    Train(Box<train::Train>),
    /// Print a saved model's predictions, as CSV
    Predict(Box<predict::Predict>),
    /// Run a graph algorithm, and print its result as CSV
    Algo(Box<algo::Algo>),
    /// Describe a graph or a data set
    Info(GraphFile),
    /// Write a graph or a data set in another format, or as a memory-mapped store
    Convert(Box<convert::Convert>),
    /// Check the derivatives of the built-in ops and layers
    Gradcheck(gradcheck::Gradcheck),
    /// Time a kernel on given shapes or matrices, against this machine's measured ceilings
    Bench(Box<bench::Bench>),
}

/// A device that has not been opened.
#[derive(Clone, Copy)]
enum Place {
    Cpu,
    Cuda(usize),
}

fn parse_device(name: &str) -> Result<Place, &'static str> {
    let name = name.to_lowercase();
    match (name.as_str(), name.strip_prefix("cuda:").map(str::parse)) {
        ("cpu", _) => Ok(Place::Cpu),
        ("cuda", _) => Ok(Place::Cuda(0)),
        (_, Some(Ok(index))) => Ok(Place::Cuda(index)),
        _ => Err("give cpu, cuda or cuda:N"),
    }
}

/// Exactly three numbers.
fn parse_three<T: FromStr>(text: &str, separators: &[char]) -> Option<[T; 3]> {
    let numbers = text.split(separators).map(|number| number.trim().parse().ok());
    numbers.collect::<Option<Vec<T>>>()?.try_into().ok()
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage_error(&error),
    };
    let Err(error) = run(cli) else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let place = ranks::rank().map(|rank| format!(" on rank {rank}")).unwrap_or_default();
    // In one write, or the lines of several ranks would mix.
    let _ = io::stderr().write_all(format!("error{place}: {error:#}\n").as_bytes());
    ExitCode::FAILURE
}

/// Like any other error, a mistake in the arguments takes two lines: the cause and the remedy.
fn usage_error(error: &clap::Error) -> ExitCode {
    let text = error.to_string();
    if !text.starts_with("error:") {
        // The help or the version.
        error.exit();
    }
    let mut paragraphs =
        text.split("\n\n").map(|lines| lines.split_whitespace().collect::<Vec<_>>().join(" "));
    let cause = paragraphs.next().unwrap_or_default();
    let tip = paragraphs.find(|paragraph| paragraph.starts_with("tip:"));
    note(format_args!("{cause}\n{}", tip.as_deref().unwrap_or("tip: see --help")));
    ExitCode::from(2)
}

fn run(cli: Cli) -> Result<()> {
    if matches!(
        cli.command,
        Command::Predict(_) | Command::Algo(_) | Command::Convert(_) | Command::Bench(_)
    ) {
        ranks::check_alone()?;
    }
    if matches!(cli.command, Command::Bench(_)) {
        ensure!(matches!(cli.device, Place::Cpu), "bench times the CPU; leave out --device");
    } else {
        ensure!(cli.threads.len() <= 1, "give one number for --threads; only bench takes several");
    }
    let device = match cli.device {
        Place::Cpu => Device::Cpu,
        Place::Cuda(index) => Device::cuda(index)?,
    };
    if let Some(&threads) = cli.threads.iter().max() {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    let mut out = io::BufWriter::new(io::stdout().lock());
    DeviceError::catch(|| match cli.command {
        Command::Train(train) => train.run(device, cli.json, &mut out),
        Command::Predict(predict) => predict.run(device, cli.json, &mut out),
        Command::Gradcheck(gradcheck) => gradcheck.run(device, cli.json, &mut out),
        Command::Algo(algo) => algo.run(device, cli.json, &mut out),
        Command::Info(file) => info::run(&file, cli.json, &mut out),
        Command::Convert(convert) => convert.run(cli.json, &mut out),
        Command::Bench(bench) => bench.run(&cli.threads, cli.json, &mut out),
    })??;
    Ok(out.flush()?)
}

/// Tells the user something, from the first rank. Unlike `eprintln!`, this survives a closed pipe.
fn note(message: std::fmt::Arguments) {
    if ranks::rank().is_none_or(|rank| rank == 0) {
        let _ = writeln!(io::stderr(), "{message}");
    }
}

fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

fn print_json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

fn write_csv(
    out: &mut dyn Write,
    rows: impl FnOnce(&mut csv::Writer<&mut dyn Write>) -> csv::Result<()>,
) -> io::Result<()> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    // `csv`'s own conversion hides the kind, by which a closed pipe is known.
    rows(&mut csv).map_err(|error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })?;
    csv.flush()
}

fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_atomically(path, write).with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses, before any work is done, an output that cannot be written or would replace an input.
fn check_output(path: &Path, inputs: &[&Path]) -> Result<()> {
    let (shown, full) = (path.display(), std::path::absolute(path)?);
    ensure!(
        full.parent().is_some_and(Path::is_dir),
        "cannot write {shown}: its folder does not exist"
    );
    if let Ok(existing) = path.canonicalize() {
        ensure!(existing.is_file(), "cannot write {shown}: it is not a regular file");
        let is_input =
            inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing));
        // `ind.NAME.PART`, which is read when its folder is named.
        let name = existing.file_name().unwrap_or_default().to_string_lossy();
        let is_planetoid = name.strip_prefix("ind.").is_some_and(|rest| rest.contains('.'));
        ensure!(
            !is_input && !is_planetoid,
            "{shown} is an input; choose another name for the output"
        );
    }
    Ok(())
}
