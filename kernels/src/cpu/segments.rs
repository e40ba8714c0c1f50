//! Sums and softmaxes over short runs of values: each row's entries.
//!
//! A vector holds the heads of as many entries as fit. Buffers are read and written without masks:
//! a run's last vector reaches into the next run, whose own stores come later.

use backedge_formulas::{Arithmetic, Real};
use fearless_simd::Simd;

use super::aggregate::CACHED_BYTES;
use super::isa::{Isa, inlined, inlined_local};
use super::vector::{Float, MOST_LANES, Vector, prefetch};
use crate::memory::Scratch;

/// The entries by which the fetching of a table's rows runs ahead.
const AHEAD: usize = 32;
/// How far a [`Lookup`] reads past the last entry.
pub(super) const EXTRA_IDS: usize = AHEAD + MOST_LANES;

/// How a buffer divides into runs. It starts at the entry `offsets[0]`, and has `heads` values for
/// each. A run has one *slot* for each head, for its totals.
#[derive(Clone, Copy)]
pub(super) struct Segments<'a> {
    pub offsets: &'a [i64],
    pub heads: usize,
}

/// Runs `$body` for each [`Run`] of `$segments`, vectorised.
macro_rules! for_each_run {
    ($isa:expr, $segments:expr, $T:ty, |$run:ident| $body:expr) => {
        $crate::cpu::isa::vectorise!($segments.suitable::<$T>($isa), |simd| {
            $segments.visit_runs::<$T, _>(simd, $crate::cpu::isa::inlined!(|$run| $body))
        })
    };
}
pub(super) use for_each_run;

impl Segments<'_> {
    pub fn entries(self) -> usize {
        (self.offsets[self.offsets.len() - 1] - self.offsets[0]) as usize
    }

    /// Room for each entry's values, and for the excess of a vector.
    pub fn buffer<T: Float>(self) -> Scratch<T> {
        Scratch::new(self.entries() * self.heads + MOST_LANES)
    }

    /// Heads that do not tile a vector leave less of a narrow one unused.
    pub fn suitable<T>(self, isa: Isa) -> Isa {
        let bytes = (self.heads * size_of::<T>()).max(32);
        if self.heads.is_power_of_two() { isa } else { isa.fitting(bytes) }
    }

    #[inline(always)]
    pub fn visit_runs<T: Float, S: Simd>(self, simd: S, mut visit: impl FnMut(Run<T, S>)) {
        let lanes = Vector::<T, S>::LANES;
        match self.heads {
            1 => self.visit_tiling::<T, S, 1>(simd, &mut visit),
            2 if lanes >= 2 => self.visit_tiling::<T, S, 2>(simd, &mut visit),
            4 if lanes >= 4 => self.visit_tiling::<T, S, 4>(simd, &mut visit),
            8 if lanes >= 8 => self.visit_tiling::<T, S, 8>(simd, &mut visit),
            // The last heads go first, since their excess falls on the first.
            heads => {
                for first in (0..heads).step_by(lanes).rev() {
                    let some =
                        Heads { all: heads, first, count: lanes.min(heads - first), tile: false };
                    self.visit(simd, some, &mut visit);
                }
            }
        }
    }

    /// A constant number of heads makes each entry's part of a vector one instruction.
    #[inline(always)]
    fn visit_tiling<T: Float, S: Simd, const HEADS: usize>(
        self,
        simd: S,
        visit: &mut impl FnMut(Run<T, S>),
    ) {
        self.visit(simd, Heads { all: HEADS, first: 0, count: HEADS, tile: true }, visit);
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn visit<T: Float, S: Simd>(self, simd: S, heads: Heads, visit: &mut impl FnMut(Run<T, S>)) {
        let (first, mut start) = (self.offsets[0], 0);
        for (number, &end) in self.offsets[1..].iter().enumerate() {
            let end = (end - first) as usize;
            visit(Run { zero: Vector::zero(simd), heads, number, start, end });
            start = end;
        }
    }
}

/// Which heads a vector holds.
#[derive(Clone, Copy)]
struct Heads {
    all: usize,
    first: usize,
    count: usize,
    /// Whether several entries fill the vector. If not, it holds one.
    tile: bool,
}

/// Some heads of one run.
#[derive(Clone, Copy)]
pub(super) struct Run<T: Float, S: Simd> {
    zero: Vector<T, S>,
    heads: Heads,
    number: usize,
    /// Counted from the buffer's first entry.
    start: usize,
    end: usize,
}

impl<T: Float, S: Simd> Run<T, S> {
    /// This run's slots, in the lanes of their heads.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn slots(self, slots: &[T]) -> Vector<T, S> {
        let own = self.slots_at(self.number);
        let own = slots[own..own + self.heads.count].as_ptr();
        // SAFETY: those are the heads' values.
        unsafe { self.assemble(inlined!(|_| own)) }
    }

    /// Sets this run's slots, where it has `N` for each head.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn set_slots<const N: usize>(self, slots: &mut [T], values: [Vector<T, S>; N]) {
        for (k, values) in values.into_iter().enumerate() {
            let (own, count) = (self.slots_at(self.number * N + k), self.heads.count);
            // SAFETY: the slice has `count` elements.
            unsafe { values.store_as_many(slots[own..own + count].as_mut_ptr(), count) };
        }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn for_each(self, mut visit: impl FnMut(Step<T, S>)) {
        let mut entry = self.start;
        while entry < self.end {
            visit(Step { run: self, entry });
            entry += self.stride();
        }
    }

    /// Each head's sum of `term`, in the lanes of that head.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub fn sum(self, term: impl FnMut(Step<T, S>) -> Vector<T, S>) -> Vector<T, S> {
        self.fold(self.zero, term, inlined!(|sum, x| sum + x))
    }

    /// Writes the softmax of `score` to `out`. Gives the largest score, and the sum of the
    /// exponentials after subtracting that; with nothing but -inf, 0 and 1.
    ///
    /// # Safety
    /// Both must be [buffers](Segments::buffer) of these segments.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn softmax(
        self,
        [out, spare]: [&mut [T]; 2],
        score: impl Fn(Step<T, S>) -> Vector<T, S>,
    ) -> [Vector<T, S>; 2] {
        let (zero, one) = (self.zero, self.zero.constant(1.0));
        let lowest = zero.constant(f64::NEG_INFINITY);
        // SAFETY: the caller's promise.
        unsafe {
            let scores = inlined_local!(|step: Step<T, S>| step.write(out, score(step)));
            let max = self.fold(lowest, scores, inlined!(|max, x| max.quick_max(x)));
            let max = Vector::select(max.equal(lowest), zero, max);
            let sum = self.sum(inlined!(|step| step.write(spare, (max - step.read(out)).decay())));
            let sum = Vector::select(sum.equal(zero), one, sum);
            let scale = one / sum;
            self.for_each(inlined!(|step| _ = step.write(out, step.read(spare) * scale)));
            [max, sum]
        }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn fold(
        self,
        neutral: Vector<T, S>,
        mut term: impl FnMut(Step<T, S>) -> Vector<T, S>,
        combine: impl Fn(Vector<T, S>, Vector<T, S>) -> Vector<T, S>,
    ) -> Vector<T, S> {
        let (mut total, stride, count) = (neutral, self.stride(), self.heads.count);
        self.for_each(inlined!(|step| {
            let (x, lanes) = (term(step), stride.min(self.end - step.entry) * count);
            total = combine(total, if stride > 1 { x.pad(lanes, neutral) } else { x });
        }));
        for distance in [8, 4, 2, 1] {
            if distance < stride {
                total = combine(total, total.swap(distance * count));
            }
        }
        total
    }

    /// The entries in a vector.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn stride(self) -> usize {
        if self.heads.tile { Vector::<T, S>::LANES / self.heads.count } else { 1 }
    }

    /// Where these heads start in that row of a matrix with a column for each head.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn slots_at(self, row: usize) -> usize {
        row * self.heads.all + self.heads.first
    }

    /// # Safety
    /// For each entry of a vector, `piece` must give the address of a value for each head.
    #[cfg_attr(not(unoptimised), inline(always))]
    unsafe fn assemble(self, piece: impl Fn(usize) -> *const T) -> Vector<T, S> {
        let (simd, count) = (self.zero.simd(), self.heads.count);
        // SAFETY: the caller's promise; the pieces fill a vector.
        unsafe {
            if self.stride() == 1 {
                return Vector::load_first(simd, piece(0), count);
            }
            let mut lanes = [T::ZERO; MOST_LANES];
            for k in 0..self.stride() {
                lanes.as_mut_ptr().add(k * count).copy_from_nonoverlapping(piece(k), count);
            }
            Vector::load(simd, lanes.as_ptr())
        }
    }
}

/// One vector of a run. Its lanes beyond the run or its heads may hold anything.
#[derive(Clone, Copy)]
pub(super) struct Step<T: Float, S: Simd> {
    run: Run<T, S>,
    entry: usize,
}

impl<T: Float, S: Simd> Step<T, S> {
    /// # Safety
    /// That must be a [buffer](Segments::buffer) of these segments.
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn read(self, buffer: &[T]) -> Vector<T, S> {
        let at = self.run.slots_at(self.entry);
        debug_assert!(at + Vector::<T, S>::LANES <= buffer.len());
        // SAFETY: the caller's promise.
        unsafe { Vector::load(self.run.zero.simd(), buffer.as_ptr().add(at)) }
    }

    /// Gives the values back. It spoils the buffer's next few entries, which must be written later.
    ///
    /// # Safety
    /// As for [`Self::read`].
    #[cfg_attr(not(unoptimised), inline(always))]
    pub unsafe fn write(self, buffer: &mut [T], values: Vector<T, S>) -> Vector<T, S> {
        let at = self.run.slots_at(self.entry);
        debug_assert!(at + Vector::<T, S>::LANES <= buffer.len());
        // SAFETY: the caller's promise.
        unsafe { values.store(buffer.as_mut_ptr().add(at)) };
        values
    }

    /// Each entry's row of a table.
    ///
    /// # Safety
    /// The lookup must be for these segments.
    #[cfg_attr(not(unoptimised), inline(always))]
    #[allow(clippy::needless_range_loop, reason = "constant bounds keep the vectors in registers")]
    pub unsafe fn gather<const N: usize>(self, lookup: Lookup<T, N>) -> [Vector<T, S>; N] {
        let Self { run, entry } = self;
        let piece = inlined_local!(|later: usize, k: usize| {
            debug_assert!(entry + later < lookup.ids.len());
            // SAFETY: the ids go on beyond the entries.
            let id = unsafe { *lookup.ids.get_unchecked(entry + later) };
            lookup.table.as_ptr().wrapping_add(run.slots_at(id as usize * N + k))
        });
        if size_of_val(lookup.table) > CACHED_BYTES {
            for later in 0..run.stride() {
                prefetch(piece(AHEAD + later, 0));
            }
        }
        let mut found = [run.zero; N];
        for k in 0..N {
            // SAFETY: every id names a row.
            found[k] = unsafe { run.assemble(inlined!(|later| piece(later, k))) };
        }
        found
    }
}

/// A table with `N` values for each head in a row, and each entry's row.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'a, T, const N: usize> {
    pub table: &'a [T],
    /// With [`EXTRA_IDS`] more. If there is an entry, all must name rows.
    pub ids: &'a [u32],
}
