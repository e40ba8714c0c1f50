//! The lines, words and numbers of a text file.

use std::fmt::Display;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use super::text;
use crate::error::InFile;
use crate::{Error, Result};

const BLOCK: usize = 1 << 18;
/// The most characters of a file that a message shows.
const SHOWN: usize = 40;

/// Has `parse` read a file. An error names the file.
pub(super) fn scan<T>(path: &Path, parse: impl FnOnce(&mut Lines) -> Result<T>) -> Result<T> {
    let text = text::open(path).map_err(Error::invalid).in_file(path)?;
    parse(&mut Lines::new(Box::new(text))).in_file(path)
}

/// Lines, which end in LF, CRLF or CR.
pub(super) struct Lines {
    text: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// Where the next line starts in the buffer.
    start: usize,
    is_exhausted: bool,
    count: u64,
}

impl Lines {
    fn new(text: Box<dyn Read + Send>) -> Self {
        Self { text, buffer: Vec::new(), start: 0, is_exhausted: false, count: 0 }
    }

    /// The next line that is not blank and does not start with one of `comments`.
    #[inline]
    pub fn next(&mut self, comments: &[u8]) -> Result<Option<Line<'_>>> {
        self.find(|first| first.is_some_and(|first| !comments.contains(&first)))
    }

    /// The next line, blank or not, that does not start with `comment`.
    pub fn next_or_blank(&mut self, comment: u8) -> Result<Option<Line<'_>>> {
        self.find(|first| first != Some(comment))
    }

    /// The number of the last line that was read.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Some more whole lines, in memory and numbered afresh.
    pub fn take_block(&mut self) -> Result<Option<Self>> {
        let end = loop {
            self.refill()?;
            match memchr::memrchr(b'\n', &self.buffer) {
                _ if self.is_exhausted => break self.buffer.len(),
                Some(last) => break last + 1,
                None => {}
            }
        };
        let rest = self.buffer.split_off(end);
        let buffer = std::mem::replace(&mut self.buffer, rest);
        Ok((end > 0).then(|| Self {
            buffer,
            is_exhausted: true,
            ..Self::new(Box::new(io::empty()))
        }))
    }

    /// Goes back to the start of a block, as if `count` lines came before it.
    pub fn rewind(&mut self, count: u64) {
        (self.start, self.count) = (0, count);
    }

    #[inline]
    fn find(&mut self, is_wanted: impl Fn(Option<u8>) -> bool) -> Result<Option<Line<'_>>> {
        while let Some(span) = self.advance()? {
            self.count += 1;
            if is_wanted(self.buffer[span.clone()].trim_ascii_start().first().copied()) {
                return Ok(Some(Line::new(&self.buffer[span], self.count)));
            }
        }
        Ok(None)
    }

    #[inline]
    fn advance(&mut self) -> Result<Option<Range<usize>>> {
        loop {
            let (start, rest) = (self.start, &self.buffer[self.start..]);
            let (len, ending) = match memchr::memchr2(b'\n', b'\r', rest) {
                // The byte after it tells CR from CRLF.
                Some(len) if len + 1 < rest.len() => {
                    (len, 1 + usize::from(rest[len..len + 2] == *b"\r\n"))
                }
                _ if !self.is_exhausted => {
                    self.refill()?;
                    continue;
                }
                Some(len) => (len, 1),
                None if rest.is_empty() => return Ok(None),
                None => (rest.len(), 0),
            };
            self.start += len + ending;
            return Ok(Some(start..start + len));
        }
    }

    #[cold]
    fn refill(&mut self) -> Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        if self.is_exhausted {
            return Ok(());
        }
        // Doubling keeps the search for the end of a long line linear.
        let wanted = self.buffer.len().max(BLOCK);
        self.buffer.reserve(wanted);
        let read = self.text.by_ref().take(wanted as u64).read_to_end(&mut self.buffer);
        self.is_exhausted = read.map_err(Error::invalid)? < wanted;
        Ok(())
    }
}

/// What is left of a line, whose words white space separates. Each method takes `what` it reads,
/// for its messages.
pub(super) struct Line<'a> {
    rest: &'a [u8],
    number: u64,
}

impl<'a> Line<'a> {
    #[inline]
    pub fn new(text: &'a [u8], number: u64) -> Self {
        Self { rest: text.trim_ascii_start(), number }
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// All that is left.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.rest.trim_ascii_end()).into_owned()
    }

    /// Empty at the end of the line.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let len = self.rest.iter().position(u8::is_ascii_whitespace).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(len);
        self.rest = rest.trim_ascii_start();
        word
    }

    /// The value of the next word among `choices`, in any letter case.
    pub fn keyword<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let word = self.word();
        let found = choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let names = Vec::from_iter(choices.iter().map(|(name, _)| format!("`{name}`")));
            self.unexpected(what, word, &names.join(" or "))
        })
    }

    /// A whole number from 0.
    #[inline]
    pub fn count(&mut self, what: &str) -> Result<usize> {
        let word = self.word();
        let count = digits(word).or_else(|| str::from_utf8(word).ok()?.parse().ok());
        let count = count.and_then(|count| count.try_into().ok());
        count.ok_or_else(|| self.unexpected(what, word, "a whole number from 0"))
    }

    /// The position of an id among `count` that start at `first`.
    #[inline]
    pub fn index(&mut self, what: &str, first: usize, count: usize) -> Result<u32> {
        let id = self.count(what)?;
        let index = id.checked_sub(first).filter(|&index| index < count);
        index.and_then(|index| index.try_into().ok()).ok_or_else(|| {
            self.fault(format_args!("{what} is {id}, but there are {count}, numbered from {first}"))
        })
    }

    /// A number, which may be infinite or NaN.
    #[inline]
    pub fn float(&mut self, what: &str) -> Result<f64> {
        let word = self.word();
        let whole = digits(word).map(|whole| whole as f64);
        let number = whole.or_else(|| str::from_utf8(word).ok()?.parse().ok());
        number.ok_or_else(|| self.unexpected(what, word, "a number"))
    }

    #[inline]
    pub fn finite(&mut self, what: &str) -> Result<f64> {
        match self.float(what)? {
            number if number.is_finite() => Ok(number),
            number => Err(self.fault(format_args!("{what} is {number}, but must be finite"))),
        }
    }

    /// Refuses anything more.
    #[inline]
    pub fn end(&self) -> Result<()> {
        match self.rest {
            [] => Ok(()),
            rest => Err(self.fault(format_args!("it should end before `{}`", shown(rest)))),
        }
    }

    #[cold]
    pub fn fault(&self, cause: impl Display) -> Error {
        Error::Line { line: self.number, cause: cause.to_string() }
    }

    #[cold]
    fn unexpected(&self, what: &str, word: &[u8], expected: &str) -> Error {
        match word {
            [] => self.fault(format_args!("{what} is missing")),
            _ => self.fault(format_args!("{what} is `{}`, but must be {expected}", shown(word))),
        }
    }
}

/// The value of a word of digits that is too short to overflow.
#[inline]
fn digits(word: &[u8]) -> Option<u64> {
    let append =
        |value: u64, byte: &u8| byte.is_ascii_digit().then(|| value * 10 + u64::from(byte - b'0'));
    if (1..20).contains(&word.len()) { word.iter().try_fold(0, append) } else { None }
}

fn shown(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text.trim_ascii_end());
    text.chars().take(SHOWN).flat_map(char::escape_debug).collect()
}

/// A header's number of something, to hold the rest of the file to.
pub(super) struct Claim {
    line: u64,
    what: &'static str,
    pub count: usize,
}

impl Claim {
    pub fn new(header: &Line, count: usize, what: &'static str) -> Self {
        Self { line: header.number, what, count }
    }

    /// Refuses `line` if the `found` before it are already all.
    #[inline]
    pub fn check_room(&self, found: usize, line: &Line) -> Result<()> {
        let Self { line: header, what, count } = self;
        if found < *count {
            return Ok(());
        }
        Err(line.fault(format_args!(
            "there are more {what} than the {count} that line {header} claims"
        )))
    }

    pub fn check_total(&self, found: usize) -> Result<()> {
        let Self { line, what, count } = *self;
        if found == count {
            return Ok(());
        }
        Err(Error::Line {
            line,
            cause: format!("it claims {count} {what}, but the file has {found}"),
        })
    }
}
