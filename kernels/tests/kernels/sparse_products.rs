use backedge_kernels::sparse::*;
use backedge_kernels::{Array, DType};

use crate::support::*;

/// Graphs with `[heads, head width]`: every strip of registers, then every way to cut up the rows.
fn cases(source: &mut Source) -> Vec<(Csr, [usize; 2])> {
    let small = source.small_graph();
    let wide = [47, 48, 63, 64, 65, 80, 96, 112, 127, 128, 129, 255, 256, 257, 530];
    let one_head = WIDTHS.into_iter().chain(wide).map(|width| [1, width]);
    let heads = [2, 3, 7, 8, 15]
        .into_iter()
        .flat_map(|h| [1, 2, 3, 4, 7, 8, 9, 16, 17, 32, 33].map(|w| [h, w]));
    let mut cases: Vec<_> = one_head.chain(heads).map(|split| (small.clone(), split)).collect();
    for csr in source.awkward_graphs() {
        cases.extend([(csr.clone(), [1, 5]), (csr, [2, 9])]);
    }
    // A table beyond the cache, which turns prefetching on.
    cases.push((source.csr(&[30; 10], 4100), [1, 65]));
    cases
}

fn check_spmm(csr: &Csr, weights: Option<&Array>, x: &Array, addend: Option<Array>) {
    let (width, heads) = (x.shape()[1], weights.map_or(1, |w| *w.shape().get(1).unwrap_or(&1)));
    let (xs, ws) = (values(x), weights.map_or(vec![1.0; csr.entries()], values));
    let mut expected = start_values(&addend, &[csr.shape()[0], width]);
    for (entry, (i, j)) in entries(csr).into_iter().enumerate() {
        for c in 0..width {
            expected[i * width + c] += ws[entry * heads + c * heads / width] * xs[j * width + c];
        }
    }
    let case = format!("{:?} with {weights:?} by {x:?} onto {addend:?}", csr.shape());
    dirty_allocator(expected.len() * x.dtype().size());
    let result = spmm(csr, weights, x, addend);
    assert_eq!((result.shape(), result.dtype()), (&[csr.shape()[0], width][..], x.dtype()));
    assert_exact(&result, &expected, &case);
}

#[test]
fn spmm_sums_neighbours() {
    let mut source = Source(1);
    for (csr, [heads, head_width]) in cases(&mut source) {
        let ([rows, columns], width) = (csr.shape(), heads * head_width);
        on_every_target(|dtype| {
            let x = source.operand(&[columns, width], dtype);
            let weights = source.operand(&[csr.entries(), heads], dtype);
            check_spmm(&csr, None, &x, None);
            check_spmm(&csr, Some(&weights), &x, source.addend([rows, width], dtype));
        });
    }
}

#[test]
fn hubs_take_every_addend_once() {
    let mut source = Source(2);
    let csr = source.csr(&[2, HUB + 1, 0], 5);
    on_every_target(|dtype| {
        let (x, weights) =
            (source.operand(&[5, 19], dtype), source.operand(&[csr.entries()], dtype));
        for addend in source.addends([3, 19], dtype) {
            check_spmm(&csr, Some(&weights), &x, addend);
        }
    });
    let addend = source.quarters(&[3, 19], DType::F32);
    let (place, x) = (address(&addend), source.quarters(&[5, 19], DType::F32));
    assert_eq!(address(&spmm(&csr, None, &x, Some(addend))), place);
}

#[test]
fn a_dense_graph_takes_a_large_table_in_panels() {
    let (sources, width, mut source) = (50_000, 75, Source(6));
    let mut lengths = vec![HUB - 1; 32 * sources / (HUB - 1)];
    lengths.extend([0, 3 * HUB]);
    let csr = source.csr(&lengths, sources);
    let x = source.quarters(&[sources, width], DType::F32);
    let weights = source.quarters(&[csr.entries()], DType::F32);
    for (shape, dtype) in [
        (&[width][..], DType::F32),
        (&[lengths.len(), width], DType::F32),
        (&[lengths.len(), width], DType::F16),
    ] {
        let addend = source.quarters(shape, dtype);
        check_spmm(&csr, Some(&weights.cast(dtype)), &x.cast(dtype), Some(addend));
    }
}

#[test]
fn a_dense_graph_takes_bf16_in_panels_of_which_the_last_is_odd() {
    let (sources, mut source) = (110_000, Source(8));
    let csr = source.csr(&vec![HUB; 32 * sources / HUB + 1], sources);
    let x = source.quarters(&[sources, 67], DType::F32);
    let expected = spmm(&csr, None, &x, None).cast(DType::BF16);
    assert!(values(&spmm(&csr, None, &x.cast(DType::BF16), None)) == values(&expected));
}

#[test]
fn a_result_too_large_for_the_cache_takes_any_width() {
    let mut source = Source(9);
    let (narrow, wide) = (DType::F32, DType::F64);
    for (heads, width, dtype) in
        [(1, 63, narrow), (1, 72, narrow), (16, 64, narrow), (2, 48, narrow), (2, 80, wide)]
    {
        // The same few rows again and again.
        let (few, repeats) = (source.csr(&[1, 0, 2], 5), (33 << 20) / (3 * width * dtype.size()));
        let offsets = Array::from_fn(&[3 * repeats + 1], |i| (i - i % 3 + (i % 3).min(1)) as i64);
        let many = Csr::new(offsets, vector(&few.indices().repeat(repeats)), 5).unwrap();
        let [x, weights] = [[5, width], [3, heads]].map(|shape| source.quarters(&shape, dtype));
        let all_weights = weights.expand(&[repeats, 3, heads]).reshape(&[3 * repeats, heads]);
        let expected = spmm(&few, Some(&weights), &x, None).as_bytes().repeat(repeats);
        on_every_set(|| assert!(spmm(&many, Some(&all_weights), &x, None).as_bytes() == expected));
    }
}

#[test]
fn a_large_table_of_bf16_is_widened_as_it_is_gathered() {
    let mut source = Source(7);
    for [heads, head_width] in [[1, 2], [1, 22], [1, 41], [1, 290], [4, 6], [3, 7], [3, 32]] {
        let (width, sources) = (heads * head_width, 530_000 / (heads * head_width));
        let csr = source.csr(&[5, 0, HUB + 1, 40], sources);
        let x = source.quarters(&[sources, width], DType::BF16);
        let weights = source.quarters(&[csr.entries(), heads], DType::BF16);
        on_every_set(|| {
            check_spmm(&csr, Some(&weights), &x, source.addend([4, width], DType::BF16))
        });
    }
}

#[test]
fn a_bf16_row_of_odd_width_takes_nothing_from_the_next() {
    let (rows, width) = (8001, 19);
    let x = Array::from_fn(&[rows, width], |i| if i / width % 2 == 0 { 1.0 } else { f32::NAN });
    let csr = Csr::new(vector(&[0i64, 2]), vector(&[0, rows as u32 - 1]), rows).unwrap();
    on_every_set(|| assert_eq!(values(&spmm(&csr, None, &x.cast(DType::BF16), None)), [2.0; 19]));
}

#[test]
fn mean_values_average() {
    let csr = Source(3).small_graph();
    on_every_target(|dtype| {
        let x = Source(4).quarters(&[11, 1], dtype);
        let (xs, mut expected) = (values(&x), vec![0.0; csr.shape()[0]]);
        for (i, j) in entries(&csr) {
            expected[i] += xs[j] / csr.spans().nth(i).unwrap().len() as f64;
        }
        assert_close(
            &spmm(&csr, Some(&mean_values(&csr, dtype)), &x, None),
            &expected,
            1.0,
            "mean",
        );
    });
}

#[test]
fn a_hub_of_halves_does_not_stall() {
    let csr = Source(5).csr(&[HUB, 2 * HUB], 3);
    for dtype in [DType::F16, DType::BF16] {
        let ones = Array::full(&[3, 1], 1.0, dtype);
        assert_eq!(values(&spmm(&csr, None, &ones, None)), [4096.0, 8192.0]);
        assert_eq!(values(&spmm(&csr, Some(&mean_values(&csr, dtype)), &ones, None)), [1.0; 2]);
    }
}

#[test]
fn spmm_max_shares_its_gradient_among_ties() {
    let mut source = Source(6);
    for (csr, [_, width]) in cases(&mut source).into_iter().filter(|case| case.1[0] == 1) {
        let ([rows, columns], pattern) = (csr.shape(), Pattern::from(csr.clone()));
        let (x, g) = (
            source.operand(&[columns, width], DType::F64),
            source.quarters(&[rows, width], DType::F64),
        );
        let (xs, gs) = (values(&x), values(&g));
        let (mut max, mut terms) = (vec![0.0; gs.len()], vec![vec![]; xs.len()]);
        for (i, span) in csr.spans().enumerate() {
            for c in 0..width {
                let sources = csr.indices()[span.clone()].iter().map(|&j| j as usize * width + c);
                let at = i * width + c;
                max[at] = sources.clone().map(|j| xs[j]).reduce(f64::max).unwrap_or(0.0);
                let ties: Vec<usize> = sources.filter(|&j| xs[j] == max[at]).collect();
                ties.iter().for_each(|&j| terms[j].push(gs[at] / ties.len() as f64));
            }
        }
        // The error of a running sum grows with the root of its length.
        let size = |terms: &Vec<f64>| {
            terms.iter().map(|t| t.abs()).sum::<f64>() * (terms.len() as f64).sqrt()
        };
        let scale = terms.iter().map(size).fold(0.0, f64::max);
        let expected: Vec<f64> = terms.into_iter().map(careful_sum).collect();
        on_every_target(|dtype| {
            dirty_allocator(max.len() * dtype.size());
            let result = spmm_max(&csr, &x.cast(dtype));
            assert_exact(&result, &max, "maximum");
            let gradient = spmm_max_gradient(&pattern, &x.cast(dtype), &result, &g.cast(dtype));
            assert_close(&gradient, &expected, scale, "gradient");
        });
    }
}

#[test]
fn spmm_max_keeps_nan_and_infinity() {
    let (csr, _) = Csr::from_coo([3, 3], &[0, 0, 1, 1, 2], &[0, 1, 1, 2, 2]).unwrap();
    on_every_target(|dtype| {
        let x = array(&[1.0, f64::NAN, f64::NEG_INFINITY], &[3, 1], dtype);
        assert_exact(&spmm_max(&csr, &x), &[f64::NAN, f64::NAN, f64::NEG_INFINITY], "maximum");
    });
}

#[test]
fn sddmm_takes_a_dot_product_for_each_entry_and_head() {
    let mut source = Source(7);
    for (csr, [heads, head_width]) in cases(&mut source) {
        let width = heads * head_width;
        on_every_target(|dtype| {
            let [a, b] = csr.shape().map(|rows| source.operand(&[rows, width], dtype));
            let (xs, ys, mut expected) = (values(&a), values(&b), vec![0.0; csr.entries() * heads]);
            for (entry, (i, j)) in entries(&csr).into_iter().enumerate() {
                for c in 0..width {
                    expected[entry * heads + c / head_width] +=
                        xs[i * width + c] * ys[j * width + c];
                }
            }
            let result = sddmm(&csr, &a, &b, heads);
            assert_eq!(result.shape(), [csr.entries(), heads]);
            assert_exact(&result, &expected, "sddmm");
        });
    }
}
