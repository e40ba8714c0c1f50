//! The `DATA` argument: where a graph comes from, and how to read it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use backedge::graph::{DataSet, Downloader, Network, NodeData, NodeIds, ReadOptions};
use clap::Args;
use indicatif::ProgressBar;

use crate::{bar_style, check_output, note};

/// A graph in any format, and how to read it.
#[derive(Args)]
pub struct GraphFile {
    /// `karate`; a set to download, such as `cora`, `MUTAG` or `ogbn-arxiv`; an edge list; a .mtx,
    /// .graph, .gr, .e, .npz or .store file; or a Planetoid, TU or OGB folder
    #[arg(value_name = "DATA")]
    pub source: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args, Clone)]
pub struct Reading {
    /// Let each edge lead both ways
    #[arg(long)]
    undirected: bool,
    /// An edge list's column of sources: a name in its header, or a number from 1
    #[arg(long, value_name = "COLUMN")]
    source_column: Option<String>,
    /// Its column of targets
    #[arg(long, value_name = "COLUMN")]
    target_column: Option<String>,
    /// Its column of weights; in other formats, `weight`
    #[arg(long, value_name = "COLUMN")]
    weight_column: Option<String>,
    /// A list of an edge list's nodes, so that isolated ones exist
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
}

impl GraphFile {
    /// The graph alone.
    pub fn load(&self) -> Result<Network> {
        match self.built_in()? {
            Some(data) => Ok(data.network),
            None => Ok(Network::read(self.locate()?, &self.options())?),
        }
    }

    /// With its features, labels and splits.
    pub fn load_data_set(&self) -> Result<DataSet> {
        match self.built_in()? {
            Some(data) => Ok(data),
            None => Ok(DataSet::read(self.locate()?, &self.options())?),
        }
    }

    /// The file or folder to read, unless the data is [built in](Self::built_in). A named set
    /// is downloaded if need be, unless a path of that name exists.
    pub fn locate(&self) -> Result<PathBuf> {
        // Graphalytics' files are named by their stem.
        let endings = ["", "e", "e.gz", "E", "E.GZ"];
        let exists = |last| self.source.with_added_extension(last).try_exists().unwrap_or(true);
        match self.source.to_str().filter(|_| !endings.iter().any(exists)) {
            Some(name) if Downloader::knows(name) => download(name),
            Some(name) if name != "karate" && !name.contains(['.', '/', '\\']) => bail!(
                "{name}: there is no such file, folder or data set; the sets are karate, {}",
                Vec::from_iter(Downloader::names()).join(", ")
            ),
            _ => Ok(self.source.clone()),
        }
    }

    pub fn has_weight_column(&self) -> bool {
        self.reading.weight_column.is_some()
    }

    /// As [`check_output`], also for the files that come with the one that was named.
    pub fn check_output(&self, output: &Path) -> Result<()> {
        let stems = [self.source.with_extension(""), self.source.clone()];
        let companions = stems
            .iter()
            .flat_map(|stem| ["v", "e", "properties"].map(|last| stem.with_added_extension(last)));
        let inputs = Vec::from_iter(
            companions.chain([self.source.clone()]).chain(self.reading.nodes.clone()),
        );
        check_output(output, &Vec::from_iter(inputs.iter().map(PathBuf::as_path)))?;
        // Any table in a data set's folder may be one of its parts.
        if let (Ok(existing), Ok(input)) = (output.canonicalize(), self.source.canonicalize()) {
            ensure!(
                !existing.starts_with(input)
                    || existing.extension().is_some_and(|last| last == "npz"),
                "{} is a file of the input; choose another name for the output",
                output.display()
            );
        }
        Ok(())
    }

    pub fn built_in(&self) -> Result<Option<DataSet>> {
        if self.source.as_os_str() != "karate" {
            return Ok(None);
        }
        let is_plain =
            ReadOptions { undirected: false, ..self.options() } == ReadOptions::default();
        ensure!(
            is_plain,
            "karate is built in, so it has no columns to choose and takes no --nodes"
        );
        Ok(Some(NodeData::karate().into()))
    }

    pub fn options(&self) -> ReadOptions {
        let Reading { undirected, source_column, target_column, weight_column, nodes } =
            self.reading.clone();
        ReadOptions { undirected, source_column, target_column, weight_column, nodes }
    }
}

fn download(name: &str) -> Result<PathBuf> {
    let downloader = Downloader::from_env();
    if let Some(folder) = downloader.cached(name) {
        return Ok(folder);
    }
    note(format_args!("note: downloading {name}, just once"));
    let [unbounded, bounded] =
        ["{spinner} {bytes}", "{wide_bar} {bytes}/{total_bytes}, {eta} left"].map(bar_style);
    let bar = ProgressBar::no_length().with_style(unbounded);
    let folder = downloader.fetch(name, |done, total| {
        if let (None, Some(total)) = (bar.length(), total) {
            bar.set_length(total);
            bar.set_style(bounded.clone());
        }
        bar.set_position(done);
    });
    bar.finish_and_clear();
    Ok(folder?)
}

/// The node that a flag names.
pub fn find_node(ids: &NodeIds, id: &str) -> Result<u32> {
    match ids.find(id) {
        Some(node) => Ok(node),
        None if ids.is_empty() => bail!("the graph has no nodes"),
        None => bail!("the graph has no node `{id}`; its ids are such as `{}`", ids.name(0)),
    }
}
