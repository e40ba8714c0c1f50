//! From a row for each node to a row for each graph.

use std::str::FromStr;

use backedge_autograd::sparse::{edge_softmax, spmm, spmm_max};
use backedge_autograd::{Rng, Tensor};
use backedge_nn::{Linear, Module};
use serde::{Deserialize, Serialize};

use super::Membership;
use crate::choices::from_name;
use crate::{Error, Result};

/// How a graph's row is made from those of its nodes: PyG's `global_add_pool`, `global_mean_pool`
/// and `global_max_pool`. A graph without nodes gets zeros.
///
/// ```
/// use backedge_autograd::Tensor;
/// use backedge_graph::{Membership, Readout};
///
/// let (x, members) = (Tensor::from([[1.0], [3.0], [5.0]]), Membership::from_sizes([2, 0, 1]));
/// assert_eq!(Readout::Mean.forward(&x, &members).to_vec::<f64>(), [2.0, 0.0, 5.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Module, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Readout {
    /// The sum, which alone tells how large a graph is.
    #[default]
    Sum,
    /// The mean.
    Mean,
    /// The largest value of each feature. Nodes that tie share the gradient evenly.
    Max,
}

impl Readout {
    /// `[nodes, width]` to `[graphs, width]`.
    #[track_caller]
    pub fn forward(&self, x: &Tensor, members: &Membership) -> Tensor {
        check("Readout", x, members);
        let sum = |x: &Tensor| x.scatter_rows(&members.of_node(), members.count());
        match self {
            Self::Sum => sum(x),
            Self::Mean => {
                // The sum of a large graph does not fit a half-precision type.
                let wide = x.dtype().accumulator();
                let sizes = Vec::from_iter(members.spans().map(|nodes| nodes.len().max(1) as i64));
                let sizes = Tensor::new(&sizes, &[sizes.len(), 1]).cast(wide).to(x.device());
                (sum(&x.cast(wide)) / sizes).cast(x.dtype())
            }
            Self::Max => spmm_max(members.pattern(), x),
        }
    }
}

impl FromStr for Readout {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        from_name(name)
    }
}

/// A weighted mean of each graph's nodes, with learned weights (Li, Tarlow, Brockschmidt and Zemel,
/// 2016). It is PyG's `AttentionalAggregation`:
///
/// ```text
/// out[g] = sum over nodes i of g of softmax_g(gate_nn(x))[i] * nn(x[i])
/// ```
///
/// A graph without nodes gets zeros.
#[derive(Clone, Debug, Module)]
pub struct AttentionReadout {
    /// Scores each node: with one output for all its features, or with one for each.
    pub gate_nn: Linear,
    /// Maps the features before they are summed.
    pub nn: Option<Linear>,
}

impl AttentionReadout {
    /// With one score for each node, and its features as they are.
    pub fn new(width: usize, rng: &mut Rng) -> Self {
        Self { gate_nn: Linear::new(width, 1, rng), nn: None }
    }

    /// `[nodes, width]` to `[graphs, width]`, or to the width of [`Self::nn`].
    #[track_caller]
    pub fn forward(&self, x: &Tensor, members: &Membership) -> Tensor {
        let weights = self.weights(x, members);
        let values = self.nn.as_ref().map(|nn| nn.forward(x));
        spmm(members.pattern(), &weights, values.as_ref().unwrap_or(x))
    }

    /// How much each node counts, as `[nodes, scores]`. A graph's weights add up to 1.
    #[track_caller]
    pub fn weights(&self, x: &Tensor, members: &Membership) -> Tensor {
        check("AttentionReadout", x, members);
        edge_softmax(members.pattern(), &self.gate_nn.forward(x))
    }
}

#[track_caller]
fn check(layer: &str, x: &Tensor, members: &Membership) {
    let nodes = members.nodes();
    let fits = x.rank() == 2 && x.size(0) == nodes && x.dtype().is_float();
    assert!(fits, "{layer}: {nodes} nodes need a row of floats each, not {}", x.summary());
}
