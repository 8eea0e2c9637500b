//! Submits plans, and fetches their output.

mod job;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use ballista_core::client::BallistaClient;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::protobuf::{
    ExecuteQueryParams, KeyValuePair, PartitionLocation, execute_query_params, execute_query_result,
};
use datafusion::arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionConfig;
use datafusion_proto::bytes::physical_plan_to_bytes_with_extension_codec;
use futures::{StreamExt, TryStreamExt};
use tokio::task::JoinSet;
use tokio::time::sleep;
use unbraid_engine::Runner;
use unbraid_engine::remote::Host;

use self::job::Job;
pub use self::job::JobProgress;
use crate::distributable::is_distributable;
use crate::error::{cause, innermost};
use crate::link::Link;
use crate::protocol::Status;
use crate::session::{self, MAX_MESSAGE};
use crate::{Error, SchedulerUrl, Security};

/// How long a scheduler that is starting, or one with no executors, is waited for.
const PATIENCE: Duration = Duration::from_secs(8);
/// A job runs again, up to this many times in all, if its output is lost before it is fetched.
const ATTEMPTS: usize = 3;

/// Executes plans on a cluster. Dropping a run cancels its job.
pub struct ClusterRunner {
    pub(crate) link: Link,
    /// What the name of each job starts with.
    name: String,
    observer: Box<dyn Fn(JobProgress) + Send + Sync>,
    /// Calls that cancel jobs and free their data.
    farewells: Mutex<JoinSet<()>>,
}

impl ClusterRunner {
    /// Connects to a scheduler of the same version. One that is not there yet gets a few seconds.
    pub async fn connect(scheduler: SchedulerUrl, security: Security) -> crate::Result<Self> {
        let (link, started) = (Link::new(scheduler, security)?, Instant::now());
        while let Err(error) = link.status("").await {
            let starting =
                matches!(&error, Error::Unreachable(_, cause) if cause.contains("refused"));
            if !starting || started.elapsed() > PATIENCE / 2 {
                return Err(error);
            }
            sleep(Duration::from_millis(100)).await;
        }
        Ok(Self {
            link,
            name: "unbraid".to_owned(),
            observer: Box::new(|_| {}),
            farewells: Mutex::default(),
        })
    }

    /// Sets what the name of each job starts with, by which the scheduler lists it.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Calls `observer` when a job has been submitted, and then each time that it is looked at.
    pub fn on_progress(self, observer: impl Fn(JobProgress) + Send + Sync + 'static) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// The settings under which an ordinary query must be planned for a cluster to execute it.
    pub fn session_config() -> SessionConfig {
        session::query_config()
    }

    /// Waits until the scheduler has been told of every job that was dropped or has ended. Call it
    /// before the process exits.
    pub async fn flush(&self) {
        let farewells =
            std::mem::take(&mut *self.farewells.lock().unwrap_or_else(PoisonError::into_inner));
        farewells.join_all().await;
    }

    /// The scheduler's status, once it has an executor.
    async fn staffed(&self) -> crate::Result<Status> {
        let started = Instant::now();
        loop {
            match self.link.status("").await? {
                status if status.cores > 0 => return Ok(status),
                _ if started.elapsed() < PATIENCE => sleep(Duration::from_millis(100)).await,
                _ => return Err(Error::NoExecutors(self.link.url.clone())),
            }
        }
    }

    async fn submit(&self, plan: Vec<u8>, config: &SessionConfig) -> crate::Result<Job<'_>> {
        let entries = config.options().entries().into_iter();
        let id = uuid::Uuid::new_v4().to_string();
        let query = ExecuteQueryParams {
            query: Some(execute_query_params::Query::PhysicalPlan(plan)),
            settings: entries
                .map(|entry| KeyValuePair { key: entry.key, value: entry.value })
                .collect(),
            session_id: id.clone(),
            operation_id: id,
        };
        let reply = self.link.calls().execute_query(query).await;
        let reply =
            reply.map_err(|status| Error::Unreachable(self.link.url.clone(), cause(&status)))?;
        match reply.into_inner().result {
            Some(execute_query_result::Result::Success(job)) => Ok(Job::new(self, job.job_id)),
            refusal => Err(Error::Server(format!("the scheduler refused the plan: {refusal:?}"))),
        }
    }

    async fn fetch(&self, location: PartitionLocation) -> Result<Vec<RecordBatch>> {
        let layout = location.layout();
        let (Some(executor), Some(partition)) = (location.executor_meta, location.partition_id)
        else {
            return Err(
                Error::Server("the scheduler did not say where the output is".to_owned()).into()
            );
        };
        let (SchedulerUrl { host, port }, security) = (&self.link.url, &self.link.security);
        let endpoints = Some(Arc::new(BallistaConfigGrpcEndpoint::new(security.endpoints())));
        let batches = async {
            let mut proxy =
                BallistaClient::try_new(host, *port, MAX_MESSAGE, false, endpoints, 1, 0, 0, 0)
                    .await?;
            let (partition, port) = (partition.into(), executor.port as u16);
            proxy
                .fetch_partition_proxied(
                    &executor.id,
                    &partition,
                    location.file_id,
                    layout,
                    &executor.host,
                    port,
                    true,
                )
                .await
        };
        batches.await.map_err(|error| error.into_datafusion())?.try_collect().await
    }
}

#[async_trait]
impl Runner for ClusterRunner {
    async fn run(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: SessionConfig,
    ) -> Result<Vec<RecordBatch>> {
        let plan = physical_plan_to_bytes_with_extension_codec(plan, &session::codec())?;
        let config = session::job_config(config, &self.name);
        let mut attempt = 1;
        loop {
            let mut job = self.submit(plan.to_vec(), &config).await?;
            let mut outputs = job.outputs().await?;
            outputs.sort_by_key(|output| {
                (output.partition_id.as_ref().map(|id| id.partition_id), output.map_partition_id)
            });
            let executors = outputs.iter().flat_map(|output| &output.executor_meta);
            let executors: BTreeSet<_> =
                executors.map(|executor| format!("{}:{}", executor.host, executor.port)).collect();
            let fetches: Vec<_> =
                outputs.into_iter().map(|location| self.fetch(location)).collect();
            match futures::stream::iter(fetches).buffered(8).try_concat().await {
                Err(_) if attempt < ATTEMPTS => attempt += 1,
                Err(error) => {
                    let why = innermost(&error);
                    let executors = executors.into_iter().collect::<Vec<_>>().join(" or ");
                    let cause =
                        format!("the scheduler cannot fetch its output from {executors} ({why})");
                    return Err(Error::Fetch(job.id.clone(), cause).into());
                }
                batches => return batches,
            }
        }
    }

    async fn parallelism(&self) -> Result<usize> {
        Ok(self.staffed().await?.cores)
    }

    async fn hosts(&self) -> Result<Vec<Host>> {
        Ok(self.staffed().await?.hosts.into_iter().collect())
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn accepts(&self, plan: &Arc<dyn ExecutionPlan>) -> bool {
        is_distributable(plan)
    }
}

impl fmt::Debug for ClusterRunner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.link.url)
    }
}
