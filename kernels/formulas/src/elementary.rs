//! Branch-free elementary functions, within a few units in the last place.

use core::f64::consts::{LOG2_E, SQRT_2};

use crate::{Machine, Real};

impl<M: Machine> Real for M {
    #[inline(always)]
    fn exp(self) -> Self {
        let limit = if M::DOUBLE { 750.0 } else { 105.0 };
        let (low, high, rest) = reduce(self.clamp(-limit, limit));
        let scale = low.power_of_two();
        rest.mul_add(scale, scale) * high.power_of_two()
    }

    #[inline(always)]
    fn expm1(self) -> Self {
        let (low, high, rest) = reduce(self.clamp(-50.0, if M::DOUBLE { 750.0 } else { 105.0 }));
        let scale = low.power_of_two();
        rest.mul_add(scale, scale - (-high).power_of_two()) * high.power_of_two()
    }

    #[inline(always)]
    fn log(self) -> Self {
        const LIFT: f64 = (1u64 << 60) as f64;
        let smallest = if M::DOUBLE { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE as f64 };
        let subnormal = self.less(self.constant(smallest));
        let (mantissa, exponent) =
            M::select(subnormal, self.times(LIFT), self).mantissa_and_exponent();
        let exponent = M::select(subnormal, exponent.plus(-60.0), exponent);
        let halve = self.constant(SQRT_2).less(mantissa);
        let mantissa = M::select(halve, mantissa.times(0.5), mantissa);
        let exponent = M::select(halve, exponent.plus(1.0), exponent);

        // log m = 2 atanh s = 2 (s + s^3/3 + s^5/5 + ...), where s = (m - 1) / (m + 1).
        let s = mantissa.plus(-1.0) / mantissa.plus(1.0);
        let series = polynomial(s * s, &ATANH_SERIES, if M::DOUBLE { 11 } else { 5 });
        let (ln2_head, ln2_tail) = ln2(self);
        let finite = exponent.mul_add(ln2_head, exponent.mul_add(ln2_tail, s * series));

        let zero = self.constant(0.0);
        let positive = M::select(self.less(self.constant(f64::INFINITY)), finite, self);
        let undefined = self.constant(f64::NAN);
        let other = M::select(self.equal(zero), self.constant(f64::NEG_INFINITY), undefined);
        self.if_positive(positive, other)
    }

    #[inline(always)]
    fn log1p(self) -> Self {
        // The quotient undoes the rounding of 1 + x.
        let sum = self.plus(1.0);
        let rounded = sum.plus(-1.0);
        let correction = M::select(rounded.equal(self), self.constant(1.0), self / rounded);
        M::select(rounded.equal(self.constant(0.0)), self, sum.log() * correction)
    }

    #[inline(always)]
    fn tanh(self) -> Self {
        let t = self.clamp(-20.0, 20.0).times(2.0).expm1();
        t / t.plus(2.0)
    }

    #[inline(always)]
    fn sigmoid(self) -> Self {
        // `e^-x` would overflow while the result is still a subnormal number.
        let small = (-self.abs()).exp();
        self.if_positive(self.constant(1.0), small) / small.plus(1.0)
    }
}

/// `1 / (k + 2)!`
const EXP_SERIES: [f64; 12] = {
    let (mut terms, mut k) = ([0.5; 12], 1);
    while k < terms.len() {
        terms[k] = terms[k - 1] / (k + 2) as f64;
        k += 1;
    }
    terms
};

/// `2 / (2k + 1)`
const ATANH_SERIES: [f64; 12] = {
    let (mut terms, mut k) = ([0.0; 12], 0);
    while k < terms.len() {
        terms[k] = 2.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

/// `(a, b, r)` with `e^x = 2^a 2^b (1 + r)`. Two exponents let results overflow and go subnormal
/// by ordinary multiplication.
#[inline(always)]
fn reduce<M: Machine>(x: M) -> (M, M, M) {
    let (ln2_head, ln2_tail) = ln2(x);
    let exponent = rounded_product(x, LOG2_E);
    let r = exponent.mul_add(-ln2_tail, exponent.mul_add(-ln2_head, x));
    let series = polynomial(r, &EXP_SERIES, if M::DOUBLE { 12 } else { 6 });
    let half = rounded_product(exponent, 0.5);
    (half, exponent - half, (r * r).mul_add(series, r))
}

/// `log 2` as a short head, whose products with exponents are exact, and the remainder.
#[inline(always)]
fn ln2<M: Machine>(like: M) -> (M, M) {
    (like.constant(0.693_145_751_953_125), like.constant(1.428_606_820_309_417_3e-6))
}

/// `x * factor` rounded to a whole number, by adding a constant whose last place is 1.
#[inline(always)]
fn rounded_product<M: Machine>(x: M, factor: f64) -> M {
    let shift = x.constant(if M::DOUBLE { (3u64 << 51) as f64 } else { (3u32 << 22) as f64 });
    x.mul_add(x.constant(factor), shift) - shift
}

/// Horner's rule on the first `terms` coefficients.
#[inline(always)]
fn polynomial<M: Machine>(x: M, coefficients: &[f64; 12], mut terms: usize) -> M {
    let mut sum = x.constant(coefficients[(terms - 1) % 12]);
    while terms > 1 {
        terms -= 1;
        sum = sum.mul_add(x, x.constant(coefficients[(terms - 1) % 12]));
    }
    sum
}
