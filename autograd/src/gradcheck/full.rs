//! Comparing every entry of the Jacobian.

use super::compare::Comparer;
use super::judge::worst;
use super::ladder::Outcome;
use super::report::{Element, Verdict};
use super::vectors::one_hot;

/// Reverse mode's Jacobian, row by row, and whether its rules were recorded.
type Jacobian = (bool, Vec<Vec<f64>>);

impl Comparer<'_, '_> {
    /// Compares a column for each input element, until one fails.
    pub(super) fn compare_all(&mut self) {
        let (subject, outputs) = (self.subject, self.subject.values.len());
        if outputs == 0 {
            return;
        }
        let jacobian = |&recorded: &bool| {
            let row = |output| subject.reverse(&one_hot(outputs, output), recorded);
            (recorded, (0..outputs).map(row).collect())
        };
        let reverse: Vec<Jacobian> = self.reverse_rules().iter().map(jacobian).collect();
        for (name, span) in subject.names.iter().zip(&subject.spans) {
            let mut elements = Vec::new();
            for position in span.clone() {
                elements.extend(self.compare_column(position, &reverse));
                if self.evidence.verdict == Verdict::Fail {
                    return self.record(name, "input", elements);
                }
            }
            self.record(name, "input", elements);
        }
    }

    /// Compares the derivatives in the input element at `position`, and gives the worst of them.
    fn compare_column(&mut self, position: usize, reverse: &[Jacobian]) -> Option<Element> {
        let direction = self.direction(position..position + 1);
        let (claims, scale) = (self.subject.forward(&direction), direction.values[0]);
        let tolerance = self.tolerance(&direction, 1);
        let judgements = self.judge_forward(&direction, &claims, &tolerance);

        let is_whole = judgements.iter().all(|found| found.outcome == Outcome::Agrees);
        let mut suspects = Vec::from_iter(worst(&judgements).map(|output| (output, false)));
        for (output, (found, &claim)) in judgements.iter().zip(&claims).enumerate() {
            self.evidence.has_blind_spot |= !found.settles(claim);
            let differs = |(_, rows): &&Jacobian| {
                let gap = (rows[output][position] * scale - claim).abs();
                gap > tolerance(claim) + 4.0 * found.estimate.error || gap.is_nan() && is_whole
            };
            if found.outcome == Outcome::Agrees {
                suspects
                    .extend(reverse.iter().find(differs).map(|&(recorded, _)| (output, recorded)));
            }
        }
        for (output, recorded) in suspects.into_iter().take(2) {
            self.entry(&direction, output, recorded, Verdict::Pass);
        }
        let column =
            claims.iter().zip(&judgements).map(|(&claim, found)| Element::new(claim, found, scale));
        column.max_by(|a, b| a.error().total_cmp(&b.error()))
    }
}
