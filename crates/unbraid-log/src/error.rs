use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::parquet::errors::ParquetError;
use unbraid_core::MAX_RULES;
use unbraid_formats::time::TimeFormat;

use crate::fault::{Fault, FaultKind, root_cause};

/// The result of an operation on a log.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a log could not be read, correlated or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of the log cannot be read.
    #[error(transparent)]
    Read(#[from] unbraid_formats::Error),

    /// The log has no column of this name.
    #[error(
        "the log has no column {name:?}{}",
        .similar.as_ref().map(|similar| format!("; did you mean {similar:?}?")).unwrap_or_default()
    )]
    #[non_exhaustive]
    UnknownColumn {
        /// The name that was given.
        name: String,
        /// The name of a column that is spelled much like it.
        similar: Option<String>,
    },

    /// The log has no column to correlate.
    #[error("no column is left to correlate")]
    NoColumns,

    /// More than [`MAX_RULES`] references reach alpha.
    #[error(
        "more than {MAX_RULES} pairs of columns share enough values to need verifying, \
         among them pairs of {}", .examples.join(", ")
    )]
    TooManyRules {
        /// Some of the columns in those pairs.
        examples: Vec<String>,
    },

    /// The baseline would verify more than [`MAX_RULES`] references.
    #[error("HVC verifies every pair of the {0} columns, which is more than {MAX_RULES}")]
    TooManyForHvc(usize),

    /// Some work can neither be spilled nor split far enough for the memory limit.
    #[error("{work} needs a memory limit of {} MiB, and the limit is {}", .needed.div_ceil(1 << 20), size(*.limit))]
    Memory {
        /// What was to be done.
        work: String,
        /// The least limit that would do, in bytes.
        needed: u64,
        /// The limit, in bytes.
        limit: u64,
    },

    /// A text is not a rule.
    #[error(transparent)]
    Rule(#[from] unbraid_core::RuleError),

    /// No rule was given, and discovery found no convincing case.
    #[error(
        "found no convincing case{}{}",
        if *.events == 0 { ", since the log has no events" } else { "" },
        .nearest.as_ref().map(|(rule, why)| format!("\nThe nearest miss is {rule}. {why}")).unwrap_or_default()
    )]
    NoCase {
        /// The rule that came nearest, and why it does not convince.
        nearest: Option<(String, String)>,
        /// The events of the log.
        events: u64,
    },

    /// A column of lists was given a role that needs single values.
    #[error("the column {name:?} holds lists, so it cannot be {role}")]
    #[non_exhaustive]
    ListColumn {
        /// Its name.
        name: String,
        /// What it was to be.
        role: &'static str,
    },

    /// Cases were to be split at pauses, and no column looks like a time.
    #[error("cases cannot be split at pauses, since no column looks like a time")]
    NoTime,

    /// Cases of related tables were to be split at pauses.
    #[error("the cases of related tables cannot be split at pauses, since a row has several times")]
    GapInTables,

    /// The format of the times was not given, and no known one fits.
    #[error("cannot read times such as {example:?} in {column:?}")]
    UnknownTimeFormat {
        /// The column.
        column: String,
        /// One of its values.
        example: String,
    },

    /// Over 1% of the times cannot be read.
    #[error("cannot read {failed} of the {all} times in {column:?}, such as {example:?}")]
    #[non_exhaustive]
    UnreadTimes {
        /// The column.
        column: String,
        /// The first of them.
        example: String,
        /// How many they are.
        failed: u64,
        /// How many times there are.
        all: u64,
    },

    /// Times have no year and cover more than one, or have no date and cover more than a day.
    #[error(
        "the times in {column:?} have no {lacking}, and they repeat, so their order cannot be told"
    )]
    #[non_exhaustive]
    IncompleteTimes {
        /// The column.
        column: String,
        /// `year` or `date`.
        lacking: &'static str,
    },

    /// A file has the newest events first, and all events of each case have one time.
    #[error(
        "{file} has the newest first, and the events of each case have one time, so their order cannot be told"
    )]
    #[non_exhaustive]
    AmbiguousTies {
        /// The file.
        file: String,
    },

    /// Two files have like ids in different spellings, which may be one id or two counters.
    #[error("{agreement}, but their events do not show whether that is chance")]
    #[non_exhaustive]
    AmbiguousIds {
        /// The ids, their files, and what they differ in.
        agreement: String,
    },

    /// Times with no zone go back within an hour that clocks repeat somewhere.
    #[error(
        "the times in {column:?} go back at {time}, as clocks do when summer time ends, and they have no zone"
    )]
    #[non_exhaustive]
    RepeatedHour {
        /// The column.
        column: String,
        /// The time that they go back to.
        time: String,
    },

    /// A column of a rule has ids that have lost their last digits.
    #[error(
        "{column:?} has ids such as {example:?} that a spreadsheet has rounded, so different ones look alike; \
         export the column again as text"
    )]
    #[non_exhaustive]
    RoundedIds {
        /// The column.
        column: String,
        /// One of them.
        example: String,
    },

    /// The format that was given is that of no file.
    #[error("the time format {0} does not fit the times of any file that was sampled")]
    UnusedTimeFormat(TimeFormat),

    /// Every date of a column reads in several ways.
    #[error(
        "in {column:?}{}, the order of day, month and year in dates such as {example:?} cannot be told",
        .file.as_ref().map(|file| format!(" of {file}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    AmbiguousDates {
        /// The formats that fit.
        formats: Vec<TimeFormat>,
        /// The file, if it is one of several that are read each in its own way.
        file: Option<String>,
        /// The column.
        column: String,
        /// One of its values.
        example: String,
    },

    /// A text is not a recipe, or does not fit its use.
    #[error("{0}")]
    Recipe(String),

    /// Discovery went on without the times, for this reason, and a recipe must say how they are read.
    #[error("no recipe can be made: {0}")]
    NoRecipe(Arc<Self>),

    /// One setting of a recipe cannot be applied to the log.
    #[error("{key}: {cause}")]
    #[non_exhaustive]
    Setting {
        /// Its key in a recipe's file, such as `derive`.
        key: &'static str,
        /// Why not.
        cause: Box<Self>,
    },

    /// A file differs from those that its recipe was made for.
    #[error("{file} does not fit the recipe: {change}")]
    #[non_exhaustive]
    Misfit {
        /// Its name.
        file: String,
        /// What has changed.
        change: String,
    },

    /// A log that was staged in memory was given to a cluster.
    #[error("the log is in this process's memory; for a cluster, open it in a work folder")]
    InMemory,

    /// The name of a labelled log does not say its format.
    #[error(
        "{}: the name must end in .csv, .tsv, .jsonl or .xes, perhaps with .gz, or in .parquet; for OCEL in .jsonocel or .sqlite; \
         or in / for a folder", .0.display()
    )]
    UnknownExtension(PathBuf),

    /// A result was to be written where its log is.
    #[error("{} cannot be written: it would replace the log that is being read", .0.display())]
    ReplacesLog(PathBuf),

    /// A result cannot be written.
    #[error("cannot write the result to {}: {cause}", .path.display())]
    Write {
        /// The file or the folder, as it was given.
        path: PathBuf,
        /// What stands in the way.
        cause: std::io::Error,
    },

    /// Two files of one table give the same ids to different rows, so they belong to two databases.
    #[error(
        "{} and {} have the same ids in {column:?} for different rows; give separate databases one at a time, or in folders with names such as tenant=eu",
        files[0], files[1]
    )]
    #[non_exhaustive]
    RepeatedTable {
        /// Those files.
        files: [String; 2],
        /// The key of their table.
        column: String,
    },
    /// A run cannot continue from the state of earlier ones.
    #[error(transparent)]
    State(#[from] unbraid_state::Error),

    /// The output cannot be partitioned as was asked, for this reason.
    #[error("cannot partition the output: {0}")]
    Partition(String),

    /// A kernel failed on the driver.
    #[error(transparent)]
    Kernel(#[from] unbraid_core::Error),

    /// A job, or the query behind a `DataFrame`, failed.
    #[error("{}", root_cause(.0))]
    DataFusion(#[from] DataFusionError),
}

impl Error {
    /// A file cannot be read, in the words that are used for the files of a log.
    #[doc(hidden)]
    pub fn unreadable(path: &Path, cause: std::io::Error) -> Self {
        unbraid_formats::Problem::from(cause).in_file(path.display()).into()
    }

    #[doc(hidden)]
    pub fn rounded_ids(column: &str, example: &str) -> Self {
        Self::RoundedIds { column: column.to_owned(), example: example.to_owned() }
    }

    /// Names `result` if this came from writing it.
    #[doc(hidden)]
    pub fn blame(self, result: &Path) -> Self {
        match self.fault() {
            Some(Fault { kind: FaultKind::Write, message }) => Self::Write {
                path: result.to_owned(),
                cause: std::io::Error::other(message.clone()),
            },
            _ => self,
        }
    }

    /// Whether it says that the times of a column cannot be read, or not in one way.
    #[doc(hidden)]
    pub fn is_about_times(&self) -> bool {
        matches!(
            self,
            Self::AmbiguousDates { .. }
                | Self::UnknownTimeFormat { .. }
                | Self::IncompleteTimes { .. }
        )
    }

    /// The fault that stopped a job.
    #[doc(hidden)]
    pub fn fault(&self) -> Option<&Fault> {
        let Self::DataFusion(error) = self else { return None };
        Fault::within(error)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::DataFusion(error.into())
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::DataFusion(error.into())
    }
}

fn size(bytes: u64) -> String {
    if bytes < 1 << 20 { format!("{bytes} bytes") } else { format!("{} MiB", bytes >> 20) }
}
