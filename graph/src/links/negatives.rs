//! Drawing pairs of nodes that are not linked.

use backedge_autograd::Rng;
use foldhash::HashSet;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::cells::Cells;
use super::{LinkSpace, Pairs};
use crate::error::{ensure, refuse};
use crate::{Result, parallel};

/// Draws are made in blocks of this many, each from its own stream.
const BLOCK: usize = 1 << 14;
/// How often a draw may hit a link before the free pairs are counted off instead.
const TRIES: usize = 4;

/// Draws pairs that could be links, but are not.
///
/// For training, make it from a split's graph, not the whole one. It will then draw a held-out
/// link now and again, but to avoid those would tell the model where they are.
///
/// A draw that keeps hitting links is replaced by counting off the free pairs, so it is still
/// uniform and takes at most logarithmic time, however dense the graph.
#[derive(Clone, Debug)]
pub struct NegativeSampler {
    /// The nodes of the rows and of the columns of `links`, in order.
    sources: Vec<u32>,
    destinations: Vec<u32>,
    /// With the loops.
    links: Cells,
    is_square: bool,
}

impl NegativeSampler {
    /// A sampler that avoids the links of `space`. If they are directed, the reverse of one can be
    /// drawn.
    pub fn new(space: LinkSpace) -> Result<Self> {
        Self::among(space, |_| true)
    }

    /// One that draws only the nodes that are allowed.
    pub(crate) fn among(space: LinkSpace, is_allowed: impl Fn(u32) -> bool) -> Result<Self> {
        space.check()?;
        let ([mut sources, mut destinations], is_square) = (space.ends(), space.is_square());
        sources.retain(|&node| is_allowed(node));
        destinations.retain(|&node| is_allowed(node));
        let cell = |(a, b): (u32, u32)| position(&sources, a).zip(position(&destinations, b));
        let links = space.graph.to_edges().into_iter().filter_map(|edge| space.link(edge));
        let mut cells: Vec<_> = links.filter_map(cell).collect();
        if is_square && space.is_undirected {
            cells = cells.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).collect();
        }
        if is_square {
            cells.extend((0..sources.len() as u32).map(|place| (place, place)));
        }
        let links = Cells::new([sources.len(), destinations.len()], cells.into_iter());
        Ok(Self { sources, destinations, links, is_square })
    }

    /// `count` independent draws from all the pairs that are not links. They may repeat.
    pub fn sample(&self, count: usize, rng: &mut Rng) -> Result<Pairs> {
        let free = self.links.free();
        ensure!(free > 0 || count == 0, "there is no negative to draw: every pair is linked");
        let [rows, columns] = [&self.sources, &self.destinations].map(|nodes| nodes.len() as u32);
        fill_in_blocks(vec![0; count], rng, |sources, destinations, rng| {
            for (source, destination) in sources.iter_mut().zip(destinations) {
                let cell = (0..TRIES)
                    .map(|_| (rng.random_range(0..rows), rng.random_range(0..columns)))
                    .find(|&(row, column)| self.links.is_free(row, column))
                    .unwrap_or_else(|| self.links.nth_free(rng.random_range(0..free)));
                (*source, *destination) = self.pair(cell);
            }
            Ok(())
        })
    }

    /// Each of the `sources` with a destination to which it has no link, as BPR takes them.
    pub fn corrupt(&self, sources: &[u32], rng: &mut Rng) -> Result<Pairs> {
        let columns = self.destinations.len() as u32;
        fill_in_blocks(sources.to_vec(), rng, |sources, destinations, rng| {
            for (&mut source, destination) in sources.iter_mut().zip(destinations) {
                let Some(row) = position(&self.sources, source) else {
                    refuse!("no link can start at node {source}");
                };
                let free = self.links.free_in(row);
                ensure!(free > 0, "node {source} has no negative: it has every link that it can");
                let column = (0..TRIES)
                    .map(|_| rng.random_range(0..columns))
                    .find(|&column| self.links.is_free(row, column))
                    .unwrap_or_else(|| self.links.nth_free_in(row, rng.random_range(0..free)));
                *destination = self.destinations[column as usize];
            }
            Ok(())
        })
    }

    /// Whether [`Self::corrupt`] can take this source.
    pub fn can_corrupt(&self, source: u32) -> bool {
        position(&self.sources, source).is_some_and(|row| self.links.free_in(row) > 0)
    }

    /// `count` draws of which no two join the same nodes. The space must have no direction.
    pub(super) fn distinct(&self, count: usize, rng: &mut Rng) -> Result<Vec<(u32, u32)>> {
        let (free, ways) = (self.links.free() as usize, if self.is_square { 2 } else { 1 });
        ensure!(
            count * ways <= free,
            "{count} held-out links need as many negatives, but only {} pairs of nodes have no \
             link; hold out fewer",
            free / ways
        );
        // Each pair is free in both ways, so this many cells are sure to hold enough pairs.
        let cells = rand::seq::index::sample(&mut fast(rng), free, count * ways);
        let pairs = cells.into_iter().map(|n| self.pair(self.links.nth_free(n as u64)));
        let mut seen = HashSet::default();
        let is_new = |&(a, b): &(u32, u32)| !self.is_square || seen.insert((a.min(b), a.max(b)));
        Ok(pairs.filter(is_new).take(count).collect())
    }

    fn pair(&self, (row, column): (u32, u32)) -> (u32, u32) {
        (self.sources[row as usize], self.destinations[column as usize])
    }
}

/// Has `fill` write each block of the pairs. The result does not depend on the number of threads.
fn fill_in_blocks(
    mut sources: Vec<u32>,
    rng: &mut Rng,
    fill: impl Fn(&mut [u32], &mut [u32], &mut Xoshiro256PlusPlus) -> Result<()> + Sync,
) -> Result<Pairs> {
    let mut destinations = vec![0; sources.len()];
    let blocks = sources.chunks_mut(BLOCK).zip(destinations.chunks_mut(BLOCK));
    let tasks = blocks.map(|block| (block, fast(rng))).collect();
    let results = parallel::map(tasks, &|((sources, destinations), mut rng)| {
        fill(sources, destinations, &mut rng)
    });
    results.into_iter().collect::<Result<()>>()?;
    Ok(Pairs { sources, destinations })
}

/// Where a node is in a rising list, which often is simply `0, 1, ...`.
#[inline]
fn position(nodes: &[u32], node: u32) -> Option<u32> {
    match nodes.get(node as usize) {
        Some(&found) if found == node => Some(node),
        _ => nodes.binary_search(&node).ok().map(|position| position as u32),
    }
}

/// A generator split off from `rng`, which is several times as fast for one number at a time.
fn fast(rng: &mut Rng) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(rng.random())
}
