//! Fused parameter updates.

use backedge_formulas::optimiser::Adam;
use fearless_simd::Simd;

use super::isa::{Isa, inlined_local, vectorise};
use super::parallel::{self, Disjoint};
use super::vector::{Float, Vector, steps};
use crate::{AdamState, Array};

pub(super) fn adam<T: Float>(
    rule: Adam,
    learning_rate: &Array,
    parameter: &mut Array,
    gradient: &Array,
    state: &mut AdamState,
) {
    const TASK: usize = 1 << 12;
    let steps = &mut state.steps.as_mut_slice::<f64>()[0];
    *steps += 1.0;
    let step_size = learning_rate.as_slice::<f64>()[0] / (1.0 - rule.betas.0.powf(*steps));
    let factors = [step_size, 1.0 / (1.0 - rule.betas.1.powf(*steps))].map(T::from_f64);
    let (isa, gradient) = (Isa::current(), gradient.as_slice::<T>());
    let arrays = [parameter, &mut state.mean, &mut state.square];
    let arrays = arrays.map(|array| Disjoint::new(array.as_mut_slice::<T>()));
    parallel::for_each_range(gradient.len(), TASK, |range| {
        // SAFETY: the ranges do not overlap.
        let parts = arrays.each_ref().map(|array| unsafe { array.range(range.clone()) });
        vectorise!(isa, |simd| update(simd, rule, factors, parts, &gradient[range]));
    });
}

#[inline(always)]
fn update<T: Float, S: Simd>(
    simd: S,
    rule: Adam,
    [step_size, correction]: [T; 2],
    [parameter, mean, square]: [&mut [T]; 3],
    gradient: &[T],
) {
    let (step_size, correction) = (Vector::splat(simd, step_size), Vector::splat(simd, correction));
    steps!(T, S, gradient.len(), |at, lanes| {
        let read = inlined_local!(|values: &[T]| Vector::read(simd, values, at, lanes));
        let old = [read(parameter), read(mean), read(square)];
        let new = rule.update(old, read(gradient), step_size, correction);
        new[0].write(parameter, at, lanes);
        new[1].write(mean, at, lanes);
        new[2].write(square, at, lanes);
    });
}
