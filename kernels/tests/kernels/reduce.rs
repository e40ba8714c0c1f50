use backedge_kernels::{Array, DType, Reduction, argmax, reduce};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

/// The values that each result combines, in order.
fn groups(x: &Array, axes: &[usize]) -> Vec<Vec<f64>> {
    let (shape, rank) = (x.shape(), x.shape().len());
    let kept: Vec<usize> = (0..rank).filter(|axis| !axes.contains(axis)).collect();
    let steps: Vec<usize> = (0..rank).map(|axis| shape[axis + 1..].iter().product()).collect();
    let mut groups = vec![vec![]; kept.iter().map(|&axis| shape[axis]).product()];
    for (i, value) in values(x).into_iter().enumerate() {
        let group =
            kept.iter().fold(0, |at, &axis| at * shape[axis] + i / steps[axis] % shape[axis]);
        groups[group].push(value);
    }
    groups
}

fn check(x: &Array, axes: &[usize]) {
    let (groups, case) = (groups(x, axes), format!("{x:?} over {axes:?}"));
    let each = |value: &dyn Fn(&[f64]) -> f64| groups.iter().map(|g| value(g)).collect::<Vec<_>>();
    let sum = reduce(Reduction::Sum, x, axes);
    let size = |(axis, &size)| if axes.contains(&axis) { 1 } else { size };
    assert_eq!(sum.shape(), x.shape().iter().enumerate().map(size).collect::<Vec<_>>());
    assert_exact(&sum, &each(&|group| group.iter().sum()), &case);
    if axes.iter().any(|&axis| x.shape()[axis] == 0) {
        return;
    }
    let first_best = |group: &[f64], sign: f64| {
        let better =
            |best: usize, i: usize| if sign * group[i] > sign * group[best] { i } else { best };
        group.iter().position(|x| x.is_nan()).unwrap_or_else(|| (0..group.len()).fold(0, better))
    };
    for (op, sign) in [(Reduction::Max, 1.0), (Reduction::Min, -1.0)] {
        let result = reduce(op, x, axes);
        assert_eq!(result.dtype(), x.dtype());
        assert_exact(&result, &each(&|group| group[first_best(group, sign)]), &case);
    }
    if let &[axis] = axes {
        assert_exact(&argmax(x, axis), &each(&|group| first_best(group, 1.0) as f64), &case);
    }
}

proptest! {
    #![proptest_config(repeatable(200))]

    #[test]
    fn any_axes_of_any_layout(axes in vec((0..6usize, any::<bool>()), 0..6), seed: u64) {
        let shape: Vec<usize> = axes.iter().map(|axis| axis.0).collect();
        let axes: Vec<usize> = (0..axes.len()).rev().filter(|&axis| axes[axis].1).collect();
        let check = |dtype| check(&Source(seed).operand(&shape, dtype), &axes);
        on_every_target(check);
        [DType::Bool, DType::U8, DType::I32, DType::BF16].into_iter().for_each(check);
    }
}

#[test]
fn either_side_of_every_block() {
    let rows =
        [63, 64, 65, 4095, 4096, 4097, 16385].into_iter().chain(WIDTHS).map(|len| [2, len, 1]);
    let columns =
        [[1, 511, 3], [2, 512, 17], [3, 513, 2], [1, 63, 300], [2, 64, 257], [2, 65, 256]];
    let shapes: Vec<_> = rows
        .chain(columns)
        .chain([[1, 2, 16385], [3, 70, 1025], [9000, 2, 1], [1, 4097, 256]])
        .collect();
    let mut source = Source(1);
    for shape in shapes {
        // Sixteenths of a wide range: sums stay exact, and the extremes are rarely tied.
        let reach = (1 << 22) / shape[1].max(1);
        let x = Array::from_fn(&shape, |_| (source.below(2 * reach) as f64 - reach as f64) / 16.0);
        on_every_target(|dtype| check(&x.cast(dtype), &[1]));
    }
}

#[test]
fn an_extreme_or_nan_counts_wherever_it_is() {
    on_every_target(|dtype| {
        for (at, odd) in (0..70).flat_map(|at| [f64::NAN, -9.0, 9.0].map(|odd| (at, odd))) {
            let x =
                Array::from_fn(
                    &[70],
                    |i| if i == at { odd } else { odd.clamp(-1.0, 1.0).max(-1.0) },
                );
            check(&x.cast(dtype), &[0]);
            check(&x.cast(dtype).reshape(&[10, 7]), &[0]);
        }
    });
}

#[test]
fn long_sums_do_not_stall() {
    for (dtype, len) in [(DType::F16, 4096), (DType::BF16, 4096), (DType::U8, 4096)] {
        let sum = reduce(Reduction::Sum, &Array::full(&[len, 2], 1.0, dtype), &[0]);
        assert_eq!(values(&sum), [len as f64; 2]);
    }
    let sum = reduce(Reduction::Sum, &Array::full(&[1 << 22], 0.1, DType::F32), &[0]);
    assert_close(&sum, &[0.1 * f64::from(1 << 22)], 0.0, "tenths");
    let large = vector(&[(1i64 << 60) + 1, 1 << 60]);
    assert_eq!(reduce(Reduction::Sum, &large, &[0]).to_vec::<i64>(), [(1 << 61) + 1]);
}
