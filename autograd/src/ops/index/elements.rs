//! Moving single elements, with an index for each.

use backedge_kernels::{self as kernels, Array, DType, Dims, Reduction, with_rank};

use crate::check::Samples;
use crate::rules::{Inputs, Kept, LinearRule, Op, Sink, any_tangent, apply};
use crate::{Gradient, Tensor};

impl Tensor {
    /// Along axis 1 of a matrix, `y[i][j] = x[i][indices[i][j]]`, and likewise along any axis. The
    /// result has the shape of `indices`, whose other axes may be shorter than this tensor's.
    ///
    /// ```
    /// use backedge_autograd::Tensor;
    ///
    /// let x = Tensor::from([[1.0, 2.0], [3.0, 4.0]]);
    /// assert_eq!(x.gather(1, &[[0, 0], [1, 0]].into()).to_vec::<f64>(), [1.0, 1.0, 4.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn gather(&self, axis: isize, indices: &Tensor) -> Self {
        let axis = self.axis("gather", axis);
        self.corner("gather", indices, Some(axis)).pick("gather", axis, indices)
    }

    /// This tensor with, along axis 1 of a matrix, `y[i][indices[i][j]] = source[i][j]`. Where
    /// indices repeat, the last wins and alone gets a gradient. `indices` may be shorter than
    /// `source`, and on other axes than this tensor. A `source` without axes is written everywhere.
    #[track_caller]
    pub fn scatter(&self, axis: isize, indices: &Tensor, source: &Tensor) -> Self {
        let at = Pick::new("scatter", self.axis("scatter", axis), indices);
        Scatter::new(None, at).apply_to_corner(self, source)
    }

    /// As [`Self::scatter`], but adding each value to what is there, in their order.
    #[track_caller]
    pub fn scatter_add(&self, axis: isize, indices: &Tensor, source: &Tensor) -> Self {
        let axis = self.axis("scatter_add", axis);
        Scatter::adding("scatter_add", axis, indices).apply_to_corner(self, source)
    }

    /// The elements at `indices` in row-major order, in the shape of `indices`.
    #[track_caller]
    pub fn take(&self, indices: &Tensor) -> Self {
        self.flatten().pick("take", 0, &indices.flatten()).reshape(indices.shape())
    }

    /// For these class numbers, `I64` rows along a new last axis of `classes` that are 1 at the
    /// class and 0 elsewhere.
    #[track_caller]
    pub fn one_hot(&self, classes: usize) -> Self {
        let mut shape = Dims::from(self.shape());
        shape.push(classes);
        let (zeros, indices) = (Self::zeros(&shape, DType::I64), self.unsqueeze(-1));
        Scatter::adding("one_hot", self.rank(), &indices)
            .apply_to_corner(&zeros, &zeros.constant(1.0))
    }

    /// The slices at a vector of `indices`, or the elements at indices that span the other axes.
    #[track_caller]
    pub(crate) fn pick(&self, name: &'static str, axis: usize, indices: &Tensor) -> Self {
        Pick::new(name, axis, indices).apply(self)
    }

    /// The start of each axis but `whole`, as far as `indices` reaches.
    #[track_caller]
    fn corner(&self, op: &str, indices: &Tensor, whole: Option<usize>) -> Self {
        let (mut corner, sizes) = (self.unchanged(), indices.shape().iter().enumerate());
        let cut = sizes.filter(|(axis, _)| Some(*axis) != whole);
        let fits = indices.rank() == self.rank()
            && cut.clone().all(|(axis, &size)| size <= self.shape()[axis]);
        assert!(fits, "{op}: {} does not index {}", indices.summary(), self.summary());
        for (axis, &size) in cut {
            corner = corner.narrow(axis as isize, 0, size);
        }
        corner
    }
}

#[derive(Clone)]
struct Pick {
    /// The op that is named if the indices do not fit.
    name: &'static str,
    axis: usize,
    indices: Array,
}

impl Pick {
    fn new(name: &'static str, axis: usize, indices: &Tensor) -> Self {
        Self { name, axis, indices: indices.to_array() }
    }
}

impl LinearRule for Pick {
    const NAME: &'static str = "gather";

    fn forward(&self, x: Array) -> Array {
        kernels::gather_along(self.name, &x, self.axis, &self.indices)
    }

    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        Scatter::new(Some(Reduction::Sum), self.clone())
            .apply(&Tensor::zeros(shape, gradient.dtype()), &gradient)
    }
}

/// Of a base and a source, and linear in the two together.
#[derive(Clone)]
pub(super) struct Scatter {
    /// A sum, or `None` to overwrite.
    op: Option<Reduction>,
    at: Pick,
    /// Of the base, once the op has run.
    shape: Dims,
}

impl Scatter {
    fn new(op: Option<Reduction>, at: Pick) -> Self {
        Self { op, at, shape: Dims::new() }
    }

    pub fn adding(name: &'static str, axis: usize, indices: &Tensor) -> Self {
        Self::new(Some(Reduction::Sum), Pick::new(name, axis, indices))
    }

    #[track_caller]
    pub fn apply(self, base: &Tensor, source: &Tensor) -> Tensor {
        apply(self, [base.clone(), source.clone()])
    }

    /// With indices that may be shorter than the operands.
    #[track_caller]
    fn apply_to_corner(self, base: &Tensor, source: &Tensor) -> Tensor {
        let (Pick { name, axis, .. }, indices) = (self.at.clone(), self.at.indices.clone().into());
        let source = match source.rank() {
            0 => source.expand(self.at.indices.shape()),
            _ => source.corner(name, &indices, None),
        };
        let mut result = self.apply(&base.corner(name, &indices, Some(axis)), &source);
        // Puts back what each axis lost, from the last.
        for axis in (0..base.rank()).rev() {
            let (done, size) = (result.shape()[axis], base.shape()[axis]);
            if done < size {
                let cut =
                    |x: Tensor, before: usize| x.narrow(before as isize, 0, result.shape()[before]);
                let rest = (0..axis).fold(base.narrow(axis as isize, done, size - done), cut);
                result = Tensor::cat(&[result, rest], axis as isize);
            }
        }
        result
    }

    /// Zeros like the source.
    fn no_source(&self, dtype: DType) -> Tensor {
        let (Pick { axis, indices, .. }, mut shape) = (&self.at, self.shape.clone());
        shape[*axis] = indices.shape()[if indices.shape().len() == 1 { 0 } else { *axis }];
        Tensor::zeros(&shape, dtype)
    }

    /// Where an element of the source is not overwritten by a later one.
    fn winners(&self, like: &Tensor) -> Tensor {
        let (axis, shape) = (self.at.axis, self.at.indices.shape());
        let mut along = with_rank(&[], shape.len());
        along[axis] = shape[axis];
        // Floats compare faster, and count exactly this far.
        let dtype = if shape[axis] <= 1 << 24 { DType::F32 } else { DType::I64 };
        let turns = Tensor::from(like.array.full_like(&shape[axis..=axis], 1.0, dtype))
            .cumsum(0)
            .reshape(&along)
            .expand(shape);
        let last = self.clone().apply(&Tensor::zeros(&self.shape, dtype), &turns);
        self.at.clone().apply(last).eq(turns)
    }
}

impl Op for Scatter {
    fn name(&self) -> &'static str {
        if self.op.is_some() { "scatter_add" } else { "scatter" }
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        false
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let ([base, source], Pick { name, axis, indices }) = (inputs.take(), &self.at);
        self.shape = Dims::from(base.shape());
        kernels::scatter_along(name, self.op, base, *axis, indices, &source)
    }

    fn vjp(&self, _: &Kept, gradient: Tensor, sink: &mut Sink) {
        let picked = || self.at.clone().apply(&gradient);
        if self.op.is_some() {
            sink.give(1, picked);
            return sink.give(0, || gradient);
        }
        sink.give(1, || self.winners(&gradient).select(picked(), 0.0));
        sink.give(0, || self.clone().apply(&gradient, &self.no_source(gradient.dtype())));
    }

    fn jvp(&self, _: &Kept, mut tangents: Vec<Option<Tensor>>) -> Tensor {
        let dtype = any_tangent(&tangents).dtype();
        let base = tangents[0].take().unwrap_or_else(|| Tensor::zeros(&self.shape, dtype));
        self.clone().apply(&base, &tangents[1].take().unwrap_or_else(|| self.no_source(dtype)))
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [rows, columns, count, depth] = samples.sizes();
    let (x, source) =
        (samples.values(&[rows, columns, depth]), samples.values(&[rows, count, depth]));
    let indices = samples.indices(source.numel(), columns).reshape(source.shape());
    let shorter = indices.narrow(0, 0, rows / 2).narrow(2, 0, depth.div_ceil(2));
    for (variant, indices) in [("", &indices), ("/shorter", &shorter)] {
        let inputs = [&x, indices, &source].map(Tensor::clone);
        samples.add(format!("gather{variant}"), [x.clone(), indices.clone()], |[x, at]| {
            x.gather(1, &at)
        });
        samples
            .add(format!("scatter{variant}"), inputs.clone(), |[x, at, y]| x.scatter(1, &at, &y));
        samples
            .add(format!("scatter_add{variant}"), inputs, |[x, at, y]| x.scatter_add(1, &at, &y));
    }
    let positions = samples.indices(2 * count, x.numel()).reshape(&[2, count]);
    samples.add("take", [x, positions], |[x, at]| x.take(&at));
    samples.add("one_hot", [indices], |[classes]| classes.one_hot(5));
}
