//! The table that users join to earlier output. Each row leads from an id to one that is current, so one join is enough.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, Int32Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Int32Type, Schema, SchemaRef};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use unbraid_formats::write::copy_row_group;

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
    /// The whole table, given the `earlier` one. Each run has a row group, which is copied as it is until a row in it changes.
    pub(crate) fn after(&self, earlier: Option<Bytes>) -> Result<Vec<u8>, ParquetError> {
        let (run, survivors) = (self.run as i32, HashMap::from_iter(self.merged.iter().copied()));
        let mut new =
            Vec::from_iter(self.merged.iter().chain(self.moved).map(|it| (it.0, it.1, run)));
        new.sort_unstable();
        let restated = HashSet::from_iter(new.iter().map(|row| row.0));

        let writer = ArrowWriter::try_new(Vec::new(), Arc::clone(&SCHEMA), None)?;
        let mut writer = writer.into_serialized_writer()?.0;
        if let Some(table) = &earlier {
            let metadata = ArrowReaderMetadata::load(table, Default::default())?;
            for (at, group) in metadata.metadata().row_groups().iter().enumerate() {
                let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(
                    table.clone(),
                    metadata.clone(),
                );
                let batches: Vec<_> = reader.with_row_groups(vec![at]).build()?.try_collect()?;
                let all = || batches.iter().flat_map(rows);
                if !all().any(|row| restated.contains(row.0) || survivors.contains_key(row.1)) {
                    copy_row_group(table, group, &mut writer)?;
                    continue;
                }
                let left = all().filter(|row| !restated.contains(row.0));
                let left =
                    left.map(|row| survivors.get(row.1).map_or(row, |&new| (row.0, new, row.2)));
                add(left.filter(|row| row.0 != row.1).sorted_unstable().collect(), &mut writer)?;
            }
        }
        add(new, &mut writer)?;
        writer.into_inner()
    }
}

/// Writes some ascending rows. Two cases that shared an event may now be one, and its row then comes twice.
fn add(
    mut rows: Vec<Row<'_>>,
    writer: &mut SerializedFileWriter<Vec<u8>>,
) -> Result<(), ParquetError> {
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
        .set_dictionary_enabled(false)
        .set_max_row_group_row_count(None);
    let part = Bytes::from(encode(&SCHEMA, properties, rows.chunks(GROUP_ROWS).map(batch))?);
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&part)?;
    metadata.row_groups().iter().try_for_each(|group| copy_row_group(&part, group, writer))
}

/// The ids in a table that were out of use before a run.
pub(crate) fn former_ids(table: Bytes, run: u32) -> Result<HashSet<String>, ParquetError> {
    let batches: Vec<_> = ParquetRecordBatchReader::try_new(table, GROUP_ROWS)?.try_collect()?;
    let former = batches.iter().flat_map(rows).filter(|row| row.2 < run as i32);
    Ok(former.map(|row| row.0.to_owned()).collect())
}

fn rows(batch: &RecordBatch) -> impl Iterator<Item = Row<'_>> {
    let [old, new] = [0, 1].map(|at| batch.column(at).as_string::<i32>());
    let runs = batch.column(2).as_primitive::<Int32Type>().values().iter().enumerate();
    runs.map(|(row, &run)| (old.value(row), new.value(row), run))
}
