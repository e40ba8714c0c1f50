//! The number traits that formulas are written over.

use core::ops::{Add, Div, Mul, Neg, Sub};

/// A number, or many at once, with field operations and branch-free choice.
pub trait Arithmetic:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The outcome of a comparison.
    type Mask: Copy;

    /// `value` in the precision and place of `self`.
    fn constant(self, value: f64) -> Self;
    /// `self < other`; false if either is NaN.
    fn less(self, other: Self) -> Self::Mask;
    /// `self == other`; false if either is NaN.
    fn equal(self, other: Self) -> Self::Mask;
    /// `yes` where `mask` holds, else `no`.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The absolute value.
    fn abs(self) -> Self;
    /// The magnitude of `self` with the sign bit of `sign`.
    fn copysign(self, sign: Self) -> Self;
    /// The nearest whole number; the even one at a tie.
    fn round(self) -> Self;

    /// `self + value`.
    #[inline(always)]
    fn plus(self, value: f64) -> Self {
        self + self.constant(value)
    }

    /// `self * value`.
    #[inline(always)]
    fn times(self, value: f64) -> Self {
        self * self.constant(value)
    }

    /// `1 / self`.
    #[inline(always)]
    fn recip(self) -> Self {
        self.constant(1.0) / self
    }

    /// `yes` where `self == 0`, else `no`.
    #[inline(always)]
    fn if_zero(self, yes: Self, no: Self) -> Self {
        Self::select(self.equal(self.constant(0.0)), yes, no)
    }

    /// `yes` where `self < bound`, else `no`.
    #[inline(always)]
    fn if_below(self, bound: f64, yes: Self, no: Self) -> Self {
        Self::select(self.less(self.constant(bound)), yes, no)
    }

    /// `yes` where `self > bound`, else `no`.
    #[inline(always)]
    fn if_above(self, bound: f64, yes: Self, no: Self) -> Self {
        Self::select(self.constant(bound).less(self), yes, no)
    }

    /// `yes` where `self > 0`, else `no`.
    #[inline(always)]
    fn if_positive(self, yes: Self, no: Self) -> Self {
        self.if_above(0.0, yes, no)
    }

    /// 1, -1 or 0; 0 for NaN.
    #[inline(always)]
    fn sign(self) -> Self {
        self.abs().if_positive(self.constant(1.0).copysign(self), self.constant(0.0))
    }

    /// The larger of the two; NaN if either is.
    #[inline(always)]
    fn maximum(self, other: Self) -> Self {
        Self::select(other.equal(other), Self::select(self.less(other), other, self), other)
    }

    /// The smaller of the two; NaN if either is.
    #[inline(always)]
    fn minimum(self, other: Self) -> Self {
        Self::select(other.equal(other), Self::select(other.less(self), other, self), other)
    }

    /// `self` raised to at least `low`; NaN stays NaN.
    #[inline(always)]
    fn clamp_min(self, low: f64) -> Self {
        self.if_below(low, self.constant(low), self)
    }

    /// `self` lowered to at most `high`; NaN stays NaN.
    #[inline(always)]
    fn clamp_max(self, high: f64) -> Self {
        self.if_above(high, self.constant(high), self)
    }

    /// `self` limited to `low..=high`; NaN stays NaN.
    #[inline(always)]
    fn clamp(self, low: f64, high: f64) -> Self {
        self.clamp_min(low).clamp_max(high)
    }

    /// `self` to an integer power, by repeated squaring.
    #[inline(always)]
    fn powi(self, exponent: i64) -> Self {
        let (mut power, mut square) = (self.constant(1.0), self);
        let mut bits = exponent.unsigned_abs();
        while bits != 0 {
            if bits & 1 == 1 {
                power = power * square;
            }
            bits >>= 1;
            square = square * square;
        }
        if exponent < 0 { power.recip() } else { power }
    }
}

/// A number with the functions that derivatives are written in. Every [`Machine`] number is one.
pub trait Real: Arithmetic {
    /// `e^x`.
    fn exp(self) -> Self;
    /// `e^-x`, for `x > -40` only. It may be quicker than [`Self::exp`].
    #[inline(always)]
    fn decay(self) -> Self {
        (-self).exp()
    }
    /// `e^x - 1`, accurate near zero.
    fn expm1(self) -> Self;
    /// The natural logarithm.
    fn log(self) -> Self;
    /// `log(1 + x)`, accurate near zero.
    fn log1p(self) -> Self;
    /// The hyperbolic tangent.
    fn tanh(self) -> Self;
    /// `1 / (1 + e^-x)`.
    fn sigmoid(self) -> Self;
    /// `sigmoid(x)` and `sigmoid(-x)`, each accurate where the other is near 1.
    fn sigmoids(self) -> (Self, Self);
    /// The sine.
    fn sin(self) -> Self;
    /// The cosine.
    fn cos(self) -> Self;
    /// The hyperbolic sine.
    fn sinh(self) -> Self;
    /// The hyperbolic cosine.
    fn cosh(self) -> Self;
    /// `e^(-x^2)`.
    fn gaussian(self) -> Self;
    /// The standard normal distribution function and density.
    fn normal(self) -> (Self, Self);
    /// `x^exponent`, with the special cases of C's `pow`.
    fn pow(self, exponent: Self) -> Self;
    /// [`Self::pow`], with short cuts for the common exponents.
    fn powf(self, exponent: f64) -> Self;
    /// `sqrt(x^2 + other^2)`, without overflow or underflow on the way.
    fn hypot(self, other: Self) -> Self;
    /// The exact remainder of a division, with the sign of `self`.
    fn fmod(self, divisor: Self) -> Self;
    /// The remainder of a division, with the sign of `divisor`.
    fn remainder(self, divisor: Self) -> Self;
}

/// An IEEE 754 binary32 or binary64 number, or a vector of them, with access to its fields.
pub trait Machine: Arithmetic {
    /// Whether the format is binary64.
    const DOUBLE: bool;
    /// Whether [`Self::mul_add`] rounds only once.
    const FUSED: bool;

    /// `self * factor + addend`, fused where the hardware can.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// `2^self`, for a whole number within the exponents of normal numbers.
    fn power_of_two(self) -> Self;
    /// `self * 2^exponent`, for `self` near 1 and a whole number up to 1.5 times the exponents.
    fn times_power_of_two(self, exponent: Self) -> Self;
    /// [`Self::times_power_of_two`], for an exponent below 64 whose power
    /// is at least 2^-10 of the smallest subnormal number.
    #[inline(always)]
    fn times_small_power_of_two(self, exponent: Self) -> Self {
        self.times_power_of_two(exponent)
    }
    /// `floor(log2(self))`, of a positive finite number.
    fn exponent(self) -> Self;
    /// `self / 2^exponent`, in `[1, 2)`, of a positive finite number.
    fn mantissa(self) -> Self;
    /// The whole number at or below.
    fn floor(self) -> Self;
    /// The whole part.
    fn trunc(self) -> Self;
    /// Whether the mask holds in any lane.
    fn any(mask: Self::Mask) -> bool;
    /// Applies `function` to one lane at a time: the slow way, for rare arguments.
    fn lane_by_lane(arguments: [Self; 2], function: fn([f64; 2]) -> [f64; 2]) -> [Self; 2];
}
