//! Making tensors. All of them start untracked, and on the CPU unless they are like another.

use std::ops::Range;

use backedge_kernels::{self as kernels, Array, DType, Dims, Element, Window, bf16, f16};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::{Rng, Tensor};

impl Tensor {
    /// A copy of `values`, in row-major order.
    #[track_caller]
    pub fn new<T: Element>(values: &[T], shape: &[usize]) -> Self {
        Array::from_slice(values, shape).into()
    }

    /// The element at each index is `value(index)`, asked for in row-major order.
    ///
    /// ```
    /// let x = backedge_autograd::Tensor::from_fn(&[2, 2], |at| (10 * at[0] + at[1]) as f32);
    /// assert_eq!(x.to_vec::<f32>(), [0.0, 1.0, 10.0, 11.0]);
    /// ```
    #[track_caller]
    pub fn from_fn<T: Element>(shape: &[usize], mut value: impl FnMut(&[usize]) -> T) -> Self {
        let mut index = vec![0; shape.len()];
        let next = |_| {
            let element = value(&index);
            for (position, &size) in index.iter_mut().zip(shape).rev() {
                *position = if *position + 1 < size { *position + 1 } else { 0 };
                if *position > 0 {
                    break;
                }
            }
            element
        };
        Array::from_fn(shape, next).into()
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

    /// `value` everywhere, in this tensor's shape and dtype, and on its device.
    pub fn full_like(&self, value: f64) -> Self {
        self.filled(self.shape(), value)
    }

    /// [`Self::full_like`], in another shape.
    #[track_caller]
    pub(crate) fn filled(&self, shape: &[usize], value: f64) -> Self {
        self.array.full_like(shape, value, self.dtype()).into()
    }

    /// `value` everywhere, in this tensor's shape but for `size` along `axis`, to be joined to it.
    pub(crate) fn filled_beside(&self, axis: usize, size: usize, value: f64) -> Self {
        let mut shape = Dims::from(self.shape());
        shape[axis] = size;
        self.filled(&shape, value)
    }

    /// Like this tensor, with 1 at `position` in row-major order and 0 elsewhere.
    pub(crate) fn unit_like(&self, position: usize) -> Self {
        Array::from_fn(self.shape(), |i| i == position).cast(self.dtype()).to(self.device()).into()
    }

    /// Zeros of this tensor's shape and dtype.
    pub fn zeros_like(&self) -> Self {
        self.full_like(0.0)
    }

    /// Ones of this tensor's shape and dtype.
    pub fn ones_like(&self) -> Self {
        self.full_like(1.0)
    }

    /// The identity matrix.
    #[track_caller]
    pub fn eye(size: usize, dtype: DType) -> Self {
        let diagonal = Window { diagonal: true, ..Window::default() };
        let (zeros, one) = (Array::full(&[size, size], 0.0, dtype), Array::full(&[], 1.0, dtype));
        kernels::overwrite(zeros, &diagonal, &one).into()
    }

    /// `0, 1, ..., len - 1` as `I64`.
    pub fn arange(len: usize) -> Self {
        Array::from_fn(&[len], |i| i as i64).into()
    }

    /// `count` evenly spaced values, from exactly `start` to exactly `end`.
    #[track_caller]
    pub fn linspace(start: f64, end: f64, count: usize, dtype: DType) -> Self {
        let last = count.saturating_sub(1).max(1);
        // Halved, since the span itself may overflow.
        let half_step = (0.5 * end - 0.5 * start) / last as f64;
        let value = |i: usize| match 2 * i <= last {
            true => start + half_step * (2 * i) as f64,
            false => end - half_step * (2 * (last - i)) as f64,
        };
        Array::from_fn(&[count], value).cast(dtype).into()
    }

    /// `I64`s drawn uniformly from `range`.
    #[track_caller]
    pub fn randint(range: Range<i64>, shape: &[usize], rng: &mut Rng) -> Self {
        assert!(!range.is_empty(), "randint: the range {range:?} is empty");
        Array::from_fn(shape, |_| rng.random_range(range.clone())).into()
    }

    /// `0, 1, ..., len - 1` as `I64`, in an order drawn uniformly.
    pub fn randperm(len: usize, rng: &mut Rng) -> Self {
        let mut order = Self::arange(len).array;
        order.as_mut_slice::<i64>().shuffle(rng);
        order.into()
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

    /// `value` as a scalar of this tensor's dtype, on its device.
    pub fn constant(&self, value: f64) -> Self {
        self.filled(&[], value)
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
        Self { array, link: None }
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
