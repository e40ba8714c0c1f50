//! Pointwise functions of one tensor, all generated from the table of formulas.

use backedge_kernels::formulas::unary::Reads;
use backedge_kernels::formulas::{binary_table, unary_table};
use backedge_kernels::{self as kernels, Array, Binary, Mask, Unary};

use super::binary::with_numbers;
use super::lerp::lerp;
use super::masked::{ReluByMask, ScaleByMask};
use super::symbolic::evaluate_widened;
use crate::check::Samples;
use crate::rules::{Inputs, Kept, LinearRule, Op, Sink, SmallOp, apply, only_tangent};
use crate::{Operand, Tensor, is_recording};

macro_rules! methods {
    ($($(#[$doc:meta])* $Name:ident: $name:ident($($parameter:ident: $Type:ty = $sample:expr),*) {
        $($formulas:tt)*
    })*) => {$(
        $(#[$doc])*
        #[track_caller]
        fn $name(self, $($parameter: $Type),*) -> Tensor {
            unary(Unary::$Name { $($parameter),* }, self.into())
        }
    )*};
}

macro_rules! binary_methods {
    ($($(#[$doc:meta])* $Name:ident: $name:ident { $($formulas:tt)* })*) => {$(
        binary_methods!(@one $Name $name $(#[$doc])*);
    )*};
    // These four are operators.
    (@one Add $($rest:tt)*) => {};
    (@one Sub $($rest:tt)*) => {};
    (@one Mul $($rest:tt)*) => {};
    (@one Div $($rest:tt)*) => {};
    (@one $Name:ident $name:ident $(#[$doc:meta])*) => {
        $(#[$doc])*
        #[track_caller]
        fn $name(self, b: impl Into<Operand>) -> Tensor {
            with_numbers(Binary::$Name, Operand::Tensor(self.into()), b)
        }
    };
}

/// Element-by-element functions, for `Tensor` and `&Tensor`.
///
/// On a `Tensor` they take it by value, and work in place if nothing else holds its storage. To go
/// on using a variable `x`, write `(&x).relu()`.
///
/// In the equations `self` is `x`, or `a` if there is a second operand. That may be a tensor, which
/// broadcasts, or a [number](Operand).
///
/// Integer tensors take `abs`, `neg`, `sign`, `square`, `relu`, the roundings, the clamps, `scale`,
/// `shift`, `maximum`, `minimum`, `remainder` and `fmod`. Their overflow wraps.
pub trait Pointwise: Into<Tensor> {
    unary_table!(methods);

    binary_table!(binary_methods);

    /// `self + weight * (end - self)`, exact at weights of 0 and 1.
    #[track_caller]
    fn lerp(self, end: impl Into<Operand>, weight: impl Into<Operand>) -> Tensor {
        lerp([Operand::Tensor(self.into()), end.into(), weight.into()])
    }

    /// Multiplies by `set` where the mask is set and by `clear` elsewhere. A `clear` of zero gives
    /// exact zeros.
    #[track_caller]
    fn scale_by_mask(self, mask: &Mask, set: f64, clear: f64) -> Tensor {
        ScaleByMask { mask: mask.clone(), set, clear }.apply(self)
    }

    /// `relu().scale_by_mask(mask, factor, 0.0)`, in one pass forward and one backward.
    #[track_caller]
    fn relu_by_mask(self, mask: &Mask, factor: f64) -> Tensor {
        apply(ReluByMask { mask: mask.clone(), factor }, [self.into()])
    }
}

impl Pointwise for Tensor {}
impl Pointwise for &Tensor {}

#[track_caller]
fn unary(op: Unary, x: Tensor) -> Tensor {
    if x.is_sparse() && matches!(op, Unary::Neg {} | Unary::Scale { .. }) {
        return x.with_values(unary(op, x.values()));
    }
    UnaryOp { op, reads: op.reads(), signs: None }.apply([x])
}

#[derive(Clone)]
struct UnaryOp {
    op: Unary,
    reads: Reads,
    signs: Option<Mask>,
}

impl UnaryOp {
    /// `x` times the derivative. The Jacobian is diagonal, so this serves both modes.
    fn chain(&self, kept: &Kept, x: Tensor) -> Tensor {
        let slope_at = |read| kernels::unary_slope(self.op, read);
        let read = match (self.reads, &self.signs) {
            (Reads::Gate, Some(open)) => return x.scale_by_mask(open, 1.0, 0.0),
            (_, Some(signs)) => return x.scale_by_mask(signs, slope_at(1.0), slope_at(0.0)),
            (Reads::Input, _) => kept.input(0),
            (Reads::Output, _) => kept.output(),
            _ => {
                return match slope_at(0.0) {
                    0.0 => x.zeros_like(),
                    1.0 => x,
                    slope => x.scale(slope),
                };
            }
        };
        if is_recording() {
            return evaluate_widened([x, read], |[x, read]| x * self.op.slope(read));
        }
        kernels::unary_gradient(self.op, x.array, read.array).into()
    }
}

impl SmallOp<1> for UnaryOp {
    #[inline(always)]
    fn compute(&mut self, [x]: [Array; 1], is_recorded: bool) -> Array {
        if !(is_recorded && matches!(self.reads, Reads::Sign | Reads::Gate)) {
            return kernels::unary(self.op, x);
        }
        let (y, signs) = kernels::unary_with_signs(self.op, x);
        self.signs = Some(signs);
        y
    }
}

impl Op for UnaryOp {
    fn name(&self) -> &'static str {
        self.op.name()
    }

    fn keeps_input(&self, _: usize, _: &[bool]) -> bool {
        self.reads == Reads::Input
    }

    fn keeps_output(&self) -> bool {
        self.reads == Reads::Output
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let is_recorded = inputs.is_recorded();
        self.compute(inputs.take(), is_recorded)
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let read = match (self.op, self.reads) {
            _ if is_recording() => None,
            (Unary::Shift { .. }, _) => return sink.give_values(0, gradient.array.into()),
            (Unary::Scale { factor }, _) if factor != 0.0 => {
                return sink.give_values(0, kernels::unary(self.op, gradient.array).into());
            }
            (Unary::Relu {}, _) | (_, Reads::Gate) if let Some(open) = &self.signs => {
                return sink
                    .give_values(0, kernels::scale_by_mask(gradient.array, open, 1.0, 0.0).into());
            }
            (_, Reads::Input) => Some(kept.values(0)),
            (_, Reads::Output) => kept.record.output.as_ref(),
            _ => None,
        };
        match read {
            Some(read) => {
                sink.give_values(0, kernels::unary_gradient(self.op, gradient.array, read).into())
            }
            None => sink.give(0, || self.chain(kept, gradient)),
        }
    }

    fn jvp(&self, kept: &Kept, tangents: Vec<Option<Tensor>>) -> Tensor {
        self.chain(kept, only_tangent(tangents))
    }
}

pub(super) fn samples(samples: &mut Samples) {
    for (op, range) in Unary::SAMPLES.iter().cloned() {
        let shape = samples.any_shape();
        let x = samples.within(&shape, range);
        samples.add(op.name(), [x], move |[x]| unary(op, x));
    }
}
