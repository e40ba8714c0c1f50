//! What `backedge train` prints.

use std::io::{self, Write};

use backedge::graph::{FeatureScaling, ModelKind, NodeData, Run, Training};
use serde::Serialize;

/// What was trained on, and the choices that were made for the user.
#[derive(Serialize)]
pub struct Setup {
    model: ModelKind,
    nodes: usize,
    edges: usize,
    features: usize,
    feature_scaling: &'static str,
    classes: usize,
    split: [usize; 3],
    random_split: bool,
}

impl Setup {
    pub fn of(data: &NodeData, random_split: bool, training: &Training) -> Self {
        Self {
            model: training.architecture.kind,
            nodes: data.graph.nodes(),
            edges: data.graph.edges(),
            features: data.x.size(1),
            feature_scaling: match training.scaling {
                FeatureScaling::None => "none",
                FeatureScaling::UnitRows => "rows",
                _ => "columns",
            },
            classes: data.classes.len(),
            split: [&data.train, &data.val, &data.test].map(|part| part.numel()),
            random_split,
        }
    }
}

/// One run.
#[derive(Serialize)]
pub struct Outcome {
    seed: u64,
    epochs: usize,
    selected_epoch: usize,
    loss: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    val_accuracy: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test_accuracy: Option<f64>,
}

impl Outcome {
    pub fn of(seed: u64, run: &Run) -> Self {
        let last = run.history[run.history.len() - 1];
        Self {
            seed,
            epochs: last.number,
            selected_epoch: run.selected.number,
            loss: last.loss,
            val_accuracy: run.selected.val_accuracy,
            test_accuracy: run.test_accuracy,
        }
    }
}

/// The means over runs, and the runs.
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    setup: Setup,
    loss: f64,
    epoch_seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    val_accuracy: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test_accuracy: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test_accuracy_std: Option<f64>,
    runs: Vec<Outcome>,
}

impl Report {
    /// `seconds` has the time of every epoch of every run.
    pub fn new(setup: Setup, mut seconds: Vec<f64>, runs: Vec<Outcome>) -> Self {
        let count = runs.len() as f64;
        let mean = |value: &dyn Fn(&Outcome) -> Option<f64>| {
            Some(runs.iter().map(value).sum::<Option<f64>>()? / count)
        };
        let test_accuracy = mean(&|run| run.test_accuracy);
        let variance = mean(&|run| Some((run.test_accuracy? - test_accuracy?).powi(2)));
        seconds.sort_by(f64::total_cmp);
        Self {
            setup,
            loss: runs.iter().map(|run| run.loss).sum::<f64>() / count,
            epoch_seconds: seconds[(seconds.len() - 1) / 2].midpoint(seconds[seconds.len() / 2]),
            val_accuracy: mean(&|run| run.val_accuracy),
            test_accuracy,
            test_accuracy_std: variance
                .filter(|_| count > 1.0)
                .map(|v| (v * count / (count - 1.0)).sqrt()),
            runs,
        }
    }

    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut line = |name: &str, value: String| writeln!(out, "{name:20} {value}");
        let Setup { nodes, edges, features, feature_scaling, classes, split, .. } = self.setup;
        let ([train, val, test], unused) = (split, nodes - split.iter().sum::<usize>());
        let (name, rest) = match self.setup.random_split {
            true => ("random split", "without a label"),
            false => ("given split", "in none"),
        };
        line("graph", format!("{nodes} nodes, {edges} edges, {classes} classes"))?;
        line("features", format!("{features} (scaling: {feature_scaling})"))?;
        line(name, format!("{train} training, {val} validation, {test} test, {unused} {rest}"))?;
        match &self.runs[..] {
            [run] => line("epochs", format!("{} (kept epoch {})", run.epochs, run.selected_epoch))?,
            runs => line("runs", format!("{} (means follow)", runs.len()))?,
        }
        line(
            "time per epoch",
            format!("{:.3?}", std::time::Duration::from_secs_f64(self.epoch_seconds)),
        )?;
        line("training loss", format!("{:.4}", self.loss))?;
        if let Some(accuracy) = self.val_accuracy {
            line("validation accuracy", format!("{accuracy:.4}"))?;
        }
        if let Some(accuracy) = self.test_accuracy {
            let spread = self.test_accuracy_std.map(|deviation| format!(" ± {deviation:.4}"));
            line("test accuracy", format!("{accuracy:.4}{}", spread.unwrap_or_default()))?;
        }
        Ok(())
    }
}
