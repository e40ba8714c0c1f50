//! Choosing and renumbering nodes.

use crate::error::ensure;
use crate::graph::Numbering;
use crate::{Graph, Result};

impl Graph {
    /// The subgraph that `nodes` induce, in which `nodes[i]` is node `i`. Edges are in the order of
    /// their new destinations. The cost is that of the edges into `nodes`.
    ///
    /// ```
    /// use backedge_graph::Graph;
    ///
    /// let ring = Graph::from_edges(4, [(0, 1), (1, 2), (2, 3), (3, 0)])?;
    /// assert_eq!(ring.subgraph(&[3, 0, 1])?.to_edges(), [(0, 1), (1, 2)]);
    /// # Ok::<(), backedge_graph::Error>(())
    /// ```
    pub fn subgraph(&self, nodes: &[u32]) -> Result<Self> {
        self.check_one_node_type()?;
        let (positions, incoming) = (Numbering::of(nodes, self.nodes())?, self.predecessors());
        let (mut offsets, mut sources, mut entries) = (vec![0], Vec::new(), Vec::new());
        for &node in nodes {
            for (entry, &source) in incoming.span(node).zip(incoming.of(node)) {
                if let Some(position) = positions.find(source) {
                    sources.push(position);
                    entries.push(entry as i64);
                }
            }
            offsets.push(sources.len() as i64);
        }
        let weights =
            self.weights().map(|weights| weights.rows(&self.predecessor_edges(entries.into())));
        Self::from_csc(nodes.len(), offsets, sources)?.weighted_by(weights)
    }

    /// With node `i` renamed `names[i]`, which must be a permutation. The edges keep their order.
    pub fn relabel(&self, names: &[u32]) -> Result<Self> {
        self.check_one_node_type()?;
        let (nodes, given) = (self.nodes(), names.len());
        ensure!(given == nodes, "{nodes} nodes need as many new names, not {given}");
        Numbering::of(names, nodes)?;
        let rename = |(a, b): (u32, u32)| (names[a as usize], names[b as usize]);
        Self::from_edges(nodes, self.to_edges().into_iter().map(rename))?
            .weighted_by(self.weights())
    }
}
