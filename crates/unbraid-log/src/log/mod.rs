//! What is correlated: files, the columns that they have between them, and what counts as null.

mod batches;
mod clock;
mod decoded;
#[cfg_attr(not(feature = "delta"), path = "no_delta.rs")]
pub(crate) mod delta;
mod derive;
mod expression;
mod files;
mod messages;
mod names;
#[cfg_attr(not(feature = "postgres"), path = "no_postgres.rs")]
mod postgres;
mod reader;
mod row_clocks;
mod sample;
mod source;
mod spellings;
mod split;
mod stage;
mod stage_write;
mod tables;
mod unpack;
mod work_dir;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::datatypes::DataType;
use datafusion::prelude::DataFrame;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_common::spelling::Spelling;
use unbraid_core::Normalizer;
use unbraid_formats::embedded::Member;
use unbraid_formats::grammar::Extractor;
use unbraid_formats::text::{Kind, TextColumn};
use unbraid_formats::{ColumnRequest, Location, ORIGINAL_COLUMN, ReadCost, ReadOptions};

pub use self::batches::BatchReader;
pub use self::clock::{Clock, TimeStyle};
pub(crate) use self::clock::{Ties, or_placeholder, with_seconds};
use self::decoded::Decoded;
pub use self::expression::{Expression, SESSION, physical};
pub use self::files::{Files, Opened};
pub use self::reader::Reader;
pub use self::row_clocks::RowClocks;
pub use self::sample::{LikelyNull, Sample};
pub use self::source::SourceFile;
pub use self::spellings::activity_of_file;
pub(crate) use self::spellings::{ColumnPart, Spellings};
pub use self::split::{LogSplit, SplitSize, Splits};
pub use self::stage::Staging;
pub use self::stage_write::StageWrite;
pub use self::tables::TableFiles;
pub use self::work_dir::WorkDir;
use crate::schema::Table;
use crate::{EmbeddedRunner, Error, Result, Runner};

/// An event log, ready to be read as often as needed. It is cheap to clone.
///
/// Events are numbered from 0 in input order. Values compare as text, without the spaces around
/// them, and a typed value by its canonical text. Only blank text is null unless
/// [`with_null`](Self::with_null) says otherwise.
///
/// Besides the columns of its files it has `source_file`, which is correlated only by a rule that
/// names it.
#[derive(Clone, Debug)]
pub struct Log {
    #[doc(hidden)]
    pub files: Arc<Files>,
    /// Those of the files, then the source, then the embedded, the extracted and the derived ones. Of two with one name, the later
    /// has replaced the earlier.
    #[doc(hidden)]
    pub columns: Vec<LogColumn>,
    /// The positions of the columns that are correlated, ascending.
    #[doc(hidden)]
    pub selected: Vec<usize>,
    /// Where the cases of a discovered rule are split, unless a run says otherwise.
    #[doc(hidden)]
    pub max_gap: Option<Duration>,
    /// The tables that its files would be, if they differ.
    #[doc(hidden)]
    pub tables: Arc<[TableFiles]>,
    /// Whether they are related tables, if the user has said so.
    pub(crate) are_tables: Option<bool>,
    /// How they are related, if a recipe or discovery has settled that.
    #[doc(hidden)]
    pub schema: Option<Arc<[Table]>>,
    filters: Vec<Expression>,
    pub(crate) spellings: Spellings,
    /// Set for a run of several jobs in this process.
    decoded: Option<Arc<Decoded>>,
}

/// A column of a log, and how its cells are read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogColumn {
    /// Its name and its type.
    pub shape: TextColumn,
    /// Turns its cells into values.
    pub normalizer: Normalizer,
    /// Where its cells come from.
    pub origin: Origin,
    /// What is ignored when its values are compared. Expressions see them as they are written.
    pub(crate) spelling: Spelling,
    /// Whether a value that a spreadsheet has rounded fails the job that reads it.
    refuses_rounded: bool,
    /// Whether its values are names of files, and stand for the [activities](activity_of_file) that those give.
    names_activities: bool,
    /// Set if another spelling makes its ids agree with others, and nothing shows whether that is chance.
    #[serde(skip)]
    pub(crate) ambiguity: Option<String>,
    /// Set if it stands for a part of another column.
    part: Option<ColumnPart>,
    /// Set if other columns are [extracted](Origin::Extracted) from it.
    extractor: Option<Arc<Extractor>>,
    sql_drops_point_zero: bool,
    /// The type that SQL sees, if it is not text. Only the driver needs it.
    #[serde(skip)]
    sql_type: Option<DataType>,
}

/// Where the cells of a column come from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    /// The files.
    Stored,
    /// The name of the event's file.
    Source,
    /// The JSON objects in a column of the files.
    Embedded(Member),
    /// The messages or the URLs in a column of the files.
    Extracted {
        /// The position of that column,
        column: usize,
        /// and that of this one among the columns of its extractor.
        output: usize,
    },
    /// A SQL expression over other columns.
    Derived(Expression),
    /// The column at this position, in one table alone. Only rules have it.
    OfTable(usize),
    /// A text that a rule names.
    Literal(String),
}

impl LogColumn {
    /// How an expression reads it: as its value, but a time as it was written, with or without a zone.
    fn for_sql(&self, at: usize) -> ColumnRequest {
        if self.shape.kind == Kind::Time {
            ColumnRequest::Written(at)
        } else {
            ColumnRequest::Value(at)
        }
    }

    fn new(shape: TextColumn, origin: Origin) -> Self {
        Self {
            shape,
            origin,
            normalizer: Normalizer::default(),
            spelling: Spelling::default(),
            refuses_rounded: false,
            names_activities: false,
            ambiguity: None,
            part: None,
            extractor: None,
            sql_drops_point_zero: false,
            sql_type: None,
        }
    }
}

impl Log {
    /// Of a workbook, it has the sheets that the `options` say.
    pub(crate) async fn of_inputs(
        inputs: &[impl AsRef<Path>],
        options: &ReadOptions,
        own: &HashMap<PathBuf, ReadOptions>,
        work: &WorkDir,
    ) -> Result<Self> {
        Self::new(Files::open(inputs, options, own, work).await?, options).await
    }

    /// Reads a stream in any format to its end, and stages it in `work`. Messages call it `name`.
    pub async fn from_reader(
        name: &str,
        reader: impl Read + Send + 'static,
        options: &ReadOptions,
        work: &WorkDir,
    ) -> Result<Self> {
        let open = |_: &_| Ok(Box::new(reader) as _);
        let unpacked = unpack::unpack_from(open, name.to_owned(), options.clone(), work.clone());
        let unpacked = unpacked.await?.with_grammar(options).await?;
        Self::new(Files::new(unpacked, Vec::new(), work)?, options).await
    }

    /// Runs the query once, and stages its rows in the default [`WorkDir`].
    ///
    /// The query runs on one partition, so that its rows keep the order of its source or its sort.
    pub async fn from_dataframe(frame: DataFrame) -> Result<Self> {
        Self::from_dataframe_in(frame, &EmbeddedRunner::default(), &WorkDir::default()).await
    }

    /// Like [`Self::from_dataframe`], but stages in `work`, and on `runner` if that takes the query.
    pub async fn from_dataframe_in(
        frame: DataFrame,
        runner: &dyn Runner,
        work: &WorkDir,
    ) -> Result<Self> {
        Self::new(stage::stage(frame, runner, work).await?, &ReadOptions::default()).await
    }

    /// Opens files in `work`, each under a name.
    #[doc(hidden)]
    pub async fn of_staged(staged: Vec<(Location, String)>, work: &WorkDir) -> Result<Self> {
        let (mut unpacked, mut options) = (unpack::Unpacked::default(), ReadOptions::default());
        (options.tables, options.grammars.columns) = (Some(false), Some(Default::default()));
        for (location, name) in staged {
            unpacked.files.push(SourceFile::staged(location, &name, &options).await?);
        }
        Self::new(Files::new(unpacked, Vec::new(), work)?, &options).await
    }

    async fn new(files: Files, options: &ReadOptions) -> Result<Self> {
        let mut source = "source_file".to_owned();
        while files.columns.iter().any(|column| column.name == source) {
            source.push('_');
        }
        let stored =
            files.columns.iter().map(|column| LogColumn::new(column.clone(), Origin::Stored));
        let source = LogColumn::new(TextColumn::plain(source), Origin::Source);
        let member =
            |(name, member)| LogColumn::new(TextColumn::plain(name), Origin::Embedded(member));
        let columns =
            Vec::from_iter(stored.chain([source]).chain(files.members().into_iter().map(member)));
        let mut log = Self {
            selected: Vec::new(),
            columns,
            max_gap: None,
            tables: Arc::default(),
            are_tables: options.tables,
            schema: None,
            filters: Vec::new(),
            spellings: Spellings::Open,
            decoded: None,
            files: Arc::new(files),
        };
        let is_selected = |&at: &usize| at != log.source() && !log.is_of_one_entry(at);
        log.selected = (0..log.columns.len()).filter(is_selected).collect();
        let log = if log.files.work.caches_columns() { log.caching() } else { log };
        Ok(log.with_inner_columns(options).await?.with_tables().await)
    }

    /// What was guessed or left out while opening the log that a user might not expect.
    pub fn notes(&self) -> &[String] {
        &self.files.notes
    }

    /// The same for a run of several jobs, which share what they decode.
    #[doc(hidden)]
    pub fn caching(self) -> Self {
        let bytes = if self.has_text() { decoded::TEXT_BYTES } else { decoded::TABLE_BYTES };
        self.with_cache(bytes)
    }

    /// Lets the next job empty its cache as it reads.
    #[doc(hidden)]
    pub fn drain_cache(&self) {
        self.decoded.iter().for_each(|decoded| decoded.drain());
    }

    /// Gives it a cache of so many `bytes` for the columns that jobs decode, unless it has one. Its clones share that.
    #[doc(hidden)]
    pub fn with_cache(mut self, bytes: usize) -> Self {
        self.decoded.get_or_insert_with(|| Arc::new(Decoded::new(bytes)));
        self
    }

    /// Correlates only these columns. A name that no column has may be a pattern with `*` or `?`.
    pub fn select(self, names: &[impl AsRef<str>]) -> Result<Self> {
        self.keep(names, true)
    }

    /// Leaves these columns out. A name that no column has may be a pattern with `*` or `?`.
    pub fn ignore(self, names: &[impl AsRef<str>]) -> Result<Self> {
        self.keep(names, false)
    }

    /// Reads `text` as null in every column that the log has so far.
    pub fn with_null(mut self, text: &str) -> Self {
        self.columns.iter_mut().for_each(|column| column.normalizer.add_null_marker(text));
        self
    }

    /// Reads `text` as null in one column, or in those that a pattern matches.
    pub fn with_null_in(mut self, column: &str, text: &str) -> Result<Self> {
        self = self.with_named([column]);
        for position in self.matching(column)? {
            self.columns[position].normalizer.add_null_marker(text);
        }
        Ok(self)
    }

    /// Applies `TEXT`, `=TEXT` or `COL=TEXT`, as `--null` takes them.
    pub fn with_null_marker(self, marker: &str) -> Result<Self> {
        match self.split_null(marker).or(marker.split_once('=')) {
            None => Ok(self.with_null(marker)),
            Some(("", text)) => Ok(self.with_null(text)),
            Some((column, text)) => self.with_null_in(column, text),
        }
    }

    /// Applies markers that were meant for any log, which need not have their columns.
    #[doc(hidden)]
    pub fn with_fitting_nulls(self, markers: &BTreeSet<String>) -> Self {
        markers.iter().fold(self, |log, marker| log.clone().with_null_marker(marker).unwrap_or(log))
    }

    /// The log as it was before any marker was applied.
    #[doc(hidden)]
    pub fn without_nulls(&self) -> Self {
        let mut log = self.clone();
        log.columns.iter_mut().for_each(|column| column.normalizer = Normalizer::default());
        log
    }

    /// The two parts of `COL=TEXT`, if COL is a column. It may hold an equals sign too.
    fn split_null<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let mut cuts = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
        cuts.find(|(column, _)| self.columns().any(|name| name == *column))
    }

    /// Each file that the user gave as a log of its own, in which only its columns are selected.
    #[doc(hidden)]
    pub fn sources(&self) -> impl Iterator<Item = Self> {
        self.files.sources().map(|files| self.only(files))
    }

    /// The sources with these names, as one such log.
    pub(crate) fn only_sources(&self, names: &BTreeSet<String>) -> Self {
        let files = self.files.files.iter().filter(|(_, file)| names.contains(file.name()));
        self.only(&Vec::from_iter(files.cloned()))
    }

    fn only(&self, files: &[Opened]) -> Self {
        let own: HashSet<_> =
            files.iter().flat_map(|(_, file)| file.columns()).map(|column| &column.name).collect();
        let mut log = Self { files: Arc::new(self.files.only(files)), ..self.clone() };
        log.selected.retain(|&at| at > self.source() || own.contains(&self.columns[at].shape.name));
        log
    }

    #[doc(hidden)]
    pub fn source_count(&self) -> usize {
        self.files.sources().count()
    }

    /// Whether this column is in its own files, or made for all.
    #[doc(hidden)]
    pub fn has_own(&self, name: &str) -> bool {
        self.position(name).is_ok_and(|at| match self.columns[at].origin {
            Origin::Stored => self.files.has_column(name),
            Origin::Extracted { column, .. } => self.is_in_table(&self.columns[column].shape.name),
            _ => true,
        })
    }

    /// The names of the columns that its files have.
    #[doc(hidden)]
    pub fn file_columns(&self) -> Vec<String> {
        let columns = self.files.files.iter().flat_map(|(_, piece)| piece.columns());
        let names = columns.map(|column| &column.name).filter(|name| *name != ORIGINAL_COLUMN);
        names.unique().cloned().collect()
    }

    /// The name of its first file.
    #[doc(hidden)]
    pub fn source_name(&self) -> &str {
        self.files.files[0].1.name()
    }

    /// The position of the column with the name of each event's file.
    #[doc(hidden)]
    pub fn source(&self) -> usize {
        self.files.columns.len()
    }

    /// What one task holds to read some columns of any file, and their bytes in all.
    #[doc(hidden)]
    pub fn read_cost(&self, is_read: impl Fn(usize) -> bool) -> ReadCost {
        let is_read = |at: &usize| is_read(*at) || self.is_input(*at);
        let read = (0..self.source()).filter(is_read).map(|at| &*self.columns[at].shape.name);
        let read: HashSet<_> = read.collect();
        let costs =
            self.files.files.iter().map(|(_, file)| file.read_cost(&|name| read.contains(name)));
        costs.fold(ReadCost::default(), ReadCost::then)
    }

    fn keep(mut self, names: &[impl AsRef<str>], named: bool) -> Result<Self> {
        let mut is_named = vec![false; self.columns.len()];
        for name in names {
            self.matching(name.as_ref())?
                .into_iter()
                .for_each(|position| is_named[position] = true);
        }
        self.selected.retain(|&position| is_named[position] == named);
        if self.selected.is_empty() { Err(Error::NoColumns) } else { Ok(self) }
    }
}
