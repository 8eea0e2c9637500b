//! Parquet files. A split is a range of rows inside one row group.

mod group;
mod types;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{cast, filter_record_batch, take};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::error::ArrowError;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader, RowGroupMetaData};

use self::group::GroupRead;
use self::types::plain_schema;
use crate::object::Object;
use crate::table_file::{DROPPED, TableFile};
use crate::text::{Bytes, Leaf, TextColumn, TextView};
use crate::{Batches, ColumnRequest, Problem, ReadCost, Result, Split, TextBatch, TypedField};

/// A row group is not cut into pieces smaller than this.
const MIN_PIECE_ROWS: u64 = 1 << 16;
/// A dictionary and a page, of the sizes at which most writers end them, each also decoded.
const PAGES_BYTES: u64 = 4 << 20;
/// So many values tell whether a binary column holds text.
const BINARY_SAMPLE: usize = 1024;

#[derive(Debug)]
pub(crate) struct ParquetFile {
    metadata: ArrowReaderMetadata,
    schema: Schema,
    leaves: Vec<Leaf>,
    /// The rows of each row group.
    groups: Vec<Split>,
    /// Set if it is part of a table. The last fields of the schema are then not stored, and have these values.
    table: Option<Arc<TableFile>>,
    constants: Vec<ArrayRef>,
}

impl ParquetFile {
    pub(crate) async fn open(
        object: &Object,
        table: Option<Arc<TableFile>>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let no_footer = || object.error(Problem::NoFooter);
        let end = object.size().checked_sub(FOOTER_SIZE as u64).ok_or_else(no_footer)?;
        let tail = object.read(end..object.size()).await?;
        let tail = FooterTail::try_from(&tail[..]).map_err(|_| no_footer())?;
        let start = end.checked_sub(tail.metadata_length() as u64).ok_or_else(no_footer)?;
        let footer = object.read(start..end).await?;
        let mut file = guarded(object, || Self::from_footer(&footer, table, notes))?;
        for at in 0..file.leaves.len() {
            if file.leaves[at].bytes == Some(Bytes::Text) {
                file.leaves[at].bytes = Some(Bytes::Opaque);
                if file.starts_with_text(object, at).await? {
                    file.leaves[at].bytes = Some(Bytes::Text);
                }
            }
        }
        Ok(file)
    }

    /// Whether the first values of a column that is read as opaque bytes are all printable text. Some
    /// writers do not mark their strings as such.
    async fn starts_with_text(&self, object: &Object, column: usize) -> Result<bool> {
        let is_printable = |digits: &str| {
            let text = hex::decode(digits).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let is_control = |c: char| c.is_control() && !c.is_whitespace();
            text.is_some_and(|text| !text.trim_end_matches('\0').contains(is_control))
        };
        let mut seen = 0;
        for split in self.splits(1) {
            for batch in
                self.read(object, split, &[ColumnRequest::Value(column)], BINARY_SAMPLE).await?
            {
                let batch = batch?;
                let view = TextView::new(&batch.columns[0]);
                for value in (0..batch.rows).filter_map(|row| view.get(row)) {
                    seen += 1;
                    if !is_printable(value) || seen == BINARY_SAMPLE {
                        return Ok(is_printable(value));
                    }
                }
            }
        }
        Ok(true)
    }

    fn from_footer(
        footer: &[u8],
        table: Option<Arc<TableFile>>,
        notes: &mut Vec<String>,
    ) -> Result<Self, ParquetError> {
        let metadata = Arc::new(ParquetMetaDataReader::decode_metadata(footer)?);
        let metadata = ArrowReaderMetadata::try_new(metadata, ArrowReaderOptions::new())?;
        let mut leaves = Vec::new();
        // Both lists of leaves are in depth-first order.
        let stored = metadata.parquet_schema().columns();
        let schema = plain_schema(metadata.schema(), metadata.parquet_schema());
        let (schema, constants) = match &table {
            Some(table) => table.adapt(&schema)?,
            None => (schema, Vec::new()),
        };
        for (at, mut leaf) in crate::text::leaves(schema.fields()).into_iter().enumerate() {
            let stored = stored.get(at);
            if stored.is_some_and(|it| it.logical_type_ref() == Some(&LogicalType::Uuid)) {
                leaf.bytes = Some(Bytes::Uuid);
            }
            // The reader drops the months of an interval, which would make unequal ones equal.
            if stored.is_some_and(|it| it.converted_type() == ConvertedType::INTERVAL) {
                notes.push(format!("left out {:?}, as intervals cannot be read", leaf.column.name));
            } else if table.is_none() || !leaf.column.name.contains(DROPPED) {
                leaves.push(leaf);
            }
        }
        let mut groups: Vec<Split> = Vec::new();
        for group in metadata.metadata().row_groups() {
            let start = groups.last().map_or(0, |rows| rows.end);
            let end = u32::try_from(group.num_rows()).map(|rows| start + u64::from(rows))?;
            groups.push(start..end);
        }
        Ok(Self { metadata, schema, leaves, groups, table, constants })
    }

    pub(crate) fn columns(&self) -> Vec<TextColumn> {
        self.leaves.iter().map(|leaf| leaf.column.clone()).collect()
    }

    /// The top-level fields that text would not do justice to.
    pub(crate) fn typed_fields(&self) -> Vec<TypedField> {
        let (mut fields, mut next) = (Vec::new(), 0);
        let all = crate::text::leaves(self.schema.fields());
        let stored = plain_schema(self.metadata.schema(), self.metadata.parquet_schema());
        for leaves in self.leaves.chunk_by(|a, b| a.root == b.root) {
            let (root, columns) = (leaves[0].root, next..next + leaves.len());
            next = columns.end;
            let field = self.schema.field(root);
            let is_whole = all.partition_point(|leaf| leaf.root <= root)
                - all.partition_point(|leaf| leaf.root < root)
                == leaves.len();
            // A cast could take the fields of a struct by the names that they had before.
            let is_as_stored =
                stored.fields().get(root).is_none_or(|own| own.data_type() == field.data_type());
            if is_whole
                && is_as_stored
                && *field.data_type() != DataType::Utf8
                && !leaves[0].is_spelled
            {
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

    fn group_of(&self, split: &Split) -> usize {
        self.groups.partition_point(|rows| rows.end <= split.start)
    }

    pub(crate) fn group_bytes(&self, split: &Split) -> usize {
        self.metadata.metadata().row_group(self.group_of(split)).total_byte_size() as usize
    }

    pub(crate) async fn read(
        &self,
        object: &Object,
        split: Split,
        wanted: &[ColumnRequest],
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
            .for_each(|(.., leaf)| leaf.root = roots.partition_point(|&root| root < leaf.root));

        let stored = self.schema.fields().len() - self.constants.len();
        let constants = roots.split_off(roots.partition_point(|&root| root < stored));
        let constants =
            Vec::from_iter(constants.iter().map(|root| Arc::clone(&self.constants[root - stored])));

        let index = self.group_of(&split);
        let first = self.groups[index].start;
        let rows = (split.start - first) as usize..(split.end - first) as usize;
        let read = GroupRead { metadata: &self.metadata, index, rows, roots, batch_rows };
        let file = if read.is_small() { None } else { object.file()? };
        let mut reader = match &file {
            Some(file) => Some(read.streamed(object, file)?),
            None => read.fetched(object).await?,
        };

        let (object, mut missing) = (object.clone(), split.end - split.start);
        let table = self.table.clone();
        Ok(Box::new(std::iter::from_fn(move || {
            let mut batch = guarded(&object, || match reader.as_mut().and_then(Iterator::next) {
                Some(batch) => {
                    let (mut batch, first) = (batch?, split.end - missing);
                    missing = missing.saturating_sub(batch.num_rows() as u64);
                    if let Some(table) = &table {
                        batch = completed(&batch, table.kept(first, batch.num_rows()), &constants)?;
                    }
                    text_batch(&batch, &leaves).map(Some)
                }
                None if missing == 0 => Ok(None),
                None => Err(ArrowError::ParquetError("a row group ends early".to_owned())),
            });
            if let Some(file) = file.as_ref().filter(|_| !matches!(batch, Ok(None))) {
                batch = object.check(file).and(batch);
            }
            if !matches!(batch, Ok(Some(_))) {
                (reader, missing) = (None, 0);
            }
            batch.transpose()
        })))
    }

    /// Whether the text by which a column compares may differ from what is written.
    pub(crate) fn has_two_texts(&self, column: usize) -> bool {
        self.leaves.get(column).is_some_and(Leaf::has_two_texts)
    }

    /// The cost of the leaves whose position `is_read`. A remote row group is held whole.
    pub(crate) fn read_cost(&self, object: &Object, is_read: impl Fn(usize) -> bool) -> ReadCost {
        let stored = self.metadata.parquet_schema();
        let leaves = self.leaves.iter().enumerate().filter(|(at, _)| is_read(*at));
        let roots: HashSet<_> = leaves.map(|(_, leaf)| leaf.root).collect();
        let of_group = |group: &RowGroupMetaData| {
            // The least batch holds all of a smaller group, whose bytes may be mostly those of a dictionary.
            let rows = (group.num_rows().max(0) as u64).max(ReadCost::MIN_BATCH_ROWS);
            let mut cost = ReadCost::default();
            for (at, chunk) in group.columns().iter().enumerate() {
                if roots.contains(&stored.get_column_root_idx(at)) {
                    let [packed, bytes] = [chunk.compressed_size(), chunk.uncompressed_size()]
                        .map(|bytes| bytes.clamp(0, i32::MAX.into()) as u64);
                    cost.fixed +=
                        (2 * bytes).min(PAGES_BYTES) + if object.is_local() { 0 } else { packed };
                    // Decoded, as text, and in a block.
                    cost.per_row += 12 + 4 * bytes / rows;
                    cost.total += 2 * bytes;
                }
            }
            cost
        };
        self.metadata
            .metadata()
            .row_groups()
            .iter()
            .map(of_group)
            .fold(ReadCost::default(), ReadCost::then)
    }
}

/// The rows that are `kept`, and after their columns one for each of the `constants`.
fn completed(
    batch: &RecordBatch,
    kept: Option<BooleanArray>,
    constants: &[ArrayRef],
) -> Result<RecordBatch, ArrowError> {
    let batch = kept.map_or_else(|| Ok(batch.clone()), |kept| filter_record_batch(batch, &kept))?;
    let (mut columns, rows) = (batch.columns().to_vec(), batch.num_rows());
    for constant in constants {
        columns.push(take(constant, &UInt32Array::from_value(0, rows), None)?);
    }
    let fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true));
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    RecordBatch::try_new_with_options(
        schema,
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )
}

/// Each leaf comes with the type of its top-level field.
fn text_batch(
    batch: &RecordBatch,
    leaves: &[(ColumnRequest, DataType, Leaf)],
) -> Result<TextBatch, ArrowError> {
    let columns = leaves.iter().map(|(want, root_type, leaf)| match want {
        ColumnRequest::Value(_) => leaf.text(batch),
        ColumnRequest::Written(_) => leaf.written(batch),
        ColumnRequest::Typed(_) => cast(batch.column(leaf.root), root_type),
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
    crate::error::guarded("Parquet", || step().map_err(damaged))
        .map_err(|error| object.error(error))
}
