use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};

use crate::delimited::DelimitedFile;
use crate::object::Object;
use crate::parquet::ParquetFile;
use crate::signature::{Signature, signature};
use crate::text::TextColumn;
use crate::{Problem, Result, hive};

/// The most columns that a log may have.
pub const MAX_COLUMNS: usize = 20_000;

/// The bytes that are read first, to tell the format.
const HEAD_BYTES: u64 = 32 << 10;

/// Overrides for what is otherwise guessed about delimited text.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The byte between cells. It must be ASCII, and neither a double quote nor a line break.
    pub separator: Option<u8>,
    /// The line that names the columns, counted from 1. Lines above it are skipped.
    pub header_line: Option<NonZeroU64>,
}

/// Consecutive events of one file. The unit of the range is up to the format.
pub type Split = Range<u64>;

/// Consecutive events, with the columns that were asked for as [text](crate::text).
#[derive(Debug)]
pub struct TextBatch {
    /// The number of events.
    pub rows: usize,
    /// The columns.
    pub columns: Vec<ArrayRef>,
}

/// The batches of a split, in order. Their bytes are in memory, and decoded on demand.
pub type Batches = Box<dyn Iterator<Item = Result<TextBatch>> + Send>;

/// A file whose format and columns are known.
///
/// It is bound to the version of the file that was opened, and fails to read any other.
#[derive(Debug)]
pub struct LogFile {
    object: Object,
    columns: Vec<TextColumn>,
    /// The values of the last few columns, which come from the names of the folders.
    partitions: Vec<Option<String>>,
    notes: Vec<String>,
    format: Format,
}

#[derive(Debug)]
enum Format {
    Delimited(DelimitedFile),
    Parquet(ParquetFile),
}

impl LogFile {
    /// Reads the header or footer of the file at `path`, which the user calls `name`. A folder
    /// in that name which is called `column=value` adds a column.
    pub async fn open(
        store: Arc<dyn ObjectStore>,
        path: &Path,
        name: &str,
        options: &ReadOptions,
    ) -> Result<Self> {
        let object = Object::open(store, path, name).await?;
        let head = object.read(0..HEAD_BYTES).await?;
        let mut notes = Vec::new();
        let (format, mut columns) = match signature(&head).map_err(|it| object.error(it))? {
            Signature::Parquet => {
                let file = ParquetFile::open(&object, &mut notes).await?;
                let columns = file.columns();
                (Format::Parquet(file), columns)
            }
            Signature::Text => {
                let (file, names) = DelimitedFile::open(&object, head, options, &mut notes).await?;
                let columns = names.into_iter().map(|name| TextColumn { name, is_list: false });
                (Format::Delimited(file), columns.collect())
            }
        };
        if columns.len() > MAX_COLUMNS {
            return Err(object.error(Problem::TooManyColumns(columns.len())));
        }
        crate::names::make_distinct(columns.iter_mut().map(|it| &mut it.name), &mut notes);
        let mut partitions = Vec::new();
        for (name, value) in hive::partitions(name) {
            if columns.iter().all(|column| column.name != name) {
                columns.push(TextColumn { name, is_list: false });
                partitions.push(value);
            }
        }
        Ok(Self { object, columns, partitions, notes, format })
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.object.name
    }

    /// Where the file is, and which version was opened.
    pub fn meta(&self) -> &ObjectMeta {
        &self.object.meta
    }

    /// The columns, whose names are distinct.
    pub fn columns(&self) -> &[TextColumn] {
        &self.columns
    }

    /// What was guessed about the file that a user might not expect.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Divides the file, without reading it, into splits of about `bytes` stored bytes. A Parquet
    /// file gives its row groups, which are cut further only to reach `at_least` splits.
    ///
    /// Delimited text is cut at line breaks, on the guess that they end rows. A wrong guess
    /// always shows as an error that [needs a survey](crate::Error::needs_survey).
    pub fn splits(&self, bytes: u64, at_least: usize) -> Vec<Split> {
        match &self.format {
            Format::Delimited(file) => file.splits(&self.object, bytes),
            Format::Parquet(file) => file.splits(at_least),
        }
    }

    /// Like [`Self::splits`], but reads delimited text from start to end. It either gives splits
    /// that will parse, or fails with the line of the first flaw.
    pub async fn survey(&self, bytes: u64, at_least: usize) -> Result<Vec<Split>> {
        match &self.format {
            Format::Delimited(file) => file.survey(&self.object, bytes).await,
            Format::Parquet(file) => Ok(file.splits(at_least)),
        }
    }

    /// Reads the `columns` at these ascending positions, in batches of at most `batch_rows` events.
    pub async fn read(
        &self,
        split: Split,
        columns: &[usize],
        batch_rows: usize,
    ) -> Result<Batches> {
        let (object, stored) = (&self.object, self.columns.len() - self.partitions.len());
        let (columns, named) = columns.split_at(columns.partition_point(|&column| column < stored));
        let batches = match &self.format {
            Format::Delimited(file) => file.read(object, split, columns, batch_rows).await?,
            Format::Parquet(file) => file.read(object, split, columns, batch_rows).await?,
        };
        let values: Vec<_> = named.iter().map(|at| self.partitions[at - stored].clone()).collect();
        Ok(Box::new(batches.map(move |batch| {
            let mut batch = batch?;
            batch.columns.extend(values.iter().map(|it| hive::constant(it.as_deref(), batch.rows)));
            Ok(batch)
        })))
    }
}

/// The size of the fewest equal batches, of at most `limit` rows, that hold `rows` rows.
pub(crate) fn even_batch(rows: usize, limit: usize) -> usize {
    let rows = rows.max(1);
    rows.div_ceil(rows.div_ceil(limit.max(1)))
}
