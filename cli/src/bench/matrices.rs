//! The sparse kernels' inputs: data, recipes, and folders of files.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use backedge::bench::{Case, Matrix, Run, SparseKernel};
use backedge::graph::{DataSet, Graph, ReadOptions};
use clap::Args;

use super::generated::generate;
use super::pairs;
use super::sweep::{Sweep, Timer};
use crate::note;
use crate::page::chart::printable;
use crate::source::{GraphFile, Reading};

/// What is taken from a folder. Any other text would pass for an edge list.
const EXTENSIONS: [&str; 14] = [
    "mtx", "mm", "graph", "mgraph", "metis", "gr", "e", "npz", "store", "csv", "tsv", "txt", "el",
    "edges",
];

#[derive(Args)]
pub struct Matrices {
    /// Any DATA of `info`; a folder of such files; or a graph to generate: uniform:NODES,DEGREE,
    /// power-law:NODES,DEGREE, rmat:NODES,DEGREE, grid:NODES or star:NODES
    #[arg(value_name = "DATA", default_value = "power-law:100000,16")]
    sources: Vec<PathBuf>,
    /// The columns of the dense operands, over all heads
    #[arg(long, value_delimiter = ',', default_value = "16,64,256", value_name = "N")]
    width: Vec<usize>,
    /// Give each destination a row, as a graph layer does, and not each source
    #[arg(long)]
    transpose: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Matrices {
    /// As [`Sweep::start`], with the matrices' files among the inputs.
    pub fn start(&self, sweep: &Sweep, threads: &[u16], others: &[PathBuf]) -> Result<Timer> {
        for (source, output) in pairs(&self.sources, &sweep.outputs.paths()) {
            self.file(source).check_output(output)?;
        }
        sweep.start(threads, &Vec::from_iter(others.iter().map(PathBuf::as_path)))
    }

    /// What was named is read and checked before anything is timed. The files in a folder are read
    /// one at a time, and skipped if they do not suit.
    pub fn time(&self, mut timer: Timer, kernels: &[SparseKernel]) -> Result<Run> {
        // Flags that suit no matrix are an error, not a reason to skip each file.
        self.matrix(Path::new("any matrix"), &Graph::from_edges(1, [(0, 0)])?, &timer, kernels)?;
        let (mut named, mut found) = (Vec::new(), Vec::new());
        for source in &self.sources {
            if is_collection(source) {
                let files = graph_files(source).with_context(|| source.display().to_string())?;
                ensure!(!files.is_empty(), "{} has no graph file", source.display());
                found.extend(files);
            } else {
                named.push(self.matrix(source, &self.graph(source, &timer)?, &timer, kernels)?);
            }
        }
        for matrix in named {
            timer.time(&self.cases(&matrix, kernels))?;
        }
        for path in found {
            let graph = self.graph(&path, &timer);
            match graph.and_then(|graph| self.matrix(&path, &graph, &timer, kernels)) {
                Ok(matrix) => timer.time(&self.cases(&matrix, kernels))?,
                Err(error) => {
                    let cause = printable(&format!("{error:#}"));
                    timer.bar.suspend(|| note(format_args!("note: skipped: {cause}")));
                }
            }
        }
        let run = timer.bench.finish();
        ensure!(!run.records.is_empty(), "every file was skipped");
        Ok(run)
    }

    fn file(&self, source: &Path) -> GraphFile {
        GraphFile { source: source.to_owned(), reading: self.reading.clone() }
    }

    fn graph(&self, source: &Path, timer: &Timer) -> Result<Graph> {
        let (file, recipe) = (self.file(source), source.to_str().filter(|_| !source.exists()));
        let Some(graph) = recipe.and_then(|name| generate(name, &timer.settings)) else {
            return Ok(file.load()?.graph);
        };
        let is_plain = file.options() == ReadOptions::default();
        ensure!(is_plain, "{} is generated, so it takes no flags for reading", source.display());
        graph
    }

    fn matrix(
        &self,
        source: &Path,
        graph: &Graph,
        timer: &Timer,
        kernels: &[SparseKernel],
    ) -> Result<Matrix> {
        let (rows, mark) = match self.transpose {
            true => (graph.incoming().csr(), " transposed"),
            false => (graph.incoming().transposed_csr(), ""),
        };
        let matrix = Matrix::new(format!("{}{mark}", source.display()), rows.clone());
        timer.check(&self.cases(&matrix, kernels))?;
        Ok(matrix)
    }

    fn cases<'a>(&self, matrix: &'a Matrix, kernels: &[SparseKernel]) -> Vec<Case<'a>> {
        let case = |(&kernel, &width)| Case::Sparse { kernel, matrix, width };
        pairs(kernels, &self.width).map(case).collect()
    }
}

fn is_collection(path: &Path) -> bool {
    path.is_dir() && !DataSet::is_in(path)
}

/// The files and data sets in the folder and those below it, in order. Links to folders are not
/// followed.
fn graph_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
        let extension = Path::new(name.trim_end_matches(".gz")).extension();
        let is_known = EXTENSIONS.iter().any(|known| extension == Some(known.as_ref()));
        match entry.file_type()?.is_dir() {
            _ if name.starts_with('.') || name.starts_with("readme") => {}
            true if is_collection(&path) => files.extend(graph_files(&path)?),
            is_data_set if is_data_set || (is_known && path.is_file()) => files.push(path),
            _ => {}
        }
    }
    files.sort();
    Ok(files)
}
