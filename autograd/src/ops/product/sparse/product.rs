//! The product of two sparse matrices.

use std::sync::Arc;

use backedge_kernels::Array;
use backedge_kernels::sparse::{Pattern, Role, SparseProduct};

use crate::Tensor;
use crate::rules::{BilinearRule, plus};

/// The sparse product of matrices with these patterns and values.
#[track_caller]
pub(in super::super) fn sparse_matmul(patterns: [&Pattern; 2], [a, b]: [Tensor; 2]) -> Tensor {
    let product = Arc::new(SparseProduct::new(patterns[0], patterns[1]));
    let pattern = product.pattern(Role::Result).clone();
    Tensor::sparse(&pattern, &Values { product, wanted: Role::Result }.apply(&a, &b, None))
}

/// The values of one of a product's three matrices, from those of the next two. The three such ops
/// are each other's transposes.
#[derive(Clone)]
struct Values {
    product: Arc<SparseProduct>,
    wanted: Role,
}

impl Values {
    fn next(&self) -> Self {
        Self { product: self.product.clone(), wanted: self.wanted.next() }
    }
}

impl BilinearRule for Values {
    const NAME: &'static str = "sparse_matmul";

    fn forward(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array {
        plus(self.product.values(self.wanted, [a, b]), addend)
    }

    fn transpose_left(&self, gradient: &Tensor, b: &Tensor, addend: Option<Tensor>) -> Tensor {
        self.next().apply(b, gradient, addend)
    }

    fn transpose_right(&self, gradient: &Tensor, a: &Tensor, addend: Option<Tensor>) -> Tensor {
        self.next().next().apply(gradient, a, addend)
    }
}
