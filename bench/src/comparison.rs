//! Two runs, record by record.

use std::collections::HashMap;
use std::hash::Hash;

use serde::Serialize;

use crate::error::ensure;
use crate::{Record, Result, Run};

/// What changed between two runs. It displays as a table.
#[derive(Clone, Debug, Serialize)]
pub struct RunComparison<'a> {
    /// Of the old run and the new.
    pub cpus: [&'a str; 2],
    /// For each record of the new run that has a match.
    pub changes: Vec<Change<'a>>,
    /// Of the speed-ups.
    pub geometric_mean: f64,
    /// How many records of the old run and of the new have no match.
    pub unmatched: [usize; 2],
}

/// The same case and settings in two runs.
#[derive(Clone, Debug, Serialize)]
pub struct Change<'a> {
    /// As it was.
    pub old: &'a Record,
    /// As it is.
    pub new: &'a Record,
    /// The old median over the new.
    pub speedup: f64,
    /// Whether that is more than noise.
    pub verdict: Verdict,
}

/// A change counts if it is past the threshold, and the interquartile ranges do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "said of the new run")]
pub enum Verdict {
    Faster,
    Same,
    Slower,
}

impl Run {
    /// Pairs the records of this run with those of a `new` one that have the same case and settings.
    /// Medians within `threshold` of each other, such as 0.05 for 5%, count as the same.
    pub fn compare<'a>(&'a self, new: &'a Self, threshold: f64) -> Result<RunComparison<'a>> {
        ensure!(threshold >= 0.0, Invalid, "the threshold cannot be below 0");
        let mut waiting = HashMap::<_, Vec<_>>::new();
        self.records.iter().rev().for_each(|old| waiting.entry(key(old)).or_default().push(old));
        let pair = |new| Some(Change::new(waiting.get_mut(&key(new))?.pop()?, new, threshold));
        let changes = Vec::from_iter(new.records.iter().filter_map(pair));
        ensure!(!changes.is_empty(), Invalid, "the runs share no case with the same settings");
        let logarithms: f64 = changes.iter().map(|change| change.speedup.ln()).sum();
        Ok(RunComparison {
            cpus: [&self.cpu, &new.cpu],
            geometric_mean: (logarithms / changes.len() as f64).exp(),
            unmatched: [self, new].map(|run| run.records.len() - changes.len()),
            changes,
        })
    }
}

impl RunComparison<'_> {
    /// How many changes have this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.changes.iter().filter(|change| change.verdict == verdict).count()
    }
}

impl<'a> Change<'a> {
    fn new(old: &'a Record, new: &'a Record, threshold: f64) -> Self {
        let beats = |one: &Record, other: &Record| {
            one.median_seconds * (1.0 + threshold) < other.median_seconds
                && one.upper_quartile_seconds < other.lower_quartile_seconds
        };
        let verdict = match (beats(new, old), beats(old, new)) {
            (true, _) => Verdict::Faster,
            (_, true) => Verdict::Slower,
            _ => Verdict::Same,
        };
        Self { old, new, speedup: old.median_seconds / new.median_seconds, verdict }
    }
}

fn key(record: &Record) -> impl Hash + Eq {
    let Record { kernel, input, dtype, instruction_set, implementation, .. } = record;
    let Record { rows, columns, entries, width, heads, threads, cache, .. } = *record;
    let sizes = [rows, columns, entries, width, heads];
    ([kernel, input, dtype, instruction_set, implementation], sizes, threads, cache)
}
