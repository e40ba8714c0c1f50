//! Checking the gradients of modules.

mod samples;

use std::cell::RefCell;

use backedge_autograd::gradcheck::{Checker, Report};
use backedge_autograd::{Rng, Tensor};
pub use samples::{add_layer, samples};

use crate::module::for_each_distinct;
use crate::{Mode, Module};

/// The gradient checker, for modules.
pub trait CheckModule {
    /// Checks the derivatives of `forward` in the module's parameters, under their keys, and in the
    /// floating-point `inputs`.
    ///
    /// Each evaluation starts from the same state and gets the same training mode, so dropout masks
    /// and running statistics hold still. The module is left as it was.
    ///
    /// ```
    /// use backedge_autograd::gradcheck::Checker;
    /// use backedge_autograd::{DType, Rng, Tensor};
    /// use backedge_nn::{CheckModule, Mlp};
    ///
    /// let rng = &mut Rng::new(0);
    /// let mut net = Mlp::new(&[3, 8, 2], rng).dropout(0.5);
    /// let inputs = [Tensor::randn(&[5, 3], DType::F32, rng)];
    /// let checker = Checker::new();
    /// let report = checker.check_module(&mut net, |net, x, mode| net.forward(&x[0], mode), &inputs);
    /// report.assert_passed();
    /// ```
    #[track_caller]
    fn check_module<M: Module>(
        &self,
        module: &mut M,
        forward: impl Fn(&mut M, &[Tensor], &mut Mode) -> Tensor,
        inputs: &[Tensor],
    ) -> Report;
}

impl CheckModule for Checker {
    fn check_module<M: Module>(
        &self,
        module: &mut M,
        forward: impl Fn(&mut M, &[Tensor], &mut Mode) -> Tensor,
        inputs: &[Tensor],
    ) -> Report {
        let mut names = Vec::from_iter((0..inputs.len()).map(|place| self.name(place)));
        let mut arguments = inputs.to_vec();
        for_each_parameter(module, &mut |key, parameter| {
            names.push(key.to_owned());
            arguments.push(parameter.clone());
        });
        let original = module.tensors().into_iter().map(|(_, tensor)| tensor.clone()).collect();
        let borrowed = RefCell::new(Borrowed { module, original });
        let function = |arguments: &[Tensor]| {
            let (borrowed, (inputs, parameters)) =
                (&mut *borrowed.borrow_mut(), arguments.split_at(inputs.len()));
            borrowed.restore();
            set_parameters(borrowed.module, parameters);
            forward(borrowed.module, inputs, &mut training())
        };
        self.clone().names(names).check(function, &arguments)
    }
}

/// A module that gets its tensors back, even after a panic.
struct Borrowed<'a, M: Module> {
    module: &'a mut M,
    original: Vec<Tensor>,
}

impl<M: Module> Borrowed<'_, M> {
    fn restore(&mut self) {
        for ((_, slot), tensor) in self.module.tensors_mut().into_iter().zip(&self.original) {
            *slot = tensor.clone();
        }
    }
}

impl<M: Module> Drop for Borrowed<'_, M> {
    fn drop(&mut self) {
        self.restore();
    }
}

/// Tied parameters come once, and stay tied.
fn for_each_parameter(module: &mut dyn Module, change: &mut dyn FnMut(&str, &mut Tensor)) {
    for_each_distinct(
        module.tensors_mut().into_iter().filter(|(_, tensor)| tensor.is_tracked()).collect(),
        change,
    );
}

fn set_parameters(module: &mut dyn Module, parameters: &[Tensor]) {
    let mut parameters = parameters.iter();
    for_each_parameter(module, &mut |_, slot| {
        *slot = parameters.next().expect("one for each").clone()
    });
}

fn training() -> Mode {
    Mode::train(&mut Rng::new(0))
}
