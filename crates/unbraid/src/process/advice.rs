//! What to do about an error of the library, in terms of flags. The library itself names none.

#[cfg(feature = "search")]
use unbraid_engine::Conflict;
use unbraid_engine::datafusion::error::DataFusionError;
use unbraid_engine::{Error, FaultKind, Problem, StateError};

const ENCODING: &str = "name its encoding, as in --encoding windows-1252";

/// The message of an error, and then any advice.
pub(super) fn advised(error: impl ToString, advice: Option<impl AsRef<str>>) -> String {
    let advice = advice.map(|advice| format!("; {}", advice.as_ref()));
    error.to_string() + &advice.unwrap_or_default()
}

pub(super) fn for_log(error: &Error) -> Option<String> {
    let advice = match error {
        Error::Read(error) => for_file(&error.problem)?,
        Error::Setting { cause, .. } => return for_log(cause),
        Error::NoRecipe(cause) => return for_log(cause).or(Some("see --time-format".to_owned())),
        Error::TooManyRules { .. } => {
            "leave out flags and counters with --ignore, or name the ids with --columns"
        }
        Error::Memory { .. } => {
            "raise --memory-limit, on any executors too, or read less with --columns, --ignore or --where"
        }
        Error::GapInTables => "leave out --max-gap",
        Error::NoTime => "name its column by --time, or leave out --max-gap",
        Error::UnknownTimeFormat { .. } => {
            "give their format by --time-format and any zone by --timezone, or another column or none by --time"
        }
        Error::UnreadTimes { .. } => {
            "give their format by --time-format, rewrite them by --derive, or read a text as no time by --null"
        }
        Error::IncompleteTimes { .. } => {
            "complete them by --derive, or use the order of the rows by --time none"
        }
        Error::AmbiguousTies { .. } => {
            "give --order rows if a case reads from the top down, or else --order reversed-ties"
        }
        Error::AmbiguousIds { .. } => {
            "give --join-spellings if they are one id, or else --keep-spellings"
        }
        Error::State(StateError::OtherSpelling { .. }) => {
            "if they are one id, start a new state on all the files with --join-spellings, or else run once with --keep-spellings"
        }
        Error::RepeatedHour { .. } => {
            "give their zone by --timezone, or --timezone UTC to take them as written"
        }
        Error::UnusedTimeFormat(_) => "correct --time-format, or leave it out",
        Error::AmbiguousDates { formats, .. } => {
            let flags = formats.iter().map(|format| format!("--time-format {format}"));
            return Some(format!("give {}", Vec::from_iter(flags).join(" or ")));
        }
        Error::DataFusion(cause) => match error.fault().map(|fault| fault.kind) {
            Some(FaultKind::Encoding) => ENCODING,
            Some(FaultKind::Disk) => "see --work-dir, or on an executor --shuffle-dir",
            Some(FaultKind::Unshared) => {
                "name a folder that all executors see, or an S3 URL, by --work-dir"
            }
            _ => return for_job(cause),
        },
        _ => return None,
    };
    Some(advice.to_owned())
}

fn for_file(problem: &Problem) -> Option<&'static str> {
    Some(match problem {
        Problem::NotEncoded { .. } => ENCODING,
        Problem::UnknownEncoding(_) => "see --encoding",
        Problem::Binary => "UTF-16 with no byte order mark needs --encoding utf-16le or utf-16be",
        Problem::SeveralLists(..) => "name the one with the events by --records",
        Problem::OverlappingSheets { .. } => "name each sheet to read by --sheet",
        Problem::DeltaChanged(_) => "leave it out by --skip-changes, or start a new state",
        Problem::Staging(_) => "see --work-dir",
        _ => return None,
    })
}

fn for_job(error: &DataFusionError) -> Option<String> {
    let DataFusionError::External(cause) = error.find_root() else { return None };
    #[cfg(feature = "cluster")]
    if let Some(error) = cause.downcast_ref() {
        return for_cluster(error);
    }
    cause.downcast_ref().and_then(for_log)
}

#[cfg(feature = "cluster")]
pub(super) fn for_cluster(error: &unbraid_cluster::Error) -> Option<String> {
    use unbraid_cluster::Error::{Exposed, Fetch, MayNeedTls, NoExecutors, ShuffleWrite};
    let tls = "give --tls-ca, --tls-cert and --tls-key";
    Some(match error {
        Exposed(_) => format!("{tls}, or --insecure on a network that you trust"),
        MayNeedTls(..) => format!("if it uses TLS, {tls}"),
        NoExecutors(url) => format!("start one with `unbraid executor --scheduler {url}`"),
        ShuffleWrite(..) => "see its --shuffle-dir".to_owned(),
        Fetch(..) => "see --advertise-host of `unbraid executor`".to_owned(),
        _ => return None,
    })
}

#[cfg(feature = "search")]
pub(super) fn for_conflict(conflict: &Conflict) -> Option<&'static str> {
    Some(match conflict {
        Conflict::Ids(_) => {
            "leave --id and its --derive as they were, or index it into a new folder"
        }
        Conflict::Header => "only --follow on the uncompressed file can read it again",
        Conflict::Conditions(_) => {
            "give that --where and that --derive again, or index it into a new folder"
        }
        Conflict::Nulls => "leave out the new --null, or index it into a new folder",
        Conflict::Derived(_) => "give that --derive again, or another to correct the old ones",
        Conflict::Time => {
            "give that --time, --time-format or --timezone again, or another to correct the old ones"
        }
        Conflict::Activity => "give that --activity again, or another to correct the old ones",
        _ => return None,
    })
}
