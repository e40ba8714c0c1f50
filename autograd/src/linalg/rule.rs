//! What the functions of a matrix share.

use backedge_kernels::{Array, DType, Device};

use super::LinalgError;
use crate::rules::{Inputs, Kept, Op, Sink, apply, only_tangent};
use crate::{Keep, Pointwise, Tensor};

/// A function of one `F64` matrix that may fail, as an op may not.
pub(super) trait MatrixRule: Clone + Send + Sync + 'static {
    const NAME: &'static str;

    /// The result. The rule may note in itself whatever else its derivatives need.
    fn evaluate(&mut self, a: &Tensor) -> Result<Tensor, LinalgError>;

    /// The result's tangent, from that of `a`.
    fn push(&self, a: &Tensor, result: &Tensor, tangent: Tensor) -> Tensor;

    /// The gradient in `a`, from that in the result.
    fn pull(&self, a: &Tensor, result: &Tensor, gradient: Tensor) -> Tensor;

    /// Runs the function, and records it if it succeeds.
    #[track_caller]
    fn apply(mut self, a: &Tensor) -> Result<Tensor, LinalgError> {
        let result = self.evaluate(&a.detach())?.array;
        Ok(apply(Found { rule: self, input: a.array.clone(), result }, [a.clone()]))
    }
}

#[derive(Clone)]
struct Found<R> {
    rule: R,
    input: Array,
    result: Array,
}

impl<R: MatrixRule> Op for Found<R> {
    fn name(&self) -> &'static str {
        R::NAME
    }

    fn keeps_output(&self) -> bool {
        true
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        // The gradient checker replays ops on other values.
        if !inputs[0].is_same_view(&self.input) {
            let found = self.rule.evaluate(&inputs[0].clone().into());
            self.result = found.map_or_else(|_| undefined(&self.result), |x| x.array);
        }
        self.result.clone()
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        sink.give(0, || self.rule.pull(&kept.input(0), &kept.output(), gradient));
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        self.rule.push(&kept.input(0), &kept.output(), only_tangent(tangents))
    }
}

/// NaN in the shape of `x`.
pub(super) fn undefined(x: &Array) -> Array {
    Array::full(x.shape(), f64::NAN, x.dtype())
}

impl Tensor {
    /// A result from the CPU, in the dtype and on the device of `operand`.
    #[track_caller]
    pub(super) fn like(&self, operand: &Tensor) -> Self {
        self.cast(operand.dtype()).to(operand.device())
    }
}

/// Dense `F64` matrices on the CPU.
#[track_caller]
pub(super) fn matrices(op: &str, a: &Tensor) -> Tensor {
    let fits = a.rank() >= 2 && a.dtype().is_float();
    assert!(fits, "{op}: needs floating-point matrices, not {}", a.summary());
    a.to(Device::Cpu).to_dense().cast(DType::F64)
}

#[track_caller]
pub(super) fn square(op: &str, a: &Tensor) -> Tensor {
    let wide = matrices(op, a);
    assert!(a.size(-2) == a.size(-1), "{op}: needs square matrices, not {}", a.summary());
    wide
}

/// `(a + a^T) / 2`, without overflow.
#[track_caller]
pub(super) fn symmetric_part(a: &Tensor) -> Tensor {
    let half = a * 0.5;
    half.mt() + half
}

pub(super) fn is_wide(a: &Tensor) -> bool {
    a.size(-2) < a.size(-1)
}

/// The identity that multiplies `a` on the right.
pub(super) fn identity(a: &Tensor) -> Tensor {
    Tensor::eye(a.size(-1), a.dtype())
}

/// A value for each matrix, shaped to scale it.
pub(super) fn per_matrix(x: &Tensor) -> Tensor {
    x.unsqueeze(-1).unsqueeze(-1)
}

/// The matrices of an op with several results, one below another.
pub(super) fn pack<const N: usize>(parts: [Tensor; N]) -> Tensor {
    Tensor::cat(&parts, -2)
}

/// The parts of [`pack`], which have these numbers of rows.
pub(super) fn unpack<const N: usize>(packed: &Tensor, heights: [usize; N]) -> [Tensor; N] {
    let mut end = 0;
    heights.map(|height| {
        end += height;
        packed.narrow(-2, end - height, height)
    })
}

/// The largest magnitude along the last axis, which keeps size 1; 0 of no values. Untracked.
pub(super) fn largest(x: &Tensor) -> Tensor {
    if x.size(-1) == 0 {
        x.filled_beside(x.rank() - 1, 1, 0.0)
    } else {
        x.detach().abs().max(Keep(-1))
    }
}
