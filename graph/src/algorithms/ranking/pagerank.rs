//! PageRank: the share of its time that a random walk with restarts spends at each node (Page,
//! Brin, Motwani and Winograd, "The PageRank citation ranking", 1999).
//!
//! The method is block Gauss-Seidel. A sweep updates the nodes in a fixed number of waves, and each
//! wave reads what the earlier ones wrote, which needs fewer sweeps than power iteration and
//! leaves threads nothing to race for. With one wave, it is power iteration.

use std::iter::zip;
use std::ops::Range;

use super::convergence::converge;
use crate::algorithms::blocks::{map_blocks_mut, size};
use crate::algorithms::check_nodes;
use crate::algorithms::links::Links;
use crate::algorithms::weights::Weights;
use crate::error::{ensure, refuse};
use crate::numbers::even_part;
use crate::{Graph, Result};

const WAVES: usize = 16;

/// The settings of [`pagerank`].
///
/// ```
/// use backedge_graph::Graph;
/// use backedge_graph::algorithms::{PageRank, Restart};
///
/// let path = Graph::from_edges(3, [(0, 1), (1, 2)])?;
/// let ranks = PageRank { restart: Restart::Nodes(&[1]), ..PageRank::default() }.run(&path)?;
/// assert!(ranks[0] == 0.0 && ranks[1] > ranks[2]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PageRank<'a> {
    /// The chance of following an edge rather than restarting: from 0 to under 1. Default 0.85.
    pub damping: f64,
    /// Where the walk restarts. Default [`Restart::Anywhere`].
    pub restart: Restart<'a>,
    /// One more power iteration would change the result by less than this in L1, so it is within
    /// `tolerance / (1 - damping)` of the exact ranks. Default 1e-6.
    pub tolerance: f64,
    /// Needing more than this is an error. Default 10,000.
    pub max_iterations: usize,
}

/// Where a [`PageRank`] walk restarts, as it always does from a node with no way out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restart<'a> {
    /// At any node, with equal chances.
    Anywhere,
    /// At one of these, with an equal chance for each mention.
    Nodes(&'a [u32]),
    /// At each node in proportion to its value here.
    Distribution(&'a [f64]),
}

/// Each node's PageRank. The ranks sum to 1.
///
/// `x = d Pᵀx + (1 - d + d Σ x[dangling]) r`, for the damping `d` and the restart distribution `r`.
/// `P` leaves a node by each edge in proportion to its weight, which may not be negative. A node is
/// dangling if no weight leaves it.
pub fn pagerank(graph: &Graph) -> Result<Vec<f64>> {
    PageRank::default().run(graph)
}

impl Default for PageRank<'_> {
    fn default() -> Self {
        Self { damping: 0.85, restart: Restart::Anywhere, tolerance: 1e-6, max_iterations: 10_000 }
    }
}

impl PageRank<'_> {
    /// [`pagerank`] with these settings.
    pub fn run(&self, graph: &Graph) -> Result<Vec<f64>> {
        let mut walk = Walk::new(graph, self, || first_guess(graph, self.damping))?;
        converge("PageRank", self.tolerance, self.max_iterations, || walk.sweep(WAVES))?;
        Ok(walk.into_ranks())
    }

    /// The ranks after exactly so many power iterations from the restart distribution, whatever the
    /// tolerance. On a graph without weights, this is the PageRank of LDBC Graphalytics.
    pub fn iterate(&self, graph: &Graph, iterations: usize) -> Result<Vec<f64>> {
        let mut walk = Walk::new(graph, self, || equal_ranks(graph))?;
        for _ in 0..iterations {
            walk.sweep(1);
        }
        Ok(walk.into_ranks())
    }
}

impl Restart<'_> {
    /// Each node's chance; `None` if they are all the same.
    fn chances(self, graph: &Graph) -> Result<Option<Vec<f64>>> {
        let count = graph.nodes();
        let mut chances = match self {
            Self::Anywhere => return Ok(None),
            Self::Nodes(nodes) => {
                check_nodes(graph, nodes)?;
                ensure!(!nodes.is_empty(), "there must be a node to restart at");
                let mut mentions = vec![0.0; count];
                nodes.iter().for_each(|&node| mentions[node as usize] += 1.0);
                mentions
            }
            Self::Distribution(values) => values.to_vec(),
        };
        let given = chances.len();
        ensure!(given == count, "the restart distribution has {given} values for {count} nodes");
        if let Some(node) = chances.iter().position(|chance| !(0.0..).contains(chance)) {
            refuse!("the restart distribution gives node {node} the value {}", chances[node]);
        }
        let total: f64 = chances.iter().sum();
        let is_usable = total > 0.0 && total.is_finite();
        ensure!(is_usable, "the restart distribution needs a positive, finite sum, not {total}");
        chances.iter_mut().for_each(|chance| *chance /= total);
        Ok(Some(chances))
    }
}

/// Ranks on their way to the fixed point. Waves do not keep their sum at 1, so restarts follow the
/// sum as it is: holding them to 1 would leave an error that shrinks only by the damping.
struct Walk<'a> {
    incoming: Links<'a>,
    work: usize,
    damping: f64,
    chances: Option<Vec<f64>>,
    /// The reciprocal of the weight that leaves each node, or 0 if it is dangling.
    fractions: Vec<f64>,
    ranks: Vec<f64>,
    /// What each node sends along a unit of weight.
    shares: Vec<f64>,
    mass: Mass,
}

/// Sums of ranks.
#[derive(Clone, Copy, Default)]
struct Mass {
    all: f64,
    dangling: f64,
}

impl Mass {
    fn plus(self, other: Self) -> Self {
        Self { all: self.all + other.all, dangling: self.dangling + other.dangling }
    }
}

impl<'a> Walk<'a> {
    /// Starts from the restart distribution, or from `start` if that is [`Restart::Anywhere`].
    fn new(
        graph: &'a Graph,
        settings: &PageRank,
        start: impl FnOnce() -> Vec<f64>,
    ) -> Result<Self> {
        let (damping, nodes) = (settings.damping, graph.nodes());
        let is_chance = (0.0..1.0).contains(&damping);
        ensure!(is_chance, "the damping must be at least 0 and under 1, not {damping}");
        Weights::Strengths.check(graph, &[])?;
        let chances = settings.restart.chances(graph)?;
        let mut walk = Self {
            incoming: Links::incoming(graph),
            work: size(graph),
            damping,
            fractions: fractions(graph)?,
            ranks: chances.clone().unwrap_or_else(start),
            chances,
            shares: vec![0.0; nodes],
            mass: Mass::default(),
        };
        walk.mass = walk.publish(0..nodes);
        Ok(walk)
    }

    /// Updates each node once, and returns the L1 change as a part of the sum.
    ///
    /// That bounds what a power iteration would change next, which is the effect of only those
    /// changes that came too late for their readers.
    fn sweep(&mut self, waves: usize) -> f64 {
        let nodes = self.ranks.len();
        let restarting = (1.0 - self.damping) * self.mass.all + self.damping * self.mass.dangling;
        let (mut change, mut mass) = (0.0, Mass::default());
        for wave in 0..waves {
            let wave = even_part(nodes, wave, waves);
            change += self.pull(wave.clone(), restarting);
            mass = mass.plus(self.publish(wave));
        }
        self.mass = mass;
        if nodes == 0 { 0.0 } else { change / mass.all }
    }

    /// Gives these nodes new ranks from the shares, and returns the L1 change.
    fn pull(&mut self, wave: Range<usize>, restarting: f64) -> f64 {
        let (incoming, damping, shares) = (self.incoming, self.damping, &self.shares[..]);
        let (chances, nodes) = (self.chances.as_deref(), self.ranks.len());
        let (first, even_restart) = (wave.start as u32, restarting / nodes as f64);
        let work = self.work / nodes.max(1) * wave.len();
        let changes = map_blocks_mut(&mut self.ranks[wave], work, move |block, ranks| {
            let mut change = 0.0;
            for (node, rank) in zip(first + block.start.., ranks) {
                let restart = chances.map_or(even_restart, |all| restarting * all[node as usize]);
                let new = damping * incoming.weighted_sum(node, shares) + restart;
                change += (new - *rank).abs();
                *rank = new;
            }
            change
        });
        changes.iter().sum()
    }

    /// Brings these nodes' shares up to date with their ranks.
    fn publish(&mut self, wave: Range<usize>) -> Mass {
        let (ranks, fractions) = (&self.ranks[wave.clone()], &self.fractions[wave.clone()]);
        let masses = map_blocks_mut(&mut self.shares[wave], ranks.len(), |block, shares| {
            let (first, mut mass) = (block.start as usize, Mass::default());
            for (share, (&rank, &fraction)) in
                zip(shares, zip(&ranks[first..], &fractions[first..]))
            {
                *share = rank * fraction;
                mass.all += rank;
                mass.dangling += if fraction == 0.0 { rank } else { 0.0 };
            }
            mass
        });
        masses.into_iter().fold(Mass::default(), Mass::plus)
    }

    fn into_ranks(mut self) -> Vec<f64> {
        self.ranks.iter_mut().for_each(|rank| *rank /= self.mass.all);
        self.ranks
    }
}

fn equal_ranks(graph: &Graph) -> Vec<f64> {
    vec![1.0 / graph.nodes() as f64; graph.nodes()]
}

/// Where walks spread fast, each edge carries about the same rank. On roads and meshes they do not.
fn first_guess(graph: &Graph, damping: f64) -> Vec<f64> {
    const SPREADING_DEGREE: usize = 8;

    if graph.edges() <= SPREADING_DEGREE * graph.nodes() {
        return equal_ranks(graph);
    }
    let (incoming, nodes) = (graph.predecessors(), graph.nodes());
    let for_each_edge = damping / graph.edges() as f64;
    let for_each_node = (1.0 - damping) / nodes as f64;
    let guess = |node| for_each_node + for_each_edge * incoming.degree(node) as f64;
    (0..nodes as u32).map(guess).collect()
}

fn fractions(graph: &Graph) -> Result<Vec<f64>> {
    /// A rank divided by one of these neither overflows nor loses digits that matter.
    const TOTALS: Range<f64> = 1e-290..1e290;

    let mut fractions = leaving_weights(graph);
    for (node, total) in fractions.iter_mut().enumerate().filter(|(_, total)| **total != 0.0) {
        ensure!(
            TOTALS.contains(total),
            "the weights out of node {node} sum to {total:e}, outside {TOTALS:?}; rescale them"
        );
        *total = total.recip();
    }
    Ok(fractions)
}

fn leaving_weights(graph: &Graph) -> Vec<f64> {
    let (incoming, nodes) = (Links::incoming(graph), 0..graph.nodes() as u32);
    if !incoming.is_weighted() {
        let outgoing = graph.successors();
        return nodes.map(|node| outgoing.degree(node) as f64).collect();
    }
    // Scattering costs far less than transposing the weights.
    let mut totals = vec![0.0; graph.nodes()];
    for node in nodes {
        incoming.for_each(node, |source, weight| totals[source as usize] += weight);
    }
    totals
}
