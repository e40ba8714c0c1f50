pub mod plain;

use std::sync::Arc;

use backedge_kernels::formulas::unary::Reads;
use backedge_kernels::*;

use self::plain::{binary_reference, unary_reference};
use crate::support::*;

/// Either side of a mask word, a run and a task.
const LONG: [usize; 9] = [63, 64, 65, 1023, 1024, 1025, 16383, 16384, 16385];
const SPECIAL: [f64; 7] = [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

fn check_unary(op: Unary, x: Array, g: Array) {
    let (xs, gs, y) = (values(&x), values(&g), unary(op, x.clone()));
    let expected: Vec<f64> = xs.iter().map(|&x| unary_reference(op, x)[0]).collect();
    assert_eq!((y.shape(), y.dtype()), (x.shape(), x.dtype()));
    assert_close(&y, &expected, 0.0, op.name());
    let expected: Vec<f64> =
        xs.iter().zip(gs).map(|(&x, g)| g * unary_reference(op, x)[1]).collect();
    let read = match op.reads() {
        Reads::Nothing => Array::full(x.shape(), f64::NAN, x.dtype()),
        Reads::Sign => {
            array(&xs.iter().map(|&x| f64::from(x > 0.0)).collect::<Vec<_>>(), x.shape(), x.dtype())
        }
        Reads::Input | Reads::Gate => x,
        Reads::Output => y,
    };
    assert_close(&unary_gradient(op, g, read), &expected, 1.0, &format!("gradient of {op:?}"));
}

#[test]
fn unary_values_and_gradients() {
    let mut source = Source(1);
    let powers = [-3, -1, 0, 1, 2, 6].map(|exponent| (Unary::Powi { exponent }, 0.5..2.0));
    on_every_target(|dtype| {
        for (op, range) in Unary::SAMPLES.iter().chain(&powers) {
            let shapes = WIDTHS.map(|width| vec![width]).into_iter().chain([vec![], vec![33, 35]]);
            for shape in shapes {
                let x = source.layout().of(&source.reals(&shape, range.clone(), dtype));
                check_unary(*op, x, source.operand(&shape, dtype));
            }
        }
    });
}

#[test]
fn unary_special_values() {
    on_every_target(|dtype| {
        for &(op, _) in Unary::SAMPLES {
            let expected = SPECIAL.map(|x| unary_reference(op, x)[0]);
            assert_close(&unary(op, vector(&SPECIAL).cast(dtype)), &expected, 0.0, op.name());
        }
        for op in [Unary::Abs {}, Unary::Relu {}, Unary::LeakyRelu { negative_slope: 0.25 }] {
            check_unary(op, array(&[0.0, -0.0], &[2], dtype), Array::full(&[2], 1.0, dtype));
            assert_eq!(unary_slope(op, 0.0), unary_reference(op, 0.0)[1]);
        }
    });
}

#[test]
fn halves_are_computed_in_f32_and_rounded_once() {
    for dtype in [DType::F16, DType::BF16] {
        for (op, range) in Unary::SAMPLES {
            let x = Source(2).reals(&[1100], range.clone(), dtype);
            let expected = values(&unary(*op, x.cast(DType::F32)));
            assert_exact(&unary(*op, x.clone()), &expected, op.name());
            assert_exact(&unary(*op, x), &expected, "in place");
        }
    }
}

/// Whether the result is the true one, rounded.
fn is_exact(op: Binary) -> bool {
    use Binary::*;
    !matches!(op, Pow | Atan2 | Hypot | Logaddexp | Xlogy)
}

#[track_caller]
fn assert_binary(op: Binary, found: &Array, expected: &[f64]) {
    match op {
        _ if is_exact(op) => assert_exact(found, expected, op.name()),
        // A sum of terms of either sign.
        Binary::Logaddexp => assert_close(found, expected, 1.0, op.name()),
        _ => assert_close(found, expected, 0.0, op.name()),
    }
}

#[test]
fn binary_values_and_gradients_broadcast() {
    let mut source = Source(3);
    let shapes: [[&[usize]; 2]; 9] = [
        [&[], &[]],
        [&[17], &[]],
        [&[0, 3], &[3]],
        [&[5, 1], &[1, 7]],
        [&[2, 1, 3, 1, 2], &[4, 1, 5, 2]],
        [&[31, 33], &[31, 33]],
        [&[32], &[32, 32]],
        [&[5, 205], &[5, 1]],
        [&[5, 3277], &[3277]],
    ];
    on_every_target(|dtype| {
        for ((op, range), shapes) in Binary::SAMPLES.iter().flat_map(|op| shapes.map(|s| (op, s))) {
            let op = *op;
            let [a, b] = shapes.map(|shape| match is_exact(op) {
                true => source.operand(shape, dtype),
                false => source.layout().of(&source.reals(shape, range.clone(), dtype)),
            });
            let shape = broadcast_shapes(a.shape(), b.shape()).unwrap();
            let g = source.operand(&shape, dtype);
            let [xs, ys, gs] = [&a, &b, &g].map(|x| values(&x.expand(&shape)));
            let expected = |part: usize| -> Vec<f64> {
                let factor = |i: usize| if part == 0 { 1.0 } else { gs[i] };
                (0..gs.len())
                    .map(|i| factor(i) * binary_reference(op, xs[i], ys[i])[part])
                    .collect()
            };
            for (part, side) in [(1, Side::Left), (2, Side::Right)] {
                let unread = Array::full(&[], f64::NAN, dtype);
                let [a, b] = [0, 1].map(|i| if op.reads(side)[i] { [&a, &b][i] } else { &unread });
                let gradient = binary_gradient(op, side, g.clone(), a.clone(), b.clone());
                assert_close(&gradient, &expected(part), 0.0, &format!("{op:?} {side:?}"));
            }
            let result = binary(op, a, b);
            assert_eq!(result.shape(), &shape[..]);
            assert_binary(op, &result, &expected(0));
        }
    });
}

fn all_pairs<T: Copy, R>(samples: &[T], value: impl Fn(T, T) -> R) -> Vec<R> {
    samples
        .iter()
        .flat_map(|&a| samples.iter().map(move |&b| (a, b)))
        .map(|(a, b)| value(a, b))
        .collect()
}

/// A column and a row, which broadcast to [`all_pairs`].
fn crossed(x: &Array) -> (Array, Array) {
    (x.reshape(&[x.len(), 1]), x.clone())
}

fn check_comparisons<T: Element>(samples: &[T]) {
    let (a, b) = crossed(&vector(samples));
    let check = |relation, holds: fn(T, T) -> bool| {
        let result = compare(relation, a.clone(), b.clone());
        assert_eq!(result.to_vec::<bool>(), all_pairs(samples, holds), "{relation:?} of {b:?}");
        let chosen = select(result, a.clone(), b.clone()).to_vec::<T>();
        let expected = all_pairs(samples, |a, b| if holds(a, b) { a } else { b });
        assert_eq!(format!("{chosen:?}"), format!("{expected:?}"));
    };
    check(Comparison::Equal, |a, b| a == b);
    check(Comparison::NotEqual, |a, b| a != b);
    check(Comparison::Less, |a, b| a < b);
    check(Comparison::LessOrEqual, |a, b| a <= b);
}

#[test]
fn special_values_combine_compare_and_select() {
    on_every_target(|dtype| {
        for &(op, _) in Binary::SAMPLES {
            let (a, b) = crossed(&vector(&SPECIAL).cast(dtype));
            let expected = all_pairs(&SPECIAL, |a, b| binary_reference(op, a, b)[0]);
            assert_binary(op, &binary(op, a, b), &expected);
        }
        check_comparisons(&SPECIAL);
        check_comparisons(&SPECIAL.map(|x| x as f32));
        check_comparisons(&SPECIAL.map(f16::from_f64));
        check_comparisons(&SPECIAL.map(bf16::from_f64));
    });
    check_comparisons(&[false, true]);
}

#[test]
fn integers_wrap_and_compare_exactly() {
    on_every_set(|| {
        macro_rules! check {
        ($($T:ty),*) => {$({
            let samples = [<$T>::MIN, 0, 1, 7, <$T>::MAX - 1, <$T>::MAX];
            let (a, b) = crossed(&vector(&samples));
            let result = |op| binary(op, a.clone(), b.clone()).to_vec::<$T>();
            assert_eq!(result(Binary::Add), all_pairs(&samples, <$T>::wrapping_add));
            assert_eq!(result(Binary::Sub), all_pairs(&samples, <$T>::wrapping_sub));
            assert_eq!(result(Binary::Mul), all_pairs(&samples, <$T>::wrapping_mul));
            assert_eq!(result(Binary::Maximum), all_pairs(&samples, <$T>::max));
            assert_eq!(result(Binary::Minimum), all_pairs(&samples, <$T>::min));
            let rest = |a: $T, b| a.checked_rem(b).unwrap_or(0);
            assert_eq!(result(Binary::Fmod), all_pairs(&samples, rest));
            let result = |op| unary(op, b.clone()).to_vec::<$T>();
            assert_eq!(result(Unary::Neg {}), samples.map(<$T>::wrapping_neg));
            assert_eq!(result(Unary::Abs {}), samples.map(|x| x.abs_diff(0) as $T));
            assert_eq!(result(Unary::Clamp { min: 1.0, max: 9.0 }), samples.map(|x| x.clamp(1, 9)));
            assert_eq!(result(Unary::ClampMin { min: -1e18 }), samples.map(|x| {
                i128::from(x).max(-(10i128.pow(18))) as $T
            }));
            check_comparisons(&samples);
        })*};
    }
        check!(u8, i32, u32, i64);
    });
}

#[test]
fn a_sole_holder_is_overwritten_on_either_side() {
    for dtype in [DType::U8, DType::I64, DType::F16, DType::F32, DType::F64] {
        for (len, reused) in [(3, 0), (3, 1), (16385, 0), (16385, 1)] {
            let operands = [5.0, 2.0].map(|value| array(&vec![value; len], &[len], dtype));
            let (place, kept) = (address(&operands[reused]), operands[1 - reused].clone());
            let [a, b] = operands;
            let difference = binary(Binary::Sub, a, b);
            assert_eq!(address(&difference), place);
            assert_exact(&difference, &vec![3.0; len], "the result");
            assert_exact(&kept, &vec![[2.0, 5.0][reused]; len], "the shared operand");
        }
    }
    let flags = || vector(&[true, false]);
    assert_eq!(
        compare(Comparison::Less, vector(&[false; 2]), flags()).to_vec::<bool>(),
        [true, false]
    );
    assert_eq!(select(flags(), vector(&[false]), vector(&[true])).to_vec::<bool>(), [false, true]);
}

#[test]
fn viewed_and_read_only_storage_is_left_alone() {
    let x = vector(&[-1.0f32, 2.0]);
    let view = x.narrow(0, 0, 1);
    assert_eq!(unary(Unary::Relu {}, x).to_vec::<f32>(), [0.0, 2.0]);
    assert_eq!(view.to_vec::<f32>(), [-1.0]);

    let owner = Arc::new(vec![3u8; 100]);
    let mapped = || Array::read_only(owner.clone(), 0..100, &[100], DType::U8).unwrap();
    assert_eq!(binary(Binary::Add, mapped(), mapped()).to_vec::<u8>(), [6; 100]);
    mapped().as_mut_slice::<u8>().fill(0);
    assert_eq!(*owner, [3; 100]);
}

#[test]
fn sign_masks_record_and_scale() {
    let mut source = Source(4);
    let mut check = |dtype| {
        for len in WIDTHS.into_iter().chain(LONG) {
            let [x, g] = [(); 2].map(|()| source.operand(&[len], dtype));
            let (xs, gs) = (values(&x), values(&g));
            let (y, mask) = unary_with_signs(Unary::Square {}, x);
            let (kept, open) = relu_by_mask(g.clone(), &mask, 2.0);
            let is_open = Vec::from_iter(xs.iter().zip(&gs).map(|(&x, &g)| x > 0.0 && g > 0.0));
            let doubled =
                is_open.iter().zip(&gs).map(|(&open, g)| if open { 2.0 * g } else { 0.0 });
            assert_exact(&kept, &Vec::from_iter(doubled), "kept");
            assert_eq!(bits(&open), is_open);
            assert_exact(&y, &xs.iter().map(|x| x * x).collect::<Vec<_>>(), "values");
            assert_eq!((mask.len(), mask.is_empty()), (len, len == 0));
            let scaled = xs.iter().zip(gs).map(|(&x, g)| g * if x > 0.0 { 2.0 } else { -0.5 });
            assert_exact(
                &scale_by_mask(g, &mask, 2.0, -0.5),
                &scaled.collect::<Vec<_>>(),
                "scaled",
            );
        }
        let (_, mask) = unary_with_signs(Unary::Relu {}, vector(&SPECIAL).cast(dtype));
        let kept = scale_by_mask(vector(&SPECIAL).cast(dtype), &mask, 1.0, 0.0);
        assert_exact(&kept, &[0.0, 0.0, 1.0, 0.0, f64::INFINITY, 0.0, 0.0], "cleared");
    };
    on_every_target(&mut check);
    check(DType::BF16);
}

#[test]
fn gates_record_where_the_slope_is_one() {
    on_every_target(|dtype| {
        let gates = Unary::SAMPLES.iter().filter(|(op, _)| op.reads() == Reads::Gate);
        for (&(op, _), len) in gates.flat_map(|gate| LONG.map(|len| (gate, len))) {
            let x = Source(5).operand(&[len], dtype);
            let open = Vec::from_iter(values(&x).iter().map(|&x| unary_reference(op, x)[1] == 1.0));
            assert_eq!(bits(&unary_with_signs(op, x).1), open, "{op:?}");
        }
    });
}

#[test]
fn transposed_operands_give_a_transposed_result_in_place() {
    let [a, b] = [1, 2].map(|seed| Source(seed).quarters(&[3, 1, 4, 5], DType::F32));
    let (place, order) = (address(&a), [3, 1, 0, 2]);
    let expected = binary(Binary::Sub, a.clone(), b.clone()).permute(&order);
    let [a, b] = [a, b].map(|x| x.permute(&order));
    let difference = binary(Binary::Sub, a, b);
    assert_eq!(values(&difference), values(&expected));
    assert_eq!(address(&difference.permute(&inverse_permutation(&order))), place);
}

#[test]
fn rows_and_columns_broadcast_at_every_width() {
    let mut source = Source(6);
    on_every_target(|dtype| {
        for width in [3, 8, 15, 16, 17, 40, 255, 256, 1001, 20_000] {
            let shape = [2, 20_000 / width + 1, width];
            let parts =
                [[2, shape[1], 1], [1, 1, width], [2, 1, width], [1, shape[1], 1], [1; 3], shape];
            for (part, layout) in parts.into_iter().zip(LAYOUTS.into_iter().cycle().skip(width % 7))
            {
                let (a, b) = (source.quarters(&shape, dtype), source.quarters(&part, dtype));
                let (padded, other) = (Layout::Padded.of(&a), layout.of(&b));
                for (a, b) in [(padded, b.clone()), (a.copy(), other), (a, b)] {
                    let pairs = values(&a).into_iter().zip(values(&b.expand(&shape)));
                    let expected = Vec::from_iter(pairs.map(|(a, b)| a - b));
                    assert_exact(&binary(Binary::Sub, a, b), &expected, &format!("{part:?}"));
                }
            }
        }
    });
}

#[test]
fn bool_results_leave_no_stale_bytes() {
    let x = Source(7).quarters(&[70, 300], DType::F32);
    let (flags, zero) = (x.cast(DType::Bool), Array::full(&[], 0.0, DType::F32));
    let kernels: [&dyn Fn() -> Array; 5] = [
        &|| x.cast(DType::Bool),
        &|| compare(Comparison::Less, x.clone(), zero.clone()),
        &|| xor(flags.clone(), flags.narrow(0, 0, 1)),
        &|| band(flags.clone(), -1, 9),
        &|| Array::full(x.shape(), 0.0, DType::Bool).copy(),
    ];
    for kernel in kernels {
        dirty_allocator(x.len());
        assert!(kernel().as_bytes().iter().all(|&byte| byte <= 1));
    }
}

#[test]
fn lerp_is_exact_at_both_ends() {
    on_every_target(|dtype| {
        let [start, end] = [1e9, 0.1].map(|value| Array::full(&[], value, dtype));
        let found = lerp(start, end, array(&[0.0, 1.0], &[2], dtype));
        assert_exact(&found, &[1e9, 0.1], "lerp");
    });
}
