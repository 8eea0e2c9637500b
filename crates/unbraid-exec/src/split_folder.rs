//! The folder in which the tasks of a split rule or a distributed discovery leave files for each other.

use datafusion::error::DataFusionError;
use futures::{StreamExt, stream};
use unbraid_log::fault::{Fault, FaultKind, external};
use unbraid_log::{Result, Scratch};

use crate::Job;
use crate::jobs::Jobs;
use crate::plan::{self, Done, Round, Work};

pub(crate) struct SplitFolder(pub(crate) Scratch);

impl SplitFolder {
    /// It must be closed.
    pub(crate) async fn open(jobs: &Jobs<'_>) -> Result<Self> {
        let scratch = jobs.scan.log.files.work.scratch();
        let folder = Self(scratch.map_err(|error| error.in_file("the work folder"))?);
        match folder.0.open().await {
            Ok(()) => Ok(folder),
            Err(error) => folder.close(Err(folder.blame(&error).into())).await,
        }
    }

    /// Runs one job.
    pub(crate) async fn run(
        &self,
        jobs: &mut Jobs<'_>,
        step: &str,
        work: &[Work],
    ) -> Result<Vec<Done>> {
        let plan = self.round(step).plan(work, jobs.scan.partitions)?;
        Ok(plan::read(&jobs.execute(Job::Round, plan, work.len()).await?)?)
    }

    pub(crate) fn round(&self, step: &str) -> Round {
        Round { folder: self.0.clone(), step: step.to_owned() }
    }

    pub(crate) async fn remove(&self, names: Vec<String>) -> Result<()> {
        let Scratch(folder) = &self.0;
        let removing = async {
            let store = folder.store().map_err(external)?;
            let paths: Vec<_> = names.iter().map(|name| folder.join(name).path()).collect();
            // A local store would start a thread, with memory of its own, for each of many files.
            for paths in paths.chunks(if folder.is_local() { 1 } else { 1000 }) {
                let mut removed = store.delete_stream(stream::iter(paths.to_vec()).map(Ok).boxed());
                while removed.next().await.transpose()?.is_some() {}
            }
            Ok(())
        };
        Ok(removing.await.map_err(|error| self.blame(&error))?)
    }

    fn blame(&self, error: &DataFusionError) -> DataFusionError {
        Fault { kind: FaultKind::Disk, message: plan::in_work_folder(&self.0, error) }.into()
    }

    /// Removes its files, and passes on what was made of them.
    pub(crate) async fn close<T>(&self, outcome: Result<T>) -> Result<T> {
        let closed = self.0.close().await.map_err(|error| error.in_file("the work folder"));
        outcome.and_then(|outcome| Ok(closed.map(|()| outcome)?))
    }
}
