//! What a single cell of a table means.

use std::fmt::{self, Display};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::numbers::flip_if_negative;

/// What spreadsheets, databases and data frames write for a missing value.
pub(crate) const MISSING: [&str; 10] =
    ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "?"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Missing,
    /// Finite, and never -0.
    Number(f64),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Self {
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Self::of_number(number),
            _ if text.is_empty() || MISSING.contains(&text) => Self::Missing,
            _ => Self::Text(text),
        }
    }

    #[inline]
    pub fn of_number(number: f64) -> Self {
        if number.is_nan() { Self::Missing } else { Self::Number(number + 0.0) }
    }

    #[inline]
    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// 1 for true or yes, and 0 for false or no.
    pub fn flag(self) -> Option<f64> {
        let Self::Text(text) = self else {
            return self.number().filter(|&number| number == 0.0 || number == 1.0);
        };
        let is_among = |words: [&str; 2]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
        let is_true = is_among(["true", "yes"]);
        (is_true || is_among(["false", "no"])).then_some(is_true.into())
    }

    /// The seconds from 1970 to an ISO 8601 date or time, which is in UTC unless it has an offset.
    pub fn date(self) -> Option<f64> {
        let Self::Text(text) = self else { return None };
        let in_utc = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        Some(text.parse::<Timestamp>().ok().or_else(in_utc)?.as_duration().as_secs_f64())
    }

    /// The distinct parts of a text such as `Comedy|Drama`; any other cell itself.
    pub fn tags(self) -> Vec<Self> {
        let mut tags = match self {
            Self::Text(text) => text.split('|').map(|tag| Self::parse(tag.trim_ascii())).collect(),
            _ => vec![self],
        };
        tags.retain(|&tag| tag != Self::Missing);
        tags.sort_unstable_by_key(|tag| tag.key());
        tags.dedup();
        tags
    }

    /// What equal cells share, in the order of missing, numbers and texts.
    pub fn key(self) -> Key<'a> {
        match self {
            Self::Missing => Key::Missing,
            Self::Number(number) => Key::Number(flip_if_negative(number.to_bits().cast_signed())),
            Self::Text(text) => Key::Text(text),
        }
    }
}

/// A [`Cell`] that can be hashed and sorted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key<'a> {
    Missing,
    Number(i64),
    Text(&'a str),
}

impl Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => Ok(()),
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => text.fmt(f),
        }
    }
}
