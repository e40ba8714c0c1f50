//! What a model's outputs mean, and the loss that trains them.

use std::str::FromStr;

use backedge_autograd::{DType, Device, Pointwise, Tensor};
use backedge_nn::{BceWithLogits, CrossEntropy, bce_with_logits};
use serde::{Deserialize, Serialize};

use super::{Architecture, Metric};
use crate::dataset::Cell;
use crate::error::ensure;
use crate::numbers::mean;
use crate::{Error, Result, Targets, Team};

/// What a model predicts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Output {
    /// The probability of each class.
    Classes {
        /// As they were written.
        names: Vec<String>,
    },
    /// Numbers. The network gives `(value - centre) / spread` for each.
    Quantities {
        /// The labels' columns.
        names: Vec<String>,
        /// Their means over the training items.
        centres: Vec<f64>,
        /// Their deviations there.
        spreads: Vec<f64>,
    },
    /// The probability of each of several independent properties.
    Flags {
        /// The labels' columns.
        names: Vec<String>,
    },
    /// A vector for each node. The probability of a link is the sigmoid of its ends' dot product.
    Links,
}

impl Output {
    /// The name of each column of a prediction; none for links.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Classes { names } | Self::Quantities { names, .. } | Self::Flags { names } => {
                names
            }
            Self::Links => &[],
        }
    }

    /// Of the network's outputs. For links, half that of its hidden layers does as well as all.
    pub(super) fn width(&self, architecture: &Architecture) -> usize {
        if *self == Self::Links { architecture.width().div_ceil(2) } else { self.names().len() }
    }

    /// A network's outputs as probabilities, or in the labels' units.
    pub(super) fn decode(&self, raw: &Tensor) -> Tensor {
        match self {
            Self::Classes { .. } => raw.softmax(1),
            Self::Quantities { centres, spreads, .. } => {
                let row = |values: &[f64]| Tensor::from(values).to(raw.device());
                raw.cast(DType::F64) * row(spreads) + row(centres)
            }
            Self::Flags { .. } | Self::Links => raw.sigmoid(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Self::Quantities { names, centres, spreads } = self {
            let fits = centres.len() == names.len() && spreads.len() == names.len();
            ensure!(fits, "each quantity needs a centre and a spread");
        }
        Ok(())
    }

    /// Fitted to the training items, and with it each item's label as the network is to give it.
    pub(super) fn fit(targets: &Targets, train: &[u32], dtype: DType) -> Result<(Self, Tensor)> {
        Ok(match targets {
            Targets::Classes { names, of_item } => {
                let classes = names.len();
                ensure!(classes >= 2, "training needs at least two classes, but has {classes}");
                let labelled = of_item.iter().filter(|&&class| class >= 0).count();
                ensure!(
                    classes <= 10 || 2 * classes <= labelled,
                    "{labelled} labels have {classes} different values, so they are a quantity or an id; choose another column, or regression"
                );
                (Self::Classes { names: names.clone() }, of_item.as_slice().into())
            }
            Targets::Flags { names, values } => {
                (Self::Flags { names: names.clone() }, values.cast(dtype))
            }
            Targets::Quantities { names, values } => {
                let (centres, spreads): (Vec<_>, Vec<_>) =
                    values.rows(&train.into()).unbind(1).iter().map(centre_and_spread).unzip();
                let is_finite = centres.iter().chain(&spreads).all(|value| value.is_finite());
                ensure!(is_finite, "the labels are too large; scale them down");
                let labels = (values - Tensor::from(&centres[..])) / Tensor::from(&spreads[..]);
                (Self::Quantities { names: names.clone(), centres, spreads }, labels.cast(dtype))
            }
        })
    }
}

fn centre_and_spread(column: &Tensor) -> (f64, f64) {
    let values = column.to_vec::<f64>();
    let known = || values.iter().copied().filter(|value| !value.is_nan());
    let centre = mean(known()).unwrap_or(0.0);
    let variance = mean(known().map(|value| (value - centre).powi(2)));
    (centre, variance.filter(|&variance| variance > 0.0).map_or(1.0, f64::sqrt))
}

/// How much each class counts in the loss.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClassWeights {
    /// Every item counts alike.
    None,
    /// Every class counts alike: an item's weight is inverse to its class's share in training.
    Balanced,
    /// The square roots of those, which help rare classes at less cost to common ones.
    Sqrt,
    /// One for each class, in the order of their names.
    Given(Vec<f64>),
}

impl FromStr for ClassWeights {
    type Err = Error;

    /// `none`, `balanced`, `sqrt`, or numbers between commas.
    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split(',').map(|weight| weight.trim().parse()).collect::<Result<_, _>>();
        super::from_name(text).or(numbers.map(Self::Given)).map_err(|_| {
            Error::invalid("give none, balanced, sqrt, or a weight for each class, such as 1,5")
        })
    }
}

impl ClassWeights {
    fn of_classes(&self, sizes: &[usize]) -> Result<Option<Vec<f64>>> {
        let even = sizes.iter().sum::<usize>() as f64 / sizes.len() as f64;
        let balanced = sizes.iter().map(|&size| even / size.max(1) as f64);
        Ok(match self {
            Self::None => None,
            Self::Balanced => Some(balanced.collect()),
            Self::Sqrt => Some(balanced.map(f64::sqrt).collect()),
            Self::Given(weights) => {
                let (given, classes) = (weights.len(), sizes.len());
                ensure!(given == classes, "{classes} classes need as many weights, not {given}");
                let is_valid = weights.iter().all(|&weight| weight > 0.0 && weight.is_finite());
                ensure!(is_valid, "class weights must be above 0, not {weights:?}");
                Some(weights.clone())
            }
        })
    }
}

/// How many of `items` each class has; nothing if the targets are not classes.
pub(super) fn class_sizes(targets: &Targets, items: &[u32]) -> Vec<usize> {
    let Targets::Classes { names, of_item } = targets else { return Vec::new() };
    let mut sizes = vec![0; names.len()];
    items.iter().for_each(|&item| sizes[of_item[item as usize] as usize] += 1);
    sizes
}

/// Of two classes, one is rare if the other is over this many times as large.
pub(super) const RARE_OF_TWO: usize = 3;

/// The second of two classes, unless the first is rare and the second is not `1`, `true` or `yes`.
/// The average precision of a common class is near 1 for any model.
fn positive_class(names: &[String], sizes: &[usize]) -> usize {
    let ([_, name], &[first, second]) = (names, sizes) else { return 1 };
    usize::from(second <= RARE_OF_TWO * first || Cell::parse(name).flag() == Some(1.0))
}

/// An output with its loss.
pub(super) struct Objective {
    pub output: Output,
    /// The label that AUC and AP take for positive.
    pub positive: usize,
    cross_entropy: CrossEntropy,
    class_weights: Option<Vec<f64>>,
}

impl Objective {
    /// `class_sizes` are those of the training items.
    pub fn new(
        output: Output,
        weights: &ClassWeights,
        class_sizes: &[usize],
        (dtype, device): (DType, Device),
    ) -> Result<Self> {
        let has_classes = matches!(output, Output::Classes { .. });
        ensure!(has_classes || *weights == ClassWeights::None, "only classes take class weights");
        let mut cross_entropy = CrossEntropy::new();
        let class_weights = weights.of_classes(class_sizes)?;
        if let Some(weights) = class_weights.clone() {
            cross_entropy =
                cross_entropy.class_weights(Tensor::from(weights).cast(dtype).to(device));
        }
        let positive = positive_class(output.names(), class_sizes);
        Ok(Self { output, positive, cross_entropy, class_weights })
    }

    pub fn loss(&self, raw: &Tensor, labels: &Tensor) -> Tensor {
        match self.output {
            Output::Classes { .. } => self.cross_entropy.loss(raw, labels),
            Output::Flags { .. } => BceWithLogits::new().ignore_nan().loss(raw, labels),
            Output::Links => bce_with_logits(raw, labels),
            Output::Quantities { .. } => {
                let is_missing = labels.isnan();
                let errors = (raw - labels).masked_fill(&is_missing, 0.0);
                errors.square().sum(..) / (!is_missing).cast(raw.dtype()).sum(..)
            }
        }
    }

    /// This rank's term of the loss of a batch, of which it has these items.
    pub fn part_of_loss(&self, raw: &Tensor, labels: &Tensor, team: &Team) -> Tensor {
        let known = labels.to_vec::<f64>().into_iter().filter(|label| !label.is_nan());
        let weight = |label: f64| self.class_weights.as_ref().map_or(1.0, |it| it[label as usize]);
        let own: f64 = known.map(weight).sum();
        self.loss(raw, labels) * (own / team.sum_of(&[own])[0])
    }

    /// Refuses a metric that cannot measure this output.
    pub fn check_metric(&self, metric: Metric) -> Result<()> {
        let fitting = Metric::all_for(&self.output);
        let names = Vec::from_iter(fitting.iter().map(Metric::to_string)).join(", ");
        ensure!(
            metric == Metric::Loss || fitting.contains(&metric),
            "{metric} cannot measure these labels; choose {names} or loss"
        );
        Ok(())
    }
}
