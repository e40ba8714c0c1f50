//! Making a graph from the forms that people have.

use std::sync::{Arc, OnceLock};

use backedge_autograd::sparse::{Csr, Pattern, StructureError};
use backedge_autograd::{DType, Device, Tensor};

use super::{EdgeOrder, Graph, Kind, Nodes, Structure, coo};
use crate::error::{ensure, refuse};
use crate::matrix::first_non_finite;
use crate::{Error, Result};

impl Graph {
    /// From `(source, destination)` pairs.
    pub fn from_edges(
        nodes: impl Into<Nodes>,
        edges: impl IntoIterator<Item = (u32, u32)>,
    ) -> Result<Self> {
        let (sources, destinations): (Vec<_>, Vec<_>) = edges.into_iter().unzip();
        Self::from_coo(nodes, &sources, &destinations)
    }

    /// From pairs that lead both ways. The given edges come first, then the reverses of those that
    /// are not loops.
    pub fn undirected(nodes: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Result<Self> {
        let (mut sources, mut destinations): (Vec<_>, Vec<_>) = edges.into_iter().unzip();
        for edge in 0..sources.len() {
            if sources[edge] != destinations[edge] {
                sources.push(destinations[edge]);
                destinations.push(sources[edge]);
            }
        }
        let (csr, order) = coo::compress([nodes; 2], &destinations, &sources)?;
        Ok(Self::new(Pattern::symmetric(csr), EdgeOrder::Listed(order), Kind::OneType))
    }

    /// From the source and the destination of each edge.
    pub fn from_coo(
        nodes: impl Into<Nodes>,
        sources: &[u32],
        destinations: &[u32],
    ) -> Result<Self> {
        let ([source_count, destination_count], kind) = nodes.into().parts();
        let (csr, order) = coo::compress([destination_count, source_count], destinations, sources)?;
        // A sorted list that has each edge both ways, as PyG's often do, spells out its own rows.
        // It then needs neither a transpose nor a record of its order.
        let spells_rows = source_count == destination_count
            && csr.indices() == destinations
            && (0..).zip(csr.spans()).all(|(row, span)| sources[span].iter().all(|&it| it == row));
        Ok(match spells_rows {
            true => Self::new(Pattern::symmetric(csr), EdgeOrder::Outgoing, kind),
            false => Self::new(csr.into(), EdgeOrder::Listed(order), kind),
        })
    }

    /// From PyG's `edge_index`: integers, with the sources in row 0 and the destinations in row 1.
    pub fn from_edge_index(nodes: impl Into<Nodes>, edge_index: &Tensor) -> Result<Self> {
        let nodes = nodes.into();
        let &[2, edges] = edge_index.shape() else {
            refuse!("edge_index must have two rows, but is {}", edge_index.summary());
        };
        let ids =
            |row| node_ids(&edge_index.narrow(0, row, 1).reshape(&[edges]), nodes.parts().0[row]);
        Self::from_coo(nodes, ids(0)?.to_array().as_slice(), ids(1)?.to_array().as_slice())
    }

    /// From compressed rows: source `i` leads to `destinations[offsets[i]..offsets[i + 1]]`. `I64`
    /// offsets and `U32` ids are used where they are, even in read-only memory.
    pub fn from_csr(
        nodes: impl Into<Nodes>,
        offsets: impl Into<Tensor>,
        destinations: impl Into<Tensor>,
    ) -> Result<Self> {
        let (shape, kind) = nodes.into().parts();
        let outgoing = compressed(shape, &offsets.into(), &destinations.into())?;
        Ok(Self::new(outgoing.t(), EdgeOrder::Outgoing, kind))
    }

    /// From compressed columns: destination `i` is reached from
    /// `sources[offsets[i]..offsets[i + 1]]`.
    pub fn from_csc(
        nodes: impl Into<Nodes>,
        offsets: impl Into<Tensor>,
        sources: impl Into<Tensor>,
    ) -> Result<Self> {
        let ([source_count, destination_count], kind) = nodes.into().parts();
        let incoming =
            compressed([destination_count, source_count], &offsets.into(), &sources.into())?;
        Ok(Self::new(incoming, EdgeOrder::Incoming, kind))
    }

    /// From each source's list of destinations.
    pub fn from_adjacency_lists(
        nodes: impl Into<Nodes>,
        lists: &[impl AsRef<[u32]>],
    ) -> Result<Self> {
        let (mut offsets, mut destinations) = (vec![0], Vec::new());
        for list in lists {
            destinations.extend_from_slice(list.as_ref());
            offsets.push(destinations.len() as i64);
        }
        Self::from_csr(nodes, offsets, destinations)
    }

    /// From a dense or sparse matrix, with an edge from `i` to `j` for each non-zero or stored
    /// `matrix[i][j]`. The values are the weights, unless they are `Bool`s.
    pub fn from_adjacency(nodes: impl Into<Nodes>, matrix: &Tensor) -> Result<Self> {
        let (shape, kind) = nodes.into().parts();
        ensure!(matrix.shape() == shape, "the matrix must be {shape:?}, not {}", matrix.summary());
        let dtype = if matrix.dtype().is_float() { matrix.dtype() } else { DType::F64 };
        let sparse = matrix.cast(dtype).to_sparse();
        let graph =
            Self::new(sparse.pattern().expect("it is sparse").t(), EdgeOrder::Outgoing, kind);
        if matrix.dtype() == DType::Bool { Ok(graph) } else { graph.with_weights(sparse.values()) }
    }

    /// The same edges with one finite weight each. This is cheap: the structure is shared.
    ///
    /// If the weights are tracked, layers differentiate in them. The graph holds their present
    /// values, so to learn them, call this in each step.
    pub fn with_weights(&self, weights: impl Into<Tensor>) -> Result<Self> {
        let (weights, edges) = (weights.into(), self.edges());
        let fits = weights.shape() == [edges] && weights.dtype().is_float();
        ensure!(fits, "{edges} edges need as many floats as weights, not {}", weights.summary());
        let is_block = self.as_block().is_some();
        ensure!(!is_block, "a block takes its weights from its parent; give them to that");
        // A training step reads no value back from its device.
        if !weights.is_tracked()
            && let Some((edge, weight)) = first_non_finite(&weights)
        {
            refuse!("edge {edge} has the weight {weight}");
        }
        Ok(Self {
            structure: self.structure.clone(),
            weights: Some(weights),
            cache: Arc::default(),
        })
    }

    /// This graph, with the weights if there are any.
    pub(crate) fn weighted_by(self, weights: Option<Tensor>) -> Result<Self> {
        match weights {
            Some(weights) => self.with_weights(weights),
            None => Ok(self),
        }
    }

    /// The same edges in the same order and memory, among more nodes of one type.
    #[cfg(feature = "formats")]
    pub(crate) fn with_nodes(&self, nodes: usize) -> Result<Self> {
        let csr = self.incoming().csr();
        let offset = |node| csr.offsets().get(node).copied().unwrap_or(csr.entries() as i64);
        let offsets = backedge_autograd::kernels::Array::from_fn(&[nodes + 1], offset);
        let incoming = Csr::new(offsets, csr.entry_columns(), nodes)?.into();
        let order = self.edge_order().map(|order| EdgeOrder::Listed(order.to_array()));
        let graph = Self::new(incoming, order.unwrap_or(EdgeOrder::Incoming), Kind::OneType);
        Ok(Self { weights: self.weights(), ..graph })
    }

    /// A graph of one node type, with any weights in the order of its entries. They must be known
    /// to be finite: to check them would read them back from their device.
    pub(crate) fn from_checked(incoming: Pattern, weights: Option<Tensor>) -> Self {
        Self { weights, ..Self::new(incoming, EdgeOrder::Incoming, Kind::OneType) }
    }

    pub(super) fn new(incoming: Pattern, order: EdgeOrder, kind: Kind) -> Self {
        let structure = Arc::new(Structure {
            incoming,
            order,
            kind,
            types: Default::default(),
            with_loops: OnceLock::new(),
            lookups: Default::default(),
        });
        Self { structure, weights: None, cache: Arc::default() }
    }
}

impl Nodes {
    /// The numbers of sources and destinations.
    pub(super) fn parts(self) -> ([usize; 2], Kind) {
        match self {
            Self::OneType(nodes) => ([nodes; 2], Kind::OneType),
            Self::TwoTypes(sources, destinations) => ([sources, destinations], Kind::TwoTypes),
        }
    }
}

fn compressed([rows, columns]: [usize; 2], offsets: &Tensor, ids: &Tensor) -> Result<Pattern> {
    let fits = offsets.dtype().is_integer()
        && offsets.rank() == 1
        && offsets.numel().checked_sub(1) == Some(rows);
    ensure!(fits, "{rows} nodes need one more integer offset than that, not {}", offsets.summary());
    let ids = node_ids(ids, columns)?;
    Ok(Csr::new(offsets.cast(DType::I64).to_array(), ids.to_array(), columns)?.into())
}

/// `ids` as contiguous `U32`s, if that loses nothing.
fn node_ids(ids: &Tensor, nodes: usize) -> Result<Tensor> {
    let fits = ids.dtype().is_integer() && ids.rank() == 1;
    ensure!(fits, "node ids must be a vector of integers, not {}", ids.summary());
    if ids.dtype() != DType::U32 {
        let wide = ids.cast(DType::I64).to(Device::Cpu).to_array().contiguous();
        let mut ids = wide.as_slice::<i64>().iter().copied().enumerate();
        if let Some((edge, node)) = ids.find(|&(_, node)| u32::try_from(node).is_err()) {
            return Err(Error::NoSuchNode { edge, node, nodes });
        }
    }
    Ok(ids.cast(DType::U32).to(Device::Cpu).to_array().contiguous().into())
}

impl From<StructureError> for Error {
    fn from(error: StructureError) -> Self {
        match error {
            StructureError::OutOfRange { entry, index, bound } => {
                Self::NoSuchNode { edge: entry, node: index as i64, nodes: bound }
            }
            other => Self::invalid(other),
        }
    }
}
