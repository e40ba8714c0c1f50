//! Checking a user's SpMM against sums in f64.

use backedge_kernels::sparse::Csr;
use backedge_kernels::{Array, DType, bf16, f16};
use rayon::prelude::*;

use crate::Matrix;
use crate::custom::Product;

/// Elements past the end of the result, where a whole vector stored too late would land.
const GUARD: usize = 64;

/// A matrix with what kernels get wrong: empty rows first, last and in a run; two hubs side by side;
/// every short length; repeated columns; and more columns than rows.
pub(crate) fn awkward_matrix() -> Matrix {
    const COLUMNS: u32 = 6007;
    let lengths = [0, 0, 1].into_iter().chain(0..70).chain([COLUMNS, 10_001, 0, 0, 0, 257, 1, 0]);
    let (mut rows, mut columns, mut count) = (Vec::new(), Vec::new(), 0);
    for length in lengths {
        rows.extend((0..length).map(|_| count));
        // The step is coprime to the columns, so a row repeats one only after it has had them all.
        columns.extend((0..length).map(|entry| (count * 31 + entry * 1543) % COLUMNS));
        count += 1;
    }
    let shape = [count as usize, COLUMNS as usize];
    let (csr, _) = Csr::from_coo(shape, &rows, &columns).expect("the entries are in range");
    Matrix::new("the test matrix", csr)
}

impl Product<'_> {
    /// Room for the result and a guard, full of NaN.
    pub fn blank_result(self) -> Array {
        let len = self.csr.shape()[0] * self.x.shape()[1] + GUARD;
        Array::full(&[len], f64::NAN, self.x.dtype()).copy()
    }

    /// The first thing wrong with `result`, which began as [`Self::blank_result`].
    pub fn fault(self, result: &Array) -> Option<String> {
        let (width, dtype) = (self.x.shape()[1], self.x.dtype());
        let widened = [self.values, self.x, result].map(|array| array.cast(DType::F64));
        let [values, x, result] = widened.each_ref().map(Array::as_slice::<f64>);
        let (result, guard) = result.split_at(result.len() - GUARD);
        if !guard.iter().all(|element| element.is_nan()) {
            return Some("it wrote past the end of `out`".to_owned());
        }
        let (offsets, indices) = (self.csr.offsets(), self.csr.indices());
        result.par_chunks(width).enumerate().find_map_first(|(row, found)| {
            let span = offsets[row] as usize..offsets[row + 1] as usize;
            let mut sums = vec![(0.0, 0.0); width];
            for entry in span.clone() {
                let source = &x[indices[entry] as usize * width..][..width];
                for ((sum, magnitude), element) in sums.iter_mut().zip(source) {
                    *sum += values[entry] * element;
                    *magnitude += (values[entry] * element).abs();
                }
            }
            // The terms have random signs, so in any order the errors of the sum stay this small.
            let is_close = |(&(sum, magnitude), found): (&(f64, f64), &f64)| {
                let summing = 16.0 * epsilon(dtype.accumulator()) * magnitude;
                (found - sum).abs() <= summing + epsilon(dtype) * sum.abs()
            };
            let column = sums.iter().zip(found).position(|pair| !is_close(pair))?;
            let (found, sum, entries) = (found[column], sums[column].0, span.len());
            let hint = if found.is_nan() { "; `out` is not cleared for it" } else { "" };
            Some(format!(
                "row {row}, which has {entries} entries, has {found} in column {column}, not {sum}{hint}"
            ))
        })
    }
}

fn epsilon(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::EPSILON.into(),
        DType::BF16 => bf16::EPSILON.into(),
        DType::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}
