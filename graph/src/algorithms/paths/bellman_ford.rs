//! Shortest paths from one node with weights of any sign, or a negative cycle.
//!
//! Nodes whose distance fell wait in a queue (Bellman, "On a routing problem", 1958). When one
//! falls, its descendants leave the tree of paths until the gain reaches them. That saves expanding
//! them in vain, and shows a negative cycle as soon as it closes (Tarjan's subtree disassembly, in
//! Cherkassky and Goldberg, "Negative-cycle detection algorithms", 1999).

use std::collections::VecDeque;
use std::iter::successors;

use super::ShortestPaths;
use crate::algorithms::links::Links;
use crate::algorithms::traversal::LOOKAHEAD;
use crate::algorithms::weights::Weights;
use crate::algorithms::{PathError, UNREACHED};
use crate::{Graph, Result};

/// Shortest paths from `source` to every node, or a [`PathError::NegativeCycle`] that it reaches.
/// An undirected edge of negative weight is such a cycle. It takes `O(nodes × edges)` at worst.
///
/// ```
/// use backedge_graph::{Graph, algorithms::bellman_ford};
///
/// let graph = Graph::from_edges(3, [(0, 1), (1, 2), (2, 1)])?;
/// assert_eq!(bellman_ford(&graph.with_weights([4.0, -3.0, 3.0])?, 0)?.distances, [0.0, 4.0, 1.0]);
/// let error = bellman_ford(&graph.with_weights([4.0, -3.0, 2.0])?, 0).unwrap_err();
/// assert_eq!(error.to_string(), "the graph has a negative cycle: 1 -> 2 -> 1");
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn bellman_ford(graph: &Graph, source: u32) -> Result<ShortestPaths, PathError> {
    Weights::AnySign.check(graph, &[source])?;
    from_nearest(Links::outgoing(graph), source..source + 1)
}

/// Shortest paths from whichever of `sources` is nearest.
pub(super) fn from_nearest(
    links: Links,
    sources: impl Iterator<Item = u32>,
) -> Result<ShortestPaths, PathError> {
    let nodes = links.adjacency.nodes();
    let (mut distances, mut tree) = (vec![f64::INFINITY; nodes], Tree::new(nodes));
    let (mut queue, mut is_queued) = (VecDeque::from_iter(sources), vec![false; nodes]);
    for &source in &queue {
        (distances[source as usize], is_queued[source as usize]) = (0.0, true);
        tree.add_root(source);
    }
    while let Some(node) = queue.pop_front() {
        is_queued[node as usize] = false;
        if !tree.contains(node) {
            continue;
        }
        if let Some(&soon) = queue.get(LOOKAHEAD) {
            links.prefetch(soon);
        }
        let distance = distances[node as usize];
        for (entry, &next) in links.adjacency.span(node).zip(links.adjacency.of(node)) {
            let weight = links.weight(entry);
            let (through, known) = (distance + weight, distances[next as usize]);
            // Rounding may swallow the gain that a node left the tree to wait for.
            if through > known || through == known && tree.contains(next) {
                continue;
            }
            if tree.subtree(next).any(|below| below == node) {
                let (cycle, length) = tree.path(next, node);
                if length + weight < 0.0 {
                    return Err(PathError::NegativeCycle(cycle));
                }
                continue; // The gain is only rounding.
            }
            tree.detach(next);
            tree.attach(next, node, weight);
            distances[next as usize] = through;
            if !std::mem::replace(&mut is_queued[next as usize], true) {
                queue.push_back(next);
            }
        }
    }
    let parents = tree.places[..nodes].iter().map(|place| place.parent).collect();
    Ok(ShortestPaths { distances, parents })
}

/// The paths so far, as a ring of nodes in pre-order: a subtree is a run of deeper nodes.
struct Tree {
    /// One for each node, and a last one that closes the ring.
    places: Vec<Place>,
}

#[derive(Clone, Copy)]
struct Place {
    /// 1 for a root, and 0 outside the tree.
    depth: u32,
    before: u32,
    after: u32,
    parent: u32,
    /// Of the edge from the parent.
    weight: f64,
}

impl Tree {
    fn new(nodes: usize) -> Self {
        let end = nodes as u32;
        let outside = Place { depth: 0, before: end, after: end, parent: UNREACHED, weight: 0.0 };
        Self { places: vec![outside; nodes + 1] }
    }

    fn at(&self, node: u32) -> Place {
        self.places[node as usize]
    }

    fn contains(&self, node: u32) -> bool {
        self.at(node).depth > 0
    }

    /// The node and its descendants, or nothing if it is outside.
    fn subtree(&self, top: u32) -> impl Iterator<Item = u32> {
        let is_below = move |&node: &u32| self.at(node).depth > self.at(top).depth;
        let following = move |&node: &u32| Some(self.at(node).after).filter(is_below);
        successors(self.contains(top).then_some(top), following)
    }

    /// The nodes from `top` down to its descendant `bottom`, and the length of that path.
    fn path(&self, top: u32, bottom: u32) -> (Vec<u32>, f64) {
        let above = |&node: &u32| (node != top).then(|| self.at(node).parent);
        let mut nodes = Vec::from_iter(successors(Some(bottom), above));
        nodes.reverse();
        let length = nodes[1..].iter().map(|&node| self.at(node).weight).sum();
        (nodes, length)
    }

    fn add_root(&mut self, node: u32) {
        self.attach(node, self.places.len() as u32 - 1, 0.0);
        self.places[node as usize].parent = node;
    }

    fn attach(&mut self, node: u32, parent: u32, weight: f64) {
        let Place { depth, after, .. } = self.at(parent);
        self.places[node as usize] =
            Place { depth: depth + 1, before: parent, after, parent, weight };
        self.places[parent as usize].after = node;
        self.places[after as usize].before = node;
    }

    /// Takes the node's subtree out.
    fn detach(&mut self, top: u32) {
        let Place { depth: depth @ 1.., before, mut after, .. } = self.at(top) else { return };
        self.places[top as usize].depth = 0;
        while self.at(after).depth > depth {
            self.places[after as usize].depth = 0;
            after = self.at(after).after;
        }
        self.places[before as usize].after = after;
        self.places[after as usize].before = before;
    }
}
