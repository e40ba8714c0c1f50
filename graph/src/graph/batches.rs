//! Making a graph from a reader's batches of edges, whose order is not kept.

use std::ops::Range;

use backedge_autograd::DType;
use backedge_autograd::kernels::{Array, Element};
use backedge_autograd::sparse::{Csr, Pattern};
use rayon::prelude::*;

use super::Graph;
use super::sort::{Buckets, Run};
use crate::Result;
use crate::matrix::csr_of;

/// Some of a graph's edges.
pub(crate) struct EdgeBatch {
    /// The source and the destination of each in turn.
    pub ends: Array,
    /// `F32` if that loses nothing, or else `F64`. Empty if the graph has none.
    pub(super) weights: Array,
}

impl EdgeBatch {
    pub fn new(ends: Array, weights: &[f64]) -> Self {
        let mut narrow = Array::unfilled(&[weights.len()], DType::F32);
        let mut is_exact = true;
        for (narrow, &weight) in narrow.as_mut_slice().iter_mut().zip(weights) {
            *narrow = weight as f32;
            is_exact &= f64::from(*narrow) == weight;
        }
        let weights = if is_exact { narrow } else { Array::from_slice(weights, &[weights.len()]) };
        Self { ends, weights }
    }

    /// The number of edges.
    pub fn len(&self) -> usize {
        self.ends.len() / 2
    }

    pub fn arrays(&mut self) -> [&mut Array; 2] {
        [&mut self.ends, &mut self.weights]
    }

    /// The source and the destination of each edge, once those are `U32`s.
    pub(super) fn pairs(&self) -> &[[u32; 2]] {
        self.ends.as_slice().as_chunks().0
    }

    /// Some of the edges, in the same memory.
    pub(super) fn part(&self, edges: Range<usize>) -> Self {
        let weighted = if self.weights.is_empty() { 0..0 } else { edges.clone() };
        Self {
            ends: self.ends.narrow(0, 2 * edges.start, 2 * edges.len()),
            weights: self.weights.narrow(0, weighted.start, weighted.len()),
        }
    }
}

/// The batches in turn, as many at a time as have about so many `edges`.
pub(crate) fn groups(
    batches: Vec<EdgeBatch>,
    edges: usize,
) -> impl Iterator<Item = Vec<EdgeBatch>> {
    let mut batches = batches.into_iter();
    std::iter::from_fn(move || {
        let (mut group, mut held) = (Vec::new(), 0);
        while held < edges
            && let Some(batch) = batches.next()
        {
            held += batch.len();
            group.push(batch);
        }
        (!group.is_empty()).then_some(group)
    })
}

impl Graph {
    /// The ends must be `U32`s below `nodes`, and the weights finite. If the graph is undirected,
    /// an edge and its reverse of equal weight are one edge.
    pub(crate) fn from_batches(
        nodes: usize,
        batches: Vec<EdgeBatch>,
        is_weighted: bool,
        is_undirected: bool,
    ) -> Result<Self> {
        let (csr, weights) =
            Shape::of(nodes, &batches, is_weighted, is_undirected).sort(batches)?;
        Ok(Self::from_sorted(csr, weights, is_undirected))
    }

    pub(super) fn from_sorted(csr: Csr, weights: Option<Array>, is_undirected: bool) -> Self {
        let incoming = if is_undirected { Pattern::symmetric(csr) } else { Pattern::from(csr) };
        let graph = Self::from_checked(incoming, weights.clone().map(Into::into));
        if let Some(weights) = weights {
            graph.cache.weights.preset(weights, is_undirected);
        }
        graph
    }
}

/// What some batches are to become.
pub(super) struct Shape {
    /// The destinations whose edges are wanted.
    pub rows: Range<usize>,
    pub nodes: usize,
    pub weights: Option<DType>,
    pub both_ways: bool,
}

impl Shape {
    /// Of the whole graph.
    pub fn of(nodes: usize, batches: &[EdgeBatch], is_weighted: bool, both_ways: bool) -> Self {
        let is_single = batches.iter().all(|batch| batch.weights.dtype() == DType::F32);
        let weights = is_weighted.then_some(if is_single { DType::F32 } else { DType::F64 });
        Self { rows: 0..nodes, nodes, weights, both_ways }
    }

    /// A sorted row of sources for each of the destinations, and any weights in that order.
    pub fn sort(&self, batches: Vec<EdgeBatch>) -> Result<(Csr, Option<Array>)> {
        let (csr, weights) = match self.weights {
            None => return Ok((self.sort_unweighted(&batches)?, None)),
            Some(DType::F32) => self.sort_weighted::<f32>(batches),
            Some(_) => self.sort_weighted::<f64>(batches),
        }?;
        Ok((csr, Some(weights)))
    }

    fn sort_unweighted(&self, batches: &[EdgeBatch]) -> Result<Csr> {
        let units: Vec<_> = batches.iter().map(|batch| vec![(); batch.len()]).collect();
        let runs = self.runs(batches, units.iter().map(Vec::as_slice));
        let buckets = self.count(&runs);
        let csr = buckets.sort(&runs, &mut vec![(); buckets.entries()])?;
        if self.both_ways && has_parallel_edges(&csr) {
            drop(csr);
            return Ok(sort_without_reverses(&buckets, &runs)?.0);
        }
        Ok(csr)
    }

    fn sort_weighted<W: Element + PartialOrd>(
        &self,
        mut batches: Vec<EdgeBatch>,
    ) -> Result<(Csr, Array)> {
        batches.iter_mut().for_each(|batch| batch.weights = batch.weights.cast(W::DTYPE));
        let runs = self.runs(&batches, batches.iter().map(|batch| batch.weights.as_slice::<W>()));
        let buckets = self.count(&runs);
        let mut weights = Array::unfilled(&[buckets.entries()], W::DTYPE);
        let csr = buckets.sort(&runs, weights.as_mut_slice())?;
        if self.both_ways && has_parallel_edges(&csr) {
            drop((csr, weights));
            let (csr, weights) = sort_without_reverses(&buckets, &runs)?;
            return Ok((csr, Array::from_slice(&weights, &[weights.len()])));
        }
        Ok((csr, weights))
    }

    fn runs<'a, W>(
        &self,
        batches: &'a [EdgeBatch],
        weights: impl Iterator<Item = &'a [W]>,
    ) -> Vec<Edges<'a, W>> {
        let (first, rows) = (self.rows.start as u32, self.rows.len() as u32);
        let run = |(ends, weights)| Edges { ends, weights, first, rows, both_ways: self.both_ways };
        batches.iter().map(EdgeBatch::pairs).zip(weights).map(run).collect()
    }

    fn count<W: Copy + Sync>(&self, runs: &[Edges<W>]) -> Buckets {
        let about = runs.iter().map(|run| run.ends.len() << usize::from(run.both_ways)).sum();
        Buckets::count([self.rows.len(), self.nodes], about, runs)
    }
}

/// Whether a sorted row repeats a neighbour, as it does if an edge is listed both ways.
fn has_parallel_edges(csr: &Csr) -> bool {
    const ROWS_PER_TASK: usize = 1 << 12;
    let indices = csr.indices();
    csr.offsets().par_windows(2).with_min_len(ROWS_PER_TASK).any(|span| {
        let row = &indices[span[0] as usize..span[1] as usize];
        // Without an early exit, this is vectorised.
        row.iter().zip(row.iter().skip(1)).fold(false, |found, (a, b)| found | (a == b))
    })
}

/// Of the edges between two nodes that have one weight, keeps those listed in the commoner
/// direction. The rest are their reverses.
fn sort_without_reverses<W: Copy + Send + Sync + PartialOrd>(
    buckets: &Buckets,
    runs: &[Edges<W>],
) -> Result<(Csr, Vec<W>)> {
    let any = runs.iter().find_map(|run| run.weights.first()).expect("some edges are parallel");
    let mut values = vec![(*any, false); buckets.entries()];
    let all = buckets.sort(&Vec::from_iter(runs.iter().map(Oriented)), &mut values)?;
    let (mut offsets, mut indices, mut weights) = (vec![0], Vec::new(), Vec::new());
    let mut rest = &mut values[..];
    for span in all.spans() {
        for parallel in all.indices()[span].chunk_by(|a, b| a == b) {
            let values = rest.split_off_mut(..parallel.len()).expect("each entry has a value");
            values.sort_by(|a, b| a.partial_cmp(b).expect("weights are finite"));
            for equal in values.chunk_by(|a, b| a.0 == b.0) {
                let rising = equal.partition_point(|&(_, is_falling)| !is_falling);
                weights.extend(equal[..rising.max(equal.len() - rising)].iter().map(|edge| edge.0));
            }
            indices.resize(weights.len(), parallel[0]);
        }
        offsets.push(indices.len() as i64);
    }
    Ok((csr_of(&offsets, &indices, all.shape()[1])?, weights))
}

struct Edges<'a, W> {
    ends: &'a [[u32; 2]],
    weights: &'a [W],
    /// Only edges into the `rows` nodes from `first` count.
    first: u32,
    rows: u32,
    both_ways: bool,
}

impl<W: Copy + Sync> Run<W> for Edges<'_, W> {
    #[inline]
    fn for_each(&self, mut entry: impl FnMut(u32, u32, W)) {
        let Self { first, rows, .. } = *self;
        let mut entry = |node: u32, column, weight| {
            if node.wrapping_sub(first) < rows {
                entry(node - first, column, weight);
            }
        };
        for (&[source, destination], &weight) in self.ends.iter().zip(self.weights) {
            entry(destination, source, weight);
            // Straight after, so that parallel edges have the same order in both directions.
            if self.both_ways && source != destination {
                entry(source, destination, weight);
            }
        }
    }
}

/// Undirected edges, each with whether it was listed from its higher end.
struct Oriented<'a, W>(&'a Edges<'a, W>);

impl<W: Copy + Sync> Run<(W, bool)> for Oriented<'_, W> {
    fn for_each(&self, mut entry: impl FnMut(u32, u32, (W, bool))) {
        for (&[source, destination], &weight) in self.0.ends.iter().zip(self.0.weights) {
            let edge = Edges { ends: &[[source, destination]], weights: &[weight], ..*self.0 };
            edge.for_each(|row, column, weight| entry(row, column, (weight, source > destination)));
        }
    }
}
