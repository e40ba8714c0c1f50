//! Sparse structure, and the kernels that walk it.
//!
//! Structure is kept apart from values, which are plain arrays with one row for each entry. Read as
//! a graph, row `i` lists the sources that send to destination `i`.
//!
//! Kernels with several *heads* split the columns of a dense operand into that many equal groups,
//! and take one value for each entry and head.

mod attention;
mod csr;
mod merge;
mod pattern;
mod products;
mod rows;
mod sort;
mod sparse_product;

pub use attention::{Attention, AttentionGradients, edge_softmax, edge_softmax_gradient};
pub use csr::{Csr, StructureError};
pub use pattern::Pattern;
pub use products::{mean_values, sddmm, spmm, spmm_max, spmm_max_gradient, to_dense};
pub(crate) use rows::{Rows, task_rows};
pub use sparse_product::{Role, SparseProduct};

use crate::Array;

/// This module's part of a [`Backend`](crate::device::Backend). Values and scores are
/// `[entries, heads]`.
pub(crate) trait SparseKernels {
    fn spmm(&self, csr: &Csr, values: Option<&Array>, x: &Array, addend: Option<Array>) -> Array;
    fn spmm_max(&self, csr: &Csr, x: &Array) -> Array;
    fn spmm_max_gradient(&self, pattern: &Pattern, x: &Array, max: &Array, g: &Array) -> Array;
    fn sddmm(&self, csr: &Csr, a: &Array, b: &Array, heads: usize) -> Array;
    fn edge_softmax(&self, csr: &Csr, scores: &Array) -> Array;
    fn edge_softmax_gradient(&self, csr: &Csr, weights: &Array, gradient: &Array) -> Array;
    fn attention(&self, inputs: &Attention, addend: Option<Array>) -> (Array, Array);
    fn attention_gradients(
        &self,
        inputs: &Attention,
        norms: &Array,
        g: &Array,
    ) -> AttentionGradients;
}
