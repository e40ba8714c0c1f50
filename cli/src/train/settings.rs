//! The flags that choose the model and its training.

use anyhow::{Result, ensure};
use backedge::graph::sampling::ALL;
use backedge::graph::{ClassWeights, Readout, Sampling, Splitting};
use backedge::prelude::*;
use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct Settings {
    /// gcn, sage, gat, gin, transformer, or mlp (which ignores the edges) [default: gcn; for graphs
    /// gin]
    #[arg(long, help_heading = "Model")]
    model: Option<ModelKind>,
    /// Number of layers [default: 2; for graphs 3]
    #[arg(long, value_name = "N", help_heading = "Model")]
    layers: Option<usize>,
    /// Width of the hidden layers, per head [default: 64 in all; for graphs 32]
    #[arg(long, value_name = "N", help_heading = "Model")]
    hidden: Option<usize>,
    /// Attention heads of the hidden layers [default: for gat 8, for transformer 4]
    #[arg(long, value_name = "N", help_heading = "Model")]
    heads: Option<usize>,
    /// How sage combines neighbours: mean, max or sum [default: mean]
    #[arg(long, help_heading = "Model")]
    aggregation: Option<Aggregation>,
    /// How a whole graph's nodes are combined: sum, mean or max [default: sum]
    #[arg(long, help_heading = "Model")]
    readout: Option<Readout>,
    /// Dropout after each hidden layer [default: by the data]
    #[arg(long, value_name = "P", help_heading = "Model")]
    dropout: Option<f64>,
    /// Dropout on the features [default: by the data]
    #[arg(long, value_name = "P", help_heading = "Model")]
    input_dropout: Option<f64>,
    /// Dropout on the attention weights [default: by the data]
    #[arg(long, value_name = "P", help_heading = "Model")]
    attention_dropout: Option<f64>,
    /// Precision of weights and arithmetic [default: f32]
    #[arg(long, ignore_case = true, help_heading = "Model")]
    dtype: Option<Precision>,
    /// Use the features as they are [default: scale them if they need it]
    #[arg(long, help_heading = "Model")]
    raw_features: bool,

    /// Adam's learning rate [default: by the task]
    #[arg(long, value_name = "RATE", help_heading = "Training")]
    lr: Option<f64>,
    /// Factor of the L2 penalty [default: by the data]
    #[arg(long, value_name = "FACTOR", help_heading = "Training")]
    weight_decay: Option<f64>,
    /// none, balanced, sqrt, or one for each class such as 1,5 [default: none, unless a class is
    /// rare]
    #[arg(long, value_name = "WEIGHTS", help_heading = "Training")]
    class_weight: Option<ClassWeights>,
    /// Train on samples, with at most so many edges into a node in each hop from the batch outwards,
    /// such as 25,10; one number for all hops; `all` for every edge
    #[arg(long, value_name = "N,..", value_delimiter = ',', value_parser = parse_fanout)]
    #[arg(allow_hyphen_values = true, help_heading = "Training")]
    fanout: Option<Vec<usize>>,
    /// Divide the nodes into this many clusters, and train on a few at a time
    #[arg(long, value_name = "N", conflicts_with = "fanout", help_heading = "Training")]
    clusters: Option<usize>,
    /// Graphs, links, nodes or clusters in a step [default: 32 graphs; all links; with --fanout 1024;
    /// clusters of about 4096 nodes in all]
    #[arg(long, value_name = "N", help_heading = "Training")]
    batch_size: Option<usize>,
    /// Most steps in an epoch
    #[arg(long, value_name = "N", help_heading = "Training")]
    batches_per_epoch: Option<usize>,
    /// Most epochs to run [default: by the task]
    #[arg(long, value_name = "N", help_heading = "Training")]
    epochs: Option<usize>,
    /// Stop after this many epochs without progress on validation; 0 runs every epoch [default: by
    /// the task]
    #[arg(long, value_name = "N", help_heading = "Training")]
    patience: Option<usize>,
    /// Seed of the first run; each further run takes the next [default: 0]
    #[arg(long, value_name = "N", help_heading = "Training")]
    seed: Option<u64>,

    /// Shares for training, validation and test [default: the data's own split, or else by the
    /// task]
    #[arg(long, value_name = "TRAIN,VAL,TEST", value_parser = parse_shares, help_heading = "Evaluation")]
    #[arg(conflicts_with = "split_column")]
    split: Option<[f64; 3]>,
    /// Cross-validate: each fold is the test once, and another is the validation
    #[arg(long, value_name = "N", help_heading = "Evaluation")]
    #[arg(conflicts_with_all = ["split", "split_column", "time_column"])]
    folds: Option<usize>,
    /// Train this many times and report the means [default: 1]
    #[arg(long, value_name = "N", help_heading = "Evaluation")]
    runs: Option<usize>,
    /// What selects the epoch: accuracy, f1, auc, ap, rmse, mae or loss [default: by the labels]
    #[arg(long, help_heading = "Evaluation")]
    metric: Option<Metric>,
    /// Neither validate nor test; keep the last epoch
    #[arg(long, help_heading = "Evaluation")]
    no_eval: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F64,
    Bf16,
}

fn parse_shares(text: &str) -> Result<[f64; 3], &'static str> {
    crate::parse_three(text, &[',']).ok_or("give three numbers, such as 60,20,20")
}

/// PyG and DGL write -1 for every edge.
fn parse_fanout(text: &str) -> Result<usize, &'static str> {
    match text.trim() {
        "all" | "-1" => Ok(ALL),
        number => number.parse().map_err(|_| "give whole numbers or `all`, such as 25,10"),
    }
}

fn set<T>(setting: &mut T, flag: Option<T>) {
    if let Some(value) = flag {
        *setting = value;
    }
}

impl Settings {
    pub fn samples(&self) -> bool {
        self.fanout.is_some() || self.clusters.is_some()
    }

    /// What is not given is as it was in a `resumed` training, or else follows from the problem.
    pub fn training(&self, problem: &Problem, resumed: Option<&Training>) -> Result<Training> {
        let by_shares = self.split.map(|shares| Splitting::by_shares(shares, problem));
        let splitting = self.folds.map(Splitting::Folds).or(by_shares);
        let mut training = match resumed {
            Some(training) => training.clone(),
            None => {
                let usual =
                    if problem.task == Task::Graph { ModelKind::Gin } else { ModelKind::Gcn };
                let splitting = splitting.unwrap_or_else(|| Splitting::for_problem(problem));
                Training::with_splitting(self.model.unwrap_or(usual), problem, splitting)?
            }
        };
        let by_fanout = self.fanout.clone().map(Sampling::Neighbours);
        match by_fanout.or(self.clusters.map(Sampling::Clusters)) {
            Some(sampling) if resumed.is_none() => training.sample_by(sampling, problem),
            sampling => set(&mut training.sampling, sampling.map(Some)),
        }
        let model = &mut training.architecture;
        set(&mut model.kind, self.model);
        self.check_they_apply(model.kind, problem.task)?;
        set(&mut model.layers, self.layers);
        let share_of_width = self.heads.and_then(|heads| model.width().checked_div(heads));
        set(&mut model.hidden, share_of_width.filter(|_| resumed.is_none()).map(|it| it.max(1)));
        set(&mut model.hidden, self.hidden);
        set(&mut model.heads, self.heads);
        set(&mut model.aggregation, self.aggregation);
        set(&mut model.readout, self.readout);
        set(&mut model.dropout, self.dropout);
        set(&mut model.input_dropout, self.input_dropout);
        set(&mut model.attention_dropout, self.attention_dropout);
        set(&mut training.learning_rate, self.lr);
        set(&mut training.weight_decay, self.weight_decay);
        set(&mut training.class_weights, self.class_weight.clone());
        set(&mut training.batch_size, self.batch_size.map(Some));
        set(&mut training.batches_per_epoch, self.batches_per_epoch.map(Some));
        set(&mut training.epochs, self.epochs);
        set(&mut training.patience, self.patience);
        set(&mut training.seed, self.seed);
        set(&mut training.splitting, splitting);
        set(&mut training.runs, self.runs);
        set(&mut training.metric, self.metric);
        let dtype = |precision| [DType::F32, DType::F64, DType::BF16][precision as usize];
        set(&mut training.dtype, self.dtype.map(dtype));
        training.scale_features &= !self.raw_features;
        training.evaluate &= !self.no_eval;
        Ok(training)
    }

    /// A flag that would have no effect is a mistake.
    fn check_they_apply(&self, kind: ModelKind, task: Task) -> Result<()> {
        let attends = self.heads.is_some_and(|heads| heads != 1)
            || self.attention_dropout.is_some_and(|p| p != 0.0);
        ensure!(
            !attends || kind.attends(),
            "--heads and --attention-dropout need --model gat or transformer"
        );
        ensure!(
            self.aggregation.is_none() || kind == ModelKind::Sage,
            "--aggregation needs --model sage"
        );
        ensure!(self.readout.is_none() || task == Task::Graph, "--readout needs --task graph");
        Ok(())
    }
}
