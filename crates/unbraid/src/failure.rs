//! How a command ends.

use std::fmt;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;

use unbraid_engine::Error;

use crate::table::printable;

/// Why a command stopped early.
#[derive(Debug)]
pub(crate) enum Failure {
    /// A flag does not fit the log.
    Usage {
        flag: &'static str,
        cause: Error,
    },
    Engine(Error),
    /// Standard output, or the operating system.
    Io(io::Error),
    /// The number of the signal that stopped the command.
    Signal(u8),
}

impl Failure {
    pub(crate) fn code(&self) -> u8 {
        match self {
            Self::Usage { .. } => 2,
            Self::Engine(_) | Self::Io(_) => 1,
            Self::Signal(number) => 128 + number,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage { flag, cause } => write!(f, "{flag}: {cause}"),
            Self::Engine(error @ Error::TooManyRules { .. }) => write!(
                f,
                "{error}; leave out flags and counters with --ignore, or name the ids with --columns"
            ),
            Self::Engine(error) => error.fmt(f),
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

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Writes a line to standard error. If that is closed, there is no one to tell.
pub(crate) fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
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
        Ok(Err(Failure::Io(error))) if error.kind() == io::ErrorKind::BrokenPipe => {
            return ExitCode::SUCCESS;
        }
        Ok(Err(failure)) => (failure.code(), failure.to_string()),
        Err(_) => {
            let panic = LAST_PANIC.lock().map(|last| last.clone()).unwrap_or_default();
            (1, format!("this is a bug in unbraid: {panic}"))
        }
    };
    say(&format!("error: {message}"));
    ExitCode::from(code)
}

/// Resolves when the user or the system asks the process to stop. From now on such a request no
/// longer ends the process by itself. It must be called inside the runtime.
#[cfg(unix)]
pub(crate) fn interruption() -> io::Result<impl Future<Output = Failure>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (interrupt, terminate) = (SignalKind::interrupt(), SignalKind::terminate());
    let (mut interrupts, mut terminations) = (signal(interrupt)?, signal(terminate)?);
    Ok(async move {
        let kind = tokio::select! {
            _ = interrupts.recv() => interrupt,
            _ = terminations.recv() => terminate,
        };
        Failure::Signal(kind.as_raw_value() as u8)
    })
}

#[cfg(not(unix))]
pub(crate) fn interruption() -> io::Result<impl Future<Output = Failure>> {
    Ok(async { tokio::signal::ctrl_c().await.map_or_else(Failure::Io, |()| Failure::Signal(2)) })
}
