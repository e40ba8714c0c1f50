//! A stack of layers of one kind.

use backedge_autograd::{DType, Device, Pointwise, Rng, Tensor};
use backedge_nn::{BatchNorm, Dropout, Linear, Mode, Module, Sequential};

use super::layer::layer;
use super::{Architecture, ModelKind, Sizes};
use crate::{AnyConv, Conv, Graph, GraphBatch, Inputs, Membership, Result, Task};

/// Layers of one kind.
///
/// For nodes and links, ReLU (ELU for GAT) and dropout follow all but the last layer, which has one
/// head. For whole graphs, batch normalisation and ReLU follow every layer, and then come the
/// readout, its normalisation and two linear layers.
#[derive(Clone, Debug, Module)]
pub struct Gnn {
    /// Brings the features to the width of a global transformer.
    input: Option<Linear>,
    convs: Vec<AnyConv>,
    norms: Vec<BatchNorm>,
    head: Option<Sequential>,
    #[module(skip)]
    architecture: Architecture,
    #[module(skip)]
    sizes: Sizes,
}

/// What a [`Gnn`] runs on.
#[derive(Clone, Debug)]
pub struct GnnInput {
    /// A row for each source of the first graph.
    pub x: Tensor,
    /// One graph for all layers, or one for each, such as nested [blocks](Graph::block).
    pub graphs: Vec<Graph>,
    /// A row for each edge of the graph, or of the blocks' parent.
    pub edge_features: Option<Tensor>,
    /// Each node's graph, for a model of whole graphs.
    pub members: Option<Membership>,
}

impl GnnInput {
    /// Features on a graph, or on one for each layer.
    pub fn new(x: &Tensor, graphs: &(impl AsRef<[Graph]> + ?Sized)) -> Self {
        Self { x: x.clone(), graphs: graphs.as_ref().into(), edge_features: None, members: None }
    }
}

impl From<GraphBatch> for GnnInput {
    fn from(GraphBatch { graph, x, edge_features, members, .. }: GraphBatch) -> Self {
        Self { x, graphs: vec![graph], edge_features, members: Some(members) }
    }
}

impl Gnn {
    /// A new model.
    pub fn new(architecture: &Architecture, sizes: Sizes, rng: &mut Rng) -> Result<Self> {
        architecture.check(sizes)?;
        let (layers, width) = (architecture.layers, architecture.width());
        let (is_whole, is_global) = (sizes.task == Task::Graph, architecture.is_global(sizes.task));
        let input = is_global.then(|| Linear::new(sizes.features, width, rng));
        let convs = Vec::from_iter((0..layers).map(|depth| {
            let inputs = if depth == 0 && !is_global { sizes.features } else { width };
            let outputs = (depth + 1 == layers && !is_whole).then_some(sizes.outputs);
            layer(architecture, sizes, (inputs, outputs), rng)
        }));
        // A global layer normalises by itself.
        let norms = if is_whole && !is_global { layers } else { 0 };
        let norms = Vec::from_iter((0..norms).map(|_| BatchNorm::new(width)));
        let head = is_whole.then(|| {
            // A sum is as large as its graph, and would start the head off saturated.
            Sequential::new()
                .then(BatchNorm::new(width))
                .then(Linear::new(width, width, rng))
                .activation(Tensor::relu)
                .dropout(architecture.dropout)
                .then(Linear::new(width, sizes.outputs, rng))
        });
        Ok(Self { input, convs, norms, head, architecture: architecture.clone(), sizes })
    }

    /// What the model was made from.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// What it takes and gives.
    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// The type and the device of its weights.
    pub(super) fn placement(&self) -> (DType, Device) {
        let weight = self.convs[0].parameters()[0].1;
        (weight.dtype(), weight.device())
    }

    /// Whether it has batch normalisation.
    pub(super) fn keeps_statistics(&self) -> bool {
        self.head.is_some() || self.architecture.kind == ModelKind::Gin
    }

    /// A row of outputs for each destination of the last graph, or for each whole graph.
    #[track_caller]
    pub fn forward(&mut self, input: &GnnInput, mode: &mut Mode) -> Tensor {
        let x = self.pass(input, self.convs.len(), mode, &mut |_| {});
        match &mut self.head {
            Some(head) => head.forward(&read_out(&self.architecture, &x, input), mode),
            None => x,
        }
    }

    /// The input of the last layer; for links, its output; for whole graphs, the readout.
    #[track_caller]
    pub fn embed(&mut self, input: &GnnInput, mode: &mut Mode) -> Tensor {
        let x = self.pass(input, self.embedding_layers(), mode, &mut |_| {});
        if self.head.is_some() { read_out(&self.architecture, &x, input) } else { x }
    }

    /// How many layers [`Self::embed`] runs.
    pub(super) fn embedding_layers(&self) -> usize {
        self.convs.len() - usize::from(self.sizes.task == Task::Node)
    }

    /// The nodes' states after the first `layers` layers. `observe` sees them after each.
    #[track_caller]
    pub(super) fn pass(
        &mut self,
        input: &GnnInput,
        layers: usize,
        mode: &mut Mode,
        observe: &mut dyn FnMut(&Tensor),
    ) -> Tensor {
        let mut x = (&input.x).dropout(self.architecture.input_dropout, mode);
        if let Some(linear) = &self.input {
            x = linear.forward(&x);
        }
        for depth in 0..layers {
            x = self.layer(depth, x, input, mode);
            observe(&x);
        }
        x
    }

    /// One layer, with what follows it.
    #[track_caller]
    pub(super) fn layer(
        &mut self,
        depth: usize,
        x: Tensor,
        input: &GnnInput,
        mode: &mut Mode,
    ) -> Tensor {
        let Architecture { kind, dropout, .. } = self.architecture;
        let out = self.convolve(depth, &x, input, mode);
        drop(x);
        match self.norms.get_mut(depth) {
            Some(norm) => norm.forward(&out, mode).relu(),
            None if self.head.is_some() || depth + 1 == self.convs.len() => out,
            None if kind == ModelKind::Gat => out.elu_dropout(dropout, mode),
            None => out.relu_dropout(dropout, mode),
        }
    }

    #[track_caller]
    fn convolve(&mut self, depth: usize, x: &Tensor, input: &GnnInput, mode: &mut Mode) -> Tensor {
        let graph = match &input.graphs[..] {
            [shared] => shared,
            graphs if graphs.len() == self.convs.len() => &graphs[depth],
            graphs => {
                panic!("Gnn: {} layers cannot take {} graphs", self.convs.len(), graphs.len())
            }
        };
        let edges = input.edge_features.as_ref().map(|all| match graph.parent_edges() {
            Some(edges) => all.rows(edges),
            None => all.clone(),
        });
        let inputs =
            Inputs::from(x).with_edges(edges.as_ref()).with_members(input.members.as_ref());
        self.convs[depth].convolve(inputs, graph, mode)
    }
}

#[track_caller]
fn read_out(architecture: &Architecture, x: &Tensor, input: &GnnInput) -> Tensor {
    let members = input.members.as_ref().expect("Gnn: a model of whole graphs needs `members`");
    architecture.readout.forward(x, members)
}
