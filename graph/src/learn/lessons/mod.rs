//! Each task's data, split and preprocessed, as batches.

mod graphs;
mod links;
mod nodes;
mod sampled;

use backedge_autograd::{Rng, Tensor};
use backedge_nn::{Module, ToDevice};
pub(super) use graphs::GRAPHS_AT_ONCE;

use super::batch::Batch;
use super::exam::Exam;
use super::objective::{Objective, class_sizes};
use super::preprocessing::Preprocessing;
use super::splitting::targets;
use super::{Gnn, Output, Part, Predictor, Training};
use crate::{Problem, Result, Split, Task};

type Batches<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

/// The examples of one run.
pub(super) trait Examples {
    /// How many each part has.
    fn sizes(&self) -> [usize; 3];

    /// A whole part, the same each time.
    fn part(&self, part: Part) -> Result<Exam>;

    /// Likewise, before any renumbering.
    fn part_as_given(&self, part: Part) -> Result<Exam> {
        self.part(part)
    }

    /// One batch that stands for the training part, the same each time.
    fn sample(&self) -> Result<Batch>;

    /// The steps of an epoch that is not cut short.
    fn steps(&self, batch_size: Option<usize>) -> usize {
        batch_size.map_or(1, |size| self.sizes()[0].div_ceil(size))
    }

    /// The batches of one epoch, or `None` if that is always the [sample](Self::sample).
    fn epoch(&self, batch_size: Option<usize>, rng: Rng) -> Option<Batches<'_>>;
}

/// All that one run starts from.
pub(super) struct Lesson {
    /// Untrained.
    pub predictor: Predictor,
    pub objective: Objective,
    pub examples: Box<dyn Examples>,
    /// What is left after the model's weights were drawn.
    pub rng: Rng,
}

impl Lesson {
    /// For the run with this number, from 0.
    pub fn new(problem: &Problem, training: &Training, run: usize) -> Result<Self> {
        let (seed, fold) = training.seed_and_fold(run);
        let lesson = match problem.task {
            Task::Node => nodes::lesson(problem, training, seed, fold),
            Task::Link => links::lesson(problem, training, seed),
            Task::Graph => graphs::lesson(problem, training, seed, fold),
        }?;
        lesson.objective.check_metric(training.metric)?;
        Ok(lesson)
    }

    /// With a new model, for which `examples` are then made.
    fn assemble<E: Examples + 'static>(
        (task, training, seed): (Task, &Training, u64),
        preprocessing: Preprocessing,
        objective: Objective,
        examples: impl FnOnce(&Preprocessing, &Gnn) -> Result<E>,
    ) -> Result<Self> {
        let (architecture, output) = (&training.architecture, objective.output.clone());
        let mut rng = Rng::new(seed);
        let sizes = preprocessing.sizes(architecture, task, output.width(architecture));
        let model = Gnn::new(architecture, sizes, &mut rng)?;
        let model = model.to_dtype(training.dtype).to(training.device);
        let examples = Box::new(examples(&preprocessing, &model)?);
        Ok(Self { predictor: Predictor { model, preprocessing, output }, objective, examples, rng })
    }
}

/// The objective for labelled nodes or graphs, and every item's label for it.
fn supervise(problem: &Problem, training: &Training, split: &Split) -> Result<(Objective, Tensor)> {
    let (targets, dtype) = (targets(problem)?, training.dtype.accumulator());
    let (output, labels) = Output::fit(targets, &split.train, dtype)?;
    let (weights, sizes) = (&training.class_weights, class_sizes(targets, &split.train));
    let objective = Objective::new(output, weights, &sizes, (dtype, training.device))?;
    Ok((objective, labels.to(training.device)))
}
