//! How near the other nodes are to each node (Wasserman and Faust, *Social Network Analysis*, 1994;
//! Boldi and Vigna, "Axioms for centrality", 2014).
//!
//! A search runs backwards from every node: Dijkstra's, or without weights 64 breadth-first
//! searches at once, one in each bit of a word (Then and others, "The more the merrier: efficient
//! multi-source graph traversal", 2014).

use rayon::prelude::*;

use super::dijkstra::Search;
use super::searches_per_task;
use crate::algorithms::links::Links;
use crate::algorithms::traversal::{PathError, set_bits};
use crate::algorithms::weights::Weights;
use crate::{Adjacency, Graph, Result};

/// `C(v) = r / Σᵤ d(u, v) × r / (n − 1)`, over the `r` other nodes `u` that reach `v`; 0 if that
/// sum is.
///
/// The second factor keeps small components from scoring highly. As in NetworkX, distances lead
/// *to* the node. No weight may be negative. It takes `O(nodes × edges)`.
///
/// ```
/// use backedge_graph::{Graph, algorithms::closeness_centrality};
///
/// let path = Graph::undirected(3, [(0, 1), (1, 2)])?;
/// assert_eq!(closeness_centrality(&path)?, [2.0 / 3.0, 1.0, 2.0 / 3.0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn closeness_centrality(graph: &Graph) -> Result<Vec<f64>, PathError> {
    let others = graph.nodes() as f64 - 1.0;
    let score = |Sum { terms, total }| match total {
        0.0 => 0.0,
        _ => terms / total * (terms / others),
    };
    Ok(sums_of(graph, |distance| distance)?.into_iter().map(score).collect())
}

/// `H(v) = Σᵤ 1 / d(u, v)`, over the nodes `u` that reach `v` from a distance above 0, as in
/// NetworkX. No weight may be negative. It takes `O(nodes × edges)`.
pub fn harmonic_centrality(graph: &Graph) -> Result<Vec<f64>, PathError> {
    let nearness = |distance: f64| if distance > 0.0 { distance.recip() } else { 0.0 };
    Ok(sums_of(graph, nearness)?.into_iter().map(|sum| sum.total).collect())
}

#[derive(Clone, Copy, Default)]
struct Sum {
    terms: f64,
    total: f64,
}

impl Sum {
    fn add(&mut self, times: u32, term: f64) {
        self.terms += f64::from(times);
        self.total += f64::from(times) * term;
    }
}

/// For each node, the sum of a `term` for the distance from each other node that reaches it.
fn sums_of(graph: &Graph, term: impl Fn(f64) -> f64 + Sync) -> Result<Vec<Sum>, PathError> {
    Weights::NotNegative.check(graph, &[])?;
    let (links, mut sums) = (Links::incoming(graph), vec![Sum::default(); graph.nodes()]);
    if links.is_weighted() {
        let targets = sums.par_iter_mut().enumerate().with_min_len(searches_per_task(graph));
        let workspace = || (Search::new(links), Vec::new());
        targets.for_each_init(workspace, |(search, settled), (target, sum)| {
            search.settle_all(target as u32, |node, distance| {
                settled.push(node);
                sum.add(u32::from(node != target as u32), term(distance));
            });
            settled.drain(..).for_each(|node| search.forget(node));
        });
    } else {
        let groups = sums.par_chunks_mut(64).enumerate().with_min_len(searches_per_task(graph));
        let workspace = || Waves::new(links.adjacency);
        groups.for_each_init(workspace, |waves, (group, sums)| {
            waves.spread(group as u32 * 64, sums, &term);
        });
    }
    Ok(sums)
}

/// Breadth-first searches from up to 64 nodes. Each node has words with a bit for each search.
struct Waves<'a> {
    adjacency: Adjacency<'a>,
    seen: Vec<u64>,
    arriving: Vec<u64>,
}

impl<'a> Waves<'a> {
    fn new(adjacency: Adjacency<'a>) -> Self {
        Self { adjacency, seen: vec![0; adjacency.nodes()], arriving: vec![0; adjacency.nodes()] }
    }

    /// Searches from `first` and the nodes after it, one for each of `sums`.
    fn spread(&mut self, first: u32, sums: &mut [Sum], term: impl Fn(f64) -> f64) {
        let mut frontier =
            Vec::from_iter((0..sums.len() as u32).map(|bit| (first + bit, 1 << bit)));
        let (mut touched, mut next, mut distance) = (Vec::new(), Vec::new(), 0.0);
        while !frontier.is_empty() {
            for &(node, searches) in &frontier {
                if self.seen[node as usize] == 0 {
                    touched.push(node);
                }
                self.seen[node as usize] |= searches;
            }
            for (node, searches) in frontier.drain(..) {
                for &neighbour in self.adjacency.of(node) {
                    let new = searches & !self.seen[neighbour as usize];
                    let arriving = &mut self.arriving[neighbour as usize];
                    if (*arriving == 0) & (new != 0) {
                        next.push(neighbour);
                    }
                    *arriving |= new;
                }
            }
            let mut counts = [0; 64];
            for node in next.drain(..) {
                let searches = std::mem::take(&mut self.arriving[node as usize]);
                set_bits(searches).for_each(|bit| counts[bit as usize] += 1);
                frontier.push((node, searches));
            }
            distance += 1.0;
            sums.iter_mut().zip(counts).for_each(|(sum, count)| sum.add(count, term(distance)));
        }
        touched.into_iter().for_each(|node| self.seen[node as usize] = 0);
    }
}
