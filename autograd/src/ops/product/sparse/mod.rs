//! Sparse-dense products. SpMM and SDDMM are each other's transposes.

mod arithmetic;
mod entries;
mod product;
pub(super) mod samples;

use std::sync::Arc;

use backedge_kernels::Array;
use backedge_kernels::sparse::{self as kernels, Pattern};
pub(super) use product::sparse_matmul;

use crate::Tensor;
use crate::rules::{BilinearRule, FusedRule, plus, sum_of};
use crate::sparse::Sparsity;

/// `out[i] = sum over entries (i, j) of value * x[j]`.
///
/// With `[entries]` values this is [`Tensor::matmul`] of a sparse matrix. With `[entries, heads]`,
/// the columns of `x` form that many equal groups, each with its own values.
#[track_caller]
pub fn spmm(pattern: &Pattern, values: &Tensor, x: &Tensor) -> Tensor {
    Spmm::new(&Sparsity::new(pattern.clone()), values).apply(values, x, None)
}

/// `a[i] . b[j]` for each entry `(i, j)` and each of `heads` equal groups of columns, as
/// `[entries, heads]`.
#[track_caller]
pub fn sddmm(pattern: &Pattern, a: &Tensor, b: &Tensor, heads: usize) -> Tensor {
    Sddmm { pattern: pattern.clone(), heads }.apply(a, b, None)
}

/// `out[i] = max over entries (i, j) of x[j]`, column by column; 0 for a row without entries.
/// Entries that tie share the gradient evenly. A maximum that is NaN passes none on.
#[track_caller]
pub fn spmm_max(pattern: &Pattern, x: &Tensor) -> Tensor {
    SpmmMax { pattern: pattern.clone(), max: None }.apply([x.clone()])
}

/// Each entry's row and column.
pub(super) fn endpoints(pattern: &Pattern) -> [Tensor; 2] {
    [pattern.csr().entry_rows().into(), pattern.csr().entry_columns().into()]
}

#[derive(Clone)]
pub(super) struct Spmm {
    sparsity: Arc<Sparsity>,
    /// `None` if the values are a vector.
    heads: Option<usize>,
}

impl Spmm {
    pub fn new(sparsity: &Arc<Sparsity>, values: &Tensor) -> Self {
        Self { sparsity: sparsity.clone(), heads: values.shape().get(1).copied() }
    }
}

impl BilinearRule for Spmm {
    const NAME: &'static str = "spmm";

    fn forward(&self, values: &Array, x: &Array, addend: Option<Array>) -> Array {
        kernels::spmm(self.sparsity.pattern.csr(), Some(values), x, addend)
    }

    fn transpose_left(&self, gradient: &Tensor, x: &Tensor, addend: Option<Tensor>) -> Tensor {
        let dots = sddmm(&self.sparsity.pattern, gradient, x, self.heads.unwrap_or(1));
        sum_of([addend, Some(if self.heads.is_some() { dots } else { dots.flatten() })])
    }

    fn transpose_right(
        &self,
        gradient: &Tensor,
        values: &Tensor,
        addend: Option<Tensor>,
    ) -> Tensor {
        let values = self.sparsity.transposed_values(values);
        Self::new(&Sparsity::new(self.sparsity.pattern.t()), &values)
            .apply(&values, gradient, addend)
    }
}

#[derive(Clone)]
struct Sddmm {
    pattern: Pattern,
    heads: usize,
}

impl Sddmm {
    fn spmm(&self, values: &Tensor) -> Spmm {
        Spmm::new(&Sparsity::new(self.pattern.clone()), values)
    }
}

impl BilinearRule for Sddmm {
    const NAME: &'static str = "sddmm";

    fn forward(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array {
        let dots = kernels::sddmm(self.pattern.csr(), a, b, self.heads);
        plus(dots, addend)
    }

    fn transpose_left(&self, gradient: &Tensor, b: &Tensor, addend: Option<Tensor>) -> Tensor {
        self.spmm(gradient).apply(gradient, b, addend)
    }

    fn transpose_right(&self, gradient: &Tensor, a: &Tensor, addend: Option<Tensor>) -> Tensor {
        self.spmm(gradient).transpose_right(a, gradient, addend)
    }
}

#[derive(Clone)]
struct SpmmMax {
    pattern: Pattern,
    max: Option<Array>,
}

impl SpmmMax {
    fn max(&self) -> &Array {
        self.max.as_ref().expect("the forward pass ran")
    }
}

impl FusedRule for SpmmMax {
    fn name(&self) -> &'static str {
        "spmm_max"
    }

    fn forward(&mut self, inputs: &[Array]) -> Array {
        self.max.insert(kernels::spmm_max(self.pattern.csr(), &inputs[0])).clone()
    }

    fn backward(&self, inputs: &[Array], gradient: &Array) -> Vec<Array> {
        vec![kernels::spmm_max_gradient(&self.pattern, &inputs[0], self.max(), gradient)]
    }

    fn plain(&self, inputs: &[Tensor]) -> Tensor {
        let ([rows, columns], count) = (endpoints(&self.pattern), self.pattern.shape()[0]);
        let messages = inputs[0].widened().rows(&columns);
        let wins = messages.eq(Tensor::from(self.max().clone()).widened().rows(&rows));
        let ties = wins.cast(messages.dtype()).scatter_rows(&rows, count).replace(0.0, 1.0);
        let sums = wins.select(&messages, messages.constant(0.0)).scatter_rows(&rows, count);
        (sums / ties).cast(inputs[0].dtype())
    }
}
