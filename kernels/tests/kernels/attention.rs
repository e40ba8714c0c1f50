use backedge_kernels::random::{MaskStream, Rng};
use backedge_kernels::sparse::*;
use backedge_kernels::{Array, DType, Device};

use backedge_kernels::{Reduction, reduce};

use crate::support::*;

const SLOPE: f64 = 0.25;

/// For each row and head, the positions of its values in `[entries, heads]`.
fn runs(csr: &Csr, heads: usize) -> Vec<Vec<usize>> {
    let of_row = |span: std::ops::Range<usize>| {
        (0..heads).map(move |head| span.clone().map(|entry| entry * heads + head).collect())
    };
    csr.spans().flat_map(of_row).collect()
}

/// The softmax over each run, and the gradient in the scores given `g` in the weights.
fn softmax_and_gradient(csr: &Csr, heads: usize, scores: &[f64], g: &[f64]) -> [Vec<f64>; 2] {
    let (mut weights, mut gradient) = (vec![0.0; g.len()], vec![0.0; g.len()]);
    for run in runs(csr, heads) {
        let p = plain_softmax(&run.iter().map(|&k| scores[k]).collect::<Vec<_>>());
        let mean = careful_sum(run.iter().zip(&p).map(|(&k, p)| p * g[k]));
        run.iter().zip(p).for_each(|(&k, p)| (weights[k], gradient[k]) = (p, p * (g[k] - mean)));
    }
    [weights, gradient]
}

/// The error of a running sum grows with the root of its length.
fn error_growth(csr: &Csr) -> f64 {
    (csr.spans().map(|span| span.len()).max().unwrap_or(0) as f64).sqrt()
}

#[test]
fn edge_softmax_and_its_gradient() {
    let mut source = Source(1);
    let small = source.small_graph();
    let mut cases: Vec<_> =
        WIDTHS[1..].iter().chain(&[4097]).map(|&h| (small.clone(), h)).collect();
    cases.extend(source.awkward_graphs().into_iter().flat_map(|csr| [(csr.clone(), 1), (csr, 3)]));
    for (csr, heads) in cases {
        let shape = &[csr.entries(), heads][..heads.min(2)];
        let [x, g] = [(); 2].map(|()| source.operand(shape, DType::F64));
        let [p, gradient] = softmax_and_gradient(&csr, heads, &values(&x), &values(&g));
        on_every_target(|dtype| {
            let weights = edge_softmax(&csr, &x.cast(dtype));
            assert_eq!(weights.shape(), shape);
            assert_close(&weights, &p, 0.25, "weights");
            let result = edge_softmax_gradient(&csr, &weights, &g.cast(dtype));
            assert_close(&result, &gradient, 1.0, "gradient");
        });
    }
}

#[test]
fn edge_softmax_takes_huge_and_masked_scores() {
    let (csr, masked) = (Source(2).csr(&[2, 2, 2], 1), f64::NEG_INFINITY);
    on_every_target(|dtype| {
        for heads in [1, 2, 3, 4, 8] {
            let spread = |x: &[f64]| array(x, &[6, 1], dtype).expand(&[6, heads]);
            let weights = edge_softmax(&csr, &spread(&[1e30, 1e30, masked, masked, masked, -1e30]));
            assert_exact(&weights, &values(&spread(&[0.5, 0.5, 0.0, 0.0, 0.0, 1.0])), "weights");
        }
    });
}

/// The result, the log norms and the three gradients, an entry at a time.
fn reference(inputs: &Attention, g: &Array) -> [Vec<f64>; 5] {
    let [x, s, d, g] =
        [inputs.features, inputs.source_scores, inputs.destination_scores, g].map(values);
    let (csr, heads) = (inputs.pattern.csr(), inputs.source_scores.shape()[1]);
    let head_width = inputs.features.shape()[1] / heads;
    // The destination's and the source's row of `[nodes * heads, head_width]`, for each weight.
    let ends: Vec<(usize, usize)> = entries(csr)
        .into_iter()
        .flat_map(|(i, j)| (0..heads).map(move |h| (i * heads + h, j * heads + h)))
        .collect();
    let kept = inputs.dropout.map_or(vec![1.0; ends.len()], |(mask, factor)| {
        bits(mask).into_iter().map(|bit| f64::from(bit) * factor).collect()
    });
    let slope = |(i, j): (usize, usize)| if d[i] + s[j] > 0.0 { 1.0 } else { SLOPE };
    let scores: Vec<f64> = ends.iter().map(|&(i, j)| (d[i] + s[j]) * slope((i, j))).collect();
    let dot =
        |i, j| (0..head_width).map(|c| g[i * head_width + c] * x[j * head_width + c]).sum::<f64>();
    let pulls: Vec<f64> = ends.iter().zip(&kept).map(|(&(i, j), kept)| kept * dot(i, j)).collect();
    let [weights, score_gradients] = softmax_and_gradient(csr, heads, &scores, &pulls);

    let [mut out, mut dx, mut ds, mut dd] = [&g, &x, &s, &d].map(|like| vec![0.0; like.len()]);
    for (k, &(i, j)) in ends.iter().enumerate() {
        for c in 0..head_width {
            out[i * head_width + c] += weights[k] * kept[k] * x[j * head_width + c];
            dx[j * head_width + c] += weights[k] * kept[k] * g[i * head_width + c];
        }
        dd[i] += score_gradients[k] * slope((i, j));
        ds[j] += score_gradients[k] * slope((i, j));
    }
    let log_norm = |run: &Vec<usize>| match run.is_empty() {
        true => 0.0,
        false => careful_sum(run.iter().map(|&k| scores[k].exp())).ln(),
    };
    [out, runs(csr, heads).iter().map(log_norm).collect(), dx, ds, dd]
}

fn check(pattern: &Pattern, [heads, head_width]: [usize; 2], source: &mut Source) {
    let ([rows, columns], width) = (pattern.shape(), heads * head_width);
    let operands = [[columns, width], [columns, heads], [rows, heads], [rows, width]]
        .map(|shape| source.operand(&shape, DType::F64));
    let mask =
        MaskStream::new(&mut Rng::new(1)).bernoulli(pattern.entries() * heads, 0.5, Device::Cpu);
    let [by_row, by_column] = [pattern.csr(), pattern.t().csr()].map(error_growth);
    for dropout in [None, Some((&mask, 2.0))] {
        let [features, source_scores, destination_scores, g] = &operands;
        let inputs = Attention {
            pattern,
            features,
            source_scores,
            destination_scores,
            negative_slope: SLOPE,
            dropout,
        };
        let [out, log_norms, dx, ds, dd] = reference(&inputs, g);
        let case = |part: &str| format!("{part} of {rows} x {columns}, {heads} heads, {dropout:?}");
        let largest = |x: &[f64]| x.iter().fold(1.0, |most, x| x.abs().max(most));
        let dots = (head_width as f64).sqrt();
        on_every_target(|dtype| {
            let [features, source_scores, destination_scores, g] =
                &operands.each_ref().map(|x| x.cast(dtype));
            let inputs = Attention { features, source_scores, destination_scores, ..inputs };
            let addend = source.addend([rows, width], dtype);
            let sum: Vec<f64> = start_values(&addend, &[rows, width])
                .iter()
                .zip(&out)
                .map(|(a, b)| a + b)
                .collect();
            [out.len(), dd.len()].into_iter().for_each(|len| dirty_allocator(len * dtype.size()));
            let (result, norms) = inputs.forward(addend);
            assert_close(&result, &sum, by_row, &case("result"));
            assert_close(
                &reduce(Reduction::Sum, &norms, &[0]),
                &log_norms,
                by_row,
                &case("log norms"),
            );
            let gradients = inputs.backward(&norms, g);
            let growth = by_row.max(by_column);
            assert_close(&gradients.features, &dx, growth * largest(&dx), &case("dx"));
            assert_close(&gradients.source_scores, &ds, growth * dots * largest(&dx), &case("ds"));
            assert_close(&gradients.destination_scores, &dd, by_row * dots, &case("dd"));
        });
    }
}

#[test]
fn any_heads_of_any_width() {
    let mut source = Source(3);
    let pattern = Pattern::from(source.small_graph());
    for heads in [1, 2, 3, 4, 8, 15, 16, 17, 33] {
        for head_width in [0, 1, 3, 4, 8, 9, 16, 17, 32, 33, 129] {
            check(&pattern, [heads, head_width], &mut source);
        }
    }
}

#[test]
fn empty_large_and_hub_graphs() {
    let mut source = Source(4);
    for csr in source.awkward_graphs() {
        check(&csr.clone().into(), [1, 5], &mut source);
        check(&csr.into(), [3, 2], &mut source);
    }
}

#[test]
fn flipped_and_symmetric_patterns_keep_their_dropout_order() {
    let mut source = Source(5);
    check(&Pattern::from(source.small_graph()).t(), [3, 5], &mut source);
    let (symmetric, _) =
        Csr::from_coo([3, 3], &[0, 0, 0, 1, 1, 2, 2], &[1, 1, 2, 0, 0, 0, 2]).unwrap();
    check(&symmetric.into(), [3, 5], &mut source);
}

/// Three rows, whose vectors each reach into the next. The middle one alone has source 2.
fn short_rows() -> Pattern {
    Csr::from_coo([3, 5], &[0, 0, 1, 2, 2], &[0, 1, 2, 3, 4]).unwrap().0.into()
}

/// Calls `check` with a function that repeats a column for each head, and puts a value in the
/// middle of one head.
fn with_one_odd_head(check: impl Fn(&dyn Fn(&[f64], f64) -> Array)) {
    on_every_target(|dtype| {
        for heads in [1, 2, 3, 4, 8, 17] {
            for odd in [0, heads - 1] {
                check(&|column, value| {
                    let mut all = Vec::from_iter(column.iter().flat_map(|&x| vec![x; heads]));
                    all[column.len() / 2 * heads + odd] = value;
                    array(&all, &[column.len(), heads], dtype)
                });
            }
        }
    });
}

#[test]
fn a_score_that_is_not_finite_stays_in_its_row_and_head() {
    let pattern = &short_rows();
    for bad in [f64::NAN, f64::INFINITY] {
        with_one_odd_head(|spread| {
            let check = |found: &Array, expected: &[f64], what: &str| {
                assert_close(found, &values(&spread(expected, f64::NAN)), 16.0, what);
            };
            let (scores, features) =
                (&spread(&[0.0; 5], bad), &spread(&[1.0, 3.0, 6.0, 5.0, 9.0], 6.0));
            let weights = edge_softmax(pattern.csr(), scores);
            check(&weights, &[0.5, 0.5, 1.0, 0.5, 0.5], "weights");
            let gradient = edge_softmax_gradient(pattern.csr(), &weights, features);
            check(&gradient, &[-0.5, 0.5, 0.0, -1.0, 1.0], "their gradient");

            let destination_scores = &spread(&[1.0; 3], 1.0);
            let inputs = without_dropout(pattern, [features, scores, destination_scores]);
            let (out, norms) = inputs.forward(None);
            let gradients = inputs.backward(&norms, &spread(&[4.0; 3], 4.0));
            check(&out, &[2.0, 6.0, 7.0], "result");
            check(&gradients.features, &[2.0, 2.0, 4.0, 2.0, 2.0], "dx");
            check(&gradients.source_scores, &[-2.0, 2.0, 0.0, -4.0, 4.0], "ds");
            check(&gradients.destination_scores, &[0.0; 3], "dd");
        });
    }
}

#[test]
fn a_weight_fades_through_the_subnormal_numbers() {
    let csr = Source(2).csr(&[2], 1);
    on_every_target(|dtype| {
        let smallest = if dtype == DType::F64 { 5e-324 } else { f64::from(f32::from_bits(1)) };
        for gap in [80.0, 90.0, 100.0, 110.0, 700.0, 720.0, 740.0, 760.0, 1e6f64] {
            let found = values(&edge_softmax(&csr, &array(&[0.0, -gap], &[2], dtype)))[1];
            let exact = (-gap).exp();
            assert!((found - exact).abs() <= 1e-6 * exact + smallest, "{found:e} at {gap}");
        }
    });
}

#[test]
fn huge_scores_keep_their_gradient() {
    let pattern = &Pattern::from(Csr::from_coo([1, 2], &[0, 0], &[0, 1]).unwrap().0);
    for dtype in [DType::BF16, DType::F32, DType::F64] {
        let inputs = Attention {
            pattern,
            features: &array(&[1.0, 3.0], &[2, 1], dtype),
            source_scores: &array(&[1e4, -1e4], &[2, 1], dtype),
            destination_scores: &array(&[0.0], &[1, 1], dtype),
            negative_slope: SLOPE,
            dropout: None,
        };
        let (out, norms) = inputs.forward(None);
        assert_eq!((out.dtype(), values(&out)), (dtype, vec![1.0]));
        let gradients = inputs.backward(&norms, &array(&[2.0], &[1, 1], dtype));
        assert_exact(&gradients.features, &[2.0, 0.0], "features");
        assert_exact(&gradients.source_scores, &[0.0, 0.0], "scores");
    }
}

#[test]
fn huge_equal_scores_share_their_gradient() {
    let inputs = Attention {
        pattern: &Pattern::from(Csr::from_coo([1, 2], &[0, 0], &[0, 1]).unwrap().0),
        features: &array(&[1.0, 3.0], &[2, 1], DType::F32),
        source_scores: &array(&[1e8, 1e8], &[2, 1], DType::F32),
        destination_scores: &array(&[0.0], &[1, 1], DType::F32),
        negative_slope: SLOPE,
        dropout: None,
    };
    let gradients = inputs.backward(&inputs.forward(None).1, &array(&[2.0], &[1, 1], DType::F32));
    assert_close(&gradients.features, &[1.0, 1.0], 1.0, "features");
}

fn without_dropout<'a>(pattern: &'a Pattern, operands: [&'a Array; 3]) -> Attention<'a> {
    let [features, source_scores, destination_scores] = operands;
    Attention {
        pattern,
        features,
        source_scores,
        destination_scores,
        negative_slope: SLOPE,
        dropout: None,
    }
}

#[test]
fn a_large_table_of_bf16_gives_the_rounded_results_of_f32() {
    let (mut source, nodes) = (Source(9), 9000);
    let pattern = &Pattern::from(source.csr(&vec![3; nodes], nodes));
    // Heads of even and of odd width.
    for width in [60, 62] {
        let operands =
            [width, 2, 2, width].map(|width| source.quarters(&[nodes, width], DType::F32));
        let results = |dtype| {
            let [x, s, d, g] = &operands.each_ref().map(|x| x.cast(dtype));
            let inputs = without_dropout(pattern, [x, s, d]);
            let (out, norms) = inputs.forward(Some(g.clone()));
            let found = inputs.backward(&norms, g);
            [out, found.features, found.source_scores, found.destination_scores]
                .map(|x| values(&x.cast(DType::BF16)))
        };
        on_every_set(|| assert!(results(DType::BF16) == results(DType::F32)));
    }
}

#[test]
fn a_result_too_large_for_the_cache_is_that_of_each_head_alone() {
    let (mut source, nodes, head_width) = (Source(10), 132_000, 32);
    let pattern = &Pattern::from(source.csr(&vec![2; nodes], nodes));
    let widths = [head_width, 1, 1, head_width];
    let operands = widths.map(|width| source.quarters(&[nodes, 2 * width], DType::F32));
    let results = |[x, s, d, g]: &[Array; 4]| {
        let inputs = without_dropout(pattern, [x, s, d]);
        let (out, norms) = inputs.forward(Some(g.narrow(0, 0, 1)));
        [out, inputs.backward(&norms, g).features, spmm(pattern.csr(), None, x, None)]
    };
    let half = |x: &Array, head: usize| x.narrow(1, head * x.shape()[1] / 2, x.shape()[1] / 2);
    on_every_set(|| {
        let whole = results(&operands);
        for head in 0..2 {
            for (both, alone) in
                whole.iter().zip(results(&operands.each_ref().map(|x| half(x, head))))
            {
                assert!(half(both, head).to_vec::<f32>() == alone.to_vec::<f32>());
            }
        }
    });
}
