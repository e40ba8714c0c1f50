//! Dense products, and the values of sparse ones.

mod column;
mod cross;
mod cut;
mod halves;
pub(super) mod lookahead;
mod outer;
pub(super) mod pack;
pub(super) mod pairs;
pub(super) mod skipping;
mod sparse;
mod tiny;

use std::ops::Range;

use cut::{Cut, Packing};
use fearless_simd::Simd;
use outer::outer;
use pack::{Panels, panel_vectors};
use tiny::TINY;

use super::addend::{Onto, with_output};
use super::isa::{Isa, vectorise};
use super::microkernel::{Block, Matrix, Method, Right};
use super::parallel::{self, Disjoint};
use super::vector::{Float, Vector};
use super::{Cpu, accumulate, dense, with_float};
use crate::matmul::MatmulKernels;
use crate::memory::Scratch;
use crate::sparse::{Csr, Role, SparseProduct};
use crate::{Array, Binary, DType, Dims, Reduction};

impl MatmulKernels for Cpu {
    fn matmul(&self, a: &Array, b: &Array, addend: Option<Array>, shape: &[usize]) -> Array {
        let (&[.., depth], &[.., columns]) = (a.shape(), shape) else { unreachable!() };
        if depth == 1 && columns >= LONG_ROW && addend.is_none() {
            return outer(a, b, shape);
        }
        match a.dtype() {
            DType::F16 | DType::BF16 => halves::matmul(a, b, addend, shape),
            _ => with_float!(a, |T| matmul::<T>([a, b].map(Array::clone), false, addend, shape)),
        }
    }

    fn cross(&self, a: &Array, b: &Array) -> Array {
        accumulate!(a, |T| cross::cross::<T>(&dense(a), &dense(b)))
    }

    fn to_dense(&self, csr: &Csr, values: &Array, addend: Option<Array>) -> Array {
        accumulate!(values, |T| sparse::to_dense::<T>(csr, dense(values).as_slice(), addend))
    }

    fn sparse_product(&self, product: &SparseProduct, wanted: Role, known: [&Array; 2]) -> Array {
        accumulate!(known[0], |T| sparse::values::<T>(product, wanted, &known.map(dense)))
    }
}

/// From this width on, an outer product needs no tiles.
const LONG_ROW: usize = 256;

/// With `is_paired`, the operands are [`pairs`].
fn matmul<T: Float>(
    [a, b]: [Array; 2],
    is_paired: bool,
    addend: Option<Array>,
    shape: &[usize],
) -> Array {
    let [ref batch @ .., rows, columns] = *shape else { unreachable!() };
    let addend = addend.map(|addend| addend.cast(T::DTYPE).expand(shape));
    let (depth, count) = (a.shape()[a.shape().len() - 1], batch.iter().product());
    let (left, right) = (Matrix::<T>::of(&a), Matrix::<T>::of(&b));
    let may_skip = count == 1 && !is_paired;
    let sizes = [rows, depth, columns];
    // Only a small result, such as a weight's gradient, is cheap to transpose. An addend
    // would lose its storage.
    let skips_more_on_the_right = may_skip
        && depth > rows.max(columns)
        && addend.is_none()
        && skipping::prefers_right(left, right, sizes);
    if (rows == 1 && columns > 1) || skips_more_on_the_right {
        let (addend, shape) = (addend.map(transposed), [batch, &[columns, rows]].concat());
        let product = matmul::<T>([b, a].map(transposed), is_paired, addend, &shape);
        return transposed(product).contiguous();
    }
    let method = match () {
        () if is_paired => Method::Paired,
        () if may_skip && skipping::cost(left, sizes) < 1.0 => Method::Skipping,
        () => Method::Plain,
    };
    // The tiles take any strides, but waste each cache line on large ones.
    let gap = left.row_stride.min(left.column_stride);
    let is_scattered = !left.streams() && (columns == 1 || gap > 4);
    let b_has_gaps = right.row_stride != 1;
    let a = if is_scattered { a.contiguous() } else { a };
    let is_transposed = [&a, &b].map(|x| Matrix::<T>::of(x).is_transposed());
    let b = if columns == 1 && !is_transposed[0] && b_has_gaps { b.contiguous() } else { b };
    let cut = Cut::new(count, sizes, is_transposed, method);

    let (a, b) = (Stack::new(&a, batch), Stack::new(&b, batch));
    let product = Product { a, b, count, rows, depth, columns, cut, method };
    let run = |out: &mut [T], onto: Onto<T>| product.run(out, onto);
    if cut.splits == 1 {
        let tall = [count * rows, columns];
        return with_output(tall, addend.map(|addend| addend.reshape(&tall)), run).reshape(shape);
    }
    let partials = with_output([cut.splits, count * rows * columns], None, run);
    total(&partials, addend, shape)
}

/// The sum of the partial products along the first axis, and the addend.
fn total(partials: &Array, addend: Option<Array>, shape: &[usize]) -> Array {
    let sum = crate::reduce(Reduction::Sum, partials, &[0]).reshape(shape);
    match addend {
        Some(addend) => crate::binary(Binary::Add, addend, sum),
        None => sum,
    }
}

/// Takes `x` by value, so that the result can be overwritten if `x` could.
fn transposed(x: Array) -> Array {
    let mut axes: Dims = (0..x.shape().len()).collect();
    axes.swap(x.shape().len() - 2, x.shape().len() - 1);
    x.permute(&axes)
}

/// The matrices of an operand, broadcast to the whole batch.
struct Stack<'a, T> {
    first: Matrix<'a, T>,
    /// The batch's sizes and strides.
    axes: [Dims; 2],
}

impl<'a, T: Float> Stack<'a, T> {
    fn new(x: &'a Array, batch: &[usize]) -> Self {
        let mut axes = [Dims::new(), Dims::new()];
        if !batch.is_empty() {
            let shape = [batch, &x.shape()[x.shape().len() - 2..]].concat();
            let mut layout = x.layout().expand(&shape).expect("checked");
            layout.shape.truncate(batch.len());
            layout.strides.truncate(batch.len());
            let merged = layout.merged();
            axes = [merged.shape, merged.strides];
        }
        Self { first: Matrix::of(x), axes }
    }

    /// One matrix, and how many lie at equal steps from it on.
    fn run_from(&self, mut index: usize) -> (Matrix<'a, T>, usize) {
        let [sizes, strides] = &self.axes;
        let (Some(last), Some(&step)) = (sizes.last(), strides.last()) else {
            return (self.first, 1);
        };
        let (left, mut offset) = (last - index % last, 0);
        for (size, stride) in sizes.iter().zip(strides).rev() {
            (offset, index) = (offset + index % size * stride, index / size);
        }
        (self.first.skip(offset).with_step(step), left)
    }
}

struct Product<'a, T> {
    a: Stack<'a, T>,
    b: Stack<'a, T>,
    count: usize,
    rows: usize,
    depth: usize,
    columns: usize,
    cut: Cut,
    method: Method,
}

/// The `i`th run of `size` numbers in `0..len`.
fn piece(i: usize, size: usize, len: usize) -> Range<usize> {
    i * size..len.min((i + 1) * size)
}

impl<T: Float> Product<'_, T> {
    /// Fills one whole result in `out` for each split of the sum.
    fn run(&self, out: &mut [T], onto: Onto<T>) {
        let Self { count, cut, .. } = *self;
        assert!(out.len() == cut.splits * count * self.rows * self.columns);
        let (isa, out) = (Isa::current(), Disjoint::new(out));
        let (groups, down) = (count.div_ceil(cut.matrices), self.rows.div_ceil(cut.rows));
        let across = self.columns.div_ceil(cut.columns);
        let is_tiny =
            [self.rows, self.depth, self.columns].iter().all(|side| (1..=TINY).contains(side));
        let packed = (cut.packing == Packing::Once).then(|| self.pack(isa));
        parallel::for_each(cut.splits * groups * down * across, cut.is_worth_sharing, |task| {
            let split = task / (groups * down * across);
            let rows = piece(task / across % down, cut.rows, self.rows);
            let columns = piece(task % across, cut.columns, self.columns);
            let sum = split * self.depth / cut.splits..(split + 1) * self.depth / cut.splits;
            let right = match &packed {
                Some(packed) => Right::Packed {
                    panels: &packed[task % across * self.packed_block()..],
                    depth: self.depth,
                    first: sum.start,
                },
                None if cut.packing == Packing::None => Right::InPlace,
                None => Right::Unpacked,
            };
            let mut matrices = piece(task / (down * across) % groups, cut.matrices, count);
            while !matrices.is_empty() {
                let [(a, in_a), (b, in_b)] = [&self.a, &self.b].map(|x| x.run_from(matrices.start));
                let first_row = (split * count + matrices.start) * self.rows + rows.start;
                let block = Block {
                    a: a.from(rows.start, sum.start),
                    b: b.from(sum.start, columns.start),
                    rows: rows.len(),
                    depth: sum.len(),
                    columns: columns.len(),
                    onto: onto.skip(columns.start),
                    out: out.start().wrapping_add(first_row * self.columns + columns.start),
                    out_stride: self.columns,
                    method: self.method,
                };
                let run = matrices.len().min(in_a).min(in_b);
                matrices.start += run;
                // SAFETY: the blocks lie inside the operands and `out`, no other task writes them,
                // and `matmul` has copied the operands whose strides do not suit a single column.
                // A task with several matrices has all their rows.
                unsafe {
                    if is_tiny {
                        block.multiply_tiny(run);
                    } else if self.columns == 1 {
                        vectorise!(isa, |simd| block.multiply_column(simd, run));
                    } else {
                        block.multiply(isa, right, run);
                    }
                }
            }
        });
    }

    /// The room for the panels of one block of columns.
    fn packed_block(&self) -> usize {
        self.cut.columns * self.depth
    }

    /// The panels of the only right operand.
    fn pack(&self, isa: Isa) -> Scratch<T> {
        const TASK_ELEMENTS: usize = 1 << 14;
        let across = self.columns.div_ceil(self.cut.columns);
        let mut packed = Scratch::<T>::new(across * self.packed_block());
        let size = (TASK_ELEMENTS / self.cut.columns).next_multiple_of(16);
        let (down, slots) = (self.depth.div_ceil(size), Disjoint::new(&mut packed[..]));
        parallel::for_each_range(across * down, 1, |task| {
            let (block, steps) = (task.start / down, piece(task.start % down, size, self.depth));
            let start = slots.start().wrapping_add(block * self.packed_block());
            let columns = piece(block, self.cut.columns, self.columns);
            // SAFETY: these rows of this block's panels are inside `packed`, and this task's alone.
            vectorise!(isa, |simd| unsafe { self.pack_part(simd, steps, columns, start) });
        });
        packed
    }

    #[inline(always)]
    unsafe fn pack_part<S: Simd>(
        &self,
        simd: S,
        steps: Range<usize>,
        columns: Range<usize>,
        start: *mut T,
    ) {
        let vectors = panel_vectors::<T, S>(columns.len(), self.method);
        let width = vectors * Vector::<T, S>::LANES;
        assert!(columns.len().next_multiple_of(width) <= self.cut.columns);
        let start = start.wrapping_add(steps.start * width);
        let b = self.b.first.from(steps.start, columns.start);
        // SAFETY: the caller's promise.
        unsafe {
            Panels { start, vectors, depth: self.depth }.pack(simd, b, steps.len(), columns.len())
        }
    }
}
