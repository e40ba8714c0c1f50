//! How near a regression comes.

use anyhow::Result;
use maud::{Html, html};

use super::axis::{Axis, extent, is_drawable};
use super::chart::{Chart, PALETTE, Point, Series, Shape};
use super::{rounded, sample, sample_size};

const MOST_BARS: usize = 40;

pub fn figures(predicted: &[f64], actual: &[f64]) -> Result<Html> {
    let pairs = actual.iter().copied().zip(predicted.iter().copied());
    let pairs = Vec::from_iter(pairs.filter(|&(x, y)| is_drawable(x) && is_drawable(y)));
    Ok(html! { @if !pairs.is_empty() { (scatter(&pairs)?) (errors(&pairs)?) } })
}

fn scatter(pairs: &[Point]) -> Result<Html> {
    let dots = Vec::from_iter(sample(pairs.len()).into_iter().map(|item| pairs[item]));
    let axis = |name| Axis::over(name, dots.iter().flat_map(|&(x, y)| [x, y]));
    let (x, y) = (axis("actual"), axis("predicted"));
    let exact = Series::guide("exact", (x.low, y.low), (x.high, y.high));
    let series = vec![exact, Series::new("", Shape::Circle, PALETTE[0], dots)];
    let caption = format!("{}. Those above the line are overestimated.", sample_size(pairs.len()));
    Chart { x, y, series }.figure("Predicted against actual", &caption)
}

fn errors(pairs: &[Point]) -> Result<Html> {
    let errors = Vec::from_iter(pairs.iter().map(|(actual, predicted)| predicted - actual));
    let (low, high) = extent(errors.iter().copied());
    let x = Axis::over("predicted − actual", [low, high, 0.0]);
    let mut counts = vec![0.0; errors.len().isqrt().clamp(10, MOST_BARS)];
    let (bars, last) = (counts.len() as f64, counts.len() - 1);
    for &error in &errors {
        counts[last.min((x.fraction(error) * bars) as usize)] += 1.0;
    }
    let width = (x.high - x.low) / bars;
    let y = Axis::whole("items", counts.iter().copied().chain([0.0]));
    let centres = (0..).map(|bar| x.low + (f64::from(bar) + 0.5) * width);
    let series = vec![
        Series::new("", Shape::Bar(width), PALETTE[0], centres.zip(counts).collect()),
        Series::guide("exact", (0.0, y.low), (0.0, y.high)),
    ];
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    let [low, high, mean] = [low, high, mean].map(|value| rounded(value, 3));
    let caption = format!("The errors run from {low} to {high}, and their mean is {mean}.");
    Chart { x, y, series }.figure("Errors", &caption)
}
