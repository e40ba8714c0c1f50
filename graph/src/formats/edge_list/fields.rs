//! What single fields mean.

use crate::dataset::MISSING;

/// Why a line is refused.
pub type Cause = String;

/// A field as a message shows it.
pub fn shown(field: &[u8]) -> String {
    const MOST: usize = 60;
    let more = if field.len() > MOST { "..." } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(&field[..field.len().min(MOST)]))
}

/// Whether a field has digits and reads as a number, with either decimal mark.
pub fn is_number(field: &str) -> bool {
    field.contains(|c: char| c.is_ascii_digit()) && field.replace(',', ".").parse::<f64>().is_ok()
}

/// Whether a number's comma could only be a decimal mark.
pub fn shows_decimal_comma(field: &str) -> bool {
    field.contains(',') && is_number(field) && !could_be_thousands(field, ',')
}

fn could_be_thousands(number: &str, mark: char) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    number.trim_start_matches(['-', '+']).split_once(mark).is_some_and(|(before, after)| {
        let fits = (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3;
        fits && is_digits(before) && is_digits(after)
    })
}

pub(super) fn weight(field: &[u8], has_decimal_commas: bool) -> Result<f64, Cause> {
    number("weight", field, has_decimal_commas)
}

/// A finite number, in a file that does or does not show decimal commas.
pub fn number(noun: &str, field: &[u8], has_decimal_commas: bool) -> Result<f64, Cause> {
    if field.is_empty() {
        return Err(format!("the {noun} is missing"));
    }
    let text = str::from_utf8(field).unwrap_or_default();
    let plain = text.parse::<f64>();
    let is_ambiguous = match plain {
        Ok(_) => has_decimal_commas && could_be_thousands(text, '.'),
        Err(_) => !has_decimal_commas && could_be_thousands(text, ','),
    };
    if is_ambiguous {
        return Err(format!(
            "the {noun} {text} could have a decimal mark or a thousands separator; \
             write the {noun}s with decimal points and no separators"
        ));
    }
    let number = plain.or_else(|_| text.replace(',', ".").parse()).ok();
    let number = number.filter(|number| number.is_finite());
    number.ok_or_else(|| format!("the {noun} {} is not a finite number", shown(field)))
}

/// Whether a field of Gephi's `Type` column says undirected.
pub(super) fn is_undirected(field: &[u8]) -> Option<bool> {
    let says = |word: &[u8]| field.eq_ignore_ascii_case(word);
    (says(b"undirected") || says(b"directed")).then(|| says(b"undirected"))
}

/// Whether a field is a word for a missing value.
pub(super) fn is_missing(field: &[u8]) -> bool {
    MISSING.iter().any(|word| word.as_bytes() == field)
}

/// Whether an id is written after an apostrophe, lest a spreadsheet run it or a reader take it for
/// missing. So is such an id with apostrophes of its own, which makes the guard reversible.
pub(super) fn needs_guard(id: &[u8]) -> bool {
    match &id[id.iter().take_while(|&&byte| byte == b'\'').count()..] {
        [b'=' | b'+' | b'@', ..] => true,
        [b'-', ..] => !str::from_utf8(id).is_ok_and(is_number),
        bare => is_missing(bare),
    }
}

impl crate::NodeIds {
    /// A node's id for a CSV file: after an apostrophe if a spreadsheet would otherwise run it, or
    /// take it for missing. Reading an edge list takes the apostrophe off again.
    pub fn cell(&self, node: u32) -> String {
        let id = self.name(node).to_string();
        if needs_guard(id.as_bytes()) { format!("'{id}") } else { id }
    }
}

/// The id that a field stands for.
pub fn unguarded(field: &[u8]) -> &[u8] {
    field.strip_prefix(b"'").filter(|id| needs_guard(id)).unwrap_or(field)
}
