//! Checkpoints.

use std::fs;
use std::path::Path;

use backedge_autograd::DType;
use backedge_graph::ModelKind::{Gat, Gcn, Gin};
use backedge_graph::Sampling::{Clusters, Neighbours};
use backedge_graph::{
    Checkpoint, Features, Predictor, Problem, Result, Session, Splitting, Trained, Training,
};

use super::{bits, cliques, club, settings, shapes, train};
use crate::assert_refused;

fn resume(path: &Path, training: &Training, problem: &Problem) -> Result<Trained> {
    let session = Session { resume: Some(Checkpoint::load(path)?), ..Session::default() };
    training.run_in(session, problem, |_, _| {})
}

#[test]
fn every_checkpoint_leads_to_the_same_file() {
    let folder = tempfile::tempdir().unwrap();
    let [path, end] = ["checkpoint", "end"].map(|name| folder.path().join(name));
    let cases: [(_, _, fn(&mut Training)); 8] = [
        (Gin, club(), |it| (it.sampling, it.batch_size) = (Some(Neighbours(vec![3])), Some(8))),
        (Gcn, club(), |it| (it.sampling, it.batch_size) = (Some(Clusters(4)), Some(2))),
        (Gat, cliques(), |it| (it.sampling, it.batch_size) = (Some(Neighbours(vec![2])), Some(99))),
        (Gat, club(), |it| (it.epochs, it.patience, it.learning_rate) = (8, 2, 0.2)),
        (Gcn, club(), |it| (it.evaluate, it.dtype) = (false, DType::BF16)),
        (Gcn, cliques(), |it| (it.batch_size, it.architecture.dropout) = (Some(100), 0.3)),
        (Gin, shapes(), |it| it.dtype = DType::F64),
        (Gin, shapes(), |it| (it.splitting, it.epochs) = (Splitting::Folds(3), 2)),
    ];
    for (kind, problem, change) in cases {
        let mut training =
            settings(kind, &problem, |it| (it.epochs, it.architecture.hidden) = (3, 4)).unwrap();
        change(&mut training);
        let mut files = Vec::new();
        let session = Session { checkpoints: Some(path.clone()), ..Session::default() };
        let whole =
            training.run_in(session, &problem, |_, _| files.extend(fs::read(&path).ok())).unwrap();
        whole.save(&end).unwrap();
        files.extend([&path, &end].map(|path| fs::read(path).unwrap()));
        assert_eq!(files.len(), whole.runs.iter().map(|run| run.history.len()).sum::<usize>() + 1);
        for (stop, file) in files.iter().enumerate() {
            fs::write(&path, file).unwrap();
            let resumed = resume(&path, &training, &problem).unwrap();
            resumed.save(&path).unwrap();
            assert!(bits(&resumed) == bits(&whole), "{training:?} at {stop}");
            assert!(fs::read(&path).unwrap() == files[files.len() - 1], "{training:?} at {stop}");
        }
        fs::remove_file(&path).unwrap();
    }
}

#[test]
fn a_checkpoint_without_validation_holds_the_model_of_a_run_that_ends_there() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    let training = settings(Gin, &shapes(), |it| (it.evaluate, it.epochs) = (false, 2)).unwrap();
    let session = Session { checkpoints: Some(path.clone()), ..Session::default() };
    let ended = training.run_in(session, &shapes(), |_, _| {}).unwrap().predictor;
    let saved = Predictor::load(&path).unwrap();
    let [ended, saved] = [ended, saved].map(|it| it.predict(&shapes()).unwrap().to_vec::<f64>());
    assert_eq!(ended, saved);
}

#[test]
fn a_finished_run_takes_more_epochs_but_no_other_change() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let short = train(Gcn, &club(), |it| it.epochs = 10).unwrap();
    short.save(&path).unwrap();
    let with = |change: fn(&mut Training), problem| {
        resume(&path, &settings(Gcn, &club(), change).unwrap(), &problem)
    };
    assert!(bits(&with(|_| {}, club()).unwrap()) == bits(&train(Gcn, &club(), |_| {}).unwrap()));
    assert_refused(with(|it| it.architecture.hidden = 8, club()), "hidden 64, not 8");
    assert_refused(with(|it| it.epochs = 9, club()), "after epoch 10");
    let mut thinner = club();
    thinner.network.graph = thinner.network.graph.filter_edges(|edge, _, _| edge > 0).unwrap();
    assert_refused(with(|_| {}, thinner), "other data");
    assert_refused(
        with(|_| {}, Problem { features: Features::None, split: None, ..club() }),
        "split",
    );

    short.predictor.save(&path).unwrap();
    assert_refused(Checkpoint::load(&path), "not the state of its training");
}
