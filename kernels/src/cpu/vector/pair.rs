//! Two vectors as one number. A long formula is a chain of dependent steps that outruns what the
//! CPU can look ahead, and taking two chains in turn keeps its units busy.

use std::ops::{Add, Div, Mul, Neg, Sub};

use backedge_formulas::{Arithmetic, Machine};
use fearless_simd::Simd;

use super::{Float, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Pair<T: Float, S: Simd>([Vector<T, S>; 2]);

/// `$body` for each `$half`, but for the second only if that is in use.
macro_rules! both {
    (|$half:ident| $body:expr) => {{
        let first = {
            let $half = 0;
            $body
        };
        let $half = 1;
        [first, if const { Self::IS_DOUBLED } { $body } else { first }]
    }};
}

impl<T: Float, S: Simd> Pair<T, S> {
    /// The baseline of x86-64 is too rare to be worth twice the code.
    const IS_DOUBLED: bool = Vector::<T, S>::FUSED;
    const HALF: usize = Vector::<T, S>::LANES;
    pub const LANES: usize = if Self::IS_DOUBLED { 2 * Self::HALF } else { Self::HALF };

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn zero(simd: S) -> Self {
        Self([Vector::zero(simd); 2])
    }

    /// If `mask` is 0 rather than all ones, both vectors are read from the same place.
    ///
    /// # Safety
    /// The vectors must be readable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn load(simd: S, from: *const T, mask: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(both!(|half| unsafe { Vector::load(simd, from.add((half * Self::HALF) & mask)) }))
    }

    /// [`Self::load`] of at most `len > 0` elements. The other lanes are arbitrary.
    ///
    /// # Safety
    /// Those elements must be readable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn load_up_to(simd: S, from: *const T, mask: usize, len: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let first = Vector::load_up_to(simd, from, len);
            if const { Self::IS_DOUBLED } && len > Self::HALF {
                return Self([
                    first,
                    Vector::load_up_to(simd, from.add(Self::HALF & mask), len - Self::HALF),
                ]);
            }
            Self([first; 2])
        }
    }

    /// # Safety
    /// `len` elements must be writable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn store_up_to(self, to: *mut T, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0[0].store_up_to(to, len);
            if const { Self::IS_DOUBLED } && len > Self::HALF {
                self.0[1].store_up_to(to.add(Self::HALF), len - Self::HALF);
            }
        }
    }

    /// `self` where a bit of `bits` is set, else `other`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn blend(self, bits: u64, other: Self) -> Self {
        Self(both!(|half| self.0[half].blend(bits >> (half * Self::HALF), other.0[half])))
    }
}

/// Methods that apply to each half of their operands, and take any plain numbers after a `;`.
macro_rules! by_halves {
    ($($method:ident($($operand:ident),* $(; $number:ident)?))*) => {$(
        #[cfg_attr(not(unoptimised), inline(always))]
        fn $method(self $(, $operand: Self)* $(, $number: f64)?) -> Self {
            Self(both!(|half| self.0[half].$method($($operand.0[half]),* $($number)?)))
        }
    )*};
}

macro_rules! operators {
    ($($Trait:ident $method:ident $operands:tt),*) => {$(
        impl<T: Float, S: Simd> $Trait for Pair<T, S> {
            type Output = Self;

            by_halves!($method $operands);
        }
    )*};
}
operators!(Add add(other), Sub sub(other), Mul mul(other), Div div(other), Neg neg());

impl<T: Float, S: Simd> Arithmetic for Pair<T, S> {
    type Mask = [<Vector<T, S> as Arithmetic>::Mask; 2];

    by_halves!(sqrt() abs() copysign(sign) round());
    by_halves!(maximum(other) minimum(other) clamp_min(; low) clamp_max(; high));

    #[cfg_attr(not(unoptimised), inline(always))]
    fn constant(self, value: f64) -> Self {
        Self([self.0[0].constant(value); 2])
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn less(self, other: Self) -> Self::Mask {
        both!(|half| self.0[half].less(other.0[half]))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn equal(self, other: Self) -> Self::Mask {
        both!(|half| self.0[half].equal(other.0[half]))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Self(both!(|half| Vector::select(mask[half], yes.0[half], no.0[half])))
    }
}

impl<T: Float, S: Simd> Machine for Pair<T, S> {
    const DOUBLE: bool = Vector::<T, S>::DOUBLE;
    const FUSED: bool = Vector::<T, S>::FUSED;

    by_halves!(mul_add(factor, addend) power_of_two() times_power_of_two(exponent));
    by_halves!(times_small_power_of_two(exponent));
    by_halves!(exponent() mantissa() floor() trunc());

    #[cfg_attr(not(unoptimised), inline(always))]
    fn any(mask: Self::Mask) -> bool {
        both!(|half| Vector::<T, S>::any(mask[half])) != [false; 2]
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn lane_by_lane([a, b]: [Self; 2], function: fn([f64; 2]) -> [f64; 2]) -> [Self; 2] {
        let [first, second] = both!(|half| Vector::lane_by_lane([a.0[half], b.0[half]], function));
        [Self([first[0], second[0]]), Self([first[1], second[1]])]
    }
}
