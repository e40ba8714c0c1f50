//! The nodes within some hops of a few seeds, and the subgraph on them.
//!
//! A breadth-first search that costs what it touches. With a cap on the fan-out it is the neighbour
//! sampling of Hamilton, Ying and Leskovec, "Inductive representation learning on large graphs",
//! 2017.

use backedge_autograd::{Rng, Tensor};
use rand::RngExt;
use rand::seq::index::sample;

use super::{NodeMap, UNREACHED};
use crate::algorithms::check_nodes;
use crate::{Adjacency, Graph, Result};

/// Which of a node's edges to take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// Those that leave it.
    #[default]
    Outgoing,
    /// Those that enter it, and so bring it messages.
    Incoming,
}

/// How far to go from the seeds, and along which edges.
///
/// ```
/// use backedge_graph::Graph;
/// use backedge_graph::algorithms::{Direction, KHop};
///
/// let chain = Graph::from_edges(5, [(0, 1), (1, 2), (2, 3), (3, 4)])?;
/// assert_eq!(KHop::new(2).run(&chain, &[1])?.nodes, [1, 2, 3]);
///
/// let senders = KHop { direction: Direction::Incoming, ..KHop::new(2) };
/// let part = senders.subgraph(&chain, &[4])?;
/// assert_eq!(part.neighbourhood.nodes, [4, 3, 2]);
/// assert_eq!(part.graph.to_edges(), [(1, 0), (2, 1)]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KHop {
    /// The most edges between a seed and a node.
    pub hops: usize,
    /// The edges that a node follows.
    pub direction: Direction,
    /// A node with more edges than this follows only so many, drawn uniformly without replacement.
    pub fan_out: Option<usize>,
    /// With a node's number, this alone decides which edges it draws.
    pub seed: u64,
}

/// The nodes near some seeds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Neighbourhood {
    /// Each node once: the seeds as given, then the others, nearest first.
    pub nodes: Vec<u32>,
    /// The hops that it took to reach each of `nodes`.
    pub hops: Vec<u32>,
}

/// A neighbourhood as a graph of its own.
#[derive(Clone, Debug)]
pub struct Subgraph {
    /// Its node `i` is `neighbourhood.nodes[i]`. Edges keep their directions and weights.
    pub graph: Graph,
    /// Its nodes, as the whole graph numbers them.
    pub neighbourhood: Neighbourhood,
    /// Its edges, as the whole graph numbers them.
    pub edges: Vec<usize>,
}

impl KHop {
    /// Along all outgoing edges.
    pub fn new(hops: usize) -> Self {
        Self { hops, direction: Direction::Outgoing, fan_out: None, seed: 0 }
    }

    /// The nodes within reach of `seeds`.
    pub fn run(&self, graph: &Graph, seeds: &[u32]) -> Result<Neighbourhood> {
        Ok(self.explore(graph, seeds)?.found)
    }

    /// The nodes within reach of `seeds`, with every edge between them; under a cap, only the edges
    /// that they draw.
    pub fn subgraph(&self, graph: &Graph, seeds: &[u32]) -> Result<Subgraph> {
        let Explored { found, positions } = self.explore(graph, seeds)?;
        let (mut near_ends, mut far_ends, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for (position, &node) in (0..).zip(&found.nodes) {
            self.follow(self.adjacency(graph), node, |entry, neighbour| {
                let far_end = positions.get(neighbour);
                if far_end != UNREACHED {
                    near_ends.push(position);
                    far_ends.push(far_end);
                    entries.push(entry as i64);
                }
            });
        }
        let entries = Tensor::from(entries);
        let (sources, destinations, edges) = match self.direction {
            Direction::Outgoing => (near_ends, far_ends, graph.successor_edges(entries)),
            Direction::Incoming => (far_ends, near_ends, graph.predecessor_edges(entries)),
        };
        let part = Graph::from_coo(found.nodes.len(), &sources, &destinations)?
            .weighted_by(graph.weights().map(|weights| weights.rows(&edges)))?;
        let edges = edges.to_vec::<i64>().into_iter().map(|edge| edge as usize).collect();
        Ok(Subgraph { graph: part, neighbourhood: found, edges })
    }

    fn explore(&self, graph: &Graph, seeds: &[u32]) -> Result<Explored> {
        check_nodes(graph, seeds)?;
        let positions = NodeMap::new(graph.nodes(), UNREACHED);
        let mut explored = Explored { found: Neighbourhood::default(), positions };
        seeds.iter().for_each(|&seed| explored.add(seed, 0));
        let (adjacency, mut next) = (self.adjacency(graph), 0);
        while let Some(&hops) = explored.found.hops.get(next)
            && (hops as usize) < self.hops
        {
            let node = explored.found.nodes[next];
            self.follow(adjacency, node, |_, neighbour| explored.add(neighbour, hops + 1));
            next += 1;
        }
        Ok(explored)
    }

    fn adjacency<'a>(&self, graph: &'a Graph) -> Adjacency<'a> {
        match self.direction {
            Direction::Outgoing => graph.successors(),
            Direction::Incoming => graph.predecessors(),
        }
    }

    /// Visits the entry and the far end of each edge that `node` follows.
    fn follow(&self, adjacency: Adjacency, node: u32, mut visit: impl FnMut(usize, u32)) {
        let span = adjacency.span(node);
        let mut take = |entry| visit(entry, adjacency.neighbours()[entry]);
        match self.fan_out {
            Some(cap) if cap < span.len() => {
                let mut rng = Rng::new(Rng::new(self.seed).random::<u64>() ^ u64::from(node));
                sample(&mut rng, span.len(), cap).iter().for_each(|drawn| take(span.start + drawn));
            }
            _ => span.for_each(take),
        }
    }
}

struct Explored {
    found: Neighbourhood,
    /// Where each node is in `found`.
    positions: NodeMap<u32>,
}

impl Explored {
    #[inline]
    fn add(&mut self, node: u32, hops: u32) {
        if self.positions.get(node) == UNREACHED {
            self.positions.set(node, self.found.nodes.len() as u32);
            self.found.nodes.push(node);
            self.found.hops.push(hops);
        }
    }
}
