//! What an op is handed: its inputs when it runs, and what it kept when its rules do.

use backedge_kernels::{Array, DType};
use smallvec::SmallVec;

use crate::Tensor;
use crate::dag::{NodeRef, Record};

/// The values that an op is applied to.
pub struct Inputs {
    pub(super) arrays: SmallVec<Array, 3>,
    pub(super) recorded: bool,
}

impl Inputs {
    /// The first `N` inputs, by value.
    #[inline]
    #[track_caller]
    pub fn take<const N: usize>(mut self) -> [Array; N] {
        assert!(self.arrays.len() >= N, "the op has too few inputs");
        self.arrays.truncate(N);
        let mut arrays = std::array::from_fn(|_| self.arrays.pop().expect("there are enough"));
        arrays.reverse();
        arrays
    }

    /// Whether the op's derivatives may be asked for.
    pub fn is_recorded(&self) -> bool {
        self.recorded
    }
}

impl std::ops::Deref for Inputs {
    type Target = [Array];

    #[inline]
    fn deref(&self) -> &[Array] {
        &self.arrays
    }
}

impl IntoIterator for Inputs {
    type Item = Array;
    type IntoIter = smallvec::IntoIter<Array, 3>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.arrays.into_iter()
    }
}

/// What an op kept for its derivatives. The tensors are tracked as the originals were.
pub struct Kept<'a> {
    pub(crate) node: &'a NodeRef,
    pub(crate) record: &'a Record,
}

impl Kept<'_> {
    /// The number of inputs.
    #[inline]
    pub fn inputs(&self) -> usize {
        self.record.inputs.len()
    }

    /// An input for which [`Op::keeps_input`](super::Op::keeps_input) held.
    #[inline]
    pub fn input(&self, input: usize) -> Tensor {
        let node = self.record.inputs[input].node.clone();
        Tensor { array: self.values(input).clone(), link: node }
    }

    /// [`Self::input`] as the kernels see it.
    #[inline]
    pub fn values(&self, input: usize) -> &Array {
        match &self.record.inputs[input].value {
            Some(values) => values,
            None => panic!("{} did not keep its input {input}", self.node.origin()),
        }
    }

    /// The result, if [`Op::keeps_output`](super::Op::keeps_output) holds.
    #[inline]
    pub fn output(&self) -> Tensor {
        let Some(array) = self.record.output.clone() else {
            panic!("{} did not keep its result", self.node.origin());
        };
        Tensor { array, link: Some(self.node.clone()) }
    }

    /// The shape and dtype of a tracked input, kept or not.
    pub fn form(&self, input: usize) -> (&[usize], DType) {
        let node = self.record.inputs[input].node.as_ref().expect("the input is tracked");
        (&node.shape, node.dtype)
    }
}
