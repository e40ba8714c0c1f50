//! A stack of layers of one kind.

use backedge_autograd::{Pointwise, Rng, Tensor};
use backedge_nn::{Dropout, Linear, Mode, Module};

use super::{Architecture, ModelKind};
use crate::{GatConv, GcnConv, Graph, Result, SageConv};

/// Layers of one kind, with ReLU (ELU for GAT) and dropout after all but the last. The last layer
/// of a GAT has one head.
#[derive(Debug, Module)]
pub struct Gnn {
    convs: Vec<Layer>,
    features: usize,
    #[module(skip)]
    architecture: Architecture,
}

#[derive(Debug, Module)]
enum Layer {
    Gcn(Box<GcnConv>),
    Sage(Box<SageConv>),
    Gat(Box<GatConv>),
    Linear(Box<Linear>),
}

impl Gnn {
    /// A new model from `features` inputs to `outputs` outputs for each node.
    pub fn new(
        architecture: &Architecture,
        features: usize,
        outputs: usize,
        rng: &mut Rng,
    ) -> Result<Self> {
        architecture.check(features, outputs)?;
        let layer = |[inputs, width, heads]: [usize; 3]| match architecture.kind {
            ModelKind::Gcn => Layer::Gcn(GcnConv::new(inputs, width, rng).into()),
            ModelKind::Sage => Layer::Sage(
                SageConv::new(inputs, width, rng).aggregation(architecture.aggregation).into(),
            ),
            ModelKind::Gat => Layer::Gat(
                GatConv::new(inputs, width, heads, rng)
                    .dropout(architecture.attention_dropout)
                    .into(),
            ),
            ModelKind::Mlp => Layer::Linear(Linear::new(inputs, width, rng).into()),
        };
        let convs = architecture.layer_sizes(features, outputs).map(layer).collect();
        Ok(Self { convs, features, architecture: architecture.clone() })
    }

    /// What the model was made from.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The width of the input.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The outputs for the destinations of the last graph. `graphs` is one graph for all layers, or
    /// one for each, such as nested [blocks](Graph::block).
    #[track_caller]
    pub fn forward(
        &self,
        x: &Tensor,
        graphs: &(impl AsRef<[Graph]> + ?Sized),
        mode: &mut Mode,
    ) -> Tensor {
        let hidden = self.embed(x, graphs, mode);
        self.layer(self.convs.len() - 1, &hidden, graphs.as_ref(), mode)
    }

    /// The input of the last layer.
    #[track_caller]
    pub fn embed(
        &self,
        x: &Tensor,
        graphs: &(impl AsRef<[Graph]> + ?Sized),
        mode: &mut Mode,
    ) -> Tensor {
        let mut x = x.dropout(self.architecture.input_dropout, mode);
        for depth in 0..self.convs.len() - 1 {
            x = self.layer(depth, &x, graphs.as_ref(), mode);
            x = if self.architecture.kind == ModelKind::Gat { x.elu() } else { x.relu() };
            x = x.dropout(self.architecture.dropout, mode);
        }
        x
    }

    #[track_caller]
    fn layer(&self, depth: usize, x: &Tensor, graphs: &[Graph], mode: &mut Mode) -> Tensor {
        let graph = match graphs {
            [shared] => shared,
            _ if graphs.len() == self.convs.len() => &graphs[depth],
            _ => panic!("Gnn: {} layers cannot take {} graphs", self.convs.len(), graphs.len()),
        };
        match &self.convs[depth] {
            Layer::Gcn(layer) => layer.forward(x, graph),
            Layer::Sage(layer) => layer.forward(x, graph),
            Layer::Gat(layer) => layer.forward(x, graph, mode),
            Layer::Linear(layer) => layer.forward(&x.narrow(0, 0, graph.destinations())),
        }
    }
}
