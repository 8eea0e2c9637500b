//! The driver: it runs the two jobs, and decides between them what to verify and where.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::buffer::ScalarBuffer;
use datafusion::common::internal_datafusion_err;
use datafusion::physical_plan::ExecutionPlan;
use unbraid_core::filter::{Candidate, Profile};
use unbraid_core::placement::Placement;
use unbraid_core::verify::{Figures, Traffic};
use unbraid_core::{AttributeId, Rule, RuleKind, Threshold};

use crate::findings::Run;
use crate::log::Splitter;
use crate::plan::{self, Attribute, InstanceWriteExec, Scan};
use crate::progress::Observer;
use crate::result::instance_batches;
use crate::{EmbeddedRunner, Error, Findings, Job, Log, Progress, Result, ResultFolder, Runner};

/// The most partitions that a run uses. Every partition has a channel to every other.
pub const MAX_PARTITIONS: usize = 1024;

/// Finds the interesting key and reference rules of a [`Log`].
///
/// A rule is interesting if its value ratio is at least alpha and its PI ratio at most beta. No
/// other setting changes the rules, their figures or their instances.
#[derive(Clone, Debug)]
pub struct RuleFinder {
    alpha: Threshold,
    beta: Threshold,
    partitions: usize,
    batch_rows: Option<usize>,
    split_bytes: Option<u64>,
    runner: Arc<dyn Runner>,
    observer: Option<Observer>,
}

/// What becomes of the instances.
#[derive(PartialEq)]
enum Instances {
    Count,
    Return,
    WriteTo(object_store::path::Path),
}

impl Default for RuleFinder {
    fn default() -> Self {
        Self::new()
    }
}

impl RuleFinder {
    /// A finder with alpha 0.01 and beta 0.5, that runs in this process with a partition for
    /// each core.
    pub fn new() -> Self {
        Self {
            alpha: Threshold::ALPHA,
            beta: Threshold::BETA,
            partitions: std::thread::available_parallelism()
                .map_or(1, usize::from)
                .min(MAX_PARTITIONS),
            batch_rows: None,
            split_bytes: None,
            runner: Arc::new(EmbeddedRunner::default()),
            observer: None,
        }
    }

    /// Sets the least value ratio.
    pub fn with_alpha(self, alpha: Threshold) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the greatest PI ratio.
    pub fn with_beta(self, beta: Threshold) -> Self {
        Self { beta, ..self }
    }

    /// Sets how many tasks read, count and verify side by side, up to [`MAX_PARTITIONS`].
    pub fn with_partitions(self, partitions: NonZeroUsize) -> Self {
        Self { partitions: partitions.get().min(MAX_PARTITIONS), ..self }
    }

    /// Sets the most events in a batch. By default that follows from the number of columns.
    pub fn with_batch_rows(self, rows: NonZeroUsize) -> Self {
        Self { batch_rows: Some(rows.get()), ..self }
    }

    /// Sets the size of the pieces in which delimited text is read.
    pub fn with_split_bytes(self, bytes: NonZeroUsize) -> Self {
        Self { split_bytes: Some(bytes.get() as u64), ..self }
    }

    /// Sets what executes the plans.
    pub fn with_runner(self, runner: Arc<dyn Runner>) -> Self {
        Self { runner, ..self }
    }

    /// Calls `observer` about ten times a second while a job runs. The Tokio runtime must have
    /// its timer enabled.
    pub fn on_progress(self, observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Observer(Arc::new(observer))), ..self }
    }

    /// Finds the rules and their figures.
    pub async fn find(&self, log: &Log) -> Result<Findings> {
        Ok(self.run(log, Instances::Count).await?.0)
    }

    /// Also returns the instances, in memory, as at least one batch with these columns:
    ///
    /// | Column | Type | Meaning |
    /// |---|---|---|
    /// | `rule` | `Utf8` | [`FoundRule::rule`](crate::FoundRule::rule) |
    /// | `instance` | `Int64` | the number of the instance's first event |
    /// | `event` | `Int64` | the number of an event in it |
    pub async fn find_with_instances(&self, log: &Log) -> Result<(Findings, Vec<RecordBatch>)> {
        let (findings, members) = self.run(log, Instances::Return).await?;
        Ok((findings, instance_batches(members).collect::<Result<_, _>>()?))
    }

    /// Also writes the rules and their instances to `folder`, each part from its own task.
    pub async fn find_into(&self, log: &Log, folder: &mut ResultFolder) -> Result<Findings> {
        let draft = folder.begin()?;
        let outcome = self.run(log, Instances::WriteTo(draft.clone())).await;
        let (findings, _) = outcome.map_err(|error| folder.blame(error))?;
        folder.commit(&draft, &findings).await?;
        Ok(findings)
    }

    /// Returns the findings, and the packed members of each rule if they are to be returned.
    async fn run(
        &self,
        log: &Log,
        instances: Instances,
    ) -> Result<(Findings, Vec<(String, ScalarBuffer<u8>)>)> {
        let columns: Vec<_> = log.selected.iter().map(|&it| &log.files.columns[it]).collect();
        let names: Arc<[String]> = columns.iter().map(|column| column.name.clone()).collect();

        // Steps 1 and 2.
        let (scan, plan, profile) = self.profile(log).await?;
        let filtered = profile.filter(self.alpha).map_err(|_| self.too_many(&profile, &names))?;
        let mut plans = vec![(Job::Filter, plan)];

        // The counts decide a key on single values. It is verified only to list its instances.
        let cells: Vec<_> = profile.attributes().iter().map(|it| it.occurrences).collect();
        let (mut figures, mut to_verify) = (BTreeMap::new(), Vec::new());
        for &Candidate { rule, shared, .. } in &filtered {
            let at = rule.left().index();
            let counted = Figures { instances: shared, correlated: cells[at], non_null: cells[at] };
            let is_decided = rule.kind() == RuleKind::Key && !columns[at].is_list;
            if is_decided && (instances == Instances::Count || !counted.within(self.beta)) {
                figures.insert(rule, counted);
            } else {
                to_verify.push(rule);
            }
        }

        // Step 3.
        let placement = Arc::new(Placement::new(&to_verify, &cells, self.partitions)?);

        // Steps 4 to 6.
        let mut traffic = vec![Traffic::default(); placement.parts.len()];
        let mut members = BTreeMap::<Rule, ScalarBuffer<u8>>::new();
        if !to_verify.is_empty() {
            let plan = self.verify_plan(&scan, &profile, &placement, &names, instances)?;
            for batch in self.execute(Job::Verify, &scan, &plan).await? {
                for verdict in plan::read_verdicts(&batch)? {
                    figures.insert(verdict.rule, verdict.figures);
                    traffic[verdict.part] = verdict.traffic;
                    members.extend(verdict.members.map(|packed| (verdict.rule, packed)));
                }
            }
            plans.push((Job::Verify, plan));
        }
        if figures.len() != filtered.len() {
            return Err(internal_datafusion_err!("some rules were not verified").into());
        }

        let members = (filtered.iter())
            .filter_map(|it| Some((it.rule.display(&names), members.remove(&it.rule)?)))
            .collect();
        let Self { alpha, beta, .. } = *self;
        let run = Run { names, alpha, beta, profile, filtered, figures, placement, traffic, plans };
        Ok((Findings::new(run), members))
    }

    /// Runs job 1, again with surveyed splits if the guessed ones do not parse.
    async fn profile(&self, log: &Log) -> Result<(Scan, Arc<dyn ExecutionPlan>, Profile)> {
        let attributes = (0..).map(AttributeId).zip(&log.selected).map(|(id, &column)| Attribute {
            id,
            column,
            normalizer: log.normalizers[column].clone(),
        });
        let splitter = Splitter::new(&log.files, self.partitions, self.split_bytes);
        let mut scan = Scan {
            files: Arc::clone(&log.files),
            splits: splitter.guess(),
            attributes: attributes.collect(),
            partitions: self.partitions,
            batch_rows: self.batch_rows,
        };
        let mut plan = plan::filter(&scan, self.partitions)?;
        let batches = match self.execute(Job::Filter, &scan, &plan).await {
            Err(error) if error.needs_survey() => {
                scan.splits = splitter.survey().await?;
                plan = plan::filter(&scan, self.partitions)?;
                self.execute(Job::Filter, &scan, &plan).await?
            }
            outcome => outcome?,
        };
        let profile = Profile::new(log.selected.len(), plan::read_tallies(&batches)?)?;
        Ok((scan, plan, profile))
    }

    /// Job 2 reads the splits of job 1, but only the columns that were placed.
    fn verify_plan(
        &self,
        scan: &Scan,
        profile: &Profile,
        placement: &Arc<Placement>,
        names: &Arc<[String]>,
        instances: Instances,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let attributes = placement.attributes().into_iter().map(|id| {
            let mut attribute = scan.attributes[id.index()].clone();
            if profile.attributes()[id.index()].point_zero {
                attribute.normalizer.drop_point_zero();
            }
            attribute
        });
        let scan = Scan { attributes: attributes.collect(), ..scan.clone() };
        let first_events = (0..scan.splits.len() as u32)
            .scan(0, |next, split| Some(std::mem::replace(next, *next + profile.events_in(split))));
        let members_within = (instances != Instances::Count).then_some(self.beta);
        let plan = plan::verify(&scan, first_events.collect(), placement, members_within)?;
        Ok(match instances {
            Instances::WriteTo(folder) => {
                Arc::new(InstanceWriteExec::new(plan, folder, Arc::clone(names)))
            }
            Instances::Count | Instances::Return => plan,
        })
    }

    async fn execute(
        &self,
        job: Job,
        scan: &Scan,
        plan: &Arc<dyn ExecutionPlan>,
    ) -> Result<Vec<RecordBatch>> {
        let running = self.runner.run(Arc::clone(plan), plan::config(self.partitions));
        Ok(match &self.observer {
            Some(observer) => {
                observer.watch(job, scan.splits.len(), plan.as_ref(), running).await?
            }
            None => running.await?,
        })
    }

    /// Names some columns of the pairs that reach alpha, those with the fewest values first.
    fn too_many(&self, profile: &Profile, names: &[String]) -> Error {
        let pairs = profile.candidates().filter(|it| it.rule.kind() == RuleKind::Reference);
        let pairs = pairs.filter(|it| it.reaches(self.alpha)).take(crate::MAX_RULES);
        let mut columns: Vec<_> = pairs.flat_map(|it| it.rule.attributes()).collect();
        columns.sort_unstable_by_key(|&id| (profile.attributes()[id.index()].distinct, id));
        columns.dedup();
        let examples = columns.iter().take(4).map(|id| format!("{:?}", names[id.index()]));
        Error::TooManyRules { examples: examples.collect() }
    }
}
