//! Directed edges, on their way from a file to a graph or back.

use std::hash::BuildHasher;

use backedge_autograd::Tensor;
use rayon::slice::ParallelSliceMut;

use crate::error::ensure;
use crate::{Graph, Network, NodeIds, Nodes, Result};

/// How many nodes, or graphs, a file may have that nothing in it describes.
const MAX_UNDESCRIBED: usize = 1 << 24;

/// Refuses a number of nodes whose memory the file's `values` do not account for.
pub(super) fn check_described(nodes: usize, values: usize) -> Result<()> {
    ensure!(
        nodes <= values.saturating_add(MAX_UNDESCRIBED),
        "it implies {nodes} nodes, but describes few; at most {MAX_UNDESCRIBED} may be \
         isolated, so number them without gaps"
    );
    ensure!(nodes <= u32::MAX as usize, "{nodes} nodes are more than the limit of {}", u32::MAX);
    Ok(())
}

/// Likewise a number of `graphs` that their `nodes` do not account for.
pub(super) fn check_graphs_described(graphs: usize, nodes: usize) -> Result<()> {
    ensure!(
        graphs <= nodes.saturating_add(MAX_UNDESCRIBED),
        "it implies {graphs} graphs, but has {nodes} nodes; number the graphs without gaps"
    );
    Ok(())
}

/// It grows with what is read, and never by what a header claims.
pub(super) struct Arcs {
    sources: Vec<u32>,
    destinations: Vec<u32>,
    weights: Option<Vec<f64>>,
}

impl Arcs {
    pub fn new(is_weighted: bool) -> Self {
        Self { sources: Vec::new(), destinations: Vec::new(), weights: is_weighted.then(Vec::new) }
    }

    pub fn of(graph: &Graph) -> Self {
        let (sources, destinations) = graph.to_coo();
        Self { sources, destinations, weights: graph.weights().map(|weights| weights.to_vec()) }
    }

    /// The edges to write: an undirected one once, from its higher end.
    pub fn distinct(network: &Network) -> Vec<(u32, u32, f64)> {
        let arcs = Self::of(&network.graph);
        let all = (0..arcs.len()).map(|arc| arcs.get(arc));
        all.filter(|(from, to, _)| !network.is_undirected || from >= to).collect()
    }

    pub fn len(&self) -> usize {
        self.sources.len()
    }

    /// The weight is 1 if there are none.
    pub fn get(&self, arc: usize) -> (u32, u32, f64) {
        let weight = self.weights.as_ref().map_or(1.0, |weights| weights[arc]);
        (self.sources[arc], self.destinations[arc], weight)
    }

    /// The weight is dropped if there are none.
    #[inline]
    pub fn push(&mut self, source: u32, destination: u32, weight: f64) {
        self.sources.push(source);
        self.destinations.push(destination);
        if let Some(weights) = &mut self.weights {
            weights.push(weight);
        }
    }

    pub fn append(&mut self, other: Self) {
        self.sources.extend(other.sources);
        self.destinations.extend(other.destinations);
        if let (Some(weights), Some(more)) = (&mut self.weights, other.weights) {
            weights.extend(more);
        }
    }

    /// Appends the reverse of each of `arcs` that is not a loop, with its weight times `sign`.
    pub fn mirror(&mut self, arcs: impl IntoIterator<Item = usize>, sign: f64) {
        for arc in arcs {
            let (from, to, weight) = self.get(arc);
            if from != to {
                self.push(to, from, sign * weight);
            }
        }
    }

    /// Whether some arcs lead to higher nodes and some to lower.
    pub fn has_both_triangles(&self) -> bool {
        let ends = || self.sources.iter().zip(&self.destinations);
        ends().any(|(from, to)| from < to) && ends().any(|(from, to)| from > to)
    }

    /// Whether each arc has its own reverse of equal weight.
    ///
    /// The hashes of such a pair cancel. Others do so by a chance of one in 2^64.
    pub fn is_symmetric(&self) -> bool {
        let hasher = foldhash::quality::FixedState::default();
        let signed_hash = |arc: usize| {
            let direction = self.sources[arc].cmp(&self.destinations[arc]) as i64;
            (hasher.hash_one(self.undirected_key(arc)) as i64).wrapping_mul(direction)
        };
        (0..self.len()).map(signed_hash).fold(0, i64::wrapping_add) == 0
    }

    /// The arcs that keep it from [being symmetric](Self::is_symmetric), in order.
    pub fn unpaired(&self) -> Vec<usize> {
        if self.is_symmetric() {
            return Vec::new();
        }
        let mut keyed: Vec<_> = (0..self.len())
            .filter(|&arc| self.sources[arc] != self.destinations[arc])
            .map(|arc| (self.undirected_key(arc), self.sources[arc] > self.destinations[arc], arc))
            .collect();
        keyed.par_sort_unstable();
        let surplus = keyed.chunk_by(|a, b| a.0 == b.0).flat_map(|parallel| {
            let (up, down) =
                parallel.split_at(parallel.partition_point(|(_, is_down, _)| !is_down));
            let pairs = up.len().min(down.len());
            up[pairs..].iter().chain(&down[pairs..]).map(|&(_, _, arc)| arc)
        });
        let mut arcs: Vec<_> = surplus.collect();
        arcs.par_sort_unstable();
        arcs
    }

    fn undirected_key(&self, arc: usize) -> (u32, u32, u64) {
        let (from, to, weight) = self.get(arc);
        // Adding zero turns -0 into 0.
        (from.min(to), from.max(to), (weight + 0.0).to_bits())
    }

    pub fn into_graph(self, nodes: impl Into<Nodes>) -> Result<Graph> {
        Graph::from_coo(nodes, &self.sources, &self.destinations)?
            .weighted_by(self.weights.map(Tensor::from))
    }

    /// With ids from 1, as most text formats have them.
    pub fn into_network(self, nodes: impl Into<Nodes>, is_undirected: bool) -> Result<Network> {
        let graph = self.into_graph(nodes)?;
        Ok(Network { ids: NodeIds::counting(1, graph.nodes()), is_undirected, ..graph.into() })
    }
}

/// The nodes of a matrix's graph: of two types unless it is square.
pub(super) fn matrix_nodes(rows: usize, columns: usize) -> Nodes {
    if rows == columns { Nodes::OneType(rows) } else { Nodes::TwoTypes(rows, columns) }
}

pub(super) fn node_count(nodes: Nodes) -> usize {
    match nodes {
        Nodes::OneType(nodes) => nodes,
        Nodes::TwoTypes(sources, destinations) => sources.saturating_add(destinations),
    }
}
