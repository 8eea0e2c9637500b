//! Runs the jobs of one run, all on the same splits.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::physical_plan::ExecutionPlan;

use crate::fault::FaultKind;
use crate::log::SplitSize;
use crate::plan::{self, Attribute, Scan};
use crate::{Job, Log, MAX_PARTITIONS, Result, RuleFinder};

type Plan = Arc<dyn ExecutionPlan>;

pub(crate) struct Jobs<'a> {
    finder: &'a RuleFinder,
    /// `None` once the splits are known to parse.
    split_size: Option<SplitSize>,
    /// The splits, with no attribute.
    pub(crate) scan: Scan<'a>,
    /// Each job that has run.
    pub(crate) plans: Vec<(Job, Plan)>,
}

impl<'a> Jobs<'a> {
    pub(crate) async fn new(finder: &'a RuleFinder, log: &'a Log) -> Result<Self> {
        let partitions = match finder.partitions {
            Some(partitions) => partitions,
            None => finder.runner.parallelism().await?.clamp(1, MAX_PARTITIONS),
        };
        if finder.runner.is_remote() && log.files.files.iter().any(|(it, _)| it.location.is_none())
        {
            return Err(crate::Error::InMemory);
        }
        let split_size = SplitSize::new(&log.files, partitions, finder.split_bytes);
        let (splits, batch_rows) = (split_size.guess(&log.files), finder.batch_rows);
        let scan = Scan { log, splits, attributes: Vec::new(), partitions, batch_rows };
        Ok(Self { finder, split_size: Some(split_size), scan, plans: Vec::new() })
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
        match (self.execute(job, plan(&self.scan)?).await, self.split_size.take()) {
            (Err(error), Some(size))
                if error.fault().is_some_and(|it| it.kind == FaultKind::Unsurveyed) =>
            {
                let files = &self.scan.log.files;
                let survey = plan::survey(files, size, self.scan.partitions);
                self.scan.splits =
                    plan::read_splits(files, &self.execute(Job::Survey, survey).await?)?;
                self.execute(job, plan(&self.scan)?).await
            }
            (outcome, _) => outcome,
        }
    }

    async fn execute(&mut self, job: Job, plan: Plan) -> Result<Vec<RecordBatch>> {
        let Scan { log, splits, partitions, .. } = &self.scan;
        let running = self.finder.runner.run(Arc::clone(&plan), plan::config(*partitions));
        let splits = if job == Job::Survey { log.files.files.len() } else { splits.len() };
        let batches = match &self.finder.observer {
            Some(observer) => observer.watch(job, splits, plan.as_ref(), running).await?,
            None => running.await?,
        };
        self.plans.push((job, plan));
        Ok(batches)
    }
}
