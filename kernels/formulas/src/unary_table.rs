//! The one list of pointwise functions of one tensor.

/// Hands the table of unary functions to the macro `$consumer`.
///
/// An entry is all that a function needs: its kernels, its `Tensor` method, its derivatives of
/// every order and its place in the test harness are generated from it. `slope` names what the
/// derivative [reads](crate::unary::Reads), and test inputs are drawn from `samples`.
#[macro_export]
macro_rules! unary_table {
    ($consumer:ident) => {
        $consumer! {
            /// `x * factor`.
            Scale: scale(factor: f64 = -1.5) {
                value: |x| x.times(factor),
                slope: Nothing |x| x.constant(factor),
                samples: -3.0..3.0,
            }
            /// `x + offset`.
            Shift: shift(offset: f64 = 0.75) {
                value: |x| x.plus(offset),
                slope: Nothing |x| x.constant(1.0),
                samples: -3.0..3.0,
            }
            /// `|x|`. The slope at 0 is 0.
            Abs: abs() {
                value: |x| x.abs(),
                slope: Input |x| {
                    x.if_positive(x.constant(1.0), (-x).if_positive(x.constant(-1.0), x.constant(0.0)))
                },
                samples: -3.0..3.0,
            }
            /// `x^2`.
            Square: square() {
                value: |x| x * x,
                slope: Input |x| x + x,
                samples: -3.0..3.0,
            }
            /// `x^exponent`.
            Powi: powi(exponent: i32 = 3) {
                value: |x| x.powi(exponent as i64),
                slope: Input |x| match exponent {
                    0 => x.constant(0.0),
                    _ => x.powi(exponent as i64 - 1).times(exponent as f64),
                },
                samples: -2.0..2.0,
            }
            /// `1 / x`.
            Recip: recip() {
                value: |x| x.constant(1.0) / x,
                slope: Output |y| -(y * y),
                samples: 0.5..3.0,
            }
            /// The square root.
            Sqrt: sqrt() {
                value: |x| x.sqrt(),
                slope: Output |y| y.constant(0.5) / y,
                samples: 0.3..4.0,
            }
            /// `1 / sqrt(x)`.
            Rsqrt: rsqrt() {
                value: |x| x.constant(1.0) / x.sqrt(),
                slope: Output |y| (y * y * y).times(-0.5),
                samples: 0.5..4.0,
            }
            /// `e^x`.
            Exp: exp() {
                value: |x| x.exp(),
                slope: Output |y| y,
                samples: -3.0..2.0,
            }
            /// `e^x - 1`, accurate near zero.
            Expm1: expm1() {
                value: |x| x.expm1(),
                slope: Input |x| x.exp(),
                samples: -3.0..2.0,
            }
            /// The natural logarithm.
            Log: log() {
                value: |x| x.log(),
                slope: Input |x| x.constant(1.0) / x,
                samples: 0.3..4.0,
            }
            /// `log(1 + x)`, accurate near zero.
            Log1p: log1p() {
                value: |x| x.log1p(),
                slope: Input |x| x.constant(1.0) / x.plus(1.0),
                samples: -0.6..3.0,
            }
            /// The hyperbolic tangent.
            Tanh: tanh() {
                value: |x| x.tanh(),
                slope: Output |y| (-(y * y)).plus(1.0),
                samples: -3.0..3.0,
            }
            /// `1 / (1 + e^-x)`.
            Sigmoid: sigmoid() {
                value: |x| x.sigmoid(),
                slope: Output |y| y * (-y).plus(1.0),
                samples: -4.0..4.0,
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
            /// `x` if `x > 0`, else `e^x - 1`.
            Elu: elu() {
                value: |x| x.if_positive(x, x.expm1()),
                slope: Output |y| y.if_positive(y.constant(1.0), y.plus(1.0)),
                samples: -3.0..3.0,
            }
            /// `x * sigmoid(x)`.
            Silu: silu() {
                value: |x| x * x.sigmoid(),
                slope: Input |x| {
                    let s = x.sigmoid();
                    s * (x * (-s).plus(1.0)).plus(1.0)
                },
                samples: -4.0..4.0,
            }
            /// `log(1 + e^x)`.
            Softplus: softplus() {
                value: |x| x.if_positive(x, x.constant(0.0)) + (-x.abs()).exp().log1p(),
                slope: Input |x| x.sigmoid(),
                samples: -4.0..4.0,
            }
        }
    };
}
