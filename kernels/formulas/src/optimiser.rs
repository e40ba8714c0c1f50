//! The update of one parameter element.

use crate::Machine;

/// Adam's fixed settings (Kingma and Ba, 2015), with weight decay added to the gradient.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adam {
    /// The decay of the gradient's running mean and of its running square.
    pub betas: (f64, f64),
    /// Added to the denominator.
    pub epsilon: f64,
    /// The factor of the L2 penalty.
    pub weight_decay: f64,
}

impl Adam {
    /// The next `[parameter, mean, square]`. At step `t`, `step_size` is
    /// `learning_rate / (1 - beta1^t)` and `square_correction` is `1 / (1 - beta2^t)`.
    #[inline(always)]
    pub fn update<M: Machine>(
        self,
        [parameter, mean, square]: [M; 3],
        gradient: M,
        step_size: M,
        square_correction: M,
    ) -> [M; 3] {
        let g = parameter.mul_add(gradient.constant(self.weight_decay), gradient);
        let mean = (g - mean).mul_add(g.constant(1.0 - self.betas.0), mean);
        let square = g.times(1.0 - self.betas.1).mul_add(g, square.times(self.betas.1));
        let denominator = (square * square_correction).sqrt().plus(self.epsilon);
        [parameter - step_size * mean / denominator, mean, square]
    }
}
