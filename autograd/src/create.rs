//! Making tensors. All of them start untracked.

use backedge_kernels::{Array, DType, Element, bf16, f16};

use crate::{Rng, Tensor};

impl Tensor {
    /// A copy of `values`, in row-major order.
    #[track_caller]
    pub fn new<T: Element>(values: &[T], shape: &[usize]) -> Self {
        Array::from_slice(values, shape).into()
    }

    /// One value, with no axes.
    pub fn scalar<T: Element>(value: T) -> Self {
        Self::new(&[value], &[])
    }

    /// `value` everywhere.
    #[track_caller]
    pub fn full(shape: &[usize], value: f64, dtype: DType) -> Self {
        Array::full(shape, value, dtype).into()
    }

    /// All zeros.
    #[track_caller]
    pub fn zeros(shape: &[usize], dtype: DType) -> Self {
        Self::full(shape, 0.0, dtype)
    }

    /// All ones.
    #[track_caller]
    pub fn ones(shape: &[usize], dtype: DType) -> Self {
        Self::full(shape, 1.0, dtype)
    }

    /// The identity matrix.
    pub fn eye(size: usize, dtype: DType) -> Self {
        Array::from_fn(&[size, size], |i| i / size == i % size).cast(dtype).into()
    }

    /// `0, 1, ..., len - 1` as `I64`.
    pub fn arange(len: usize) -> Self {
        Array::from_fn(&[len], |i| i as i64).into()
    }

    /// Values drawn uniformly from `[0, 1)`.
    #[track_caller]
    pub fn rand(shape: &[usize], dtype: DType, rng: &mut Rng) -> Self {
        rng.uniform(shape, dtype).into()
    }

    /// Values drawn from the standard normal distribution.
    #[track_caller]
    pub fn randn(shape: &[usize], dtype: DType, rng: &mut Rng) -> Self {
        rng.normal(shape, dtype).into()
    }

    /// `value` as a scalar of this tensor's dtype.
    pub fn constant(&self, value: f64) -> Self {
        Self::full(&[], value, self.dtype())
    }
}

/// An empty `F32` vector.
impl Default for Tensor {
    fn default() -> Self {
        Self::new::<f32>(&[], &[0])
    }
}

impl From<Array> for Tensor {
    #[inline]
    fn from(array: Array) -> Self {
        Self { array, node: None, sparsity: None }
    }
}

impl<T: Element> From<&[T]> for Tensor {
    fn from(values: &[T]) -> Self {
        Self::new(values, &[values.len()])
    }
}

impl<T: Element> From<Vec<T>> for Tensor {
    fn from(values: Vec<T>) -> Self {
        values.as_slice().into()
    }
}

// One by one, since a generic impl would overlap the one for matrices.
macro_rules! from_array {
    ($($Type:ty),*) => {$(
        impl<const N: usize> From<[$Type; N]> for Tensor {
            fn from(values: [$Type; N]) -> Self {
                values.as_slice().into()
            }
        }
    )*};
}
from_array!(bool, u8, i32, u32, i64, f16, bf16, f32, f64);

impl<T: Element, const ROWS: usize, const COLUMNS: usize> From<[[T; COLUMNS]; ROWS]> for Tensor {
    fn from(rows: [[T; COLUMNS]; ROWS]) -> Self {
        Self::new(rows.as_flattened(), &[ROWS, COLUMNS])
    }
}
