//! The flags that say where a server of a cluster listens.

use std::net::IpAddr;

use unbraid_cluster::{Bind, Security};

use super::tls::Tls;
use super::values;
use crate::process::Failure;

#[derive(clap::Args)]
pub(crate) struct Listening {
    /// The address to listen on; any but loopback needs mutual TLS or --insecure
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1", value_parser = values::host)]
    bind_host: IpAddr,

    /// Also serve /healthz, /readyz and /metrics on this port, without TLS
    #[arg(long, value_name = "PORT")]
    bind_health_port: Option<u16>,

    /// Listen on the network without TLS, which lets anyone there read and write this user's files
    #[arg(long, conflicts_with = "tls_ca")]
    insecure: bool,

    #[command(flatten)]
    tls: Tls,
}

impl Listening {
    pub(crate) fn bind(&self, port: u16) -> Result<Bind, Failure> {
        let plain = if self.insecure { Security::insecure() } else { Security::default() };
        let security = self.tls.security()?.unwrap_or(plain);
        let mut bind = Bind::loopback(port);
        (bind.host, bind.health_port, bind.security) =
            (self.bind_host, self.bind_health_port, security);
        Ok(bind)
    }
}
