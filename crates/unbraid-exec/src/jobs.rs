//! Runs the jobs of one run, all on the same splits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::physical_plan::ExecutionPlan;
use unbraid_core::AttributeId;
use unbraid_core::cases::TimeTally;
use unbraid_core::filter::Profile;
use unbraid_log::fault::FaultKind;
use unbraid_log::infer::{Histories, HistoryReader, TimeCounter, ValueCounter};
use unbraid_log::{Clock, Error, Log, Result, SplitSize};

use crate::memory::Budget;
use crate::plan::{self, Attribute, Census, Scan};
use crate::{Job, MAX_PARTITIONS, RuleFinder};

type Plan = Arc<dyn ExecutionPlan>;

/// A job that has run.
#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) job: Job,
    pub(crate) plan: Plan,
    pub(crate) time: Duration,
}

pub(crate) struct Jobs<'a> {
    pub(crate) finder: &'a RuleFinder,
    /// `None` once the splits are known to parse.
    split_size: Option<SplitSize>,
    /// The splits, with no attribute.
    pub(crate) scan: Scan<'a>,
    pub(crate) finished: Vec<Finished>,
}

impl<'a> Jobs<'a> {
    /// For the selected columns.
    pub(crate) async fn new(finder: &'a RuleFinder, log: &'a Log) -> Result<Self> {
        Self::reading(finder, log, |at| log.selected.binary_search(&at).is_ok()).await
    }

    /// For the columns whose position `is_read`.
    pub(crate) async fn reading(
        finder: &'a RuleFinder,
        log: &'a Log,
        is_read: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let mut partitions = match finder.partitions {
            Some(partitions) => partitions,
            None => finder.runner.parallelism().await?.clamp(1, MAX_PARTITIONS),
        };
        if finder.runner.is_remote()
            && log.files.files.iter().any(|(file, _)| file.location.is_none())
        {
            return Err(Error::InMemory);
        }
        let budget = Budget::new(finder, log, is_read, &mut partitions).await?;
        let split_size = SplitSize::new(&log.files, partitions, finder.split_bytes);
        let batch_rows = budget.iter().map(Budget::batch_rows).chain(finder.batch_rows).min();
        let (splits, attributes) = (split_size.guess(&log.files), Vec::new());
        let scan = Scan { log, splits, attributes, partitions, batch_rows, budget };
        Ok(Self { finder, split_size: Some(split_size), scan, finished: Vec::new() })
    }

    /// Runs job 1 on `attributes`, which the profile numbers from 0. It runs twice if it shows that
    /// files differ in writing a column with `.0`, which those attributes then drop.
    pub(crate) async fn profile(
        &mut self,
        job: Job,
        attributes: &mut [Attribute],
    ) -> Result<Profile> {
        let profile = self.count(job, attributes).await?;
        let uneven = profile.unevenly_written(&self.scan.first_splits());
        if uneven.is_empty() {
            return Ok(profile);
        }
        uneven.iter().for_each(|id| attributes[id.index()].normalizer.drop_point_zero());
        Ok(self.count(job, attributes).await?.after(&profile))
    }

    async fn count(&mut self, job: Job, attributes: &[Attribute]) -> Result<Profile> {
        let mut counted = if job == Job::Count { Vec::new() } else { attributes.to_vec() };
        (0..).zip(&mut counted).for_each(|(id, attribute)| attribute.id = AttributeId(id));
        let batches = self.run(job, counted, plan::filter).await?;
        Ok(Profile::new(attributes.len(), plan::read_tallies(&batches)?)?)
    }

    /// The number of the first event of each split, and then that of all events.
    pub(crate) fn first_events(&self, profile: &Profile) -> Vec<u64> {
        (0..=self.scan.splits.len() as u32)
            .scan(0, |next, split| Some(std::mem::replace(next, *next + profile.events_in(split))))
            .collect()
    }

    /// Runs the plan that is made for a scan of `attributes`. The first job runs again with surveyed
    /// splits if the guessed ones do not parse.
    pub(crate) async fn run(
        &mut self,
        job: Job,
        attributes: Vec<Attribute>,
        plan: impl Fn(&Scan<'_>) -> datafusion::error::Result<Plan>,
    ) -> Result<Vec<RecordBatch>> {
        let plan = |scan: &Scan<'_>| plan(&Scan { attributes: attributes.clone(), ..scan.clone() });
        let outcome = self.execute(job, plan(&self.scan)?, self.scan.splits.len()).await;
        match (outcome, self.split_size.take()) {
            (Err(error), Some(size))
                if error.fault().is_some_and(|fault| fault.kind == FaultKind::Unsurveyed) =>
            {
                let files = &self.scan.log.files;
                let survey = plan::survey(files, size, self.scan.partitions);
                let splits = self.execute(Job::Survey, survey, files.files.len()).await?;
                self.scan.splits = plan::read_splits(files, &splits)?;
                self.execute(job, plan(&self.scan)?, self.scan.splits.len()).await
            }
            (outcome, _) => outcome,
        }
    }

    /// Runs a plan whose source has so many splits or rows.
    pub(crate) async fn execute(
        &mut self,
        job: Job,
        plan: Plan,
        total: usize,
    ) -> Result<Vec<RecordBatch>> {
        let started = Instant::now();
        let running = self.finder.runner.run(Arc::clone(&plan), plan::config(&self.scan, job));
        let batches = match &self.finder.observer {
            Some(observer) => observer.watch(job, total, plan.as_ref(), running).await?,
            None => running.await?,
        };
        self.finished.push(Finished { job, plan, time: started.elapsed() });
        Ok(batches)
    }
}

#[async_trait]
impl TimeCounter for RuleFinder {
    async fn tally(&self, log: &Log, clock: &Clock) -> Result<TimeTally> {
        let columns = clock.columns();
        let mut jobs = Jobs::reading(self, log, |at| columns.contains(&at)).await?;
        let plan = |scan: &Scan<'_>| plan::census(scan, clock.clone());
        Ok(plan::read_one::<Census>(&jobs.run(Job::Times, Vec::new(), plan).await?)?.times)
    }
}

#[async_trait]
impl ValueCounter for RuleFinder {
    async fn count(&self, log: &Log) -> Result<Profile> {
        let name = |at: usize| &log.columns[at].shape.name;
        let is_read = |stored: usize| log.selected.iter().any(|&at| name(at) == name(stored));
        let attributes =
            (0..).zip(&log.selected).map(|(id, &at)| Attribute::new(log, AttributeId(id), at));
        Jobs::reading(self, log, is_read)
            .await?
            .profile(Job::Spellings, &mut Vec::from_iter(attributes))
            .await
    }

    async fn histories(&self, log: &Log, reader: &HistoryReader) -> Result<Histories> {
        let is_read = |at: usize| reader.wants().any(|want| want.column() == at);
        let plan = |scan: &Scan<'_>| Ok(plan::histories(scan, reader.clone()));
        let batches =
            Jobs::reading(self, log, is_read).await?.run(Job::Spellings, Vec::new(), plan).await?;
        let mut histories = Histories::default();
        plan::read(&batches)?.into_iter().for_each(|part| histories.add(part));
        Ok(histories)
    }
}
