//! How to train, with defaults that follow from what the data looks like.

use backedge_autograd::{DType, Device};
use serde::{Deserialize, Serialize};

use super::objective::{RARE_OF_TWO, class_sizes};
use super::splitting::targets;
use super::{Architecture, ClassWeights, Metric, ModelKind, Sampling, Splitting};
use crate::error::ensure;
use crate::{Encoder, Features, Problem, Result, Split, Targets, Task, Team};

/// With fewer training nodes than this, a model overfits unless it is held back.
const FEW_LABELS: usize = 5000;

/// The settings for training with Adam; see [`Self::run`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Training {
    /// The model.
    pub architecture: Architecture,
    /// Whether features that need it are scaled.
    pub scale_features: bool,
    /// Whether a GCN uses the edges' weights, if they have any.
    pub use_weights: bool,
    /// Adam's learning rate.
    pub learning_rate: f64,
    /// The factor of the L2 penalty.
    pub weight_decay: f64,
    /// How much each class counts.
    pub class_weights: ClassWeights,
    /// How one graph is cut down to a step, if it is; see [`Self::sample_by`].
    pub sampling: Option<Sampling>,
    /// The graphs, links, sampled nodes or clusters in a step; `None` for all.
    pub batch_size: Option<usize>,
    /// The most steps in an epoch.
    pub batches_per_epoch: Option<usize>,
    /// The most epochs to run.
    pub epochs: usize,
    /// Stop after this many epochs that improve neither the metric nor the loss on validation; 0
    /// for never.
    pub patience: usize,
    /// What selects the epoch to keep. The loss breaks ties.
    pub metric: Metric,
    /// Whether to validate and test. If not, the last epoch's model is kept.
    pub evaluate: bool,
    /// How the data is divided.
    pub splitting: Splitting,
    /// How many times to train, on each fold. Each further time takes the next seed.
    pub runs: usize,
    /// Decides the split, the initial weights, the batches and the dropout masks.
    pub seed: u64,
    /// `F32`, `F64`, or `BF16` with `F32` master weights.
    #[serde(with = "dtype_name")]
    pub dtype: DType,
    /// Where to train. The model stays there.
    #[serde(skip, default = "cpu")]
    pub device: Device,
    /// The other ranks, which take their parts of each batch. The results are those of one process,
    /// to rounding, but for dropout's masks and batch normalisation.
    #[serde(skip)]
    pub team: Option<Team>,
}

fn cpu() -> Device {
    Device::Cpu
}

const DTYPES: [DType; 3] = [DType::F32, DType::F64, DType::BF16];

mod dtype_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{DTYPES, DType};

    pub fn serialize<S: Serializer>(dtype: &DType, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(dtype)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DType, D::Error> {
        let name = String::deserialize(deserializer)?;
        let found = DTYPES.into_iter().find(|dtype| dtype.to_string() == name);
        found.ok_or_else(|| D::Error::custom(format_args!("unknown dtype {name}")))
    }
}

impl Training {
    /// Settings that suit the model and the problem, with [its usual split](Splitting::for_problem).
    pub fn new(kind: ModelKind, problem: &Problem) -> Result<Self> {
        Self::with_splitting(kind, problem, Splitting::for_problem(problem))
    }

    /// Settings that suit the model, the problem and the split. They never depend on test labels,
    /// but for how a stratified split falls.
    pub fn with_splitting(
        kind: ModelKind,
        problem: &Problem,
        splitting: Splitting,
    ) -> Result<Self> {
        problem.check()?;
        let mut training = Self {
            architecture: Architecture::new(kind),
            scale_features: true,
            use_weights: kind == ModelKind::Gcn,
            learning_rate: 0.01,
            weight_decay: 0.0,
            class_weights: ClassWeights::None,
            sampling: None,
            batch_size: None,
            batches_per_epoch: None,
            epochs: 1000,
            patience: 100,
            metric: Metric::Auc,
            evaluate: true,
            splitting,
            runs: 1,
            seed: 0,
            dtype: DType::F32,
            device: Device::Cpu,
            team: None,
        };
        if problem.task == Task::Link {
            training.suit_links();
            return Ok(training);
        }
        let split = splitting.divide(problem, 0, 0)?;
        training.suit_labels(targets(problem)?, &split);
        match problem.task {
            Task::Graph => training.suit_graphs(),
            _ if split.train.len() < FEW_LABELS => training.hold_back(problem, &split)?,
            _ => {}
        }
        if problem.external.is_some() {
            training.sample_by(Sampling::Neighbours(vec![25, 10]), problem);
        }
        Ok(training)
    }

    fn suit_links(&mut self) {
        (self.architecture.input_dropout, self.epochs) = (0.5, 500);
    }

    fn suit_graphs(&mut self) {
        let model = &mut self.architecture;
        (model.layers, model.hidden) = (3, 32 / model.heads);
        (self.batch_size, self.learning_rate) = (Some(32), 0.003);
        (self.epochs, self.patience) = (100, 50);
    }

    /// Rare classes get weights, and a metric that notices them.
    fn suit_labels(&mut self, targets: &Targets, split: &Split) {
        let [train, val] = [&split.train, &split.val].map(|items| class_sizes(targets, items));
        let is_binary = train.len() == 2;
        let is_uneven = |sizes: &[usize]| {
            let present = || sizes.iter().copied().filter(|&size| size > 0);
            let ratio = if is_binary { RARE_OF_TWO } else { 10 };
            present().max() > present().min().map(|least| least * ratio)
        };
        if is_uneven(&train) {
            self.class_weights =
                if is_binary { ClassWeights::Balanced } else { ClassWeights::Sqrt };
        }
        self.metric = match targets {
            Targets::Quantities { .. } => Metric::Rmse,
            Targets::Flags { .. } => Metric::Auc,
            _ if is_binary && (is_uneven(&train) || is_uneven(&val)) => Metric::Auc,
            _ if is_uneven(&train) => Metric::F1,
            _ => Metric::Accuracy,
        };
    }

    /// Weight decay and, on a bag of words, more dropout.
    fn hold_back(&mut self, problem: &Problem, split: &Split) -> Result<()> {
        self.weight_decay = 5e-4;
        let (known, rows) = match problem.external.as_ref().and_then(|it| it.features.as_ref()) {
            Some(x) => (x.rows_at(&split.train)?.into(), (0..split.train.len() as u32).collect()),
            None => (problem.features.clone(), split.train.clone()),
        };
        if !matches!(known, Features::None) && Encoder::fit(&known, &rows, true)?.is_bag_of_words()
        {
            let model = &mut self.architecture;
            let dropout = if model.kind == ModelKind::Gat { 0.6 } else { 0.5 };
            (model.dropout, model.input_dropout) = (dropout, dropout);
            model.attention_dropout = if model.kind.attends() { dropout } else { 0.0 };
        }
        Ok(())
    }

    /// The number of runs on all folds together.
    pub fn total_runs(&self) -> usize {
        self.runs.saturating_mul(self.splitting.folds())
    }

    pub(super) fn seed_and_fold(&self, run: usize) -> (u64, usize) {
        let folds = self.splitting.folds();
        (self.seed.wrapping_add((run / folds) as u64), run % folds)
    }

    pub(super) fn check(&self, task: Task) -> Result<()> {
        let Self { learning_rate, weight_decay, dtype, batch_size, batches_per_epoch, .. } = *self;
        ensure!(self.epochs > 0, "training needs at least one epoch");
        ensure!(self.total_runs() > 0, "training needs at least one run and one fold");
        ensure!(
            learning_rate > 0.0 && learning_rate.is_finite(),
            "the learning rate must be above 0, not {learning_rate}"
        );
        ensure!(
            weight_decay >= 0.0 && weight_decay.is_finite(),
            "the weight decay must be 0 or more, not {weight_decay}"
        );
        ensure!(DTYPES.contains(&dtype), "training takes f32, f64 or bf16, not {dtype}");
        ensure!(
            task != Task::Node
                || self.sampling.is_some()
                || batch_size.or(batches_per_epoch).is_none(),
            "nodes are trained all at once; batches of them need a fan-out or clusters"
        );
        self.sampling.iter().try_for_each(|it| it.check(task, self.architecture.layers))?;
        ensure!(
            batch_size != Some(0) && batches_per_epoch != Some(0),
            "an epoch needs at least one batch, and a batch at least one item"
        );
        ensure!(
            !self.use_weights || self.architecture.kind == ModelKind::Gcn,
            "only gcn uses edge weights"
        );
        Ok(())
    }
}
