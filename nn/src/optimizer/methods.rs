//! The built-in optimisers and their settings.

use backedge_autograd::Gradients;
use backedge_autograd::kernels::formulas::optimiser::Rule;

use super::progress::Progress;
use super::{Group, Optimizer};
use crate::{Module, Weights, WeightsError, non_negative};

/// Stochastic gradient descent: `v = momentum v + g + weight_decay p`, then `p -= learning_rate v`.
#[derive(Debug)]
pub struct Sgd {
    momentum: f64,
    is_nesterov: bool,
    progress: Progress,
}

impl Sgd {
    /// Plain descent, without momentum or weight decay.
    #[track_caller]
    pub fn new(learning_rate: f64) -> Self {
        Self { momentum: 0.0, is_nesterov: false, progress: Progress::new(learning_rate) }
    }

    /// Sets the momentum.
    #[track_caller]
    pub fn momentum(self, momentum: f64) -> Self {
        Self { momentum: non_negative("momentum", momentum), ..self }
    }

    /// Sets the momentum, and steps along `g + momentum v` instead of `v`.
    #[track_caller]
    pub fn nesterov(self, momentum: f64) -> Self {
        Self { is_nesterov: true, ..self.momentum(momentum) }
    }

    fn rule(&self) -> impl Fn(f64, bool) -> Rule + use<> {
        let Self { momentum, is_nesterov, .. } = *self;
        move |weight_decay, _| match is_nesterov {
            true => Rule::Nesterov { momentum, weight_decay },
            false => Rule::Sgd { momentum, weight_decay },
        }
    }
}

/// Adam (Kingma and Ba, 2015). Its weight decay is an L2 penalty, which is added to the gradient.
#[derive(Debug)]
pub struct Adam {
    betas: [f64; 2],
    epsilon: f64,
    progress: Progress,
}

impl Adam {
    /// Adam with betas 0.9 and 0.999, epsilon 1e-8 and no weight decay.
    #[track_caller]
    pub fn new(learning_rate: f64) -> Self {
        Self { betas: [0.9, 0.999], epsilon: 1e-8, progress: Progress::new(learning_rate) }
    }

    fn rule(&self) -> impl Fn(f64, bool) -> Rule + use<> {
        let Self { betas, epsilon, .. } = *self;
        move |weight_decay, is_row_sparse| match is_row_sparse {
            true => Rule::SparseAdam { betas, epsilon, weight_decay },
            false => Rule::Adam { betas, epsilon, weight_decay },
        }
    }
}

/// [`Adam`], but each step first multiplies the parameter by `1 - learning_rate weight_decay`
/// (Loshchilov and Hutter, 2019).
#[derive(Debug)]
pub struct AdamW {
    betas: [f64; 2],
    epsilon: f64,
    progress: Progress,
}

impl AdamW {
    /// AdamW with betas 0.9 and 0.999, epsilon 1e-8 and a weight decay of 0.01.
    #[track_caller]
    pub fn new(learning_rate: f64) -> Self {
        let Adam { betas, epsilon, progress } = Adam::new(learning_rate).weight_decay(0.01);
        Self { betas, epsilon, progress }
    }

    fn rule(&self) -> impl Fn(f64, bool) -> Rule + use<> {
        let Self { betas, epsilon, .. } = *self;
        move |weight_decay, _| Rule::AdamW { betas, epsilon, weight_decay }
    }
}

/// RMSprop: `s = alpha s + (1 - alpha) g^2` and `v = momentum v + g / (sqrt(s) + epsilon)`, then
/// `p -= learning_rate v`. Its weight decay is an L2 penalty.
#[derive(Debug)]
pub struct RmsProp {
    alpha: f64,
    epsilon: f64,
    momentum: f64,
    progress: Progress,
}

impl RmsProp {
    /// RMSprop with alpha 0.99 and epsilon 1e-8, without momentum or weight decay.
    #[track_caller]
    pub fn new(learning_rate: f64) -> Self {
        let progress = Progress::new(learning_rate);
        Self { alpha: 0.99, epsilon: 1e-8, momentum: 0.0, progress }
    }

    /// Sets the decay of the gradient's running square.
    #[track_caller]
    pub fn alpha(self, alpha: f64) -> Self {
        assert!((0.0..1.0).contains(&alpha), "alpha must be at least 0 and below 1, not {alpha}");
        Self { alpha, ..self }
    }

    /// Sets what is added to the denominator.
    #[track_caller]
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon: non_negative("epsilon", epsilon), ..self }
    }

    /// Sets the momentum.
    #[track_caller]
    pub fn momentum(self, momentum: f64) -> Self {
        Self { momentum: non_negative("momentum", momentum), ..self }
    }

    fn rule(&self) -> impl Fn(f64, bool) -> Rule + use<> {
        let Self { alpha, epsilon, momentum, .. } = *self;
        move |weight_decay, _| Rule::RmsProp { alpha, epsilon, momentum, weight_decay }
    }
}

macro_rules! adam_settings {
    ($($Name:ident),*) => {$(
        impl $Name {
            /// Sets the decay of the gradient's running mean and of its running square.
            #[track_caller]
            pub fn betas(self, mean: f64, square: f64) -> Self {
                let valid = [mean, square].iter().all(|beta| (0.0..1.0).contains(beta));
                assert!(valid, "Adam's betas must be at least 0 and below 1, not {mean} and {square}");
                Self { betas: [mean, square], ..self }
            }

            /// Sets what is added to the denominator.
            #[track_caller]
            pub fn epsilon(self, epsilon: f64) -> Self {
                Self { epsilon: non_negative("epsilon", epsilon), ..self }
            }
        }
    )*};
}

adam_settings!(Adam, AdamW);

/// What all optimisers share. Each has a `progress`, and a `rule` for a given weight decay and
/// sparsity.
macro_rules! optimizers {
    ($($Name:ident),*) => {$(
        impl $Name {
            /// Sets the weight decay.
            #[track_caller]
            pub fn weight_decay(mut self, weight_decay: f64) -> Self {
                self.progress.weight_decay = non_negative("weight decay", weight_decay);
                self
            }

            /// Gives some parameters settings of their own. A parameter belongs to the first group
            /// that names it.
            pub fn group(mut self, group: Group) -> Self {
                self.progress.groups.push(group);
                self
            }

            /// Has each step begin with [`clip_grad_norm`](crate::clip_grad_norm).
            #[track_caller]
            pub fn clip_norm(mut self, limit: f64) -> Self {
                self.progress.norm_limit = Some(non_negative("limit", limit));
                self
            }

            /// Has each step begin with [`clip_grad_value`](crate::clip_grad_value), before any
            /// clipping by norm.
            #[track_caller]
            pub fn clip_value(mut self, limit: f64) -> Self {
                self.progress.value_limit = Some(non_negative("limit", limit));
                self
            }
        }

        impl Optimizer for $Name {
            fn step(&mut self, module: &mut dyn Module, gradients: &Gradients) {
                self.progress.step(&self.rule(), module, gradients);
            }

            #[track_caller]
            fn set_learning_rate(&mut self, learning_rate: f64) {
                self.progress.set_learning_rate(learning_rate);
            }

            fn state(&self, module: &dyn Module) -> Weights {
                self.progress.state(&self.rule(), module)
            }

            fn set_state(&mut self, module: &dyn Module, state: &Weights) -> Result<(), WeightsError> {
                self.progress.set_state(&self.rule(), module, state)
            }
        }
    )*};
}

optimizers!(Sgd, Adam, AdamW, RmsProp);
