use backedge_kernels::{Array, DType, concatenate, gather, scatter_add};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

const INDEX_TYPES: [DType; 4] = [DType::U8, DType::I32, DType::U32, DType::I64];

fn indices(source: &mut Source, count: usize, bound: usize) -> Array {
    let dtype = INDEX_TYPES[source.below(4)];
    source.layout().of(&Array::from_fn(&[count], |_| source.below(bound) as i64).cast(dtype))
}

#[test]
fn gather_reads_rows_of_a_transpose() {
    let x = Array::from_fn(&[3, 5], |i| i as i32).t();
    assert_eq!(gather(&x, &vector(&[4i64, 0])).to_vec::<i32>(), [4, 9, 14, 0, 5, 10]);
}

#[test]
fn gather_copies_rows() {
    let mut source = Source(1);
    let cases: [(&[usize], usize); 8] = [
        (&[0, 3], 0),
        (&[4, 0], 5),
        (&[9], 16_385),
        (&[9, 1], 7),
        (&[9, 2, 3], 9),
        (&[50, 128], 128),
        (&[50, 128], 129),
        (&[2, 16_385], 3),
    ];
    for dtype in [DType::Bool, DType::I64, DType::F16, DType::F32, DType::F64] {
        for ((shape, count), layout) in cases.into_iter().flat_map(|c| LAYOUTS.map(|l| (c, l))) {
            let x = layout.of(&source.quarters(shape, dtype));
            let picks = indices(&mut source, count, shape[0]);
            let (xs, width) = (values(&x), shape[1..].iter().product());
            let rows = values(&picks).into_iter().flat_map(|i| &xs[i as usize * width..][..width]);
            let result = gather(&x, &picks);
            assert_eq!(result.shape(), [&[count], &shape[1..]].concat());
            assert_exact(&result, &rows.copied().collect::<Vec<_>>(), &format!("{layout:?}"));
        }
    }
}

#[test]
fn scatter_add_sums_repeats_and_zeroes_the_rest() {
    let mut source = Source(2);
    let cases = [[0, 3, 0], [0, 30, 4], [5, 0, 2], [40, 1, 60], [90, 17, 30], [3 * HUB, 3, 2]];
    on_every_target(|dtype| {
        for [count, width, rows] in cases {
            for addend in source.addends([rows, width], dtype) {
                let x = source.operand(&[count, width], dtype);
                let targets = indices(&mut source, count, rows);
                let (at, mut expected) = (values(&targets), start_values(&addend, &[rows, width]));
                for (i, value) in values(&x).into_iter().enumerate() {
                    expected[at[i / width] as usize * width + i % width] += value;
                }
                dirty_allocator(expected.len() * dtype.size());
                assert_exact(&scatter_add(&x, &targets, rows, addend), &expected, "scatter_add");
            }
        }
    });
    let cube = Array::from_fn(&[2, 2, 1], |i| i as f32);
    let sums = scatter_add(&cube, &vector(&[1u32, 1]), 2, Some(vector(&[10.0f32])));
    assert_eq!((sums.shape(), values(&sums)), (&[2, 2, 1][..], vec![10.0, 10.0, 12.0, 14.0]));
}

fn check_concatenate(outer: usize, lengths: &[usize], inner: usize, source: &mut Source) {
    let dtype = [DType::U8, DType::BF16, DType::F32, DType::F64][source.below(4)];
    let parts: Vec<Array> =
        lengths.iter().map(|&n| source.operand(&[outer, n, inner], dtype)).collect();
    let (elements, mut expected) = (parts.iter().map(values).collect::<Vec<_>>(), vec![]);
    for row in 0..outer {
        for (part, len) in elements.iter().zip(lengths) {
            expected.extend(&part[row * len * inner..][..len * inner]);
        }
    }
    let joined = concatenate(&parts, 1);
    assert_eq!(joined.shape(), [outer, lengths.iter().sum(), inner]);
    assert_exact(&joined, &expected, "concatenate");
}

proptest! {
    #![proptest_config(repeatable(200))]

    #[test]
    fn concatenate_joins_any_parts(outer in 0..4usize, lengths in vec(0..5usize, 1..5), inner in 0..4usize, seed: u64) {
        check_concatenate(outer, &lengths, inner, &mut Source(seed));
    }
}

#[test]
fn concatenate_crosses_tasks_inside_and_between_parts() {
    check_concatenate(1, &[16_383, 1, 0, 20_000], 1, &mut Source(3));
    check_concatenate(1500, &[3, 1, 7], 3, &mut Source(4));
}
