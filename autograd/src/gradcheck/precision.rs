//! Functions in `F32` and half precision, whose own differences are mostly rounding. Their rules
//! are checked on a rerun in `F64`, and their own gradients against that rerun's.

use std::ops::RangeInclusive;

use backedge_kernels::{bf16, f16};

use super::report::{Culprit, Fault, Finding, Place, Verdict};
use super::subject::Function;
use super::trace::Trace;
use super::vectors::largest;
use super::{Checker, Report};
use crate::dag::ops_between;
use crate::inspect::{Observer, Step, observe};
use crate::tensor::unravel;
use crate::{DType, Rng, Tensor, TensorId, jvp, no_grad, vjp};

/// Some thirty roundings of 1 in `F32`, which all narrow types compute in. A small slope is often a
/// difference from 1, as that of a confident prediction's loss is.
const BESIDE_ONE: f64 = 4e-6;

pub(super) fn is_narrow(x: &Tensor) -> bool {
    x.dtype().is_float() && x.dtype() != DType::F64
}

/// Runs `work` with every op and derivative rule in `F64`, whatever it captures or casts to.
pub(super) fn in_f64<R>(work: impl FnOnce() -> R) -> R {
    observe(Widener(None), work).0
}

/// Holds the operand of a cast in progress, which then stands for its result.
struct Widener(Option<Tensor>);

impl Observer for Widener {
    fn widens(&self) -> bool {
        true
    }

    fn begin(&mut self, step: &Step, operands: &[Tensor]) {
        self.0 = (step.op == "cast" && step.replay.is_some()).then(|| operands[0].clone());
    }

    fn alter(&mut self, _: &Step, _: usize, result: Tensor) -> Tensor {
        self.0
            .take()
            .filter(|_| is_narrow(&result))
            .map_or(result, |operand| operand.cast(DType::F64))
    }

    fn needs_whole_dag(&self) -> bool {
        true
    }
}

impl Checker {
    /// Compares the gradients of `function` in its own precision with those in `F64`. A gap is a
    /// failure if one op makes it alone, and otherwise rounding that has built up.
    pub(super) fn compare_precisions(
        &self,
        function: &Function,
        inputs: &[Tensor],
        names: &[String],
        report: &mut Report,
    ) {
        report.finding = self.precision_gap(function, inputs, names);
        if report.finding.is_none() {
            return;
        }
        let trace = Trace::new(function, inputs);
        report.culprit = trace.ops().filter(|_| self.op_by_op).find_map(|application| {
            let (operands, others): (Vec<_>, Vec<_>) =
                application.operands.iter().cloned().partition(|x| x.dtype().is_float());
            let names = Vec::from_iter((0..operands.len()).map(|place| format!("operand {place}")));
            let alone = |operands: &[Tensor]| application.replay(operands);
            let is_fair = others.is_empty() && is_in_range(&alone, &operands);
            let finding = is_fair.then(|| self.precision_gap(&alone, &operands, &names))??;
            Some(Culprit::new(&application.step, Fault::WrongDerivative, Some(finding)))
        });
        report.verdict =
            if report.culprit.is_some() { Verdict::Fail } else { Verdict::Inconclusive };
    }

    /// The worst element of a random gradient, if it is farther off than rounding explains.
    fn precision_gap(
        &self,
        function: &Function,
        inputs: &[Tensor],
        names: &[String],
    ) -> Option<Finding> {
        let own: Vec<_> = inputs.iter().map(|x| x.detach().requires_grad()).collect();
        let wide: Vec<_> =
            inputs.iter().map(|x| x.detach().cast(DType::F64).requires_grad()).collect();
        let (own_output, wide_output) = (function(&own), in_f64(|| function(&wide)));
        let rng = &mut Rng::new(self.seed);
        let cotangent =
            Tensor::rand(own_output.shape(), own_output.dtype(), rng).to(own_output.device()) + 0.5;
        let gradients = |output: &Tensor, inputs: &[Tensor], cotangent: &Tensor| {
            no_grad(|| vjp(output, &Vec::from_iter(inputs), cotangent))
        };
        let (narrowest, wide_cotangent) = (roundoff(&own_output, &own), cotangent.cast(DType::F64));
        let expected = in_f64(|| gradients(&wide_output, &wide, &wide_cotangent));
        let pairs = gradients(&own_output, &own, &cotangent).into_iter().zip(expected);
        pairs.enumerate().find_map(|(input, (found, expected))| {
            let range = normal_range(found.dtype());
            let (found, expected) = (found.to_vec::<f64>(), expected.to_vec::<f64>());
            // Rounding the output alone moves a slope that is computed from it by about this much.
            let from_output =
                largest(&wide_output.to_vec()) / largest(&wide[input].to_vec()).max(1.0);
            let size = largest(&expected) + from_output;
            let allowed = self.absolute.max(BESIDE_ONE) + self.relative.max(narrowest) * size;
            let miss = |i: usize| {
                let may_overflow =
                    found[i].is_infinite() && expected[i].abs() + allowed > *range.end();
                if expected[i].is_finite() && !may_overflow {
                    (found[i] - expected[i]).abs()
                } else {
                    0.0
                }
            };
            let position = (0..found.len()).max_by(|&a, &b| miss(a).total_cmp(&miss(b)))?;
            miss(position).total_cmp(&allowed).is_gt().then(|| {
                let unit = own[input].unit_like(position);
                let tangent = no_grad(|| jvp(&own_output, &[(&own[input], &unit)]));
                Finding {
                    function: format!("a weighted sum of f in {}", own[input].dtype()),
                    order: 1,
                    at: Place {
                        input: names[input].clone(),
                        element: unravel(position, own[input].shape()),
                    },
                    output: Vec::new(),
                    reverse: found[position],
                    forward: (tangent * &cotangent).sum(..).item(),
                    numerical: expected[position],
                    uncertainty: allowed,
                    step: 0.0,
                }
            })
        })
    }
}

/// The relative error allowed for the narrowest type between `inputs` and `output`: some hundred
/// roundings, or in half precision a dozen.
pub(super) fn roundoff(output: &Tensor, inputs: &[Tensor]) -> f64 {
    let sources = inputs.iter().filter_map(Tensor::id).collect();
    let ops = output.node().map(|root| ops_between(&sources, root, TensorId::FIRST));
    let inner = ops.iter().flatten().map(|(node, _)| node.dtype);
    let allowed = |dtype| match dtype {
        DType::BF16 => 5e-2,
        DType::F16 => 6e-3,
        DType::F32 => 2e-5,
        _ => 0.0,
    };
    inputs.iter().chain([output]).map(Tensor::dtype).chain(inner).map(allowed).fold(0.0, f64::max)
}

/// The magnitudes that `dtype` holds with all their digits.
fn normal_range(dtype: DType) -> RangeInclusive<f64> {
    match dtype {
        DType::F16 => f16::MIN_POSITIVE.into()..=f16::MAX.into(),
        DType::BF16 => bf16::MIN_POSITIVE.into()..=bf16::MAX.into(),
        DType::F32 => f32::MIN_POSITIVE.into()..=f32::MAX.into(),
        _ => f64::MIN_POSITIVE..=f64::MAX,
    }
}

/// Whether the values of `function` neither overflow nor underflow in its own type. A rule that
/// reads such a value is not to blame for it.
fn is_in_range(function: &Function, inputs: &[Tensor]) -> bool {
    let wide = Vec::from_iter(inputs.iter().map(|x| x.detach().cast(DType::F64)));
    let (range, values) = (normal_range(function(inputs).dtype()), in_f64(|| function(&wide)));
    values.to_vec::<f64>().iter().all(|value| !value.is_normal() || range.contains(&value.abs()))
}
