//! Fused graph attention. A task computes the weights of a few thousand entries in cache and
//! aggregates with them at once.
//!
//! For one head, with `z = d[i] + s[j]`, weights `a`, dropout factors `m`, the slope `l` of the
//! leaky ReLU at `z`, features `x` and the gradient `g` in the result:
//!
//! ```text
//! delta[i] = g[i] . sum_j a m x[j]
//! dd[i]    = g[i] . sum_j a l m x[j] - delta[i] sum_j a l
//! dx[j]    =        sum_i a m g[i]
//! ds[j]    = x[j] . sum_i a l m g[i] - sum_i a l delta[i]
//! ```
//!
//! So the backward pass is two aggregations by destination and two by source, each pair in one
//! sweep, with a dot product for each node and none for each entry.

use backedge_formulas::{Arithmetic, Real};
use fearless_simd::Simd;

use super::addend::{Onto, with_output};
use super::dense;
use super::isa::{inlined_local, vectorise};
use super::segments::Exponentials;
use super::sweep::{Direction, Sweep, Task};
use super::vector::{Float, Vector, steps};
use crate::Array;
use crate::memory::Scratch;
use crate::sparse::Attention;

pub(super) fn forward<T: Float>(inputs: &Attention, addend: Option<Array>) -> (Array, Array) {
    let [x, s, d] = [inputs.features, inputs.source_scores, inputs.destination_scores].map(dense);
    let sweep = Sweep::<T>::new(inputs, Direction::ByDestination, &x);
    let mut norms = Array::unfilled(&[2, d.shape()[0], sweep.heads], T::DTYPE);
    let (maxima, log_sums) = norms.as_mut_slice::<T>().split_at_mut(d.len());
    let mut fill = |out: &mut [T], onto: Onto<T>| {
        sweep.for_each_task([out, maxima, log_sums], |task, [out, maxima, log_sums]| {
            let (mut scores, mut weights) =
                (task.of_sources(s.as_slice()), task.of_destinations(d.as_slice()));
            vectorise!(sweep.isa, |simd| rectify(
                simd,
                inputs.negative_slope,
                &mut scores,
                &weights
            ));
            let exponentials = Exponentials::new(sweep.isa, task.segments, &scores);
            exponentials.normalise(T::ONE, &mut weights);
            let found = exponentials.into_logarithms();
            maxima.copy_from_slice(&found[0]);
            log_sums.copy_from_slice(&found[1]);
            task.aggregate([&mut weights], onto, [out]);
        });
    };
    if sweep.width == 0 {
        // `with_output` skips an empty result, but the backward pass still reads the norms.
        fill(&mut [], Onto::Nothing);
    }
    (with_output([d.shape()[0], sweep.width], addend, fill), norms)
}

/// The gradients in the features, the source scores and the destination scores.
pub(super) fn backward<T: Float>(inputs: &Attention, norms: &Array, g: &Array) -> [Array; 3] {
    let [x, s, d] = [inputs.features, inputs.source_scores, inputs.destination_scores].map(dense);
    let [mut dx, mut ds, mut dd] = [&x, &s, &d].map(|like| Array::unfilled(like.shape(), T::DTYPE));
    let mut deltas = Scratch::<T>::new(d.len());
    let (maxima, log_sums) = norms.as_slice::<T>().split_at(d.len());
    let weights_and_slopes = |task: &Task<T>| {
        let (mut a, mut l) = (task.of_sources(s.as_slice()), task.of_destinations(d.as_slice()));
        let norms = [maxima, log_sums].map(|norm| task.of_destinations(norm));
        vectorise!(task.isa(), |simd| recompute(
            simd,
            inputs.negative_slope,
            &mut a,
            &mut l,
            &norms
        ));
        (a, l)
    };

    let sweep = Sweep::<T>::new(inputs, Direction::ByDestination, &x);
    sweep.for_each_task([dd.as_mut_slice(), &mut deltas], |task, [dd, deltas]| {
        let (mut a, mut al) = weights_and_slopes(task);
        let totals = task.sums(&al);
        let [mut plain, mut sloped] = [task.rows() * sweep.width; 2].map(Scratch::new);
        task.aggregate([&mut a, &mut al], Onto::Nothing, [&mut plain, &mut sloped]);
        task.dots(g, &plain, deltas);
        task.dots(g, &sloped, dd);
        for ((dd, &delta), &total) in dd.iter_mut().zip(&*deltas).zip(&*totals) {
            *dd -= delta * total;
        }
    });

    let sweep = Sweep::<T>::new(inputs, Direction::BySource, g);
    sweep.for_each_task([dx.as_mut_slice(), ds.as_mut_slice()], |task, [dx, ds]| {
        let (mut a, mut al) = weights_and_slopes(task);
        let mut terms = task.of_destinations(&deltas);
        task.multiply(&mut terms, &al);
        let mut sloped = Scratch::new(dx.len());
        task.aggregate([&mut a, &mut al], Onto::Nothing, [dx, &mut sloped]);
        task.dots(&x, &sloped, ds);
        ds.iter_mut().zip(&*task.sums(&terms)).for_each(|(ds, &total)| *ds -= total);
    });
    [dx, ds, dd]
}

/// Turns `s` into `leaky_relu(s + d)`.
#[inline(always)]
fn rectify<T: Float, S: Simd>(simd: S, negative_slope: f64, s: &mut [T], d: &[T]) {
    steps!(T, S, s.len(), |at, lanes| {
        let z = Vector::read(simd, s, at, lanes) + Vector::read(simd, d, at, lanes);
        z.if_positive(z, z.times(negative_slope)).write(s, at, lanes);
    });
}

/// Turns `s` into the weights `a`, and `d` into `a l`.
#[inline(always)]
fn recompute<T: Float, S: Simd>(
    simd: S,
    negative_slope: f64,
    s: &mut [T],
    d: &mut [T],
    [maxima, log_sums]: &[Scratch<T>; 2],
) {
    steps!(T, S, s.len(), |at, lanes| {
        let read = inlined_local!(|values: &[T]| Vector::read(simd, values, at, lanes));
        let z = read(s) + read(d);
        let l = z.if_positive(z.constant(1.0), z.constant(negative_slope));
        // In two steps: added to a large maximum, the log sum would be rounded away.
        let a = (z * l - read(maxima) - read(log_sums)).exp();
        a.write(s, at, lanes);
        (a * l).write(d, at, lanes);
    });
}
