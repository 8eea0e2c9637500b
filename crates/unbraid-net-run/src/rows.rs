//! The rows of a log in any format.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use tokio::runtime::Handle;
use unbraid_formats::text::TextView;
use unbraid_formats::{Attributes, ColumnRequest, ORIGINAL_COLUMN, TextBatch, read_attributes};
use unbraid_log::{Log, LogColumn, LogSplit, Reader, SplitSize};

use crate::Result;
use crate::reading::{Outcome, Reading};
use crate::records::Records;

const BATCH_ROWS: usize = 1 << 12;

type Batches = Box<dyn Iterator<Item = datafusion::error::Result<TextBatch>> + Send>;

/// It blocks.
pub(crate) struct Rows {
    runtime: Handle,
    reader: Arc<Reader>,
    names: Vec<String>,
    /// Those of them that SQL computes.
    derived: Vec<String>,
    splits: std::vec::IntoIter<LogSplit>,
    batches: Batches,
    batch: TextBatch,
    /// The next batch, if it has been looked for.
    ahead: Option<TextBatch>,
    row: usize,
    /// Keeps what was staged.
    _log: Log,
}

impl Rows {
    pub(crate) fn new(log: Log, runtime: Handle) -> Self {
        let has = |&(at, column): &(usize, &LogColumn)| {
            at > log.source() || log.files.has_column(&column.shape.name)
        };
        let columns: Vec<_> = log.visible().filter(has).map(|(at, _)| at).collect();
        let splits = SplitSize::new(&log.files, 1, None).guess(&log.files).into_iter();
        Self {
            runtime,
            reader: Arc::new(Reader::new(
                &log,
                columns.iter().map(|&at| ColumnRequest::Written(at)).collect(),
                Some(BATCH_ROWS),
            )),
            names: columns.iter().map(|&at| log.columns[at].shape.name.clone()).collect(),
            derived: log.derivations().map(|(name, _)| name.to_owned()).collect(),
            splits: splits.collect::<Vec<_>>().into_iter(),
            batches: Box::new(std::iter::empty()),
            batch: TextBatch { rows: 0, columns: Vec::new() },
            ahead: None,
            row: 0,
            _log: log,
        }
    }

    /// Moves to the next, and tells whether there is one.
    pub(crate) fn next_row(&mut self) -> Result<bool> {
        self.row += 1;
        if self.row >= self.batch.rows {
            let Some(batch) = self.next_batch()? else { return Ok(false) };
            (self.batch, self.row) = (batch, 0);
        }
        Ok(true)
    }

    /// Whether no row follows the present one.
    pub(crate) fn is_last(&mut self) -> Result<bool> {
        if self.row + 1 < self.batch.rows {
            return Ok(false);
        }
        self.ahead = self.next_batch()?;
        Ok(self.ahead.is_none())
    }

    /// The next that has rows.
    fn next_batch(&mut self) -> Result<Option<TextBatch>> {
        while self.ahead.is_none() {
            if let Some(batch) = self.batches.next() {
                self.ahead = Some(batch?).filter(|batch| batch.rows > 0);
                continue;
            }
            let Some(split) = self.splits.next() else { break };
            self.batches = Box::new(self.runtime.block_on(Arc::clone(&self.reader).read(split))?);
        }
        Ok(self.ahead.take())
    }

    fn columns(&self) -> impl Iterator<Item = (&String, &ArrayRef)> {
        self.names.iter().zip(&self.batch.columns)
    }

    /// The text of the row, if it is JSON and the log has kept that.
    fn original(&self) -> Option<&str> {
        let (_, array) = self.columns().find(|(name, _)| *name == ORIGINAL_COLUMN)?;
        TextView::new(array).get(self.row)
    }

    pub(crate) fn attributes(&self) -> Attributes<'_> {
        let mut attributes = Attributes::new();
        // Columns do not keep the shape of arrays and objects.
        if let Some(json) = self
            .original()
            .filter(|json| json.strip_prefix('{').is_some_and(|rest| rest.contains(['[', '{'])))
        {
            read_attributes(json, true, &mut attributes);
            attributes.retain(|(name, _)| self.derived.iter().all(|derived| derived != name));
        }
        let from_json = attributes.len();
        for (name, array) in self.columns().filter(|(name, _)| *name != ORIGINAL_COLUMN) {
            if attributes[..from_json].iter().any(|(other, _)| other == name) {
                continue;
            }
            let view = TextView::new(array);
            match view.list(self.row) {
                Some(items) => attributes
                    .extend(items.map(|item| (name.into(), item.unwrap_or_default().into()))),
                None => {
                    attributes.extend(view.get(self.row).map(|text| (name.into(), text.into())))
                }
            }
        }
        attributes
    }
}

impl Records for Rows {
    fn advance(&mut self) -> Result<bool> {
        self.next_row()
    }

    fn line(&self) -> Option<u64> {
        None
    }

    /// A row that was not JSON becomes an object, in which a list repeats its name.
    fn text(&self) -> Cow<'_, [u8]> {
        if let Some(text) = self.original() {
            return text.as_bytes().into();
        }
        let (attributes, mut text) = (self.attributes(), Vec::new());
        let members =
            attributes.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (name, text));
        let written =
            serde::Serializer::collect_map(&mut serde_json::Serializer::new(&mut text), members);
        written.map_or_else(|_| Cow::default(), |()| text.into())
    }

    fn read(&self, reading: &Reading, outcomes: &mut Vec<Outcome>) {
        outcomes.push(reading.outcome(&mut self.attributes(), None));
    }
}
