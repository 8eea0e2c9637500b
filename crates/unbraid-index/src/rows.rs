//! The rows of a file as events.

use std::collections::{HashMap, VecDeque};
use std::iter::Peekable;
use std::sync::Arc;

use unbraid_core::Normalizer;
use unbraid_formats::text::{Kind, TextView};
use unbraid_formats::{ColumnRequest, LogFile, ORIGINAL_COLUMN, Split, TextBatch};
use unbraid_log::activity_of_file;
use unbraid_log::live::{RepeatedHour, SetbackWatch};
use unbraid_log::{Log, LogSplit, Reader, SplitSize};
use unbraid_search::{Attribute, Event, EventId, Value, Writer};

use crate::Result;
use crate::events::RoleExtractor;
use crate::point_zero::Endings;

/// A batch has at most this many rows, and this many cells.
const BATCH_ROWS: usize = 1 << 13;
const BATCH_CELLS: usize = 1 << 18;

type Batches = Peekable<Box<dyn Iterator<Item = datafusion::error::Result<TextBatch>> + Send>>;

/// A row as an event, which has no id yet.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) event: Event,
    /// How many of its attributes are cells of the file. The rest are derived.
    pub(crate) cells: usize,
    /// Stands for the rows before it.
    pub(crate) previous: EventId,
    /// Stands for those and itself.
    pub(crate) digest: EventId,
    /// Whether it ends its file with no line break, so that it may be half written.
    pub(crate) is_open: bool,
}

impl Row {
    /// Its id by its place, if `copy` other logs have the same rows up to here.
    pub(crate) fn id(&self, copy: u32) -> EventId {
        former_id(self.digest, copy).after(self.previous)
    }
}

/// That id in an index of format 1.
pub(crate) fn former_id(digest: EventId, copy: u32) -> EventId {
    if copy == 0 { digest } else { digest.then(&copy.to_le_bytes()) }
}

/// The numbers of the events that are stored for the row with this digest.
pub(crate) fn copies(writer: &Writer, previous: EventId, digest: EventId) -> Vec<u32> {
    let number = |copy| {
        let former = former_id(digest, copy);
        writer.number(former.after(previous)).or_else(|| writer.number(former))
    };
    (0..).map_while(number).collect()
}

/// What a digest takes in of an event whose first `cells` attributes are those of its file.
pub(crate) fn content(event: &Event, cells: usize) -> Vec<u8> {
    let mut content = Vec::new();
    write_content(event, cells, &mut content);
    content
}

fn write_content(event: &Event, cells: usize, content: &mut Vec<u8>) {
    content.clear();
    if let Some(original) = &event.original {
        return content.extend(original.as_bytes());
    }
    for Attribute { name, text, .. } in event.attributes().take(cells) {
        [name, "\0", text, "\0"].iter().for_each(|part| content.extend(part.as_bytes()));
    }
}

/// Reads one of the sources of a log.
pub(crate) struct Rows<'a> {
    source: &'a Log,
    extractor: &'a RoleExtractor,
    batch_rows: usize,
    /// Stands for all rows so far.
    pub(crate) digest: EventId,
    /// Those that are still to be read, each with the position of its file.
    splits: VecDeque<(usize, Split)>,
    /// The position and the reader of the current file, its columns, and what is left of the current split.
    file: Option<(usize, Arc<Reader>)>,
    columns: Vec<Column<'a>>,
    batches: Option<Batches>,
    /// How many events have no time, how many of those have one that cannot be read, and one such.
    timeless: u64,
    unreadable: u64,
    example: Option<String>,
    hour: RepeatedHour,
    setbacks: SetbackWatch,
    has_setback: bool,
}

/// A column of one file, and where a batch has it.
struct Column<'a> {
    name: &'a str,
    normalizer: &'a Normalizer,
    role: Role,
    written: usize,
    /// If its values differ from what is written.
    value: Option<usize>,
    endings: Endings,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Stored,
    /// It is kept, but a derived column has taken its place.
    Replaced,
    Derived,
    Original,
}

impl<'a> Rows<'a> {
    /// For the rows that follow those that `digest` stands for.
    pub(crate) fn new(source: &'a Log, extractor: &'a RoleExtractor, digest: EventId) -> Self {
        let bytes = SplitSize::new(&source.files, 1, None).bytes;
        let splits = source.files.files.iter().enumerate().flat_map(|(at, (_, file))| {
            file.splits(bytes, 1).into_iter().map(move |split| (at, split))
        });
        Self {
            source,
            extractor,
            batch_rows: BATCH_ROWS,
            digest,
            splits: splits.collect(),
            file: None,
            columns: Vec::new(),
            batches: None,
            timeless: 0,
            unreadable: 0,
            example: None,
            hour: extractor.hour.clone(),
            setbacks: SetbackWatch::default(),
            has_setback: false,
        }
    }

    pub(crate) fn with_batch_rows(self, batch_rows: usize) -> Self {
        Self { batch_rows, ..self }
    }

    /// The next rows, of which there is at least one.
    pub(crate) async fn next(&mut self) -> Result<Option<Vec<Row>>> {
        let source = self.source;
        loop {
            if let (Some(batches), Some((at, _))) = (&mut self.batches, &self.file)
                && let Some(batch) = batches.next()
            {
                let file = &source.files.files[*at].1;
                let is_open =
                    file.has_open_row() && self.splits.is_empty() && batches.peek().is_none();
                return Ok(Some(self.rows(&batch?, file.name(), is_open)));
            }
            let Some((at, range)) = self.splits.pop_front() else { return Ok(None) };
            let (stored, file) = &source.files.files[at];
            let reader = match &self.file {
                Some((current, reader)) if *current == at => Arc::clone(reader),
                _ => {
                    let wants;
                    (self.columns, wants) = columns(source, file);
                    let rows = (BATCH_CELLS / self.columns.len().max(1)).clamp(1, self.batch_rows);
                    Arc::new(Reader::new(source, wants, Some(rows)))
                }
            };
            self.file = Some((at, Arc::clone(&reader)));
            let batches: Box<dyn Iterator<Item = _> + Send> =
                Box::new(reader.read(LogSplit { file: Arc::clone(stored), range }).await?);
            self.batches = Some(batches.peekable());
        }
    }

    fn rows(&mut self, batch: &TextBatch, file: &str, ends_open: bool) -> Vec<Row> {
        let views: Vec<_> = batch.columns.iter().map(|column| TextView::new(column)).collect();
        let (mut rows, mut content) = (Vec::<Row>::with_capacity(batch.rows), Vec::new());
        let (extractor, default_type) = (self.extractor, activity_of_file(file));
        for row in 0..batch.rows {
            let mut event =
                rows.first().map(|first| Event::sized_like(&first.event)).unwrap_or_default();
            let cells = fill(&mut event, &mut self.columns, &views, row);
            write_content(&event, cells, &mut content);
            event.kind = extractor.kind(&event).as_deref().unwrap_or(default_type).to_owned();
            event.source = file.to_owned();
            event.time = extractor.time(&event, &mut self.hour).and_then(|(text, time)| {
                if time.is_none() {
                    self.unreadable += 1;
                    self.example.get_or_insert_with(|| format!("{text:.60}"));
                }
                time
            });
            self.has_setback |= event.time.is_some_and(|time| self.setbacks.sees(time));
            self.timeless += u64::from(event.time.is_none());
            let (previous, is_open) = (self.digest, ends_open && row + 1 == batch.rows);
            self.digest = previous.then(&content);
            rows.push(Row { event, cells, previous, digest: self.digest, is_open });
        }
        rows
    }

    /// The forms that the values of each column of the current file have had.
    pub(crate) fn endings(&self) -> impl Iterator<Item = (&str, Endings)> {
        self.columns.iter().map(|column| (column.name, column.endings))
    }

    /// Whether any row so far has a time that cannot be read, or that may need a zone.
    pub(crate) fn has_doubtful_time(&self) -> bool {
        self.unreadable > 0 || self.has_setback
    }

    /// What is wrong with the times of the rows so far.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> + use<> {
        let (unreadable, lacking) = (self.unreadable, self.timeless - self.unreadable);
        let of_unreadable = self.example.as_ref().map(|example| {
            format!(
                "cannot read times such as {example:?}, so events are stored with none: \
                 {unreadable} (see --time-format)"
            )
        });
        let of_lacking = (lacking > 0 && !self.extractor.clocks.is_empty()).then(|| {
            format!(
                "events have nothing or a placeholder in the column of the time, and are stored with none: {lacking}"
            )
        });
        of_unreadable.into_iter().chain(of_lacking)
    }
}

/// Those of the file in its order and then the derived ones, and what to read for them.
fn columns<'a>(log: &'a Log, file: &LogFile) -> (Vec<Column<'a>>, Vec<ColumnRequest>) {
    let position_of: HashMap<_, _> =
        log.files.columns.iter().map(|column| &column.name).zip(0..).collect();
    let stored = file.columns().iter().map(|column| (position_of[&column.name], column.kind));
    let derived = (log.source() + 1..log.columns.len()).map(|at| (at, log.columns[at].shape.kind));
    let mut wants = Vec::new();
    let mut want = |want| {
        wants.push(want);
        wants.len() - 1
    };
    let columns = stored.chain(derived).map(|(position, kind)| {
        let (column, later) =
            (&log.columns[position], &log.columns[position.max(log.source()) + 1..]);
        let name = column.shape.name.as_str();
        let role = match name {
            ORIGINAL_COLUMN => Role::Original,
            _ if later.iter().any(|column| column.shape.name == name) => Role::Replaced,
            _ if position > log.source() => Role::Derived,
            _ => Role::Stored,
        };
        let written = want(ColumnRequest::Written(position));
        let value =
            matches!(kind, Kind::Float | Kind::Time).then(|| want(ColumnRequest::Value(position)));
        let (normalizer, endings) = (&column.normalizer, Endings::default());
        Column { name, normalizer, role, written, value, endings }
    });
    (columns.collect(), wants)
}

/// Gives `event` the cells of a row, and returns how many of them the file has.
fn fill(
    event: &mut Event,
    columns: &mut [Column<'_>],
    views: &[TextView<'_>],
    row: usize,
) -> usize {
    let mut cells = 0;
    for column in columns {
        let (written, values) = (&views[column.written], column.value.map(|at| &views[at]));
        let mut add = |text: Option<&str>, value: Option<&str>| {
            let Some(text) = text else { return };
            if column.role == Role::Original {
                return event.original = Some(text.to_owned());
            }
            let value = value
                .and_then(|value| column.normalizer.text(value))
                .filter(|_| column.role != Role::Replaced);
            event.push_attribute(Attribute {
                name: column.name,
                text,
                value: value.map_or(Value::Null, Value::Of),
            });
            if let Some(value) = value {
                column.endings.add(value);
            }
            cells += usize::from(column.role != Role::Derived);
        };
        match written.list(row) {
            Some(items) => {
                let values = values.unwrap_or(written).list(row).into_iter().flatten();
                items.zip(values).for_each(|(text, value)| add(text, value));
            }
            None => {
                let text = written.get(row);
                add(text, values.map_or(text, |value| value.get(row)));
            }
        }
    }
    cells
}
