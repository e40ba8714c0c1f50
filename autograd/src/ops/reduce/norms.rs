//! Norms. No power of a value overflows or underflows unless the norm itself does.

use backedge_kernels::{self as kernels, Array, Dims, Reduction, Term, Terms};

use super::known;
use crate::axes::Resolved;
use crate::check::Samples;
use crate::rules::FusedRule;
use crate::{Axes, Keep, Pointwise, Tensor};

impl Tensor {
    /// The Euclidean norm. Its gradient at the zero vector is 0.
    #[track_caller]
    pub fn norm(&self, axes: impl Axes) -> Self {
        self.vector_norm(2.0, axes)
    }

    /// `sum(|x|^p)^(1 / p)`. For `p` infinite it is the largest `|x|` (the smallest if `p` is
    /// negative), whose ties share the gradient evenly, and for `p = 0` the number of non-zeros.
    ///
    /// The gradient in a value that is 0 is 0, and so is every gradient of a norm that is 0.
    ///
    /// ```
    /// use backedge_autograd::Tensor;
    ///
    /// let x = Tensor::from([3.0, -4.0]);
    /// assert_eq!([1.0, 2.0, f64::INFINITY].map(|p| x.vector_norm(p, 0).item()), [7.0, 5.0, 4.0]);
    /// ```
    #[track_caller]
    pub fn vector_norm<A: Axes>(&self, p: f64, axes: A) -> Self {
        self.require_floats("norm");
        assert!(!p.is_nan(), "norm: the order is NaN");
        let resolved = axes.resolve("norm", self);
        match p {
            _ if self.numel() == 0 => self.sum(axes) + if p < 0.0 { f64::INFINITY } else { 0.0 },
            0.0 => {
                // In ops with derivatives, though those are all 0. NaN counts.
                let signs = self.isnan().select(self.constant(1.0), self).sign();
                signs.abs().sum(axes)
            }
            f64::INFINITY => self.abs().max(axes),
            f64::NEG_INFINITY => self.abs().min(axes),
            _ => Norm::new(p, &resolved).apply([self.clone()]).finish::<A>(self, &resolved),
        }
    }

    /// `x / norm(x)`, at any scale: there is no epsilon. The zero vector stays zero, and its
    /// gradient is 0.
    #[track_caller]
    pub fn normalize(&self, axes: impl Axes) -> Self {
        self.require_floats("normalize");
        let axes = axes.resolve("normalize", self);
        if self.numel() == 0 {
            return self.unchanged();
        }
        Normalize { norm: Norm::new(2.0, &axes), result: None }.apply([self.clone()])
    }
}

/// For a finite `p` other than 0. The result is in the accumulator type.
#[derive(Clone)]
struct Norm {
    p: f64,
    axes: Dims,
    result: Option<Array>,
}

impl Norm {
    fn new(p: f64, axes: &[usize]) -> Self {
        Self { p, axes: Dims::from(axes), result: None }
    }

    fn result(&self) -> Tensor {
        known(self.result.as_ref().expect("forward has run"))
    }

    /// The magnitude whose power is the largest, or 1 if that cannot be divided by.
    fn scale(&self, x: &Array) -> Tensor {
        let op = if self.p > 0.0 { Reduction::Max } else { Reduction::Min };
        let magnitude = Tensor::from(Terms::new(Term::Magnitude, x, x).reduce(op, &self.axes));
        magnitude.replace(0.0, 1.0).replace(f64::INFINITY, 1.0)
    }

    fn root(&self, sum: Tensor) -> Tensor {
        if self.p == 2.0 { sum.sqrt() } else { sum.powf(1.0 / self.p) }
    }

    fn scaled(&self, x: &Array) -> Tensor {
        let scale = self.scale(x);
        self.root(Terms::new(Term::Power(self.p), x, &scale.array).sum(&self.axes).into()) * scale
    }

    /// Scales only if the plain sum of squares may be wrong.
    fn euclidean(&self, x: &Array) -> Tensor {
        let squares = Tensor::from(Terms::new(Term::Product, x, x).sum(&self.axes));
        if kernels::is_moderate(&squares.array) {
            return squares.sqrt();
        }
        let range = kernels::moderate_range(squares.dtype());
        let is_safe = (&squares).clamp(*range.start(), *range.end()).eq(&squares);
        is_safe.select(squares.sqrt(), self.scaled(x))
    }

    /// `x / scale` and its norm, or 1 where that is 0, in ops that can be differentiated.
    fn plain_parts(&self, x: &Tensor, scale: &Tensor) -> (Tensor, Tensor) {
        let x = x.widened() / scale;
        let powers = match self.p {
            1.0 => (&x).abs(),
            2.0 => (&x).square(),
            p => x.eq(0.0).select(0.0, (&x).abs().replace(0.0, 1.0).powf(p)),
        };
        (x, self.root(powers.sum(Keep(Resolved(&self.axes))).replace(0.0, 1.0)))
    }

    /// `x`, but 0 where the norm is.
    fn unless_zero(&self, x: Tensor) -> Tensor {
        self.result().eq(0.0).select(0.0, x)
    }
}

impl FusedRule for Norm {
    fn name(&self) -> &'static str {
        "norm"
    }

    fn forward(&mut self, inputs: &[Array]) -> Array {
        let x = &inputs[0];
        let norms = match self.p {
            1.0 => Terms::new(Term::Magnitude, x, x).sum(&self.axes),
            2.0 => self.euclidean(x).array,
            _ => self.scaled(x).array,
        };
        self.result.insert(norms).clone()
    }

    fn backward(&self, inputs: &[Array], gradient: &Array) -> Vec<Array> {
        let term = if self.p == 2.0 { Term::Quotient } else { Term::SignedPower(self.p - 1.0) };
        let (divisor, factor) =
            (self.result().replace(0.0, 1.0), self.unless_zero(known(gradient)));
        vec![
            Terms::new(term, &inputs[0], &divisor.array)
                .store(Some(&factor.array), inputs[0].dtype()),
        ]
    }

    fn plain(&self, inputs: &[Tensor]) -> Tensor {
        let scale = self.scale(&inputs[0].array);
        self.unless_zero(self.plain_parts(&inputs[0], &scale).1 * scale)
    }
}

#[derive(Clone)]
struct Normalize {
    norm: Norm,
    result: Option<Array>,
}

impl FusedRule for Normalize {
    fn name(&self) -> &'static str {
        "normalize"
    }

    fn forward(&mut self, inputs: &[Array]) -> Array {
        let divisor = known(&self.norm.forward(inputs)).replace(0.0, 1.0);
        let units = match kernels::is_moderate(&divisor.array) {
            true => Terms::new(Term::Quotient, &inputs[0], &divisor.array)
                .store(None, inputs[0].dtype()),
            false => self.plain(&[inputs[0].clone().into()]).array,
        };
        self.result.insert(units).clone()
    }

    /// The part of the gradient across the vector, over the norm.
    fn backward(&self, _: &[Array], gradient: &Array) -> Vec<Array> {
        let units = self.result.as_ref().expect("forward has run");
        let lengths = Terms::new(Term::Product, units, gradient).sum(&self.norm.axes);
        let along = Terms::new(Term::Product, units, &lengths).store(None, lengths.dtype());
        let factor = self.norm.unless_zero(self.norm.result().recip());
        vec![
            Terms::new(Term::Deviation, gradient, &along).store(Some(&factor.array), units.dtype()),
        ]
    }

    fn plain(&self, inputs: &[Tensor]) -> Tensor {
        let (x, norms) = self.norm.plain_parts(&inputs[0], &self.norm.scale(&inputs[0].array));
        self.norm.unless_zero(x / norms).cast(inputs[0].dtype())
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let shape = samples.sizes::<3>();
    // Away from 0, near which the slopes of some norms are steep.
    let signs = samples.values(&shape);
    let x = samples.within(&shape, 0.5..2.0) * &signs / signs.abs();
    samples.add("norm", [x.clone()], |[x]| x.norm(..));
    samples.add("norm/rows", [x.clone()], |[x]| x.norm(Keep(-1)));
    samples.add("normalize", [x.clone()], |[x]| x.normalize(1));
    for p in [f64::NEG_INFINITY, -1.5, 0.0, 0.5, 1.0, 3.0, f64::INFINITY] {
        samples.add(format!("vector_norm/{p}"), [x.clone()], move |[x]| x.vector_norm(p, [0, 2]));
    }
}
