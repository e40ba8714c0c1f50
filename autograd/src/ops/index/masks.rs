//! Ops whose result's shape depends on the values.

use backedge_kernels::{self as kernels, DType, broadcast_shapes};

use crate::Tensor;
use crate::check::Samples;

impl Tensor {
    /// The coordinates of the elements that are not zero or false, in row-major order, as `I64`s of
    /// shape `[count, rank]`.
    pub fn nonzero(&self) -> Self {
        kernels::nonzero(&self.to_array()).into()
    }

    /// A vector of the elements where the `Bool` mask is true, in row-major order. The two
    /// broadcast.
    #[track_caller]
    pub fn masked_select(&self, mask: &Tensor) -> Self {
        let shape = broadcast_shapes(self.shape(), mask.shape());
        let Some(shape) = shape.filter(|_| mask.dtype() == DType::Bool) else {
            panic!("masked_select: {} is not a bool mask for {}", mask.summary(), self.summary());
        };
        self.expand(&shape).take(&mask.expand(&shape).flatten().nonzero().flatten())
    }

    /// How often each of `0, 1, ...` comes in this vector of integers, as at least `min_length`
    /// `I64`s. To sum weights instead, use [`Self::segment_sum`].
    #[track_caller]
    pub fn bincount(&self, min_length: usize) -> Self {
        self.require_indices("bincount");
        let largest = if self.numel() == 0 { -1 } else { self.max(0).to_vec::<i64>()[0] };
        let bins = min_length.max(usize::try_from(largest).map_or(0, |largest| largest + 1));
        self.segment_sizes("bincount", bins)
    }
}

pub(super) fn samples(samples: &mut Samples) {
    let [rows, columns] = samples.sizes();
    let (x, ids) = (samples.values(&[rows, columns]), samples.indices(rows * columns, 3));
    samples.add("nonzero", [ids.reshape(x.shape())], |[x]| x.nonzero());
    let mask = samples.indices(columns, 3).cast(DType::Bool);
    samples.add("masked_select", [x, mask], |[x, mask]| x.masked_select(&mask));
    samples.add("bincount", [ids], |[ids]| ids.bincount(2));
}
