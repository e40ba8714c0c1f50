//! The minimum spanning forest, by Kruskal's algorithm with filtering (Osipov, Sanders and Singler,
//! "The Filter-Kruskal minimum spanning tree algorithm", 2009).
//!
//! Each round sorts only a batch of the lightest edges that still join two trees. Most edges of a
//! dense graph fall inside a tree before their turn, and are never copied or sorted.

use backedge_autograd::Rng;
use rand::RngExt;
use rayon::prelude::*;

use super::UnionFind;
use super::forest::{Edge, Forest};
use crate::algorithms::blocks::{PARALLEL_WORK, map_blocks};
use crate::algorithms::links::Links;
use crate::algorithms::weights::Weights;
use crate::{Graph, Result};

/// The lightest set of edges that joins all that the graph's edges join, with directions ignored.
///
/// Weights may be negative, and are 1 if the graph has none. Of two edges with one weight, that
/// with the smaller nodes is preferred.
///
/// ```
/// use backedge_graph::{Graph, algorithms::minimum_spanning_forest};
///
/// let graph = Graph::from_edges(4, [(0, 1), (1, 2), (2, 0)])?.with_weights([3.0, 2.0, -1.0])?;
/// assert_eq!(minimum_spanning_forest(&graph)?.edges, [(0, 2, -1.0), (1, 2, 2.0)]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn minimum_spanning_forest(graph: &Graph) -> Result<Forest> {
    Weights::Finite.check(graph, &[])?;
    let mut trees = UnionFind::new(graph.nodes() as u32);
    let mut edges = Vec::with_capacity(graph.nodes().min(graph.edges()));
    let (mut batch_size, mut limit) = (2 * graph.nodes(), None);
    while trees.count() > 1 && limit != Some(Edge::last()) {
        let roots = trees.roots();
        let limit = *limit.insert(estimate_limit(graph, roots, batch_size));
        let mut batch = joining_edges(graph, roots, limit);
        if batch.len() < PARALLEL_WORK / 8 {
            batch.sort_unstable();
        } else {
            batch.par_sort_unstable();
        }
        batch.dedup();
        edges.extend(batch.into_iter().map(Edge::unpack).filter(|&(a, b, _)| trees.union(a, b)));
        // Growth keeps the rounds few even if the filter removes nothing.
        batch_size += batch_size / 2;
    }
    Ok(Forest { edges })
}

/// An edge that about `batch_size` of those between different trees come before.
fn estimate_limit(graph: &Graph, roots: &[u32], batch_size: usize) -> Edge {
    /// The size of the sample is such that this many of it are expected in the batch.
    const IN_BATCH: usize = 64;

    if graph.edges() <= batch_size {
        return Edge::last();
    }
    let (links, offsets) = (Links::incoming(graph), graph.incoming().csr().offsets());
    let mut rng = Rng::new(batch_size as u64);
    let draw = |_| {
        let entry = rng.random_range(0..graph.edges());
        let node = offsets.partition_point(|&offset| offset as usize <= entry) - 1;
        let neighbour = links.adjacency.neighbours()[entry];
        let joins = roots[node] != roots[neighbour as usize];
        joins.then(|| Edge::new(node as u32, neighbour, links.weight(entry)))
    };
    let draws = (IN_BATCH * graph.edges() / batch_size).min(graph.edges());
    let mut sample = Vec::from_iter((0..draws).filter_map(draw));
    if sample.len() > IN_BATCH { *sample.select_nth_unstable(IN_BATCH).1 } else { Edge::last() }
}

/// The edges between different trees, up to `limit`.
fn joining_edges(graph: &Graph, roots: &[u32], limit: Edge) -> Vec<Edge> {
    let (links, (.., heaviest)) = (Links::incoming(graph), limit.unpack());
    let blocks = map_blocks(graph, |nodes| {
        let mut edges = Vec::new();
        for node in nodes {
            let root = roots[node as usize];
            links.for_each(node, |neighbour, weight| {
                // One rare branch is cheaper than two that cannot be predicted.
                if (weight <= heaviest) & (roots[neighbour as usize] != root) {
                    edges.extend(Some(Edge::new(node, neighbour, weight)).filter(|&e| e <= limit));
                }
            });
        }
        edges
    });
    blocks.concat()
}
