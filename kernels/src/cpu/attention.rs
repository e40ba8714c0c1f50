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
use super::isa::{inlined, inlined_local, vectorise};
use super::segments::{Step, for_each_run};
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
            let mut weights = softmax(task, slope, [&s, &d], [maxima, log_sums]);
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
    // Side by side, what an entry needs of its destination takes one trip to memory.
    let mut destinations = Array::unfilled(&[d.shape()[0], 4 * d.shape()[1]], T::DTYPE);

    let sweep = Sweep::new(inputs, Direction::ByDestination, &x);
    sweep.for_each_task([&mut dd, &mut destinations], false, |task, outputs| {
        by_destination::<T>(task, slope, [&s, &g], [&d, &maxima, &log_sums], outputs);
    });
    let sweep = Sweep::new(inputs, Direction::BySource, &g);
    sweep.for_each_task([&mut dx, &mut ds], false, |task, outputs| {
        by_source::<T>(task, slope, [&s, &x, &destinations], outputs);
    });
    [dx, ds, dd]
}

/// A buffer of the weights `a`. It writes the task's norms too.
fn softmax<T: Float>(
    task: &Task,
    negative_slope: f64,
    [s, d]: [&Array; 2],
    [maxima, log_sums]: [&mut [T]; 2],
) -> Scratch<T> {
    let (s, d) = (task.of_other_ends(s), &*task.own::<T>(d));
    let [mut a, mut spare] = [(); 2].map(|()| task.segments.buffer());
    let (to_a, spare) = (&mut a[..], &mut spare[..]);
    // SAFETY: the buffers and the lookup are this task's.
    for_each_run!(task.isa(), task.segments, T, |run| unsafe {
        let d = run.slots(d);
        let score = inlined_local!(|step: Step<T, _>| {
            let [s] = step.gather(s);
            (s + d).if_positive(s + d, (s + d).times(negative_slope))
        });
        let [max, sum] = run.softmax([to_a, spare], score);
        run.set_slots(maxima, [max]);
        run.set_slots(log_sums, [sum]);
    });
    vectorise!(task.isa(), |simd| logarithms(simd, log_sums));
    a
}

#[inline(always)]
fn logarithms<T: Float, S: Simd>(simd: S, values: &mut [T]) {
    steps!(T, S, values.len(), |at, lanes| {
        Vector::read(simd, values, at, lanes).log().write(values, at, lanes);
    });
}

/// Writes `dd`, and for each destination its `own` score and norms, and `delta`.
fn by_destination<T: Float>(
    task: &Task,
    negative_slope: f64,
    [s, g]: [&Array; 2],
    own: [&Array; 3],
    [dd, destinations]: [&mut [T]; 2],
) {
    let (s, g, own) = (task.of_other_ends(s), task.own(g), own.map(|x| task.own::<T>(x)));
    let [d, maxima, log_sums] = own.each_ref().map(|x| &**x);
    let [a, al] = &mut [(); 2].map(|()| task.segments.buffer());
    let [totals, deltas, dots] = &mut [dd.len(); 3].map(Scratch::new);
    let [a, al, totals, deltas, dots] = [a, al, totals, deltas, dots].map(|x| &mut **x);
    // SAFETY: the buffers and the lookup are this task's.
    for_each_run!(task.isa(), task.segments, T, |run| unsafe {
        let (d, norms) = (run.slots(d), [run.slots(maxima), run.slots(log_sums)]);
        let total = run.sum(inlined!(|step| {
            let [s] = step.gather(s);
            write_weights(step, [a, al], s + d, negative_slope, norms)
        }));
        run.set_slots(totals, [total]);
    });
    let [mut plain, mut sloped] = [g.len(); 2].map(Scratch::new);
    task.aggregate([a, al], Onto::Nothing, [&mut plain, &mut sloped]);
    task.dots(&g, &plain, deltas);
    task.dots(&g, &sloped, dots);
    for_each_run!(task.isa(), task.segments, T, |run| {
        let delta = run.slots(deltas);
        run.set_slots(dd, [run.slots(dots) - delta * run.slots(totals)]);
        run.set_slots(destinations, [run.slots(d), run.slots(maxima), run.slots(log_sums), delta]);
    });
}

/// Writes `dx` and `ds`, from what [`by_destination`] found.
fn by_source<T: Float>(
    task: &Task,
    negative_slope: f64,
    [s, x, destinations]: [&Array; 3],
    [dx, ds]: [&mut [T]; 2],
) {
    let (s, destinations) = (&*task.own::<T>(s), task.of_other_ends(destinations));
    let [a, al] = &mut [(); 2].map(|()| task.segments.buffer());
    let (a, al, totals) = (&mut **a, &mut **al, &mut *Scratch::new(ds.len()));
    // SAFETY: the buffers and the lookup are this task's.
    for_each_run!(task.isa(), task.segments, T, |run| unsafe {
        let s = run.slots(s);
        let total = run.sum(inlined!(|step| {
            let [d, max, log_sum, delta] = step.gather(destinations);
            write_weights(step, [a, al], s + d, negative_slope, [max, log_sum]) * delta
        }));
        run.set_slots(totals, [total]);
    });
    let mut sloped = Scratch::new(dx.len());
    task.aggregate([a, al], Onto::Nothing, [dx, &mut sloped]);
    task.dots(&task.own(x), &sloped, ds);
    ds.iter_mut().zip(totals).for_each(|(ds, total)| *ds -= *total);
}

/// Writes `a` and `a l`, and gives the latter.
///
/// # Safety
/// As for [`Step::write`].
#[cfg_attr(not(unoptimised), inline(always))]
unsafe fn write_weights<T: Float, S: Simd>(
    step: Step<T, S>,
    [to_a, to_al]: [&mut [T]; 2],
    z: Vector<T, S>,
    negative_slope: f64,
    [max, log_sum]: [Vector<T, S>; 2],
) -> Vector<T, S> {
    let l = z.if_positive(z.constant(1.0), z.constant(negative_slope));
    // In two steps: added to a large maximum, the log sum would be rounded away.
    let a = (max - z * l + log_sum).decay();
    // SAFETY: the caller's promise.
    unsafe { step.write(to_al, step.write(to_a, a) * l) }
}
