//! Neighbour sampling (Hamilton, Ying and Leskovec, 2017).

use backedge_autograd::Rng;

use super::hops::{Channel, Hidden, check_fanouts, draw_edges, hop};
use super::{Draw, Loader, Parent};
use crate::graph::Numbering;
use crate::links::{NegativeSampler, Pairs};
use crate::{Graph, Result};

/// The part of a graph that one step runs on.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The ids in the parent of the nodes whose features the first layer reads.
    pub nodes: Vec<u32>,
    /// A block for each layer, the first layer's first; or one for all.
    pub blocks: Vec<Graph>,
}

impl Sample {
    /// The nodes that the last layer gives rows for.
    pub fn seeds(&self) -> &[u32] {
        &self.nodes[..self.blocks.last().map_or(0, Graph::destinations)]
    }
}

/// A sample whose seeds are the ends of some pairs. The pairs here name rows of the model's output.
#[derive(Clone, Debug)]
pub struct LinkSample<S = Sample> {
    /// It has no edge, in either direction, between the ends of a positive.
    pub sample: S,
    /// The links.
    pub positives: Pairs,
    /// The pairs that are not.
    pub negatives: Pairs,
}

/// Draws a few of the edges into each seed, then a few into each node so far, and so on.
///
/// In a sum or a GCN, each drawn edge counts for all that it stands for. So a layer estimates what
/// it would give on the whole graph, and gives just that if no degree is above the fan-out.
#[derive(Clone, Debug)]
pub struct NeighbourSampler {
    channel: Channel,
    nodes: usize,
    draw: Draw,
    ends_in_parent: bool,
}

impl NeighbourSampler {
    /// With the most edges that a node gets in each hop, from the seeds outwards as in PyG: the last
    /// layer has the first fan-out. [`ALL`](super::ALL) takes every edge.
    pub fn new(parent: impl Into<Parent>, fanouts: &[usize]) -> Result<Self> {
        check_fanouts(fanouts)?;
        let channel =
            Channel { parent: parent.into(), source: 0, destination: 0, fanouts: fanouts.into() };
        Ok(Self {
            nodes: channel.parent.nodes()?,
            channel,
            draw: Draw::default(),
            ends_in_parent: false,
        })
    }

    /// Sets how edges are drawn.
    pub fn draw(self, draw: Draw) -> Self {
        Self { draw, ..self }
    }

    /// With `true`, the outermost hop adds no nodes to a sample. Its graph, the first layer's, then
    /// has all the parent's nodes as sources, and is no block.
    pub(crate) fn ending_in_parent(self, ends_in_parent: bool) -> Self {
        Self { ends_in_parent, ..self }
    }

    /// Around `seeds`, which may not repeat. What a node gets in a hop does not depend on the others.
    pub fn sample(&self, seeds: &[u32], rng: &mut Rng) -> Result<Sample> {
        self.grow(Numbering::of(seeds, self.nodes)?, &[], rng)
    }

    /// Around the ends of some pairs, without the edges that would give the `positives` away.
    pub fn sample_links(
        &self,
        positives: &Pairs,
        negatives: &Pairs,
        rng: &mut Rng,
    ) -> Result<LinkSample> {
        let mut nodes = [Numbering::new(self.nodes)];
        let hidden = positives.iter().flat_map(|(a, b)| [(a, b), (b, a)]).collect();
        let positives = number_ends(positives, &mut nodes, [0, 0])?;
        let negatives = number_ends(negatives, &mut nodes, [0, 0])?;
        let [nodes] = nodes;
        Ok(LinkSample { sample: self.grow(nodes, &[hidden], rng)?, positives, negatives })
    }

    /// Batches of at most `batch_size` of the `seeds`.
    pub fn loader(
        self,
        seeds: impl IntoIterator<Item = u32>,
        batch_size: usize,
    ) -> Result<Loader<Sample>> {
        Loader::of_nodes(seeds, self.nodes, batch_size, move |seeds, rng| self.sample(seeds, rng))
    }

    /// Batches of at most `batch_size` of the `links`, each with as many fresh negatives.
    pub fn link_loader(
        self,
        links: Pairs,
        negatives: NegativeSampler,
        batch_size: usize,
    ) -> Result<Loader<LinkSample>> {
        Loader::of_links(links, negatives, batch_size, move |positives, negatives, rng| {
            self.sample_links(positives, negatives, rng)
        })
    }

    fn grow(&self, seeds: Numbering, hidden: &[Hidden], rng: &mut Rng) -> Result<Sample> {
        let (channels, mut nodes, mut blocks) =
            (std::slice::from_ref(&self.channel), [seeds], vec![]);
        let hops = self.channel.fanouts.len() - usize::from(self.ends_in_parent);
        for depth in 0..hops {
            blocks.extend(hop(depth, channels, hidden, self.draw, &mut nodes, rng)?);
        }
        if self.ends_in_parent {
            let last = draw_edges(hops, channels, hidden, self.draw, &nodes, rng)?.remove(0);
            let sizes = (self.nodes, nodes[0].nodes().len());
            blocks.push(Graph::from_csc(sizes, last.offsets, last.sources)?);
        }
        blocks.reverse();
        let [nodes] = nodes;
        Ok(Sample { nodes: nodes.into_nodes(), blocks })
    }
}

/// Makes seeds of the ends of `pairs`, which are of these two `types`, and gives their numbers.
pub(super) fn number_ends(
    pairs: &Pairs,
    nodes: &mut [Numbering],
    types: [usize; 2],
) -> Result<Pairs> {
    let sources = nodes[types[0]].add(&pairs.sources)?;
    Ok(Pairs { sources, destinations: nodes[types[1]].add(&pairs.destinations)? })
}
