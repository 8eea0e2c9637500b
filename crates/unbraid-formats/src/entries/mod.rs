//! Text logs. A split is a range of bytes from the start of one entry to that of another.
//!
//! Opening a file reads it once, to count its lines and to find such places. What it has then is what is read later,
//! however it grows.

mod cells;
mod detect;

use std::borrow::Cow;
use std::sync::Arc;

use unbraid_text::{Extractor, MESSAGE, SOURCE_LINE, Starts, Survey, cleaned};

pub use self::cells::extract;
pub(crate) use self::detect::is_text_log;
use crate::encoding::unmarked;
pub use crate::learner::{Grammars, Learner};
use crate::limits::MAX_ROW_BYTES;
use crate::object::Object;
use crate::options::Outline;
use crate::text::{TextBuilder, TextColumn};
use crate::{Batches, Problem, ReadOptions, Result, Split, TextBatch};

/// The column with the text of a JSON event or of an entry, under [`ReadOptions::keeps_everything`].
pub const ORIGINAL_COLUMN: &str = "unbraid:original";

/// A file has about so many blocks, of a size between these.
const BLOCKS: u64 = 256;
const BLOCK_BYTES: (u64, u64) = (64 << 10, 4 << 20);
/// A block in which no entry starts ends after so many bytes, and so does its split.
const MAX_SPLIT_BYTES: u64 = 8 << 20;
/// So much of a file shows where its entries start.
const HEAD_BYTES: usize = 256 << 10;
/// A sample comes from so many places in a file.
const PLACES: usize = 8;

impl Outline {
    async fn new(object: &Object, options: &ReadOptions) -> Result<Self> {
        let head = object.read(0..HEAD_BYTES as u64).await?;
        if !head.contains(&b'\n') && head.trim_ascii_end().contains(&b'\r') {
            return Err(object.error(Problem::BareReturns));
        }
        let starts = options.starts.unwrap_or_else(|| starts_of(&head));
        let step = (object.size() / BLOCKS).clamp(BLOCK_BYTES.0, BLOCK_BYTES.1);
        let mut last = ((head.len() - unmarked(&head).len()) as u64, options.lines_before);
        let (mut blocks, mut reach) = (vec![last], step + BLOCK_BYTES.0);
        while last.0 < object.size() {
            let text = object.read(last.0..last.0 + reach).await?;
            let is_last = last.0 + reach >= object.size();
            let is_end =
                |at: usize, line: &[u8]| at as u64 >= MAX_SPLIT_BYTES || starts.at(&cleaned(line));
            let end = next_line(&text, step as usize, is_last, is_end);
            let Some(end) = end.or(is_last.then_some(text.len())) else {
                if reach > MAX_ROW_BYTES + MAX_SPLIT_BYTES {
                    return Err(object.error(Problem::LongRow));
                }
                reach *= 2;
                continue;
            };
            let lines = memchr::memchr_iter(b'\n', &text[..end]).count();
            (last, reach) = ((last.0 + end as u64, last.1 + lines as u64), step + BLOCK_BYTES.0);
            blocks.push(last);
        }
        Ok(Self { starts, blocks })
    }
}

/// Where the entries start in a text that begins so.
pub(crate) fn starts_of(head: &[u8]) -> Starts {
    Survey::of(cleaned(unmarked(&head[..head.len().min(HEAD_BYTES)])).lines()).starts()
}

/// The offset of the first line after `from` that is wanted. Unless the text `is_whole`, its last line may be cut.
fn next_line(
    text: &[u8],
    from: usize,
    is_whole: bool,
    is_wanted: impl Fn(usize, &[u8]) -> bool,
) -> Option<usize> {
    let mut ends = memchr::memchr_iter(b'\n', text.get(from..)?).map(|at| from + at);
    let mut start = ends.next()? + 1;
    for end in ends.chain(is_whole.then_some(text.len())) {
        if is_wanted(start, &text[start..end]) {
            return Some(start);
        }
        start = end + 1;
    }
    None
}

#[derive(Clone, Debug)]
pub(crate) struct TextFile {
    pub(crate) outline: Arc<Outline>,
    /// `None` until the log has a grammar.
    pub(crate) extractor: Option<Arc<Extractor>>,
    has_original: bool,
}

/// What a column of a text log holds.
#[derive(Clone, Copy)]
enum Content {
    Line,
    Extracted(usize),
    Text,
}

impl TextFile {
    pub(crate) async fn open(object: &Object, options: &ReadOptions) -> Result<Self> {
        let outline = match &options.outline {
            Some(known) => Arc::clone(known),
            None => Arc::new(Outline::new(object, options).await?),
        };
        Ok(Self {
            outline,
            extractor: options.grammars.entries.clone(),
            has_original: options.keeps_everything,
        })
    }

    /// The header comes first, as in the line, and the text last.
    fn contents(&self) -> Vec<(&str, Content)> {
        let own =
            self.extractor.iter().flat_map(|extractor| extractor.columns().iter().enumerate());
        let mut all = Vec::from_iter(own.map(|(at, name)| (&**name, Content::Extracted(at))));
        if let Some(extractor) = &self.extractor {
            all[..=extractor.grammar().header.len()].rotate_left(1);
        }
        all.insert(0, (SOURCE_LINE, Content::Line));
        all.push((MESSAGE, Content::Text));
        all.extend(self.has_original.then_some((ORIGINAL_COLUMN, Content::Text)));
        all
    }

    pub(crate) fn columns(&self) -> Vec<TextColumn> {
        self.contents().into_iter().map(|(name, _)| TextColumn::plain(name)).collect()
    }

    pub(crate) fn splits(&self, bytes: u64) -> Vec<Split> {
        let mut splits = Vec::<Split>::new();
        for pair in self.outline.blocks.windows(2) {
            match splits
                .last_mut()
                .filter(|last| last.end - last.start < bytes.min(MAX_SPLIT_BYTES))
            {
                Some(last) => last.end = pair[1].0,
                None => splits.push(pair[0].0..pair[1].0),
            }
        }
        splits
    }

    pub(crate) fn lines(&self) -> u64 {
        let blocks = &self.outline.blocks;
        blocks.first().zip(blocks.last()).map_or(0, |(first, last)| last.1 - first.1 + 1)
    }

    /// Runs of entries from places that are spread evenly, with about so many `lines` in all.
    pub(crate) async fn sample(&self, object: &Object, lines: u64) -> Result<Vec<Vec<String>>> {
        let (blocks, mut runs) = (&self.outline.blocks, Vec::new());
        let places = if lines >= self.lines() { 1 } else { PLACES.min(blocks.len() - 1) };
        for place in 0..places {
            let [first, limit] =
                [place, place + 1].map(|place| place * (blocks.len() - 1) / places);
            let (last_line, mut run) = (blocks[first].1 + lines / places as u64, Vec::new());
            for pair in blocks[first..=limit].windows(2).take_while(|pair| pair[0].1 <= last_line) {
                let mut entries = self.entries(object, pair[0].0..pair[1].0).await?;
                let own = entries.take(usize::MAX, last_line + 1);
                run.extend(own.into_iter().map(|(_, text)| text.to_owned()));
            }
            runs.push(run);
        }
        Ok(runs)
    }

    async fn entries(&self, object: &Object, split: Split) -> Result<Entries> {
        let blocks = &self.outline.blocks;
        let before = blocks
            .get(blocks.partition_point(|block| block.0 < split.start))
            .map_or(0, |block| block.1);
        let bytes = object.read(split).await?;
        let text = match cleaned(&bytes) {
            Cow::Owned(text) => text,
            // This takes the buffer over, and copies nothing.
            Cow::Borrowed(_) => String::from_utf8(bytes.into()).unwrap_or_default(),
        };
        Ok(Entries { text, at: 0, line: before + 1, starts: self.outline.starts })
    }

    pub(crate) async fn read(
        &self,
        object: &Object,
        split: Split,
        columns: &[usize],
        batch_rows: usize,
    ) -> Result<Batches> {
        let (mut entries, contents) = (self.entries(object, split).await?, self.contents());
        let wanted = Vec::from_iter(columns.iter().map(|&at| contents[at].1));
        let (extractor, object) = (self.extractor.clone(), object.clone());
        Ok(Box::new(std::iter::from_fn(move || {
            let entries = entries.take(batch_rows.max(1), u64::MAX);
            let batch =
                (!entries.is_empty()).then(|| batch(&entries, extractor.as_deref(), &wanted))?;
            Some(batch.map_err(|problem| object.error(problem)))
        })))
    }
}

/// Those of a split.
struct Entries {
    text: String,
    at: usize,
    line: u64,
    starts: Starts,
}

impl Entries {
    /// So many of the next, as far as they start by the `last_line`. Each has the number of its first line.
    fn take(&mut self, most: usize, last_line: u64) -> Vec<(u64, &str)> {
        let mut entries = Vec::new();
        while entries.len() < most && self.at < self.text.len() && self.line <= last_line {
            let (length, lines) = self.starts.entry(&self.text[self.at..]);
            let text = self.text[self.at..self.at + length].trim_ascii_end();
            // Only the first of a file can have blank lines in front.
            let indent = text.bytes().take_while(u8::is_ascii_whitespace).zip(1..);
            let (blank, first) = indent
                .filter(|(byte, _)| *byte == b'\n')
                .fold((0, self.line), |(_, line), (_, end)| (end, line + 1));
            entries.extend((!text.is_empty()).then_some((first, &text[blank..])));
            (self.at, self.line) = (self.at + length, self.line + lines);
        }
        entries
    }
}

fn batch(
    entries: &[(u64, &str)],
    extractor: Option<&Extractor>,
    wanted: &[Content],
) -> Result<TextBatch, Problem> {
    let rows = entries.len();
    let outputs =
        Vec::from_iter(wanted.iter().filter_map(|content| {
            if let Content::Extracted(at) = content { Some(*at) } else { None }
        }));
    let texts = entries.iter().map(|(_, text)| Some(*text));
    let extracted = extractor
        .filter(|_| !outputs.is_empty())
        .map(|extractor| extract(extractor, texts, &outputs));
    let mut extracted = extracted.transpose()?.into_iter().flatten();
    let column = |content: &Content| {
        if let Content::Extracted(_) = content {
            return extracted.next().ok_or(Problem::LongRow);
        }
        let (mut builder, mut digits) = (TextBuilder::new(rows), itoa::Buffer::new());
        for (row, &(line, text)) in entries.iter().enumerate() {
            builder.push(
                row,
                if let Content::Line = content { digits.format(line) } else { text }.as_bytes(),
            );
        }
        cells::finish(builder, rows)
    };
    Ok(TextBatch { rows, columns: wanted.iter().map(column).collect::<Result<_, _>>()? })
}
