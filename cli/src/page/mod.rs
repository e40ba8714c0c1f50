//! The page that `train --report` writes: one HTML file, with no script and no outside resource.
//!
//! Its size is bounded by the number of classes: curves are thinned, and points are sampled.

pub mod axis;
pub mod chart;
mod classes;
mod embeddings;
mod projection;
mod quantities;
mod scores;
#[cfg(test)]
mod tests;
mod training;

use anyhow::Result;
use backedge::autograd::{Rng, Tensor};
use maud::{DOCTYPE, Html, html};

/// More than this many dots only hide each other.
const MOST_DOTS: usize = 1500;
const LONGEST_NAME: usize = 60;

/// What is shown of one run. Parts without data are left out.
pub struct Page<'a> {
    pub title: String,
    /// The data, settings and results, as printed.
    pub facts: Vec<(String, String)>,
    pub notes: &'a [String],
    /// For each epoch.
    pub loss: Vec<f64>,
    /// Empty without validation.
    pub val_loss: Vec<f64>,
    pub val_metric: Vec<f64>,
    /// The name of `val_metric`.
    pub metric: String,
    /// Counted from 1.
    pub selected_epoch: usize,
    /// Each under its heading.
    pub outcomes: Vec<(String, Outcome)>,
    pub embeddings: Option<Embeddings>,
    /// The mean average distance after each layer.
    pub smoothing: Vec<f64>,
}

/// The model's answers, and the right ones.
pub enum Outcome {
    /// Positions in `names`.
    Classes {
        names: Vec<String>,
        predicted: Vec<usize>,
        actual: Vec<usize>,
    },
    /// For links and flags. Only the order of the scores matters.
    Scores {
        scores: Vec<f64>,
        is_positive: Vec<bool>,
    },
    Quantities {
        predicted: Vec<f64>,
        actual: Vec<f64>,
    },
}

pub struct Embeddings {
    /// A row for each item, on the CPU.
    pub values: Tensor,
    pub colours: Colours,
}

/// What sets the items apart in the plot of their embeddings.
pub enum Colours {
    /// Positions in `names`, or -1 for an item without a class.
    Classes {
        names: Vec<String>,
        of_item: Vec<i64>,
    },
    /// NaN for an item without one.
    Quantity(Vec<f64>),
    None,
}

impl Page<'_> {
    pub fn render(&self) -> Result<String> {
        let page = html! {
            (DOCTYPE)
            html lang="en-GB" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy"
                        content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (Html::from_already_escaped_const(include_str!("style.css"))) }
                }
                body {
                    header {
                        p { "Training report · Backedge " (env!("CARGO_PKG_VERSION")) }
                        h1 { (self.title) }
                    }
                    (self.summary())
                    (section("Training", training::curves(self)?))
                    @for (heading, outcome) in &self.outcomes {
                        (section(heading, outcome.figures()?))
                    }
                    (section("Inside the model", self.insides()?))
                }
            }
        };
        Ok(page.into_string())
    }

    fn summary(&self) -> Html {
        html! {
            dl { @for (name, value) in &self.facts { div { dt { (name) } dd { (value) } } } }
            @if !self.notes.is_empty() {
                aside { h3 { "Notes" } ul { @for note in self.notes { li { (note) } } } }
            }
        }
    }

    fn insides(&self) -> Result<Html> {
        Ok(html! {
            @if let Some(embeddings) = &self.embeddings { (embeddings.figure()?) }
            (training::smoothing(&self.smoothing)?)
        })
    }
}

impl Outcome {
    fn figures(&self) -> Result<Html> {
        match self {
            Self::Classes { names, predicted, actual } => {
                Ok(classes::figures(names, predicted, actual))
            }
            Self::Scores { scores, is_positive } => scores::figures(scores, is_positive),
            Self::Quantities { predicted, actual } => quantities::figures(predicted, actual),
        }
    }
}

fn section(heading: &str, figures: Html) -> Html {
    let has_figures = !figures.clone().into_string().is_empty();
    html! { @if has_figures { section { h2 { (heading) } div.figures { (figures) } } } }
}

/// The items to draw as dots, in random order so that no class always lies on top.
fn sample(items: usize) -> Vec<usize> {
    let chosen = Tensor::randperm(items, &mut Rng::new(0)).narrow(0, 0, items.min(MOST_DOTS));
    chosen.to_vec::<i64>().into_iter().map(|item| item as usize).collect()
}

/// Says how many of the items [`sample`] takes.
fn sample_size(items: usize) -> String {
    match items > MOST_DOTS {
        true => format!("A random {} of {} items", grouped(MOST_DOTS), grouped(items)),
        false => format!("All {} items", grouped(items)),
    }
}

/// The positions of the `most` largest counts, in their own order.
fn largest(counts: &[usize], most: usize) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..counts.len());
    positions.sort_by_key(|&position| std::cmp::Reverse(counts[position]));
    positions.truncate(most);
    positions.sort_unstable();
    positions
}

/// With commas between the thousands.
fn grouped(count: usize) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}

/// To so many significant digits, and with an exponent if that is much shorter.
pub fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let (plain, scientific) = (value.to_string(), format!("{value:e}"));
    if plain.len() > scientific.len() + 3 { scientific } else { plain }
}

/// A long name without its middle, since names often differ only at one end.
pub fn shortened(name: &str) -> String {
    let letters = Vec::from_iter(name.chars());
    if letters.len() <= LONGEST_NAME {
        return name.to_owned();
    }
    let (start, end) = (&letters[..LONGEST_NAME / 2], &letters[letters.len() - LONGEST_NAME / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}
