//! Weakly connected components, by Afforest (Sutton, Ben-Nun and Barak, "Optimizing parallel graph
//! connectivity computation via subgraph sampling", 2018).
//!
//! Two edges of each node are usually enough to form most of the largest component, and the other
//! edges of its nodes then need not be read.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{Partition, distinct_successors};
use crate::algorithms::blocks::map_blocks;
use crate::{Graph, Result};

const FIRST_EDGES: usize = 2;
const SAMPLED_NODES: usize = 64;

/// The sets of nodes that are joined by edges, in either direction.
///
/// ```
/// use backedge_graph::{Graph, algorithms::weak_components};
///
/// let components = weak_components(&Graph::from_edges(4, [(2, 0), (2, 3)])?)?;
/// assert_eq!(components.labels(), [0, 1, 0, 0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn weak_components(graph: &Graph) -> Result<Partition> {
    graph.check_one_node_type()?;
    let (predecessors, successors) = (graph.predecessors(), distinct_successors(graph));
    let trees = SharedTrees((0..graph.nodes() as u32).map(AtomicU32::new).collect());
    map_blocks(graph, |nodes| {
        // Read apart from the joins, the rows' cache misses overlap.
        let first_edges = |node| -> [u32; FIRST_EDGES] {
            std::array::from_fn(|edge| predecessors.of(node).get(edge).copied().unwrap_or(node))
        };
        for (node, neighbours) in nodes.clone().zip(Vec::from_iter(nodes.map(first_edges))) {
            trees.join(node, &neighbours);
        }
    });
    if let Some(largest) = trees.commonest_root() {
        map_blocks(graph, |nodes| {
            for node in nodes.filter(|&node| trees.root(node) != trees.root(largest)) {
                trees.join(node, predecessors.of(node).get(FIRST_EDGES..).unwrap_or_default());
                trees.join(node, successors.map_or(&[], |successors| successors.of(node)));
            }
        });
    }
    Ok(Partition::from_parents(trees.0.into_iter().map(AtomicU32::into_inner).collect()))
}

/// Each node's parent, which is never greater. Any parent that a node has had stays in its tree, so
/// a stale read does no harm, and only giving a root a parent needs to be exclusive.
struct SharedTrees(Vec<AtomicU32>);

impl SharedTrees {
    #[inline]
    fn root(&self, mut node: u32) -> u32 {
        loop {
            let parent = self.0[node as usize].load(Relaxed);
            let grandparent = self.0[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            self.0[node as usize].store(grandparent, Relaxed);
            node = grandparent;
        }
    }

    #[inline]
    fn join(&self, node: u32, neighbours: &[u32]) {
        for &neighbour in neighbours {
            loop {
                let (a, b) = (self.root(node), self.root(neighbour));
                let (low, high) = (a.min(b), a.max(b));
                let link = || self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed);
                if low == high || link().is_ok() {
                    break;
                }
            }
        }
    }

    /// A guess at the largest tree. A wrong one costs only time.
    fn commonest_root(&self) -> Option<u32> {
        let sample = (0..self.0.len() as u32).step_by((self.0.len() / SAMPLED_NODES) | 1);
        let mut roots = Vec::from_iter(sample.map(|node| self.root(node)));
        roots.sort_unstable();
        roots.chunk_by(u32::eq).max_by_key(|run| run.len()).map(|run| run[0])
    }
}
