//! Shortest paths from one node, by settling the nearest node first (Dijkstra, "A note on two
//! problems in connexion with graphs", 1959). The binary heap may hold outdated labels, which are
//! skipped.

use std::collections::BinaryHeap;

use super::ShortestPaths;
use super::label::Label;
use crate::algorithms::links::Links;
use crate::algorithms::traversal::{NodeMap, PathError, UNREACHED, path_from_root};
use crate::algorithms::weights::Weights;
use crate::{Graph, Result};

/// A shortest path between two nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// From the source to the target, both included.
    pub nodes: Vec<u32>,
    /// The sum of its weights.
    pub length: f64,
}

/// Shortest paths from `source` to every node. No weight may be negative. For the distances alone,
/// [`delta_stepping`](super::delta_stepping()) is faster.
pub fn dijkstra(graph: &Graph, source: u32) -> Result<ShortestPaths, PathError> {
    Weights::NotNegative.check(graph, &[source])?;
    let mut search = Search::new(Links::outgoing(graph));
    search.settle_all(source, |_, _| {});
    Ok(ShortestPaths { distances: search.distances.into_vec(), parents: search.parents.into_vec() })
}

/// A shortest path from `source` to `target`, if there is any path. No weight may be negative.
///
/// The search stops at the target, and costs what it touches on the way.
///
/// ```
/// use backedge_graph::Graph;
/// use backedge_graph::algorithms::{Route, shortest_path};
///
/// let graph = Graph::from_edges(3, [(0, 1), (1, 2), (0, 2)])?.with_weights([1.0, 2.0, 5.0])?;
/// assert_eq!(shortest_path(&graph, 0, 2)?, Some(Route { nodes: vec![0, 1, 2], length: 3.0 }));
/// assert_eq!(shortest_path(&graph, 2, 0)?, None);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn shortest_path(graph: &Graph, source: u32, target: u32) -> Result<Option<Route>, PathError> {
    Weights::NotNegative.check(graph, &[source, target])?;
    Ok(Search::new(Links::outgoing(graph)).route(source, target, |_, _, weight| weight))
}

/// One search. After [`Self::forget`] of each node that it settled, it can serve for another.
pub(super) struct Search<'a> {
    links: Links<'a>,
    distances: NodeMap<f64>,
    parents: NodeMap<u32>,
    queue: BinaryHeap<Label>,
    /// How many of the queue's labels have been bettered.
    outdated: usize,
}

impl<'a> Search<'a> {
    pub fn new(links: Links<'a>) -> Self {
        let nodes = links.adjacency.nodes();
        let (distances, parents) =
            (NodeMap::new(nodes, f64::INFINITY), NodeMap::new(nodes, UNREACHED));
        Self { links, distances, parents, queue: BinaryHeap::new(), outdated: 0 }
    }

    /// Visits each node that `source` reaches, nearest first, with its distance.
    pub fn settle_all(&mut self, source: u32, mut visit: impl FnMut(u32, f64)) {
        self.label(source, 0.0, source);
        while let Some((node, distance)) = self.nearest() {
            visit(node, distance);
            self.expand(node, distance, |_, _, weight| weight);
        }
    }

    /// The shortest path when an edge has the length that `length` makes of its ends and weight.
    pub fn route(
        mut self,
        source: u32,
        target: u32,
        length: impl Fn(u32, u32, f64) -> f64,
    ) -> Option<Route> {
        self.label(source, 0.0, source);
        while let Some((node, distance)) = self.nearest() {
            if node == target {
                let nodes = path_from_root(target, |node| self.parents.get(node));
                return Some(Route { nodes, length: distance });
            }
            self.expand(node, distance, &length);
        }
        None
    }

    #[inline]
    pub fn distance(&self, node: u32) -> f64 {
        self.distances.get(node)
    }

    #[inline]
    pub fn forget(&mut self, node: u32) {
        self.distances.set(node, f64::INFINITY);
    }

    #[inline]
    fn nearest(&mut self) -> Option<(u32, f64)> {
        let is_current = |label: &Label| label.distance() == self.distances.get(label.node());
        // One sweep costs less than popping them one by one.
        if 2 * self.outdated > self.queue.len() {
            self.queue.retain(is_current);
            self.outdated = 0;
        }
        loop {
            let label = self.queue.pop()?;
            if is_current(&label) {
                return Some((label.node(), label.distance()));
            }
            self.outdated -= 1;
        }
    }

    #[inline]
    fn expand(&mut self, node: u32, distance: f64, length: impl Fn(u32, u32, f64) -> f64) {
        if let Some(soon) = self.queue.peek() {
            self.links.prefetch(soon.node());
        }
        self.links.for_each(node, |next, weight| {
            let (through, known) =
                (distance + length(node, next, weight), self.distances.get(next));
            if through < known {
                self.outdated += usize::from(known < f64::INFINITY);
                self.label(next, through, node);
            }
        });
    }

    #[inline]
    fn label(&mut self, node: u32, distance: f64, parent: u32) {
        self.distances.set(node, distance);
        self.parents.set(node, parent);
        self.queue.push(Label::new(node, distance));
    }
}
