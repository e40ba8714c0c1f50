//! Neighbour sampling over typed nodes and edges.

use std::collections::BTreeMap;

use backedge_autograd::Rng;

use super::hops::{Channel, Hidden, check_fanouts, hop};
use super::neighbours::number_ends;
use super::{Draw, LinkSample, Loader, RowSource};
use crate::error::ensure;
use crate::graph::Numbering;
use crate::links::{NegativeSampler, Pairs};
use crate::{ByType, HeteroGraph, Relation, Result};

/// The part of a [`HeteroGraph`] that one step runs on.
#[derive(Clone, Debug)]
pub struct HeteroSample {
    /// For each type, the ids in the parent of the nodes that the first layer reads, seeds first.
    pub nodes: BTreeMap<String, Vec<u32>>,
    /// Those nodes' features, for the types that have any.
    pub x: ByType,
    /// What each [`HeteroConv`](crate::HeteroConv) takes, the first layer's first, with the edges'
    /// features.
    pub blocks: Vec<HeteroGraph>,
}

/// As a [`NeighbourSampler`](super::NeighbourSampler), with a fan-out for each relation into a node.
#[derive(Clone, Debug)]
pub struct HeteroSampler {
    graph: HeteroGraph,
    channels: Vec<Channel>,
    hops: usize,
    draw: Draw,
}

impl HeteroSampler {
    /// With the same fan-outs for every relation, from the seeds outwards.
    pub fn new(graph: &HeteroGraph, fanouts: &[usize]) -> Result<Self> {
        check_fanouts(fanouts)?;
        let channels = graph.relations().map(|relation| {
            Ok(Channel {
                parent: graph.graph(relation).into(),
                source: graph.type_position(&relation.source)?,
                destination: graph.type_position(&relation.destination)?,
                fanouts: fanouts.into(),
            })
        });
        let channels = channels.collect::<Result<_>>()?;
        Ok(Self { graph: graph.clone(), channels, hops: fanouts.len(), draw: Draw::default() })
    }

    /// Gives one relation other fan-outs.
    pub fn fanouts(mut self, relation: impl Into<Relation>, fanouts: &[usize]) -> Result<Self> {
        let (hops, given) = (self.hops, fanouts.len());
        ensure!(given == hops, "{hops} hops need as many fan-outs, not {given}");
        self.channels[self.graph.position(&relation.into())?].fanouts = fanouts.into();
        Ok(self)
    }

    /// Sets how edges are drawn, in every relation.
    pub fn draw(self, draw: Draw) -> Self {
        Self { draw, ..self }
    }

    /// Around `seeds` of one type, which may not repeat.
    pub fn sample(&self, node_type: &str, seeds: &[u32], rng: &mut Rng) -> Result<HeteroSample> {
        let (place, mut nodes) = (self.graph.type_position(node_type)?, self.no_nodes());
        nodes[place] = Numbering::of(seeds, self.graph.ids(node_type).len())?;
        self.grow(nodes, &[], rng)
    }

    /// Around the ends of some pairs of a relation, without the edges that would give the
    /// `positives` away, in it or in its [reverse](Relation::reverse).
    pub fn sample_links(
        &self,
        relation: impl Into<Relation>,
        positives: &Pairs,
        negatives: &Pairs,
        rng: &mut Rng,
    ) -> Result<LinkSample<HeteroSample>> {
        let relation = relation.into();
        let (place, mut nodes) = (self.graph.position(&relation)?, self.no_nodes());
        let types = [self.channels[place].source, self.channels[place].destination];
        let mut hidden = vec![Hidden::default(); self.channels.len()];
        hidden[place].extend(positives.iter());
        if types[0] == types[1] {
            hidden[place].extend(positives.iter().map(|(a, b)| (b, a)));
        }
        if let Ok(reverse) = self.graph.position(&relation.reverse()) {
            hidden[reverse] = hidden[place].iter().map(|&(a, b)| (b, a)).collect();
        }
        let positives = number_ends(positives, &mut nodes, types)?;
        let negatives = number_ends(negatives, &mut nodes, types)?;
        Ok(LinkSample { sample: self.grow(nodes, &hidden, rng)?, positives, negatives })
    }

    /// Batches of at most `batch_size` of the `seeds`.
    pub fn loader(
        self,
        node_type: &str,
        seeds: impl IntoIterator<Item = u32>,
        batch_size: usize,
    ) -> Result<Loader<HeteroSample>> {
        self.graph.type_position(node_type)?;
        let (bound, node_type) = (self.graph.ids(node_type).len(), node_type.to_owned());
        Loader::of_nodes(seeds, bound, batch_size, move |seeds, rng| {
            self.sample(&node_type, seeds, rng)
        })
    }

    /// Batches of at most `batch_size` of a relation's `links`, each with as many fresh negatives.
    pub fn link_loader(
        self,
        relation: impl Into<Relation>,
        links: Pairs,
        negatives: NegativeSampler,
        batch_size: usize,
    ) -> Result<Loader<LinkSample<HeteroSample>>> {
        let relation = relation.into();
        self.graph.position(&relation)?;
        Loader::of_links(links, negatives, batch_size, move |positives, negatives, rng| {
            self.sample_links(&relation, positives, negatives, rng)
        })
    }

    fn no_nodes(&self) -> Vec<Numbering> {
        self.graph.node_types().map(|name| Numbering::new(self.graph.ids(name).len())).collect()
    }

    fn grow(
        &self,
        mut nodes: Vec<Numbering>,
        hidden: &[Hidden],
        rng: &mut Rng,
    ) -> Result<HeteroSample> {
        let mut blocks = Vec::new();
        for depth in 0..self.hops {
            let graphs = hop(depth, &self.channels, hidden, self.draw, &mut nodes, rng)?;
            let counts = Vec::from_iter(nodes.iter().map(|of_type| of_type.nodes().len()));
            blocks.insert(0, self.graph.with_blocks(&counts, graphs));
        }
        let names = self.graph.node_types().map(String::from);
        let nodes = BTreeMap::from_iter(names.zip(nodes.into_iter().map(Numbering::into_nodes)));
        let mut x = ByType::new();
        for (name, all) in self.graph.features() {
            x.insert(name.clone(), all.rows_at(&nodes[name])?);
        }
        Ok(HeteroSample { nodes, x, blocks })
    }
}
