use std::path::PathBuf;

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::parquet::errors::ParquetError;
use unbraid_core::filter::MAX_RULES;

use crate::fault::Fault;

/// The result of an operation on a log.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why rules could not be found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of the log cannot be read.
    #[error(transparent)]
    Read(#[from] unbraid_formats::Error),

    /// The log has no column of this name.
    #[error(
        "the log has no column {name:?}{}",
        .similar.as_ref().map(|it| format!("; did you mean {it:?}?")).unwrap_or_default()
    )]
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

    /// A table was to be staged for other processes, with no place to put it.
    #[error(
        "to run on a cluster, a table or a view must be staged in a work folder that the executors see (--work-dir)"
    )]
    NoWorkDir,

    /// A result cannot be written to its folder.
    #[error("cannot write the result to {}: {cause}", .folder.display())]
    Write {
        /// The folder, as it was given.
        folder: PathBuf,
        /// What stands in the way.
        cause: std::io::Error,
    },

    /// A kernel failed on the driver.
    #[error(transparent)]
    Kernel(#[from] unbraid_core::Error),

    /// A job, or the query behind a `DataFrame`, failed.
    #[error("{}", root_cause(.0))]
    DataFusion(#[from] DataFusionError),
}

impl Error {
    /// The fault that stopped a job.
    pub(crate) fn fault(&self) -> Option<&Fault> {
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

fn root_cause(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::External(cause) => cause.to_string(),
        root => unbraid_formats::without_body(&root.to_string()),
    }
}
