//! The largest, smallest and middle values. Each takes [`Axes`], which must not be empty.

use backedge_kernels::{self as kernels, Array, DType, Dims, Order, Reduction, Term, Terms};

use crate::check::Samples;
use crate::rules::{Inputs, Kept, Op, Sink, apply, only_tangent};
use crate::{Axes, Keep, Tensor, is_recording};

impl Tensor {
    /// The largest value; NaN if any is. Values that tie share the gradient evenly.
    #[track_caller]
    pub fn max<A: Axes>(&self, axes: A) -> Self {
        let axes = axes.resolve("max", self);
        apply(Extremum { op: Reduction::Max, axes: axes.clone() }, [self.clone()])
            .finish::<A>(self, &axes)
    }

    /// The smallest value; NaN if any is. Values that tie share the gradient evenly.
    #[track_caller]
    pub fn min<A: Axes>(&self, axes: A) -> Self {
        let axes = axes.resolve("min", self);
        apply(Extremum { op: Reduction::Min, axes: axes.clone() }, [self.clone()])
            .finish::<A>(self, &axes)
    }

    /// The `I64` position of the first largest value, or of the first NaN. Several axes count as
    /// one, in row-major order.
    ///
    /// ```
    /// use backedge_autograd::Tensor;
    ///
    /// let x = Tensor::from([[1.0, 7.0], [9.0, 3.0]]);
    /// assert_eq!(x.argmax(-1).to_vec::<i64>(), [1, 0]);
    /// assert_eq!(x.argmax(..).item(), 2.0);
    /// ```
    #[track_caller]
    pub fn argmax(&self, axes: impl Axes) -> Self {
        let (x, axis, shape) = self.detach().merged("argmax", axes);
        kernels::argmax(&x.to_array(), axis).reshape(&shape).into()
    }

    /// As [`Self::argmax`], of the smallest value.
    #[track_caller]
    pub fn argmin(&self, axes: impl Axes) -> Self {
        let (x, axis, shape) = self.detach().merged("argmin", axes);
        kernels::argmin(&x.to_array(), axis).reshape(&shape).into()
    }

    /// The middle value, or the lower of the middle two; NaN if any value is. Of values that tie,
    /// the one that a stable sort puts there takes the gradient.
    #[track_caller]
    pub fn median(&self, axes: impl Axes) -> Self {
        let (x, axis, shape) = self.merged("median", axes);
        x.ranked(axis, (x.shape()[axis] - 1) / 2, 1).reshape(&shape)
    }

    /// The value at the fraction `q` of the way through the sorted values, interpolated linearly;
    /// NaN if any value is. Ties are as in [`Self::median`].
    #[track_caller]
    pub fn quantile(&self, q: f64, axes: impl Axes) -> Self {
        self.require_floats("quantile");
        assert!((0.0..=1.0).contains(&q), "quantile: {q} is outside 0..=1");
        let (x, axis, shape) = self.merged("quantile", axes);
        let place = q * (x.shape()[axis] - 1) as f64;
        if place.fract() == 0.0 {
            return x.ranked(axis, place as usize, 1).reshape(&shape);
        }
        let pair = x.ranked(axis, place as usize, 2).widened();
        let (low, high) = (pair.narrow(axis as isize, 0, 1), pair.narrow(axis as isize, 1, 1));
        // This form gives two equal values exactly, and the other takes infinities.
        let stepped = &low + (&high - &low) * place.fract();
        let weighted = low * (1.0 - place.fract()) + high * place.fract();
        stepped.isfinite().select(&stepped, weighted).cast(x.dtype()).reshape(&shape)
    }

    /// `count` values from rank `first` on; in their place a NaN, if there is one.
    #[track_caller]
    fn ranked(&self, axis: usize, first: usize, count: usize) -> Self {
        let x = self.to_array();
        let mut positions =
            kernels::argsort(&x, axis, Order::Ascending, first..first + count).into();
        if self.dtype().is_float() {
            let has_nan = self.detach().max(Keep(axis as isize)).isnan();
            positions = has_nan.select(Self::from(kernels::argmax(&x, axis)), positions);
        }
        self.pick("median", axis, &positions)
    }
}

#[derive(Clone)]
struct Extremum {
    op: Reduction,
    axes: Dims,
}

impl Extremum {
    /// `factor`, which has the result's shape, shared among the values that tie for it.
    fn share(&self, kept: &Kept, factor: Option<&Array>, dtype: DType) -> Tensor {
        let (x, best) = (kept.input(0).array, kept.output().array);
        let ties = Tensor::from(Terms::new(Term::Match, &x, &best).sum(&self.axes));
        let whole = factor.map_or(ties.constant(1.0), |factor| factor.cast(ties.dtype()).into());
        Terms::new(Term::Match, &x, &best).store(Some(&(whole / ties).array), dtype).into()
    }
}

impl Op for Extremum {
    fn name(&self) -> &'static str {
        self.op.name()
    }

    fn keeps_output(&self) -> bool {
        true
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        kernels::reduce(self.op, &inputs[0], &self.axes)
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let dtype = gradient.dtype();
        sink.give(0, || match is_recording() {
            true => (self.share(kept, None, dtype.accumulator()) * gradient.widened()).cast(dtype),
            false => self.share(kept, Some(&gradient.array), dtype),
        });
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let (tangent, best) = (only_tangent(tangents).widened(), kept.output());
        (self.share(kept, None, tangent.dtype()) * tangent).sum_to(best.shape()).cast(best.dtype())
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let shape = samples.sizes::<3>();
    let x = samples.values(&shape);
    samples.add("max", [x.clone()], |[x]| x.max([1, 2]));
    samples.add("min", [x.clone()], |[x]| x.min(0));
    samples.add("argmax", [x.clone()], |[x]| x.argmax(Keep(1)));
    samples.add("argmax/axes", [x.clone()], |[x]| x.argmax([2, 0]));
    samples.add("argmin", [x.clone()], |[x]| x.argmin(..));
    samples.add("median", [x.clone()], |[x]| x.median(1));
    samples.add("quantile", [x], |[x]| x.quantile(0.3, Keep([1, 2])));
}
