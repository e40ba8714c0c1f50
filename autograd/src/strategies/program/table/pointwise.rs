//! Ops that work element by element.

use super::*;

macro_rules! unary {
    ($($($name:ident)+: $want:expr;)*) => {
        ops! { b: $($($name(x = b.pick($want)) => x.$name();)+)* }
    };
}

macro_rules! binary {
    ($($($name:ident)+: $want:expr;)*) => {
        ops! { b: $($(
            $name(x = b.pick($want), y = b.pick(like(&x).beside(&x))) => x.$name(&y);
            $name / number(x = b.pick($want), y = scalar(b, &x)) => x.$name(y);
        )+)* }
    };
}

pub(super) fn entries() -> Vec<Entry> {
    let unary = unary! {
        neg abs sign square relu floor ceil round trunc: number();
        sin cos atan tanh asinh erf frac isnan isinf isfinite: float();
        sigmoid log_sigmoid elu selu silu gelu gelu_tanh softplus mish softsign: float();
        relu6 hardsigmoid hardswish: float();
        exp expm1 exp2 sinh cosh erfc: float().within(-8.0, 8.0);
        sqrt rsqrt log log2 log10: float().positive();
        asin acos atanh: float().within(-0.875, 0.875);
        tan: float().within(-1.25, 1.25);
        log1p: float().within(-0.75, 32.0);
        acosh: float().within(1.25, 32.0);
        logit: float().within(0.125, 0.875);
        logical_not: of(&[DType::Bool]);
    };
    let binary = binary! {
        maximum minimum: number();
        atan2 hypot logaddexp copysign: float();
        eq ne lt le gt ge: any();
    };
    let others = ops! { b:
        add(x = b.pick(number()), y = b.pick(like(&x).beside(&x))) => x + y;
        sub(x = b.pick(number()), y = b.pick(like(&x).beside(&x))) => x - y;
        mul(x = b.pick(number()), y = b.pick(like(&x).beside(&x))) => x * y;
        div(x = b.pick(float()), y = b.nonzero(like(&x).beside(&x))) => x / y;
        operators(x = b.nonzero(float()), y = b.number(-2.0, 2.0)) => y / x;
        operators / subtract(x = b.pick(float()), y = b.number(-2.0, 2.0)) => y - x;
        remainder(x = b.pick(number()), y = b.nonzero(like(&x).beside(&x))) => x.remainder(y);
        fmod(x = b.pick(number()), y = b.nonzero(like(&x).beside(&x))) => x.fmod(y);
        pow(x = b.pick(float().positive()), y = b.pick(like(&x).beside(&x).within(-3.0, 3.0)))
            => x.pow(y);
        xlogy(x = b.pick(float()), y = b.pick(like(&x).beside(&x).positive())) => x.xlogy(y);
        scale(x = b.pick(number()), y = scalar(b, &x)) => x.scale(y);
        shift(x = b.pick(number()), y = scalar(b, &x)) => x.shift(y);
        recip(x = b.nonzero(float())) => x.recip();
        powi(x = b.pick(float().within(-8.0, 8.0)), y = b.below(5) as i32) => x.powi(y);
        powi / negative(x = b.nonzero(float()), y = -1 - b.below(3) as i32) => x.powi(y);
        powf(x = b.pick(float().positive()), y = b.number(-2.0, 3.0)) => x.powf(y);
        leaky_relu(x = b.pick(float()), y = b.number(-0.5, 1.5)) => x.leaky_relu(y);
        scaled_elu(x = b.pick(float()), y = b.number(-1.0, 2.0)) => x.scaled_elu(y);
        celu(x = b.pick(float()), y = b.number(0.5, 2.0)) => x.celu(y);
        clamp_min(x = b.pick(number()), y = scalar(b, &x)) => x.clamp_min(y);
        clamp_max(x = b.pick(number()), y = scalar(b, &x)) => x.clamp_max(y);
        clamp(x = b.pick(float()), min = b.number(-2.0, 1.0), max = b.number(min, 2.0))
            => x.clamp(min, max);
        hardtanh(x = b.pick(float()), min = b.number(-2.0, 1.0), max = b.number(min, 2.0))
            => x.hardtanh(min, max);
        nan_to_num(x = b.pick(float())) => x.nan_to_num(0.0, 1.0, -1.0);
        lerp(x = b.pick(float()), y = b.pick(like(&x).under(x.shape())),
            weight = b.pick(like(&x).beside(&x).within(-2.0, 2.0))) => x.lerp(y, weight);
        scale_by_mask(x = b.pick(float()), mask = b.mask(x.numel()), set = b.number(-2.0, 2.0),
            clear = b.one_of(&[0.0, 0.5])) => x.scale_by_mask(mask, set, clear);
        relu_by_mask(x = b.pick(float()), mask = b.mask(x.numel()), set = b.number(-2.0, 2.0))
            => x.relu_by_mask(mask, set);
        isclose(x = b.pick(float()), y = b.pick(like(&x).beside(&x))) => x.isclose(&y, 0.25, 0.5);
        allclose(x = b.pick(float()), y = b.pick(like(&x).beside(&x)))
            => Tensor::scalar(x.allclose(&y, 0.25, 0.5));
        logical_and(x = b.pick(of(&[DType::Bool])), y = b.pick(like(&x).beside(&x))) => x & y;
        logical_or(x = b.pick(of(&[DType::Bool])), y = b.pick(like(&x).beside(&x))) => x | y;
        logical_xor(x = b.pick(of(&[DType::Bool])), y = b.pick(like(&x).beside(&x))) => x ^ y;
        select(x = b.pick(any()), y = b.pick(like(&x).under(x.shape())),
            mask = b.pick(of(&[DType::Bool]).beside(&x))) => mask.select(x, y);
        masked_fill(x = b.pick(number()), y = scalar(b, &x),
            mask = b.pick(of(&[DType::Bool]).under(x.shape()))) => x.masked_fill(&mask, y);
    };
    [unary, binary, others].concat()
}

/// A number to go with `x`: a whole one if that is an integer tensor.
fn scalar(b: &Builder, x: &Tensor) -> f64 {
    let number = b.number(-2.0, 2.0);
    if x.dtype().is_float() { number } else { number.round() + 0.0 }
}
