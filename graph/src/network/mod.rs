//! A graph as a file has it.

mod ids;

use std::borrow::Cow;

pub use ids::NodeIds;
#[cfg(feature = "formats")]
pub(crate) use ids::plain_number;

use crate::Graph;

/// A graph, with the ids that its nodes had in a file.
#[derive(Clone, Debug)]
pub struct Network {
    /// The nodes are numbered from 0. It is weighted if the file is.
    pub graph: Graph,
    /// What each node is called. Of two node types, the sources come first.
    pub ids: NodeIds,
    /// Whether each edge that is not a loop is stored in both directions, and is to be written
    /// once.
    pub is_undirected: bool,
    /// The numeric columns of an edge list that were not read, and so might have been meant as
    /// weights: their names, or their numbers from 1. Row numbers are not among them.
    pub unused_columns: Vec<String>,
}

impl Network {
    /// The same network with one type of node: the destinations are numbered after the sources.
    pub fn with_one_node_type(&self) -> Cow<'_, Self> {
        if !self.graph.is_bipartite() {
            return Cow::Borrowed(self);
        }
        let (sources, mut destinations) = self.graph.to_coo();
        destinations.iter_mut().for_each(|node| *node += self.graph.sources() as u32);
        let graph = Graph::from_coo(self.graph.nodes(), &sources, &destinations)
            .and_then(|graph| graph.weighted_by(self.graph.weights()))
            .expect("the nodes of both types fit in a `u32`");
        Cow::Owned(Self { graph, ..self.clone() })
    }
}

impl From<Graph> for Network {
    /// Directed, with the nodes' own numbers as ids.
    fn from(graph: Graph) -> Self {
        let ids = NodeIds::counting(0, graph.nodes());
        Self { graph, ids, is_undirected: false, unused_columns: Vec::new() }
    }
}
