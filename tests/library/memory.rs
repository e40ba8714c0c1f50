//! A long run's memory stays flat.

use std::process::Command;
use std::{env, fs};

use backedge::graph::generators::erdos_renyi;
use backedge::graph::sampling::{NeighbourSampler, RowSource};
use backedge::kernels::memory::usage;
use backedge::prelude::*;

const KIB: usize = 1 << 10;
const WIDTH: usize = 4;

/// The figures are the whole process's, so the test runs itself again with no others beside it.
#[test]
fn ten_thousand_steps_of_varying_shapes_keep_memory_flat() {
    const ALONE: &str = "BACKEDGE_TEST_IS_ALONE";
    if env::var_os(ALONE).is_some() {
        return check_ten_rounds(thousand_steps());
    }
    let (mut again, test) = (Command::new(env::current_exe().unwrap()), std::thread::current());
    let output = again.args(["--exact", test.name().unwrap()]).env(ALONE, "1").output().unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && log.contains(" 1 passed"), "{log}");
}

/// Trains in turn on a batch of small graphs, on a new graph, and on a sample of a larger one.
fn thousand_steps() -> impl FnMut() {
    let mut rng = Rng::new(0);
    let graph_of = |nodes: usize, rng: &mut Rng| {
        let graph = erdos_renyi(nodes, 2.0 / nodes as f64, rng).unwrap();
        (graph, Tensor::randn(&[nodes, WIDTH], DType::F32, rng), None)
    };
    let set = GraphSet::from_graphs((2..12).map(|nodes| graph_of(nodes, &mut rng))).unwrap();
    let (parent, features, _) = graph_of(500, &mut rng);
    let sampler = NeighbourSampler::new(&parent, &[2, 2]).unwrap();

    let first = AnyConv::new(GcnConv::new(WIDTH, WIDTH, &mut rng));
    let second = AnyConv::new(GatConv::new(WIDTH, 1, 2, &mut rng).dropout(0.1));
    let mut net = ConvStack::new([first, second]).batch_norm(WIDTH).dropout(0.5);
    let (mut adam, mut mode) = (Adam::new(0.01), Mode::train(&mut rng));
    move || {
        for step in 0..1000 {
            let (x, graphs) = match step % 3 {
                0 => {
                    let ids = Tensor::randperm(set.len(), &mut rng).cast(DType::U32).to_vec();
                    let batch = set.batch(&ids[..1 + step % 7]);
                    (batch.x, vec![batch.graph])
                }
                1 => {
                    let (graph, x, _) = graph_of(2 + step % 61, &mut rng);
                    (x, vec![graph])
                }
                _ => {
                    let seeds = Vec::from_iter((0..=step % 11).map(|k| (step / 3 + k) as u32));
                    let sample = sampler.sample(&seeds, &mut rng).unwrap();
                    (features.rows_at(&sample.nodes).unwrap(), sample.blocks)
                }
            };
            let logits = net.forward(&x, &graphs, &mut mode);
            let loss = cross_entropy(&logits, &Tensor::zeros(&[logits.size(0)], DType::I64));
            adam.step(&mut net, &loss.backward());
        }
    }
}

fn check_ten_rounds(mut round: impl FnMut()) {
    let after = [(); 10].map(|()| {
        round();
        (usage(), resident_bytes())
    });
    println!("{after:?}");
    let [(first, start), .., (last, end)] = after;
    assert!(after.iter().all(|(usage, _)| usage.live == first.live), "arrays leak");
    assert!(last.cached <= 2 * first.cached, "the allocator's cache grows");

    // Small arrays, DAG nodes and lists bypass the allocator. The heap may jump once or twice, as
    // when it gets a huge page, but a leak of even one allocation a step shows in most rounds.
    let grew = after.array_windows().filter(|[(_, a), (_, b)]| *b > a + 16 * KIB).count();
    assert!(grew < 5 && end < start + 4096 * KIB, "the process grows");
}

/// Without the program's own pages; 0 on systems other than Linux.
fn resident_bytes() -> usize {
    if !cfg!(target_os = "linux") {
        return 0;
    }
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() * KIB
}
