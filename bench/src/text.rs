//! Runs and comparisons as tables for a terminal.

use std::fmt::{self, Display, Formatter};

use crate::{Bandwidth, Change, Peak, Record, Run, RunComparison, Verdict};

/// A heading, and how to fill a cell under it.
type Column<Row> = (&'static str, fn(&Row) -> String);

/// What tells records apart.
const KEYS: [Column<Record>; 9] = [
    ("kernel", |record| record.kernel.clone()),
    ("input", |record| record.input.clone()),
    ("width", |record| optional(record.width, |width| width.to_string())),
    ("heads", |record| optional(record.heads, |heads| heads.to_string())),
    ("dtype", |record| record.dtype.clone()),
    ("threads", |record| record.threads.to_string()),
    ("isa", |record| record.instruction_set.clone()),
    ("cache", |record| record.cache.name().to_owned()),
    ("by", |record| record.implementation.clone()),
];

const MEASURES: [Column<Record>; 11] = [
    ("entries", |record| optional(record.entries, |entries| entries.to_string())),
    ("median", |record| duration(record.median_seconds)),
    ("spread", |record| percentage(record.spread())),
    ("set-up", |record| optional(record.setup_seconds, duration)),
    ("first", |record| duration(record.first_seconds)),
    ("GFLOP/s", |record| figure(record.gflops)),
    ("GB/s", |record| figure(record.gb_per_second)),
    ("gather", |record| optional(record.gather_gb_per_second, figure)),
    ("of roof", |record| percentage(record.share_of_roof)),
    ("roof", |record| {
        let is_memory = record.intensity() * record.peak_gb_per_second < record.peak_gflops;
        if is_memory { "memory" } else { "FMA" }.to_owned()
    }),
    ("speed-up", |record| optional(record.speedup, ratio)),
];

const LEGEND: &str = "\
spread: the interquartile range over the median. GB/s: each operand that is needed read once, and
each result written once. A warm case that fits in a cache can pass the memory roof.";
const GATHER_LEGEND: &str = "gather: GB/s if each entry fetched its dense row anew.";

impl Display for Run {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Backedge {} on {}", printable(&self.version), printable(&self.cpu))?;
        for Peak { dtype, threads, instruction_set, gflops } in &self.peaks {
            let settings = printable(&format!("{dtype}, {instruction_set}, {}", team(*threads)));
            writeln!(f, "FMA roof, {settings}: {} GFLOP/s", figure(*gflops))?;
        }
        for bandwidth @ Bandwidth { threads, read, copy, update } in &self.bandwidths {
            let [best, read, copy, update] = [bandwidth.best(), *read, *copy, *update].map(figure);
            let parts = format!("read {read}, copy {copy}, update {update}");
            writeln!(f, "memory roof, {}: {best} GB/s ({parts})", team(*threads))?;
        }
        let records = Vec::from_iter(&self.records);
        write_table(f, &records, cells(&MEASURES, &records))?;
        writeln!(f, "\n{LEGEND}")?;
        if records.iter().any(|record| record.gather_bytes.is_some()) {
            writeln!(f, "{GATHER_LEGEND}")?;
        }
        Ok(())
    }
}

impl Display for RunComparison<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.cpus.map(printable) {
            [old, new] if old == new => writeln!(f, "Both runs are on {old}")?,
            [old, new] => writeln!(f, "The CPUs differ: the old is {old}, and the new {new}")?,
        }
        let measures: [Column<Change>; 4] = [
            ("old", |change| duration(change.old.median_seconds)),
            ("new", |change| duration(change.new.median_seconds)),
            ("speed-up", |change| ratio(change.speedup)),
            ("verdict", |change| format!("{:?}", change.verdict).to_lowercase()),
        ];
        let records = Vec::from_iter(self.changes.iter().map(|change| change.new));
        write_table(f, &records, cells(&measures, &Vec::from_iter(&self.changes)))?;
        let [faster, same, slower] =
            [Verdict::Faster, Verdict::Same, Verdict::Slower].map(|verdict| self.count(verdict));
        let mean = ratio(self.geometric_mean);
        writeln!(f, "\n{faster} faster, {same} the same, {slower} slower; geometric mean {mean}")?;
        match self.unmatched {
            [0, 0] => Ok(()),
            [old, new] => writeln!(f, "without a match: {old} of the old, {new} of the new"),
        }
    }
}

/// Each column that has anything in it, headed by its name.
fn cells<Row>(columns: &[Column<Row>], rows: &[&Row]) -> Vec<Vec<String>> {
    let filled = columns.iter().map(|&(heading, cell)| {
        let cells = rows.iter().map(|row| printable(&cell(row)));
        Vec::from_iter([heading.to_owned()].into_iter().chain(cells))
    });
    filled.filter(|column| column[1..].iter().any(|cell| !cell.is_empty())).collect()
}

/// Settings that all records share go on a line above, to keep the table narrow.
fn write_table(f: &mut Formatter, records: &[&Record], measures: Vec<Vec<String>>) -> fmt::Result {
    let is_shared = |column: &Vec<String>| column[1..].iter().all(|cell| *cell == column[1]);
    let (shared, keys): (Vec<_>, Vec<_>) = cells(&KEYS, records).into_iter().partition(is_shared);
    let shared = Vec::from_iter(shared.iter().map(|column| column[..2].join(" ")));
    writeln!(f, "\n{}", shared.join(", "))?;
    let mut lines = vec![String::new(); records.len() + 1];
    for (place, column) in keys.iter().chain(&measures).enumerate() {
        let width = column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        for (line, cell) in lines.iter_mut().zip(column) {
            let padding = " ".repeat(width - cell.chars().count());
            line.extend(
                if place < keys.len() { [cell, &padding] } else { [&padding, cell] }
                    .map(String::as_str),
            );
            line.push_str("  ");
        }
    }
    lines.iter().try_for_each(|line| writeln!(f, "{}", line.trim_end()))
}

/// Names come from files, and must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

fn optional<T>(value: Option<T>, show: fn(T) -> String) -> String {
    value.map(show).unwrap_or_default()
}

fn team(threads: usize) -> String {
    format!("{threads} thread{}", if threads == 1 { "" } else { "s" })
}

/// With at least three significant digits.
pub(crate) fn figure(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    if value < 1e9 { format!("{value:.decimals$}") } else { format!("{value:.2e}") }
}

fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", figure(seconds / size))
}

fn percentage(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn ratio(ratio: f64) -> String {
    format!("{}x", figure(ratio))
}
