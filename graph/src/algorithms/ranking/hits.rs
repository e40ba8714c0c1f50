//! Hub and authority scores (Kleinberg, "Authoritative sources in a hyperlinked environment",
//! 1999).
//!
//! The hubs are the leading eigenvector of `A Aᵀ`, found by conjugate gradients on its Rayleigh
//! quotient (Bradbury and Fletcher, "New iterative methods for solution of the eigenproblem",
//! 1966). From equal hubs, that reaches the limit of Kleinberg's power iteration in about the
//! square root of its steps.

use std::iter::zip;
use std::ops::Range;

use super::convergence::converge;
use crate::algorithms::blocks::{map_blocks_mut, size};
use crate::algorithms::links::Links;
use crate::algorithms::weights::Weights;
use crate::error::ensure;
use crate::{Graph, Result};

/// The settings of [`hits`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hits {
    /// Stop once a power iteration would change the hubs by less than this, in L1. Default 1e-8.
    pub tolerance: f64,
    /// Needing more than this is an error. Default 10,000.
    pub max_iterations: usize,
}

/// What [`hits`] returns. Each set sums to 1, or is all zeros if no edge has any weight.
#[derive(Clone, Debug, PartialEq)]
pub struct HitsScores {
    /// How much each node points to good authorities: `h ∝ A a`.
    pub hubs: Vec<f64>,
    /// How much good hubs point to each node: `a ∝ Aᵀ h`.
    pub authorities: Vec<f64>,
}

/// The leading singular vectors of the adjacency matrix. Weights may not be negative.
///
/// ```
/// use backedge_graph::{Graph, algorithms::hits};
///
/// let scores = hits(&Graph::from_edges(3, [(0, 1), (0, 2)])?)?;
/// assert_eq!(scores.hubs, [1.0, 0.0, 0.0]);
/// assert_eq!(scores.authorities, [0.0, 0.5, 0.5]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub fn hits(graph: &Graph) -> Result<HitsScores> {
    Hits::default().run(graph)
}

impl Default for Hits {
    fn default() -> Self {
        Self { tolerance: 1e-8, max_iterations: 10_000 }
    }
}

impl Hits {
    /// [`hits`] with these settings.
    pub fn run(&self, graph: &Graph) -> Result<HitsScores> {
        Weights::Strengths.check(graph, &[])?;
        let (incoming, nodes) = (Links::incoming(graph), graph.nodes());
        let (mut hubs, mut authorities) = (vec![1.0; nodes], vec![0.0; nodes]);
        let multiply = |product: &mut [f64], links: Links, values: &[f64], divisor: f64| {
            update(product, size(graph), |node, _| {
                links.weighted_sum(node as u32, values) / divisor
            });
        };
        multiply(&mut authorities, incoming, &hubs, 1.0);
        let weight = sum(nodes, |node| authorities[node]);
        ensure!(weight.is_finite(), "the weights overflow when added; scale them down");
        if weight == 0.0 {
            return Ok(HitsScores { hubs: authorities.clone(), authorities });
        }

        // Dividing by the total weight keeps the squares of any weights in range.
        let mut square = |product: &mut [f64], hubs: &[f64]| {
            multiply(&mut authorities, incoming, hubs, weight);
            multiply(product, Links::outgoing(graph), &authorities, weight);
        };
        let mut ascent = Ascent::new(nodes, &mut square);
        converge("HITS", self.tolerance, self.max_iterations, || ascent.step(&mut square))?;

        // A last power iteration leaves no score negative, and zeros where there are no edges.
        update(&mut ascent.vector, nodes, |_, score| score.abs());
        square(&mut hubs, &ascent.vector);
        for scores in [&mut hubs, &mut authorities] {
            let total = sum(nodes, |node| scores[node]);
            update(scores, nodes, |_, score| score / total);
        }
        Ok(HitsScores { hubs, authorities })
    }
}

/// A unit vector on its way to the leading eigenvector of a symmetric matrix. The matrix is a
/// function that writes its product with a vector, the vector's *image*.
struct Ascent {
    vector: Vec<f64>,
    image: Vec<f64>,
    /// The part of the image that is not along the vector.
    residual: Vec<f64>,
    direction: Vec<f64>,
    direction_image: Vec<f64>,
    /// The direction's length before it was made 1, over the residual's squared length then.
    momentum: f64,
}

impl Ascent {
    fn new(length: usize, matrix: &mut impl FnMut(&mut [f64], &[f64])) -> Self {
        let vector = vec![(length as f64).sqrt().recip(); length];
        let [mut image, residual, direction, direction_image] = [(); 4].map(|()| vec![0.0; length]);
        matrix(&mut image, &vector);
        Self { vector, image, residual, direction, direction_image, momentum: 0.0 }
    }

    /// Turns the vector to the best angle in the next direction, and returns the L1 change, as a
    /// part of the sum, that a power iteration would then make.
    fn step(&mut self, matrix: &mut impl FnMut(&mut [f64], &[f64])) -> f64 {
        let Self { vector, image, residual, direction, direction_image, momentum } = self;
        let length = vector.len();
        let value = dot(vector, image) / dot(vector, vector);
        let new_residual = |at: usize| image[at] - value * vector[at];

        // Polak and Ribière's rule for how much of the last direction to keep.
        let novelty = sum(length, |at| new_residual(at) * (new_residual(at) - residual[at]));
        let kept = novelty.max(0.0) * *momentum;
        update(residual, length, |at, _| new_residual(at));
        let overlap = kept * dot(direction, vector);
        update(direction, length, |at, old| residual[at] + kept * old - overlap * vector[at]);
        let norm = dot(direction, direction).sqrt();
        // What is left is rounding, which points nowhere.
        if norm <= 16.0 * f64::EPSILON * value {
            return 0.0;
        }
        update(direction, length, |_, old| old / norm);
        *momentum = norm / dot(residual, residual);

        matrix(direction_image, direction);
        let (slope, other_value) = (dot(direction, residual), dot(direction, direction_image));
        let (sin, cos) = ((2.0 * slope).atan2(value - other_value) / 2.0).sin_cos();
        update(vector, length, |at, old| cos * old + sin * direction[at]);
        update(image, length, |at, old| cos * old + sin * direction_image[at]);

        let value = dot(vector, image) / dot(vector, vector);
        sum(length, |at| (image[at] - value * vector[at]).abs()) / sum(length, |at| image[at].abs())
    }
}

/// Replaces each value by a function of its position and itself.
fn update(values: &mut [f64], work: usize, new: impl Fn(usize, f64) -> f64 + Sync) {
    map_blocks_mut(values, work, |positions, values| {
        zip(positions, values).for_each(|(at, value)| *value = new(at as usize, *value));
    });
}

fn sum(length: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
    let add =
        |positions: Range<u32>, _: &mut [()]| positions.map(|at| term(at as usize)).sum::<f64>();
    map_blocks_mut(&mut vec![(); length], length, add).iter().sum()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum(a.len(), |at| a[at] * b[at])
}
