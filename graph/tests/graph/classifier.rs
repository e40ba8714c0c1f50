//! Training, and the model file.

use backedge_autograd::{DType, Pointwise, Rng, Tensor};
use backedge_graph::ModelKind::{Gat, Gcn, Mlp, Sage};
use backedge_graph::{
    Aggregation, FeatureScaling, Graph, ModelKind, NodeClassifier, NodeData, Run, Training,
};
use backedge_nn::{Module, Weights};
use rand::RngExt;

use crate::{assert_close, assert_refused};

fn club() -> NodeData {
    NodeData::karate().with_random_split([60.0, 20.0, 20.0], 0).unwrap()
}

fn train(
    kind: ModelKind,
    data: &NodeData,
    change: impl FnOnce(&mut Training),
) -> backedge_graph::Result<Run> {
    let mut training = Training::for_data(kind, data);
    training.epochs = 30;
    change(&mut training);
    training.run(data, |_| {})
}

/// The losses, the validation accuracies, the selected epoch and the weights.
fn bits(run: &Run) -> Vec<u64> {
    let mut values = vec![run.selected.number as f64];
    values.extend(run.history.iter().flat_map(|epoch| [epoch.loss, epoch.val_accuracy.unwrap()]));
    values.extend(run.classifier.model().tensors().iter().flat_map(|(_, x)| x.to_vec::<f64>()));
    values.into_iter().map(f64::to_bits).collect()
}

#[test]
fn selection_never_reads_test_labels() {
    let (data, mut flipped) = (club(), club());
    let mut labels = data.y.to_vec::<i64>();
    data.test.to_vec::<i64>().into_iter().for_each(|node| labels[node as usize] ^= 1);
    flipped.y = labels.into();
    for kind in [Gcn, Sage, Gat] {
        let [honest, misled] = [&data, &flipped].map(|data| train(kind, data, |_| {}).unwrap());
        assert!(bits(&honest) == bits(&misled), "{kind:?}");
        let [honest, misled] = [honest, misled].map(|run| run.test_accuracy.unwrap());
        assert!(honest > 0.5 && (honest + misled - 1.0).abs() < 1e-12, "{kind:?}");
    }
}

#[test]
fn the_selected_epoch_is_the_one_kept() {
    let long = train(Gcn, &club(), |it| (it.epochs, it.patience) = (1000, 5)).unwrap();
    let selected = long.selected;
    assert!(selected.number < long.history.len() && long.history.len() < 1000);
    assert!(long.history.iter().all(|epoch| epoch.val_accuracy <= selected.val_accuracy));
    let short =
        train(Gcn, &club(), |it| (it.epochs, it.evaluate) = (selected.number, false)).unwrap();
    assert_eq!(short.test_accuracy, None);
    let [long, short] = [long, short].map(|run| probabilities(&run.classifier));
    assert_close("probabilities", &long, &short, 0.0);
}

#[test]
fn one_seed_gives_the_same_bits_on_any_threads() {
    const NODES: usize = 10_000;
    let rng = &mut Rng::new(0);
    let mut node = || rng.random_range(0..NODES as u32);
    let edges: Vec<_> =
        (0..60_000).map(|i| (node(), if i % 6 == 0 { 7 } else { node() })).collect();
    let graph = Graph::undirected(NODES, edges).unwrap();
    assert!(graph.in_degrees()[7] > 2 * 4096);
    let labels: Vec<i64> = (0..NODES).map(|_| rng.random_range(0..5)).collect();
    let dense = Tensor::randn(&[NODES, 48], DType::F32, rng);
    let (mean, max) = (Aggregation::Mean, Aggregation::Max);
    for x in [(&dense - 1.3).relu(), dense] {
        let data = NodeData::new(graph.clone(), x, &labels).unwrap();
        let data = data.with_random_split([60.0, 20.0, 20.0], 0).unwrap();
        for (kind, aggregation) in
            [(Gcn, mean), (Sage, mean), (Sage, max), (Gat, mean), (Mlp, mean)]
        {
            let [one, two, seven] = [1, 2, 7].map(|threads| {
                // A new graph, so that its normalisations are computed in this pool too.
                let graph = || Graph::from_edges(NODES, graph.to_edges()).unwrap();
                let settings = |it: &mut Training| {
                    (it.epochs, it.architecture.aggregation) = (2, aggregation);
                    (it.architecture.input_dropout, it.architecture.attention_dropout) = (0.2, 0.2);
                };
                let run = || train(kind, &NodeData { graph: graph(), ..data.clone() }, settings);
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                bits(&pool.install(run).unwrap())
            });
            assert!(one == two && one == seven, "{kind:?} {aggregation:?}");
        }
    }
}

#[test]
fn faulty_settings_and_divergence_are_errors() {
    let with = |change: fn(&mut Training)| train(Gcn, &club(), change);
    assert_refused(with(|it| it.learning_rate = 1e6), "diverged");
    assert_refused(with(|it| (it.learning_rate, it.evaluate) = (1e30, false)), "diverged");
    let last_step =
        |it: &mut Training| (it.learning_rate, it.evaluate, it.epochs) = (1e30, false, 1);
    assert_refused(with(last_step), "diverged");
    assert_refused(with(|it| it.learning_rate = f64::NAN), "learning rate");
    assert_refused(with(|it| it.epochs = 0), "one epoch");
    assert_refused(with(|it| it.architecture.layers = 0), "layers");
    assert_refused(with(|it| it.architecture.dropout = 1.0), "dropout");
    assert_refused(with(|it| it.architecture.hidden = usize::MAX), "limit");
    assert_refused(train(Gcn, &NodeData::karate(), |_| {}), "no training nodes");
    let graph = club().graph.with_weights(vec![-1.0; 156]).unwrap();
    assert_refused(train(Gcn, &NodeData { graph, ..club() }, |_| {}), "negative edge weight");
}

fn probabilities(classifier: &NodeClassifier) -> Tensor {
    let NodeData { x, graph, .. } = NodeData::karate();
    classifier.probabilities(&(x * 2.0), &graph).unwrap()
}

#[test]
fn the_model_file_round_trips() {
    let folder = tempfile::tempdir().unwrap();
    let (path, data) = (folder.path().join("model"), NodeData { classes: vec![3, 7], ..club() });
    for (kind, dtype) in
        [(Gcn, DType::F32), (Sage, DType::F64), (Gat, DType::F32), (Mlp, DType::F64)]
    {
        let settings = |it: &mut Training| {
            (it.dtype, it.scaling) = (dtype, FeatureScaling::UnitRows);
            (it.architecture.layers, it.architecture.aggregation) = (3, Aggregation::Max);
        };
        let saved = train(kind, &data, settings).unwrap().classifier;
        saved.save(&path).unwrap();
        let loaded = NodeClassifier::load(&path).unwrap();
        assert_eq!(loaded.classes(), [3, 7]);
        assert_close("probabilities", &probabilities(&loaded), &probabilities(&saved), 0.0);
    }
}

/// The files came from `train karate --model NAME --hidden 4 --epochs 20`, and must never be
/// remade.
#[test]
fn format_version_1_still_loads() {
    let recorded = [
        ("gcn", [0.72034144, 0.49775064, 0.5230654]),
        ("sage", [0.60869175, 0.49390453, 0.39876997]),
        ("gat", [0.8709416, 0.3686309, 0.13820207]),
    ];
    let NodeData { x, graph, .. } = NodeData::karate();
    for (name, expected) in recorded {
        let model = NodeClassifier::load(format!("tests/fixtures/version_1/{name}.safetensors"));
        let found = model.unwrap().probabilities(&x, &graph).unwrap().rows(&[0, 8, 33].into());
        assert_close(name, &found.narrow(1, 0, 1).flatten(), &expected.into(), 1e-5);
    }
}

#[test]
fn faulty_model_files_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let original = Weights::load("tests/fixtures/version_1/gcn.safetensors").unwrap();
    let load = |weights: Weights| {
        weights.save(folder.path().join("model")).unwrap();
        NodeClassifier::load(folder.path().join("model"))
    };
    for (old, new, words) in [
        (r#""format_version":1"#, r#""format_version":2"#, "version 2, but this release reads 1"),
        (r#""hidden":4"#, r#""hidden":4000000"#, "too few weights"),
        (r#""hidden":4"#, r#""hidden":3"#, "in the model"),
        (r#""gcn""#, r#""unknown""#, "damaged"),
    ] {
        let mut weights = original.clone();
        weights.metadata.values_mut().for_each(|json| *json = json.replace(old, new));
        assert_refused(load(weights), words);
    }
    assert_refused(
        load(Weights { metadata: Default::default(), ..original.clone() }),
        "no description",
    );
    let mut weights = original.clone();
    weights.tensors.insert("convs.1.bias".into(), [0.0, f32::NAN].into());
    assert_refused(load(weights), "`convs.1.bias` holds NaN");
}

#[test]
fn features_of_any_size_train_alike_and_their_scaling_is_saved() {
    let (club, folder) = (club(), tempfile::tempdir().unwrap());
    let noise = Tensor::randn(&[34, 3], DType::F64, &mut Rng::new(0));
    let x = noise * 0.2 + club.y.cast(DType::F64).unsqueeze(1) * Tensor::from([1.0, 0.0, 0.0]);
    let losses = [[1e-6, 1e7, 1.0], [1e60, 1.0, 1e-9]].map(|sizes| {
        let data = NodeData { x: (&x + 50.0) * Tensor::from(sizes), ..club.clone() };
        let run = train(Mlp, &data, |_| {}).unwrap();
        assert_eq!(run.test_accuracy, Some(1.0));
        run.classifier.save(folder.path().join("model")).unwrap();
        let loaded = NodeClassifier::load(folder.path().join("model")).unwrap();
        let [found, expected] =
            [&loaded, &run.classifier].map(|it| it.probabilities(&data.x, &data.graph).unwrap());
        assert_close("probabilities", &found, &expected, 0.0);
        run.selected.loss
    });
    assert!((losses[0] - losses[1]).abs() < 1e-5, "{losses:?}");
}

#[test]
fn a_large_column_among_sparse_ones_is_no_bag_of_words() {
    let with = |extra: f64| {
        let (words, extra) =
            (Tensor::eye(34, DType::F32), Tensor::full(&[34, 1], extra, DType::F32));
        NodeData { x: Tensor::cat(&[words.clone(), words, extra], 1).to_sparse(), ..club() }
    };
    assert_eq!(FeatureScaling::for_data(&with(3.0)), FeatureScaling::UnitRows);
    let scaled = FeatureScaling::for_data(&with(1e6)).apply(&with(1e6).x);
    assert!(scaled.is_sparse());
    assert_close("features", &scaled, &with(1.0).x, 0.0);
}

#[test]
fn signs_are_two_classes_but_quantities_are_none() {
    let labelled = |label: fn(i64) -> i64| {
        let NodeData { graph, x, .. } = club();
        let labels: Vec<_> = (0..34).map(label).collect();
        NodeData::new(graph, x, &labels).unwrap().with_random_split([3.0, 1.0, 1.0], 0).unwrap()
    };
    assert_eq!(labelled(|node| node % 2 * 2 - 1).classes, [-1, 1]);
    assert_eq!(labelled(|node| node % 3 - 1).classes, [0, 1]);
    assert_refused(train(Gcn, &labelled(|node| node * 7), |_| {}), "quantity");
}
