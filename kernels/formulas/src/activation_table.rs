//! The activations: the second half of [`unary_table!`](crate::unary_table).

use crate::Real;

#[doc(hidden)]
#[macro_export]
macro_rules! activation_table {
    ($consumer:ident $($earlier:tt)*) => {
        $consumer! {
            $($earlier)*
            /// `1 / (1 + e^-x)`.
            Sigmoid: sigmoid() {
                value: |x| x.sigmoid(),
                slope: Input |x| {
                    let (rising, falling) = x.sigmoids();
                    rising * falling
                },
                samples: -4.0..4.0,
            }
            /// `log(sigmoid(x))`, without underflow.
            #[doc(alias = "logsigmoid")]
            LogSigmoid: log_sigmoid() {
                value: |x| x.clamp_max(0.0) - softplus_excess(x),
                slope: Input |x| (-x).sigmoid(),
                samples: -4.0..4.0,
            }
            /// `log(x / (1 - x))`, the inverse of `sigmoid`.
            Logit: logit() {
                value: |x| logit(x),
                slope: Input |x| (x * (-x).plus(1.0)).recip(),
                samples: 0.1..0.9,
            }
            /// `max(x, 0)`. The slope at 0 is 0.
            Relu: relu() {
                value: |x| x.constant(0.0).maximum(x),
                slope: Sign |x| x.if_positive(x.constant(1.0), x.constant(0.0)),
                samples: -3.0..3.0,
            }
            /// `x` if `x > 0`, else `negative_slope * x`. The slope at 0 is `negative_slope`.
            LeakyRelu: leaky_relu(negative_slope: f64 = 0.2) {
                value: |x| x.if_positive(x, x.times(negative_slope)),
                slope: Sign |x| x.if_positive(x.constant(1.0), x.constant(negative_slope)),
                samples: -3.0..3.0,
            }
            /// `x` if `x > 0`, else `e^x - 1`. The slope is found from the result, so that the op
            /// can work in place; `celu(1.0)` keeps the input, and the slope's digits far below 0.
            Elu: elu() {
                value: |x| x.if_positive(x, x.expm1()),
                slope: Output |y| y.if_positive(y.constant(1.0), y.plus(1.0)),
                samples: -3.0..3.0,
            }
            /// `scale * elu(x)`, in one op that keeps only its result.
            ScaledElu: scaled_elu(scale: f64 = 1.5) {
                value: |x| x.if_positive(x, x.expm1()).times(scale),
                slope: Output |y| y.times(scale).if_positive(y.constant(scale), y.plus(scale)),
                samples: -3.0..3.0,
            }
            /// `x` if `x > 0`, else `alpha (e^(x / alpha) - 1)`.
            Celu: celu(alpha: f64 = 1.5) {
                value: |x| x.if_positive(x, x.times(1.0 / alpha).expm1().times(alpha)),
                slope: Input |x| x.clamp_max(0.0).times(1.0 / alpha).exp(),
                samples: -3.0..3.0,
            }
            /// `1.0507 x` if `x > 0`, else `1.7581 (e^x - 1)`. The slope at 0 is 1.7581.
            Selu: selu() {
                value: |x| x.if_positive(x.times(SELU_SLOPE), x.expm1().times(SELU_DEPTH)),
                slope: Input |x| {
                    x.if_positive(x.constant(SELU_SLOPE), x.clamp_max(0.0).exp().times(SELU_DEPTH))
                },
                samples: -3.0..3.0,
            }
            /// `x * sigmoid(x)`.
            #[doc(alias = "swish")]
            Silu: silu() {
                value: |x| x.clamp_min(-SATURATED) * x.sigmoid(),
                slope: Input |x| {
                    let x = x.clamp(-SATURATED, SATURATED);
                    let (rising, falling) = x.sigmoids();
                    rising * (x * falling).plus(1.0)
                },
                samples: -4.0..4.0,
            }
            /// `x` times the standard normal distribution function at `x`.
            Gelu: gelu() {
                value: |x| x.clamp_min(-SATURATED) * x.normal().0,
                slope: Input |x| {
                    let (share, density) = x.normal();
                    share + x.clamp(-SATURATED, SATURATED) * density
                },
                samples: -4.0..4.0,
            }
            /// `x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2`: PyTorch's `gelu` with
            /// `approximate="tanh"`.
            GeluTanh: gelu_tanh() {
                value: |x| x.clamp_min(-SATURATED) * gelu_cubic(x, 1.0).sigmoid(),
                slope: Input |x| {
                    let x = x.clamp(-SATURATED, SATURATED);
                    let (rising, falling) = gelu_cubic(x, 1.0).sigmoids();
                    rising * (gelu_cubic(x, 3.0) * falling).plus(1.0)
                },
                samples: -3.0..3.0,
            }
            /// `log(1 + e^x)`.
            Softplus: softplus() {
                value: |x| x.clamp_min(0.0) + softplus_excess(x),
                slope: Input |x| x.sigmoid(),
                samples: -4.0..4.0,
            }
            /// `x * tanh(softplus(x))`.
            Mish: mish() {
                value: |x| {
                    let growth = x.clamp_max(20.0).exp();
                    let excess = growth * growth.plus(2.0);
                    x.clamp_min(-SATURATED) * (excess / excess.plus(2.0))
                },
                slope: Input |x| {
                    // With `t = sigmoid(-x)`, the tanh is `(1 - t^2) / (1 + t^2)`.
                    let x = x.clamp(-SATURATED, SATURATED);
                    let (rising, t) = x.sigmoids();
                    let scale = (t * t).plus(1.0).recip();
                    rising * scale * (t.plus(1.0) + x.times(4.0) * t * t * scale)
                },
                samples: -4.0..4.0,
            }
            /// `x / (1 + |x|)`.
            Softsign: softsign() {
                value: |x| {
                    let x = x.clamp(-1e30, 1e30);
                    x / x.abs().plus(1.0)
                },
                slope: Input |x| {
                    let share = x.abs().plus(1.0).recip();
                    share * share
                },
                samples: -3.0..3.0,
            }
            /// `x` limited to `min..=max`. Unlike `clamp`, the slope at either bound is 0.
            Hardtanh: hardtanh(min: f64 = -1.0, max: f64 = 1.0) {
                value: |x| x.clamp(min, max),
                slope: Gate |x| between(x, min, max, 1.0),
                samples: -3.0..3.0,
            }
            /// `x` limited to `0..=6`. The slope at 0 and 6 is 0.
            Relu6: relu6() {
                value: |x| x.clamp(0.0, 6.0),
                slope: Gate |x| between(x, 0.0, 6.0, 1.0),
                samples: -3.0..9.0,
            }
            /// `relu6(x + 3) / 6`. The slope at -3 and 3 is 0.
            Hardsigmoid: hardsigmoid() {
                value: |x| hardsigmoid(x),
                slope: Input |x| between(x, -3.0, 3.0, 1.0 / 6.0),
                samples: -5.0..5.0,
            }
            /// `x * hardsigmoid(x)`. The slope is 0 at -3, and 1 at 3.
            Hardswish: hardswish() {
                value: |x| x.clamp_min(-3.0) * hardsigmoid(x),
                slope: Input |x| {
                    let outer = x.if_positive(x.constant(1.0), x.constant(0.0));
                    x.abs().if_below(3.0, x.plus(1.5).times(1.0 / 3.0), outer)
                },
                samples: -5.0..5.0,
            }
        }
    };
}

/// Beyond this every smooth gate is exactly 0 or 1. Stopping here avoids `0 * inf`.
pub const SATURATED: f64 = 1000.0;

/// The constants for which SELU keeps a mean of 0 and a variance of 1.
pub const SELU_SLOPE: f64 = 1.050_700_987_355_480_5;
pub const SELU_DEPTH: f64 = SELU_SLOPE * 1.673_263_242_354_377_2;

/// `sqrt(8 / pi) (x + 0.044715 weight x^3)`. A weight of 3 gives `x` times the slope at weight 1.
#[inline(always)]
pub fn gelu_cubic<R: Real>(x: R, weight: f64) -> R {
    const GAIN: f64 = core::f64::consts::FRAC_2_SQRT_PI * core::f64::consts::SQRT_2;
    x * (x * x).times(GAIN * 0.044_715 * weight).plus(GAIN)
}

#[inline(always)]
pub fn hardsigmoid<R: Real>(x: R) -> R {
    x.plus(3.0).clamp(0.0, 6.0).times(1.0 / 6.0)
}

/// `slope` where `min < x < max`, else 0.
#[inline(always)]
pub fn between<R: Real>(x: R, min: f64, max: f64, slope: f64) -> R {
    let zero = x.constant(0.0);
    x.if_above(min, x.if_below(max, x.constant(slope), zero), zero)
}
