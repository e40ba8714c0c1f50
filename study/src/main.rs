//! The command line of the study. `study/run` drives it.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use backedge_autograd::check::Samples;
use backedge_autograd::gradcheck::{self, Checker, Mode};
use backedge_autograd::interop::write_atomically;
use backedge_autograd::{Tensor, jvp, vjp};
use backedge_study::{
    Case, Corpus, DEVELOPMENT_SEED, Outcome, Verdict, Verdicts, mutants, mutation_table, table,
};
use clap::{Parser, ValueEnum};
use cpu_time::ProcessTime;
use serde::Serialize;
use serde_json::{Value, json};

/// Scores gradient checkers on planted derivative bugs and awkward functions.
#[derive(Parser)]
enum Command {
    /// Writes the corpus that a seed selects
    Generate {
        corpus: PathBuf,
        #[arg(long, default_value_t = DEVELOPMENT_SEED)]
        seed: u64,
    },
    /// Runs Backedge's checker on every case, and writes its verdicts
    Check {
        corpus: PathBuf,
        verdicts: PathBuf,
        #[arg(long)]
        mode: Option<Forced>,
    },
    /// Prints the programs of some cases, and the reports of Backedge's checker on them
    Report {
        corpus: PathBuf,
        /// Ids such as `sign/7`, or whole families such as `sign`
        #[arg(required = true)]
        cases: Vec<String>,
        #[arg(long)]
        mode: Option<Forced>,
    },
    /// Writes each case's values and derivatives, to compare another implementation with
    Derivatives { corpus: PathBuf, output: PathBuf },
    /// Prints one table of any checkers' verdicts
    Score {
        corpus: PathBuf,
        #[arg(required = true)]
        verdicts: Vec<PathBuf>,
    },
    /// Lists the misses and false alarms among a checker's verdicts
    Misses { corpus: PathBuf, verdicts: PathBuf },
    /// Spoils each of Backedge's own derivative rules, and prints how many its harness catches
    Mutate,
}

/// A mode for the checker to use, instead of the one that it would choose.
#[derive(Clone, Copy, ValueEnum)]
enum Forced {
    Full,
    /// Without checking ops alone, which the peers cannot do
    Opaque,
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    match Command::parse() {
        Command::Generate { corpus, seed } => write(&corpus, &Corpus::generate(seed))?,
        Command::Check { corpus, verdicts, mode } => {
            let Corpus { seed, cases, .. } = read(&corpus, Corpus::from_json)?;
            let (name, checker) = checker(mode);
            let cases = cases.iter().map(|case| (case.id.clone(), check(&checker, case))).collect();
            write(&verdicts, &Verdicts { checker: name.into(), seed, cases })?;
        }
        Command::Report { corpus, cases, mode } => {
            let (corpus, (_, checker)) = (read(&corpus, Corpus::from_json)?, checker(mode));
            for name in &cases {
                let is_named = |case: &&Case| case.id == *name || case.family.name() == name;
                let chosen: Vec<_> = corpus.cases.iter().filter(is_named).collect();
                ensure!(!chosen.is_empty(), "there is no case or family `{name}`");
                for Case { id, truth, program, .. } in chosen {
                    let report = checker.check(program.function(), &program.inputs());
                    println!("{id}: {truth:?}\n{program}{report}\n");
                }
            }
        }
        Command::Derivatives { corpus, output } => {
            let cases = read(&corpus, Corpus::from_json)?.cases;
            let entries = cases.iter().map(|case| (case.id.clone(), derivatives(case)));
            write(&output, &entries.collect::<Value>())?;
        }
        Command::Score { corpus, verdicts } => {
            let checkers: Result<Vec<_>> =
                verdicts.iter().map(|path| read_verdicts(path)).collect();
            print!("{}", table(&read(&corpus, Corpus::from_json)?, &checkers?)?);
        }
        Command::Mutate => {
            let draws = Vec::from_iter((0..4).map(Samples::built_in));
            println!("{}", mutation_table(&mutants(draws.iter().flat_map(Samples::list))));
        }
        Command::Misses { corpus, verdicts } => {
            let corpus = read(&corpus, Corpus::from_json)?;
            let outcomes = read_verdicts(&verdicts)?.outcomes(&corpus)?;
            for (Case { id, truth, .. }, outcome) in corpus.cases.iter().zip(outcomes) {
                if outcome.verdict.is_wrong_for(*truth) {
                    println!("{id}: {truth:?}, but the verdict is {:?}", outcome.verdict);
                }
            }
        }
    }
    Ok(())
}

/// The checker, and the heading of its column.
fn checker(mode: Option<Forced>) -> (&'static str, Checker) {
    let checker = Checker::new().order(2);
    match mode {
        None => ("backedge", checker),
        Some(Forced::Full) => ("backedge-full", checker.mode(Mode::Full)),
        Some(Forced::Opaque) => ("backedge-opaque", checker.op_by_op(false)),
    }
}

fn check(checker: &Checker, case: &Case) -> Outcome {
    let (function, inputs) = (case.program.function(), case.program.inputs());
    let start = ProcessTime::now();
    let verdict = match catch_unwind(AssertUnwindSafe(|| checker.check(function, &inputs).verdict))
    {
        Ok(gradcheck::Verdict::Pass) => Verdict::Pass,
        Ok(gradcheck::Verdict::Fail) => Verdict::Fail,
        Ok(gradcheck::Verdict::Inconclusive) => Verdict::Inconclusive,
        Ok(gradcheck::Verdict::NotDifferentiable) => Verdict::NotDifferentiable,
        Err(_) => Verdict::Error,
    };
    Outcome { verdict, seconds: start.elapsed().as_secs_f64() }
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let parsed = fs::read_to_string(path).map_err(Into::into).and_then(|text| parse(&text));
    parsed.with_context(|| format!("cannot read {}", path.display()))
}

fn read_verdicts(path: &Path) -> Result<Verdicts> {
    read(path, |text| Ok(serde_json::from_str(text)?))
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, |file| Ok(serde_json::to_writer(file, value)?))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The result, its JVP, its VJP and the VJP of that. Element `i` of every tangent and cotangent is
/// `cos(i + 1)`.
fn derivatives(case: &Case) -> Value {
    let wave = |x: &Tensor| {
        let values: Vec<_> = (1..=x.numel()).map(|i| (i as f64).cos()).collect();
        Tensor::new(&values, x.shape())
    };
    let flat = |all: &[Tensor]| all.iter().map(Tensor::to_vec).collect::<Vec<Vec<f64>>>();
    let inputs: Vec<_> = case.program.inputs().into_iter().map(Tensor::requires_grad).collect();
    let (tangents, targets): (Vec<_>, Vec<_>) = inputs.iter().map(|x| (wave(x), x)).unzip();
    let result = case.program.function()(&inputs);
    let gradients = vjp(&result, &targets, &wave(&result));
    let terms = gradients.iter().zip(&tangents).map(|(g, t)| (g * t).sum(..));
    let slope = terms.fold(Tensor::scalar(0.0), |sum, term| sum + term);
    json!({
        "jvp": flat(&[jvp(&result, &inputs.iter().zip(&tangents).collect::<Vec<_>>())]),
        "value": flat(&[result]),
        "vjp": flat(&gradients),
        "hvp": flat(&vjp(&slope, &targets, &Tensor::scalar(1.0))),
    })
}
