//! The files of a state. Each is named after its content and never changes, so a task that runs twice or late does no harm.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{Int64Type, Schema};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use parquet::arrow::arrow_reader::{ArrowPredicateFn, ArrowReaderOptions, RowFilter};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ArrowWriter, ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::errors::ParquetError;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::statistics::Statistics;
use serde::{Deserialize, Serialize};
use unbraid_core::bits::BitSet;
use unbraid_formats::Location;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

/// The folder in a state that has them.
pub(crate) const TABLES: &str = "tables";
/// A lookup reads the first column of each row group that could have a key, and the other columns only of pages that do.
pub(crate) const GROUP_ROWS: usize = 1 << 16;
const PAGE_ROWS: usize = 1 << 11;
/// So many bytes at the end of a file usually have all its metadata.
const FOOTER_BYTES: usize = 128 << 10;

/// A file in [`TABLES`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredFile {
    pub(crate) name: String,
    pub(crate) size: u64,
}

impl StoredFile {
    /// Writes it as `stem-DIGEST.extension`.
    pub(crate) async fn write(
        state: &Location,
        (stem, extension): (&str, &str),
        bytes: Vec<u8>,
    ) -> Result<Self> {
        let name = format!("{stem}-{}.{extension}", digest(&bytes));
        let file = Self { name, size: bytes.len() as u64 };
        let place = file.place(state);
        place.write(bytes).await.map_err(Error::at(&place)).map(|()| file)
    }

    pub(crate) fn place(&self, state: &Location) -> Location {
        state.join(TABLES).join(&self.name)
    }

    pub(crate) async fn read(&self, state: &Location) -> Result<Bytes> {
        let place = self.place(state);
        let bytes = place.read().await.map_err(Error::at(&place))?;
        let is_whole = self.name.contains(&digest(&bytes));
        is_whole.then_some(bytes).ok_or_else(|| Error::damaged(&place, "the file is damaged"))
    }

    /// Of a table with this `schema` that is sorted by its first column, the rows that have one of the `keys` there, or all.
    pub(crate) async fn rows(
        &self,
        state: &Location,
        schema: &Schema,
        keys: Option<Arc<Keys>>,
    ) -> Result<Vec<RecordBatch>> {
        let place = self.place(state);
        let store = place.store().map_err(Error::at(&place))?;
        let reader = Reader { store, path: place.path(), size: self.size };
        reader.rows(schema, keys).await.map_err(Error::at(&place))
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}

/// The settings of a table in whose first column keys are looked up.
pub(crate) fn sorted(schema: &Schema) -> WriterPropertiesBuilder {
    WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_column_statistics_enabled(
            schema.field(0).name().as_str().into(),
            EnabledStatistics::Chunk,
        )
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_data_page_row_count_limit(PAGE_ROWS)
}

pub(crate) fn encode(
    schema: &Arc<Schema>,
    properties: WriterPropertiesBuilder,
    batches: impl Iterator<Item = Result<RecordBatch, arrow::error::ArrowError>>,
) -> Result<Vec<u8>, ParquetError> {
    let mut writer =
        ArrowWriter::try_new(Vec::new(), Arc::clone(schema), Some(properties.build()))?;
    for batch in batches {
        writer.write(&batch?)?;
    }
    writer.into_inner()
}

/// Numbers to look up.
#[derive(Debug)]
pub(crate) struct Keys {
    ascending: Vec<i64>,
    /// A bit for each stretch of numbers, set if any key is in it. A sorted column reads it in order, and seldom gets further.
    stretches: BitSet,
    shift: u32,
}

impl Keys {
    pub(crate) fn new(mut keys: Vec<i64>) -> Self {
        keys.sort_unstable();
        keys.dedup();
        let (first, last) = (keys.first().copied().unwrap_or(0), keys.last().copied().unwrap_or(0));
        let bits = (64 * keys.len().clamp(1, 1 << 24)).ilog2();
        let shift = (u64::BITS - last.abs_diff(first).leading_zeros()).saturating_sub(bits);
        let stretches = keys.iter().map(|key| (key.abs_diff(first) >> shift) as u32);
        Self { stretches: BitSet::new(1 << bits, stretches), ascending: keys, shift }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ascending.is_empty()
    }

    fn within(&self, low: i64, high: i64) -> &[i64] {
        let from = &self.ascending[self.ascending.partition_point(|&key| key < low)..];
        &from[..from.partition_point(|&key| key <= high)]
    }

    /// Which of these ascending `numbers` are keys.
    fn among(&self, numbers: &[i64]) -> BooleanBuffer {
        let ends = numbers.first().zip(numbers.last());
        let near = ends.map_or(&[][..], |(&low, &high)| self.within(low, high));
        let first = self.ascending.first().copied().unwrap_or(0);
        BooleanBuffer::collect_bool(numbers.len(), |at| {
            let stretch = numbers[at].wrapping_sub(first) as u64 >> self.shift;
            self.stretches.has(stretch as u32) && near.binary_search(&numbers[at]).is_ok()
        })
    }
}

struct Reader {
    store: Arc<dyn ObjectStore>,
    path: Path,
    size: u64,
}

impl Reader {
    async fn rows(
        self,
        schema: &Schema,
        keys: Option<Arc<Keys>>,
    ) -> Result<Vec<RecordBatch>, ParquetError> {
        let mut builder = ParquetRecordBatchStreamBuilder::new(self).await?;
        if builder.schema().fields() != schema.fields() {
            return Err(ParquetError::General("the table has other columns".to_owned()));
        }
        if let Some(keys) = keys {
            let groups = builder.metadata().row_groups().iter().enumerate();
            let groups = groups.filter(|(_, group)| match group.column(0).statistics() {
                Some(Statistics::Int64(range)) => (range.min_opt().zip(range.max_opt()))
                    .is_none_or(|(&low, &high)| !keys.within(low, high).is_empty()),
                _ => true,
            });
            let groups = groups.map(|(at, _)| at).collect();
            let first = ProjectionMask::roots(builder.parquet_schema(), [0]);
            let is_wanted = ArrowPredicateFn::new(first, move |batch: RecordBatch| {
                let numbers = batch.column(0).as_primitive::<Int64Type>().values();
                Ok(BooleanArray::new(keys.among(numbers), None))
            });
            builder = builder
                .with_row_groups(groups)
                .with_row_filter(RowFilter::new(vec![Box::new(is_wanted)]))
                .with_max_predicate_cache_size(0);
        }
        builder.with_batch_size(GROUP_ROWS / 8).build()?.try_collect().await
    }
}

impl AsyncFileReader for Reader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        self.store.get_range(&self.path, range).err_into().boxed()
    }

    fn get_byte_ranges(
        &mut self,
        ranges: Vec<Range<u64>>,
    ) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        async move { Ok(self.store.get_ranges(&self.path, &ranges).await?) }.boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        let reader = ParquetMetaDataReader::new()
            .with_offset_index_policy(PageIndexPolicy::Optional)
            .with_prefetch_hint(Some(FOOTER_BYTES));
        let size = self.size;
        reader.load_and_finish(self, size).map_ok(Arc::new).boxed()
    }
}
