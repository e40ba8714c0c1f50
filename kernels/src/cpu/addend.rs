//! What a product is added to.

use super::dense;
use super::vector::Float;
use crate::{Array, DType};

/// What a kernel adds to each result as it stores it.
#[derive(Clone, Copy)]
pub(super) enum Onto<'a, T> {
    Nothing,
    /// The same row for every row: a bias.
    Row(&'a [T]),
    /// What the output holds already.
    Output,
}

impl<T> Onto<'_, T> {
    /// The same for the columns from `column` on.
    pub fn skip(self, column: usize) -> Self {
        match self {
            Self::Row(row) => Self::Row(&row[column..]),
            other => other,
        }
    }

    pub fn reads_output(self) -> bool {
        matches!(self, Self::Output)
    }

    /// Where the addend of the output row at `out` starts.
    #[inline(always)]
    pub fn for_row(&self, out: *mut T) -> Option<*const T> {
        match self {
            Self::Nothing => None,
            Self::Row(row) => Some(row.as_ptr()),
            Self::Output => Some(out),
        }
    }
}

/// Has `kernel` fill a matrix of `shape`, which reuses the addend's storage if it can.
pub(super) fn with_output<T: Float>(
    shape: [usize; 2],
    addend: Option<Array>,
    kernel: impl FnOnce(&mut [T], Onto<T>),
) -> Array {
    with_output_as(T::DTYPE, shape, addend, |out, onto| kernel(out.as_mut_slice(), onto))
}

/// [`with_output`], for a kernel that rounds its results to `dtype` itself.
pub(super) fn with_output_as<T: Float>(
    dtype: DType,
    shape: [usize; 2],
    addend: Option<Array>,
    kernel: impl FnOnce(&mut Array, Onto<T>),
) -> Array {
    let fresh = || Array::unfilled(&shape, dtype);
    if shape.contains(&0) {
        return fresh();
    }
    let (mut out, row, accumulates) = match addend.map(|x| x.cast(dtype).expand(&shape)) {
        None => (fresh(), None, false),
        Some(x) if x.strides()[0] == 0 => (fresh(), Some(dense(&x.narrow(0, 0, 1))), false),
        Some(x) => (x, None, true),
    };
    let onto = match &row {
        Some(row) => Onto::Row(row.as_slice()),
        None if accumulates => Onto::Output,
        None => Onto::Nothing,
    };
    kernel(&mut out, onto);
    out
}
