//! Drawing inputs for the harness.

use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::{Sample, checker};
use crate::sparse::{Csr, Pattern};
use crate::{Device, Rng, Tensor};

/// Functions to check, and the seeded source of their inputs.
pub struct Samples {
    rng: Rng,
    list: Vec<Sample>,
}

impl Samples {
    /// An empty list.
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::new(seed), list: Vec::new() }
    }

    /// The samples of every built-in op.
    pub fn built_in(seed: u64) -> Self {
        let mut samples = Self::new(seed);
        crate::ops::samples(&mut samples);
        samples
    }

    /// Adds a function of `N` inputs: `F64`s at which it is smooth, and integers or `Bool`s, which
    /// are passed as they are. It must work in any float dtype.
    pub fn add<const N: usize>(
        &mut self,
        name: impl Into<String>,
        inputs: [Tensor; N],
        function: impl Fn([Tensor; N]) -> Tensor + 'static,
    ) {
        self.add_boxed(name.into(), inputs, Box::new(function));
    }

    /// Compiled once for each `N`, and not for each of hundreds of closures.
    fn add_boxed<const N: usize>(
        &mut self,
        name: String,
        inputs: [Tensor; N],
        function: Box<dyn Fn([Tensor; N]) -> Tensor>,
    ) {
        self.add_many(name, inputs.into(), move |inputs| {
            function(std::array::from_fn(|i| inputs[i].clone()))
        });
    }

    /// Adds a function of any number of inputs.
    pub fn add_many(
        &mut self,
        name: impl Into<String>,
        inputs: Vec<Tensor>,
        function: impl Fn(&[Tensor]) -> Tensor + 'static,
    ) {
        self.list.push(Sample {
            name: name.into(),
            inputs,
            function: Box::new(function),
            device: Device::Cpu,
        });
    }

    /// The samples so far.
    pub fn list(&self) -> &[Sample] {
        &self.list
    }

    /// Only the samples that `wanted` holds for.
    pub fn filter(mut self, wanted: impl FnMut(&Sample) -> bool) -> Self {
        self.list.retain(wanted);
        self
    }

    /// Has the samples so far checked on `device`.
    pub fn on(mut self, device: Device) -> Self {
        self.list.iter_mut().for_each(|sample| sample.device = device);
        self
    }

    /// Checks every sample, and describes the first fault.
    pub fn check(mut self) -> Result<(), String> {
        self.list.iter().try_for_each(|sample| sample.check(&checker(self.rng.random())))
    }

    /// The stream that inputs are drawn from.
    pub fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    /// Sizes from 1 to 5.
    pub fn sizes<const N: usize>(&mut self) -> [usize; N] {
        std::array::from_fn(|_| self.rng.random_range(1..=5))
    }

    /// A shape with up to three axes; now and then an empty one.
    pub fn any_shape(&mut self) -> Vec<usize> {
        let rank = self.rng.random_range(0..=3);
        (0..rank)
            .map(|_| if self.rng.random_ratio(1, 12) { 0 } else { self.sizes::<1>()[0] })
            .collect()
    }

    /// Two shapes that broadcast together.
    pub fn broadcastable(&mut self) -> [Vec<usize>; 2] {
        let joint = self.any_shape();
        std::array::from_fn(|_| {
            let axes = &joint[self.rng.random_range(0..=joint.len()) / 2..];
            axes.iter().map(|&size| if self.rng.random_ratio(1, 4) { 1 } else { size }).collect()
        })
    }

    /// `F64` values spread over `range`, no two of them close, so that no maximum is nearly tied.
    pub fn within(&mut self, shape: &[usize], range: Range<f64>) -> Tensor {
        let count: usize = shape.iter().product();
        let cell = (range.end - range.start) / count as f64;
        let mut values: Vec<f64> = (0..count)
            .map(|i| range.start + cell * (i as f64 + self.rng.random_range(0.1..0.9)))
            .collect();
        values.shuffle(&mut self.rng);
        Tensor::new(&values, shape)
    }

    /// [`Self::within`] `-2..2`.
    pub fn values(&mut self, shape: &[usize]) -> Tensor {
        self.within(shape, -2.0..2.0)
    }

    /// A small matrix.
    pub fn matrix(&mut self) -> Tensor {
        let shape = self.sizes::<2>();
        self.values(&shape)
    }

    /// `count` ids below `bound`, which may repeat.
    pub fn ids(&mut self, count: usize, bound: usize) -> Vec<u32> {
        (0..count).map(|_| self.rng.random_range(0..bound as u32)).collect()
    }

    /// [`Self::ids`] as a tensor.
    pub fn indices(&mut self, count: usize, bound: usize) -> Tensor {
        self.ids(count, bound).into()
    }

    /// A small rectangular pattern, often with repeated entries and empty rows.
    pub fn pattern(&mut self) -> Pattern {
        let (shape, entries) = (self.sizes(), self.rng.random_range(0..=12));
        let [rows, columns] = shape.map(|bound| self.ids(entries, bound));
        Csr::from_coo(shape, &rows, &columns).expect("the ids are in range").0.into()
    }
}
