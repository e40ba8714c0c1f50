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

    /// `yes` where `self > 0`, else `no`.
    #[inline(always)]
    fn if_positive(self, yes: Self, no: Self) -> Self {
        Self::select(self.constant(0.0).less(self), yes, no)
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

    /// `self` limited to `low..=high`; NaN stays NaN.
    #[inline(always)]
    fn clamp(self, low: f64, high: f64) -> Self {
        let (low, high) = (self.constant(low), self.constant(high));
        let raised = Self::select(self.less(low), low, self);
        Self::select(high.less(raised), high, raised)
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
        if exponent < 0 { self.constant(1.0) / power } else { power }
    }
}

/// A number with the elementary functions. Every [`Machine`] number is one.
pub trait Real: Arithmetic {
    /// `e^x`.
    fn exp(self) -> Self;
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
}

/// An IEEE 754 binary32 or binary64 number, or a vector of them, with access to its fields.
pub trait Machine: Arithmetic {
    /// Whether the format is binary64.
    const DOUBLE: bool;

    /// `self * factor + addend`, fused where the hardware can.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// `2^self`, for a whole number within the exponents of normal numbers.
    fn power_of_two(self) -> Self;
    /// The mantissa in `[1, 2)` and the exponent of a positive normal number.
    fn mantissa_and_exponent(self) -> (Self, Self);
}
