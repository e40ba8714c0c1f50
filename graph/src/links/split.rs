//! Training, validation and test links.

use backedge_autograd::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{LinkSpace, NegativeSampler, Pairs};
use crate::dataset::{PART_NAMES, split_stream, total_share};
use crate::error::{ensure, refuse};
use crate::{Graph, Result};

/// A position in [`PART_NAMES`], or `None` for an edge that is left out.
type Part = Option<u8>;
const TRAIN: Part = Some(0);

/// A graph's links in three parts, of which two are held out from training.
///
/// All the edges between two nodes stay together, so neither the reverse nor a parallel copy of a
/// held-out link is in [`Self::graph`]. Loops, and other edges that are not links, are never
/// scored. Each list is sorted and has a link once; an undirected one has its lower node first.
///
/// Negatives have no edge either way in the whole graph, and no two join the same nodes.
#[derive(Clone, Debug)]
pub struct LinkSplit {
    /// The training edges with their weights: what messages pass over.
    pub graph: Graph,
    /// The edges of `graph`, as the whole graph numbers them.
    pub edges: Vec<u32>,
    /// The links to learn from.
    pub train: Pairs,
    /// The links to choose a model by.
    pub val: Pairs,
    /// The links to report on.
    pub test: Pairs,
    /// As many negatives as `val` has links.
    pub val_negatives: Pairs,
    /// As many negatives as `test` has links.
    pub test_negatives: Pairs,
}

impl LinkSplit {
    /// At random, in the proportions of `shares`: training, validation and test. A part with a
    /// share gets at least one link.
    pub fn random(space: LinkSpace, shares: [f64; 3], seed: u64) -> Result<Self> {
        let (links, mut rng) = (Links::new(space)?, split_stream(seed));
        let mut bundles: Vec<_> = links.bundles().collect();
        bundles.shuffle(&mut rng);
        let cuts: Vec<_> = (0..=bundles.len()).collect();
        let ends = ends_of_parts(&cuts, shares, "links")?;
        let mut parts = vec![TRAIN; space.graph.edges()];
        for (position, bundle) in bundles.into_iter().enumerate() {
            let part = ends.partition_point(|&end| end <= position) as u8;
            edges_of(bundle).for_each(|edge| parts[edge] = Some(part));
        }
        links.split(&parts, &mut rng)
    }

    /// The earliest links for training and the latest for the test, given a time for each stored
    /// edge. A link dates from its first edge.
    ///
    /// Links of one time stay together, so the `shares` are met as nearly as that allows. No edge
    /// from the time of validation or later is in the graph, even if it repeats a training link.
    pub fn chronological(
        space: LinkSpace,
        times: &[f64],
        shares: [f64; 3],
        seed: u64,
    ) -> Result<Self> {
        let (links, edges) = (Links::new(space)?, space.graph.edges());
        ensure!(times.len() == edges, "{edges} edges need as many times, not {}", times.len());
        let untimed = times.iter().filter(|time| !time.is_finite()).count();
        ensure!(untimed == 0, "{untimed} edges have no time; give each a time");
        let date = |bundle| edges_of(bundle).map(|edge| times[edge]).fold(f64::INFINITY, f64::min);
        let mut dates: Vec<_> = links.bundles().map(date).collect();
        dates.par_sort_unstable_by(f64::total_cmp);
        let is_cut = |&at: &usize| at == 0 || dates.get(at) != Some(&dates[at - 1]);
        let cuts: Vec<_> = (0..=dates.len()).filter(is_cut).collect();
        let deadlines = ends_of_parts(&cuts, shares, "distinct times")?
            .map(|end| dates.get(end).copied().unwrap_or(f64::INFINITY));
        let part_at = |time| Some(deadlines.partition_point(|&deadline| deadline <= time) as u8);
        let mut parts: Vec<_> = times.iter().map(|&time| part_at(time)).collect();
        for bundle in links.bundles() {
            let part = part_at(date(bundle));
            edges_of(bundle).for_each(|edge| parts[edge] = part.filter(|_| parts[edge] == part));
        }
        links.split(&parts, &mut split_stream(seed))
    }

    /// By lists of stored edges: for training, validation and the test.
    ///
    /// If edges between the same nodes are in several parts, only the last of those parts keeps
    /// its own. An edge that is not listed goes with those between the same nodes, so one direction
    /// is enough. A link with no listed edge is left out.
    pub fn given(space: LinkSpace, parts: [&[u32]; 3], seed: u64) -> Result<Self> {
        let (links, edges) = (Links::new(space)?, space.graph.edges());
        let mut listed: Vec<Part> = vec![None; edges];
        for (part, (name, list)) in (0..).zip(PART_NAMES.into_iter().zip(parts)) {
            for &edge in list {
                let Some(slot) = listed.get_mut(edge as usize) else {
                    refuse!("the {name} edge {edge} is not in {:?}", space.graph);
                };
                *slot = Some(part);
            }
        }
        let mut parts = vec![TRAIN; edges];
        for bundle in links.bundles() {
            let last = edges_of(bundle).filter_map(|edge| listed[edge]).max();
            for edge in edges_of(bundle) {
                parts[edge] = last.filter(|&last| listed[edge].is_none_or(|own| own == last));
            }
        }
        links.split(&parts, &mut split_stream(seed))
    }

    /// With only the held-out links between nodes that are known, and negatives among those. The
    /// `space` is the one that was split.
    pub(crate) fn among(
        self,
        space: LinkSpace,
        is_known: impl Fn(u32) -> bool,
        seed: u64,
    ) -> Result<Self> {
        let [val, test] = [&self.val, &self.test].map(|links| {
            Pairs::from_iter(links.iter().filter(|&(a, b)| is_known(a) && is_known(b)))
        });
        let [val_negatives, test_negatives] =
            negatives(space, is_known, [val.len(), test.len()], &mut split_stream(seed))?;
        Ok(Self { val, test, val_negatives, test_negatives, ..self })
    }
}

/// So many for validation, and so many others for the test.
fn negatives(
    space: LinkSpace,
    is_allowed: impl Fn(u32) -> bool,
    [val, test]: [usize; 2],
    rng: &mut Rng,
) -> Result<[Pairs; 2]> {
    let sampler = NegativeSampler::among(space.without_direction(), is_allowed)?;
    let drawn = sampler.distinct(val + test, rng)?;
    let (for_val, for_test) = drawn.split_at(val);
    Ok([for_val, for_test]
        .map(|pairs| sorted(pairs.iter().filter_map(|&pair| space.link(pair)).collect())))
}

/// A link without its direction, and a stored edge that stands for it.
type Member = ((u32, u32), u32);

/// A graph's edges, sorted so that those between the same nodes are neighbours.
struct Links<'a> {
    space: LinkSpace<'a>,
    edges: Vec<(u32, u32)>,
    members: Vec<Member>,
}

impl<'a> Links<'a> {
    fn new(space: LinkSpace<'a>) -> Result<Self> {
        space.check()?;
        let limit = u32::MAX as usize;
        ensure!(space.graph.edges() <= limit, "a link split takes at most {limit} edges");
        let edges = space.graph.to_edges();
        let member = |(&ends, edge)| Some((space.without_direction().link(ends)?, edge));
        let mut members: Vec<_> = edges.iter().zip(0..).filter_map(member).collect();
        members.par_sort_unstable();
        Ok(Self { space, edges, members })
    }

    /// The edges between each two linked nodes.
    fn bundles(&self) -> impl Iterator<Item = &[Member]> {
        self.members.chunk_by(|a, b| a.0 == b.0)
    }

    /// The split with each stored edge in its part.
    fn split(&self, parts: &[Part], rng: &mut Rng) -> Result<LinkSplit> {
        let Self { space, edges, members } = self;
        let [train, val, test] = [0, 1, 2].map(|part| {
            let own = edges_of(members).filter(|&edge| parts[edge] == Some(part));
            sorted(own.filter_map(|edge| space.link(edges[edge])).collect())
        });
        ensure!(!train.is_empty(), "the split leaves no link for training");
        let [val_negatives, test_negatives] =
            negatives(*space, |_| true, [val.len(), test.len()], rng)?;
        Ok(LinkSplit {
            graph: space.graph.filter_edges(|edge, _, _| parts[edge] == TRAIN)?,
            edges: (0..parts.len() as u32).filter(|&edge| parts[edge as usize] == TRAIN).collect(),
            train,
            val,
            test,
            val_negatives,
            test_negatives,
        })
    }
}

fn edges_of(members: &[Member]) -> impl Iterator<Item = usize> {
    members.iter().map(|&(_, edge)| edge as usize)
}

fn sorted(mut pairs: Vec<(u32, u32)>) -> Pairs {
    pairs.par_sort_unstable();
    pairs.dedup();
    pairs.into_iter().collect()
}

/// Where the training and the validation part of a list end: at the `cuts` nearest to the `shares`
/// that leave something for each part with a share. The cuts rise from 0 to the list's length.
fn ends_of_parts(cuts: &[usize], shares: [f64; 3], pieces: &str) -> Result<[usize; 2]> {
    let total = total_share(shares)?;
    let [train, val, test] = shares.map(|share| usize::from(share > 0.0));
    let (last, needed) = (cuts.len() - 1, train + val + test);
    ensure!(last >= needed, "a split in {needed} parts needs as many {pieces}, not {last}");
    let nearest = |share: f64| {
        let wanted = cuts[last] as f64 * share / total;
        let above = cuts.partition_point(|&cut| (cut as f64) < wanted).clamp(1, last);
        above - usize::from(wanted - (cuts[above - 1] as f64) < cuts[above] as f64 - wanted)
    };
    let first = nearest(shares[0]).clamp(train, last - val - test);
    let second = nearest(shares[0] + shares[1]).clamp(first + val, last - test);
    Ok([cuts[first], cuts[second]])
}
