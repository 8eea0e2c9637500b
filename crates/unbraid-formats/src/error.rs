use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::limits::{EXPANSION_FLOOR, MAX_EXPANSION, MAX_LAYERS, MAX_ROW_BYTES};
use crate::{MAX_COLUMNS, MAX_NESTING};

/// The result of reading a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file that cannot be read as a log.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {problem}", .line.map(|line| format!(", line {line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    /// The file, as the user named it.
    pub file: String,
    /// The line at fault, counted from 1.
    pub line: Option<u64>,
    /// What is wrong.
    pub problem: Problem,
}

impl Error {
    /// Whether a split of delimited text did not parse. Either the text is at fault or the split
    /// began inside a quoted cell; [`LogFile::survey`](crate::LogFile::survey) tells which.
    pub fn needs_survey(&self) -> bool {
        self.line.is_none()
            && matches!(
                self.problem,
                Problem::ExtraCells { .. }
                    | Problem::CutShort { .. }
                    | Problem::OpenQuote
                    | Problem::StrayQuote
                    | Problem::OtherFields
                    | Problem::NotEncoded { line: None, .. }
            )
    }
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// Nothing is at the path.
    #[error("no such file or folder")]
    Missing,
    /// A folder or a pattern yields no log.
    #[error("no log files found")]
    NoFiles,
    /// The folder is a table whose own metadata says which of its files count.
    #[error(
        "this is {0}, which is not supported: its files may hold deleted, repeated or uncommitted \
         rows; export the current rows to plain Parquet in another folder, and read that"
    )]
    TableFormat(&'static str),
    /// Only some files of a Delta table were named, or it is read in a way that knows only files.
    #[error(
        "this is a Delta Lake table, whose files may hold deleted, repeated or uncommitted rows; it can be read \
         only as a whole log, by the name of its folder, outside any archive"
    )]
    DeltaFiles,
    /// The log of a Delta table is damaged, or needs a feature that is not supported.
    #[error("cannot read the Delta table: {0}")]
    Delta(String),
    /// Only the new rows of a Delta table were to be read, and this version has mixed them with earlier ones.
    #[error("version {0} of the Delta table has rewritten rows that an earlier run has labelled")]
    DeltaChanged(u64),
    /// A glob pattern does not parse.
    #[error("no such file, and not a valid pattern: {0}")]
    Pattern(#[from] glob::PatternError),
    /// A folder holds a pipe or a device.
    #[error("not a regular file")]
    NotRegular,
    /// The file can only be read through [`unpack`](crate::unpack).
    #[error("it cannot be read in splits")]
    Unsplittable,
    /// The name is one that object stores reserve or forbid.
    #[error(
        "rename it: a path must be UTF-8, have no control character, and not end in # and digits"
    )]
    BadName,
    /// A URL does not name a bucket.
    #[error(
        "a URL must start with s3://BUCKET, s3a://BUCKET or postgres://; credentials for S3 belong in the environment"
    )]
    Url,
    /// The environment gives no access to S3.
    #[error(
        "no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket; \
         on a cluster, for each executor too"
    )]
    NoCredentials,
    /// A variable of the environment has a value that cannot be used.
    #[error("{0} {1}")]
    Variable(String, &'static str),
    /// The file has no header.
    #[error("the file is empty")]
    Empty,
    /// No file of the log has an event, or even names a column.
    #[error("it has no events")]
    NoEvents,
    /// The file is in a format that is not read.
    #[error(
        "this is {0}; a log must be text, CSV, Parquet, JSON, XES, xlsx, SQLite or Arrow, perhaps compressed"
    )]
    Unsupported(&'static str),
    /// The file has more than [`MAX_COLUMNS`] columns.
    #[error("{0} columns are more than the limit of {MAX_COLUMNS}")]
    TooManyColumns(usize),
    /// Events have more than [`MAX_COLUMNS`] attributes between them.
    #[error(
        "with {0:?} it has more than the limit of {MAX_COLUMNS} columns; do its keys hold ids?"
    )]
    TooManyNames(String),
    /// A value lies deeper than [`MAX_NESTING`].
    #[error("it is nested deeper than the limit of {MAX_NESTING} levels")]
    TooDeep,
    /// Something has more bytes than this limit.
    #[error("{} is longer than the limit of {}", .0, bytes(*.1))]
    TooLong(&'static str, u64),
    /// Compressions and archives lie inside each other too deeply.
    #[error("it is packed more than the limit of {MAX_LAYERS} times over")]
    TooManyLayers,
    /// The file expands too much.
    #[error(
        "it expands beyond the limit of {} and {MAX_EXPANSION} times its size; \
         if it is a real log, unpack it first",
        bytes(EXPANSION_FLOOR)
    )]
    Bomb,
    /// Data in this format does not decode.
    #[error("the {0} data is damaged or truncated: {1}")]
    Damaged(&'static str, String),
    /// JSON does not parse, or is not a log.
    #[error("cannot read the JSON: {0}")]
    Json(String),
    /// A JSON document has these lists of objects, and perhaps more.
    #[error("it has several lists of objects that could be the events, such as {0:?} and {1:?}")]
    SeveralLists(String, String),
    /// A copy that can be split could not be written to the work folder.
    #[error("it cannot be staged in the work folder: {0}")]
    Staging(Box<Self>),
    /// XML does not parse, or is not XES.
    #[error("cannot read the XES: {0}")]
    Xes(String),
    /// XML is not OCEL 2.0 after all.
    #[error("cannot read the OCEL: {0}")]
    Ocel(String),
    /// A database cannot be reached or read.
    #[error("{0}")]
    Database(String),
    /// No encoding has this name.
    #[error("there is no encoding {0:?}; name one such as utf-8, latin1 or shift_jis")]
    UnknownEncoding(String),
    /// The text is not in the encoding that it was taken for.
    #[error(
        "{} is not valid {encoding}",
        .line.map_or("the text".to_owned(), |line| format!("line {line}"))
    )]
    #[non_exhaustive]
    NotEncoded {
        /// The name of that encoding.
        encoding: &'static str,
        /// The first line with other bytes, unless the [`Error`] around this has it.
        line: Option<u64>,
    },
    /// The file starts with bytes that no text in UTF-8 has.
    #[error(
        "this is binary data; a log must be text, CSV, Parquet, JSON, XES, xlsx, SQLite or Arrow, perhaps compressed"
    )]
    Binary,
    /// A workbook lacks the sheet that was asked for.
    #[error("there is no sheet {wanted:?}, only {names}")]
    NoSheet {
        /// The name that was given.
        wanted: String,
        /// The sheets that it has.
        names: String,
    },
    /// A sheet is neither a copy of others with its header, nor a further part of their log.
    #[error("{repeated} of the {rows} rows of the sheet {sheet:?} are in other sheets too")]
    OverlappingSheets {
        /// Its name.
        sheet: String,
        /// Its rows that others have.
        repeated: usize,
        /// All its rows.
        rows: usize,
    },
    /// The file is not the one that was opened.
    #[error("the file changed while it was being read")]
    Changed,
    /// A row has more cells than the header.
    #[error(
        "the row has {found} cells but the header has {expected}; \
         a cell that holds the separator needs double quotes"
    )]
    ExtraCells {
        /// The cells of the row.
        found: usize,
        /// The cells of the header.
        expected: usize,
    },
    /// The text ends in the middle of a row.
    #[error(
        "the file looks truncated: its last row stops after {found} of {expected} cells; \
         if the row is whole, end it with a line break"
    )]
    CutShort {
        /// The cells of the row.
        found: usize,
        /// The cells of the header.
        expected: usize,
    },
    /// The text ends inside a quoted cell.
    #[error("a quoted cell is never closed: the file is truncated, or has a stray double quote")]
    OpenQuote,
    /// A quoted cell runs over several lines and is then followed by more text.
    #[error("a stray double quote opens a cell that runs on into later lines")]
    StrayQuote,
    /// A log declares its fields again, and differently.
    #[error("the fields change here; cut the file in two above this line")]
    OtherFields,
    /// A shell's count of rows is not that of the rows above it.
    #[error(
        "it says that the table has {stated} rows, but {found} lines stand there; \
         the output was shortened or has cells of several lines, so export it as CSV"
    )]
    RowCount {
        /// The number in the file.
        stated: u64,
        /// The lines that were taken for rows.
        found: u64,
    },
    /// A line of a table that a shell has drawn does not fit its columns.
    #[error("this line does not fit the columns of the table; export it as CSV")]
    Misaligned,
    /// A row is too long.
    #[error("a row is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20)]
    LongRow,
    /// A text log has the line breaks of the old Mac OS.
    #[error("its lines end in a carriage return alone; save it with line feeds")]
    BareReturns,
    /// The line that was named as the header is not among the first lines of the file.
    #[error("the header cannot be on line {0}: the start of the file has no row there")]
    NoHeaderAt(u64),
    /// A Parquet file lacks its footer.
    #[error("the Parquet file is truncated: its footer is missing")]
    NoFooter,
    /// The file system failed.
    #[error("{0}")]
    Io(#[source] std::io::Error),
    /// The object store failed.
    #[error("{0}")]
    Store(Box<object_store::Error>),
}

fn bytes(count: u64) -> String {
    let unit = (count.max(1).ilog2() / 10).min(3);
    format!("{} {}", count >> (10 * unit), ["bytes", "KiB", "MiB", "GiB"][unit as usize])
}

/// Runs a step of another crate, which may answer damage with a panic. After an error of either kind
/// its decoder must be dropped, so that no broken state is seen.
pub(crate) fn guarded<T>(
    format: &'static str,
    step: impl FnOnce() -> Result<T, Problem>,
) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(step))
        .unwrap_or_else(|_| Err(Problem::damaged(format, "it does not decode")))
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound => Self::Missing,
            // A reader of ours and a store's buffered writer wrap their errors.
            _ => error.downcast::<Self>().unwrap_or_else(|error| {
                error.downcast::<object_store::Error>().map_or_else(Self::Io, Self::from)
            }),
        }
    }
}

impl From<object_store::Error> for Problem {
    fn from(error: object_store::Error) -> Self {
        match error {
            object_store::Error::Generic { store: "LocalFileSystem", source } => {
                Self::Io(std::io::Error::other(source))
            }
            other => Self::Store(Box::new(other)),
        }
    }
}

impl Problem {
    pub(crate) fn damaged(format: &'static str, cause: impl ToString) -> Self {
        Self::Damaged(format, cause.to_string())
    }

    /// This problem in a named file.
    pub fn in_file(self, file: impl ToString) -> Error {
        Error { file: crate::without_password(&file.to_string()), line: None, problem: self }
    }
}
