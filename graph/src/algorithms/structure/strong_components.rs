//! Strongly connected components, by one depth-first search (Tarjan, "Depth-first search and linear
//! graph algorithms", 1972).

use super::Partition;
use crate::{Graph, Result};

const UNSEEN: u32 = 0;
/// Later than any time, so that an edge into a finished component lowers nothing.
const FINISHED: u32 = u32::MAX;

/// A node on the search's path.
struct Visit<'a> {
    node: u32,
    /// The earliest time of an unfinished node that it is known to reach.
    earliest: u32,
    neighbours: std::slice::Iter<'a, u32>,
}

/// The largest sets of nodes in which each can reach every other.
///
/// ```
/// use backedge_graph::{Graph, algorithms::strong_components};
///
/// let components = strong_components(&Graph::from_edges(3, [(0, 1), (1, 2), (2, 1)])?)?;
/// assert_eq!(components.labels(), [0, 1, 1]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn strong_components(graph: &Graph) -> Result<Partition> {
    graph.check_one_node_type()?;
    // Reversing every edge changes no component, and this is the side that most graphs store.
    let adjacency = graph.predecessors();
    let (mut times, mut labels) = (vec![UNSEEN; graph.nodes()], vec![0; graph.nodes()]);
    let (mut path, mut unfinished) = (Vec::new(), Vec::new());

    // A node's time is its place among the unfinished, counted from 1.
    let enter = |node, times: &mut [u32], unfinished: &mut Vec<u32>| {
        unfinished.push(node);
        times[node as usize] = unfinished.len() as u32;
        Visit { node, earliest: times[node as usize], neighbours: adjacency.of(node).iter() }
    };
    for start in 0..graph.nodes() as u32 {
        if times[start as usize] != UNSEEN {
            continue;
        }
        let mut visit = enter(start, &mut times, &mut unfinished);
        loop {
            if let Some(&next) = visit.neighbours.next() {
                match times[next as usize] {
                    UNSEEN => {
                        path.push(visit);
                        visit = enter(next, &mut times, &mut unfinished);
                    }
                    time => visit.earliest = visit.earliest.min(time),
                }
                continue;
            }
            if visit.earliest == times[visit.node as usize] {
                for member in unfinished.drain(visit.earliest as usize - 1..) {
                    (times[member as usize], labels[member as usize]) = (FINISHED, visit.node);
                }
            }
            let Some(parent) = path.pop() else { break };
            visit = Visit { earliest: parent.earliest.min(visit.earliest), ..parent };
        }
    }
    Partition::from_labels(labels)
}
