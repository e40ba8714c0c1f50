//! The functions by way of `std` and `libm`. A new one does not compile until it is here.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LN_10};

use backedge_kernels::{Binary, Unary};

fn sigmoid(x: f64) -> f64 {
    if x < 0.0 { x.exp() / (1.0 + x.exp()) } else { 1.0 / (1.0 + (-x).exp()) }
}

fn softplus(x: f64) -> f64 {
    if x > 40.0 { x } else { x.exp().ln_1p() }
}

/// `e^(-rate x^2)`, corrected for the rounding of the square.
fn bell(x: f64, rate: f64) -> f64 {
    let x = x.clamp(-50.0, 50.0);
    (-rate * x * x).exp() * (1.0 - rate * x.mul_add(x, -x * x))
}

/// The normal distribution function, corrected for the rounding of `x / sqrt(2)`.
fn normal(x: f64) -> f64 {
    let (x, root) = (-x.clamp(-50.0, 50.0), FRAC_1_SQRT_2);
    let lost = x.mul_add(root, -x * root) + x * root * -root.mul_add(root, -0.5);
    0.5 * (libm::erfc(x * root) - lost * FRAC_2_SQRT_PI * bell(x, 0.5))
}

/// `x * gate` and its derivative, with their limits at infinity.
fn gated(x: f64, gate: f64, gate_slope: f64) -> [f64; 2] {
    let times_x = |factor: f64| if factor == 0.0 { 0.0 } else { x * factor };
    [times_x(gate), gate + times_x(gate_slope)]
}

/// The value and the derivative.
pub fn unary_reference(op: Unary, x: f64) -> [f64; 2] {
    use Unary::*;
    let sign = if x == 0.0 || x.is_nan() { 0.0 } else { x.signum() };
    let (logistic, complement) = (sigmoid(x) * sigmoid(-x), (1.0 - x) * (1.0 + x));
    let (selu_scale, selu_alpha) = (1.050_700_987_355_480_5, 1.673_263_242_354_377_2);
    let hardsigmoid = [(x + 3.0).clamp(0.0, 6.0) / 6.0, f64::from(x.abs() < 3.0) / 6.0];
    match op {
        Scale { factor } => [x * factor, factor],
        Shift { offset } => [x + offset, 1.0],
        Neg {} => [-x, -1.0],
        Abs {} => [x.abs(), sign],
        Square {} => [x * x, 2.0 * x],
        Powi { exponent: n } => [x.powi(n), f64::from(n) * x.powi(n - 1)],
        Powf { exponent } => [x.powf(exponent), exponent * x.powf(exponent - 1.0)],
        Recip {} => [x.recip(), -x.powi(-2)],
        Sqrt {} => [x.sqrt(), 0.5 * x.powf(-0.5)],
        Rsqrt {} => [x.sqrt().recip(), -0.5 * x.powf(-1.5)],
        Exp {} => [x.exp(), x.exp()],
        Expm1 {} => [x.exp_m1(), x.exp()],
        Exp2 {} => [x.exp2(), x.exp2() * LN_2],
        Log {} => [x.ln(), x.recip()],
        Log1p {} => [x.ln_1p(), (1.0 + x).recip()],
        Log2 {} => [x.log2(), (x * LN_2).recip()],
        Log10 {} => [x.log10(), (x * LN_10).recip()],
        Sin {} => [x.sin(), x.cos()],
        Cos {} => [x.cos(), -x.sin()],
        Tan {} => [x.tan(), x.cos().powi(-2)],
        Asin {} => [x.asin(), complement.powf(-0.5)],
        Acos {} => [x.acos(), -complement.powf(-0.5)],
        Atan {} => [x.atan(), (1.0 + x * x).recip()],
        Sinh {} => [x.sinh(), x.cosh()],
        Cosh {} => [x.cosh(), x.sinh()],
        Tanh {} => [x.tanh(), x.cosh().powf(-2.0)],
        Asinh {} => [libm::asinh(x), x.hypot(1.0).recip()],
        Acosh {} if x < 1.0 => [f64::NAN; 2],
        Acosh {} => [libm::acosh(x), (x - 1.0).powf(-0.5) * (x + 1.0).powf(-0.5)],
        Atanh {} => [libm::atanh(x), complement.recip()],
        Erf {} => [libm::erf(x), FRAC_2_SQRT_PI * bell(x, 1.0)],
        Erfc {} => [libm::erfc(x), -FRAC_2_SQRT_PI * bell(x, 1.0)],
        Sign {} => [sign, 0.0],
        Floor {} => [x.floor(), 0.0],
        Ceil {} => [x.ceil(), 0.0],
        Round {} => [x.round_ties_even(), 0.0],
        Trunc {} => [x.trunc(), 0.0],
        Frac {} => [x.fract(), 1.0],
        Clamp { min, max } => [x.clamp(min, max), (min..=max).contains(&x).into()],
        ClampMin { min } => [x.clamp(min, f64::INFINITY), (x >= min).into()],
        ClampMax { max } => [x.clamp(f64::NEG_INFINITY, max), (x <= max).into()],
        NanToNum { nan, .. } if x.is_nan() => [nan, 0.0],
        NanToNum { posinf, .. } if x == f64::INFINITY => [posinf, 0.0],
        NanToNum { neginf, .. } if x == f64::NEG_INFINITY => [neginf, 0.0],
        Sigmoid {} => [sigmoid(x), logistic],
        LogSigmoid {} => [-softplus(-x), sigmoid(-x)],
        Logit {} if x < 0.3 => [(x / (1.0 - x)).ln(), (x * (1.0 - x)).recip()],
        Logit {} => [2.0 * libm::atanh(2.0 * x - 1.0), (x * (1.0 - x)).recip()],
        Relu {} if x <= 0.0 => [0.0, 0.0],
        LeakyRelu { negative_slope } if x <= 0.0 => [x * negative_slope, negative_slope],
        Elu {} if x <= 0.0 => [x.exp_m1(), x.exp()],
        ScaledElu { scale } if x <= 0.0 => [scale * x.exp_m1(), scale * x.exp()],
        ScaledElu { scale } => [scale * x, scale],
        Celu { alpha } if x <= 0.0 => [alpha * (x / alpha).exp_m1(), (x / alpha).exp()],
        Relu {} | LeakyRelu { .. } | Elu {} | Celu { .. } | NanToNum { .. } => [x, 1.0],
        Selu {} if x <= 0.0 => [x.exp_m1(), x.exp()].map(|y| selu_scale * selu_alpha * y),
        Selu {} => [selu_scale * x, selu_scale],
        Silu {} => gated(x, sigmoid(x), logistic),
        Gelu {} => gated(x, normal(x), bell(x, 0.5) * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0),
        GeluTanh {} => {
            let (gain, near) = (2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2, x.clamp(-99.0, 99.0));
            let inner = near * (gain + gain * 0.044_715 * (near * near));
            let inner_slope = gain * (1.0 + 3.0 * 0.044_715 * near * near);
            gated(x, sigmoid(inner), sigmoid(inner) * sigmoid(-inner) * inner_slope)
        }
        Softplus {} => [softplus(x), sigmoid(x)],
        Mish {} => gated(x, softplus(x).tanh(), sigmoid(x) * softplus(x).cosh().powi(-2)),
        Softsign {} if x.is_infinite() => [sign, 0.0],
        Softsign {} => [x / (1.0 + x.abs()), (1.0 + x.abs()).powf(-2.0)],
        Hardtanh { min, max } => [x.clamp(min, max), (min < x && x < max).into()],
        Relu6 {} => unary_reference(Hardtanh { min: 0.0, max: 6.0 }, x),
        Hardsigmoid {} => hardsigmoid,
        Hardswish {} => gated(x, hardsigmoid[0], hardsigmoid[1]),
    }
}

/// The value and both partial derivatives.
pub fn binary_reference(op: Binary, a: f64, b: f64) -> [f64; 3] {
    use Binary::*;
    let (radius, rest) = (a.hypot(b), a % b);
    let divided = |rest: f64| [rest, 1.0, ((rest - a) / b).round()];
    match op {
        Add => [a + b, 1.0, 1.0],
        Sub => [a - b, 1.0, -1.0],
        Mul => [a * b, b, a],
        Div => [a / b, 1.0 / b, -a / (b * b)],
        Pow => [a.powf(b), b * a.powf(b - 1.0), a.powf(b) * a.ln()],
        Atan2 => [a.atan2(b), b / radius.powi(2), -a / radius.powi(2)],
        Hypot => [radius, a / radius, b / radius],
        Logaddexp => [(a.exp() + b.exp()).ln(), sigmoid(a - b), sigmoid(b - a)],
        Remainder if rest * b.signum() < 0.0 => divided(rest + b),
        Remainder | Fmod => divided(rest),
        Copysign => [a.copysign(b), if a == 0.0 { 0.0 } else { a.signum() * b.signum() }, 0.0],
        Xlogy if a == 0.0 && b <= 0.0 => [0.0; 3],
        Xlogy => [if a == 0.0 && b > 0.0 { 0.0 } else { a * b.ln() }, b.ln(), a / b],
        Maximum | Minimum if a.is_nan() || b.is_nan() => [f64::NAN; 3],
        Maximum | Minimum if a == b => [a, 0.5, 0.5],
        Maximum if a > b => [a, 1.0, 0.0],
        Minimum if a < b => [a, 1.0, 0.0],
        Maximum | Minimum => [b, 0.0, 1.0],
    }
}
