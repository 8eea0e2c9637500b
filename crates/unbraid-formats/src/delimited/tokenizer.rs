//! Splits delimited text into rows and cells.
//!
//! Event logs are mostly short and empty cells, so the text is searched 64 bytes at a time for
//! the three bytes that matter, and a cell is handed over where it lies. Unlike the `csv` crate,
//! which the tests compare it with, it reports a quote that is never closed. Reading a file in
//! independent splits rests on that.

use wide::u8x16;

use crate::Problem;

const QUOTE: u8 = b'"';

/// The bytes that structure a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Syntax {
    pub(super) separator: u8,
    /// A line feed, which may follow a carriage return; or a carriage return.
    pub(super) newline: u8,
}

impl Syntax {
    pub(super) fn line_breaks(self, text: &[u8]) -> usize {
        memchr::memchr_iter(self.newline, text).count()
    }

    /// The number of cells in one line, or `None` if it is blank or its quotes are wrong.
    pub(super) fn cells(self, line: &[u8]) -> Option<usize> {
        Some(Tokenizer::new(line, self).next_row(|_, _| {}).ok()??.cells)
    }

    pub(super) fn digits(self, line: &[u8]) -> Digits {
        let (mut filled, mut digits) = (0, 0);
        let _ = Tokenizer::new(line, self).next_row(|column, cell| {
            filled |= 1u64.unbounded_shl(column as u32);
            digits |= u64::from(cell.iter().any(u8::is_ascii_digit)).unbounded_shl(column as u32);
        });
        Digits { filled, digits }
    }

    /// Whether any whole line of `text` after the first has `width` cells or more. If the first opens a
    /// quote that is not closed, such lines are more likely rows than the text of a cell.
    pub(super) fn has_later_row(self, text: &[u8], width: usize) -> bool {
        let lines = text.split_inclusive(|&byte| byte == self.newline).skip(1);
        let mut whole = lines.filter(|line| line.ends_with(&[self.newline]));
        whole.any(|line| self.cells(line).is_some_and(|cells| cells >= width))
    }

    /// The length of the row that `text` starts with, or of its first line if its quotes are wrong.
    pub(super) fn flawed_row(self, text: &[u8]) -> usize {
        let mut tokenizer = Tokenizer::new(text, self);
        match tokenizer.next_row(|_, _| {}) {
            Ok(_) => tokenizer.position().min(text.len()),
            Err(_) => memchr::memchr(self.newline, text).map_or(text.len(), |at| at + 1),
        }
    }
}

/// Bits for those of the first 64 cells of a line that have any text, and for those that have a digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Digits {
    filled: u64,
    digits: u64,
}

impl Digits {
    /// Whether a line lacks some digits that a `row` of its table has, and the two differ in most cells with any. Only
    /// cells that both fill are compared.
    pub(super) fn is_unlike(self, row: Self) -> bool {
        let [own, usual] =
            [self.digits, row.digits].map(|digits| digits & self.filled & row.filled);
        usual & !own != 0 && 2 * (usual ^ own).count_ones() > (usual | own).count_ones()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) start: usize,
    pub(super) cells: usize,
    /// Whether a line break ends it.
    pub(super) terminated: bool,
}

/// A problem in the row that starts at `row`, which shows at `at`.
#[derive(Debug)]
pub(super) struct Flaw {
    pub(super) problem: Problem,
    pub(super) row: usize,
    pub(super) at: usize,
}

/// Reads RFC 4180 with the liberties that real files take: any line ending, blank lines, spaces
/// around a quoted cell, quotes inside a cell that is not quoted, and `\"` for a quote where
/// RFC 4180 makes no sense of a cell.
pub(super) struct Tokenizer<'a> {
    text: &'a [u8],
    syntax: Syntax,
    /// Where the next row starts.
    position: usize,
    /// A bit for each separator, line break and quote not yet seen in the 64 bytes at `window`.
    marks: u64,
    /// The same for all its separators.
    separators: u64,
    window: usize,
    unescaped: Vec<u8>,
    /// The cells of a row, if those are known.
    width: Option<usize>,
    /// Whether `\"` may be a quote even where RFC 4180 finds the end of a cell.
    doubts_ends: bool,
}

impl<'a> Tokenizer<'a> {
    pub(super) fn new(text: &'a [u8], syntax: Syntax) -> Self {
        let ((marks, separators), unescaped) = (marks(text, syntax), Vec::new());
        Self {
            text,
            syntax,
            position: 0,
            marks,
            separators,
            window: 0,
            unescaped,
            width: None,
            doubts_ends: true,
        }
    }

    pub(super) fn with_width(self, width: usize) -> Self {
        Self { width: Some(width), ..self }
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    /// Reads the next row that is not blank, and calls `visit(column, text)` for each of its
    /// cells that is not empty.
    #[inline]
    pub(super) fn next_row(
        &mut self,
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<Option<Row>, Flaw> {
        let text = self.text;
        let (mut start, mut column) = (self.position, 0);
        loop {
            let mut end = self.next_mark();
            if text.get(end) == Some(&self.syntax.separator) {
                if end > start {
                    visit(column, &text[start..end]);
                }
                let empty = self.skip_separators(end);
                (start, column) = (end + 1 + empty, column + 1 + empty);
                continue;
            }

            if text.get(end) == Some(&QUOTE) {
                let cell;
                (cell, end) = self.cell_with_quote(start, end)?;
                if !cell.is_empty() {
                    visit(column, cell);
                }
            } else {
                let cell = without_return(&text[start..end]);
                if column == 0 && cell.trim_ascii().is_empty() {
                    start = text.len().min(end + 1);
                    self.position = start;
                    if end == text.len() {
                        return Ok(None);
                    }
                    continue;
                }
                if !cell.is_empty() {
                    visit(column, cell);
                }
            }

            (start, column) = (end + 1, column + 1);
            if text.get(end) != Some(&self.syntax.separator) {
                let start = std::mem::replace(&mut self.position, text.len().min(start));
                return Ok(Some(Row { start, cells: column, terminated: end < text.len() }));
            }
        }
    }

    /// The text and the end of the cell at `start`, whose first quote is at `open`.
    #[inline]
    fn cell_with_quote(&mut self, start: usize, open: usize) -> Result<(&[u8], usize), Flaw> {
        let (text, row) = (self.text, self.position);
        let flaw = |problem| Err(Flaw { problem, row, at: open });
        let (mut close, mut escaped) = (None, false);
        let is_quoted = text[start..open].trim_ascii().is_empty();
        while close.is_none() && is_quoted {
            let mark = self.next_mark();
            match text.get(mark..).unwrap_or_default() {
                [] => {
                    let end = self.unescape_backslashes(open);
                    return end.map_or_else(
                        || flaw(Problem::OpenQuote),
                        |end| Ok((&self.unescaped[..], end)),
                    );
                }
                [QUOTE, QUOTE, ..] => {
                    escaped = true;
                    self.next_mark();
                }
                [QUOTE, ..] => close = Some(mark),
                _ => {}
            }
        }
        let mut end = self.next_mark();
        while text.get(end) == Some(&QUOTE) {
            end = self.next_mark();
        }

        let Some(close) = close.filter(|close| text[close + 1..end].trim_ascii().is_empty()) else {
            if is_quoted && let Some(end) = self.unescape_backslashes(open) {
                return Ok((&self.unescaped, end));
            }
            // The quotes are part of the text, as in `"Big" deal` or `5" disk`.
            let cell = &text[start..end];
            if cell.contains(&self.syntax.newline) {
                return flaw(Problem::StrayQuote);
            }
            return Ok((without_return(cell), end));
        };
        if text[close - 1] == b'\\'
            && self.is_false_end(end)
            && let Some(end) = self.unescape_backslashes(open)
        {
            return Ok((&self.unescaped, end));
        }
        let inside = &text[open + 1..close];
        if !escaped {
            return Ok((inside, end));
        }
        self.unescaped.clear();
        let mut bytes = inside.iter();
        while let Some(&byte) = bytes.next() {
            self.unescaped.push(byte);
            if byte == QUOTE {
                bytes.next();
            }
        }
        Ok((&self.unescaped, end))
    }

    /// Whether a cell that seems to `end` here goes on. The line then has a quote that opens no cell, as
    /// `"5\", bad"` has and `"C:\","x"` has not, and the row would have too many cells.
    #[cold]
    fn is_false_end(&self, end: usize) -> bool {
        let (rest, Syntax { separator, newline }) = (&self.text[end..], self.syntax);
        let quote = memchr::memchr2(QUOTE, newline, rest).filter(|&at| rest[at] == QUOTE);
        let is_stray = |at| rest[..at].iter().rfind(|&&byte| byte != b' ') != Some(&separator);
        let fits = |width| {
            let mut plain =
                Self { doubts_ends: false, ..Self::new(&self.text[self.position..], self.syntax) };
            matches!(plain.next_row(ignore), Ok(Some(row)) if row.cells <= width)
        };
        self.doubts_ends && quote.is_some_and(is_stray) && !self.width.is_some_and(fits)
    }

    /// Reads the cell whose quote is at `open` as Spark and MySQL write it, and moves past its end, which
    /// it returns. `None` if it has no `\"`, or is no whole cell in this way either.
    #[cold]
    fn unescape_backslashes(&mut self, open: usize) -> Option<usize> {
        let (text, Syntax { separator, newline }) = (self.text, self.syntax);
        self.unescaped.clear();
        let mut rest = &text[open + 1..];
        let after = loop {
            let byte;
            (byte, rest) = match rest {
                [b'\\', byte @ (QUOTE | b'\\'), rest @ ..] => (*byte, rest),
                [QUOTE, after @ ..] => break after,
                [byte, rest @ ..] => (*byte, rest),
                [] => return None,
            };
            self.unescaped.push(byte);
        };
        let spaces = memchr::memchr2(separator, newline, after).unwrap_or(after.len());
        if !after[..spaces].trim_ascii().is_empty() || !self.unescaped.contains(&QUOTE) {
            return None;
        }
        let end = text.len() - after.len() + spaces;
        self.move_window(text.len().min(end + 1));
        Some(end)
    }

    /// Moves to the line after the one that starts at `line`.
    #[cold]
    pub(super) fn skip_line(&mut self, line: usize) {
        let end = memchr::memchr(self.syntax.newline, &self.text[line..]);
        self.position = end.map_or(self.text.len(), |end| line + end + 1);
        self.move_window(self.position);
    }

    #[inline]
    fn move_window(&mut self, start: usize) {
        (self.window, (self.marks, self.separators)) =
            (start, marks(&self.text[start..], self.syntax));
    }

    /// Passes the separators of the window that directly follow the last mark, which is `at`, and counts them.
    #[inline]
    fn skip_separators(&mut self, at: usize) -> usize {
        let bit = at - self.window;
        let count = (self.separators >> bit >> 1).trailing_ones() as usize;
        self.marks &= u64::MAX << (bit + count) << 1;
        count
    }

    /// The offset of the next separator, line break or quote, or else the length of the text.
    #[inline]
    fn next_mark(&mut self) -> usize {
        while self.marks == 0 {
            if self.window + 64 >= self.text.len() {
                return self.text.len();
            }
            self.move_window(self.window + 64);
        }
        let mark = self.window + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        mark
    }
}

fn ignore(_: usize, _: &[u8]) {}

#[inline]
fn without_return(cell: &[u8]) -> &[u8] {
    cell.strip_suffix(b"\r").unwrap_or(cell)
}

/// A bit for each separator, line break and quote in the first 64 bytes of `text`, and the same for the separators alone.
#[inline]
fn marks(text: &[u8], syntax: Syntax) -> (u64, u64) {
    let window: [u8; 64] = text.first_chunk().copied().unwrap_or_else(|| {
        std::array::from_fn(|index| text.get(index).copied().unwrap_or(u8::MAX))
    });
    let [separator, newline, quote] = [syntax.separator, syntax.newline, QUOTE].map(u8x16::splat);
    window.as_chunks().0.iter().rev().fold((0, 0), |(marks, separators), &lane| {
        let lane = u8x16::from_array(lane);
        let found = lane.simd_eq(separator) | lane.simd_eq(newline) | lane.simd_eq(quote);
        let bits = |before: u64, found: u8x16| before << 16 | u64::from(found.to_bitmask());
        (bits(marks, found), bits(separators, lane.simd_eq(separator)))
    })
}

/// The text of a cell. Rows are checked to be UTF-8 before their cells become values.
pub(super) fn cell_text(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).into_owned()
}
