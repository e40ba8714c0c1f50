//! `backedge convert`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use backedge::graph::{Conversion, Network, Progress, Store, TableOptions};
use clap::{Args, ValueEnum};
use indicatif::{HumanCount, ProgressBar};
use serde::Serialize;

use crate::{GraphFile, bar_style, check_output, note, print_json};

#[derive(Args)]
pub struct Convert {
    #[command(flatten)]
    input: GraphFile,
    /// An .npz file, which holds everything; a .store, for graphs of any size; or .csv, .tsv, .txt,
    /// .el, .mtx or .dot, perhaps with .gz
    #[arg(value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    store: ForStore,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a store")]
struct ForStore {
    /// The nodes' features: an .npy matrix, whose row i is the node with the id i
    #[arg(long, value_name = "FILE")]
    features: Option<PathBuf>,
    /// How to keep the features [default: f16 if they are so, or else f32]
    #[arg(long)]
    dtype: Option<Precision>,
    /// The nodes' labels: a CSV table or an .npy array
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// That table's column of node ids: a name in the header, or a number from 1
    #[arg(long, value_name = "COLUMN", requires = "labels")]
    id_column: Option<String>,
    /// Its column of labels
    #[arg(long, value_name = "COLUMN", requires = "labels")]
    label_column: Option<String>,
    /// Its column that says train, val or test
    #[arg(long, value_name = "COLUMN", requires = "labels")]
    split_column: Option<String>,
    /// Whether labels are quantities [default: by their values]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    regression: Option<bool>,
}

/// In the order of [`Store::DTYPES`].
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Precision {
    F32,
    F16,
    Bf16,
}

#[derive(Serialize)]
struct Report {
    nodes: usize,
    edges: usize,
    omitted: Vec<String>,
    unread: Vec<String>,
}

impl Convert {
    pub fn run(&self, json: bool, out: &mut dyn Write) -> Result<()> {
        self.input.check_output(&self.output)?;
        Network::check_output_name(&self.output)?;
        let report = if Store::is_named(&self.output) { self.to_store() } else { self.to_file() }?;
        let (name, Report { nodes, edges, omitted, unread }) = (self.output.display(), &report);
        if !omitted.is_empty() {
            note(format_args!("note: {name} cannot hold {}; an .npz file can", omitted.join(", ")));
        }
        if !unread.is_empty() {
            note(format_args!("note: not read, and so left out: {}", unread.join(", ")));
        }
        if json {
            return Ok(print_json(&report, out)?);
        }
        Ok(writeln!(out, "wrote {name}: {nodes} nodes, {edges} edges")?)
    }

    fn to_file(&self) -> Result<Report> {
        ensure!(
            self.store == ForStore::default(),
            "--features, --labels, --dtype and --regression are for a store; end OUT in .store"
        );
        let data = self.input.load_data_set()?;
        let (omitted, graph) = (data.write(&self.output)?, data.network.graph);
        Ok(Report { nodes: graph.nodes(), edges: graph.edges(), omitted, unread: data.unread })
    }

    fn to_store(&self) -> Result<Report> {
        let (flags, output) = (&self.store, self.output.as_path());
        let tables = flags.features.iter().chain(&flags.labels).map(PathBuf::as_path);
        check_output(output, &tables.collect::<Vec<&Path>>())?;
        let conversion = Conversion {
            options: self.input.options(),
            tables: TableOptions {
                features: flags.features.clone(),
                labels: flags.labels.clone(),
                id_column: flags.id_column.clone(),
                label_column: flags.label_column.clone(),
                split_column: flags.split_column.clone(),
                regression: flags.regression,
                ..Default::default()
            },
            dtype: flags.dtype.map(|precision| Store::DTYPES[precision as usize]),
            ..Default::default()
        };
        let bar = ProgressBar::no_length().with_style(bar_style("{spinner} {msg}  {elapsed}"));
        let progress = |progress| show(&bar, progress);
        let converted = match self.input.built_in()? {
            Some(data) => conversion.write(data, output, &progress),
            None => conversion.run(&self.input.locate()?, output, &progress),
        };
        bar.finish_and_clear();
        let converted = converted?;
        converted.notes.iter().for_each(|text| note(format_args!("note: {text}")));
        let (nodes, edges) = (converted.nodes, converted.edges);
        Ok(Report { nodes, edges, omitted: converted.omitted, unread: converted.unread })
    }
}

/// Hidden unless stderr is a terminal.
fn show(bar: &ProgressBar, Progress { step, done, total }: Progress) {
    bar.set_message(match total {
        Some(total) => format!("{step}: {}%", 100 * done / total.max(1)),
        None if done > 0 => format!("{step}: {}", HumanCount(done as u64)),
        None => step.to_owned(),
    });
    bar.tick();
}
