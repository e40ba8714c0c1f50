//! The graph with exactly one self-loop on each node, as GCN and GAT see it.

use backedge_autograd::kernels::Array;
use backedge_autograd::sparse::{Csr, Pattern};
use backedge_autograd::{DType, Tensor};

use super::export::edge_index;
use super::{Graph, Lookup};

/// The weight into a node that has exactly one loop. As in PyG, that loop has the weight of the last
/// one that it was given, or else 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inflow {
    from_others: f64,
    pub loop_weight: f64,
}

impl Inflow {
    /// Before any edge is added.
    pub const ISOLATED: Self = Self { from_others: 0.0, loop_weight: 1.0 };

    #[inline]
    pub fn add(&mut self, is_loop: bool, weight: f64) {
        if is_loop { self.loop_weight = weight } else { self.from_others += weight }
    }

    pub fn total(self) -> f64 {
        self.from_others + self.loop_weight
    }
}

impl Graph {
    /// [`Self::incoming`]; with `loops`, any self-loops are replaced by one on each destination.
    pub(crate) fn messages(&self, loops: bool) -> &Pattern {
        if !loops || self.is_bipartite() {
            return self.incoming();
        }
        self.structure.with_loops.get_or_init(|| {
            let csr = self.incoming().csr();
            let mut offsets = Array::unfilled(&[self.destinations() + 1], DType::I64);
            let mut indices = Array::unfilled(&[csr.entries() + self.destinations()], DType::U32);
            let (ends, slots, sources) =
                (offsets.as_mut_slice(), indices.as_mut_slice(), csr.indices());
            let mut count = 0;
            ends[0] = 0i64;
            self.for_each_message(true, |destination, entry| {
                slots[count] = entry.map_or(destination, |entry| sources[entry]);
                count += 1;
                ends[destination as usize + 1] = count as i64;
            });
            let csr = Csr::new(offsets, indices.narrow(0, 0, count), self.sources());
            csr.expect("every destination is a source too").into()
        })
    }

    /// The weight of each of [`Self::messages`].
    pub(super) fn message_weights(&self, loops: bool) -> Option<Tensor> {
        if !loops || self.is_bipartite() {
            return self.incoming_weights();
        }
        let weights = self.weights()?;
        let of_loops = self.inherited_loop_weights().unwrap_or_else(|| self.loop_weights(&weights));
        let places = || {
            let (ids, mut places) = (self.edge_ids(), Vec::<i64>::new());
            self.for_each_message(true, |node, entry| {
                places.push(entry.map_or(ids.len() as i64 + i64::from(node), |entry| ids[entry]));
            });
            places.into()
        };
        Some(self.look_up(&Tensor::cat(&[weights, of_loops], 0), Lookup::EdgesOrLoop, places))
    }

    /// Each destination's [`Inflow::loop_weight`], looked up in the `weights` of the edges here, so
    /// that gradients reach those.
    pub(super) fn loop_weights(&self, weights: &Tensor) -> Tensor {
        let places = || {
            let (csr, ids) = (self.incoming().csr(), self.edge_ids());
            let places = (0u32..).zip(csr.spans()).map(|(node, span)| {
                let loops = span.filter(|&entry| csr.indices()[entry] == node);
                loops.map(|entry| ids[entry]).max().unwrap_or(ids.len() as i64)
            });
            Vec::from_iter(places).into()
        };
        let with_one = Tensor::cat(&[weights.clone(), weights.constant(1.0).flatten()], 0);
        self.look_up(&with_one, Lookup::Loops, places)
    }

    /// [`Self::messages`] as PyG lists them: the edges in their given order, then any added loops.
    /// Returns their `edge_index`, and the entry of each.
    pub(crate) fn listed_messages(&self, loops: bool) -> (Tensor, Tensor) {
        let (ids, sources, mut messages) =
            (self.edge_ids(), self.incoming().csr().indices(), Vec::new());
        self.for_each_message(loops && !self.is_bipartite(), |node, entry| {
            let (rank, source) = match entry {
                Some(entry) => (ids[entry], sources[entry]),
                None => (ids.len() as i64 + i64::from(node), node),
            };
            messages.push((rank, (source, node), messages.len() as i64));
        });
        messages.sort_unstable();
        let (edges, entries): (Vec<_>, Vec<_>) =
            messages.iter().map(|&(_, edge, entry)| (edge, entry)).unzip();
        (edge_index(&edges), entries.into())
    }

    /// Calls `visit(destination, entry)` in row order, with `None` for an added loop. A sorted row
    /// stays sorted.
    pub(super) fn for_each_message(&self, loops: bool, mut visit: impl FnMut(u32, Option<usize>)) {
        let csr = self.incoming().csr();
        let sources = csr.indices();
        for (node, span) in (0..).zip(csr.spans()) {
            let mut owes_loop = loops;
            for entry in span {
                if owes_loop && sources[entry] >= node {
                    visit(node, None);
                    owes_loop = false;
                }
                if !loops || sources[entry] != node {
                    visit(node, Some(entry));
                }
            }
            if owes_loop {
                visit(node, None);
            }
        }
    }
}
