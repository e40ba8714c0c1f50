//! `backedge train`.

mod illustrate;
mod report;
mod saving;
mod settings;

use std::io::Write;
use std::path::{PathBuf, absolute};

use anyhow::{Result, ensure};
use backedge::graph::{Epoch, Features, TableOptions, Team};
use backedge::prelude::*;
use clap::Args;
use indicatif::ProgressBar;
use report::Report;
use saving::Saving;
use settings::Settings;

use crate::problem::Data;
use crate::{note, print_json, ranks, write_file};

/// Settings that are not given follow from the task, the model and the data.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Train {
    /// What to predict: node, link or graph [default: node, or graph for a set of graphs]
    #[arg(long)]
    task: Option<Task>,
    #[command(flatten)]
    data: Data,
    /// The labels of the nodes or graphs: a CSV table or an .npy array
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The column of labels, in that table or else among the features
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,
    /// Whether labels are quantities [default: by their values]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    regression: Option<bool>,
    /// A column that says train, val or test; for links, of the edge list
    #[arg(long, value_name = "COLUMN")]
    split_column: Option<String>,
    /// A column of times or dates, to train on the earliest and test on the latest
    #[arg(long, value_name = "COLUMN", conflicts_with = "split_column")]
    time_column: Option<String>,
    /// A column that is not to be a feature; may be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore_column: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    saving: Saving,
    /// Write an HTML page of curves, errors, embeddings and smoothing
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Train {
    pub fn run(&self, device: Device, json: bool, out: &mut dyn Write) -> Result<()> {
        let team = ranks::join()?;
        self.train(device, team, json, out)?;
        out.flush()?;
        if let Some(team) = team {
            team.clone().finish();
        }
        Ok(())
    }

    fn train(
        &self,
        device: Device,
        team: Option<&Team>,
        json: bool,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.check_outputs()?;
        let session = self.saving.session()?;
        let resumed = session.resume.as_ref();
        let task = self.task.or(resumed.map(|checkpoint| checkpoint.predictor().task()));
        let undirected = resumed.is_some_and(|checkpoint| checkpoint.predictor().is_undirected());
        let in_parts =
            self.settings.samples() || resumed.is_some_and(|it| it.training().sampling.is_some());
        ensure!(in_parts || team.is_none(), "several ranks train on samples; give --fanout");
        let mut problem = self.data.load(task, undirected, in_parts, self.tables())?;
        if let Some(team) = team {
            team.shard(&mut problem)?;
            if problem.external.is_none() {
                note(format_args!("note: each rank holds all the data; only a store is sharded"));
            }
        }
        let mut training = self.settings.training(&problem, resumed.map(|it| it.training()))?;
        (training.device, training.team) = (device, team.cloned());
        training.use_weights &= self.data.means_its_weights();
        let mut notes = unused_data(&problem, &training);
        notes.iter().for_each(|text| note(format_args!("note: {text}")));

        let bar = progress_bar(training.epochs);
        let trained =
            training.run_in(session, &problem, |run, epoch| show(&bar, &training, run, epoch));
        bar.finish_and_clear();
        let trained = trained?;
        let burdens = team.map(Team::burdens).unwrap_or_default();
        if team.is_some_and(|team| team.rank() > 0) {
            return Ok(());
        }
        // From here on, the other ranks only answer.
        training.team = None;
        self.saving.finish(&trained)?;
        let mut late = trained.predictor.encoder().notes();
        if training.evaluate && trained.runs[trained.best].val.is_empty() {
            late.push("there is nothing to validate on, so the last epoch is kept".into());
        }
        late.iter().for_each(|text| note(format_args!("note: {text}")));

        let report = Report { problem: &problem, training: &training, trained: &trained, burdens };
        if let Some(path) = &self.report {
            notes = [&problem.notes[..], &notes, &late].concat();
            let page = illustrate::page(&report, &self.data.graph.source, &notes)?.render()?;
            write_file(path, |out| out.write_all(page.as_bytes()))?;
        }
        Ok(if json { print_json(&report.json(), out) } else { report.print(out) }?)
    }

    fn tables(&self) -> TableOptions {
        TableOptions {
            labels: self.labels.clone(),
            label_column: self.label_column.clone(),
            split_column: self.split_column.clone(),
            time_column: self.time_column.clone(),
            ignore_columns: self.ignore_column.clone(),
            regression: self.regression,
            ..Default::default()
        }
    }

    fn check_outputs(&self) -> Result<()> {
        let (labels, Saving { save, resume, .. }) = (self.labels.as_deref(), &self.saving);
        for path in save.iter().flat_map(|path| [path.clone(), saving::unfinished(path)]) {
            self.data.check_output(&path, &[labels])?;
        }
        if let Some(path) = &self.report {
            self.data.check_output(path, &[labels, resume.as_deref(), save.as_deref()])?;
            let is_apart = save.as_ref().map(absolute).transpose()? != Some(absolute(path)?);
            ensure!(is_apart, "--save and --report need two files");
        }
        Ok(())
    }
}

/// What the user may expect the model to see, but it does not.
fn unused_data(problem: &Problem, training: &Training) -> Vec<String> {
    let (network, kind) = (&problem.network, training.architecture.kind);
    let has_edge_features = !matches!(problem.edge_features, Features::None);
    let notes = [
        (
            problem.has_weights() && !training.use_weights,
            "the edges' weights are not used; gcn uses those that --weight-column names",
        ),
        (
            has_edge_features && !kind.reads_edge_features(),
            "the edges' features are not used; gin and transformer use them",
        ),
        (
            problem.kinds.is_some() && !network.is_undirected,
            "messages pass only from the first kind of node to the second; try --undirected",
        ),
        (
            training.splitting.leaves_out_newcomers(problem),
            "without features, only links between nodes that have a training link are scored",
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect()
}

/// Hidden unless stderr is a terminal.
fn progress_bar(epochs: usize) -> ProgressBar {
    let style = crate::bar_style("{prefix} {wide_bar} epoch {pos}/{len}  {msg}");
    ProgressBar::new(epochs as u64).with_style(style)
}

fn show(bar: &ProgressBar, training: &Training, run: usize, epoch: &Epoch) {
    if bar.is_hidden() {
        return;
    }
    let validation =
        epoch.val_metric.map(|value| format!("  validation {} {value:.3}", training.metric));
    bar.set_prefix(format!("run {}/{}", run + 1, training.total_runs()));
    bar.set_position(epoch.number as u64);
    bar.set_message(format!("loss {:.4}{}", epoch.loss, validation.unwrap_or_default()));
}
