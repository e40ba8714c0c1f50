//! Every layer and option through the gradient harness.

use backedge_autograd::check::Samples;
use backedge_autograd::{DType, Rng, Tensor};
use backedge_graph::{Aggregation, GatConv, GcnConv, Graph, Inputs, SageConv};
use backedge_nn::{Mode, Module};

/// With a parallel edge, a loop, and a node that receives nothing.
const EDGES: [(u32, u32); 8] = [(3, 2), (0, 1), (2, 2), (4, 0), (0, 1), (1, 0), (4, 2), (2, 1)];
const WIDTH: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Setting {
    Plain,
    Sparse,
    Weighted,
    WeightedBlock,
    Bipartite,
}

/// Checks `forward` as a function of the features, the parameters and any edge weights.
#[track_caller]
fn check<M: Module + 'static>(
    build: impl Fn(&mut Rng) -> M + Copy + 'static,
    forward: fn(&M, Inputs, &Graph) -> Tensor,
) {
    use Setting::{Bipartite, Plain, Sparse, Weighted, WeightedBlock};
    for setting in [Plain, Sparse, Weighted, WeightedBlock, Bipartite] {
        let mut samples = Samples::new(0);
        let layer = build(samples.rng());
        let shapes = layer.tensors().into_iter().map(|(_, x)| x.shape());
        let mut inputs: Vec<_> = shapes.map(|shape| samples.within(shape, -1.0..1.0)).collect();
        let count = inputs.len();
        inputs.push(samples.values(if setting == Sparse { &[8] } else { &[5, WIDTH] }));
        inputs.extend(match setting {
            Weighted | WeightedBlock => Some(samples.within(&[8], 0.5..2.0)),
            Bipartite => Some(samples.values(&[4, WIDTH])),
            Plain | Sparse => None,
        });
        let graph = match setting {
            Bipartite => Graph::from_edges((5, 4), EDGES).unwrap(),
            _ => Graph::from_edges(5, EDGES).unwrap(),
        };
        samples.add_many("layer", inputs, move |inputs| {
            let mut layer = build(&mut Rng::new(0));
            for ((_, slot), value) in layer.tensors_mut().into_iter().zip(inputs) {
                *slot = value.clone();
            }
            let (x, last) = (&inputs[count], &inputs[inputs.len() - 1]);
            match setting {
                Plain => forward(&layer, x.into(), &graph),
                Sparse => {
                    let (rows, columns) = ([0, 0, 1, 2, 2, 3, 4, 4], [0, 2, 1, 0, 1, 2, 0, 1]);
                    let x = Tensor::sparse_coo([5, WIDTH], &rows, &columns, x).unwrap();
                    forward(&layer, (&x).into(), &graph)
                }
                Weighted => forward(&layer, x.into(), &graph.with_weights(last).unwrap()),
                WeightedBlock => {
                    let (block, nodes) = graph.with_weights(last).unwrap().block(&[2, 0]).unwrap();
                    forward(&layer, (&x.rows(&nodes.into())).into(), &block)
                }
                Bipartite => forward(&layer, (x, last).into(), &graph),
            }
        });
        assert_eq!(samples.check(), Ok(()), "{setting:?}");
    }
}

#[test]
fn gcn() {
    let forward = |layer: &GcnConv, x: Inputs, graph: &Graph| layer.forward(x, graph);
    for (outputs, normalize, loops) in
        [(2, true, true), (4, true, false), (4, false, true), (2, false, false)]
    {
        let build = move |rng: &mut Rng| {
            GcnConv::new(WIDTH, outputs, rng).normalize(normalize).add_self_loops(loops)
        };
        check(build, forward);
    }
    check(|rng| GcnConv::new(WIDTH, 4, rng).without_bias(), forward);
}

#[test]
fn sage() {
    let forward = |layer: &SageConv, x: Inputs, graph: &Graph| layer.forward(x, graph);
    for (outputs, how) in [(2, Aggregation::Mean), (4, Aggregation::Sum), (2, Aggregation::Max)] {
        check(move |rng| SageConv::new(WIDTH, outputs, rng).aggregation(how), forward);
    }
    check(|rng| SageConv::new(WIDTH, 4, rng).normalize(true), forward);
    check(|rng| SageConv::new(WIDTH, 2, rng).without_bias().without_root_weight(), forward);
}

#[test]
fn gat() {
    fn training() -> Mode {
        Mode::train(&mut Rng::new(0))
    }
    let forward =
        |layer: &GatConv, x: Inputs, graph: &Graph| layer.forward(x, graph, &mut training());
    check(|rng| GatConv::new(WIDTH, 2, 1, rng).without_bias().add_self_loops(false), forward);
    check(|rng| GatConv::new(WIDTH, 2, 2, rng).dropout(0.4), forward);
    check(
        |rng| GatConv::bipartite((WIDTH, WIDTH), 2, 3, rng).average_heads().negative_slope(0.1),
        forward,
    );
    check(
        |rng| GatConv::new(WIDTH, 2, 2, rng).dropout(0.4),
        |layer, x, graph| layer.forward_with_attention(x, graph, &mut training()).1.weights,
    );
}

#[test]
fn a_block_follows_its_parents_tracked_weights_wherever_it_was_made() {
    let weights = Tensor::from([1.0, 2.0, 3.0, 0.5]).requires_grad();
    let graph = Graph::from_edges(3, [(2, 0), (0, 1), (1, 0), (1, 2)]).unwrap();
    let graph = graph.with_weights(&weights).unwrap();
    let (block, sources) = backedge_autograd::no_grad(|| graph.block(&[0])).unwrap();
    let layer = GcnConv::new(1, 1, &mut Rng::new(0)).to_dtype(DType::F64);
    let x = Tensor::from([[1.0], [-2.0], [5.0]]);
    let gradient = |out: Tensor| out.narrow(0, 0, 1).backward().get(&weights).unwrap();
    let expected = gradient(layer.forward(&x, &graph));
    for _ in 0..2 {
        let found = gradient(layer.forward(&x.rows(&sources[..].into()), &block));
        crate::assert_close("gradient", &found, &expected, 1e-14);
    }
}
