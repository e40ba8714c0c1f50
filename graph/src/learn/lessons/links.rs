//! Links, learned against fresh negatives in each step.

use backedge_autograd::{DType, Device, Rng, Tensor};
use rand::seq::SliceRandom;

use super::sampled::Sampled;
use super::{Batches, Examples, Lesson, Part};
use crate::error::{ensure, refuse};
use crate::learn::batch::{Asked, Batch};
use crate::learn::exam::Exam;
use crate::learn::objective::Objective;
use crate::learn::preprocessing::Preprocessing;
use crate::learn::sources::Sources;
use crate::learn::splitting::{Splitting, given_split, times};
use crate::links::{LinkSpace, LinkSplit, NegativeSampler, Pairs};
use crate::{GnnInput, Network, Output, Problem, Result, Sampling, Task, Training};

struct Links {
    /// Messages pass over the training edges alone.
    input: GnnInput,
    split: LinkSplit,
    negatives: NegativeSampler,
    labels: (DType, Device),
}

pub(super) fn lesson(problem: &Problem, training: &Training, seed: u64) -> Result<Lesson> {
    let whole = space(problem);
    let mut split = match training.splitting {
        Splitting::Given => LinkSplit::given(whole, given_split(problem)?.parts(), seed),
        Splitting::Chronological(shares) => {
            LinkSplit::chronological(whole, times(problem)?, shares, seed)
        }
        Splitting::Random(shares) => LinkSplit::random(whole, shares, seed),
        Splitting::Folds(_) => refuse!("links have no folds; give several runs, which split anew"),
    }?;

    let leaves_out_newcomers = training.splitting.leaves_out_newcomers(problem);
    let mut is_known = vec![!leaves_out_newcomers; problem.network.graph.nodes()];
    if leaves_out_newcomers {
        for (source, destination) in split.train.iter() {
            (is_known[source as usize], is_known[destination as usize]) = (true, true);
        }
        let needs_test = training.evaluate && !split.test.is_empty();
        split = split.among(whole, |node| is_known[node as usize], seed)?;
        ensure!(
            !(needs_test && split.test.is_empty()),
            "each test link has a node with no earlier link and no features, so nothing can predict it; give features, or split at random"
        );
    }
    let nodes = Vec::from_iter(0..problem.network.graph.nodes() as u32);
    let preprocessing = Preprocessing::fit(problem, training, &nodes, Some(&split.edges))?;
    let known = Problem {
        network: Network { graph: split.graph.clone(), ..problem.network.clone() },
        edge_features: problem.edge_features.select(&split.edges),
        ..problem.clone()
    };
    let labels = (training.dtype.accumulator(), training.device);
    let objective = Objective::new(Output::Links, &training.class_weights, &[], labels)?;
    let negatives = NegativeSampler::among(space(&known), |node| is_known[node as usize])?;
    let run = (Task::Link, training, seed);
    if let Some(Sampling::Neighbours(fanouts)) = &training.sampling {
        return Lesson::assemble(run, preprocessing, objective, |prepare, model| {
            let sources = Sources::new(prepare, &known, model)?;
            let labels = move |links: &Pairs, others: &Pairs| flags(links, others, labels);
            Sampled::of_links(sources, (split, negatives), (training, fanouts), labels)
        });
    }
    Lesson::assemble(run, preprocessing, objective, |prepare, model| {
        Ok(Links { input: prepare.apply(&known, model)?, split, negatives, labels })
    })
}

fn space(problem: &Problem) -> LinkSpace<'_> {
    let Network { graph, is_undirected, .. } = &problem.network;
    match &problem.kinds {
        Some(kinds) => LinkSpace::between_kinds(graph, kinds),
        None => LinkSpace { graph, is_undirected: *is_undirected, kinds: None },
    }
}

/// A 1 for each positive, and then a 0 for each negative.
fn flags(positives: &Pairs, negatives: &Pairs, (dtype, device): (DType, Device)) -> Tensor {
    let labels = [(positives, 1.0), (negatives, 0.0)]
        .map(|(pairs, label)| Tensor::full(&[pairs.len(), 1], label, dtype));
    Tensor::cat(&labels, 0).to(device)
}

impl Links {
    fn contrast(&self, positives: &Pairs, negatives: &Pairs) -> Batch {
        let (pairs, labels) =
            (positives.chain(negatives), flags(positives, negatives, self.labels));
        Batch { input: self.input.clone(), asked: Asked::Pairs(pairs), labels }
    }

    fn against_fresh_negatives(&self, positives: &Pairs, rng: &mut Rng) -> Result<Batch> {
        Ok(self.contrast(positives, &self.negatives.sample(positives.len(), rng)?))
    }
}

impl Examples for Links {
    fn sizes(&self) -> [usize; 3] {
        [&self.split.train, &self.split.val, &self.split.test].map(Pairs::len)
    }

    fn part(&self, part: Part) -> Result<Exam> {
        let LinkSplit { val, test, val_negatives, test_negatives, .. } = &self.split;
        Ok(Exam::from(match part {
            Part::Training => self.sample()?,
            Part::Validation => self.contrast(val, val_negatives),
            Part::Test => self.contrast(test, test_negatives),
        }))
    }

    fn sample(&self) -> Result<Batch> {
        self.against_fresh_negatives(&self.split.train, &mut Rng::new(0))
    }

    fn epoch(&self, batch_size: Option<usize>, mut rng: Rng) -> Option<Batches<'_>> {
        let train = &self.split.train;
        let Some(size) = batch_size.filter(|&size| size < train.len()) else {
            return Some(Box::new(std::iter::once(self.against_fresh_negatives(train, &mut rng))));
        };
        let mut links = Vec::from_iter(train.iter());
        links.shuffle(&mut rng);
        Some(Box::new((0..links.len()).step_by(size).map(move |first| {
            let positives = links[first..].iter().take(size).copied().collect();
            self.against_fresh_negatives(&positives, &mut rng)
        })))
    }
}
