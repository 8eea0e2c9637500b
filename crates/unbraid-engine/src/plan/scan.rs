//! What a job reads, and the shape in which it arrives.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use datafusion::arrow::datatypes::UInt64Type;
use datafusion::common::cast::as_uint64_array;
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};
use unbraid_core::{AttributeId, Normalizer};
use unbraid_formats::text::TextColumn;

use super::source::{NumberedSplit, Reading, scan_exec};
use crate::log::{Files, LogSplit, SplitSize};

/// A batch has at most this many events,
const BATCH_ROWS: usize = 1 << 17;
/// and at most this many cells.
const BATCH_CELLS: usize = 1 << 23;

/// A column of the log that a job reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attribute {
    pub(crate) id: AttributeId,
    pub(crate) column: TextColumn,
    pub(crate) normalizer: Normalizer,
}

/// What a job reads.
///
/// The first column of a batch is each event's [`Position`], and the rest are the attributes. A
/// batch holds consecutive events of one split. Batches come in no particular order.
#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub(crate) splits: Vec<LogSplit>,
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) partitions: usize,
    pub(crate) batch_rows: Option<usize>,
}

impl Scan {
    pub(super) fn plan(&self) -> Arc<dyn ExecutionPlan> {
        let columns: Vec<_> = self.attributes.iter().map(|it| it.column.clone()).collect();
        let batch_rows =
            self.batch_rows.unwrap_or(BATCH_ROWS.min(BATCH_CELLS / (1 + columns.len())));
        scan_exec(Reading::Events { columns, batch_rows }, dealt(&self.splits, self.partitions))
    }
}

/// A job that reads each file from its start, to find splits that are sure to parse.
pub(crate) fn survey(files: &Files, size: SplitSize, partitions: usize) -> Arc<dyn ExecutionPlan> {
    let whole = files
        .files
        .iter()
        .map(|(file, _)| LogSplit { file: Arc::clone(file), range: 0..file.size() });
    scan_exec(Reading::Survey(size), dealt(&whole.collect::<Vec<_>>(), partitions))
}

/// The splits in the output of a [`survey`].
pub(crate) fn read_splits(files: &Files, batches: &[RecordBatch]) -> Result<Vec<LogSplit>> {
    let mut rows = Vec::new();
    for batch in batches {
        let [file, start, end] = [0, 1, 2].map(|at| as_uint64_array(batch.column(at)));
        let (file, start, end) = (file?, start?, end?);
        rows.extend(
            (0..batch.num_rows()).map(|at| (file.value(at), start.value(at), end.value(at))),
        );
    }
    rows.sort_unstable();
    let split = |(file, start, end)| LogSplit {
        file: Arc::clone(&files.files[file as usize].0),
        range: start..end,
    };
    Ok(rows.into_iter().map(split).collect())
}

/// Numbers the splits, and deals them out to at most `partitions` groups.
fn dealt(splits: &[LogSplit], partitions: usize) -> Vec<Vec<NumberedSplit>> {
    let mut groups = vec![Vec::new(); partitions.min(splits.len()).max(1)];
    for ((index, split), group) in (0..).zip(splits).zip((0..groups.len()).cycle()) {
        groups[group].push(NumberedSplit { index, split: split.clone() });
    }
    groups
}

/// Where an event is. Its number is known only once the splits before it have been counted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub(super) split: u32,
    pub(super) row: u32,
}

impl Position {
    /// The position of the first event of a batch from the scan.
    pub(super) fn of(batch: &RecordBatch) -> Option<Self> {
        let packed = *batch.column(0).as_primitive::<UInt64Type>().values().first()?;
        Some(Self { split: (packed >> 32) as u32, row: packed as u32 })
    }

    /// This position and those after it.
    pub(super) fn column(self, rows: usize) -> ArrayRef {
        let first = u64::from(self.split) << 32 | u64::from(self.row);
        Arc::new(UInt64Array::from_iter_values(first..first + rows as u64))
    }
}
