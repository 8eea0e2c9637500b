//! Stands for `cluster.rs` in a build without the feature `cluster`: no flag, and never a connection.

use std::sync::Arc;

use unbraid_engine::Runner;
use unbraid_engine::datafusion::prelude::SessionConfig;

use crate::process::Failure;
use crate::terminal::progress::Observer;

#[derive(clap::Args)]
pub(super) struct ClusterFlags {}

impl ClusterFlags {
    pub(super) fn are_given(&self) -> bool {
        false
    }

    pub(super) async fn connect(&self, _: Option<Observer>) -> Result<Option<Cluster>, Failure> {
        Ok(None)
    }
}

pub(crate) enum Cluster {}

impl Cluster {
    pub(crate) fn runner(&self) -> Arc<dyn Runner> {
        match *self {}
    }

    pub(crate) fn session_config(&self) -> SessionConfig {
        match *self {}
    }

    pub(crate) async fn flush(&self) {}
}
