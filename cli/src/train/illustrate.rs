//! Filling the page of `--report`.

use std::path::Path;

use anyhow::Result;
use backedge::graph::{Epoch, Inspection, Output, Targets};
use backedge::prelude::*;

use super::report::Report;
use crate::page::{Colours, Embeddings, Outcome, Page, shortened};

/// Each column of the labels has figures of its own, so more would make the page too long.
const MOST_COLUMNS: usize = 8;

/// Of the best run.
pub fn page<'a>(report: &Report, source: &Path, notes: &'a [String]) -> Result<Page<'a>> {
    let Report { problem, training, trained, .. } = *report;
    let (run, predictor) = (&trained.runs[trained.best], &trained.predictor);
    let inspection = training.inspect(problem, trained)?;
    let curve = |value: fn(&Epoch) -> Option<f64>| {
        run.history.iter().map(value).collect::<Option<_>>().unwrap_or_default()
    };
    let has_embeddings = training.architecture.layers > 1 || problem.task != Task::Node;
    let values = has_embeddings.then(|| predictor.embed(problem)).transpose()?;
    // Its folders are nobody else's business.
    let name = source.file_name().unwrap_or(source.as_os_str()).display();
    Ok(Page {
        title: format!("{} on the {}s of {name}", training.architecture.kind, problem.task),
        facts: report.facts(),
        notes,
        loss: curve(|epoch| Some(epoch.loss)),
        val_loss: curve(|epoch| epoch.val_loss),
        val_metric: curve(|epoch| epoch.val_metric),
        metric: training.metric.to_string(),
        selected_epoch: run.selected.number,
        outcomes: outcomes(predictor.output(), &inspection),
        embeddings: values.map(|values| Embeddings { values, colours: colours(problem) }),
        smoothing: inspection.smoothing,
    })
}

/// With their headings. Pooled, columns would be judged by how far apart their means are.
fn outcomes(output: &Output, inspection: &Inspection) -> Vec<(String, Outcome)> {
    let heading = format!("On the {} data", inspection.part);
    match output {
        Output::Quantities { names, .. } | Output::Flags { names } if names.len() > 1 => {
            let of_column = |(column, name): (usize, &String)| {
                let place = format!("column {} of {}", column + 1, names.len());
                let heading = format!("{heading}: {} ({place})", shortened(name));
                (heading, outcome(output, inspection, column))
            };
            names.iter().enumerate().take(MOST_COLUMNS).map(of_column).collect()
        }
        _ => vec![(heading, outcome(output, inspection, 0))],
    }
}

fn outcome(output: &Output, inspection: &Inspection, column: usize) -> Outcome {
    let Inspection { predictions, raw, labels, .. } = inspection;
    let labelled = |values: &Tensor| -> (Vec<f64>, Vec<f64>) {
        let [values, labels] = [values, labels].map(|x| x.narrow(1, column, 1).to_vec::<f64>());
        values.into_iter().zip(labels).filter(|(_, label)| !label.is_nan()).unzip()
    };
    match output {
        Output::Classes { names } => {
            let [predicted, actual] = [&raw.argmax(1), labels].map(|classes| {
                classes.to_vec::<u32>().into_iter().map(|class| class as usize).collect()
            });
            Outcome::Classes { names: names.clone(), predicted, actual }
        }
        Output::Quantities { .. } => {
            let (predicted, actual) = labelled(predictions);
            Outcome::Quantities { predicted, actual }
        }
        _ => {
            let (scores, labels) = labelled(raw);
            Outcome::Scores { scores, is_positive: labels.iter().map(|&it| it > 0.0).collect() }
        }
    }
}

fn colours(problem: &Problem) -> Colours {
    match (problem.targets.clone(), &problem.kinds) {
        (Some(Targets::Classes { names, of_item }), _) => Colours::Classes { names, of_item },
        (Some(Targets::Quantities { values, .. }), _) => {
            Colours::Quantity(values.get(1, 0).to_vec())
        }
        (None, Some(kinds)) => Colours::Classes {
            names: vec!["sources".into(), "targets".into()],
            of_item: kinds.iter().map(|&kind| kind.into()).collect(),
        },
        _ => Colours::None,
    }
}
