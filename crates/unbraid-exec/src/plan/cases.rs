//! The aggregate that gives every event its case.

use std::ops::Range;
use std::time::Duration;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{CaseBuffer, LinkingValue, Sizes, TimeTally};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_discover::{Placeholder, forget_placeholders};
use unbraid_log::fault::kernel;

use super::aggregate::BlockFunction;
use super::{Census, block};

/// It gives the [`Labels`] of each split, and then a [`Report`], as [`Message`]s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CaseFunction {
    pub(crate) rule: CaseRule<AttributeId>,
    /// The attribute by which events are ranked.
    pub(crate) order: Option<AttributeId>,
    pub(crate) max_gap: Option<Duration>,
    /// The attributes whose placeholders link nothing.
    pub(crate) with_placeholders: Vec<AttributeId>,
    /// The first split of each file.
    pub(crate) first_splits: Vec<u32>,
    /// Whether each ends before the one before it starts.
    pub(crate) are_older: Vec<bool>,
}

/// What the later operators of the job, and then the driver, are told.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// The labels of one split. Only these have a first byte of 0, and then the number of the split.
    Labels(u32, Labels),
    Report(Box<Report>),
    /// A part of the labelled log has been written. Its place is its split, and its number in that.
    Part {
        place: (u32, u32),
        file: String,
        replaced: u64,
        guarded: u64,
        no_activity: u64,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Labels {
    pub(crate) place: SplitPlace,
    pub(crate) cases: Vec<u32>,
    /// Empty if the events are in input order.
    pub(crate) ranks: Vec<u32>,
}

/// Where the events of a split lie in their log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SplitPlace {
    pub(crate) split: u32,
    pub(crate) events: Range<u32>,
    /// The events of its whole file.
    pub(crate) file: Range<u32>,
    /// How many events of other files come before those that have the same time.
    pub(crate) first_rank: u32,
    /// Its events that happened after the clocks went back, at a local time that those showed twice. Ascending.
    pub(crate) second_pass: Vec<u32>,
}

impl SplitPlace {
    /// From each split that has events, with their numbers, and the first split of each file. Files that `are_older`
    /// than the one before them, as rotated ones are, rank before it.
    pub(crate) fn all(
        splits: &[(u32, Range<u32>)],
        first_splits: &[u32],
        are_older: &[bool],
        times: &TimeTally,
    ) -> Vec<Self> {
        let mut later = times.second_pass().0.into_iter().map(|time| time.event as u32).peekable();
        let file_of = |split: u32| first_splits.partition_point(|&first| first <= split) - 1;
        let is_one_file = |a: &(u32, _), b: &(u32, _)| file_of(a.0) == file_of(b.0);
        let span = |splits: &[(u32, Range<u32>)]| splits[0].1.start..splits[splits.len() - 1].1.end;
        let mut places = Vec::new();
        for run in splits.chunk_by(|a, b| is_one_file(a, b) || are_older[file_of(b.0)]) {
            for file in run.chunk_by(is_one_file) {
                places.extend(file.iter().map(|(split, events)| Self {
                    split: *split,
                    events: events.clone(),
                    file: span(file),
                    first_rank: span(run).start + (span(run).end - span(file).end),
                    second_pass: later.peeking_take_while(|&event| event < events.end).collect(),
                }));
            }
        }
        places
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) census: Census,
    pub(crate) sizes: Sizes,
    /// What holds the largest case together, if that is a giant.
    pub(crate) linking_values: Vec<LinkingValue>,
    pub(crate) placeholders: Vec<Placeholder>,
}

impl BlockFunction for CaseFunction {
    const NAME: &'static str = "cases";
    type State = CaseBuffer;

    fn return_type() -> DataType {
        block::list_type()
    }

    fn finish(&self, buffer: &mut CaseBuffer) -> Result<ScalarValue> {
        block::list(self.label(buffer).map_err(kernel)?)
    }
}

impl CaseFunction {
    fn label(&self, buffer: &mut CaseBuffer) -> unbraid_core::Result<Vec<Message>> {
        let mut events = buffer.finish(Some(&self.first_splits))?;
        let placeholders = forget_placeholders(&mut events, &self.with_placeholders)?;
        let (mut census, cases) = (Census::of(&events), events.cases(&self.rule, self.max_gap)?);
        census.times.set_cases(&cases);
        let mut report =
            Report { census, sizes: cases.sizes(), linking_values: Vec::new(), placeholders };
        if report.sizes.has_giant() {
            report.linking_values =
                events.linking_values(&self.rule, &cases, report.sizes.largest as u32)?;
        }
        let ranks = self.order.map(|order| events.ranks(order)).unwrap_or_default();
        let splits = events
            .splits()
            .iter()
            .map(|(split, events)| (*split, events.start as u32..events.end as u32));
        let places = SplitPlace::all(
            &Vec::from_iter(splits),
            &self.first_splits,
            &self.are_older,
            &report.census.times,
        );
        let labels = places.into_iter().map(|place| {
            let events = place.events.start as usize..place.events.end as usize;
            let ranks = ranks.get(events.clone()).unwrap_or_default().to_vec();
            Message::Labels(place.split, Labels { place, cases: cases.0[events].to_vec(), ranks })
        });
        Ok(labels.chain([Message::Report(Box::new(report))]).collect())
    }
}

impl Message {
    /// The split whose labels a packed message holds.
    pub(super) fn split(packed: &[u8]) -> Option<u32> {
        postcard::take_from_bytes(packed.strip_prefix(&[0])?).ok().map(|(split, _)| split)
    }
}

/// A log with no events gives none, which is the default.
pub(crate) fn take_report(messages: &mut [Message]) -> Report {
    let report = messages.iter_mut().find_map(|message| match message {
        Message::Report(report) => Some(std::mem::take(&mut **report)),
        _ => None,
    });
    report.unwrap_or_default()
}
