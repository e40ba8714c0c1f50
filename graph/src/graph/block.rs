//! The part of a graph that one layer needs for some nodes.

use std::sync::OnceLock;

use backedge_autograd::Tensor;

use super::{EdgeOrder, Graph, Kind};
use crate::Result;
use crate::matrix::csr_of;
use crate::sampling::Parent;

/// What a block knows of the graph that it is part of.
#[derive(Clone)]
pub(crate) struct Block {
    pub origin: Origin,
    /// The ids in the parent of the sources.
    pub sources: Tensor,
    /// Those of the destinations, if they are of another type. If not, they are the first sources.
    pub destinations: Option<Tensor>,
    /// How many of the parent's edges each edge stands for; empty if just itself.
    pub shares: Vec<f32>,
    /// Whether it is from [`Graph::aggregated`].
    pub is_aggregated: bool,
}

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a block has one, behind an `Arc`")]
pub(crate) enum Origin {
    InMemory {
        parent: Graph,
        /// Each edge's entry in the parent, and once asked for, its id there.
        entries: Vec<usize>,
        edges: OnceLock<Tensor>,
    },
    Elsewhere {
        weights: Option<Tensor>,
        degrees: Option<Degrees>,
    },
}

/// What a GCN needs of each node of a parent that is not in memory.
#[derive(Clone)]
pub(crate) struct Degrees {
    /// The weight into it: as it is, and with one loop on it.
    pub totals: [Tensor; 2],
    /// The weight of that loop, unless all have 1.
    pub loops: Option<Tensor>,
}

impl Graph {
    /// The *block* of all edges into `destinations`, and the ids here of its sources.
    ///
    /// The block numbers its nodes afresh, with the destinations first, and normalises by this
    /// graph's degrees. So a layer gives the same rows on it as on the whole graph:
    ///
    /// ```
    /// use backedge_autograd::Rng;
    /// use backedge_graph::{GcnConv, NodeData};
    ///
    /// let NodeData { graph, x, .. } = NodeData::karate();
    /// let layer = GcnConv::new(34, 2, &mut Rng::new(0));
    /// let (block, sources) = graph.block(&[16, 4])?;
    /// let part = layer.forward(&x.rows(&sources.into()), &block);
    /// let whole = layer.forward(&x, &graph);
    /// assert!((part - whole.rows(&[16, 4].into())).norm(..).item() < 1e-6);
    /// # Ok::<(), backedge_graph::Error>(())
    /// ```
    pub fn block(&self, destinations: &[u32]) -> Result<(Self, Vec<u32>)> {
        Parent::from(self).block(destinations)
    }

    /// Destination `i` is reached from the sources numbered `sources[offsets[i]..offsets[i + 1]]`.
    pub(crate) fn from_block(offsets: &[i64], sources: &[u32], block: Block) -> Result<Self> {
        let incoming = csr_of(offsets, sources, block.sources.size(0))?.into();
        Ok(Self::new(incoming, EdgeOrder::Incoming, Kind::Block(block)))
    }

    /// A block without edges, for rows that hold a node's features and its aggregate side by side.
    pub(crate) fn aggregated(nodes: usize) -> Result<Self> {
        let block = Block {
            origin: Origin::Elsewhere { weights: None, degrees: None },
            sources: Tensor::arange(nodes),
            destinations: None,
            shares: Vec::new(),
            is_aggregated: true,
        };
        Self::from_block(&vec![0; nodes + 1], &[], block)
    }

    pub(crate) fn as_block(&self) -> Option<&Block> {
        if let Kind::Block(block) = &self.structure.kind { Some(block) } else { None }
    }

    /// If this is a block of a graph in memory, that graph.
    pub(super) fn parent(&self) -> Option<&Self> {
        match &self.as_block()?.origin {
            Origin::InMemory { parent, .. } => Some(parent),
            Origin::Elsewhere { .. } => None,
        }
    }

    /// If this is a [block](Self::block) of a graph in memory, the id there of each of its edges.
    /// The rows of the parent's edge features at those are the block's.
    pub fn parent_edges(&self) -> Option<&Tensor> {
        let Origin::InMemory { parent, entries, edges } = &self.as_block()?.origin else {
            return None;
        };
        let entries = || Vec::from_iter(entries.iter().map(|&entry| entry as i64));
        Some(edges.get_or_init(|| parent.predecessor_edges(entries().into())))
    }

    /// A matrix over [`Self::messages`], with each sampled edge counted for all that it stands for.
    /// Its sums are then unbiased estimates of the parent's.
    pub(crate) fn estimating(&self, matrix: Tensor, loops: bool) -> Tensor {
        let Some(Block { shares, .. }) = self.as_block().filter(|it| !it.shares.is_empty()) else {
            return matrix;
        };
        let mut factors = Vec::with_capacity(matrix.nnz());
        self.for_each_message(loops && !self.is_bipartite(), |_, entry| {
            factors.push(entry.map_or(1.0, |entry| shares[entry]));
        });
        let factors = Tensor::from(factors).cast(matrix.dtype()).to(matrix.device());
        matrix.with_values(matrix.values() * factors)
    }
}

impl Block {
    pub(super) fn without_weights(&self) -> Self {
        let mut block = self.clone();
        match &mut block.origin {
            Origin::InMemory { parent, .. } => *parent = parent.without_weights(),
            Origin::Elsewhere { weights, degrees } => (*weights, *degrees) = (None, None),
        }
        block
    }
}
