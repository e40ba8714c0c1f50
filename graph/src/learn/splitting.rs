//! How a problem's items are divided among training, validation and test.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::dataset::PART_NAMES;
use crate::error::{ensure, refuse};
use crate::{Features, Problem, Result, Split, Targets, Task};

/// A part of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// What the model learns from.
    Training,
    /// What an epoch is selected on.
    Validation,
    /// What the selected model is scored on.
    Test,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PART_NAMES[*self as usize])
    }
}

/// How items are divided among training, validation and test.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Splitting {
    /// As the data says.
    Given,
    /// In these shares, with the earliest items for training and the latest for the test.
    Chronological([f64; 3]),
    /// In these shares of each class, anew for each seed.
    Random([f64; 3]),
    /// Cross-validation: each of so many folds is the test once, and another is the validation.
    Folds(usize),
}

impl Splitting {
    /// The data's own split, or else [by shares](Self::by_shares): 60, 20 and 20 for nodes; 85, 5
    /// and 10 for links; 80, 10 and 10 for graphs.
    pub fn for_problem(problem: &Problem) -> Self {
        let shares = match problem.task {
            _ if problem.split.is_some() => return Self::Given,
            Task::Node => [60.0, 20.0, 20.0],
            Task::Link => [85.0, 5.0, 10.0],
            Task::Graph => [80.0, 10.0, 10.0],
        };
        Self::by_shares(shares, problem)
    }

    /// Chronological if the data has times, and otherwise random.
    pub fn by_shares(shares: [f64; 3], problem: &Problem) -> Self {
        if problem.times.is_some() { Self::Chronological(shares) } else { Self::Random(shares) }
    }

    /// Whether nodes without a training link are left out of the held-out links and of all
    /// negatives. So it is if links are split by time and the nodes have no features: newcomers may
    /// then have most of the later links, and a model knows nothing of them.
    pub fn leaves_out_newcomers(self, problem: &Problem) -> bool {
        problem.task == Task::Link
            && matches!((self, &problem.features), (Self::Chronological(_), Features::None))
    }

    pub(super) fn folds(self) -> usize {
        if let Self::Folds(folds) = self { folds } else { 1 }
    }

    /// Of nodes or graphs.
    pub(super) fn divide(self, problem: &Problem, seed: u64, fold: usize) -> Result<Split> {
        let targets = targets(problem)?;
        let split = match self {
            Self::Given => given_split(problem)?.clone(),
            Self::Chronological(shares) => Split::chronological(targets, times(problem)?, shares)?,
            Self::Random(shares) => Split::stratified(targets, shares, seed)?,
            Self::Folds(folds) => Split::fold(targets, fold, folds, seed)?,
        };
        ensure!(!split.train.is_empty(), "the split leaves nothing for training");
        Ok(split)
    }
}

pub(super) fn targets(problem: &Problem) -> Result<&Targets> {
    let Some(targets) = &problem.targets else {
        refuse!("the data has no labels; give a table of them, or choose the link task");
    };
    Ok(targets)
}

pub(super) fn given_split(problem: &Problem) -> Result<&Split> {
    let Some(split) = &problem.split else { refuse!("the data has no split of its own") };
    Ok(split)
}

pub(super) fn times(problem: &Problem) -> Result<&[f64]> {
    let Some(times) = &problem.times else { refuse!("a chronological split needs times") };
    Ok(times)
}
