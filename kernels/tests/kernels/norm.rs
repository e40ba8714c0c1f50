use backedge_kernels::{Array, DType, Norm, Normalisation, Statistics};

use crate::support::*;

const EPSILON: f64 = 0.01;

/// The result, and the gradients in `x`, the weight and the bias.
fn reference(task: Normalisation, bias: &Array, g: &Array) -> [Vec<f64>; 4] {
    let [x, weight, bias, g] = [task.x, task.weight, bias, g].map(values);
    let (rows, columns) = (task.x.shape()[0], weight.len());
    let groups: Vec<Vec<usize>> = match task.norm {
        Norm::Layer => (0..rows).map(|i| (i * columns..(i + 1) * columns).collect()).collect(),
        _ => (0..columns).map(|j| (j..x.len()).step_by(columns).collect()).collect(),
    };
    let [mut y, mut dx, mut dw, mut db] =
        [x.len(), x.len(), columns, columns].map(|n| vec![0.0; n]);
    for (k, group) in groups.iter().enumerate() {
        let mean_of = |term: &dyn Fn(usize) -> f64| {
            careful_sum(group.iter().map(|&i| term(i))) / group.len() as f64
        };
        let (mean, variance, moves) = match task.norm {
            Norm::Fixed(given) => (values(&given.mean)[k], values(&given.variance)[k], 0.0),
            _ => {
                let mean = mean_of(&|i| x[i]);
                (mean, mean_of(&|i| (x[i] - mean).powi(2)), 1.0)
            }
        };
        let deviation = (variance + EPSILON).sqrt();
        let (z, dz) = (|i: usize| (x[i] - mean) / deviation, |i: usize| g[i] * weight[i % columns]);
        let (shift, tilt) = (mean_of(&dz), mean_of(&|i| dz(i) * z(i)));
        for &i in group {
            y[i] = z(i) * weight[i % columns] + bias[i % columns];
            dx[i] = (dz(i) - moves * (shift + z(i) * tilt)) / deviation;
            dw[i % columns] += g[i] * z(i);
            db[i % columns] += g[i];
        }
    }
    [y, dx, dw, db]
}

#[test]
fn every_norm_and_its_gradients() {
    let mut source = Source(1);
    let narrow = WIDTHS[1..].iter().map(|&columns| [7, columns]);
    for shape @ [rows, columns] in narrow.chain([[1, 5], [3, 1100], [2500, 19]]) {
        on_every_target(|dtype: DType| {
            let [x, g] = [0, 1].map(|_| source.operand(&shape, dtype));
            let [weight, bias, mean] = [0, 1, 2].map(|_| source.operand(&[columns], dtype));
            let variance = source.reals(&[columns], 0.5..2.0, dtype);
            for norm in [Norm::Layer, Norm::Batch, Norm::Fixed(Statistics { mean, variance })] {
                let task = Normalisation { norm: &norm, x: &x, weight: &weight, epsilon: EPSILON };
                let (y, statistics) = task.forward(&bias);
                let [dx, dw, db] = task.backward(&statistics, &g);
                // The sizes of the terms. The last two results sum a column of products, each
                // of a gradient of up to 2 and a normalised value of up to 6.
                let (term, column) = (4.0 / EPSILON.sqrt(), 12.0 * rows as f64);
                let results = [(y, term), (dx, term), (dw, term + column), (db, column)];
                for ((got, scale), want) in results.iter().zip(reference(task, &bias, &g)) {
                    assert_close(got, &want, *scale, &format!("{norm:?} of {x:?}"));
                }
            }
        });
    }
}
