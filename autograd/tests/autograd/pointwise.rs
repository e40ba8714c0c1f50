//! Pointwise ops at kinks, at limits, and beside numbers.

use backedge_autograd::{DType, Pointwise, Tensor, check::Samples, grad};

use crate::{assert_close, tracked};

/// The first `orders` derivatives of a pointwise function.
fn derivatives(y: Tensor, x: &Tensor, orders: usize) -> Vec<Tensor> {
    let next = |y: &Tensor| grad(&y.sum(..), [x]).into_iter().next();
    std::iter::successors(Some(y), next).skip(1).take(orders).collect()
}

#[test]
fn bounded_slopes_stay_finite_to_third_order_however_far_out() {
    let ops = "tanh sigmoid log_sigmoid softplus softsign silu gelu gelu_tanh mish elu celu selu \
               scaled_elu hardswish hardsigmoid erf erfc atan asinh sin cos";
    let samples = Samples::built_in(0);
    for op in ops.split_whitespace() {
        let sample = samples.list().iter().find(|sample| sample.name == op).unwrap();
        for (dtype, far) in [(DType::F64, 1e200), (DType::F32, 1e30), (DType::F16, 6e4)] {
            let x = tracked(Tensor::from([-far, -800.0, -95.0, 0.0, 95.0, 800.0, far]).cast(dtype));
            for slope in derivatives(sample.call(std::slice::from_ref(&x)), &x, 3) {
                let slopes = slope.to_vec::<f64>();
                assert!(slopes.iter().all(|x| x.is_finite()), "{op} in {dtype}: {slopes:?}");
            }
        }
    }
}

#[test]
fn smooth_functions_built_on_magnitudes_curve_at_zero() {
    let x = tracked([0.0]);
    let curvature = |y| derivatives(y, &x, 2).remove(1);
    assert_close(&curvature((&x).softplus()), &[0.25], 1e-15);
    assert_close(&curvature((&x).logaddexp(0.0)), &[0.25], 1e-15);
    assert_close(&curvature((&x).gelu()), &[(2.0 / std::f64::consts::PI).sqrt()], 1e-15);
    assert_close(&curvature((&x).mish()), &[0.64], 1e-15);
    assert_close(&curvature((&x).hypot(2.0)), &[0.5], 1e-15);
}

#[test]
fn powers_have_their_limits_at_zero() {
    let x = tracked([0.0]);
    for y in [(&x).powf(2.0), (&x).pow(2.0), (&x).powi(2)] {
        let slopes = Tensor::cat(&derivatives(y, &x, 4), 0);
        assert_close(&slopes, &[0.0, 2.0, 0.0, 0.0], 0.0);
    }
    // The slope in the base is zero at this exponent, but not near it.
    let (base, exponent) = (tracked([4.0]), tracked([0.0]));
    let [slope] = grad(&(&base).pow(&exponent), [&base]);
    assert_close(&grad(&slope, [&exponent])[0], &[0.25], 1e-15);
}

#[test]
fn singular_points_give_no_nan() {
    let slopes = |at: f64, function: fn(&Tensor, &Tensor) -> Tensor| {
        let (a, b) = (tracked([at]), tracked([at]));
        Tensor::cat(&grad(&function(&a, &b), [&a, &b]), 0)
    };
    assert_close(&slopes(0.0, |a, b| a.hypot(b)), &[0.0; 2], 0.0);
    assert_close(&slopes(0.0, |a, b| a.atan2(b)), &[0.0; 2], 0.0);
    assert_close(&slopes(0.0, |a, b| a.xlogy(b)), &[0.0; 2], 0.0);
    assert_close(&slopes(f64::NEG_INFINITY, |a, b| a.logaddexp(b)), &[0.5; 2], 0.0);
}

#[test]
fn flat_pieces_stop_an_infinite_gradient() {
    let x = tracked([-0.5]);
    for flat in [(&x).clamp_min(0.0), (&x).relu6(), (&x).ceil(), x.masked_fill(&x.lt(0), 0)] {
        assert_close(&grad(&flat.sqrt(), [&x])[0], &[0.0], 0.0);
    }
}

#[test]
fn integers_compare_exactly_with_numbers() {
    let big = 1i64 << 53;
    let x = Tensor::from([i64::MIN, -1, 0, big, big + 1, i64::MAX]);
    let count = |holds: Tensor| holds.to_vec::<u8>().iter().sum::<u8>();
    assert_eq!([count(x.gt(big as f64)), count(x.eq(big + 1)), count(x.eq(0.5))], [2, 1, 0]);
    assert_eq!([x.lt(-0.5), x.le(-0.5), x.gt(-0.5), x.ge(-0.5)].map(count), [2, 2, 4, 4]);
    assert_eq!([x.lt(i64::MAX as f64), x.ge(f64::NAN), x.ne(f64::NAN)].map(count), [6, 0, 6]);
    let bytes = Tensor::from([0u8, 255]);
    assert_eq!(
        [bytes.gt(-1), bytes.lt(256), bytes.eq(511), bytes.ge(254.5)].map(count),
        [2, 2, 0, 1]
    );
}

#[test]
fn integers_compute_with_whole_numbers() {
    let x = Tensor::from([-7, 0, 5]);
    assert_eq!((1.0 - 2.0 * &x + 3.0).to_vec::<i32>(), [18, 4, -6]);
    assert_eq!((&x).clamp(-1.0, 2.0).to_vec::<i32>(), [-1, 0, 2]);
    assert_eq!((-&x).remainder(3).dtype(), DType::I32);
    assert_eq!(
        [x.gt(0).select(1, 0).dtype(), x.gt(0).select(1.0, 0).dtype()],
        [DType::I64, DType::F32]
    );
}

#[test]
#[should_panic(expected = "maximum: 0.5 is not a value of i64")]
fn a_fraction_is_not_truncated_to_suit_integers() {
    Tensor::arange(2).maximum(0.5);
}

#[test]
#[should_panic(expected = "clamp_min")]
fn a_bound_does_not_wrap() {
    Tensor::from([1u8]).clamp_min(300.0);
}

#[test]
fn a_number_is_not_rounded_to_half_precision() {
    let x = tracked(Tensor::from([32768.0]).cast(DType::F16));
    let y = &x / 131_072.0;
    assert_eq!((y.dtype(), y.item()), (DType::F16, 0.25));
    assert_eq!(grad(&y, [&x])[0].item(), 1.0 / 131_072.0);
    let y = 131_072.0 / &x;
    assert_eq!((y.dtype(), y.item()), (DType::F16, 4.0));
}

#[test]
fn logic_has_operators() {
    let (a, b) = (Tensor::from([[false], [true]]), Tensor::from([false, true]));
    let mut implies = !&a;
    implies |= &b;
    assert_eq!(implies.to_vec::<bool>(), [true, true, false, true]);
    assert_eq!(((&a & &b) ^ b).to_vec::<bool>(), [false, true, false, false]);
}

#[test]
fn the_slope_of_lerp_does_not_overflow_in_f16() {
    let [start, end, weight] = [-40_000.0, 40_000.0, 0.5].map(|x| Tensor::full(&[], x, DType::F16));
    let weight = weight.requires_grad();
    let gradients = (start.lerp(end, &weight) * 0.25).backward();
    assert_eq!(gradients.get(&weight).unwrap().item(), 20_000.0);
}
