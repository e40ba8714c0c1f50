//! Dense products.

mod equation;

pub use equation::{Equation, EquationError};

use crate::reduce::around;
use crate::sparse::{Csr, Role, SparseProduct};
use crate::{Array, Dims, broadcast_shapes, check};

/// The most multiplications in a product. Only broadcast operands come near it, and the backends
/// rely on it to multiply and pad sizes without overflow.
const MOST_WORK: u64 = 1 << 56;

/// The shape of the product of two matrices, or of stacks of them whose leading axes broadcast.
pub fn matmul_shape(a: &[usize], b: &[usize]) -> Option<Dims> {
    let ([a_batch @ .., rows, inner], [b_batch @ .., depth, columns]) = (a, b) else {
        return None;
    };
    let mut shape = broadcast_shapes(a_batch, b_batch).filter(|_| inner == depth)?;
    shape.extend_from_slice_copy(&[*rows, *columns]);
    Some(shape)
}

/// `a b + addend`, for the matrices in the last two axes; the other axes broadcast. Any layout will
/// do: a transposed view costs no copy.
///
/// The addend broadcasts, and needs no pass of its own if it is a row (a bias), or a whole result
/// that can be overwritten (accumulation).
#[track_caller]
pub fn matmul(a: &Array, b: &Array, addend: Option<Array>) -> Array {
    let Some(shape) = matmul_shape(a.shape(), b.shape()) else {
        panic!("matmul: cannot multiply {a:?} by {b:?}");
    };
    let work = (shape.iter().chain(a.shape().last()))
        .fold(1u64, |work, &size| work.saturating_mul(size.max(1) as u64));
    assert!(work <= MOST_WORK, "matmul: the product of {a:?} and {b:?} is too large");
    check::float("matmul", a);
    check::same_dtype("matmul", a, b);
    check::addend("matmul", addend.as_ref(), &shape, a);
    check::device("matmul", [a, b].into_iter().chain(&addend))
        .backend()
        .matmul(a, b, addend, &shape)
}

/// The cross products of the 3-vectors along `axis` of two arrays of one shape.
#[track_caller]
pub fn cross(a: &Array, b: &Array, axis: usize) -> Array {
    check::float("cross", a);
    check::operand("cross", "right operand", b, a.shape(), a);
    assert!(a.shape().get(axis) == Some(&3), "cross: axis {axis} of {a:?} is not of size 3");
    let shape = around(a.shape(), axis);
    check::device("cross", [a, b])
        .backend()
        .cross(&a.reshape(&shape), &b.reshape(&shape))
        .reshape(a.shape())
}

/// This file's part of a [`Backend`](crate::device::Backend).
pub(crate) trait MatmulKernels {
    /// `shape` is the result's.
    fn matmul(&self, a: &Array, b: &Array, addend: Option<Array>, shape: &[usize]) -> Array;
    /// Along the middle one of three axes.
    fn cross(&self, a: &Array, b: &Array) -> Array;
    fn to_dense(&self, csr: &Csr, values: &Array, addend: Option<Array>) -> Array;
    /// [`SparseProduct::values`].
    fn sparse_product(&self, product: &SparseProduct, wanted: Role, known: [&Array; 2]) -> Array;
}
