//! Sums, products and counts. Each takes [`Axes`].

use backedge_kernels::{self as kernels, Array, DType, Dims, Reduction, Term, Terms};

use super::scans::Direction;
use crate::axes::reduced_shape;
use crate::check::Samples;
use crate::rules::{Inputs, Kept, LinearRule, Op, Sink, apply, only_tangent};
use crate::{Axes, Gradient, Keep, Tensor, is_recording};

impl Tensor {
    /// The sum; an `I64` for integers and `Bool`s.
    ///
    /// ```
    /// use backedge_autograd::{Keep, Tensor};
    ///
    /// let x = Tensor::from([[1.0, 2.0], [3.0, 4.0]]);
    /// assert_eq!(x.sum(..).item(), 10.0);
    /// assert_eq!(x.sum(0).to_vec::<f64>(), [4.0, 6.0]);
    /// assert_eq!(x.sum(Keep(-1)).shape(), [2, 1]);
    /// ```
    #[track_caller]
    pub fn sum<A: Axes>(&self, axes: A) -> Self {
        let axes = axes.resolve("sum", self);
        if let Some(sum) = self.sparse_sum(&axes) {
            return sum.finish::<A>(self, &axes);
        }
        if axes.len() == self.rank() && !A::KEEP {
            return Total.apply(self);
        }
        Sum { shape: reduced_shape(self.shape(), &axes, A::KEEP), axes }.apply(self)
    }

    /// The mean; NaN of no values.
    #[track_caller]
    pub fn mean<A: Axes>(&self, axes: A) -> Self {
        self.require_floats("mean");
        let resolved = axes.resolve("mean", self);
        let count = self.count_along(&resolved) as f64;
        if self.is_sparse() {
            return (self.widened().sum(axes) / count).cast(self.dtype());
        }
        let shape = reduced_shape(self.shape(), &resolved, A::KEEP);
        Mean(Sum { shape, axes: resolved }, count).apply(self)
    }

    /// The product: 1 of no values, and an `I64` for integers and `Bool`s. Floats are multiplied in
    /// f64. Derivatives of every order hold at any number of zeros.
    #[track_caller]
    pub fn prod(&self, axes: impl Axes) -> Self {
        if self.numel() == 0 {
            axes.resolve("prod", self);
            let zeros = self.sum(axes);
            return zeros.constant(1.0) + zeros;
        }
        let (x, axis, shape) = self.merged("prod", axes);
        apply(Prod(axis), [x]).reshape(&shape)
    }

    /// Whether no value is zero or false, as a `Bool`; true of no values.
    #[track_caller]
    pub fn all(&self, axes: impl Axes) -> Self {
        self.truth("all", Reduction::Min, axes)
    }

    /// Whether some value is not zero or false, as a `Bool`; false of no values.
    #[track_caller]
    pub fn any(&self, axes: impl Axes) -> Self {
        self.truth("any", Reduction::Max, axes)
    }

    /// The number of values that are not zero or false, as an `I64`. NaN counts.
    #[track_caller]
    pub fn count_nonzero(&self, axes: impl Axes) -> Self {
        axes.resolve("count_nonzero", self);
        self.cast(DType::Bool).sum(axes)
    }

    /// Sums over the axes that broadcasting `shape` to this tensor's would add or stretch.
    pub(crate) fn sum_to(&self, shape: &[usize]) -> Self {
        let added = self.rank() - shape.len();
        let stretched = |&axis: &usize| axis < added || shape[axis - added] != self.shape()[axis];
        Sum { axes: (0..self.rank()).filter(stretched).collect(), shape: Dims::from(shape) }
            .apply(self)
    }

    #[track_caller]
    fn truth<A: Axes>(&self, name: &str, op: Reduction, axes: A) -> Self {
        let axes = axes.resolve(name, self);
        let shape = reduced_shape(self.shape(), &axes, A::KEEP);
        if self.numel() == 0 {
            return Self::full(&shape, f64::from(op == Reduction::Min), DType::Bool)
                .to(self.device());
        }
        let x = self.to_array();
        let truth = match x.dtype().is_float() {
            true => Terms::new(Term::NonZero, &x, &x).reduce(op, &axes).cast(DType::Bool),
            false => kernels::reduce(op, &x.cast(DType::Bool), &axes),
        };
        truth.reshape(&shape).into()
    }
}

/// The sum of everything, which ends nearly every loss, and so is kept as cheap as can be.
#[derive(Clone)]
struct Total;

impl LinearRule for Total {
    const NAME: &'static str = "sum";

    fn forward(&self, x: Array) -> Array {
        kernels::reduce_all(Reduction::Sum, &x)
    }

    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        gradient.expand(shape)
    }
}

#[derive(Clone)]
struct Sum {
    axes: Dims,
    /// Of the result.
    shape: Dims,
}

impl LinearRule for Sum {
    const NAME: &'static str = "sum";

    fn forward(&self, x: Array) -> Array {
        kernels::reduce(Reduction::Sum, &x, &self.axes).reshape(&self.shape)
    }

    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        gradient.reshape(&reduced_shape(shape, &self.axes, true)).expand(shape)
    }
}

/// A sum and the number of its terms, neither of which need fit a half-precision type.
#[derive(Clone)]
struct Mean(Sum, f64);

impl LinearRule for Mean {
    const NAME: &'static str = "mean";

    fn forward(&self, x: Array) -> Array {
        let sum = Tensor::from(kernels::reduce_wide(Reduction::Sum, &x, &self.0.axes));
        (sum / self.1).array.cast(x.dtype()).reshape(&self.0.shape)
    }

    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        self.0.transpose((gradient.widened() / self.1).cast(gradient.dtype()), shape)
    }
}

/// Along one axis.
#[derive(Clone)]
struct Prod(usize);

impl Prod {
    /// `factor` times the product of the values before each one and of those after it.
    fn times_others(&self, x: &Tensor, factor: &Tensor) -> Tensor {
        let x = x.cast(DType::F64);
        let [before, after] = [false, true].map(|reverse| {
            let direction = Direction { axis: self.0, reverse };
            direction.previous(&direction.products(&x), 1.0)
        });
        before * after * factor.cast(DType::F64)
    }
}

impl Op for Prod {
    fn name(&self) -> &'static str {
        "prod"
    }

    fn keeps_output(&self) -> bool {
        true
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        kernels::reduce(Reduction::Prod, &inputs[0], &[self.0])
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let (x, product) = (kept.input(0), kept.output().array);
        let is_rounded = x.dtype() != x.dtype().accumulator();
        if is_recording() || is_rounded || !kernels::is_moderate(&product) {
            return sink.give(0, || self.times_others(&x, &gradient).cast(x.dtype()));
        }
        // No factor is zero and no digit was lost, so a quotient gives the same in one pass.
        let product = product.expand(x.shape());
        let others = Terms::new(Term::Quotient, &product, &x.array);
        sink.give(0, || Tensor::from(others.store(Some(&gradient.array), x.dtype())));
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let terms = self.times_others(&kept.input(0), &only_tangent(tangents));
        terms.sum(Keep(self.0 as isize)).cast(kept.output().dtype())
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let shape = samples.sizes::<3>();
    let x = samples.values(&shape);
    samples.add("sum", [x.clone()], |[x]| x.sum([0, -1]));
    samples.add("sum/all", [x.clone()], |[x]| x.sum(..));
    samples.add("sum/empty", [x.narrow(1, 0, 0)], |[x]| x.sum(1));
    samples.add("mean", [x.clone()], |[x]| x.mean(Keep(1)));
    samples.add("prod", [x.clone()], |[x]| x.prod(1));
    samples.add("prod/empty", [x.narrow(1, 0, 0)], |[x]| x.prod(1));
    let near_one = samples.within(&shape, 0.7..1.3);
    samples.add("prod/axes", [near_one], |[x]| x.prod(Keep([0, 2])));
    let zeros = [[0.0, 1.5, -0.5, 2.0], [0.0, 1.5, 0.0, 2.0], [0.0, 0.0, 0.5, 0.0]];
    samples.add("prod/zeros", [zeros.into()], |[x]| x.prod(-1));
    let mask = x.gt(x.constant(-1.0));
    samples.add("all", [mask.clone()], |[x]| x.all(1));
    samples.add("any", [mask.clone()], |[x]| x.any(Keep([0, 2])));
    samples.add("count_nonzero", [mask], |[x]| x.count_nonzero([0, 2]));
}
