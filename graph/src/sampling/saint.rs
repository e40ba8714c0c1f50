//! Subgraphs around random walks, after GraphSAINT (Zeng et al., 2020).

use backedge_autograd::Rng;

use super::{Loader, Parent, Sample};
use crate::Result;
use crate::graph::Numbering;

/// Takes the nodes that short walks from some roots visit, and [all edges among them](Parent::induced).
/// One such block serves every layer, so a batch does not grow with the model's depth.
#[derive(Clone, Debug)]
pub struct SaintSampler {
    parent: Parent,
    length: usize,
}

impl SaintSampler {
    /// With walks of `length` steps.
    pub fn new(parent: impl Into<Parent>, length: usize) -> Self {
        Self { parent: parent.into(), length }
    }

    /// Around `roots`, which come first.
    pub fn sample(&self, roots: &[u32], rng: &mut Rng) -> Result<Sample> {
        let nodes = self.visited(roots, rng)?;
        Ok(Sample { blocks: vec![self.parent.induced(&nodes)?], nodes })
    }

    /// Batches of at most `batch_size` of the `roots`.
    pub fn loader(
        self,
        roots: impl IntoIterator<Item = u32>,
        batch_size: usize,
    ) -> Result<Loader<Sample>> {
        Loader::of_nodes(roots, self.parent.nodes()?, batch_size, move |roots, rng| {
            self.sample(roots, rng)
        })
    }

    /// A weight for each node's loss that undoes the walks' liking for well-linked nodes: one over
    /// the mean number of batches that it is in, in so many trial `epochs` of [`Self::loader`]. A
    /// node that was in none gets 1.
    pub fn loss_weights(
        &self,
        roots: impl IntoIterator<Item = u32>,
        batch_size: usize,
        epochs: usize,
        rng: &mut Rng,
    ) -> Result<Vec<f32>> {
        let (sampler, roots) = (self.clone(), Vec::from_iter(roots));
        let trials = Loader::new(roots, batch_size, move |roots, rng| sampler.visited(roots, rng))?;
        let mut counts = vec![0u32; self.parent.nodes()?];
        for nodes in (0..epochs).flat_map(|_| trials.epoch(rng)) {
            nodes?.into_iter().for_each(|node| counts[node as usize] += 1);
        }
        let weight = |count| if count == 0 { 1.0 } else { epochs as f32 / count as f32 };
        Ok(counts.into_iter().map(weight).collect())
    }

    fn visited(&self, roots: &[u32], rng: &mut Rng) -> Result<Vec<u32>> {
        let steps = self.parent.walk(roots, self.length, false, &|walk| roots[walk].into(), rng)?;
        let mut nodes = Numbering::new(self.parent.nodes()?);
        nodes.renumber(&mut steps.concat());
        Ok(nodes.into_nodes())
    }
}
