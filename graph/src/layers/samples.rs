//! The layers' samples for the [harness](backedge_autograd::check).

use backedge_autograd::check::Samples;
use backedge_autograd::{Pointwise, Rng, Tensor};
use backedge_nn::check::add_layer;
use backedge_nn::{Linear, Mode, Module};

use self::Setting::{Bipartite, Block, Plain, Sparse, Weighted, WeightedBlock};
use super::*;
use crate::{ByType, Graph, HeteroConv, HeteroGraph, Membership, NodeIds, Nodes};

/// With a parallel edge, a loop, and a node that receives nothing.
const EDGES: [(u32, u32); 8] = [(3, 2), (0, 1), (2, 2), (4, 0), (0, 1), (1, 0), (4, 2), (2, 1)];
const EDGE_TYPES: [u32; 8] = [0, 2, 0, 2, 2, 0, 2, 0];
const WIDTH: usize = 3;
const VALID: &str = "the sample is well formed";

pub(crate) fn samples(samples: &mut Samples) {
    let rng = &mut Rng::new(0);
    plain_layers(samples, rng);
    layers_with_edge_features(samples, rng);
    propagation(samples, rng);
    layers_of_layers(samples, rng);
}

fn plain_layers(samples: &mut Samples, rng: &mut Rng) {
    let all = &[Plain, Sparse, Weighted, WeightedBlock, Bipartite];
    for (name, layer) in [
        ("narrowing", GcnConv::new(WIDTH, 2, rng)),
        ("no loops", GcnConv::new(WIDTH, 4, rng).add_self_loops(false)),
        ("unnormalised", GcnConv::new(WIDTH, 4, rng).normalize(false).add_self_loops(true)),
        ("plain sum", GcnConv::new(WIDTH, 2, rng).normalize(false).add_self_loops(false)),
        ("no bias", GcnConv::new(WIDTH, 4, rng).without_bias()),
    ] {
        add(samples, &format!("GcnConv/{name}"), layer, all, None);
    }
    for (name, layer) in [
        ("mean", SageConv::new(WIDTH, 2, rng)),
        ("sum", SageConv::new(WIDTH, 4, rng).aggregation(Aggregation::Sum)),
        ("max", SageConv::new(WIDTH, 2, rng).aggregation(Aggregation::Max)),
        ("normalised", SageConv::new(WIDTH, 4, rng).normalize(true)),
        ("neighbours only", SageConv::new(WIDTH, 2, rng).without_bias().without_root_weight()),
    ] {
        add(samples, &format!("SageConv/{name}"), layer, all, None);
    }
    let dropping = GatConv::new(WIDTH, 2, 2, rng).dropout(0.4);
    let averaging = GatConv::bipartite((WIDTH, WIDTH), 2, 3, rng).average_heads();
    for (name, layer) in [
        ("bare", GatConv::new(WIDTH, 2, 1, rng).without_bias().add_self_loops(false)),
        ("dropout", dropping.clone()),
        ("averaged", averaging.negative_slope(0.1)),
    ] {
        add(samples, &format!("GatConv/{name}"), layer, all, None);
    }
    for &setting in all {
        let (name, layer) = ("GatConv/weights", dropping.clone());
        add_one(samples, name, layer, setting, None, |layer, x, graph, mode| {
            layer.forward_with_attention(x, graph, mode).1.weights
        });
    }
    let gin = GinConv::new(Linear::glorot(WIDTH, 2, rng));
    add(samples, "GinConv/fixed", gin.clone().eps(0.5), &[Sparse], None);
    add(samples, "GinConv/trained", gin.train_eps(0.0), &[Block, Bipartite], None);
    let rgcn = RgcnConv::new(WIDTH, 2, 3, rng).without_bias();
    add(samples, "RgcnConv/bases", rgcn.clone().bases(2, rng), &[Block], None);
    add(samples, "RgcnConv/mean", rgcn.clone(), &[Sparse], None);
    let largest = rgcn.without_root_weight().aggregation(Aggregation::Max);
    add(samples, "RgcnConv/max", largest, &[Bipartite], None);
}

fn layers_with_edge_features(samples: &mut Samples, rng: &mut Rng) {
    let gine = GineConv::new(Linear::glorot(WIDTH, 2, rng));
    add(samples, "GineConv/plain", gine.clone(), &[Block], Some(WIDTH));
    let projecting = gine.edge_projection(Linear::glorot(2, WIDTH, rng)).train_eps(0.0);
    add(samples, "GineConv/projected", projecting, &[Bipartite], Some(2));

    let gatv2 = Gatv2Conv::new(WIDTH, 2, 2, rng).without_bias();
    add(samples, "Gatv2Conv/shared", gatv2.clone().share_weights(), &[Bipartite], None);
    let dropping = gatv2.edge_features(2, rng).average_heads().dropout(0.4);
    add(samples, "Gatv2Conv/edges", dropping, &[Block], Some(2));

    let transformer = TransformerConv::new(WIDTH, 2, 2, rng).without_bias();
    let narrow = transformer.clone().edge_features(1, rng).dropout(0.4);
    add(samples, "TransformerConv/narrow edges", narrow, &[Block], Some(1));
    let wide = transformer.edge_features(2, rng).average_heads();
    add(samples, "TransformerConv/wide edges", wide, &[Bipartite], Some(2));

    add(samples, "MessagePassing", EveryForm, &[Block, Bipartite], Some(WIDTH));
}

fn propagation(samples: &mut Samples, rng: &mut Rng) {
    add(samples, "Appnp", Appnp::new(2, 0.2).dropout(0.3), &[Weighted], None);
    add(samples, "LightGcnConv", LightGcnConv::new(), &[WeightedBlock, Bipartite], None);
    let model = LightGcn::new(5, 2, 2, rng);
    add_layer(samples, "LightGcn", model, Vec::new(), |model, _, _| model.forward(&graph(5)));
}

fn layers_of_layers(samples: &mut Samples, rng: &mut Rng) {
    let stack = ConvStack::new([LightGcnConv::new(); 2])
        .activation(Tensor::tanh)
        .dropout(0.2)
        .residual(true)
        .jumping_knowledge(JumpingKnowledge::Cat, Linear::glorot(2 * WIDTH, 2, rng));
    add(samples, "ConvStack", stack, &[Plain], None);

    // Its parts have samples of their own, so only the features are checked here.
    let mut gps = GpsConv::new(WIDTH, LightGcnConv::new(), 1, rng).without_norms().dropout(0.2);
    gps.tensors_mut().into_iter().for_each(|(_, x)| *x = x.detach());
    add_one(samples, "GpsConv", gps, Plain, None, |layer, x, graph, mode| {
        let mut layer = layer.clone().to_dtype(x.sources.dtype());
        layer.forward(x.with_members(&Membership::from_sizes([2, 3])), graph, mode)
    });

    let (rates, rated) = (("user", "rates", "film"), ("film", "rev_rates", "user"));
    let hetero = HeteroConv::new()
        .with(rates, GcnConv::new(WIDTH, WIDTH, rng).without_bias())
        .with(rated, LightGcnConv::new())
        .with(("user", "follows", "user"), LightGcnConv::new())
        .aggregation(Aggregation::Mean);
    let inputs = [5, 4].map(|nodes| samples.values(&[nodes, WIDTH])).to_vec();
    let shop = shop().expect(VALID);
    add_layer(samples, "HeteroConv", hetero, inputs, move |layer, x, mode| {
        let x = ByType::from([("user".into(), x[0].clone()), ("film".into(), x[1].clone())]);
        Tensor::cat(&Vec::from_iter(layer.clone().forward(&x, &shop, mode).into_values()), 0)
    });
}

fn shop() -> crate::Result<HeteroGraph> {
    let mut shop = HeteroGraph::new();
    shop.add_nodes("user", NodeIds::counting(0, 5))?;
    shop.add_nodes("film", NodeIds::counting(0, 4))?;
    shop.add_edges(("user", "rates", "film"), EDGES)?;
    shop.add_edges(("user", "follows", "user"), EDGES)?;
    shop.add_reverse_relations();
    Ok(shop)
}

/// Copied and scaled messages as the inner step, and stored ones as the outer.
#[derive(Clone, Module)]
struct EveryForm;

impl MessagePassing for EveryForm {
    fn message(&mut self, edges: &Edges, _: &mut Mode) -> Messages {
        let copies = edges.copy(edges.sources());
        let shares = edges.softmax(&edges.features().sum(1));
        let around = copies.mean() + copies.times(&shares).mean();
        let rows = edges.at_sources(edges.sources()) - edges.at_destinations(&around);
        edges.send(rows).times(edges.features())
    }

    fn aggregate(&mut self, messages: Messages) -> Tensor {
        messages.mean() + messages.max()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Setting {
    Plain,
    Sparse,
    Weighted,
    Block,
    WeightedBlock,
    Bipartite,
}

fn graph(nodes: impl Into<Nodes>) -> Graph {
    Graph::from_edges(nodes, EDGES)
        .and_then(|graph| graph.with_edge_types(&EDGE_TYPES))
        .expect(VALID)
}

fn add<C: Conv + Clone + 'static>(
    samples: &mut Samples,
    name: &str,
    layer: C,
    settings: &[Setting],
    edge_width: Option<usize>,
) {
    for &setting in settings {
        add_one(samples, name, layer.clone(), setting, edge_width, |layer, x, graph, mode| {
            layer.clone().convolve(x, graph, mode)
        });
    }
}

/// Adds `forward` as a function of the features, any edge weights and the parameters.
fn add_one<M: Module + Clone + 'static>(
    samples: &mut Samples,
    name: &str,
    layer: M,
    setting: Setting,
    edge_width: Option<usize>,
    forward: fn(&M, Inputs, &Graph, &mut Mode) -> Tensor,
) {
    let (inputs, arrange) = draw(samples, setting, edge_width);
    add_layer(
        samples,
        format!("{name}, {setting:?}"),
        layer,
        inputs,
        move |layer, inputs, mode| arrange(inputs, &mut |x, graph| forward(layer, x, graph, mode)),
    );
}

type Forward<'a> = dyn FnMut(Inputs, &Graph) -> Tensor + 'a;

/// A sample's inputs, and a function that calls a layer with them as the setting says.
fn draw(
    samples: &mut Samples,
    setting: Setting,
    edge_width: Option<usize>,
) -> (Vec<Tensor>, impl Fn(&[Tensor], &mut Forward) -> Tensor + use<>) {
    let mut inputs = vec![samples.values(if setting == Sparse { &[8] } else { &[5, WIDTH] })];
    inputs.extend(match setting {
        Weighted | WeightedBlock => Some(samples.within(&[8], 0.5..2.0)),
        Bipartite => Some(samples.values(&[4, WIDTH])),
        Plain | Sparse | Block => None,
    });
    inputs.extend(edge_width.map(|width| samples.values(&[8, width])));
    let whole = if setting == Bipartite { graph((5, 4)) } else { graph(5) };
    let arrange = move |inputs: &[Tensor], forward: &mut Forward| {
        let (mut x, mut graph) = (inputs[0].clone(), whole.clone());
        let mut edges = edge_width.and(inputs.last().cloned());
        if setting == Sparse {
            let (rows, columns) = ([0, 0, 1, 2, 2, 3, 4, 4], [0, 2, 1, 0, 1, 2, 0, 1]);
            x = Tensor::sparse_coo([5, WIDTH], &rows, &columns, &x).expect(VALID);
        }
        if matches!(setting, Weighted | WeightedBlock) {
            graph = graph.with_weights(&inputs[1]).expect(VALID);
        }
        if matches!(setting, Block | WeightedBlock) {
            let (block, nodes) = graph.block(&[2, 0]).expect(VALID);
            edges = edges.zip(block.parent_edges()).map(|(edges, own)| edges.rows(own));
            (x, graph) = (x.rows(&nodes.into()), block);
        }
        let x = if setting == Bipartite { Inputs::from((&x, &inputs[1])) } else { (&x).into() };
        forward(x.with_edges(edges.as_ref()), &graph)
    };
    (inputs, arrange)
}
