//! A graph as plain slices, for algorithms.

use std::cmp::{max_by, min_by};
use std::ops::Range;
use std::sync::OnceLock;

use backedge_autograd::kernels::{Array, gather};
use backedge_autograd::sparse::Csr;
use backedge_autograd::{DType, Device, no_grad};

use super::Graph;

/// Each node's neighbours on one side. An edge's position in this listing is its *entry*.
#[derive(Clone, Copy, Debug)]
pub struct Adjacency<'a> {
    offsets: &'a [i64],
    neighbours: &'a [u32],
}

impl<'a> Adjacency<'a> {
    /// The number of nodes that have a list.
    #[inline]
    pub fn nodes(self) -> usize {
        self.offsets.len() - 1
    }

    /// A node's entries.
    #[inline]
    pub fn span(self, node: u32) -> Range<usize> {
        self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize
    }

    /// A node's neighbours, once for each edge. They need not be sorted.
    #[inline]
    pub fn of(self, node: u32) -> &'a [u32] {
        &self.neighbours[self.span(node)]
    }

    /// The number of a node's entries.
    #[inline]
    pub fn degree(self, node: u32) -> usize {
        let span = self.span(node);
        span.end - span.start
    }

    /// Where [`Self::span`] reads, for prefetching.
    #[inline]
    pub(crate) fn span_ends(self, node: u32) -> &'a [i64] {
        &self.offsets[node as usize..][..2]
    }

    /// The neighbour at each entry.
    #[inline]
    pub fn neighbours(self) -> &'a [u32] {
        self.neighbours
    }
}

impl<'a> From<&'a Csr> for Adjacency<'a> {
    fn from(csr: &'a Csr) -> Self {
        Self { offsets: csr.offsets(), neighbours: csr.indices() }
    }
}

/// The weight at each entry of an [`Adjacency`], in the narrowest type that holds them all exactly.
#[derive(Clone, Copy, Debug)]
pub(crate) enum EntryWeights<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// What algorithms have asked of one set of weights.
#[derive(Default)]
pub(super) struct WeightCache {
    incoming: OnceLock<Option<Array>>,
    outgoing: OnceLock<Option<Array>>,
    bounds: OnceLock<[f64; 2]>,
}

#[cfg(feature = "formats")]
impl WeightCache {
    /// Takes weights that are already in the incoming order and of the narrowest type.
    pub(super) fn preset(&self, weights: Array, is_symmetric: bool) {
        if is_symmetric {
            self.outgoing.get_or_init(|| Some(weights.clone()));
        }
        self.incoming.get_or_init(|| Some(weights));
    }
}

impl Graph {
    /// The destinations of each source's edges. Built on first use, and then kept.
    pub fn successors(&self) -> Adjacency<'_> {
        self.incoming().transposed_csr().into()
    }

    /// The sources of each destination's edges. Built on first use, and then kept.
    pub fn predecessors(&self) -> Adjacency<'_> {
        self.incoming().csr().into()
    }

    /// Builds now what algorithms would on first use: both listings, with their weights.
    pub fn index_both_ways(&self) {
        self.predecessors();
        self.successors();
        self.successor_weights();
    }

    /// In the order of [`Self::predecessors`].
    pub(crate) fn predecessor_weights(&self) -> Option<EntryWeights<'_>> {
        self.incoming_entry_weights().map(EntryWeights::of)
    }

    /// In the order of [`Self::successors`].
    pub(crate) fn successor_weights(&self) -> Option<EntryWeights<'_>> {
        let reordered =
            || Some(gather(self.incoming_entry_weights()?, self.incoming().transposed_order()));
        self.cache.weights.outgoing.get_or_init(reordered).as_ref().map(EntryWeights::of)
    }

    /// The least and the greatest weight, or 1 if there are none. Tracked weights were never
    /// checked, so either may be infinite or NaN.
    pub(crate) fn weight_bounds(&self) -> [f64; 2] {
        *self.cache.weights.bounds.get_or_init(|| match self.predecessor_weights() {
            Some(EntryWeights::Single(weights)) => bounds(weights),
            Some(EntryWeights::Double(weights)) => bounds(weights),
            None => [1.0; 2],
        })
    }

    fn incoming_entry_weights(&self) -> Option<&Array> {
        let narrowest = || {
            let weights = no_grad(|| self.incoming_weights())?.to_array().to(Device::Cpu);
            let wide = weights.cast(weights.dtype().accumulator()).contiguous();
            let is_single = |&x: &f64| f64::from(x as f32) == x;
            let fits = wide.dtype() == DType::F64 && wide.as_slice().iter().all(is_single);
            Some(if fits { wide.cast(DType::F32) } else { wide })
        };
        let kept = &self.cache.weights.incoming;
        if kept.get().is_none() {
            // Not under the lock: while a kernel waits, its thread may take up another batch of a
            // loader, which would wait here for itself.
            _ = kept.set(narrowest());
        }
        kept.get()?.as_ref()
    }
}

impl<'a> EntryWeights<'a> {
    fn of(weights: &'a Array) -> Self {
        match weights.dtype() {
            DType::F32 => Self::Single(weights.as_slice()),
            _ => Self::Double(weights.as_slice()),
        }
    }
}

fn bounds<W: Copy + Into<f64>>(weights: &[W]) -> [f64; 2] {
    let mut weights = weights.iter().map(|&weight| weight.into());
    let first = weights.next().unwrap_or(1.0);
    weights.fold([first; 2], |[least, greatest], weight| {
        [min_by(least, weight, f64::total_cmp), max_by(greatest, weight, f64::total_cmp)]
    })
}
