//! No test depends on how long anything takes.

mod custom;
mod stored;
mod sweeps;

use backedge_kernels::sparse::Csr;

use crate::*;

fn quick() -> Settings {
    Settings { threads: vec![2], seconds: 0.0, flush_bytes: 1_000_000, ..Settings::default() }
}

/// 3 by 4, with 4 entries in 2 rows and 3 columns.
fn small() -> Matrix {
    Matrix::new("small", Csr::from_coo([3, 4], &[0, 0, 2, 2], &[0, 1, 1, 3]).unwrap().0)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let message = result.map(drop).expect_err(words).to_string();
    assert!(message.contains(words), "{message}");
}
