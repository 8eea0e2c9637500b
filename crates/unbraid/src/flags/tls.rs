//! The flags of mutual TLS.

use std::path::PathBuf;

use unbraid_cluster::Security;

use crate::process::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Mutual TLS")]
pub(super) struct Tls {
    /// The authority that signed the certificates of all processes, as PEM
    #[arg(long, value_name = "FILE", env = "UNBRAID_TLS_CA", requires_all = ["tls_cert", "tls_key"])]
    tls_ca: Option<PathBuf>,

    /// This process's certificate, as PEM
    #[arg(long, value_name = "FILE", env = "UNBRAID_TLS_CERT", requires = "tls_ca")]
    tls_cert: Option<PathBuf>,

    /// The key of that certificate, as PEM
    #[arg(long, value_name = "FILE", env = "UNBRAID_TLS_KEY", requires = "tls_ca")]
    tls_key: Option<PathBuf>,

    /// The name in the servers' certificates [default: the host of each]
    #[arg(long, value_name = "NAME", env = "UNBRAID_TLS_NAME", requires = "tls_ca")]
    tls_name: Option<String>,
}

impl Tls {
    /// `None` if TLS is not asked for.
    pub(super) fn security(&self) -> Result<Option<Security>, Failure> {
        let (Some(ca), Some(certificate), Some(key)) =
            (&self.tls_ca, &self.tls_cert, &self.tls_key)
        else {
            return Ok(None);
        };
        Ok(Some(Security::mutual_tls(ca, certificate, key, self.tls_name.as_deref())?))
    }
}
