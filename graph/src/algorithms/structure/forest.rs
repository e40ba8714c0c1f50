//! Spanning forests, and the order of edges that makes the minimum one unique.

use crate::numbers::flip_if_negative;

/// A tree for each weak component of a graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Forest {
    /// Each edge's smaller node, greater node and weight, sorted by weight and then by the nodes.
    pub edges: Vec<(u32, u32, f64)>,
}

impl Forest {
    /// The sum of the edges' weights.
    pub fn weight(&self) -> f64 {
        self.edges.iter().fold(0.0, |sum, &(_, _, weight)| sum + weight)
    }
}

/// An undirected edge, packed so that one comparison orders by weight and then by the nodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge(i128);

impl Edge {
    #[inline]
    pub fn new(a: u32, b: u32, weight: f64) -> Self {
        // Adding zero turns -0 into 0.
        let weight = flip_if_negative((weight + 0.0).to_bits() as i64);
        Self(i128::from(weight) << 64 | i128::from(a.min(b)) << 32 | i128::from(a.max(b)))
    }

    /// Comes after any edge of a graph.
    pub fn last() -> Self {
        Self::new(0, 0, f64::INFINITY)
    }

    #[inline]
    pub fn unpack(self) -> (u32, u32, f64) {
        let weight = f64::from_bits(flip_if_negative((self.0 >> 64) as i64) as u64);
        ((self.0 >> 32) as u32, self.0 as u32, weight)
    }
}
