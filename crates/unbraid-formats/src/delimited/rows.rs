//! Rows of events, checked against the header and gathered into columns.

use bytes::Bytes;

use super::remarks::{Comments, declared_fields};
use super::tokenizer::{Flaw, Syntax, Tokenizer, cell_text};
use crate::batch::even_batch;
use crate::text::TextBuilder;
use crate::{BOM, Problem, TextBatch};

/// What the rows of a file must look like.
#[derive(Clone, Debug)]
pub(super) struct Table {
    pub(super) syntax: Syntax,
    /// The cells of the header. A row with fewer is null in the rest.
    pub(super) width: usize,
    /// Whether a row may have one more cell, if that is empty.
    pub(super) trailing_separator: bool,
    /// The line of the header, which comes again where files were joined. Empty if none is looked for.
    pub(super) header: Bytes,
    pub(super) comments: Comments,
}

impl Table {
    /// Reads at most `limit` rows, and calls `visit(row, column, text)` for each cell that is not
    /// empty. A row with no text or a header is skipped, and its cells are taken back by visits with no text.
    /// Only the first `valid` bytes are UTF-8. Returns the number of rows, and of bytes.
    #[inline]
    pub(super) fn read(
        &self,
        text: &[u8],
        valid: usize,
        limit: usize,
        mut visit: impl FnMut(usize, usize, &[u8]),
    ) -> Result<(usize, usize), Flaw> {
        let mut tokenizer = Tokenizer::new(text, self.syntax).with_width(self.width);
        let (mut rows, expected) = (0, self.width);
        while rows < limit {
            if self.comments != Comments::Absent && self.skip_comment(text, &mut tokenizer)? {
                continue;
            }
            let (mut overflows, mut filled) = (false, false);
            let row = tokenizer.next_row(|column, cell| {
                if column < expected {
                    filled = filled || !cell.trim_ascii().is_empty();
                    visit(rows, column, cell);
                } else {
                    overflows |= !cell.trim_ascii().is_empty();
                }
            })?;
            let Some(row) = row else { break };
            if tokenizer.position() > valid {
                return Err(not_utf8(row.start, valid));
            }
            // A spreadsheet saves a blank row as its separators.
            let line = &text[row.start..tokenizer.position()];
            let is_header = line.len().wrapping_sub(self.header.len()) <= 5
                && line.strip_prefix(BOM).unwrap_or(line).trim_ascii_end() == self.header;
            if !filled && !overflows || is_header {
                (0..expected).for_each(|column| visit(rows, column, &[]));
                continue;
            }
            let (found, flaw) =
                (row.cells, |problem| Flaw { problem, row: row.start, at: row.start });
            if overflows || found > expected + usize::from(self.trailing_separator) {
                return Err(flaw(Problem::ExtraCells { found, expected }));
            }
            if found < expected && !row.terminated {
                return Err(flaw(Problem::CutShort { found, expected }));
            }
            rows += 1;
        }
        Ok((rows, tokenizer.position()))
    }

    /// The cells of these rows that start as a JSON object does, each with its column, up to any flaw.
    pub(super) fn braced_cells(&self, text: &[u8]) -> Vec<(usize, String)> {
        let mut cells = Vec::new();
        if memchr::memchr(b'{', text).is_some() {
            let _ = self.read(text, text.len(), usize::MAX, |_, column, cell| {
                let cell = cell.trim_ascii();
                cells.extend(cell.starts_with(b"{").then(|| (column, cell_text(cell))));
            });
        }
        cells
    }

    /// Moves past the next line that is not blank if that is a comment, and tells whether it was.
    fn skip_comment(&self, text: &[u8], tokenizer: &mut Tokenizer<'_>) -> Result<bool, Flaw> {
        let rest = &text[tokenizer.position()..];
        let blank = rest.iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let (start, rest) = (tokenizer.position() + blank, &rest[blank..]);
        if !rest.starts_with(b"#") {
            return Ok(false);
        }
        let line = &rest[..memchr::memchr(self.syntax.newline, rest).unwrap_or(rest.len())];
        if !self.comments.include(line, self.syntax, self.width) {
            return Ok(false);
        }
        if declared_fields(line).is_some_and(|fields| Some(fields) != declared_fields(&self.header))
        {
            return Err(Flaw { problem: Problem::OtherFields, row: start, at: start });
        }
        tokenizer.skip_line(start);
        Ok(true)
    }
}

/// How many bytes at the start of `text` are UTF-8.
pub(super) fn valid_length(text: &[u8]) -> usize {
    simdutf8::compat::from_utf8(text).map_or_else(|error| error.valid_up_to(), str::len)
}

/// The row that starts at `row` has a byte `at` that offset which is not UTF-8.
pub(super) fn not_utf8(row: usize, at: usize) -> Flaw {
    Flaw { problem: Problem::NotEncoded { encoding: "UTF-8", line: None }, row, at }
}

/// The batches in a run of whole rows.
pub(super) struct RowBatches {
    table: Table,
    text: Bytes,
    /// How much of that is UTF-8.
    valid: usize,
    /// For each column of the file, its place in the batch.
    places: Vec<Option<usize>>,
    columns: usize,
    batch_rows: usize,
}

impl RowBatches {
    pub(super) fn new(table: Table, text: Bytes, columns: &[usize], batch_rows: usize) -> Self {
        let mut places = vec![None; table.width];
        for (place, &column) in columns.iter().enumerate() {
            places[column] = Some(place);
        }
        let batch_rows = even_batch(table.syntax.line_breaks(&text) + 1, batch_rows);
        Self { table, valid: valid_length(&text), text, places, columns: columns.len(), batch_rows }
    }

    fn read(&mut self) -> Result<Option<TextBatch>, Problem> {
        let text = std::mem::take(&mut self.text);
        let mut builders: Vec<_> =
            (0..self.columns).map(|_| TextBuilder::new(self.batch_rows)).collect();
        let places = &self.places[..];
        let read = self.table.read(&text, self.valid, self.batch_rows, |row, column, cell| {
            if let Some(place) = places[column] {
                if cell.is_empty() {
                    builders[place].unset(row)
                } else {
                    builders[place].set(row, cell)
                }
            }
        });
        let (rows, bytes) = read.map_err(|flaw| flaw.problem)?;
        (self.text, self.valid) = (text.slice(bytes..), self.valid.saturating_sub(bytes));
        let columns = builders.into_iter().map(|builder| builder.finish(rows, cell_text));
        // A column can only fail by its size.
        let columns = columns.collect::<Result<_, _>>().map_err(|_| Problem::LongRow)?;
        Ok((rows > 0).then_some(TextBatch { rows, columns }))
    }
}

impl Iterator for RowBatches {
    type Item = Result<TextBatch, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.text.is_empty() { None } else { self.read().transpose() }
    }
}
