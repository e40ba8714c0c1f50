//! Converting runs from one dtype to another.

use std::mem::MaybeUninit;
use std::slice;

use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::cpu::isa::{Isa, vectorise};
use crate::dtype::{self, with_element};
use crate::{DType, Element};

/// Converts aligned elements.
pub(in crate::cpu) fn transfer(
    isa: Isa,
    (source, from): (DType, &[u8]),
    (target, to): (DType, &mut [u8]),
) {
    let len = from.len() / source.size();
    assert!(to.len() == len * target.size());
    // SAFETY: both have `len` elements.
    unsafe { convert(isa, (source, from.as_ptr()), (target, to.as_mut_ptr()), len) };
}

/// # Safety
/// `len` elements of the dtypes given must be readable at `from`, and writable elsewhere at `to`.
pub(in crate::cpu) unsafe fn convert(
    isa: Isa,
    (source, from): (DType, *const u8),
    (target, to): (DType, *mut u8),
    len: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match (source, target) {
            (DType::F16, DType::F32) => widen(isa, from.cast(), to.cast(), len),
            (DType::F32, DType::F16) => narrow(isa, from.cast(), to.cast(), len),
            _ => with_element!(source, |S| with_element!(target, |T| {
                let from = slice::from_raw_parts(from.cast::<S>(), len);
                between::<S, T>(isa, from, slice::from_raw_parts_mut(to.cast(), len))
            })),
        }
    }
}

fn between<S: Element, T: Element>(isa: Isa, from: &[S], to: &mut [MaybeUninit<T>]) {
    if const { matches!((S::DTYPE, T::DTYPE), (DType::F32, DType::I64)) } {
        vectorise!(isa, |_simd| to_long(from, to));
    } else if const { is_common(S::DTYPE, T::DTYPE) || is_common(T::DTYPE, S::DTYPE) } {
        vectorise!(isa, |_simd| each(from, to));
    } else {
        each(from, to);
    }
}

/// The pairs that are worth compiling for each instruction set.
const fn is_common(wide: DType, other: DType) -> bool {
    use DType::*;
    matches!(
        (wide, other),
        (F32, Bool | U8 | I32 | U32 | I64 | BF16 | F64)
            | (I64, Bool | U8 | I32 | U32)
            | (F64, Bool | I64)
    )
}

#[inline(always)]
fn each<S: Element, T: Element>(from: &[S], to: &mut [MaybeUninit<T>]) {
    for (slot, &value) in to.iter_mut().zip(from) {
        slot.write(dtype::convert(value));
    }
}

/// Before AVX-512 only conversions to `i32` have vector instructions, and most values fit that.
#[inline(always)]
fn to_long<S: Element, T: Element>(from: &[S], to: &mut [MaybeUninit<T>]) {
    if !from.iter().fold(true, |fits, &x| fits & (dtype::convert::<S, f32>(x).abs() < 2e9)) {
        return each(from, to);
    }
    for (slot, &value) in to.iter_mut().zip(from) {
        slot.write(dtype::convert::<i32, T>(dtype::convert(value)));
    }
}

/// Defines a conversion of f16. `half` has such instructions too, but behind a call for each
/// vector.
macro_rules! by_hardware {
    ($name:ident: $From:ty => $To:ty, $avx512:expr, $avx2:expr, |$from:ident, $to:ident| $portable:expr) => {
        /// # Safety
        /// As for [`convert`].
        unsafe fn $name(isa: Isa, from: *const $From, to: *mut $To, len: usize) {
            // SAFETY: the caller's promise. Both wider instruction sets include F16C.
            unsafe {
                let done = match isa {
                    Isa::Baseline(_) => 0,
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx2(simd) => by_hardware!(@vectors simd, 8, $avx2, from, to, len),
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx512(simd) => by_hardware!(@vectors simd, 16, $avx512, from, to, len),
                };
                if done < len {
                    to.add(done).write_bytes(0, len - done);
                    let $from = slice::from_raw_parts(from.add(done), len - done);
                    let $to = slice::from_raw_parts_mut(to.add(done), len - done);
                    $portable
                }
            }
        }
    };
    (@vectors $simd:ident, $lanes:literal, $intrinsic:expr, $from:ident, $to:ident, $len:ident) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] move || {
            use std::arch::x86_64::*;
            for vector in 0..$len / $lanes {
                let group = std::ptr::read_unaligned($from.add(vector * $lanes).cast());
                std::ptr::write_unaligned($to.add(vector * $lanes).cast(), $intrinsic(group));
            }
            $len / $lanes * $lanes
        })
    };
}

by_hardware!(widen: f16 => f32, _mm512_cvtph_ps, _mm256_cvtph_ps,
    |from, to| from.convert_to_f32_slice(to));
by_hardware!(narrow: f32 => f16, _mm512_cvtps_ph::<0>, _mm256_cvtps_ph::<0>,
    |from, to| to.convert_from_f32_slice(from));
