//! Between the order in which edges were given and that in which they are stored.

use backedge_autograd::Tensor;
use backedge_autograd::kernels::Array;

use super::{Graph, Lookup};

/// The order in which the edges were given.
#[derive(Clone)]
pub(super) enum EdgeOrder {
    Incoming,
    Outgoing,
    /// For each incoming entry, its edge.
    Listed(Array),
    /// For each outgoing entry, its edge.
    ListedOutgoing(Array),
}

impl Graph {
    /// Values given for each edge, in the order of [`Self::incoming`].
    #[track_caller]
    pub fn to_incoming_order(&self, values: &Tensor) -> Tensor {
        let edges = self.edges();
        assert!(
            values.shape().first() == Some(&edges),
            "{} is not for {edges} edges",
            values.summary()
        );
        match self.structure.order {
            EdgeOrder::Incoming => values.clone(),
            _ => self.look_up(values, Lookup::Edges, || self.edge_order().expect("there is one")),
        }
    }

    /// The inverse of [`Self::to_incoming_order`].
    #[track_caller]
    pub(crate) fn to_given_order(&self, values: &Tensor) -> Tensor {
        let entries = || {
            let mut entries = vec![0i64; self.edges()];
            (0..).zip(self.edge_ids()).for_each(|(entry, edge)| entries[edge as usize] = entry);
            entries.into()
        };
        match self.structure.order {
            EdgeOrder::Incoming => values.clone(),
            _ => self.look_up(values, Lookup::Entries, entries),
        }
    }

    /// For each entry of [`Self::incoming`], its edge; `None` if the two orders are the same.
    pub(super) fn edge_order(&self) -> Option<Tensor> {
        match &self.structure.order {
            EdgeOrder::Incoming => None,
            EdgeOrder::Outgoing => Some(self.outgoing_entries()),
            EdgeOrder::Listed(order) => Some(order.clone().into()),
            EdgeOrder::ListedOutgoing(order) => {
                Some(Tensor::from(order.clone()).rows(&self.outgoing_entries()))
            }
        }
    }

    /// The edges at entries of [`Self::predecessors`], in time that grows only with their number.
    pub(crate) fn predecessor_edges(&self, entries: Tensor) -> Tensor {
        match &self.structure.order {
            EdgeOrder::ListedOutgoing(order) => {
                Tensor::from(order.clone()).rows(&self.outgoing_entries().rows(&entries))
            }
            _ => self.edge_order().map(|order| order.rows(&entries)).unwrap_or(entries),
        }
    }

    /// Likewise of [`Self::successors`].
    pub(crate) fn successor_edges(&self, entries: Tensor) -> Tensor {
        let order = Tensor::from(self.incoming().transposed_order().clone());
        self.predecessor_edges(order.rows(&entries))
    }

    /// For each entry of [`Self::incoming`], its position in the transpose.
    fn outgoing_entries(&self) -> Tensor {
        self.incoming().t().transposed_order().clone().into()
    }

    /// For each entry of [`Self::incoming`], its edge.
    pub(crate) fn edge_ids(&self) -> Vec<i64> {
        self.to_incoming_order(&Tensor::arange(self.edges())).to_vec()
    }
}
