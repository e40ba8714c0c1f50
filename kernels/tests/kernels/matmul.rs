use backedge_kernels::{Array, DType, matmul};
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
fn every_pair_of_layouts_with_every_addend() {
    let mut source = Source(1);
    on_every_target(|dtype| {
        for [rows, depth, columns] in [[9, 5, 19], [1, 3, 4], [4, 1, 3], [3, 4, 1], [9, 0, 19]] {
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
    let row_blocks = [95, 96, 97, 193, 263, 264, 265, 529].map(|rows| [rows, 60, 48]);
    let column_blocks = [255, 256, 257, 513].map(|columns| [7, 9, columns]);
    let packing_steps = [127, 128, 129, 192, 193, 384, 385].map(|depth| [3, depth, 256]);
    let splits = [[25, 511, 40], [25, 512, 40], [25, 1031, 257], [9, 20_001, 17], [265, 600, 5]];
    let (tall, deep) = ([[16_393, 1, 2], [7000, 20, 140]], [[1, 6145, 16], [1, 24_577, 1]]);
    let mut source = Source(2);
    for &[rows, depth, columns] in
        [&row_blocks[..], &column_blocks, &packing_steps, &splits, &tall, &deep].concat().iter()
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
