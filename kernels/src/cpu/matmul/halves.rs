//! Products of f16 and bf16 matrices, whose sums are f32 and rounded once.
//!
//! The operands are widened, or [paired](pairs). Tall ones go a block at a time, so that those
//! copies and the f32 results stay in cache.

use super::{TINY, pairs, skipping, total, transposed};
use crate::cpu::isa::Isa;
use crate::cpu::microkernel::Matrix;
use crate::cpu::parallel;
use crate::cpu::staging::transfer;
use crate::{Array, DType, InstructionSet};

/// The elements that one block reads and writes, unless that leaves it too few rows.
const BLOCK_ELEMENTS: usize = 1 << 17;
/// Each block packs its right operand again, or adds to a whole result. With a larger one than this
/// the arithmetic dwarfs the copies anyway.
const LARGEST_SMALL_MATRIX: usize = 1 << 18;
const FEWEST_BLOCKS: usize = 8;
const MOST_SPLITS: usize = 32;

pub(super) fn matmul(a: &Array, b: &Array, addend: Option<Array>, shape: &[usize]) -> Array {
    let (&[.., depth], &[.., rows, columns]) = (a.shape(), shape) else { unreachable!() };
    let is_paired = a.dtype() == DType::BF16 && fills_tiles(depth, shape) && pairs::is_available();
    let product = Product { is_paired, set: InstructionSet::current() };
    // The length of a block along the tall side, if the other two are small enough.
    let block = |tall: usize, [m, n]: [usize; 2]| {
        let len = (BLOCK_ELEMENTS / (m + n).max(1)).max(192).next_multiple_of(48);
        let gains = shape.len() == 2 && (1..=LARGEST_SMALL_MATRIX).contains(&(m * n));
        // The last block must fill tiles too.
        let leaves_no_sliver = |len: &usize| !(1..=2 * TINY).contains(&(tall % len));
        (len..=tall / FEWEST_BLOCKS).step_by(48).find(leaves_no_sliver).filter(|_| gains)
    };
    let wide = match (block(rows, [depth, columns]), block(depth, [rows, columns])) {
        (Some(len), _) => return product.by_rows(a, b, addend, len),
        (_, Some(len)) if !is_paired && prefers_right(a, b, len) => {
            let addend = addend.map(|x| x.expand(shape).t());
            product.along_the_sum(&b.t(), &a.t(), addend, len).t()
        }
        (_, Some(len)) => product.along_the_sum(a, b, addend, len),
        _ => product.multiply(a, &product.right(b), addend, shape),
    };
    wide.cast(a.dtype())
}

/// [`skipping::prefers_right`], judged once from a block of `len` steps: the blocks add to one sum,
/// and so cannot each transpose it.
fn prefers_right(a: &Array, b: &Array, len: usize) -> bool {
    let (first, sizes) = ((b.shape()[0] - len) / 2, [a.shape()[0], len, b.shape()[1]]);
    let [a, b] = [a.narrow(1, first, len), b.narrow(0, first, len)].map(|x| widened(&x));
    skipping::prefers_right::<f32>(Matrix::of(&a), Matrix::of(&b), sizes)
}

/// Only the tiles multiply pairs: the kernels for a vector or a tiny product would take them for f32.
fn fills_tiles(depth: usize, shape: &[usize]) -> bool {
    let &[.., rows, columns] = shape else { unreachable!() };
    rows.min(columns) > 1 && depth > 2 * TINY && !shape.contains(&0)
}

#[derive(Clone, Copy)]
struct Product {
    is_paired: bool,
    /// The caller's, for its tasks.
    set: InstructionSet,
}

impl Product {
    fn by_rows(self, a: &Array, b: &Array, addend: Option<Array>, len: usize) -> Array {
        let (shape, dtype) = ([a.shape()[0], b.shape()[1]], a.dtype());
        let (b, addend) = (self.right(b).contiguous(), addend.map(|x| x.expand(&shape)));
        let (mut out, row_bytes) = (Array::unfilled(&shape, dtype), shape[1] * dtype.size());
        parallel::for_each_chunk(out.bytes_mut(), len * row_bytes, |start, out| {
            let rows = out.len() / row_bytes;
            let block = |x: &Array| x.narrow(0, start / row_bytes, rows);
            self.set.limit(|| {
                // A bias stays one row.
                let addend = addend.as_ref().map(|x| match x.strides()[0] {
                    0 => x.narrow(0, 0, 1),
                    _ => block(x),
                });
                let wide = self.multiply(&block(a), &b, addend, &[rows, shape[1]]).contiguous();
                transfer(Isa::current(), (DType::F32, wide.as_bytes()), (dtype, out));
            });
        });
        out
    }

    fn along_the_sum(self, a: &Array, b: &Array, addend: Option<Array>, len: usize) -> Array {
        let (shape, depth) = ([a.shape()[0], b.shape()[1]], b.shape()[0]);
        let blocks = depth.div_ceil(len);
        let splits = blocks.min(MOST_SPLITS);
        let mut partials = Array::unfilled(&[splits, shape[0], shape[1]], DType::F32);
        parallel::for_each_chunk(
            partials.as_mut_slice::<f32>(),
            shape[0] * shape[1],
            |start, out| {
                let split = start / out.len();
                let add_block = |sum, block: usize| {
                    let (first, len) = (block * len, len.min(depth - block * len));
                    let b = self.right(&b.narrow(0, first, len));
                    Some(self.multiply(&a.narrow(1, first, len), &b, sum, &shape))
                };
                let own = split * blocks / splits..(split + 1) * blocks / splits;
                let sum =
                    self.set.limit(|| own.fold(None, add_block)).expect("each split has a block");
                out.copy_from_slice(sum.contiguous().as_slice());
            },
        );
        total(&partials, addend.map(|x| x.cast(DType::F32)), &shape)
    }

    /// The f32 product with a [right](Self::right) operand.
    fn multiply(self, a: &Array, b: &Array, addend: Option<Array>, shape: &[usize]) -> Array {
        assert!(!self.is_paired || fills_tiles(a.shape()[a.shape().len() - 1], shape));
        let a = if self.is_paired { pairs::paired(a) } else { widened(a) };
        super::matmul::<f32>([a, b.clone()], self.is_paired, addend, shape)
    }

    fn right(self, b: &Array) -> Array {
        if self.is_paired { transposed(pairs::paired(&transposed(b.clone()))) } else { widened(b) }
    }
}

/// `x` in f32. A copy of a transposed matrix is transposed too.
fn widened(x: &Array) -> Array {
    match x.strides()[x.shape().len() - 2] {
        1 => transposed(transposed(x.clone()).cast(DType::F32)),
        _ => x.cast(DType::F32),
    }
}
