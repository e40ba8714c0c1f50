//! A run's rates against their operations for each byte, under the ceilings.

use anyhow::Result;
use backedge::bench::{Record, Run};

use crate::page::axis::Axis;
use crate::page::chart::{Chart, PALETTE, SHAPES, Series, Shape};
use crate::page::{rounded, shortened};

/// As many as look different.
const MOST_SERIES: usize = SHAPES.len() * PALETTE.len();

/// What sets series apart. If they are too many, the last of these are given up first.
const TRAITS: [fn(&Record) -> String; 8] = [
    |record| record.kernel.clone(),
    |record| shortened(&record.implementation),
    |record| record.dtype.clone(),
    |record| record.instruction_set.clone(),
    threads,
    |record| record.cache.name().to_owned(),
    |record| record.heads.map(|heads| format!("heads {heads}")).unwrap_or_default(),
    |record| shortened(&record.input),
];

pub fn draw(run: &Run) -> Result<String> {
    let records = &run.records;
    let ridge = |record: &Record| record.peak_gflops / record.peak_gb_per_second;
    let intensities = records.iter().flat_map(|record| [record.intensity(), ridge(record)]);
    let x = Axis::in_decades("Operations for each byte", intensities);
    let rates = records.iter().flat_map(|record| [record.gflops, record.peak_gflops]);
    let y = Axis::in_decades("GFLOP/s", rates);

    let roofs = groups(records, |record| {
        format!("{}, {}, {}", record.dtype, record.instruction_set, threads(record))
    });
    let roofs = roofs.iter().zip(PALETTE.iter().cycle()).map(|((name, members), &colour)| {
        let Record { peak_gflops: peak, peak_gb_per_second: bandwidth, .. } = *members[0];
        // It starts at whichever edge it meets.
        let start = (x.low.max(y.low / bandwidth), y.low.max(x.low * bandwidth));
        let [flops, bytes] = [peak, bandwidth].map(|rate| rounded(rate, 3));
        let name = format!("Roof for {name}: {flops} GFLOP/s, {bytes} GB/s");
        Series::new(
            &name,
            Shape::Line,
            colour,
            vec![start, (peak / bandwidth, peak), (x.high, peak)],
        )
    });
    let point = |record: &Record| (record.intensity(), record.gflops);
    let dots = series(records).into_iter().enumerate().map(|(index, (name, members))| {
        let (shape, colour) = (SHAPES[index % SHAPES.len()], PALETTE[index % PALETTE.len()]);
        Series::new(&name, shape, colour, members.into_iter().map(point).collect())
    });
    let series = roofs.chain(dots).collect();

    let label = |record: &Record| Some((point(record), record.width?.to_string()));
    let widths = Vec::from_iter(records.iter().filter_map(label));
    let explanation = if widths.is_empty() { "" } else { "; numbers are widths" };
    let title = format!("Roofline on {}{explanation}", shortened(&run.cpu));
    Chart { x, y, series }.standalone(&title, &widths)
}

fn threads(record: &Record) -> String {
    format!("{} thread{}", record.threads, if record.threads == 1 { "" } else { "s" })
}

/// Each is named by its kernel, and by the traits that vary.
fn series(records: &[Record]) -> Vec<(String, Vec<&Record>)> {
    let [kernel, others @ ..] = TRAITS;
    let varying =
        others.into_iter().filter(|of| records.iter().any(|record| of(record) != of(&records[0])));
    let mut traits = Vec::from_iter([kernel].into_iter().chain(varying));
    loop {
        let name = |record: &Record| Vec::from_iter(traits.iter().map(|of| of(record))).join(", ");
        let series = groups(records, name);
        if series.len() <= MOST_SERIES {
            return series;
        }
        traits.pop();
        if traits.is_empty() {
            return groups(records, |_| "all kernels".to_owned());
        }
    }
}

/// In the order of their first members.
fn groups(records: &[Record], name: impl Fn(&Record) -> String) -> Vec<(String, Vec<&Record>)> {
    let mut groups: Vec<(String, Vec<&Record>)> = Vec::new();
    for record in records {
        let name = name(record);
        match groups.iter_mut().find(|(known, _)| *known == name) {
            Some((_, members)) => members.push(record),
            None => groups.push((name, vec![record])),
        }
    }
    groups
}
