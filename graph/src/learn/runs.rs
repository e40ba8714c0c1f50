//! Training over all runs and folds, with checkpoints on the way.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use backedge_autograd::DeviceError;
use backedge_nn::Module;

use super::fingerprint::fingerprint;
use super::fit::{Pause, fit};
use super::lessons::Lesson;
use super::{Checkpoint, Epoch, Predictor, Run, Training};
use crate::{Problem, Result};

/// Checkpoints take at most this share of the time, unless every epoch is to have one.
const SAVING_SHARE: f64 = 0.05;

/// How training outlasts the process. None of it changes the result.
#[derive(Clone, Debug, Default)]
pub struct Session {
    /// Carry on from here.
    pub resume: Option<Checkpoint>,
    /// Write checkpoints to this file, atomically.
    pub checkpoints: Option<PathBuf>,
    /// The least time between two; zero for one after each epoch.
    pub interval: Duration,
}

/// The outcome of [`Training::run`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The selected model of the best run.
    pub predictor: Predictor,
    /// Each fold of the first seed, then of the next.
    pub runs: Vec<Run>,
    /// The place among them of the run that did best on validation.
    pub best: usize,
    checkpoint: Checkpoint,
}

impl Trained {
    /// Writes the model with all that it takes to [train on](Session::resume), atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.checkpoint.save(path)
    }
}

impl Training {
    /// Trains each run on its training items, selects an epoch on its validation items, and only
    /// then looks at its test items. `progress` hears of each epoch, with the number of its run.
    ///
    /// ```
    /// use backedge_graph::{Metric, ModelKind, NodeData, Problem, Training};
    ///
    /// let club = Problem::from(NodeData::karate());
    /// let trained = Training::new(ModelKind::Gcn, &club)?.run(&club, |_run, _epoch| {})?;
    /// assert!(trained.runs[0].test[&Metric::Accuracy] > 0.8);
    /// let probabilities = trained.predictor.predict(&club)?;
    /// assert_eq!(probabilities.argmax(1).rows(&[0, 33].into()).to_vec::<i64>(), [0, 1]);
    /// # Ok::<(), backedge_graph::Error>(())
    /// ```
    pub fn run(&self, problem: &Problem, progress: impl FnMut(usize, &Epoch)) -> Result<Trained> {
        self.run_in(Session::default(), problem, progress)
    }

    /// [`Self::run`], with checkpoints. A resumed run ends with the same bits as one that was never
    /// stopped. It must have the same data and settings, but a single run may be given more epochs
    /// or another patience.
    pub fn run_in(
        &self,
        session: Session,
        problem: &Problem,
        mut progress: impl FnMut(usize, &Epoch),
    ) -> Result<Trained> {
        DeviceError::catch(|| self.train(session, problem, &mut progress))?
    }

    fn train(
        &self,
        Session { resume, checkpoints, interval }: Session,
        problem: &Problem,
        progress: &mut dyn FnMut(usize, &Epoch),
    ) -> Result<Trained> {
        problem.check()?;
        self.check(problem.task)?;
        self.check_team(problem.task)?;
        let mut first = Some(Lesson::new(problem, self, 0)?);
        let data = fingerprint(first.as_ref().expect("it was just made"))?;
        let (mut finished, mut leader, mut resumed) = (Vec::new(), None, None::<Pause>);
        if let Some(checkpoint) = resume {
            checkpoint.check_continues_as(self, data)?;
            let Checkpoint { predictor, finished: runs, pause, .. } = checkpoint;
            leader = if runs.is_empty() { None } else { Some(predictor.to(self.device)?) };
            (finished, resumed) = (runs, pause);
        }
        self.agree_on((data, &finished, resumed.as_ref().map(|pause| &pause.history)))?;
        let checkpoints =
            checkpoints.filter(|_| self.team.as_ref().is_none_or(|it| it.rank() == 0));
        let checkpoint = |predictor, finished: &[Run], pause| Checkpoint {
            predictor,
            training: self.clone(),
            data,
            finished: finished.to_vec(),
            pause,
        };

        let (mut due, mut last) = (Instant::now().checked_add(interval), None);
        for number in finished.len()..self.total_runs() {
            let prepared = first.take().filter(|_| number == 0);
            let lesson = prepared.map_or_else(|| Lesson::new(problem, self, number), Ok)?;

            let mut so_far = checkpoints.as_ref().map(|_| lesson.predictor.copy());
            let mut listen = |epoch: &Epoch, pause: &dyn Fn() -> Pause| {
                progress(number, epoch);
                let start = Instant::now();
                if let (Some(path), Some(so_far)) = (&checkpoints, &mut so_far)
                    && due.is_some_and(|due| start >= due)
                {
                    let pause = pause();
                    so_far.model.set_weights(&pause.selected)?;
                    let best = leader.as_ref().unwrap_or(so_far).clone();
                    checkpoint(best, &finished, Some(pause)).save(path)?;
                    let rest = if interval.is_zero() { interval } else { start.elapsed() };
                    due = Instant::now().checked_add(interval.max(rest.div_f64(SAVING_SHARE)));
                }
                Ok(())
            };
            let (run, predictor, pause) = fit(self, (number, lesson), resumed.take(), &mut listen)?;
            finished.push(run);
            if self.best_of(&finished) == number {
                leader = Some(predictor);
            }
            last = Some(pause);
        }

        let predictor = leader.expect("a run has finished");
        // A single run stays open, so that it can be given more epochs.
        let checkpoint = match finished.len() {
            1 => checkpoint(predictor.clone(), &[], last),
            _ => checkpoint(predictor.clone(), &finished, None),
        };
        Ok(Trained { predictor, best: self.best_of(&finished), runs: finished, checkpoint })
    }

    /// Of equals, the first.
    fn best_of(&self, runs: &[Run]) -> usize {
        let merit = |run: usize| runs[run].selected.merit(self.metric);
        (0..runs.len()).fold(0, |best, run| if merit(run) > merit(best) { run } else { best })
    }
}
