//! Reading by indices.

use super::bounds::Bounds;
use super::copy::copy_rows;
use super::{TASK, strip_width};
use crate::cpu::dense;
use crate::cpu::parallel::{self, Disjoint, is_worth_sharing};
use crate::{Array, DType, Element};

pub(super) fn gather<T: Element>(x: &Array, indices: &Array, bounds: &Bounds) -> Array {
    let x = if x.strides()[2] == 1 || x.shape()[2] == 1 { x.clone() } else { x.contiguous() };
    let (&[outer, _, width], &[matrix_stride, stride, _]) = (x.shape(), x.strides()) else {
        unreachable!()
    };
    let len = indices.shape()[usize::from(indices.shape().len() > 1)];
    let values = &x.storage::<T>()[x.layout().offset..];
    let tables = Tables { values, matrix_stride, stride, width, len, bounds };
    let mut out = Array::unfilled(&[outer, len, width], T::DTYPE);
    match (indices.shape().len(), indices.dtype()) {
        (1, DType::U32) => tables.rows::<u32>(indices.contiguous().as_slice(), out.as_mut_slice()),
        (1, _) => tables.rows::<i64>(dense(indices).as_slice(), out.as_mut_slice()),
        _ if width == 1 => tables.along_rows(dense(indices).as_slice(), out.as_mut_slice()),
        _ => tables.down_columns(dense(indices).as_slice(), out.as_mut_slice()),
    }
    out
}

/// Matrices with rows of `width`, each of which gives `len` rows of the result.
#[derive(Clone, Copy)]
struct Tables<'a, T> {
    values: &'a [T],
    matrix_stride: usize,
    stride: usize,
    width: usize,
    len: usize,
    bounds: &'a Bounds,
}

impl<T: Element> Tables<'_, T> {
    fn rows<K: Element>(self, indices: &[K], out: &mut [T]) {
        let Self { values, matrix_stride, stride, width, len, bounds } = self;
        if !bounds.admit(indices) {
            return;
        }
        parallel::for_each_chunk(out, (TASK / width).max(1) * width, |start, mut out| {
            let (mut matrix, mut row) = (start / width / len, start / width % len);
            while !out.is_empty() {
                let rows =
                    out.split_off_mut(..out.len().min((len - row) * width)).expect("in range");
                copy_rows(&values[matrix * matrix_stride..], stride, width, &indices[row..], rows);
                (matrix, row) = (matrix + 1, 0);
            }
        });
    }

    /// With an index for each element, and a width of 1.
    fn along_rows(self, indices: &[i64], out: &mut [T]) {
        // With few indices a row, each is a cache miss.
        let task = if self.len < 4 { TASK / 16 } else { TASK };
        parallel::for_each_chunk(out, task, move |start, out| {
            let Self { values, matrix_stride, stride, len, bounds, .. } = self;
            let (size, indices) = (bounds.size, &indices[start..][..out.len()]);
            let (mut table, mut done, mut end) =
                (start / len * matrix_stride, 0, len - start % len);
            while done < out.len() {
                for at in done..end.min(out.len()) {
                    let position = table + bounds.position(indices[at], size) * stride;
                    // SAFETY: the position is on the axis, and a layout stays inside its storage.
                    out[at] = unsafe { *values.get_unchecked(position) };
                }
                (table, done, end) = (table + matrix_stride, end, end + len);
            }
        });
    }

    /// With an index for each element. A task takes some rows of a strip of columns.
    fn down_columns(self, indices: &[i64], out: &mut [T]) {
        let strip = strip_width::<T>(self.bounds.size, self.width);
        let (strips, task_rows) = (self.width.div_ceil(strip), (TASK / strip).max(1));
        let (rows, is_large) = (out.len() / self.width, is_worth_sharing(out.len() / TASK));
        let (out, bands) = (Disjoint::new(out), rows.div_ceil(task_rows));
        parallel::for_each(strips * bands, is_large, |task| {
            let Self { values, matrix_stride, stride, width, len, bounds } = self;
            let (first, column, size) =
                (task % bands * task_rows, task / bands * strip, bounds.size);
            let (mut table, mut left) = (first / len * matrix_stride + column, len - first % len);
            for row in first..rows.min(first + task_rows) {
                let span = row * width + column..row * width + width.min(column + strip);
                if strips > 1 {
                    super::prefetch_ahead(indices, &span, width);
                }
                // SAFETY: each task has its own rectangle.
                let slots = unsafe { out.range(span.clone()) };
                for (at, (slot, &index)) in slots.iter_mut().zip(&indices[span]).enumerate() {
                    let position = table + at + bounds.position(index, size) * stride;
                    // SAFETY: the position is on the axis, and a layout stays inside its storage.
                    *slot = unsafe { *values.get_unchecked(position) };
                }
                (table, left) =
                    if left > 1 { (table, left - 1) } else { (table + matrix_stride, len) };
            }
        });
    }
}
