//! Elementary functions, within a few units in the last place.
//!
//! They do not branch, but to take huge angles and quotients one lane at a time.

mod coefficients;
mod exponential;
mod logarithm;
mod normal;
mod trigonometric;
mod wide;

pub use exponential::exp2;
pub use logarithm::{acosh, asinh, atanh, log2, log10, logit, softplus_excess};
pub use normal::{erf, erfc};
pub use trigonometric::{acos, asin, atan, atan2, tan};

use crate::{Machine, Real};

macro_rules! defined_in {
    ($module:ident: $($function:ident),*) => {$(
        #[inline(always)]
        fn $function(self) -> Self {
            $module::$function(self)
        }
    )*};
}

impl<M: Machine> Real for M {
    defined_in!(exponential: exp, decay, expm1, sinh, cosh);
    defined_in!(logarithm: log, log1p);
    defined_in!(trigonometric: sin, cos);
    defined_in!(normal: gaussian);

    #[inline(always)]
    fn tanh(self) -> Self {
        let t = self.clamp(-20.0, 20.0).times(2.0).expm1();
        (t / t.plus(2.0)).copysign(self)
    }

    #[inline(always)]
    fn sigmoid(self) -> Self {
        // `e^-x` would overflow while the result is still a subnormal number.
        let small = exponential::decay(self.abs());
        self.if_positive(self.constant(1.0), small) / small.plus(1.0)
    }

    #[inline(always)]
    fn sigmoids(self) -> (Self, Self) {
        let ratio = exponential::decay(self.abs());
        let large = ratio.plus(1.0).recip();
        let small = ratio * large;
        (self.if_positive(large, small), self.if_positive(small, large))
    }

    #[inline(always)]
    fn normal(self) -> (Self, Self) {
        normal::distribution_and_density(self)
    }

    #[inline(always)]
    fn pow(self, exponent: Self) -> Self {
        let (size, one) = (self.abs(), self.constant(1.0));
        // The product is up to 745, so an error in its last place would be hundreds in the result.
        let product = logarithm::wide_log(size).times(exponent);
        let low = product.high.abs().if_below(1000.0, product.low, self.constant(0.0));
        let power = M::select(
            size.equal(one),
            one,
            exponential::exp_of_sum(exponential::limited(product.high), low),
        );

        let half = exponent.times(0.5);
        let signed = M::select(half.floor().equal(half), power, power.copysign(self));
        let undefined = self.if_above(f64::NEG_INFINITY, self.constant(f64::NAN), power);
        let fractional = self.if_below(0.0, undefined, power);
        exponent.if_zero(one, M::select(exponent.floor().equal(exponent), signed, fractional))
    }

    #[inline(always)]
    fn powf(self, exponent: f64) -> Self {
        match exponent {
            1.0 => self,
            2.0 => self * self,
            3.0 => self * self * self,
            -1.0 => self.recip(),
            -2.0 => self.recip() / self,
            0.5 => self.sqrt(),
            -0.5 => self.sqrt().recip(),
            _ => self.pow(self.constant(exponent)),
        }
    }

    #[inline(always)]
    fn hypot(self, other: Self) -> Self {
        // Powers of two, so scaling is exact.
        let (edge, shift) = if M::DOUBLE { (500, 700) } else { (50, 90) };
        let (one, up, down) = (self.constant(1.0), two_to(shift), two_to(-shift));
        let size = self.abs() + other.abs();
        let [scale, back] = [
            size.if_below(two_to(-edge), self.constant(up), one),
            size.if_below(two_to(-edge), self.constant(down), one),
        ];
        let scale = size.if_above(two_to(edge), self.constant(down), scale);
        let back = size.if_above(two_to(edge), self.constant(up), back);
        let (a, b, infinity) = (self * scale, other * scale, self.constant(f64::INFINITY));
        let length = a.mul_add(a, b * b).sqrt() * back;
        // An infinite side decides even beside NaN.
        let length = M::select(other.abs().equal(infinity), infinity, length);
        M::select(self.abs().equal(infinity), infinity, length)
    }

    #[inline(always)]
    fn fmod(self, divisor: Self) -> Self {
        let (size, unit) = (self.abs(), divisor.abs());
        let quotient = (size / unit).floor();
        let countable = self.constant(two_to(if M::DOUBLE { 52 } else { 23 }));
        if !M::FUSED || M::any(countable.less(quotient)) {
            return M::lane_by_lane([self, divisor], long_division)[0];
        }
        // The quotient may have been rounded up to the next whole number.
        let rest = quotient.mul_add(-unit, size);
        M::select(size.less(unit), size, rest.if_below(0.0, rest + unit, rest)).copysign(self)
    }

    #[inline(always)]
    fn remainder(self, divisor: Self) -> Self {
        let rest = self.fmod(divisor);
        (rest * self.constant(1.0).copysign(divisor)).if_below(0.0, rest + divisor, rest)
    }
}

/// The remainder of any quotient. A GPU's `%` would round; here each subtraction is exact.
#[cold]
fn long_division([a, b]: [f64; 2]) -> [f64; 2] {
    let (mut rest, unit) = (a.abs(), b.abs());
    if !(rest.is_finite() && unit > 0.0) {
        return [f64::NAN, 0.0];
    }
    let mut step = unit;
    while step + step <= rest {
        step += step;
    }
    while rest >= unit {
        rest -= if rest >= step { step } else { 0.0 };
        step *= 0.5;
    }
    [rest.copysign(a), 0.0]
}

#[inline(always)]
const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Coefficients for each precision, lowest power first.
struct Polynomial<const SINGLE: usize, const DOUBLE: usize> {
    single: [f64; SINGLE],
    double: [f64; DOUBLE],
}

impl<const SINGLE: usize, const DOUBLE: usize> Polynomial<SINGLE, DOUBLE> {
    /// Horner's rule. A long polynomial is taken two terms at a time, which halves the wait.
    #[inline(always)]
    fn at<M: Machine>(&self, x: M) -> M {
        let coefficients: &[f64] = if M::DOUBLE { &self.double } else { &self.single };
        let (mut lower, mut sum) = match coefficients {
            [lower @ .., a, b] if lower.len() % 2 == 0 => {
                (lower, x.mul_add(x.constant(*b), x.constant(*a)))
            }
            [lower @ .., highest] => (lower, x.constant(*highest)),
            [] => return x,
        };
        while let [rest @ .., a, b] = lower {
            let (a, b) = (x.constant(*a), x.constant(*b));
            // The last steps decide the accuracy.
            sum = match rest {
                [] => sum.mul_add(x, b).mul_add(x, a),
                _ => sum.mul_add(x * x, x.mul_add(b, a)),
            };
            lower = rest;
        }
        sum
    }

    /// `x + x^3 P(x^2)`.
    #[inline(always)]
    fn odd<M: Machine>(&self, x: M) -> M {
        let square = x * x;
        (x * square).mul_add(self.at(square), x)
    }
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
