//! Cutting `[outer, len, inner]` into tasks, and those into tiles that stay in the cache.

use std::ops::Range;

use crate::cpu::parallel::{self, is_worth_sharing};
use crate::{Array, Element};

/// The most elements in a tile that is copied.
pub(super) const TILE: usize = 4096;
const TASK: usize = 4 * TILE;
/// The most rows in a block of several tiles, which bounds the rounding error of a sum.
const TALLEST: usize = 512;
/// So many keep the threads evenly busy.
const ENOUGH_TASKS: usize = 16;

/// Consecutive elements that form whole matrices of `height` by `width`. Each column of each has a
/// result.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    start: usize,
    len: usize,
    pub height: usize,
    pub width: usize,
    /// The position of the first row along the reduced axis.
    pub row: usize,
    /// The position of the first column among the final results.
    pub slot: usize,
    /// Whether the results hold nothing yet.
    pub is_first: bool,
}

impl Tile {
    #[inline]
    pub fn span(self) -> Range<usize> {
        self.start..self.start + self.len
    }
}

/// One level of a reduction: blocks of rows give partial results, which the next level reduces. The
/// tree depends on the shape alone, and keeps the rounding error of a long sum small.
pub(super) struct Tiling {
    sizes: [usize; 3],
    block_rows: usize,
    blocks: usize,
    tile_rows: usize,
}

impl Tiling {
    /// A tile that `is_in_place` needs no room in the cache, and so may be a whole block.
    #[inline]
    pub fn new(sizes @ [outer, len, inner]: [usize; 3], is_in_place: bool) -> Self {
        if len * inner <= TILE {
            return Self { sizes, block_rows: len, blocks: 1, tile_rows: len };
        }
        // Short matrices are cut only if there are too few of them to share out.
        let is_whole = len <= TALLEST && outer >= ENOUGH_TASKS;
        let rows = if is_whole { len } else { (TASK / inner).clamp(32, TALLEST) };
        let block_rows = rows.max(TILE / inner).min(len);
        let tile_rows =
            if is_in_place && inner <= TILE { block_rows } else { (TILE / inner).max(1) };
        Self { sizes, block_rows, blocks: len.div_ceil(block_rows), tile_rows }
    }

    /// The sizes of the next level, if there is one.
    #[inline]
    pub fn rest(&self) -> Option<[usize; 3]> {
        (self.blocks > 1).then_some([self.sizes[0], self.blocks, self.sizes[2]])
    }

    /// This level's results, in `shape` if it is the last. Each task has a `state` of its own.
    #[inline]
    pub fn fill<O: Element, State>(
        &self,
        shape: &[usize],
        state: impl Fn() -> State + Sync,
        visit: impl Fn(&mut State, Tile, &mut [O]) + Sync,
    ) -> Array {
        let [outer, len, inner] = self.sizes;
        let rest = self.rest();
        let mut out = Array::unfilled(rest.as_ref().map_or(shape, |rest| rest), O::DTYPE);
        let whole = |slot: usize, results: usize| Tile {
            start: slot * len,
            len: results * len,
            height: len,
            width: inner,
            row: 0,
            slot,
            is_first: true,
        };
        if outer * len * inner <= TILE {
            visit(&mut state(), whole(0, outer * inner), out.as_mut_slice());
            return out;
        }
        // Whole rows of the result, unless they are too long for a tile.
        let task =
            if inner > TILE { TILE } else { (TASK / (self.block_rows * inner)).max(1) * inner };
        parallel::for_each_chunk(out.as_mut_slice(), task, |mut at, mut results| {
            let mut state = state();
            while !results.is_empty() {
                let batch = TILE / (len * inner) * inner;
                let count = results.len().min(if batch > 0 { batch } else { inner - at % inner });
                let results = results.split_off_mut(..count).expect("in range");
                if batch > 0 {
                    visit(&mut state, whole(at, count), results);
                } else {
                    self.tiles(at, count).for_each(|tile| visit(&mut state, tile, results));
                }
                at += count;
            }
        });
        out
    }

    /// The tiles of the `width` results from `at` on, which are of one block.
    fn tiles(&self, at: usize, width: usize) -> impl Iterator<Item = Tile> {
        let [_, len, inner] = self.sizes;
        let (matrix, block, column) =
            (at / inner / self.blocks, at / inner % self.blocks, at % inner);
        let (first, step) = (block * self.block_rows, self.tile_rows);
        let end = len.min(first + self.block_rows);
        (first..end).step_by(step).map(move |row| {
            let (start, height) = ((matrix * len + row) * inner + column, step.min(end - row));
            let (slot, is_first) = (matrix * inner + column, row == first);
            Tile { start, len: height * width, height, width, row, slot, is_first }
        })
    }
}

/// Calls `task(matrices, columns)` to cover `[outer, len, inner]`, for work that must go down each
/// column in order, at most `widest` columns at a time. Columns are independent, so the cut may
/// follow the number of threads.
pub(in crate::cpu) fn for_each_slab(
    [outer, len, inner]: [usize; 3],
    widest: usize,
    task: impl Fn(Range<usize>, Range<usize>) + Sync,
) {
    const NARROWEST: usize = 32;
    let batch = (TASK / (len * inner).max(1)).max(1);
    let (batches, is_large) = (outer.div_ceil(batch), is_worth_sharing(outer * len * inner / TASK));
    let parts = if is_large { rayon::current_num_threads().div_ceil(batches) } else { 1 };
    let width = inner.div_ceil(parts).next_multiple_of(NARROWEST).min(widest);
    let parts = inner.div_ceil(width.max(1));
    parallel::for_each(batches * parts, is_large, |i| {
        let (matrix, column) = (i / parts * batch, i % parts * width);
        task(matrix..outer.min(matrix + batch), column..inner.min(column + width));
    });
}
