//! Triangles and local clustering coefficients, by marking neighbours in order of degree (Chiba and
//! Nishizeki, "Arboricity and subgraph listing algorithms", 1985).
//!
//! Each pair of neighbours is listed only under the one of lower degree. Lists are then short even
//! at hubs, and a triangle is found once, from its lowest corner, in `O(edges^1.5)` in all.

use std::iter::zip;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::distinct_successors;
use super::simple::{SimpleGraph, preload};
use crate::algorithms::blocks::{Tables, map_blocks};
use crate::{Graph, Result};

/// The number of sets of three nodes that are all neighbours. Directions, loops and parallel edges
/// are ignored.
pub fn triangle_count(graph: &Graph) -> Result<u64> {
    let simple = upward(graph)?;
    let upward = simple.lists();
    let tables = Tables::<u8>::new(graph.nodes());
    let counts = map_blocks(graph, |nodes| {
        tables.lend(|marks| {
            let mut count = 0;
            for low in nodes {
                let above = upward.of(low);
                preload(upward, above);
                above.iter().for_each(|&node| marks[node as usize] = 1);
                for &middle in above {
                    count += count_marked(upward.of(middle), marks);
                }
                above.iter().for_each(|&node| marks[node as usize] = 0);
            }
            count
        })
    });
    Ok(counts.iter().sum())
}

/// For each node, the part of the possible edges among its neighbours that exist, as LDBC
/// Graphalytics defines it.
///
/// With `k` neighbours, on either side, that is the number of directed edges between them over
/// `k (k - 1)`, or 0 if `k < 2`. Loops, parallel edges and weights are ignored.
///
/// ```
/// use backedge_graph::{Graph, algorithms::clustering_coefficients};
///
/// let graph = Graph::undirected(4, [(0, 1), (1, 2), (2, 0), (2, 3)])?;
/// assert_eq!(clustering_coefficients(&graph)?, [1.0, 1.0, 1.0 / 3.0, 0.0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn clustering_coefficients(graph: &Graph) -> Result<Vec<f64>> {
    let simple = upward(graph)?;
    let upward = simple.lists();
    let mut degrees = vec![0u32; graph.nodes()];
    for node in 0..graph.nodes() as u32 {
        degrees[node as usize] += upward.degree(node) as u32;
        upward.of(node).iter().for_each(|&above| degrees[above as usize] += 1);
    }
    let coefficient = |(edges, degree): (AtomicU64, u32)| {
        let possible = f64::from(degree) * f64::from(degree.saturating_sub(1));
        edges.into_inner() as f64 / possible.max(1.0)
    };
    Ok(zip(edges_among_neighbours(graph, &simple), degrees).map(coefficient).collect())
}

/// Credits each corner of each triangle with the directions of the side that faces it.
fn edges_among_neighbours(graph: &Graph, simple: &SimpleGraph) -> Vec<AtomicU64> {
    let upward = simple.lists();
    let totals = Vec::from_iter((0..graph.nodes()).map(|_| AtomicU64::new(0)));
    let credit = |node: u32, edges: u64| {
        if edges > 0 {
            totals[node as usize].fetch_add(edges, Relaxed);
        }
    };
    let (marks, credits) = (Tables::<u8>::new(graph.nodes()), Tables::<u32>::new(graph.nodes()));
    let entries = |node| zip(upward.of(node).iter().map(|&end| end as usize), upward.span(node));
    let visit = |low, marks: &mut [u8], credits: &mut [u32]| {
        preload(upward, upward.of(low));
        entries(low).for_each(|(node, entry)| marks[node] = simple.directions(entry));
        let mut facing_low = 0;
        for &middle in upward.of(low) {
            for (high, entry) in entries(middle).filter(|&(high, _)| marks[high] != 0) {
                facing_low += u64::from(simple.directions(entry));
                credits[middle as usize] += u32::from(marks[high]);
                credits[high] += u32::from(marks[middle as usize]);
            }
        }
        credit(low, facing_low);
        for &node in upward.of(low) {
            credit(node, std::mem::take(&mut credits[node as usize]).into());
            marks[node as usize] = 0;
        }
    };
    map_blocks(graph, |nodes| {
        marks
            .lend(|marks| credits.lend(|credits| nodes.for_each(|low| visit(low, marks, credits))));
    });
    totals
}

/// Each node's neighbours of greater degree, or of the same degree and a greater number.
fn upward(graph: &Graph) -> Result<SimpleGraph> {
    graph.check_one_node_type()?;
    let (predecessors, successors) = (graph.predecessors(), distinct_successors(graph));
    let degree = |node| predecessors.degree(node) + successors.map_or(0, |side| side.degree(node));
    // Degrees need only be roughly in order, and a byte each keeps them in the cache.
    let grade = |node| ((degree(node) as f32 + 1.0).to_bits() - 1f32.to_bits()) >> 20;
    let grades = Vec::from_iter((0..graph.nodes() as u32).map(|node| grade(node).min(255) as u8));
    let rank = |node: u32| u64::from(grades[node as usize]) << 32 | u64::from(node);
    SimpleGraph::new(graph, |node, neighbour| rank(neighbour) > rank(node))
}

#[inline]
fn count_marked(nodes: &[u32], marks: &[u8]) -> u64 {
    nodes.iter().map(|&node| u64::from(marks[node as usize])).sum()
}
