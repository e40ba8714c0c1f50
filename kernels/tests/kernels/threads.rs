use backedge_kernels::formulas::optimiser::Rule;
use backedge_kernels::random::{MaskStream, Rng};
use backedge_kernels::sparse::*;
use backedge_kernels::*;
use rayon::prelude::*;

use crate::support::*;

/// The bytes that each threaded kernel gives on several tasks of values whose sums round.
fn every_kernel() -> Vec<(&'static str, Vec<u8>)> {
    const NODES: usize = 17_000;
    let mut source = Source(1);
    let mut lengths: Vec<usize> = (0..NODES).map(|_| source.below(8)).collect();
    lengths[100] = 2 * HUB + 5;
    let pattern = &Pattern::from(source.csr(&lengths, NODES));
    let (csr, count) = (pattern.csr(), pattern.entries());
    let [x, g, scores, weight, edges] =
        &[[NODES, 24], [NODES, 24], [NODES, 2], [24, 40], [count, 2]]
            .map(|shape| source.reals(&shape, -2.0..2.0, DType::F32));
    let labels = &Array::from_fn(&[NODES], |i| i as u32 % 24);
    let mask = &MaskStream::new(&mut Rng::new(2)).bernoulli(2 * count, 0.6, Device::Cpu);
    let attention = Attention {
        pattern,
        features: x,
        source_scores: scores,
        destination_scores: scores,
        negative_slope: 0.2,
        dropout: Some((mask, 1.5)),
    };
    let (attended, norms) = attention.forward(None);
    let gradients = attention.backward(&norms, g);
    let (mut parameter, rate) = (x.clone(), Array::full(&[], 0.1, DType::F64));
    let rule = Rule::Adam { betas: [0.9, 0.999], epsilon: 1e-8, weight_decay: 0.1 };
    optimise(rule, &rate, &mut parameter, g, &mut Moments::new(rule, x));
    let (mut table, listed) = (x.clone(), Array::from_fn(&[NODES / 2], |i| 2 * i as i64));
    let lookup = (&listed, &g.narrow(0, 0, NODES / 2));
    optimise_rows(rule, &rate, &mut table, lookup, &mut Moments::new(rule, x));
    let [batch_norm, layer_norm] = [Norm::Batch, Norm::Layer].map(|norm| {
        let weight = &g.narrow(0, 0, 1).reshape(&[24]);
        let task = Normalisation { norm: &norm, x, weight, epsilon: 1e-5 };
        let (y, statistics) = task.forward(weight);
        concatenate(&task.backward(&statistics, &y).map(|part| part.reshape(&[part.len()])), 0)
    });
    let (rows, wide) = (csr.entry_rows(), matmul(x, weight, None));
    let mut sometimes = |_| if source.below(20) == 0 { source.unit() as f32 } else { 0.0 };
    let sparse = Array::from_fn(&[NODES, 64], &mut sometimes);
    // Its rows are cut by the number of threads.
    let [left, right] = [[300, 520], [520, 1030]].map(|s| source.reals(&s, -2.0..2.0, DType::F32));
    let results = [
        ("cast", x.t().cast(DType::BF16)),
        ("unary", unary(Unary::Tanh {}, x.clone())),
        ("binary", binary(Binary::Div, x.clone(), g.narrow(0, 0, 1))),
        (
            "signs",
            scale_by_mask(g.clone(), &unary_with_signs(Unary::Relu {}, x.clone()).1, 1.0, 0.1),
        ),
        ("total", reduce(Reduction::Sum, x, &[0, 1])),
        ("column sums", reduce(Reduction::Sum, &wide, &[0])),
        ("argmax", argmax(x, 1)),
        ("split matmul", matmul(&x.t(), &wide, None)),
        ("skipping matmul", matmul(&wide.t(), &sparse, None)),
        ("wide matmul", matmul(&left, &right, None)),
        ("matmul", wide),
        ("gather", gather(x, &rows)),
        ("scatter_add", scatter_add(edges, &rows, NODES, None)),
        ("concatenate", concatenate(&[x.clone(), g.clone()], 1)),
        ("softmax", softmax(Softmax::Logarithms, x)),
        ("softmax gradient", softmax_gradient(Softmax::Probabilities, x, g)),
        ("loss", cross_entropy(x, labels)),
        ("loss gradient", cross_entropy_gradient(x, labels, &Array::full(&[], 1.0, DType::F32))),
        ("from_coo", Csr::from_coo(csr.shape(), rows.as_slice(), csr.indices()).unwrap().1),
        ("spmm", spmm(csr, Some(edges), x, None)),
        ("spmm_max", spmm_max_gradient(pattern, x, &spmm_max(csr, x), g)),
        ("sddmm", sddmm(csr, x, g, 2)),
        ("edge softmax", edge_softmax_gradient(csr, &edge_softmax(csr, edges), edges)),
        ("attention", attended),
        ("attention features", gradients.features),
        ("attention sources", gradients.source_scores),
        ("attention destinations", gradients.destination_scores),
        ("adam", parameter),
        ("adam by rows", table),
        ("batch_norm", batch_norm),
        ("layer_norm", layer_norm),
        ("normal", Rng::new(3).normal(&[20_000], DType::F32)),
        (
            "bernoulli",
            vector(&bits(&MaskStream::new(&mut Rng::new(4)).bernoulli(200_000, 0.3, Device::Cpu))),
        ),
    ];
    results.into_iter().map(|(name, x)| (name, x.contiguous().as_bytes().to_vec())).collect()
}

fn in_pool<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[track_caller]
fn assert_same_bits(actual: &[(&str, Vec<u8>)], expected: &[(&str, Vec<u8>)]) {
    for (actual, expected) in actual.iter().zip(expected) {
        assert!(actual == expected, "{} differs", actual.0);
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    for set in InstructionSet::available() {
        let [one, two, seven] = [1, 2, 7].map(|n| in_pool(n, || set.limit(every_kernel)));
        assert_same_bits(&two, &one);
        assert_same_bits(&seven, &one);
    }
}

#[test]
fn kernels_run_from_many_threads_at_once() {
    let expected = in_pool(1, every_kernel);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_same_bits(&every_kernel(), &expected));
        }
    });
}

#[test]
fn kernels_run_inside_a_parallel_iterator() {
    let sets = InstructionSet::available();
    let expected: Vec<_> = sets.iter().map(|set| set.limit(every_kernel)).collect();
    in_pool(3, || {
        (0..9).into_par_iter().map(|i| i % sets.len()).for_each(|i| {
            assert_same_bits(&sets[i].limit(every_kernel), &expected[i]);
        });
    });
}

#[test]
fn a_limit_ends_with_its_scope() {
    let best = InstructionSet::current();
    for set in InstructionSet::available() {
        assert_eq!(set.limit(InstructionSet::current), set);
    }
    assert!(std::panic::catch_unwind(|| InstructionSet::Baseline.limit(|| panic!())).is_err());
    assert_eq!(InstructionSet::current(), best);
}
