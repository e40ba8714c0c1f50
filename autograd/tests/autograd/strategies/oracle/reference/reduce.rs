//! Ops that combine the values along axes.

use backedge_autograd::DType::{Bool, I64};

use super::shape::diagonal;
use super::{Call, Dense};

pub(super) fn chosen(call: &Call) -> Option<Dense> {
    let first = |values: &[f64], best: f64| values.iter().position(|&x| x == best).unwrap() as f64;
    let count = |values: &[f64]| values.iter().filter(|&&x| x != 0.0).count();
    Some(match call.op() {
        "max" => reduced(call, largest),
        "min" => reduced(call, smallest),
        "argmax" => reduced(call, |values| first(values, largest(values))).cast(I64),
        "argmin" => reduced(call, |values| first(values, smallest(values))).cast(I64),
        "median" => reduced(call, |values| sorted(values)[(values.len() - 1) / 2]),
        "all" => reduced(call, |values| (count(values) == values.len()).into()).cast(Bool),
        "any" => reduced(call, |values| count(values) as f64).cast(Bool),
        "count_nonzero" => reduced(call, |values| count(values) as f64).cast(I64),
        "cummax" | "cummin" => {
            let best = if call.op() == "cummax" { largest } else { smallest };
            let last = |values: &[f64]| {
                let best = best(values);
                values.iter().rposition(|&x| x == best).unwrap() as f64
            };
            if call.is("positions") { running(call, last).cast(I64) } else { running(call, best) }
        }
        _ => return None,
    })
}

pub(super) fn summed(call: &Call) -> Option<Dense> {
    let x = call.x();
    Some(match call.op() {
        "sum" => reduced(call, sum).widened(),
        "mean" => reduced(call, mean),
        "prod" => reduced(call, |values| values.iter().product()),
        "cumsum" => running(call, sum).widened(),
        "cumprod" => running(call, |values| values.iter().product()),
        "trace" => dropping(&diagonal(x, 0), &[x.shape.len() - 2], sum),
        "norm" => reduced(call, |values| norm(values, 2.0)),
        "vector_norm" => reduced(call, |values| norm(values, call.number("p"))),
        _ => return None,
    })
}

pub(super) fn blended(call: &Call) -> Option<Dense> {
    let (x, y) = (call.x(), || call.tensor("y"));
    let log_softmax = |axis| x.zip(&x.groups(&[axis], logsumexp), |x, total| x - total);
    let loss = |scores: &Dense| {
        let labels = call.tensor("labels").ids().into_iter().enumerate();
        let losses = Vec::from_iter(labels.map(|(row, label)| -scores.at(&[row, label])));
        x.like(&[], |_| mean(&losses))
    };
    // Each row of `x` against each row of `y`, along the last axis.
    let pairs = |x: &Dense, y: &Dense, f| x.reshape(&[x.shape[0], 1, x.shape[1]]).zip(y, f);
    let times: fn(f64, f64) -> f64 = |x, y| x * y;
    Some(match call.op() {
        "var" => reduced(call, |values| variance(values, 1)),
        "std" => reduced(call, |values| variance(values, 1).sqrt()),
        "var_with_correction" => reduced(call, |values| variance(values, call.size("correction"))),
        "std_with_correction" => {
            reduced(call, |values| variance(values, call.size("correction")).sqrt())
        }
        "quantile" => reduced(call, |values| {
            let (sorted, at) = (sorted(values), call.number("q") * (values.len() - 1) as f64);
            sorted[at as usize] * (1.0 - at.fract()) + sorted[at.ceil() as usize] * at.fract()
        }),
        "logsumexp" => reduced(call, logsumexp),
        "logcumsumexp" => running(call, logsumexp),
        "softmax" => log_softmax(call.axis()).map(f64::exp),
        "log_softmax" => log_softmax(call.axis()),
        "diff" => x.lines(call.axis(), x.shape[call.axis()].saturating_sub(1), |line| {
            line.windows(2).map(|pair| pair[1] - pair[0]).collect()
        }),
        "normalize" => unit(x, &call.axes("axes")),
        "cosine_similarity" => {
            let (y, axes) = (x.zip(&y(), |_, y| y), [call.axis()]);
            dropping(&unit(x, &axes).zip(&unit(&y, &axes), times), &axes, sum)
        }
        "pairwise_cosine_similarity" => {
            dropping(&pairs(&unit(x, &[1]), &unit(&y(), &[1]), times), &[2], sum)
        }
        "cdist" => dropping(&pairs(x, &y(), |x, y| x - y), &[2], |values| norm(values, 2.0)),
        "cross_entropy" => loss(&log_softmax(1)),
        "nll_loss" => loss(x),
        "mse_loss" => x.like(&[], |_| mean(&x.zip(&y(), |x, y| (x - y).powi(2)).values)),
        _ => return None,
    })
}

fn reduced(call: &Call, f: impl Fn(&[f64]) -> f64) -> Dense {
    let axes = call.axes("axes");
    if call.is("keep") { call.x().groups(&axes, f) } else { dropping(call.x(), &axes, f) }
}

fn dropping(x: &Dense, axes: &[usize], f: impl Fn(&[f64]) -> f64) -> Dense {
    let kept = (0..x.shape.len()).filter(|axis| !axes.contains(axis));
    x.groups(axes, f).reshape(&Vec::from_iter(kept.map(|axis| x.shape[axis])))
}

/// `f` of each prefix.
fn running(call: &Call, f: impl Fn(&[f64]) -> f64) -> Dense {
    let (x, axis) = (call.x(), call.axis());
    x.lines(axis, x.shape[axis], |line| (1..=line.len()).map(|end| f(&line[..end])).collect())
}

/// One over the length of the shortest vector, other than zero, whose direction the op takes.
pub(super) fn steepness(call: &Call) -> f64 {
    let (vectors, axes) = match call.op() {
        "normalize" => (vec![call.x().clone()], call.axes("axes")),
        "cosine_similarity" => {
            (vec![call.x().clone(), call.x().zip(&call.tensor("y"), |_, y| y)], vec![call.axis()])
        }
        "pairwise_cosine_similarity" => (vec![call.x().clone(), call.tensor("y")], vec![1]),
        _ => return 0.0,
    };
    let lengths = vectors.iter().flat_map(|x| lengths(x, &axes).values);
    lengths.filter(|&length| length > 0.0).map(f64::recip).fold(0.0, f64::max)
}

fn lengths(x: &Dense, axes: &[usize]) -> Dense {
    x.groups(axes, |values| norm(values, 2.0))
}

fn unit(x: &Dense, axes: &[usize]) -> Dense {
    x.zip(&lengths(x, axes), |x, length| if length == 0.0 { 0.0 } else { x / length })
}

/// By halves: adding one by one would be less accurate than what is to be judged.
pub(super) fn sum(values: &[f64]) -> f64 {
    let (first, second) = values.split_at(values.len() / 2);
    if values.len() <= 8 { values.iter().sum() } else { sum(first) + sum(second) }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    sum(values) / values.len() as f64
}

pub(super) fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

pub(super) fn smallest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::INFINITY, f64::min)
}

pub(super) fn logsumexp(values: &[f64]) -> f64 {
    sum(&Vec::from_iter(values.iter().map(|x| x.exp()))).ln()
}

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

fn variance(values: &[f64], correction: usize) -> f64 {
    let mean = mean(values);
    sum(&Vec::from_iter(values.iter().map(|x| (x - mean).powi(2))))
        / (values.len() - correction) as f64
}

fn norm(values: &[f64], p: f64) -> f64 {
    let sizes = Vec::from_iter(values.iter().map(|x| x.abs()));
    match p {
        0.0 => sizes.iter().filter(|&&size| size > 0.0).count() as f64,
        f64::INFINITY => largest(&sizes),
        f64::NEG_INFINITY => smallest(&sizes),
        _ => sum(&Vec::from_iter(sizes.iter().map(|size| size.powf(p)))).powf(1.0 / p),
    }
}
