//! Judging claimed derivatives along a line, by differences at ever smaller steps.
//!
//! Each output element goes down the ladder until Richardson extrapolation confirms its claim. It
//! is contradicted only if three steps in a row agree on another value, and no step comes much
//! closer to the claim than that: rounding, fine structure and a nearby kink each spoil some steps,
//! but a wrong claim is wrong at all of them. The gap between the slopes on the two sides is judged
//! in the same way, against a claim of zero.

use super::differences::{Estimate, Estimator, Scheme};
use super::tableau::Series;
use super::vectors::power_of_two_below;

/// Each step is this many times the next. Powers of two keep `x + h v` exact.
const RATIO: f64 = 4.0;
/// Relative to the direction, whose elements are about as large as the input's.
pub(super) const FIRST_STEP: f64 = 1.0 / 256.0;
const LAST_STEP: f64 = f64::EPSILON * 4.0;
/// How many steps above the first are tried for an element that rounding hides.
const LARGER_STEPS: usize = 12;
/// The relative rounding error that a value is taken to have at the least.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// A contradiction must exceed its own error by this factor.
pub(super) const MARGIN: f64 = 16.0;
/// A relative error that a check must be able to see for its agreement to say enough.
pub(super) const RESOLUTION: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Agrees,
    Disagrees,
    Kink,
    Unknown,
    /// The value is NaN or infinite, and stays so.
    Absent,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Judgement {
    pub outcome: Outcome,
    /// If it agrees, the error covers its distance from the claim.
    pub estimate: Estimate,
    pub step: f64,
    /// The longest step that left the value as it was, or 0.
    pub stuck_at: f64,
    /// As in the [`Line`].
    unit: f64,
}

/// The function along a line, and what is claimed of it.
pub(super) struct Line<'a> {
    pub at: &'a dyn Fn(f64) -> Vec<f64>,
    pub values: &'a [f64],
    pub claims: &'a [f64],
    /// The rounding errors of each value and claim, if they are known.
    pub noise: &'a [[f64; 2]],
    /// What a claim is if the function moves as its input does. An error beside a claim of zero is
    /// measured against this.
    pub unit: f64,
    /// How far a claim may be off.
    pub tolerance: &'a dyn Fn(f64) -> f64,
}

impl Line<'_> {
    /// Judges each claim by adaptive differences. If rounding calls for it, steps grow until an
    /// input moves by a quarter of itself, or of 1.
    pub fn descend(&self, scheme: Scheme) -> Vec<Judgement> {
        let steps = |first: f64| std::iter::successors(Some(first), |step| Some(step / RATIO));
        // Most entries of a large Jacobian are plain zeros, and need no tableau.
        let first = self.around(scheme, FIRST_STEP);
        let flat = |&value: &f64| {
            let estimate = Estimate { value: 0.0, error: rounding(value, 0.0) / FIRST_STEP };
            let outcome = if value.is_finite() { Outcome::Agrees } else { Outcome::Absent };
            Judgement { outcome, estimate, step: FIRST_STEP, stuck_at: 0.0, unit: self.unit }
        };
        let mut judgements: Vec<_> = self.values.iter().map(flat).collect();
        let is_flat = |i: usize| {
            let stays = first.iter().all(|side| side[i] == self.values[i]);
            self.claims[i] == 0.0 && stays && judgements[i].settles(0.0)
        };
        let moving: Vec<usize> = (0..self.values.len()).filter(|&i| !is_flat(i)).collect();
        let smaller = steps(FIRST_STEP / RATIO).take_while(|&step| step >= LAST_STEP);
        let rungs = [(FIRST_STEP, first)]
            .into_iter()
            .chain(smaller.map(|step| (step, self.around(scheme, step))));
        let mut descents = self.walk(scheme, rungs, &moving);
        for (&i, descent) in moving.iter().zip(&descents) {
            judgements[i] = self.conclude(scheme, i, descent);
        }

        let is_hidden = |&(_, &i): &(usize, &usize)| {
            // A function that levels off would bear out any claim of zero at large steps.
            let (found, claim) = (judgements[i], self.claims[i]);
            let is_refuted = claim == 0.0 && found.outcome == Outcome::Disagrees;
            found.outcome != Outcome::Kink && !is_refuted && !found.settles(claim)
        };
        let (places, hidden): (Vec<usize>, Vec<usize>) =
            moving.iter().enumerate().filter(is_hidden).unzip();
        let largest = power_of_two_below(self.unit.recip()) / 4.0;
        let larger = steps(largest).take_while(|&step| step >= FIRST_STEP).take(LARGER_STEPS);
        let coarse =
            self.walk(scheme, larger.map(|step| (step, self.around(scheme, step))), &hidden);
        for ((place, i), coarse) in places.into_iter().zip(hidden).zip(coarse) {
            // A kink that only large steps reach is none of this point's business.
            if coarse.bend.contradiction(0.0).is_none() {
                descents[place].slope.merge(&coarse.slope, self.claims[i]);
                judgements[i] = self.conclude(scheme, i, &descents[place]);
            }
        }
        judgements
    }

    /// Judges each claim by someone else's estimate.
    pub fn consult(&self, estimator: &dyn Estimator) -> Vec<Judgement> {
        let estimates = estimator.estimate(self.at);
        let count = self.claims.len();
        assert!(
            estimates.len() == count,
            "gradcheck: {} estimates for {count} outputs",
            estimates.len()
        );
        let judge = |(i, estimate): (usize, Estimate)| {
            let (miss, allowed) = ((estimate.value - self.claims[i]).abs(), self.allowed(i));
            let is_sharp = estimate.error <= 0.01 * estimate.value.abs();
            let outcome = match estimate.value + estimate.error {
                _ if !self.values[i].is_finite() => Outcome::Absent,
                sum if !sum.is_finite() => Outcome::Unknown,
                _ if miss <= allowed => Outcome::Agrees,
                _ if miss <= allowed + 4.0 * estimate.error
                    && (is_sharp || self.claims[i] == 0.0) =>
                {
                    Outcome::Agrees
                }
                _ if miss <= allowed + 4.0 * estimate.error => Outcome::Unknown,
                _ => Outcome::Disagrees,
            };
            let error =
                if outcome == Outcome::Agrees { estimate.error.max(miss) } else { estimate.error };
            Judgement {
                stuck_at: 0.0,
                outcome,
                estimate: Estimate { error, ..estimate },
                step: FIRST_STEP,
                unit: self.unit,
            }
        };
        estimates.into_iter().enumerate().map(judge).collect()
    }

    /// The values behind and ahead.
    fn around(&self, scheme: Scheme, step: f64) -> [Vec<f64>; 2] {
        let (ahead, behind) = scheme.reach();
        [-behind, ahead]
            .map(|steps| if steps == 0.0 { self.values.to_vec() } else { (self.at)(steps * step) })
    }

    /// Takes `rungs`, each a step and the values around, until all the `outputs` are settled.
    fn walk(
        &self,
        scheme: Scheme,
        mut rungs: impl Iterator<Item = (f64, [Vec<f64>; 2])>,
        outputs: &[usize],
    ) -> Vec<Descent> {
        let (mut descents, mut open) =
            (vec![Descent::NEW; outputs.len()], Vec::from_iter(0..outputs.len()));
        while !open.is_empty()
            && let Some((step, [before, after])) = rungs.next()
        {
            open.retain(|&place| {
                let i = outputs[place];
                let (points, claim) = ([before[i], self.values[i], after[i]], self.claims[i]);
                let rounding = rounding(before[i].abs().max(after[i].abs()), claim)
                    .max(4.0 * self.noise(i)[0]);
                !descents[place].take(scheme, step, points, rounding, claim, self.allowed(i))
            });
        }
        descents
    }

    fn noise(&self, i: usize) -> [f64; 2] {
        self.noise.get(i).copied().unwrap_or_default()
    }

    fn allowed(&self, i: usize) -> f64 {
        (self.tolerance)(self.claims[i]) + MARGIN * self.noise(i)[1]
    }

    fn conclude(&self, scheme: Scheme, i: usize, descent: &Descent) -> Judgement {
        let (Descent { slope, bend, is_absent, is_at_edge, .. }, claim) = (descent, self.claims[i]);
        let is_smooth = scheme != Scheme::Central || bend.confirms(0.0, claim);
        let (outcome, (estimate, step)) = match slope.contradiction(claim) {
            _ if *is_absent => (Outcome::Absent, slope.closest),
            _ if bend.contradiction(0.0).is_some() => {
                (Outcome::Kink, slope.against.unwrap_or(slope.closest))
            }
            Some(against) if is_smooth => (Outcome::Disagrees, against),
            None if is_smooth && slope.confirms(claim, claim) => (Outcome::Agrees, slope.closest),
            _ if *is_at_edge || slope.diverges() || bend.diverges() => {
                (Outcome::Kink, slope.closest)
            }
            _ => (Outcome::Unknown, slope.closest),
        };
        Judgement { outcome, estimate, step, stuck_at: descent.stuck_at, unit: self.unit }
    }
}

impl Judgement {
    /// Whether it agrees, closely enough for a small error to have shown.
    pub fn settles(&self, claim: f64) -> bool {
        let is_sharp =
            self.estimate.error <= RESOLUTION * if claim == 0.0 { self.unit } else { claim.abs() };
        self.outcome == Outcome::Absent || self.outcome == Outcome::Agrees && is_sharp
    }
}

/// What the steps so far say of one output element.
#[derive(Clone)]
struct Descent {
    slope: Series,
    /// The slope ahead less the slope behind.
    bend: Series,
    is_absent: bool,
    /// Whether the last step had a finite value on one side only.
    is_at_edge: bool,
    stuck_at: f64,
}

impl Descent {
    const NEW: Self = Self {
        slope: Series::NEW,
        bend: Series::NEW,
        is_absent: false,
        is_at_edge: false,
        stuck_at: 0.0,
    };

    /// Takes in the values around the point, and says whether that settles the element.
    fn take(
        &mut self,
        scheme: Scheme,
        step: f64,
        [before, value, after]: [f64; 3],
        rounding: f64,
        claim: f64,
        tolerance: f64,
    ) -> bool {
        if !value.is_finite() {
            self.is_absent = [before, after]
                .iter()
                .all(|side| side.to_bits() == value.to_bits() || side.is_nan() && value.is_nan());
            return self.is_absent;
        }
        self.is_at_edge = before.is_finite() != after.is_finite();
        if before == after {
            self.stuck_at = self.stuck_at.max(step);
        }
        let is_central = scheme == Scheme::Central;
        let (ahead, behind) = ((after - value) / step, (value - before) / step);
        let slope = if is_central { 0.5 * ahead + 0.5 * behind } else { ahead + behind };
        let noise = rounding / step;
        let gains =
            if is_central { [RATIO.powi(2), RATIO.powi(4)] } else { [RATIO, RATIO.powi(2)] };
        self.slope.take(Estimate { value: slope, error: noise }, step, gains, claim, tolerance);
        if is_central {
            // Once the slope is confirmed, a bend too small to have disturbed it is of no interest.
            let tolerance = if self.slope.is_settled {
                tolerance.max(RESOLUTION * claim.abs())
            } else {
                tolerance
            };
            let bend = Estimate { value: ahead - behind, error: 2.0 * noise };
            self.bend.take(bend, step, [RATIO, RATIO.powi(3)], 0.0, tolerance);
        }
        self.slope.is_settled && (self.bend.is_settled || !is_central)
    }
}

/// The least error of a value. The inputs are rounded too, which moves it by the slope times as
/// much.
pub(super) fn rounding(value: f64, slope: f64) -> f64 {
    ROUNDING
        * value.abs().max(if slope.is_finite() { slope.abs() } else { 0.0 }).max(f64::MIN_POSITIVE)
}
