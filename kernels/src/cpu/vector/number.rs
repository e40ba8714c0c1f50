//! A vector as a number that formulas can work on.

use std::ops::{Add, Div, Mul, Neg, Sub};

use backedge_formulas::{Arithmetic, Machine};
use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdMask};

use super::{Float, Vector};

impl<T: Float, S: Simd> Vector<T, S> {
    const MANTISSA_BITS: u32 = if Self::DOUBLE { 52 } else { 23 };
    /// Adding this to a whole number leaves its biased exponent in the low bits.
    const EXPONENT_SHIFT: f64 =
        ((1u64 << Self::MANTISSA_BITS) + if Self::DOUBLE { 1023 } else { 127 }) as f64;
    const SMALLEST: f64 = if Self::DOUBLE { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE as f64 };

    /// Times `2^60` where subnormal, so that the fields mean what they do in a normal number.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn lifted(self) -> Self {
        self.if_below(Self::SMALLEST, self.times((1u64 << 60) as f64), self)
    }
}

/// Returns the result of one instruction, if the vectors are those of AVX-512.
macro_rules! by_avx512 {
    ($single:expr, $double:expr, $($operand:expr),*) => {
        #[cfg(target_arch = "x86_64")]
        if const { Self::BYTES == 64 } {
            use std::arch::x86_64::*;
            use std::mem::transmute_copy;
            // SAFETY: the width tells the instruction set, and that a vector is one register.
            return unsafe {
                if const { Self::DOUBLE } {
                    transmute_copy(&$double($(transmute_copy(&$operand)),*))
                } else {
                    transmute_copy(&$single($(transmute_copy(&$operand)),*))
                }
            };
        }
    };
}

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl<T: Float, S: Simd> $Trait for Vector<T, S> {
            type Output = Self;

            #[cfg_attr(not(unoptimised), inline(always))]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Float, S: Simd> Neg for Vector<T, S> {
    type Output = Self;

    #[cfg_attr(not(unoptimised), inline(always))]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<T: Float, S: Simd> Arithmetic for Vector<T, S> {
    type Mask = <T::Native<S> as SimdBase<S>>::Mask;

    #[cfg_attr(not(unoptimised), inline(always))]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.simd(), T::from_f64(value))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn less(self, other: Self) -> Self::Mask {
        self.0.simd_lt(other.0)
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn equal(self, other: Self) -> Self::Mask {
        self.0.simd_eq(other.0)
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Self(mask.select(yes.0, no.0))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn copysign(self, sign: Self) -> Self {
        Self(self.0.copysign(sign.0))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn round(self) -> Self {
        Self(self.0.round_ties_even())
    }

    // On x86, `max` and `min` are the instructions of those names, which give their second operand
    // at a tie, or if either is NaN.

    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(unoptimised), inline(always))]
    fn maximum(self, other: Self) -> Self {
        Self::select(other.equal(other), Self(other.0.max(self.0)), other)
    }

    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(unoptimised), inline(always))]
    fn minimum(self, other: Self) -> Self {
        Self::select(other.equal(other), Self(other.0.min(self.0)), other)
    }

    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(unoptimised), inline(always))]
    fn clamp_min(self, low: f64) -> Self {
        Self(self.constant(low).0.max(self.0))
    }

    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(unoptimised), inline(always))]
    fn clamp_max(self, high: f64) -> Self {
        Self(self.constant(high).0.min(self.0))
    }
}

impl<T: Float, S: Simd> Machine for Vector<T, S> {
    const DOUBLE: bool = size_of::<T>() == 8;
    const FUSED: bool = Self::BYTES > 16 || cfg!(target_arch = "aarch64");

    #[cfg_attr(not(unoptimised), inline(always))]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.0.mul_add(factor.0, addend.0))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn power_of_two(self) -> Self {
        let biased = self.plus(Self::EXPONENT_SHIFT).0.to_bits();
        Self(SimdFloat::from_bits(biased << Self::MANTISSA_BITS))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn times_power_of_two(self, exponent: Self) -> Self {
        by_avx512!(_mm512_scalef_ps, _mm512_scalef_pd, self, exponent);
        // Two factors let the result overflow and go subnormal by ordinary multiplication.
        let shift = self.constant(1.5 * (1u64 << Self::MANTISSA_BITS) as f64);
        let half = exponent.mul_add(self.constant(0.5), shift) - shift;
        self * half.power_of_two() * (exponent - half).power_of_two()
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn times_small_power_of_two(self, exponent: Self) -> Self {
        by_avx512!(_mm512_scalef_ps, _mm512_scalef_pd, self, exponent);
        // The first factor is normal down to exponents of -190, or -1086 in f64.
        self * exponent.plus(64.0).power_of_two() * self.constant(1.0 / (1u128 << 64) as f64)
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn exponent(self) -> Self {
        by_avx512!(_mm512_getexp_ps, _mm512_getexp_pd, self);
        let bits = self.lifted().0.to_bits();
        let unit = self.constant((1u64 << Self::MANTISSA_BITS) as f64).0.to_bits();
        let shifted = Self(SimdFloat::from_bits((bits >> Self::MANTISSA_BITS) | unit));
        let shifts = [Self::EXPONENT_SHIFT + 60.0, Self::EXPONENT_SHIFT];
        shifted - self.if_below(Self::SMALLEST, self.constant(shifts[0]), self.constant(shifts[1]))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn mantissa(self) -> Self {
        by_avx512!(_mm512_getmant_ps::<0, 0>, _mm512_getmant_pd::<0, 0>, self);
        let bits = self.lifted().0.to_bits();
        let exponent_field = self.constant(f64::INFINITY).0.to_bits();
        Self(SimdFloat::from_bits((bits & !exponent_field) | self.constant(1.0).0.to_bits()))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn floor(self) -> Self {
        Self(self.0.floor())
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn trunc(self) -> Self {
        Self(self.0.trunc())
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn any(mask: Self::Mask) -> bool {
        mask.any_true()
    }

    #[cold]
    #[inline(never)]
    fn lane_by_lane([mut a, mut b]: [Self; 2], function: fn([f64; 2]) -> [f64; 2]) -> [Self; 2] {
        for (a, b) in a.0.as_mut_slice().iter_mut().zip(b.0.as_mut_slice()) {
            [*a, *b] = function([a.to_f64(), b.to_f64()]).map(T::from_f64);
        }
        [a, b]
    }
}
