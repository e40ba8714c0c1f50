//! Scoring a few nodes at a time, from their neighbourhoods.

mod additions;
mod neighbourhood;

pub use additions::Additions;
use backedge_autograd::{Device, DeviceError, Tensor};
use foldhash::HashMap;
use neighbourhood::{Base, Extension};

use super::predictor::{Pass, link_probabilities};
use super::{Gnn, Predictor};
use crate::error::{ensure, refuse};
use crate::{Graph, NodeIds, Problem, Result, Task};

/// A [`Predictor`] with the graph that it is asked about. An answer costs what the nodes'
/// neighbourhoods hold, and is what the whole graph would give, to rounding. A request changes
/// nothing, so any number of threads can share a server, and a faulty request gives an error.
///
/// ```
/// use backedge_autograd::{DType, Tensor};
/// use backedge_graph::{Additions, Features, ModelKind, NodeData, Problem, Training};
///
/// let club = Problem::from(NodeData::karate());
/// let predictor = Training::new(ModelKind::Gcn, &club)?.run(&club, |_, _| {})?.predictor;
/// let server = predictor.serve(&club)?;
///
/// let newcomer = Additions::new()
///     .nodes(["eve"], Features::Matrix(Tensor::zeros(&[1, 34], DType::F32)))
///     .edges([("eve", "32"), ("eve", "33")]);
/// let probabilities = server.predict(&["eve", "0"], &newcomer)?;
/// assert_eq!(probabilities.argmax(1).to_vec::<i64>(), [1, 0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Debug)]
pub struct Server {
    predictor: Predictor,
    ids: NodeIds,
    is_undirected: bool,
    base: Base,
}

impl Predictor {
    /// Preprocesses the problem's features once, to answer requests about its nodes.
    pub fn serve(self, problem: &Problem) -> Result<Server> {
        ensure!(
            self.task() != Task::Graph,
            "a model of whole graphs takes each request in `predict`"
        );
        problem.check()?;
        let base = DeviceError::catch(|| {
            Result::<_>::Ok(Base::new(self.preprocessing.apply(problem, &self.model)?))
        })??;
        let (ids, is_undirected) = (problem.network.ids.clone(), problem.network.is_undirected);
        Ok(Server { predictor: self, ids, is_undirected, base })
    }
}

impl Server {
    /// What answers the requests.
    pub fn predictor(&self) -> &Predictor {
        &self.predictor
    }

    /// [`Predictor::predict`], with a row for each of the nodes with these ids.
    pub fn predict(&self, nodes: &[impl AsRef<str>], additions: &Additions) -> Result<Tensor> {
        self.predictor.check_predicts()?;
        let raw = self.answer(nodes.iter().map(AsRef::as_ref), additions, Gnn::forward)?;
        Ok(self.predictor.output.decode(&raw))
    }

    /// [`Predictor::embed`], likewise.
    pub fn embed(&self, nodes: &[impl AsRef<str>], additions: &Additions) -> Result<Tensor> {
        self.predictor.check_embeds()?;
        self.answer(nodes.iter().map(AsRef::as_ref), additions, Gnn::embed)
    }

    /// [`Predictor::score_links`], for pairs of ids.
    pub fn score_links<I: AsRef<str>>(
        &self,
        pairs: &[(I, I)],
        additions: &Additions,
    ) -> Result<Tensor> {
        self.predictor.check_links()?;
        let ends = pairs.iter().flat_map(|(a, b)| [a.as_ref(), b.as_ref()]);
        let rows = (0..pairs.len() as u32).map(|pair| (2 * pair, 2 * pair + 1));
        Ok(link_probabilities(self.answer(ends, additions, Gnn::embed)?, rows.collect()))
    }

    fn answer<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        additions: &Additions,
        pass: Pass,
    ) -> Result<Tensor> {
        let mut new = HashMap::default();
        for (node, id) in (self.ids.len() as u32..).zip(&additions.nodes) {
            ensure!(self.ids.find(id).is_none(), "the new node `{id}` is in the graph already");
            ensure!(new.insert(id.as_str(), node).is_none(), "the new node `{id}` is listed twice");
        }
        let find = |id: &str| match self.ids.find(id).or_else(|| new.get(id).copied()) {
            Some(node) => Ok(node),
            None => refuse!("there is no node `{id}`; add it to the request as a new one"),
        };
        let nodes = ids.map(find).collect::<Result<Vec<_>>>()?;
        ensure!(!nodes.is_empty(), "the request asks about no node");
        let edges = additions.edges.iter().map(|(a, b)| Ok((find(a)?, find(b)?)));
        let edges = edges.collect::<Result<Vec<_>>>()?;
        DeviceError::catch(|| {
            let extension = self.extension(additions, &edges)?;
            let (input, rows) = self.base.input(&nodes, &extension, &self.predictor.model)?;
            Ok(self.predictor.infer(&input, pass)?.rows(&rows.into()))
        })?
    }

    /// The additions, checked and preprocessed.
    fn extension(&self, additions: &Additions, edges: &[(u32, u32)]) -> Result<Extension> {
        let Additions { nodes, features, weights, edge_features, .. } = additions;
        let (prepare, (dtype, _)) =
            (&self.predictor.preprocessing, self.predictor.model.placement());
        let counts = [
            (features.rows(), nodes.len(), "rows of features", "nodes"),
            (edge_features.rows(), edges.len(), "rows of features", "edges"),
            (weights.as_ref().map(Vec::len), edges.len(), "weights", "edges"),
        ];
        for (given, needed, values, items) in counts {
            let given = given.unwrap_or(needed);
            ensure!(given == needed, "{needed} new {items} need as many {values}, not {given}");
        }
        let mut extension = Extension::default();
        if !nodes.is_empty() {
            let (ids, graph) = (NodeIds::from_texts(nodes)?, Graph::from_edges(nodes.len(), [])?);
            extension.x =
                Some(prepare.nodes.encode(features, &ids, &graph, dtype)?.to(Device::Cpu));
        }
        if !edges.is_empty() {
            extension.edge_features = prepare.encode_edges(edge_features, dtype)?;
        }
        for (row, &(source, destination)) in (0..).zip(edges) {
            let weight = match weights {
                _ if !prepare.weighted => 1.0,
                Some(weights) => weights[row as usize],
                None => {
                    refuse!("the model was trained with edge weights, but the new edges have none")
                }
            };
            ensure!(
                weight >= 0.0 && weight.is_finite(),
                "the new edge {row} has the weight {weight}"
            );
            extension.add(source, destination, weight, row);
            if self.is_undirected && source != destination {
                extension.add(destination, source, weight, row);
            }
        }
        Ok(extension)
    }
}
