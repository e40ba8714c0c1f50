//! Neighbourhoods by random walks (Ying et al., 2018).

use std::cmp::Reverse;

use backedge_autograd::Rng;

use super::hops::check_fanouts;
use super::{Loader, Parent, Sample};
use crate::error::ensure;
use crate::graph::{Block, Numbering, Origin};
use crate::{Graph, Result};

/// PinSage's sampler: a node's neighbours are those that short walks from it visit most.
///
/// A block's edges need not be the parent's. Their weights are the shares of the visits, which add
/// up to 1 for each node, so [`GcnConv::normalize(false)`](crate::GcnConv::normalize) pools by
/// importance.
#[derive(Clone, Debug)]
pub struct PinSageSampler {
    parent: Parent,
    neighbours: Vec<usize>,
    walks: usize,
    visits: usize,
    stride: usize,
}

impl PinSageSampler {
    /// With the most neighbours that a node keeps in each hop, from the seeds outwards.
    pub fn new(parent: impl Into<Parent>, neighbours: &[usize]) -> Result<Self> {
        check_fanouts(neighbours)?;
        Ok(Self {
            parent: parent.into(),
            neighbours: neighbours.into(),
            walks: 10,
            visits: 2,
            stride: 1,
        })
    }

    /// Sets the number of walks from each node, and the visits that each makes; by default 10 and 2.
    pub fn walks(self, walks: usize, visits: usize) -> Self {
        Self { walks, visits, ..self }
    }

    /// Sets the steps between visits; by default 1. With 2, items find items by way of their users.
    pub fn stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    /// Around `seeds`, which may not repeat. What a node gets in a hop does not depend on the others.
    pub fn sample(&self, seeds: &[u32], rng: &mut Rng) -> Result<Sample> {
        let moves = self.walks > 0 && self.visits > 0 && self.stride > 0;
        ensure!(moves, "PinSage needs at least one walk, of one visit and one step");
        let (mut nodes, mut blocks) = (Numbering::of(seeds, self.parent.nodes()?)?, Vec::new());
        for &most in &self.neighbours {
            blocks.insert(0, self.hop(&mut nodes, most, rng)?);
        }
        Ok(Sample { nodes: nodes.into_nodes(), blocks })
    }

    /// Batches of at most `batch_size` of the `seeds`.
    pub fn loader(
        self,
        seeds: impl IntoIterator<Item = u32>,
        batch_size: usize,
    ) -> Result<Loader<Sample>> {
        Loader::of_nodes(seeds, self.parent.nodes()?, batch_size, move |seeds, rng| {
            self.sample(seeds, rng)
        })
    }

    fn hop(&self, nodes: &mut Numbering, most: usize, rng: &mut Rng) -> Result<Graph> {
        let Self { walks, visits, stride, .. } = *self;
        let starts = nodes.nodes().iter().flat_map(|&node| std::iter::repeat_n(node, walks));
        let starts = Vec::from_iter(starts);
        let name = |walk: usize| ((walk % walks) as u64) << 32 | u64::from(starts[walk]);
        let steps = self.parent.walk(&starts, visits * stride, false, &name, rng)?;

        let (mut offsets, mut sources, mut weights) = (vec![0], Vec::new(), Vec::new());
        let (mut seen, mut counts) = (Vec::new(), Vec::new());
        for (place, &node) in nodes.nodes().iter().enumerate() {
            let own = steps.iter().step_by(stride).flat_map(|at| &at[place * walks..][..walks]);
            seen.clear();
            seen.extend(own.copied().filter(|&other| other != node));
            seen.sort_unstable();
            counts.clear();
            counts.extend(seen.chunk_by(u32::eq).map(|same| (Reverse(same.len()), same[0])));
            counts.sort_unstable();
            counts.truncate(most);
            let total: usize = counts.iter().map(|(count, _)| count.0).sum();
            sources.extend(counts.iter().map(|&(_, other)| other));
            weights.extend(counts.iter().map(|(count, _)| count.0 as f64 / total as f64));
            offsets.push(sources.len() as i64);
        }
        nodes.renumber(&mut sources);
        let origin = Origin::Elsewhere { weights: Some(weights.into()), degrees: None };
        let block = Block {
            origin,
            sources: nodes.nodes().into(),
            destinations: None,
            shares: Vec::new(),
            is_aggregated: false,
        };
        Graph::from_block(&offsets, &sources, block)
    }
}
