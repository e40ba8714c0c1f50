//! Fused graph attention. A task computes the weights of a few thousand entries in cache and
//! aggregates with them at once.
//!
//! For one head, with `z = d[i] + s[j]`, weights `a`, dropout factors `m`, the slope `l` of the leaky
//! ReLU at `z`, features `x` and the gradient `g` in the result:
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

use std::ops::Range;

use backedge_formulas::{Arithmetic, Real};
use fearless_simd::Simd;

use super::addend::{Onto, with_output};
use super::aggregate::{Aggregation, for_each_row_range};
use super::dense;
use super::isa::{Isa, inlined, inlined_local, vectorise};
use super::parallel::Disjoint;
use super::random::MaskBits;
use super::sddmm::dots;
use super::segments::{Exponentials, Segments};
use super::vector::{Float, Vector};
use crate::Array;
use crate::memory::Scratch;
use crate::sparse::{Attention, Csr};

pub(super) fn forward<T: Float>(inputs: &Attention, addend: Option<Array>) -> (Array, Array) {
    let [x, s, d] = [inputs.features, inputs.source_scores, inputs.destination_scores].map(dense);
    let sweep = Sweep::<T>::new(inputs, inputs.pattern.csr(), None, &x);
    let (s, d, heads) = (s.as_slice::<T>(), d.as_slice::<T>(), sweep.heads);
    let mut log_norms = Array::unfilled(inputs.destination_scores.shape(), T::DTYPE);
    let norms = Disjoint::new(log_norms.as_mut_slice::<T>());
    let fill = |out: &mut [T], onto: Onto<T>| {
        let out = Disjoint::new(out);
        sweep.for_each_task(|task| {
            // SAFETY: each row belongs to one task.
            let (out, norms) =
                unsafe { (out.rows(&task.rows, sweep.width), norms.rows(&task.rows, heads)) };
            let mut weights = Scratch::new(task.segments.len());
            vectorise!(sweep.isa, |simd| {
                let slope = Vector::splat(simd, sweep.negative_slope);
                task.for_each_entry(
                    simd,
                    [&mut weights],
                    inlined!(|own, other| {
                        let z = own.of(d, heads, 0) + other.of(s, heads, 0);
                        [z.if_positive(z, z * slope)]
                    }),
                );
            });
            let exponentials = Exponentials::new(sweep.isa, task.segments, &weights);
            exponentials.normalise(T::ONE, &mut weights);
            let [maxima, log_sums] = exponentials.into_logarithms();
            for ((norm, &max), &log_sum) in norms.iter_mut().zip(&*maxima).zip(&*log_sums) {
                *norm = max + log_sum;
            }
            task.aggregate([&mut weights], onto, [out]);
        });
    };
    if sweep.width == 0 {
        // `with_output` skips an empty result, but the backward pass still reads the norms.
        fill(&mut [], Onto::Nothing);
    }
    (with_output([sweep.csr.shape()[0], sweep.width], addend, fill), log_norms)
}

/// The gradients in the features, the source scores and the destination scores.
pub(super) fn backward<T: Float>(inputs: &Attention, log_norms: &Array, g: &Array) -> [Array; 3] {
    let [x, s, d] = [inputs.features, inputs.source_scores, inputs.destination_scores].map(dense);
    let [mut dx, mut ds, mut dd] = [&x, &s, &d].map(|like| Array::unfilled(like.shape(), T::DTYPE));
    let (s, d, log_norms) = (s.as_slice::<T>(), d.as_slice::<T>(), log_norms.as_slice::<T>());

    // Each destination's scores, log norms and deltas, side by side for the second sweep to gather.
    let mut records = Scratch::<T>::new(3 * d.len());
    let sweep = Sweep::<T>::new(inputs, inputs.pattern.csr(), None, &x);
    let (isa, heads, width, slope) = (sweep.isa, sweep.heads, sweep.width, sweep.negative_slope);
    let (dd_slots, record_slots) =
        (Disjoint::new(dd.as_mut_slice::<T>()), Disjoint::new(&mut records));
    sweep.for_each_task(|task| {
        // SAFETY: each row belongs to one task.
        let (dd, records) =
            unsafe { (dd_slots.rows(&task.rows, heads), record_slots.rows(&task.rows, 3 * heads)) };
        let [mut a, mut l] = [task.segments.len(); 2].map(Scratch::new);
        vectorise!(isa, |simd| task.for_each_entry(
            simd,
            [&mut a, &mut l],
            inlined!(|own, other| {
                let z = own.of(d, heads, 0) + other.of(s, heads, 0);
                let l = z.if_positive(z.constant(1.0), Vector::splat(simd, slope));
                [z * l - own.of(log_norms, heads, 0), l]
            })
        ));
        let mut sums = Scratch::new(task.rows.len() * width);
        let totals = task.pull_back([&mut a, &mut l], None, g, &mut sums, dd);

        let (mut deltas, first) = (Scratch::new(dd.len()), task.rows.start * heads);
        let own = &g.as_slice()[task.rows.start * width..];
        vectorise!(isa, |simd| dots(simd, own, &sums, width / heads, &mut deltas));
        for (k, dd) in dd.iter_mut().enumerate() {
            *dd -= deltas[k] * totals[k];
        }
        for (row, record) in records.chunks_exact_mut(3 * heads).enumerate() {
            for (field, from) in
                record.chunks_exact_mut(heads).zip([&d[first..], &log_norms[first..], &deltas])
            {
                field.iter_mut().zip(&from[row * heads..]).for_each(|(slot, &value)| *slot = value);
            }
        }
    });

    let transposed = inputs.pattern.t();
    let order = inputs.dropout.map(|_| dense(inputs.pattern.transposed_order()));
    let sweep = Sweep::<T>::new(inputs, transposed.csr(), order.as_ref().map(Array::as_slice), g);
    let (dx_slots, ds_slots) =
        (Disjoint::new(dx.as_mut_slice::<T>()), Disjoint::new(ds.as_mut_slice::<T>()));
    let records = &records[..];
    sweep.for_each_task(|task| {
        // SAFETY: each row belongs to one task.
        let (dx, ds) =
            unsafe { (dx_slots.rows(&task.rows, width), ds_slots.rows(&task.rows, heads)) };
        let [mut a, mut l, mut deltas] = [task.segments.len(); 3].map(Scratch::new);
        vectorise!(isa, |simd| task.for_each_entry(
            simd,
            [&mut a, &mut l, &mut deltas],
            inlined!(|own, other| {
                let field =
                    inlined_local!(|field: usize| other.of(records, 3 * heads, field * heads));
                let z = field(0) + own.of(s, heads, 0);
                let l = z.if_positive(z.constant(1.0), Vector::splat(simd, slope));
                [z * l - field(1), l, field(2)]
            })
        ));
        let totals = task.pull_back([&mut a, &mut l], Some(&mut deltas), &x, dx, ds);
        ds.iter_mut().zip(&*totals).for_each(|(ds, &total)| *ds -= total);
    });
    [dx, ds, dd]
}

/// One pass over the entries, by destination or by source.
struct Sweep<'a, T> {
    isa: Isa,
    csr: &'a Csr,
    /// The rows that are aggregated.
    table: &'a [T],
    heads: usize,
    width: usize,
    negative_slope: T,
    dropout: Option<(MaskBits<'a>, f64)>,
    /// Each entry's position in the dropout mask, if that is in another order.
    order: Option<&'a [i64]>,
}

impl<'a, T: Float> Sweep<'a, T> {
    fn new(
        inputs: &Attention<'a>,
        csr: &'a Csr,
        order: Option<&'a [i64]>,
        table: &'a Array,
    ) -> Self {
        assert!(table.shape()[0] == csr.shape()[1]);
        Self {
            isa: Isa::current(),
            csr,
            table: table.as_slice(),
            heads: inputs.source_scores.shape()[1],
            width: table.shape()[1],
            negative_slope: T::from_f64(inputs.negative_slope),
            dropout: inputs.dropout.map(|(mask, factor)| (MaskBits::new(mask), factor)),
            order,
        }
    }

    fn for_each_task(&self, work: impl Fn(Task<T>) + Sync) {
        for_each_row_range(self.csr, (4096 / self.heads).clamp(256, 2048), |rows| {
            let offsets = &self.csr.offsets()[rows.start..=rows.end];
            work(Task {
                sweep: self,
                rows,
                offsets,
                segments: Segments::Entries { offsets, heads: self.heads },
            });
        });
    }
}

/// Some rows of a sweep. Buffers hold a value for each of their entries and heads.
struct Task<'a, T> {
    sweep: &'a Sweep<'a, T>,
    rows: Range<usize>,
    offsets: &'a [i64],
    segments: Segments<'a>,
}

/// A vector's worth of the heads of one node.
#[derive(Clone, Copy)]
struct Heads<S> {
    simd: S,
    node: usize,
    first: usize,
    count: usize,
}

impl<S: Simd> Heads<S> {
    /// Their values in a table with rows of `stride`, from `column` on.
    #[inline(always)]
    fn of<T: Float>(self, table: &[T], stride: usize, column: usize) -> Vector<T, S> {
        Vector::read(self.simd, table, self.node * stride + column + self.first, self.count)
    }
}

impl<T: Float> Task<'_, T> {
    /// Fills the buffers with `values(row's heads, column's heads)`.
    #[inline(always)]
    fn for_each_entry<S: Simd, const N: usize>(
        &self,
        simd: S,
        mut buffers: [&mut [T]; N],
        values: impl Fn(Heads<S>, Heads<S>) -> [Vector<T, S>; N],
    ) {
        let (heads, indices) = (self.sweep.heads, self.sweep.csr.indices());
        Vector::<T, S>::steps(
            heads,
            inlined!(|first, count| {
                let mut at = first;
                for (node, bounds) in self.rows.clone().zip(self.offsets.windows(2)) {
                    let own = Heads { simd, node, first, count };
                    for &column in &indices[bounds[0] as usize..bounds[1] as usize] {
                        let values = values(own, Heads { node: column as usize, ..own });
                        for (buffer, value) in buffers.iter_mut().zip(values) {
                            value.write(buffer, at, count);
                        }
                        at += heads;
                    }
                }
            }),
        );
    }

    /// Given `log a` and `l`, fills `sums` with the `a m` aggregate and `own_dots` with the dot
    /// product of each row of `own` and the `a l m` aggregate. Returns the sums of `a l factors`.
    fn pull_back(
        &self,
        [a, l]: [&mut [T]; 2],
        mut factors: Option<&mut [T]>,
        own: &Array,
        sums: &mut [T],
        own_dots: &mut [T],
    ) -> Scratch<T> {
        #[inline(always)]
        fn weights<T: Float, S: Simd>(
            simd: S,
            a: &mut [T],
            l: &mut [T],
            mut factors: Option<&mut [T]>,
        ) {
            Vector::<T, S>::steps(
                a.len(),
                inlined!(|at, lanes| {
                    let weight = Vector::read(simd, a, at, lanes).exp();
                    let sloped = weight * Vector::read(simd, l, at, lanes);
                    weight.write(a, at, lanes);
                    sloped.write(l, at, lanes);
                    if let Some(factors) = &mut factors {
                        (sloped * Vector::read(simd, factors, at, lanes)).write(factors, at, lanes);
                    }
                }),
            );
        }
        let Sweep { isa, width, heads, .. } = *self.sweep;
        vectorise!(isa, |simd| weights(simd, a, l, factors.as_deref_mut()));
        let (mut totals, mut sloped_sums) =
            (Scratch::new(own_dots.len()), Scratch::new(sums.len()));
        self.segments.sums(isa, factors.unwrap_or(l), &mut totals);
        self.aggregate([a, l], Onto::Nothing, [sums, &mut sloped_sums]);
        let own = &own.as_slice()[self.rows.start * width..];
        vectorise!(isa, |simd| dots(simd, own, &sloped_sums, width / heads, own_dots));
        totals
    }

    /// Applies dropout to the weights, and aggregates the table with each set.
    fn aggregate<const K: usize>(
        &self,
        mut weights: [&mut [T]; K],
        onto: Onto<T>,
        out: [&mut [T]; K],
    ) {
        let Sweep { isa, csr, table, heads, width, dropout, .. } = *self.sweep;
        if let Some((bits, factor)) = dropout {
            vectorise!(isa, |simd| self.drop_weights(simd, bits, factor, &mut weights));
        }
        let (offsets, indices, head_width) = (self.offsets, csr.indices(), width / heads);
        let weights = Some(weights.map(|set| &*set));
        // SAFETY: a `Csr` is valid, and `Sweep::new` checked that the table has a row for each column.
        unsafe {
            Aggregation { offsets, indices, weights, table, heads, head_width, onto }.run(isa, out)
        };
    }

    #[inline(always)]
    fn drop_weights<S: Simd>(&self, simd: S, bits: MaskBits, factor: f64, sets: &mut [&mut [T]]) {
        let (heads, first, len) = (self.sweep.heads, self.offsets[0] as usize, self.segments.len());
        let (zero, mut kept) = (Vector::<T, S>::zero(simd), Scratch::new(len));
        let (factor, kept) = (zero.constant(factor), &mut kept[..]);
        match self.sweep.order {
            None => Vector::<T, S>::steps(
                len,
                inlined!(|at, lanes| {
                    factor.blend(bits.from(first * heads + at), zero).write(kept, at, lanes);
                }),
            ),
            Some(order) => Vector::<T, S>::steps(
                heads,
                inlined!(|head, lanes| {
                    for (entry, &position) in order[first..][..len / heads].iter().enumerate() {
                        let bits = bits.from(position as usize * heads + head);
                        factor.blend(bits, zero).write(kept, entry * heads + head, lanes);
                    }
                }),
            ),
        }
        for set in sets {
            Vector::<T, S>::steps(
                len,
                inlined!(|at, lanes| {
                    let read = inlined_local!(|x: &[T]| Vector::read(simd, x, at, lanes));
                    (read(set) * read(kept)).write(set, at, lanes);
                }),
            );
        }
    }
}
