//! The tables that users get.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion::arrow::buffer::ScalarBuffer;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::error::Result;
use object_store::buffered::BufWriter;
use parquet::arrow::AsyncArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use unbraid_core::verify::read_members;
use unbraid_formats::Location;
use unbraid_log::fault::{external, writing};

pub(super) const RULES_FILE: &str = "rules.parquet";
const INSTANCES_FOLDER: &str = "instances";

const BATCH_ROWS: usize = 1 << 14;

pub(crate) static INSTANCES: LazyLock<SchemaRef> = LazyLock::new(|| {
    Arc::new(Schema::new(vec![
        Field::new("rule", DataType::Utf8, false),
        Field::new("instance", DataType::Int64, false),
        Field::new("event", DataType::Int64, false),
    ]))
});

/// Unpacks the members of each rule, which is given by its text. There is at least one batch, so
/// that the schema is known where there is no member.
pub(crate) fn instance_batches(
    rules: Vec<(String, ScalarBuffer<u8>)>,
) -> impl Iterator<Item = Result<RecordBatch>> + Send {
    let empty = rules.is_empty().then(|| Ok(RecordBatch::new_empty(Arc::clone(&INSTANCES))));
    let of_rule = |(rule, packed): (String, ScalarBuffer<u8>)| {
        let mut members = read_members(packed).peekable();
        // A full batch of the rule's text, of which each batch takes a slice.
        let mut texts = None;
        std::iter::from_fn(move || {
            members.peek()?;
            let pairs = members.by_ref().take(BATCH_ROWS);
            let pairs = pairs
                .map(|member| member.map(|member| (member.instance as i64, member.event as i64)));
            let columns = pairs.collect::<Result<(Vec<_>, Vec<_>), _>>().map_err(external);
            Some(columns.and_then(|(instances, events)| {
                let texts =
                    texts.get_or_insert_with(|| StringArray::new_repeated(&rule, events.len()));
                let columns: Vec<ArrayRef> = vec![
                    Arc::new(texts.slice(0, events.len())),
                    Arc::new(Int64Array::from(instances)),
                    Arc::new(Int64Array::from(events)),
                ];
                Ok(RecordBatch::try_new(Arc::clone(&INSTANCES), columns)?)
            }))
        })
    };
    rules.into_iter().flat_map(of_rule).chain(empty)
}

/// The file of one part's instances in a result.
pub(super) fn instance_file(part: usize) -> String {
    format!("{INSTANCES_FOLDER}/{}", part_file(part))
}

/// The file of one part of a labelled log.
pub(super) fn part_file(part: usize) -> String {
    format!("part-{part:05}.parquet")
}

/// The same in a folder that the runs of a state add to.
pub(super) fn run_file(run: u32, part: usize) -> String {
    format!("run-{run:06}-{}", part_file(part))
}

/// The run that wrote such a file.
pub(super) fn run_of(path: &str) -> Option<u32> {
    path.rsplit('/').next()?.strip_prefix("run-")?.split_once('-')?.0.parse().ok()
}

/// Whether a result may have a folder of this name.
pub(super) fn is_table_folder(name: &str) -> bool {
    name == INSTANCES_FOLDER || name.contains('=')
}

/// Whether a result may have a table at this path.
pub(super) fn is_table_file(path: &str) -> bool {
    let mut names = path.rsplit('/');
    let name = names.next().unwrap_or_default();
    let part = name.rsplit('-').next().and_then(|end| end.strip_suffix(".parquet")?.parse().ok());
    let is_part = |part| name == run_of(name).map_or(part_file(part), |run| run_file(run, part));
    path == RULES_FILE || part.is_some_and(is_part) && names.all(is_table_folder)
}

pub(crate) async fn write_instances(
    file: &Location,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    write_parquet(file, Arc::clone(&INSTANCES), batches).await
}

pub(super) async fn write_parquet(
    file: &Location,
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_dictionary_enabled(false)
        .set_column_dictionary_enabled("rule".into(), true);
    let file = BufWriter::new(file.store().map_err(writing)?, file.path());
    let mut writer = AsyncArrowWriter::try_new(file, schema, Some(properties.build()))?;
    for batch in batches {
        writer.write(&batch?).await.map_err(writing)?;
        // Encoding is not I/O, and a run that was cancelled should stop soon.
        tokio::task::yield_now().await;
    }
    writer.close().await.map_err(writing)?;
    Ok(())
}
