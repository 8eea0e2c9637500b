//! How a memory limit is shared out.
//!
//! The tasks that run side by side in a process get equal shares. A quarter of a share is for reading
//! and shuffling, and the rest for the state of an aggregate. If reading needs more, it gets up to
//! three quarters.

mod spill;

use std::path::PathBuf;

use unbraid_formats::ReadCost;
use unbraid_log::{Error, Host, Log, Result};

pub(crate) use self::spill::MemoryShare;
use crate::RuleFinder;

/// Of the 200 MB by which a process may exceed its limit, reading may use so much.
const SLACK_BYTES: u64 = 32 << 20;

/// The memory of the tasks of one run.
#[derive(Clone, Debug)]
pub(crate) struct Budget {
    /// Of the process that leaves a task the least,
    limit: u64,
    /// and how many tasks share it.
    tasks: u64,
    /// Whether tasks run on a cluster, where other jobs may use the other shares.
    is_remote: bool,
    /// Where this process spills.
    folder: Option<PathBuf>,
    reading: ReadCost,
}

impl Budget {
    /// `None` if nothing is limited. In one process, it lowers `partitions` until each can read.
    pub(crate) async fn new(
        finder: &RuleFinder,
        log: &Log,
        is_read: impl Fn(usize) -> bool,
        partitions: &mut usize,
    ) -> Result<Option<Self>> {
        let is_remote = finder.runner.is_remote();
        let here = Host::new(*partitions, None);
        let hosts = if is_remote { finder.runner.hosts().await? } else { vec![here] };
        let limited = hosts.into_iter().filter_map(|host| {
            let limit = host.memory_limit.into_iter().chain(finder.memory_limit).min()?;
            Some((limit, host.cores.max(1) as u64))
        });
        let Some((limit, tasks)) = limited.min_by_key(|(limit, tasks)| limit / tasks) else {
            return Ok(None);
        };
        let folder = if is_remote { None } else { log.files.work.local_folder()? };
        let mut budget = Self { limit, tasks, is_remote, folder, reading: log.read_cost(is_read) };

        if !is_remote {
            budget.tasks = ((limit / 4 + SLACK_BYTES) / budget.least_reading()).clamp(1, tasks);
            *partitions = budget.tasks as usize;
        }
        if budget.all_reading() > limit / 4 * 3 + SLACK_BYTES {
            let needed = (budget.all_reading() - SLACK_BYTES).div_ceil(3) * 4;
            return Err(Error::Memory { work: "just reading the log".to_owned(), needed, limit });
        }
        Ok(Some(budget))
    }

    fn least_reading(&self) -> u64 {
        (self.reading.fixed + ReadCost::MIN_BATCH_ROWS * self.reading.per_row).max(1)
    }

    fn all_reading(&self) -> u64 {
        (self.limit / 4 + SLACK_BYTES).max(self.least_reading() * self.tasks)
    }

    fn for_reading(&self) -> u64 {
        self.all_reading() / self.tasks
    }

    pub(crate) fn batch_rows(&self) -> usize {
        ((self.for_reading() - self.reading.fixed) / self.reading.per_row.max(1)) as usize
    }

    pub(crate) fn for_shuffling(&self) -> u64 {
        self.for_reading() / 4
    }

    /// The least number of tasks that scan. An executor fetches all that one of them sends it at once.
    pub(crate) fn readers(&self) -> usize {
        if self.is_remote { self.reading.total.div_ceil(self.for_shuffling()) as usize } else { 1 }
    }

    /// The state of a task while all others run too.
    pub(crate) fn each(&self) -> u64 {
        (self.limit + SLACK_BYTES - self.all_reading()) / self.tasks
    }

    /// What a task has to encode a part of a labelled log. The allocator may still keep its state.
    pub(crate) fn for_a_part(&self) -> usize {
        (self.each() / 3).max(SLACK_BYTES / 2 / self.tasks) as usize
    }

    /// The state of a task if the driver runs no other.
    pub(crate) fn alone(&self) -> u64 {
        if self.is_remote { self.each() } else { self.each() * self.tasks }
    }

    /// Whether tasks with these states can run side by side.
    pub(crate) fn holds(&self, states: &[u64]) -> bool {
        let together = states.iter().copied().reduce(if self.is_remote {
            u64::max
        } else {
            u64::saturating_add
        });
        together.unwrap_or(0) <= self.alone()
    }

    /// That of each of so many aggregates.
    pub(crate) fn allowance(&self, aggregates: usize) -> MemoryShare {
        let bytes = self.each().max(self.alone() / aggregates as u64) as usize;
        MemoryShare { bytes, folder: self.folder.clone() }
    }

    /// Fails unless one task can hold so many `bytes` for some `work`.
    pub(crate) fn require(&self, bytes: u64, work: &str) -> Result<()> {
        if bytes <= self.alone() { Ok(()) } else { Err(self.refusal_of_one(bytes, work)) }
    }

    /// Says what limit would leave one task so many `bytes`.
    pub(crate) fn refusal_of_one(&self, bytes: u64, work: &str) -> Error {
        let shares = if self.is_remote { self.tasks } else { 1 };
        self.refusal(work, bytes * shares)
    }

    /// Says what limit would leave `bytes` for the states of all tasks.
    pub(crate) fn refusal(&self, work: &str, bytes: u64) -> Error {
        let bytes = bytes + self.tasks;
        let beside_reading =
            (bytes + self.least_reading() * self.tasks).saturating_sub(SLACK_BYTES);
        let needed = beside_reading.max(bytes.div_ceil(3) * 4);
        Error::Memory { work: work.to_owned(), needed, limit: self.limit }
    }

    /// The tasks that share the limit.
    pub(crate) fn tasks(&self) -> u64 {
        self.tasks
    }
}
