//! The matrix product.

use backedge_kernels::{self as kernels, Array, DType, Dims};

use super::einsum::Term;
use super::sparse::{Spmm, sparse_matmul};
use crate::Tensor;
use crate::check::Samples;
use crate::rules::{BilinearRule, sum_of};

impl Tensor {
    /// The product of the matrices in the last two axes, dense or [sparse](crate::sparse); the
    /// other axes broadcast. A vector counts as a row on the left and as a column on the right, and
    /// that axis is then dropped.
    ///
    /// ```
    /// use backedge_autograd::{DType, Tensor};
    ///
    /// let ones = |shape: &[usize]| Tensor::ones(shape, DType::F32);
    /// assert_eq!(ones(&[7, 1, 2, 3]).matmul(&ones(&[5, 3, 4])).shape(), [7, 5, 2, 4]);
    /// assert_eq!(ones(&[7, 2, 3]).matmul(&ones(&[3])).shape(), [7, 2]);
    /// ```
    #[track_caller]
    pub fn matmul(&self, other: &Tensor) -> Self {
        self.matmul_add(other, None)
    }

    /// `self.matmul(other) + addend` in one pass. The addend broadcasts to the product's shape: it
    /// may be a bias, or a whole result, whose storage is then reused.
    #[track_caller]
    pub fn matmul_add(&self, other: &Tensor, addend: Option<Tensor>) -> Self {
        let shape = product_shape(self, other);
        let product = match (self.shape(), other.shape()) {
            ([_, _], [_, _]) => match (self.sparsity(), other.pattern()) {
                (None, None) => return Matmul.apply(self, other, addend),
                (None, Some(_)) => other.t().matmul(&self.t()).t(),
                (Some(own), Some(others)) => {
                    sparse_matmul([&own.pattern, others], [self.values(), other.values()])
                }
                (Some(sparsity), None) => {
                    let values = self.values();
                    return Spmm::new(sparsity, &values).apply(&values, other, addend);
                }
            },
            ([_], [_]) => self.dot(other),
            ([_], _) => self.unsqueeze(0).matmul(other).reshape(&shape),
            (_, [_]) => self.matmul(&other.unsqueeze(1)).reshape(&shape),
            // One matrix on the right makes one tall product.
            ([rows @ .., depth], [ones @ .., _, columns]) if ones.iter().all(|&size| size == 1) => {
                let tall = |x: &Tensor, width| x.reshape(&[rows.iter().product(), width]);
                let addend = addend.map(|x| match x.rank() {
                    0 | 1 => x,
                    _ => tall(&x.expand(&shape), *columns),
                });
                let other = other.reshape(&[*depth, *columns]);
                return tall(self, *depth).matmul_add(&other, addend).reshape(&shape);
            }
            _ if self.is_sparse() => other.mt().matmul(&self.t()).mt(),
            (a, b) if a[..a.len() - 2] == b[..b.len() - 2] => {
                return Matmul.apply(self, other, addend);
            }
            (a, b) => return Broadcast([a, b].map(Dims::from)).apply(self, other, addend),
        };
        let Some(addend) = addend else { return product };
        addend.expand(&shape) + product
    }

    /// The sum of the products of two vectors' elements; for integers, in `I64`.
    #[track_caller]
    pub fn dot(&self, other: &Tensor) -> Self {
        let fits =
            self.rank() == 1 && self.shape() == other.shape() && self.dtype() == other.dtype();
        assert!(fits, "dot: cannot multiply {} by {}", self.summary(), other.summary());
        if self.dtype().is_float() {
            Dot.apply(self, other, None)
        } else {
            (self.cast(DType::I64) * other.cast(DType::I64)).sum(..)
        }
    }
}

#[track_caller]
fn product_shape(a: &Tensor, b: &Tensor) -> Dims {
    let shape = match (a.shape(), b.shape()) {
        ([rest @ .., inner], [depth]) => (inner == depth).then(|| Dims::from(rest)),
        ([inner], [batch @ .., depth, columns]) => {
            (inner == depth).then(|| batch.iter().chain([columns]).copied().collect())
        }
        (a, b) => kernels::matmul_shape(a, b),
    };
    match shape {
        Some(shape) if a.dtype() == b.dtype() => shape,
        Some(_) => {
            panic!("matmul: the dtypes of {} and {} differ; cast one", a.summary(), b.summary())
        }
        None => panic!("matmul: cannot multiply {} by {}", a.summary(), b.summary()),
    }
}

/// Of two matrices, or two stacks of the same shape.
#[derive(Clone)]
struct Matmul;

impl BilinearRule for Matmul {
    const NAME: &'static str = "matmul";

    fn forward(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array {
        kernels::matmul(a, b, addend)
    }

    fn transpose_left(&self, gradient: &Tensor, b: &Tensor, addend: Option<Tensor>) -> Tensor {
        gradient.matmul_add(&b.mt(), addend)
    }

    fn transpose_right(&self, gradient: &Tensor, a: &Tensor, addend: Option<Tensor>) -> Tensor {
        a.mt().matmul_add(gradient, addend)
    }
}

/// Of stacks of these shapes.
#[derive(Clone)]
struct Broadcast([Dims; 2]);

impl BilinearRule for Broadcast {
    const NAME: &'static str = "matmul";

    fn forward(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array {
        kernels::matmul(a, b, addend)
    }

    fn transpose_left(&self, gradient: &Tensor, b: &Tensor, addend: Option<Tensor>) -> Tensor {
        sum_of([addend, Some(summed_product(gradient, &b.mt(), &self.0[0]))])
    }

    fn transpose_right(&self, gradient: &Tensor, a: &Tensor, addend: Option<Tensor>) -> Tensor {
        sum_of([addend, Some(summed_product(&a.mt(), gradient, &self.0[1]))])
    }
}

/// `a.matmul(b)` summed down to `shape`. The axes to be summed join the product's own sum, so no
/// matrix is stored for each of their positions.
pub(crate) fn summed_product(a: &Tensor, b: &Tensor, shape: &[usize]) -> Tensor {
    let rank = a.rank().max(b.rank());
    let [row, sum, column] = [0, 1, 2].map(|i| rank - 2 + i);
    let indices =
        |x: &[usize], last: [usize; 2]| Dims::from_iter((rank - x.len()..rank - 2).chain(last));
    let output = indices(shape, [row, column]);
    let kept: Dims = (0..shape.len()).filter(|&i| shape[i] != 1).map(|i| output[i]).collect();
    let a = Term::new(a, &indices(a.shape(), [row, sum]));
    let b = Term::new(b, &indices(b.shape(), [sum, column]));
    a.times(b, &kept).arranged(&kept).reshape(shape)
}

#[derive(Clone)]
struct Dot;

impl BilinearRule for Dot {
    const NAME: &'static str = "dot";

    fn forward(&self, a: &Array, b: &Array, addend: Option<Array>) -> Array {
        kernels::matmul(&a.reshape(&[1, a.len()]), &b.reshape(&[b.len(), 1]), addend).reshape(&[])
    }

    fn transpose_left(&self, gradient: &Tensor, b: &Tensor, addend: Option<Tensor>) -> Tensor {
        sum_of([addend, Some(b * gradient)])
    }

    fn transpose_right(&self, gradient: &Tensor, a: &Tensor, addend: Option<Tensor>) -> Tensor {
        self.transpose_left(gradient, a, addend)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [p, q, m, k, n] = samples.sizes();
    let products: [(&str, [&[usize]; 2]); 9] = [
        ("matmul", [&[m, k], &[k, n]]),
        ("matmul/vectors", [&[k], &[k]]),
        ("matmul/row", [&[k], &[p, k, n]]),
        ("matmul/column", [&[p, m, k], &[k]]),
        ("matmul/batched", [&[p, m, k], &[p, k, n]]),
        ("matmul/one on the right", [&[p, m, k], &[1, 1, k, n]]),
        ("matmul/one on the left", [&[m, k], &[p, k, n]]),
        ("matmul/broadcast", [&[p, 1, m, k], &[q, k, n]]),
        ("matmul/empty", [&[1, m, k], &[0, k, n]]),
    ];
    for (name, shapes) in products {
        let inputs = shapes.map(|shape| samples.values(shape));
        samples.add(name, inputs, |[a, b]| a.matmul(&b));
    }
    let sums: [(&str, [&[usize]; 3]); 6] = [
        ("matmul_add/bias", [&[m, k], &[k, n], &[n]]),
        ("matmul_add/whole", [&[m, k], &[k, n], &[m, n]]),
        ("matmul_add/row", [&[k], &[k, n], &[n]]),
        ("matmul_add/tall", [&[p, m, k], &[k, n], &[m, 1]]),
        ("matmul_add/batched", [&[p, m, k], &[p, k, n], &[p, 1, n]]),
        ("matmul_add/broadcast", [&[m, k], &[p, k, n], &[n]]),
    ];
    for (name, shapes) in sums {
        let inputs = shapes.map(|shape| samples.values(shape));
        samples.add(name, inputs, |[a, b, addend]| a.matmul_add(&b, Some(addend)));
    }
    let [a, x, y] = [&[p, m, k][..], &[k], &[k]].map(|shape| samples.within(shape, -1.0..1.0));
    samples.add("matmul/reused", [a], |[a]| a.matmul(&a.mt()).matmul(&a));
    samples.add("dot", [x, y], |[x, y]| x.dot(&y));
}
