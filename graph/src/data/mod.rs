//! A graph with features, labels and a split.

mod karate;
mod split;
mod summary;

use backedge_autograd::{Device, Tensor};
pub use summary::{GraphsSummary, Summary};

use crate::error::ensure;
use crate::matrix::{check_finite, in_cheaper_form};
use crate::{Graph, Result};

/// A data set for classifying the nodes of one graph.
#[derive(Clone, Debug)]
pub struct NodeData {
    /// The graph.
    pub graph: Graph,
    /// `[nodes, features]`; stored sparsely if at most an eighth of the values are non-zero.
    pub x: Tensor,
    /// Each node's class as `I64`: a position in `classes`, or -1 if it has none.
    pub y: Tensor,
    /// The labels that occur, as they were given, in rising order.
    pub classes: Vec<i64>,
    /// The training nodes, as `I64`. Empty until there is a split.
    pub train: Tensor,
    /// The validation nodes.
    pub val: Tensor,
    /// The test nodes.
    pub test: Tensor,
}

impl NodeData {
    /// The most features that a node may have.
    pub const MAX_FEATURES: usize = 1 << 24;

    /// A data set without a split. The features must be finite. A negative label means none,
    /// unless the labels are -1 and 1, which are two classes.
    pub fn new(graph: Graph, x: Tensor, labels: &[i64]) -> Result<Self> {
        graph.check_one_node_type()?;
        let nodes = graph.nodes();
        let fits = x.rank() == 2 && x.size(0) == nodes && x.dtype().is_float();
        ensure!(fits, "{nodes} nodes need a row of floats each as features, not {}", x.summary());
        let (features, limit) = (x.size(1), Self::MAX_FEATURES);
        ensure!(features <= limit, "{features} features are more than the limit of {limit}");
        ensure!(labels.len() == nodes, "there are {} labels for {nodes} nodes", labels.len());
        check_finite(&x, "node")?;

        let classes = Vec::from_iter(classes_of(labels).into_iter().map(|(label, _)| label));
        let class_of = |label| classes.binary_search(label).map_or(-1, |class| class as i64);
        let y = Tensor::from(labels.iter().map(class_of).collect::<Vec<_>>());
        let x = in_cheaper_form(&x);
        let none = Tensor::arange(0);
        Ok(Self { graph, x, y, classes, train: none.clone(), val: none.clone(), test: none })
    }

    /// The same data with its tensors on `device`. The graph needs no moving: it follows the
    /// features.
    pub fn to(&self, device: Device) -> Self {
        let [x, y, train, val, test] =
            [&self.x, &self.y, &self.train, &self.val, &self.test].map(|tensor| tensor.to(device));
        Self { x, y, train, val, test, ..self.clone() }
    }
}

/// The labels that name classes, in rising order, each with how often it occurs. A negative label
/// means none, unless the labels are -1 and 1.
pub(crate) fn classes_of(labels: &[i64]) -> Vec<(i64, usize)> {
    let mut labels = Vec::from_iter(labels.iter().copied().filter(|&label| label >= -1));
    labels.sort_unstable();
    let mut classes = Vec::from_iter(labels.chunk_by(i64::eq).map(|run| (run[0], run.len())));
    if !matches!(classes[..], [(-1, _), (1, _)]) {
        classes.retain(|&(label, _)| label >= 0);
    }
    classes
}
