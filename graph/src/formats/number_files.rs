//! The comma-separated numbers, without a header, of TU and OGB folders.

use std::io::Read;
use std::path::{Path, PathBuf};

use backedge_autograd::{Element, Tensor};
use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::names::{companion, contents};
use super::scanner::Line;
use super::text;
use crate::error::{InFile, ensure};
use crate::{Error, Result};

/// The files of a data set.
pub(super) struct NumberFiles {
    /// What their paths start with.
    stem: PathBuf,
    taken: Vec<PathBuf>,
}

/// One file of them.
pub(super) struct NumberFile(PathBuf);

impl NumberFiles {
    pub fn new(stem: PathBuf) -> Self {
        Self { stem, taken: Vec::new() }
    }

    pub fn optional(&mut self, ending: &str) -> Option<NumberFile> {
        let path = companion(&self.stem, ending)?;
        self.taken.push(path.clone());
        Some(NumberFile(path))
    }

    pub fn required(&mut self, ending: &str) -> Result<NumberFile> {
        let missing = format!("{}{ending} is missing from the data set", self.stem.display());
        self.optional(ending).ok_or(Error::Invalid(missing))
    }

    /// An `F32` matrix, if there is such a file.
    pub fn features(&mut self, ending: &str, rows: usize) -> Result<Option<Tensor>> {
        self.optional(ending).map(|file| file.matrix(rows, |value| value as f32)).transpose()
    }

    /// An `F64` matrix, if there is such a file.
    pub fn labels(&mut self, ending: &str, rows: usize) -> Result<Option<Tensor>> {
        self.optional(ending).map(|file| file.matrix(rows, |value| value)).transpose()
    }

    /// The names of the files in `folder` that start like the others, but were never asked for.
    pub fn untaken(&self, folder: &Path) -> Vec<String> {
        let stem = self.stem.as_os_str().as_encoded_bytes();
        let is_left = |path: &PathBuf| {
            path.as_os_str().as_encoded_bytes().starts_with(stem) && !self.taken.contains(path)
        };
        let left = contents(folder).into_iter().filter(is_left);
        left.filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())).collect()
    }
}

/// A line that is not blank.
pub(super) struct Row<'a> {
    fields: &'a ByteRecord,
    line: u64,
}

impl Row<'_> {
    /// What `parse` makes of each field, of which there must be `N`.
    #[inline]
    pub fn parse<T: Default + Copy, const N: usize>(
        &self,
        parse: impl Fn(&mut Line) -> Result<T>,
    ) -> Result<[T; N]> {
        self.check_width(N)?;
        let mut values = [T::default(); N];
        for (value, mut field) in values.iter_mut().zip(self.fields()) {
            *value = parse(&mut field)?;
            field.end()?;
        }
        Ok(values)
    }

    pub fn fault(&self, cause: String) -> Error {
        Error::Line { line: self.line, cause }
    }

    fn fields(&self) -> impl Iterator<Item = Line<'_>> {
        self.fields.iter().map(|field| Line::new(field, self.line))
    }

    fn check_width(&self, width: usize) -> Result<()> {
        match self.fields.len() {
            found if found == width => Ok(()),
            found => Err(self.fault(format!("it has {found} values between commas, not {width}"))),
        }
    }
}

impl NumberFile {
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// An error names the file.
    pub fn for_each_row(&self, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let mut read = || {
            // With every row ended by LF alone, the reader is always on the line after it.
            let text = text::open(&self.0).map_err(Error::invalid)?.chain(&b"\n"[..]);
            let mut reader = ReaderBuilder::new()
                .has_headers(false)
                .flexible(true)
                .terminator(Terminator::Any(b'\n'))
                .from_reader(text);
            let mut fields = ByteRecord::new();
            while reader.read_byte_record(&mut fields).map_err(Error::invalid)? {
                // A field with nothing at all in it was `""`, which is a missing value.
                let text = fields.as_slice();
                if fields.len() > 1 || text.is_empty() || !text.trim_ascii().is_empty() {
                    visit(Row { fields: &fields, line: reader.position().line() - 1 })?;
                }
            }
            Ok(())
        };
        read().in_file(&self.0)
    }

    /// The only field of each row.
    pub fn column<T: Default + Copy>(
        &self,
        parse: impl Fn(&mut Line) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.for_each_row(|row| row.parse(&parse).map(|[value]| values.push(value)))?;
        Ok(values)
    }

    pub fn check_rows(&self, found: usize, expected: usize) -> Result<()> {
        let check = || {
            ensure!(found == expected, "it has {found} rows, but the other files imply {expected}");
            Ok(())
        };
        check().in_file(&self.0)
    }

    /// An empty field is NaN.
    fn matrix<T: Element>(&self, rows: usize, convert: impl Fn(f64) -> T) -> Result<Tensor> {
        let (mut values, mut width) = (Vec::new(), None);
        self.for_each_row(|row| {
            row.check_width(*width.get_or_insert(row.fields.len()))?;
            row.fields().try_for_each(|mut field| {
                values.push(convert(if field.is_done() {
                    f64::NAN
                } else {
                    field.float("a value")?
                }));
                field.end()
            })
        })?;
        let width = width.unwrap_or(1);
        self.check_rows(values.len() / width, rows)?;
        Ok(Tensor::new(&values, &[rows, width]))
    }
}
