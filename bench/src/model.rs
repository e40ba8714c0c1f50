//! The operations and bytes that a case is credited with.

use backedge_kernels::DType;

use crate::case::Function;
use crate::{Case, SparseKernel};

/// The counts are floats so that computing them cannot overflow.
pub(crate) struct Work {
    pub flops: f64,
    /// Each operand that is needed read once, and each result written once.
    pub bytes: f64,
    /// As if each entry of a sparse matrix fetched its dense rows anew.
    pub gather_bytes: Option<f64>,
    /// Of the operands and results, whole.
    pub footprint: f64,
}

impl Work {
    pub fn of(case: &Case, dtype: DType) -> Self {
        let size = dtype.size() as f64;
        let dense = |flops, elements: f64| {
            let bytes = elements * size;
            Self { flops, bytes, gather_bytes: None, footprint: bytes }
        };
        match *case {
            Case::Gemm { shape, .. } => {
                let [m, k, n] = shape.map(|side| side as f64);
                dense(2.0 * m * k * n, m * k + k * n + m * n)
            }
            Case::Pointwise { op, len } => match op.function {
                Function::Unary(_) => dense(len as f64, 2.0 * len as f64),
                Function::Binary(_) => dense(len as f64, 3.0 * len as f64),
            },
            Case::Sparse { kernel, matrix, width } => {
                let traffic = Traffic::of(kernel, width as f64);
                let [rows, columns] = matrix.csr.shape().map(|side| side as f64);
                let entries = matrix.csr.entries() as f64;
                let bytes = |[rows_read, columns_read]: [f64; 2]| {
                    let reads = traffic.reads[0] * rows_read + traffic.reads[1] * columns_read;
                    let writes = traffic.writes[0] * rows + traffic.writes[1] * columns;
                    let structure = 8.0 * (rows + 1.0) + 4.0 * entries;
                    structure + size * (reads + writes + traffic.per_entry * entries)
                };
                let occupied = matrix.occupied.map(|count| count as f64);
                let gathered_rows = if traffic.gathers_rows { entries } else { occupied[0] };
                Self {
                    flops: traffic.flops * entries,
                    bytes: bytes(occupied),
                    gather_bytes: Some(bytes([gathered_rows, entries])),
                    footprint: bytes([rows, columns]),
                }
            }
        }
    }
}

/// A sparse kernel's work, in elements.
struct Traffic {
    /// For each entry.
    flops: f64,
    /// For each row, and for each column.
    reads: [f64; 2],
    writes: [f64; 2],
    /// Read or written.
    per_entry: f64,
    /// Whether it also walks the transpose.
    gathers_rows: bool,
}

impl Traffic {
    fn of(kernel: SparseKernel, width: f64) -> Self {
        let heads = kernel.heads().unwrap_or(1) as f64;
        let scored = width + heads;
        let (flops, reads, writes, per_entry) = match kernel {
            SparseKernel::Spmm => (2.0, [0.0, width], [width, 0.0], 1.0),
            SparseKernel::SpmmSum | SparseKernel::SpmmMax => (1.0, [0.0, width], [width, 0.0], 0.0),
            SparseKernel::Sddmm { .. } => (2.0, [width, width], [0.0, 0.0], heads),
            // Each row and head has a score, and two norms that pass from forward to backward.
            SparseKernel::Attention { .. } => {
                (2.0, [heads, scored], [width + 2.0 * heads, 0.0], 0.0)
            }
            SparseKernel::AttentionBackward { .. } => {
                (4.0, [scored + 2.0 * heads, scored], [heads, scored], 0.0)
            }
        };
        let gathers_rows = matches!(kernel, SparseKernel::AttentionBackward { .. });
        Self { flops: flops * width, reads, writes, per_entry, gathers_rows }
    }
}
