//! The operator that runs the tasks of a split rule or a distributed discovery.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{NO_CASE, TimeTally};
use unbraid_core::split::{self, Delivery, Parcel, Receipt, TableShare};
use unbraid_discover::distributed::run_task;
use unbraid_log::Scratch;
use unbraid_log::operator::{Batches, Operator, OperatorExec, Task};

use super::block;
use super::labels::{Labels, Message, SplitPlace};
use super::shuffle_files::with_shuffle_files;
use crate::result::{instance_batches, write_instances};

/// One row of input.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Work {
    Step(split::Task),
    /// Lists members, or writes them to a folder as those of a rule.
    Members(Delivery, Option<(Scratch, String)>),
    /// Gives a [`Message::Labels`] for each of some splits.
    Labels(Delivery, Vec<SplitPlace>),
    /// Crosses cases with the true ones, which are in another folder.
    Cross(Delivery, Delivery, Scratch),
    Pairs(TableShare),
    /// One of the tasks of a distributed discovery, after its position among those.
    Search(usize, Parcel),
}

/// One row of output, for all but labels. Each `u64` is the number of a first event.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Done {
    Scattered(Receipt, Vec<(u64, TimeTally)>),
    Step(Receipt),
    Members(u64, #[serde(with = "serde_bytes")] Vec<u8>),
    File(u64, String),
    /// Those of events that a rule rightly puts in one case.
    Pairs {
        count: u64,
    },
    Search(usize, Parcel),
}

/// Does each [`Work`] of a partition in turn, so it holds what one of them needs.
///
/// It reads only shuffle files that the driver names, and writes under new names. So a task that is run
/// twice changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(crate) folder: Scratch,
    /// What a plan calls the work.
    pub(crate) step: String,
}

impl Round {
    /// A plan that deals `work` out to so many partitions.
    pub(crate) fn plan(self, work: &[Work], partitions: usize) -> Result<Arc<dyn ExecutionPlan>> {
        let mut rows = vec![Vec::new(); partitions.min(work.len()).max(1)];
        for (work, partition) in work.iter().zip((0..rows.len()).cycle()) {
            rows[partition].push(block::message(work)?);
        }
        let rows = MemorySourceConfig::try_new_exec(&rows, Arc::clone(&block::SCHEMA), None)?;
        Ok(OperatorExec::<Self>::over(rows, self))
    }

    async fn run(self: Arc<Self>, work: Work) -> Result<Vec<Result<RecordBatch>>> {
        let done = match work {
            Work::Step(task) => {
                Done::Step(with_shuffle_files(&self.folder, move |store| task.run(store)).await?)
            }
            Work::Cross(found, truth, folder) => {
                let truth = with_shuffle_files(&folder, move |store| truth.read(store)).await?;
                let cross =
                    with_shuffle_files(&self.folder, move |store| found.cross(&truth, store));
                Done::Step(cross.await?)
            }
            Work::Pairs(share) => Done::Pairs {
                count: with_shuffle_files(&self.folder, move |store| share.pairs(store)).await?,
            },
            Work::Search(at, task) => Done::Search(
                at,
                with_shuffle_files(&self.folder, move |it| run_task(&task, it)).await?,
            ),
            Work::Members(delivery, target) => {
                let first = delivery.events().start;
                let packed =
                    with_shuffle_files(&self.folder, move |store| delivery.members(store)).await?;
                let Some((folder, rule)) = target.filter(|_| !packed.is_empty()) else {
                    return Ok(vec![block::message(&Done::Members(first, packed))]);
                };
                let batches = instance_batches(vec![(rule, packed.into())]);
                let write = |file| async move { write_instances(&file, batches).await };
                Done::File(first, folder.add(write).await?)
            }
            Work::Labels(delivery, splits) => {
                let first = delivery.events().start;
                let cases =
                    with_shuffle_files(&self.folder, move |store| delivery.read(store)).await?;
                let labels = splits.into_iter().map(|place| {
                    let cases = &cases[(u64::from(place.events.start) - first) as usize..]
                        [..place.events.len()];
                    let cases = cases.iter().map(|&case| case.min(NO_CASE.into()) as u32).collect();
                    block::message(&Message::Labels(
                        place.split,
                        Box::new(Labels::new(place, cases)),
                    ))
                });
                return Ok(labels.collect());
            }
        };
        Ok(vec![block::message(&done)])
    }
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "step={}", self.step)
    }
}

impl Operator for Round {
    fn name(&self) -> &'static str {
        "SplitRoundExec"
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::clone(&block::SCHEMA)
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let rows = task.input.execute(task.partition, task.context)?;
        let work = rows.map(|batch| block::read::<Work>(&[batch?]));
        let work = work.map_ok(|work| stream::iter(work.into_iter().map(Ok))).try_flatten();
        let done = work.and_then(move |work| Arc::clone(&self).run(work));
        Ok(done.map_ok(stream::iter).try_flatten().boxed())
    }
}
