//! Turning, adding and dropping edges. The nodes stay, and so does the order of the edges.

use std::sync::Arc;

use crate::error::ensure;
use crate::graph::{EdgeOrder, Kind};
use crate::{Graph, Nodes, Result};

impl Graph {
    /// The same edges without weights. This is cheap: the structure is shared.
    pub fn without_weights(&self) -> Self {
        match &self.structure.kind {
            _ if self.weights().is_none() => self.clone(),
            Kind::Block(block) => {
                let kind = Kind::Block(block.without_weights());
                Self::new(self.incoming().clone(), self.structure.order.clone(), kind)
            }
            _ => Self { structure: self.structure.clone(), weights: None, cache: Arc::default() },
        }
    }

    /// Every edge turned round. Nothing is copied.
    pub fn reverse(&self) -> Self {
        let order = match self.structure.order.clone() {
            EdgeOrder::Incoming => EdgeOrder::Outgoing,
            EdgeOrder::Outgoing => EdgeOrder::Incoming,
            EdgeOrder::Listed(order) => EdgeOrder::ListedOutgoing(order),
            EdgeOrder::ListedOutgoing(order) => EdgeOrder::Listed(order),
        };
        let kind = self.node_counts().parts().1;
        Self { weights: self.weights(), ..Self::new(self.incoming().t(), order, kind) }
    }

    /// The edges for which `keep(edge, source, destination)` holds, where `edge` counts from 0.
    ///
    /// ```
    /// use backedge_graph::Graph;
    ///
    /// let graph = Graph::undirected(3, [(0, 1), (2, 1)])?;
    /// assert_eq!(graph.filter_edges(|_, a, b| a < b)?.to_edges(), [(0, 1), (1, 2)]);
    /// # Ok::<(), backedge_graph::Error>(())
    /// ```
    pub fn filter_edges(&self, mut keep: impl FnMut(usize, u32, u32) -> bool) -> Result<Self> {
        let edges = self.to_edges().into_iter().enumerate();
        let (kept, pairs): (Vec<_>, Vec<_>) = edges
            .filter(|&(edge, (source, destination))| keep(edge, source, destination))
            .map(|(edge, pair)| (edge as i64, pair))
            .unzip();
        let weights = self.weights().map(|weights| weights.rows(&kept.into()));
        Self::from_edges(self.node_counts(), pairs)?.weighted_by(weights)
    }

    /// Without the edges from a node to itself.
    pub fn without_loops(&self) -> Result<Self> {
        self.check_one_node_type()?;
        if (0..self.nodes() as u32).all(|node| !self.has_loop(node)) {
            return Ok(self.clone());
        }
        self.filter_edges(|_, source, destination| source != destination)
    }

    /// With a loop on each node that has none, after the other edges. The new loops have this
    /// `weight` if the graph has weights.
    pub fn with_loops(&self, weight: f64) -> Result<Self> {
        self.check_one_node_type()?;
        ensure!(weight.is_finite(), "a loop cannot have the weight {weight}");
        let mut edges = self.to_edges();
        let bare = (0..self.nodes() as u32).filter(|&node| !self.has_loop(node));
        edges.extend(bare.map(|node| (node, node)));
        let weights =
            self.weights().map(|weights| weights.pad(&[0, edges.len() - self.edges()], weight));
        Self::from_edges(self.nodes(), edges)?.weighted_by(weights)
    }

    fn has_loop(&self, node: u32) -> bool {
        self.predecessors().of(node).contains(&node)
    }

    /// What a graph made from this one has. A block's sources and destinations become two types.
    pub(crate) fn node_counts(&self) -> Nodes {
        match self.has_one_node_type() {
            true => Nodes::OneType(self.nodes()),
            false => Nodes::TwoTypes(self.sources(), self.destinations()),
        }
    }
}
