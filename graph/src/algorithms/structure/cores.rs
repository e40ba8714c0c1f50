//! Core numbers, by peeling off the nodes of least degree a level at a time (Kabir and Madduri,
//! "Parallel k-core decomposition on multicore platforms", 2017, in its serial form).

use super::simple::{SimpleGraph, preload};
use crate::{Graph, Result};

/// How many nodes' lists are fetched together.
const BATCH: usize = 32;

/// For each node, the greatest `k` such that it is in a subgraph where every node has at least `k`
/// neighbours. Directions, loops and parallel edges are ignored.
///
/// ```
/// use backedge_graph::{Graph, algorithms::core_numbers};
///
/// let graph = Graph::undirected(5, [(0, 1), (1, 2), (2, 0), (2, 3)])?;
/// assert_eq!(core_numbers(&graph)?, [2, 2, 2, 1, 0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn core_numbers(graph: &Graph) -> Result<Vec<u32>> {
    graph.check_one_node_type()?;
    let simple = SimpleGraph::new(graph, |node, neighbour| node != neighbour)?;
    let lists = simple.lists();
    let mut remaining = Vec::from_iter(0..graph.nodes() as u32);
    // A degree stops falling at the level that peels its node, and so ends as the core number.
    let mut degrees = Vec::from_iter(remaining.iter().map(|&node| lists.degree(node) as u32));
    let (mut peeled, mut batch) = (Vec::new(), Vec::new());

    while let Some(level) = remaining.iter().map(|&node| degrees[node as usize]).min() {
        peeled.extend(remaining.iter().filter(|&&node| degrees[node as usize] == level));
        while !peeled.is_empty() {
            batch.extend(peeled.drain(peeled.len().saturating_sub(BATCH)..));
            preload(lists, &batch);
            for node in batch.drain(..) {
                for &neighbour in lists.of(node) {
                    let degree = &mut degrees[neighbour as usize];
                    if *degree == level + 1 {
                        peeled.push(neighbour);
                    }
                    *degree -= u32::from(*degree > level);
                }
            }
        }
        remaining.retain(|&node| degrees[node as usize] > level);
    }
    Ok(degrees)
}
