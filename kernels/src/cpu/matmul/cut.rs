//! Cuts a matrix product into tasks.
//!
//! Graph networks multiply a tall matrix by a small weight, and get the weight's gradient from two
//! tall matrices. The first is cut by rows. The second has too small a result for that, so it is
//! cut along the sum, and the partial products are added in order. A wide result is cut by columns
//! too. Small products of a batch share a task.

use super::skipping;
use crate::InstructionSet;
use crate::cpu::microkernel::{Method, TRANSPOSED_DEPTH};
use crate::cpu::parallel::is_worth_sharing;

/// Multiply-adds that are worth a task of their own.
const TASK_WORK: usize = 1 << 18;
const ENOUGH_TASKS: usize = 64;
/// A multiple of every microkernel's height.
const ROW_UNIT: usize = 24;
/// No tile's panel is wider, and a block's panels are together no wider than its next multiple.
const COLUMN_UNIT: usize = 64;
/// With no more rows than this, packing the right operand would cost as much as the product.
const FEW_ROWS: usize = 2 * ROW_UNIT;
/// About the most rows of a block that packs its share of a wide right operand.
const TALL_ROWS: usize = 1024;
/// The largest side of a block of a weight's gradient, which copies both operands as it goes.
const LONG_SUM_SIDE: usize = 384;

/// How the tasks get at the right operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    None,
    ByEachTask,
    Once,
}

/// The share of one task.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    /// Into how many parts the sum is cut.
    pub splits: usize,
    pub packing: Packing,
    pub is_worth_sharing: bool,
}

impl Cut {
    /// For `count` products whose operands are or are not `transposed`.
    pub fn new(
        count: usize,
        [rows, depth, columns]: [usize; 3],
        transposed: [bool; 2],
        method: Method,
    ) -> Self {
        let skips = method == Method::Skipping;
        let streams_right = rows <= FEW_ROWS && !transposed[1];
        let block_columns = block_columns([rows, depth, columns], transposed, skips);
        let across = count * columns.div_ceil(block_columns);

        // Every column of a partly filled vector costs as much as a full one, and every result as
        // much as a few steps of its sum.
        let width = columns.next_multiple_of(16);
        let steps = if columns == 1 { depth } else { depth + 8 };
        let row_work = (steps * width.min(block_columns)).max(1);
        let block_rows = match (columns, transposed[0]) {
            (1, true) => (TASK_WORK / row_work).max(2048),
            (1, false) => (TASK_WORK / row_work).max(1).next_multiple_of(4),
            (_, true) if depth > 2 * TRANSPOSED_DEPTH => {
                rows.div_ceil(rows.div_ceil(LONG_SUM_SIDE).max(1)).max(1).next_multiple_of(ROW_UNIT)
            }
            _ => {
                // A task must fetch its part of the right operand, and in a batch pack it too.
                let fewest =
                    if count > 1 || rows <= FEW_ROWS { 4 * ROW_UNIT } else { row_work >> 11 };
                let worthwhile =
                    (TASK_WORK / row_work).clamp(fewest.clamp(1, 8 * ROW_UNIT), 1 << 14);
                let even = (rows * across / ENOUGH_TASKS).min(64 * ROW_UNIT);
                even.max(worthwhile).next_multiple_of(if skips { skipping::ROWS } else { ROW_UNIT })
            }
        };
        let down = rows.div_ceil(block_rows);

        let block_work = rows.min(block_rows).saturating_mul(row_work);
        // Partial results must stay small beside the operands.
        let affordable = depth * (rows + columns) / (8 * rows * columns).max(1);
        let worthwhile =
            (block_work / TASK_WORK).min(depth / 256).min(affordable.max(depth / 1024));
        let blocks = (down * across).max(1);
        let splits =
            if blocks < ENOUGH_TASKS / 4 { worthwhile.min(ENOUGH_TASKS / blocks) } else { 1 };
        let is_wide = count == 1 && across >= 4 && splits <= 1 && !transposed[0] && !skips;
        let tall =
            is_wide.then(|| tall_blocks(rows, across)).flatten().filter(|&it| it > block_rows);
        // A packed copy that leaves the cache pays only if it is read many times.
        let readers = if depth * width <= 1 << 22 { 2 } else { 8 };
        Self {
            matrices: if down == 1 { (TASK_WORK / block_work.max(1024)).max(1) } else { 1 },
            rows: tall.unwrap_or(block_rows),
            columns: block_columns,
            splits: splits.max(1),
            packing: match () {
                () if streams_right || columns == 1 => Packing::None,
                () if count == 1 && down >= readers && tall.is_none() => Packing::Once,
                () => Packing::ByEachTask,
            },
            is_worth_sharing: is_worth_sharing(
                (count * rows * width).saturating_mul(steps) / TASK_WORK,
            ),
        }
    }
}

fn block_columns([rows, depth, columns]: [usize; 3], transposed: [bool; 2], skips: bool) -> usize {
    let narrowest = match () {
        () if transposed[0] => LONG_SUM_SIDE,
        // Its tiles are small, and need deep steps of the sum to repay loading and storing them.
        () if InstructionSet::current() == InstructionSet::Avx2 && !skips => 128,
        () => 256,
    };
    // Wide blocks make long runs of what they write, or of what they read in place. With few
    // rows, only a long sum then gives enough tasks.
    let widest = match (rows <= FEW_ROWS, transposed[1]) {
        (true, false) if depth > 1024 => 1024,
        (true, false) => (columns / 4).clamp(narrowest, 1024),
        (true, true) if depth > 256 => COLUMN_UNIT,
        _ => ((1 << 16) / depth.max(1)).clamp(narrowest, 2048),
    };
    let across = columns.div_ceil(widest).max(1);
    let column_unit = if skips { skipping::MOST_COLUMNS } else { COLUMN_UNIT };
    columns.div_ceil(across).max(1).next_multiple_of(column_unit)
}

/// The rows of blocks that pack their own panels, and so keep them in cache, if there can be enough
/// such blocks without much repeated packing. The cut of the rows changes no rounding, so it may
/// follow the number of threads.
fn tall_blocks(rows: usize, across: usize) -> Option<usize> {
    let shared = (4 * rayon::current_num_threads()).div_ceil(across);
    let down = shared.max(rows.div_ceil(TALL_ROWS));
    let tall = rows.div_ceil(down).next_multiple_of(ROW_UNIT);
    (down <= 2 || 2 * tall >= TALL_ROWS).then_some(tall)
}
