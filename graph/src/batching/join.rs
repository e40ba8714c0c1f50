//! Making a set from separate graphs.

use std::iter::repeat_n;

use backedge_autograd::Tensor;
use backedge_autograd::sparse::StructureError;

use super::GraphSet;
use super::set::check_features;
use crate::error::{ensure, refuse};
use crate::matrix::stack_rows;
use crate::{Error, Graph, Result};

impl GraphSet {
    /// From at least one graph, each with the features of its nodes and perhaps of its edges. If
    /// one has edge features or weights, all must. Features stay sparse if every graph's are.
    pub fn from_graphs(
        graphs: impl IntoIterator<Item = (Graph, Tensor, Option<Tensor>)>,
    ) -> Result<Self> {
        let (mut of_node, mut edges) = (Vec::new(), Vec::new());
        let (mut x, mut edge_features, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for (id, (graph, of_nodes, of_edges)) in (0u32..).zip(graphs) {
            check_features(&graph, &of_nodes, of_edges.as_ref())
                .map_err(|cause| Error::invalid(format_args!("graph {id}: {cause}")))?;
            let (first, end) = (of_node.len() as u32, of_node.len() + graph.sources());
            u32::try_from(end).map_err(|_| StructureError::TooLarge(end))?;
            edges.extend(graph.to_edges().iter().map(|(from, to)| (first + from, first + to)));
            of_node.extend(repeat_n(id, graph.sources()));
            x.push(Some(of_nodes));
            edge_features.push(of_edges);
            weights.push(graph.weights());
        }
        let count = x.len();
        let Some(x) = stack("node features", x)? else { refuse!("there are no graphs") };
        let union = Graph::from_edges(of_node.len(), edges)?
            .weighted_by(stack("edge weights", weights)?)?;
        Self::new(&union, &of_node, count, &x, stack("edge features", edge_features)?.as_ref())
    }
}

/// The rows of each graph in turn, or `None` if no graph has any.
fn stack(what: &str, parts: Vec<Option<Tensor>>) -> Result<Option<Tensor>> {
    let kind = |part: &Option<Tensor>| {
        part.as_ref().map(|x| (x.dtype(), x.device(), x.shape()[1..].to_vec()))
    };
    let describe = |part: &Option<Tensor>| part.as_ref().map_or("none".into(), Tensor::summary);
    for (id, part) in parts.iter().enumerate() {
        ensure!(
            kind(part) == kind(&parts[0]),
            "the {what} differ in kind: graph 0 has {}, but graph {id} has {}",
            describe(&parts[0]),
            describe(part)
        );
    }
    let parts = Vec::from_iter(parts.into_iter().flatten());
    (!parts.is_empty()).then(|| stack_rows(&parts)).transpose()
}
