//! Linear systems and inverses.

use backedge_kernels::linalg::Solver;
use backedge_kernels::{Array, DType, matmul_shape};

use super::LinalgError;
use super::rule::{identity, square, undefined};
use crate::Tensor;
use crate::ops::product::summed_product;
use crate::rules::{Inputs, Kept, Op, Sink, apply, sum_of};

/// One half of a square matrix, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Triangle {
    Lower,
    Upper,
}

impl Triangle {
    fn of(self, x: Tensor) -> Tensor {
        if self == Self::Upper { x.triu(0) } else { x.tril(0) }
    }

    fn other(self) -> Self {
        if self == Self::Upper { Self::Lower } else { Self::Upper }
    }
}

/// The `x` for which `a.matmul(x)` is `b`: a vector, or matrices whose batch broadcasts with that
/// of `a`. A matrix is singular if elimination meets an exact zero; one that is nearly so gives a
/// large `x`, and [`lstsq`](super::lstsq) a modest one.
#[track_caller]
pub fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor, LinalgError> {
    let (wide, right) = (square("solve", a), right_side("solve", a, b));
    Ok(like_right_side(System::new(&wide, None)?.regular()?.divide(&wide, right), b))
}

/// [`solve`] with one triangle of `a`, by substitution. The rest of `a` is ignored.
#[track_caller]
pub fn solve_triangular(a: &Tensor, b: &Tensor, triangle: Triangle) -> Result<Tensor, LinalgError> {
    let (wide, right) = (square("solve_triangular", a), right_side("solve_triangular", a, b));
    Ok(like_right_side(System::new(&wide, Some(triangle))?.regular()?.divide(&wide, right), b))
}

/// The inverse. To multiply by it, [`solve`] is faster and more accurate.
#[track_caller]
pub fn inv(a: &Tensor) -> Result<Tensor, LinalgError> {
    let wide = square("inv", a);
    Ok(solve(&wide, &identity(&wide))?.like(a))
}

/// `a` multiplied by itself `exponent` times, by repeated squaring. Only a negative power, which is
/// that of the inverse, can fail.
#[track_caller]
pub fn matrix_power(a: &Tensor, exponent: i32) -> Result<Tensor, LinalgError> {
    let on_host = |a: &Tensor| square("matrix_power", a);
    let Some(top_bit) = exponent.unsigned_abs().checked_ilog2() else {
        let identity = identity(&on_host(&a.zeros_like())).like(a);
        // So that it is recorded, with a gradient of 0.
        return Ok(Tensor::scalar(true).select(identity, a.to_dense()));
    };
    let base = if exponent < 0 { inv(&on_host(a))? } else { on_host(a) }.to(a.device());
    let mut power = base.clone();
    for bit in (0..top_bit).rev() {
        power = power.matmul(&power);
        if exponent.unsigned_abs() >> bit & 1 == 1 {
            power = power.matmul(&base);
        }
    }
    Ok(power.like(a))
}

/// `b` as `F64` matrices with as many rows as those of `a`.
#[track_caller]
pub(super) fn right_side(op: &str, a: &Tensor, b: &Tensor) -> Tensor {
    let columns = if b.rank() == 1 { b.unsqueeze(1) } else { b.to_dense() };
    let mut transposed = a.shape().to_vec();
    transposed.swap(a.rank() - 2, a.rank() - 1);
    let fits = a.dtype() == b.dtype() && matmul_shape(&transposed, columns.shape()).is_some();
    assert!(fits, "{op}: {} is not a right-hand side for {}", b.summary(), a.summary());
    columns.to(crate::Device::Cpu).cast(DType::F64)
}

/// Undoes [`right_side`] for a solution.
#[track_caller]
pub(super) fn like_right_side(x: Tensor, b: &Tensor) -> Tensor {
    if b.rank() == 1 { x.squeeze(-1) } else { x }.like(b)
}

/// The op `a^-1 b`, with the factors of `a` or of one of its triangles.
#[derive(Clone)]
pub(super) struct System {
    pub solver: Solver,
    triangle: Option<Triangle>,
    /// What was factorised.
    matrix: Array,
}

impl System {
    pub fn new(a: &Tensor, triangle: Option<Triangle>) -> Result<Self, LinalgError> {
        let solver = match triangle {
            None => Solver::lu(&a.array),
            Some(half) => Solver::triangular(&half.of(a.detach()).array, half == Triangle::Upper),
        };
        Ok(Self { solver: solver?, triangle, matrix: a.array.clone() })
    }

    /// Factorises `a` unless that has been done. The gradient checker replays ops on other values.
    pub fn refresh(&mut self, a: &Array) -> Result<(), LinalgError> {
        if !a.is_same_view(&self.matrix) {
            *self = Self::new(&a.clone().into(), self.triangle)?;
        }
        Ok(())
    }

    pub fn transposed(&self) -> Self {
        Self {
            solver: self.solver.transposed(),
            triangle: self.triangle.map(Triangle::other),
            matrix: Tensor::from(self.matrix.clone()).mt().array,
        }
    }

    /// `a` is what was factorised.
    #[track_caller]
    pub fn divide(self, a: &Tensor, b: Tensor) -> Tensor {
        apply(self, [a.clone(), b])
    }

    fn regular(self) -> Result<Self, LinalgError> {
        Ok(Self { solver: self.solver.regular()?, ..self })
    }

    /// The part of `x` that lies where the system reads its matrix.
    fn part(&self, x: Tensor) -> Tensor {
        self.triangle.into_iter().fold(x, |x, triangle| triangle.of(x))
    }
}

impl Op for System {
    fn name(&self) -> &'static str {
        "solve"
    }

    fn keeps_input(&self, input: usize, _: &[bool]) -> bool {
        input == 0
    }

    fn keeps_output(&self) -> bool {
        true
    }

    fn forward(&mut self, inputs: Inputs) -> Array {
        let refreshed = self.refresh(&inputs[0]);
        let solution = self.solver.solve(&inputs[1]);
        if refreshed.is_ok() { solution } else { undefined(&solution) }
    }

    fn vjp(&self, kept: &Kept, gradient: Tensor, sink: &mut Sink) {
        let in_b = self.transposed().divide(&kept.input(0).mt(), gradient);
        sink.give(0, || self.part(summed_product(&-&in_b, &kept.output().mt(), kept.form(0).0)));
        sink.give(1, || in_b);
    }

    fn jvp(&self, kept: &Kept, mut tangents: Vec<Option<Tensor>>) -> Tensor {
        let through_a = tangents[0].take().map(|x| -self.part(x).matmul(&kept.output()));
        self.clone().divide(&kept.input(0), sum_of([through_a, tangents[1].take()]))
    }
}
