//! The aggregate that gives every event its case.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{Attached, CaseBuffer, LinkingValue, Sizes, TimeTally};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_discover::{Placeholder, forget_placeholders};
use unbraid_log::fault::kernel;

use super::aggregate::BlockFunction;
use super::{Census, RowReport, RowWork, block};

/// It gives the [`Labels`] of each split, and then a [`Report`], as [`Message`]s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CaseFunction {
    pub(crate) rule: CaseRule<AttributeId>,
    /// The attribute by which events are ranked.
    pub(crate) order: Option<AttributeId>,
    pub(crate) max_gap: Option<Duration>,
    /// The attributes whose placeholders link nothing.
    pub(crate) with_placeholders: Vec<AttributeId>,
    /// The splits of each file, in the order in which their events come where they have one time.
    pub(crate) files: Vec<Range<u32>>,
    /// Set if the events are rows of related tables, which give events of their own.
    pub(crate) tables: Option<RowWork>,
}

/// What the later operators of the job, and then the driver, are told.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// The labels of one split. Only these have a first byte of 0, and then the number of the split.
    Labels(u32, Box<Labels>),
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
    /// Each event that several cases share with each of those, ascending.
    pub(crate) shared: Vec<[u32; 2]>,
    /// Of rows that take the time of their parents, those times.
    pub(crate) times: Vec<i64>,
    /// Whether each row has attributes of its whole case.
    pub(crate) is_of_case: bool,
    /// The names of its cases, unless those go by their numbers.
    pub(crate) names: BTreeMap<u32, String>,
}

impl Labels {
    /// With nothing but the case of each event.
    pub(crate) fn new(place: SplitPlace, cases: Vec<u32>) -> Self {
        let (ranks, shared, times, is_of_case, names) = Default::default();
        Self { place, cases, ranks, shared, times, is_of_case, names }
    }

    /// The cases that share an event.
    pub(super) fn shared_by(&self, event: u32) -> impl Iterator<Item = u32> {
        within(&self.shared, &(event..event + 1)).iter().map(|pair| pair[1])
    }
}

/// Those of the ascending `pairs` that start with one of these events.
fn within<'a>(pairs: &'a [[u32; 2]], events: &Range<u32>) -> &'a [[u32; 2]] {
    let [start, end] =
        [events.start, events.end].map(|event| pairs.partition_point(|pair| pair[0] < event));
    &pairs[start..end]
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
    /// From each split that has events, with their numbers, and the splits of each file in the order of their ranks.
    pub(crate) fn all(
        splits: &[(u32, Range<u32>)],
        files: &[Range<u32>],
        times: &TimeTally,
    ) -> Vec<Self> {
        let later = Vec::from_iter(times.second_pass().0.into_iter().map(|time| time.event as u32));
        let (mut places, mut first_rank) = (Vec::new(), 0);
        for file in files {
            let [start, end] =
                [file.start, file.end].map(|split| splits.partition_point(|place| place.0 < split));
            let Some((first, last)) = splits[start..end].first().zip(splits[start..end].last())
            else {
                continue;
            };
            let file = first.1.start..last.1.end;
            places.extend(splits[start..end].iter().map(|(split, events)| {
                let [from, to] = [events.start, events.end]
                    .map(|event| later.partition_point(|&other| other < event));
                Self {
                    split: *split,
                    events: events.clone(),
                    file: file.clone(),
                    first_rank,
                    second_pass: later[from..to].to_vec(),
                }
            }));
            first_rank += file.end - file.start;
        }
        places.sort_unstable_by_key(|place| place.split);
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
    /// The events that several cases share.
    pub(crate) shared: u64,
    pub(crate) rows: RowReport,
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
        let first_splits = Vec::from_iter(self.files.iter().map(|file| file.start).sorted());
        let mut events = buffer.finish(Some(&first_splits))?;
        let placeholders = forget_placeholders(&mut events, &self.with_placeholders)?;
        let (mut census, attached) =
            (Census::of(&events), events.attached(&self.rule, self.max_gap)?);
        let Attached { cases, shared } = &attached;
        census.times.set_cases(cases);
        let mut report = Report { census, sizes: cases.sizes(), placeholders, ..Report::default() };
        report.shared = shared.chunk_by(|a, b| a[0] == b[0]).count() as u64;
        let tables = self
            .tables
            .as_ref()
            .map(|work| Ok::<_, unbraid_core::Error>((work, work.apply(&mut events, &attached)?)))
            .transpose()?;
        if let Some((_, own)) = &tables {
            (report.census.events, report.shared, report.sizes) =
                (own.count, own.shared, own.sizes);
        }
        if report.sizes.has_giant() {
            report.linking_values =
                events.linking_values(&self.rule, cases, report.sizes.largest as u32)?;
        }
        let ranks = self.order.map(|order| events.ranks(order)).unwrap_or_default();
        let splits = events
            .splits()
            .iter()
            .map(|(split, events)| (*split, events.start as u32..events.end as u32));
        let places = SplitPlace::all(&Vec::from_iter(splits), &self.files, &report.census.times);
        let labels = |place: SplitPlace| {
            let (split, events) =
                (place.split, place.events.start as usize..place.events.end as usize);
            let mut labels = Labels::new(place, cases.0[events.clone()].to_vec());
            labels.ranks = ranks.get(events.clone()).unwrap_or_default().to_vec();
            labels.shared = within(shared, &labels.place.events).to_vec();
            if let Some((work, own)) = &tables {
                let table = work.shape.tables[split as usize];
                labels
                    .times
                    .extend(&own.times[if work.tables[table].inherits { events } else { 0..0 }]);
                labels.is_of_case = own.report.describes_case[table];
                let all = labels.cases.iter().chain(labels.shared.iter().map(|pair| &pair[1]));
                labels.names =
                    all.filter_map(|case| Some((*case, own.names.get(case)?.clone()))).collect();
            }
            Message::Labels(split, Box::new(labels))
        };
        let mut messages = Vec::from_iter(places.into_iter().map(labels));
        report.rows = tables.map(|(_, own)| own.report).unwrap_or_default();
        messages.push(Message::Report(Box::new(report)));
        Ok(messages)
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
