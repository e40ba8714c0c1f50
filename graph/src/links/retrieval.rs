//! The best items for each query, by dot product.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use backedge_autograd::kernels::{Array, gather, matmul};
use backedge_autograd::{DType, Device, Tensor};

use crate::error::{ensure, refuse};
use crate::{Result, parallel};

/// The most queries and items in a tile of scores, which stays in a core's cache.
const TILE: [usize; 2] = [96, 1024];
/// Scores are compared with the worst kept this many at a time, since few are better.
const RUN: usize = 16;

/// For each row of `queries`, the `k` rows of `items` that have the largest dot product with it:
/// `(item, score)` from the best, and at a tie from the lower item.
///
/// `known(query)` lists the items to skip, in any order; if fewer than `k` remain, a list is short.
/// Scores are computed on the CPU in `f32`, a small tile at a time, and never all held.
///
/// ```
/// use backedge_autograd::Tensor;
/// use backedge_graph::Graph;
/// use backedge_graph::links::top_k;
///
/// let users = Tensor::from([[1.0, 0.0], [0.0, 1.0]]);
/// let films = Tensor::from([[3.0, 1.0], [2.0, 2.0], [1.0, 3.0]]);
/// let seen = Graph::from_edges((2, 3), [(0, 0)])?;
/// let best = top_k(&users, &films, 1, |user| seen.successors().of(user as u32))?;
/// assert_eq!(best, [[(1, 2.0)], [(2, 3.0)]]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn top_k<'a>(
    queries: &Tensor,
    items: &Tensor,
    k: usize,
    known: impl Fn(usize) -> &'a [u32] + Sync,
) -> Result<Vec<Vec<(u32, f32)>>> {
    let ids: Vec<_> = (0..count_items(queries, items)?).collect();
    search(&on_host(queries), &on_host(items), &ids, k, &known)
}

/// As [`top_k`], among the rows of `items` that are `candidates`. Items keep their numbers.
pub fn top_k_among<'a>(
    queries: &Tensor,
    items: &Tensor,
    candidates: &[u32],
    k: usize,
    known: impl Fn(usize) -> &'a [u32] + Sync,
) -> Result<Vec<Vec<(u32, f32)>>> {
    let (count, mut ids) = (count_items(queries, items)?, candidates.to_vec());
    ids.sort_unstable();
    ids.dedup();
    if let Some(last) = ids.last() {
        ensure!(*last < count, "the candidate {last} is not among {count} items, numbered from 0");
    }
    let items = gather(&on_host(items), &Array::from_slice(&ids, &[ids.len()]));
    search(&on_host(queries), &items, &ids, k, &known)
}

fn count_items(queries: &Tensor, items: &Tensor) -> Result<u32> {
    match (queries.shape(), items.shape()) {
        (&[_, width], &[count, other]) if width == other => {
            ensure!(count <= u32::MAX as usize, "{count} items are more than {}", u32::MAX);
            Ok(count as u32)
        }
        _ => refuse!("the queries {} do not fit the items {}", queries.summary(), items.summary()),
    }
}

fn on_host(x: &Tensor) -> Array {
    x.detach().to_dense().to_array().to(Device::Cpu).cast(DType::F32).contiguous()
}

/// Row `i` of `items` is item `ids[i]`, and the ids rise.
fn search<'a>(
    queries: &Array,
    items: &Array,
    ids: &[u32],
    k: usize,
    known: &(dyn Fn(usize) -> &'a [u32] + Sync),
) -> Result<Vec<Vec<(u32, f32)>>> {
    let count = queries.shape()[0];
    if k == 0 || ids.is_empty() {
        return Ok(vec![Vec::new(); count]);
    }
    // Tiles of one size are multiplied alike, so that equal items tie exactly. The last overlaps.
    let columns = ids.len().div_ceil(ids.len().div_ceil(TILE[1]));
    let search_tile_row = |first: usize| {
        let queries = queries.narrow(0, first, TILE[0].min(count - first));
        let mut lists: Vec<_> =
            (first..first + queries.shape()[0]).map(|query| Best::new(k, known(query))).collect();
        for (tile, ids) in ids.chunks(columns).enumerate() {
            let overlap = columns - ids.len();
            let items = items.narrow(0, tile * columns - overlap, columns);
            let scores = matmul(&queries, &items.t(), None).contiguous();
            let rows = scores.as_slice::<f32>().chunks_exact(columns);
            for (query, (list, scores)) in (first..).zip(lists.iter_mut().zip(rows)) {
                list.offer(ids, &scores[overlap..], query)?;
            }
        }
        Ok(lists.into_iter().map(Best::finish).collect())
    };
    let tile_rows: Vec<Result<Vec<_>>> =
        parallel::map((0..count).step_by(TILE[0]).collect(), &search_tile_row);
    Ok(tile_rows.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// One query's best items so far.
struct Best {
    k: usize,
    /// Sorted.
    known: Vec<u32>,
    /// The worst is on top.
    kept: BinaryHeap<Ranked>,
    /// What a score must beat.
    threshold: f32,
}

impl Best {
    fn new(k: usize, known: &[u32]) -> Self {
        let mut known = known.to_vec();
        known.sort_unstable();
        Self { k, known, kept: BinaryHeap::new(), threshold: f32::NEG_INFINITY }
    }

    /// Items must come in rising order, so that an equal score is a worse one.
    fn offer(&mut self, items: &[u32], scores: &[f32], query: usize) -> Result<()> {
        let (runs, rest) = scores.as_chunks::<RUN>();
        for (run, scores) in runs.iter().enumerate() {
            let is_dull = |score: f32| (score <= self.threshold) & (score >= f32::MIN);
            if !scores.iter().fold(true, |all, &score| all & is_dull(score)) {
                self.offer_each(&items[run * RUN..], scores, query)?;
            }
        }
        self.offer_each(&items[runs.len() * RUN..], rest, query)
    }

    fn offer_each(&mut self, items: &[u32], scores: &[f32], query: usize) -> Result<()> {
        for (&item, &score) in items.iter().zip(scores) {
            ensure!(score.is_finite(), "query {query} and item {item} have the score {score}");
            if score > self.threshold && self.known.binary_search(&item).is_err() {
                // Adding zero makes -0 into 0, with which it ties.
                self.keep(Ranked { item, score: score + 0.0 });
            }
        }
        Ok(())
    }

    fn keep(&mut self, ranked: Ranked) {
        if self.kept.len() < self.k {
            self.kept.push(ranked);
        } else if let Some(mut worst) = self.kept.peek_mut() {
            *worst = ranked;
        }
        if let Some(worst) = self.kept.peek().filter(|_| self.kept.len() == self.k) {
            self.threshold = worst.score;
        }
    }

    fn finish(self) -> Vec<(u32, f32)> {
        self.kept.into_sorted_vec().into_iter().map(|kept| (kept.item, kept.score)).collect()
    }
}

/// Ordered from the best to the worst.
#[derive(PartialEq)]
struct Ranked {
    item: u32,
    score: f32,
}

impl Eq for Ranked {}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.item.cmp(&other.item))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
