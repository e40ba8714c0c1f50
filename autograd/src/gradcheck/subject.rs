//! A function of tensors, seen as one of a flat vector.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use backedge_kernels::Array;
use rand::RngExt;

use super::report::{Evaluations, Place};
use super::vectors::{largest, times};
use crate::recording::Recording;
use crate::tensor::unravel;
use crate::{DType, Rng, Tensor, jvp, vjp};

pub(crate) type Function<'a> = dyn Fn(&[Tensor]) -> Tensor + 'a;

const OTHER_SEED: f64 = -1024.0;

/// A vector that is zero outside a range of the flat input.
#[derive(Clone)]
pub(super) struct Direction {
    pub start: usize,
    pub values: Vec<f64>,
}

impl Direction {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.values.len()
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        Self {
            start: range.start,
            values: self.values[range.start - self.start..][..range.len()].to_vec(),
        }
    }

    /// The part at one position, unless that is zero: then at the first that is not.
    pub fn single(&self, position: usize) -> Self {
        let mut moving =
            [position].into_iter().chain(self.range()).filter(|&at| self.get(at) != 0.0);
        let position = moving.next().unwrap_or(position);
        self.part(position..position + 1)
    }

    /// How many inputs it moves.
    pub fn count(&self) -> usize {
        self.values.iter().filter(|&&v| v != 0.0).count()
    }

    pub fn times(&self, factor: f64) -> Self {
        Self { start: self.start, values: times(&self.values, factor) }
    }

    /// The same but for zeros where `gradient` is not finite, if it is so anywhere.
    pub fn without_non_finite(&self, gradient: &[f64]) -> Option<Self> {
        let pairs = self.values.iter().zip(&gradient[self.range()]);
        let values = Vec::from_iter(pairs.map(|(&v, g)| if g.is_finite() { v } else { 0.0 }));
        (values != self.values).then_some(Self { start: self.start, values })
    }

    fn get(&self, position: usize) -> f64 {
        self.values.get(position.wrapping_sub(self.start)).copied().unwrap_or(0.0)
    }
}

/// A function of dense `F64` tensors, recorded at one point.
pub(super) struct Subject<'a> {
    pub function: &'a Function<'a>,
    pub names: &'a [String],
    /// Tracked leaves.
    pub inputs: Vec<Tensor>,
    /// Where each input is in `point`.
    pub spans: Vec<Range<usize>>,
    pub point: Vec<f64>,
    pub output: Tensor,
    pub values: Vec<f64>,
    pub counts: &'a Cell<Evaluations>,
    /// Of a derivative, the least rounding error of each value: a slope is often computed from the
    /// function's own rounded result, as that of `tanh` is. Empty for the user's function.
    pub inherited: Vec<f64>,
    /// The same a few last digits away.
    neighbours: OnceCell<Vec<Self>>,
    /// Whether reverse mode is linear in its seed.
    is_linear: OnceCell<bool>,
}

impl<'a> Subject<'a> {
    pub fn new(
        function: &'a Function<'a>,
        inputs: &[Tensor],
        names: &'a [String],
        counts: &'a Cell<Evaluations>,
    ) -> Self {
        let (mut point, mut spans) = (Vec::new(), Vec::new());
        for input in inputs {
            point.extend(input.to_vec::<f64>());
            spans.push(point.len() - input.numel()..point.len());
        }
        let inputs: Vec<_> = inputs.iter().map(|input| input.detach().requires_grad()).collect();
        let output = function(&inputs).into_dense();
        counts.update(|counts| Evaluations { values: counts.values + 1, ..counts });
        Self {
            function,
            names,
            inputs,
            spans,
            point,
            values: output.to_vec(),
            output,
            counts,
            inherited: Vec::new(),
            neighbours: OnceCell::new(),
            is_linear: OnceCell::new(),
        }
    }

    /// The inputs at `step` along `direction`. They are tracked, since the function may take
    /// derivatives itself.
    pub fn moved(&self, direction: &Direction, step: f64) -> Vec<Tensor> {
        let place = |(input, span): (&Tensor, &Range<usize>)| match overlap(span, direction) {
            true => self.tensor(input, span, |at| self.point[at] + step * direction.get(at)),
            false => input.detach(),
        };
        self.inputs.iter().zip(&self.spans).map(place).map(Tensor::requires_grad).collect()
    }

    /// The values at `step` along `direction`; NaN if their shape changes.
    pub fn at(&self, direction: &Direction, step: f64) -> Vec<f64> {
        self.counts.update(|counts| Evaluations { values: counts.values + 1, ..counts });
        let output = (self.function)(&self.moved(direction, step));
        if output.shape() == self.output.shape() {
            output.to_vec()
        } else {
            vec![f64::NAN; self.values.len()]
        }
    }

    /// The parts of `direction`, in the shapes of the inputs.
    pub fn split(&self, direction: &Direction) -> Vec<Tensor> {
        let part = |(input, span)| self.tensor(input, span, |at| direction.get(at));
        self.inputs.iter().zip(&self.spans).map(part).collect()
    }

    /// Forward mode's derivative along `direction`.
    pub fn forward(&self, direction: &Direction) -> Vec<f64> {
        self.counts.update(|counts| Evaluations { jvps: counts.jvps + 1, ..counts });
        let moving =
            self.inputs.iter().zip(&self.spans).filter(|(_, span)| overlap(span, direction));
        let tangents: Vec<_> =
            moving.map(|(x, span)| (x, self.tensor(x, span, |at| direction.get(at)))).collect();
        let _paused = Recording::set(false);
        jvp(&self.output, &Vec::from_iter(tangents.iter().map(|(x, tangent)| (*x, tangent))))
            .to_vec()
    }

    /// Reverse mode's gradient of the outputs times `weights`, in the flat input. Ops may have one
    /// rule for when it is `recorded`, and a faster one for when it is not. The former gets a seed
    /// of another sign and size, which changes no bit unless a rule clips its gradient or the like.
    pub fn reverse(&self, weights: &[f64], recorded: bool) -> Vec<f64> {
        let gradient =
            self.reverse_scaled(weights, recorded, if recorded { OTHER_SEED } else { 1.0 });
        let may_have_overflowed = recorded && gradient.iter().any(|x| !x.is_finite());
        if may_have_overflowed { self.reverse_scaled(weights, recorded, -1.0) } else { gradient }
    }

    /// `factor` times [`Self::reverse`], rounded afresh for [`Self::noise`]. What a rule that is
    /// not linear makes of the factor must not pass for rounding.
    pub fn reverse_again(&self, weights: &[f64], recorded: bool, factor: f64) -> Vec<f64> {
        let is_linear = || {
            let weights = times(weights, 1.0 / largest(weights).max(f64::MIN_POSITIVE));
            let [a, b] =
                [1.0, OTHER_SEED].map(|scale| self.reverse_scaled(&weights, recorded, scale));
            a.iter().zip(&b).all(|(a, b)| a == b || !(a + b).is_finite() || (a - b).abs() < 1e-200)
        };
        match factor == 1.0 || *self.is_linear.get_or_init(is_linear) {
            true => self.reverse(&times(weights, factor), recorded),
            false => times(&self.reverse(weights, recorded), factor),
        }
    }

    fn reverse_scaled(&self, weights: &[f64], recorded: bool, scale: f64) -> Vec<f64> {
        self.counts.update(|counts| Evaluations { vjps: counts.vjps + 1, ..counts });
        let cotangent = Tensor::new(&times(weights, scale), self.output.shape())
            .cast(self.output.dtype())
            .to(self.output.device());
        let _recording = Recording::set(recorded);
        let gradients = vjp(&self.output, &Vec::from_iter(&self.inputs), &cotangent);
        gradients.iter().flat_map(Tensor::to_vec::<f64>).map(|x| x / scale).collect()
    }

    /// The rounding error in each of `results`, which cancellation inside the function can make far
    /// larger than a last digit. `again` computes them for a subject and with its seed times a
    /// factor, either of which has everything rounded afresh.
    pub fn noise(&self, results: &[f64], again: impl Fn(&Self, f64) -> Vec<f64>) -> Vec<f64> {
        const FACTORS: [f64; 3] = [0.7390851332151607, -1.324717957244746, 0.8241323123025224];
        let neighbours = self.neighbours.get_or_init(|| {
            let rng = &mut Rng::new(0);
            let neighbour = |_| {
                let values = self.point.iter().map(|x| x * rng.random_range(-1.0..1.0)).collect();
                let inputs = self.moved(&Direction { start: 0, values }, 8.0 * f64::EPSILON);
                Self::new(self.function, &inputs, self.names, self.counts)
            };
            let alike = |other: &Self| other.output.shape() == self.output.shape();
            FACTORS.map(neighbour).into_iter().filter(alike).collect()
        });
        // More than this between neighbours is a kink or a jump, not rounding.
        let plausible = 1e-9 * largest(results).max(largest(&self.values)).max(1.0);
        let mut noise = vec![0.0; results.len()];
        let subjects = neighbours.iter().map(|other| (other, plausible)).chain([(self, f64::MAX)]);
        for ((subject, bound), factor) in subjects.zip(FACTORS.into_iter().cycle()) {
            for ((noise, result), other) in
                noise.iter_mut().zip(results).zip(again(subject, factor))
            {
                let change = (other / factor - result).abs();
                *noise = if change <= bound { change.max(*noise) } else { *noise };
            }
        }
        noise
    }

    /// How much change a value that never moves may have lost beside a larger one, as
    /// `log(1 + 1e-30)` has.
    pub fn absorbed(&self) -> f64 {
        f64::EPSILON * largest(&self.values).max(1.0)
    }

    /// The input that `position` is in, and where in it.
    pub fn place(&self, position: usize) -> Place {
        let input = self.spans.partition_point(|span| span.end <= position);
        let element = unravel(position - self.spans[input].start, self.inputs[input].shape());
        Place { input: self.names[input].clone(), element }
    }

    fn tensor(&self, like: &Tensor, span: &Range<usize>, value: impl Fn(usize) -> f64) -> Tensor {
        debug_assert!(like.dtype() == DType::F64);
        Array::from_fn(like.shape(), |i| value(span.start + i)).to(like.device()).into()
    }
}

fn overlap(span: &Range<usize>, direction: &Direction) -> bool {
    span.start.max(direction.start) < span.end.min(direction.range().end)
}
