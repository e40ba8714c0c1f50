//! Products without a sum: outer, Kronecker and cross.

use backedge_kernels::{self as kernels, Array, Dims, broadcast_shapes};

use crate::Tensor;
use crate::check::Samples;
use crate::rules::{BilinearRule, plus};

impl Tensor {
    /// The matrix `out[i, j] = self[i] * other[j]`, of two vectors.
    #[track_caller]
    pub fn outer(&self, other: &Tensor) -> Self {
        let fits = self.rank() == 1 && other.rank() == 1 && self.dtype() == other.dtype();
        assert!(fits, "outer: cannot multiply {} by {}", self.summary(), other.summary());
        let (column, row) = (self.unsqueeze(1), other.unsqueeze(0));
        // A matrix product's gradients need no temporary of the result's size.
        if self.dtype().is_float() { column.matmul(&row) } else { column * row }
    }

    /// The Kronecker product: this tensor with each element replaced by that multiple of `other`.
    /// The one with fewer axes gets leading ones of size 1.
    #[track_caller]
    pub fn kron(&self, other: &Tensor) -> Self {
        let fits = self.dtype() == other.dtype();
        assert!(fits, "kron: cannot multiply {} by {}", self.summary(), other.summary());
        let rank = self.rank().max(other.rank());
        let size = |x: &Tensor, axis: usize| {
            (axis + x.rank()).checked_sub(rank).map_or(1, |axis| x.shape()[axis])
        };
        let blocks: Dims = (0..rank).flat_map(|axis| [size(self, axis), 1]).collect();
        let within: Dims = (0..rank).flat_map(|axis| [1, size(other, axis)]).collect();
        let shape: Dims = (0..rank).map(|axis| size(self, axis) * size(other, axis)).collect();
        let mut factors = [self.reshape(&blocks), other.reshape(&within)];
        // Copies that span the result's last axis make its runs long, and are small beside it.
        if [self, other].iter().all(|x| x.rank() > 1 && x.numel() >= 8 * x.size(-1)) {
            factors = factors.map(|x| {
                let leading = &x.shape()[..2 * rank - 2];
                let spread = x.expand(&[leading, &[self.size(-1), other.size(-1)]].concat());
                spread.reshape(&[leading, &[shape[rank - 1]]].concat())
            });
        }
        let [a, b] = factors;
        (a * b).reshape(&shape)
    }

    /// The cross products of the 3-vectors along `axis`. The other axes broadcast.
    #[track_caller]
    pub fn cross(&self, other: &Tensor, axis: isize) -> Self {
        let axis = self.axis("cross", axis);
        let fits = self.rank() == other.rank() && [self, other].map(|x| x.shape()[axis]) == [3; 2];
        let Some(shape) = broadcast_shapes(self.shape(), other.shape()).filter(|_| fits) else {
            let (a, b) = (self.summary(), other.summary());
            panic!("cross: {a} and {b} are not matching 3-vectors along axis {axis}");
        };
        Cross(axis).apply(&self.expand(&shape), &other.expand(&shape), None)
    }
}

#[derive(Clone)]
struct Cross(usize);

impl BilinearRule for Cross {
    const NAME: &'static str = "cross";

    fn forward(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array {
        plus(kernels::cross(a, b, self.0), addend)
    }

    fn transpose_left(&self, gradient: &Tensor, b: &Tensor, addend: Option<Tensor>) -> Tensor {
        self.clone().apply(b, gradient, addend)
    }

    fn transpose_right(&self, gradient: &Tensor, a: &Tensor, addend: Option<Tensor>) -> Tensor {
        self.clone().apply(gradient, a, addend)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [m, n, p] = samples.sizes();
    let mut pair = |a: &[usize], b: &[usize]| [samples.values(a), samples.values(b)];
    let (vectors, blocks) = (pair(&[m], &[n]), pair(&[m, n], &[2, p, 2]));
    let (rows, columns) = (pair(&[m, 3], &[m, 3]), pair(&[m, 3, 1], &[1, 3, n]));
    let tall = pair(&[8, 2], &[2, 4, n]);
    samples.add("kron/tall", tall, |[a, b]| a.kron(&b));
    samples.add("outer", vectors, |[a, b]| a.outer(&b));
    samples.add("kron", blocks, |[a, b]| a.kron(&b));
    samples.add("cross", rows, |[a, b]| a.cross(&b, -1));
    samples.add("cross/broadcast", columns, |[a, b]| a.cross(&b, 1));
}
