//! Communities by label propagation (Raghavan, Albert and Kumara, "Near linear time algorithm to
//! detect community structures in large-scale networks", 2007), in the deterministic form that LDBC
//! Graphalytics calls CDLP.

use std::iter::zip;

use super::distinct_successors;
use crate::algorithms::blocks::{Tables, map_blocks_mut, size};
use crate::{Graph, Result};

/// Each node's label after so many iterations.
/// [`Partition::from_labels`](super::Partition::from_labels) groups them.
///
/// A node starts with its own number. In an iteration, all nodes at once take the label that most
/// of their neighbours have, or the smallest of those that tie. Each edge into or out of a node is
/// a vote, whatever its weight, and a node without edges keeps its label.
///
/// ```
/// use backedge_graph::{Graph, algorithms::label_propagation};
///
/// let edges = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)];
/// assert_eq!(label_propagation(&Graph::undirected(6, edges)?, 10)?, [0, 0, 0, 3, 3, 3]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn label_propagation(graph: &Graph, iterations: usize) -> Result<Vec<u32>> {
    graph.check_one_node_type()?;
    let (predecessors, successors) = (graph.predecessors(), distinct_successors(graph));
    let tables = Tables::new(graph.nodes());
    let mut labels = Vec::from_iter(0..graph.nodes() as u32);
    let mut previous = labels.clone();

    for left in (0..iterations).rev() {
        let repeats = map_blocks_mut(&mut previous, size(graph), |nodes, replaced| {
            tables.lend(|tallies| {
                let (mut votes, mut repeats) = (Vec::new(), true);
                for (node, replaced) in zip(nodes, replaced) {
                    votes.clear();
                    for side in [predecessors].iter().chain(&successors) {
                        votes.extend(side.of(node).iter().map(|&voter| labels[voter as usize]));
                    }
                    let label = winner(&votes, tallies).unwrap_or(node);
                    repeats &= std::mem::replace(replaced, label) == label;
                }
                repeats
            })
        });
        std::mem::swap(&mut labels, &mut previous);
        // The labels are those of two iterations ago, so from here on they only alternate.
        if !repeats.contains(&false) {
            return Ok(if left % 2 == 0 { labels } else { previous });
        }
    }
    Ok(labels)
}

/// The smallest of the commonest votes. `tallies` is all zeros, before and after.
#[inline]
fn winner(votes: &[u32], tallies: &mut [u32]) -> Option<u32> {
    votes.iter().for_each(|&vote| tallies[vote as usize] += 1);
    let score = |&vote: &u32| {
        u64::from(std::mem::take(&mut tallies[vote as usize])) << 32 | u64::from(!vote)
    };
    votes.iter().map(score).max().map(|best| !(best as u32))
}
