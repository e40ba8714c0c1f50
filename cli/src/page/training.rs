//! Curves by epoch and by layer.

use anyhow::Result;
use maud::{Html, html};

use super::axis::Axis;
use super::chart::{Chart, PALETTE, Point, Series, Shape};
use super::{Page, grouped, rounded};

/// The losses, and the metric on validation.
pub fn curves(page: &Page) -> Result<Html> {
    let training = |values| Series::new("training", Shape::Line, PALETTE[0], numbered(values));
    let validation =
        |values| Series::new("validation", Shape::BoldLine, PALETTE[3], numbered(values));
    let at_selected = |values: &[f64]| {
        values.get(page.selected_epoch.checked_sub(1)?).map(|&value| rounded(value, 4))
    };
    let figure = |title: &str, y: Axis, mut series: Vec<Series>, values: [Option<String>; 2]| {
        series.retain(|series| !series.points.is_empty());
        let (epochs, selected) = (page.loss.len(), page.selected_epoch as f64);
        let x = Axis::whole("epoch", [1.0, epochs as f64]);
        series.push(Series::guide("kept epoch", (selected, y.low), (selected, y.high)));
        let values = values.into_iter().zip(["in training", "on validation"]);
        let values = values.filter_map(|(value, part)| Some(format!("{} {part}", value?)));
        let caption = format!(
            "Epoch {} of {} was kept: {}.",
            grouped(page.selected_epoch),
            grouped(epochs),
            Vec::from_iter(values).join(", ")
        );
        Chart { x, y, series }.figure(title, &caption)
    };
    Ok(html! {
        @if !page.loss.is_empty() {
            (figure(
                "Loss",
                Axis::of_magnitudes("loss", page.loss.iter().chain(&page.val_loss).copied()),
                vec![validation(&page.val_loss), training(&page.loss)],
                [at_selected(&page.loss), at_selected(&page.val_loss)],
            )?)
        }
        @if !page.val_metric.is_empty() {
            (figure(
                &format!("Validation {}", page.metric),
                Axis::over(&page.metric, page.val_metric.iter().copied()),
                vec![validation(&page.val_metric)],
                [None, at_selected(&page.val_metric)],
            )?)
        }
    })
}

pub fn smoothing(distances: &[f64]) -> Result<Html> {
    if distances.is_empty() {
        return Ok(html! {});
    }
    let chart = Chart {
        x: Axis::whole("layer", [0.5, distances.len() as f64 + 0.5]),
        y: Axis::over("mean average distance", distances.iter().copied().chain([0.0])),
        series: vec![Series::new("", Shape::Bar(0.7), PALETTE[0], numbered(distances))],
    };
    let caption = format!(
        "The mean cosine distance between nodes after each layer, {} after the last. Near 0, \
         the nodes have become alike: try fewer layers, or skip connections.",
        rounded(distances[distances.len() - 1], 3)
    );
    chart.figure("Smoothing by layer", &caption)
}

fn numbered(values: &[f64]) -> Vec<Point> {
    (1..).map(f64::from).zip(values.iter().copied()).collect()
}
