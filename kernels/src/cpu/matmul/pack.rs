//! Laying out the right operand of a product as the microkernel reads it: in *panels* a few vectors
//! wide, each with its rows one after another.

use fearless_simd::Simd;

use super::skipping;
use crate::cpu::microkernel::{Matrix, Method};
use crate::cpu::transpose::Tile;
use crate::cpu::vector::{Float, Vector, prefetch_run};

/// The hardware does not foresee the step to the next row of a block.
const ROWS_AHEAD: usize = 8;

/// The vectors across a panel that fill the registers and waste the fewest of `columns`.
#[inline(always)]
pub(in crate::cpu) fn panel_vectors<T: Float, S: Simd>(columns: usize, method: Method) -> usize {
    if method == Method::Skipping {
        return skipping::panel_vectors::<T, S>(columns);
    }
    let vectors = columns.div_ceil(Vector::<T, S>::LANES);
    vectors.div_ceil(vectors.div_ceil(if Vector::<T, S>::MANY_REGISTERS { 4 } else { 2 }))
}

/// Panels of `vectors` vectors across and `depth` rows, padded with zeros.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Panels<T> {
    pub start: *mut T,
    pub vectors: usize,
    pub depth: usize,
}

impl<T: Float> Panels<T> {
    /// Copies `depth` by `columns` of `b` to the first rows of the panels.
    ///
    /// # Safety
    /// `b` must be that large, and those rows of the panels writable.
    #[inline(always)]
    pub unsafe fn pack<S: Simd>(self, simd: S, b: Matrix<T>, depth: usize, columns: usize) {
        let lanes = Vector::<T, S>::LANES;
        let width = self.vectors * lanes;
        let filled = |column: usize| columns.saturating_sub(column).min(lanes);
        // SAFETY: the caller's promise.
        unsafe {
            if !b.is_transposed() {
                for k in 0..depth {
                    prefetch_run(b.from(k + ROWS_AHEAD, 0).corner, columns);
                    let mut first = 0;
                    while first < columns {
                        let to = self.start.add(first * self.depth + k * width);
                        for v in 0..self.vectors {
                            let column = first + v * lanes;
                            let from = b.from(k, column).corner;
                            Vector::load_first(simd, from, filled(column)).store(to.add(v * lanes));
                        }
                        first += width;
                    }
                }
                return;
            }
            let mut first = 0;
            while first < columns {
                for v in 0..self.vectors {
                    let column = first + v * lanes;
                    let to = self.start.add(first * self.depth + v * lanes);
                    pack_columns(simd, b.from(0, column), depth, filled(column), to, width);
                }
                first += width;
            }
        }
    }
}

/// Copies one vector's worth of the columns of a transposed `b` to rows that are `width` apart.
///
/// # Safety
/// As for [`Panels::pack`].
#[inline(always)]
unsafe fn pack_columns<T: Float, S: Simd>(
    simd: S,
    b: Matrix<T>,
    depth: usize,
    columns: usize,
    to: *mut T,
    width: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if columns < Vector::<T, S>::LANES {
            for k in 0..depth {
                Vector::<T, S>::zero(simd).store(to.add(k * width));
            }
        }
        if b.row_stride == 1 {
            let tile = Tile { rows: depth, columns, steps: [b.column_stride, width] };
            return tile.by_vectors(simd, b.corner, to);
        }
        for k in 0..depth {
            (0..columns).for_each(|j| *to.add(k * width + j) = *b.from(k, j).corner);
        }
    }
}
