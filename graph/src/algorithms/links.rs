//! Neighbours with the weights of the edges to them.

use std::iter::zip;

use super::traversal::prefetch;
use crate::graph::EntryWeights;
use crate::{Adjacency, Graph};

/// The edges on one side of each node. Without weights, each weighs 1.
#[derive(Clone, Copy)]
pub(super) struct Links<'a> {
    pub adjacency: Adjacency<'a>,
    weights: Option<EntryWeights<'a>>,
}

impl<'a> Links<'a> {
    pub fn incoming(graph: &'a Graph) -> Self {
        Self { adjacency: graph.predecessors(), weights: graph.predecessor_weights() }
    }

    pub fn outgoing(graph: &'a Graph) -> Self {
        Self { adjacency: graph.successors(), weights: graph.successor_weights() }
    }

    pub fn is_weighted(self) -> bool {
        self.weights.is_some()
    }

    #[inline]
    pub fn weight(self, entry: usize) -> f64 {
        match self.weights {
            None => 1.0,
            Some(EntryWeights::Single(weights)) => weights[entry].into(),
            Some(EntryWeights::Double(weights)) => weights[entry],
        }
    }

    /// Visits the neighbour and the weight of each of a node's edges.
    #[inline(always)]
    pub fn for_each(self, node: u32, mut visit: impl FnMut(u32, f64)) {
        let (span, neighbours) = (self.adjacency.span(node), self.adjacency.of(node));
        match self.weights {
            None => neighbours.iter().for_each(|&neighbour| visit(neighbour, 1.0)),
            Some(EntryWeights::Single(weights)) => zip(neighbours, &weights[span])
                .for_each(|(&neighbour, &weight)| visit(neighbour, weight.into())),
            Some(EntryWeights::Double(weights)) => zip(neighbours, &weights[span])
                .for_each(|(&neighbour, &weight)| visit(neighbour, weight)),
        }
    }

    #[inline(always)]
    pub fn prefetch(self, node: u32) {
        prefetch(self.adjacency.of(node));
        match self.weights {
            Some(EntryWeights::Single(weights)) => prefetch(&weights[self.adjacency.span(node)]),
            Some(EntryWeights::Double(weights)) => prefetch(&weights[self.adjacency.span(node)]),
            None => {}
        }
    }

    /// The sum over a node's edges of the weight times the neighbour's value.
    #[inline(always)]
    pub fn weighted_sum(self, node: u32, values: &[f64]) -> f64 {
        let mut sum = 0.0;
        self.for_each(node, |neighbour, weight| sum += weight * values[neighbour as usize]);
        sum
    }
}
