//! Why a command fails, in words and as an exit status.

use std::path::Path;
use std::time::Duration;
use std::{fmt, io};

#[cfg(feature = "nets")]
use unbraid_engine::net::{NetError, RunError};
use unbraid_engine::{Error, StateError};
#[cfg(feature = "search")]
use unbraid_engine::{IndexError, search::Error as SearchError};

use super::advice::{self, advised};

/// Why a command stopped early.
#[derive(Debug)]
pub enum Failure {
    /// A flag does not fit the log.
    Usage {
        /// That flag.
        flag: &'static str,
        /// Why not.
        cause: Error,
    },
    /// The flags, a query or a net are wrong by themselves.
    Misuse(String),
    /// The library has failed.
    Engine(Error),
    /// An optional part has failed, in these words. If the user was wrong, that is a `Misuse`.
    Other(String),
    /// Standard output, or the operating system.
    Io(io::Error),
    /// The process is about to break its limit.
    Memory {
        /// The bytes that it has come to hold.
        held: u64,
        /// Those of the limit.
        limit: u64,
    },
    /// A verification has found so many violations.
    Violated(String),
    /// It has been stopped by this limit.
    Inconclusive(String),
    /// The rule fits worse than in earlier runs.
    Drift,
    /// The number of the signal that stopped the command.
    Signal(u8),
}

impl Failure {
    /// Blames a flag for an error.
    pub fn usage(flag: &'static str) -> impl Fn(Error) -> Self {
        move |cause| Self::Usage { flag, cause }
    }

    /// A file that a flag names cannot be read. It is worded as for a log.
    pub(crate) fn unreadable(path: &Path, error: io::Error) -> Self {
        Error::unreadable(path, error).into()
    }

    pub(crate) fn is_closed_pipe(&self) -> bool {
        match self {
            Self::Io(error) | Self::Engine(Error::Write { cause: error, .. }) => {
                error.kind() == io::ErrorKind::BrokenPipe
            }
            // Arrow's writers keep only the text of the error.
            Self::Engine(error @ Error::DataFusion(_)) => {
                let text = error.to_string();
                ["IO error: ", "Arrow error: "].iter().any(|start| text.starts_with(start))
                    && text.contains("Broken pipe")
            }
            _ => false,
        }
    }

    /// How long the tasks of the run get to stop writing, before its files are removed.
    pub(crate) fn grace(&self) -> Duration {
        Duration::from_millis(if matches!(self, Self::Memory { .. }) { 0 } else { 500 })
    }

    /// The exit status.
    pub fn code(&self) -> u8 {
        match self {
            Self::Usage { .. }
            | Self::Misuse(_)
            | Self::Engine(
                Error::UnknownExtension(_) | Error::ReplacesLog(_) | Error::ListColumn { .. },
            )
            | Self::Engine(
                Error::NoTime
                | Error::AmbiguousDates { .. }
                | Error::AmbiguousTies { .. }
                | Error::AmbiguousIds { .. }
                | Error::RepeatedHour { .. }
                | Error::UnusedTimeFormat(_),
            )
            | Self::Engine(
                Error::Recipe(_)
                | Error::NoRecipe(_)
                | Error::Setting { .. }
                | Error::Misfit { .. }
                | Error::Partition(_)
                | Error::State(
                    StateError::OtherSetting { .. }
                    | StateError::OtherSpelling { .. }
                    | StateError::Stream(_),
                ),
            ) => 2,
            Self::Engine(_)
            | Self::Other(_)
            | Self::Io(_)
            | Self::Memory { .. }
            | Self::Violated(_) => 1,
            Self::Inconclusive(_) | Self::Drift => 3,
            Self::Signal(number) => 128 + number,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage { flag, cause } => write!(f, "{flag}: {cause}"),
            Self::Misuse(message) | Self::Other(message) => f.write_str(message),
            Self::Engine(error @ Error::NoCase { .. }) => write!(
                f,
                "{error}\nNothing was written. `unbraid discover` shows more, and --rule labels by any rule."
            ),
            Self::Memory { held, limit } => {
                let [held, limit] = [held, limit].map(|&bytes| bytesize::ByteSize(bytes));
                write!(
                    f,
                    "the run outgrew its --memory-limit of {limit}, and was stopped at {held} and \
                     growing; try twice that limit"
                )
            }
            Self::Drift => f.write_str(
                "the rule has drifted, so nothing was written; mend the cause, or accept it by one run without --fail-on-drift",
            ),
            Self::Violated(count) => write!(f, "the net has {count}"),
            Self::Inconclusive(why) => write!(
                f,
                "the result is inconclusive, since {why}; make the configuration smaller, or raise \
                 --max-states and --memory-limit"
            ),
            Self::Engine(error) => f.write_str(&advised(error, advice::for_log(error))),
            Self::Io(error) => error.fmt(f),
            Self::Signal(_) => f.write_str("interrupted"),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

#[cfg(feature = "search")]
impl From<SearchError> for Failure {
    fn from(error: SearchError) -> Self {
        use SearchError::{Model, NoIndex, NotFound, Query, Request};
        match error {
            Query(_) | NotFound(_) | Request(_) | Model(_) => Self::Misuse(error.to_string()),
            NoIndex(_) => {
                Self::Other(format!("{error}; make one with `unbraid index LOG --into DIR`"))
            }
            _ => Self::Other(error.to_string()),
        }
    }
}

#[cfg(feature = "search")]
impl From<IndexError> for Failure {
    fn from(error: IndexError) -> Self {
        match error {
            IndexError::Log(error) => error.into(),
            IndexError::Index(error) => error.into(),
            IndexError::Conflict { ref earlier, .. } => {
                Self::Misuse(advised(&error, advice::for_conflict(earlier)))
            }
            _ => Self::Other(error.to_string()),
        }
    }
}

#[cfg(feature = "nets")]
impl From<NetError> for Failure {
    fn from(error: NetError) -> Self {
        match error {
            NetError::Request(_) => Self::Misuse(error.to_string()),
            NetError::Livelock { .. } => {
                Self::Other(format!("{error}; if it would in the end, raise --max-firings"))
            }
            _ => Self::Other(error.to_string()),
        }
    }
}

#[cfg(feature = "nets")]
impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Log(error) => error.into(),
            RunError::Net(error) => error.into(),
            RunError::NoTime(_) => Self::Misuse(format!(
                "{error}; name its column by --time, or give --time none for the time of arrival"
            )),
            RunError::Setting { .. } => Self::Misuse(format!("--{error}")),
            RunError::UnusedNull { .. } => Self::Misuse(format!("--null: {error}")),
            RunError::Source(_) | RunError::Usage(_) => Self::Misuse(error.to_string()),
            _ => Self::Other(error.to_string()),
        }
    }
}

#[cfg(feature = "cluster")]
impl From<unbraid_cluster::Error> for Failure {
    fn from(error: unbraid_cluster::Error) -> Self {
        let message = advised(&error, advice::for_cluster(&error));
        match error {
            unbraid_cluster::Error::Exposed(_) => Self::Misuse(message),
            _ => Self::Other(message),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
