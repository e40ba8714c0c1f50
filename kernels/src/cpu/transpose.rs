//! Copying transposes a tile at a time, so that every cache line is used whole.

use fearless_simd::Simd;

use super::isa::{Isa, vectorise};
use super::parallel::{self, Disjoint};
use super::vector::{Float, Vector};
use crate::Array;
use crate::dtype::with_element;
use crate::layout::Layout;

const TASK: usize = 1 << 14;
/// The rows of a tile, unless it has few columns.
const BAND: usize = 64;

/// A row-major copy of `x`, if its neighbours in memory lie along an axis other than the last, and
/// it is large enough to gain.
pub(super) fn untangle(isa: Isa, x: &Array) -> Option<Array> {
    if x.len() < TASK || x.is_contiguous() {
        return None;
    }
    let from = x.layout().merged();
    let (axis, last) = (from.strides.iter().position(|&stride| stride == 1)?, from.shape.len() - 1);
    let (rows, columns, size) = (from.shape[axis], from.shape[last], x.dtype().size());
    if axis == last
        || from.strides.contains(&0)
        || rows.min(columns) < if size < 4 { 32 } else { 4 }
    {
        return None;
    }
    let (to, mut out) = (Layout::row_major(&from.shape, 0), Array::unfilled(x.shape(), x.dtype()));
    // The size of a task on each axis.
    let mut sizes = from.shape.clone();
    sizes.fill(1);
    sizes[axis] = (TASK / columns / BAND).max(1) * BAND;
    sizes[last] = (TASK / rows.min(BAND)).next_multiple_of(BAND);
    let count = |axis: usize| from.shape[axis].div_ceil(sizes[axis]);
    let (tasks, bytes) = ((0..=last).map(count).product(), Disjoint::new(out.bytes_mut()));
    parallel::for_each(tasks, parallel::is_worth_sharing(x.len() / TASK), |mut task| {
        let steps = [from.strides[last], to.strides[axis]];
        let (mut read, mut written, mut tile) = (from.offset, 0, Tile { rows, columns, steps });
        for at in (0..=last).rev() {
            let start = task % count(at) * sizes[at];
            (read, written) = (read + start * from.strides[at], written + start * to.strides[at]);
            let len = sizes[at].min(from.shape[at] - start);
            tile.rows = if at == axis { len } else { tile.rows };
            tile.columns = if at == last { len } else { tile.columns };
            task /= count(at);
        }
        // SAFETY: the tile lies in both arrays, and no other task writes it. Shuffles keep every
        // bit, so floats can carry any elements of their size.
        unsafe {
            let from =
                with_element!(x.dtype(), |T| x.storage::<T>().as_ptr().add(read).cast::<u8>());
            let to = bytes.start().add(written * size);
            match size {
                1 => tile.by_elements(from, to),
                2 => tile.by_elements::<u16>(from.cast(), to.cast()),
                4 => {
                    vectorise!(isa, |simd| tile.by_vectors::<f32, _>(simd, from.cast(), to.cast()))
                }
                _ => {
                    vectorise!(isa, |simd| tile.by_vectors::<f64, _>(simd, from.cast(), to.cast()))
                }
            }
        }
    });
    Some(out)
}

/// A matrix that is read by columns and written by rows.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub rows: usize,
    pub columns: usize,
    /// Between the columns read, and between the rows written.
    pub steps: [usize; 2],
}

impl Tile {
    /// # Safety
    /// The tile must be readable at `from` and writable at `to`.
    unsafe fn by_elements<W: Copy + Default>(self, from: *const W, to: *mut W) {
        const SIDE: usize = 32;
        let mut square = [[W::default(); SIDE]; SIDE];
        for column in (0..self.columns).step_by(SIDE) {
            for row in (0..self.rows).step_by(SIDE) {
                let (height, width) = (SIDE.min(self.rows - row), SIDE.min(self.columns - column));
                // SAFETY: the caller's promise.
                unsafe {
                    for (j, line) in square[..width].iter_mut().enumerate() {
                        let from = from.add((column + j) * self.steps[0] + row);
                        line.as_mut_ptr().copy_from_nonoverlapping(from, height);
                    }
                    for i in 0..height {
                        let to = to.add((row + i) * self.steps[1] + column);
                        square[..width]
                            .iter()
                            .enumerate()
                            .for_each(|(j, line)| *to.add(j) = line[i]);
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::by_elements`].
    #[inline(always)]
    pub unsafe fn by_vectors<T: Float, S: Simd>(self, simd: S, from: *const T, to: *mut T) {
        let side = Vector::<T, S>::LANES;
        for column in (0..self.columns).step_by(side) {
            for row in (0..self.rows).step_by(side) {
                let (height, width) = (side.min(self.rows - row), side.min(self.columns - column));
                let mut square = [Vector::zero(simd); 16];
                // Spelt out, so that the square stays in registers.
                macro_rules! each {
                    ($count:expr, |$i:ident| $body:expr) => {
                        each!(@ $count, $i, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
                    };
                    (@ $count:expr, $i:ident, $body:expr, $($at:literal)*) => {$(
                        if $at < $count {
                            let $i: usize = std::convert::identity($at);
                            $body;
                        }
                    )*};
                }
                // SAFETY: the caller's promise.
                unsafe {
                    let from = from.add(column * self.steps[0] + row);
                    each!(width, |j| square[j] =
                        Vector::load_up_to(simd, from.add(j * self.steps[0]), height));
                    // Each perfect shuffle moves one bit of the column's number to the row's.
                    for _ in 0..side.ilog2() {
                        let old = square;
                        each!(side / 2, |i| [square[2 * i], square[2 * i + 1]] =
                            old[i].interleave(old[i + side / 2]));
                    }
                    let to = to.add(row * self.steps[1] + column);
                    each!(height, |i| square[i].store_up_to(to.add(i * self.steps[1]), width));
                }
            }
        }
    }
}
