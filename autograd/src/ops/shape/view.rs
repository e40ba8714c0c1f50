//! Ops that rearrange or convert elements. They share storage wherever strides allow.

use backedge_kernels::{self as kernels, Array, DType, Device, Dims};

use crate::check::Samples;
use crate::rules::LinearRule;
use crate::{Axes, Gradient, Tensor, enable_grad};

impl Tensor {
    /// The same elements in the same row-major order under another shape.
    #[track_caller]
    pub fn reshape(&self, shape: &[usize]) -> Self {
        if self.shape() == shape {
            self.unchanged()
        } else {
            Reshape(Dims::from(shape)).apply(self)
        }
    }

    /// All elements as a vector.
    #[track_caller]
    pub fn flatten(&self) -> Self {
        self.reshape(&[self.numel()])
    }

    /// Merges the axes from `first` to `last`, both included: PyTorch's `flatten(first, last)`.
    #[track_caller]
    pub fn flatten_axes(&self, first: isize, last: isize) -> Self {
        let axes = self.axis("flatten_axes", first)..self.axis("flatten_axes", last) + 1;
        assert!(
            !axes.is_empty(),
            "flatten_axes: axis {first} of {} follows {last}",
            self.summary()
        );
        let mut shape = Dims::from(self.shape());
        let size = shape.drain(axes.clone()).product();
        shape.insert(axes.start, size);
        self.reshape(&shape)
    }

    /// Splits one axis into axes of `sizes`, whose product must be its size.
    #[track_caller]
    pub fn unflatten(&self, axis: isize, sizes: &[usize]) -> Self {
        let (mut shape, at) = (Dims::from(self.shape()), self.axis("unflatten", axis));
        let size = sizes.iter().try_fold(1usize, |product, &size| product.checked_mul(size));
        let fits = size == Some(shape.remove(at));
        assert!(fits, "unflatten: axis {axis} of {} cannot be {sizes:?}", self.summary());
        shape.insert_from_slice_copy(at, sizes);
        self.reshape(&shape)
    }

    /// Adds an axis of size 1, which becomes axis `axis`.
    #[track_caller]
    pub fn unsqueeze(&self, axis: isize) -> Self {
        let mut shape = Dims::from(self.shape());
        shape.insert(self.axis_among("unsqueeze", axis, self.rank() + 1), 1);
        self.reshape(&shape)
    }

    /// Removes an axis of size 1.
    #[track_caller]
    pub fn squeeze(&self, axis: isize) -> Self {
        let mut shape = Dims::from(self.shape());
        let size = shape.remove(self.axis("squeeze", axis));
        assert!(size == 1, "squeeze: axis {axis} of {} is not of size 1", self.summary());
        self.reshape(&shape)
    }

    /// Axis `i` of the result is axis `axes[i]`.
    #[track_caller]
    pub fn permute(&self, axes: &[isize]) -> Self {
        Permute(axes.resolve("permute", self)).apply(self)
    }

    /// Moves one axis to the place `to`. The others keep their order.
    #[doc(alias = "moveaxis")]
    #[track_caller]
    pub fn movedim(&self, from: isize, to: isize) -> Self {
        let mut axes: Dims = (0..self.rank()).collect();
        let moved = axes.remove(self.axis("movedim", from));
        axes.insert(self.axis("movedim", to), moved);
        Permute(axes).apply(self)
    }

    /// Swaps two axes.
    #[track_caller]
    pub fn transpose(&self, a: isize, b: isize) -> Self {
        let (a, b) = (self.axis("transpose", a), self.axis("transpose", b));
        if a == b {
            return self.unchanged();
        }
        if let Some(sparsity) = self.sparsity() {
            return sparsity.transpose(&enable_grad(|| self.values()));
        }
        let mut axes: Dims = (0..self.rank()).collect();
        axes.swap(a, b);
        Permute(axes).apply(self)
    }

    /// The transpose of a matrix. A sparse one stays sparse.
    #[track_caller]
    pub fn t(&self) -> Self {
        assert!(self.rank() == 2, "t: needs a matrix, not {}", self.summary());
        self.transpose(0, 1)
    }

    /// Swaps the last two axes: the transpose of each matrix of a batch.
    #[doc(alias = "mT")]
    #[track_caller]
    pub fn mt(&self) -> Self {
        self.require_matrices("mt");
        self.transpose(-2, -1)
    }

    /// Broadcasts to `shape` without copying.
    #[track_caller]
    pub fn expand(&self, shape: &[usize]) -> Self {
        if self.shape() == shape { self.unchanged() } else { Expand(Dims::from(shape)).apply(self) }
    }

    /// The same elements, row-major in memory; a copy only if they are not so already.
    #[track_caller]
    pub fn contiguous(&self) -> Self {
        Contiguous.apply(self)
    }

    /// Converts each element as `as` does. A result that is not floating-point is untracked.
    #[track_caller]
    pub fn cast(&self, dtype: DType) -> Self {
        match (self.array.dtype(), dtype) {
            (from, to) if from == to => self.unchanged(),
            (from, to) if to.is_float() => self.with_values(Cast { from, to }.apply(self.values())),
            (_, to) => self.to_array().cast(to).into(),
        }
    }

    /// The same tensor on `device`. Gradients flow back to where it was, so to make a parameter
    /// there, move it before [`Self::requires_grad`].
    #[track_caller]
    pub fn to(&self, device: Device) -> Self {
        match self.device() {
            from if from == device => self.unchanged(),
            from => self.with_values(Move { from, to: device }.apply(self.values())),
        }
    }

    /// In the type that arithmetic on it is done in.
    #[track_caller]
    pub(crate) fn widened(&self) -> Self {
        self.cast(self.dtype().accumulator())
    }

    /// The same values with a node of their own.
    pub(crate) fn alias(&self) -> Self {
        Reshape(Dims::from(self.shape())).apply(self)
    }
}

#[derive(Clone)]
struct Move {
    from: Device,
    to: Device,
}

impl LinearRule for Move {
    const NAME: &'static str = "to";

    fn forward(&self, x: Array) -> Array {
        x.to(self.to)
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        gradient.to(self.from)
    }
}

#[derive(Clone)]
struct Reshape(Dims);

impl LinearRule for Reshape {
    const NAME: &'static str = "reshape";

    fn forward(&self, x: Array) -> Array {
        x.reshape(&self.0)
    }

    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        gradient.reshape(shape)
    }
}

#[derive(Clone)]
struct Permute(Dims);

impl LinearRule for Permute {
    const NAME: &'static str = "permute";

    fn forward(&self, x: Array) -> Array {
        x.permute(&self.0)
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        Self(kernels::inverse_permutation(&self.0)).apply(gradient)
    }
}

#[derive(Clone)]
struct Expand(Dims);

impl LinearRule for Expand {
    const NAME: &'static str = "expand";

    fn forward(&self, x: Array) -> Array {
        x.expand(&self.0)
    }

    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        gradient.sum_to(shape)
    }
}

#[derive(Clone)]
struct Cast {
    from: DType,
    to: DType,
}

impl LinearRule for Cast {
    const NAME: &'static str = "cast";

    fn forward(&self, x: Array) -> Array {
        x.cast(self.to)
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        gradient.cast(self.from)
    }
}

#[derive(Clone)]
struct Contiguous;

impl LinearRule for Contiguous {
    const NAME: &'static str = "contiguous";

    fn forward(&self, x: Array) -> Array {
        x.contiguous()
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        gradient
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [a, b, c] = samples.sizes();
    let x = samples.values(&[a, b, c]);
    samples.add("reshape", [x.clone()], |[x]| x.reshape(&[x.size(2), x.size(0) * x.size(1)]));
    samples.add("flatten", [x.clone()], |[x]| x.flatten());
    samples.add("flatten_axes", [x.clone()], |[x]| x.flatten_axes(0, -2));
    let even = samples.values(&[a, 2 * b, c]);
    samples.add("unflatten", [even], |[x]| x.unflatten(1, &[2, x.size(1) / 2]));
    samples.add("unsqueeze", [x.clone()], |[x]| x.unsqueeze(-1));
    samples.add("squeeze", [x.unsqueeze(1)], |[x]| x.squeeze(1));
    samples.add("permute", [x.clone()], |[x]| x.permute(&[2, 0, 1]));
    samples.add("movedim", [x.clone()], |[x]| x.movedim(0, -1));
    samples.add("transpose", [x.clone()], |[x]| x.transpose(0, -1));
    samples.add("t", [x.get(0, 0)], |[x]| x.t());
    samples.add("mt", [x.clone()], |[x]| x.mt());
    samples.add("expand", [x.narrow(1, 0, 1)], |[x]| x.expand(&[2, x.size(0), 3, x.size(2)]));
    samples.add("to", [x.clone()], |[x]| x.to(Device::Cpu).to(x.device()));
    samples.add("contiguous", [x.clone()], |[x]| x.mt().contiguous());
    samples.add("cast", [x], |[x]| x.cast(DType::F64).cast(x.dtype()));
}
