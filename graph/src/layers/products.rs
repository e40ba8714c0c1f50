//! Aggregation, as products with a graph's sparse matrices.

use backedge_autograd::sparse::spmm_max;
use backedge_autograd::{DType, Tensor};
use backedge_nn::{Linear, Module};
use serde::{Deserialize, Serialize};

use crate::Graph;
use crate::graph::{Incidence, Weighting};

/// How a node combines its neighbours' features. With no neighbours, each gives zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Module, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aggregation {
    /// The mean.
    #[default]
    Mean,
    /// The largest value of each feature. Neighbours that tie share the gradient evenly.
    Max,
    /// The sum.
    Sum,
}

impl Aggregation {
    /// Of each destination's sources' rows of `x`.
    #[track_caller]
    pub(crate) fn of_sources(self, graph: &Graph, x: &Tensor) -> Tensor {
        match self {
            Self::Mean => aggregate(&means(graph, x), x, None),
            Self::Max => spmm_max(graph.incoming(), x),
            Self::Sum => aggregate(&sums(graph, x), x, None),
        }
    }

    /// Of the rows of `x` that each row of the incidence matrix names.
    #[track_caller]
    pub(super) fn over(self, incidence: Incidence, graph: &Graph, x: &Tensor) -> Tensor {
        match self {
            Self::Mean => aggregate(&averages(incidence, graph, x), x, None),
            Self::Max => spmm_max(ones(incidence, graph, x).pattern().expect("it is sparse"), x),
            Self::Sum => aggregate(&ones(incidence, graph, x), x, None),
        }
    }
}

/// The matrix that sums each destination's sources' rows of `x`.
#[track_caller]
pub(super) fn sums(graph: &Graph, x: &Tensor) -> Tensor {
    graph.aggregator(Weighting::Sum, x.dtype(), x.device())
}

/// The matrix that averages them. It may be wider than `x`.
#[track_caller]
pub(super) fn means(graph: &Graph, x: &Tensor) -> Tensor {
    graph.aggregator(Weighting::Mean, for_reciprocals(x.dtype()), x.device())
}

/// As [`sums`], for an incidence.
#[track_caller]
pub(super) fn ones(incidence: Incidence, graph: &Graph, x: &Tensor) -> Tensor {
    graph.incidence(incidence, false, x.dtype(), x.device())
}

/// As [`means`], for an incidence.
#[track_caller]
pub(super) fn averages(incidence: Incidence, graph: &Graph, x: &Tensor) -> Tensor {
    graph.incidence(incidence, true, for_reciprocals(x.dtype()), x.device())
}

/// One over a large degree does not fit f16.
fn for_reciprocals(dtype: DType) -> DType {
    if dtype == DType::F16 { DType::F32 } else { dtype }
}

/// `aggregator x + addend`, where the aggregator may be wider than half-precision features.
#[track_caller]
pub(super) fn aggregate(aggregator: &Tensor, x: &Tensor, addend: Option<Tensor>) -> Tensor {
    if aggregator.dtype() == x.dtype() {
        return aggregator.matmul_add(x, addend);
    }
    let addend = addend.map(|addend| addend.cast(aggregator.dtype()));
    aggregator.matmul_add(&x.cast(aggregator.dtype()), addend).cast(x.dtype())
}

/// `aggregator x W' + addend`, in the cheaper order. With as many sources as destinations, that
/// aggregates on the narrower side of the weight. A tie aggregates first, which for an input layer
/// saves the aggregation's backward pass. Sparse features never do, for the host would have to find
/// the structure of their product in every step.
#[track_caller]
pub(super) fn propagate(
    aggregator: &Tensor,
    x: &Tensor,
    linear: &Linear,
    addend: Option<Tensor>,
) -> Tensor {
    /// A sparse product's multiplications take about this many times as long as a dense one's.
    const SPARSE_COST: usize = 16;
    let (inputs, outputs) = (linear.inputs(), linear.outputs());
    let cost = |aggregated: usize, projected: usize| {
        SPARSE_COST * aggregator.nnz() * aggregated + projected * inputs * outputs
    };
    if cost(inputs, aggregator.size(0)) <= cost(outputs, aggregator.size(1)) && !x.is_sparse() {
        linear.project(&aggregate(aggregator, x, None), addend)
    } else {
        aggregate(aggregator, &linear.project(x, None), addend)
    }
}

#[track_caller]
pub(super) fn plus(x: Tensor, addend: Option<&Tensor>) -> Tensor {
    match addend {
        Some(addend) => x + addend,
        None => x,
    }
}
