//! What the task that makes cases sends on.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{LinkingValue, NO_CASE, Sizes, TimeTally, suffix};
use unbraid_discover::Placeholder;
use unbraid_state::Update;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Census, RowReport};

/// What the later operators of the job, and then the driver, are told.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// The labels of one split. Only these have a first byte of 0, and then the number of the split.
    Labels(u32, Box<Labels>),
    Report(Box<Report>),
    /// A part of the labelled log has been written. Its place is its split, and its number in that.
    Part {
        place: (u32, u32),
        /// The folders of its partition, each with a slash at its end.
        partition: String,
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
    /// Set unless cases go by their numbers.
    pub(crate) names: Option<Names>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Names {
    /// Those of its cases.
    pub(super) cases: Texts,
    /// As [`Continued::attached_ids`](unbraid_state::Continued::attached_ids).
    pub(super) attached: Texts,
    /// That of its file, for a [`mark`].
    pub(super) salt: u64,
}

/// Texts by their numbers, in one allocation.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Texts {
    places: HashMap<u32, Range<usize>>,
    all: String,
}

impl Texts {
    /// Those among `all` that have one of the `numbers`.
    pub(super) fn some_of(all: &HashMap<u32, String>, numbers: impl Iterator<Item = u32>) -> Self {
        let mut some = Self::default();
        for number in numbers.take_while(|_| !all.is_empty()).filter(|&number| number != NO_CASE) {
            if let Entry::Vacant(place) = some.places.entry(number)
                && let Some(text) = all.get(&number)
            {
                place.insert(some.all.len()..some.all.len() + text.len());
                some.all.push_str(text);
            }
        }
        some
    }

    pub(super) fn get(&self, number: u32) -> Option<&str> {
        self.all.get(self.places.get(&number)?.clone())
    }
}

impl Labels {
    /// With nothing but the case of each event.
    pub(crate) fn new(place: SplitPlace, cases: Vec<u32>) -> Self {
        let (ranks, shared, times, is_of_case, names) = Default::default();
        Self { place, cases, ranks, shared, times, is_of_case, names }
    }

    /// Writes the id of a case. An event with none stands for one of its own.
    pub(super) fn write_id(&self, case: u32, text: &mut String) {
        let Some(Names { cases, salt, .. }) = &self.names else {
            return text.extend(["case-", itoa::Buffer::new().format(case)]);
        };
        match cases.get(case) {
            Some(name) => text.push_str(name),
            None => text.extend(["no-case", &suffix(mark(*salt, case - self.place.file.start))]),
        }
    }

    /// The cases that share an event.
    pub(super) fn shared_by(&self, event: u32) -> impl Iterator<Item = u32> {
        within(&self.shared, &(event..event + 1)).iter().map(|pair| pair[1])
    }
}

/// Those of the ascending `pairs` that start with one of these events.
pub(super) fn within<'a>(pairs: &'a [[u32; 2]], events: &Range<u32>) -> &'a [[u32; 2]] {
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
    /// Its name, unless cases go by their numbers.
    pub(crate) largest: Option<String>,
    pub(crate) placeholders: Vec<Placeholder>,
    /// The events that several cases share.
    pub(crate) shared: u64,
    pub(crate) rows: RowReport,
    /// What the run adds to a state.
    pub(crate) update: Option<Update>,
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

/// Tells an event from all others by the `salt` of its file and its `row` there, whatever other files there are.
pub(super) fn mark(salt: u64, row: u32) -> u64 {
    xxh3_64_with_seed(&row.to_le_bytes(), salt)
}
