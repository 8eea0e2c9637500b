//! Labelling and evaluation under a memory limit, which first count what they would have to hold.

use std::ops::Range;

use unbraid_core::cases::{NO_CASE, Quality};
use unbraid_core::footprint::{CaseWork, Footprint};
use unbraid_core::split::Purpose;
use unbraid_core::{AttributeId, CaseRule};
use unbraid_discover::Placeholder;
use unbraid_log::{Clock, Result, Splits};

use crate::jobs::Jobs;
use crate::memory::Budget;
use crate::plan::{self, Attribute, Census, LabelWrite, Message, Report, SplitPlace, Work};
use crate::split::{Request, SplitRule};
use crate::{Job, SplitStats, placeholders};

/// A rule with its text.
pub(crate) type Named<'a> = (&'a CaseRule<AttributeId>, String);

/// Some rules' columns, once they have been counted.
pub(crate) struct Counted {
    budget: Budget,
    footprint: Footprint,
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

    pub(crate) fn fits(&self) -> bool {
        self.budget.holds(&[self.bytes])
    }

    /// Fails unless it fits, since this `work` cannot be split.
    pub(crate) fn require(&self, work: &str) -> Result<()> {
        self.budget.require(self.bytes, work)
    }

    /// Finds the placeholders in the `searched` attributes, which a split rule cannot do by itself, and reads them as null.
    pub(crate) async fn take_placeholders(
        &mut self,
        jobs: &mut Jobs<'_>,
        attributes: &mut [Attribute],
        searched: &[AttributeId],
    ) -> Result<Vec<Placeholder>> {
        let searched = Attribute::each(jobs.scan.log, searched.iter());
        let found = jobs.placeholders(searched, Some(&self.footprint)).await?;
        if !found.is_empty() {
            placeholders::read_as_null(attributes, &found);
            if let Some(again) = Self::new(jobs, attributes, &[], CaseWork::default()).await? {
                *self = Self { bytes: self.bytes, ..again };
            }
        }
        Ok(found)
    }

    fn events(&self) -> u64 {
        self.first_events[self.first_events.len() - 1]
    }

    async fn link(
        &self,
        jobs: &mut Jobs<'_>,
        (rule, text): Named<'_>,
        clock: Option<Clock>,
    ) -> Result<SplitRule> {
        if self.events() >= NO_CASE.into() {
            return Err(unbraid_core::Error::Capacity("events").into());
        }
        let mut attributes = self.attributes.clone();
        attributes.retain(|attribute| rule.attributes().any(|id| *id == attribute.id));
        let (first_events, purpose) = (&self.first_events[..], Purpose::Labels);
        let request = Request { rule, text, attributes, first_events, clock, purpose };
        SplitRule::new(jobs, &self.budget, &self.footprint, request).await
    }

    /// Measures each of the `rules` against the `truth` across tasks.
    pub(crate) async fn evaluate(
        &self,
        jobs: &mut Jobs<'_>,
        rules: Vec<Named<'_>>,
        truth: Named<'_>,
        clock: Option<Clock>,
    ) -> Result<(Census, Vec<(Quality, SplitStats)>)> {
        let (truth, events) = (self.link(jobs, truth, clock).await?, self.events());
        let measured = async {
            let mut measured = Vec::new();
            for rule in rules {
                let mut split = self.link(jobs, rule, None).await?;
                let (stats, quality) =
                    (split.stats.clone(), split.quality(jobs, &truth, events).await);
                measured.push((split.folder.close(quality).await?, stats));
            }
            Ok((Census { events, times: truth.times.clone() }, measured))
        };
        let measured = measured.await;
        truth.folder.close(measured).await
    }

    /// Makes the cases of a rule across tasks. The labels go to what `write` gives for the splits, or
    /// else come back as messages.
    pub(super) async fn split(
        self,
        jobs: &mut Jobs<'_>,
        rule: Named<'_>,
        clock: Option<Clock>,
        write: impl Fn(Splits) -> Option<LabelWrite>,
    ) -> Result<(Report, Vec<Message>, SplitStats)> {
        let (Self { budget, first_events, .. }, events) = (&self, self.events());
        let files = jobs.scan.files_in_order(clock.as_ref());
        let split = self.link(jobs, rule, clock).await?;

        let most = (events / jobs.scan.partitions as u64).min(budget.each() / 32);
        let splits = (0..).zip(first_events.windows(2).map(|pair| pair[0] as u32..pair[1] as u32));
        let splits = Vec::from_iter(splits.filter(|(_, events)| !events.is_empty()));
        let places = SplitPlace::all(&splits, &files, &split.times);
        let work = runs_of_splits(places, most)
            .into_iter()
            .map(|(events, splits)| Work::Labels(split.contraction.delivery(events), splits));
        let work: Vec<_> = work.collect();
        let labelling = async {
            let mut plan = split.folder.round("labels").plan(&work, jobs.scan.partitions)?;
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
        let mut messages: Vec<Message> = split.folder.close(messages).await?;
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
