//! The facts that describe a data set at a glance.

use backedge_autograd::Tensor;
use serde::Serialize;

use super::classes_of;
use crate::algorithms::UnionFind;
use crate::matrix::non_zeros;
use crate::{Graph, NodeData};

/// The size and shape of a data set.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of nodes.
    pub nodes: usize,
    /// Stored edges: an undirected edge counts twice.
    pub edges: usize,
    /// Whether every edge has its reverse, weights aside.
    pub undirected: bool,
    /// Whether the edges have weights.
    pub weighted: bool,
    /// The least, the median and the greatest number of edges into a node.
    pub in_degree: [usize; 3],
    /// The same for edges out of a node.
    pub out_degree: [usize; 3],
    /// Nodes without any edge.
    pub isolated_nodes: usize,
    /// Connected components, ignoring direction.
    pub components: usize,
    /// The nodes in the largest of them.
    pub largest_component: usize,
    /// Edges from a node to itself.
    pub self_loops: usize,
    /// Edges that repeat an earlier one.
    pub duplicate_edges: usize,
    /// Features of each node.
    pub features: usize,
    /// The share of feature values that are not zero.
    pub feature_density: f64,
    /// The number of classes.
    pub classes: usize,
    /// Each label, with the number of nodes that have it.
    pub class_sizes: Vec<(i64, usize)>,
    /// Nodes without a label.
    pub unlabelled_nodes: usize,
    /// The numbers of training, validation and test nodes.
    pub split: [usize; 3],
    /// The numbers of sources and destinations, if they are two types of node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_types: Option<[usize; 2]>,
    /// The labels of each node, if they are quantities or several, and so not classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<usize>,
    /// The graphs, if the data is a set of them. The other fields are then those of their union.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graphs: Option<GraphsSummary>,
}

/// The graphs of a set, in a [`Summary`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GraphsSummary {
    /// How many there are.
    pub count: usize,
    /// Each label, with the number of graphs that have it.
    pub class_sizes: Vec<(i64, usize)>,
    /// The labels of each graph, if they are quantities or several, and so not classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<usize>,
    /// The numbers of training, validation and test graphs.
    pub split: [usize; 3],
}

impl NodeData {
    /// Describes the data, in time nearly linear in its size.
    pub fn summary(&self) -> Summary {
        let classes = self.y.to_vec::<i64>().into_iter().filter(|&class| class >= 0);
        let labels = Vec::from_iter(classes.map(|class| self.classes[class as usize]));
        let split = [&self.train, &self.val, &self.test].map(|part| part.numel());
        Summary::new(&self.graph, Some(&self.x), &labels, split)
    }
}

impl Summary {
    /// Of a graph with one node type.
    pub(crate) fn new(
        graph: &Graph,
        x: Option<&Tensor>,
        labels: &[i64],
        split: [usize; 3],
    ) -> Self {
        // One pass without the transpose, as the edges may lie in a file that is larger than memory.
        let (nodes, incoming) = (graph.nodes() as u32, graph.predecessors());
        let (in_degrees, mut out_degrees) = (graph.in_degrees(), vec![0; graph.nodes()]);
        let (mut components, mut row) = (UnionFind::new(nodes), Vec::new());
        let (mut self_loops, mut duplicate_edges) = (0, 0);
        for node in 0..nodes {
            incoming.of(node).clone_into(&mut row);
            row.sort_unstable();
            row.iter().for_each(|&source| out_degrees[source as usize] += 1);
            row.iter().for_each(|&source| _ = components.union(source, node));
            self_loops += row.iter().filter(|&&source| source == node).count();
            duplicate_edges += row.len() - row.chunk_by(u32::eq).count();
        }
        let components = components.into_partition().sizes();
        let class_sizes = classes_of(labels);
        Self {
            nodes: graph.nodes(),
            edges: graph.edges(),
            undirected: in_degrees == out_degrees && graph.edges_pair_up(),
            weighted: graph.weights().is_some(),
            isolated_nodes: in_degrees
                .iter()
                .zip(&out_degrees)
                .filter(|(a, b)| *a + *b == 0)
                .count(),
            in_degree: spread(in_degrees),
            out_degree: spread(out_degrees),
            components: components.len(),
            largest_component: components.into_iter().max().unwrap_or(0),
            self_loops,
            duplicate_edges,
            features: x.map_or(0, |x| x.size(1)),
            feature_density: x.map_or(0.0, |x| non_zeros(x) as f64 / x.numel().max(1) as f64),
            classes: class_sizes.len(),
            unlabelled_nodes: graph.nodes()
                - class_sizes.iter().map(|(_, size)| size).sum::<usize>(),
            class_sizes,
            split,
            node_types: None,
            targets: None,
            graphs: None,
        }
    }
}

fn spread(mut values: Vec<usize>) -> [usize; 3] {
    values.sort_unstable();
    [values.first(), values.get(values.len() / 2), values.last()]
        .map(|value| value.copied().unwrap_or(0))
}
