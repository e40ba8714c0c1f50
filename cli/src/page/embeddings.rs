//! The embeddings in two dimensions.

use anyhow::Result;
use backedge::autograd::{DType, Tensor};
use maud::{Html, html};
use plotters::style::RGBColor;

use super::axis::{Axis, extent};
use super::chart::{Chart, GREY, PALETTE, Point, SHAPES, Series, Shape};
use super::projection::{Component, principal_components};
use super::{Colours, Embeddings, largest, rounded, sample, sample_size, shortened};

/// From the colour map viridis, whose lightness rises steadily.
const RAMP: [RGBColor; 5] = [
    RGBColor(68, 1, 84),
    RGBColor(59, 82, 139),
    RGBColor(33, 145, 140),
    RGBColor(94, 201, 98),
    RGBColor(223, 205, 25),
];

/// An item, and where it is drawn.
type Dot = (usize, Point);

impl Embeddings {
    pub(super) fn figure(&self) -> Result<Html> {
        let items = self.values.size(0);
        if self.values.numel() == 0 {
            return Ok(html! {});
        }
        let (shown, rows) = self.finite_sample();
        if shown.is_empty() {
            return Ok(html! { p { "The embeddings are not finite." } });
        }
        let [first, second] = principal_components(&rows);
        let (x, y) = (axis("first", &first), axis("second", &second));
        let points = first.coordinates.into_iter().zip(second.coordinates);
        let mut dots = Vec::from_iter(shown.into_iter().zip(points));
        dots.retain(|&(_, (across, up))| x.covers(across) && y.covers(up));

        let mut caption = format!(
            "{}, projected from {} dimensions on the two principal components, \
             whose shares of the variance are in brackets.",
            sample_size(items),
            self.values.size(1)
        );
        match items.min(super::MOST_DOTS) - dots.len() {
            0 => {}
            1 => caption += " One lies off the chart.",
            outliers => caption += &format!(" {outliers} lie off the chart."),
        }
        let mut series = self.colours.series(&dots);
        series.retain(|series| !series.points.is_empty());
        Chart { x, y, series }.figure("Embeddings", &caption)
    }

    /// The items to draw, and their rows.
    fn finite_sample(&self) -> (Vec<usize>, Tensor) {
        let items = sample(self.values.size(0));
        let indices = Tensor::from_fn(&[items.len()], |at| items[at[0]] as i64);
        let rows = self.values.rows(&indices).cast(DType::F64);
        let finite = rows.isfinite().all(1).nonzero().flatten();
        let kept = finite.to_vec::<i64>().into_iter().map(|row| items[row as usize]);
        (kept.collect(), rows.rows(&finite))
    }
}

/// It leaves out the few, such as hubs, that lie so far off that the rest would be one blot.
fn axis(ordinal: &str, component: &Component) -> Axis {
    let mut values = component.coordinates.clone();
    values.sort_by(f64::total_cmp);
    let few = values.len() / 100;
    let (low, high) = (values[few], values[values.len() - 1 - few]);
    let near = low - (high - low) / 2.0..=high + (high - low) / 2.0;
    let name = format!("{ordinal} component ({:.0}%)", 100.0 * component.share);
    Axis::over(&name, values.into_iter().filter(|value| near.contains(value)))
}

impl Colours {
    fn series(&self, dots: &[Dot]) -> Vec<Series> {
        match self {
            Self::Classes { names, of_item } => by_class(names, of_item, dots),
            Self::Quantity(values) => by_quantity(values, dots),
            Self::None => vec![Series::new("", Shape::Circle, PALETTE[0], points(dots, |_| true))],
        }
    }
}

fn by_class(names: &[String], of_item: &[i64], dots: &[Dot]) -> Vec<Series> {
    let class_of = |item: usize| usize::try_from(of_item[item]).ok();
    let mut sizes = vec![0; names.len()];
    (0..of_item.len()).filter_map(class_of).for_each(|class| sizes[class] += 1);
    let named = largest(&sizes, PALETTE.len() * SHAPES.len());
    let styles = SHAPES.into_iter().cycle().zip(PALETTE.into_iter().cycle());
    let classes = named.iter().zip(styles).map(|(&class, (shape, colour))| {
        let members = points(dots, |item| class_of(item) == Some(class));
        Series::new(&shortened(&names[class]), shape, colour, members)
    });
    let others = points(dots, |item| class_of(item).is_some_and(|class| !named.contains(&class)));
    let others = Series::new("smaller classes", Shape::Square, GREY, others);
    classes.chain([others, unlabelled(points(dots, |item| class_of(item).is_none()))]).collect()
}

/// In bands of about equal numbers, which a skewed quantity fills as well as any other.
fn by_quantity(values: &[f64], dots: &[Dot]) -> Vec<Series> {
    let mut sorted = Vec::from_iter(dots.iter().map(|&(item, _)| values[item]));
    sorted.retain(|value| value.is_finite());
    sorted.sort_by(f64::total_cmp);
    let band_of =
        |value| RAMP.len() * sorted.partition_point(|&other| other < value) / sorted.len();
    let bands = RAMP.into_iter().enumerate().map(|(band, colour)| {
        let is_member = |value: f64| value.is_finite() && band_of(value) == band;
        let name = match extent(sorted.iter().copied().filter(|&value| is_member(value))) {
            (low, high) if low == high => rounded(low, 4),
            (low, high) => format!("{} to {}", rounded(low, 4), rounded(high, 4)),
        };
        Series::new(&name, Shape::Circle, colour, points(dots, |item| is_member(values[item])))
    });
    bands.chain([unlabelled(points(dots, |item| !values[item].is_finite()))]).collect()
}

fn unlabelled(points: Vec<Point>) -> Series {
    Series::new("no label", Shape::Circle, GREY, points)
}

fn points(dots: &[Dot], is_member: impl Fn(usize) -> bool) -> Vec<Point> {
    dots.iter().filter(|&&(item, _)| is_member(item)).map(|&(_, point)| point).collect()
}
