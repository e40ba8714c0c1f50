//! Running totals along an axis. Floats are totalled in f64; integers and `Bool`s give `I64`s.

use backedge_kernels::{self as kernels, Array, Scan};

use crate::check::Samples;
use crate::rules::{Inputs, Kept, LinearRule, Op, Sink, apply, only_tangent, sum_of};
use crate::{Gradient, Pointwise, Tensor};

impl Tensor {
    /// `y[t] = x[0] + ... + x[t]` along `axis`.
    #[track_caller]
    pub fn cumsum(&self, axis: isize) -> Self {
        Cumsum(self.direction("cumsum", axis)).apply(self)
    }

    /// `y[t] = x[0] * ... * x[t]` along `axis`. Derivatives of every order hold at zeros too.
    #[track_caller]
    pub fn cumprod(&self, axis: isize) -> Self {
        let products = self.direction("cumprod", axis).products(&self.widened());
        if self.dtype().is_float() { products.cast(self.dtype()) } else { products }
    }

    /// `log(cumsum(e^x))` along `axis`, without overflow.
    #[track_caller]
    pub fn logcumsumexp(&self, axis: isize) -> Self {
        self.require_floats("logcumsumexp");
        apply(LogCumsumExp(self.direction("logcumsumexp", axis)), [self.widened()])
            .cast(self.dtype())
    }

    /// The largest value so far along `axis`, and its `I64` position. Of values that tie, the last
    /// is chosen and takes the gradient. NaN beats every number.
    #[track_caller]
    pub fn cummax(&self, axis: isize) -> (Self, Self) {
        self.best_so_far(Scan::ArgMax, axis)
    }

    /// As [`Self::cummax`], of the smallest value.
    #[track_caller]
    pub fn cummin(&self, axis: isize) -> (Self, Self) {
        self.best_so_far(Scan::ArgMin, axis)
    }

    /// `y[t] = x[t + 1] - x[t]` along `axis`, which gets shorter by one unless it is empty.
    #[track_caller]
    pub fn diff(&self, axis: isize) -> Self {
        Diff { axis: self.axis("diff", axis) }.apply(self)
    }

    #[track_caller]
    fn direction(&self, op: &str, axis: isize) -> Direction {
        Direction { axis: self.axis(op, axis), reverse: false }
    }

    #[track_caller]
    fn best_so_far(&self, op: Scan, axis: isize) -> (Self, Self) {
        let direction = self.direction(op.name(), axis);
        let positions = direction.scan(op, &self.to_array()).into();
        (self.pick(op.name(), direction.axis, &positions), positions)
    }
}

/// An axis, taken from its start or from its end.
#[derive(Clone, Copy)]
pub(super) struct Direction {
    pub axis: usize,
    pub reverse: bool,
}

impl Direction {
    #[track_caller]
    pub fn products(self, x: &Tensor) -> Tensor {
        apply(Cumprod(self), [x.clone()])
    }

    /// The value one step before each, and `first` at the first.
    pub fn previous(self, x: &Tensor, first: f64) -> Tensor {
        let Some(rest) = x.shape()[self.axis].checked_sub(1) else { return x.clone() };
        let (axis, first) = (self.axis as isize, x.filled_beside(self.axis, 1, first));
        match self.reverse {
            false => Tensor::cat(&[first, x.narrow(axis, 0, rest)], axis),
            true => Tensor::cat(&[x.narrow(axis, 1, rest), first], axis),
        }
    }

    fn opposite(self) -> Self {
        Self { reverse: !self.reverse, ..self }
    }

    fn scan(self, op: Scan, x: &Array) -> Array {
        kernels::scan(op, x, self.axis, self.reverse)
    }

    /// `y[t] = x[t] + links[t] * y[t - 1]`. The derivatives of every scan have this form, its own
    /// among them, and it divides by nothing.
    fn recur(self, links: Tensor, x: Tensor) -> Tensor {
        apply(Recurrence(self), [links, x])
    }

    /// The transpose of [`Self::recur`] in `x`.
    fn recur_back(self, links: &Tensor, gradient: Tensor) -> Tensor {
        self.opposite().recur(self.opposite().previous(links, 0.0), gradient)
    }
}

#[derive(Clone)]
struct Cumsum(Direction);

impl LinearRule for Cumsum {
    const NAME: &'static str = "cumsum";

    fn forward(&self, x: Array) -> Array {
        self.0.scan(Scan::Sum, &x)
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        Self(self.0.opposite()).apply(gradient)
    }
}

#[derive(Clone)]
struct Diff {
    axis: usize,
}

impl LinearRule for Diff {
    const NAME: &'static str = "diff";

    fn forward(&self, x: Array) -> Array {
        let Some(len) = x.shape()[self.axis].checked_sub(1) else { return x };
        let [earlier, later] = [0, 1].map(|start| Tensor::from(x.narrow(self.axis, start, len)));
        (later - earlier).array
    }

    fn transpose(&self, gradient: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        if shape[self.axis] == 0 {
            return gradient;
        }
        let zeros = gradient.filled_beside(self.axis, 1, 0.0);
        let (axis, len) = (self.axis as isize, shape[self.axis]);
        let padded = Tensor::cat(&[zeros.clone(), gradient, zeros], axis);
        padded.narrow(axis, 0, len) - padded.narrow(axis, 1, len)
    }
}

#[derive(Clone)]
struct Cumprod(Direction);

impl Op for Cumprod {
    fn name(&self) -> &'static str {
        "cumprod"
    }

    fn keeps_output(&self) -> bool {
        true
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        self.0.scan(Scan::Prod, &inputs[0])
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let before = self.0.previous(&kept.output(), 1.0);
        sink.give(0, || self.0.recur_back(&kept.input(0), gradient) * before);
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let before = self.0.previous(&kept.output(), 1.0);
        self.0.recur(kept.input(0), before * only_tangent(tangents))
    }
}

#[derive(Clone)]
struct LogCumsumExp(Direction);

impl LogCumsumExp {
    /// The sums are `recur(links, terms)` times `e` to the largest value so far. Unlike the result,
    /// that value is exact, so the terms' shares are too, however large the values are.
    fn links_terms_and_sums(&self, x: Tensor) -> [Tensor; 3] {
        let largest = x.detach().cummax(self.0.axis as isize).0;
        let (before, shift) =
            (self.0.previous(&largest, f64::NEG_INFINITY), largest.replace(f64::NEG_INFINITY, 0.0));
        let [links, terms] = [before, x].map(|part| (part - &shift).exp());
        let sums = self.0.recur(links.clone(), terms.clone()).replace(0.0, 1.0);
        [links, terms, sums]
    }
}

impl Op for LogCumsumExp {
    fn name(&self) -> &'static str {
        "logcumsumexp"
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        self.0.scan(Scan::LogSumExp, &inputs[0])
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let [links, terms, sums] = self.links_terms_and_sums(kept.input(0));
        sink.give(0, || self.0.recur_back(&links, gradient / sums) * terms);
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let [links, terms, sums] = self.links_terms_and_sums(kept.input(0));
        self.0.recur(links, terms * only_tangent(tangents)) / sums
    }
}

/// Of the links and the values.
#[derive(Clone)]
struct Recurrence(Direction);

impl Op for Recurrence {
    fn name(&self) -> &'static str {
        "recurrence"
    }

    fn keeps_input(&self, input: usize, _: &[bool]) -> bool {
        input == 0
    }

    fn keeps_output(&self) -> bool {
        true
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        self.0.scan(Scan::Recurrence { links: &inputs[0] }, &inputs[1])
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let carried = self.0.recur_back(&kept.input(0), gradient);
        sink.give(0, || self.0.previous(&kept.output(), 0.0) * &carried);
        sink.give(1, || carried);
    }

    fn jvp(&self, kept: &Kept, mut tangents: Vec<Option<Tensor>>) -> Tensor {
        let of_links = tangents[0].take().map(|link| self.0.previous(&kept.output(), 0.0) * link);
        self.0.recur(kept.input(0), sum_of([of_links, tangents[1].take()]))
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let shape = samples.sizes::<3>();
    let x = samples.values(&shape);
    samples.add("cumsum", [x.clone()], |[x]| x.cumsum(1));
    samples.add("cumprod", [x.clone()], |[x]| x.cumprod(0));
    let zeros = [[0.0, 1.5, -0.5, 2.0], [0.5, 0.0, 1.5, 0.0], [0.0, 0.0, 0.5, 0.0]];
    samples.add("cumprod/zeros", [zeros.into()], |[x]| x.cumprod(-1));
    samples.add("logcumsumexp", [x.clone()], |[x]| x.logcumsumexp(-1));
    samples.add("cummax", [x.clone()], |[x]| x.cummax(1).0);
    samples.add("cummax/positions", [x.clone()], |[x]| x.cummax(1).1);
    samples.add("cummin", [x.clone()], |[x]| x.cummin(-1).0);
    samples.add("diff", [x], |[x]| x.diff(1));
}
