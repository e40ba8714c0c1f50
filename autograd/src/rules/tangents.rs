//! Reading what [`Op::jvp`](super::Op::jvp) is given: a tangent or `None` for each input, and not
//! `None` for all.

use crate::Tensor;

/// The tangent of an op that has one input.
pub(crate) fn only_tangent(mut tangents: Vec<Option<Tensor>>) -> Tensor {
    tangents.pop().flatten().expect("the only input has a tangent")
}

/// One of the tangents, to make zeros like.
pub(crate) fn any_tangent(tangents: &[Option<Tensor>]) -> &Tensor {
    tangents.iter().flatten().next().expect("some input has a tangent")
}

/// The sum of the terms that are present, of which there must be one.
pub(crate) fn sum_of(terms: impl IntoIterator<Item = Option<Tensor>>) -> Tensor {
    terms.into_iter().flatten().reduce(|sum, term| sum + term).expect("some input has a tangent")
}
