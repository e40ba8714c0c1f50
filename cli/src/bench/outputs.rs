//! The files that a run is written to.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use backedge::bench::{Record, Run};
use backedge::graph::NodeIds;
use clap::Args;

use super::roofline;
use crate::{check_output, write_file};

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub struct Outputs {
    /// Store the run as JSON, for `compare` and `show`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write a row of CSV for each row of the table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Draw the results under their ceilings, as SVG
    #[arg(long, value_name = "FILE")]
    roofline: Option<PathBuf>,
}

impl Outputs {
    pub fn paths(&self) -> Vec<&Path> {
        [&self.save, &self.csv, &self.roofline].into_iter().filter_map(Option::as_deref).collect()
    }

    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        let mut places = Vec::new();
        for path in self.paths() {
            check_output(path, inputs)?;
            let full = std::path::absolute(path)?;
            let folder = full.parent().map(Path::canonicalize).transpose()?;
            let place = (folder, path.file_name());
            ensure!(!places.contains(&place), "{} is given for two outputs", path.display());
            places.push(place);
        }
        Ok(())
    }

    pub fn write(&self, run: &Run) -> Result<()> {
        if let Some(path) = &self.save {
            write_file(path, |out| out.write_all(run.to_json().as_bytes()))?;
        }
        if let Some(path) = &self.csv {
            let records = run.records.iter().map(for_spreadsheets).collect::<Result<Vec<_>>>()?;
            write_file(path, |out| {
                let mut csv = csv::Writer::from_writer(out);
                records.iter().try_for_each(|record| csv.serialize(record))?;
                csv.flush()
            })?;
        }
        if let Some(path) = &self.roofline {
            let svg = roofline::draw(run)?;
            write_file(path, |out| out.write_all(svg.as_bytes()))?;
        }
        Ok(())
    }
}

/// With its text guarded as ids are, so that none of it runs as a formula.
fn for_spreadsheets(record: &Record) -> Result<Record> {
    let mut record = record.clone();
    let Record { kernel, input, dtype, instruction_set, implementation, .. } = &mut record;
    for text in [kernel, input, dtype, instruction_set, implementation] {
        *text = NodeIds::from_texts([text.as_str()])?.cell(0);
    }
    Ok(record)
}
