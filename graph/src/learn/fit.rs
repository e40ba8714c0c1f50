//! The training loop of one run.

use std::cell::RefCell;
use std::time::Instant;

use backedge_autograd::{Rng, Tensor, no_grad};
use backedge_nn::{Adam, Mode, Module, Optimizer, TrainingStep, Weights};
use rand::Rng as _;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::exam::Exam;
use super::lessons::Lesson;
use super::objective::Objective;
use super::together::JointAdam;
use super::{Gnn, Metric, Part, Predictor, Scores, Training};
use crate::error::refuse;
use crate::matrix::first_non_finite;
use crate::{Error, Result};

/// A loss this many times the first has diverged, though it may never reach infinity.
const DIVERGENCE: f64 = 1000.0;

/// About how many steps the running averages of batch normalisation remember. With fewer in an
/// epoch they describe the weights of earlier epochs, so they are measured anew for evaluation.
const REMEMBERED_STEPS: usize = 10;

/// What one epoch did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// Counted from 1.
    pub number: usize,
    /// The training loss, each batch's from before its step.
    pub loss: f64,
    /// The time of the steps, without evaluation. A checkpoint does not keep it.
    #[serde(skip)]
    pub seconds: Option<f64>,
    /// The validation loss after the steps, if there is validation.
    pub val_loss: Option<f64>,
    /// Likewise the [metric](Training::metric), if it is defined there.
    pub val_metric: Option<f64>,
}

impl Epoch {
    /// Greater is better: by the metric, then by the loss.
    pub(super) fn merit(&self, metric: Metric) -> (Option<f64>, Option<f64>) {
        (self.val_metric.map(|value| metric.merit(value)), self.val_loss.map(|loss| -loss))
    }
}

/// One model's training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// Its seed.
    pub seed: u64,
    /// Its fold, from 0.
    pub fold: usize,
    /// The numbers of training, validation and test items.
    pub split: [usize; 3],
    /// Every epoch; at least one.
    pub history: Vec<Epoch>,
    /// The best epoch on validation or, without validation, the last.
    pub selected: Epoch,
    /// That epoch's model on the validation items, if there are any.
    pub val: Scores,
    /// And on the test items.
    pub test: Scores,
}

/// A run between two epochs.
#[derive(Clone, Debug)]
pub(super) struct Pause {
    pub history: Vec<Epoch>,
    pub weights: Weights,
    /// Those of the epoch that is selected so far.
    pub selected: Weights,
    pub optimizer: Weights,
    pub masks: Tensor,
}

/// Hears of each epoch, and may ask for the state after it.
pub(super) type Listener<'a> = dyn FnMut(&Epoch, &dyn Fn() -> Pause) -> Result<()> + 'a;

/// Trains on the training items, selects an epoch on the validation items, and only then looks at
/// the test items. Gives the selected model, and the state after the last epoch.
pub(super) fn fit(
    training: &Training,
    (run, lesson): (usize, Lesson),
    resumed: Option<Pause>,
    listen: &mut Listener,
) -> Result<(Run, Predictor, Pause)> {
    let Lesson { mut predictor, objective, examples, mut rng } = lesson;
    let model = &mut predictor.model;
    let mut adam = Adam::new(training.learning_rate).weight_decay(training.weight_decay);
    let (mut mode, batch_seed) = (Mode::train(&mut rng), rng.next_u64());
    let (mut selection, mut selected) = (Selection::new(training.metric), None);
    if let Some(pause) = resumed {
        model.set_weights(&pause.weights)?;
        adam.set_state(model, &pause.optimizer)?;
        let Some(masks) = Mode::from_state(&pause.masks) else {
            refuse!("the checkpoint's random state is damaged");
        };
        (mode, selected) = (masks, Some(pause.selected));
        pause.history.into_iter().for_each(|epoch| selection.push(epoch));
    }
    let held_out = |part: Part| match training.evaluate && examples.sizes()[part as usize] > 0 {
        true => examples.part(part),
        false => Ok(Exam::Batches(Vec::new())),
    };
    let validation = held_out(Part::Validation)?;
    let most_steps = training.batches_per_epoch.unwrap_or(usize::MAX);
    let lags = examples.steps(training.batch_size).min(most_steps) < REMEMBERED_STEPS;
    let sample = (lags && model.keeps_statistics()).then(|| examples.sample()).transpose()?;
    let calibrate = |model: &mut Gnn| {
        if let Some(Batch { input, .. }) = &sample {
            no_grad(|| model.forward(input, &mut Mode::calibrate()));
        }
    };

    let (mode, current) = (RefCell::new(mode), RefCell::new(None::<Batch>));
    let team = training.team.as_ref();
    let mut step = TrainingStep::new(JointAdam(adam, team), |model: &mut Gnn| {
        let batch = current.borrow();
        let batch = batch.as_ref().expect("it is set before each step");
        let outputs = batch.outputs(model, &mut mode.borrow_mut());
        match team {
            Some(team) => objective.part_of_loss(&outputs, &batch.labels, team),
            None => objective.loss(&outputs, &batch.labels),
        }
    });
    let calibrated = |mut model: Gnn| {
        calibrate(&mut model);
        model.weights()
    };
    let pause =
        |model: &Gnn, adam: &JointAdam, history: &[Epoch], selected: &Option<Weights>| Pause {
            history: history.to_vec(),
            weights: model.weights(),
            selected: selected
                .clone()
                .filter(|_| !validation.is_empty())
                .unwrap_or_else(|| calibrated(model.clone())),
            optimizer: adam.state(model),
            masks: mode.borrow().state().expect("it is training"),
        };

    while !selection.is_over(training) {
        let (number, start) = (selection.history.len() + 1, Instant::now());
        // Keyed by the epoch, so that a resumed run draws the same.
        let rng = Rng::new(batch_seed.wrapping_add(number as u64));
        let loss = match examples.epoch(training.batch_size, rng) {
            Some(batches) => {
                let (mut losses, mut items) = (Vec::new(), Vec::new());
                for batch in batches.take(most_steps) {
                    items.push(current.borrow_mut().insert(batch?).len() as f64);
                    step.forget_recording();
                    losses.push(step.run(model));
                    // Its memory can go to the next.
                    current.take();
                }
                training.share_statistics(model);
                training.sum_over_ranks(&mut items);
                let own = losses.iter().zip(&items).map(|(loss, items)| loss.item() * items).sum();
                let mut sums = [own, losses[0].item()];
                training.sum_over_ranks(&mut sums);
                let (loss, first) = (sums[0] / items.iter().sum::<f64>(), sums[1]);
                if number == 1 {
                    check_growth(number, first, loss)?;
                }
                loss
            }
            None => {
                if current.borrow().is_none() {
                    current.replace(Some(examples.sample()?));
                }
                step.run(model).item()
            }
        };
        let seconds = Some(start.elapsed().as_secs_f64());
        selection.check_loss(number, loss)?;

        if !validation.is_empty() {
            calibrate(model);
        }
        let scores = score(model, &objective, &validation, &[training.metric])?;
        let [val_loss, val_metric] =
            [Metric::Loss, training.metric].map(|m| scores.get(&m).copied());
        val_loss.map_or(Ok(()), |loss| check_finite(number, loss))?;
        let epoch = Epoch { number, loss, seconds, val_loss, val_metric };
        selection.push(epoch);
        if val_loss.is_some() && selection.selected().number == number {
            selected = Some(model.weights());
        }
        listen(&epoch, &|| pause(model, step.optimizer(), &selection.history, &selected))?;
    }

    let last = pause(model, step.optimizer(), &selection.history, &selected);
    let (epoch, metrics) = (selection.selected(), Metric::all_for(&objective.output));
    model.set_weights(&last.selected)?;
    if validation.is_empty() {
        // No loss has shown the effect of the last step.
        let scores = score(model, &objective, &examples.sample()?.into(), &[])?;
        selection.check_loss(epoch.number, scores[&Metric::Loss])?;
    }
    for (_, tensor) in model.parameters() {
        // A weight that no scored item uses leaves the losses finite.
        first_non_finite(tensor).map_or(Ok(()), |(_, value)| check_finite(epoch.number, value))?;
    }
    let val = score(model, &objective, &validation, metrics)?;
    let test = score(model, &objective, &held_out(Part::Test)?, metrics)?;
    let ((seed, fold), split) = (training.seed_and_fold(run), examples.sizes());
    let run = Run { seed, fold, split, history: selection.history, selected: epoch, val, test };
    Ok((run, predictor, last))
}

/// The loss and `metrics`; nothing without items.
fn score(
    model: &mut Gnn,
    objective: &Objective,
    exam: &Exam,
    metrics: &[Metric],
) -> Result<Scores> {
    if exam.is_empty() {
        return Ok(Scores::new());
    }
    let [raw, labels] = exam.evaluate(model)?;
    let mut scores = Scores::from([(Metric::Loss, objective.loss(&raw, &labels).item())]);
    if scores[&Metric::Loss].is_finite() {
        let measure = |&m: &Metric| Some((m, m.measure(objective, &raw, &labels)?));
        scores.extend(metrics.iter().filter_map(measure));
    }
    Ok(scores)
}

/// The epochs so far, and what follows from them.
struct Selection {
    metric: Metric,
    history: Vec<Epoch>,
    /// Places in the history: the best epoch, and the one with the lowest validation loss.
    best: usize,
    lowest: usize,
}

impl Selection {
    fn new(metric: Metric) -> Self {
        Self { metric, history: Vec::new(), best: 0, lowest: 0 }
    }

    fn push(&mut self, epoch: Epoch) {
        let place = self.history.len();
        self.history.push(epoch);
        if epoch.val_loss.is_none() || epoch.merit(self.metric) > self.selected().merit(self.metric)
        {
            self.best = place;
        }
        if epoch.val_loss < self.history[self.lowest].val_loss {
            self.lowest = place;
        }
    }

    fn selected(&self) -> Epoch {
        self.history[self.best]
    }

    fn is_over(&self, Training { epochs, patience, .. }: &Training) -> bool {
        let done = self.history.len();
        done >= *epochs || (*patience > 0 && done - self.best.max(self.lowest) > *patience)
    }

    fn check_loss(&self, epoch: usize, loss: f64) -> Result<()> {
        check_growth(epoch, self.history.first().map_or(loss, |first| first.loss), loss)
    }
}

fn check_growth(epoch: usize, first: f64, loss: f64) -> Result<()> {
    check_finite(epoch, loss)?;
    if loss <= DIVERGENCE * first.max(1.0) { Ok(()) } else { Err(Error::Diverged { epoch, loss }) }
}

fn check_finite(epoch: usize, loss: f64) -> Result<()> {
    if loss.is_finite() { Ok(()) } else { Err(Error::Diverged { epoch, loss }) }
}
