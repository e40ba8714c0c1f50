use std::sync::Arc;

use backedge_kernels::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

fn counting(shape: &[usize]) -> Array {
    Array::from_fn(shape, |i| i as i32)
}

/// The elements of `shape`, each read from `from` at the index that `source` turns its own into.
fn reindexed(from: &Array, shape: &[usize], source: impl Fn(&[usize]) -> Vec<usize>) -> Vec<i32> {
    let elements = from.to_vec::<i32>();
    let element = |flat: usize| {
        let digit = |axis: usize| flat / shape[axis + 1..].iter().product::<usize>() % shape[axis];
        let index = source(&(0..shape.len()).map(digit).collect::<Vec<_>>());
        elements[index.iter().zip(from.shape()).fold(0, |flat, (i, size)| flat * size + i)]
    };
    (0..shape.iter().product()).map(element).collect()
}

/// A random view of `x`, and the elements that it should have.
fn random_view(x: &Array, source: &mut Source) -> (Array, Vec<i32>) {
    let (mut shape, rank) = (x.shape().to_vec(), x.shape().len());
    let axis = source.below(rank);
    match source.below(4) {
        0 => {
            let mut axes: Vec<usize> = (0..rank).collect();
            (1..rank).for_each(|i| axes.swap(i, source.below(i + 1)));
            let shape: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
            let place = |axis| axes.iter().position(|&other| other == axis).unwrap();
            let undo = |index: &[usize]| (0..rank).map(|axis| index[place(axis)]).collect();
            (x.permute(&axes), reindexed(x, &shape, undo))
        }
        1 => {
            let start = source.below(shape[axis].min(3));
            shape[axis] = (shape[axis] - start).saturating_sub(source.below(2));
            let shift = |index: &[usize]| {
                (0..rank).map(|i| index[i] + if i == axis { start } else { 0 }).collect()
            };
            (x.narrow(axis, start, shape[axis]), reindexed(x, &shape, shift))
        }
        2 if x.len() < 2000 => {
            shape[axis] = if shape[axis] == 1 { 3 } else { shape[axis] };
            shape.insert(0, 2);
            let wrap = |index: &[usize]| (0..rank).map(|i| index[i + 1] % x.shape()[i]).collect();
            (x.expand(&shape), reindexed(x, &shape, wrap))
        }
        _ => {
            let (mut left, mut shape) = (x.len(), Vec::new());
            for size in [(); 4].map(|()| 1 + source.below(6)) {
                if left.is_multiple_of(size) {
                    shape.push(size);
                    left /= size;
                }
            }
            shape.insert(source.below(shape.len() + 1), left);
            (x.reshape(&shape), x.to_vec())
        }
    }
}

proptest! {
    #![proptest_config(repeatable(1000))]

    #[test]
    fn chains_of_views_pick_the_right_elements(shape in vec(1..7usize, 1..6), seed: u64) {
        let (mut x, mut source) = (counting(&shape), Source(seed));
        for _ in 0..5 {
            let (view, expected) = random_view(&x, &mut source);
            prop_assert_eq!(view.to_vec::<i32>(), expected);
            x = view;
        }
    }
}

#[test]
fn copies_cross_runs_and_tasks() {
    for [rows, columns] in [[3, 341], [32, 32], [5, 205], [127, 129], [128, 128], [5, 3277]] {
        let expected: Vec<i32> =
            (0..rows * columns).map(|i| (i % rows * columns + i / rows) as i32).collect();
        assert_eq!(counting(&[rows, columns]).t().to_vec::<i32>(), expected);
    }
}

#[test]
fn reshape_copies_only_when_strides_cannot_express_it() {
    let padded = counting(&[4, 8]).narrow(1, 1, 6);
    assert_eq!(padded.reshape(&[2, 2, 3, 2]).strides(), [16, 8, 2, 1]);
    assert!(padded.reshape(&[2, 2, 6]).reshape(&[4, 6]).is_same_view(&padded));
    assert_eq!(padded.reshape(&[24]).strides(), [1]);
    assert_eq!(Array::full(&[4, 6], 1.0, DType::F32).reshape(&[3, 8]).strides(), [0, 0]);
}

#[test]
fn memory_order_undoes_a_permutation() {
    let x = counting(&[2, 3, 4]);
    let permuted = x.permute(&[2, 0, 1]);
    assert!(!permuted.is_contiguous());
    assert!(permuted.permute(&permuted.memory_order()).is_same_view(&x));
}

#[test]
fn shapes_broadcast_as_in_numpy() {
    assert_eq!(broadcast_shapes(&[3, 1], &[2, 1, 4]).unwrap()[..], [2, 3, 4]);
    assert_eq!(broadcast_shapes(&[], &[2]).unwrap()[..], [2]);
    assert_eq!(broadcast_shapes(&[1, 0], &[0, 1]).unwrap()[..], [0, 0]);
    assert_eq!(broadcast_shapes(&[2], &[3]), None);
    assert_eq!(broadcast_shapes(&[2], &[0]), None);
    assert!(broadcasts_to(&[3, 1], &[2, 3, 0]) && broadcasts_to(&[], &[2]));
    assert!(!broadcasts_to(&[3], &[1]) && !broadcasts_to(&[1, 3], &[3]));
    assert_eq!(with_rank(&[2, 3], 4)[..], [1, 1, 2, 3]);
    assert_eq!(with_rank(&[2, 3], 1)[..], [2, 3]);
}

#[test]
fn a_write_is_not_seen_through_other_views() {
    let original = counting(&[40]);
    let mut part = original.narrow(0, 2, 2);
    part.as_mut_slice::<i32>()[0] = -1;
    assert_eq!((part.to_vec::<i32>(), original.as_slice::<i32>()[2]), (vec![-1, 3], 2));

    let mut repeated = Array::full(&[3], 7.0, DType::I32);
    repeated.as_mut_slice::<i32>()[0] = 0;
    assert_eq!(repeated.to_vec::<i32>(), [0, 7, 7]);
}

#[test]
fn foreign_bytes_are_validated() {
    let owner = Arc::new((0..32).collect::<Vec<u8>>());
    let at = owner.as_ptr().align_offset(4);
    let view = |bytes, len, dtype| Array::read_only(owner.clone(), bytes, &[len], dtype);
    assert_eq!(view(at..at + 8, 2, DType::F32).unwrap().as_bytes(), &owner[at..at + 8]);
    assert_eq!(view(0..2, 2, DType::Bool).unwrap().to_vec::<bool>(), [false, true]);
    assert!(view(at + 1..at + 9, 2, DType::F32).is_none());
    assert!(view(at..at + 8, 3, DType::F32).is_none());
    assert!(view(30..34, 4, DType::U8).is_none());
    assert!(view(0..3, 3, DType::Bool).is_none());
    assert!(view(at..at, usize::MAX / 4 + 1, DType::F32).is_none());

    assert_eq!(Array::from_bytes(&[0, 1, 9], &[3], DType::Bool).unwrap().as_bytes(), [0, 1, 1]);
    assert!(Array::from_bytes(&[0; 7], &[2], DType::F32).is_none());
}

#[test]
fn unfilled_bools_are_valid() {
    dirty_allocator(1000);
    assert!(Array::unfilled(&[1000], DType::Bool).as_bytes().iter().all(|&byte| byte <= 1));
}

#[test]
fn large_transposes_are_copied_in_tiles() {
    on_every_set(|| {
        for [batch, rows, columns] in [[1, 128, 128], [1, 33, 1001], [1, 1001, 32], [5, 70, 95]] {
            let stored = Array::from_fn(&[batch, columns, rows + 2], |i| i as i32);
            let x = stored.narrow(2, 1, rows).permute(&[0, 2, 1]);
            let position = |i: usize| {
                let (matrix, row, column) = (i / (rows * columns), i / columns % rows, i % columns);
                ((matrix * columns + column) * (rows + 2) + row + 1) as i32
            };
            let expected: Vec<i32> = (0..x.len()).map(position).collect();
            assert_eq!(x.to_vec::<i32>(), expected);
            assert_eq!(x.cast(DType::F64).cast(DType::I32).to_vec::<i32>(), expected);
        }
    });
}

/// Rows either side of each width at which the copying loops change, over several tasks.
fn awkward_shapes() -> impl Iterator<Item = [usize; 3]> {
    [1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 33, 64, 65, 129, 513, 1100]
        .map(|width| [3, 5500 / width + 1, width])
        .into_iter()
}

/// One dtype of each size, on each instruction set.
fn on_every_word(mut check: impl FnMut(DType)) {
    on_every_set(|| {
        [DType::U8, DType::BF16, DType::F32, DType::I64].into_iter().for_each(&mut check)
    });
}

fn numbered(shape: [usize; 3], dtype: DType) -> Array {
    Array::from_fn(&shape, |i| (i % 251) as u8).cast(dtype)
}

fn tabulate(shape: &[usize], value: impl Fn([usize; 3]) -> usize) -> Vec<f64> {
    let at = |i: usize| [i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]];
    (0..shape.iter().product()).map(|i| value(at(i)) as f64).collect()
}

#[test]
fn copies_follow_any_strides() {
    on_every_word(|dtype| {
        for shape @ [batch, rows, width] in awkward_shapes() {
            let (x, padded) = (numbered(shape, dtype), numbered([batch, rows, 3 * width], dtype));
            let views = [
                (padded.narrow(2, 2 * width, width), 2 * width),
                (padded.slice(2, 1, width, 2), 1),
                (padded.slice(2, 0, width, 3), 0),
                (x.narrow(2, width - 1, 1).expand(&shape), width - 1),
                (x.narrow(1, 0, 1).expand(&shape), 0),
                (x.narrow(0, 0, 1).narrow(1, 0, 1).expand(&shape), 0),
                (x.permute(&[0, 2, 1]), 0),
                (x.permute(&[2, 1, 0]), 0),
                (x.permute(&[2, 0, 1]), 0),
                (x.permute(&[1, 0, 2]), 0),
            ];
            for (view, offset) in views {
                let place =
                    |at: [usize; 3]| (0..3).map(|i| at[i] * view.strides()[i]).sum::<usize>();
                let expected = tabulate(view.shape(), |at| (offset + place(at)) % 251);
                assert!(values(&view.copy()) == expected, "{view:?} by {:?}", view.strides());
                assert!(values(&view) == expected, "a cast of {view:?} by {:?}", view.strides());
            }
        }
    });
}

#[test]
fn flips_bands_and_windows_match_plain_loops() {
    on_every_word(|dtype| {
        for shape @ [_, rows, width] in awkward_shapes() {
            let x = numbered(shape, dtype);
            let own = |[i, j, k]: [usize; 3]| ((i * rows + j) * width + k) % 251;
            for axes in [&[0][..], &[1], &[2], &[0, 2], &[1, 2]] {
                let mirror = |at: [usize; 3], i| {
                    if axes.contains(&i) { shape[i] - 1 - at[i] } else { at[i] }
                };
                let expected = tabulate(&shape, |at| own([0, 1, 2].map(|i| mirror(at, i))));
                assert!(values(&flip(&x, axes)) == expected, "{x:?} flipped on {axes:?}");
            }
            for (lowest, highest) in [(isize::MIN, 0), (1, isize::MAX), (-2, 3), (1, 0)] {
                let is_kept = |at: [usize; 3]| {
                    (lowest..=highest).contains(&(at[2] as isize - at[1] as isize))
                };
                let expected = tabulate(&shape, |at| if is_kept(at) { own(at) } else { 0 });
                assert!(values(&band(x.clone(), lowest, highest)) == expected, "a band of {x:?}");
                assert!(values(&band(x.copy(), lowest, highest)) == expected, "in place in {x:?}");
            }
            for step in [1, 3] {
                let slices = [Slice { axis: 2, start: 1, len: width, step }].into();
                let whole =
                    Array::full(&[4, rows, step * width + 1], 255.0, dtype).copy().narrow(0, 1, 3);
                let found = overwrite(whole, &Window { slices, diagonal: false }, &x);
                let expected = tabulate(found.shape(), |[i, j, k]| match k.checked_sub(1) {
                    Some(k) if k % step == 0 => own([i, j, k / step]),
                    _ => 255,
                });
                assert!(values(&found) == expected, "{x:?} written in steps of {step}");
            }
        }
    });
}
