//! From a user's data to what a model sees.

use backedge_autograd::{DType, Device, Tensor};
use serde::{Deserialize, Serialize};

use super::{Architecture, Gnn, GnnInput, Sizes, Training};
use crate::error::{ensure, refuse};
use crate::{Encoder, Features, GpsConv, Graph, GraphIds, GraphSet, Problem, Result, Task};

/// Features that are not in memory are scaled by at most this many training rows.
const FITTED_ROWS: usize = 1 << 16;

/// All that was fitted to the training data or assumed of it, besides the weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Preprocessing {
    pub nodes: Encoder,
    pub edges: Option<Encoder>,
    /// Whether each edge led both ways.
    pub undirected: bool,
    /// Whether the model reads edge weights.
    pub weighted: bool,
}

impl Preprocessing {
    /// Fitted to some `nodes` and `edges` of the problem's graph. Without a list of edges, they are
    /// those into the nodes.
    pub fn fit(
        problem: &Problem,
        training: &Training,
        nodes: &[u32],
        edges: Option<&[u32]>,
    ) -> Result<Self> {
        let (graph, scale) = (&problem.network.graph, training.scale_features);
        let external = problem.external.as_ref();
        let of_nodes = match (&problem.features, problem.task) {
            _ if let Some(raw) = external.and_then(|it| it.features.as_ref()) => {
                let spaced = nodes.iter().copied().step_by(nodes.len().div_ceil(FITTED_ROWS));
                let x = raw.rows_at(&Vec::from_iter(spaced))?;
                Encoder::fit(
                    &Features::Matrix(x.clone()),
                    &Vec::from_iter(0..x.size(0) as u32),
                    scale,
                )?
            }
            (Features::None, Task::Graph) => Encoder::of_degrees(graph, nodes),
            (Features::None, _) => Encoder::of_ids(&problem.network.ids),
            (features, _) => Encoder::fit(features, nodes, scale)?,
        };
        ensure!(of_nodes.width() > 0, "no feature varies among the training nodes");
        let reads_edges = training.architecture.kind.reads_edge_features()
            && !matches!(problem.edge_features, Features::None);
        let of_edges = match edges {
            _ if !reads_edges => None,
            Some(edges) => Some(Encoder::fit(&problem.edge_features, edges, scale)?),
            None => Some(Encoder::fit(&problem.edge_features, &edges_into(nodes, graph), scale)?),
        };
        Ok(Self {
            nodes: of_nodes,
            edges: of_edges.filter(|encoder| encoder.width() > 0),
            undirected: problem.network.is_undirected,
            weighted: training.use_weights && problem.has_weights(),
        })
    }

    pub fn sizes(&self, architecture: &Architecture, task: Task, outputs: usize) -> Sizes {
        let encodings = if architecture.is_global(task) { Architecture::ENCODINGS } else { 0 };
        let edge_features = self.edges.as_ref().map(Encoder::width);
        Sizes { task, features: self.nodes.width() + encodings, edge_features, outputs }
    }

    /// The whole problem as `model` takes it.
    pub fn apply(&self, problem: &Problem, model: &Gnn) -> Result<GnnInput> {
        ensure!(
            problem.external.is_none(),
            "the graph is not in memory, so it can be used only in samples or layer by layer"
        );
        let (sizes, (dtype, device)) = (model.sizes(), model.placement());
        if device == Device::Cpu && sizes.task != Task::Graph {
            model.architecture().check_memory(problem.network.graph.nodes(), sizes, dtype)?;
        }
        let input = self.on_host(problem, model)?;
        Ok(GnnInput { x: input.x.to(device), ..input })
    }

    /// [`Self::apply`] to what is in memory, with the nodes' features left on the CPU.
    pub fn on_host(&self, problem: &Problem, model: &Gnn) -> Result<GnnInput> {
        let (network, architecture, sizes) =
            (&problem.network, model.architecture(), model.sizes());
        let (dtype, device) = model.placement();
        ensure!(
            network.is_undirected || !self.undirected,
            "the model was trained on an undirected graph; read this one as undirected too"
        );
        let external = problem.external.as_ref();
        ensure!(
            external.is_none() || self.edges.is_none(),
            "the edges' features can be used only if the graph is in memory"
        );
        ensure!(
            !self.weighted || problem.has_weights(),
            "the model was trained with edge weights, but this graph has none"
        );
        let graph =
            external.map_or_else(|| self.weigh(&network.graph), |_| Ok(network.graph.clone()))?;
        let mut x = match external.is_some_and(|external| external.features.is_some()) {
            true => Tensor::zeros(&[0, sizes.features], dtype),
            false => self.nodes.encode(&problem.features, &network.ids, &graph, dtype)?,
        };
        if let (true, Some(graphs)) = (architecture.is_global(sizes.task), &problem.graphs) {
            x = Tensor::cat(&[x, encodings(&graph, &graphs.of_node, dtype)?], 1);
        }
        if architecture.needs_dense_features() {
            x = x.to_dense();
        }
        let edge_features = self.encode_edges(&problem.edge_features, dtype)?;
        let edge_features = edge_features.map(|features| features.to(device));
        Ok(GnnInput { edge_features, ..GnnInput::new(&x, &graph) })
    }

    /// [`Self::apply`], for a set of graphs of which a batch has at most `at_once`.
    pub fn apply_to_set(&self, problem: &Problem, model: &Gnn, at_once: usize) -> Result<GraphSet> {
        let Some(graphs) = &problem.graphs else {
            refuse!("the model is for whole graphs, but the data is not a set of graphs");
        };
        if model.architecture().is_global(Task::Graph) {
            check_attention(graphs, model.architecture().heads, at_once)?;
        }
        let GnnInput { x, graphs: union, edge_features, .. } = self.apply(problem, model)?;
        GraphSet::new(&union[0], &graphs.of_node, graphs.ids.len(), &x, edge_features.as_ref())
    }

    pub fn encode_edges(&self, features: &Features, dtype: DType) -> Result<Option<Tensor>> {
        let Some(encoder) = &self.edges else { return Ok(None) };
        ensure!(
            !matches!(features, Features::None),
            "the model was trained with edge features, but these edges have none"
        );
        encoder.encode_rows(features, dtype).map(Some)
    }

    fn weigh(&self, graph: &Graph) -> Result<Graph> {
        if !self.weighted {
            return Ok(graph.without_weights());
        }
        let weights = graph.weights().map_or(Vec::new(), |weights| weights.to_vec::<f64>());
        if let Some(edge) = weights.iter().position(|&weight| weight < 0.0) {
            refuse!(
                "edge {edge} has a negative edge weight, which a GCN cannot use; try sage or gat"
            );
        }
        Ok(graph.clone())
    }
}

/// Refuses graphs of which the largest batch would be too large for global attention.
fn check_attention(graphs: &GraphIds, heads: usize, at_once: usize) -> Result<()> {
    let mut sizes = vec![0usize; graphs.ids.len()];
    graphs.of_node.iter().for_each(|&graph| sizes[graph as usize] += 1);
    sizes.sort_unstable();
    let pairs: usize = sizes.iter().rev().take(at_once).map(|size| size.pow(2)).sum();
    ensure!(
        pairs.saturating_mul(heads) <= GpsConv::MOST_SCORES,
        "graphs of up to {} nodes are too large for a transformer of {heads} heads; try gin",
        sizes[sizes.len() - 1]
    );
    Ok(())
}

#[cfg(feature = "linalg")]
fn encodings(graph: &Graph, of_node: &[u32], dtype: DType) -> Result<Tensor> {
    let (graph, width) = (graph.without_weights(), Architecture::ENCODINGS);
    crate::algorithms::laplacian_encodings(&graph, &of_node.into(), width, dtype)
}

#[cfg(not(feature = "linalg"))]
fn encodings(_: &Graph, _: &[u32], _: DType) -> Result<Tensor> {
    refuse!(
        "a transformer of whole graphs needs Laplacian encodings; build with the feature `linalg`"
    )
}

fn edges_into(nodes: &[u32], graph: &Graph) -> Vec<u32> {
    let (ids, incoming) = (graph.edge_ids(), graph.predecessors());
    nodes.iter().flat_map(|&node| incoming.span(node)).map(|entry| ids[entry] as u32).collect()
}
