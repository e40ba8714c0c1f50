//! The minimum spanning forest, by growing one tree at a time from a binary heap (Prim, "Shortest
//! connection networks and some generalizations", 1957).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::forest::{Edge, Forest};
use crate::algorithms::links::Links;
use crate::algorithms::weights::Weights;
use crate::{Graph, Result};

/// The same forest as [`minimum_spanning_forest`](super::minimum_spanning_forest), by Prim's
/// algorithm, which is serial and usually slower.
pub fn prim_spanning_forest(graph: &Graph) -> Result<Forest> {
    Weights::Finite.check(graph, &[])?;
    let sides = [Links::incoming(graph), Links::outgoing(graph)];
    let mut is_reached = vec![false; graph.nodes()];
    let mut lightest = vec![Edge::last(); graph.nodes()];
    let (mut heap, mut edges) = (BinaryHeap::new(), Vec::new());

    for root in 0..graph.nodes() as u32 {
        let mut next = (!is_reached[root as usize]).then_some(root);
        while let Some(node) = next.take() {
            is_reached[node as usize] = true;
            for side in sides {
                side.for_each(node, |neighbour, weight| {
                    let edge = Edge::new(node, neighbour, weight);
                    if !is_reached[neighbour as usize] && edge < lightest[neighbour as usize] {
                        lightest[neighbour as usize] = edge;
                        heap.push(Reverse(edge));
                    }
                });
            }
            while next.is_none()
                && let Some(Reverse(edge)) = heap.pop()
            {
                let (a, b, _) = edge.unpack();
                next = [a, b].into_iter().find(|&end| !is_reached[end as usize]);
                edges.extend(next.and(Some(edge)));
            }
        }
    }
    edges.sort_unstable();
    Ok(Forest { edges: edges.into_iter().map(Edge::unpack).collect() })
}
