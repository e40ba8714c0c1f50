//! Ready-made node classification: a model, its training, and its file.

mod file;
mod gnn;
mod settings;
mod train;

use backedge_autograd::{Pointwise, Tensor, no_grad};
use backedge_nn::{Mode, Module};
pub use gnn::Gnn;
use serde::{Deserialize, Serialize};
pub use settings::{Architecture, ModelKind, Training};
pub use train::{Epoch, Run};

use crate::data::{check_finite, check_one_node_type, first_non_finite};
use crate::error::{ensure, refuse};
use crate::{Graph, Result};

/// What is done to the features before a model sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FeatureScaling {
    /// Nothing.
    None,
    /// Each row is divided by the sum of its magnitudes, which suits bags of words.
    UnitRows,
}

impl FeatureScaling {
    /// The scaled features. A sparse matrix stays sparse.
    #[track_caller]
    pub fn apply(self, x: &Tensor) -> Tensor {
        if self == Self::None {
            return x.clone();
        }
        let magnitudes = x.with_values(x.values().abs());
        let sums = magnitudes.matmul(&Tensor::ones(&[x.size(1), 1], x.dtype()));
        let sums = sums.eq(sums.constant(0.0)).select(sums.constant(1.0), &sums);
        match x.pattern() {
            Some(pattern) => {
                x.with_values(x.values() / sums.flatten().rows(&pattern.csr().entry_rows().into()))
            }
            None => x / sums,
        }
    }
}

/// A trained [`Gnn`], with what it takes to classify the nodes of any graph with the same features.
///
/// ```
/// use backedge_graph::{ModelKind, NodeData, Training};
///
/// let club = NodeData::karate().with_random_split([60.0, 20.0, 20.0], 0)?;
/// let run = Training::for_data(ModelKind::Gcn, &club).run(&club, |_epoch| {})?;
/// let probabilities = run.classifier.probabilities(&club.x, &club.graph)?;
/// assert_eq!(probabilities.argmax(1).rows(&[0, 33].into()).to_vec::<i64>(), [0, 1]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Debug)]
pub struct NodeClassifier {
    model: Gnn,
    scaling: FeatureScaling,
    classes: Vec<i64>,
}

impl NodeClassifier {
    /// The network.
    pub fn model(&self) -> &Gnn {
        &self.model
    }

    /// The label that each output column stands for.
    pub fn classes(&self) -> &[i64] {
        &self.classes
    }

    /// Each node's probability of each class, as `[nodes, classes]`.
    pub fn probabilities(&self, x: &Tensor, graph: &Graph) -> Result<Tensor> {
        self.infer(x, graph, |x| self.model.forward(x, graph, &mut Mode::eval()).softmax(1))
    }

    /// What the last layer gets for each node.
    pub fn embeddings(&self, x: &Tensor, graph: &Graph) -> Result<Tensor> {
        ensure!(self.model.architecture().layers > 1, "a model of one layer has no embeddings");
        self.infer(x, graph, |x| self.model.embed(x, graph, &mut Mode::eval()))
    }

    fn infer(
        &self,
        x: &Tensor,
        graph: &Graph,
        compute: impl Fn(&Tensor) -> Tensor,
    ) -> Result<Tensor> {
        let x = self.prepare(x, graph)?;
        let out = no_grad(|| compute(&x));
        if let Some((position, _)) = first_non_finite(&out) {
            refuse!(
                "the result for node {} overflows; scale the features down",
                position / out.size(1)
            );
        }
        Ok(out)
    }

    /// Checks that the model can run on the data, and gives the features that it sees.
    fn prepare(&self, x: &Tensor, graph: &Graph) -> Result<Tensor> {
        check_one_node_type(graph)?;
        let (architecture, dtype) = (self.model.architecture(), self.model.tensors()[0].1.dtype());
        let (nodes, features) = (graph.nodes(), self.model.features());
        let fits = x.shape() == [nodes, features];
        ensure!(
            fits,
            "the model needs {features} features for each of {nodes} nodes, not {}",
            x.summary()
        );
        if let (ModelKind::Gcn, Some(weights)) = (architecture.kind, graph.weights()) {
            let lowest = if graph.edges() == 0 { 0.0 } else { weights.detach().min(..).item() };
            ensure!(lowest >= 0.0, "a GCN cannot use the negative edge weight {lowest}");
        }
        architecture.check_memory(nodes, self.classes.len(), dtype)?;
        let x = x.detach().cast(dtype);
        check_finite(&x)?;
        Ok(self.scaling.apply(&x))
    }
}
