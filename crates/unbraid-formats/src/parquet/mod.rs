//! Parquet files. A split is a range of rows inside one row group.

mod types;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Schema};
use arrow::error::ArrowError;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::push_decoder::{ParquetPushDecoder, ParquetPushDecoderBuilder};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};

use self::types::{plain_schema, reading_schema};
use crate::file::even_batch;
use crate::object::Object;
use crate::text::{Leaf, TextColumn};
use crate::{Batches, Problem, Result, Split, TextBatch, TypedField, Want};

/// A row group is not cut into pieces smaller than this.
const MIN_PIECE_ROWS: u64 = 1 << 16;
/// A batch aims to stay below this, far from the 2 GiB that a string array can hold.
const MAX_BATCH_BYTES: u64 = 256 << 20;
/// Column chunks that lie closer than this are fetched together.
const FETCH_GAP: u64 = 64 << 10;

#[derive(Debug)]
pub(crate) struct ParquetFile {
    metadata: ArrowReaderMetadata,
    schema: Schema,
    leaves: Vec<Leaf>,
    /// The rows of each row group.
    groups: Vec<Split>,
}

impl ParquetFile {
    pub(crate) async fn open(object: &Object, notes: &mut Vec<String>) -> Result<Self> {
        let no_footer = || object.error(Problem::NoFooter);
        let end = object.size().checked_sub(FOOTER_SIZE as u64).ok_or_else(no_footer)?;
        let tail = object.read(end..object.size()).await?;
        let tail = FooterTail::try_from(&tail[..]).map_err(|_| no_footer())?;
        let start = end.checked_sub(tail.metadata_length() as u64).ok_or_else(no_footer)?;
        let footer = object.read(start..end).await?;
        guarded(object, || Self::from_footer(&footer, notes))
    }

    fn from_footer(footer: &[u8], notes: &mut Vec<String>) -> Result<Self, ParquetError> {
        let metadata = Arc::new(ParquetMetaDataReader::decode_metadata(footer)?);
        let metadata = ArrowReaderMetadata::try_new(metadata, ArrowReaderOptions::new())?;
        let mut leaves = Vec::new();
        // Both lists of leaves are in depth-first order.
        let stored = metadata.parquet_schema().columns();
        let schema = plain_schema(metadata.schema(), metadata.parquet_schema());
        for (mut leaf, stored) in crate::text::leaves(schema.fields()).into_iter().zip(stored) {
            leaf.is_uuid |= stored.logical_type_ref() == Some(&LogicalType::Uuid);
            // The reader drops the months of an interval, which would make unequal ones equal.
            if stored.converted_type() == ConvertedType::INTERVAL {
                notes.push(format!("left out {:?}, as intervals cannot be read", leaf.column.name));
            } else {
                leaves.push(leaf);
            }
        }
        let mut groups: Vec<Split> = Vec::new();
        for group in metadata.metadata().row_groups() {
            let start = groups.last().map_or(0, |rows| rows.end);
            let end = u32::try_from(group.num_rows()).map(|rows| start + u64::from(rows))?;
            groups.push(start..end);
        }
        Ok(Self { metadata, schema, leaves, groups })
    }

    pub(crate) fn columns(&self) -> Vec<TextColumn> {
        self.leaves.iter().map(|leaf| leaf.column.clone()).collect()
    }

    /// The top-level fields that text would not do justice to.
    pub(crate) fn typed_fields(&self) -> Vec<TypedField> {
        let (mut fields, mut next) = (Vec::new(), 0);
        let all = crate::text::leaves(self.schema.fields());
        for leaves in self.leaves.chunk_by(|a, b| a.root == b.root) {
            let (root, columns) = (leaves[0].root, next..next + leaves.len());
            next = columns.end;
            let field = self.schema.field(root);
            let is_whole = all.partition_point(|it| it.root <= root)
                - all.partition_point(|it| it.root < root)
                == leaves.len();
            if is_whole && *field.data_type() != DataType::Utf8 && !leaves[0].is_spelled {
                fields.push(TypedField { field: field.clone().with_nullable(true), columns });
            }
        }
        fields
    }

    pub(crate) fn splits(&self, at_least: usize) -> Vec<Split> {
        let pieces = at_least.div_ceil(self.groups.len().max(1)).max(1) as u64;
        let cut = |rows: Split| {
            let step = (rows.end - rows.start).div_ceil(pieces).max(MIN_PIECE_ROWS);
            rows.clone().step_by(step as usize).map(move |start| start..rows.end.min(start + step))
        };
        self.groups.iter().cloned().flat_map(cut).collect()
    }

    pub(crate) async fn read(
        &self,
        object: &Object,
        split: Split,
        wanted: &[Want],
        batch_rows: usize,
    ) -> Result<Batches> {
        let mut leaves: Vec<_> = (wanted.iter())
            .map(|&want| (want, self.leaves[want.column()].clone()))
            .map(|(want, leaf)| (want, self.schema.field(leaf.root).data_type().clone(), leaf))
            .collect();
        let mut roots: Vec<_> = leaves.iter().map(|(.., leaf)| leaf.root).collect();
        roots.sort_unstable();
        roots.dedup();
        leaves
            .iter_mut()
            .for_each(|(.., leaf)| leaf.root = roots.partition_point(|&it| it < leaf.root));

        let mut decoder = guarded(object, || self.decoder(&split, roots, batch_rows))?;
        let mut reader = loop {
            match guarded(object, || decoder.try_next_reader())? {
                DecodeResult::Data(reader) => break Some(reader),
                DecodeResult::Finished => break None,
                DecodeResult::NeedsData(ranges) => {
                    if ranges.iter().any(|range| range.end > object.size()) {
                        let cause = "a column lies beyond the end of the file";
                        return Err(object.error(Problem::damaged("Parquet", cause)));
                    }
                    let fetch = |range| object.read(range);
                    let bytes = object_store::coalesce_ranges(&ranges, fetch, FETCH_GAP).await?;
                    guarded(object, || decoder.push_ranges(ranges, bytes))?;
                }
            }
        };

        let (object, mut missing) = (object.clone(), split.end - split.start);
        Ok(Box::new(std::iter::from_fn(move || {
            let batch = guarded(&object, || match reader.as_mut().and_then(Iterator::next) {
                Some(batch) => text_batch(&batch?, &leaves).map(Some),
                None if missing == 0 => Ok(None),
                None => Err(ArrowError::ParquetError("a row group ends early".to_owned())),
            });
            match &batch {
                Ok(Some(batch)) => missing = missing.saturating_sub(batch.rows as u64),
                _ => (reader, missing) = (None, 0),
            }
            batch.transpose()
        })))
    }

    fn decoder(
        &self,
        split: &Split,
        roots: Vec<usize>,
        batch_rows: usize,
    ) -> Result<ParquetPushDecoder, ParquetError> {
        let index = self.groups.partition_point(|rows| rows.end <= split.start);
        let group = self.metadata.metadata().row_group(index);
        let stored = self.metadata.parquet_schema();

        let schema = reading_schema(self.metadata.schema(), group);
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        let metadata = ArrowReaderMetadata::try_new(Arc::clone(self.metadata.metadata()), options)?;

        let rows = (split.end - split.start) as usize;
        let row_bytes = group.total_byte_size() / group.num_rows().max(1);
        let fitting = (MAX_BATCH_BYTES / row_bytes.max(1) as u64) as usize;
        let mut builder = ParquetPushDecoderBuilder::new_with_metadata(metadata)
            .with_row_groups(vec![index])
            .with_projection(ProjectionMask::roots(stored, roots))
            .with_batch_size(even_batch(rows, batch_rows.min(fitting)));
        if *split != self.groups[index] {
            let offset = split.start - self.groups[index].start;
            builder = builder.with_offset(offset as usize).with_limit(rows);
        }
        builder.build()
    }
}

/// Each leaf comes with the type of its top-level field.
fn text_batch(
    batch: &RecordBatch,
    leaves: &[(Want, DataType, Leaf)],
) -> Result<TextBatch, ArrowError> {
    let columns = leaves.iter().map(|(want, root_type, leaf)| match want {
        Want::Value(_) => leaf.text(batch),
        Want::Written(_) => leaf.written(batch),
        Want::Typed(_) => cast(batch.column(leaf.root), root_type),
    });
    Ok(TextBatch { rows: batch.num_rows(), columns: columns.collect::<Result<_, _>>()? })
}

fn guarded<T, E: ToString>(object: &Object, step: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let damaged = |error: E| {
        Problem::damaged(
            "Parquet",
            error.to_string().rsplit("Parquet error: ").next().unwrap_or_default(),
        )
    };
    crate::error::guarded("Parquet", || step().map_err(damaged)).map_err(|it| object.error(it))
}
