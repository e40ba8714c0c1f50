//! Checking that a graph's weights suit a method.

use super::{PathError, check_nodes};
use crate::Graph;

/// The weights that a method can use.
#[derive(Clone, Copy)]
pub(super) enum Weights {
    /// These two are never summed along paths, and so may be of any size.
    Finite,
    Strengths,
    AnySign,
    NotNegative,
    Positive,
}

impl Weights {
    /// The graph must have these nodes, and such weights. Only the first call reads the weights.
    pub fn check(self, graph: &Graph, nodes: &[u32]) -> Result<(), PathError> {
        check_nodes(graph, nodes)?;
        if graph.weight_bounds().iter().all(|&bound| self.unmet_by(bound).is_none()) {
            return Ok(());
        }
        let weights = graph.weights().map_or(Vec::new(), |weights| weights.to_vec());
        graph.to_edges().into_iter().zip(weights).try_for_each(|(edge, weight)| {
            let fault = |requirement| Err(PathError::Weight { edge, weight, requirement });
            self.unmet_by(weight).map_or(Ok(()), fault)
        })
    }

    fn unmet_by(self, weight: f64) -> Option<&'static str> {
        match self {
            _ if !weight.is_finite() => Some("finite"),
            Self::Finite => None,
            Self::Strengths => (weight < 0.0).then_some("0 or more for this method"),
            // No sum of one weight for each node can then overflow.
            _ if weight.abs() > 1e280 => Some("at most 1e280 in size"),
            Self::NotNegative if weight < 0.0 => Some("0 or more for this method"),
            Self::Positive if weight <= 0.0 => Some("above 0 for this method"),
            _ => None,
        }
    }
}
