//! Labelled nodes, learned from the whole graph at once.

use backedge_autograd::{Rng, Tensor};

use super::sampled::Sampled;
use super::{Batches, Examples, Lesson, Part, supervise};
use crate::learn::batch::{Asked, Batch};
use crate::learn::exam::Exam;
use crate::learn::locality::by_community;
use crate::learn::preprocessing::Preprocessing;
use crate::learn::sources::Sources;
use crate::{Problem, Result, Task, Training};

struct Nodes {
    given: [Batch; 3],
    /// The same, in the order that the model takes them.
    parts: [Batch; 3],
}

pub(super) fn lesson(
    problem: &Problem,
    training: &Training,
    seed: u64,
    fold: usize,
) -> Result<Lesson> {
    let split = training.splitting.divide(problem, seed, fold)?;
    let (objective, labels) = supervise(problem, training, &split)?;
    let preprocessing = Preprocessing::fit(problem, training, &split.train, None)?;
    let run = (Task::Node, training, seed);
    if let Some(sampling) = &training.sampling {
        return Lesson::assemble(run, preprocessing, objective, |prepare, model| {
            let mut sources = Sources::new(prepare, problem, model)?;
            sources.team = training.team.clone();
            Sampled::of_nodes(sources, (&split, labels), (training, sampling, seed))
        });
    }
    Lesson::assemble(run, preprocessing, objective, |prepare, model| {
        let input = prepare.apply(problem, model)?;
        let given = split.parts().map(|nodes| {
            let nodes = Tensor::from(nodes).to(training.device);
            Batch { input: input.clone(), labels: labels.rows(&nodes), asked: Asked::Rows(nodes) }
        });
        Ok(Nodes { parts: by_community(&given, &training.architecture)?, given })
    })
}

impl Examples for Nodes {
    fn sizes(&self) -> [usize; 3] {
        self.parts.each_ref().map(Batch::len)
    }

    fn part(&self, part: Part) -> Result<Exam> {
        Ok(self.parts[part as usize].clone().into())
    }

    fn part_as_given(&self, part: Part) -> Result<Exam> {
        Ok(self.given[part as usize].clone().into())
    }

    fn sample(&self) -> Result<Batch> {
        Ok(self.parts[0].clone())
    }

    fn epoch(&self, _: Option<usize>, _: Rng) -> Option<Batches<'_>> {
        None
    }
}
