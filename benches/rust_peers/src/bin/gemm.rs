//! Times one `f32` product in `gemm` and `faer` on all cores, and prints their median seconds as
//! JSON, for `compare_kernels.py`: `gemm M K N none|left SECONDS`. `left` transposes that side.

use std::error::Error;

use backedge_autograd::{DType, Rng, Tensor};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rust_peers::{median, seconds};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [m, k, n, transposed, budget] = &arguments[..] else {
        return Err("usage: gemm M K N none|left SECONDS".into());
    };
    let [m, k, n]: [usize; 3] = [m.parse()?, k.parse()?, n.parse()?];
    let budget: f64 = budget.parse()?;
    let rng = &mut Rng::new(0);
    let [a, b] = [m * k, k * n].map(|len| (Tensor::rand(&[len], DType::F32, rng) - 0.5).to_vec());
    let a = match transposed.as_str() {
        "left" => MatRef::from_column_major_slice(&a, m, k),
        _ => MatRef::from_row_major_slice(&a, m, k),
    };
    let b = MatRef::from_row_major_slice(&b, k, n);

    let time = |multiply: fn(MatMut<f32>, MatRef<f32>, MatRef<f32>)| {
        let mut out = vec![0.0; m * n];
        let mut call = || multiply(MatMut::from_row_major_slice_mut(&mut out, m, n), a, b);
        call();
        let samples = (budget / seconds(3, &mut call)).max(5.0) as usize;
        let time = median((0..samples).map(|_| seconds(1, &mut call)));
        let corner: f32 = (0..k).map(|step| a[(m - 1, step)] * b[(step, 0)]).sum();
        assert!((out[(m - 1) * n] - corner).abs() < 1e-5 * k as f32, "the product is wrong");
        time
    };
    let faer = |out: MatMut<f32>, a: MatRef<f32>, b: MatRef<f32>| {
        matmul(out, Accum::Replace, a, b, 1.0, Par::rayon(0));
    };
    println!(r#"{{"gemm": {}, "faer": {}}}"#, time(by_gemm), time(faer));
    Ok(())
}

fn by_gemm(out: MatMut<f32>, a: MatRef<f32>, b: MatRef<f32>) {
    assert!(out.shape() == (a.nrows(), b.ncols()) && a.ncols() == b.nrows());
    // SAFETY: the shapes agree, and each pointer comes with its own matrix's strides.
    unsafe {
        gemm::gemm(
            a.nrows(),
            b.ncols(),
            a.ncols(),
            out.as_ptr_mut(),
            out.col_stride(),
            out.row_stride(),
            false,
            a.as_ptr(),
            a.col_stride(),
            a.row_stride(),
            b.as_ptr(),
            b.col_stride(),
            b.row_stride(),
            0.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::Rayon(0),
        );
    }
}
