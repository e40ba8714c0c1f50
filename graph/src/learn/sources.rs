//! One graph as a model takes it a part at a time: in samples, or layer by layer.

use std::sync::Arc;

use backedge_autograd::{DType, Device, Tensor};
use backedge_nn::Mode;

use super::preprocessing::Preprocessing;
use super::{Gnn, GnnInput, ModelKind};
use crate::sampling::{Parent, RowSource, Sample};
use crate::{Encoder, External, Problem, Result, Team};

/// Preprocessed edges and features. Only the parts that are asked for go to the model's device.
#[derive(Clone)]
pub(super) struct Sources {
    pub parent: Parent,
    x: Arc<dyn RowSource>,
    device: Device,
    /// What is in memory.
    pub held: GnnInput,
    /// Of what is not.
    pub checksum: u32,
    /// It divides the nodes to infer.
    pub team: Option<Team>,
}

impl Sources {
    pub fn new(prepare: &Preprocessing, problem: &Problem, model: &Gnn) -> Result<Self> {
        let (architecture, (dtype, device)) = (model.architecture(), model.placement());
        let raw = problem.external.as_ref().and_then(|external| external.features.clone());
        if architecture.needs_dense_features() && raw.is_none() {
            architecture.check_memory(problem.network.graph.nodes(), model.sizes(), dtype)?;
        }
        let held = prepare.on_host(problem, model)?;
        let x: Arc<dyn RowSource> = match raw {
            Some(raw) => Arc::new(Encoded { raw, encoder: prepare.nodes.clone(), dtype }),
            None => Arc::new(held.x.clone()),
        };
        let (mut parent, checksum) = match &problem.external {
            Some(External { edges, checksum, .. }) => (Parent::new(edges.clone()), *checksum),
            None => (Parent::from(&held.graphs[0]), 0),
        };
        if !prepare.weighted {
            parent = parent.without_weights();
        }
        if architecture.kind == ModelKind::Gcn {
            parent = parent.with_degrees()?;
        }
        Ok(Self { parent, x, device, held, checksum, team: None })
    }

    pub fn input(&self, Sample { nodes, blocks }: Sample) -> Result<GnnInput> {
        let (x, edge_features) = (self.x.rows_at(&nodes)?, self.held.edge_features.clone());
        Ok(GnnInput { x: x.to(self.device), graphs: blocks, edge_features, members: None })
    }

    /// The states of `nodes` after the model's first `layers` layers, on the CPU.
    pub fn infer(&self, model: &mut Gnn, nodes: &[u32], layers: usize) -> Result<Tensor> {
        let Some(team) = self.team.as_ref().filter(|team| nodes.len() >= team.size()) else {
            return self.infer_alone(model, nodes, layers);
        };
        let own = self.infer_alone(model, &team.portion(nodes), layers)?;
        Ok(team.join_portions(nodes, &own))
    }

    fn infer_alone(&self, model: &mut Gnn, nodes: &[u32], layers: usize) -> Result<Tensor> {
        self.parent.infer(self.x.clone(), nodes, layers, &mut |depth, x, block| {
            let edge_features = self.held.edge_features.clone();
            let input = GnnInput { edge_features, ..GnnInput::new(&x.to(self.device), block) };
            model.layer(depth, input.x.clone(), &input, &mut Mode::eval())
        })
    }
}

/// Raw features, encoded as they are read.
struct Encoded {
    raw: Arc<dyn RowSource>,
    encoder: Encoder,
    dtype: DType,
}

impl RowSource for Encoded {
    fn dimensions(&self) -> [usize; 2] {
        self.raw.dimensions()
    }

    fn rows_at(&self, nodes: &[u32]) -> Result<Tensor> {
        self.encoder.encode_finite(&self.raw.rows_at(nodes)?, self.dtype)
    }
}
