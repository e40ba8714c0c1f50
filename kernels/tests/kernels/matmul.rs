use backedge_kernels::{Array, DType, Equation, EquationError, cross, matmul, matmul_shape};
use proptest::prelude::*;

use crate::support::*;

fn product(a: &Array, b: &Array) -> Vec<f64> {
    let (&[rows, depth], columns) = (a.shape(), b.shape()[1]) else { unreachable!() };
    let (a, b, mut out) = (values(a), values(b), vec![0.0; rows * columns]);
    for (i, k) in (0..rows).flat_map(|i| (0..depth).map(move |k| (i, k))) {
        for (sum, b) in out[i * columns..][..columns].iter_mut().zip(&b[k * columns..]) {
            *sum += a[i * depth + k] * b;
        }
    }
    out
}

fn check(a: &Array, b: &Array, product: &[f64], addend: Option<Array>) {
    let shape = [a.shape()[0], b.shape()[1]];
    let case = format!("{a:?} {:?} by {b:?} {:?} onto {addend:?}", a.strides(), b.strides());
    let expected: Vec<f64> =
        start_values(&addend, &shape).iter().zip(product).map(|(x, y)| x + y).collect();
    let result = matmul(a, b, addend);
    assert_eq!((result.shape(), result.dtype()), (&shape[..], a.dtype()));
    assert_exact(&result, &expected, &case);
}

proptest! {
    #![proptest_config(repeatable(300))]

    #[test]
    fn every_tile_shape(rows in 0..26usize, depth in 0..20usize, columns in 0..135usize, seed: u64) {
        let mut source = Source(seed);
        let mut run = |dtype| {
            let [a, b] = [[rows, depth], [depth, columns]].map(|shape| source.operand(&shape, dtype));
            check(&a, &b, &product(&a, &b), source.addend([rows, columns], dtype));
        };
        on_every_target(&mut run);
        [DType::F16, DType::BF16].into_iter().for_each(run);
    }
}

#[test]
fn tall_halves_go_in_blocks_and_are_rounded_once() {
    let mut source = Source(7);
    // Blocks of the usual length would leave one row of the first, and three steps of the last.
    for [rows, depth, columns] in [[31_969, 27, 10], [27, 30_001, 10], [4, 147_747, 4]] {
        let [a, b] =
            [[rows, depth], [depth, columns]].map(|shape| source.quarters(&shape, DType::F32));
        let product = product(&a, &b);
        for dtype in [DType::F16, DType::BF16] {
            let (a, b) = (a.cast(dtype), b.cast(dtype));
            for addend in source.addends([rows, columns], dtype) {
                check(&a, &b, &product, addend);
            }
            on_every_set(|| check(&a.t().contiguous().t(), &b, &product, None));
        }
    }
}

#[test]
fn every_pair_of_layouts_with_every_addend() {
    let mut source = Source(1);
    on_every_target(|dtype| {
        for [rows, depth, columns] in
            [[9, 5, 19], [1, 3, 4], [4, 1, 3], [3, 1, 259], [3, 4, 1], [9, 0, 19]]
        {
            for (left, right) in LAYOUTS.into_iter().flat_map(|a| LAYOUTS.map(|b| (a, b))) {
                let a = left.of(&source.quarters(&[rows, depth], dtype));
                let b = right.of(&source.quarters(&[depth, columns], dtype));
                for addend in source.addends([rows, columns], dtype) {
                    check(&a, &b, &product(&a, &b), addend);
                }
            }
        }
    });
}

#[test]
fn either_side_of_every_block_and_split() {
    let row_blocks = [48, 49, 95, 96, 97, 193, 263, 264, 265, 529].map(|rows| [rows, 260, 48]);
    let column_blocks = [[7, 70, 1024], [7, 70, 1025], [7, 300, 65], [50, 257, 257], [50, 9, 2049]];
    let packing_steps = [127, 128, 129, 192, 193, 384, 385].map(|depth| [3, depth, 256]);
    let splits = [[25, 511, 40], [25, 512, 40], [25, 1031, 257], [9, 20_001, 17], [265, 600, 5]];
    let (tall, deep) =
        ([[16_393, 1, 2], [7000, 20, 140]], [[2, 6145, 16], [1, 24_577, 1], [200, 1100, 70]]);
    let wide = [[77, 510, 1030], [30, 300, 520], [3, 1025, 1025]];
    let mut source = Source(2);
    for &[rows, depth, columns] in
        [&row_blocks[..], &column_blocks, &packing_steps, &splits, &tall, &deep, &wide]
            .concat()
            .iter()
    {
        let [a, b] = [[rows, depth], [depth, columns]].map(|s| source.quarters(&s, DType::F32));
        let product = product(&a, &b);
        on_every_target(|dtype| {
            use Layout::*;
            for (left, right) in [
                (Contiguous, Padded),
                (Padded, Transposed),
                (Transposed, Contiguous),
                (Transposed, Transposed),
                (Strided, Strided),
            ] {
                let addend = source.addend([rows, columns], dtype);
                check(&left.of(&a.cast(dtype)), &right.of(&b.cast(dtype)), &product, addend);
            }
        });
    }
}

/// Quarters, of which about `share` are kept.
fn mostly_zeros(shape: &[usize], share: f64, source: &mut Source) -> Array {
    let all = values(&source.quarters(shape, DType::F32));
    Array::from_fn(shape, |i| if source.unit() < share { all[i] } else { 0.0 })
}

#[test]
fn zeros_are_skipped_in_either_operand() {
    let mut source = Source(8);
    let left = [[64, 257, 128], [97, 65, 333], [1001, 32, 127], [65, 700, 256], [120, 2100, 61]];
    // With AVX2 these take wider panels: whole ones, ragged ones, and some in a last block.
    let wider = [[200, 140, 80], [200, 110, 100], [64, 170, 208], [200, 300, 460]];
    let right = [[61, 2100, 120], [128, 257, 64]];
    let cases = left.into_iter().chain(wider).map(|sizes| (sizes, [0.2, 1.0]));
    for ([rows, depth, columns], shares) in cases.chain(right.map(|sizes| (sizes, [1.0, 0.1]))) {
        let a = mostly_zeros(&[rows, depth], shares[0], &mut source);
        let b = mostly_zeros(&[depth, columns], shares[1], &mut source);
        let product = product(&a, &b);
        let mut run = |dtype| {
            use Layout::*;
            for (left, right) in [
                (Padded, Transposed),
                (Contiguous, Strided),
                (Transposed, Padded),
                (Transposed, Transposed),
            ] {
                let addend = source.addend([rows, columns], dtype);
                let addend = addend.filter(|_| shares[1] == 1.0);
                check(&left.of(&a.cast(dtype)), &right.of(&b.cast(dtype)), &product, addend);
            }
        };
        on_every_target(&mut run);
        run(DType::F16);
    }
}

#[test]
fn a_long_half_precision_sum_skips_zeros_on_the_right() {
    let (mut source, [rows, depth, columns]) = (Source(10), [70, 7000, 90]);
    let a = source.quarters(&[depth, rows], DType::F32).t();
    let b = mostly_zeros(&[depth, columns], 0.1, &mut source);
    let product = product(&a, &b);
    for dtype in [DType::F16, DType::BF16] {
        for addend in source.addends([rows, columns], dtype) {
            check(&a.cast(dtype), &b.cast(dtype), &product, addend);
        }
    }
}

#[test]
fn a_skipped_zero_times_infinity_is_still_nan() {
    for sizes in [[130, 200, 128], [130, 201, 100]] {
        check_zero_times_infinity(sizes);
    }
}

fn check_zero_times_infinity([rows, depth, columns]: [usize; 3]) {
    let mut source = Source(9);
    let mut a = mostly_zeros(&[rows, depth], 0.1, &mut source);
    a.as_mut_slice()[70] = f64::NAN;
    for (place, odd) in [(0, f64::INFINITY), (depth * columns - 1, f64::NAN)] {
        let mut b = source.quarters(&[depth, columns], DType::F64);
        b.as_mut_slice()[place] = odd;
        let (forwards, backwards) = (product(&a, &b), product(&b.t(), &a.t()));
        on_every_target(|dtype| {
            let (a, b) = (a.cast(dtype), b.cast(dtype));
            check(&a, &b, &forwards, None);
            check(&b.t(), &a.t(), &backwards, None);
        });
    }
}

#[test]
fn only_an_unshared_addend_is_overwritten() {
    let mut source = Source(3);
    for depth in [8, 5000] {
        let [a, b, addend] =
            [[20, depth], [depth, 20], [20, 20]].map(|s| source.quarters(&s, DType::F32));
        let (place, before) = (address(&addend), values(&addend));
        assert_ne!(address(&matmul(&a, &b, Some(addend.clone()))), place);
        assert_eq!(values(&addend), before);
        assert_eq!(address(&matmul(&a, &b, Some(addend))), place);
    }
    let square = source.quarters(&[20, 20], DType::F32);
    check(&square, &square, &product(&square, &square), Some(square.clone()));
}

#[test]
fn one_row_or_column_either_side_of_every_block_and_split() {
    let mut source = Source(4);
    for [long, depth] in [[1, 70], [1, 40_001], [7, 9], [5, 9001], [2049, 17], [5001, 3], [70, 700]]
    {
        for shapes in [[[long, depth], [depth, 1]], [[1, depth], [depth, long]]] {
            let [a, b] = shapes.map(|shape| source.quarters(&shape, DType::F32));
            let product = product(&a, &b);
            on_every_target(|dtype| {
                use Layout::*;
                let layouts = [Contiguous, Transposed, Padded, Strided];
                for (left, right) in layouts.into_iter().flat_map(|a| layouts.map(|b| (a, b))) {
                    let addend = source.addend([shapes[0][0], shapes[1][1]], dtype);
                    check(&left.of(&a.cast(dtype)), &right.of(&b.cast(dtype)), &product, addend);
                }
            });
        }
    }
}

#[test]
fn a_batch_is_its_matrices_one_by_one() {
    let mut source = Source(5);
    let batches = [[[2, 3], [2, 3]], [[4, 1], [1, 3]], [[1, 1], [90, 4]], [[0, 2], [1, 2]]];
    let sizes = [
        [3, 3, 3],
        [4, 4, 2],
        [2, 1, 4],
        [1, 2, 1],
        [2, 1, 300],
        [8, 8, 8],
        [3, 5, 1],
        [1, 5, 3],
        [1, 9, 1],
        [2, 0, 2],
        [9, 4, 70],
        [20, 1100, 20],
    ];
    for (pair, [rows, depth, columns]) in batches.into_iter().flat_map(|b| sizes.map(|s| (b, s))) {
        if depth > 1000 && pair[1][0] > 2 {
            continue;
        }
        on_every_target(|dtype| {
            let a = source.operand(&[pair[0][0], pair[0][1], rows, depth], dtype);
            let b = source.operand(&[pair[1][0], pair[1][1], depth, columns], dtype);
            let shape = matmul_shape(a.shape(), b.shape()).unwrap();
            let broadcast_axes = source.below(5);
            let addend = source.quarters(&shape[broadcast_axes..], dtype);
            let mut expected = start_values(&Some(addend.clone()), &shape);
            let matrix = |x: &Array, i: usize| {
                let size = &x.shape()[2..];
                let whole = x.expand(&[&shape[..2], size].concat());
                whole.narrow(0, i / shape[1], 1).narrow(1, i % shape[1], 1).reshape(size)
            };
            let products =
                (0..shape[0] * shape[1]).flat_map(|i| product(&matrix(&a, i), &matrix(&b, i)));
            expected.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
            let case =
                format!("{a:?} {:?} by {b:?} {:?} onto {addend:?}", a.strides(), b.strides());
            assert_exact(&matmul(&a, &b, Some(addend)), &expected, &case);
        });
    }
}

#[test]
fn bf16_sums_in_f32_at_odd_and_even_depths() {
    let mut source = Source(7);
    for [rows, depth, columns] in [[9, 9, 19], [2, 10, 2], [60, 601, 70], [7, 2048, 64]] {
        for (left, right) in LAYOUTS.into_iter().flat_map(|a| LAYOUTS.map(|b| (a, b))) {
            let a = left.of(&source.quarters(&[2, rows, depth], DType::BF16));
            let b = right.of(&source.quarters(&[depth, columns], DType::BF16));
            let expected = matmul(&a.cast(DType::F32), &b.cast(DType::F32), None).cast(DType::BF16);
            assert_eq!(values(&matmul(&a, &b, None)), values(&expected), "{left:?} by {right:?}");
        }
    }
}

#[test]
fn cross_products_across_tasks() {
    let mut source = Source(6);
    for shape in [[5000, 3, 1], [3, 3, 3001], [0, 3, 2], [2, 3, 0]] {
        on_every_target(|dtype| {
            let [a, b] = [0, 1].map(|_| source.operand(&shape, dtype));
            let (x, y, inner) = (values(&a), values(&b), shape[2]);
            let turn = |i: usize, by: usize| i - i % (3 * inner) + (i + by * inner) % (3 * inner);
            let element = |i| x[turn(i, 1)] * y[turn(i, 2)] - x[turn(i, 2)] * y[turn(i, 1)];
            assert_exact(&cross(&a, &b, 1), &Vec::from_iter((0..x.len()).map(element)), "cross");
        });
    }
}

#[test]
fn a_bad_equation_is_an_error() {
    use EquationError::*;
    let fault = |text, shapes: &[&[usize]]| Equation::parse(text, shapes).unwrap_err();
    for (text, character) in
        [("i1", '1'), ("i..", '.'), ("......", '.'), ("i->i->i", '-'), ("é", 'é')]
    {
        assert_eq!(fault(text, &[&[2]]), Unexpected(character));
    }
    assert_eq!(fault("i,j", &[&[2]]), Operands(2, 1));
    assert_eq!(fault("", &[]), Operands(1, 0));
    assert_eq!(fault("i,j", &[&[2], &[2, 2]]), Rank { operand: 1, rank: 2, letters: 1 });
    assert_eq!(fault("...ij", &[&[2]]), Rank { operand: 0, rank: 1, letters: 2 });
    assert_eq!(fault("i,i", &[&[2], &[3]]), Sizes("i".into(), 2, 3));
    assert_eq!(fault("ii", &[&[1, 3]]), Sizes("i".into(), 1, 3));
    assert_eq!(fault("ii", &[&[3, 1]]), Sizes("i".into(), 3, 1));
    assert_eq!(fault("...,...", &[&[0], &[4, 2]]), Sizes("...".into(), 0, 2));
    assert_eq!(fault("i->j", &[&[2]]), Unknown('j'));
    assert_eq!(fault("i->ii", &[&[2]]), Repeated('i'));
    assert_eq!(fault("i,j", &[&[1 << 40], &[1 << 40]]), TooLarge);
}
