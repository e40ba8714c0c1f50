//! Many graphs, laid out so that any of them can be joined without sorting.

use std::cell::LazyCell;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use backedge_autograd::sparse::{Csr, Pattern};
use backedge_autograd::{DType, Device, Element, Rng, Tensor};
use rand::seq::SliceRandom;

use super::Membership;
use crate::error::ensure;
use crate::matrix::csr_of;
use crate::numbers::even_part;
use crate::{Adjacency, Graph, Result};

/// Graphs with their features, numbered from 0, from which to draw [batches](GraphBatch). Clones
/// are cheap.
///
/// ```
/// use backedge_autograd::Tensor;
/// use backedge_graph::{Graph, GraphSet};
///
/// // A path of three nodes, and a pair.
/// let union = Graph::undirected(5, [(0, 1), (1, 2), (3, 4)])?;
/// let x = Tensor::from([[0.0], [1.0], [2.0], [3.0], [4.0]]);
/// let batch = GraphSet::new(&union, &[0, 0, 0, 1, 1], 2, &x, None)?.batch(&[1, 0]);
/// assert_eq!(batch.x.to_vec::<f64>(), [3.0, 4.0, 0.0, 1.0, 2.0]);
/// assert_eq!(batch.members.offsets(), [0, 2, 5]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone)]
pub struct GraphSet {
    /// For each graph, a row of its nodes' ids in the union. A node's entry here is its *place*.
    nodes: Csr,
    /// For each place, a sorted row of the places that send to it.
    incoming: Csr,
    /// For each of those entries, its edge in the union.
    edges: Arc<[i64]>,
    is_symmetric: bool,
    // These stay in the union's order, so they are not copied, and may be tracked.
    x: Tensor,
    edge_features: Option<Tensor>,
    weights: Option<Tensor>,
}

/// Some graphs of a [`GraphSet`] side by side, as one graph that any layer takes.
#[derive(Clone, Debug)]
pub struct GraphBatch {
    /// The nodes are numbered graph by graph, and the edges listed by destination, then source.
    pub graph: Graph,
    /// A row for each node.
    pub x: Tensor,
    /// A row for each edge.
    pub edge_features: Option<Tensor>,
    /// Each node's graph, numbered within the batch.
    pub members: Membership,
    /// Each graph's id in the set, as `I64` on the CPU: look the labels up by it.
    pub graphs: Tensor,
}

impl GraphSet {
    /// From the `union` of `count` graphs, whose node `i` is in graph `of_node[i]` and has the
    /// features `x[i]`. No edge may lead from one graph to another.
    ///
    /// The nodes of a graph need not be adjacent, and a graph may have none. Features may be dense
    /// or sparse, of any dtype and on any device, and batches have them so too.
    pub fn new(
        union: &Graph,
        of_node: &[u32],
        count: usize,
        x: &Tensor,
        edge_features: Option<&Tensor>,
    ) -> Result<Self> {
        check_features(union, x, edge_features)?;
        let nodes = group_nodes(union, of_node, count)?;
        let mut places = vec![0; of_node.len()];
        (0..).zip(nodes.indices()).for_each(|(place, &node)| places[node as usize] = place);

        let (mut sources, mut destinations) = union.to_coo();
        for (edge, (source, destination)) in sources.iter_mut().zip(&mut destinations).enumerate() {
            let [from, to] = [*source, *destination].map(|node| node as usize);
            let [one, other] = [of_node[from], of_node[to]];
            ensure!(one == other, "edge {edge} leads from graph {one} to graph {other}");
            (*source, *destination) = (places[from], places[to]);
        }
        let (incoming, edges) = Csr::from_coo([places.len(); 2], &destinations, &sources)?;
        Ok(Self {
            nodes,
            is_symmetric: incoming.transposed() == incoming,
            incoming,
            edges: edges.cast(DType::I64).as_slice().into(),
            x: x.clone(),
            edge_features: edge_features.cloned(),
            weights: union.weights(),
        })
    }

    /// The number of graphs.
    pub fn len(&self) -> usize {
        self.nodes.shape()[0]
    }

    /// Whether there are no graphs.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The same graphs with their features on `device`.
    #[track_caller]
    pub fn to(&self, device: Device) -> Self {
        let edge_features = self.edge_features.as_ref().map(|features| features.to(device));
        Self { x: self.x.to(device), edge_features, ..self.clone() }
    }

    /// These graphs, in this order. They may repeat. The cost is that of copying them.
    #[track_caller]
    pub fn batch(&self, graphs: &[u32]) -> GraphBatch {
        self.check(graphs);
        let members = Membership::from_sizes(graphs.iter().map(|&graph| self.places(graph).len()));
        let nodes = joined(self.nodes.indices(), graphs.iter().map(|&graph| self.places(graph)));
        let edges =
            LazyCell::new(|| joined(&self.edges, graphs.iter().map(|&graph| self.entries(graph))));
        let of_edges = |values: &Tensor| values.rows(&edges);
        GraphBatch {
            graph: Graph::from_checked(self.structure(graphs), self.weights.as_ref().map(of_edges)),
            x: self.x.rows(&nodes),
            edge_features: self.edge_features.as_ref().map(of_edges),
            members,
            graphs: Vec::from_iter(graphs.iter().map(|&graph| i64::from(graph))).into(),
        }
    }

    /// `graphs` in order, `size` at a time; the last batch has the rest.
    #[track_caller]
    pub fn batches(
        &self,
        graphs: &[u32],
        size: usize,
    ) -> impl ExactSizeIterator<Item = GraphBatch> {
        self.check(graphs);
        check_size(size);
        graphs.chunks(size).map(|graphs| self.batch(graphs))
    }

    /// An epoch: `graphs` in a random order, in as many batches as [`Self::batches`] gives.
    ///
    /// The graphs are shared out evenly, since a small last batch makes a noisy step. Unless `size`
    /// is 1 or there is only one, no graph is alone, which batch normalisation could not take; so
    /// with a `size` of 2 there may be a batch of 3, and one batch fewer.
    #[track_caller]
    pub fn shuffled(
        &self,
        graphs: &[u32],
        size: usize,
        rng: &mut Rng,
    ) -> impl ExactSizeIterator<Item = GraphBatch> + use<'_> {
        self.check(graphs);
        shuffled_groups(graphs, size, rng).into_iter().map(|graphs| self.batch(&graphs))
    }

    /// The graphs' rows of [`Self::incoming`], renumbered. They stay sorted, and symmetric.
    fn structure(&self, graphs: &[u32]) -> Pattern {
        let (mut offsets, mut sources) = (vec![0], Vec::new());
        for &graph in graphs {
            let (places, entries) = (self.places(graph), self.entries(graph));
            let (old_first, new_first) = (places.start as u32, offsets.len() as u32 - 1);
            let shift = sources.len() as i64 - entries.start as i64;
            let ends = &self.incoming.offsets()[1..][places];
            offsets.extend(ends.iter().map(|end| end + shift));
            let senders = &self.incoming.indices()[entries];
            sources.extend(senders.iter().map(|place| place - old_first + new_first));
        }
        let rows = csr_of(&offsets, &sources, offsets.len() - 1).expect("no edge leaves its graph");
        if self.is_symmetric { Pattern::symmetric(rows) } else { rows.into() }
    }

    fn entries(&self, graph: u32) -> Range<usize> {
        let (places, offsets) = (self.places(graph), self.incoming.offsets());
        offsets[places.start] as usize..offsets[places.end] as usize
    }

    fn places(&self, graph: u32) -> Range<usize> {
        Adjacency::from(&self.nodes).span(graph)
    }

    #[track_caller]
    fn check(&self, graphs: &[u32]) {
        if let Some(graph) = graphs.iter().find(|&&graph| graph as usize >= self.len()) {
            panic!("there is no graph {graph} in {self:?}");
        }
    }
}

impl fmt::Debug for GraphSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (graphs, nodes, edges) = (self.len(), self.nodes.entries(), self.incoming.entries());
        write!(f, "a set of {graphs} graphs with {nodes} nodes and {edges} edges")
    }
}

/// The graphs of each batch of [`GraphSet::shuffled`].
#[track_caller]
pub(crate) fn shuffled_groups(graphs: &[u32], size: usize, rng: &mut Rng) -> Vec<Vec<u32>> {
    check_size(size);
    let (mut order, len) = (graphs.to_vec(), graphs.len());
    order.shuffle(rng);
    let count = if size == 2 && len > 1 { len / 2 } else { len.div_ceil(size) };
    (0..count).map(|group| order[even_part(len, group, count)].to_vec()).collect()
}

fn joined<T: Element>(ids: &[T], spans: impl Iterator<Item = Range<usize>>) -> Tensor {
    Vec::from_iter(spans.map(|span| &ids[span])).concat().into()
}

#[track_caller]
fn check_size(size: usize) {
    assert!(size > 0, "a batch needs at least one graph");
}

pub(super) fn check_features(graph: &Graph, x: &Tensor, edges: Option<&Tensor>) -> Result<()> {
    graph.check_one_node_type()?;
    for (count, items, features) in
        [(graph.sources(), "nodes", Some(x)), (graph.edges(), "edges", edges)]
    {
        let Some(features) = features else { continue };
        let fits = features.shape().first() == Some(&count);
        ensure!(fits, "{count} {items} need a row of features each, not {}", features.summary());
    }
    Ok(())
}

/// For each graph, a row of its nodes.
fn group_nodes(union: &Graph, of_node: &[u32], count: usize) -> Result<Csr> {
    let (nodes, given) = (of_node.len(), union.sources());
    ensure!(given == nodes, "{given} nodes need a graph each, but {nodes} are given");
    for (node, &graph) in of_node.iter().enumerate() {
        ensure!(
            (graph as usize) < count,
            "node {node} is in graph {graph}, but there are only {count} graphs, numbered from 0"
        );
    }
    Ok(Csr::from_coo([count, nodes], of_node, &Vec::from_iter(0..nodes as u32))?.0)
}
