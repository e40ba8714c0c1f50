//! A model file that training can carry on from.

use std::path::Path;

use backedge_autograd::Tensor;
use backedge_nn::{Module, Weights};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::TRAINING;
use super::fit::Pause;
use super::{Epoch, Predictor, Run, Training};
use crate::error::{InFile, ensure, refuse};
use crate::{Error, Result};

/// The best model so far, with the settings, the optimiser and the random state of its training.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Of the best finished run; before there is one, of the paused run.
    pub(super) predictor: Predictor,
    pub(super) training: Training,
    /// The data's [fingerprint](super::fingerprint::fingerprint).
    pub(super) data: u32,
    pub(super) finished: Vec<Run>,
    pub(super) pause: Option<Pause>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    settings: Training,
    data: u32,
    finished: Vec<Run>,
    /// Of the paused run.
    history: Option<Vec<Epoch>>,
}

impl Checkpoint {
    /// Reads what a [`Session`](super::Session) or [`Trained::save`](super::Trained::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let (predictor, record, tensors) = Predictor::read(path.as_ref())?;
        Self::unpack(predictor, record, &tensors).in_file(path.as_ref())
    }

    /// The best model so far.
    pub fn predictor(&self) -> &Predictor {
        &self.predictor
    }

    /// The settings that it was trained with.
    pub fn training(&self) -> &Training {
        &self.training
    }

    /// How many epochs its unfinished run has had; 0 if all runs are finished.
    pub fn epochs_done(&self) -> usize {
        self.pause.as_ref().map_or(0, |pause| pause.history.len())
    }

    fn unpack(predictor: Predictor, record: Option<Record>, tensors: &Weights) -> Result<Self> {
        let Some(Record { settings, data, finished, history }) = record else {
            refuse!("it holds a model, but not the state of its training");
        };
        let (done, total) = (finished.len(), settings.total_runs());
        let is_whole = if history.is_some() { done < total } else { done == total && total > 1 };
        ensure!(is_whole, "its record of training is damaged");
        let group = |name: &str| {
            let prefix = format!("{TRAINING}{name}.");
            let own = |(key, x): (&String, &Tensor)| {
                Some((key.strip_prefix(&prefix)?.to_owned(), x.clone()))
            };
            Weights::from_iter(tensors.tensors.iter().filter_map(own))
        };
        let pause = history.map(|history| Pause {
            history,
            weights: group("model"),
            selected: if done == 0 { predictor.model.weights() } else { group("selected") },
            optimizer: group("optimizer"),
            masks: group("random").tensors.remove("masks").unwrap_or_default(),
        });
        Ok(Self { predictor, training: settings, data, finished, pause })
    }

    pub(super) fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut tensors = Weights::default();
        let mut add = |name: &str, group: &Weights| {
            let keyed = |(key, x): (_, &Tensor)| (format!("{TRAINING}{name}.{key}"), x.clone());
            tensors.tensors.extend(group.tensors.iter().map(keyed));
        };
        if let Some(pause) = &self.pause {
            add("model", &pause.weights);
            add("optimizer", &pause.optimizer);
            add("random", &Weights::from_iter([("masks", pause.masks.clone())]));
            if !self.finished.is_empty() {
                add("selected", &pause.selected);
            }
        }
        let record = Record {
            settings: self.training.clone(),
            data: self.data,
            finished: self.finished.clone(),
            history: self.pause.as_ref().map(|pause| pause.history.clone()),
        };
        self.predictor.write(path.as_ref(), record, tensors)
    }

    /// Refuses other data or settings, but for when a single run is to stop.
    pub(super) fn check_continues_as(&self, training: &Training, data: u32) -> Result<()> {
        let mut saved = self.training.clone();
        if self.finished.is_empty() {
            (saved.epochs, saved.patience) = (training.epochs, training.patience);
        }
        let [saved, wanted] = [&saved, training].map(serde_json::to_value);
        let (saved, wanted) = (saved.map_err(Error::invalid)?, wanted.map_err(Error::invalid)?);
        if let Some((name, saved, wanted)) = difference("", &saved, &wanted) {
            refuse!("the checkpoint has {name} {saved}, not {wanted}; resume with its settings");
        }
        ensure!(
            self.data == data,
            "the checkpoint is of other data; resume with the same files, columns and direction"
        );
        let done = self.epochs_done();
        ensure!(
            done <= training.epochs,
            "the checkpoint is after epoch {done}, past the {} that are asked for",
            training.epochs
        );
        Ok(())
    }
}

/// The first setting that differs.
fn difference<'a>(
    name: &'a str,
    a: &'a Value,
    b: &'a Value,
) -> Option<(&'a str, &'a Value, &'a Value)> {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            a.iter().find_map(|(name, value)| difference(name, value, &b[name]))
        }
        _ => (a != b).then_some((name, a, b)),
    }
}
