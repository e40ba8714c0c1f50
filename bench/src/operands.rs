//! A case's random arrays, and Backedge's kernel on them.

use std::hint::black_box;
use std::ops::Range;

use backedge_kernels::random::Rng;
use backedge_kernels::sparse::{Attention, Pattern, sddmm, spmm, spmm_max};
use backedge_kernels::{Array, DType, Unary, binary, matmul, unary};

use crate::case::Function;
use crate::{Case, SparseKernel};

/// The dense operands of `case`, in the order that [`prepare`] takes them. They are the same in
/// every run.
pub(crate) fn draw(case: &Case, dtype: DType) -> Vec<Array> {
    let mut rng = Rng::new(0);
    let mut within = |shape: &[usize], &Range { start, end }: &Range<f64>| {
        let scaled = unary(Unary::Scale { factor: end - start }, rng.uniform(shape, dtype));
        unary(Unary::Shift { offset: start }, scaled)
    };
    let mut random = |shape: &[usize]| within(shape, &(-0.5..0.5));
    match *case {
        Case::Gemm { shape: [m, k, n], transposed } => {
            let side = |([rows, columns], is_transposed): ([usize; 2], bool)| match is_transposed {
                true => random(&[columns, rows]).t(),
                false => random(&[rows, columns]),
            };
            [[m, k], [k, n]].into_iter().zip(transposed).map(side).collect()
        }
        Case::Sparse { kernel, matrix, width } => {
            let [rows, columns] = matrix.csr.shape();
            let x = random(&[columns, width]);
            match kernel {
                SparseKernel::Spmm => vec![x, random(&[matrix.csr.entries()])],
                SparseKernel::SpmmSum | SparseKernel::SpmmMax => vec![x],
                SparseKernel::Sddmm { .. } => vec![x, random(&[rows, width])],
                SparseKernel::Attention { heads } | SparseKernel::AttentionBackward { heads } => {
                    vec![x, random(&[columns, heads]), random(&[rows, heads])]
                }
            }
        }
        Case::Pointwise { op, len } => {
            let count = if matches!(op.function, Function::Unary(_)) { 1 } else { 2 };
            (0..count).map(|_| within(&[len], op.domain)).collect()
        }
    }
}

/// One call of a kernel.
pub(crate) type Call<'a> = Box<dyn FnMut() + 'a>;

/// Backedge's kernel, and the seconds that its set-up took, if it needs any.
pub(crate) fn prepare<'a>(case: &Case, arrays: &'a [Array]) -> (Call<'a>, Option<f64>) {
    let x = &arrays[0];
    match *case {
        Case::Gemm { .. } => (call(move || matmul(x, &arrays[1], None)), None),
        Case::Pointwise { op, .. } => match op.function {
            Function::Unary(op) => (call(move || unary(op, x.clone())), None),
            Function::Binary(op) => (call(move || binary(op, x, &arrays[1])), None),
        },
        Case::Sparse { kernel, matrix, .. } => {
            let (pattern, seconds) = crate::timing::timed(|| {
                let pattern = Pattern::from(matrix.rebuilt());
                if matches!(kernel, SparseKernel::AttentionBackward { .. }) {
                    pattern.transposed_csr();
                }
                pattern
            });
            (sparse(kernel, pattern, arrays), Some(seconds))
        }
    }
}

fn sparse(kernel: SparseKernel, pattern: Pattern, arrays: &[Array]) -> Call<'_> {
    let x = &arrays[0];
    match kernel {
        SparseKernel::Spmm | SparseKernel::SpmmSum => {
            call(move || spmm(pattern.csr(), arrays.get(1), x, None))
        }
        SparseKernel::SpmmMax => call(move || spmm_max(pattern.csr(), x)),
        SparseKernel::Sddmm { heads } => call(move || sddmm(pattern.csr(), &arrays[1], x, heads)),
        SparseKernel::Attention { .. } => call(move || attention(&pattern, arrays).forward(None)),
        SparseKernel::AttentionBackward { .. } => {
            // The output has the shape and the size of values that a gradient would.
            let (gradient, norms) = attention(&pattern, arrays).forward(None);
            call(move || attention(&pattern, arrays).backward(&norms, &gradient))
        }
    }
}

fn attention<'a>(pattern: &'a Pattern, arrays: &'a [Array]) -> Attention<'a> {
    Attention {
        pattern,
        features: &arrays[0],
        source_scores: &arrays[1],
        destination_scores: &arrays[2],
        negative_slope: 0.2,
        dropout: None,
    }
}

fn call<'a, R>(kernel: impl Fn() -> R + 'a) -> Call<'a> {
    Box::new(move || drop(black_box(kernel())))
}
