//! Distances from one node, by expanding together all nodes within Δ of the nearest (Meyer and
//! Sanders, "Δ-stepping: a parallelizable shortest path algorithm", 2003).
//!
//! Threads only read the distances, and list the edges that would shorten one. Those are few, and
//! the calling thread applies them, so nothing is locked.
//!
//! A wide Δ makes large batches, but expands nodes before their distances are final. It starts
//! where a node has about one lighter edge, doubles while little work is repeated, and shrinks as
//! soon as much is. The distances do not depend on it: each is the least sum along any path.

use rayon::prelude::*;

use super::buckets::Buckets;
use crate::algorithms::links::Links;
use crate::algorithms::traversal::{LOOKAHEAD, prefetch};
use crate::algorithms::weights::Weights;
use crate::algorithms::{PathError, UNREACHED, bfs};
use crate::{Graph, Result};

/// The least work worth giving to another thread.
const EDGES_PER_TASK: usize = 1 << 13;
/// A batch is cut into rounds of about so many tasks for each thread, so that each round compares
/// with fresh distances and lists few edges.
const TASKS_PER_ROUND: usize = 16;
/// The number of weights from which the first Δ is chosen.
const SAMPLES: usize = 256;

/// The distance from `source` to each node, which is infinite if no path reaches it. No weight may
/// be negative. The result is [`dijkstra`](super::dijkstra())'s, bit for bit.
///
/// ```
/// use backedge_graph::{Graph, algorithms::delta_stepping};
///
/// let graph = Graph::from_edges(4, [(0, 1), (1, 2), (0, 2)])?.with_weights([1.0, 2.0, 5.0])?;
/// assert_eq!(delta_stepping(&graph, 0)?, [0.0, 1.0, 3.0, f64::INFINITY]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn delta_stepping(graph: &Graph, source: u32) -> Result<Vec<f64>, PathError> {
    Weights::NotNegative.check(graph, &[source])?;
    let links = Links::outgoing(graph);
    if !links.is_weighted() {
        let length = |hops| if hops == UNREACHED { f64::INFINITY } else { f64::from(hops) };
        return Ok(bfs(graph, source)?.into_iter().map(length).collect());
    }
    let mut distances = vec![f64::INFINITY; graph.nodes()];
    distances[source as usize] = 0.0;
    let mut delta = first_delta(links);
    let mut buckets = Buckets::new(graph.nodes());
    buckets.push(source, 0.0);
    let (mut batch, mut work) = (Vec::new(), Work::new(graph.nodes()));
    let mut tasks = vec![Offers::default(); TASKS_PER_ROUND * rayon::current_num_threads()];
    while buckets.open_window(delta, &distances) {
        work.start_window();
        while !work.is_wasteful() && buckets.take_nearest(&mut batch) {
            let edges = work.record(links, &batch);
            relax(links, &batch, edges, &mut tasks, &mut distances, &mut buckets);
        }
        delta =
            work.next_delta(buckets.width(), batch.iter().map(|&node| distances[node as usize]));
    }
    Ok(distances)
}

/// Relaxes the batch's edges, which number `edges`.
fn relax(
    links: Links,
    batch: &[u32],
    edges: usize,
    tasks: &mut [Offers],
    distances: &mut [f64],
    buckets: &mut Buckets,
) {
    if edges < 2 * EDGES_PER_TASK {
        tasks[0].gather(links, batch, distances);
        return tasks[0].apply(distances, buckets);
    }
    let share = batch.len().div_ceil(edges / EDGES_PER_TASK);
    for round in batch.chunks(share * tasks.len()) {
        let parts = tasks.par_iter_mut().zip(round.par_chunks(share));
        parts.for_each(|(offers, part)| offers.gather(links, part, distances));
        tasks.iter_mut().for_each(|offers| offers.apply(distances, buckets));
    }
}

/// A weight that about as many edges fall below as there are nodes.
fn first_delta(links: Links) -> f64 {
    let (nodes, edges) = (links.adjacency.nodes(), links.adjacency.neighbours().len());
    let sampled = (0..edges).step_by(edges / SAMPLES + 1).map(|entry| links.weight(entry));
    let mut weights = Vec::from_iter(sampled.filter(|&weight| weight > 0.0));
    let Some(last) = weights.len().checked_sub(1) else { return 1.0 };
    *weights.select_nth_unstable_by(last.min(last * nodes / edges), f64::total_cmp).1
}

/// Shorter distances that one task has found.
#[derive(Clone, Default)]
struct Offers {
    slots: Vec<(u32, f64)>,
    count: usize,
}

impl Offers {
    fn gather(&mut self, links: Links, batch: &[u32], distances: &[f64]) {
        let mut count = 0;
        batch.iter().take(LOOKAHEAD).for_each(|&node| links.prefetch(node));
        for (index, &node) in batch.iter().enumerate() {
            if let Some(&later) = batch.get(index + 2 * LOOKAHEAD) {
                prefetch(links.adjacency.span_ends(later));
                prefetch(&distances[later as usize..][..1]);
            }
            if let Some(&soon) = batch.get(index + LOOKAHEAD) {
                links.prefetch(soon);
            }
            let room = count + links.adjacency.degree(node);
            if self.slots.len() < room {
                self.slots.resize(2 * room, (0, 0.0));
            }
            // Every offer is written and only some are kept, so that the loads overlap.
            let (slots, distance) = (&mut self.slots[..], distances[node as usize]);
            links.for_each(node, |next, weight| {
                slots[count] = (next, distance + weight);
                count += usize::from(distance + weight < distances[next as usize]);
            });
        }
        self.count = count;
    }

    fn apply(&mut self, distances: &mut [f64], buckets: &mut Buckets) {
        for &(node, distance) in &self.slots[..std::mem::take(&mut self.count)] {
            if distance < distances[node as usize] {
                distances[node as usize] = distance;
                buckets.push(node, distance);
            }
        }
    }
}

/// The edges that the present window has relaxed.
struct Work {
    /// Windows are numbered in a byte: a rare mix-up only misjudges Δ.
    window: u8,
    expanded_in: Vec<u8>,
    total: usize,
    repeated: usize,
}

impl Work {
    fn new(nodes: usize) -> Self {
        Self { window: 0, expanded_in: vec![0; nodes], total: 0, repeated: 0 }
    }

    fn start_window(&mut self) {
        (self.window, self.total, self.repeated) = (self.window % u8::MAX + 1, 0, 0);
    }

    /// Counts the batch's edges, and returns their number.
    fn record(&mut self, links: Links, batch: &[u32]) -> usize {
        let mut edges = 0;
        for &node in batch {
            let last = std::mem::replace(&mut self.expanded_in[node as usize], self.window);
            let degree = links.adjacency.degree(node);
            self.repeated += degree * usize::from(last == self.window);
            edges += degree;
        }
        self.total += edges;
        edges
    }

    fn is_wasteful(&self) -> bool {
        2 * self.repeated > self.total
    }

    fn next_delta(&self, delta: f64, last_batch: impl Iterator<Item = f64> + Clone) -> f64 {
        if !self.is_wasteful() {
            return if 16 * self.repeated <= self.total { 2.0 * delta } else { delta };
        }
        // The batch's own spread finds the scale at once, however much finer it is.
        let spread = last_batch.clone().fold(0.0, f64::max) - last_batch.fold(f64::MAX, f64::min);
        if spread > 0.0 { spread / 4.0 } else { delta / 4.0 }
    }
}
