//! Fused parameter updates.

use backedge_formulas::optimiser::Adam;

use crate::{Array, DType, check};

/// What Adam remembers about one parameter.
#[derive(Clone, Debug)]
pub struct AdamState {
    pub(crate) mean: Array,
    pub(crate) square: Array,
    /// An `F64` scalar.
    pub(crate) steps: Array,
}

impl AdamState {
    /// The state before the first step.
    pub fn new(parameter: &Array) -> Self {
        let zeros = Array::full(parameter.shape(), 0.0, parameter.dtype().accumulator());
        Self { mean: zeros.clone(), square: zeros, steps: Array::full(&[], 0.0, DType::F64) }
    }
}

/// One step of Adam in one pass. `learning_rate` is an `F64` scalar. A contiguous parameter that
/// nothing else holds keeps its address.
#[track_caller]
pub fn adam(
    rule: Adam,
    learning_rate: &Array,
    parameter: &mut Array,
    gradient: &Array,
    state: &mut AdamState,
) {
    let full_precision = matches!(parameter.dtype(), DType::F32 | DType::F64);
    assert!(full_precision, "adam: parameters must be f32 or f64, not {parameter:?}");
    check::operand("adam", "gradient", gradient, parameter.shape(), parameter);
    check::operand("adam", "state", &state.mean, parameter.shape(), parameter);
    check::operand("adam", "learning rate", learning_rate, &[], &state.steps);
    parameter.backend().adam(rule, learning_rate, parameter, gradient, state);
}
