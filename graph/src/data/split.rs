//! Training, validation and test nodes.

use backedge_autograd::{Rng, Tensor};
use rand::seq::SliceRandom;

use crate::error::{ensure, refuse};
use crate::{NodeData, Result};

const PARTS: [&str; 3] = ["training", "validation", "test"];

impl NodeData {
    /// Whether any node is in a part of a split.
    pub fn has_split(&self) -> bool {
        self.train.numel() + self.val.numel() + self.test.numel() > 0
    }

    /// The data with the given training, validation and test nodes. Each must have a label and be
    /// listed once.
    pub fn with_split(self, parts: [Vec<i64>; 3]) -> Result<Self> {
        let (classes, mut part_of) = (self.y.to_vec::<i64>(), vec![None; self.graph.nodes()]);
        for (part, nodes) in PARTS.into_iter().zip(&parts) {
            for &node in nodes {
                let Some(owner) = usize::try_from(node).ok().and_then(|node| part_of.get_mut(node))
                else {
                    refuse!("the {part} node {node} is not in {:?}", self.graph);
                };
                if let Some(other) = owner.replace(part) {
                    ensure!(other != part, "the {part} node {node} is listed twice");
                    refuse!("node {node} is among both the {other} and the {part} nodes");
                }
                ensure!(
                    classes[node as usize] >= 0,
                    "the {part} node {node} has no label; a negative label means none"
                );
            }
        }
        let [train, val, test] = parts.map(Tensor::from);
        Ok(Self { train, val, test, ..self })
    }

    /// The data with its labelled nodes split at random, each class in the proportions of `shares`:
    /// training, validation and test. Every class gets at least one training node.
    pub fn with_random_split(self, shares: [f64; 3], seed: u64) -> Result<Self> {
        let total: f64 = shares.iter().sum();
        let valid =
            shares[0] > 0.0 && shares.iter().all(|&share| share >= 0.0) && total.is_finite();
        ensure!(valid, "a split needs a share for training and no negative share, not {shares:?}");
        let mut members = vec![Vec::new(); self.classes.len()];
        for (node, class) in (0..).zip(self.y.to_vec::<i64>()).filter(|&(_, class)| class >= 0) {
            members[class as usize].push(node);
        }
        // Not the stream that the same seed gives to training.
        let (mut rng, mut parts) = (Rng::new(!seed), [const { Vec::new() }; 3]);
        for mut nodes in members {
            nodes.shuffle(&mut rng);
            let end = |share: f64| {
                ((nodes.len() as f64 * share / total).round() as usize).max(1).min(nodes.len())
            };
            let ends = [0, end(shares[0]), end(shares[0] + shares[1]), nodes.len()];
            for (part, ends) in parts.iter_mut().zip(ends.windows(2)) {
                part.extend(&nodes[ends[0]..ends[1]]);
            }
        }
        parts.iter_mut().for_each(|part| part.sort_unstable());
        self.with_split(parts)
    }
}
