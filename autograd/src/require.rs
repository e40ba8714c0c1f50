//! Operand checks that several ops share. Each panics in the name of `op`, at its caller's line.

use crate::{Tensor, TensorId};

impl Tensor {
    #[track_caller]
    pub(crate) fn require_floats(&self, op: &str) {
        let is_float = self.dtype().is_float();
        assert!(is_float, "{op}: needs floating-point values, not {}", self.summary());
    }

    #[track_caller]
    pub(crate) fn require_dtype_of(&self, op: &str, other: &Tensor) {
        let (a, b) = (self, other);
        let same = a.dtype() == b.dtype();
        assert!(same, "{op}: the dtypes of {} and {} differ; cast one", a.summary(), b.summary());
    }

    /// Two floating-point matrices of one width and dtype.
    #[track_caller]
    pub(crate) fn require_rows_like(&self, op: &str, other: &Tensor) {
        self.require_floats(op);
        self.require_dtype_of(op, other);
        assert!(
            matches!((self.shape(), other.shape()), ([_, a], [_, b]) if a == b),
            "{op}: needs matrices of one width, not {} and {}",
            self.summary(),
            other.summary()
        );
    }

    /// A vector of integers.
    #[track_caller]
    pub(crate) fn require_indices(&self, op: &str) {
        let is_vector = self.rank() == 1 && self.dtype().is_integer();
        assert!(is_vector, "{op}: indices must be a vector of integers, not {}", self.summary());
    }

    #[track_caller]
    pub(crate) fn require_matrices(&self, op: &str) {
        assert!(self.rank() >= 2, "{op}: needs matrices, not {}", self.summary());
    }

    /// The shape, dtype and device of `like`. `role` says what this tensor is to the op.
    #[track_caller]
    pub(crate) fn require_like(&self, op: &str, role: &str, like: &Tensor) {
        let alike = self.shape() == like.shape()
            && self.dtype() == like.dtype()
            && self.device() == like.device();
        assert!(alike, "{op}: the {role} is {}, but should be {}", self.summary(), like.summary());
    }

    /// The id of an input that a derivative is asked for.
    #[track_caller]
    pub(crate) fn require_tracked(&self, op: &str) -> TensorId {
        let Some(id) = self.id() else {
            panic!("{op}: the input {} is not tracked; call `requires_grad` first", self.summary());
        };
        id
    }
}
