//! One task of a matrix product: a tile of the result stays in registers while the left operand is
//! read in place and the right one mostly from a packed copy.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use backedge_formulas::Machine;
use fearless_simd::Simd;

use super::addend::Onto;
use super::isa::{Isa, inlined, inlined_local, vectorise};
use super::matmul::lookahead::Lookahead;
use super::matmul::pack::{Panels, panel_vectors};
use super::matmul::{pairs, skipping};
use super::vector::{Float, LINE, Vector, prefetch, prefetch_run};
use crate::Array;
use crate::memory::Scratch;

/// The most that is packed at once: it must stay in the second-level cache.
const PACKED_BYTES: usize = 384 << 10;
/// Steps of the sum taken at once from a transposed left operand, each of which is another line.
pub(super) const TRANSPOSED_DEPTH: usize = 128;
/// Rows of a transposed left operand that are read this often are copied first, since their lines
/// may share a cache set.
const FEWEST_PANELS_TO_PACK: usize = 4;
/// Elements of the right operand that are read in place at once. Its rows may share a cache set.
const IN_PLACE_ELEMENTS: usize = 32 << 10;
/// Multiply-adds below which the hardware's own prefetching does better.
const SMALL_WORK: usize = 1 << 17;
/// Steps of the sum in one turn of the innermost loop.
const UNROLLED: usize = 4;
const FEWEST_TO_UNROLL: usize = 4 * UNROLLED;

/// A strided matrix, from some corner on.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a, T> {
    pub corner: *const T,
    pub row_stride: usize,
    pub column_stride: usize,
    /// From this matrix of a batch to the next.
    pub step: usize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it stands for a shared slice.
unsafe impl<T: Sync> Sync for Matrix<'_, T> {}

impl<'a, T: Float> Matrix<'a, T> {
    /// The first matrix in the last two axes.
    pub fn of(x: &'a Array) -> Self {
        let (&[.., rows, columns], &[.., down, across]) = (x.shape(), x.strides()) else {
            unreachable!("checked");
        };
        // The stride of an axis of size 1 is free. A single column is best read as a transpose.
        let is_column = columns == 1 && rows > 1 && down == 1;
        Self {
            corner: x.storage::<T>()[x.layout().offset..].as_ptr(),
            row_stride: down,
            column_stride: if columns == 1 { usize::from(!is_column) } else { across },
            step: 0,
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    pub fn from(self, row: usize, column: usize) -> Self {
        self.skip(row * self.row_stride + column * self.column_stride)
    }

    #[inline(always)]
    pub fn skip(self, elements: usize) -> Self {
        Self { corner: self.corner.wrapping_add(elements), ..self }
    }

    /// Copies `ROWS` rows to `strip`, column by column, and gives that copy.
    ///
    /// # Safety
    /// The rows must be as long as the strip, which must outlive the result.
    #[inline(always)]
    unsafe fn packed<const ROWS: usize>(self, strip: &mut [MaybeUninit<[T; ROWS]>]) -> Self {
        for (k, column) in strip.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            column.write(unsafe {
                match self.row_stride {
                    1 => self.from(0, k).corner.cast::<[T; ROWS]>().read(),
                    _ => std::array::from_fn(|row| *self.from(row, k).corner),
                }
            });
        }
        Self { corner: strip.as_ptr().cast(), row_stride: 1, column_stride: ROWS, ..self }
    }

    pub fn transposed(self) -> Self {
        Self { row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }

    pub fn with_step(self, step: usize) -> Self {
        Self { step, ..self }
    }

    pub fn is_transposed(self) -> bool {
        self.column_stride != 1
    }

    /// Whether the rows or the columns are without gaps.
    pub fn streams(self) -> bool {
        self.column_stride == 1 || self.row_stride == 1
    }
}

/// Where a block finds its right operand.
#[derive(Clone, Copy)]
pub(super) enum Right<'a, T> {
    /// In `b`, which it packs.
    Unpacked,
    /// In the rows of `b`, unless they end within a panel.
    InPlace,
    /// In panels of `depth` rows, from the row `first` on.
    Packed { panels: &'a [T], depth: usize, first: usize },
}

/// How a block multiplies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Plain,
    /// The operands hold [`pairs`], whose instruction is available.
    Paired,
    /// A row at a time, [`skipping`] zeros. The right operand is not read in place.
    Skipping,
}

/// `out = a b + onto`, for `rows` by `depth` times `depth` by `columns`.
pub(super) struct Block<'a, T> {
    pub a: Matrix<'a, T>,
    pub b: Matrix<'a, T>,
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    pub onto: Onto<'a, T>,
    pub out: *mut T,
    pub out_stride: usize,
    pub method: Method,
}

impl<T: Float> Block<'_, T> {
    /// The same block of a later matrix of the batch, if it has all the rows.
    #[inline(always)]
    pub fn later(&self, matrices: usize) -> Self {
        Self {
            a: self.a.skip(matrices * self.a.step),
            b: self.b.skip(matrices * self.b.step),
            out: self.out.wrapping_add(matrices * self.rows * self.out_stride),
            ..*self
        }
    }

    /// Computes this block and the [later](Self::later) ones, `count` in all.
    ///
    /// # Safety
    /// The blocks must lie inside their operands and output, and have those parts of the output to
    /// themselves. `b` must not be transposed if it is read in place.
    pub unsafe fn multiply(&self, isa: Isa, right: Right<T>, count: usize) {
        // SAFETY: the caller's promise.
        vectorise!(isa, |simd| unsafe { self.widest_tile(simd, right, count) });
    }

    #[inline(always)]
    unsafe fn widest_tile<S: Simd>(&self, simd: S, right: Right<T>, count: usize) {
        // SAFETY: the promise of `multiply`.
        unsafe {
            match panel_vectors::<T, S>(self.columns, self.method) {
                _ if self.method == Method::Skipping => {
                    self.tiled::<S, 1, { skipping::FEWEST_VECTORS }>(simd, right, count)
                }
                4 if const { Vector::<T, S>::MANY_REGISTERS } => {
                    self.tiled::<S, 6, 4>(simd, right, count)
                }
                3 if const { Vector::<T, S>::MANY_REGISTERS } => {
                    self.tiled::<S, 8, 3>(simd, right, count)
                }
                2 if const { Vector::<T, S>::MANY_REGISTERS } => {
                    self.tiled::<S, 8, 2>(simd, right, count)
                }
                2 if const { !Vector::<T, S>::MANY_REGISTERS } => {
                    self.tiled::<S, 6, 2>(simd, right, count)
                }
                _ => self.tiled::<S, 8, 1>(simd, right, count),
            }
        }
    }

    /// Takes the sum in steps whose part of the right operand stays in cache. A tile of one
    /// row is one that skips zeros.
    #[inline(always)]
    unsafe fn tiled<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        right: Right<T>,
        count: usize,
    ) {
        let vectors = if const { ROWS == 1 } {
            panel_vectors::<T, S>(self.columns, self.method)
        } else {
            VECTORS
        };
        let width = vectors * Vector::<T, S>::LANES;
        let padded = self.columns.next_multiple_of(width);
        // The CPUs with few registers also have caches that keep few rows of one set. Short rows
        // spread over all sets.
        let may_reread = Vector::<T, S>::MANY_REGISTERS
            || self.rows <= 2 * ROWS
            || self.b.row_stride * size_of::<T>() <= 2 * LINE;
        // Steps that serve many rows are deep, and the next would push the current out of cache.
        let fetches_b = match right {
            Right::InPlace => true,
            Right::Unpacked => self.a.is_transposed(),
            Right::Packed { .. } => false,
        };
        let (right, elements) = match right {
            Right::InPlace if padded == self.columns && may_reread => (right, IN_PLACE_ELEMENTS),
            Right::InPlace => (Right::Unpacked, 2 * IN_PLACE_ELEMENTS),
            // Who packs may depend on the number of threads, so the steps must not depend on that.
            _ => (right, PACKED_BYTES / size_of::<T>()),
        };
        let deepest = if self.a.is_transposed() { TRANSPOSED_DEPTH } else { usize::MAX };
        let fewest_steps = self.depth.div_ceil(deepest.min(elements / padded)).max(1);
        let mut step_depth = self.depth.div_ceil(fewest_steps);
        if const { ROWS == 1 } {
            step_depth = step_depth.next_multiple_of(skipping::DEPTH);
        }
        let steps = self.depth.div_ceil(step_depth.max(1)).max(1);
        let mut own =
            matches!(right, Right::Unpacked).then(|| Scratch::<T>::new(padded * step_depth));

        for matrix in 0..count {
            let block = self.later(matrix);
            for step in 0..steps {
                let first = (step * step_depth).min(self.depth);
                let depth = step_depth.min(self.depth - first);
                let (a, b) = (block.a.from(0, first), block.b.from(first, 0));
                // Where the first panel starts, the step between its rows, and that between panels.
                let panels = match (right, &mut own) {
                    (Right::Packed { panels, depth, first: row }, _) => {
                        (panels[(row + first) * width..].as_ptr(), width, depth * width)
                    }
                    (_, None) => (b.corner, b.row_stride, width),
                    (_, Some(own)) => {
                        let panels = Panels { start: own.as_mut_ptr(), vectors, depth };
                        // SAFETY: the promise of `multiply`; the scratch has room for the step.
                        unsafe { panels.pack(simd, b, depth, self.columns) };
                        (panels.start.cast_const(), width, depth * width)
                    }
                };
                let onto = if step == 0 { self.onto } else { Onto::Output };
                let part = Block { a, b, depth, onto, ..block };
                let next_depth = step_depth.min(self.depth - first - depth);
                let ahead = inlined_local!(|calls| part.next_step(next_depth, fetches_b, calls));
                // SAFETY: the promise of `multiply`.
                unsafe {
                    if const { ROWS == 1 } {
                        part.skipping_step(simd, (panels.0, panels.2), ahead);
                    } else {
                        part.step::<S, ROWS, VECTORS>(simd, panels, ahead);
                    }
                }
            }
        }
    }

    /// What fetches the next `depth` steps of a transposed left operand, and perhaps of the right
    /// one, in so many calls.
    fn next_step(&self, depth: usize, fetches_b: bool, calls: usize) -> [Lookahead; 2] {
        let mut ahead = [Lookahead::NOTHING; 2];
        if self.a.is_transposed() {
            let (later, stride) = (self.a.from(0, self.depth), self.a.column_stride);
            ahead[0] = Lookahead::new(later.corner, depth, stride, self.rows, calls);
        }
        if fetches_b && !self.b.is_transposed() {
            let (later, stride) = (self.b.from(self.depth, 0), self.b.row_stride);
            ahead[1] = Lookahead::new(later.corner, depth, stride, self.columns, calls);
        }
        ahead
    }

    /// Every tile of one step, while the operands of the next are fetched.
    #[inline(always)]
    unsafe fn step<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        (start, row_step, panel_step): (*const T, usize, usize),
        ahead: impl FnOnce(usize) -> [Lookahead; 2],
    ) {
        let width = VECTORS * Vector::<T, S>::LANES;
        let (panels, transposed) = (self.columns.div_ceil(width), self.a.is_transposed());
        let looks_ahead = self.rows * self.depth * panels * width >= SMALL_WORK;
        // With a tile for each of the next rows, they are fetched without a burst that stalls.
        let tiles_fetch =
            Self::unrolls::<S, VECTORS>() && panels >= ROWS && self.depth >= FEWEST_TO_UNROLL;
        let mut strip = [MaybeUninit::<[T; ROWS]>::uninit(); TRANSPOSED_DEPTH];
        let calls = self.rows.div_ceil(ROWS) * panels;
        let mut ahead = if looks_ahead { ahead(calls) } else { [Lookahead::NOTHING; 2] };
        for row in (0..self.rows).step_by(ROWS) {
            if looks_ahead && !transposed && !tiles_fetch {
                let later = self.a.from(row + 2 * ROWS, 0);
                ahead[0] =
                    Lookahead::new(later.corner, ROWS, self.a.row_stride, self.depth, panels);
            }
            let mut a = self.a.from(row, 0);
            if transposed && panels >= FEWEST_PANELS_TO_PACK && row + ROWS <= self.rows {
                // SAFETY: these rows are in the block, and a transposed step is no deeper than the
                // strip.
                a = unsafe { a.packed(&mut strip[..self.depth]) };
            }
            for panel in 0..panels {
                ahead.iter_mut().for_each(Lookahead::advance);
                let column = panel * width;
                let tile = Block {
                    a,
                    rows: ROWS.min(self.rows - row),
                    columns: width.min(self.columns - column),
                    onto: self.onto.skip(column),
                    out: self.out.wrapping_add(row * self.out_stride + column),
                    ..*self
                };
                let later = self.a.from(row + ROWS + (ROWS + panel).saturating_sub(panels), 0);
                let panel = start.wrapping_add(panel * panel_step);
                // SAFETY: the tile is part of this block, and the panel is its own.
                unsafe { tile.apart::<S, ROWS, VECTORS>(simd, panel, row_step, later.corner) };
            }
        }
    }

    /// Beside a small tile the loop's own instructions count, most of all on a shared core.
    /// Unrolling saves them only if the steps are constants, as those of packed operands are.
    const fn unrolls<S: Simd, const VECTORS: usize>() -> bool {
        !Vector::<T, S>::MANY_REGISTERS && VECTORS > 1 && cfg!(not(unoptimised))
    }

    /// In a function of its own, so that the loops around it leave it every register.
    #[inline(never)]
    unsafe fn apart<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        panel: *const T,
        row_step: usize,
        later: *const T,
    ) {
        // SAFETY: the promise of `multiply`.
        simd.vectorize(inlined!(move || unsafe {
            if const { pairs::fits::<T, S>() } && self.method == Method::Paired {
                self.in_registers::<S, ROWS, VECTORS, true>(simd, panel, row_step, later);
            } else {
                self.in_registers::<S, ROWS, VECTORS, false>(simd, panel, row_step, later);
            }
        }));
    }

    /// An unrolled tile prefetches the row of the left operand that starts at `later`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant bounds keep the tile in registers")]
    unsafe fn in_registers<S: Simd, const ROWS: usize, const VECTORS: usize, const PAIRED: bool>(
        &self,
        simd: S,
        panel: *const T,
        row_step: usize,
        later: *const T,
    ) {
        // Copies, which no store can change.
        let Self { rows, depth, columns, onto, out, out_stride, .. } = *self;
        let lanes = Vector::<T, S>::LANES;
        let width = VECTORS * lanes;
        let mut sums = [[Vector::<T, S>::zero(simd); VECTORS]; ROWS];
        // A short tile repeats its last row, and does not store the repeats.
        let mut a = [self.a.corner; ROWS];
        for i in 0..ROWS {
            a[i] = self.a.from(i.min(rows - 1), 0).corner;
            prefetch_run(out.wrapping_add(i * out_stride), width);
        }
        // SAFETY: the promise of `multiply`; the panel has `depth` rows of `VECTORS` vectors, and
        // each call below has `k < depth` and the operands' own steps.
        let mut add_step = inlined_local!(|k: usize, [a_step, b_step]: [usize; 2]| unsafe {
            let mut b = [Vector::zero(simd); VECTORS];
            for v in 0..VECTORS {
                b[v] = Vector::load(simd, panel.add(k * b_step + v * lanes));
            }
            for i in 0..ROWS {
                let a = Vector::splat(simd, *a[i].add(k * a_step));
                for v in 0..VECTORS {
                    sums[i][v] = match PAIRED {
                        true => pairs::add_products(a, b[v], sums[i][v]),
                        false => a.mul_add(b[v], sums[i][v]),
                    };
                }
            }
        });
        let mut add_all = inlined_local!(|steps: [usize; 2], at_once: usize| {
            for turn in 0..depth / at_once {
                if at_once > 1 && steps[0] == 1 {
                    prefetch(later.wrapping_add(turn * at_once));
                }
                for k in 0..at_once {
                    add_step(turn * at_once + k, steps);
                }
            }
            for k in depth / at_once * at_once..depth {
                add_step(k, steps);
            }
        });
        let steps = [self.a.column_stride, row_step];
        match const { Self::unrolls::<S, VECTORS>() } && depth >= FEWEST_TO_UNROLL {
            true if steps == [1, width] => add_all([1, width], UNROLLED),
            true if steps == [ROWS, width] => add_all([ROWS, width], UNROLLED),
            _ => add_all(steps, 1),
        }
        // SAFETY: the promise of `multiply`.
        unsafe {
            // Most tiles are whole, and their stores then need no loop and no mask.
            if rows == ROWS && columns == width {
                for i in 0..ROWS {
                    let out = out.add(i * out_stride);
                    if let Some(addend) = onto.for_row(out) {
                        for v in 0..VECTORS {
                            sums[i][v] = sums[i][v] + Vector::load(simd, addend.add(v * lanes));
                        }
                    }
                    for v in 0..VECTORS {
                        sums[i][v].store(out.add(v * lanes));
                    }
                }
                return;
            }
            for v in 0..VECTORS {
                let filled = columns.saturating_sub(v * lanes).min(lanes);
                for i in 0..ROWS {
                    if i < rows && filled > 0 {
                        let out = out.add(i * out_stride);
                        let mut sum = sums[i][v];
                        if let Some(addend) = onto.for_row(out) {
                            sum = sum + Vector::load_first(simd, addend.add(v * lanes), filled);
                        }
                        sum.store_as_many(out.add(v * lanes), filled);
                    }
                }
            }
        }
    }
}
