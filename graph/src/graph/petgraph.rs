//! Conversion from and to `petgraph`.

use petgraph::EdgeType;
use petgraph::graph::{DiGraph, IndexType, UnGraph};

use super::Graph;
use crate::Result;
use crate::error::ensure;

type WeightedEdge = (u32, u32, f64);

impl Graph {
    /// From a `petgraph` graph, with its numbering of nodes and edges and no weights. An undirected
    /// one is read as by [`Self::undirected`].
    pub fn from_petgraph<N, E, Ty: EdgeType, Ix: IndexType>(
        graph: &petgraph::Graph<N, E, Ty, Ix>,
    ) -> Result<Self> {
        let nodes = graph.node_count();
        let edges = graph.raw_edges().iter();
        let pairs = edges.map(|edge| (edge.source().index() as u32, edge.target().index() as u32));
        match graph.is_directed() {
            true => Self::from_edges(nodes, pairs),
            false => Self::undirected(nodes, pairs),
        }
    }

    /// As [`Self::from_petgraph`], with the `F64` weights that `weight` reads from the edges.
    ///
    /// ```
    /// use backedge_graph::Graph;
    ///
    /// let roads = petgraph::graph::UnGraph::<(), u8>::from_edges([(0, 1, 7)]);
    /// let graph = Graph::from_weighted_petgraph(&roads, |&miles| miles.into())?;
    /// assert_eq!(graph.to_edges(), [(0, 1), (1, 0)]);
    /// assert_eq!(graph.to_undirected_petgraph()?.edge_weights().sum::<f64>(), 7.0);
    /// # Ok::<(), backedge_graph::Error>(())
    /// ```
    pub fn from_weighted_petgraph<N, E, Ty: EdgeType, Ix: IndexType>(
        graph: &petgraph::Graph<N, E, Ty, Ix>,
        weight: impl FnMut(&E) -> f64,
    ) -> Result<Self> {
        let mut weights = Vec::from_iter(graph.edge_weights().map(weight));
        for (index, edge) in graph.raw_edges().iter().enumerate() {
            if !graph.is_directed() && edge.source() != edge.target() {
                weights.push(weights[index]);
            }
        }
        Self::from_petgraph(graph)?.with_weights(weights)
    }

    /// A directed `petgraph` graph with the same numbering of nodes and edges. Each edge holds its
    /// weight, or 1.
    pub fn to_petgraph(&self) -> Result<DiGraph<(), f64>> {
        assemble(self.nodes(), self.weighted_edges()?)
    }

    /// An undirected `petgraph` graph, with an edge for each loop and each pair of opposite edges.
    /// Every edge must have a reverse of the same weight; [`Self::symmetrise`] makes it so.
    pub fn to_undirected_petgraph(&self) -> Result<UnGraph<(), f64>> {
        let mut edges = self.weighted_edges()?;
        let mut rising = Vec::from_iter(edges.iter().copied().filter(|(a, b, _)| a < b));
        let mut turned =
            Vec::from_iter(edges.iter().filter(|(a, b, _)| a > b).map(|&(a, b, w)| (b, a, w)));
        for half in [&mut rising, &mut turned] {
            half.sort_unstable_by(|x, y| (x.0, x.1).cmp(&(y.0, y.1)).then(x.2.total_cmp(&y.2)));
        }
        ensure!(rising == turned, "some edge has no reverse of the same weight; symmetrise first");
        edges.retain(|(a, b, _)| a <= b);
        assemble(self.nodes(), edges)
    }

    fn weighted_edges(&self) -> Result<Vec<WeightedEdge>> {
        self.check_one_node_type()?;
        let weights = self.weights().map_or_else(|| vec![1.0; self.edges()], |all| all.to_vec());
        Ok(self.to_edges().into_iter().zip(weights).map(|((a, b), w)| (a, b, w)).collect())
    }
}

fn assemble<Ty: EdgeType>(
    nodes: usize,
    edges: Vec<WeightedEdge>,
) -> Result<petgraph::Graph<(), f64, Ty>> {
    let count = edges.len();
    ensure!(u32::try_from(count).is_ok(), "petgraph's indices cannot number {count} edges");
    let mut graph = petgraph::Graph::with_capacity(nodes, count);
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges);
    Ok(graph)
}
