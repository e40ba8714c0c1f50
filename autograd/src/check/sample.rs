//! One function at one point, and the checks that it is put through.

use super::variants::{self, compare};
use crate::gradcheck::{Checker, Function, Report};
use crate::{DType, Device, Rng, Tensor};

/// The most inputs of which every subset is tracked in turn.
const MOST_COMBINED: usize = 5;

/// A function, and inputs to check it at.
pub struct Sample {
    /// The op's name, and after a `/` what sets this sample apart from its others.
    pub name: String,
    /// `F64` tensors to differentiate in, and any others that the function needs, such as indices.
    pub inputs: Vec<Tensor>,
    pub(super) function: Box<Function<'static>>,
    pub(super) device: Device,
}

impl Sample {
    /// The name without its variant.
    pub fn op(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// The function at `inputs`.
    pub fn call(&self, inputs: &[Tensor]) -> Tensor {
        (self.function)(inputs)
    }

    /// Whether the function has a derivative: comparisons and positions have none. One that moves
    /// with its inputs counts even if it is not tracked, so that the check finds that fault.
    pub fn is_differentiable(&self) -> bool {
        let at = |change: &dyn Fn(Tensor) -> Tensor| {
            let each = |x: &Tensor| if is_float(x) { change(x.detach()) } else { x.clone() };
            self.call(&Vec::from_iter(self.inputs.iter().map(each)))
        };
        let nudge = |x: Tensor| {
            let noise = Tensor::rand(x.values().shape(), x.dtype(), &mut Rng::new(0));
            x.with_values(x.values() + noise * 1e-9)
        };
        let output = at(&Tensor::requires_grad);
        output.is_tracked()
            || is_float(&output) && at(&nudge).to_vec::<f64>() != output.to_vec::<f64>()
    }

    /// Checks the derivatives with each subset of the inputs tracked, and gives the first report
    /// that does not pass. Past five inputs, it tracks each alone, all but each, and
    /// all. Which rules run does not depend on the device, so on a GPU it tracks only all.
    pub fn check_derivatives(&self, checker: &Checker) -> Result<(), Box<Report>> {
        let floats = self.floats();
        let subsets = if self.device == Device::Cpu { subsets(&floats) } else { vec![floats] };
        subsets.iter().try_for_each(|places| {
            let (function, inputs) = self.restricted(places);
            let inputs = Vec::from_iter(inputs.iter().map(|x| x.to(self.device)));
            let checker =
                checker.clone().names(places.iter().map(|place| format!("input {place}")));
            let report = checker.check(function, &inputs);
            if report.passed() { Ok(()) } else { Err(Box::new(report)) }
        })
    }

    /// Runs every check with `checker`, and describes the first that fails.
    pub fn check(&self, checker: &Checker) -> Result<(), String> {
        let outcome = if self.is_differentiable() {
            (self.check_derivatives(checker).map_err(|report| report.to_string()))
                .and_then(|()| self.check_variants())
        } else {
            self.check_placement()
        };
        outcome.map_err(|fault| format!("{} of {:?}: {fault}", self.name, self.inputs))
    }

    fn check_variants(&self) -> Result<(), String> {
        let floats = self.floats();
        let (function, inputs) = self.restricted(&floats);
        variants::check(&function, &inputs, self.device)
    }

    /// A function without a derivative must still give the CPU's values, in each precision.
    fn check_placement(&self) -> Result<(), String> {
        if self.device == Device::Cpu {
            return Ok(());
        }
        for dtype in [DType::F64, DType::F32] {
            let [found, expected] = [self.device, Device::Cpu].map(|device| {
                let moved =
                    |x: &Tensor| if is_float(x) { x.cast(dtype) } else { x.clone() }.to(device);
                self.call(&Vec::from_iter(self.inputs.iter().map(moved)))
            });
            // A verdict, such as that of `allclose`, is a `bool` that the sample wraps.
            if found.device() != self.device && found.rank() > 0 {
                return Err(format!("the value is on {}", found.device()));
            }
            compare(&format!("the value in {dtype} on {}", self.device), &found, &expected, 1e-6)?;
        }
        Ok(())
    }

    /// The places of the floating-point inputs.
    fn floats(&self) -> Vec<usize> {
        (0..self.inputs.len()).filter(|&place| is_float(&self.inputs[place])).collect()
    }

    /// The function of the inputs at `places` alone, on their device, and those inputs.
    fn restricted(&self, places: &[usize]) -> (impl Fn(&[Tensor]) -> Tensor, Vec<Tensor>) {
        let function = move |chosen: &[Tensor]| {
            let mut inputs = Vec::from_iter(self.inputs.iter().map(|x| x.to(chosen[0].device())));
            places.iter().zip(chosen).for_each(|(&place, input)| inputs[place] = input.clone());
            self.call(&inputs)
        };
        (function, places.iter().map(|&place| self.inputs[place].clone()).collect())
    }
}

/// The subsets of `places` to track in turn.
fn subsets(places: &[usize]) -> Vec<Vec<usize>> {
    let those = |is_chosen: &dyn Fn(usize) -> bool| {
        Vec::from_iter((0..places.len()).filter(|&i| is_chosen(i)).map(|i| places[i]))
    };
    if places.len() <= MOST_COMBINED {
        return (1..1usize << places.len()).map(|bits| those(&|i| bits >> i & 1 == 1)).collect();
    }
    let alone_and_without = |one: usize| [those(&|i| i == one), those(&|i| i != one)];
    (0..places.len()).flat_map(alone_and_without).chain([places.to_vec()]).collect()
}

fn is_float(x: &Tensor) -> bool {
    x.dtype().is_float()
}
