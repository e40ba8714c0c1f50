//! The seam between kernels' public faces and the hardware.
//!
//! The public functions check their operands and then call one method of [`Backend`]. A new device
//! is a variant of [`Device`], a kind of [`Buffer`](crate::memory::Buffer) and a `Backend`.

use std::fmt;

use backedge_formulas::optimiser::Adam;

use crate::pointwise::Pointwise;
use crate::sparse::{Attention, AttentionGradients, Csr, Pattern};
use crate::{AdamState, Array, Mask, Reduction, Softmax, Unary};

/// Where an array's elements are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// Main memory, with kernels on the caller's rayon pool.
    #[default]
    Cpu,
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
        }
    }
}

impl Array {
    pub(crate) fn backend(&self) -> &'static dyn Backend {
        match self.device() {
            Device::Cpu => &crate::cpu::Cpu,
        }
    }
}

/// The kernels of one device. Each is described at the public function of its name.
///
/// Operands have been checked, and come in any layout and in their storage dtype. No method hands a
/// value back to the host: random keys, step counts and learning rates are arrays, so that a device
/// can queue a whole training step and replay it.
pub(crate) trait Backend: Sync {
    /// Inputs broadcast to the shape of `out`; `None` stands for `out` itself.
    fn pointwise(&self, op: Pointwise, inputs: &[Option<Array>], out: &mut Array);
    fn unary_with_signs(&self, op: Unary, x: Option<Array>, out: &mut Array) -> Mask;
    /// Over the middle axis of `[outer, len, inner]`, where `len > 0`.
    fn reduce(&self, op: Reduction, x: &Array) -> Array;
    /// Over the middle axis of `[outer, len, inner]`, where `len > 0`.
    fn argmax(&self, x: &Array) -> Array;
    fn matmul(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array;

    /// A device that cannot panic at once reports the fault at the next read.
    #[track_caller]
    fn check_indices(&self, kernel: &str, indices: &Array, bound: usize);
    /// Rows of a matrix.
    fn gather(&self, x: &Array, indices: &Array) -> Array;
    /// Rows of a matrix.
    fn scatter_add(&self, x: &Array, indices: &Array, rows: usize, addend: Option<Array>) -> Array;
    /// Matrices of equal height, side by side.
    fn concatenate(&self, parts: &[Array]) -> Array;

    /// Rows of a matrix.
    fn softmax(&self, kind: Softmax, x: &Array) -> Array;
    /// Rows of a matrix.
    fn softmax_gradient(&self, kind: Softmax, x: &Array, gradient: &Array) -> Array;
    /// The loss of each row, in the accumulator type.
    fn cross_entropy(&self, logits: &Array, labels: &Array) -> Array;
    fn cross_entropy_gradient(&self, logits: &Array, labels: &Array, gradient: &Array) -> Array;

    /// `values` is `[entries, heads]`.
    fn spmm(&self, csr: &Csr, values: Option<&Array>, x: &Array, addend: Option<Array>) -> Array;
    fn spmm_max(&self, csr: &Csr, x: &Array) -> Array;
    fn spmm_max_gradient(&self, pattern: &Pattern, x: &Array, max: &Array, g: &Array) -> Array;
    fn sddmm(&self, csr: &Csr, a: &Array, b: &Array, heads: usize) -> Array;
    /// `scores` is `[entries, heads]`.
    fn edge_softmax(&self, csr: &Csr, scores: &Array) -> Array;
    /// `weights` is `[entries, heads]`.
    fn edge_softmax_gradient(&self, csr: &Csr, weights: &Array, gradient: &Array) -> Array;
    fn attention(&self, inputs: &Attention, addend: Option<Array>) -> (Array, Array);
    fn attention_gradients(
        &self,
        inputs: &Attention,
        norms: &Array,
        g: &Array,
    ) -> AttentionGradients;

    /// Advances a `[key, counter]` state in place and returns the key that it stood at.
    fn next_key(&self, state: &mut Array) -> Array;
    fn bernoulli(&self, key: &Array, len: usize, numerator: u32) -> Mask;
    fn adam(&self, rule: Adam, rate: &Array, p: &mut Array, g: &Array, state: &mut AdamState);
}
