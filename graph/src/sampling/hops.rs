//! Growing a batch outwards from its seeds, over any number of relations.

use backedge_autograd::Rng;
use foldhash::HashSet;
use rand::Rng as _;

use super::draw::Lists;
use super::{Draw, Parent};
use crate::error::ensure;
use crate::graph::Numbering;
use crate::{Graph, Result};

/// A relation, with the places of its two node types.
#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub parent: Parent,
    pub source: usize,
    pub destination: usize,
    /// For each hop, from the seeds outwards.
    pub fanouts: Vec<usize>,
}

/// The `(source, destination)` pairs that no edge of a batch may join.
pub(super) type Hidden = HashSet<(u32, u32)>;

pub(super) fn check_fanouts(fanouts: &[usize]) -> Result<()> {
    ensure!(!fanouts.is_empty(), "sampling needs a fan-out for each layer, and has none");
    Ok(())
}

/// One hop's edges of each channel, into all the nodes so far. Their sources keep their ids.
pub(super) fn draw_edges(
    depth: usize,
    channels: &[Channel],
    hidden: &[Hidden],
    draw: Draw,
    nodes: &[Numbering],
    rng: &mut Rng,
) -> Result<Vec<Lists>> {
    let mut drawn = Vec::new();
    for (place, Channel { parent, destination, fanouts, .. }) in channels.iter().enumerate() {
        let (key, into) = (rng.next_u64(), nodes[*destination].nodes());
        let mut lists = draw.edges(parent, into, fanouts[depth], &|i| key ^ u64::from(into[i]))?;
        if let Some(hidden) = hidden.get(place).filter(|hidden| !hidden.is_empty()) {
            lists.retain(|i, source| !hidden.contains(&(source, into[i])));
        }
        drawn.push(lists);
    }
    Ok(drawn)
}

/// One hop: a block of each channel, into all the nodes so far. Their sources join those.
pub(super) fn hop(
    depth: usize,
    channels: &[Channel],
    hidden: &[Hidden],
    draw: Draw,
    nodes: &mut [Numbering],
    rng: &mut Rng,
) -> Result<Vec<Graph>> {
    let mut drawn = draw_edges(depth, channels, hidden, draw, nodes, rng)?;
    for (channel, lists) in channels.iter().zip(&mut drawn) {
        nodes[channel.source].renumber(&mut lists.sources);
    }
    let blocks = channels.iter().zip(drawn).map(|(channel, lists)| {
        let into = &nodes[channel.destination].nodes()[..lists.offsets.len() - 1];
        let others = (channel.source != channel.destination).then_some(into);
        channel.parent.assemble(lists, nodes[channel.source].nodes(), others)
    });
    blocks.collect()
}
