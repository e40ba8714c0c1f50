//! One function's first derivatives: forward mode against differences, and reverse mode against
//! both.

use std::ops::Range;

use super::report::{Comparison, Element, Finding, Verdict};
use super::subject::Subject;
use super::{Checker, Mode};
use crate::Rng;

/// What the comparisons so far have shown.
#[derive(Default)]
pub(super) struct Evidence {
    pub verdict: Verdict,
    /// Of the verdict.
    pub finding: Option<Finding>,
    pub comparisons: Vec<Comparison>,
    /// Whether a small error in some element would have gone unseen.
    pub has_blind_spot: bool,
}

/// The comparison of one function, which may be a derivative of the user's.
pub(super) struct Comparer<'a, 'f> {
    pub checker: &'a Checker,
    pub subject: &'a Subject<'f>,
    /// Such as `vjp(f)`.
    pub label: &'a str,
    pub order: usize,
    pub rng: &'a mut Rng,
    pub evidence: &'a mut Evidence,
}

impl Comparer<'_, '_> {
    /// Compares the derivatives in each of `groups` of inputs.
    pub fn run(&mut self, groups: &[(String, Range<usize>)]) {
        match self.checker.mode {
            Mode::Full => self.compare_all(),
            Mode::Projections => self.compare_projections(groups),
        }
    }

    /// Whether to record, for each run of reverse mode. A derivative is made of ops whose recorded
    /// rules only the next order would use.
    pub fn reverse_rules(&self) -> &'static [bool] {
        if self.order == 1 || self.order < self.checker.order { &[false, true] } else { &[false] }
    }

    pub fn record(&mut self, input: &str, per: &'static str, elements: Vec<Element>) {
        let (function, input) = (self.label.to_owned(), input.to_owned());
        self.evidence.comparisons.push(Comparison { function, input, per, elements });
    }
}
