//! Threads that share a model get the bits that one thread would.

use std::sync::Barrier;
use std::thread;

use backedge::graph::Additions;
use backedge::graph::generators::barabasi_albert;
use backedge::prelude::*;

/// Enough for the kernels to divide their work.
const NODES: usize = 3000;
const THREADS: usize = 4;

/// Each call gives an equal graph with empty caches, so that threads race to fill them.
fn data() -> NodeData {
    let rng = &mut Rng::new(0);
    let graph = barabasi_albert(NODES, 4, rng).unwrap();
    let x = Tensor::randn(&[NODES, 32], DType::F32, rng);
    NodeData::new(graph, x.clone(), &x.narrow(1, 0, 3).argmax(1).to_vec()).unwrap()
}

/// Runs numbered jobs in turn on one `setting`, and then at once on another.
fn assert_same_together<S: Sync>(
    setting: impl Fn() -> S,
    job: impl Fn(&S, usize) -> Vec<Tensor> + Sync,
) {
    let bits = |setting: &S, number| {
        let results = job(setting, number);
        Vec::from_iter(results.iter().flat_map(Tensor::to_vec::<f32>).map(f32::to_bits))
    };
    let (alone, shared, start) = (setting(), setting(), Barrier::new(THREADS));
    let expected = Vec::from_iter((0..THREADS).map(|number| bits(&alone, number)));
    thread::scope(|scope| {
        for (number, expected) in expected.iter().enumerate() {
            let (bits, shared, start) = (&bits, &shared, &start);
            scope.spawn(move || {
                start.wait();
                for round in 0..3 {
                    assert!(bits(shared, number) == *expected, "job {number}, round {round}");
                }
            });
        }
    });
}

#[test]
fn threads_infer_and_differentiate_with_one_model() {
    #[derive(Module)]
    struct Net(GcnConv, SageConv, GatConv);

    let rng = &mut Rng::new(1);
    let net =
        Net(GcnConv::new(32, 32, rng), SageConv::new(32, 16, rng), GatConv::new(16, 3, 2, rng));
    assert_same_together(data, |NodeData { graph, x, y, .. }, number| {
        let forward = |mode: &mut Mode| {
            let hidden = net.0.forward(x, graph).relu_dropout(0.5, mode);
            net.2.forward(&net.1.forward(&hidden, graph).relu(), graph, mode)
        };
        if number == 0 {
            return vec![no_grad(|| forward(&mut Mode::eval()))];
        }
        let logits = forward(&mut Mode::train(&mut Rng::new(number as u64)));
        let gradients = cross_entropy(&logits, y).backward();
        Vec::from_iter(net.parameters().iter().map(|(_, x)| gradients.get(x).unwrap().clone()))
    });
}

#[test]
fn threads_share_a_predictor_and_its_server() {
    let problem = Problem::from(data());
    let mut training = Training::new(ModelKind::Gcn, &problem).unwrap();
    training.epochs = 2;
    let predictor = training.run(&problem, |_, _| {}).unwrap().predictor;

    let setting = || (Problem::from(data()), predictor.clone().serve(&data().into()).unwrap());
    assert_same_together(setting, |(problem, server), number| {
        let node = number.to_string();
        let new_edge = Additions::new().edges([(node.as_str(), "2999")]);
        let results = [
            predictor.predict(problem),
            predictor.embed(problem),
            server.predict(&[node], &new_edge),
        ];
        results.map(Result::unwrap).into()
    });
}
