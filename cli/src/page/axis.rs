//! An axis that covers its data, whatever that is, with ticks at round numbers.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use super::rounded;

/// Positive values that span more than this ratio get a logarithmic axis.
const WIDEST_LINEAR_RATIO: f64 = 200.0;

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Linear,
    /// With ticks at whole numbers only.
    Whole,
    Logarithmic,
}

#[derive(Clone)]
pub struct Axis {
    pub name: String,
    pub low: f64,
    pub high: f64,
    scale: Scale,
}

/// Finite, and far enough from overflow to compute with.
pub fn is_drawable(value: f64) -> bool {
    value.abs() < 1e100
}

/// The least and the greatest of the values that can be drawn.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let ends = values.into_iter().filter(|&value| is_drawable(value)).map(|value| (value, value));
    ends.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or((0.0, 1.0))
}

impl Axis {
    /// Over the values, with a margin.
    pub fn over(name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        let size = low.abs().max(high.abs());
        let is_flat = high - low <= 1e-5 * size + 1e-12;
        let margin = if is_flat { (0.1 * size).max(0.01) } else { 0.03 * (high - low) };
        Self { name: name.to_owned(), low: low - margin, high: high + margin, scale: Scale::Linear }
    }

    /// Over values that are counts.
    pub fn whole(name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self { scale: Scale::Whole, ..Self::over(name, values) }
    }

    /// Logarithmic if a few large values would flatten the rest.
    pub fn of_magnitudes(name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        match extent(values) {
            (low, high) if low > 1e-100 && high > WIDEST_LINEAR_RATIO * low => Self {
                name: format!("{name} (log scale)"),
                low: low / 1.2,
                high: high * 1.2,
                scale: Scale::Logarithmic,
            },
            (low, high) => Self::over(name, [low, high]),
        }
    }

    /// Logarithmic, between the powers of ten around the values, which must be positive.
    pub fn in_decades(name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values.into_iter().map(f64::log10));
        // The margins keep dots off the edges, and the last ticks inside them.
        let [low, high] = [(low - 0.05).floor() - 0.01, (high + 0.05).ceil() + 0.01];
        let [low, high] = [low, high].map(|power| 10f64.powf(power));
        Self { name: name.to_owned(), low, high, scale: Scale::Logarithmic }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn fraction(&self, value: f64) -> f64 {
        let [low, value, high] = [self.low, value, self.high]
            .map(|value| if self.scale == Scale::Logarithmic { value.log10() } else { value });
        (value - low) / (high - low)
    }

    pub fn covers(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (self.fraction(value) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let round = |range| RangedCoordf64::from(range).key_points(hint.max_num_points());
        let whole =
            |range| round(range).into_iter().filter(|tick| (tick - tick.round()).abs() < 1e-6);
        match self.scale {
            Scale::Linear => round(self.range()),
            Scale::Whole => whole(self.range()).map(f64::round).collect(),
            Scale::Logarithmic => {
                whole(self.low.log10()..self.high.log10()).map(|power| 10f64.powf(power)).collect()
            }
        }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &tick: &f64) -> String {
        // Steps of a tenth can miss 0 by a rounding error.
        let is_zero =
            self.scale != Scale::Logarithmic && tick.abs() < 1e-9 * (self.high - self.low);
        rounded(if is_zero { 0.0 } else { tick }, 8)
    }
}
