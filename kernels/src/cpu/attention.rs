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

use super::addend::{Onto, with_output_as};
use super::aggregate::gatherable;
use super::dense;
use super::isa::{inlined_local, vectorise};
use super::segments::Exponentials;
use super::sweep::{Direction, Sweep, Task};
use super::vector::{Float, Vector, steps};
use crate::memory::Scratch;
use crate::sparse::Attention;
use crate::{Array, concatenate};

pub(super) fn forward<T: Float>(inputs: &Attention, addend: Option<Array>) -> (Array, Array) {
    let [s, d] = [inputs.source_scores, inputs.destination_scores].map(dense);
    let (x, slope) = (gatherable(inputs.features, s.shape()[1]), inputs.negative_slope);
    let sweep = Sweep::new(inputs, Direction::ByDestination, &x);
    let [mut maxima, mut log_sums] = [(); 2].map(|()| Array::unfilled(d.shape(), T::DTYPE));
    let mut fill = |out: &mut Array, onto: Onto<T>| {
        let outputs = [out, &mut maxima, &mut log_sums];
        sweep.for_each_task(outputs, onto.reads_output(), |task, [out, maxima, log_sums]| {
            let ([mut scores], [mut weights]) = (task.of_sources(&s), task.of_destinations(&d));
            vectorise!(task.isa(), |simd| rectify(simd, slope, &mut scores, &weights));
            let exponentials = Exponentials::new(task.isa(), task.segments, &scores);
            exponentials.normalise(T::ONE, &mut weights);
            let found = exponentials.into_logarithms();
            maxima.copy_from_slice(&found[0]);
            log_sums.copy_from_slice(&found[1]);
            task.aggregate([&mut weights], onto, [out]);
        });
    };
    let (shape, dtype) = ([d.shape()[0], sweep.width], inputs.features.dtype());
    if sweep.width == 0 {
        // An empty result is skipped, but the backward pass still reads the norms.
        fill(&mut Array::unfilled(&shape, dtype), Onto::Nothing);
    }
    let out = with_output_as(dtype, shape, addend, fill);
    (out, concatenate(&[maxima, log_sums], 0).reshape(&[2, shape[0], sweep.heads]))
}

/// The gradients in the features, the source scores and the destination scores.
pub(super) fn backward<T: Float>(inputs: &Attention, norms: &Array, g: &Array) -> [Array; 3] {
    let [s, d] = [inputs.source_scores, inputs.destination_scores].map(dense);
    let (dtype, slope) = (g.dtype(), inputs.negative_slope);
    let [x, g] = [inputs.features, g].map(|table| gatherable(table, s.shape()[1]));
    let [mut dx, mut ds, mut dd] = [&x, &s, &d].map(|like| Array::unfilled(like.shape(), dtype));
    let [maxima, log_sums] = [0, 1].map(|norm| norms.narrow(0, norm, 1).reshape(d.shape()));
    let mut deltas = Array::unfilled(d.shape(), T::DTYPE);
    let weights_and_slopes = |task: &Task, mut al: Scratch<T>, norms: [Scratch<T>; 2]| {
        let [mut a] = task.of_sources(&s);
        vectorise!(task.isa(), |simd| recompute(simd, slope, &mut a, &mut al, &norms));
        (a, al)
    };

    let sweep = Sweep::new(inputs, Direction::ByDestination, &x);
    sweep.for_each_task([&mut dd, &mut deltas], false, |task, [dd, deltas]| {
        let [[d], [maxima], [log_sums]] = [&d, &maxima, &log_sums].map(|x| task.of_destinations(x));
        let (mut a, mut al) = weights_and_slopes(task, d, [maxima, log_sums]);
        let totals = task.sums(&al);
        let [mut plain, mut sloped] = [task.rows() * sweep.width; 2].map(Scratch::new);
        task.aggregate([&mut a, &mut al], Onto::Nothing, [&mut plain, &mut sloped]);
        let g = task.own(&g);
        task.dots(&g, &plain, deltas);
        task.dots(&g, &sloped, dd);
        for ((dd, &delta), &total) in dd.iter_mut().zip(&*deltas).zip(&*totals) {
            *dd -= delta * total;
        }
    });

    // Side by side, what an entry needs of its destination takes one trip to memory.
    let destinations = concatenate(&[d, maxima, log_sums, deltas], 1).contiguous();
    let sweep = Sweep::new(inputs, Direction::BySource, &g);
    sweep.for_each_task([&mut dx, &mut ds], false, |task, [dx, ds]| {
        let [d, maxima, log_sums, mut terms] = task.of_destinations(&destinations);
        let (mut a, mut al) = weights_and_slopes(task, d, [maxima, log_sums]);
        task.multiply(&mut terms, &al);
        let mut sloped = Scratch::new(dx.len());
        task.aggregate([&mut a, &mut al], Onto::Nothing, [dx, &mut sloped]);
        task.dots(&task.own(&x), &sloped, ds);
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
