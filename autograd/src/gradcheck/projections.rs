//! Comparing the Jacobian's products with random vectors.

use std::ops::Range;

use super::compare::Comparer;
use super::judge::worst;
use super::ladder::{Judgement, Outcome, RESOLUTION};
use super::report::{Element, Verdict};
use super::subject::Direction;
use super::vectors::{dot, largest, median, power_of_two_below};

impl Comparer<'_, '_> {
    /// Compares along random directions in each of `groups` of inputs, until one fails.
    pub(super) fn compare_projections(&mut self, groups: &[(String, Range<usize>)]) {
        if self.subject.values.is_empty() {
            return;
        }
        for (name, range) in groups.iter().filter(|(_, range)| !range.is_empty()) {
            for _ in 0..self.checker.projections {
                let direction = self.direction(range.clone());
                let faint = self.project(name, &direction);
                // Inside the DAG each op gets a direction of its own, which serves better.
                if let Some(faint) = faint.filter(|_| !self.checker.op_by_op) {
                    self.try_for_failure(name, faint);
                }
                if self.evidence.verdict == Verdict::Fail {
                    return;
                }
            }
        }
    }

    /// Compares along `direction`. If some inputs had too little say in it, gives one for those
    /// alone.
    fn project(&mut self, name: &str, direction: &Direction) -> Option<Direction> {
        let claims = self.subject.forward(direction);
        let tolerance = self.tolerance(direction, direction.count().max(claims.len()));
        let judgements = self.judge_forward(direction, &claims, &tolerance);
        let elements =
            claims.iter().zip(&judgements).map(|(&claim, found)| Element::new(claim, found, 1.0));
        self.record(name, "output", elements.collect());
        self.evidence.has_blind_spot |=
            !judgements.iter().zip(&claims).all(|(found, &claim)| found.settles(claim));
        if let Some(output) = worst(&judgements) {
            self.pursue(direction, output, &judgements[output]);
        }
        if self.evidence.verdict == Verdict::Fail {
            return None;
        }

        let (weights, bound) = self.weigh(&judgements, &claims, &tolerance);
        // The adjoint identity: <u, J v> = <J' u, v>.
        let is_whole = weights.iter().all(|&weight| weight != 0.0);
        let mut slopes = Vec::new();
        for &recorded in self.reverse_rules() {
            let gradient = self.subject.reverse(&weights, recorded);
            // An output that has no derivative can put NaN in the gradient even with no weight. The
            // other inputs are still compared.
            let clean = direction.without_non_finite(&gradient).filter(|_| !is_whole);
            self.evidence.has_blind_spot |= clean.is_some();
            let projection = match &clean {
                Some(clean) => dot(&weights, &self.subject.forward(clean)),
                None => dot(&weights, &claims),
            };
            let direction = clean.as_ref().unwrap_or(direction);
            let pairs = gradient[direction.range()].iter().zip(&direction.values);
            let terms = Vec::from_iter(pairs.map(|(g, &v)| if v == 0.0 { 0.0 } else { g * v }));
            let rounding = 16.0 * f64::EPSILON * terms.iter().map(|term| term.abs()).sum::<f64>();
            let gap = (terms.iter().sum::<f64>() - projection).abs();
            let noise = || {
                self.subject.noise(&[terms.iter().sum()], |subject, factor| {
                    vec![dot(
                        &direction.values,
                        &subject.reverse_again(&weights, recorded, factor)[direction.range()],
                    )]
                })[0]
            };
            if gap > bound + rounding && gap > bound + 16.0 * noise()
                || !gap.is_finite() && is_whole
            {
                // One mode may keep a change that the other loses, as the values do.
                let stuck = weights
                    .iter()
                    .zip(&judgements)
                    .filter(|(_, found)| found.estimate.value == 0.0);
                let is_faint = gap
                    <= stuck.map(|(weight, _)| weight.abs()).sum::<f64>() * self.subject.absorbed();
                self.evidence.has_blind_spot = true;
                let at_least = if is_faint { Verdict::Pass } else { Verdict::Inconclusive };
                self.pursue_adjoint(direction, &weights, &gradient, recorded, at_least);
                return None;
            }
            slopes = gradient;
        }
        self.faint_part(direction, &slopes[direction.range()], bound)
    }

    /// A random weight for each output, the larger the better its claim is known, and how far off
    /// the weighted sum of the claims may then be.
    fn weigh(
        &mut self,
        judgements: &[Judgement],
        claims: &[f64],
        tolerance: &dyn Fn(f64) -> f64,
    ) -> (Vec<f64>, f64) {
        let allowances: Vec<f64> = (judgements.iter().zip(claims))
            .map(|(found, &claim)| {
                if found.outcome == Outcome::Agrees {
                    tolerance(claim) + found.estimate.error
                } else {
                    f64::NAN
                }
            })
            .collect();
        let typical = median(
            allowances
                .iter()
                .zip(claims)
                .map(|(&allowed, &claim)| if claim == 0.0 { 0.0 } else { allowed }),
        );
        let weights: Vec<f64> = (allowances.iter().zip(claims))
            .map(|(&allowed, &claim)| match allowed {
                _ if allowed.is_nan() => 0.0,
                _ if claim == 0.0 => self.unit() * (typical / allowed).min(1.0),
                _ => self.unit() * (typical / allowed).clamp(1e-100, 1e100),
            })
            .collect();
        let spread = weights.iter().zip(&allowances).filter(|(weight, _)| **weight != 0.0);
        let bound = 4.0
            * typical
            * spread
                .map(|(weight, allowed)| (weight * allowed / typical).powi(2))
                .sum::<f64>()
                .sqrt();
        (weights, bound)
    }

    /// The inputs whose terms in a projection with these `slopes` could be a little wrong within
    /// its `bound`, each lengthened towards the largest term. A slope of zero counts as a usual
    /// one.
    fn faint_part(
        &mut self,
        direction: &Direction,
        slopes: &[f64],
        bound: f64,
    ) -> Option<Direction> {
        let usual = median(slopes.iter().copied());
        let term = |(&slope, v): (&f64, &f64)| (if slope == 0.0 { usual } else { slope } * v).abs();
        let terms = Vec::from_iter(slopes.iter().zip(&direction.values).map(term));
        let longest = largest(&terms);
        let lengthened = |((&v, &term), x): ((&f64, &f64), &f64)| match v != 0.0
            && term * RESOLUTION < bound
        {
            true => {
                v * power_of_two_below((longest / term).min(x.abs().max(1.0) / v.abs()).max(1.0))
            }
            false => 0.0,
        };
        let values =
            direction.values.iter().zip(&terms).zip(&self.subject.point[direction.range()]);
        let faint = Direction { start: direction.start, values: values.map(lengthened).collect() };
        self.evidence.has_blind_spot |= faint.count() > 0;
        (faint.count() > 0).then_some(faint)
    }

    /// Projections on ever fainter inputs. Their long steps may reach kinks that are none of this
    /// point's business.
    fn try_for_failure(&mut self, name: &str, mut direction: Direction) {
        const MOST_ROUNDS: usize = 4;
        let before = (self.evidence.verdict, self.evidence.finding.clone());
        for _ in 0..MOST_ROUNDS {
            let fainter =
                self.project(name, &direction).filter(|part| part.count() < direction.count());
            let Some(fainter) = fainter else { break };
            direction = fainter;
        }
        if self.evidence.verdict != Verdict::Fail {
            (self.evidence.verdict, self.evidence.finding) = before;
        }
    }
}
