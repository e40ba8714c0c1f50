//! Feeds pointwise kernels plain runs of one type, whatever the operands' strides and dtypes.
//!
//! An operand that is already such a run is read in place. Any other is copied, a cache-sized run
//! at a time, so each function needs just one loop.

mod convert;
mod grid;
mod strided;

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ptr;

pub(super) use self::convert::{convert, transfer};
pub(super) use self::grid::{Grid, for_each_grid};
use super::isa::{Isa, inlined_local};
use super::parallel::{self, Disjoint};
use super::transpose::untangle;
use crate::layout::Layout;
use crate::{Array, DType, Element};

const MOST_INPUTS: usize = 3;
/// A multiple of 32, so that runs own whole words of a mask.
pub(super) const RUN: usize = 1024;
const TASK: usize = 16 * RUN;

/// `len` readable elements at each input and writable ones at `out`, which may be an input too.
#[derive(Clone, Copy)]
pub(super) struct Run<T> {
    /// The position of the first element in the whole result.
    pub start: usize,
    pub len: usize,
    pub inputs: [*const T; MOST_INPUTS],
    pub out: *mut T,
}

/// Room for a run, on whole cache lines.
#[repr(align(64))]
pub(super) struct Stage<T>(MaybeUninit<([T; RUN], [u8; 3 * RUN])>);

impl<T> Stage<T> {
    /// The longest run. Bytes go by so fast that they need longer ones.
    pub const LEN: usize = if size_of::<T>() == 1 { 4 * RUN } else { RUN };
    pub const EMPTY: Self = Self(MaybeUninit::uninit());

    pub fn start(&mut self) -> *mut T {
        self.0.as_mut_ptr().cast()
    }
}

/// An operand, broadcast to some shape and read as `T`s in row-major order.
pub(super) enum Source<'a, T> {
    Direct(&'a [T]),
    /// A short pattern with the period given, repeated until a run can start anywhere in it.
    Repeating(Vec<T>, usize),
    Staged(Cow<'a, Array>, Layout),
}

impl<'a, T: Element> Source<'a, T> {
    /// `x` must broadcast to `shape`.
    pub fn new(isa: Isa, x: &'a Array, shape: &[usize]) -> Self {
        let len = shape.iter().product();
        if let Some(values) = plain(x, len) {
            return Self::Direct(values);
        }
        let x = untangle(isa, x).map_or(Cow::Borrowed(x), Cow::Owned);
        let layout = x.layout().expand(shape).expect("checked").merged();
        let period = layout.shape[1..].iter().product();
        let repeats =
            layout.strides[0] == 0 && period <= 4 * RUN && len >= 4 * (period + Stage::<T>::LEN);
        let source = Self::Staged(x, layout);
        if !repeats {
            return source;
        }
        let mut pattern = vec![T::from_i64(0); period + Stage::<T>::LEN];
        for (i, part) in pattern.chunks_mut(RUN).enumerate() {
            // SAFETY: the pattern is shorter than the operand.
            unsafe { source.copy(isa, i * RUN, part.len(), part.as_mut_ptr()) };
        }
        Self::Repeating(pattern, period)
    }

    /// The most elements that can be read at once.
    fn longest(&self) -> usize {
        if let Self::Repeating(pattern, period) = self { pattern.len() - period } else { TASK }
    }

    /// Where to find `len` elements from `start` on: at `stage`, unless they lie ready elsewhere.
    ///
    /// # Safety
    /// They must exist and number from 1 to [`Self::longest`], and as many must be writable at
    /// `stage`.
    #[inline]
    pub unsafe fn read(&self, isa: Isa, start: usize, len: usize, stage: *mut T) -> *const T {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Direct(values) => values[start..].as_ptr(),
                Self::Repeating(pattern, period) => pattern[start % period..].as_ptr(),
                Self::Staged(x, layout) => gather(isa, x, layout, start, len, stage),
            }
        }
    }

    /// # Safety
    /// As for [`Self::read`].
    unsafe fn copy(&self, isa: Isa, start: usize, len: usize, to: *mut T) {
        // SAFETY: the caller's promise.
        unsafe {
            let from = self.read(isa, start, len, to);
            if from != to {
                to.copy_from_nonoverlapping(from, len);
            }
        }
    }
}

/// Finds the elements `start..start + len`, in row-major order, of a view of the storage of `x`: at
/// `stage`, unless they lie ready elsewhere.
///
/// # Safety
/// The `len > 0` elements must exist, and as many must be writable at `stage`.
pub(super) unsafe fn gather<T: Element>(
    isa: Isa,
    x: &Array,
    layout: &Layout,
    start: usize,
    len: usize,
    stage: *mut T,
) -> *const T {
    // SAFETY: the caller's promise; `raw` has room for a run of any dtype.
    unsafe {
        if is_stored_as::<T>(x.dtype()) {
            return strided::gather(isa, x, layout, start, len, stage.cast()).cast();
        }
        let mut raw = Stage::<u64>::EMPTY;
        for done in (0..len).step_by(RUN) {
            let len = RUN.min(len - done);
            let from = strided::gather(isa, x, layout, start + done, len, raw.start().cast());
            convert(isa, (x.dtype(), from), (T::DTYPE, stage.add(done).cast()), len);
        }
    }
    stage
}

/// A kernel on bytes may take `Bool`s as they are, if it writes only 0 and 1 to them.
#[inline]
fn is_stored_as<T: Element>(dtype: DType) -> bool {
    dtype == T::DTYPE || (dtype, T::DTYPE) == (DType::Bool, DType::U8)
}

/// The elements of `x`, if they are `len` `T`s in a row.
#[inline(always)]
fn plain<T: Element>(x: &Array, len: usize) -> Option<&[T]> {
    (x.dtype() == T::DTYPE && x.len() == len && x.is_contiguous()).then(|| x.as_slice())
}

/// Calls `kernel` on runs that cover `out`. Inputs broadcast; `None` stands for `out`.
#[inline]
pub(super) fn for_each_run<T: Element>(
    inputs: &[Option<&Array>],
    out: &mut Array,
    kernel: &(dyn Fn(&Run<T>) + Sync),
) {
    let mut stage = Stage::EMPTY;
    match small_run(inputs, out, &mut stage) {
        Some(run) => kernel(&run),
        None => for_each_staged_run(inputs, out, kernel),
    }
}

/// The whole of a small op as one run, if its operands are plain but for one that repeats a value,
/// as the gradient of a sum does. Such an op has no time to spare for more.
#[inline(always)]
fn small_run<T: Element>(
    inputs: &[Option<&Array>],
    out: &mut Array,
    stage: &mut Stage<T>,
) -> Option<Run<T>> {
    let (len, mut stage) = (out.len(), Some(stage));
    if out.dtype() != T::DTYPE || !(1..=RUN).contains(&len) {
        return None;
    }
    let target = out.as_mut_slice::<T>().as_mut_ptr();
    let mut start = inlined_local!(|i: usize| {
        let Some(&Some(x)) = inputs.get(i) else { return Some(target.cast_const()) };
        if let Some(values) = plain(x, len) {
            return Some(values.as_ptr());
        }
        let to = stage.take().filter(|_| x.dtype() == T::DTYPE && x.is_constant())?.start();
        let value = x.storage::<T>()[x.layout().offset];
        // SAFETY: a stage holds a run.
        (0..len).for_each(|at| unsafe { to.add(at).write(value) });
        Some(to.cast_const())
    });
    Some(Run { start: 0, len, inputs: [start(0)?, start(1)?, start(2)?], out: target })
}

#[inline(never)]
fn for_each_staged_run<T: Element>(
    inputs: &[Option<&Array>],
    out: &mut Array,
    kernel: &(dyn Fn(&Run<T>) + Sync),
) {
    let (isa, len, dtype) = (Isa::current(), out.len(), out.dtype());
    let sources: [Option<Source<T>>; MOST_INPUTS] =
        std::array::from_fn(|i| Some(Source::new(isa, (*inputs.get(i)?)?, out.shape())));
    let bytes = Disjoint::new(out.bytes_mut());
    let (converts, overwrites) = (!is_stored_as::<T>(dtype), inputs.iter().any(Option::is_none));
    let longest = Stage::<T>::LEN;
    parallel::for_each_range(len, TASK / RUN * longest, |task| {
        let mut stages = [const { Stage::<T>::EMPTY }; MOST_INPUTS + 1];
        let stages = stages.each_mut().map(Stage::start);
        for start in task.clone().step_by(longest) {
            let len = longest.min(task.end - start);
            // SAFETY: this task alone uses these `len` elements of `out`, each stage holds as many
            // elements, and the kernel fills `run.out` before it is read.
            unsafe {
                let target = bytes.start().add(start * dtype.size());
                let out = if converts { stages[MOST_INPUTS] } else { target.cast() };
                if converts && overwrites {
                    convert(isa, (dtype, target), (T::DTYPE, out.cast()), len);
                }
                let mut run = Run { start, len, inputs: [ptr::null(); MOST_INPUTS], out };
                for (i, source) in sources.iter().enumerate() {
                    let read = |source: &Source<T>| source.read(isa, start, len, stages[i]);
                    run.inputs[i] = source.as_ref().map_or(out.cast_const(), read);
                }
                kernel(&run);
                if converts {
                    convert(isa, (T::DTYPE, out.cast()), (dtype, target), len);
                }
            }
        }
    });
}

/// Fills `out` with the elements of `x`, which has its shape.
pub(super) fn copy<T: Element>(x: &Array, out: &mut Array) {
    let isa = Isa::current();
    if x.dtype() == T::DTYPE
        && let Some(copy) = untangle(isa, x)
    {
        *out = copy;
        return;
    }
    let source = Source::<T>::new(isa, x, x.shape());
    if let Source::Repeating(pattern, 1) = &source
        && pattern[0].to_f64().to_bits() == 0
    {
        return parallel::for_each_chunk(out.bytes_mut(), 4 * TASK, |_, bytes| bytes.fill(0));
    }
    let (task, longest) = (task_for(x.layout()), source.longest());
    let bytes = Disjoint::new(out.bytes_mut());
    parallel::for_each_range(x.len(), task, |task| {
        for start in task.clone().step_by(longest) {
            let len = longest.min(task.end - start);
            // SAFETY: `x` has as many elements as `out`, and no other task writes these.
            unsafe { source.copy(isa, start, len, bytes.start().cast::<T>().add(start)) };
        }
    });
}

/// The elements of a task that copies from or to `layout`: fewer if most have a cache line each.
fn task_for(layout: &Layout) -> usize {
    let axes = layout.shape.iter().zip(&layout.strides).rev().filter(|(size, _)| **size > 1);
    let mut together = 1;
    for (&size, &stride) in axes {
        match (stride as isize).unsigned_abs() {
            8.. if together < 8 => return TASK / 8,
            _ => together *= size,
        }
    }
    TASK
}

/// # Safety
/// `places` must be as many distinct positions in `out` as there are `values`.
pub(super) unsafe fn overwrite<T: Element>(out: &mut Array, places: &Layout, values: &Array) {
    let isa = Isa::current();
    let source = Source::<T>::new(isa, values, values.shape());
    let out = Disjoint::new(out.as_mut_slice::<T>());
    parallel::for_each_range(values.len(), task_for(places), |task| {
        let mut stage = Stage::<T>::EMPTY;
        let longest = if let Source::Direct(_) = source { TASK } else { RUN };
        for start in task.clone().step_by(longest) {
            let len = longest.min(task.end - start);
            // SAFETY: the places are distinct, so no other task writes these. A direct source
            // needs no stage.
            unsafe {
                let from = source.read(isa, start, len, stage.start()).cast();
                strided::scatter(isa, (T::DTYPE, from), places, start, len, out.start().cast());
            }
        }
    });
}
