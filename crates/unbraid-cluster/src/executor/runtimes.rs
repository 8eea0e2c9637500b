//! What an executor's tasks run with, and so what shows when the last of them has ended.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::prelude::SessionConfig;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::{Error, Result, session};

/// A task ends when it next yields. One that computes for longer is not waited for.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Runtimes {
    plain: Arc<RuntimeEnv>,
    pooled: Arc<RuntimeEnv>,
}

impl Runtimes {
    pub(super) fn new(folder: &Path, memory_limit: Option<u64>) -> Result<Self> {
        let runtime = || session::runtime().with_temp_file_path(folder);
        let plain = runtime().build_arc().map_err(Error::server)?;
        let pooled = match memory_limit {
            Some(bytes) => runtime().with_memory_limit(bytes as usize, 1.0).build_arc(),
            None => Ok(Arc::clone(&plain)),
        };
        Ok(Self { plain, pooled: pooled.map_err(Error::server)? })
    }

    /// The pool is for ordinary queries. It would make our plans spill for nothing.
    pub(super) fn of_job(&self, config: &SessionConfig) -> Arc<RuntimeEnv> {
        let has_own_limit = session::job_options(config).limits_own_memory;
        Arc::clone(if has_own_limit { &self.plain } else { &self.pooled })
    }

    /// Waits until no task holds one. Ballista's own count misses the writers that a task has spawned.
    pub(super) async fn released(self) {
        let held = [self.plain, self.pooled].map(|runtime| Arc::downgrade(&runtime));
        let ended = async {
            while held.iter().any(|runtime| runtime.strong_count() > 0) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        if timeout(GRACE, ended).await.is_err() {
            warn!("stopping while a task still runs");
        }
    }
}
