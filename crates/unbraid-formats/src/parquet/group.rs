//! The reader of some rows and columns of one row group.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderBuilder, ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;

use super::guarded;
use super::types::reading_schema;
use crate::batch::even_batch;
use crate::object::Object;
use crate::{Problem, Result};

/// A batch aims to stay below this, far from the 2 GiB that a string array can hold.
const MAX_BATCH_BYTES: u64 = 256 << 20;
/// Column chunks that lie closer than this are fetched together.
const FETCH_GAP: u64 = 64 << 10;
const BEYOND_THE_END: &str = "a column lies beyond the end of the file";

pub(super) struct GroupRead<'a> {
    pub(super) metadata: &'a ArrowReaderMetadata,
    pub(super) index: usize,
    /// Within the row group.
    pub(super) rows: Range<usize>,
    /// The top-level fields.
    pub(super) roots: Vec<usize>,
    pub(super) batch_rows: usize,
}

impl GroupRead<'_> {
    /// Whether a column chunk is on average too small to be worth several reads.
    pub(super) fn is_small(&self) -> bool {
        let sizes = self.group().columns().iter().map(|chunk| chunk.compressed_size() as u64);
        sizes.fold(0, u64::saturating_add) <= FETCH_GAP * self.group().num_columns() as u64
    }

    /// Reads a local file page by page, however large the row group is.
    pub(super) fn streamed(
        &self,
        object: &Object,
        file: &File,
    ) -> Result<ParquetRecordBatchReader> {
        let file = file.try_clone().map_err(|error| object.error(error.into()))?;
        guarded(object, || {
            let mut ranges = self.group().columns().iter().map(|chunk| chunk.byte_range());
            if ranges.any(|(start, length)| start.saturating_add(length) > object.size()) {
                return Err(ParquetError::General(BEYOND_THE_END.to_owned()));
            }
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.typed()?);
            self.narrowed(builder).build()
        })
    }

    /// Fetches the column chunks whole.
    pub(super) async fn fetched(
        &self,
        object: &Object,
    ) -> Result<Option<ParquetRecordBatchReader>> {
        let mut decoder = guarded(object, || {
            self.narrowed(ParquetPushDecoderBuilder::new_with_metadata(self.typed()?)).build()
        })?;
        loop {
            match guarded(object, || decoder.try_next_reader())? {
                DecodeResult::Data(reader) => return Ok(Some(reader)),
                DecodeResult::Finished => return Ok(None),
                DecodeResult::NeedsData(ranges) => {
                    if ranges.iter().any(|range| range.end > object.size()) {
                        return Err(object.error(Problem::damaged("Parquet", BEYOND_THE_END)));
                    }
                    let fetch = |range| object.read(range);
                    let bytes = object_store::coalesce_ranges(&ranges, fetch, FETCH_GAP).await?;
                    guarded(object, || decoder.push_ranges(ranges, bytes))?;
                }
            }
        }
    }

    fn group(&self) -> &RowGroupMetaData {
        self.metadata.metadata().row_group(self.index)
    }

    fn typed(&self) -> Result<ArrowReaderMetadata, ParquetError> {
        let schema = reading_schema(self.metadata.schema(), self.group());
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        ArrowReaderMetadata::try_new(Arc::clone(self.metadata.metadata()), options)
    }

    fn narrowed<T>(&self, builder: ArrowReaderBuilder<T>) -> ArrowReaderBuilder<T> {
        let (group, rows) = (self.group(), self.rows.len());
        let row_bytes = group.total_byte_size() / group.num_rows().max(1);
        let fitting = (MAX_BATCH_BYTES / row_bytes.max(1) as u64) as usize;
        let columns =
            ProjectionMask::roots(self.metadata.parquet_schema(), self.roots.iter().copied());
        let builder = builder
            .with_row_groups(vec![self.index])
            .with_projection(columns)
            .with_batch_size(even_batch(rows, self.batch_rows.min(fitting)));
        if rows as i64 == group.num_rows() {
            builder
        } else {
            builder.with_offset(self.rows.start).with_limit(rows)
        }
    }
}
