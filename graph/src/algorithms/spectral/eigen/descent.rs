//! Improves estimates by LOBPCG: Knyazev, "Toward the optimal
//! preconditioned eigensolver" (2001), with the orthonormal basis of Hetmaniuk and Lehoucq, "Basis
//! selection in LOBPCG" (2006). A step costs several of a filter's, but hubs do not slow it.

use backedge_autograd::Tensor;
use backedge_autograd::linalg::eigh;

use super::Eigenpairs;
use super::basis::{completed, orthonormal};
use super::iteration::Eigenproblem;
use super::preconditioner::Preconditioner;
use crate::Result;

/// How many times its mean the diagonal's largest element must be for these steps to pay.
const SKEW: f64 = 32.0;
/// Rounding builds up in the small matrix, which is only updated.
const MOST_STEPS: usize = 200;

pub struct Descent {
    diagonal: Tensor,
}

impl Descent {
    /// If the matrix is like the plain Laplacian of a graph with hubs: without negative
    /// eigenvalues, and with a spectrum that a few diagonal elements stretch.
    pub fn suiting(problem: &Eigenproblem) -> Option<Self> {
        let diagonal = problem.operator.diagonal()?;
        let is_positive = problem.bottom.min(diagonal.min(..).item()) >= -problem.goal;
        let is_skewed = diagonal.max(..).item() > SKEW * diagonal.mean(..).item();
        (is_positive && is_skewed).then_some(Self { diagonal })
    }

    /// A better block, and the products that it took, which are at most `budget`.
    pub fn improve(
        &self,
        problem: &Eigenproblem,
        pairs: Eigenpairs,
        budget: usize,
    ) -> Result<(Tensor, usize)> {
        let Eigenproblem { operator, known, count, goal, .. } = *problem;
        let (width, skipped) = (pairs.values.len(), known.size(1));
        // The shift keeps a zero on the diagonal from swamping the other rows.
        let shift = 0.1 * pairs.values[count - 1].abs() + 2.0 * goal;
        let preconditioner = Preconditioner::new(operator, &(&self.diagonal + shift));
        let mut values = Tensor::from(pairs.values);
        // The known vectors, the estimates and their last moves; and the operator on the last two.
        let mut basis = Tensor::cat(&[known.clone(), pairs.vectors], 1);
        let (mut small, mut products) = (values.diag(0), 0);
        for _ in 0..MOST_STEPS {
            let block = basis.narrow(1, skipped, width).contiguous();
            let residuals = operator.times(&block) - &block * &values;
            let worst = residuals.norm(0).narrow(0, 0, count).max(..).item();
            let degree = preconditioner.degree_for(values.get(0, -1).item(), &block.get(1, -1));
            products += 1 + degree;
            if worst <= goal / 2.0 || products > budget {
                break;
            }

            let fresh = orthonormal(&basis, preconditioner.apply(degree, residuals))?;
            let (image, kept) = (operator.times(&fresh), small.size(0));
            let across = basis.t().matmul(&image).narrow(0, skipped, kept);
            let upper = Tensor::cat(&[small, across.clone()], 1);
            let lower = Tensor::cat(&[across.t(), fresh.t().matmul(&image)], 1);
            let projected = Tensor::cat(&[upper, lower], 0);

            let (all_values, vectors) = eigh(&projected)?;
            let best = vectors.narrow(1, 0, width);
            // What the new estimates take from outside the old ones.
            let moves = best.narrow(0, width, kept).pad(&[0, 0, width, 0], 0.0);
            let mix = Tensor::cat(&[best.clone(), completed(&best, moves)?], 1);
            values = all_values.narrow(0, 0, width);
            small = mix.t().matmul(&projected).matmul(&mix);

            // The known vectors pass through unchanged.
            let mix = mix.pad(&[skipped, 0, skipped, 0], 0.0)
                + Tensor::eye(skipped, mix.dtype()).pad(&[0, 2 * width, 0, kept + width], 0.0);
            let from_fresh = fresh.matmul(&mix.narrow(0, skipped + kept, width));
            basis = basis.matmul_add(&mix.narrow(0, 0, skipped + kept), Some(from_fresh));
        }
        Ok((basis.narrow(1, skipped, width).contiguous(), products.min(budget)))
    }
}
