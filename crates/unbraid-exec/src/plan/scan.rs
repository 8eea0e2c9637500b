//! What a job reads, and the shape in which it arrives.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use datafusion::arrow::datatypes::UInt64Type;
use datafusion::physical_plan::ExecutionPlan;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::Position;
use unbraid_core::filter::{AttributeProfile, Profile};
use unbraid_core::footprint::Footprint;
use unbraid_core::{AttributeId, Column, Normalizer};
use unbraid_formats::ColumnRequest;
use unbraid_formats::text::TextColumn;
use unbraid_log::{Clock, Log, LogSplit, Reader};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::source::{NumberedSplit, Reading, scan_exec};
use crate::memory::Budget;

/// A column of the log that a job reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attribute {
    pub(crate) id: AttributeId,
    pub(crate) column: TextColumn,
    pub(crate) normalizer: Normalizer,
    /// Its position among the log's columns.
    position: usize,
}

impl Attribute {
    /// Each of these once and in order, where an id is a position in the log.
    pub(crate) fn each<'a>(log: &Log, ids: impl Iterator<Item = &'a AttributeId>) -> Vec<Self> {
        ids.sorted().dedup().map(|&id| Self::new(log, id, id.index())).collect()
    }

    pub(crate) fn new(log: &Log, id: AttributeId, position: usize) -> Self {
        let (column, normalizer) =
            (log.columns[position].shape.clone(), log.columns[position].normalizer.clone());
        Self { id, column, normalizer, position }
    }

    /// It, without the `.0` that job 1 found on all its values.
    pub(crate) fn settled(&self, counts: &AttributeProfile) -> Self {
        let mut settled = self.clone();
        if counts.point_zero {
            settled.normalizer.drop_point_zero();
        }
        settled
    }

    /// The sizes of the attributes that `profile` counted.
    pub(crate) fn footprint(counted: &[Self], profile: &Profile) -> Footprint {
        let counts = counted.iter().zip(profile.attributes());
        Footprint::new(
            profile.events(),
            counts.map(|(attribute, &counts)| (attribute.id, counts, attribute.column.is_list)),
        )
    }
}

/// What a job reads.
///
/// The first column of a batch is each event's [`Position`], and the rest are the attributes. A
/// batch holds consecutive events of one split. Batches come in no particular order.
#[derive(Clone, Debug)]
pub(crate) struct Scan<'a> {
    pub(crate) log: &'a Log,
    pub(crate) splits: Vec<LogSplit>,
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) partitions: usize,
    pub(crate) batch_rows: Option<usize>,
    pub(crate) budget: Option<Budget>,
}

impl Scan<'_> {
    /// The number of the first split of each file that the user gave.
    pub(crate) fn first_splits(&self) -> Vec<u32> {
        let files = self.splits.chunk_by(|a, b| a.file.name() == b.file.name());
        files
            .scan(0, |next, file| Some(std::mem::replace(next, *next + file.len() as u32)))
            .collect()
    }

    /// For each split, a number that depends only on the name of its file and on `seed`, and that no other file has.
    pub(crate) fn salts(&self, seed: u64) -> Vec<u64> {
        let mut uses = HashMap::<_, u64>::new();
        let of_file = |splits: &[LogSplit]| {
            let used = uses.entry(splits[0].file.name().to_owned()).or_default();
            *used += 1;
            vec![
                xxh3_64_with_seed(splits[0].file.name().as_bytes(), seed << 32 | *used);
                splits.len()
            ]
        };
        self.splits.chunk_by(|a, b| a.file.name() == b.file.name()).flat_map(of_file).collect()
    }

    /// The splits of each of those files, in the order in which their events come where they have one time.
    pub(crate) fn files_in_order(&self, clock: Option<&Clock>) -> Vec<Range<u32>> {
        let ends = self.first_splits().into_iter().chain([self.splits.len() as u32]);
        let place = |file: &Range<u32>| {
            clock.map(|clock| clock.place_of(self.splits[file.start as usize].file.name()))
        };
        ends.tuple_windows().map(|(start, end)| start..end).sorted_by_key(place).collect()
    }

    /// The plan, in which `more` columns follow the attributes.
    pub(super) fn plan(&self, more: impl Iterator<Item = ColumnRequest>) -> Arc<dyn ExecutionPlan> {
        let wants = self
            .attributes
            .iter()
            .map(|attribute| ColumnRequest::Value(attribute.position))
            .chain(more);
        let reader = Arc::new(Reader::new(self.log, wants.collect(), self.batch_rows).keeping());
        let readers = self.budget.as_ref().map_or(1, Budget::readers).max(self.partitions);
        scan_exec(Reading::Events(reader), dealt(&self.splits, readers))
    }
}

/// Numbers the splits, and deals them out to at most `partitions` groups.
pub(super) fn dealt(splits: &[LogSplit], partitions: usize) -> Vec<Vec<NumberedSplit>> {
    let mut groups = vec![Vec::new(); partitions.min(splits.len()).max(1)];
    for ((index, split), group) in (0..).zip(splits).zip((0..groups.len()).cycle()) {
        groups[group].push(NumberedSplit { index, split: split.clone() });
    }
    groups
}

/// The position of the first event of a batch from the scan.
pub(super) fn first_position(batch: &RecordBatch) -> Option<Position> {
    batch.column(0).as_primitive::<UInt64Type>().values().first().map(|&packed| packed.into())
}

/// The attributes in a batch from the scan.
pub(super) fn columns<'a>(
    attributes: &'a [Attribute],
    batch: &'a RecordBatch,
) -> unbraid_core::Result<Vec<Column<'a>>> {
    let arrays = attributes.iter().zip(&batch.columns()[1..]);
    arrays
        .map(|(attribute, array)| Column::new(attribute.id, array, &attribute.normalizer))
        .collect()
}

/// A column of so many positions from `first` on.
pub(super) fn positions(first: Position, rows: usize) -> ArrayRef {
    Arc::new(UInt64Array::from_iter_values(u64::from(first)..u64::from(first) + rows as u64))
}
