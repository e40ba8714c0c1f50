//! Every call in the tables of `docs/pytorch.md` compiles and runs.

use backedge::graph::Combine;
use backedge::graph::algorithms::{Direction, KHop};
use backedge::graph::sampling::{Clusters, NeighbourSampler, SaintSampler};
use backedge::prelude::*;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Runs the calls, and requires them to be those that the page has under the heading.
macro_rules! assert_documented {
    ($heading:literal: $($call:expr;)*) => {
        $(let _ = $call;)*
        assert_eq!(documented($heading), [$(squeezed(stringify!($call))),*]);
    };
}

/// The code in the last column of a section's table.
fn documented(heading: &str) -> Vec<String> {
    let mut sections = include_str!("../../docs/pytorch.md").split("\n## ");
    let section = sections.find(|section| section.lines().next() == Some(heading)).unwrap();
    let cells = section.lines().filter_map(|row| Some(row.rsplit_once(" | ")?.1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(squeezed).collect()
}

/// Without spaces, or the backslashes that a table needs before bars.
fn squeezed(code: &str) -> String {
    code.replace(|letter: char| letter.is_whitespace() || letter == '\\', "")
}

fn features() -> Tensor {
    Tensor::ones(&[4, 8], DType::F32)
}

#[test]
fn tensors() {
    let (rng, x, ids) = (&mut Rng::new(0), features(), Tensor::arange(2));
    assert_documented! { "Tensors":
        Rng::new(0);
        Tensor::from([[1.0f32, 2.0]]);
        Tensor::randn(&[4, 8], DType::F32, rng);
        x.cast(DType::F64);
        x.to(Device::Cpu);
        x.to_vec::<f32>();
        x.slice(1, 1..7, 2);
        x.get(1, 3);
        x.rows(&ids);
        x.reshape(&[8, 4]);
        x.flatten_axes(0, 1);
        x.matmul(&x.mt());
        Tensor::cat(&[x.clone(), x.clone()], 1);
        x.gt(0.0).select(&x, 0.0);
        x.sum(..);
        x.sum(Keep(1));
        x.max(1);
        x.var_with_correction(0, ..);
        x.bottomk(2, -1);
        x.diagonal(0);
    }
}

#[test]
fn derivatives() {
    let (x, v) = (features().requires_grad(), features());
    let y = (&x).square().sum(..);
    assert_documented! { "Derivatives":
        x.detach().requires_grad();
        grad(&y, [&x]);
        jacobian(&y, &x);
        hessian(&y, &x);
        jvp(&y, &[(&x, &v)]);
        y.backward().get(&x);
        no_grad(|| x.sum(..));
        CustomOp::new("twice", |[x]| x * 2.0, |_, _, g| [g * 2.0]);
        gradcheck(|x| x[0].sum(1), &[x]).assert_passed();
    }
}

#[test]
fn models_and_training() -> Outcome {
    let (rng, x, labels) = (&mut Rng::new(0), features(), Tensor::arange(4));
    let (mut net, mut adam, mode) = (Linear::new(8, 2, rng), Adam::new(0.01), &mut Mode::eval());
    let (loss, weights, targets, epoch) = (net.forward(&x).sum(..), net.weights(), features(), 0);
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("net.safetensors");
    assert_documented! { "Models and training":
        Linear::new(8, 2, rng).without_bias();
        Sequential::new().then(BatchNorm::new(8)).activation(Tensor::relu);
        Embedding::new(100, 8, rng);
        LayerNorm::new(8);
        MultiheadAttention::new(8, 2, rng);
        Mode::train(rng);
        Mode::eval();
        (&x).dropout(0.5, mode);
        CrossEntropy::new().ignore(-1).loss(&x, &labels);
        bce_with_logits(&x, &targets);
        Adam::new(0.01).weight_decay(5e-4);
        Sgd::new(0.1).clip_norm(1.0);
        adam.step(&mut net, &loss.backward());
        adam.set_learning_rate(Schedule::cosine(0.01, 0.0, 100).at(epoch));
        net.parameters();
        net.weights();
        net.set_weights(&weights)?;
        net.save(&path)?;
        net.load(&path)?;
        net.freeze("bias");
        net.to_dtype(DType::BF16);
    }
    Ok(())
}

#[test]
fn graphs() -> Outcome {
    let (x, ids, edge_features) =
        (features(), Tensor::from([0i64, 0, 1, 2]), features().narrow(0, 0, 2));
    let graph = Graph::from_edges(4, [(0, 1), (1, 2)])?;
    let edge_index = graph.to_edge_index();
    let data = NodeData::karate();
    assert_documented! { "Graphs":
        Graph::from_edge_index(4, &edge_index)?;
        Graph::from_edges(4, [(0, 1), (1, 2)])?;
        graph.with_weights([1.0, 0.5])?;
        graph.with_edge_types(&[0, 1])?;
        Inputs::from(&x).with_edges(&edge_features);
        NodeData::new(graph.clone(), x.clone(), &[0, 0, 1, 1])?;
        data.y.rows(&data.val);
        HeteroGraph::new();
        graph.symmetrise(Combine::Sum)?;
        graph.with_loops(1.0)?;
        graph.subgraph(&[0, 1])?;
        KHop { direction: Direction::Incoming, ..KHop::new(2) }.subgraph(&graph, &[2])?;
        graph.in_degrees();
        x.segment_sum(&ids, 3);
        x.segment_softmax(&ids, 3);
    }
    Ok(())
}

#[test]
fn graph_layers() -> Outcome {
    let (rng, x, graph) = (&mut Rng::new(0), features(), Graph::from_edges(4, [(0, 1)])?);
    let batch = GraphSet::from_graphs([(graph.clone(), features(), None)])?.batch(&[0]);
    let (conv, gat, mode) =
        (GcnConv::new(8, 2, rng), GatConv::new(8, 2, 1, rng), &mut Mode::eval());
    assert_documented! { "Graph layers":
        GcnConv::new(8, 2, rng);
        SageConv::new(8, 2, rng).aggregation(Aggregation::Sum);
        GatConv::new(8, 2, 4, rng).average_heads();
        GatConv::new(8, 2, 1, rng).dropout(0.6);
        Gatv2Conv::new(8, 2, 4, rng).edge_features(3, rng);
        GinConv::new(Mlp::new(&[8, 8, 2], rng));
        RgcnConv::new(8, 2, 5, rng).bases(3, rng);
        ConvStack::new([GcnConv::new(8, 16, rng), GcnConv::new(16, 2, rng)]);
        conv.forward(&x, &graph);
        gat.forward(&x, &graph, mode);
        Readout::Mean.forward(&x, &batch.members);
    }
    Ok(())
}

#[test]
fn batches_samples_and_links() -> Outcome {
    let (rng, NodeData { graph, x, .. }) = (&mut Rng::new(0), NodeData::karate());
    let (set, ids, seed) = (GraphSet::from_graphs([(graph.clone(), x, None)])?, [0], 0);
    assert_documented! { "Batches, samples and links":
        set.batch(&ids);
        set.shuffled(&ids, 32, rng);
        NeighbourSampler::new(&graph, &[25, 10])?.loader(0..34, 8)?;
        Clusters::new(&graph, 4, seed)?.loader(2, |_node| true)?;
        SaintSampler::new(&graph, 2).loader(0..34, 8)?;
        LinkSplit::random(LinkSpace::undirected(&graph), [85.0, 5.0, 10.0], seed)?;
        NegativeSampler::new(LinkSpace::directed(&graph))?.sample(100, rng)?;
    }
    Ok(())
}
