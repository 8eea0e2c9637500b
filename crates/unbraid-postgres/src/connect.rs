//! Connects as libpq does, by a URL and the `PG` variables of the environment.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::text::explain;
use crate::tls::Trust;

const TIMEOUT: Duration = Duration::from_secs(10);
/// A server may be set to round floats when it writes them.
const SESSION: &str = "SET default_transaction_read_only = on; SET extra_float_digits = 3";

/// The values of `sslmode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    fn parse(name: &str) -> Result<Self, &'static str> {
        Ok(match name {
            "disable" => Self::Disable,
            "allow" => Self::Allow,
            "prefer" => Self::Prefer,
            "require" => Self::Require,
            "verify-ca" => Self::VerifyCa,
            "verify-full" => Self::VerifyFull,
            _ => Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full")?,
        })
    }
}

/// The value of `sslrootcert` that stands for the authorities which this machine trusts.
const SYSTEM: &str = "system";

struct Server {
    config: Config,
    mode: Mode,
    /// The value of `sslrootcert`.
    roots: Option<String>,
}

/// A connection whose transactions only read.
pub async fn open(url: &str) -> Result<Client, String> {
    let opening = async {
        let client = connect(url).await?;
        client.batch_execute(SESSION).await.map_err(explain)?;
        Ok(client)
    };
    tokio::time::timeout(TIMEOUT, opening).await.map_err(|_| "the server does not answer")?
}

async fn connect(url: &str) -> Result<Client, String> {
    let server = Server::new(url)?;
    // pg_hba.conf may admit only one kind of connection. No other failure leads to a second attempt,
    // so neither an untrusted certificate nor a broken handshake ends in plain text.
    let is_unadmitted = |error: &tokio_postgres::Error| {
        error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
    };
    let outcome = match server.mode {
        Mode::Disable => server.plain().await,
        Mode::Allow => match server.plain().await {
            Err(error) if is_unadmitted(&error) => server.encrypted(server.tls()?).await,
            outcome => outcome,
        },
        Mode::Prefer => match server.encrypted(server.tls()?).await {
            Err(error) if is_unadmitted(&error) => server.plain().await,
            outcome => outcome,
        },
        Mode::Require | Mode::VerifyCa | Mode::VerifyFull => server.encrypted(server.tls()?).await,
    };
    outcome.map_err(explain)
}

impl Server {
    /// What the URL says goes before the environment.
    fn new(url: &str) -> Result<Self, String> {
        let (url, mode) = take_parameter(url, "sslmode");
        let (url, roots) = take_parameter(&url, "sslrootcert");
        let mut config: Config = url.parse().map_err(explain)?;
        if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
            config.password(password);
        }
        if let (None, Some(user)) = (config.get_user(), variable("PGUSER")) {
            config.user(user);
        }
        // TLS needs a name, if only to ignore it.
        if config.get_hosts().is_empty() {
            let names: Vec<_> = config.get_hostaddrs().iter().map(ToString::to_string).collect();
            for name in names {
                config.host(name);
            }
        }
        // The rest of the password would be looked up as a host.
        if config
            .get_hosts()
            .iter()
            .any(|host| matches!(host, Host::Tcp(name) if name.contains('@')))
        {
            return Err("in a URL, write the @ of a user or a password as %40".to_owned());
        }

        let roots = roots.filter(|path| !path.is_empty()).or_else(|| variable("PGSSLROOTCERT"));
        let is_system = roots.as_deref() == Some(SYSTEM);
        let mut mode = match mode.or_else(|| variable("PGSSLMODE")) {
            Some(name) => Mode::parse(&name)?,
            None if is_system => Mode::VerifyFull,
            None if variable("PGREQUIRESSL").is_some_and(|value| value == "1") => Mode::Require,
            None => Mode::Prefer,
        };
        if is_system && mode != Mode::VerifyFull {
            return Err("sslrootcert=system needs sslmode=verify-full".to_owned());
        }
        // A Unix socket stays on this machine, and has no TLS.
        if config.get_hostaddrs().is_empty()
            && !config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)))
        {
            mode = Mode::Disable;
        }
        Ok(Self { config, mode, roots })
    }

    fn tls(&self) -> Result<MakeRustlsConnect, String> {
        let usual = std::env::home_dir().map(|home| home.join(".postgresql/root.crt"));
        let file = self.roots.as_ref().map(PathBuf::from).or(usual.filter(|path| path.exists()));
        let trust = match (file, self.mode) {
            _ if self.roots.as_deref() == Some(SYSTEM) => Trust::System,
            (Some(path), mode) => Trust::File { path, checks_name: mode == Mode::VerifyFull },
            (None, Mode::VerifyCa | Mode::VerifyFull) => Trust::System,
            (None, _) => Trust::Any,
        };
        trust.connector()
    }

    async fn plain(&self) -> Result<Client, tokio_postgres::Error> {
        let (client, connection) =
            self.config.clone().ssl_mode(SslMode::Disable).connect(NoTls).await?;
        tokio::spawn(connection);
        Ok(client)
    }

    /// Under `prefer`, a server that answers that it has no TLS is spoken to without it.
    async fn encrypted(&self, tls: MakeRustlsConnect) -> Result<Client, tokio_postgres::Error> {
        let mode = if self.mode == Mode::Prefer { SslMode::Prefer } else { SslMode::Require };
        let (client, connection) = self.config.clone().ssl_mode(mode).connect(tls).await?;
        tokio::spawn(connection);
        Ok(client)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The URL without a parameter that `tokio_postgres` does not know in full, and its last value.
pub(crate) fn take_parameter(url: &str, name: &str) -> (String, Option<String>) {
    // As for libpq, a `?` before the first `@` is part of the password.
    let host = url.find('@').unwrap_or(0);
    let Some(mark) = url[host..].find('?').map(|at| host + at) else {
        return (url.to_owned(), None);
    };
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (mut kept, mut value) = (Vec::new(), None);
    for pair in url[mark + 1..].split('&') {
        match pair.split_once('=') {
            Some((key, text)) if decoded(key) == name => value = Some(decoded(text)),
            _ => kept.push(pair),
        }
    }
    (format!("{}?{}", &url[..mark], kept.join("&")), value)
}
