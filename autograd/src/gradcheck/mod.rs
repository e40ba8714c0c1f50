//! The gradient checker.
//!
//! It compares forward mode with finite differences, and reverse mode with both through the adjoint
//! identity, to any order. The step is chosen for each output element, with Richardson
//! extrapolation and an error estimate, so there is nothing to tune.
//!
//! ```
//! use backedge_autograd::gradcheck::{Checker, Verdict, gradcheck};
//! use backedge_autograd::{CustomOp, Pointwise, Tensor};
//!
//! let x = Tensor::from([0.5, -1.0, 2.0]);
//! Checker::new().order(3).check(|x| x[0].softmax(0).tanh(), &[x.clone()]).assert_passed();
//!
//! let square = CustomOp::new("square", |[x]| x * x, |[x], _, g| [2.0002 * x * g]);
//! let report = gradcheck(|x| square.apply([&(&x[0]).exp()]).sum(..), &[x]);
//! assert_eq!(report.verdict, Verdict::Fail);
//! assert_eq!(report.culprit.unwrap().op, "square");
//! ```

mod blame;
mod compare;
mod differences;
mod full;
mod judge;
mod ladder;
mod orders;
mod precision;
mod projections;
mod pursue;
mod report;
mod settings;
mod subject;
mod tableau;
mod trace;
mod vectors;

use std::cell::Cell;
use std::panic::Location;

use blame::first_anomaly;
pub use differences::{Estimate, Estimator, Scheme};
use precision::{in_f64, is_narrow, roundoff};
pub use report::{
    Comparison, Culprit, Element, Evaluations, Fault, Finding, Place, Report, Verdict,
};
pub use settings::{Checker, Mode};
pub(crate) use subject::Function;
use subject::{Direction, Subject};
use vectors::identical;

use crate::recording::Recording;
use crate::{DType, Tensor};

/// [`Checker::check`] with the defaults.
#[track_caller]
pub fn gradcheck(function: impl Fn(&[Tensor]) -> Tensor, inputs: &[Tensor]) -> Report {
    Checker::new().check(function, inputs)
}

impl Checker {
    /// Checks the derivatives of `function` in each of its floating-point `inputs`, tracked or not.
    /// A sparse one is checked in its stored values, and any others are passed as they are.
    ///
    /// A function that has a narrower type than `F64` anywhere is checked on a rerun with every op
    /// in `F64`, and its own gradients are then compared with that rerun's.
    #[track_caller]
    pub fn check(&self, function: impl Fn(&[Tensor]) -> Tensor, inputs: &[Tensor]) -> Report {
        let places: Vec<usize> =
            (0..inputs.len()).filter(|&place| inputs[place].dtype().is_float()).collect();
        assert!(!places.is_empty(), "gradcheck: no input is floating-point");
        let caller = Location::caller();
        let of_values = |values: &[Tensor]| {
            let mut inputs = inputs.to_vec();
            places.iter().zip(values).for_each(|(&place, values)| {
                inputs[place] = inputs[place].with_values(values.clone())
            });
            let output = function(&inputs).into_dense();
            assert!(
                output.dtype().is_float(),
                "gradcheck at {caller}: the result {} has no derivative",
                output.summary()
            );
            output
        };
        let values: Vec<_> = places.iter().map(|&place| inputs[place].values().detach()).collect();
        let checker = self.clone().names(places.iter().map(|&place| self.name(place)));

        let _recording = Recording::set(true);
        let mut report = checker.check_wide(&of_values, &values);
        if report.passed() && report.widened {
            checker.compare_precisions(&of_values, &values, &checker.names, &mut report);
        }
        report
    }

    /// Checks that `gradient` is the gradient of `function` at `x`, for code that has no tensors.
    /// It is a black box, and only its first order is checked.
    ///
    /// ```
    /// use backedge_autograd::gradcheck::Checker;
    ///
    /// let rosenbrock = |x: &[f64]| (1.0 - x[0]).powi(2) + 100.0 * (x[1] - x[0] * x[0]).powi(2);
    /// Checker::new().check_gradient(rosenbrock, &[-215.6, -88.0], &[-1.2, 1.0]).assert_passed();
    /// ```
    #[track_caller]
    pub fn check_gradient(
        &self,
        function: impl Fn(&[f64]) -> f64,
        gradient: &[f64],
        x: &[f64],
    ) -> Report {
        let lengths = (gradient.len(), x.len());
        assert!(
            lengths.0 == lengths.1,
            "gradcheck: a gradient of {} elements for {} inputs",
            lengths.0,
            lengths.1
        );
        let gradient = Tensor::from(gradient);
        let with_claim = |inputs: &[Tensor]| {
            let (value, gradient) =
                (Tensor::scalar(function(&inputs[0].to_vec())), gradient.clone());
            let claim = move |_: &[Tensor; 1], _: &Tensor, weight: &Tensor| [&gradient * weight];
            crate::CustomOp::new("the function", move |_| value.clone(), claim).apply([&inputs[0]])
        };
        let name = self.names.first().map_or("x", String::as_str);
        let report =
            self.clone().order(1).op_by_op(false).names([name]).check(with_claim, &[x.into()]);
        // There are no ops to settle what rounding hides.
        let mut elements = report.comparisons.iter().flat_map(|comparison| &comparison.elements);
        let is_hidden = |element: &Element| element.uncertainty > element.analytic.abs().max(1e-5);
        if report.passed() && !x.is_empty() && elements.all(is_hidden) {
            return Report { verdict: Verdict::Inconclusive, ..report };
        }
        report
    }

    /// Checks a function of dense floats in `F64`. There is a name for each input.
    fn check_wide(&self, function: &Function, inputs: &[Tensor]) -> Report {
        let counts = Cell::default();
        let subject = (!inputs.iter().any(is_narrow))
            .then(|| Subject::new(function, inputs, &self.names, &counts));
        if let Some(subject) = subject.filter(|own| roundoff(&own.output, &own.inputs) == 0.0) {
            return self.report_on(&subject);
        }
        let wide = Vec::from_iter(inputs.iter().map(|x| x.cast(DType::F64)));
        let report =
            in_f64(|| self.report_on(&Subject::new(function, &wide, &self.names, &counts)));
        Report { widened: true, ..report }
    }

    fn report_on(&self, subject: &Subject) -> Report {
        let evidence = self.compare(subject);
        let (verdict, finding, comparisons) =
            (evidence.verdict, evidence.finding, evidence.comparisons);
        let mut report =
            Report { verdict, order: self.order, finding, comparisons, ..Report::default() };
        report.not_finite = subject.values.iter().filter(|value| !value.is_finite()).count();
        if report.passed() && report.not_finite == subject.values.len().max(1) {
            (report.verdict, report.culprit) = (Verdict::Inconclusive, first_anomaly(subject));
        } else if !report.passed() && is_nondeterministic(subject) {
            (report.verdict, report.finding, report.nondeterministic) =
                (Verdict::Inconclusive, None, true);
        } else if self.op_by_op && (!report.passed() || evidence.has_blind_spot) {
            self.examine_ops(subject, &mut report);
        }
        Report { evaluations: subject.counts.get(), ..report }
    }
}

/// Tries a few times, since a random mask on a small tensor often repeats.
fn is_nondeterministic(subject: &Subject) -> bool {
    let again = || subject.at(&Direction { start: 0, values: Vec::new() }, 0.0);
    let first = again();
    (0..8).any(|_| !identical(&first, &again()))
}
