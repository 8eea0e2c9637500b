use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::physical_plan::{ExecutionPlan, collect_partitioned};
use datafusion::prelude::SessionConfig;
use futures::TryFutureExt;
use futures::future::BoxFuture;

use crate::memory::Host;

/// Executes the physical plans of a run. It is all that differs between one process and a cluster.
#[async_trait]
pub trait Runner: Debug + Send + Sync {
    /// Executes every partition of `plan` as it stands, under `config`, and returns the batches
    /// of one partition after another. Dropping the future cancels the work.
    async fn run(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: SessionConfig,
    ) -> Result<Vec<RecordBatch>>;

    /// How many tasks it can run side by side.
    async fn parallelism(&self) -> Result<usize> {
        Ok(std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// Whether it executes in other processes, which cannot read this one's memory.
    fn is_remote(&self) -> bool {
        false
    }

    /// Those processes, by which a memory limit is shared out. None means that nothing is limited.
    async fn hosts(&self) -> Result<Vec<Host>> {
        Ok(Vec::new())
    }

    /// Whether an ordinary query with this plan is better executed by it than where it was planned.
    fn accepts(&self, _plan: &Arc<dyn ExecutionPlan>) -> bool {
        false
    }
}

/// Executes plans in this process, on the current Tokio runtime.
#[derive(Clone, Debug, Default)]
pub struct EmbeddedRunner {
    runtime: Arc<RuntimeEnv>,
}

impl EmbeddedRunner {
    /// A runner that uses the memory pool and the spill folders of `runtime`.
    pub fn new(runtime: Arc<RuntimeEnv>) -> Self {
        Self { runtime }
    }
}

#[async_trait]
impl Runner for EmbeddedRunner {
    async fn run(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: SessionConfig,
    ) -> Result<Vec<RecordBatch>> {
        // A plan of one partition would else compute on the caller's thread, and hold up its other work.
        let running = collect_partitioned(plan, task_context(config, Arc::clone(&self.runtime)));
        Ok(spawned(running).await??.concat())
    }
}

/// Runs `work` on any thread of the runtime, until it ends or this future is dropped.
pub(crate) async fn spawned<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T> {
    let outcome = SpawnedTask::spawn(work).join_unwind().await;
    outcome.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))
}

/// Starts `work` at once on a thread that may block. Waiting for it passes its panic on.
pub(crate) fn spawned_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> BoxFuture<'static, Result<T>> {
    let task = tokio::task::spawn_blocking(work);
    Box::pin(task.map_err(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(error) => DataFusionError::ExecutionJoin(Box::new(error)),
    }))
}

/// A context for a physical plan, which has its functions already.
pub(crate) fn task_context(config: SessionConfig, runtime: Arc<RuntimeEnv>) -> Arc<TaskContext> {
    Arc::new(TaskContext::default().with_session_config(config).with_runtime(runtime))
}
