//! One graph as a model takes it a part at a time: in samples, or layer by layer.

use std::sync::Arc;

use backedge_autograd::{DType, Device, Tensor};
use backedge_nn::Mode;

use super::preprocessing::Preprocessing;
use super::{Architecture, Gnn, GnnInput, ModelKind};
use crate::sampling::{NeighbourSampler, Parent, RowSource, Sample};
use crate::{Aggregation, Encoder, External, Graph, Problem, Result, Team};

/// Preprocessed edges and features. Only the parts that are asked for go to the model's device.
#[derive(Clone)]
pub(super) struct Sources {
    pub parent: Parent,
    x: Arc<dyn RowSource>,
    /// The first layer's, if that can be [done ahead](Self::aggregated).
    aggregation: Option<Aggregation>,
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
        let aggregation =
            early_aggregation(model, &held.x).filter(|_| raw.is_none() && device == Device::Cpu);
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
        Ok(Self { parent, x, aggregation, device, held, checksum, team: None })
    }

    /// Of samples for [`Self::input`].
    pub fn sampler(&self, fanouts: &[usize]) -> Result<NeighbourSampler> {
        let sampler = NeighbourSampler::new(self.parent.clone(), fanouts)?;
        Ok(sampler.ending_in_parent(self.aggregation.is_some()))
    }

    pub fn input(&self, Sample { nodes, mut blocks }: Sample) -> Result<GnnInput> {
        // A cluster has one graph for all layers.
        let x = match (self.aggregation, &mut blocks[..]) {
            (Some(aggregation), [first, _, ..]) => {
                let from_all = std::mem::replace(first, Graph::aggregated(nodes.len())?);
                self.aggregated(aggregation, &nodes, &from_all)?
            }
            _ => self.x.rows_at(&nodes)?,
        };
        let edge_features = self.held.edge_features.clone();
        Ok(GnnInput { x: x.to(self.device), graphs: blocks, edge_features, members: None })
    }

    /// The features of each of `nodes`, and beside them its aggregate of all nodes' features. No
    /// source's row is copied, and GraphSAGE's first layer is then one dense product.
    fn aggregated(&self, how: Aggregation, nodes: &[u32], from_all: &Graph) -> Result<Tensor> {
        let (all, neighbours) = (&self.held.x, from_all.predecessors());
        let mut sources = Vec::with_capacity(nodes.len() + from_all.edges());
        let mut offsets = vec![0];
        for (place, node) in (0..).zip(nodes) {
            // Its own row is the aggregate of itself alone.
            for list in [std::slice::from_ref(node), neighbours.of(place)] {
                sources.extend_from_slice(list);
                offsets.push(sources.len() as i64);
            }
        }
        let pairs = Graph::from_csc((all.size(0), 2 * nodes.len()), offsets, sources)?;
        Ok(how.of_sources(&pairs, all).reshape(&[nodes.len(), 2 * all.size(1)]))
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

/// The first layer's aggregation, if it can read all nodes' features `x` where they are, and would
/// come before the layer's weights in any case.
fn early_aggregation(model: &Gnn, x: &Tensor) -> Option<Aggregation> {
    let Architecture { kind, layers, hidden, aggregation, input_dropout, .. } =
        *model.architecture();
    let is_plain =
        !x.is_sparse() && x.to_array().is_contiguous() && x.dtype() == x.dtype().accumulator();
    let is_first =
        kind == ModelKind::Sage && input_dropout == 0.0 && layers > 1 && x.size(1) <= hidden;
    // A sum over a sample is weighted, to estimate the whole.
    (is_plain && is_first && aggregation != Aggregation::Sum).then_some(aggregation)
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

#[cfg(test)]
mod tests {
    use backedge_autograd::{Pointwise, Rng};
    use backedge_nn::Module;

    use super::*;
    use crate::{Features, Sizes, Targets, Task, Training};

    #[test]
    fn aggregating_ahead_copies_fewer_rows_for_the_same_outputs_and_gradients() {
        let rng = &mut Rng::new(0);
        let edges = (0..30).flat_map(|node| (1..=9).map(move |k| (9 * node + k, node)));
        let values = Tensor::randn(&[300, 1], DType::F64, rng);
        let problem = Problem {
            features: Features::Matrix(Tensor::randn(&[300, 5], DType::F32, rng)),
            targets: Some(Targets::Quantities { names: vec!["y".into()], values }),
            ..Problem::new(Task::Node, Graph::from_edges(300, edges).unwrap())
        };
        for aggregation in [Aggregation::Mean, Aggregation::Max] {
            let mut training = Training::new(ModelKind::Sage, &problem).unwrap();
            let shape = &mut training.architecture;
            (shape.aggregation, shape.input_dropout) = (aggregation, 0.0);
            let mut model = Gnn::new(shape, Sizes::nodes(5, 1), rng).unwrap();
            let prepare = Preprocessing::fit(&problem, &training, &[0, 1, 2], None).unwrap();
            let ahead = Sources::new(&prepare, &problem, &model).unwrap();
            let inputs = [Sources { aggregation: None, ..ahead.clone() }, ahead].map(|sources| {
                // The last seed has no neighbour.
                let sample = sources.sampler(&[4, 8]).unwrap().sample(&[0, 299], &mut Rng::new(1));
                sources.input(sample.unwrap()).unwrap()
            });
            assert!(inputs[1].x.shape() == [6, 10] && inputs[0].x.size(0) > 24);
            let [plain, found] = inputs.map(|input| {
                let out = model.forward(&input, &mut Mode::eval());
                let gradients = (&out).square().sum(..).backward();
                let of_weights =
                    model.parameters().into_iter().map(|(_, it)| gradients.get(it).unwrap());
                Tensor::cat(
                    &Vec::from_iter(of_weights.chain([&out]).map(|x| x.reshape(&[x.numel()]))),
                    0,
                )
            });
            assert!((found - &plain).norm(..).item() < 1e-6 * plain.norm(..).item());
        }
    }
}
