//! Orthonormal bases of blocks of vectors, by matrix products.

use backedge_autograd::linalg::{eigh, qr};
use backedge_autograd::{Pointwise, Tensor};

use crate::Result;

/// The block less its part in the span of the orthonormal columns of `known`.
pub fn without(known: &Tensor, block: Tensor) -> Tensor {
    if known.size(1) == 0 {
        return block;
    }
    known.matmul_add(&-known.t().matmul(&block), Some(block))
}

/// Orthonormal columns that span the block, outside `known`: Stathopoulos and Wu, "A block
/// orthogonalization procedure with constant synchronization requirements" (2002).
pub fn orthonormal(known: &Tensor, mut block: Tensor) -> Result<Tensor> {
    // A pass loses as many digits as cancel in it, so only one from a good start is the last.
    const USABLE: f64 = 1e-14;
    const GOOD: f64 = 0.01;
    for _ in 0..4 {
        let inside = known.t().matmul(&block);
        block = known.matmul_add(&-&inside, Some(block));
        let gram = block.t().matmul(&block);
        let squares = gram.diagonal(0) + (&inside * &inside).sum(0);
        let scales = (squares + f64::MIN_POSITIVE).rsqrt();
        let (values, axes) = eigh(&(gram * &scales * scales.unsqueeze(1)))?;
        let least = values.get(0, 0).item();
        if least < USABLE {
            break;
        }
        block = block.matmul(&(axes * values.rsqrt() * scales.unsqueeze(1)));
        if least > GOOD {
            return Ok(block);
        }
    }
    completed(known, block)
}

/// As [`orthonormal`], by reflections: slower, but it replaces dependent columns by new ones.
pub fn completed(known: &Tensor, block: Tensor) -> Result<Tensor> {
    let width = block.size(1);
    Ok(qr(&Tensor::cat(&[known.clone(), block], 1))?.0.narrow(1, known.size(1), width))
}
