//! The flags that say where a job runs.

use tokio::runtime::{Builder, Runtime};
use unbraid_engine::{MAX_PARTITIONS, RuleFinder, WorkDir};

use super::cluster::{Cluster, ClusterFlags};
use super::{Staging, values};
use crate::process::Failure;
use crate::terminal::progress::Observer;

#[derive(clap::Args)]
#[command(next_help_heading = "Where it runs")]
pub(crate) struct Where {
    /// How many tasks run side by side [default: one for each core, here or in the cluster]
    #[arg(long, value_name = "N", allow_negative_numbers = true,
        value_parser = clap::value_parser!(u16).range(1..=MAX_PARTITIONS as i64))]
    pub(crate) partitions: Option<u16>,

    /// The memory of this process and of each executor, such as 512MiB or 4GB [default: no limit]
    ///
    /// The rest goes to --work-dir. Resident memory stays within 1.25 times the limit plus 200 MB.
    #[arg(long, value_name = "SIZE", value_parser = values::size, allow_hyphen_values = true)]
    pub(crate) memory_limit: Option<u64>,

    #[command(flatten)]
    staging: Staging,

    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Where {
    /// With a thread for each core, unless there are fewer partitions. The kernels get as many, on
    /// which they work while the thread that called them waits.
    pub(crate) fn runtime(&self) -> std::io::Result<Runtime> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.partitions.map_or(cores, |partitions| cores.min(partitions.into()));
        // The allocator keeps several MiB for each thread.
        let threads = self
            .memory_limit
            .map_or(threads, |memory_limit| threads.min(4 + (memory_limit >> 25) as usize));
        let kernels = rayon::ThreadPoolBuilder::new().num_threads(threads);
        kernels.build_global().map_err(std::io::Error::other)?;
        Builder::new_multi_thread().worker_threads(threads).enable_all().build()
    }

    pub(crate) fn work_dir(&self) -> Result<WorkDir, Failure> {
        self.work_dir_or(WorkDir::default)
    }

    /// `unlimited` is for a run in this process with no limit on its memory.
    pub(crate) fn work_dir_or(&self, unlimited: fn() -> WorkDir) -> Result<WorkDir, Failure> {
        let default = match (self.cluster.are_given(), self.memory_limit) {
            (true, _) => WorkDir::temporary,
            (false, Some(_)) => WorkDir::default,
            (false, None) => unlimited,
        };
        Ok(self.staging.work_dir()?.unwrap_or_else(default))
    }

    /// Its jobs are shown on standard error.
    pub(crate) async fn connect(&self) -> Result<Option<Cluster>, Failure> {
        self.cluster.connect(None).await
    }

    /// The same, where an `observer` hears of them.
    pub(crate) async fn connect_with(
        &self,
        observer: Observer,
    ) -> Result<Option<Cluster>, Failure> {
        self.cluster.connect(Some(observer)).await
    }

    pub(crate) fn finder(&self, cluster: Option<&Cluster>) -> RuleFinder {
        let mut finder = RuleFinder::new();
        if let Some(partitions) =
            self.partitions.and_then(|partition| usize::from(partition).try_into().ok())
        {
            finder = finder.with_partitions(partitions);
        }
        if let Some(bytes) = self.memory_limit {
            finder = finder.with_memory_limit(bytes);
        }
        match cluster {
            Some(cluster) => finder.with_runner(cluster.runner()),
            None => finder,
        }
    }
}
