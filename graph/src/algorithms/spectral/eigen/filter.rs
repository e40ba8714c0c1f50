//! Improves estimates by the polynomials that grow fastest below an interval while staying within 1
//! on it: Zhou, Saad, Tiago and Chelikowsky, "Self-consistent-field calculations using
//! Chebyshev-filtered subspace iteration" (2006). Nearly all the time goes to sparse products.

use backedge_autograd::Tensor;

use super::Eigenpairs;
use super::basis::without;
use super::iteration::{Eigenproblem, LINE};

const FIRST_DEGREE: usize = 8;
/// The log of how far one direction may outgrow the others before they lose too many digits.
const SAFE_GROWTH: f64 = 15.0;
/// The log of how much a filter must favour the last wanted value over those that it damps.
const LEAST_GROWTH: f64 = 5.0;
/// A round that shrinks the worst residual by less than this needs a higher degree.
const GOOD_PROGRESS: f64 = 20.0;

/// Chooses each round's filter.
pub struct Filtering {
    top: f64,
    allowed_degree: usize,
    previous_worst: Option<f64>,
}

impl Filtering {
    pub fn new(problem: &Eigenproblem) -> Self {
        Self { top: problem.top, allowed_degree: FIRST_DEGREE, previous_worst: None }
    }

    /// A better block, and the products that it took, which are at most `budget`.
    pub fn improve(
        &mut self,
        problem: &Eigenproblem,
        pairs: Eigenpairs,
        budget: usize,
    ) -> (Tensor, usize) {
        let Eigenproblem { known, count, goal, .. } = *problem;
        let (Eigenpairs { values, vectors, residuals }, width) = (&pairs, pairs.values.len());
        let settled = residuals.iter().take_while(|&&residual| residual <= goal).count();
        let worst = problem.worst_residual(&pairs);
        let previous_worst = self.previous_worst.replace(worst);
        if previous_worst.is_some_and(|previous| worst * GOOD_PROGRESS > previous) {
            self.allowed_degree = self.allowed_degree.saturating_mul(2);
        }
        self.allowed_degree = self.allowed_degree.min(budget);

        // Before the first filter, the estimates say nothing about the low end.
        let lowest = previous_worst.map_or(problem.bottom, |_| values[settled]);
        let (last, highest) = (values[count - 1], values[width - 1]);
        if highest > self.top {
            self.top = highest + residuals[width - 1];
        }
        // A value that is repeated more often than the block is wide would sit on the cut.
        let least_share = (LEAST_GROWTH / (2.0 * self.allowed_degree as f64)).powi(2);
        let cut = highest.max(last + least_share.min(0.5) * (self.top - last));
        let filter = Filter { cut, top: self.top.max(cut + 1e-3 * (cut - lowest) + goal) };

        let to_finish = |i: usize| (4.0 * residuals[i] / goal).ln() / filter.rate(values[i]);
        let needed = (settled..count).map(to_finish).fold(0.0, f64::max);
        let safe = SAFE_GROWTH / filter.rate(lowest);
        let degree = (needed.min(safe).ceil() as usize).clamp(1, self.allowed_degree);

        let (done, active) =
            (vectors.narrow(1, 0, settled), vectors.narrow(1, settled, width - settled));
        let locked = Tensor::cat(&[known.clone(), done.clone()], 1);
        (Tensor::cat(&[done, filter.apply(problem, degree, active, &locked)], 1), degree)
    }
}

/// Damps the eigenvalues from `cut` to `top`.
struct Filter {
    cut: f64,
    top: f64,
}

impl Filter {
    /// The log of how much each degree multiplies an eigenvector of this value.
    fn rate(&self, value: f64) -> f64 {
        (1.0 + 2.0 * (self.cut - value).max(0.0) / (self.top - self.cut)).acosh()
    }

    /// The polynomial of the operator times the block, up to sign. The `locked` eigenvectors are
    /// removed whenever rounding could have let them grow back.
    fn apply(
        &self,
        problem: &Eigenproblem,
        degree: usize,
        block: Tensor,
        locked: &Tensor,
    ) -> Tensor {
        let (middle, radius) = (self.cut.midpoint(self.top), (self.top - self.cut) / 2.0);
        // T' = 2 x T - T_old. With the signs + + - - on successive terms it is an addition, which
        // the product does in place.
        let steps = [2.0, -2.0].map(|factor| problem.operator.shifted(middle, factor / radius));
        let period = ((SAFE_GROWTH / self.rate(problem.bottom)) as usize).max(1);
        let width = block.size(1);
        let block = block.pad(&[0, width.next_multiple_of(LINE) - width], 0.0).contiguous();
        let first = steps[0].times(&block) * 0.5;
        let mut terms = [block, first].map(|term| term.to_array());
        for done in 1..degree {
            if done % period == 0 {
                terms = terms.map(|term| without(locked, term.into()).to_array());
            }
            let [older, newer] = terms;
            let next = steps[done % 2].times_plus(&newer, Some(older));
            terms = [newer, next];
        }
        let [_, last] = terms;
        without(locked, last.into()).narrow(1, 0, width)
    }
}
