//! Products, declared by their two transposes.

use backedge_kernels::{Array, Binary, binary};

use super::{Inputs, Kept, Op, Sink, apply};
use crate::Tensor;

/// A product: an op that is linear in each of two inputs. Its JVP follows by the product rule.
///
/// Each of the three methods adds its result to an optional addend, so that a bias or a sum of
/// gradients costs no pass of its own.
pub trait BilinearRule: Clone + Send + Sync + 'static {
    /// The name in messages.
    const NAME: &'static str;

    /// `product(a, b) + addend`.
    #[track_caller]
    fn forward(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array;

    /// The transpose in `a`, plus `addend`.
    fn transpose_left(&self, gradient: &Tensor, b: &Tensor, addend: Option<Tensor>) -> Tensor;

    /// The transpose in `b`, plus `addend`.
    fn transpose_right(&self, gradient: &Tensor, a: &Tensor, addend: Option<Tensor>) -> Tensor;

    /// Runs and records the op.
    #[track_caller]
    fn apply(self, a: &Tensor, b: &Tensor, addend: Option<Tensor>) -> Tensor {
        apply(Bilinear(self), [a.clone(), b.clone()].into_iter().chain(addend))
    }
}

/// For a kernel that takes no addend itself.
pub(crate) fn plus(product: Array, addend: Option<Array>) -> Array {
    addend.into_iter().fold(product, |product, addend| binary(Binary::Add, addend, product))
}

#[derive(Clone)]
struct Bilinear<R>(R);

impl<R: BilinearRule> Op for Bilinear<R> {
    fn name(&self) -> &'static str {
        R::NAME
    }

    fn keeps_input(&self, input: usize, tracked: &[bool]) -> bool {
        input < 2 && tracked[1 - input]
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let mut inputs = inputs.into_iter();
        let [Some(a), Some(b), addend] = std::array::from_fn(|_| inputs.next()) else {
            unreachable!("`apply` passes both operands");
        };
        self.0.forward(&a, &b, addend)
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        sink.accumulate(1, |sum| self.0.transpose_right(&gradient, &kept.input(0), sum));
        sink.accumulate(0, |sum| self.0.transpose_left(&gradient, &kept.input(1), sum));
        sink.give(2, || gradient);
    }

    fn jvp(&self, kept: &Kept, mut tangents: Vec<Option<Tensor>>) -> Tensor {
        let mut sum = tangents.get_mut(2).and_then(Option::take);
        if let Some(tangent) = &tangents[0] {
            sum = Some(self.0.clone().apply(tangent, &kept.input(1), sum));
        }
        if let Some(tangent) = &tangents[1] {
            sum = Some(self.0.clone().apply(&kept.input(0), tangent, sum));
        }
        sum.expect("some input has a tangent")
    }
}
