//! Computing [`Term`]s.

use std::ops::Range;

use fearless_simd::Simd;

use super::reader::Reader;
use super::tiles::TILE;
use crate::cpu::isa::{Isa, inlined, vectorise};
use crate::cpu::staging::{RUN, Source, for_each_run};
use crate::cpu::vector::{Float, Vector, steps};
use crate::memory::Scratch;
use crate::{Array, DType, Term, Terms};

/// The partners of `terms`, unless they are not read or are the elements themselves.
#[inline]
pub(super) fn partners<T: Float>(isa: Isa, terms: Terms<'_>) -> Option<Source<'_, T>> {
    let Terms { term, x, y } = terms;
    (term != Term::Value && !x.is_same_view(y)).then(|| Source::new(isa, y, x.shape()))
}

/// The values of terms, a tile at a time.
pub(super) struct Evaluator<'a, T> {
    isa: Isa,
    term: Term,
    x: Reader<'a, T>,
    partners: Option<&'a Source<'a, T>>,
    /// `None` if the values are the elements.
    values: Option<Scratch<T>>,
}

impl<'a, T: Float> Evaluator<'a, T> {
    #[inline]
    pub fn new(isa: Isa, terms: Terms<'a>, partners: Option<&'a Source<'a, T>>) -> Self {
        let values = (terms.term != Term::Value).then(|| Scratch::new(TILE));
        Self { isa, term: terms.term, x: Reader::new(isa, terms.x, TILE), partners, values }
    }

    #[inline]
    pub fn read(&mut self, span: Range<usize>) -> &[T] {
        let (isa, x) = (self.isa, self.x.read(span.clone()));
        let Some(values) = &mut self.values else { return x };
        let out = &mut values[..x.len()];
        for ((start, x), out) in span.step_by(RUN).zip(x.chunks(RUN)).zip(out.chunks_mut(RUN)) {
            let out = out.as_mut_ptr();
            // SAFETY: the partners have the shape of the elements, and `out` is as long as the run.
            let y =
                self.partners.map_or(x.as_ptr(), |y| unsafe { y.read(isa, start, x.len(), out) });
            // SAFETY: all three are as long as the run.
            unsafe { evaluate(isa, self.term, Operands { x, y, factor: None, out }) };
        }
        out
    }
}

pub(super) fn store<T: Float>(terms: Terms, factor: Option<&Array>, dtype: DType) -> Array {
    let (isa, mut out) = (Isa::current(), Array::unfilled(terms.x.shape(), dtype));
    let inputs = [Some(terms.x), Some(terms.y), factor];
    for_each_run::<T>(&inputs[..2 + usize::from(factor.is_some())], &mut out, &|run| {
        let (y, factor) = (run.inputs[1], factor.map(|_| run.inputs[2]));
        // SAFETY: a run's pointers are valid for its length, and no input is the output.
        unsafe {
            let x = std::slice::from_raw_parts(run.inputs[0], run.len);
            evaluate(isa, terms.term, Operands { x, y, factor, out: run.out });
        }
    });
    out
}

/// `out` may be `y`.
#[derive(Clone, Copy)]
struct Operands<'a, T> {
    x: &'a [T],
    y: *const T,
    factor: Option<*const T>,
    out: *mut T,
}

/// # Safety
/// Each pointer must be valid for as many elements as `x` has.
unsafe fn evaluate<T: Float>(isa: Isa, term: Term, operands: Operands<T>) {
    macro_rules! with_loop {
        ($term:expr) => {
            // SAFETY: the caller's promise.
            vectorise!(isa, |simd| unsafe {
                operands.map(simd, inlined!(move |x, y| $term.value(x, y)))
            })
        };
    }
    // Only the optimiser drops the other variants' code from each loop below.
    if cfg!(unoptimised) {
        return with_loop!(term);
    }
    // Naming each variant again gives it a loop of its own.
    macro_rules! each {
        ($($Name:ident $(($p:ident))?),*) => { match term {$(
            Term::$Name $(($p))? => with_loop!(Term::$Name $(($p))?),
        )*}};
    }
    each!(
        Value,
        Magnitude,
        NonZero,
        Deviation,
        SquaredDeviation,
        Product,
        Quotient,
        Exponential,
        Match,
        Power(p),
        SignedPower(p)
    );
}

impl<T: Float> Operands<'_, T> {
    /// # Safety
    /// As for [`evaluate`].
    #[inline(always)]
    unsafe fn map<S: Simd>(
        self,
        simd: S,
        term: impl Fn(Vector<T, S>, Vector<T, S>) -> Vector<T, S>,
    ) {
        let Self { x, y, factor, out } = self;
        steps!(T, S, x.len(), |at, lanes| {
            // SAFETY: the caller's promise.
            unsafe {
                let x = Vector::load_first(simd, x.as_ptr().add(at), lanes);
                let mut value = term(x, Vector::load_first(simd, y.add(at), lanes));
                if let Some(factor) = factor {
                    value = value * Vector::load_first(simd, factor.add(at), lanes);
                }
                value.store_first(out.add(at), lanes);
            }
        });
    }
}
