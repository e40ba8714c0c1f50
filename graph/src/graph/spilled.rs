//! Making a graph from more edges than fit in memory.
//!
//! The destinations are cut into ranges with about equally many edges. One pass deals the edges out
//! to those, and each range is then sorted in memory and appended to the result.

use std::ops::Range;

use backedge_autograd::DType;
use backedge_autograd::kernels::Array;
use backedge_autograd::sparse::Csr;
use rayon::prelude::*;

use super::Graph;
use super::batches::{EdgeBatch, Shape, groups};
use crate::Result;
use crate::store::Spill;

/// Destinations are counted in at most `1 << CELL_BITS` cells of neighbouring ones.
const CELL_BITS: u32 = 16;
/// Each group of edges has a piece for each range, so beyond this many, both grow instead.
const MOST_RANGES: usize = 1 << 10;

impl Graph {
    /// What [`Self::from_batches`] gives, with its arrays in temporary files.
    pub(crate) fn from_spilled(
        nodes: usize,
        batches: Vec<EdgeBatch>,
        is_weighted: bool,
        is_undirected: bool,
        spill: &Spill,
    ) -> Result<Self> {
        let whole = Shape::of(nodes, &batches, is_weighted, is_undirected);
        let ranges = Ranges::cut(&whole, &batches, spill.at_once);
        let pieces = ranges.deal(batches, spill)?;

        let [mut offsets, mut sources, mut weights] = [spill.tape()?, spill.tape()?, spill.tape()?];
        let mut edges = 0i64;
        offsets.append(&edges.to_ne_bytes())?;
        for (range, (rows, batches)) in ranges.rows.iter().zip(pieces).enumerate() {
            spill.report("sorting edges", range, ranges.rows.len());
            let (csr, values) = Shape { rows: rows.clone(), ..whole }.sort(batches)?;
            let ends = Vec::from_iter(csr.offsets()[1..].iter().map(|end| edges + end));
            offsets.append(bytemuck::cast_slice(&ends))?;
            sources.append(bytemuck::cast_slice(csr.indices()))?;
            weights.append(values.as_ref().map_or(&[], Array::as_bytes))?;
            edges += csr.entries() as i64;
        }
        let (offsets, sources) =
            (offsets.into_vector(DType::I64)?, sources.into_vector(DType::U32)?);
        let weights = whole.weights.map(|dtype| weights.into_vector(dtype)).transpose()?;
        Ok(Self::from_sorted(Csr::new(offsets, sources, nodes)?, weights, is_undirected))
    }
}

/// The destinations, cut into ranges.
struct Ranges {
    rows: Vec<Range<usize>>,
    /// A node's cell is `node >> shift`.
    shift: u32,
    of_cell: Vec<u32>,
    /// About how many edges a range has.
    share: usize,
    both_ways: bool,
}

impl Ranges {
    fn cut(whole: &Shape, batches: &[EdgeBatch], at_once: usize) -> Self {
        let Shape { nodes, both_ways, .. } = *whole;
        let shift = nodes.next_power_of_two().ilog2().saturating_sub(CELL_BITS);
        let count = |batches: &[EdgeBatch]| {
            let mut counts = vec![0usize; nodes.div_ceil(1 << shift)];
            for &[source, destination] in batches.iter().flat_map(EdgeBatch::pairs) {
                counts[(destination >> shift) as usize] += 1;
                if both_ways {
                    counts[(source >> shift) as usize] += 1;
                }
            }
            counts
        };
        let add = |a: Vec<usize>, b: Vec<usize>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let tasks = batches.par_chunks(batches.len() / rayon::current_num_threads() + 1);
        let counts = tasks.map(count).reduce(|| count(&[]), add);

        let share = at_once.max(counts.iter().sum::<usize>() / MOST_RANGES);
        let (mut rows, mut of_cell, mut held) = (Vec::<Range<usize>>::new(), Vec::new(), 0);
        for (cell, count) in counts.into_iter().enumerate() {
            let cell = cell << shift..nodes.min((cell + 1) << shift);
            held += count;
            match rows.last_mut() {
                Some(last) if held <= share => last.end = cell.end,
                _ => {
                    rows.push(cell);
                    held = count;
                }
            }
            of_cell.push(rows.len() as u32 - 1);
        }
        Self { rows, shift, of_cell, share, both_ways }
    }

    /// The edges that each range needs, in the order given. Each batch is let go once it is dealt.
    fn deal(&self, batches: Vec<EdgeBatch>, spill: &Spill) -> Result<Vec<Vec<EdgeBatch>>> {
        let mut pieces = Vec::from_iter(self.rows.iter().map(|_| Vec::new()));
        let (mut done, total) = (0, batches.iter().map(EdgeBatch::len).sum::<usize>());
        for group in groups(batches, self.share) {
            spill.report("grouping edges", done, total);
            done += group.iter().map(EdgeBatch::len).sum::<usize>();
            let (mut dealt, ends) = self.order(&group);
            spill.park(dealt.arrays().into())?;
            for (pieces, (&start, &end)) in
                pieces.iter_mut().zip([0].iter().chain(&ends).zip(&ends))
            {
                pieces.extend((start < end).then(|| dealt.part(start..end)));
            }
        }
        Ok(pieces)
    }

    /// The edges of `group` by their ranges, and where each range's end.
    fn order(&self, group: &[EdgeBatch]) -> (EdgeBatch, Vec<usize>) {
        let mut cursors = vec![0; self.rows.len()];
        for &pair in group.iter().flat_map(EdgeBatch::pairs) {
            self.for_each_of(pair, |range| cursors[range] += 1);
        }
        let total = cursors.iter_mut().fold(0, |start, at| start + std::mem::replace(at, start));
        let mut ends = Array::unfilled(&[2 * total], DType::U32);
        let is_weighted = group.iter().any(|batch| !batch.weights.is_empty());
        let mut weights = vec![0.0; if is_weighted { total } else { 0 }];
        let slots = ends.as_mut_slice::<u32>().as_chunks_mut().0;
        for batch in group {
            let given = batch.weights.cast(DType::F64);
            let given: &[f64] = given.as_slice();
            for (edge, &pair) in batch.pairs().iter().enumerate() {
                self.for_each_of(pair, |range| {
                    slots[cursors[range]] = pair;
                    if is_weighted {
                        weights[cursors[range]] = given[edge];
                    }
                    cursors[range] += 1;
                });
            }
        }
        (EdgeBatch::new(ends, &weights), cursors)
    }

    /// Visits the one or two ranges in which an edge ends.
    #[inline]
    fn for_each_of(&self, [source, destination]: [u32; 2], mut visit: impl FnMut(usize)) {
        let range = |node: u32| self.of_cell[(node >> self.shift) as usize] as usize;
        visit(range(destination));
        if self.both_ways && range(source) != range(destination) {
            visit(range(source));
        }
    }
}
