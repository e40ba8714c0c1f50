//! Which pairs of nodes can be links.

use crate::error::ensure;
use crate::{Graph, Result};

/// A graph, and which pairs of its nodes can be links. A loop is never one.
///
/// In a [bipartite](Graph::is_bipartite) graph, links join any source to any destination.
#[derive(Clone, Copy, Debug)]
pub struct LinkSpace<'a> {
    /// The known edges.
    pub graph: &'a Graph,
    /// Whether `a > b` and `b > a` are one link.
    pub is_undirected: bool,
    /// A kind for each node, if one graph holds users and items. Links then lead from kind 0 to
    /// kind 1, whichever way their edges do. Other edges only carry messages.
    pub kinds: Option<&'a [u8]>,
}

impl<'a> LinkSpace<'a> {
    /// Links that lead from a source to a destination, as in any bipartite graph.
    pub fn directed(graph: &'a Graph) -> Self {
        Self { graph, is_undirected: false, kinds: None }
    }

    /// Links without a direction.
    pub fn undirected(graph: &'a Graph) -> Self {
        Self { graph, is_undirected: true, kinds: None }
    }

    /// Links from nodes of [kind](Self::kinds) 0 to nodes of kind 1.
    pub fn between_kinds(graph: &'a Graph, kinds: &'a [u8]) -> Self {
        Self { graph, is_undirected: true, kinds: Some(kinds) }
    }

    /// The same rules on another graph of the same nodes, such as a split's.
    pub fn on(self, graph: &'a Graph) -> Self {
        Self { graph, ..self }
    }

    pub(super) fn check(self) -> Result<()> {
        if !self.graph.is_bipartite() || self.kinds.is_some() {
            self.graph.check_one_node_type()?;
        }
        let nodes = self.graph.nodes();
        let given = self.kinds.map_or(nodes, <[u8]>::len);
        ensure!(given == nodes, "{nodes} nodes need as many kinds, not {given}");
        Ok(())
    }

    /// Whether both ends of a link come from the same nodes.
    pub(super) fn is_square(self) -> bool {
        !self.graph.is_bipartite() && self.kinds.is_none()
    }

    /// The link that an edge stands for, if any.
    pub(super) fn link(self, (a, b): (u32, u32)) -> Option<(u32, u32)> {
        match self.kinds.map(|kinds| (kinds[a as usize], kinds[b as usize])) {
            Some((0, 1)) => Some((a, b)),
            Some((1, 0)) => Some((b, a)),
            Some(_) => None,
            None if self.graph.is_bipartite() => Some((a, b)),
            None if a == b => None,
            None if self.is_undirected => Some((a.min(b), a.max(b))),
            None => Some((a, b)),
        }
    }

    /// The nodes at which a link can start, and those at which it can end, each in order.
    pub(super) fn ends(self) -> [Vec<u32>; 2] {
        [(0, self.graph.sources()), (1, self.graph.destinations())].map(|(kind, count)| {
            let fits = |&node: &u32| self.kinds.is_none_or(|kinds| kinds[node as usize] == kind);
            (0..count as u32).filter(fits).collect()
        })
    }

    /// The space in which the two directions between two nodes are one link.
    pub(super) fn without_direction(self) -> Self {
        Self { is_undirected: true, ..self }
    }
}
