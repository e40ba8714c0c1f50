//! Inspecting and building matrices, dense or sparse.

use backedge_autograd::kernels::Array;
use backedge_autograd::sparse::Csr;
use backedge_autograd::{DType, Device, Tensor};

use crate::Result;
use crate::error::refuse;

/// Sparse if that is much cheaper, and otherwise dense.
pub(crate) fn in_cheaper_form(x: &Tensor) -> Tensor {
    let is_sparse = is_mostly_zero(non_zeros(x), [x.size(0), x.size(1)]);
    if is_sparse { x.to_sparse() } else { x.to_dense() }
}

/// Whether a matrix of `shape` with so many non-zero values is much cheaper when sparse.
pub(crate) fn is_mostly_zero(non_zeros: usize, [rows, columns]: [usize; 2]) -> bool {
    non_zeros <= rows.saturating_mul(columns) / 8 && rows > 0 && columns > 0
}

pub(crate) fn non_zeros(x: &Tensor) -> usize {
    // The values may lie in a file that is larger than memory.
    const AT_ONCE: usize = 1 << 24;
    let values = x.values().to_array();
    let rows = values.shape()[0];
    let step = AT_ONCE.div_ceil((values.len() / rows.max(1)).max(1));
    let count = |first: usize| {
        let flags = values.narrow(0, first, step.min(rows - first)).cast(DType::Bool);
        flags.to(Device::Cpu).contiguous().as_slice::<bool>().iter().filter(|&&it| it).count()
    };
    (0..rows).step_by(step).map(count).sum()
}

/// Refuses a feature that is NaN or infinite. A row is called a `noun`.
pub(crate) fn check_finite(x: &Tensor, noun: &str) -> Result<()> {
    let Some((position, value)) = first_non_finite(&x.values()) else { return Ok(()) };
    let (row, feature) = place(x, position);
    refuse!("feature {feature} of {noun} {row} is {value}; fill in or remove such values");
}

/// The row-major position and the value of the first NaN or infinity.
pub(crate) fn first_non_finite(values: &Tensor) -> Option<(usize, f64)> {
    let values = values.detach();
    // The mean shows any such value in one pass, without a copy of the whole.
    if values.numel() == 0 || !values.dtype().is_float() || values.mean(..).item().is_finite() {
        return None;
    }
    values.to_vec::<f64>().into_iter().enumerate().find(|(_, value)| !value.is_finite())
}

/// The row and the column of a stored value.
pub(crate) fn place(x: &Tensor, position: usize) -> (usize, usize) {
    match x.pattern().map(|pattern| pattern.csr()) {
        Some(csr) => (
            csr.spans().take_while(|span| span.end <= position).count(),
            csr.indices()[position] as usize,
        ),
        None => (position / x.size(1), position % x.size(1)),
    }
}

/// [`Csr::new`], from copies of slices.
pub(crate) fn csr_of(offsets: &[i64], indices: &[u32], columns: usize) -> Result<Csr> {
    let offsets = Array::from_slice(offsets, &[offsets.len()]);
    Ok(Csr::new(offsets, Array::from_slice(indices, &[indices.len()]), columns)?)
}

/// The rows of one or more equally wide tensors in turn. They stay sparse if all are.
pub(crate) fn stack_rows(parts: &[Tensor]) -> Result<Tensor> {
    let Some(patterns) = parts.iter().map(Tensor::pattern).collect::<Option<Vec<_>>>() else {
        return Ok(Tensor::cat(parts, 0));
    };
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for rows in patterns.iter().map(|pattern| pattern.csr()) {
        offsets.extend(rows.offsets()[1..].iter().map(|end| end + columns.len() as i64));
        columns.extend_from_slice(rows.indices());
    }
    let values = Tensor::cat(&Vec::from_iter(parts.iter().map(Tensor::values)), 0);
    Ok(Tensor::sparse(&csr_of(&offsets, &columns, parts[0].size(1))?.into(), &values))
}
