//! Nodes or links of one large graph, learned from samples of it.

use backedge_autograd::kernels::memory;
use backedge_autograd::{Rng, Tensor};

use super::{Batches, Examples, Part};
use crate::graph::Numbering;
use crate::learn::batch::{Asked, Batch};
use crate::learn::exam::Exam;
use crate::learn::sources::Sources;
use crate::links::{LinkSplit, NegativeSampler, Pairs};
use crate::sampling::{Clusters, LinkSample, Loader, NeighbourSampler, RowSource, Sample};
use crate::{ModelKind, Result, Sampling, Split, Training};

pub(super) struct Sampled {
    loader: Loader<Batch>,
    /// Of this rank's parts of those batches, if there are several ranks.
    parts: Option<Loader<Batch>>,
    most_steps: usize,
    sizes: [usize; 3],
    exams: [Exam; 3],
}

impl Sampled {
    /// `labels` has a row for every node.
    pub fn of_nodes(
        sources: Sources,
        (split, labels): (&Split, Tensor),
        (training, sampling, seed): (&Training, &Sampling, u64),
    ) -> Result<Self> {
        let exams = split.parts().map(|nodes| Exam::Layerwise {
            sources: sources.clone(),
            nodes: nodes.into(),
            asked: Asked::All,
            labels: labels.rows(&Tensor::from(nodes).to(labels.device())),
        });
        let batch_size = training.batch_size.unwrap_or(usize::MAX);
        let loader = match sampling {
            Sampling::Neighbours(fanouts) => {
                let sampler = sampler(&sources, fanouts, training)?;
                sampler.loader(split.train.iter().copied(), batch_size)?.map(move |sample| {
                    let labels = labels.rows_at(sample.seeds())?;
                    Ok(Batch { input: sources.input(sample)?, asked: Asked::All, labels })
                })
            }
            &Sampling::Clusters(count) => {
                let mut is_training = vec![false; labels.size(0)];
                split.train.iter().for_each(|&node| is_training[node as usize] = true);
                let clusters = Clusters::new(sources.parent.clone(), count, seed)?;
                let loader = clusters.loader(batch_size, |node| is_training[node as usize])?;
                loader.map(move |sample: Sample| {
                    let all = (0u32..).zip(sample.nodes.iter().copied());
                    let (rows, nodes): (Vec<_>, Vec<_>) =
                        all.filter(|&(_, node)| is_training[node as usize]).unzip();
                    let asked = Asked::Rows(Tensor::from(rows).to(labels.device()));
                    Ok(Batch {
                        input: sources.input(sample)?,
                        asked,
                        labels: labels.rows_at(&nodes)?,
                    })
                })
            }
        };
        Self::new(loader, training, split.parts().map(<[u32]>::len), exams)
    }

    /// `labels` gives those of some links, and then some negatives.
    pub fn of_links(
        sources: Sources,
        (split, negatives): (LinkSplit, NegativeSampler),
        (training, fanouts): (&Training, &[usize]),
        labels: impl Fn(&Pairs, &Pairs) -> Tensor + Send + Sync + 'static,
    ) -> Result<Self> {
        let exam = |positives: &Pairs, negatives: &Pairs| -> Result<Exam> {
            let (all, mut nodes) =
                (positives.chain(negatives), Numbering::new(split.graph.nodes()));
            let pairs = Pairs {
                sources: nodes.add(&all.sources)?,
                destinations: nodes.add(&all.destinations)?,
            };
            Ok(Exam::Layerwise {
                sources: sources.clone(),
                nodes: nodes.into_nodes(),
                asked: Asked::Pairs(pairs),
                labels: labels(positives, negatives),
            })
        };
        let exams = [
            exam(&split.train, &negatives.sample(split.train.len(), &mut Rng::new(0))?)?,
            exam(&split.val, &split.val_negatives)?,
            exam(&split.test, &split.test_negatives)?,
        ];
        let sizes = [&split.train, &split.val, &split.test].map(Pairs::len);
        let batch_size = training.batch_size.unwrap_or(usize::MAX);
        let loader = sampler(&sources, fanouts, training)?;
        let loader = loader.link_loader(split.train, negatives, batch_size)?;
        let loader = loader.map(move |LinkSample { sample, positives, negatives }| {
            let (asked, labels) = (positives.chain(&negatives), labels(&positives, &negatives));
            Ok(Batch { input: sources.input(sample)?, asked: Asked::Pairs(asked), labels })
        });
        Self::new(loader, training, sizes, exams)
    }

    fn new(
        loader: Loader<Batch>,
        training: &Training,
        sizes: [usize; 3],
        exams: [Exam; 3],
    ) -> Result<Self> {
        // A shard is a community, so normalising a batch of it would take away what its nodes share.
        let mixed = training.architecture.kind == ModelKind::Gin;
        let parts = training.team.as_ref().map(|team| loader.for_rank(team, mixed)).transpose()?;
        let most_steps = training.batches_per_epoch.unwrap_or(usize::MAX);
        // No batch has a use for the large blocks that preprocessing left.
        memory::release_cache();
        Ok(Self { loader, parts, most_steps, sizes, exams })
    }
}

fn sampler(sources: &Sources, fanouts: &[usize], training: &Training) -> Result<NeighbourSampler> {
    let model = &training.architecture;
    let fanouts = if model.kind == ModelKind::Mlp { &[0] } else { fanouts };
    let fanouts = Vec::from_iter(fanouts.iter().copied().cycle().take(model.layers));
    sources.sampler(&fanouts)
}

impl Examples for Sampled {
    fn sizes(&self) -> [usize; 3] {
        self.sizes
    }

    fn part(&self, part: Part) -> Result<Exam> {
        Ok(self.exams[part as usize].clone())
    }

    fn sample(&self) -> Result<Batch> {
        self.loader.epoch(&mut Rng::new(0)).first(1).next().expect("there is something to train on")
    }

    fn steps(&self, _: Option<usize>) -> usize {
        self.loader.steps()
    }

    fn epoch(&self, _: Option<usize>, mut rng: Rng) -> Option<Batches<'_>> {
        let loader = self.parts.as_ref().unwrap_or(&self.loader);
        Some(Box::new(loader.epoch(&mut rng).first(self.most_steps)))
    }
}
