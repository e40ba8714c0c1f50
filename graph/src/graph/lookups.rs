//! Indices that depend only on a graph's structure. A GPU keeps its copy, so that a step with
//! learned edge weights needs nothing from the host.

use backedge_autograd::{DType, Device, Tensor};

use super::{Graph, Incidence};

/// What each entry, of the graph or of its messages, is to look up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lookup {
    Edges,
    /// The other way round: each edge's entry.
    Entries,
    /// With self-loops: its edge, or for a loop its node, counted from one past the last edge.
    EdgesOrLoop,
    /// For each destination, its last self-loop, or one past the last edge.
    Loops,
    Destinations {
        loops: bool,
    },
    Sources {
        loops: bool,
    },
    /// Several things at once, through a sparse matrix.
    Matrix {
        incidence: Incidence,
        averages: bool,
        dtype: DType,
    },
}

impl Graph {
    /// The rows of `values` at `indices`, which must be those that `lookup` stands for.
    #[track_caller]
    pub(super) fn look_up(
        &self,
        values: &Tensor,
        lookup: Lookup,
        indices: impl FnOnce() -> Tensor,
    ) -> Tensor {
        match values.device() {
            Device::Cpu => values.rows(&indices()),
            device => values.rows(&self.kept(lookup, device, indices)),
        }
    }

    /// What `make` gave when `lookup` was first wanted on `device`.
    pub(super) fn kept(
        &self,
        lookup: Lookup,
        device: Device,
        make: impl FnOnce() -> Tensor,
    ) -> Tensor {
        self.structure.lookups.get((lookup, device), || make().to(device))
    }
}
