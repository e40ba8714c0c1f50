//! Turning a graph back into the forms that people have.

use backedge_autograd::sparse::Csr;
use backedge_autograd::{DType, Tensor};

use super::{Graph, Weighting};

impl Graph {
    /// The `(source, destination)` pairs, in the order in which they were given.
    pub fn to_edges(&self) -> Vec<(u32, u32)> {
        let (csr, ids, mut edges) =
            (self.incoming().csr(), self.edge_ids(), vec![(0, 0); self.edges()]);
        for (destination, span) in csr.spans().enumerate() {
            for entry in span {
                edges[ids[entry] as usize] = (csr.indices()[entry], destination as u32);
            }
        }
        edges
    }

    /// The source and the destination of each edge.
    pub fn to_coo(&self) -> (Vec<u32>, Vec<u32>) {
        self.to_edges().into_iter().unzip()
    }

    /// PyG's `edge_index`, as `I64`.
    pub fn to_edge_index(&self) -> Tensor {
        edge_index(&self.to_edges())
    }

    /// Each source's destinations, and the weights in that order.
    pub fn to_csr(&self) -> (Csr, Option<Tensor>) {
        let reorder =
            |weights: Tensor| weights.rows(&self.incoming().transposed_order().clone().into());
        (self.incoming().t().csr().clone(), self.incoming_weights().map(reorder))
    }

    /// Each destination's sources, and the weights in that order.
    pub fn to_csc(&self) -> (Csr, Option<Tensor>) {
        (self.incoming().csr().clone(), self.incoming_weights())
    }

    /// Each source's list of destinations.
    pub fn to_adjacency_lists(&self) -> Vec<Vec<u32>> {
        let outgoing = self.incoming().t();
        outgoing.csr().spans().map(|span| outgoing.csr().indices()[span].to_vec()).collect()
    }

    /// The sparse `[sources, destinations]` matrix of the weights, or of ones. Parallel edges add
    /// up in its [`to_dense`](Tensor::to_dense).
    #[track_caller]
    pub fn adjacency(&self, dtype: DType) -> Tensor {
        let device = self.weights().map(|weights| weights.device()).unwrap_or_default();
        self.aggregator(Weighting::Weights { loops: false }, dtype, device).t()
    }

    pub(super) fn incoming_weights(&self) -> Option<Tensor> {
        self.weights().map(|weights| self.to_incoming_order(&weights))
    }
}

pub(super) fn edge_index(edges: &[(u32, u32)]) -> Tensor {
    let ids: Vec<u32> =
        edges.iter().flat_map(|&(source, destination)| [source, destination]).collect();
    Tensor::new(&ids, &[edges.len(), 2]).t().cast(DType::I64)
}
