//! Failures, as Python gets them.

use pyo3::PyErr;
use pyo3::exceptions::PyException;
use unbraid_cli::embedded::Failure;
use unbraid_engine::{Error, FaultKind, Problem};

pyo3::create_exception!(
    unbraid._native,
    JobError,
    PyException,
    "Has the name of one of the package's exception classes, and a message."
);

pub(crate) fn raised(failure: impl Into<Failure>) -> PyErr {
    let failure = failure.into();
    JobError::new_err((class(&failure), failure.to_string()))
}

fn class(failure: &Failure) -> &'static str {
    let otherwise = if failure.code() == 2 { "UsageError" } else { "Error" };
    let Failure::Engine(error) = failure else { return otherwise };
    match error {
        Error::Read(error) if matches!(error.problem, Problem::Missing | Problem::NoFiles) => {
            "MissingFileError"
        }
        Error::Read(_)
        | Error::UnreadTimes { .. }
        | Error::UnknownTimeFormat { .. }
        | Error::RoundedIds { .. } => "ReadError",
        Error::NoCase { .. } => "NoCaseError",
        Error::AmbiguousDates { .. }
        | Error::AmbiguousTies { .. }
        | Error::AmbiguousIds { .. }
        | Error::RepeatedHour { .. }
        | Error::IncompleteTimes { .. } => "AmbiguityError",
        Error::UnknownColumn { .. } | Error::Rule(_) | Error::GapInTables => "UsageError",
        Error::Memory { .. } => "MemoryLimitError",
        Error::Write { .. } => "WriteError",
        _ => match error.fault().map(|fault| fault.kind) {
            Some(FaultKind::Encoding) => "ReadError",
            _ => otherwise,
        },
    }
}
