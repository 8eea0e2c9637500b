//! Drives a rule that is too large for one task: a job that scatters its cells, then one for each round.

use serde::Serialize;
use unbraid_core::cases::{Quality, TimeTally};
use unbraid_core::footprint::Footprint;
use unbraid_core::split::{Contraction, Delivery, Purpose, SplitLayout};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_log::{Clock, Result};

use crate::jobs::Jobs;
use crate::memory::Budget;
use crate::plan::{self, Attribute, CellScatter, Done, Scan, Work};
use crate::split_folder::SplitFolder;
use crate::{Job, MAX_PARTITIONS};

/// The work on a rule that did not fit the memory of one task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SplitStats {
    /// The rule.
    pub rule: String,
    /// The most tasks that it was split across.
    pub tasks: usize,
    /// The jobs that turned its cells into cases, after the one that read them.
    pub rounds: usize,
    /// Its cells.
    pub messages: u64,
    /// The bytes that went through the work folder.
    pub bytes: u64,
}

impl std::fmt::Display for SplitStats {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { rule, tasks, rounds, .. } = self;
        let ending = if *rounds == 1 { "" } else { "s" };
        write!(
            f,
            "to fit the memory limit, {rule} was split across {tasks} tasks and contracted in {rounds} round{ending}"
        )
    }
}

/// What is to be split.
pub(crate) struct Request<'a> {
    pub(crate) rule: &'a CaseRule<AttributeId>,
    pub(crate) text: String,
    /// The rule's columns, with any `.0` settled.
    pub(crate) attributes: Vec<Attribute>,
    /// The number of the first event of each split, and then that of all events.
    pub(crate) first_events: &'a [u64],
    pub(crate) clock: Option<Clock>,
    pub(crate) purpose: Purpose,
}

/// How the cells of a rule are divided, in a log of so many `events`. It fails if that takes too many tasks for this `work`.
pub(crate) fn layout(
    budget: &Budget,
    footprint: &Footprint,
    (rule, work): (&CaseRule<AttributeId>, &str),
    events: u64,
    purpose: Purpose,
) -> Result<SplitLayout> {
    let (values, bytes) = footprint.values(rule);
    let shape = |memory| SplitLayout::new(events, values, bytes, memory, purpose);
    let mut sizes =
        std::iter::successors(Some(budget.each()), |bytes| Some(bytes + bytes / 16 + 1));
    match sizes.find(|&size| shape(size).tasks() <= MAX_PARTITIONS).unwrap_or(0) {
        enough if enough == budget.each() => Ok(shape(enough)),
        enough => Err(budget.refusal(work, enough * budget.tasks())),
    }
}

/// A rule whose rounds are over. Its cases are in the work folder until it is closed.
pub(crate) struct SplitRule {
    pub(crate) contraction: Contraction,
    pub(crate) times: TimeTally,
    pub(crate) stats: SplitStats,
    pub(crate) folder: SplitFolder,
}

impl SplitRule {
    pub(crate) async fn new(
        jobs: &mut Jobs<'_>,
        budget: &Budget,
        footprint: &Footprint,
        request: Request<'_>,
    ) -> Result<Self> {
        let Request { rule, text, attributes, first_events, clock, purpose } = request;
        let events = first_events[first_events.len() - 1];
        let shape =
            layout(budget, footprint, (rule, &format!("the rule {text}")), events, purpose)?;

        let folder = SplitFolder::open(jobs).await?;
        let stats =
            SplitStats { rule: text, tasks: shape.tasks(), rounds: 0, messages: 0, bytes: 0 };
        let mut split = Self {
            contraction: Contraction::new(shape),
            times: TimeTally::default(),
            stats,
            folder,
        };
        let (rule, first_events, folder) =
            (rule.clone(), first_events.to_vec(), split.folder.0.clone());
        let scatter = CellScatter { attributes, rule, shape, first_events, clock, folder };
        match split.contract(jobs, scatter).await {
            Ok(()) => Ok(split),
            Err(error) => split.folder.close(Err(error)).await,
        }
    }

    async fn contract(&mut self, jobs: &mut Jobs<'_>, scatter: CellScatter) -> Result<()> {
        let plan = |scan: &Scan<'_>| Ok(plan::scatter(scan, scatter.clone()));
        let mut times = Vec::new();
        for done in plan::read(&jobs.run(Job::Scatter, scatter.attributes.clone(), plan).await?)? {
            if let Done::Scattered(receipt, tallies) = done {
                self.contraction.receive(receipt);
                times.extend(tallies);
            }
        }
        times.sort_unstable_by_key(|(first_event, _)| *first_event);
        times.into_iter().for_each(|(_, tally)| self.times.add(tally));

        while let Some(round) = self.contraction.next_round() {
            let work: Vec<_> = round.tasks.into_iter().map(Work::Step).collect();
            self.step(jobs, &format!("{:?}", round.step).to_lowercase(), &work).await?;
            self.folder.remove(round.spent).await?;
        }
        let tally = self.contraction.tally();
        (self.stats.messages, self.stats.bytes) = (tally.cells, tally.bytes);
        Ok(())
    }

    /// Runs a job that leaves shuffle files.
    async fn step(&mut self, jobs: &mut Jobs<'_>, step: &str, work: &[Work]) -> Result<()> {
        for done in self.folder.run(jobs, step, work).await? {
            if let Done::Step(receipt) = done {
                self.contraction.receive(receipt);
            }
        }
        self.stats.rounds += 1;
        Ok(())
    }

    /// How its cases agree with those of `truth`, in a log of so many events.
    pub(crate) async fn quality(
        &mut self,
        jobs: &mut Jobs<'_>,
        truth: &Self,
        events: u64,
    ) -> Result<Quality> {
        let cross = |found: Delivery| {
            let true_cases = truth.contraction.delivery(found.events());
            Work::Cross(found, true_cases, truth.folder.0.clone())
        };
        let work = Vec::from_iter(self.contraction.deliveries().map(cross));
        self.step(jobs, "cross", &work).await?;
        let work = Vec::from_iter(self.contraction.table_shares().map(Work::Pairs));
        let count = |done| if let Done::Pairs { count } = done { count } else { 0 };
        let pairs = self.folder.run(jobs, "pairs", &work).await?.into_iter().map(count).sum();
        Ok(self.contraction.tally().quality(truth.contraction.tally(), events, pairs))
    }
}
