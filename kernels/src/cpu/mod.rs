//! The CPU backend.

mod addend;
mod aggregate;
mod attention;
mod index;
pub(crate) mod isa;
mod matmul;
mod microkernel;
mod norm;
mod optimiser;
pub(crate) mod parallel;
pub(crate) mod peak;
mod pointwise;
mod portion;
mod random;
mod reduce;
mod sddmm;
mod segments;
mod softmax;
mod spmm;
mod spmm_max;
mod staging;
mod sweep;
mod transpose;
mod vector;

pub(crate) use pointwise::unary_slope;

use crate::device::{Recorded, Runtime, TrainingKernels};
use crate::memory::{self, Buffer, Usage};
use crate::optimiser::Step;
use crate::sparse::{Attention, AttentionGradients, Csr, Pattern, SparseKernels};
use crate::{Array, DeviceError, Mask, Moments};

pub(crate) struct Cpu;

/// Evaluates `$body` with `$T` standing for the accumulator type of the float array `$x`.
macro_rules! with_float {
    ($x:expr, |$T:ident| $body:expr) => {
        if $x.dtype() == $crate::DType::F64 {
            type $T = f64;
            $body
        } else {
            type $T = f32;
            $body
        }
    };
}
use with_float;

/// As `with_float`, and rounds the resulting array to the storage type of `$x`.
macro_rules! accumulate {
    ($x:expr, |$T:ident| $body:expr) => {
        $crate::cpu::with_float!($x, |$T| $body).cast($x.dtype())
    };
}
use accumulate;

/// `x` as a kernel reads it: contiguous, in its accumulator type.
fn dense(x: &Array) -> Array {
    x.cast(x.dtype().accumulator()).contiguous()
}

impl SparseKernels for Cpu {
    fn spmm(&self, csr: &Csr, values: Option<&Array>, x: &Array, addend: Option<Array>) -> Array {
        with_float!(x, |T| spmm::spmm::<T>(csr, values, x, addend))
    }

    fn spmm_max(&self, csr: &Csr, x: &Array) -> Array {
        accumulate!(x, |T| spmm_max::forward::<T>(csr, &dense(x)))
    }

    fn spmm_max_gradient(&self, pattern: &Pattern, x: &Array, max: &Array, g: &Array) -> Array {
        accumulate!(x, |T| spmm_max::backward::<T>(pattern, &dense(x), &dense(max), &dense(g)))
    }

    fn sddmm(&self, csr: &Csr, a: &Array, b: &Array, heads: usize) -> Array {
        accumulate!(a, |T| sddmm::sddmm::<T>(csr, &dense(a), &dense(b), heads))
    }

    fn edge_softmax(&self, csr: &Csr, scores: &Array) -> Array {
        accumulate!(scores, |T| softmax::edge_forward::<T>(csr, &dense(scores)))
    }

    fn edge_softmax_gradient(&self, csr: &Csr, weights: &Array, gradient: &Array) -> Array {
        accumulate!(weights, |T| softmax::edge_backward::<T>(
            csr,
            &dense(weights),
            &dense(gradient)
        ))
    }

    fn attention(&self, inputs: &Attention, addend: Option<Array>) -> (Array, Array) {
        with_float!(inputs.features, |T| attention::forward::<T>(inputs, addend))
    }

    fn attention_gradients(
        &self,
        inputs: &Attention,
        norms: &Array,
        g: &Array,
    ) -> AttentionGradients {
        let [features, source_scores, destination_scores] =
            with_float!(g, |T| attention::backward::<T>(inputs, &dense(norms), g));
        AttentionGradients { features, source_scores, destination_scores }
    }
}

impl TrainingKernels for Cpu {
    fn bernoulli(&self, state: &mut Array, len: usize, numerator: u32) -> Mask {
        random::bernoulli(state, len, numerator)
    }

    fn optimise(&self, step: Step, p: &mut Array, state: &mut Moments) {
        with_float!(p, |T| optimiser::optimise::<T>(step, p, state));
    }
}

impl Runtime for Cpu {
    fn name(&self) -> String {
        "CPU".to_owned()
    }

    fn buffer(&self, bytes: usize) -> Buffer {
        Buffer::new(bytes)
    }

    fn upload(&self, bytes: &[u8], to: &mut Array) {
        to.bytes_mut().copy_from_slice(bytes);
    }

    fn download(&self, from: &Array, bytes: &mut [u8]) {
        bytes.copy_from_slice(from.as_bytes());
    }

    fn synchronize(&self) -> Result<(), DeviceError> {
        Ok(())
    }

    fn allow_tf32(&self, _: bool) {}

    fn memory_usage(&self) -> Usage {
        memory::usage()
    }

    fn set_cache_limit(&self, bytes: Option<usize>) {
        memory::set_cache_limit(bytes);
    }

    fn release_cache(&self) {
        memory::release_cache();
    }

    fn record(&self, step: &mut dyn FnMut() -> Array) -> (Array, Option<Box<dyn Recorded>>) {
        (step(), None)
    }
}
