//! The immutable graph.

mod adjacency;
#[cfg(feature = "formats")]
mod batches;
mod block;
mod build;
mod coo;
mod edge_types;
mod export;
mod incidence;
mod lookups;
mod loops;
mod normalise;
mod numbering;
mod order;
#[cfg(feature = "petgraph")]
mod petgraph;
mod sort;
#[cfg(feature = "formats")]
mod spilled;
mod transforms;

use std::fmt;
use std::hash::BuildHasher;
use std::num::Wrapping;
use std::sync::{Arc, OnceLock};

pub use adjacency::Adjacency;
pub(crate) use adjacency::EntryWeights;
use backedge_autograd::kernels::Memo;
use backedge_autograd::sparse::{Csr, Pattern};
use backedge_autograd::{Device, Tensor};
#[cfg(feature = "formats")]
pub(crate) use batches::{EdgeBatch, groups};
pub(crate) use block::{Block, Degrees, Origin};
pub(crate) use incidence::Incidence;
use lookups::Lookup;
pub(crate) use loops::Inflow;
pub(crate) use normalise::Weighting;
pub(crate) use numbering::{Numbering, check_exist};
use order::EdgeOrder;
pub use transforms::Combine;

use crate::Result;
use crate::error::ensure;

/// How many nodes a graph has: `n`, or `(sources, destinations)` for edges between two node types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nodes {
    /// Edges join nodes of one set.
    OneType(usize),
    /// Edges lead from the first set to the second. Each set is numbered from 0, and no layer adds
    /// self-loops.
    TwoTypes(usize, usize),
}

impl From<usize> for Nodes {
    fn from(nodes: usize) -> Self {
        Self::OneType(nodes)
    }
}

impl From<(usize, usize)> for Nodes {
    fn from((sources, destinations): (usize, usize)) -> Self {
        Self::TwoTypes(sources, destinations)
    }
}

/// A directed multigraph, perhaps weighted or bipartite. Messages flow from source to destination.
///
/// Edges keep the order in which they were given: weights and attention weights are in that order.
/// A graph never changes, so it keeps its transpose and its normalisations once a layer has asked
/// for them. Clones are cheap and share those.
///
/// ```
/// use backedge_autograd::{DType, Tensor};
/// use backedge_graph::Graph;
///
/// let graph = Graph::undirected(4, [(0, 1), (0, 2), (1, 2), (1, 3)])?;
/// let sums = graph.adjacency(DType::F64).t().matmul(&Tensor::from([1.0, 2.0, 3.0, 4.0]));
/// assert_eq!(sums.to_vec::<f64>(), [5.0, 8.0, 3.0, 2.0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone)]
pub struct Graph {
    structure: Arc<Structure>,
    weights: Option<Tensor>,
    cache: Arc<normalise::Cache>,
}

struct Structure {
    /// A row of sources for each destination.
    incoming: Pattern,
    order: EdgeOrder,
    kind: Kind,
    types: edge_types::EdgeTypes,
    with_loops: OnceLock<Pattern>,
    lookups: Memo<(Lookup, Device), Tensor>,
}

#[allow(clippy::large_enum_variant, reason = "a graph has one, behind an `Arc`")]
enum Kind {
    OneType,
    TwoTypes,
    /// Part of a parent.
    Block(Block),
}

impl Graph {
    /// The number of nodes; of a bipartite graph, those of both types.
    pub fn nodes(&self) -> usize {
        self.sources() + if self.is_bipartite() { self.destinations() } else { 0 }
    }

    /// The number of nodes that can send: the rows of a layer's input.
    pub fn sources(&self) -> usize {
        self.structure.incoming.shape()[1]
    }

    /// The number of nodes that can receive: the rows of a layer's output.
    pub fn destinations(&self) -> usize {
        self.structure.incoming.shape()[0]
    }

    /// The number of stored edges. An undirected edge counts twice.
    pub fn edges(&self) -> usize {
        self.structure.incoming.entries()
    }

    /// Whether the edges lead from one node type to another.
    pub fn is_bipartite(&self) -> bool {
        match &self.structure.kind {
            Kind::OneType => false,
            Kind::TwoTypes => true,
            Kind::Block(block) => block.destinations.is_some(),
        }
    }

    /// Whether the nodes that send are just those that receive.
    pub(crate) fn has_one_node_type(&self) -> bool {
        self.sources() == self.destinations() && !self.is_bipartite()
    }

    pub(crate) fn check_one_node_type(&self) -> Result<()> {
        ensure!(self.has_one_node_type(), "{self:?} has two node types");
        Ok(())
    }

    /// Whether each edge has its own reverse, whatever their weights.
    pub(crate) fn has_every_reverse(&self) -> bool {
        self.incoming().is_symmetric() || self.edges_pair_up()
    }

    /// The same without building the transpose, for edges that may be larger than memory.
    ///
    /// It adds up the hashes of all of them, each way round. Unequal lists give equal sums about
    /// once in 2^64.
    pub(crate) fn edges_pair_up(&self) -> bool {
        let (csr, hasher) = (self.incoming().csr(), foldhash::quality::FixedState::default());
        let hash = |a: u32, b: u32| Wrapping(hasher.hash_one(u64::from(a) << 32 | u64::from(b)));
        let (sources, mut balance) = (csr.indices(), Wrapping(0u64));
        for (node, span) in (0..).zip(csr.spans()) {
            for &source in &sources[span] {
                balance += hash(source, node) - hash(node, source);
            }
        }
        self.sources() == self.destinations() && balance == Wrapping(0)
    }

    /// One weight for each edge, if there are any.
    pub fn weights(&self) -> Option<Tensor> {
        match self.as_block().map(|block| &block.origin) {
            // Looked up at each use, so that tracked weights are recorded for that use.
            Some(Origin::InMemory { parent, .. }) => {
                Some(parent.weights()?.rows(self.parent_edges()?))
            }
            Some(Origin::Elsewhere { weights, .. }) => weights.clone(),
            None => self.weights.clone(),
        }
    }

    /// A row of sources for each destination: what the sparse ops take.
    pub fn incoming(&self) -> &Pattern {
        &self.structure.incoming
    }

    /// The number of edges into each destination.
    pub fn in_degrees(&self) -> Vec<usize> {
        row_lengths(self.incoming().csr())
    }

    /// The number of edges out of each source.
    pub fn out_degrees(&self) -> Vec<usize> {
        row_lengths(self.incoming().t().csr())
    }
}

fn row_lengths(csr: &Csr) -> Vec<usize> {
    csr.spans().map(|span| span.len()).collect()
}

/// Lets a model that takes a graph for each layer take one for all.
impl AsRef<[Graph]> for Graph {
    fn as_ref(&self) -> &[Graph] {
        std::slice::from_ref(self)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weighted = if self.weights().is_some() { "weighted " } else { "" };
        match self.structure.kind {
            Kind::OneType => write!(f, "a graph of {} nodes", self.nodes()),
            _ => write!(
                f,
                "a graph of {} sources, {} destinations",
                self.sources(),
                self.destinations()
            ),
        }?;
        write!(f, " and {} {weighted}edges", self.edges())
    }
}
