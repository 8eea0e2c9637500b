//! An executor's life in a cluster: joining, asking for work, and joining again.
//!
//! Ballista sends tasks and their outcomes in the same calls, and repeats neither. After a call has
//! failed, or a pause, the executor and the scheduler may disagree about which tasks are running.
//! So the executor then leaves, and joins under a new id; the scheduler runs the old id's tasks again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::serde::protobuf::{ExecutorStoppedParams, GetJobStatusParams};
use ballista_core::serde::{BallistaCodec, BallistaLogicalExtensionCodec};
use ballista_executor::execution_loop::poll_loop;
use ballista_executor::executor::Executor;
use ballista_executor::executor_process::{ExecutorProcessConfig, structure_executor_metadata};
use ballista_executor::health::ExecutorHealth;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::ExecutorOptions;
use super::control::Control;
use super::metrics::TaskCounter;
use super::runtimes::Runtimes;
use crate::link::Link;
use crate::protocol::LIMIT_IN_ID;
use crate::{Error, Result, session};

/// How often work is asked for while jobs are about, and otherwise.
const BRISK_POLL: Duration = Duration::from_millis(10);
const IDLE_POLL: Duration = Duration::from_millis(50);
/// A process that did not run for this long may have been given up.
const PAUSE: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Member {
    pub(super) link: Link,
    pub(super) options: ExecutorOptions,
    /// The data port and the control port.
    pub(super) ports: (u16, u16),
    pub(super) folder: String,
    pub(super) runtimes: Runtimes,
    pub(super) control: Arc<Control>,
    pub(super) health: ExecutorHealth,
}

impl Member {
    /// Works until something is wrong that waiting will not mend.
    pub(super) async fn work(&self) -> Error {
        loop {
            let executor = match self.join().await {
                Ok(executor) => executor,
                Err(error) => return error,
            };
            let codec: BallistaCodec<LogicalPlanNode, PhysicalPlanNode> = BallistaCodec::new(
                Arc::new(BallistaLogicalExtensionCodec::default()),
                Arc::new(session::codec().with_spill_folder(self.folder.clone().into())),
            );
            let poll_now = Arc::new(Notify::new());
            let notified = Some(Arc::clone(&poll_now));
            let polling = poll_loop(
                self.link.calls(),
                Arc::clone(&executor),
                codec,
                notified,
                None,
                self.health.clone(),
            );
            let reason = tokio::select! {
                // After a pause, the pause must be seen before the next call is made.
                biased;
                reason = self.pace(&executor, &poll_now) => reason,
                () = self.control.dismissed.notified() => "the scheduler gave it up",
                reason = self.sweep() => reason,
                outcome = polling => return outcome.map_or_else(Error::server, |()| Error::Server("stopped".to_owned())),
            };
            warn!("leaving the cluster, as {reason}");
            self.leave(reason).await;
        }
    }

    /// Waits for the scheduler, and takes a new id.
    async fn join(&self) -> Result<Arc<Executor>> {
        let mut reported = String::new();
        while let Err(error) = self.link.status("").await {
            if let Error::Version(..) = error {
                return Err(error);
            }
            if std::mem::replace(&mut reported, error.to_string()) != reported {
                warn!("{error}; waiting for it");
            }
            sleep(Duration::from_millis(250)).await;
        }
        let cores = self.options.cores.get();
        let limit = self.options.memory_limit;
        let ending = limit.map(|bytes| format!("{LIMIT_IN_ID}{bytes}")).unwrap_or_default();
        let identity = Arc::new(ExecutorProcessConfig {
            executor_id: format!("{}{ending}", uuid::Uuid::new_v4()),
            external_host: Some(self.options.host().await.map_err(Error::server)?),
            port: self.ports.0,
            grpc_port: self.ports.1,
            ..ExecutorProcessConfig::default()
        });
        let runtimes = self.runtimes.clone();
        // Ballista's own list lacks the functions on arrays and maps.
        let functions = session::state(session::query_config()).map_err(Error::server)?;
        let executor = Arc::new(Executor::with_default_execution_engine(
            structure_executor_metadata(&identity, cores as u32),
            &self.folder,
            Arc::new(move |config| Ok(runtimes.of_job(config))),
            session::server_config(&self.link.security),
            Arc::new((&functions).into()),
            Arc::new(TaskCounter),
            cores,
        ));
        self.control.replace(Some(Arc::clone(&executor)));
        info!("joining {} as {}, with {cores} cores", self.link.url, identity.executor_id);
        Ok(executor)
    }

    /// Tells the scheduler, so that it need not wait to notice.
    pub(super) async fn leave(&self, reason: &str) {
        self.health.mark_heartbeat_failed();
        let Some(executor) = self.control.replace(None) else { return };
        let notice = ExecutorStoppedParams {
            executor_id: executor.metadata.id.clone(),
            reason: reason.to_owned(),
        };
        if !matches!(
            timeout(Duration::from_secs(2), self.link.calls().executor_stopped(notice)).await,
            Ok(Ok(_))
        ) {
            warn!("the scheduler could not be told that {} has left", executor.metadata.id);
        }
    }

    /// Prompts each call for work, until there is a reason to leave.
    async fn pace(&self, executor: &Executor, poll_now: &Notify) -> &'static str {
        let (mut was_ready, mut last_task) = (false, Instant::now());
        loop {
            let before = Instant::now();
            sleep(if last_task.elapsed() < PAUSE { BRISK_POLL } else { IDLE_POLL }).await;
            if before.elapsed() > PAUSE {
                return "the process was paused";
            }
            let is_ready = self.health.is_ready();
            if std::mem::replace(&mut was_ready, is_ready) && !is_ready {
                return "a call to the scheduler failed";
            }
            if executor.active_task_count() > 0 {
                last_task = Instant::now();
            }
            poll_now.notify_one();
        }
    }

    /// Removes the data of jobs that the scheduler has forgotten. Ballista misses what a task writes
    /// after its job has ended, and what was written under an earlier id.
    async fn sweep(&self) -> &'static str {
        loop {
            sleep(SWEEP_INTERVAL).await;
            for entry in std::fs::read_dir(&self.folder).into_iter().flatten().flatten() {
                let job_id = entry.file_name().to_string_lossy().into_owned();
                // The rest is DataFusion's folder for spills.
                if !job_id.chars().all(|c| c.is_ascii_alphanumeric()) {
                    continue;
                }
                let Ok(reply) =
                    self.link.calls().get_job_status(GetJobStatusParams { job_id }).await
                else {
                    return "a call to the scheduler failed";
                };
                if reply.into_inner().status.is_none()
                    && let Err(error) = tokio::fs::remove_dir_all(entry.path()).await
                {
                    warn!("cannot remove {}: {error}", entry.path().display());
                }
            }
        }
    }
}
