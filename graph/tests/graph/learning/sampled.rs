//! Training on samples and clusters, from memory and from elsewhere.

use std::sync::Arc;

use backedge_autograd::{DType, Rng, Tensor};
use backedge_graph::ModelKind::{Gcn, Gin, Mlp, Sage};
use backedge_graph::Sampling::{Clusters, Neighbours};
use backedge_graph::generators::erdos_renyi;
use backedge_graph::sampling::ALL;
use backedge_graph::{
    Aggregation, External, Features, Graph, Metric, Problem, Task, Trained, Training,
};
use rand::RngExt;

use super::{KINDS, bits, classes, cliques, club, shapes, train};
use crate::sampling::Remote;
use crate::{assert_close, assert_refused};

/// Each clique has one of four classes. The features need scaling, and the edges have weights.
pub fn labelled() -> Problem {
    let mut problem = Problem {
        task: Task::Node,
        targets: classes(4, (0..120).map(|node| node / 6 % 4)),
        ..cliques()
    };
    let (Features::Matrix(x), graph) = (&problem.features, &problem.network.graph) else {
        panic!()
    };
    let weights = Tensor::rand(&[graph.edges()], DType::F64, &mut Rng::new(0)) + 0.5;
    (problem.features, problem.network.graph) =
        (Features::Matrix(x * 50.0), graph.with_weights(weights).unwrap());
    problem
}

pub fn elsewhere(mut problem: Problem, damaged: Option<u32>) -> Problem {
    let Features::Matrix(x) = std::mem::take(&mut problem.features) else { panic!() };
    let graph = std::mem::replace(&mut problem.network.graph, Graph::from_edges(120, []).unwrap());
    let edges = Arc::new(Remote { graph, damaged });
    Problem {
        external: Some(External {
            edge_count: edges.graph.edges(),
            edges,
            features: Some(Arc::new(x)),
            checksum: 0,
        }),
        ..problem
    }
}

#[test]
fn one_batch_with_every_edge_learns_as_the_whole_graph_does() {
    let edge_features = Features::Matrix(Tensor::randn(&[600, 2], DType::F64, &mut Rng::new(0)));
    let problem = Problem { edge_features, ..labelled() };
    for kind in KINDS {
        // A GIN normalises over the rows that a layer computes, and a sample has fewer.
        let samplings = [Some(Clusters(1)), (kind != Gin).then(|| Neighbours(vec![ALL]))];
        let losses = |sampling| {
            let change = |it: &mut Training| {
                (it.epochs, it.dtype, it.architecture.dropout, it.sampling) =
                    (3, DType::F64, 0.0, sampling);
            };
            let run = train(kind, &problem, change).unwrap().runs.remove(0);
            let epochs = run.history.iter().flat_map(|epoch| [epoch.loss, epoch.val_loss.unwrap()]);
            Tensor::from(Vec::from_iter(epochs.chain([run.test[&Metric::Loss]])))
        };
        let whole = losses(None);
        for sampling in samplings.into_iter().flatten() {
            assert_close(&format!("{kind}, {sampling:?}"), &losses(Some(sampling)), &whole, 1e-6);
        }
    }
}

#[test]
fn nodes_and_links_are_learned_from_samples() {
    let score = |trained: Trained, metric| trained.runs[0].test[&metric];
    for (kind, sampling, size) in [(Gin, Neighbours(vec![2]), 24), (Sage, Clusters(10), 3)] {
        let trained = train(kind, &labelled(), |it| {
            (it.sampling, it.batch_size) = (Some(sampling), Some(size))
        });
        assert!(score(trained.unwrap(), Metric::Accuracy) > 0.9, "{kind}");
    }
    let change = |it: &mut Training| {
        (it.sampling, it.batch_size, it.epochs) = (Some(Neighbours(vec![3])), Some(64), 10)
    };
    assert!(score(train(Gcn, &cliques(), change).unwrap(), Metric::Auc) > 0.9);
}

#[test]
fn a_graph_that_is_not_in_memory_gives_the_same_model_and_predictions() {
    let (held, external) = (labelled(), elsewhere(labelled(), None));
    for kind in [Gcn, Sage, Mlp] {
        let [expected, found] = [&held, &external].map(|problem| {
            let change = |it: &mut Training| {
                it.sample_by(Neighbours(vec![3, 2]), problem);
                (it.batch_size, it.epochs, it.dtype) = (Some(30), 2, DType::F64);
            };
            train(kind, problem, change).unwrap()
        });
        let values =
            |trained| Tensor::from(Vec::from_iter(bits(trained).into_iter().map(f64::from_bits)));
        assert_close("trained", &values(&found), &values(&expected), 1e-9);
        let predictor = found.predictor;
        let [a, b] = [&held, &external]
            .map(|it| [predictor.predict(it).unwrap(), predictor.embed(it).unwrap()]);
        a.iter().zip(&b).for_each(|(a, b)| assert_close("predicted", a, b, 1e-12));
        assert_refused(predictor.serve(&external), "not in memory");
    }
    assert!(Training::new(Sage, &external).unwrap().sampling.is_some());
    assert_refused(train(Sage, &elsewhere(labelled(), Some(5)), |_| {}), "damaged");
}

/// From memory, GraphSAGE's first aggregation reads the features in place.
#[test]
fn wide_samples_give_the_same_bits_from_memory_and_from_elsewhere() {
    let mut held = labelled();
    // The last nodes have no neighbours.
    let edges = erdos_renyi(110, 0.1, &mut Rng::new(0)).unwrap().to_edges();
    held.network.graph = Graph::from_edges(120, edges).unwrap();
    let external = elsewhere(held.clone(), None);
    for aggregation in [Aggregation::Mean, Aggregation::Max, Aggregation::Sum] {
        let [expected, found] = [&external, &held].map(|problem| {
            let change = |it: &mut Training| {
                it.sample_by(Neighbours(vec![1, 10]), problem);
                (it.batch_size, it.epochs, it.scale_features) = (Some(4), 2, false);
                (it.architecture.aggregation, it.architecture.hidden) = (aggregation, 16);
                it.architecture.input_dropout = 0.0;
            };
            bits(&train(Sage, problem, change).unwrap())
        });
        assert!(found == expected, "{aggregation:?}");
    }
}

#[test]
fn a_large_graph_learns_the_same_when_it_is_renumbered() {
    const NODES: usize = 8192;
    // Sixteen communities, whose members are far apart.
    let rng = &mut Rng::new(0);
    let mut edge = |to: u32| (rng.random_range(0..NODES as u32 / 16) * 16 + to % 16, to);
    let edges = (0..6 * NODES as u32).map(|edge_id| edge(edge_id % NODES as u32));
    let graph = Graph::from_edges(NODES, Vec::from_iter(edges)).unwrap();
    let graph = graph.with_weights(Tensor::rand(&[graph.edges()], DType::F64, rng)).unwrap();
    let problem = Problem {
        features: Features::Matrix(Tensor::randn(&[NODES, 3], DType::F64, rng)),
        targets: classes(2, (0..NODES).map(|node| node % 2)),
        ..Problem::new(Task::Node, graph)
    };
    let losses = |sampling, dropout| {
        let change = |it: &mut Training| {
            (it.epochs, it.dtype, it.sampling, it.use_weights) = (2, DType::F64, sampling, true);
            (it.architecture.hidden, it.architecture.dropout) = (512, dropout);
        };
        let run = train(Gcn, &problem, change).unwrap().runs.remove(0);
        Vec::from_iter(run.history.iter().flat_map(|epoch| [epoch.loss, epoch.val_loss.unwrap()]))
    };
    // One cluster keeps the nodes in their order.
    let [renumbered, plain] = [None, Some(Clusters(1))].map(|it| Tensor::from(losses(it, 0.0)));
    assert_close("without dropout", &renumbered, &plain, 1e-9);
    let [renumbered, plain] = [None, Some(Clusters(1))].map(|it| losses(it, 0.5)[0]);
    assert!((renumbered - plain).abs() > 1e-6, "the same masks should fall on other nodes");
}

#[test]
fn sampling_that_does_not_fit_is_refused() {
    for (problem, sampling, words) in [
        (club(), Neighbours(vec![3, 2, 1]), "2 layers need one fan-out or 2, not 3"),
        (club(), Neighbours(vec![3, 0]), "at least 1"),
        (club(), Clusters(35), "1 to 34 clusters"),
        (cliques(), Clusters(2), "links take a fan-out"),
        (shapes(), Neighbours(vec![3]), "not sampled"),
    ] {
        assert_refused(train(Gcn, &problem, |it| it.sampling = Some(sampling)), words);
    }
}

#[test]
fn a_loss_that_explodes_within_the_first_epoch_has_diverged() {
    let change = |it: &mut Training| {
        (it.sampling, it.batch_size) = (Some(Neighbours(vec![3])), Some(8));
        (it.epochs, it.learning_rate) = (1, 1e9);
    };
    assert_refused(train(Sage, &labelled(), change), "diverged");
}
