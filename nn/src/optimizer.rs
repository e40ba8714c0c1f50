//! Optimisers. They follow PyTorch's step for step.

use std::collections::BTreeMap;

use backedge_autograd::kernels::formulas::optimiser;
use backedge_autograd::kernels::{self, AdamState, Array, Dims};
use backedge_autograd::{Gradients, Tensor, TensorId};

use crate::Module;
use crate::module::for_each_distinct;

/// A rule for moving parameters against their gradients.
pub trait Optimizer {
    /// Updates each parameter of `module` that has a gradient, in place, and a tied one once.
    #[track_caller]
    fn step(&mut self, module: &mut dyn Module, gradients: &Gradients);

    /// Changes the learning rate from the next step on.
    fn set_learning_rate(&mut self, learning_rate: f64);
}

/// Stochastic gradient descent: `v = momentum v + g + weight_decay p`, then `p -= learning_rate v`.
#[derive(Debug)]
pub struct Sgd {
    learning_rate: Tensor,
    momentum: f64,
    weight_decay: f64,
    velocities: States<Option<Tensor>>,
}

impl Sgd {
    /// Plain descent, without momentum or weight decay.
    #[track_caller]
    pub fn new(learning_rate: f64) -> Self {
        let learning_rate = rate(learning_rate);
        Self {
            learning_rate,
            momentum: 0.0,
            weight_decay: 0.0,
            velocities: States(BTreeMap::new()),
        }
    }

    /// Sets the momentum.
    #[track_caller]
    pub fn momentum(self, momentum: f64) -> Self {
        Self { momentum: non_negative("momentum", momentum), ..self }
    }

    /// Sets the factor of the L2 penalty.
    #[track_caller]
    pub fn weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay: non_negative("weight decay", weight_decay), ..self }
    }
}

impl Optimizer for Sgd {
    fn step(&mut self, module: &mut dyn Module, gradients: &Gradients) {
        let update = |parameter: Array, gradient: Array, velocity: &mut Option<Tensor>| {
            let (parameter, mut direction) = (Tensor::from(parameter), Tensor::from(gradient));
            if self.weight_decay != 0.0 {
                direction += &parameter * self.weight_decay;
            }
            if self.momentum != 0.0 {
                if let Some(velocity) = velocity.take() {
                    direction = velocity * self.momentum + direction;
                }
                *velocity = Some(direction.clone());
            }
            let change = direction * self.learning_rate.cast(parameter.dtype());
            (parameter - change).to_array()
        };
        self.velocities.step(module, gradients, |_| None, update);
    }

    #[track_caller]
    fn set_learning_rate(&mut self, learning_rate: f64) {
        set_rate(&mut self.learning_rate, learning_rate);
    }
}

/// Adam (Kingma and Ba, 2015), in one pass over each parameter.
#[derive(Debug)]
pub struct Adam {
    learning_rate: Tensor,
    rule: optimiser::Adam,
    states: States<AdamState>,
}

impl Adam {
    /// Adam with betas 0.9 and 0.999, epsilon 1e-8 and no weight decay.
    #[track_caller]
    pub fn new(learning_rate: f64) -> Self {
        let rule = optimiser::Adam { betas: (0.9, 0.999), epsilon: 1e-8, weight_decay: 0.0 };
        Self { learning_rate: rate(learning_rate), rule, states: States(BTreeMap::new()) }
    }

    /// Sets the decay of the gradient's running mean and of its running square.
    #[track_caller]
    pub fn betas(mut self, mean: f64, square: f64) -> Self {
        let valid = [mean, square].iter().all(|beta| (0.0..1.0).contains(beta));
        assert!(valid, "Adam's betas must be at least 0 and below 1, not {mean} and {square}");
        self.rule.betas = (mean, square);
        self
    }

    /// Sets what is added to the denominator.
    #[track_caller]
    pub fn epsilon(mut self, epsilon: f64) -> Self {
        self.rule.epsilon = non_negative("epsilon", epsilon);
        self
    }

    /// Sets the factor of the L2 penalty, which is added to the gradient.
    #[track_caller]
    pub fn weight_decay(mut self, weight_decay: f64) -> Self {
        self.rule.weight_decay = non_negative("weight decay", weight_decay);
        self
    }
}

impl Optimizer for Adam {
    fn step(&mut self, module: &mut dyn Module, gradients: &Gradients) {
        let learning_rate = self.learning_rate.to_array();
        self.states.step(module, gradients, AdamState::new, |mut parameter, gradient, state| {
            kernels::adam(self.rule, &learning_rate, &mut parameter, &gradient, state);
            parameter
        });
    }

    #[track_caller]
    fn set_learning_rate(&mut self, learning_rate: f64) {
        set_rate(&mut self.learning_rate, learning_rate);
    }
}

/// What an optimiser remembers of each parameter, with the order of the parameter's axes in memory.
#[derive(Debug)]
struct States<S>(BTreeMap<TensorId, (Dims, S)>);

impl<S> States<S> {
    /// `update` sees each parameter and gradient with their axes in that order, so that a
    /// column-major weight is updated where it is.
    #[track_caller]
    fn step(
        &mut self,
        module: &mut dyn Module,
        gradients: &Gradients,
        start: impl Fn(&Array) -> S,
        update: impl Fn(Array, Array, &mut S) -> Array,
    ) {
        for_each_distinct(module.tensors_mut(), |_, parameter| {
            let (Some(id), Some(gradient)) = (parameter.id(), gradients.stored(parameter)) else {
                return;
            };
            let gradient = gradient.clone().into_dense().to_array();
            parameter.update(|values| {
                let (order, state) = self.0.entry(id).or_insert_with(|| {
                    let order = values.memory_order();
                    let state = start(&values.permute(&order));
                    (order, state)
                });
                let in_order = values.permute(order);
                drop(values);
                update(in_order, gradient.permute(order), state)
                    .permute(&kernels::inverse_permutation(order))
            });
        });
    }
}

/// A tensor, so that a device can change it between replays of a recorded step.
#[track_caller]
fn rate(learning_rate: f64) -> Tensor {
    Tensor::scalar(non_negative("learning rate", learning_rate))
}

#[track_caller]
fn set_rate(rate: &mut Tensor, learning_rate: f64) {
    let learning_rate = non_negative("learning rate", learning_rate);
    rate.update(|old| (Tensor::from(old) * 0.0 + learning_rate).to_array());
}

#[track_caller]
fn non_negative(name: &str, value: f64) -> f64 {
    assert!(
        value >= 0.0 && value.is_finite(),
        "the {name} must be finite and not negative: {value}"
    );
    value
}
