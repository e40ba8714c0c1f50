//! Moving elements about.

mod bounds;
mod concatenate;
mod copy;
mod gather;
mod keys;
mod nonzero;
mod scatter;
mod sort;

use std::ops::Range;

use self::bounds::Bounds;
use super::reduce::with_accumulator;
use super::vector::{LINE, prefetch_run};
use super::{Cpu, dense};
use crate::dtype::with_element;
use crate::index::IndexKernels;
use crate::{Array, Order, Reduction};

impl IndexKernels for Cpu {
    fn check_indices(&self, kernel: &str, indices: &Array, bound: usize) {
        Bounds::new(bound).check(kernel, indices);
    }

    fn require_same(&self, a: &Array, b: &Array, complaint: &str) {
        assert!(a.contiguous().as_bytes() == b.contiguous().as_bytes(), "{complaint}");
    }

    fn gather(&self, kernel: &str, x: &Array, indices: &Array) -> Array {
        let bounds = Bounds::new(x.shape()[1]);
        let out = with_element!(x.dtype(), |T| gather::gather::<T>(x, indices, &bounds));
        bounds.report(kernel, indices);
        out
    }

    fn scatter(
        &self,
        kernel: &str,
        op: Option<Reduction>,
        (base, size): (Option<Array>, usize),
        indices: &Array,
        x: &Array,
    ) -> Array {
        let bounds = Bounds::new(size);
        let out = scatter::scatter(op, base, &dense(indices), x, &bounds);
        bounds.report(kernel, indices);
        out.cast(x.dtype())
    }

    fn rank(&self, x: &Array, order: Order, ranks: Range<usize>) -> Array {
        with_accumulator!(x, |T| sort::rank::<T>(&dense(x), order, ranks))
    }

    fn nonzero(&self, mask: &Array) -> Array {
        nonzero::nonzero(&mask.contiguous())
    }

    fn concatenate(&self, parts: &[Array], rows: usize) -> Array {
        with_element!(parts[0].dtype(), |T| concatenate::concatenate::<T>(parts, rows))
    }
}

const TASK: usize = 1 << 14;

/// How many columns of a matrix that is indexed at random to take at a time, so that they stay in
/// the second-level cache; all, if too few would.
fn strip_width<T>(rows: usize, columns: usize) -> usize {
    const BYTES: usize = 400 << 10;
    match BYTES / LINE / rows {
        0 => columns,
        lines => columns.min(lines * LINE / size_of::<T>()),
    }
}

/// Asks for the part of a strip that lies some rows below `span`. The hardware would not.
#[inline(always)]
fn prefetch_ahead<T>(values: &[T], span: &Range<usize>, row: usize) {
    prefetch_run(values.as_ptr().wrapping_add(span.start + 4 * row), span.len());
}
