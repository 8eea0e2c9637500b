//! Labelling under a memory limit, which first counts what it would have to hold.

use std::ops::Range;

use unbraid_core::cases::NO_CASE;
use unbraid_core::footprint::{CaseWork, Footprint};
use unbraid_core::split::Purpose;
use unbraid_core::{AttributeId, CaseRule};
use unbraid_log::{Clock, Result, Splits};

use crate::jobs::Jobs;
use crate::memory::Budget;
use crate::plan::{self, Attribute, Census, LabelWrite, Message, Report, SplitPlace, Work};
use crate::split::{Request, SplitRule};
use crate::{Job, SplitStats};

/// Some rules' columns, once they have been counted.
pub(crate) struct Counted {
    budget: Budget,
    pub(super) footprint: Footprint,
    /// With any `.0` settled.
    attributes: Vec<Attribute>,
    first_events: Vec<u64>,
    /// The memory of the one task that would make the cases.
    bytes: u64,
}

impl Counted {
    /// `None` if memory is not limited.
    pub(crate) async fn new(
        jobs: &mut Jobs<'_>,
        attributes: &[Attribute],
        rules: &[CaseRule<AttributeId>],
        work: CaseWork,
    ) -> Result<Option<Self>> {
        let Some(budget) = jobs.scan.budget.clone() else { return Ok(None) };
        let mut attributes = attributes.to_vec();
        let profile = jobs.profile(Job::Filter, &mut attributes).await?;
        let footprint = Attribute::footprint(&attributes, &profile);
        let bytes = footprint.making_cases(
            &attributes.iter().map(|attribute| attribute.id).collect(),
            rules,
            work,
        );
        let settled = attributes
            .iter()
            .zip(profile.attributes())
            .map(|(column, counts)| column.settled(counts));
        let (attributes, first_events) = (settled.collect(), jobs.first_events(&profile));
        Ok(Some(Self { budget, footprint, attributes, first_events, bytes }))
    }

    pub(super) fn fits(&self) -> bool {
        self.budget.holds(&[self.bytes])
    }

    /// Fails unless it fits, since this `work` cannot be split.
    pub(crate) fn require(&self, work: &str) -> Result<()> {
        self.budget.require(self.bytes, work)
    }

    /// Makes the cases of a rule across tasks. The labels go to what `write` gives for the splits, or
    /// else come back as messages.
    pub(super) async fn split(
        self,
        jobs: &mut Jobs<'_>,
        (rule, text): (&CaseRule<AttributeId>, String),
        clock: Option<Clock>,
        write: impl Fn(Splits) -> Option<LabelWrite>,
    ) -> Result<(Report, Vec<Message>, SplitStats)> {
        let Self { budget, footprint, attributes, first_events, .. } = self;
        let events = first_events[first_events.len() - 1];
        if events >= NO_CASE.into() {
            return Err(unbraid_core::Error::Capacity("events").into());
        }
        let (purpose, files) = (Purpose::Labels, jobs.scan.files_in_order(clock.as_ref()));
        let request =
            Request { rule, text, attributes, first_events: &first_events, clock, purpose };
        let split = SplitRule::new(jobs, &budget, &footprint, request).await?;

        let most = (events / jobs.scan.partitions as u64).min(budget.each() / 32);
        let splits = (0..).zip(first_events.windows(2).map(|pair| pair[0] as u32..pair[1] as u32));
        let splits = Vec::from_iter(splits.filter(|(_, events)| !events.is_empty()));
        let places = SplitPlace::all(&splits, &files, &split.times);
        let work = runs_of_splits(places, most)
            .into_iter()
            .map(|(events, splits)| Work::Labels(split.contraction.delivery(events), splits));
        let work: Vec<_> = work.collect();
        let labelling = async {
            let mut plan = split.round("labels").plan(&work, jobs.scan.partitions)?;
            if let Some(write) = write(Splits(jobs.scan.splits.clone())) {
                plan = write.over(plan);
            }
            Ok(plan::read(&jobs.execute(Job::Round, plan, work.len()).await?)?)
        };
        let messages = labelling.await;
        let (times, sizes) = (split.times.clone(), split.contraction.tally().sizes());
        let (report, stats) = (
            Report { census: Census { events, times }, sizes, ..Report::default() },
            split.stats.clone(),
        );
        let mut messages: Vec<Message> = split.close(messages).await?;
        messages.sort_by_key(
            |message| if let Message::Labels(split, _) = message { *split } else { 0 },
        );
        Ok((report, messages, stats))
    }
}

/// Runs of at most so many events or of one split, each with its events.
fn runs_of_splits(splits: Vec<SplitPlace>, most: u64) -> Vec<(Range<u64>, Vec<SplitPlace>)> {
    let mut runs = Vec::<(Range<u64>, Vec<_>)>::new();
    for split in splits {
        let events = u64::from(split.events.start)..split.events.end.into();
        match runs.last_mut() {
            Some((run, splits)) if events.end - run.start <= most => {
                run.end = events.end;
                splits.push(split);
            }
            _ => runs.push((events, vec![split])),
        }
    }
    runs
}
