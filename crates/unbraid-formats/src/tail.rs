//! Text that is still being written.

use std::time::{Duration, Instant};

use encoding_rs::Encoding;
use unbraid_text::{MAX_ENTRY_BYTES, Starts, cleaned};

use crate::delimited::{AfterTruncation, DrawnTable, Preamble};
use crate::encoding::encoding_of;
use crate::entries::starts_of;
use crate::json_lines::{MAX_LEADING_LINES, is_json_lines};
use crate::limits::MAX_ROW_BYTES;
use crate::signature::{HEAD_BYTES, Signature, signature};
use crate::{ReadOptions, TextFormat};

/// A quote that is still open after this long, with rows after it, is a stray one.
const QUOTE_PATIENCE: Duration = Duration::from_secs(2);
/// An entry of a text log that has not gone on after this long has ended.
const ENTRY_PATIENCE: Duration = Duration::from_millis(300);

/// Cuts a growing stream of delimited text, JSON Lines or a text log into chunks, each of which reads as a file.
#[derive(Debug)]
pub struct Tail {
    options: ReadOptions,
    pending: Vec<u8>,
    shape: Option<StreamFormat>,
    /// The lines of events in earlier chunks.
    lines: u64,
    /// The preamble that the file had before it was truncated, and whether that cut a line in two.
    earlier: Option<(Preamble, bool)>,
    /// The end of that line.
    fragment: Option<Vec<u8>>,
    has_inherited: bool,
    quote: Quote,
    /// Whether it is in a line that has passed the limit, and of which the start has been passed on.
    is_in_long_line: bool,
}

/// Whether a quote, or an entry that may go on, keeps the whole lines at the start of the pending bytes from being rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Quote {
    Closed,
    OpenUntil(Instant),
    Overdue,
}

#[derive(Debug)]
enum StreamFormat {
    JsonLines,
    Text(Starts),
    Delimited(Preamble),
    /// Any other format, which can only be read once it has ended.
    Whole,
}

/// Whole rows, under the header of their stream.
#[derive(Debug)]
#[non_exhaustive]
pub struct Chunk {
    /// The content.
    pub bytes: Vec<u8>,
    /// How to read it.
    pub options: ReadOptions,
    /// What to add to one of its line numbers, to get that in the stream.
    pub skipped_lines: u64,
}

impl Chunk {
    /// Whether it is JSON Lines.
    pub fn is_json_lines(&self) -> bool {
        self.options.is_part
    }
}

impl Tail {
    /// For a stream that has not begun.
    pub fn new(options: ReadOptions) -> Self {
        Self {
            options,
            pending: Vec::new(),
            shape: None,
            lines: 0,
            earlier: None,
            fragment: None,
            has_inherited: false,
            quote: Quote::Closed,
            is_in_long_line: false,
        }
    }

    /// For a file that once had this [`header`](Self::header), and may have lost it by being truncated.
    /// `was_cut` is whether that happened in the middle of a line.
    pub fn with_earlier_header(self, header: &[u8], was_cut: bool) -> Self {
        let earlier = Preamble::of(header, &self.options).map(|preamble| (preamble, was_cut));
        Self { earlier, ..self }
    }

    /// Its lines up to and including the first row, if it is delimited text with a header.
    pub fn header(&self) -> Option<Vec<u8>> {
        let Some(StreamFormat::Delimited(preamble)) = &self.shape else { return None };
        preamble.has_header().then(|| [&preamble.bytes[..], &preamble.first_row].concat())
    }

    /// Whether it has no header of its own, and has taken the earlier one.
    pub fn has_inherited(&self) -> bool {
        self.has_inherited
    }

    /// The first line of a truncated file, if that has turned out to be only the end of a row.
    pub fn take_fragment(&mut self) -> Option<Vec<u8>> {
        self.fragment.take()
    }

    /// Removes what follows the last line break, for a stream that has broken off.
    pub fn take_open_line(&mut self) -> Vec<u8> {
        self.pending.split_off(memchr::memrchr(b'\n', &self.pending).map_or(0, |at| at + 1))
    }

    /// When [`take`](Self::take) may have rows although no more bytes have come.
    pub fn deadline(&self) -> Option<Instant> {
        if let Quote::OpenUntil(deadline) = self.quote { Some(deadline) } else { None }
    }

    /// Takes the next bytes.
    pub fn push(&mut self, mut bytes: &[u8]) {
        if self.is_in_long_line {
            let Some(end) = memchr::memchr(b'\n', bytes) else { return };
            (bytes, self.is_in_long_line) = (&bytes[end..], false);
        }
        self.pending.extend_from_slice(bytes);
    }

    /// The bytes that are in no chunk yet.
    pub fn pending(&self) -> &[u8] {
        &self.pending
    }

    /// Whether it has enough to tell its format.
    pub fn has_begun(&self) -> bool {
        self.shape.is_some()
    }

    /// Whether it has turned out to be in a format that cannot be cut.
    pub fn is_uncuttable(&self) -> bool {
        matches!(self.shape, Some(StreamFormat::Whole))
    }

    /// The bytes that are in no chunk.
    pub fn into_pending(self) -> Vec<u8> {
        self.pending
    }

    /// The rows that are complete, if there are any. With `has_ended`, all are.
    pub fn take(&mut self, has_ended: bool) -> Option<Chunk> {
        if self.earlier.is_some() && !has_ended {
            self.resume()?;
        }
        if self.deadline().is_some_and(|deadline| deadline <= Instant::now()) {
            self.quote = Quote::Overdue;
        }
        if self.shape.is_none() {
            self.shape = if has_ended { Some(StreamFormat::Whole) } else { self.detect() };
            if let Some(StreamFormat::Delimited(preamble)) = &self.shape {
                self.pending.drain(..preamble.bytes.len());
            }
        }
        let (text, mut options) = (&self.pending, self.options.clone());
        let (header, complete) = match self.shape.as_ref()? {
            StreamFormat::Whole => (&[][..], 0),
            StreamFormat::JsonLines => {
                let lines = memchr::memrchr(b'\n', text).map_or(0, |at| at + 1);
                options.format.get_or_insert(TextFormat::Json);
                options.is_part = true;
                (&[][..], if is_json_lines(&text[lines..]) { text.len() } else { lines })
            }
            &StreamFormat::Text(starts) => {
                (options.format, options.starts) = (Some(TextFormat::Text), Some(starts));
                options.lines_before = self.lines;
                (&[][..], whole_entries(text, starts, self.quote == Quote::Overdue))
            }
            StreamFormat::Delimited(preamble) => {
                preamble.pin(&mut options);
                (&preamble.bytes[..], preamble.whole_rows(text, self.quote == Quote::Overdue))
            }
        };
        // A row past the limit is passed on, to be refused.
        let is_endless = !self.is_uncuttable() && (text.len() - complete) as u64 > MAX_ROW_BYTES;
        let rows = &text[..if has_ended || is_endless { text.len() } else { complete }];
        let (bytes, skipped_lines) = ([header, rows].concat(), self.lines);
        let is_blank = rows.trim_ascii().is_empty() && !(has_ended && self.is_uncuttable());
        self.lines += memchr::memchr_iter(b'\n', rows).count() as u64;
        let is_open = !self.is_uncuttable() && text[rows.len()..].contains(&b'\n');
        if !is_open {
            self.quote = Quote::Closed;
        } else if !rows.is_empty() || self.quote == Quote::Closed {
            let is_text = matches!(self.shape, Some(StreamFormat::Text(_)));
            self.quote = Quote::OpenUntil(
                Instant::now() + if is_text { ENTRY_PATIENCE } else { QUOTE_PATIENCE },
            );
        }
        self.is_in_long_line |= is_endless;
        self.pending.drain(..rows.len());
        (!is_blank).then_some(Chunk { bytes, options, skipped_lines })
    }

    /// Takes the earlier header for its own, unless the text has one. `None` until there is enough to tell.
    fn resume(&mut self) -> Option<()> {
        let (text, (preamble, was_cut)) = (&self.pending, self.earlier.as_ref()?);
        let head = &text[..text.len().min(HEAD_BYTES as usize)];
        let lines = &text[..memchr::memrchr(b'\n', text).map_or(0, |at| at + 1)];
        let is_table = self.has_ascii_lines(head)
            && matches!(signature(head, &self.options), Ok(Signature::Text(TextFormat::Delimited)));
        let after_truncation = match is_table && text.len() - lines.len() < MAX_ROW_BYTES as usize {
            true => preamble.after_truncation(lines, *was_cut)?,
            false => AfterTruncation::Header,
        };
        let (mut preamble, _) = self.earlier.take()?;
        if after_truncation == AfterTruncation::Fragment {
            let end = memchr::memchr(b'\n', &self.pending)?;
            self.fragment = Some(self.pending.drain(..=end).collect());
        }
        if after_truncation != AfterTruncation::Header {
            let mut lines = self.pending.split_inclusive(|&byte| byte == b'\n');
            preamble.restart_at(lines.next().unwrap_or_default());
            self.has_inherited = true;
            self.shape = Some(StreamFormat::Delimited(preamble));
        }
        Some(())
    }

    /// Whether a text that starts so can be cut at line breaks before it is decoded.
    fn has_ascii_lines(&self, head: &[u8]) -> bool {
        encoding_of(head, self.options.encoding.as_deref()).is_ok_and(Encoding::is_ascii_compatible)
    }

    /// `None` until there is enough to tell.
    fn detect(&self) -> Option<StreamFormat> {
        let text = &self.pending;
        let head = &text[..text.len().min(HEAD_BYTES as usize)];
        let lines = &text[..memchr::memrchr(b'\n', text).map_or(0, |at| at + 1)];
        // A banner may look like a table of one column, and a line that is cut like a document.
        let is_early = memchr::memchr_iter(b'\n', head).count() < MAX_LEADING_LINES
            && text.len() == head.len();
        let is_array = text.trim_ascii_start().starts_with(b"[{") || text.starts_with(b"[\n");
        match signature(head, &self.options) {
            _ if text.len() < 4 => None,
            _ if !self.has_ascii_lines(head) => Some(StreamFormat::Whole),
            Ok(Signature::Text(TextFormat::Delimited))
                if DrawnTable::of(head, &self.options).is_some() =>
            {
                Some(StreamFormat::Whole)
            }
            Ok(Signature::Text(TextFormat::Delimited)) => {
                let is_long = lines.is_empty() && text.contains(&b'\r') && text.len() > head.len();
                let is_sure = |preamble: &Preamble| {
                    preamble.names.len() > 1 || !is_early || self.options.format.is_some()
                };
                let preamble = Preamble::of(lines, &self.options).filter(is_sure);
                preamble
                    .map(StreamFormat::Delimited)
                    .or((is_long || text.len() as u64 > MAX_ROW_BYTES)
                        .then_some(StreamFormat::Whole))
            }
            Ok(Signature::Text(TextFormat::Text)) => {
                (!lines.is_empty()).then(|| StreamFormat::Text(starts_of(lines)))
            }
            Ok(Signature::Text(TextFormat::Json | TextFormat::JsonLines)) => {
                match is_json_lines(text) {
                    true => Some(StreamFormat::JsonLines),
                    false if !is_array && (is_early || lines.is_empty()) => None,
                    false => Some(StreamFormat::Whole),
                }
            }
            _ => Some(StreamFormat::Whole),
        }
    }
}

/// The length of the entries that have ended. The last has if it `is_overdue`, or is as long as one may be.
fn whole_entries(text: &[u8], starts: Starts, is_overdue: bool) -> usize {
    let lines = memchr::memrchr(b'\n', text).map_or(0, |at| at + 1);
    let mut end = lines;
    for line in text[..lines].split_inclusive(|&byte| byte == b'\n').rev() {
        end -= line.len();
        if is_overdue || lines - end > MAX_ENTRY_BYTES {
            return lines;
        } else if starts.at(cleaned(line).trim_end_matches('\n')) {
            break;
        }
    }
    end
}
