//! bf16 products at twice the rate of f32, where the CPU multiplies two pairs in each lane.
//!
//! Two neighbours along the sum travel in the bits of one f32, so all but the innermost instruction
//! is an f32 product of half the depth. Sums are f32 as ever, but subnormals count as zero.

use fearless_simd::Simd;

use super::transposed;
use crate::cpu::isa::{Isa, vectorise};
use crate::cpu::parallel;
use crate::cpu::vector::{Float, Vector};
use crate::{Array, DType, InstructionSet, bf16};

/// Whether this thread's kernels may use [`add_products`].
pub(in crate::cpu) fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    let is_present = is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    let is_present = false;
    is_present && InstructionSet::current() == InstructionSet::Avx512
}

/// The pairs along the last axis of a bf16 array that is not empty, in the same memory order. An
/// odd one out is paired with zero.
pub(super) fn paired(x: &Array) -> Array {
    const TASK: usize = 1 << 14;
    let rank = x.shape().len();
    let is_transposed = x.strides()[rank - 2] == 1;
    let source = if is_transposed { transposed(x.clone()).contiguous() } else { x.contiguous() };
    let (depth, mut shape) = (x.shape()[rank - 1], source.shape().to_vec());
    shape[if is_transposed { rank - 2 } else { rank - 1 }] = depth.div_ceil(2);
    let (isa, width, values) = (Isa::current(), shape[rank - 1], source.as_slice::<bf16>());
    let mut out = Array::unfilled(&shape, DType::F32);
    let word = |low: bf16, high: bf16| {
        f32::from_bits(u32::from(low.to_bits()) | u32::from(high.to_bits()) << 16)
    };
    parallel::for_each_chunk(out.as_mut_slice(), TASK.next_multiple_of(width), |start, rows| {
        vectorise!(isa, |_simd| for (row, out) in (start / width..).zip(rows.chunks_mut(width)) {
            if is_transposed {
                let (matrix, k) = (row / depth.div_ceil(2), 2 * (row % depth.div_ceil(2)));
                let (low, high) = values[(matrix * depth + k) * width..].split_at(width);
                if k + 1 < depth {
                    out.iter_mut().zip(low).zip(high).for_each(|((x, &a), &b)| *x = word(a, b));
                } else {
                    out.iter_mut().zip(low).for_each(|(x, &a)| *x = word(a, bf16::ZERO));
                }
            } else {
                let (pairs, odd) = values[row * depth..][..depth].as_chunks();
                out.iter_mut().zip(pairs).for_each(|(x, &[a, b])| *x = word(a, b));
                odd.iter().for_each(|&a| out[width - 1] = word(a, bf16::ZERO));
            }
        });
    });
    if is_transposed { transposed(out) } else { out }
}

/// Whether [`add_products`] takes these vectors.
pub(in crate::cpu) const fn fits<T: Float, S: Simd>() -> bool {
    cfg!(target_arch = "x86_64") && size_of::<T>() == 4 && Vector::<T, S>::LANES == 16
}

/// `sum` plus both products of the pairs in each lane of `a` and `b`.
///
/// # Safety
/// The instruction must [be available](is_available), and the vectors must [fit](fits) it.
#[inline(always)]
pub(in crate::cpu) unsafe fn add_products<V: Copy>(a: V, b: V, sum: V) -> V {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::__m512;
        use std::mem::transmute_copy;

        /// The intrinsic needs a feature that the tiles are not compiled with, and would be a call.
        #[inline]
        #[target_feature(enable = "avx512f")]
        unsafe fn instruction(a: __m512, b: __m512, mut sum: __m512) -> __m512 {
            // SAFETY: the promise of `add_products`.
            unsafe {
                std::arch::asm!(
                    "vdpbf16ps {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            sum
        }
        // SAFETY: the caller's promise; a vector that fits is one register.
        unsafe {
            transmute_copy(&instruction(
                transmute_copy(&a),
                transmute_copy(&b),
                transmute_copy(&sum),
            ))
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    unreachable!("no vectors fit: {}", size_of_val(&[a, b, sum]))
}
