use std::net::{IpAddr, SocketAddr};

use datafusion::error::DataFusionError;
use unbraid_engine::remote::WIRE_VERSION;

use crate::SchedulerUrl;

/// The result of an operation on a cluster.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a server or a job stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A scheduler's URL does not parse.
    #[error("expected df://HOST:PORT")]
    Url,
    /// A server was asked to listen on the network with no protection.
    #[error("whoever reaches {0} could read and write this user's files")]
    Exposed(IpAddr),
    /// A certificate or a key cannot be read.
    #[error(transparent)]
    Credential(Box<unbraid_engine::Error>),
    /// The certificates and the key do not make a TLS identity.
    #[error("the TLS certificates or the key are not usable: {0}")]
    Tls(String),
    /// A port cannot be bound.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, std::io::Error),
    /// The scheduler does not answer, or refuses the connection.
    #[error("cannot reach the scheduler at {0}: {1}")]
    Unreachable(SchedulerUrl, String),
    /// The scheduler hangs up on a client that has no certificate.
    #[error("cannot reach the scheduler at {0}: {1}")]
    MayNeedTls(SchedulerUrl, String),
    /// The scheduler is another version, or another program.
    #[error(
        "the scheduler at {0} is {1}, and this is unbraid {WIRE_VERSION}; they must be the same"
    )]
    Version(SchedulerUrl, String),
    /// No executor is registered.
    #[error("the scheduler at {0} has no executors")]
    NoExecutors(SchedulerUrl),
    /// The scheduler went away, or forgot the job.
    #[error("lost the scheduler at {0} during job {1}: {2}")]
    Lost(SchedulerUrl, String, String),
    /// A job failed on the cluster.
    #[error("job {0} failed: {1}")]
    Job(String, String),
    /// A job failed because an executor could not write what it shuffles.
    #[error("job {0} failed: an executor cannot write its shuffled data: {1}")]
    ShuffleWrite(String, &'static str),
    /// A job failed because an executor is not at the address that it gives out.
    #[error("job {0} failed: {1}")]
    Fetch(String, String),
    /// A server could not start or go on.
    #[error("{0}")]
    Server(String),
}

impl Error {
    pub(crate) fn server(error: impl std::error::Error) -> Self {
        Self::Server(innermost(&error))
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

/// The last cause in a chain. The transport's outer errors say only that it failed.
pub(crate) fn innermost(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |outer| outer.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

pub(crate) fn cause(status: &tonic::Status) -> String {
    std::error::Error::source(status).map_or_else(|| status.message().to_owned(), innermost)
}

/// Ballista reports a failure as nested `Debug` text.
pub(crate) fn failed_job(id: String, report: &str) -> Error {
    let full = ["No space left on device", "File too large", "Disk quota exceeded"];
    match full.into_iter().find(|cause| report.contains(cause)) {
        Some(cause) => Error::ShuffleWrite(id, cause),
        None if report.contains("FetchFailed") || report.contains("fetch fail") => {
            Error::Fetch(id, "executors cannot fetch data from each other".to_owned())
        }
        None => {
            let cause = report.trim().rsplit("execution error: ").next().unwrap_or(report);
            Error::Job(id, in_words(cause))
        }
    }
}

/// The innermost error in a `Debug` text: its messages, or else its name. That is `divide by zero` for
/// `Shared(ArrowError(DivideByZero, None))`.
fn in_words(debug: &str) -> String {
    let (name, rest) =
        debug.split_at(debug.find(|c: char| !c.is_alphanumeric()).unwrap_or(debug.len()));
    let word = |c: char| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase());
    let words = || String::from_iter(name.chars().flat_map(word)).trim_start().to_owned();
    match rest.as_bytes() {
        [b'(', ..] => in_words(&rest[1..]),
        [b'"', ..] if name.is_empty() => {
            strings(rest).next().map_or_else(|| debug.to_owned(), |text| in_words(&text))
        }
        [b' ', b'{', ..] => strings(rest).fold(words(), |all, text| format!("{all}: {text}")),
        [] | [b',' | b')', ..] if name.starts_with(char::is_uppercase) => words(),
        _ => debug.to_owned(),
    }
}

/// The quoted texts in a `Debug` text, whose escapes are nearly those of JSON.
fn strings(mut debug: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        debug = &debug[debug.find('"')?..];
        let mut values = serde_json::Deserializer::from_str(debug).into_iter();
        let text = values.next()?.ok()?;
        debug = &debug[values.byte_offset()..];
        Some(text)
    })
}
