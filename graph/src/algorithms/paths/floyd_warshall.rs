//! The distances between all pairs of nodes (Floyd, "Algorithm 97: shortest path", 1962).
//!
//! Paths are let through a block of pivots at a time (Venkataraman, Sahni and Mukhopadhyaya, "A
//! blocked all-pairs shortest-paths algorithm", 2003), which makes nearly all the work a (min, +)
//! matrix product, done in vector registers. Negative weights are first shifted away by potentials
//! (Johnson, "Efficient algorithms for shortest paths in sparse networks", 1977): the pivots would
//! otherwise double and redouble the rounding error of a cycle of length 0. Where that
//! shift would swamp a small weight, a Bellman-Ford search from each node takes its place.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use rayon::prelude::*;

use super::bellman_ford::from_nearest;
use super::dijkstra::Search;
use crate::algorithms::PathError;
use crate::algorithms::links::Links;
use crate::algorithms::weights::Weights;
use crate::{Error, Graph, Result};

/// The pivots in a block.
const PIVOTS: usize = 64;
/// The columns in a strip: two of the widest vectors. The matrix is padded to whole strips.
const STRIP: usize = 16;
/// The rows that are in registers at once.
const ROWS: usize = 4;
/// The least number of entries worth giving to another thread.
const ENTRIES_PER_TASK: usize = 1 << 15;

/// The distances between all pairs of nodes, from which paths follow.
#[derive(Clone, Debug)]
pub struct AllPairs {
    graph: Graph,
    /// Square, with rows of `side` entries.
    matrix: Vec<f64>,
    side: usize,
}

/// The distances between all pairs of nodes, or a [`PathError::NegativeCycle`]. It takes
/// `O(nodes³)` time and 8 bytes for each pair, and refuses more than [`AllPairs::MOST_NODES`]
/// nodes. Sums that are not exact may differ in their rounding from those of a search.
///
/// ```
/// use backedge_graph::{Graph, algorithms::floyd_warshall};
///
/// let graph = Graph::from_edges(3, [(0, 1), (1, 2), (0, 2)])?.with_weights([4.0, -2.0, 3.0])?;
/// let pairs = floyd_warshall(&graph)?;
/// assert_eq!(pairs.distances_from(0).unwrap(), [0.0, 4.0, 2.0]);
/// assert_eq!(pairs.path(0, 2), Some(vec![0, 1, 2]));
/// assert_eq!(pairs.path(2, 0), None);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn floyd_warshall(graph: &Graph) -> Result<AllPairs, PathError> {
    let (nodes, side) = (graph.nodes(), graph.nodes().max(1).next_multiple_of(STRIP));
    let mut matrix = reserve(nodes, side)?;
    Weights::AnySign.check(graph, &[])?;
    let links = Links::outgoing(graph);
    let potentials = from_nearest(links, 0..nodes as u32)?.distances;
    let shift = |from: usize, to: usize| potentials[from] - potentials[to];

    matrix.resize(side * side, f64::INFINITY);
    if shift_loses_digits(links, &potentials) {
        matrix.par_chunks_mut(side).take(nodes).enumerate().try_for_each(|(from, row)| {
            let from = from as u32;
            from_nearest(links, from..from + 1)
                .map(|found| row[..nodes].copy_from_slice(&found.distances))
        })?;
        return Ok(AllPairs { graph: graph.clone(), matrix, side });
    }
    for (from, row) in matrix.chunks_mut(side).take(nodes).enumerate() {
        row[from] = 0.0;
        links.for_each(from as u32, |to, weight| {
            let to = to as usize;
            row[to] = row[to].min((weight + shift(from, to)).max(0.0));
        });
    }
    let mut panel = Vec::new();
    for first in (0..side).step_by(PIVOTS) {
        let pivots = first..side.min(first + PIVOTS);
        let (above, rest) = matrix.split_at_mut(first * side);
        let (pivot_rows, below) = rest.split_at_mut(pivots.len() * side);
        close_among(&pivots, pivot_rows, side);
        pack(pivot_rows, side, &mut panel);
        shorten_through(&pivots, &panel, pivot_rows, &mut []);
        pack(pivot_rows, side, &mut panel);
        shorten_through(&pivots, &panel, above, below);
    }
    for (from, row) in matrix.chunks_mut(side).take(nodes).enumerate() {
        row[..nodes].iter_mut().enumerate().for_each(|(to, distance)| *distance -= shift(from, to));
    }
    Ok(AllPairs { graph: graph.clone(), matrix, side })
}

impl AllPairs {
    /// The most nodes that [`floyd_warshall`] takes. Their distances fill 8.6 GB.
    pub const MOST_NODES: usize = 1 << 15;

    /// The distance to each node, which is infinite if no path reaches it; `None` if there is no
    /// node `source`.
    pub fn distances_from(&self, source: u32) -> Option<&[f64]> {
        let (source, nodes) = (source as usize, self.graph.nodes());
        (source < nodes).then(|| &self.matrix[source * self.side..][..nodes])
    }

    /// The nodes of a shortest path, if there is any path. None is repeated.
    pub fn path(&self, source: u32, target: u32) -> Option<Vec<u32>> {
        let to_go = |node: u32| self.matrix[node as usize * self.side + target as usize];
        if source.max(target) as usize >= self.graph.nodes() || to_go(source).is_infinite() {
            return None;
        }
        // Only edges on shortest paths to the target make no detour, so the search keeps to those.
        let detour = |from, to, weight: f64| (weight + to_go(to) - to_go(from)).max(0.0);
        Some(Search::new(Links::outgoing(&self.graph)).route(source, target, detour)?.nodes)
    }
}

/// Whether the potentials dwarf some weight, and sums with them are not exact.
fn shift_loses_digits(links: Links, potentials: &[f64]) -> bool {
    const MOST_RATIO: f64 = 4096.0;
    let largest = potentials.iter().fold(0.0, |largest, x| x.abs().max(largest));
    let weights = || (0..links.adjacency.neighbours().len()).map(|entry| links.weight(entry));
    let is_exact = largest < 1e15 && weights().all(|weight| weight.fract() == 0.0);
    !is_exact && weights().any(|weight| weight != 0.0 && MOST_RATIO * weight.abs() < largest)
}

/// Room for the matrix.
fn reserve(nodes: usize, side: usize) -> Result<Vec<f64>> {
    let refusal = |cause: &str| {
        let gigabytes = (nodes as f64).powi(2) * 8e-9;
        let need =
            format!("the distances between all pairs of {nodes} nodes need {gigabytes:.1} GB");
        Error::Invalid(format!("{need}, {cause}; search from the sources that you need"))
    };
    if nodes > AllPairs::MOST_NODES {
        return Err(refusal(&format!("and the limit is {} nodes", AllPairs::MOST_NODES)));
    }
    let mut matrix = Vec::new();
    matrix.try_reserve_exact(side * side).map_err(|_| refusal("which is more than is free"))?;
    Ok(matrix)
}

/// The plain algorithm, on the square where the pivots' rows and columns cross.
fn close_among(pivots: &Range<usize>, pivot_rows: &mut [f64], side: usize) {
    let mut onwards = vec![0.0; pivots.len()];
    dispatch!(Level::new(), _simd => for pivot in 0..pivots.len() {
        onwards.copy_from_slice(&pivot_rows[pivot * side..][pivots.clone()]);
        for row in pivot_rows.chunks_exact_mut(side) {
            let row = &mut row[pivots.clone()];
            let to_pivot = row[pivot];
            for (distance, onward) in row.iter_mut().zip(&onwards) {
                *distance = distance.min(to_pivot + onward);
            }
        }
    });
}

/// Copies the pivots' rows strip by strip, so that each strip is contiguous.
fn pack(pivot_rows: &[f64], side: usize, panel: &mut Vec<[f64; STRIP]>) {
    panel.clear();
    for strip in 0..side / STRIP {
        panel.extend(pivot_rows.chunks_exact(side).map(|row| row.as_chunks().0[strip]));
    }
}

/// Lets each row of `above` and `below` go to a pivot, and on as the `panel` does.
fn shorten_through(
    pivots: &Range<usize>,
    panel: &[[f64; STRIP]],
    above: &mut [f64],
    below: &mut [f64],
) {
    let (level, side) = (Level::new(), panel.len() / pivots.len() * STRIP);
    let bands = [above, below].map(|rows| rows.chunks_mut(STRIP * side));
    let bands = Vec::from_iter(bands.into_iter().flatten()).into_par_iter();
    bands.with_min_len(ENTRIES_PER_TASK.div_ceil(STRIP * side)).for_each(|band| {
        dispatch!(level, simd => shorten_band(simd, pivots, panel, band));
    });
}

/// [`shorten_through`] for [`STRIP`] rows, which share each strip of the panel while it is in
/// cache.
#[inline(always)]
fn shorten_band<S: Simd>(simd: S, pivots: &Range<usize>, panel: &[[f64; STRIP]], band: &mut [f64]) {
    let side = band.len() / STRIP;
    // For each group of rows, the pivots that any of them reaches, with their distances to it.
    let mut reached: [Vec<(usize, [f64; ROWS])>; STRIP / ROWS] = Default::default();
    for (reached, rows) in reached.iter_mut().zip(band.chunks_exact(ROWS * side)) {
        let columns = pivots.clone().map(|pivot| std::array::from_fn(|r| rows[r * side + pivot]));
        *reached = columns.enumerate().filter(|(_, to)| *to != [f64::INFINITY; ROWS]).collect();
    }
    for (index, strip) in panel.chunks_exact(pivots.len()).enumerate() {
        for (reached, rows) in reached.iter().zip(band.chunks_exact_mut(ROWS * side)) {
            shorten_tile(simd, reached, strip, &mut rows[index * STRIP..], side);
        }
    }
}

/// The first [`STRIP`] entries of [`ROWS`] rows.
#[inline(always)]
fn shorten_tile<S: Simd>(
    simd: S,
    reached: &[(usize, [f64; ROWS])],
    strip: &[[f64; STRIP]],
    rows: &mut [f64],
    side: usize,
) {
    let lanes = S::f64s::LEN;
    for left in (0..STRIP).step_by(2 * lanes) {
        let span = |row: usize, half: usize| {
            let start = row * side + left + half * lanes;
            start..start + lanes
        };
        let mut best = [[S::f64s::splat(simd, 0.0); 2]; ROWS];
        for (row, best) in best.iter_mut().enumerate() {
            for (half, best) in best.iter_mut().enumerate() {
                *best = S::f64s::from_slice(simd, &rows[span(row, half)]);
            }
        }
        for (pivot, to_pivot) in reached {
            for half in 0..2 {
                let onwards = S::f64s::from_slice(simd, &strip[*pivot][span(0, half)]);
                for (best, &to_pivot) in best.iter_mut().zip(to_pivot) {
                    best[half] = best[half].min(onwards + to_pivot);
                }
            }
        }
        for (row, best) in best.iter().enumerate() {
            for (half, best) in best.iter().enumerate() {
                best.store_slice(&mut rows[span(row, half)]);
            }
        }
    }
}
