//! The flags that name a cluster, and the connection to it.

use std::sync::Arc;

use unbraid_cluster::{ClusterRunner, JobProgress, SchedulerUrl};
use unbraid_engine::Runner;
use unbraid_engine::datafusion::prelude::SessionConfig;

use super::tls::Tls;
use crate::process::Failure;
use crate::terminal::progress::{self, Observer};

#[derive(clap::Args)]
pub(super) struct ClusterFlags {
    /// Run on the cluster of this scheduler, df://HOST:PORT [default: in this process]
    ///
    /// Its executors must see the logs and any --work-dir.
    #[arg(long, value_name = "URL")]
    scheduler: Option<SchedulerUrl>,

    /// What the name of each job on that cluster starts with [default: unbraid]
    #[arg(long, value_name = "NAME", requires = "scheduler")]
    job_name: Option<String>,

    #[command(flatten)]
    tls: Tls,
}

impl ClusterFlags {
    pub(super) fn are_given(&self) -> bool {
        self.scheduler.is_some()
    }

    pub(super) async fn connect(
        &self,
        observer: Option<Observer>,
    ) -> Result<Option<Cluster>, Failure> {
        let Some(url) = self.scheduler.clone() else { return Ok(None) };
        let runner = ClusterRunner::connect(url, self.tls.security()?.unwrap_or_default()).await?;
        let runner = self.job_name.iter().fold(runner, ClusterRunner::with_name);
        let runner = match observer {
            Some(observer) => runner.on_progress(
                move |JobProgress { stage, stages, tasks_done, tasks, .. }| {
                    observer(
                        &format!("stage {stage} of {stages} on the cluster"),
                        tasks_done,
                        tasks,
                    );
                },
            ),
            None => runner.on_progress(progress::jobs()),
        };
        Ok(Some(Cluster(Arc::new(runner))))
    }
}

pub(crate) struct Cluster(Arc<ClusterRunner>);

impl Cluster {
    pub(crate) fn runner(&self) -> Arc<dyn Runner> {
        Arc::clone(&self.0) as _
    }

    /// The settings under which an ordinary query must be planned for it.
    pub(crate) fn session_config(&self) -> SessionConfig {
        ClusterRunner::session_config()
    }

    /// Waits until it has been told of the jobs that have ended.
    pub(crate) async fn flush(&self) {
        self.0.flush().await;
    }
}
