//! One SIMD register of floats, as the formulas and kernels see it.

mod number;
mod pair;

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as x86;
use std::hint::assert_unchecked;
use std::slice;

use backedge_formulas::Arithmetic;
use bytemuck::Pod;
use fearless_simd::{Simd, SimdBase, SimdFloat, SimdFloatElement, SimdMask};

pub(crate) use self::pair::Pair;
use crate::{Element, bf16};

/// A type that kernels compute in.
pub(crate) trait Float: Element + Pod + SimdFloatElement {
    const ZERO: Self;
    const ONE: Self;
}

impl Float for f32 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
}

impl Float for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
}

#[derive(Clone, Copy)]
pub(crate) struct Vector<T: Float, S: Simd>(T::Native<S>);

impl<T: Float, S: Simd> Vector<T, S> {
    pub const LANES: usize = <T::Native<S>>::LEN;
    const BYTES: usize = Self::LANES * size_of::<T>();
    /// Whether there are 32 vector registers, not 16.
    pub const MANY_REGISTERS: bool = Self::BYTES == 64 || cfg!(target_arch = "aarch64");
    /// Whether there is a [`Self::load_bf16`].
    pub const LOADS_BF16: bool =
        cfg!(target_arch = "x86_64") && size_of::<T>() == 4 && Self::BYTES > 16;

    /// [`Self::LANES`], where the instruction set's type has no name.
    #[inline(always)]
    pub fn lanes(_: S) -> usize {
        Self::LANES
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn splat(simd: S, value: T) -> Self {
        Self(SimdBase::splat(simd, value))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, T::ZERO)
    }

    /// # Safety
    /// `LANES` elements must be readable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn load(simd: S, from: *const T) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            // The conversion of the slice to an array would test this at each access.
            assert_unchecked(!from.is_null());
            Self(SimdBase::from_slice(simd, slice::from_raw_parts(from, Self::LANES)))
        }
    }

    /// # Safety
    /// `LANES` elements must be writable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn store(self, to: *mut T) {
        // SAFETY: the caller's promise.
        unsafe {
            assert_unchecked(!to.is_null());
            self.0.store_slice(slice::from_raw_parts_mut(to, Self::LANES));
        }
    }

    /// [`Self::store`], straight to memory where the CPU can do that.
    ///
    /// # Safety
    /// `to` must also be aligned as a vector, and this thread must call [`finish_streams`] before
    /// anything else uses those elements.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn stream(self, to: *mut T) {
        // SAFETY: the caller's promise; the width tells the instruction set, as in `load_first`.
        unsafe {
            match Self::BYTES {
                #[cfg(target_arch = "x86_64")]
                64 => x86::_mm512_stream_ps(to.cast(), std::mem::transmute_copy(&self)),
                #[cfg(target_arch = "x86_64")]
                32 => x86::_mm256_stream_ps(to.cast(), std::mem::transmute_copy(&self)),
                _ => self.store(to),
            }
        }
    }

    /// The first `lanes` elements, then zeros.
    ///
    /// # Safety
    /// `lanes <= LANES` elements must be readable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn load_first(simd: S, from: *const T, lanes: usize) -> Self {
        // SAFETY: masked loads touch only the chosen lanes. The width tells the instruction set,
        // and `simd` proves that the CPU has it.
        unsafe {
            match Self::BYTES {
                #[cfg(target_arch = "x86_64")]
                64 => {
                    let words = x86::_mm512_maskz_loadu_epi32(Self::word_bits(lanes), from.cast());
                    Self::load(simd, (&raw const words).cast())
                }
                _ if lanes == Self::LANES => Self::load(simd, from),
                #[cfg(target_arch = "x86_64")]
                32 => {
                    let words = x86::_mm256_maskload_epi32(from.cast(), Self::word_signs(lanes));
                    Self::load(simd, (&raw const words).cast())
                }
                _ => Self(SimdBase::from_fn(
                    simd,
                    |i| if i < lanes { *from.add(i) } else { T::ZERO },
                )),
            }
        }
    }

    /// # Safety
    /// `lanes <= LANES` elements must be writable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn store_first(self, to: *mut T, lanes: usize) {
        let elements = self.0.as_slice().as_ptr();
        // SAFETY: as in `load_first`.
        unsafe {
            match Self::BYTES {
                #[cfg(target_arch = "x86_64")]
                64 => {
                    let words = x86::_mm512_loadu_epi32(elements.cast());
                    x86::_mm512_mask_storeu_epi32(to.cast(), Self::word_bits(lanes), words);
                }
                _ if lanes == Self::LANES => self.store(to),
                #[cfg(target_arch = "x86_64")]
                32 => {
                    let words = x86::_mm256_loadu_si256(elements.cast());
                    x86::_mm256_maskstore_epi32(to.cast(), Self::word_signs(lanes), words);
                }
                _ => (0..Self::LANES).take(lanes).for_each(|i| *to.add(i) = *elements.add(i)),
            }
        }
    }

    /// [`Self::load_first`] of an even number of bf16 values, widened.
    ///
    /// # Safety
    /// These vectors must [load them](Self::LOADS_BF16), and `lanes` of them must be readable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn load_bf16(simd: S, from: *const bf16, lanes: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as in `load_first`.
        unsafe {
            if Self::BYTES == 64 {
                let halves =
                    x86::_mm256_maskz_loadu_epi32(Self::word_bits(lanes / 2) as u8, from.cast());
                let words = x86::_mm512_slli_epi32::<16>(x86::_mm512_cvtepu16_epi32(halves));
                return Self::load(simd, (&raw const words).cast());
            }
            let halves = if lanes == Self::LANES {
                x86::_mm_loadu_si128(from.cast())
            } else {
                let chosen = x86::_mm256_castsi256_si128(Self::word_signs(lanes / 2));
                x86::_mm_maskload_epi32(from.cast(), chosen)
            };
            let words = x86::_mm256_slli_epi32::<16>(x86::_mm256_cvtepu16_epi32(halves));
            Self::load(simd, (&raw const words).cast())
        }
        #[cfg(not(target_arch = "x86_64"))]
        unreachable!("no vectors load {lanes} values at {from:?}: {}", size_of_val(&simd))
    }

    /// [`Self::store_first`], where `lanes` is the same many times in a row. AVX2's masked store is
    /// slower on AMD's CPUs than a few branches that are always predicted.
    ///
    /// # Safety
    /// As for [`Self::store_first`].
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn store_as_many(self, to: *mut T, lanes: usize) {
        // SAFETY: the caller's promise; the pieces add up to `lanes`.
        unsafe {
            if const { Self::BYTES != 32 } || lanes == Self::LANES {
                return self.store_first(to, lanes);
            }
            for piece in [4, 2, 1] {
                if piece < Self::LANES && lanes & piece != 0 {
                    let at = lanes & !(2 * piece - 1);
                    to.add(at).copy_from_nonoverlapping(self.0.as_slice().as_ptr().add(at), piece);
                }
            }
        }
    }

    /// [`Self::load_first`] of at most a whole vector.
    ///
    /// # Safety
    /// `len` elements must be readable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn load_up_to(simd: S, from: *const T, len: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            if len >= Self::LANES {
                Self::load(simd, from)
            } else if const { Self::BYTES > 16 } {
                Self::load_first(simd, from, len)
            } else {
                Self::load_few(simd, from, len)
            }
        }
    }

    /// [`Self::store_first`] of at most a whole vector.
    ///
    /// # Safety
    /// `len` elements must be writable.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn store_up_to(self, to: *mut T, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if len >= Self::LANES {
                self.store(to)
            } else if const { Self::BYTES > 16 } {
                self.store_first(to, len)
            } else {
                self.store_few(to, len)
            }
        }
    }

    /// Without masks a partial access is long-winded, but the baseline's needs no inlining.
    #[inline(never)]
    unsafe fn load_few(simd: S, from: *const T, lanes: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::load_first(simd, from, lanes) }
    }

    #[inline(never)]
    unsafe fn store_few(self, to: *mut T, lanes: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.store_first(to, lanes) }
    }

    /// [`Self::load_first`] of `from[at..at + lanes]`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn read(simd: S, from: &[T], at: usize, lanes: usize) -> Self {
        let lanes = lanes.min(Self::LANES);
        // SAFETY: the slice has `lanes` elements.
        unsafe { Self::load_first(simd, from[at..at + lanes].as_ptr(), lanes) }
    }

    /// [`Self::store_first`] to `to[at..at + lanes]`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn write(self, to: &mut [T], at: usize, lanes: usize) {
        let lanes = lanes.min(Self::LANES);
        // SAFETY: the slice has `lanes` elements.
        unsafe { self.store_first(to[at..at + lanes].as_mut_ptr(), lanes) }
    }

    /// `self` where a bit of `bits` is set, else `other`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn blend(self, bits: u64, other: Self) -> Self {
        Self::select(SimdMask::from_bitmask(self.simd(), bits), self, other)
    }

    /// `self` in the first `lanes` lanes, then `other`.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn pad(self, lanes: usize, other: Self) -> Self {
        self.blend((1 << lanes) - 1, other)
    }

    /// The lanes of both in turn.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn interleave(self, other: Self) -> [Self; 2] {
        let (low, high) = self.0.interleave(other.0);
        [Self(low), Self(high)]
    }

    /// The even lanes of both, and the odd ones.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn deinterleave(self, other: Self) -> [Self; 2] {
        let (even, odd) = self.0.deinterleave(other.0);
        [Self(even), Self(odd)]
    }

    /// Exchanges neighbouring groups of so many `lanes`, a power of two.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn swap(self, lanes: usize) -> Self {
        let mut swapped = self;
        for (lane, x) in swapped.0.as_mut_slice().iter_mut().enumerate() {
            *x = self.0.as_slice()[lane ^ lanes];
        }
        swapped
    }

    /// A bit for each lane that is above zero.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn positive_bits(self) -> u64 {
        self.constant(0.0).less(self).to_bitmask()
    }

    /// A bit for each lane that is zero.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn zero_bits(self) -> u64 {
        self.constant(0.0).equal(self).to_bitmask()
    }

    /// The larger of each pair, in one instruction; either if one is NaN.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn quick_max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn sum(self) -> T {
        self.0.reduce_sum()
    }

    /// The largest lane; NaN if any is.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn largest(self) -> T {
        if self.0.is_nan().any_true() { T::from_f64(f64::NAN) } else { self.0.reduce_max() }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn simd(self) -> S {
        fearless_simd::ExtractToken::token(&self.0)
    }

    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(unoptimised), inline(always))]
    fn word_bits(lanes: usize) -> u16 {
        ((1u32 << (lanes * size_of::<T>() / 4)) - 1) as u16
    }

    /// # Safety
    /// The CPU must have AVX2.
    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(unoptimised), inline(always))]
    unsafe fn word_signs(lanes: usize) -> x86::__m256i {
        // SAFETY: the caller's promise.
        unsafe {
            let words = x86::_mm256_set1_epi32((lanes * size_of::<T>() / 4) as i32);
            x86::_mm256_cmpgt_epi32(words, x86::_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
        }
    }
}

/// Runs `$body` for each vector's worth of `$len` elements. The last, partial one gets its own copy
/// of the body, so that the others need no mask.
macro_rules! steps {
    ($T:ty, $S:ty, $len:expr, |$at:ident, $lanes:ident| $body:expr) => {{
        let (len, full): (usize, usize) = ($len, $crate::cpu::vector::Vector::<$T, $S>::LANES);
        for vector in 0..len / full {
            let ($at, $lanes) = (vector * full, full);
            $body
        }
        if len % full > 0 {
            let ($at, $lanes) = (len - len % full, len % full);
            $body
        }
    }};
}
pub(crate) use steps;

/// No vector has more.
pub(crate) const MOST_LANES: usize = 16;

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;

/// Orders this thread's [streamed](Vector::stream) stores before whatever it does next.
pub(crate) fn finish_streams() {
    // SAFETY: x86-64 includes SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        x86::_mm_sfence();
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[cfg_attr(not(unoptimised), inline(always))]
pub(crate) fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        x86::_mm_prefetch::<{ x86::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: a prefetch never faults.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    let _ = address;
}

/// [`prefetch`], at each line's step through `len` elements from `start` on.
#[cfg_attr(not(unoptimised), inline(always))]
pub(crate) fn prefetch_run<T>(start: *const T, len: usize) {
    for line in 0..(len * size_of::<T>()).div_ceil(LINE) {
        prefetch(start.wrapping_byte_add(line * LINE));
    }
}
