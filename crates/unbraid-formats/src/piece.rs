//! Arrow batches as the Parquet files in which a log is staged.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::text::{Leaf, leaves};

/// A piece is closed when it has so many rows,
pub const PIECE_ROWS: usize = 1 << 17;
/// or so many bytes.
pub(crate) const PIECE_BYTES: usize = 32 << 20;
/// A column whose values outgrow a dictionary of this size is written plainly. Hashing ids costs more than it saves.
const DICTIONARY_BYTES: usize = 32 << 10;

/// Writes batches as a series of Parquet files, and holds one at a time. A column keeps its type if
/// Parquet has it, and else becomes text.
#[derive(Debug)]
pub struct PieceWriter {
    schema: SchemaRef,
    sources: Vec<Source>,
    open: Option<ArrowWriter<Vec<u8>>>,
    pieces: usize,
}

#[derive(Debug)]
enum Source {
    Typed(usize),
    Text(Leaf),
}

impl PieceWriter {
    /// A writer for batches of this schema.
    pub fn new(input: &Schema) -> Self {
        let (mut fields, mut sources) = (Vec::new(), Vec::new());
        let leaves = leaves(input.fields());
        for leaves in leaves.chunk_by(|a, b| a.root == b.root) {
            let field = input.field(leaves[0].root);
            let data_type = match field.data_type() {
                DataType::Timestamp(TimeUnit::Second, zone) => {
                    DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
                }
                other => other.clone(),
            };
            if is_storable(&data_type) {
                fields.push(Field::clone(field).with_data_type(data_type).with_nullable(true));
                sources.push(Source::Typed(leaves[0].root));
            } else {
                fields.extend(leaves.iter().map(|leaf| leaf.column.field()));
                sources.extend(leaves.iter().cloned().map(Source::Text));
            }
        }
        Self { schema: Arc::new(Schema::new(fields)), sources, open: None, pieces: 0 }
    }

    /// Whether the batches have any column that a log can have.
    pub fn has_columns(&self) -> bool {
        !self.sources.is_empty()
    }

    /// Adds a batch, and returns a piece if that fills one.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<Option<Vec<u8>>> {
        let columns = self.sources.iter().zip(self.schema.fields()).map(|pair| match pair {
            (Source::Typed(root), field) => cast(batch.column(*root), field.data_type()),
            (Source::Text(leaf), _) => leaf.written(batch),
        });
        let batch = RecordBatch::try_new(self.schema.clone(), columns.collect::<Result<_, _>>()?)?;
        let mut writer = self.writer()?;
        writer.write(&batch)?;
        let rows = writer.in_progress_rows() + PIECE_ROWS * writer.flushed_row_groups().len();
        if rows < PIECE_ROWS && writer.in_progress_size() < PIECE_BYTES {
            self.open = Some(writer);
            return Ok(None);
        }
        self.pieces += 1;
        writer.into_inner().map(Some)
    }

    /// The last piece, if one is unfinished or there has been none.
    pub fn finish(mut self) -> Result<Option<Vec<u8>>> {
        let wanted = self.open.is_some() || self.pieces == 0;
        wanted.then(|| self.writer()?.into_inner()).transpose()
    }

    fn writer(&mut self) -> Result<ArrowWriter<Vec<u8>>> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::LZ4_RAW)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .set_max_row_group_row_count(Some(PIECE_ROWS))
            .set_statistics_enabled(EnabledStatistics::None);
        let new =
            || ArrowWriter::try_new(Vec::new(), self.schema.clone(), Some(properties.build()));
        self.open.take().map_or_else(new, Ok)
    }
}

/// Whether every reader of Parquet gets this type back.
fn is_storable(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Boolean | Float32 | Float64 | Date32 | Time64(_) | Binary | LargeBinary | BinaryView => {
            true
        }
        FixedSizeBinary(size) => *size > 0,
        Timestamp(unit, _) | Time32(unit) => *unit != TimeUnit::Second,
        Decimal128(_, scale) | Decimal256(_, scale) => *scale >= 0,
        Dictionary(_, values) => **values == Utf8,
        List(item) | LargeList(item) | Map(item, _) => is_storable(item.data_type()),
        Struct(fields) => {
            !fields.is_empty() && fields.iter().all(|field| is_storable(field.data_type()))
        }
        other => other.is_integer() || other.is_string(),
    }
}
