//! `backedge info`.

use std::io::Write;

use anyhow::Result;

use crate::{Data, print_json};

const CLASSES_SHOWN: usize = 12;

pub fn run(data: &Data, json: bool, out: &mut dyn Write) -> Result<()> {
    let summary = data.load()?.summary();
    if json {
        return Ok(print_json(&summary, out)?);
    }
    let direction = if summary.undirected { "undirected: each counts twice" } else { "directed" };
    let weighted = if summary.weighted { ", weighted" } else { "" };
    let spread = |[least, median, most]: [usize; 3]| format!("{least} to {most}, median {median}");
    let mut sizes: Vec<_> = (summary.class_sizes.iter().take(CLASSES_SHOWN))
        .map(|(label, size)| format!("{label}: {size}"))
        .collect();
    sizes.extend((summary.classes > CLASSES_SHOWN).then(|| "...".to_owned()));
    let lines = [
        ("nodes", format!("{} ({} isolated)", summary.nodes, summary.isolated_nodes)),
        ("edges", format!("{} ({direction}{weighted})", summary.edges)),
        ("in-degree", spread(summary.in_degree)),
        ("out-degree", spread(summary.out_degree)),
        (
            "components",
            format!("{} (the largest has {} nodes)", summary.components, summary.largest_component),
        ),
        ("self-loops", summary.self_loops.to_string()),
        ("duplicates", summary.duplicate_edges.to_string()),
        (
            "features",
            format!("{} ({:.1}% non-zero)", summary.features, 100.0 * summary.feature_density),
        ),
        ("classes", format!("{} ({} nodes unlabelled)", summary.classes, summary.unlabelled_nodes)),
        ("class sizes", if sizes.is_empty() { "none".to_owned() } else { sizes.join(", ") }),
        (
            "split",
            match summary.split {
                [0, 0, 0] => "none".to_owned(),
                [train, val, test] => format!("{train} training, {val} validation, {test} test"),
            },
        ),
    ];
    for (name, value) in lines {
        writeln!(out, "{name:12} {value}")?;
    }
    Ok(())
}
