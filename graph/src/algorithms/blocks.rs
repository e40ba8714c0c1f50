//! Sharing nodes among threads, in blocks that do not depend on how many threads there are.

use std::ops::Range;
use std::sync::Mutex;

use crate::{Graph, parallel};

/// Less work than this does not repay waking a thread.
pub(super) const PARALLEL_WORK: usize = 1 << 17;
const BLOCK_WORK: usize = 1 << 15;

/// The work of a pass over a graph.
pub(super) fn size(graph: &Graph) -> usize {
    graph.nodes() + graph.edges()
}

/// The result of `visit` on each block of `values` and its positions, in order. `work` is roughly
/// the number of steps in all.
pub(super) fn map_blocks_mut<T: Send, R: Send>(
    values: &mut [T],
    work: usize,
    visit: impl Fn(Range<u32>, &mut [T]) -> R + Sync,
) -> Vec<R> {
    visit_blocks(values, work, &visit)
}

type Visit<'a, T, R> = dyn Fn(Range<u32>, &mut [T]) -> R + Sync + 'a;

/// Compiled once for all the closures of a signature.
fn visit_blocks<T: Send, R: Send>(values: &mut [T], work: usize, visit: &Visit<T, R>) -> Vec<R> {
    if work < PARALLEL_WORK {
        return vec![visit(0..values.len() as u32, values)];
    }
    let length = values.len().div_ceil(work / BLOCK_WORK).max(1);
    parallel::map(values.chunks_mut(length).enumerate().collect(), &|(index, block)| {
        let first = (index * length) as u32;
        visit(first..first + block.len() as u32, block)
    })
}

/// The result of `visit` on each block of a graph's nodes, in order.
pub(super) fn map_blocks<R: Send>(graph: &Graph, visit: impl Fn(Range<u32>) -> R + Sync) -> Vec<R> {
    map_blocks_mut(&mut vec![(); graph.nodes()], size(graph), |nodes, _| visit(nodes))
}

/// Tables of zeros for blocks to borrow, so that a thread, and not a block, pays for making one.
pub(super) struct Tables<T> {
    length: usize,
    idle: Mutex<Vec<Vec<T>>>,
}

impl<T: Clone + Default> Tables<T> {
    pub fn new(length: usize) -> Self {
        Self { length, idle: Mutex::default() }
    }

    /// `work` must leave the table as it found it.
    pub fn lend<R>(&self, work: impl FnOnce(&mut [T]) -> R) -> R {
        let idle = || self.idle.lock().expect("nothing panics with the lock");
        let table = idle().pop();
        let mut table = table.unwrap_or_else(|| vec![T::default(); self.length]);
        let result = work(&mut table);
        idle().push(table);
        result
    }
}
