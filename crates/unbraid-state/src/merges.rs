//! The table that users join to earlier output. Each row leads from an id to one that is current, so one join is enough.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, Int32Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Int32Type, Schema, SchemaRef};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use crate::table::{GROUP_ROWS, encode};

static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    Arc::new(Schema::new(vec![
        Field::new("old_id", DataType::Utf8, false),
        Field::new("new_id", DataType::Utf8, false),
        Field::new("run", DataType::Int32, false),
    ]))
});

/// An id, the one that it leads to, and the run that ended its use.
type Row<'a> = (&'a str, &'a str, i32);

/// The rows of one run.
pub(crate) struct New<'a> {
    pub(crate) run: u32,
    /// Each case that has joined an older one, with that.
    pub(crate) merged: &'a [(&'a str, &'a str)],
    /// Each event that is attached to other cases than before, with each of its cases now.
    pub(crate) moved: &'a [(&'a str, &'a str)],
}

impl New<'_> {
    /// The whole table, given the `earlier` one.
    pub(crate) fn after(&self, earlier: Option<Bytes>) -> Result<Vec<u8>, ParquetError> {
        let earlier = earlier.map(decode).transpose()?.unwrap_or_default();
        let (run, survivors) = (self.run as i32, HashMap::from_iter(self.merged.iter().copied()));
        let mut new =
            Vec::from_iter(self.merged.iter().chain(self.moved).map(|it| (it.0, it.1, run)));
        new.sort_unstable();
        let restated = HashSet::from_iter(new.iter().map(|row| row.0));

        let rows = earlier.iter().flat_map(rows).filter(|row| !restated.contains(row.0));
        let rows = rows.map(|row| survivors.get(row.1).map_or(row, |&new| (row.0, new, row.2)));
        // The rows of one id follow each other, and two cases that shared an event may now be one.
        let mut rows = Vec::from_iter(rows.filter(|row| row.0 != row.1).chain(new));
        rows.chunk_by_mut(|a, b| a.0 == b.0).for_each(<[_]>::sort_unstable);
        rows.dedup_by_key(|row| (row.0, row.1));

        let batch = |rows: &[Row<'_>]| {
            let columns: Vec<ArrayRef> = vec![
                Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.0))),
                Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.1))),
                Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.2))),
            ];
            RecordBatch::try_new(Arc::clone(&SCHEMA), columns)
        };
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false);
        encode(&SCHEMA, properties, rows.chunks(GROUP_ROWS).map(batch))
    }
}

/// The ids in a table that were out of use before a run.
pub(crate) fn former_ids(table: Bytes, run: u32) -> Result<HashSet<String>, ParquetError> {
    let batches = decode(table)?;
    let former = batches.iter().flat_map(rows).filter(|row| row.2 < run as i32);
    Ok(former.map(|row| row.0.to_owned()).collect())
}

fn decode(table: Bytes) -> Result<Vec<RecordBatch>, ParquetError> {
    Ok(ParquetRecordBatchReader::try_new(table, GROUP_ROWS)?.try_collect()?)
}

fn rows(batch: &RecordBatch) -> impl Iterator<Item = Row<'_>> {
    let [old, new] = [0, 1].map(|at| batch.column(at).as_string::<i32>());
    let runs = batch.column(2).as_primitive::<Int32Type>().values().iter().enumerate();
    runs.map(|(row, &run)| (old.value(row), new.value(row), run))
}
