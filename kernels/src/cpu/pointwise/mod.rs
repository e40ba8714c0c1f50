//! The formulas, instantiated on SIMD vectors.

mod integers;

use backedge_formulas::unary::Reads;
use backedge_formulas::{Arithmetic, binary, unary};
use fearless_simd::Simd;

use self::integers::on_integers;
use super::isa::{Isa, inlined_local, vectorise};
use super::parallel::Disjoint;
use super::random::{MaskBits, blank_mask};
use super::staging::{self, Grid, Run, Stage, for_each_grid, for_each_run};
use super::vector::{Float, Pair, Vector, steps};
use super::{Cpu, with_float};
use crate::dtype::with_element;
use crate::layout::Layout;
use crate::pointwise::{Pointwise, PointwiseKernels};
use crate::{Array, DType, Element, Mask, Side, Unary};

/// A closure as [`map`] takes it.
macro_rules! formula {
    ($closure:expr) => {
        cfg_select! {
            unoptimised => &$closure,
            _ => $crate::cpu::isa::inlined!($closure),
        }
    };
}

impl PointwiseKernels for Cpu {
    fn pointwise(&self, op: &Pointwise, inputs: &[Option<&Array>], out: &mut Array) {
        let operand = inputs[inputs.len() - 1].unwrap_or(out).dtype();
        match (op, operand) {
            (Pointwise::Copy, _) => {
                let x = inputs[0].expect("a copy has storage of its own");
                with_element!(out.dtype(), |T| staging::copy::<T>(x, out))
            }
            (&Pointwise::Band { lowest, highest }, DType::Bool) => {
                band::<u8>([lowest, highest], inputs, out)
            }
            (&Pointwise::Band { lowest, highest }, _) => {
                with_element!(operand, |T| band::<T>([lowest, highest], inputs, out))
            }
            (_, DType::F64) => on_floats::<f64>(op, inputs, out),
            (_, DType::F32 | DType::F16 | DType::BF16) => on_floats::<f32>(op, inputs, out),
            (_, DType::Bool | DType::U8) => on_integers::<u8>(*op, inputs, out),
            (_, DType::I32) => on_integers::<i32>(*op, inputs, out),
            (_, DType::U32 | DType::I64) => on_integers::<i64>(*op, inputs, out),
        }
    }

    fn unary_with_signs(
        &self,
        op: Unary,
        kept: Option<(&Mask, f64)>,
        x: Option<&Array>,
        out: &mut Array,
    ) -> Mask {
        with_float!(out, |T| unary_with_signs::<T>(op, kept, x, out))
    }

    fn overwrite(&self, out: &mut Array, places: &Layout, values: &Array) {
        // SAFETY: both callers make the places from `out`, one for each value and none twice.
        with_element!(out.dtype(), |T| unsafe { staging::overwrite::<T>(out, places, values) })
    }
}

fn band<T: Element>(diagonals: [isize; 2], inputs: &[Option<&Array>], out: &mut Array) {
    let &[.., rows, columns] = out.shape() else { unreachable!("checked") };
    if out.is_empty() {
        return;
    }
    for_each_run::<T>(inputs, out, &|run| {
        let (mut row, mut column) = (run.start / columns % rows, run.start % columns);
        let mut done = 0;
        while done < run.len {
            let count = (columns - column).min(run.len - done);
            let place = |diagonal: isize, past: isize| {
                let place = diagonal.saturating_add(row as isize - column as isize + past);
                place.clamp(0, count as isize) as usize
            };
            let first = place(diagonals[0], 0);
            let end = place(diagonals[1], 1).max(first);
            // SAFETY: a run's pointers are valid for its length, and zero bytes are a zero.
            unsafe {
                let (from, to) = (run.inputs[0].add(done), run.out.add(done));
                to.write_bytes(0, first);
                to.add(first).copy_from(from.add(first), end - first);
                to.add(end).write_bytes(0, count - end);
            }
            (row, column, done) = (if row + 1 < rows { row + 1 } else { 0 }, 0, done + count);
        }
    });
}

#[inline(never)]
fn on_floats<T: Float>(op: &Pointwise, inputs: &[Option<&Array>], out: &mut Array) {
    let isa = Isa::current();
    for_each_grid::<T>(inputs, out, &|grid: &Grid<T>| match *op {
        Pointwise::Unary(op) => op.visit(Value(isa, grid)),
        Pointwise::UnaryGradient(op) => op.visit(Gradient(isa, grid, Side::Left)),
        Pointwise::Binary(op) => op.visit(Value(isa, grid)),
        Pointwise::BinaryGradient(op, side) => op.visit(Gradient(isa, grid, side)),
        Pointwise::Compare(relation) => {
            vectorise!(isa, |simd| map(simd, grid, formula!(|_, [a, b]| relation.value(a, b))))
        }
        Pointwise::Select => vectorise!(isa, |simd| {
            map(simd, grid, formula!(|_, [holds, yes, no]| holds.if_positive(yes, no)))
        }),
        Pointwise::ScaleByMask { mask, set, clear } => scale_by_mask(isa, grid, mask, [set, clear]),
        Pointwise::AddProduct => {
            vectorise!(isa, |simd| map(simd, grid, formula!(|_, [sum, a, b]| sum + a * b)))
        }
        Pointwise::Lerp => vectorise!(isa, |simd| {
            map(simd, grid, formula!(|_, [start, end, weight]| binary::lerp(start, end, weight)))
        }),
        Pointwise::Copy | Pointwise::Band { .. } => unreachable!("these keep their type"),
    });
}

fn scale_by_mask<T: Float>(isa: Isa, grid: &Grid<T>, mask: &Mask, [set, clear]: [f64; 2]) {
    let bits = MaskBits::new(mask);
    vectorise!(isa, |simd| map(
        simd,
        grid,
        formula!(move |at, [x]| {
            let cleared = if clear == 0.0 { x.constant(0.0) } else { x.times(clear) };
            x.times(set).blend(bits.from(at), cleared)
        })
    ))
}

fn unary_with_signs<T: Float>(
    op: Unary,
    kept: Option<(&Mask, f64)>,
    x: Option<&Array>,
    out: &mut Array,
) -> Mask {
    let (isa, mut mask) = (Isa::current(), blank_mask(out.len()));
    let words = Disjoint::new(mask.words.as_mut_slice::<u32>());
    for_each_run::<T>(&[x], out, &|run| {
        // SAFETY: runs start at multiples of 32 and do not overlap.
        let words = unsafe { words.range(run.start / 32..(run.start + run.len).div_ceil(32)) };
        let mut stage = Stage::<T>::EMPTY;
        let mut tested = run.inputs[0];
        if op.reads() == Reads::Gate {
            let out = stage.start();
            op.visit(Gate(isa, &Grid::from(&Run { out, ..*run })));
            tested = out;
        }
        // SAFETY: both are valid for the run's length, and not written until this borrow ends.
        let x = unsafe { std::slice::from_raw_parts(tested, run.len) };
        vectorise!(isa, |simd| signs(simd, x, words));
        op.visit(Value(isa, &run.into()));
        if let Some((kept, factor)) = kept {
            let values = Run { inputs: [run.out.cast_const(); 3], ..*run };
            scale_by_mask(isa, &Grid::from(&values), kept, [factor, 0.0]);
            let kept = &kept.words.as_slice::<u32>()[run.start / 32..];
            words.iter_mut().zip(kept).for_each(|(word, kept)| *word &= kept);
        }
    });
    mask
}

pub(crate) fn unary_slope(op: Unary, read: f64) -> f64 {
    let mut slope = 0.0;
    let inputs = [&1.0, &read, &read].map(std::ptr::from_ref);
    let run = Run { start: 0, len: 1, inputs, out: &raw mut slope };
    op.visit(Gradient(Isa::current().fitting(size_of::<f64>()), &Grid::from(&run), Side::Left));
    slope
}

#[inline(always)]
fn signs<T: Float, S: Simd>(simd: S, x: &[T], words: &mut [u32]) {
    let word = inlined_local!(|x: &[T]| {
        let mut bits = 0;
        steps!(T, S, x.len(), |at, lanes| {
            bits |= Vector::read(simd, x, at, lanes).positive_bits() << at;
        });
        bits as u32
    });
    let (whole, rest) = x.as_chunks::<32>();
    for (slot, x) in words.iter_mut().zip(whole) {
        *slot = word(x);
    }
    if let Some(slot) = words.get_mut(whole.len()) {
        *slot = word(rest);
    }
}

/// Stores `value(position, inputs)` for each pair of vectors of the grid.
///
/// Unlike [`steps`] it has one copy of its body, for this is compiled about a thousand times. An
/// unoptimised build shares one loop among the formulas.
#[cfg_attr(not(unoptimised), inline(always))]
fn map<T: Float, S: Simd, const N: usize>(
    simd: S,
    grid: &Grid<T>,
    #[cfg(not(unoptimised))] value: impl Fn(usize, [Pair<T, S>; N]) -> Pair<T, S>,
    #[cfg(unoptimised)] value: &dyn Fn(usize, [Pair<T, S>; N]) -> Pair<T, S>,
) {
    let Grid { first: Run { mut start, len, mut inputs, mut out }, mut rows, row_steps, masks } =
        *grid;
    let (lanes, mut operands, mut at) = (Pair::<T, S>::LANES, [Pair::zero(simd); N], 0);
    // SAFETY: a grid's pointers are valid for its rows.
    unsafe {
        while at < len {
            for i in 0..N {
                operands[i] =
                    Pair::load_up_to(simd, inputs[i].add(at & masks[i]), masks[i], len - at);
            }
            loop {
                let result = value(start + at, operands);
                if at + 2 * lanes > len {
                    result.store_up_to(out.add(at), len - at);
                    break;
                }
                result.store_up_to(out.add(at), lanes);
                at += lanes;
                for i in 0..N {
                    operands[i] = Pair::load(simd, inputs[i].add(at & masks[i]), masks[i]);
                }
            }
            at += lanes;
            if at >= len && rows > 1 {
                (at, rows, start, out) = (0, rows - 1, start + len, out.add(len));
                for i in 0..N {
                    inputs[i] = inputs[i].wrapping_add(row_steps[i]);
                }
            }
        }
    }
}

struct Value<'a, T>(Isa, &'a Grid<T>);

/// The slope of a function that [reads](Reads::Gate) only that.
struct Gate<'a, T>(Isa, &'a Grid<T>);

impl<T: Float> unary::Visitor for Gate<'_, T> {
    type Output = ();

    fn visit<F: unary::Formula>(self, formula: F) {
        if const { matches!(F::READS, Reads::Gate) } {
            vectorise!(self.0, |simd| map(simd, self.1, formula!(move |_, [x]| formula.slope(x))));
        }
    }
}

/// A unary function has only a left operand.
struct Gradient<'a, T>(Isa, &'a Grid<T>, Side);

impl<T: Float> unary::Visitor for Value<'_, T> {
    type Output = ();

    fn visit<F: unary::Formula>(self, formula: F) {
        vectorise!(self.0, |simd| map(simd, self.1, formula!(move |_, [x]| formula.value(x))));
    }
}

impl<T: Float> unary::Visitor for Gradient<'_, T> {
    type Output = ();

    fn visit<F: unary::Formula>(self, formula: F) {
        vectorise!(self.0, |simd| {
            map(simd, self.1, formula!(move |_, [g, read]| g * formula.slope(read)))
        });
    }
}

impl<T: Float> binary::Visitor for Value<'_, T> {
    type Output = ();

    fn visit<F: binary::Formula>(self, formula: F) {
        vectorise!(self.0, |simd| map(
            simd,
            self.1,
            formula!(move |_, [a, b]| formula.value(a, b))
        ));
    }
}

impl<T: Float> binary::Visitor for Gradient<'_, T> {
    type Output = ();

    fn visit<F: binary::Formula>(self, formula: F) {
        let Self(isa, grid, side) = self;
        vectorise!(isa, |simd| {
            map(simd, grid, formula!(move |_, [g, a, b]| formula.chain(side, g, a, b)))
        });
    }
}
