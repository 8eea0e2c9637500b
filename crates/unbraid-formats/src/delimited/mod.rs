//! CSV and its relatives. A split is a range of bytes, and holds the lines that start in it.
//!
//! A line break inside a quoted cell does not end a row, and only reading from the start of the
//! file tells where such cells are. But if a split that starts at a row ends outside quotes, then
//! the next one starts at a row too. So when all splits parse, all were cut rightly, and only
//! when one does not is the file surveyed from its start.

mod drawn;
mod first_row;
mod notes;
mod preamble;
mod remarks;
mod rows;
mod sniff;
mod tokenizer;

use bytes::Bytes;

pub(crate) use self::drawn::DrawnTable;
pub(crate) use self::preamble::{AfterTruncation, Preamble};
use self::remarks::Comments;
use self::rows::{RowBatches, Table, not_utf8, valid_length};
pub(crate) use self::sniff::{Header, SEPARATORS};
use self::sniff::{Layout, SAMPLE_ROWS};
use self::tokenizer::Flaw;
use crate::encoding::unmarked;
use crate::limits::MAX_ROW_BYTES;
use crate::object::Object;
use crate::{Batches, Error, Flawed, MAX_FLAWED, Problem, ReadOptions, Result, Split, TableLayout};

/// The sample grows no further than this for the sake of more rows.
const MAX_SAMPLE_BYTES: usize = 1 << 20;
/// The end of a file, in which a row of totals is looked for.
const TAIL_BYTES: u64 = 4 << 10;
/// How far past its end a split is first read, to finish its last line.
const FIRST_OVERREAD: u64 = 16 << 10;
/// The size of the splits between flawed rows.
const SOUND_SPLIT_BYTES: u64 = 1 << 20;
/// So much is set aside of a row that is longer than the limit.
const EXCERPT_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct DelimitedFile {
    table: Table,
    /// The offset and the line at which the rows of events start.
    body: u64,
    body_line: u64,
    /// The offset at which they end.
    end: u64,
    pub(crate) layout: TableLayout,
    /// If flawed rows are set aside, those and the splits that hold all others.
    pub(crate) flawed: Vec<Flawed>,
    sound: Option<Vec<Split>>,
    /// Whether the last of those splits ends the file, with no line break.
    pub(crate) has_open_row: bool,
}

/// What the first rows of a file show of its columns.
pub(crate) struct Head {
    pub(crate) names: Vec<String>,
    /// The cells that start as a JSON object does, each with its column.
    pub(crate) braced_cells: Vec<(usize, String)>,
}

impl DelimitedFile {
    /// Opens the file, given its first bytes.
    pub(crate) async fn open(
        object: &Object,
        mut head: Bytes,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<(Self, Head)> {
        let mark = head.len() - unmarked(&head).len();
        let wanted = SAMPLE_ROWS as u64
            + options.header_line.max(options.skip_lines).unwrap_or(0).min(1 << 20);
        let (text, newline) = loop {
            let text = head.slice(mark..);
            let newline = sniff::newline(&text);
            let whole = head.len() as u64 == object.size();
            let lines = memchr::memchr_iter(newline, &text).count() as u64;
            match memchr::memrchr(newline, &text) {
                _ if whole => break (text, newline),
                Some(last) if lines >= wanted || head.len() >= MAX_SAMPLE_BYTES => {
                    break (text.slice(..=last), newline);
                }
                _ if head.len() as u64 >= MAX_ROW_BYTES => {
                    return Err(object.error(Problem::LongRow));
                }
                _ => head = object.read(0..MAX_ROW_BYTES.min(4 * head.len() as u64)).await?,
            }
        };

        let mut layout =
            sniff::sniff(&text, newline, options).map_err(|flaw| match flaw.problem {
                Problem::Empty | Problem::NoHeaderAt(_) => object.error(flaw.problem),
                _ => located(object, flaw, &text, newline, 1),
            })?;
        let valid = valid_length(&text[..layout.body]);
        if valid < layout.body {
            return Err(located(object, not_utf8(0, valid), &text, newline, 1));
        }
        let tail = match object.size() - head.len() as u64 {
            0 => text.clone(),
            _ => object.read(object.size().saturating_sub(TAIL_BYTES)..object.size()).await?,
        };
        let (syntax, width) = (layout.syntax, layout.names.len());
        let is_whole = head.len() as u64 == object.size();
        // Of a longer file, the first line of the tail may be cut.
        let cut = memchr::memchr(newline, &tail).map_or(tail.len(), |at| at + 1);
        let last_rows = tail.slice(if is_whole { layout.body } else { cut }..);
        let (footer_bytes, footer_lines) = remarks::footer(&last_rows, syntax, width);
        let last_rows = last_rows.slice(..last_rows.len() - footer_bytes);
        let last_line = last_rows.trim_ascii_end().rsplit(|&byte| byte == newline).next();
        let prose = Comments::prose(&text[layout.body..], syntax);
        if layout.comments == Comments::Absent
            && last_line.is_some_and(|line| prose.include(line, syntax, width))
        {
            layout.comments = prose;
        }
        notes.extend(notes::guesses(&layout, &object.name, options));
        notes.extend(notes::odd_rows(&layout, &text, &last_rows));
        notes.extend(notes::skipped(&layout, &text, is_whole, footer_lines));
        let stated = layout.stated(&text);
        let Layout { names, header, body, trailing_separator, comments, .. } = layout;
        // In a file of one column, a value may well equal the name.
        let header = match comments {
            Comments::All => {
                text[header..body].split(|&byte| byte == newline).next().unwrap_or_default()
            }
            _ if width > 1 => text[header..body].trim_ascii_end(),
            _ => &[],
        };
        let header = Bytes::copy_from_slice(header);
        let table = Table { syntax, width, trailing_separator, header, comments };
        let braced_cells = table.braced_cells(&text[body..]);
        let mut file = Self {
            table,
            end: object.size() - footer_bytes as u64,
            body: (mark + body) as u64,
            body_line: 1 + syntax.line_breaks(&text[..body]) as u64,
            layout: stated,
            flawed: Vec::new(),
            sound: None,
            has_open_row: false,
        };
        if options.keeps_everything {
            let mut flawed = Vec::new();
            let sound = file.survey(object, SOUND_SPLIT_BYTES, Some(&mut flawed)).await?;
            file.has_open_row = !tail.ends_with(&[newline])
                && sound.last().is_some_and(|split| split.end == object.size());
            (file.sound, file.flawed) = (Some(sound), flawed);
        }
        Ok((file, Head { names, braced_cells }))
    }

    pub(crate) fn splits(&self, bytes: u64) -> Vec<Split> {
        if let Some(sound) = &self.sound {
            return sound.clone();
        }
        let step = bytes.clamp(1, MAX_ROW_BYTES);
        let starts = (self.body..self.end).step_by(step as usize);
        starts.map(|start| start..self.end.min(start + step)).collect()
    }

    /// With a list for them, flawed rows go there and lie in no split.
    pub(crate) async fn survey(
        &self,
        object: &Object,
        bytes: u64,
        mut flawed: Option<&mut Vec<Flawed>>,
    ) -> Result<Vec<Split>> {
        let step = bytes.clamp(1, MAX_ROW_BYTES);
        let (mut start, mut line, mut reach) = (self.body, self.body_line, step);
        let mut splits = Vec::new();
        while start < self.end {
            let (mut text, can_reach_on) = match (
                self.lines(object, start..self.end.min(start + reach)).await,
                flawed.as_mut(),
            ) {
                (Err(Error { problem: Problem::LongRow, .. }), Some(flawed)) => {
                    let text = object.read(start..start + reach).await?;
                    let Some(last) = memchr::memrchr(self.table.syntax.newline, &text) else {
                        let excerpt = &text[..text.len().min(EXCERPT_BYTES)];
                        flawed.push(Flawed::new(line, Problem::LongRow, excerpt));
                        (start, line) = (self.next_line(object, start).await?, line + 1);
                        continue;
                    };
                    (text.slice(..=last), false)
                }
                (text, _) => (text?, reach < MAX_ROW_BYTES),
            };
            let mut end = start + text.len() as u64;
            match self.table.read(&text, valid_length(&text), usize::MAX, |_, _, _| {}) {
                Ok(_) => {}
                Err(Flaw { problem: Problem::OpenQuote, row, .. })
                    if end < self.end && (row > 0 || can_reach_on) =>
                {
                    text.truncate(row);
                    end = start + text.len() as u64;
                }
                Err(flaw) => {
                    let syntax = self.table.syntax;
                    // The rows after other fields would be read under the wrong names.
                    let costs_a_row = !matches!(flaw.problem, Problem::OtherFields);
                    let Some(flawed) =
                        flawed.as_mut().filter(|flawed| costs_a_row && flawed.len() < MAX_FLAWED)
                    else {
                        return Err(located(object, flaw, &text, syntax.newline, line));
                    };
                    let (sound, rest) = text.split_at(flaw.row);
                    // The lines of a cell that is still being written are no rows.
                    let is_half_written = matches!(flaw.problem, Problem::OpenQuote)
                        && !rest.ends_with(&[syntax.newline])
                        && !syntax.has_later_row(rest, self.table.width);
                    let row = if is_half_written { rest } else { &rest[..syntax.flawed_row(rest)] };
                    end = start + sound.len() as u64;
                    splits.extend((end > start).then_some(start..end));
                    line += syntax.line_breaks(sound) as u64;
                    flawed.push(Flawed::new(line, flaw.problem, row));
                    line += syntax.line_breaks(row) as u64;
                    // Flaws come in runs, and each would have the same text read again.
                    (start, reach) = (end + row.len() as u64, FIRST_OVERREAD);
                    continue;
                }
            }
            if end == start {
                reach *= 2;
            } else {
                splits.push(start..end);
                line += self.table.syntax.line_breaks(&text) as u64;
                (start, reach) = (end, step);
            }
        }
        Ok(splits)
    }

    pub(crate) async fn read(
        &self,
        object: &Object,
        split: Split,
        columns: &[usize],
        batch_rows: usize,
    ) -> Result<Batches> {
        let text = self.lines(object, split).await?;
        let object = object.clone();
        let batches = RowBatches::new(self.table.clone(), text, columns, batch_rows);
        Ok(Box::new(batches.map(move |batch| batch.map_err(|problem| object.error(problem)))))
    }

    /// The offset of the first line that starts after `from`, or else the size of the file.
    async fn next_line(&self, object: &Object, mut from: u64) -> Result<u64> {
        while from < object.size() {
            let stored = object.read(from..from + SOUND_SPLIT_BYTES).await?;
            if let Some(end) = self.line_end(&stored, 0) {
                return Ok(from + end as u64);
            }
            from += SOUND_SPLIT_BYTES;
        }
        Ok(object.size())
    }

    /// The offset just past the first line break at or after `from`.
    fn line_end(&self, text: &[u8], from: usize) -> Option<usize> {
        Some(from + memchr::memchr(self.table.syntax.newline, text.get(from..)?)? + 1)
    }

    /// The bytes of the lines that start in `split`.
    async fn lines(&self, object: &Object, split: Split) -> Result<Bytes> {
        // A line starts at an offset if the body does, or a line break ends there: so look one byte back.
        let is_first = split.start == self.body;
        let from = split.start - u64::from(!is_first);
        let mut overread = FIRST_OVERREAD;
        loop {
            let stored = object.read(from..split.end + overread).await?;
            let line_end = |at| self.line_end(&stored, at);
            let to_end = split.end + overread >= object.size();
            let end = line_end(((split.end - from) as usize).saturating_sub(1))
                .or(to_end.then_some(stored.len()));
            match end {
                Some(end) if is_first => return Ok(stored.slice(..end)),
                Some(end) => return Ok(stored.slice(line_end(0).unwrap_or(end)..end)),
                None if overread >= MAX_ROW_BYTES => return Err(object.error(Problem::LongRow)),
                None => overread *= 16,
            }
        }
    }
}

/// A flaw in `text`, which starts on `first_line`, as an error that names its line.
fn located(object: &Object, flaw: Flaw, text: &[u8], newline: u8, first_line: u64) -> Error {
    let line = first_line + memchr::memchr_iter(newline, &text[..flaw.at]).count() as u64;
    Error { line: Some(line), ..object.error(flaw.problem) }
}
