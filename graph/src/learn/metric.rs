//! Measuring a model's outputs.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use backedge_autograd::{DType, Tensor};
use backedge_nn::metrics::{accuracy, average_precision, macro_f1, roc_auc};
use serde::{Deserialize, Serialize};

use super::objective::Objective;
use super::{Output, from_name};
use crate::numbers::mean;
use crate::{Error, Result};

/// A measure of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Metric {
    /// The share of items that get their class.
    Accuracy,
    /// The mean of the classes' F1 scores.
    F1,
    /// The area under the ROC curve, for two classes or links; for several flags, its mean.
    Auc,
    /// Average precision, likewise.
    Ap,
    /// The root mean square error, in the labels' units.
    Rmse,
    /// The mean absolute error.
    Mae,
    /// What training lowers.
    Loss,
}

/// The value of each metric that applies and is defined.
pub type Scores = BTreeMap<Metric, f64>;

impl Metric {
    /// Those that can measure this kind of output, besides the loss.
    pub(super) fn all_for(output: &Output) -> &'static [Self] {
        match output {
            Output::Classes { names } if names.len() == 2 => {
                &[Self::Accuracy, Self::F1, Self::Auc, Self::Ap]
            }
            Output::Classes { .. } => &[Self::Accuracy, Self::F1],
            Output::Quantities { .. } => &[Self::Rmse, Self::Mae],
            Output::Flags { .. } | Output::Links => &[Self::Auc, Self::Ap],
        }
    }

    /// `value`, with the sign that makes greater better.
    pub(super) fn merit(self, value: f64) -> f64 {
        if matches!(self, Self::Rmse | Self::Mae | Self::Loss) { -value } else { value }
    }

    /// Of a model's raw outputs. An area needs both positive and negative examples.
    pub(super) fn measure(
        self,
        objective: &Objective,
        raw: &Tensor,
        labels: &Tensor,
    ) -> Option<f64> {
        let (output, positive) = (&objective.output, objective.positive);
        let classes = Tensor::to_vec::<u32>;
        match (self, output) {
            (Self::Accuracy, _) => Some(accuracy(&classes(&raw.argmax(1)), &classes(labels))),
            (Self::F1, _) => {
                Some(macro_f1(&classes(&raw.argmax(1)), &classes(labels), raw.size(1)))
            }
            // Logits, since confident probabilities would round to ties.
            (Self::Auc | Self::Ap, Output::Classes { .. }) => {
                let sign = if positive == 1 { 1.0 } else { -1.0 };
                self.area(&((raw.get(1, 1) - raw.get(1, 0)) * sign), labels, positive)
            }
            (Self::Auc | Self::Ap, _) => mean((0..raw.size(1)).filter_map(|k| {
                self.area(&raw.narrow(1, k, 1), &labels.narrow(1, k, 1), positive)
            })),
            (Self::Rmse | Self::Mae, _) => {
                let errors = output.decode(raw) - output.decode(&labels.cast(DType::F64));
                let known = errors.to_vec::<f64>().into_iter().filter(|error| !error.is_nan());
                match self {
                    Self::Rmse => mean(known.map(|error| error * error)).map(f64::sqrt),
                    _ => mean(known.map(f64::abs)),
                }
            }
            (Self::Loss, _) => None,
        }
    }

    fn area(self, scores: &Tensor, labels: &Tensor, positive: usize) -> Option<f64> {
        let pairs = scores.to_vec::<f64>().into_iter().zip(labels.to_vec::<f64>());
        let known = pairs.filter(|(_, label)| !label.is_nan());
        let (scores, is_positive): (Vec<_>, Vec<_>) =
            known.map(|(score, label)| (score, label == positive as f64)).unzip();
        let area = if self == Self::Auc { roc_auc } else { average_precision };
        area(&scores, &is_positive)
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        from_name(name)
    }
}
