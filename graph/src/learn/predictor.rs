//! A trained model, with all that it takes to use it.

use backedge_autograd::{Device, DeviceError, Tensor, no_grad};
use backedge_nn::{Mode, Module, ToDevice, Weights};

use super::batch::Asked;
use super::lessons::GRAPHS_AT_ONCE;
use super::preprocessing::Preprocessing;
use super::sources::Sources;
use super::{Architecture, Gnn, GnnInput, Output};
use crate::error::ensure;
use crate::links::Pairs;
use crate::matrix::first_non_finite;
use crate::sampling::Outputs;
use crate::{Encoder, Problem, Result, Task};

/// A graph on which a layer has more values than this is run a few nodes at a time.
const VALUES_AT_ONCE: usize = 1 << 28;
/// The rows of outputs that are decoded at a time, if they lie in a file.
const DECODED_AT_ONCE: usize = 1 << 14;

/// A trained [`Gnn`] with its preprocessing and the names of its outputs. It takes any graph with
/// the same kind of features, and any number of threads can share it.
///
/// Results are on the CPU. To score a few nodes at a time, see [`Self::serve`].
#[derive(Clone, Debug)]
pub struct Predictor {
    pub(super) model: Gnn,
    pub(super) preprocessing: Preprocessing,
    pub(super) output: Output,
}

/// One of the model's two results.
pub(super) type Pass = fn(&mut Gnn, &GnnInput, &mut Mode) -> Tensor;

impl Predictor {
    /// A classifier of nodes with `features` features each, from the `state_dict` of a model with
    /// the layers of a [`Gnn`], such as PyG's `GCN` or `GraphSAGE`. It takes features as they are,
    /// and no edge weights.
    pub fn from_weights(
        architecture: &Architecture,
        features: usize,
        classes: impl IntoIterator<Item = impl Into<String>>,
        weights: &Weights,
    ) -> Result<Self> {
        let nodes = Encoder::raw(features);
        let as_given = Preprocessing { nodes, edges: None, undirected: false, weighted: false };
        let output = Output::Classes { names: classes.into_iter().map(Into::into).collect() };
        Self::assemble(Task::Node, architecture, as_given, output, weights)
    }

    /// The network.
    pub fn model(&self) -> &Gnn {
        &self.model
    }

    /// What it was trained for.
    pub fn task(&self) -> Task {
        self.model.sizes().task
    }

    /// What the columns of a prediction stand for.
    pub fn output(&self) -> &Output {
        &self.output
    }

    /// What is done to the nodes' features before the network sees them.
    pub fn encoder(&self) -> &Encoder {
        &self.preprocessing.nodes
    }

    /// Whether it was trained on an undirected graph, and so needs one.
    pub fn is_undirected(&self) -> bool {
        self.preprocessing.undirected
    }

    /// Whether it was trained with edge weights, and so needs them.
    pub fn is_weighted(&self) -> bool {
        self.preprocessing.weighted
    }

    /// The predictor with its model on `device`.
    pub fn to(self, device: Device) -> Result<Self> {
        Ok(Self { model: DeviceError::catch(|| self.model.to(device))?, ..self })
    }

    /// A row for each node, or for each graph, with a column for each [name](Output::names).
    pub fn predict(&self, problem: &Problem) -> Result<Tensor> {
        self.check_predicts()?;
        let raw = self.on_whole(problem, Gnn::forward, self.model.architecture().layers)?;
        if problem.external.is_none() {
            return Ok(self.output.decode(&raw));
        }
        let (rows, mut decoded) = (raw.size(0), Outputs::new(raw.size(0), false)?);
        for first in (0..rows).step_by(DECODED_AT_ONCE) {
            let count = DECODED_AT_ONCE.min(rows - first);
            decoded.push(&self.output.decode(&raw.narrow(0, first, count)), count)?;
        }
        decoded.finish()
    }

    /// The [embedding](Gnn::embed) of each node, or of each graph.
    pub fn embed(&self, problem: &Problem) -> Result<Tensor> {
        self.check_embeds()?;
        self.on_whole(problem, Gnn::embed, self.model.embedding_layers())
    }

    /// The probability of a link for each pair of nodes.
    pub fn score_links(&self, problem: &Problem, pairs: &Pairs) -> Result<Tensor> {
        self.check_links()?;
        let nodes = problem.network.graph.nodes();
        let fits = pairs.sources.len() == pairs.destinations.len()
            && pairs.iter().all(|(a, b)| (a.max(b) as usize) < nodes);
        ensure!(fits, "a pair needs two of the {nodes} nodes, numbered from 0");
        Ok(link_probabilities(self.embed(problem)?, pairs.clone()))
    }

    pub(super) fn check_predicts(&self) -> Result<()> {
        ensure!(self.task() != Task::Link, "a model of links scores pairs of nodes, or ranks them");
        Ok(())
    }

    pub(super) fn check_embeds(&self) -> Result<()> {
        let is_deep = self.model.architecture().layers > 1 || self.task() != Task::Node;
        ensure!(is_deep, "a model of one layer has no embeddings");
        Ok(())
    }

    pub(super) fn check_links(&self) -> Result<()> {
        ensure!(self.task() == Task::Link, "the model was not trained on links");
        Ok(())
    }

    /// `pass` runs so many `layers`.
    fn on_whole(&self, problem: &Problem, pass: Pass, layers: usize) -> Result<Tensor> {
        problem.check()?;
        let graph = &problem.network.graph;
        let rows = graph.nodes() + self.preprocessing.edges.as_ref().map_or(0, |_| graph.edges());
        let is_large = rows.saturating_mul(self.model.architecture().width()) > VALUES_AT_ONCE;
        DeviceError::catch(|| {
            if self.task() != Task::Graph && (is_large || problem.external.is_some()) {
                let sources = Sources::new(&self.preprocessing, problem, &self.model)?;
                let nodes = Vec::from_iter(0..graph.nodes() as u32);
                return checked(sources.infer(&mut self.model.clone(), &nodes, layers)?);
            }
            if self.task() != Task::Graph {
                return self.infer(&self.preprocessing.apply(problem, &self.model)?, pass);
            }
            let set = self.preprocessing.apply_to_set(problem, &self.model, GRAPHS_AT_ONCE)?;
            ensure!(!set.is_empty(), "there are no graphs");
            let graphs = Vec::from_iter(0..set.len() as u32);
            let rows =
                set.batches(&graphs, GRAPHS_AT_ONCE).map(|batch| self.infer(&batch.into(), pass));
            Ok(Tensor::cat(&rows.collect::<Result<Vec<_>>>()?, 0))
        })?
    }

    pub(super) fn infer(&self, input: &GnnInput, pass: Pass) -> Result<Tensor> {
        // Evaluation changes nothing, and a clone shares the weights.
        checked(no_grad(|| pass(&mut self.model.clone(), input, &mut Mode::eval())))
    }

    /// One with parameters of its own.
    pub(super) fn copy(&self) -> Self {
        let original = self.clone();
        Self { model: original.model.to_dtype(self.model.placement().0), ..original }
    }
}

fn checked(outputs: Tensor) -> Result<Tensor> {
    let out = Asked::All.pick(outputs).to(Device::Cpu);
    ensure!(first_non_finite(&out).is_none(), "a result overflows; scale the features down");
    Ok(out)
}

pub(super) fn link_probabilities(embeddings: Tensor, pairs: Pairs) -> Tensor {
    Output::Links.decode(&Asked::Pairs(pairs).pick(embeddings)).flatten()
}
