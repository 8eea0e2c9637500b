use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion::prelude::SessionConfig;

/// Executes the physical plans of a run. It is all that differs between one process and a cluster.
#[async_trait]
pub trait Runner: Debug + Send + Sync {
    /// Executes every partition of `plan` as it stands, under `config`, and returns the batches
    /// in any order.
    async fn run(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: SessionConfig,
    ) -> Result<Vec<RecordBatch>>;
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
        collect(plan, task_context(config, Arc::clone(&self.runtime))).await
    }
}

/// A context for a physical plan, which has its functions already.
pub(crate) fn task_context(config: SessionConfig, runtime: Arc<RuntimeEnv>) -> Arc<TaskContext> {
    Arc::new(TaskContext::default().with_session_config(config).with_runtime(runtime))
}
