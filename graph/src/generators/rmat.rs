//! Chakrabarti, Zhan and Faloutsos, "R-MAT: a recursive model for graph mining" (2004).

use backedge_autograd::Rng;
use rand::Rng as _;

use super::{check_probability, check_size};
use crate::error::ensure;
use crate::{Graph, Result, parallel};

/// The edges that are drawn from one random stream.
const TASK_EDGES: usize = 1 << 14;

/// A directed multigraph of `2^scale` nodes and exactly this many edges, loops included.
///
/// Each edge descends `scale` times into a quarter of the adjacency matrix: the upper left, upper
/// right or lower left with these probabilities, or else the lower right. Graph500 uses
/// `[0.57, 0.19, 0.19]`, which makes hubs of the nodes with few bits set. For a simple undirected
/// graph, follow with [`Graph::without_loops`] and [`Graph::symmetrise`].
pub fn rmat(scale: u32, edges: usize, quarters: [f64; 3], rng: &mut Rng) -> Result<Graph> {
    check_size(f64::from(scale).exp2(), edges as f64)?;
    quarters.into_iter().try_for_each(check_probability)?;
    let [a, b, c] = quarters;
    let total = a + b + c;
    ensure!(total <= 1.0 + 4.0 * f64::EPSILON, "the probabilities add up to {total}, more than 1");
    let bounds = [a, a + b, total].map(|share| (share * 32f64.exp2()).round() as u64);

    let (mut sources, mut destinations) = (vec![0; edges], vec![0; edges]);
    let parts = sources.chunks_mut(TASK_EDGES).zip(destinations.chunks_mut(TASK_EDGES));
    let tasks = parts.map(|part| (part, rng.split())).collect();
    parallel::map(tasks, &|((sources, destinations), mut rng)| {
        for (source, destination) in sources.iter_mut().zip(destinations) {
            (*source, *destination) = descend(scale, bounds, &mut rng);
        }
    });
    Graph::from_coo(1usize << scale, &sources, &destinations)
}

/// Each level compares 32 random bits with the `bounds` between the quarters.
fn descend(scale: u32, bounds: [u64; 3], rng: &mut Rng) -> (u32, u32) {
    let (mut source, mut destination, mut bits) = (0, 0, 0);
    for level in 0..scale {
        bits = if level % 2 == 0 { rng.next_u64() } else { bits << 32 };
        let quarter: u32 = bounds.iter().map(|&bound| u32::from(bits >> 32 >= bound)).sum();
        (source, destination) = (2 * source + quarter / 2, 2 * destination + quarter % 2);
    }
    (source, destination)
}
