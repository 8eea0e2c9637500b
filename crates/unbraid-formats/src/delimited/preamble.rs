//! The start of delimited text that is still growing.

use super::MAX_SAMPLE_BYTES;
use super::sniff::sniff;
use super::tokenizer::{Syntax, Tokenizer, cell_text};
use crate::encoding::unmarked;
use crate::{Problem, ReadOptions, TableLayout, TextFormat};

/// All that comes before the first event, and what was guessed from it.
#[derive(Debug)]
pub(crate) struct Preamble {
    pub(crate) bytes: Vec<u8>,
    pub(crate) names: Vec<String>,
    /// The first line after it.
    pub(crate) first_row: Vec<u8>,
    syntax: Syntax,
    layout: TableLayout,
}

/// What a file starts with after it has been truncated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AfterTruncation {
    /// A header of its own.
    Header,
    /// More rows under the header that it had.
    Rows,
    /// The end of a row, and then more rows.
    Fragment,
}

impl Preamble {
    /// From whole lines, once they have an event.
    pub(crate) fn of(lines: &[u8], options: &ReadOptions) -> Option<Self> {
        let mark = lines.len() - unmarked(lines).len();
        let layout = sniff(&lines[mark..], b'\n', options).ok()?;
        let (bytes, rows) = lines.split_at(mark + layout.body);
        let preamble = Self {
            bytes: bytes.to_vec(),
            first_row: rows
                .trim_ascii_start()
                .split_inclusive(|&byte| byte == b'\n')
                .next()?
                .to_vec(),
            layout: layout.stated(&lines[mark..]),
            names: layout.names,
            syntax: layout.syntax,
        };
        Some(preamble)
    }

    pub(crate) fn has_header(&self) -> bool {
        self.layout.header_line > 0
    }

    /// Judges the whole `lines` that a file with this preamble has since it was truncated. `was_cut` is
    /// whether that happened in the middle of a line. `None` until there are enough to tell.
    pub(crate) fn after_truncation(&self, lines: &[u8], was_cut: bool) -> Option<AfterTruncation> {
        let lines = unmarked(lines).split_inclusive(|&byte| byte == b'\n');
        // A title may stand above the header.
        let lines: Vec<_> = lines.take(self.layout.header_line as usize + 1).collect();
        let is_header = |line: &&[u8]| {
            let texts = self.texts(line);
            let is_name = |text: &&String| self.names.iter().any(|name| name.trim() == *text);
            let names = texts.iter().filter(is_name).count();
            names > 0 && 2 * names >= texts.len().min(self.names.len())
        };
        let first = *lines.first()?;
        let cells = self.syntax.cells(first).unwrap_or(0);
        let fits =
            |cells| cells == self.names.len() || Some(cells) == self.syntax.cells(&self.first_row);
        Some(if lines.iter().any(is_header) {
            AfterTruncation::Header
        } else if was_cut || !fits(cells) {
            let is_row =
                self.syntax.cells(lines.get(self.layout.header_line as usize)?).is_none_or(fits);
            if is_row { AfterTruncation::Fragment } else { AfterTruncation::Header }
        } else if self.syntax.digits(first).is_unlike(self.syntax.digits(&self.first_row)) {
            // With no such sign a line is a row, since taking it for a header would lose it.
            AfterTruncation::Header
        } else {
            AfterTruncation::Rows
        })
    }

    /// Takes `line` as the first row of a file that has started again, if it is a whole row.
    pub(crate) fn restart_at(&mut self, line: &[u8]) {
        if line.ends_with(b"\n") && self.syntax.cells(line) == Some(self.names.len()) {
            self.first_row = line.to_vec();
        }
    }

    /// The cells of a line that are not empty, as far as it parses.
    fn texts(&self, line: &[u8]) -> Vec<String> {
        let mut texts = Vec::new();
        let _ = Tokenizer::new(line, self.syntax)
            .next_row(|_, cell| texts.push(cell_text(cell.trim_ascii())));
        texts
    }

    /// Makes every chunk read as the first did.
    pub(crate) fn pin(&self, options: &mut ReadOptions) {
        options.format = Some(TextFormat::Delimited);
        options.separator = Some(self.syntax.separator);
        options.header_line = Some(self.layout.header_line);
        options.skip_lines = self.layout.skip_lines.or(options.skip_lines);
    }

    /// The length of the rows at the start of `text` that a line break ends. `is_overdue` is whether
    /// the first row has had its time to close a quote.
    pub(crate) fn whole_rows(&self, text: &[u8], is_overdue: bool) -> usize {
        let lines = &text[..memchr::memrchr(b'\n', text).map_or(0, |at| at + 1)];
        let mut start = 0;
        loop {
            let mut tokenizer = Tokenizer::new(&lines[start..], self.syntax);
            let flaw = loop {
                match tokenizer.next_row(|_, _| {}) {
                    Ok(Some(_)) => {}
                    Ok(None) => return lines.len(),
                    Err(flaw) => break flaw,
                }
            };
            start += flaw.row;
            let is_stray = || {
                lines.len() - start >= MAX_SAMPLE_BYTES
                    || is_overdue
                        && start == 0
                        && self.syntax.has_later_row(lines, self.names.len())
            };
            if matches!(flaw.problem, Problem::OpenQuote) && !is_stray() {
                return start;
            }
            start += self.syntax.flawed_row(&lines[start..]);
        }
    }
}
