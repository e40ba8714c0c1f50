//! A table in a text file, as its cells were written.

use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::dataset::{Cell, Column, Kind, Texts};
use crate::error::{InFile, ensure, refuse};
use crate::formats::edge_list::fields::{self, Cause, is_number};
use crate::formats::edge_list::rows::{Position, Rows};
use crate::formats::edge_list::sample::Sample;
use crate::formats::edge_list::{self, columns, header};
use crate::formats::names::extension;
use crate::{Error, Result};

pub(super) struct Sheet {
    pub path: PathBuf,
    /// Without a header, the columns' numbers from 1.
    pub names: Vec<String>,
    pub columns: Vec<Texts>,
    /// The line on which each row starts.
    pub lines: Vec<u64>,
    pub has_decimal_commas: bool,
}

/// What tells a header from a row of data.
pub(super) struct Clues<'a> {
    /// What the column of ids may be called.
    pub is_id_name: &'a dyn Fn(&str) -> bool,
    pub is_id: &'a dyn Fn(&str) -> bool,
    /// The column of ids, if it was given by its number.
    pub id_place: Option<usize>,
}

impl Sheet {
    /// An error names the file.
    pub fn read(path: &Path, clues: &Clues) -> Result<Self> {
        Self::parse(path, clues).in_file(path)
    }

    fn parse(path: &Path, clues: &Clues) -> Result<Self> {
        if let other @ ("xlsx" | "xls" | "ods" | "parquet" | "npz" | "json" | "pkl" | "pt") =
            extension(path).as_str()
        {
            refuse!("a .{other} file cannot be read as a table; save it as CSV");
        }
        let (head, rest) = edge_list::open(path)?;
        let sample = Sample::of(&head);
        let (header, body) = find_header(&sample, clues)?;
        let mut names = header.clone();
        for (column, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
            *name = format!("Unnamed: {column}");
        }
        let mut seen = HashSet::default();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            refuse!("two columns are called `{name}`; rename one");
        }
        // Editors trim the tabs of empty cells from the end of a line.
        let named = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let least = if sample.separator == b'\t' { 1 } else { named };

        let (mut columns, mut lines) = (vec![Texts::default(); names.len()], Vec::new());
        let mut text = head[body.offset..].chain(rest);
        let mut rows = Rows::new(&mut text, sample.separator, body.lines);
        let starts_with_texts = sample.starts_with_texts(body);
        while rows.next_table_row(names.len(), starts_with_texts)? {
            push_row(&mut columns, rows.fields(), least).map_err(|cause| rows.fault(cause))?;
            lines.push(rows.line());
        }
        ensure!(!lines.is_empty(), "the table has no rows");
        ensure!(u32::try_from(lines.len()).is_ok(), "it has more than {} rows", u32::MAX);
        let has_decimal_commas = (columns.iter()).any(|cells| {
            has_marked_numbers(cells, ',') && cells.iter().any(fields::shows_decimal_comma)
        });
        let sheet = Self { path: path.to_owned(), names, columns, lines, has_decimal_commas };
        let is_header = |row| sheet.row(row).eq(header.iter().map(String::as_str));
        let has_words = header.iter().any(|name| header::is_word(name));
        match (0..sheet.lines.len()).find(|&row| has_words && is_header(row)) {
            Some(row) => Err(sheet.on_line(row, "the header is repeated here".into())),
            None => Ok(sheet),
        }
    }

    fn row(&self, row: usize) -> impl Iterator<Item = &str> {
        self.columns.iter().map(move |cells| cells.get(row))
    }

    /// Whether two rows agree in all but their row numbers.
    pub fn are_equal(&self, a: usize, b: usize) -> bool {
        let mut cells = self.row(a).zip(self.row(b)).zip(&self.names);
        cells.all(|((a, b), name)| Cell::parse(a) == Cell::parse(b) || header::is_index(name))
    }

    /// The column with this name, or this number from 1.
    pub fn find(&self, choice: &str) -> Option<usize> {
        columns::choose(choice, Some(&self.names), self.names.len()).ok()
    }

    /// The name of the column that `choice` is the number of, and not the name of another.
    pub fn name_by_number(&self, choice: &str) -> Option<&str> {
        let column = self.find(choice).filter(|&it| columns::numbered(choice) == Some(it))?;
        Some(&self.names[column])
    }

    /// The column, with numbers read by the file's decimal mark.
    pub fn column(&self, index: usize) -> Result<Column> {
        let (name, cells) = (self.names[index].clone(), &self.columns[index]);
        if !(has_marked_numbers(cells, ',')
            || self.has_decimal_commas && has_marked_numbers(cells, '.'))
        {
            return Ok(Column::parse(name, cells));
        }
        let number = |(row, text): (usize, &str)| {
            let number = match Cell::parse(text) {
                Cell::Missing => Ok(f64::NAN),
                _ if is_number(text) => {
                    fields::number("value", text.as_bytes(), self.has_decimal_commas)
                }
                _ => {
                    Err(format!("`{text:.60}` is no plain number; leave out thousands separators"))
                }
            };
            number.map_err(|cause| self.fault(row, format!("in the column `{name}`, {cause}")))
        };
        let numbers = cells.iter().enumerate().map(number).collect::<Result<_>>()?;
        Ok(Column::numbers(name, numbers))
    }

    pub fn fault(&self, row: usize, cause: String) -> Error {
        self.on_line(row, cause).in_file(&self.path)
    }

    fn on_line(&self, row: usize, cause: String) -> Error {
        Error::Line { line: self.lines[row], cause }
    }
}

/// Whether the cells are numbers with points or commas, and some have `mark`.
fn has_marked_numbers(cells: &Texts, mark: char) -> bool {
    let is_numeric = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.,eE".contains(&byte))
            || Cell::parse(text) == Cell::Missing
    };
    cells.contains(mark) && cells.iter().all(is_numeric) && cells.iter().any(is_number)
}

/// The row that spoils a column, as it would if the numbers had decimal points.
pub(super) fn word_among_decimal_commas(column: &Column) -> Option<usize> {
    let texts = || column.cells().map(|cell| cell.to_string());
    let shows_comma = |cell| matches!(cell, Cell::Text(text) if fields::shows_decimal_comma(text));
    column.cells().any(shows_comma).then_some(())?;
    match Column::texts(column.name(), texts().map(|text| text.replace(',', "."))).kind() {
        Kind::Spoilt(row) => Some(row),
        _ => None,
    }
}

fn push_row<'a>(
    columns: &mut [Texts],
    row: impl Iterator<Item = &'a [u8]>,
    least: usize,
) -> Result<(), Cause> {
    let (mut count, mut filled) = (0, 0);
    for field in row {
        let Ok(text) = str::from_utf8(field) else {
            return Err(format!("{} is not UTF-8; save the file as that", fields::shown(field)));
        };
        if let Some(column) = columns.get_mut(count) {
            column.push(text);
        }
        count += 1;
        filled = if text.is_empty() { filled } else { count };
    }
    if count < least || filled > columns.len() {
        return Err(format!(
            "this has {count} fields, but the table has {} columns",
            columns.len()
        ));
    }
    columns.iter_mut().skip(count).for_each(|column| column.push(""));
    Ok(())
}

/// The names of the columns, and where the rows start.
fn find_header(sample: &Sample, clues: &Clues) -> Result<(Vec<String>, Position)> {
    let rows = Vec::from_iter(sample.rows.iter().map(|row| row.fields.as_slice()));
    let names_ids = |row: &[String]| row.iter().any(|name| (clues.is_id_name)(name));
    let is_id = |field: &str| is_number(field) || (clues.is_id)(field);
    let mut above_data =
        rows.iter().take(header::MOST_TITLES + 1).take_while(|row| !is_id(&row[0]));
    let has_columns = rows.iter().any(|row| row.len() > 1);
    let is_title = |row: &[String]| has_columns && header::is_lone_word(row) && !is_id(&row[0]);
    if let Some(at) = above_data.position(|row| names_ids(row) && !is_title(row)) {
        return Ok((rows[at].to_vec(), sample.rows[at].span[1]));
    }

    let at = rows.iter().take_while(|row| is_title(row)).count();
    let Some((first, below)) = rows[at..].split_first() else {
        ensure!(!sample.is_cut_short, "a quote opens and never closes");
        refuse!("the table has no rows");
    };
    let recurs = |column: usize| below.iter().any(|row| row.get(column) == Some(&first[column]));
    let is_value = |column: usize| match Cell::parse(&first[column]) {
        Cell::Number(number) => number.fract() != 0.0 || recurs(column),
        Cell::Text(_) => recurs(column),
        Cell::Missing => false,
    };
    let heads_ids = |column: usize| {
        let ids = below.iter().filter_map(|row| row.get(column)).filter(|cell| (clues.is_id)(cell));
        (clues.is_id_name)(&first[column])
            && !is_id(&first[column])
            && 2 * ids.count() > below.len()
    };
    let has_id = [Some(0), clues.id_place]
        .iter()
        .flatten()
        .any(|&it| first.get(it).is_some_and(|cell| is_id(cell)));
    let is_data = has_id || (0..first.len()).any(is_value);
    let is_named = (names_ids(first) && !is_id(&first[0])) || (0..first.len()).any(heads_ids);
    let [start, end] = sample.rows[at].span;
    if header::is_unnamed(&first[0]) || !is_data || is_named {
        return Ok((first.to_vec(), end));
    }
    // NumPy's `savetxt` writes its header as a comment.
    let commented = sample.last_comment(sample.separator);
    let commented = commented.filter(|names| names.len() == first.len() && names_ids(names));
    let numbered = || (1..=first.len()).map(|column| column.to_string()).collect();
    Ok((commented.unwrap_or_else(numbered), start))
}
