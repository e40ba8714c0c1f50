//! Determinants.

use backedge_kernels::Array;
use backedge_kernels::linalg::{self as kernels, Solver};

use super::rule::{MatrixRule, identity, per_matrix, square, undefined};
use super::systems::System;
use super::{Failure, LinalgError};
use crate::Tensor;
use crate::rules::{Inputs, Kept, Op, Sink, apply, sum_of};

/// The determinant. It is a polynomial, so it has every derivative at a singular matrix too.
#[track_caller]
pub fn det(a: &Tensor) -> Result<Tensor, LinalgError> {
    Ok(Det.apply(&square("det", a))?.like(a))
}

/// The determinant's sign, which is untracked, and the logarithm of its magnitude. Those of a
/// singular matrix are 0 and minus infinity, and the gradient there is not finite.
#[track_caller]
pub fn slogdet(a: &Tensor) -> Result<(Tensor, Tensor), LinalgError> {
    let wide = square("slogdet", a);
    let system = System::new(&wide, None)?;
    let [_, sign, _] = system.solver.determinants();
    Ok((Tensor::from(sign).like(a), LogDet(system).apply(&wide)?.like(a)))
}

/// The logarithm of the determinant, which must not be negative; see [`slogdet`].
#[track_caller]
pub fn logdet(a: &Tensor) -> Result<Tensor, LinalgError> {
    let (sign, logarithm) = slogdet(&square("logdet", a))?;
    match sign.to_vec::<f64>().into_iter().position(|sign| sign < 0.0) {
        Some(matrix) => Err(LinalgError { matrix, failure: Failure::NegativeDeterminant }),
        None => Ok(logarithm.like(a)),
    }
}

fn inner(a: &Tensor, b: &Tensor) -> Tensor {
    (a * b).sum([-2, -1])
}

#[derive(Clone)]
struct LogDet(System);

impl LogDet {
    fn slope(&self, a: &Tensor) -> Tensor {
        self.0.clone().divide(a, identity(a)).mt()
    }
}

impl MatrixRule for LogDet {
    const NAME: &'static str = "slogdet";

    fn evaluate(&mut self, a: &Tensor) -> Result<Tensor, LinalgError> {
        self.0.refresh(&a.array)?;
        let [.., logarithm] = self.0.solver.determinants();
        Ok(logarithm.into())
    }

    fn push(&self, a: &Tensor, _: &Tensor, tangent: Tensor) -> Tensor {
        inner(&self.slope(a), &tangent)
    }

    fn pull(&self, a: &Tensor, _: &Tensor, gradient: Tensor) -> Tensor {
        self.slope(a) * per_matrix(&gradient)
    }
}

#[derive(Clone)]
struct Det;

impl MatrixRule for Det {
    const NAME: &'static str = "det";

    fn evaluate(&mut self, a: &Tensor) -> Result<Tensor, LinalgError> {
        let [value, ..] = Solver::lu(&a.array)?.determinants();
        Ok(value.into())
    }

    fn push(&self, a: &Tensor, _: &Tensor, tangent: Tensor) -> Tensor {
        inner(&Cofactors::of(a), &tangent)
    }

    fn pull(&self, a: &Tensor, _: &Tensor, gradient: Tensor) -> Tensor {
        Cofactors::of(a) * per_matrix(&gradient)
    }
}

/// The gradient of the determinant of the first input, differentiated along each of the others.
/// Derivatives are symmetric in their directions, so each rule is this op again.
#[derive(Clone)]
struct Cofactors;

impl Cofactors {
    fn of(a: &Tensor) -> Tensor {
        apply(Self, [a.clone()])
    }

    /// The Jacobian in one input is its own transpose, so this serves both modes.
    fn chain(kept: &Kept, input: usize, seed: &Tensor) -> Tensor {
        let others = (0..kept.inputs()).filter(|&other| other == 0 || other != input);
        apply(Self, others.map(|other| kept.input(other)).chain([seed.clone()]))
    }
}

impl Op for Cofactors {
    fn name(&self) -> &'static str {
        "cofactors"
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        kernels::cofactors(&inputs[0], &inputs[1..]).unwrap_or_else(|_| undefined(&inputs[0]))
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        (0..kept.inputs())
            .for_each(|input| sink.give(input, || Self::chain(kept, input, &gradient)));
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let term =
            |(input, tangent): (usize, Option<Tensor>)| Some(Self::chain(kept, input, &tangent?));
        sum_of(tangents.into_iter().enumerate().map(term))
    }
}
