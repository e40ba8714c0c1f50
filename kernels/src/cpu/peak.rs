//! The most arithmetic that one thread can do.

use std::hint::black_box;

use backedge_formulas::Machine;
use fearless_simd::Simd;

use super::isa::{Isa, vectorise};
use super::matmul::pairs;
use super::vector::{Float, Vector};
use crate::DType;

/// Does `rounds` rounds of multiply-adds in registers, with the instruction that products of `dtype`
/// use on this thread, and counts the floating-point operations. Timed, it gives the peak rate.
pub fn peak_arithmetic(dtype: DType, rounds: u32) -> u64 {
    let is_paired = dtype == DType::BF16 && pairs::is_available();
    let per_round = vectorise!(Isa::current(), |simd| match dtype {
        DType::F64 => chains::<f64, _, false>(simd, rounds),
        _ if is_paired => chains::<f32, _, true>(simd, rounds),
        _ => chains::<f32, _, false>(simd, rounds),
    });
    per_round as u64 * u64::from(rounds)
}

/// As many independent sums as the registers hold, to hide the latency. `PAIRED` needs
/// [`pairs::is_available`].
#[inline(always)]
fn chains<T: Float, S: Simd, const PAIRED: bool>(simd: S, rounds: u32) -> usize {
    let count = if Vector::<T, S>::MANY_REGISTERS { 24 } else { 12 };
    let is_paired = PAIRED && pairs::fits::<T, S>();
    let half = Vector::splat(simd, black_box(T::from_f64(0.5)));
    // Each is opaque, or equal sums would be computed once.
    let mut sums = [half; 24];
    for sum in &mut sums[..count] {
        *sum = black_box(half);
    }
    // Written out, as the compiler does not unroll a loop over assembly, and leaves it in memory.
    macro_rules! round {
        ($($chain:literal)*) => {$(
            if $chain < count {
                sums[$chain] = match is_paired {
                    // SAFETY: the instruction is available, and the vectors fit it.
                    true => unsafe { pairs::add_products(half, half, sums[$chain]) },
                    false => sums[$chain].mul_add(half, half),
                };
            }
        )*};
    }
    for _ in 0..rounds {
        round!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
    }
    for &sum in &sums[..count] {
        black_box(sum);
    }
    count * Vector::<T, S>::LANES * if is_paired { 4 } else { 2 }
}
