//! Softmax and its relatives. A row that is all `-inf` has probability 0 everywhere and puts no NaN
//! in any gradient, so rows can be masked out.

use backedge_kernels::{self as kernels, Array, Dims, ExponentialSums, Softmax};

use crate::axes::Resolved;
use crate::check::Samples;
use crate::rules::FusedRule;
use crate::{Axes, Keep, Pointwise, Tensor};

impl Tensor {
    /// `e^x / sum(e^x)` along `axis`.
    #[track_caller]
    pub fn softmax(&self, axis: isize) -> Self {
        SoftmaxOp { kind: Softmax::Probabilities, result: None }.along(axis, self)
    }

    /// `x - log(sum(e^x))` along `axis`.
    #[track_caller]
    pub fn log_softmax(&self, axis: isize) -> Self {
        SoftmaxOp { kind: Softmax::Logarithms, result: None }.along(axis, self)
    }

    /// `log(sum(e^x))`, without overflow; `-inf` of no values.
    #[track_caller]
    pub fn logsumexp<A: Axes>(&self, axes: A) -> Self {
        self.require_floats("logsumexp");
        let resolved = axes.resolve("logsumexp", self);
        if self.numel() == 0 {
            return self.sum(axes) + f64::NEG_INFINITY;
        }
        let op = LogSumExp { axes: resolved.clone(), sums: None };
        op.apply([self.clone()]).finish::<A>(self, &resolved)
    }
}

#[derive(Clone)]
struct SoftmaxOp {
    kind: Softmax,
    /// Kept if the gradient is found from it.
    result: Option<Array>,
}

impl SoftmaxOp {
    #[track_caller]
    fn along(self, axis: isize, x: &Tensor) -> Tensor {
        let axis = x.axis(self.name(), axis) as isize;
        self.apply([x.transpose(axis, -1)]).transpose(axis, -1)
    }
}

impl FusedRule for SoftmaxOp {
    fn name(&self) -> &'static str {
        if self.kind == Softmax::Probabilities { "softmax" } else { "log_softmax" }
    }

    fn forward(&mut self, inputs: &[Array]) -> Array {
        let result = kernels::softmax(self.kind, &inputs[0]);
        self.result = (self.kind == Softmax::Probabilities).then(|| result.clone());
        result
    }

    fn backward(&self, inputs: &[Array], gradient: &Array) -> Vec<Array> {
        vec![kernels::softmax_gradient(
            self.kind,
            self.result.as_ref().unwrap_or(&inputs[0]),
            gradient,
        )]
    }

    fn plain(&self, inputs: &[Tensor]) -> Tensor {
        let x = &inputs[0];
        if x.numel() == 0 {
            return x.clone();
        }
        let (shifted, sum) = shifted_sum(x, &[x.rank() - 1]);
        let result = match self.kind {
            Softmax::Probabilities => shifted.exp() / sum,
            Softmax::Logarithms => shifted - sum.log(),
        };
        result.cast(x.dtype())
    }
}

#[derive(Clone)]
struct LogSumExp {
    axes: Dims,
    sums: Option<ExponentialSums>,
}

impl FusedRule for LogSumExp {
    fn name(&self) -> &'static str {
        "logsumexp"
    }

    fn forward(&mut self, inputs: &[Array]) -> Array {
        self.sums.insert(ExponentialSums::new(&inputs[0], &self.axes)).logarithms()
    }

    fn backward(&self, inputs: &[Array], gradient: &Array) -> Vec<Array> {
        let sums = self.sums.as_ref().expect("forward has run");
        vec![sums.softmax(&inputs[0], gradient.clone(), inputs[0].dtype())]
    }

    fn plain(&self, inputs: &[Tensor]) -> Tensor {
        let max = inputs[0].detach().max(Keep(Resolved(&self.axes)));
        shifted_sum(&inputs[0], &self.axes).1.log() + max.widened()
    }
}

/// `x - max` and the sum of its exponentials, or 1 where that is 0, in the accumulator type.
fn shifted_sum(x: &Tensor, axes: &[usize]) -> (Tensor, Tensor) {
    let max = x.detach().max(Keep(Resolved(axes))).widened();
    let shifted = x.widened() - max.replace(f64::NEG_INFINITY, 0.0);
    let sum = (&shifted).exp().sum(Keep(Resolved(axes))).replace(0.0, 1.0);
    (shifted, sum)
}

pub(super) fn samples(samples: &mut Samples) {
    let shape = samples.sizes::<3>();
    let x = samples.values(&shape);
    for (variant, axis) in [("first", 0), ("last", -1)] {
        samples.add(format!("softmax/{variant}"), [x.clone()], move |[x]| x.softmax(axis));
        samples.add(format!("log_softmax/{variant}"), [x.clone()], move |[x]| x.log_softmax(axis));
    }
    samples.add("logsumexp", [x], |[x]| x.logsumexp([0, 2]));
}
