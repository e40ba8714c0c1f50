//! The confusion matrix, and the figures for each class.

use std::collections::BTreeMap;

use backedge::nn::metrics::ConfusionMatrix;
use maud::{Html, html};

use super::{grouped, largest, shortened};

/// The most classes that fit across a page.
const MOST_SHOWN: usize = 20;
/// The most that fit across half of one.
const MOST_IN_HALF: usize = 8;
const MISTAKES_SHOWN: usize = 10;

pub fn figures(names: &[String], predicted: &[usize], actual: &[usize]) -> Html {
    let counts = ConfusionMatrix::new(predicted, actual, names.len());
    let sizes = Vec::from_iter((0..names.len()).map(|class| counts.support(class)));
    let names = Vec::from_iter(names.iter().map(|name| shortened(name)));
    let classes = Classes { names: &names, predicted, actual, shown: largest(&sizes, MOST_SHOWN) };
    html! {
        @if !actual.is_empty() {
            (classes.matrix())
            (classes.table(&counts))
            @if classes.shown.len() < names.len() { (classes.mistakes()) }
        }
    }
}

struct Classes<'a> {
    names: &'a [String],
    predicted: &'a [usize],
    actual: &'a [usize],
    /// Those with a row and a column of their own.
    shown: Vec<usize>,
}

impl Classes<'_> {
    fn matrix(&self) -> Html {
        let has_rest = self.shown.len() < self.names.len();
        let size = self.shown.len() + usize::from(has_rest);
        let place = |class| self.shown.binary_search(class).unwrap_or(self.shown.len());
        let [predicted, actual] =
            [self.predicted, self.actual].map(|all| Vec::from_iter(all.iter().map(place)));
        let rows = ConfusionMatrix::new(&predicted, &actual, size).counts();
        let key = |place| if place < self.shown.len() { letter(place) } else { '…' };
        let name = |place: usize| self.shown.get(place).map_or("the rest", |&at| &self.names[at]);
        html! {
            figure.wide[size > MOST_IN_HALF] {
                h3 { "Confusion matrix" }
                div.scroll { table.matrix {
                    thead { tr {
                        td.corner {}
                        @for at in 0..size { th scope="col" title=(name(at)) { (key(at)) } }
                    } }
                    tbody { @for (row, counts) in rows.iter().enumerate() { tr {
                        th scope="row" title=(name(row)) { small { (key(row)) } (name(row)) }
                        @let total = counts.iter().sum();
                        @for (column, &count) in counts.iter().enumerate() {
                            (cell(count, total, row == column && row < self.shown.len()))
                        }
                    } } }
                } }
                figcaption {
                    "Rows are actual classes and columns predicted ones. The shade is the share of \
                     the row."
                    @if size > MOST_IN_HALF { span.phone { " Scroll sideways for more." } }
                    @if has_rest {
                        " These are the " (MOST_SHOWN) " largest of " (grouped(self.names.len()))
                        " classes."
                    }
                }
            }
        }
    }

    fn table(&self, counts: &ConfusionMatrix) -> Html {
        let rest =
            Vec::from_iter((0..self.names.len()).filter(|class| !self.shown.contains(class)));
        let scores = |class| [counts.precision(class), counts.recall(class), counts.f1(class)];
        let rows = |classes: &[usize]| {
            html! {
                thead { tr {
                    @for heading in ["class", "precision", "recall", "F1", "support"] {
                        th scope="col" { (heading) }
                    }
                } }
                tbody { @for &class in classes {
                    @let key = self.shown.binary_search(&class).map(letter);
                    @let key = html! { @if let Ok(key) = key { small { (key) } } };
                    (row(html! { (key) (self.names[class]) }, scores(class), counts.support(class)))
                } }
            }
        };
        html! {
            figure.wide[self.shown.len() > MOST_IN_HALF].long[!rest.is_empty()] {
                h3 { "By class" }
                table.list.classes { (rows(&self.shown)) }
                @if !rest.is_empty() {
                    details {
                        summary { "Smaller classes (" (grouped(rest.len())) ")" }
                        table.list.classes { (rows(&rest)) }
                    }
                }
                figcaption {
                    "The accuracy is " (format!("{:.3}", counts.accuracy())) " on "
                    (grouped(self.actual.len())) " items, and the mean F1 of the classes "
                    "that occur is " (format!("{:.3}.", counts.macro_f1()))
                    " Support is the size of a class."
                }
            }
        }
    }

    /// What a matrix of only the largest classes may hide.
    fn mistakes(&self) -> Html {
        let mut counts = BTreeMap::new();
        for pair in self.actual.iter().zip(self.predicted).filter(|pair| pair.0 != pair.1) {
            *counts.entry(pair).or_insert(0) += 1;
        }
        let mut mistakes = Vec::from_iter(counts);
        mistakes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        mistakes.truncate(MISTAKES_SHOWN);
        html! {
            @if !mistakes.is_empty() { figure.wide {
                h3 { "Commonest mistakes" }
                table.list {
                    thead { tr { th { "actual" } th.name { "predicted" } th { "items" } } }
                    tbody { @for ((&actual, &predicted), count) in mistakes {
                        tr {
                            td.name { (self.names[actual]) }
                            td.name { (self.names[predicted]) }
                            td { (grouped(count)) }
                        }
                    } }
                }
            } }
        }
    }
}

fn cell(count: usize, total: usize, is_right: bool) -> Html {
    if count == 0 {
        return html! { td {} };
    }
    // The root keeps small shares visible.
    let shade = 5.0 + 95.0 * (count as f64 / total as f64).sqrt();
    let style = format!("--share:{shade:.0}%");
    let short = match count {
        ..10_000 => count.to_string(),
        10_000..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    };
    html! { td.dark[shade > 70.0].right[is_right] style=(style) { (short) } }
}

/// What heads a column of the matrix. A number could be taken for a name.
fn letter(place: usize) -> char {
    char::from(b'A' + place as u8)
}

fn row(name: Html, [precision, recall, f1]: [f64; 3], support: usize) -> Html {
    let text = |score: f64| format!("{score:.3}");
    html! {
        tr {
            th scope="row" { (name) }
            td { (text(precision)) }
            td { (text(recall)) }
            td.bar style=(format!("--share:{:.0}%", 100.0 * f1)) { (text(f1)) }
            td { (grouped(support)) }
        }
    }
}
