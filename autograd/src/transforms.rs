//! Whole matrices of derivatives. Like [`grad`], each keeps the record and gives a tracked result,
//! so they nest in any order.

use crate::{Tensor, enable_grad, grad, jvp, vjp};

/// The derivative of each element of `output` in each element of `input`, in the shape of the one
/// followed by that of the other. Of a sparse input, the elements are its stored values.
///
/// It takes one pass for each element of the smaller side: forward mode if that is the input.
///
/// ```
/// use backedge_autograd::{Tensor, jacobian};
///
/// let x = Tensor::from([2.0, 3.0]).requires_grad();
/// assert_eq!(jacobian(&(&x * x.sum(..)), &x).to_vec::<f64>(), [7.0, 2.0, 3.0, 8.0]);
/// ```
#[track_caller]
pub fn jacobian(output: &Tensor, input: &Tensor) -> Tensor {
    input.require_tracked("jacobian");
    let (output, input) = (output.recorded_dense(), enable_grad(|| input.values()));
    let shape = [output.shape(), input.shape()].concat();

    if shape.contains(&0) {
        return input.filled(&shape, 0.0);
    }
    let matrix = if input.numel() < output.numel() {
        let column =
            |j| jvp(&output, &[(&input, &input.unit_like(j))]).reshape(&[output.numel(), 1]);
        Tensor::cat(&Vec::from_iter((0..input.numel()).map(column)), 1)
    } else {
        let row = |i| vjp(&output, &[&input], &output.unit_like(i))[0].flatten();
        Tensor::cat(&Vec::from_iter((0..output.numel()).map(row)), 0)
    };
    matrix.reshape(&shape).cast(input.dtype()).to(input.device())
}

/// The second derivatives of the single value `output`, in the shape of `input` twice over.
///
/// ```
/// use backedge_autograd::{Pointwise, Tensor, hessian};
///
/// let x = Tensor::from([1.0, 2.0]).requires_grad();
/// assert_eq!(hessian(&(&x).powi(3).sum(..), &x).to_vec::<f64>(), [6.0, 0.0, 0.0, 12.0]);
/// ```
#[track_caller]
pub fn hessian(output: &Tensor, input: &Tensor) -> Tensor {
    jacobian(&recorded_gradient(output, input), input)
}

/// The Hessian of the single value `output` times `vector`, at the cost of a few gradients.
#[track_caller]
pub fn hvp(output: &Tensor, input: &Tensor, vector: &Tensor) -> Tensor {
    input.with_values(jvp(&recorded_gradient(output, input), &[(input, vector)]))
}

/// Recorded even under `no_grad`, where the second derivative would otherwise come out as zero.
#[track_caller]
fn recorded_gradient(output: &Tensor, input: &Tensor) -> Tensor {
    enable_grad(|| grad(output, [input])[0].values())
}
