//! What there is to time.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use backedge_kernels::{Binary, Unary};

use crate::error::ensure;
use crate::{Error, Matrix, Result};

/// A kernel, and the shapes of its operands.
#[derive(Clone, Copy, Debug)]
pub enum Case<'a> {
    /// A dense product.
    Gemm {
        /// `[m, k, n]`: an `m` by `k` matrix times a `k` by `n` one.
        shape: [usize; 3],
        /// For each side, whether it lies in memory as its transpose.
        transposed: [bool; 2],
    },
    /// A kernel that walks a sparse matrix.
    Sparse {
        /// Which one.
        kernel: SparseKernel,
        /// Its structure.
        matrix: &'a Matrix,
        /// The columns of the dense operands, over all heads.
        width: usize,
    },
    /// A function of each element, into a new array.
    Pointwise {
        /// Which one.
        op: PointwiseOp,
        /// The number of elements.
        len: usize,
    },
}

/// The kernels of [`backedge_kernels::sparse`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the heads share the width evenly")]
pub enum SparseKernel {
    /// With a value for each entry. Each [`CustomSpmm`](crate::CustomSpmm) is timed beside it.
    Spmm,
    /// SpMM without values.
    SpmmSum,
    /// The maximum over each row's entries.
    SpmmMax,
    /// A dot product for each entry and head.
    Sddmm { heads: usize },
    /// Graph attention, without dropout.
    Attention { heads: usize },
    /// Its gradients in the features and both scores.
    AttentionBackward { heads: usize },
}

impl SparseKernel {
    pub(crate) fn heads(self) -> Option<usize> {
        match self {
            Self::Spmm | Self::SpmmSum | Self::SpmmMax => None,
            Self::Sddmm { heads }
            | Self::Attention { heads }
            | Self::AttentionBackward { heads } => Some(heads),
        }
    }
}

/// A function of one or two arrays. Parse it from its name, such as `exp` or `add`.
#[derive(Clone, Copy, Debug)]
pub struct PointwiseOp {
    pub(crate) function: Function,
    /// Inputs on which it is defined.
    pub(crate) domain: &'static Range<f64>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Function {
    Unary(Unary),
    Binary(Binary),
}

impl PointwiseOp {
    /// Every one, with sample parameters where it has any.
    pub fn all() -> impl Iterator<Item = Self> {
        let unary = Unary::SAMPLES.iter().map(|(op, domain)| (Function::Unary(*op), domain));
        let binary = Binary::SAMPLES.iter().map(|(op, domain)| (Function::Binary(*op), domain));
        unary.chain(binary).map(|(function, domain)| Self { function, domain })
    }

    /// That of the `Tensor` method.
    pub fn name(self) -> &'static str {
        match self.function {
            Function::Unary(op) => op.name(),
            Function::Binary(op) => op.name(),
        }
    }
}

impl FromStr for PointwiseOp {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|op| op.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names = Vec::from_iter(Self::all().map(Self::name)).join(", ");
            Error::Invalid(format!("the pointwise ops are {names}"))
        })
    }
}

impl Case<'_> {
    pub(crate) fn kernel_name(&self) -> &'static str {
        match *self {
            Self::Gemm { transposed: [false, false], .. } => "gemm",
            Self::Gemm { transposed: [true, false], .. } => "gemm-tn",
            Self::Gemm { transposed: [false, true], .. } => "gemm-nt",
            Self::Gemm { transposed: [true, true], .. } => "gemm-tt",
            Self::Sparse { kernel, .. } => match kernel {
                SparseKernel::Spmm => "spmm",
                SparseKernel::SpmmSum => "spmm-sum",
                SparseKernel::SpmmMax => "spmm-max",
                SparseKernel::Sddmm { .. } => "sddmm",
                SparseKernel::Attention { .. } => "attention",
                SparseKernel::AttentionBackward { .. } => "attention-backward",
            },
            Self::Pointwise { op, .. } => op.name(),
        }
    }

    pub(crate) fn input_name(&self) -> String {
        match *self {
            Self::Gemm { shape: [m, k, n], .. } => format!("{m}x{k}x{n}"),
            Self::Sparse { matrix, .. } => matrix.name.clone(),
            Self::Pointwise { len, .. } => len.to_string(),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_empty = match *self {
            Self::Gemm { shape, .. } => shape.contains(&0),
            Self::Sparse { matrix, width, .. } => width == 0 || matrix.csr.entries() == 0,
            Self::Pointwise { len, .. } => len == 0,
        };
        ensure!(!is_empty, Invalid, "{self} has nothing to compute");
        if let Self::Sparse { kernel, width, .. } = *self
            && let Some(heads) = kernel.heads()
        {
            let divides = width.is_multiple_of(heads);
            ensure!(divides, Invalid, "a width of {width} does not split into {heads} heads");
        }
        Ok(())
    }
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {}", self.kernel_name(), self.input_name())?;
        match self {
            Self::Sparse { width, .. } => write!(f, " at width {width}"),
            _ => Ok(()),
        }
    }
}
