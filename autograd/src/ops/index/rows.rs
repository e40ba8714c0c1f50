//! Moving whole slices by a vector of indices.

use backedge_kernels::{self as kernels, Array, DType, Dims};

use super::elements::Scatter;
use crate::check::Samples;
use crate::rules::LinearRule;
use crate::{Gradient, Tensor};

impl Tensor {
    /// The rows at `indices`, which may repeat, or those where a `Bool` for each row is true. The
    /// gradient is [row-sparse](Gradient::Rows). A sparse matrix stays sparse.
    #[track_caller]
    pub fn rows(&self, indices: &Tensor) -> Self {
        let indices = self.positions("rows", 0, indices);
        assert!(self.rank() > 0, "rows: {} has none", self.summary());
        let Some(pattern) = self.pattern() else { return Rows(indices).apply(self) };
        kernels::check_indices("rows", &indices.to(crate::Device::Cpu), self.shape()[0]);
        match pattern.csr().select_rows(&indices) {
            Ok((csr, entries)) => Self::sparse(&csr.into(), &Rows(entries).apply(self.values())),
            Err(error) => panic!("rows: {error}"),
        }
    }

    /// As [`Self::rows`], along any axis.
    #[track_caller]
    pub fn index_select(&self, axis: isize, indices: &Tensor) -> Self {
        let axis = self.axis("index_select", axis);
        let indices = Self::from(self.positions("index_select", axis, indices));
        if axis == 0 || self.is_sparse() {
            kernels::check_indices("index_select", &indices.array, self.shape()[axis]);
            return self.transpose(0, axis as isize).rows(&indices).transpose(0, axis as isize);
        }
        self.pick("index_select", axis, &indices)
    }

    /// This tensor, with slice `i` of `source` added to its slice `indices[i]` along `axis`.
    #[track_caller]
    pub fn index_add(&self, axis: isize, indices: &Tensor, source: &Tensor) -> Self {
        indices.require_indices("index_add");
        Scatter::adding("index_add", self.axis("index_add", axis), indices).apply(self, source)
    }

    /// `rows` rows of zeros, to whose row `indices[i]` row `i` of this tensor is added.
    #[track_caller]
    pub fn scatter_rows(&self, indices: &Tensor, rows: usize) -> Self {
        indices.require_indices("scatter_rows");
        let fits = self.shape().first() == Some(&indices.numel());
        assert!(
            fits,
            "scatter_rows: {} needs an index a row, not {}",
            self.summary(),
            indices.summary()
        );
        kernels::check_indices("scatter_rows", &indices.array, rows);
        ScatterRows(indices.to_array(), rows).apply(self)
    }

    /// Each slice along `axis`, `times` times in a row: `[a, b]` becomes `[a, a, b, b]`.
    #[track_caller]
    pub fn repeat_interleave(&self, times: usize, axis: isize) -> Self {
        let axis = self.axis("repeat_interleave", axis);
        let mut shape = Dims::from(self.shape());
        shape.insert(axis + 1, times);
        let repeated = self.unsqueeze(axis as isize + 1).expand(&shape);
        shape.remove(axis + 1);
        shape[axis] *= times;
        repeated.reshape(&shape)
    }

    /// As [`Self::repeat_interleave`], with slice `i` repeated `counts[i]` times.
    #[track_caller]
    pub fn repeat_interleave_by(&self, counts: &Tensor, axis: isize) -> Self {
        const OP: &str = "repeat_interleave_by";
        let len = self.shape()[self.axis(OP, axis)];
        let fits = counts.shape() == [len] && counts.dtype().is_integer();
        assert!(fits, "{OP}: {} is not a count for each of {len} slices", counts.summary());
        let mut positions = Vec::new();
        for (position, count) in (0i64..).zip(counts.to_vec::<i64>()) {
            assert!(count >= 0, "{OP}: the count {count} is negative");
            positions.extend(std::iter::repeat_n(position, count as usize));
        }
        self.index_select(axis, &positions.into())
    }

    /// `indices`, or if that is a mask of `axis`, where it is true.
    #[track_caller]
    fn positions(&self, op: &str, axis: usize, indices: &Tensor) -> Array {
        if indices.dtype() != DType::Bool {
            indices.require_indices(op);
            return indices.to_array();
        }
        let fits = indices.rank() == 1 && self.shape().get(axis) == Some(&indices.numel());
        let (mask, x) = (indices, self);
        assert!(fits, "{op}: {} does not mask axis {axis} of {}", mask.summary(), x.summary());
        mask.nonzero().flatten().array
    }
}

#[derive(Clone)]
struct Rows(Array);

impl LinearRule for Rows {
    const NAME: &'static str = "rows";

    fn forward(&self, x: Array) -> Array {
        kernels::gather_along(Self::NAME, &x, 0, &self.0)
    }

    fn transpose(&self, values: Tensor, shape: &[usize]) -> impl Into<Gradient> {
        let indices = self.0.to(values.device()).cast(DType::I64).into();
        Gradient::Rows { indices, values, rows: shape[0] }
    }
}

#[derive(Clone)]
struct ScatterRows(Array, usize);

impl LinearRule for ScatterRows {
    const NAME: &'static str = "scatter_rows";

    fn forward(&self, x: Array) -> Array {
        kernels::scatter_add(&x, &self.0, self.1, None)
    }

    fn transpose(&self, gradient: Tensor, _: &[usize]) -> impl Into<Gradient> {
        Rows(self.0.clone()).apply(gradient)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [rows, columns, count] = samples.sizes();
    let x = samples.values(&[rows, columns, 2]);
    let [first, second] = [count, 1].map(|count| samples.indices(count, rows));
    samples.add("rows", [x.clone(), first, second], |[x, first, second]| {
        x.rows(&first) * x.rows(&second) + x.sum(0)
    });
    let mask = samples.indices(rows, 2).cast(DType::Bool);
    samples.add("rows/mask", [x.clone(), mask], |[x, mask]| x.rows(&mask));
    let (indices, source) = (samples.indices(count, columns), samples.values(&[rows, count, 2]));
    samples.add("index_select", [x.clone(), indices.clone()], |[x, at]| x.index_select(1, &at));
    samples.add("index_add", [x.clone(), indices, source], |[x, at, y]| x.index_add(1, &at, &y));
    let indices = samples.indices(rows, 4);
    samples.add("scatter_rows", [x.clone(), indices], |[x, at]| x.scatter_rows(&at, 4));
    samples.add("repeat_interleave", [x.clone()], |[x]| x.repeat_interleave(3, 1));
    let counts = samples.indices(columns, 3);
    samples.add("repeat_interleave_by", [x, counts], |[x, n]| x.repeat_interleave_by(&n, 1));
}
