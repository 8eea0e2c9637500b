//! What is correlated: files, the columns that they have between them, and what counts as null.

mod expression;
mod files;
mod reader;
mod sample;
mod source;
mod split;
mod stage;
mod unpack;
mod work_dir;

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{SchemaError, plan_datafusion_err};
use datafusion::error::DataFusionError;
use datafusion::prelude::DataFrame;
use serde::{Deserialize, Serialize};
use unbraid_core::Normalizer;
use unbraid_formats::text::{Kind, TextColumn, leaves, plain_type};
use unbraid_formats::{ORIGINAL_COLUMN, ReadCost, ReadOptions, Want};

use self::expression::Expression;
pub(crate) use self::expression::{SESSION, physical};
pub(crate) use self::files::{Files, Opened};
pub(crate) use self::reader::Reader;
pub use self::sample::LikelyNull;
pub(crate) use self::sample::Sample;
pub(crate) use self::source::SourceFile;
pub(crate) use self::split::{LogSplit, SplitSize, Splits};
pub(crate) use self::stage::Staging;
pub use self::work_dir::WorkDir;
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
    pub(crate) files: Arc<Files>,
    /// Those of the files, then the source, then the derived ones. Of two with one name, the later
    /// has replaced the earlier.
    pub(crate) columns: Vec<LogColumn>,
    /// The positions of the columns that are correlated, ascending.
    pub(crate) selected: Vec<usize>,
    filters: Vec<Expression>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LogColumn {
    pub(crate) shape: TextColumn,
    pub(crate) normalizer: Normalizer,
    pub(crate) origin: Origin,
    sql_drops_point_zero: bool,
    /// The type that SQL sees, if it is not text. Only the driver needs it.
    #[serde(skip)]
    sql_type: Option<DataType>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Origin {
    Stored,
    /// The name of the event's file.
    Source,
    Derived(Expression),
}

impl LogColumn {
    /// How an expression reads it: as its value, but a time as it was written, with or without a zone.
    fn for_sql(&self, at: usize) -> Want {
        if self.shape.kind == Kind::Time { Want::Written(at) } else { Want::Value(at) }
    }

    fn new(shape: TextColumn, origin: Origin) -> Self {
        Self {
            shape,
            origin,
            normalizer: Normalizer::default(),
            sql_drops_point_zero: false,
            sql_type: None,
        }
    }
}

impl Log {
    /// Opens files in any format. Each input is a file, a folder or a glob pattern, local or on S3,
    /// or `-` for standard input. The columns of several files are matched by name.
    ///
    /// Of plain Parquet and delimited text only the headers are read now, and a file that changes
    /// afterwards fails the run that reads it. Anything else is staged in the default [`WorkDir`].
    pub async fn open(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        Self::open_in(inputs, options, &WorkDir::default()).await
    }

    /// Like [`Self::open`], but stages in `work`. For a cluster, its executors must see that.
    pub async fn open_in(
        inputs: &[impl AsRef<Path>],
        options: &ReadOptions,
        work: &WorkDir,
    ) -> Result<Self> {
        Ok(Self::new(Files::open(inputs, options, work).await?))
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
        Ok(Self::new(Files::new(unpacked.await?, Vec::new(), work)?))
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
        Ok(Self::new(stage::stage(frame, runner, work).await?))
    }

    fn new(files: Files) -> Self {
        let mut source = "source_file".to_owned();
        while files.columns.iter().any(|it| it.name == source) {
            source.push('_');
        }
        let stored = files.columns.iter().map(|it| LogColumn::new(it.clone(), Origin::Stored));
        Self {
            columns: stored
                .chain([LogColumn::new(TextColumn::plain(source), Origin::Source)])
                .collect(),
            selected: (0..files.columns.len())
                .filter(|&at| files.columns[at].name != ORIGINAL_COLUMN)
                .collect(),
            filters: Vec::new(),
            files: Arc::new(files),
        }
    }

    /// The names of all columns, in order, whether they are correlated or not.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let own = self.visible().filter(|(_, it)| !matches!(it.origin, Origin::Source));
        own.map(|(_, column)| column.shape.name.as_str())
    }

    /// The name of the column that a user calls `name`, or an error that suggests one.
    pub fn column(&self, name: &str) -> Result<&str> {
        Ok(&self.columns[self.position(name)?].shape.name)
    }

    /// What was guessed or left out while opening the log that a user might not expect.
    pub fn notes(&self) -> &[String] {
        &self.files.notes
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

    /// The two parts of `COL=TEXT`, if COL is a column. It may hold an equals sign too.
    pub(crate) fn split_null<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let mut cuts = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
        cuts.find(|(column, _)| self.columns().any(|name| name == *column))
    }

    /// Adds a column that a SQL expression computes, in which the columns of files are trimmed text.
    /// It takes the place of any column of that name, except in a labelled log.
    pub async fn derive(mut self, name: &str, sql: &str) -> Result<Self> {
        let (expression, data_type) = self.expression(sql).await?;
        let [leaf] = &leaves(&vec![Field::new(name, data_type.clone(), true)].into())[..] else {
            return Err(
                plan_datafusion_err!("it must give a value or a list, not {data_type}").into()
            );
        };
        let shape = TextColumn { name: name.trim().to_owned(), ..leaf.column.clone() };
        self.selected.retain(|&at| self.columns[at].shape.name != shape.name);
        self.selected.push(self.columns.len());
        let column = LogColumn::new(shape, Origin::Derived(expression));
        self.columns.push(LogColumn { sql_type: Some(data_type), ..column });
        Ok(self)
    }

    /// Adds a column of nulls for each name in a SQL expression that is no column. A part of a stream of
    /// JSON has only the columns that its own events have.
    pub fn with_columns_for(mut self, sql: &str) -> Result<Self> {
        while let Err(Error::UnknownColumn { name, .. }) = self.parse(sql) {
            if self.position(&name).is_ok() {
                break;
            }
            let (nothing, _) = self.parse("CAST(NULL AS TEXT)")?;
            self.columns.push(LogColumn::new(TextColumn::plain(name), Origin::Derived(nothing)));
        }
        Ok(self)
    }

    /// Keeps only the events for which a SQL condition is true, and numbers them anew.
    pub async fn filter(mut self, sql: &str) -> Result<Self> {
        match self.expression(sql).await? {
            (expression, DataType::Boolean) => self.filters.push(expression),
            _ => return Err(plan_datafusion_err!("it must be a condition, such as x = 'a'").into()),
        }
        Ok(self)
    }

    /// An expression is evaluated before any pass has seen a whole column, so a sample decides which of
    /// its columns are integers that were written with `.0`.
    async fn expression(&mut self, sql: &str) -> Result<(Expression, DataType)> {
        let (expression, data_type) = self.parse(sql)?;
        let stored = self.files.columns.len();
        for &(at, _) in expression.inputs.iter().filter(|(at, _)| *at < stored) {
            let sample = Sample::with_values(self, &[at]).await;
            let is_integer =
                |text: &&str| text.strip_suffix(".0").unwrap_or(text).parse::<i128>().is_ok();
            let values = sample.values(at);
            let is_float_id =
                values.iter().all(is_integer) && values.iter().any(|it| it.ends_with(".0"));
            self.columns[at].sql_drops_point_zero |= is_float_id;
        }
        Ok((expression, data_type))
    }

    fn parse(&self, sql: &str) -> Result<(Expression, DataType)> {
        let field = |(at, LogColumn { shape, sql_type, .. }): (usize, &LogColumn)| {
            let data_type = sql_type.clone().unwrap_or_else(|| plain_type(shape.is_list));
            (at, Field::new(&shape.name, data_type, true))
        };
        Expression::new(sql, self.visible().map(field).collect()).map_err(|error| {
            match error.find_root() {
                DataFusionError::SchemaError(cause, _) => match &**cause {
                    SchemaError::FieldNotFound { field, .. } => self.unknown(&field.flat_name()),
                    _ => error.into(),
                },
                _ => error.into(),
            }
        })
    }

    /// Each file that the user gave as a log of its own, in which only its columns are selected.
    pub(crate) fn sources(&self) -> impl Iterator<Item = Self> {
        self.files.files.chunk_by(|a, b| a.1.name() == b.1.name()).map(|files| {
            let own: HashSet<_> =
                files.iter().flat_map(|it| it.1.columns()).map(|it| &it.name).collect();
            let mut log = Self { files: Arc::new(self.files.only(files)), ..self.clone() };
            log.selected
                .retain(|&at| at > self.source() || own.contains(&self.columns[at].shape.name));
            log
        })
    }

    /// The position of the column with the name of each event's file.
    pub(crate) fn source(&self) -> usize {
        self.files.columns.len()
    }

    /// What one task holds to read some columns of any file, and their bytes in all.
    pub(crate) fn read_cost(&self, is_read: impl Fn(usize) -> bool) -> ReadCost {
        let is_read = |at: &usize| is_read(*at) || self.is_input(*at);
        let read = (0..self.source()).filter(is_read).map(|at| &*self.columns[at].shape.name);
        let read: HashSet<_> = read.collect();
        let costs =
            self.files.files.iter().map(|(_, file)| file.read_cost(&|it| read.contains(it)));
        costs.fold(ReadCost::default(), ReadCost::then)
    }

    /// Whether a filter or a derived column reads the column at this position.
    pub(crate) fn is_input(&self, position: usize) -> bool {
        let derived = self.columns.iter().filter_map(|it| match &it.origin {
            Origin::Derived(expression) => Some(expression),
            _ => None,
        });
        derived.chain(&self.filters).flat_map(|it| &it.inputs).any(|(at, _)| *at == position)
    }

    /// The columns that no other has replaced.
    fn visible(&self) -> impl Iterator<Item = (usize, &LogColumn)> {
        let is_replaced = |at: usize| {
            let later = &self.columns[self.files.columns.len().max(at) + 1..];
            later.iter().any(|it| it.shape.name == self.columns[at].shape.name)
        };
        self.columns.iter().enumerate().filter(move |&(at, _)| !is_replaced(at))
    }

    /// The position of the column of this name.
    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        self.columns
            .iter()
            .rposition(|it| it.shape.name == name.trim())
            .ok_or_else(|| self.unknown(name))
    }

    /// The same for a column that must not be a list, because of its `role`.
    pub(crate) fn position_of_single(&self, name: &str, role: &'static str) -> Result<usize> {
        match self.position(name)? {
            at if self.columns[at].shape.is_list => {
                Err(Error::ListColumn { name: name.to_owned(), role })
            }
            at => Ok(at),
        }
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

    /// The positions of the columns that `name` stands for; at least one. A column that has been
    /// replaced is among them, since an expression still reads it.
    fn matching(&self, name: &str) -> Result<Vec<usize>> {
        let name = name.trim();
        let is_pattern = name.contains(['*', '?']) && self.position(name).is_err();
        let pattern = glob::Pattern::new(name).ok().filter(|_| is_pattern);
        let matches = |it: &str| pattern.as_ref().map_or(it == name, |pattern| pattern.matches(it));
        let all = 0..self.columns.len();
        let positions: Vec<_> = all.filter(|&at| matches(&self.columns[at].shape.name)).collect();
        if positions.is_empty() { Err(self.unknown(name)) } else { Ok(positions) }
    }

    fn unknown(&self, name: &str) -> Error {
        let likeness = |it: &str| strsim::jaro_winkler(&it.to_lowercase(), &name.to_lowercase());
        let similar = (self.columns().map(|column| (likeness(column), column)))
            .filter(|(likeness, _)| *likeness > 0.85)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, column)| column.to_owned());
        Error::UnknownColumn { name: name.to_owned(), similar }
    }
}
