//! What a request brings with it.

use crate::Features;

/// Nodes and edges that exist for one request.
#[derive(Clone, Debug, Default)]
pub struct Additions {
    pub(super) nodes: Vec<String>,
    pub(super) features: Features,
    pub(super) edges: Vec<(String, String)>,
    pub(super) weights: Option<Vec<f64>>,
    pub(super) edge_features: Features,
}

impl Additions {
    /// None.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the new nodes, with a raw row of features each, in the form that training had.
    pub fn nodes(
        self,
        ids: impl IntoIterator<Item = impl Into<String>>,
        features: Features,
    ) -> Self {
        Self { nodes: ids.into_iter().map(Into::into).collect(), features, ..self }
    }

    /// Sets the new edges, between old or new nodes. In an undirected graph, give each once.
    pub fn edges<I: Into<String>>(self, edges: impl IntoIterator<Item = (I, I)>) -> Self {
        Self { edges: edges.into_iter().map(|(a, b)| (a.into(), b.into())).collect(), ..self }
    }

    /// Sets a weight for each new edge, which a model that was trained with weights needs.
    pub fn weights(self, weights: impl Into<Vec<f64>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Sets a raw row of features for each new edge, likewise.
    pub fn edge_features(self, edge_features: Features) -> Self {
        Self { edge_features, ..self }
    }
}
