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
    #[error(
        "whoever reaches {0} could read and write this user's files; \
         give --tls-ca, --tls-cert and --tls-key, or --insecure on a network that you trust"
    )]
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
    /// The scheduler is another version, or another program.
    #[error(
        "the scheduler at {0} is {1}, and this is unbraid {WIRE_VERSION}; they must be the same"
    )]
    Version(SchedulerUrl, String),
    /// No executor is registered.
    #[error(
        "the scheduler at {0} has no executors; start one with `unbraid executor --scheduler {0}`"
    )]
    NoExecutors(SchedulerUrl),
    /// The scheduler went away, or forgot the job.
    #[error("lost the scheduler at {0} during job {1}: {2}")]
    Lost(SchedulerUrl, String, String),
    /// A job failed on the cluster.
    #[error("job {0} failed: {1}")]
    Job(String, String),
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
    std::iter::successors(Some(error), |it| it.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

pub(crate) fn cause(status: &tonic::Status) -> String {
    std::error::Error::source(status).map_or_else(|| status.message().to_owned(), innermost)
}

/// Ballista reports a failure as nested `Debug` text.
pub(crate) fn summary(report: &str) -> String {
    let full = ["No space left on device", "File too large", "Disk quota exceeded"];
    match full.into_iter().find(|cause| report.contains(cause)) {
        Some(cause) => {
            format!("an executor cannot write its shuffled data: {cause}; see its --shuffle-dir")
        }
        None if report.contains("FetchFailed") || report.contains("fetch fail") => {
            "executors cannot fetch data from each other; see their --advertise-host".to_owned()
        }
        None => {
            without_wrappers(report.trim().rsplit("execution error: ").next().unwrap_or(report))
                .to_owned()
        }
    }
}

/// `DivideByZero`, of `Shared(ArrowError(DivideByZero))`.
fn without_wrappers(debug: &str) -> &str {
    match debug.strip_suffix(')').and_then(|it| it.split_once('(')) {
        Some((name, inner)) if name.chars().all(char::is_alphanumeric) => without_wrappers(inner),
        _ => debug.trim_matches('"'),
    }
}
