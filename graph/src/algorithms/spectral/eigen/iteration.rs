//! The lowest eigenpairs. A block of vectors is made orthonormal, turned into the best estimates in
//! its span, and improved, until the wanted ones have small residuals.

use backedge_autograd::linalg::eigh;
use backedge_autograd::{DType, Rng, Tensor};

use super::basis::orthonormal;
use super::bounds::spectrum_ends;
use super::descent::Descent;
use super::filter::Filtering;
use super::{Eigenpairs, Eigensolver, LEAST_TOLERANCE, Operator, column_signs};
use crate::Result;
use crate::error::ensure;

/// Up to this size, a dense factorisation is quicker.
const DENSE_SIZE: usize = 128;
/// Up to this size, it is quicker than an iteration that has needed this many products.
const SLOW_DENSE_SIZE: usize = 2048;
const SLOW_PRODUCTS: usize = 10_000;
const MOST_ELEMENTS: usize = 1 << 29;
/// The elements in a cache line. Products are twice as fast on rows of whole lines.
pub const LINE: usize = 8;

/// What is being solved.
pub struct Eigenproblem<'a> {
    pub operator: &'a Operator,
    /// Orthonormal eigenvectors to leave out.
    pub known: &'a Tensor,
    pub count: usize,
    /// The largest residual to accept.
    pub goal: f64,
    /// Estimates of where the spectrum ends.
    pub bottom: f64,
    pub top: f64,
}

impl Eigenproblem<'_> {
    pub fn worst_residual(&self, pairs: &Eigenpairs) -> f64 {
        pairs.residuals[..self.count].iter().copied().fold(0.0, f64::max)
    }
}

impl Eigensolver {
    /// The lowest pairs, apart from the `known` orthonormal eigenvectors, which are lower still.
    /// With an `accuracy`, residuals also fall below that share of the lowest value, if rounding
    /// allows.
    pub(in super::super) fn lowest(
        &self,
        operator: &Operator,
        known: Option<&Tensor>,
        accuracy: Option<f64>,
    ) -> Result<Eigenpairs> {
        let (Self { count, tolerance, .. }, size) = (*self, operator.size());
        let known = known.cloned().unwrap_or_else(|| Tensor::zeros(&[size, 0], DType::F64));
        ensure!(
            (LEAST_TOLERANCE..1.0).contains(&tolerance),
            "the tolerance must be from {LEAST_TOLERANCE:e} to below 1, not {tolerance:e}"
        );
        let width = block_width(size, count.saturating_add(known.size(1)))?;
        let pairs = if count == 0 {
            Eigenpairs { values: vec![], vectors: known.narrow(1, 0, 0), residuals: vec![] }
        } else if width == size {
            factorise(operator, &known)?
        } else {
            self.iterate(operator, &known, block_width(size, count)?, accuracy)?
        };
        let vectors = pairs.vectors.narrow(1, 0, count);
        Ok(Eigenpairs {
            values: pairs.values[..count].to_vec(),
            vectors: &vectors * column_signs(&vectors),
            residuals: pairs.residuals[..count].to_vec(),
        })
    }

    fn iterate(
        &self,
        operator: &Operator,
        known: &Tensor,
        width: usize,
        accuracy: Option<f64>,
    ) -> Result<Eigenpairs> {
        let rng = &mut Rng::new(0);
        let (bottom, top) = spectrum_ends(operator, rng)?;
        let norm = bottom.abs().max(top.abs());
        let goal = self.tolerance * norm;
        let mut problem = Eigenproblem { operator, known, count: self.count, goal, bottom, top };
        let (descent, mut filtering) = (Descent::suiting(&problem), Filtering::new(&problem));
        // Most of a descent step is dense work, which every spare vector adds to.
        let width = if descent.is_some() { width.min(2 * self.count) } else { width };
        let mut block = Tensor::rand(&[operator.size(), width], DType::F64, rng) - 0.5;
        let mut budget = self.most_products;
        loop {
            let pairs = best_in_span(operator, &orthonormal(known, block)?)?;
            if let Some(share) = accuracy {
                problem.goal = (share * pairs.values[0]).clamp(LEAST_TOLERANCE * norm, goal);
            }
            let worst = problem.worst_residual(&pairs);
            if worst <= problem.goal {
                return Ok(pairs);
            }
            if operator.size() <= SLOW_DENSE_SIZE && self.most_products - budget >= SLOW_PRODUCTS {
                return factorise(operator, known);
            }
            ensure!(
                budget > 0,
                "the eigensolver did not converge in {} products: a residual is {:.1e} times the \
                 tolerance",
                self.most_products,
                worst / problem.goal
            );
            let products;
            (block, products) = match &descent {
                Some(descent) => descent.improve(&problem, pairs, budget)?,
                None => filtering.improve(&problem, pairs, budget),
            };
            budget -= products;
        }
    }
}

/// How many vectors to iterate on, or `size` if all of them are cheaper. Spare ones widen the gap
/// between the wanted eigenvalues and the damped ones.
pub(in super::super) fn block_width(size: usize, count: usize) -> Result<usize> {
    ensure!(count <= size, "a matrix of size {size} does not have {count} eigenvectors");
    let padded = (count + (count / 4).max(LINE / 2)).next_multiple_of(LINE);
    let width = if size <= DENSE_SIZE.max(4 * padded) { size } else { padded };
    ensure!(
        size.saturating_mul(width) <= MOST_ELEMENTS,
        "{count} eigenvectors of size {size} need blocks of {:.1} GiB; the limit is {} GiB",
        size as f64 * width as f64 / f64::from(1 << 27),
        MOST_ELEMENTS >> 27
    );
    Ok(width)
}

/// Rayleigh-Ritz: the best estimates in the span of an orthonormal basis.
fn best_in_span(operator: &Operator, basis: &Tensor) -> Result<Eigenpairs> {
    let image = operator.times(basis);
    let (values, rotation) = eigh(&basis.t().matmul(&image))?;
    Ok(measured(&values, basis.matmul(&rotation), image.matmul(&rotation)))
}

/// Every pair, with the `known` ones moved above the rest.
fn factorise(operator: &Operator, known: &Tensor) -> Result<Eigenpairs> {
    let matrix = operator.times(&Tensor::eye(operator.size(), DType::F64));
    let lift = known.matmul(&known.t()) * (3.0 * matrix.norm(..).item());
    let (values, vectors) = eigh(&(matrix + lift))?;
    let images = operator.times(&vectors);
    Ok(measured(&values, vectors, images))
}

fn measured(values: &Tensor, vectors: Tensor, images: Tensor) -> Eigenpairs {
    let residuals = (images - &vectors * values).norm(0).to_vec();
    Eigenpairs { values: values.to_vec(), vectors, residuals }
}
