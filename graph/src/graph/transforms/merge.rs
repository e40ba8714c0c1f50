//! Merging the edges that have the same ends. Results are sorted by source, then destination.

use backedge_autograd::sparse::{Csr, Pattern};
use backedge_autograd::{DType, Tensor};

use crate::error::ensure;
use crate::graph::{EdgeOrder, Kind};
use crate::{Graph, Nodes, Result};

/// How the weights of merged edges become one. A graph without weights stays without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// The smallest.
    Min,
    /// The largest.
    Max,
}

impl Combine {
    fn segments(self, weights: &Tensor, ids: &Tensor, count: usize) -> Tensor {
        match self {
            Self::Sum => weights.segment_sum(ids, count),
            Self::Mean => weights.segment_mean(ids, count),
            Self::Min => weights.segment_min(ids, count),
            Self::Max => weights.segment_max(ids, count),
        }
    }
}

impl Graph {
    /// With parallel edges merged, sorted by source and then destination.
    pub fn coalesce(&self, combine: Combine) -> Result<Self> {
        let (outgoing, weights) = self.to_csr();
        Self::merged(self.node_counts(), outgoing, weights, combine)
    }

    /// With one edge each way between any two nodes that are joined either way, sorted by source
    /// and then destination. A loop stays one edge.
    ///
    /// The weight combines those of all edges between the two. So, as in PyG, [`Combine::Sum`]
    /// doubles the weights of a graph that is already undirected.
    ///
    /// ```
    /// use backedge_graph::{Combine, Graph};
    ///
    /// let graph = Graph::from_edges(3, [(0, 1), (1, 0), (2, 1)])?.with_weights([1.0, 3.0, 5.0])?;
    /// let both_ways = graph.symmetrise(Combine::Max)?;
    /// assert_eq!(both_ways.to_edges(), [(0, 1), (1, 0), (1, 2), (2, 1)]);
    /// assert_eq!(both_ways.weights().unwrap().to_vec::<f64>(), [3.0, 3.0, 5.0, 5.0]);
    /// # Ok::<(), backedge_graph::Error>(())
    /// ```
    pub fn symmetrise(&self, combine: Combine) -> Result<Self> {
        self.check_one_node_type()?;
        let (lower, higher) = self.renamed_ends(|a, b| (a.min(b), a.max(b)));
        let weights = self.incoming_weights();
        Self::merged_coo(self.nodes(), &lower, &higher, weights, combine)?.mirrored()
    }

    /// The graph of clusters, where node `i` is in `clusters[i]`: `S^T A S`, for the matrix `S` of
    /// memberships. Clusters are numbered from 0, and below the number of nodes.
    ///
    /// An edge's weight is the sum of those that it stands for, or their number, as `F64`, if there
    /// are no weights. The edges inside a cluster become its loop.
    pub fn coarsen(&self, clusters: &[u32]) -> Result<Self> {
        self.check_one_node_type()?;
        let (nodes, given) = (self.nodes(), clusters.len());
        ensure!(given == nodes, "{nodes} nodes need as many clusters, not {given}");
        let count = clusters.iter().max().map_or(0, |&last| last as usize + 1);
        ensure!(count <= nodes, "{nodes} nodes cannot have a cluster numbered {}", count - 1);
        let (sources, destinations) =
            self.renamed_ends(|a, b| (clusters[a as usize], clusters[b as usize]));
        let weights =
            self.incoming_weights().unwrap_or_else(|| Tensor::ones(&[self.edges()], DType::F64));
        Self::merged_coo(count, &sources, &destinations, Some(weights), Combine::Sum)
    }

    /// The undirected graph of these edges, each given once with its lower end first.
    pub(crate) fn from_rising_edges(nodes: usize, lower: &[u32], higher: &[u32]) -> Result<Self> {
        Self::merged_coo(nodes, lower, higher, None, Combine::Sum)?.mirrored()
    }

    /// `rename(source, destination)` for each entry of [`Self::incoming`].
    fn renamed_ends(&self, rename: impl Fn(u32, u32) -> (u32, u32)) -> (Vec<u32>, Vec<u32>) {
        let csr = self.incoming().csr();
        let destinations = csr.entry_rows();
        csr.indices().iter().zip(destinations.as_slice()).map(|(&a, &b)| rename(a, b)).unzip()
    }

    fn merged_coo(
        nodes: usize,
        sources: &[u32],
        destinations: &[u32],
        weights: Option<Tensor>,
        combine: Combine,
    ) -> Result<Self> {
        let (outgoing, order) = Csr::from_coo([nodes; 2], sources, destinations)?;
        let weights = weights.map(|weights| weights.rows(&order.into()));
        Self::merged(nodes.into(), outgoing, weights, combine)
    }

    fn merged(
        nodes: Nodes,
        mut outgoing: Csr,
        mut weights: Option<Tensor>,
        combine: Combine,
    ) -> Result<Self> {
        if !outgoing.is_coalesced() {
            let (distinct, places) = outgoing.coalesced();
            weights = weights.map(|all| combine.segments(&all, &places.into(), distinct.entries()));
            outgoing = distinct;
        }
        Self::new(Pattern::from(outgoing).t(), EdgeOrder::Outgoing, nodes.parts().1)
            .weighted_by(weights)
    }

    /// Adds the reverses to a merged graph whose edges never lead to a lower node.
    fn mirrored(&self) -> Result<Self> {
        let incoming = self.incoming();
        let (both, places) = incoming.transposed_csr().union(incoming.csr());
        // A loop is in both halves, with the same weight.
        let weights = self.weights().map(|weights| {
            let halves = [weights.clone(), self.to_incoming_order(&weights)];
            Tensor::cat(&halves, 0).segment_max(&places.into(), both.entries())
        });
        Self::new(Pattern::symmetric(both), EdgeOrder::Outgoing, Kind::OneType).weighted_by(weights)
    }
}
