use std::path::PathBuf;

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::parquet::errors::ParquetError;
use unbraid_core::filter::MAX_RULES;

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
    /// Whether a job stopped at delimited text that may only have been split in the wrong place.
    pub(crate) fn needs_survey(&self) -> bool {
        let Self::DataFusion(error) = self else { return false };
        let DataFusionError::External(cause) = error.find_root() else { return false };
        cause.downcast_ref().is_some_and(unbraid_formats::Error::needs_survey)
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

/// Carries one of our errors through a plan with its type intact.
pub(crate) fn external(error: impl std::error::Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

fn root_cause(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::External(cause) => cause.to_string(),
        root => root.to_string(),
    }
}
