//! Labelled logs, in the formats that other tools open.
//!
//! Tasks encode batches of events as *parts*, side by side and in any order. [`Output::join`] then
//! puts the parts in one file, without encoding any event again.

mod columnar;
mod formula;
mod lines;
mod ocel;
mod xes;

use std::io::Write;
use std::path::Path;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{FieldRef, SchemaRef};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

pub use self::columnar::copy_row_group;
pub use self::formula::FormulaGuard;
pub use self::ocel::Item;
pub use self::xes::{EventKey, TIMESTAMP, UNCORRELATED, xes_date};
use crate::text::{TextView, text_type};
use crate::time::Zone;
use crate::{Location, Problem};

type Result<T, E = Problem> = std::result::Result<T, E>;

/// The format of a labelled log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum OutputFormat {
    /// Delimited text, with this separator.
    Delimited(u8),
    /// An object on each line.
    JsonLines,
    /// Parquet. A part is a whole file.
    Parquet,
    /// XES.
    Xes,
    /// OCEL 2.0 as JSON.
    OcelJson,
    /// OCEL 2.0 as an SQLite database.
    OcelSqlite,
}

impl OutputFormat {
    /// Whether its parts are series of [`Item`]s, and not made from batches.
    pub fn is_ocel(self) -> bool {
        matches!(self, Self::OcelJson | Self::OcelSqlite)
    }
}

/// How a labelled log is written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    /// The format.
    pub format: OutputFormat,
    /// Whether the file is compressed.
    pub gzip: bool,
    /// Whether a cell of delimited text that would start a formula gets an apostrophe.
    pub spreadsheet_safe: bool,
    /// The zone of typed times that have none, where the format needs an offset.
    pub zone: Zone,
}

/// A batch of events, encoded.
#[derive(Debug, Default)]
pub struct Part {
    /// What is to be stored.
    pub bytes: Vec<u8>,
    /// How many characters the format could not hold, and replaced.
    pub replaced: u64,
    /// How many cells got an apostrophe, since they would start a formula.
    pub guarded: u64,
}

impl Output {
    /// Plain output in a format.
    pub fn new(format: OutputFormat) -> Self {
        Self { format, gzip: false, spreadsheet_safe: true, zone: Zone::default() }
    }

    /// The output that a file's extension names.
    pub fn for_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let (name, gzip) = name.strip_suffix(".gz").map_or((&*name, false), |name| (name, true));
        let format = match name.rsplit_once('.')?.1 {
            "csv" => OutputFormat::Delimited(b','),
            "tsv" => OutputFormat::Delimited(b'\t'),
            "jsonl" | "ndjson" => OutputFormat::JsonLines,
            "parquet" if !gzip => OutputFormat::Parquet,
            "xes" => OutputFormat::Xes,
            "jsonocel" => OutputFormat::OcelJson,
            "json" if name.ends_with(".ocel.json") => OutputFormat::OcelJson,
            "sqlite" if !gzip => OutputFormat::OcelSqlite,
            _ => return None,
        };
        Some(Self { gzip, ..Self::new(format) })
    }

    /// The guard for the cells of this output, which is off unless they are delimited text.
    pub fn guard(&self) -> FormulaGuard {
        FormulaGuard::new(
            self.spreadsheet_safe && matches!(self.format, OutputFormat::Delimited(_)),
        )
    }

    /// How many rows of `batch` make a part that takes about `bytes` of memory to encode. A short key
    /// may stand for a long text, so the size of the batch does not tell.
    pub fn rows_per_part(&self, batch: &RecordBatch, bytes: usize) -> usize {
        let size = |(field, column): (&FieldRef, &ArrayRef)| {
            if ![false, true].map(text_type).contains(column.data_type()) {
                return column.get_array_memory_size();
            }
            let (values, text) = TextView::new(column).size();
            let name = field.name().len();
            text + match self.format {
                OutputFormat::Parquet => 4 * values,
                OutputFormat::Delimited(_) => batch.num_rows(),
                OutputFormat::JsonLines => (name + 6) * batch.num_rows(),
                _ => 16 * values,
            }
        };
        let encoded: usize =
            batch.schema_ref().fields().iter().zip(batch.columns()).map(size).sum();
        // A buffer that doubles holds up to three times its bytes while it does.
        batch.num_rows().div_ceil((3 * encoded).div_ceil(bytes).max(1)).max(1)
    }

    /// Encodes a batch of [text columns](crate::text::TextColumn::field). Parquet takes columns of
    /// any type too. XES, and nothing else, needs a key for each event.
    pub fn part(&self, batch: &RecordBatch, keys: &[EventKey]) -> Result<Part> {
        let mut guard = self.guard();
        let bytes = match self.format {
            OutputFormat::Delimited(by) => lines::delimited(batch, by, &mut guard)?,
            OutputFormat::JsonLines => lines::json(batch)?,
            OutputFormat::Parquet => columnar::part(batch)?,
            OutputFormat::Xes => return xes::run(batch, keys, &self.zone),
            OutputFormat::OcelJson | OutputFormat::OcelSqlite => Vec::new(),
        };
        Ok(Part { bytes, replaced: 0, guarded: guard.guarded })
    }

    /// Writes the file that has these parts, which are in the order of their events. It holds one
    /// part at a time, or for XES a little of each. It may remove those that it has copied.
    pub async fn join(
        &self,
        schema: SchemaRef,
        parts: &[Location],
        file: &mut (dyn Write + Send),
    ) -> Result<()> {
        if !self.gzip {
            return self.join_plain(schema, parts, file).await;
        }
        let mut file = GzEncoder::new(file, Compression::new(3));
        self.join_plain(schema, parts, &mut file).await?;
        Ok(file.try_finish()?)
    }

    async fn join_plain(
        &self,
        schema: SchemaRef,
        parts: &[Location],
        file: &mut (dyn Write + Send),
    ) -> Result<()> {
        match self.format {
            OutputFormat::Parquet => return columnar::join(&schema, parts, file).await,
            OutputFormat::Xes => return xes::merge(parts, file).await,
            OutputFormat::OcelJson => return ocel::join(parts, false, file).await,
            OutputFormat::OcelSqlite => return ocel::join(parts, true, file).await,
            OutputFormat::Delimited(by) => {
                file.write_all(&lines::header(&schema, by, &mut self.guard())?)?;
            }
            OutputFormat::JsonLines => {}
        }
        for part in parts {
            file.write_all(&part.take().await?)?;
        }
        Ok(())
    }
}
