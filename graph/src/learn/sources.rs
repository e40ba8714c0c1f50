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
    /// The first layer's, if that is [done ahead](beside_aggregates).
    aggregation: Option<Aggregation>,
    /// Whether that reads all nodes' features where they are, and so copies no source's row.
    reads_in_place: bool,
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
        let aggregation = early_aggregation(model).filter(|_| device == Device::Cpu);
        let reads_in_place = aggregation.is_some()
            && raw.is_none()
            && !held.x.is_sparse()
            && held.x.to_array().is_contiguous();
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
        Ok(Self { parent, x, aggregation, reads_in_place, device, held, checksum, team: None })
    }

    /// The quickest for [`Self::input`].
    pub fn sampler(&self, fanouts: &[usize]) -> Result<NeighbourSampler> {
        let sampler = NeighbourSampler::new(self.parent.clone(), fanouts)?;
        Ok(sampler.ending_in_parent(self.reads_in_place))
    }

    pub fn input(&self, Sample { nodes, mut blocks }: Sample) -> Result<GnnInput> {
        // A cluster has one graph for all layers.
        let x = match (self.aggregation, &mut blocks[..]) {
            (Some(how), [first, _, ..]) if first.as_block().is_none() => {
                beside_aggregates(how, &self.held.x, nodes, first)?
            }
            (Some(how), [first, _, ..]) => match self.x.rows_at(&nodes)? {
                x if x.is_sparse() => x,
                x => beside_aggregates(how, &x, 0..first.destinations() as u32, first)?,
            },
            _ => self.x.rows_at(&nodes)?,
        };
        let edge_features = self.held.edge_features.clone();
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

/// The first layer's aggregation, if it would come before the layer's weights in any case.
fn early_aggregation(model: &Gnn) -> Option<Aggregation> {
    let Architecture { kind, layers, hidden, aggregation, input_dropout, .. } =
        *model.architecture();
    let (dtype, is_narrow) = (model.placement().0, model.sizes().features <= hidden);
    let is_first = kind == ModelKind::Sage && input_dropout == 0.0 && layers > 1 && is_narrow;
    // A sum over a sample is weighted, to estimate the whole.
    (is_first && dtype == dtype.accumulator() && aggregation != Aggregation::Sum)
        .then_some(aggregation)
}

/// For each destination of `graph`, its `own` row of `x` and its aggregate, side by side. That makes
/// GraphSAGE's layer one dense product, and `graph` is replaced by one that says so.
fn beside_aggregates(
    how: Aggregation,
    x: &Tensor,
    own: impl IntoIterator<Item = u32>,
    graph: &mut Graph,
) -> Result<Tensor> {
    let (count, neighbours) = (graph.destinations(), graph.predecessors());
    let (mut sources, mut offsets) = (Vec::with_capacity(count + graph.edges()), vec![0]);
    for (destination, own) in (0..).zip(own) {
        // A row is the aggregate of itself alone.
        for list in [&[own][..], neighbours.of(destination)] {
            sources.extend_from_slice(list);
            offsets.push(sources.len() as i64);
        }
    }
    let pairs = Graph::from_csc((x.size(0), 2 * count), offsets, sources)?;
    *graph = Graph::aggregated(count)?;
    Ok(how.of_sources(&pairs, x).reshape(&[count, 2 * x.size(1)]))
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
    use crate::links::Pairs;
    use crate::sampling::ALL;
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
            let plain = Sources { aggregation: None, reads_in_place: false, ..ahead.clone() };
            let link = Pairs { sources: vec![1], destinations: vec![0] };
            // Node 299 has no neighbour, and the link must stay hidden in both hops.
            let other = Pairs { sources: vec![299], destinations: vec![0] };
            let inputs = [plain, ahead].map(|sources| {
                let sampler = sources.sampler(&[ALL, ALL]).unwrap();
                let found = sampler.sample_links(&link, &other, &mut Rng::new(1)).unwrap();
                sources.input(found.sample).unwrap()
            });
            // Nine into each node but 299, less the link.
            assert_eq!(inputs[0].graphs[0].edges(), 19 * 9 - 1);
            assert!(inputs[1].x.shape() == [20, 10] && inputs[0].x.size(0) > 100);
            let [plain, found] = inputs.map(|input| {
                let out = model.forward(&input, &mut Mode::eval());
                let gradients = (&out).square().sum(..).backward();
                let of_weights =
                    model.parameters().into_iter().map(|(_, it)| gradients.get(it).unwrap());
                Tensor::cat(
                    &Vec::from_iter(of_weights.chain([out]).map(|x| x.reshape(&[x.numel()]))),
                    0,
                )
            });
            assert!((found - &plain).norm(..).item() < 1e-6 * plain.norm(..).item());
        }
    }
}
