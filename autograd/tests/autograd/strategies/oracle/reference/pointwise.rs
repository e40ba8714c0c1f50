//! Ops that work element by element.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use backedge_autograd::DType::Bool;

use super::dense::broadcast;
use super::{Call, Dense};

pub(super) fn exact(call: &Call) -> Option<Dense> {
    let (x, y) = (call.x(), || call.tensor("y"));
    let test = |holds: fn(f64, f64) -> bool| x.zip(&y(), |x, y| holds(x, y).into()).cast(Bool);
    let close = || test(|x, y| (x - y).abs() <= 0.5 + 0.25 * y.abs());
    let choose = |yes: &Dense, no: &Dense| {
        let mask = call.tensor("mask");
        let shape = broadcast(&broadcast(&yes.shape, &no.shape), &mask.shape);
        x.like(&shape, |at| if mask.at(at) == 1.0 { yes.at(at) } else { no.at(at) })
    };
    Some(match call.op() {
        "neg" => x.map(|x| -x),
        "abs" => x.map(f64::abs),
        "sign" => x.map(|x| f64::from(x > 0.0) - f64::from(x < 0.0)),
        "floor" => x.map(f64::floor),
        "ceil" => x.map(f64::ceil),
        "round" => x.map(f64::round_ties_even),
        "trunc" => x.map(f64::trunc),
        "frac" => x.map(f64::fract),
        "relu" => x.map(|x| x.max(0.0)),
        "relu6" => x.map(|x| x.clamp(0.0, 6.0)),
        "clamp" | "hardtanh" => x.map(|x| x.clamp(call.number("min"), call.number("max"))),
        "nan_to_num" => x.clone(),
        "maximum" | "clamp_min" => x.zip(&y(), f64::max),
        "minimum" | "clamp_max" => x.zip(&y(), f64::min),
        "copysign" => x.zip(&y(), f64::copysign),
        "fmod" => x.zip(&y(), |x, y| x % y),
        "eq" => test(|x, y| x == y),
        "ne" | "logical_xor" => test(|x, y| x != y),
        "lt" => test(|x, y| x < y),
        "le" => test(|x, y| x <= y),
        "gt" => test(|x, y| x > y),
        "ge" => test(|x, y| x >= y),
        "logical_and" => test(|x, y| x + y == 2.0),
        "logical_or" => test(|x, y| x + y > 0.0),
        "logical_not" => x.map(|x| 1.0 - x),
        "isnan" => x.map(|x| x.is_nan().into()).cast(Bool),
        "isinf" => x.map(|x| x.is_infinite().into()).cast(Bool),
        "isfinite" => x.map(|x| x.is_finite().into()).cast(Bool),
        "isclose" => close(),
        "allclose" => close().like(&[], |_| (!close().values.contains(&0.0)).into()),
        "select" => choose(x, &y()),
        "masked_fill" => choose(&y(), x),
        _ => return None,
    })
}

pub(super) fn rounded(call: &Call) -> Option<Dense> {
    let (x, y) = (call.x(), || call.tensor("y"));
    Some(match call.op() {
        "add" | "shift" => x.zip(&y(), |x, y| x + y),
        "sub" => x.zip(&y(), |x, y| x - y),
        "div" => x.zip(&y(), |x, y| x / y),
        "operators" => x.zip(&y(), |x, y| if call.is("subtract") { y - x } else { y / x }),
        "pow" | "powi" | "powf" => x.zip(&y(), f64::powf),
        "atan2" => x.zip(&y(), f64::atan2),
        "hypot" => x.zip(&y(), f64::hypot),
        "xlogy" => x.zip(&y(), |x, y| x * y.ln()),
        "remainder" => x.zip(&y(), |x, y| x % y + if x % y * y < 0.0 { y } else { 0.0 }),
        "leaky_relu" => x.zip(&y(), |x, y| if x > 0.0 { x } else { y * x }),
        "scaled_elu" => x.zip(&y(), |x, y| y * if x > 0.0 { x } else { x.exp_m1() }),
        "celu" => x.zip(&y(), |x, y| if x > 0.0 { x } else { y * (x / y).exp_m1() }),
        "scale_by_mask" => {
            let factor = |&bit: &f64| call.number(if bit == 1.0 { "set" } else { "clear" });
            let values = call.numbers("mask").iter().map(factor).collect();
            x.zip(&Dense { values, ..x.clone() }, |x, y| x * y)
        }
        "relu_by_mask" => {
            let bits = Dense { values: call.numbers("mask").to_vec(), ..x.clone() };
            x.zip(&bits, |x, bit| x.max(0.0) * bit * call.number("set"))
        }
        name => x.map(unary(name)?),
    })
}

fn unary(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "square" => |x| x * x,
        "recip" => f64::recip,
        "sqrt" => f64::sqrt,
        "rsqrt" => |x| x.sqrt().recip(),
        "exp" => f64::exp,
        "expm1" => f64::exp_m1,
        "exp2" => f64::exp2,
        "log" => f64::ln,
        "log1p" => f64::ln_1p,
        "log2" => f64::log2,
        "log10" => f64::log10,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "asinh" => libm::asinh,
        "acosh" => libm::acosh,
        "atanh" => libm::atanh,
        "erf" => libm::erf,
        "erfc" => libm::erfc,
        "sigmoid" => sigmoid,
        "log_sigmoid" => |x| -softplus(-x),
        "logit" => |x| ((2.0 * x - 1.0) / (1.0 - x)).ln_1p(),
        "elu" => |x| if x > 0.0 { x } else { x.exp_m1() },
        "selu" => {
            |x| 1.0507009873554805 * if x > 0.0 { x } else { 1.6732632423543772 * x.exp_m1() }
        }
        "silu" => |x| x * sigmoid(x),
        "softplus" => softplus,
        "mish" => |x| x * softplus(x).tanh(),
        "softsign" => |x| x / (1.0 + x.abs()),
        _ => return None,
    })
}

/// In their tails, or where terms cancel, these are accurate only beside their operands.
pub(super) fn blended(call: &Call) -> Option<Dense> {
    let (x, y) = (call.x(), || call.tensor("y"));
    Some(match call.op() {
        "gelu" => x.map(|x| x * libm::erfc(-x * FRAC_1_SQRT_2) / 2.0),
        "gelu_tanh" => x.map(|x| x * sigmoid(2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3)))),
        "hardsigmoid" => x.map(|x| (x + 3.0).clamp(0.0, 6.0) / 6.0),
        "hardswish" => x.map(|x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
        "logaddexp" => x.zip(&y(), |x, y| (x.exp() + y.exp()).ln()),
        "lerp" => {
            let way = y().zip(x, |y, x| y - x).zip(&call.tensor("weight"), |way, part| way * part);
            x.zip(&way, |x, way| x + way)
        }
        _ => return None,
    })
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn softplus(x: f64) -> f64 {
    x.exp().ln_1p()
}
