//! Our errors on their way out of a task.

use std::fmt;

use datafusion::error::DataFusionError;
use itertools::Itertools;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use unbraid_formats::Problem;

const OPEN: &str = "Fault<";
/// What another `Debug` would escape, and what delimits a fault.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'"').add(b'\'').add(b'\\').add(b'%').add(b'>');

/// What can be done about a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// Delimited text did not parse, perhaps only because it was split in the wrong place.
    Unsurveyed,
    /// A file of the result could not be written.
    Write,
    /// Text is not in the encoding that it was read in.
    Encoding,
    /// What did not fit in memory could not be kept on disk.
    Disk,
    /// An executor does not see the work folder.
    Unshared,
    /// It can only be reported.
    Other,
}

/// A message for the user, from inside a plan.
///
/// A cluster reports a failed task by the `Debug` text of its error. So that text is one from which
/// [`recover_fault`] can rebuild the fault.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// What can be done about it.
    pub kind: FaultKind,
    /// What the user is told.
    pub message: String,
}

impl Fault {
    /// The fault at the root of an error.
    pub fn within(error: &DataFusionError) -> Option<&Self> {
        let DataFusionError::External(cause) = error.find_root() else { return None };
        cause.downcast_ref()
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{OPEN}{:?}: {}>", self.kind, utf8_percent_encode(&self.message, ESCAPED))
    }
}

impl From<Fault> for DataFusionError {
    fn from(fault: Fault) -> Self {
        Self::External(Box::new(fault))
    }
}

/// The error that one of unbraid's operators raised, if `report` holds its `Debug` text. Such an
/// error is about the data or the storage, so running the job again would not help.
pub fn recover_fault(report: &str) -> Option<DataFusionError> {
    use FaultKind::{Disk, Encoding, Other, Unshared, Unsurveyed, Write};
    let (name, message) = report.split_once(OPEN)?.1.split_once('>')?.0.split_once(": ")?;
    let kinds = [Unsurveyed, Write, Encoding, Disk, Unshared, Other];
    let kind = kinds.into_iter().find(|kind| format!("{kind:?}") == name)?;
    Some(Fault { kind, message: percent_decode_str(message).decode_utf8_lossy().into() }.into())
}

/// Any error of ours, as one that can leave a task.
pub fn external(error: impl ToString) -> DataFusionError {
    Fault { kind: FaultKind::Other, message: error.to_string() }.into()
}

/// The same for the failure of a kernel.
pub fn kernel(error: unbraid_core::Error) -> DataFusionError {
    let is_disk = matches!(error, unbraid_core::Error::Disk(_));
    let kind = if is_disk { FaultKind::Disk } else { FaultKind::Other };
    Fault { kind, message: error.to_string() }.into()
}

/// The same for a run that continues from a state.
pub fn of_state(error: unbraid_state::Error) -> DataFusionError {
    match error {
        unbraid_state::Error::Kernel(error) => kernel(error),
        other => external(other),
    }
}

/// The same for a file that cannot be read.
pub fn reading(error: unbraid_formats::Error) -> DataFusionError {
    let kind = match error.problem {
        _ if error.needs_survey() => FaultKind::Unsurveyed,
        Problem::NotEncoded { .. } => FaultKind::Encoding,
        _ => FaultKind::Other,
    };
    Fault { kind, message: error.to_string() }.into()
}

/// Keeps the innermost cause, which is the one that says what to do: a full disk, say.
pub fn writing(error: impl std::error::Error) -> DataFusionError {
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |outer| outer.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    Fault { kind: FaultKind::Write, message: cause }.into()
}

/// A file that the driver could open and a task cannot.
pub(crate) fn reopening(error: unbraid_formats::Error, is_staged: bool) -> DataFusionError {
    match error.problem {
        _ if is_staged => {
            let message = format!("an executor cannot read the staged copy of {error}");
            Fault { kind: FaultKind::Unshared, message }.into()
        }
        Problem::Missing | Problem::Changed => external(format!(
            "{}: an executor does not see the file that this client sees; \
             a log must be on S3, or on storage that all of them mount at the same path",
            error.file
        )),
        _ => external(format!("on an executor, {error}")),
    }
}

/// The message of the error that caused this one.
pub fn root_cause(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::External(cause) => cause.to_string(),
        // DataFusion would give its `Debug` text.
        DataFusionError::SQL(cause, _) => cause.to_string(),
        // It may go on with a whole syntax tree.
        root @ DataFusionError::NotImplemented(_) => {
            root.to_string().split(" { ").next().unwrap_or_default().to_owned()
        }
        // DataFusion asks for a bug report at some wrong arguments of its functions.
        root => {
            let text = root.to_string().replace('\t', "  ");
            let text = text.split("\nThis issue was likely").next().unwrap_or_default();
            // Arrow frames the error of a regular expression, as its `Debug` text.
            let is_frame = |line: &&str| line.starts_with("~~~") || *line == ")";
            text.lines().filter(|line| !is_frame(line)).join("\n").replace(": Syntax(\n", ": ")
        }
    }
}
