//! The share of shortest paths that pass through each node (Brandes, "A faster algorithm for
//! betweenness centrality", 2001).
//!
//! A search from each source lists the edges that lie on shortest paths. Paths are counted forwards
//! along them, and shares gathered backwards. The sources' shares are added in fixed point, where
//! the order of addition does not matter.

use rayon::prelude::*;

use super::dijkstra::Search;
use super::searches_per_task;
use crate::algorithms::links::Links;
use crate::algorithms::weights::Weights;
use crate::algorithms::{PathError, UNREACHED};
use crate::error::ensure;
use crate::{Graph, Result};

/// 1 in fixed point. A node's total is below `nodes²`, so it fits the other 64 bits.
const UNIT: f64 = (1u128 << 64) as f64;
/// Beyond this, the reciprocal of a count loses precision.
const MOST_PATHS: f64 = 1e307;

/// `B(v) = Σ σₛₜ(v) / σₛₜ / ((n − 1)(n − 2))` over ordered pairs of other nodes, where `σₛₜ(v)` of
/// the `σₛₜ` shortest paths from `s` to `t` pass through `v`. That is NetworkX's normalised value,
/// for undirected graphs too.
///
/// Weights are lengths, and must be above 0. Paths tie if their sums are equal as `f64`s, and
/// parallel edges make separate paths. More than 10³⁰⁷ of them between two nodes are refused. It
/// takes `O(nodes × edges)`.
///
/// ```
/// use backedge_graph::{Graph, algorithms::betweenness_centrality};
///
/// let star = Graph::undirected(4, [(0, 1), (0, 2), (0, 3)])?;
/// assert_eq!(betweenness_centrality(&star)?, [1.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn betweenness_centrality(graph: &Graph) -> Result<Vec<f64>, PathError> {
    Weights::Positive.check(graph, &[])?;
    let (links, nodes) = (Links::outgoing(graph), graph.nodes());
    let sources = (0..nodes as u32).into_par_iter().with_min_len(searches_per_task(graph));
    let totals = sources
        .try_fold(|| Tally::new(links), Tally::with_paths_from)
        .map(|tally| tally.map(|tally| tally.totals))
        .try_reduce_with(|a, b| Ok(a.into_iter().zip(b).map(|(a, b)| a + b).collect()))
        .unwrap_or(Ok(Vec::new()))?;
    let pairs = ((nodes as f64 - 1.0) * (nodes as f64 - 2.0)).max(1.0);
    Ok(totals.into_iter().map(|total| total as f64 / UNIT / pairs).collect())
}

/// The totals of some sources, and the room to add another.
struct Tally<'a> {
    totals: Vec<u128>,
    links: Links<'a>,
    search: Search<'a>,
    hops: Vec<u32>,
    /// The nodes that the source reaches, nearest first.
    order: Vec<u32>,
    /// The edges on shortest paths, in the order of their sources.
    tight: Vec<(u32, u32)>,
    /// The number of shortest paths to each node.
    paths: Vec<f64>,
    /// The share of the traffic to farther nodes that each of those paths carries.
    onward: Vec<f64>,
}

impl<'a> Tally<'a> {
    fn new(links: Links<'a>) -> Self {
        let nodes = links.adjacency.nodes();
        Self {
            totals: vec![0; nodes],
            links,
            search: Search::new(links),
            hops: vec![UNREACHED; nodes],
            order: Vec::new(),
            tight: Vec::new(),
            paths: vec![0.0; nodes],
            onward: vec![0.0; nodes],
        }
    }

    fn with_paths_from(mut self, source: u32) -> Result<Self> {
        if self.links.is_weighted() {
            self.list_by_weight(source);
        } else {
            self.list_by_hops(source);
        }
        let (paths, onward) = (&mut self.paths[..], &mut self.onward[..]);
        paths[source as usize] = 1.0;
        for &(from, to) in &self.tight {
            paths[to as usize] += paths[from as usize];
        }
        for (from, to) in self.tight.drain(..).rev() {
            onward[from as usize] += paths[to as usize].recip() + onward[to as usize];
        }
        onward[source as usize] = 0.0;
        for node in self.order.drain(..).map(|node| node as usize) {
            ensure!(paths[node] <= MOST_PATHS, "two nodes have over 1e307 shortest paths");
            self.totals[node] += (paths[node] * onward[node] * UNIT) as u128;
            (paths[node], onward[node], self.hops[node]) = (0.0, 0.0, UNREACHED);
        }
        Ok(self)
    }

    fn list_by_weight(&mut self, source: u32) {
        self.search.settle_all(source, |node, _| self.order.push(node));
        for &node in &self.order {
            let distance = self.search.distance(node);
            // Forgetting it now keeps out edges back to it whose weight is lost in rounding.
            self.search.forget(node);
            self.links.for_each(node, |next, weight| {
                if distance + weight == self.search.distance(next) {
                    self.tight.push((node, next));
                }
            });
        }
    }

    fn list_by_hops(&mut self, source: u32) {
        let (hops, mut done) = (&mut self.hops[..], 0);
        hops[source as usize] = 0;
        self.order.push(source);
        while let Some(&node) = self.order.get(done) {
            let (farther, start) = (hops[node as usize] + 1, self.tight.len());
            // Every edge is written and only some are kept, since a branch could not be predicted.
            let (neighbours, mut end) = (self.links.adjacency.of(node), start);
            self.tight.resize(start + neighbours.len(), (node, 0));
            for &next in neighbours {
                self.tight[end].1 = next;
                end += usize::from(hops[next as usize] >= farther);
            }
            self.tight.truncate(end);
            for &(_, next) in &self.tight[start..] {
                if std::mem::replace(&mut hops[next as usize], farther) == UNREACHED {
                    self.order.push(next);
                }
            }
            done += 1;
        }
    }
}
