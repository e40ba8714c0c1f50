//! Reverse mode.

use std::collections::{BTreeMap, BTreeSet};

use crate::dag::ops_between;
use crate::recording::Recording;
use crate::sweep::{Goal, pull_back};
use crate::{Gradients, Tensor, TensorId};

impl Tensor {
    /// The gradients of this single value in every leaf that it depends on.
    ///
    /// This consumes the record, freeing each op's saved values as soon as they are used. To
    /// differentiate twice, or to keep the record, use [`grad`].
    ///
    /// ```
    /// use backedge_autograd::{Pointwise, Tensor};
    ///
    /// let x = Tensor::from([1.0, -2.0]).requires_grad();
    /// let gradients = (&x).square().sum(..).backward();
    /// assert_eq!(gradients.get(&x).unwrap().to_vec::<f64>(), [2.0, -4.0]);
    /// ```
    #[track_caller]
    pub fn backward(&self) -> Gradients {
        self.backward_with(&unit_seed("backward", self))
    }

    /// [`Self::backward`] of `sum(self * cotangent)`, for a tensor of any shape.
    #[track_caller]
    pub fn backward_with(&self, cotangent: &Tensor) -> Gradients {
        cotangent.require_like("backward", "cotangent", self);
        let Some(root) = self.recorded_dense().link else {
            panic!("backward: the value depends on no tracked tensor, or was made under `no_grad`");
        };
        let _paused = Recording::set(false);
        Gradients(pull_back(root, cotangent.to_dense(), None))
    }
}

/// The gradients of the single value `output` in `inputs`; zeros where it does not depend on one.
///
/// The record is kept, and the results are tracked, so they can be differentiated again. Under
/// [`no_grad`](crate::no_grad) they are not, which is faster.
#[track_caller]
pub fn grad<const N: usize>(output: &Tensor, inputs: [&Tensor; N]) -> [Tensor; N] {
    for input in inputs {
        input.require_tracked("grad");
    }
    let gradients = vjp(output, &inputs, &unit_seed("grad", output));
    gradients.try_into().expect("one gradient for each input")
}

/// The vector-Jacobian products: the gradients of `sum(output * cotangent)` in `inputs`, with
/// `cotangent` held fixed. Otherwise as [`grad`].
#[track_caller]
pub fn vjp(output: &Tensor, inputs: &[&Tensor], cotangent: &Tensor) -> Vec<Tensor> {
    cotangent.require_like("vjp", "cotangent", output);
    let mut targets = BTreeSet::new();
    for input in inputs {
        targets.insert(input.require_tracked("vjp"));
    }
    let found = match output.recorded_dense().link {
        Some(root) => {
            let ops = ops_between(&targets, &root, TensorId::FIRST);
            let on_path = ops.iter().map(|(node, _)| node.id).collect();
            let goal = Goal { targets, on_path, began: TensorId::next() };
            pull_back(root, cotangent.to_dense(), Some(&goal))
        }
        None => BTreeMap::new(),
    };
    let found = Gradients(found);
    let zeros = |x: &Tensor| x.with_values(x.filled(x.array.shape(), 0.0));
    inputs.iter().map(|input| found.get(input).unwrap_or_else(|| zeros(input))).collect()
}

#[track_caller]
fn unit_seed(op: &str, output: &Tensor) -> Tensor {
    assert!(output.numel() == 1, "{op}: needs a single value, not {}", output.summary());
    output.ones_like()
}
