//! Accuracy in units in the last place. In f64 the figure includes the error of `std` itself.

use backedge_kernels::{DType, InstructionSet, Unary, unary};

use crate::support::*;

fn sigmoid(x: f64) -> f64 {
    if x < 0.0 { x.exp() / (1.0 + x.exp()) } else { 1.0 / (1.0 + (-x).exp()) }
}

/// Every binade, the ranges where results vary, and the special values.
fn inputs(dtype: DType) -> Vec<f64> {
    let mut source = Source(1);
    let mut inputs = vec![0.0, 1.0, 5e-324, 1e-45, f64::MAX, f64::INFINITY, f64::NAN];
    inputs.extend([f64::MIN_POSITIVE, f32::MIN_POSITIVE.into(), f32::MAX.into()]);
    for _ in 0..20_000 {
        inputs.push(match dtype {
            DType::F32 => f32::from_bits(source.below(1 << 31) as u32).into(),
            _ => f64::from_bits((source.below(1 << 31) << 32 | source.below(1 << 32)) as u64),
        });
        inputs.extend([0.5, 2.0, 20.0, 110.0, 760.0].map(|reach| reach * source.unit()));
        inputs.push(1.0 + (source.unit() - 0.5) * 0.5f64.powi(source.below(53) as i32));
    }
    inputs.iter().flat_map(|&x| [x, -x]).collect()
}

fn last_places(got: f64, want: f64, dtype: DType) -> f64 {
    let (rounded, smallest) = match dtype {
        DType::F32 => (f64::from(want as f32), f64::from(f32::MIN_POSITIVE)),
        _ => (want, f64::MIN_POSITIVE),
    };
    if !(rounded.is_finite() && got.is_finite()) {
        let agrees = got == rounded || (got.is_nan() && want.is_nan());
        return if agrees { 0.0 } else { f64::INFINITY };
    }
    let binade = f64::from_bits(want.abs().max(smallest).to_bits() >> 52 << 52);
    (got - want).abs() / (binade * epsilon(dtype))
}

fn check(op: Unary, reference: fn(f64) -> f64, bound: f64) {
    on_every_target(|dtype| {
        let x = vector(&inputs(dtype)).cast(dtype);
        let results = values(&x).into_iter().zip(values(&unary(op, x)));
        let errors = results.map(|(x, got)| (last_places(got, reference(x), dtype), x));
        let (error, at) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let (name, set) = (op.name(), InstructionSet::current());
        // Shown by `--nocapture`.
        println!("{name} in {dtype} on {set:?}: {error:.2} units at {at:e}");
        assert!(error <= bound, "{name} is off by more than {bound} units");
    });
}

#[test]
fn exp_is_within_two_units() {
    check(Unary::Exp {}, f64::exp, 2.0);
}

#[test]
fn expm1_is_within_three_units() {
    check(Unary::Expm1 {}, f64::exp_m1, 3.0);
}

#[test]
fn log_is_within_three_units() {
    check(Unary::Log {}, f64::ln, 3.0);
}

#[test]
fn log1p_is_within_five_units() {
    check(Unary::Log1p {}, f64::ln_1p, 5.0);
}

#[test]
fn tanh_is_within_four_units() {
    check(Unary::Tanh {}, f64::tanh, 4.0);
}

#[test]
fn sigmoid_is_within_four_units() {
    check(Unary::Sigmoid {}, sigmoid, 4.0);
}
