//! One column of a table, and what kind of thing it holds.

use foldhash::HashMap;

use super::{Cell, Texts};

/// The last words of names under which whole numbers stand for things, and not for amounts.
const CODE_WORDS: [&str; 6] = ["id", "code", "zip", "zipcode", "postcode", "key"];

/// A named column of a [`Table`](super::Table).
#[derive(Clone, Debug)]
pub struct Column {
    name: String,
    values: Values,
}

#[derive(Clone, Debug)]
enum Values {
    Numbers(Vec<f64>),
    Codes(Vec<f64>),
    Texts(Texts),
}

/// What a column holds. Any of them may have missing cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Numbers,
    Flags,
    Dates,
    Categories,
    /// Several categories to a cell, with `|` between them.
    Tags,
    /// Or free text: few values occur twice.
    Identifiers,
    /// Numbers, but for a few cells, of which the first is in this row.
    Spoilt(usize),
}

impl Column {
    /// Amounts, with NaN where one is missing.
    pub fn numbers(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), values: Values::Numbers(values) }
    }

    /// Numbers that stand for categories, with NaN where one is missing.
    pub fn codes(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), values: Values::Codes(values) }
    }

    /// Cells as a file has them: numbers, `true` and `false`, ISO dates or any text. An empty cell
    /// or `NA` is missing.
    pub fn texts(name: impl Into<String>, cells: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut texts = Texts::default();
        cells.into_iter().for_each(|cell| texts.push(cell.as_ref().trim_ascii()));
        Self::parse(name.into(), &texts)
    }

    pub(crate) fn parse(name: String, texts: &Texts) -> Self {
        let number = |text| match Cell::parse(text) {
            Cell::Text(_) => None,
            cell => Some(cell.number().unwrap_or(f64::NAN)),
        };
        let Some(numbers) = texts.iter().map(number).collect::<Option<Vec<_>>>() else {
            return Self { name, values: Values::Texts(texts.clone()) };
        };
        let are_codes = (names_codes(&name) || texts.iter().any(is_padded))
            && numbers.iter().all(|number| number.is_nan() || number.fract() == 0.0);
        if are_codes { Self::codes(name, numbers) } else { Self::numbers(name, numbers) }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of cells.
    pub fn rows(&self) -> usize {
        match &self.values {
            Values::Numbers(values) | Values::Codes(values) => values.len(),
            Values::Texts(texts) => texts.len(),
        }
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize) -> Cell<'_> {
        match &self.values {
            Values::Numbers(values) | Values::Codes(values) => Cell::of_number(values[row]),
            Values::Texts(texts) => Cell::parse(texts.get(row)),
        }
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        (0..self.rows()).map(|row| self.cell(row))
    }

    /// The cells in `rows`, and a missing one for each `None`.
    pub(crate) fn gather(&self, rows: impl Iterator<Item = Option<u32>>) -> Self {
        let number =
            |values: &[f64], row: Option<u32>| row.map_or(f64::NAN, |row| values[row as usize]);
        let values = match &self.values {
            Values::Numbers(all) => Values::Numbers(rows.map(|row| number(all, row)).collect()),
            Values::Codes(all) => Values::Codes(rows.map(|row| number(all, row)).collect()),
            Values::Texts(all) => {
                Values::Texts(rows.map(|row| row.map_or("", |row| all.get(row as usize))).collect())
            }
        };
        Self { name: self.name.clone(), values }
    }

    pub(crate) fn kind(&self) -> Kind {
        let filled = || self.cells().filter(|&cell| cell != Cell::Missing);
        let is_text = match self.values {
            Values::Numbers(_) => return Kind::Numbers,
            Values::Codes(_) => false,
            Values::Texts(_) if filled().all(|cell| cell.number().is_some()) => {
                return Kind::Numbers;
            }
            Values::Texts(_) if filled().all(|cell| cell.flag().is_some()) => return Kind::Flags,
            Values::Texts(_) if filled().all(|cell| cell.date().is_some()) => return Kind::Dates,
            Values::Texts(_) => true,
        };
        let lists = filled().filter(|cell| matches!(cell, Cell::Text(text) if text.contains('|')));
        if 10 * lists.count() > filled().count()
            && !rarely_repeat(&counted(filled().flat_map(Cell::tags)))
        {
            return Kind::Tags;
        }
        let counts = counted(filled());
        let (cells, rarely_repeats) = (filled().count(), rarely_repeat(&counts));
        let numbers = || counts.iter().filter_map(|&(cell, count)| Some((cell.number()?, count)));
        let are_amounts = rarely_repeats
            || numbers().count() > 20
            || numbers().any(|(number, _)| number.fract() != 0.0);
        let are_most = 5 * numbers().map(|(_, count)| count).sum::<usize>() >= 4 * cells;
        if is_text
            && are_amounts
            && are_most
            && !names_codes(&self.name)
            && let Some(row) = self.cells().position(|cell| matches!(cell, Cell::Text(_)))
        {
            return Kind::Spoilt(row);
        }
        if rarely_repeats { Kind::Identifiers } else { Kind::Categories }
    }

    /// Why a column is [`Kind::Spoilt`], and the remedy.
    pub(crate) fn spoilt_by(&self, row: usize) -> String {
        format!(
            "the column `{}` has numbers, but also `{:.60}`; correct or empty that cell, or \
             ignore the column",
            self.name,
            self.cell(row)
        )
    }
}

/// Each distinct cell and how often it occurs, in no fixed order.
pub(crate) fn counted<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Vec<(Cell<'a>, usize)> {
    let mut counts = HashMap::default();
    cells.for_each(|cell| counts.entry(cell.key()).or_insert((cell, 0)).1 += 1);
    counts.into_values().collect()
}

fn rarely_repeat(counts: &[(Cell, usize)]) -> bool {
    let (distinct, cells) = (counts.len(), counts.iter().map(|(_, count)| count).sum::<usize>());
    (cells >= 5 && 10 * distinct > 9 * cells) || (cells >= 100 && 2 * distinct > cells)
}

/// Whether a number has a leading zero, as codes have.
pub(crate) fn is_padded(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// Whether a name is like `id`, `city_id`, `cityId` or `zip code`, and not like `paid`.
pub(crate) fn names_codes(name: &str) -> bool {
    let word = name.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_hump =
        |&[before, here]: &[u8; 2]| before.is_ascii_lowercase() && here.is_ascii_uppercase();
    let start = word.as_bytes().array_windows().rposition(is_hump).map_or(0, |before| before + 1);
    CODE_WORDS.iter().any(|code| word[start..].eq_ignore_ascii_case(code))
}
