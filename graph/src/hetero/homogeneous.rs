use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::ops::Range;

use backedge_autograd::Tensor;

use super::HeteroGraph;
use crate::error::ensure;
use crate::{Graph, Result};

/// All the nodes and edges of a [`HeteroGraph`] in one graph, for layers such as
/// [`RgcnConv`](crate::RgcnConv) and [`LightGcnConv`](crate::LightGcnConv).
#[derive(Clone, Debug)]
pub struct Homogeneous {
    /// The edges of each relation in turn. An edge's [type](Graph::edge_types) is the position of
    /// its relation. If any relation has weights, the edges of the others weigh 1.
    pub graph: Graph,
    /// Where the nodes of each type are. The types come in the order in which they were added.
    pub nodes: BTreeMap<String, Range<usize>>,
}

impl HeteroGraph {
    /// Numbers all the nodes in one row. It is an error if they are more than a graph can have.
    pub fn to_homogeneous(&self) -> Result<Homogeneous> {
        let (mut nodes, mut count) = (BTreeMap::new(), 0usize);
        for node_type in self.node_types() {
            let start = count;
            count = count.saturating_add(self.ids(node_type).len());
            nodes.insert(node_type.to_owned(), start..count);
        }
        ensure!(u32::try_from(count).is_ok(), "{count} nodes are more than {}", u32::MAX);

        let (mut edges, mut types) = (Vec::new(), Vec::new());
        for (edge_type, relation) in (0..).zip(self.relations()) {
            let [from, to] =
                [&relation.source, &relation.destination].map(|end| nodes[end].start as u32);
            let own = self.graph(relation).to_edges();
            types.extend(repeat_n(edge_type, own.len()));
            edges.extend(own.into_iter().map(|(a, b)| (from + a, to + b)));
        }
        let graph = Graph::from_edges(count, edges)?.with_edge_types(&types)?;
        Ok(Homogeneous { graph: graph.weighted_by(self.joined_weights())?, nodes })
    }

    /// In the type, and on the device, of the first relation's that has any.
    fn joined_weights(&self) -> Option<Tensor> {
        let graphs = || self.relations().map(|relation| self.graph(relation));
        let one = graphs().find_map(Graph::weights)?.constant(1.0);
        let weights = graphs().map(|graph| match graph.weights() {
            Some(weights) => weights.cast(one.dtype()).to(one.device()),
            None => one.expand(&[graph.edges()]),
        });
        Some(Tensor::cat(&Vec::from_iter(weights), 0))
    }
}

impl Homogeneous {
    /// One type's part of `x`, which has a row for every node.
    #[track_caller]
    pub fn rows_of(&self, node_type: &str, x: &Tensor) -> Tensor {
        let Some(nodes) = self.nodes.get(node_type) else {
            panic!("rows_of: there is no node type {node_type}");
        };
        let fits = x.shape().first() == Some(&self.graph.nodes());
        assert!(fits, "rows_of: {} is not a row for each node of {:?}", x.summary(), self.graph);
        x.narrow(0, nodes.start, nodes.len())
    }
}
