use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

use backedge_kernels::formulas::optimiser::Rule;
use backedge_kernels::random::{MaskStream, Rng};
use backedge_kernels::sparse::*;
use backedge_kernels::*;

use crate::support::*;

thread_local! {
    static PANICKED_IN: RefCell<String> = const { RefCell::new(String::new()) };
}

fn floats(shape: &[usize]) -> Array {
    Array::full(shape, 1.0, DType::F32)
}

/// Each call must panic in this file, with all the words after it in its message.
macro_rules! assert_panics {
    ($($call:expr => $($words:literal)+;)*) => {$(
        let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| { let _ = $call; })) else {
            panic!("{} did not panic", stringify!($call));
        };
        let literal = payload.downcast_ref::<&str>().copied();
        let message = literal.or(payload.downcast_ref::<String>().map(String::as_str)).unwrap();
        assert!([$($words),+].iter().all(|words| message.contains(words)), "{message}");
        assert_eq!(PANICKED_IN.take(), file!(), "{message}");
    )*};
}

#[test]
fn misuse_names_the_kernel_and_operands_at_the_callers_line() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        PANICKED_IN.set(info.location().map_or("", |location| location.file()).into());
        report(info);
    }));
    let (x, y, wide) = (&floats(&[2, 3]), &floats(&[4, 5]), &floats(&[2, 3]).cast(DType::F64));
    let (pair, huge) = (&vector(&[0i64, 3]), &floats(&[1 << 40]));
    // Packed 384 wide, this many rows would wrap round to a few elements.
    let deep = usize::MAX / 384 + 1;
    let pattern = &Pattern::from(Source(1).csr(&[1, 2, 0, 3], 2));
    let (csr, mask) =
        (pattern.csr(), &MaskStream::new(&mut Rng::new(1)).bernoulli(7, 0.5, Device::Cpu));
    let attention = Attention {
        pattern,
        features: x,
        source_scores: &floats(&[2, 1]),
        destination_scores: &floats(&[4, 1]),
        negative_slope: 0.2,
        dropout: None,
    };
    let (rule, rate) = (
        Rule::Adam { betas: [0.9, 0.9], epsilon: 0.1, weight_decay: 0.0 },
        &Array::full(&[], 0.1, DType::F64),
    );
    assert_panics! {
        Array::from_slice(&[1u8], &[2]) => "1 values" "[2]";
        Array::unfilled(&[usize::MAX, 2], DType::U8) => "too large";
        x.to_vec::<f64>() => "f32[2, 3]" "f64";
        x.as_slice::<f32>() => "as_slice" "f32[2, 3]";
        x.permute(&[0, 0]) => "permute" "[0, 0]" "f32[2, 3]";
        x.narrow(1, 2, usize::MAX) => "narrow" "f32[2, 3]";
        x.expand(&[4, 3]) => "expand" "f32[2, 3]" "[4, 3]";
        x.reshape(&[5]) => "reshape" "f32[2, 3]" "[5]";
        unary(Unary::Exp {}, pair.clone()) => "exp" "i64[2]";
        binary(Binary::Add, x.clone(), y.clone()) => "add" "[2, 3]" "[4, 5]";
        binary(Binary::Mul, x.clone(), wide.clone()) => "mul" "f32[2, 3]" "f64[2, 3]";
        binary(Binary::Div, pair.clone(), pair.clone()) => "div" "i64[2]";
        binary(Binary::Add, huge.reshape(&[1 << 40, 1]), huge.clone()) => "too large";
        compare(Comparison::Less, x.clone(), wide.clone()) => "compare" "f32[2, 3]" "f64[2, 3]";
        select(x.clone(), x.clone(), x.clone()) => "select" "f32[2, 3]";
        scale_by_mask(x.clone(), mask, 1.0, 0.0) => "scale_by_mask" "7 bits" "f32[2, 3]";
        reduce(Reduction::Sum, x, &[2]) => "sum" "f32[2, 3]" "axis 2";
        reduce(Reduction::Min, x, &[1, 1]) => "min" "twice";
        reduce(Reduction::Max, &floats(&[0]), &[0]) => "max" "f32[0]" "empty";
        argmax(&floats(&[0]), 0) => "argmax" "f32[0]" "empty";
        matmul(x, y, None) => "matmul" "f32[2, 3]" "f32[4, 5]";
        matmul(x, &wide.t(), None) => "matmul" "f32[2, 3]" "f64[3, 2]";
        matmul(x, &x.t(), Some(y.clone())) => "matmul" "f32[4, 5]" "[2, 2]";
        matmul(&floats(&[1 << 40, 512]), &floats(&[512, 1 << 40]), None) => "matmul" "too large";
        matmul(&floats(&[265, deep]), &floats(&[deep, 369]), None) => "matmul" "too large";
        gather(x, pair) => "gather" "index 3" "0..2";
        gather(x, &vector(&[-1i32])) => "gather" "index -1";
        gather(x, y) => "gather" "f32[4, 5]";
        scatter_add(x, pair, 3, None) => "scatter_add" "index 3" "0..3";
        scatter_add(y, pair, 4, None) => "scatter_add" "i64[2]" "f32[4, 5]";
        scatter_add(x, pair, usize::MAX, None) => "scatter_add" "limit";
        concatenate(&[x.clone(), y.clone()], 0) => "cat" "f32[2, 3]" "f32[4, 5]";
        concatenate(&[], 0) => "cat";
        concatenate(&[floats(&[256]).copy(), floats(&[usize::MAX - 127])], 0) => "cat" "too large";
        concatenate(&[floats(&[64, 4]).copy(), floats(&[(1 << 62) - 32, 4])], 0) => "cat" "too large";
        softmax(Softmax::Logarithms, &floats(&[])) => "softmax" "f32[]";
        softmax_gradient(Softmax::Logarithms, x, y) => "softmax" "f32[2, 3]" "f32[4, 5]";
        cross_entropy(y, pair) => "cross_entropy" "f32[4, 5]" "i64[2]";
        cross_entropy(x, pair) => "cross_entropy" "index 3" "0..3";
        spmm(csr, None, y, None) => "spmm" "[4, 2]" "f32[4, 5]";
        spmm(csr, Some(y), x, None) => "spmm" "f32[4, 5]" "6 entries";
        spmm(csr, Some(&floats(&[6, 2])), x, None) => "spmm" "f32[2, 3]" "2 heads";
        mean_values(csr, DType::I32) => "mean_values" "i32";
        spmm_max(csr, y) => "spmm_max" "[4, 2]" "f32[4, 5]";
        spmm_max_gradient(pattern, x, y, y) => "spmm_max" "f32[2, 3]" "f32[4, 5]";
        sddmm(csr, y, x, 1) => "sddmm" "f32[2, 3]" "f32[4, 5]";
        sddmm(csr, &floats(&[4, 3]), x, 0) => "sddmm" "0 heads";
        edge_softmax(csr, y) => "edge_softmax" "f32[4, 5]" "6 entries";
        Attention { destination_scores: y, ..attention }.forward(None) => "attention" "f32[4, 5]";
        Attention { dropout: Some((mask, 2.0)), ..attention }.forward(None) => "attention" "7" "6";
        attention.backward(y, &floats(&[4, 3])) => "attention" "f32[4, 5]";
        optimise(rule, rate, &mut x.clone(), y, &mut Moments::new(rule, x)) => "adam" "f32[2, 3]" "f32[4, 5]";
        optimise(rule, rate, &mut x.clone(), x, &mut Moments::new(rule, y)) => "adam" "f32[2, 3]" "f32[4, 5]";
        MaskStream::new(&mut Rng::new(1)).bernoulli(1, f64::NAN, Device::Cpu) => "NaN" "probability";
        Rng::new(1).uniform(&[1], DType::I32) => "i32";
    }
}
