//! How a command ends.

use std::fmt;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use unbraid_engine::Error;
use unbraid_engine::net::Error as NetError;
use unbraid_search::Error as IndexError;

use crate::table::printable;

/// Why a command stopped early.
#[derive(Debug)]
pub(crate) enum Failure {
    /// A flag does not fit the log.
    Usage {
        flag: &'static str,
        cause: Error,
    },
    /// The flags are wrong by themselves.
    Misuse(String),
    Engine(Error),
    Cluster(unbraid_cluster::Error),
    /// Standard output, or the operating system.
    Io(io::Error),
    /// The process has come to hold so many bytes, and is about to break its limit.
    Memory {
        held: u64,
        limit: u64,
    },
    /// A verification has found so many violations.
    Violated(String),
    /// It has been stopped by this limit.
    Inconclusive(String),
    /// The number of the signal that stopped the command.
    Signal(u8),
}

impl Failure {
    /// Blames a flag for an error.
    pub(crate) fn usage(flag: &'static str) -> impl Fn(Error) -> Self {
        move |cause| Self::Usage { flag, cause }
    }

    fn is_closed_pipe(&self) -> bool {
        match self {
            Self::Io(error) | Self::Engine(Error::Write { cause: error, .. }) => {
                error.kind() == io::ErrorKind::BrokenPipe
            }
            // Arrow's writers keep only the text of the error.
            Self::Engine(error @ Error::DataFusion(_)) => {
                let text = error.to_string();
                ["IO error: ", "Arrow error: "].iter().any(|it| text.starts_with(it))
                    && text.contains("Broken pipe")
            }
            _ => false,
        }
    }

    /// How long the tasks of the run get to stop writing, before its files are removed.
    pub(crate) fn grace(&self) -> Duration {
        Duration::from_millis(if matches!(self, Self::Memory { .. }) { 0 } else { 500 })
    }

    pub(crate) fn code(&self) -> u8 {
        match self {
            Self::Usage { .. }
            | Self::Misuse(_)
            | Self::Engine(Error::Index(
                IndexError::Query(_) | IndexError::Request(_) | IndexError::Model(_),
            ))
            | Self::Engine(Error::UnknownExtension(_) | Error::ListColumn { .. })
            | Self::Engine(
                Error::NetSource(_) | Error::NetUsage(_) | Error::Net(NetError::Request(_)),
            )
            | Self::Cluster(unbraid_cluster::Error::Exposed(_)) => 2,
            Self::Engine(_)
            | Self::Cluster(_)
            | Self::Io(_)
            | Self::Memory { .. }
            | Self::Violated(_) => 1,
            Self::Inconclusive(_) => 3,
            Self::Signal(number) => 128 + number,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage { flag, cause } => write!(f, "{flag}: {cause}"),
            Self::Misuse(message) => f.write_str(message),
            Self::Engine(error @ Error::TooManyRules { .. }) => write!(
                f,
                "{error}; leave out flags and counters with --ignore, or name the ids with --columns"
            ),
            Self::Engine(error @ Error::NoCase { .. }) => write!(
                f,
                "{error}\nNothing was written. `unbraid discover` shows more, and --rule labels by any rule."
            ),
            Self::Engine(error @ Error::Memory { .. }) => write!(
                f,
                "{error}; raise --memory-limit, on any executors too, or read less with --columns, \
                 --ignore or --where"
            ),
            Self::Memory { held, limit } => {
                let [held, limit] = [held, limit].map(|&bytes| bytesize::ByteSize(bytes));
                write!(
                    f,
                    "the run outgrew its --memory-limit of {limit}, and was stopped at {held} and \
                     growing; try twice that limit"
                )
            }
            Self::Engine(error @ Error::Net(NetError::Livelock { .. })) => {
                write!(f, "{error}; if it would in the end, raise --max-firings")
            }
            Self::Violated(count) => write!(f, "the net has {count}"),
            Self::Inconclusive(why) => write!(
                f,
                "the result is inconclusive, since {why}; make the configuration smaller, or raise \
                 --max-states and --memory-limit"
            ),
            Self::Engine(error) => error.fmt(f),
            Self::Cluster(error) => error.fmt(f),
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

impl From<IndexError> for Failure {
    fn from(error: IndexError) -> Self {
        Self::Engine(error.into())
    }
}

impl From<unbraid_cluster::Error> for Failure {
    fn from(error: unbraid_cluster::Error) -> Self {
        Self::Cluster(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Writes a line to standard error. If that is closed, there is no one to tell.
pub(crate) fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

pub(crate) fn tell(notes: &[String], warnings: &[String]) {
    notes.iter().for_each(|note| say(&format!("note: {note}")));
    warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
}

/// Runs a command, and reports its failure in one line.
pub(crate) fn exit_code(command: impl FnOnce() -> Result<(), Failure>) -> ExitCode {
    // The Parquet reader panics at some damaged files, which is caught and reported as the file's
    // fault. So a panic is printed only if it gets this far, unless a backtrace is asked for.
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|panic| {
            if let Ok(mut last) = LAST_PANIC.lock() {
                *last = panic.to_string();
            }
        }));
    }

    let (code, message) = match catch_unwind(AssertUnwindSafe(command)) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(failure)) if failure.is_closed_pipe() => return ExitCode::SUCCESS,
        Ok(Err(failure)) => (failure.code(), failure.to_string()),
        Err(_) => {
            let panic = LAST_PANIC.lock().map(|last| last.clone()).unwrap_or_default();
            (1, format!("this is a bug in unbraid: {panic}"))
        }
    };
    format!("error: {message}").lines().for_each(say);
    ExitCode::from(code)
}

/// Prints each panic again. A server outlives the panic of a task, and its log should show it.
pub(crate) fn report_panics() {
    drop(std::panic::take_hook());
}

/// Under `nohup` it is ignored, and catching it would undo that. Only Linux tells.
#[cfg(unix)]
fn hangup_ends_process() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored.and_then(|it| u64::from_str_radix(it.trim(), 16).ok()).is_some_and(|it| it & 1 == 0)
}

/// Requests to stop, from the user or the system.
pub(crate) struct Interruption {
    #[cfg(unix)]
    signals: [tokio::signal::unix::Signal; 2],
    #[cfg(unix)]
    hangup: Option<tokio::signal::unix::Signal>,
}

impl Interruption {
    /// From now on such a request does not end the process by itself. Call it inside the runtime.
    pub(crate) fn catch() -> io::Result<Self> {
        #[cfg(unix)]
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self {
            #[cfg(unix)]
            signals: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?],
            #[cfg(unix)]
            hangup: hangup_ends_process().then(|| signal(SignalKind::hangup())).transpose()?,
        })
    }

    #[cfg(unix)]
    pub(crate) async fn next(&mut self) -> Failure {
        let [interrupt, terminate] = &mut self.signals;
        tokio::select! {
            _ = interrupt.recv() => Failure::Signal(2),
            _ = terminate.recv() => Failure::Signal(15),
            Some(()) = async { self.hangup.as_mut()?.recv().await } => Failure::Signal(1),
        }
    }

    #[cfg(not(unix))]
    pub(crate) async fn next(&mut self) -> Failure {
        tokio::signal::ctrl_c().await.map_or_else(Failure::Io, |()| Failure::Signal(2))
    }

    /// Runs `work`, and drops it at a request to stop or when it outgrows a memory `limit`.
    pub(crate) async fn guard<T>(
        &mut self,
        limit: Option<u64>,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::select! {
            // Work that has ended may have put a result in place.
            biased;
            outcome = work => outcome,
            failure = self.next() => Err(failure),
            failure = crate::memory::exceeded(limit) => Err(failure),
        }
    }
}
