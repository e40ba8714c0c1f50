//! How alike the nodes' features have become: the mean average distance of Chen et al., "Measuring
//! and relieving the over-smoothing problem for graph neural networks" (2020).

use backedge_autograd::{DType, Device, Tensor};
use rayon::prelude::*;

use crate::Graph;
use crate::numbers::mean;

/// The mean cosine distance between two different rows of `x`: 0 if all point the same way, and
/// about 1 if they are unrelated. The time is linear in the size of `x`.
///
/// Rows of zeros point nowhere and are left out. With fewer than two others, the result is 0.
///
/// ```
/// use backedge_autograd::Tensor;
/// use backedge_graph::mean_average_distance;
///
/// assert_eq!(mean_average_distance(&Tensor::from([[2.0, 0.0], [0.0, 5.0]])), 1.0);
/// assert_eq!(mean_average_distance(&Tensor::from([[2.0, 0.0], [5.0, 0.0]])), 0.0);
/// ```
#[track_caller]
pub fn mean_average_distance(x: &Tensor) -> f64 {
    let directions = Directions::of(x);
    let rows = || (0..x.size(0)).filter_map(|node| directions.row(node));
    let count = rows().count() as f64;
    if count < 2.0 {
        return 0.0;
    }
    let mut centre = vec![0.0; directions.width];
    rows().for_each(|row| centre.iter_mut().zip(row).for_each(|(sum, x)| *sum += x));
    centre.iter_mut().for_each(|sum| *sum /= count);
    // Half the mean squared distance of two points is their variance.
    rows().map(|row| squared_distance(row, &centre)).sum::<f64>() / (count - 1.0)
}

/// As [`mean_average_distance`], between neighbours: the mean over nodes of the mean over the edges
/// into each, in time linear in the edges. Loops, and nodes that have no other edge, are left out.
#[track_caller]
pub fn mean_neighbour_distance(x: &Tensor, graph: &Graph) -> f64 {
    let fits = !graph.is_bipartite() && x.shape().first() == Some(&graph.sources());
    assert!(fits, "mean_neighbour_distance: {} is not for {graph:?} of one type", x.summary());
    let (directions, into) = (Directions::of(x), graph.predecessors());
    let around = |node: u32| {
        let own = directions.row(node as usize)?;
        let others = into.of(node).iter().filter(|&&other| other != node);
        let rows = others.filter_map(|&other| directions.row(other as usize));
        mean(rows.map(|row| squared_distance(own, row) / 2.0))
    };
    let means: Vec<f64> = (0..into.nodes() as u32).into_par_iter().filter_map(around).collect();
    mean(means.into_iter()).unwrap_or(0.0)
}

/// Rows of length 1. Their cosine distance is half their squared distance, which unlike one minus
/// their dot product keeps its digits when they are close.
struct Directions {
    values: Vec<f64>,
    is_zero: Vec<bool>,
    width: usize,
}

impl Directions {
    #[track_caller]
    fn of(x: &Tensor) -> Self {
        let &[_, width] = x.shape() else {
            panic!("distances need a row for each node, not {}", x.summary());
        };
        let x = x.detach().to(Device::Cpu).to_dense().cast(DType::F64);
        let lengths = x.norm(1);
        let is_zero = lengths.eq(0.0).to_vec();
        Self { values: (x / lengths.unsqueeze(1)).to_vec(), is_zero, width }
    }

    fn row(&self, node: usize) -> Option<&[f64]> {
        (!self.is_zero[node]).then(|| &self.values[node * self.width..][..self.width])
    }
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}
