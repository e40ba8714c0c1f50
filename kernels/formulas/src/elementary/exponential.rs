//! Exponentials and the hyperbolic functions.

use core::f64::consts::{LN_2, LOG2_E};

use super::coefficients::SINH;
use super::{Polynomial, ln2, rounded_product};
use crate::Machine;

/// `e^r = 1 + r + r^2 P(r)`
const SERIES: Polynomial<6, 12> = Polynomial { single: taylor(), double: taylor() };

#[inline(always)]
pub fn exp<M: Machine>(x: M) -> M {
    let (exponent, r) = reduce(limited(x));
    scaled_exp(exponent, r)
}

/// `e^-x`, for `x > -40`.
#[inline(always)]
pub fn decay<M: Machine>(x: M) -> M {
    let (exponent, r) = reduce(-x.clamp_max(limit::<M>()));
    near_zero(r).times_small_power_of_two(exponent)
}

/// `e^(high + low)`, for a `low` near the last place of a [`limited`] `high`.
#[inline(always)]
pub fn exp_of_sum<M: Machine>(high: M, low: M) -> M {
    let (exponent, r) = reduce(high);
    scaled_exp(exponent, r + low)
}

#[inline(always)]
pub fn exp2<M: Machine>(x: M) -> M {
    let limit = if M::DOUBLE { 1080.0 } else { 152.0 };
    let x = x.clamp(-limit, limit);
    let exponent = x.round();
    scaled_exp(exponent, (x - exponent).times(LN_2))
}

#[inline(always)]
pub fn expm1<M: Machine>(x: M) -> M {
    let (overflow, largest) = if M::DOUBLE { (709.9, 1023.0) } else { (88.9, 127.0) };
    let (exponent, r) = reduce(x.clamp(-50.0, overflow));
    let scale = exponent.clamp_max(largest).power_of_two();
    let value = (r * r).mul_add(SERIES.at(r), r).mul_add(scale, scale.plus(-1.0));
    exponent.if_above(largest, value + value, value)
}

#[inline(always)]
pub fn sinh<M: Machine>(x: M) -> M {
    let (size, half) = (x.abs(), half_exp(x.abs()));
    size.if_below(1.0, SINH.odd(size), half - x.constant(0.25) / half).copysign(x)
}

#[inline(always)]
pub fn cosh<M: Machine>(x: M) -> M {
    let half = half_exp(x.abs());
    half + x.constant(0.25) / half
}

/// `e^x / 2`, which is finite for longer than `e^x`, for `x >= 0`.
#[inline(always)]
fn half_exp<M: Machine>(x: M) -> M {
    let (exponent, r) = reduce(x.clamp_max(limit::<M>()));
    scaled_exp(exponent.plus(-1.0), r)
}

/// `x`, brought in to where `e^x` has only just overflowed or underflowed.
#[inline(always)]
pub fn limited<M: Machine>(x: M) -> M {
    x.clamp(-limit::<M>(), limit::<M>())
}

#[inline(always)]
const fn limit<M: Machine>() -> f64 {
    if M::DOUBLE { 750.0 } else { 105.0 }
}

/// `(n, r)` with `e^x = 2^n e^r` and `|r| <= log(2) / 2`, for a [`limited`] `x`.
#[inline(always)]
fn reduce<M: Machine>(x: M) -> (M, M) {
    let (ln2_head, ln2_tail) = ln2(x);
    let exponent = rounded_product(x, LOG2_E);
    (exponent, exponent.mul_add(-ln2_tail, exponent.mul_add(-ln2_head, x)))
}

/// `2^exponent e^r`.
#[inline(always)]
fn scaled_exp<M: Machine>(exponent: M, r: M) -> M {
    near_zero(r).times_power_of_two(exponent)
}

/// `e^r`, for `|r| <= log(2) / 2`.
#[inline(always)]
fn near_zero<M: Machine>(r: M) -> M {
    (r * r).mul_add(SERIES.at(r), r).plus(1.0)
}

/// `1 / (k + 2)!`
const fn taylor<const TERMS: usize>() -> [f64; TERMS] {
    let (mut terms, mut k) = ([0.5; TERMS], 1);
    while k < TERMS {
        terms[k] = terms[k - 1] / (k + 2) as f64;
        k += 1;
    }
    terms
}
