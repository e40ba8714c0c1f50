//! The sparse side of a case.

use backedge_kernels::Array;
use backedge_kernels::sparse::Csr;

/// A sparse structure, under a name for the records. Its values are drawn at random.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub(crate) name: String,
    pub(crate) csr: Csr,
    /// How many rows and columns have an entry: a kernel need not read the others' operands.
    pub(crate) occupied: [usize; 2],
}

impl Matrix {
    /// Runs are compared by `name`.
    pub fn new(name: impl Into<String>, csr: Csr) -> Self {
        let mut is_occupied = vec![false; csr.shape()[1]];
        csr.indices().iter().for_each(|&column| is_occupied[column as usize] = true);
        let rows = csr.spans().filter(|span| !span.is_empty()).count();
        let columns = is_occupied.into_iter().filter(|&is_occupied| is_occupied).count();
        Self { name: name.into(), csr, occupied: [rows, columns] }
    }

    /// A copy that has nothing cached, built as from a user's own slices.
    pub(crate) fn rebuilt(&self) -> Csr {
        let (offsets, indices) = (self.csr.offsets(), self.csr.indices());
        let offsets = Array::from_slice(offsets, &[offsets.len()]);
        let indices = Array::from_slice(indices, &[indices.len()]);
        Csr::new(offsets, indices, self.csr.shape()[1]).expect("they come from a valid matrix")
    }
}
