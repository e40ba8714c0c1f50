//! Arithmetic on the entries of sparse matrices. The host works out where values go, and gather
//! and scatter move them, so derivatives of every order follow.

use backedge_kernels::broadcasts_to;
use backedge_kernels::sparse::Csr;
use backedge_kernels::{Array, Binary, DType, broadcast_shapes};

use crate::Tensor;

impl Tensor {
    /// The same matrix with one entry for each position, and each row's entries in the order of
    /// their columns. A dense tensor is unchanged.
    #[track_caller]
    pub fn coalesce(&self) -> Self {
        match self.pattern().map(|pattern| pattern.csr()) {
            Some(csr) if !csr.is_coalesced() => added_up(csr.coalesced(), self.values()),
            _ => self.unchanged(),
        }
    }

    /// A sparse matrix with this tensor's elements at the positions where the sparse `mask` has
    /// entries, whatever their values. A dense tensor broadcasts to the mask's shape.
    #[track_caller]
    pub fn sparse_mask(&self, mask: &Tensor) -> Self {
        assert!(
            mask.is_sparse()
                && self.dtype().is_float()
                && broadcasts_to(self.shape(), mask.shape()),
            "sparse_mask: cannot mask {} by {}",
            self.summary(),
            mask.summary()
        );
        let mask = mask.detach().coalesce();
        if !self.is_sparse() {
            return mask.with_values(self.at_entries(mask.structure()).expand(&[mask.nnz()]));
        }
        let own = self.stretched(mask.shape()).coalesce();
        let (_, [from, to]) = own.csr().intersection(mask.csr());
        mask.with_values(own.values().rows(&from.into()).scatter_rows(&to.into(), mask.nnz()))
    }

    /// `a op b`, if an operand is sparse and need not be made dense.
    #[inline]
    #[track_caller]
    pub(crate) fn sparse_binary(op: Binary, a: &Tensor, b: &Tensor) -> Option<Self> {
        if a.is_sparse() || b.is_sparse() { binary(op, a, b) } else { None }
    }

    /// If this is a sparse matrix, its sum over `axes`, which keep size 1.
    #[track_caller]
    pub(crate) fn sparse_sum(&self, axes: &[usize]) -> Option<Self> {
        let (csr, values) = (self.pattern()?.csr(), self.values());
        let [rows, columns] = csr.shape();
        Some(match axes {
            [] => self.unchanged(),
            [0] => values.scatter_rows(&csr.entry_columns().into(), columns).unsqueeze(0),
            [1] => values.scatter_rows(&csr.entry_rows().into(), rows).unsqueeze(1),
            _ => values.sum(..).reshape(&[1, 1]),
        })
    }

    /// A sparse matrix broadcast to `shape`.
    fn stretched(&self, shape: &[usize]) -> Self {
        let repeated = |x: Self, rows: usize| match x.size(0) == rows {
            true => x,
            false => x.rows(&Self::zeros(&[rows], DType::I64)),
        };
        let x = repeated(self.clone(), shape[0]);
        if x.size(1) == shape[1] { x } else { repeated(x.t(), shape[1]).t() }
    }
}

#[track_caller]
fn binary(op: Binary, a: &Tensor, b: &Tensor) -> Option<Tensor> {
    let (name, summaries) = (op.name(), || format!("{} and {}", a.summary(), b.summary()));
    assert!(a.dtype() == b.dtype(), "{name}: the dtypes of {} differ; cast one", summaries());
    let Some(shape) = broadcast_shapes(a.shape(), b.shape()) else {
        panic!("{name}: cannot broadcast {} together", summaries());
    };
    if shape.len() > 2 {
        return None;
    }
    Some(match (op, a.is_sparse(), b.is_sparse()) {
        (Binary::Add, true, true) => sum(a.stretched(&shape), b.stretched(&shape)),
        (Binary::Sub, true, true) => sum(a.stretched(&shape), -b.stretched(&shape)),
        (Binary::Add, false, true) => b.stretched(&shape).onto(Some(a)),
        (Binary::Sub, false, true) => (-b.stretched(&shape)).onto(Some(a)),
        (Binary::Add, true, false) => a.stretched(&shape).onto(Some(b)),
        (Binary::Mul, true, true) => {
            let [a, b] = [a, b].map(|x| x.stretched(&shape).coalesce());
            if a.csr() == b.csr() {
                return Some(a.with_values(a.values() * b.values()));
            }
            let (csr, [own, others]) = a.csr().intersection(b.csr());
            let values = a.values().rows(&own.into()) * b.values().rows(&others.into());
            Tensor::sparse(&csr.into(), &values)
        }
        (Binary::Mul, false, true) => return binary(op, b, a),
        (Binary::Mul | Binary::Div, true, false) => {
            let a = a.stretched(&shape);
            let b = b.at_entries(a.structure());
            a.with_values(if op == Binary::Mul { a.values() * b } else { a.values() / b })
        }
        _ => return None,
    })
}

#[track_caller]
fn sum(a: Tensor, b: Tensor) -> Tensor {
    if a.csr() == b.csr() {
        return a.with_values(a.values() + b.values());
    }
    let (a, b) = (a.coalesce(), b.coalesce());
    added_up(a.csr().union(b.csr()), Tensor::cat(&[a.values(), b.values()], 0))
}

/// The sparse matrix to whose entry `places[k]` each `values[k]` is added.
#[track_caller]
fn added_up((csr, places): (Csr, Array), values: Tensor) -> Tensor {
    let values = values.scatter_rows(&places.into(), csr.entries());
    Tensor::sparse(&csr.into(), &values)
}
