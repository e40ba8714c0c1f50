//! Reductions over groups of rows. Row `i` is in segment `ids[i]`, below `segments`; the ids need
//! not be sorted. A segment without rows gives 0.

use backedge_kernels::{self as kernels, Array, DType, Dims, Reduction, Term, Terms};

use super::elements::Scatter;
use crate::check::Samples;
use crate::rules::{Inputs, Kept, Op, Sink, apply, only_tangent};
use crate::{Pointwise, Tensor};

impl Tensor {
    /// The sum of the rows of each segment, where row `i` is in segment `ids[i]`; 0 if it has none.
    ///
    /// ```
    /// use backedge_autograd::Tensor;
    ///
    /// let sums = Tensor::from([1.0, 2.0, 4.0]).segment_sum(&[2, 0, 2].into(), 3);
    /// assert_eq!(sums.to_vec::<f64>(), [2.0, 0.0, 5.0]);
    /// ```
    #[track_caller]
    pub fn segment_sum(&self, ids: &Tensor, segments: usize) -> Self {
        self.check_segments("segment_sum", ids, segments);
        let counts = self.dtype() == DType::Bool;
        if counts { self.widened() } else { self.unchanged() }.scatter_rows(ids, segments)
    }

    /// As [`Self::segment_sum`], the mean.
    #[track_caller]
    pub fn segment_mean(&self, ids: &Tensor, segments: usize) -> Self {
        self.require_floats("segment_mean");
        self.check_segments("segment_mean", ids, segments);
        let sums = self.widened().scatter_rows(ids, segments);
        let sizes =
            ids.segment_sizes("segment_mean", segments).cast(sums.dtype()).to(sums.device());
        (sums / sizes.replace(0.0, 1.0).reshape(&self.one_a_row(segments))).cast(self.dtype())
    }

    /// As [`Self::segment_sum`], the largest value. Values that tie share the gradient evenly.
    #[track_caller]
    pub fn segment_max(&self, ids: &Tensor, segments: usize) -> Self {
        self.check_segments("segment_max", ids, segments);
        apply(Extremum { op: Reduction::Max, ids: ids.clone(), segments }, [self.clone()])
    }

    /// As [`Self::segment_sum`], the smallest value. Values that tie share the gradient evenly.
    #[track_caller]
    pub fn segment_min(&self, ids: &Tensor, segments: usize) -> Self {
        self.check_segments("segment_min", ids, segments);
        apply(Extremum { op: Reduction::Min, ids: ids.clone(), segments }, [self.clone()])
    }

    /// The softmax of each column over the rows of each segment, in this tensor's shape. A segment
    /// that is all `-inf` has probability 0 everywhere.
    #[track_caller]
    pub fn segment_softmax(&self, ids: &Tensor, segments: usize) -> Self {
        self.require_floats("segment_softmax");
        self.check_segments("segment_softmax", ids, segments);
        let x = self.widened();
        let maxima = x.detach().segment_max(ids, segments).replace(f64::NEG_INFINITY, 0.0);
        let exponentials = (x - maxima.rows(ids)).exp();
        let scales = exponentials.scatter_rows(ids, segments).replace(0.0, 1.0).recip();
        (exponentials * scales.rows(ids)).cast(self.dtype())
    }

    /// How often each of `0..segments` comes in these ids, as `I64`s.
    #[track_caller]
    pub(super) fn segment_sizes(&self, op: &'static str, segments: usize) -> Self {
        const PARTS: usize = 8;
        // Many ids for few segments are counted in parts, which threads can share.
        let each = if self.numel() / PARTS >= segments.saturating_mul(16) {
            self.numel() / PARTS
        } else {
            0
        };
        let (parts, rest) =
            (self.narrow(0, 0, PARTS * each), self.slice(0, (PARTS * each) as isize.., 1));
        let zeros = Self::zeros(&[segments], DType::I64);
        let counts =
            Scatter::adding(op, 0, &rest).apply(&zeros, &Self::ones(rest.shape(), DType::I64));
        if each == 0 {
            return counts;
        }
        let (zeros, ones) =
            (zeros.expand(&[PARTS, segments]), Self::ones(&[PARTS, each], DType::I64));
        counts + Scatter::adding(op, 1, &parts.reshape(ones.shape())).apply(&zeros, &ones).sum(0)
    }

    #[track_caller]
    fn check_segments(&self, op: &str, ids: &Tensor, segments: usize) {
        let fits = ids.rank() == 1 && self.shape().first() == Some(&ids.numel());
        assert!(fits, "{op}: {} needs one id a row, not {}", self.summary(), ids.summary());
        kernels::check_indices(op, &ids.to_array(), segments);
    }

    /// The shape in which one value for each of `rows` broadcasts over rows like this tensor's.
    fn one_a_row(&self, rows: usize) -> Dims {
        (0..self.rank()).map(|axis| if axis == 0 { rows } else { 1 }).collect()
    }
}

#[derive(Clone)]
struct Extremum {
    op: Reduction,
    ids: Tensor,
    segments: usize,
}

impl Extremum {
    /// 1 where a value is its segment's result and else 0, and how many such each result has.
    fn winners(&self, kept: &Kept) -> (Tensor, Tensor) {
        let (x, best) = (kept.input(0).array, kept.output().detach().rows(&self.ids).array);
        let winners =
            Tensor::from(Terms::new(Term::Match, &x, &best).store(None, x.dtype().accumulator()));
        let ties = winners.scatter_rows(&self.ids, self.segments);
        (winners, ties.clamp_min(1.0))
    }
}

impl Op for Extremum {
    fn name(&self) -> &'static str {
        if self.op == Reduction::Max { "segment_max" } else { "segment_min" }
    }

    fn keeps_output(&self) -> bool {
        true
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let [x] = inputs.take().map(Tensor::from);
        let is_filled = self.ids.segment_sizes(self.name(), self.segments).cast(DType::Bool);
        let wide = |value| Tensor::full(&[], value, x.dtype().accumulator());
        let starts = is_filled.select(wide(self.op.identity()), wide(0.0)).to(x.device());
        let mut shape = Dims::from(x.shape());
        shape[0] = self.segments;
        let base = starts.reshape(&x.one_a_row(self.segments)).expand(&shape).array;
        let (ids, values) = (self.ids.to_array(), x.widened().array);
        kernels::scatter_along(self.name(), Some(self.op), base, 0, &ids, &values).cast(x.dtype())
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let (winners, ties) = self.winners(kept);
        sink.give(0, || {
            (winners * (gradient.widened() / ties).rows(&self.ids)).cast(gradient.dtype())
        });
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        let ((winners, ties), tangent) = (self.winners(kept), only_tangent(tangents));
        let sums = (winners * tangent.widened()).scatter_rows(&self.ids, self.segments);
        (sums / ties).cast(tangent.dtype())
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [rows, columns] = samples.sizes();
    let inputs = [samples.values(&[2 * rows, columns]), samples.indices(2 * rows, 4)];
    samples.add("segment_sum", inputs.clone(), |[x, ids]| x.segment_sum(&ids, 4));
    samples.add("segment_mean", inputs.clone(), |[x, ids]| x.segment_mean(&ids, 4));
    samples.add("segment_max", inputs.clone(), |[x, ids]| x.segment_max(&ids, 4));
    samples.add("segment_min", inputs.clone(), |[x, ids]| x.segment_min(&ids, 4));
    samples.add("segment_softmax", inputs, |[x, ids]| x.segment_softmax(&ids, 4));
}
