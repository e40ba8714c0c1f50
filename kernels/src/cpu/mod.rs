//! The CPU backend. This file only picks each kernel's element type.

mod addend;
mod aggregate;
mod attention;
mod index;
pub(crate) mod isa;
mod matmul;
mod microkernel;
mod optimiser;
pub(crate) mod parallel;
mod pointwise;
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

use backedge_formulas::optimiser::Adam;

pub(crate) use pointwise::unary_slope;

use crate::device::Backend;
use crate::dtype::with_element;
use crate::pointwise::Pointwise;
use crate::sparse::{Attention, AttentionGradients, Csr, Pattern};
use crate::{AdamState, Array, DType, Mask, Reduction, Softmax, Unary};

pub(crate) struct Cpu;

/// Evaluates `$body` with `$T` standing for the accumulator type of the float array `$x`.
macro_rules! with_float {
    ($x:expr, |$T:ident| $body:expr) => {
        if $x.dtype() == DType::F64 {
            type $T = f64;
            $body
        } else {
            type $T = f32;
            $body
        }
    };
}

/// As `with_float`, and rounds the resulting array to the storage type of `$x`.
macro_rules! accumulate {
    ($x:expr, |$T:ident| $body:expr) => {
        with_float!($x, |$T| $body).cast($x.dtype())
    };
}

/// `x` as a kernel reads it: contiguous, in its accumulator type.
fn dense(x: &Array) -> Array {
    x.cast(x.dtype().accumulator()).contiguous()
}

impl Backend for Cpu {
    fn pointwise(&self, op: Pointwise, inputs: &[Option<Array>], out: &mut Array) {
        let operand = inputs.last().and_then(Option::as_ref).unwrap_or(out);
        match op {
            Pointwise::Copy => with_element!(out.dtype(), |T| pointwise::copy::<T>(inputs, out)),
            _ if !operand.dtype().is_float() => pointwise::on_integers(op, inputs, out),
            _ => with_float!(operand, |T| pointwise::on_floats::<T>(op, inputs, out)),
        }
    }

    fn unary_with_signs(&self, op: Unary, x: Option<Array>, out: &mut Array) -> Mask {
        with_float!(out, |T| pointwise::unary_with_signs::<T>(op, x, out))
    }

    fn reduce(&self, op: Reduction, x: &Array) -> Array {
        if !x.dtype().is_float() {
            return reduce::integers(op, &dense(x));
        }
        with_float!(x, |T| reduce::floats::<T>(op, dense(x)))
    }

    fn argmax(&self, x: &Array) -> Array {
        with_element!(x.dtype(), |T| reduce::argmax::<T>(&x.contiguous()))
    }

    fn matmul(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array {
        let wide = a.dtype().accumulator();
        accumulate!(a, |T| matmul::matmul::<T>(&a.cast(wide), &b.cast(wide), addend))
    }

    fn check_indices(&self, kernel: &str, indices: &Array, bound: usize) {
        if let Some(index) = index::first_outside(indices, bound) {
            panic!("{kernel}: index {index} is outside 0..{bound}");
        }
    }

    fn gather(&self, x: &Array, indices: &Array) -> Array {
        with_element!(x.dtype(), |T| index::gather::<T>(x, indices))
    }

    fn scatter_add(&self, x: &Array, indices: &Array, rows: usize, addend: Option<Array>) -> Array {
        self.spmm(&Csr::grouping(dense(indices).as_slice::<i64>(), rows), None, x, addend)
    }

    fn concatenate(&self, parts: &[Array]) -> Array {
        with_element!(parts[0].dtype(), |T| index::concatenate::<T>(parts))
    }

    fn softmax(&self, kind: Softmax, x: &Array) -> Array {
        accumulate!(x, |T| softmax::forward::<T>(kind, &dense(x)))
    }

    fn softmax_gradient(&self, kind: Softmax, x: &Array, gradient: &Array) -> Array {
        accumulate!(x, |T| softmax::backward::<T>(kind, &dense(x), &dense(gradient)))
    }

    fn cross_entropy(&self, logits: &Array, labels: &Array) -> Array {
        with_float!(logits, |T| softmax::cross_entropy::<T>(&dense(logits), &dense(labels)))
    }

    fn cross_entropy_gradient(&self, logits: &Array, labels: &Array, gradient: &Array) -> Array {
        let (x, labels, gradient) = (dense(logits), dense(labels), dense(gradient));
        accumulate!(logits, |T| softmax::cross_entropy_gradient::<T>(&x, &labels, &gradient))
    }

    fn spmm(&self, csr: &Csr, values: Option<&Array>, x: &Array, addend: Option<Array>) -> Array {
        accumulate!(x, |T| spmm::spmm::<T>(csr, values.map(dense).as_ref(), &dense(x), addend))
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
        let x = inputs.features;
        let (out, log_norms) = with_float!(x, |T| attention::forward::<T>(inputs, addend));
        (out.cast(x.dtype()), log_norms)
    }

    fn attention_gradients(
        &self,
        inputs: &Attention,
        norms: &Array,
        g: &Array,
    ) -> AttentionGradients {
        let [features, source_scores, destination_scores] =
            with_float!(g, |T| attention::backward::<T>(inputs, &dense(norms), &dense(g)))
                .map(|gradient| gradient.cast(g.dtype()));
        AttentionGradients { features, source_scores, destination_scores }
    }

    fn next_key(&self, state: &mut Array) -> Array {
        random::next_key(state)
    }

    fn bernoulli(&self, key: &Array, len: usize, numerator: u32) -> Mask {
        random::bernoulli(key, len, numerator)
    }

    fn adam(&self, rule: Adam, rate: &Array, p: &mut Array, g: &Array, state: &mut AdamState) {
        with_float!(p, |T| optimiser::adam::<T>(rule, rate, p, &dense(g), state));
    }
}
