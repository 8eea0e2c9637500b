//! Parquet.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{FieldRef, Schema};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::Result;
use crate::text::{plain_schema, plain_type, text_type};
use crate::{Location, Problem};

/// Text columns are stored as plain strings, which pandas would otherwise take for categories.
pub(super) fn part(batch: &RecordBatch) -> Result<Vec<u8>> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    // The writer would hash a megabyte of ids before it saw that they hardly repeat.
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        if column
            .as_any_dictionary_opt()
            .is_some_and(|dictionary| 4 * dictionary.values().len() > dictionary.len())
        {
            properties =
                properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
        }
    }
    let mut writer = ArrowWriter::try_new(
        Vec::new(),
        plain_schema(batch.schema_ref()),
        Some(properties.build()),
    )?;
    // The writer takes a dictionary for strings, but not inside a list.
    let column = |(field, array): (&FieldRef, &ArrayRef)| {
        let array = if *array.data_type() == text_type(true) {
            cast(array, &plain_type(true))?
        } else {
            Arc::clone(array)
        };
        Ok((field.name().clone(), array, true))
    };
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(column);
    writer.write(
        &RecordBatch::try_from_iter_with_nullable(
            columns.collect::<Result<Vec<_>, ParquetError>>()?,
        )
        .map_err(ParquetError::from)?,
    )?;
    Ok(writer.into_inner()?)
}

/// Copies the column chunks of each part.
pub(super) async fn join(
    schema: &Schema,
    parts: &[Location],
    file: &mut (dyn Write + Send),
) -> Result<()> {
    let (mut writer, _) =
        ArrowWriter::try_new(file, plain_schema(schema), None)?.into_serialized_writer()?;
    for part in parts {
        let bytes = part.take().await?;
        for group in ParquetMetaDataReader::new().parse_and_finish(&bytes)?.row_groups() {
            copy_row_group(&bytes, group, &mut writer)?;
        }
    }
    Ok(writer.close().map(drop)?)
}

/// Adds a row group of a `file` to another, without decoding it.
pub fn copy_row_group<W: Write + Send>(
    file: &Bytes,
    group: &RowGroupMetaData,
    writer: &mut SerializedFileWriter<W>,
) -> Result<(), ParquetError> {
    let mut copy = writer.next_row_group()?;
    for chunk in group.columns() {
        let closed = ColumnCloseResult {
            bytes_written: chunk.compressed_size() as u64,
            rows_written: group.num_rows() as u64,
            metadata: chunk.clone(),
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        copy.append_column(file, closed)?;
    }
    copy.close().map(drop)
}

impl From<ParquetError> for Problem {
    fn from(error: ParquetError) -> Self {
        Self::Io(match error {
            ParquetError::External(cause) => std::io::Error::other(cause),
            other => std::io::Error::other(other),
        })
    }
}
