//! What is correlated: files, the columns that they have between them, and what counts as null.

mod files;
mod source;
mod split;
mod stage;

use std::path::Path;
use std::sync::Arc;

use datafusion::prelude::DataFrame;
use unbraid_core::Normalizer;
use unbraid_formats::{Location, ReadOptions};

pub(crate) use self::files::Files;
pub(crate) use self::source::SourceFile;
pub(crate) use self::split::{LogSplit, SplitSize};
pub(crate) use self::stage::Staging;
use crate::{Error, Result, Runner};

/// An event log, ready to be read as often as needed. It is cheap to clone.
///
/// Events are numbered from 0 in input order. Values compare as text, without the spaces around
/// them, and a typed value by its canonical text. Only blank text is null unless
/// [`with_null`](Self::with_null) says otherwise.
#[derive(Clone, Debug)]
pub struct Log {
    pub(crate) files: Arc<Files>,
    /// The positions of the columns that are correlated, ascending.
    pub(crate) selected: Vec<usize>,
    /// One for each column.
    pub(crate) normalizers: Vec<Normalizer>,
}

impl Log {
    /// Opens Parquet and delimited text. Each input is a file, a folder or a glob pattern, local
    /// or on S3, and the columns of several files are matched by name.
    ///
    /// Only headers are read now. A file that changes afterwards fails the run that reads it.
    pub async fn open(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        Ok(Self::new(Files::open(inputs, options).await?))
    }

    /// Runs the query once and keeps its rows as text: in memory up to 64 MiB, and beyond that in
    /// a temporary folder that goes with the last clone of the log.
    ///
    /// The query runs on one partition, so that its rows keep the order of its source or its sort.
    pub async fn from_dataframe(frame: DataFrame) -> Result<Self> {
        Ok(Self::new(stage::stage_here(frame).await?))
    }

    /// Like [`Self::from_dataframe`], but in a folder that the caller removes.
    pub(crate) async fn staged_in(
        frame: DataFrame,
        runner: &dyn Runner,
        folder: &Location,
    ) -> Result<Self> {
        Ok(Self::new(stage::stage_in(frame, runner, folder).await?))
    }

    fn new(files: Files) -> Self {
        let columns = files.columns.len();
        Self {
            files: Arc::new(files),
            selected: (0..columns).collect(),
            normalizers: vec![Normalizer::default(); columns],
        }
    }

    /// The names of all columns, in order, whether they are correlated or not.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.files.columns.iter().map(|column| column.name.as_str())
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

    /// Reads `text` as null in every column.
    pub fn with_null(mut self, text: &str) -> Self {
        self.normalizers.iter_mut().for_each(|normalizer| normalizer.add_null_marker(text));
        self
    }

    /// Reads `text` as null in one column, or in those that a pattern matches.
    pub fn with_null_in(mut self, column: &str, text: &str) -> Result<Self> {
        for position in self.matching(column)? {
            self.normalizers[position].add_null_marker(text);
        }
        Ok(self)
    }

    fn keep(mut self, names: &[impl AsRef<str>], named: bool) -> Result<Self> {
        let mut is_named = vec![false; self.files.columns.len()];
        for name in names {
            self.matching(name.as_ref())?
                .into_iter()
                .for_each(|position| is_named[position] = true);
        }
        self.selected.retain(|&position| is_named[position] == named);
        if self.selected.is_empty() { Err(Error::NoColumns) } else { Ok(self) }
    }

    /// The positions of the columns that `name` stands for; at least one.
    fn matching(&self, name: &str) -> Result<Vec<usize>> {
        let name = name.trim();
        if let Some(position) = self.columns().position(|column| column == name) {
            return Ok(vec![position]);
        }
        let pattern = glob::Pattern::new(name).ok().filter(|_| name.contains(['*', '?']));
        let matches = |column: &str| pattern.as_ref().is_some_and(|it| it.matches(column));
        let positions: Vec<_> =
            self.columns().enumerate().filter(|(_, it)| matches(it)).map(|(at, _)| at).collect();
        if positions.is_empty() {
            let likeness =
                |it: &str| strsim::jaro_winkler(&it.to_lowercase(), &name.to_lowercase());
            let similar = (self.columns().map(|column| (likeness(column), column)))
                .filter(|(likeness, _)| *likeness > 0.85)
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|(_, column)| column.to_owned());
            return Err(Error::UnknownColumn { name: name.to_owned(), similar });
        }
        Ok(positions)
    }
}
