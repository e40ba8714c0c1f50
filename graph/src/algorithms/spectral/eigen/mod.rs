//! The eigenpairs at one end of a sparse symmetric matrix's spectrum.

mod basis;
mod bounds;
mod descent;
mod filter;
mod iteration;
mod operator;
mod preconditioner;

use backedge_autograd::linalg::LinalgError;
use backedge_autograd::{DType, Device, Pointwise, Tensor};
pub(super) use iteration::block_width;
pub(super) use operator::Operator;

use crate::error::{ensure, refuse};
use crate::matrix::first_non_finite;
use crate::{Error, Result};

/// Rounding alone leaves residuals not far below this.
const LEAST_TOLERANCE: f64 = 1e-14;

/// Which eigenvalues are wanted, by signed value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpectrumEnd {
    /// The lowest, rising.
    Smallest,
    /// The highest, falling.
    Largest,
}

/// Finds a few eigenpairs of a sparse symmetric matrix, repeated eigenvalues included.
///
/// It iterates on a block of vectors with Chebyshev filters, or with LOBPCG where a few large
/// diagonal elements would slow those, as hubs do in a plain Laplacian. Small matrices are
/// factorised.
///
/// ```
/// use backedge_autograd::DType;
/// use backedge_graph::algorithms::Eigensolver;
/// use backedge_graph::generators::grid;
///
/// let top = Eigensolver::largest(3).run(&grid(30, 30)?.adjacency(DType::F64))?;
/// assert!((top.values[0] - 4.0 * (std::f64::consts::PI / 31.0).cos()).abs() < 1e-12);
/// assert!((top.values[1] - top.values[2]).abs() < 1e-12);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eigensolver {
    /// How many pairs to find.
    pub count: usize,
    /// At which end of the spectrum.
    pub end: SpectrumEnd,
    /// The largest residual to accept, as a share of the largest eigenvalue in magnitude: 1e-10
    /// unless changed, and at least 1e-14.
    pub tolerance: f64,
    /// How many products with a block of vectors to try before giving an error: 50,000 unless
    /// changed. The need grows as the square root of the spectrum's width over its gaps.
    pub most_products: usize,
}

/// Eigenvalues and eigenvectors. They carry no gradient.
#[derive(Clone, Debug)]
pub struct Eigenpairs {
    /// From the chosen end inwards.
    pub values: Vec<f64>,
    /// One orthonormal `F64` column for each value, signed as by
    /// [`eigh`](backedge_autograd::linalg::eigh). A repeated value has an arbitrary basis, the same
    /// on every run.
    pub vectors: Tensor,
    /// `|A v - value v|` for each pair. An exact eigenvalue lies within that distance.
    pub residuals: Vec<f64>,
}

impl Eigensolver {
    /// For the `count` lowest eigenvalues.
    pub fn smallest(count: usize) -> Self {
        Self { count, end: SpectrumEnd::Smallest, tolerance: 1e-10, most_products: 50_000 }
    }

    /// For the `count` highest eigenvalues.
    pub fn largest(count: usize) -> Self {
        Self { end: SpectrumEnd::Largest, ..Self::smallest(count) }
    }

    /// Solves in `F64` on the CPU. The matrix must be finite, and symmetric up to rounding. It is
    /// an error if some residual stays above the tolerance, or if `count` vectors and a few spare
    /// ones would have more than 2^29 elements.
    pub fn run(&self, matrix: &Tensor) -> Result<Eigenpairs> {
        let is_square = matches!(matrix.shape(), [rows, columns] if rows == columns);
        ensure!(
            is_square && matrix.dtype().is_float(),
            "eigenvalues need a square matrix of floats, not {}",
            matrix.summary()
        );
        let (unit, scale) = to_unit_scale(matrix)?;
        let asymmetry = largest_entry(&(&unit - unit.t()));
        let rounding = if matrix.dtype() == DType::F64 { 1e-12 } else { 1e-6 };
        ensure!(
            asymmetry <= rounding,
            "the matrix is not symmetric: it differs from its transpose by {:.3e}",
            asymmetry * scale
        );
        let sign = if self.end == SpectrumEnd::Smallest { 1.0 } else { -1.0 };
        let operator = Operator::new((&unit + unit.t()) * (sign / 2.0));
        Ok(self.lowest(&operator, None, None)?.scaled(sign * scale))
    }
}

impl Eigenpairs {
    /// Those of the matrix times `factor`.
    pub(super) fn scaled(mut self, factor: f64) -> Self {
        self.values.iter_mut().for_each(|value| *value *= factor);
        self.residuals.iter_mut().for_each(|residual| *residual *= factor.abs());
        self
    }
}

/// The matrix over its largest entry, so that no square overflows, and that entry's magnitude. It
/// is sparse, coalesced, untracked and in `F64` on the CPU.
pub(super) fn to_unit_scale(matrix: &Tensor) -> Result<(Tensor, f64)> {
    let matrix = matrix.detach().to(Device::Cpu).to_sparse().cast(DType::F64).coalesce();
    if let Some((_, value)) = first_non_finite(&matrix.values()) {
        refuse!("the matrix has the entry {value}");
    }
    let scale = largest_entry(&matrix).max(f64::MIN_POSITIVE);
    Ok((matrix / scale, scale))
}

fn largest_entry(matrix: &Tensor) -> f64 {
    if matrix.nnz() == 0 { 0.0 } else { matrix.values().abs().max(..).item() }
}

/// For each column, the sign that makes its dot product with `2 + sin(i^2)` positive. The largest
/// element would not do: on a graph with a symmetry, its negative is there too.
pub(super) fn column_signs(vectors: &Tensor) -> Tensor {
    let probe = Tensor::from_fn(&[vectors.size(0)], |i| 2.0 + (i[0] as f64 + 1.0).powi(2).sin());
    let dots = probe.matmul(vectors);
    dots.ones_like().masked_fill(&dots.lt(0.0), -1.0)
}

impl From<LinalgError> for Error {
    fn from(error: LinalgError) -> Self {
        Self::invalid(format_args!("the eigensolver broke down: a projection {}", error.failure))
    }
}
