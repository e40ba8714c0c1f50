//! What `backedge train` prints.

use std::io::{self, Write};
use std::time::Duration;

use backedge::graph::sampling::ALL;
use backedge::graph::{Burden, ClassWeights, Output, Run, Sampling, Scores, Splitting, Trained};
use backedge::prelude::*;
use indicatif::HumanBytes;
use serde_json::{Value, json};

/// What was trained on, the choices that were made for the user, and the means over the runs.
pub struct Report<'a> {
    pub problem: &'a Problem,
    pub training: &'a Training,
    pub trained: &'a Trained,
    /// Of each rank, if there are several.
    pub burdens: Vec<Burden>,
}

/// A held-out part: its prefix in the JSON, its name, and its scores in a run.
type Part = (&'static str, &'static str, fn(&Run) -> &Scores);
const PARTS: [Part; 2] = [("val", "validation", |run| &run.val), ("test", "test", |run| &run.test)];

/// A mean, and the sample deviation if there are several values.
struct Spread {
    mean: f64,
    deviation: Option<f64>,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let count = values.clone().count() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let squares = values.map(|value| (value - mean).powi(2)).sum::<f64>();
        Self { mean, deviation: (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()) }
    }
}

fn last_loss(run: &Run) -> f64 {
    run.history[run.history.len() - 1].loss
}

impl Report<'_> {
    pub fn json(&self) -> Value {
        let Self { problem, training, trained, .. } = self;
        let (graph, predictor) = (&problem.network.graph, &trained.predictor);
        let mut json = json!({
            "task": problem.task,
            "model": training.architecture.kind,
            "nodes": graph.nodes(),
            "edges": problem.edges(),
            "features": predictor.encoder().width(),
            "preprocessing": predictor.encoder().describe(),
            "splitting": self.splitting(),
            "split": trained.runs[trained.best].split,
            "metric": training.metric,
            "loss": self.loss(),
            "epoch_seconds": self.epoch_seconds(),
            "settings": training,
            "runs": Vec::from_iter(trained.runs.iter().map(run_json)),
        });
        if let (Task::Graph, Some(graphs)) = (problem.task, &problem.graphs) {
            json["graphs"] = graphs.ids.len().into();
        }
        if !self.burdens.is_empty() {
            json["ranks"] = json!(self.burdens);
        }
        if let Output::Classes { names } = predictor.output() {
            json["classes"] = names.len().into();
        }
        for (prefix, _, scores) in PARTS {
            for (metric, Spread { mean, deviation }) in self.means(scores) {
                json[format!("{prefix}_{metric}")] = mean.into();
                if let Some(deviation) = deviation {
                    json[format!("{prefix}_{metric}_std")] = deviation.into();
                }
            }
        }
        json
    }

    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        self.facts().iter().try_for_each(|(name, value)| writeln!(out, "{name:20} {value}"))
    }

    pub fn facts(&self) -> Vec<(String, String)> {
        let Self { problem, training, trained, .. } = self;
        let (model, best) = (&training.architecture, &trained.runs[trained.best]);
        let mut facts = Vec::new();
        let mut add = |name: &str, value: String| facts.push((name.to_owned(), value));
        add("data", self.data());
        add("features", trained.predictor.encoder().describe());
        add("labels", self.labels());
        let ([train, val, test], task) = (best.split, problem.task);
        let sizes = format!("{train} training, {val} validation and {test} test {task}s");
        add("split", format!("{}: {sizes}", self.splitting()));
        let layers = match model.layers {
            1 => "1 layer".to_owned(),
            layers => format!("{layers} layers of width {}", model.width()),
        };
        add("model", format!("{}, {layers}", model.kind));
        if let Some(sampling) = &training.sampling {
            add("batches", self.batches(sampling));
        }
        if let Some(largest) = self.burdens.iter().map(|rank| rank.feature_bytes).max() {
            let sent = HumanBytes(self.burdens.iter().map(|rank| rank.sent_bytes).sum());
            let held = format!(", each with up to {} of features", HumanBytes(largest));
            let (ranks, held) = (self.burdens.len(), if largest > 0 { &held } else { "" });
            add("ranks", format!("{ranks}{held}; {sent} sent"));
        }
        let kept = match best.val.is_empty() {
            true => "kept the last".to_owned(),
            false => {
                // An area is undefined if the validation lacks a class.
                let metric = best.selected.val_metric.map_or(Metric::Loss, |_| training.metric);
                format!("kept epoch {}, by validation {metric}", best.selected.number)
            }
        };
        match trained.runs.len() {
            1 => add("epochs", format!("{} ({kept})", best.history.len())),
            runs if best.val.is_empty() => {
                add("runs", format!("{runs} (means follow; kept the first run's last epoch)"));
            }
            runs => add(
                "runs",
                format!("{runs} (means follow; run {} is best, and {kept})", trained.best + 1),
            ),
        }
        if let Some(seconds) = self.epoch_seconds() {
            add("time per epoch", format!("{:.3?}", Duration::from_secs_f64(seconds)));
        }
        add("training loss", format!("{:.4}", self.loss()));
        for (prefix, part, scores) in PARTS {
            let is_shown =
                |metric| metric == training.metric || (prefix == "test" && metric != Metric::Loss);
            for (metric, spread) in self.means(scores).filter(|&(metric, _)| is_shown(metric)) {
                let deviation = spread.deviation.map(|deviation| format!(" ± {deviation:.4}"));
                add(
                    &format!("{part} {metric}"),
                    format!("{:.4}{}", spread.mean, deviation.unwrap_or_default()),
                );
            }
        }
        facts
    }

    fn batches(&self, sampling: &Sampling) -> String {
        let size = self.training.batch_size.map_or("all".into(), |size| format!("up to {size}"));
        match sampling {
            Sampling::Neighbours(fanouts) => {
                let name =
                    |&most: &usize| if most == ALL { "all".into() } else { most.to_string() };
                let fanouts = Vec::from_iter(fanouts.iter().map(name)).join(",");
                format!("{size} {}s, with fan-out {fanouts}", self.problem.task)
            }
            Sampling::Clusters(count) => format!("{size} of {count} clusters"),
        }
    }

    fn data(&self) -> String {
        let network = &self.problem.network;
        let graphs =
            self.problem.graphs.as_ref().map(|graphs| format!("{} graphs, ", graphs.ids.len()));
        let direction =
            if network.is_undirected { "undirected, so counted twice" } else { "directed" };
        let (nodes, edges) = (network.graph.nodes(), self.problem.edges());
        format!("{}{nodes} nodes, {edges} edges ({direction})", graphs.unwrap_or_default())
    }

    fn labels(&self) -> String {
        let weights = match &self.training.class_weights {
            ClassWeights::None => "",
            ClassWeights::Given(_) => ", with the given weights",
            _ => ", with more weight on the rare ones",
        };
        match self.trained.predictor.output() {
            Output::Classes { names } => format!("{} classes{weights}", names.len()),
            Output::Quantities { names, .. } => format!("regression on {}", names.join(", ")),
            Output::Flags { names } => format!("{} columns of 0 or 1", names.len()),
            _ => "links, against as many pairs without one".into(),
        }
    }

    fn splitting(&self) -> &'static str {
        match self.training.splitting {
            Splitting::Given => "given",
            Splitting::Chronological(_) => "chronological",
            Splitting::Random(_) => "random",
            Splitting::Folds(_) => "folds",
        }
    }

    fn loss(&self) -> f64 {
        Spread::of(self.trained.runs.iter().map(last_loss)).mean
    }

    /// The median over the epochs that this process ran.
    fn epoch_seconds(&self) -> Option<f64> {
        let epochs = self.trained.runs.iter().flat_map(|run| &run.history);
        let mut seconds = Vec::from_iter(epochs.filter_map(|epoch| epoch.seconds));
        seconds.sort_by(f64::total_cmp);
        Some(seconds[seconds.len().checked_sub(1)? / 2].midpoint(seconds[seconds.len() / 2]))
    }

    /// Of each metric that every run has.
    fn means(&self, scores: fn(&Run) -> &Scores) -> impl Iterator<Item = (Metric, Spread)> {
        let runs = self.trained.runs.iter().map(scores);
        scores(&self.trained.runs[0]).keys().filter_map(move |metric| {
            let values: Vec<f64> =
                runs.clone().map(|run| run.get(metric).copied()).collect::<Option<_>>()?;
            Some((*metric, Spread::of(values.iter().copied())))
        })
    }
}

fn run_json(run: &Run) -> Value {
    let mut json = json!({
        "seed": run.seed,
        "fold": run.fold,
        "epochs": run.history.len(),
        "selected_epoch": run.selected.number,
        "loss": last_loss(run),
    });
    for (prefix, _, scores) in PARTS {
        scores(run)
            .iter()
            .for_each(|(metric, &value)| json[format!("{prefix}_{metric}")] = value.into());
    }
    json
}
