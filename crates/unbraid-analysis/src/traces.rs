//! The events of each case, in order.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat};
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Serialize, Serializer};
use unbraid_common::time::Time;

/// Of a longer case, a [`Case`] has so many events.
const LISTED_EVENTS: usize = 60;
/// It sorts after every time.
const NO_TIME: i64 = i64::MAX;

/// That of an activity. It is empty for the events that have none.
pub type Name = Arc<str>;

/// An event in one case. These sort as the events of XES do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TraceEvent {
    pub(crate) case: u32,
    micros: i64,
    nanos: u16,
    rank: u32,
    number: u32,
    pub(crate) activity: u32,
}

impl TraceEvent {
    /// `case` is the number of the first event of its case, and `rank` orders events that have one time.
    pub fn new(case: u32, number: u32, time: Option<Time>, rank: u32) -> Self {
        let micros = time.map_or(NO_TIME, |time| time.timestamp_micros());
        let nanos = time.map_or(0, |time| (time.timestamp_subsec_nanos() % 1000) as u16);
        Self { case, micros, nanos, rank, number, activity: 0 }
    }

    pub(crate) fn micros(&self) -> Option<i64> {
        (self.micros != NO_TIME).then_some(self.micros)
    }

    /// The microseconds until a `later` one, if both have a time.
    pub(crate) fn until(&self, later: &Self) -> Option<u64> {
        Some(later.micros()?.abs_diff(self.micros()?))
    }
}

/// Takes the events of a log, in any order.
#[derive(Debug, Default)]
pub struct TraceBuilder {
    events: Vec<TraceEvent>,
    codes: HashMap<Name, u32>,
}

impl TraceBuilder {
    /// Adds an event.
    pub fn push(&mut self, event: TraceEvent, activity: &str) {
        let activity = self.code(activity);
        self.events.push(TraceEvent { activity, ..event });
    }

    /// Adds the events of another.
    pub fn append(&mut self, other: Self) {
        let mut codes = vec![0; other.codes.len()];
        other.codes.iter().for_each(|(name, &code)| codes[code as usize] = self.code(name));
        let recoded =
            |event: TraceEvent| TraceEvent { activity: codes[event.activity as usize], ..event };
        self.events.extend(other.events.into_iter().map(recoded));
    }

    fn code(&mut self, activity: &str) -> u32 {
        self.codes.get(activity).copied().unwrap_or_else(|| {
            let code = self.codes.len() as u32;
            self.codes.insert(activity.into(), code);
            code
        })
    }

    pub(crate) fn finish(self) -> Traces {
        let Self { mut events, codes } = self;
        let mut counts = vec![0u64; codes.len()];
        events.iter().for_each(|event| counts[event.activity as usize] += 1);
        let ranked =
            codes.into_iter().map(|(name, code)| (Reverse(counts[code as usize]), name, code));
        let (mut names, mut ranks) = (Vec::new(), vec![0; counts.len()]);
        for (_, name, code) in ranked.sorted() {
            ranks[code as usize] = names.len() as u32;
            names.push(name);
        }
        events.iter_mut().for_each(|event| event.activity = ranks[event.activity as usize]);
        events.par_sort_unstable();

        let mut end = 0;
        let cases = events.chunk_by(|a, b| a.case == b.case).map(|case| {
            end += case.len();
            end - case.len()..end
        });
        Traces {
            cases: cases.collect(),
            codes: events.iter().map(|event| event.activity).collect(),
            events,
            names,
        }
    }
}

/// A case goes by its position here, and an activity by its code: 0 for the commonest, and so on.
pub(crate) struct Traces {
    events: Vec<TraceEvent>,
    /// The activity of each event.
    codes: Vec<u32>,
    cases: Vec<Range<usize>>,
    pub(crate) names: Vec<Name>,
}

impl Traces {
    /// The number of cases.
    pub(crate) fn count(&self) -> usize {
        self.cases.len()
    }

    /// They are at least one.
    pub(crate) fn events(&self, case: usize) -> &[TraceEvent] {
        &self.events[self.cases[case].clone()]
    }

    pub(crate) fn sequence(&self, case: usize) -> &[u32] {
        &self.codes[self.cases[case].clone()]
    }

    pub(crate) fn name(&self, activity: u32) -> Name {
        Arc::clone(&self.names[activity as usize])
    }

    /// In microseconds, if two of its events have a time.
    pub(crate) fn duration(&self, case: usize) -> Option<u64> {
        let mut timed = self.events(case).iter().filter(|event| event.micros().is_some());
        timed.next()?.until(timed.next_back()?)
    }

    /// The finest unit in which the log's times differ, in microseconds.
    pub(crate) fn resolution(&self) -> u64 {
        let units = [86_400_000_000, 60_000_000, 1_000_000, 1_000];
        let times = || self.events.iter().filter_map(TraceEvent::micros);
        // Dates in a zone with summer time are whole hours, and are taken for minutes.
        units.into_iter().find(|unit| times().all(|time| time % unit == 0)).unwrap_or(1) as u64
    }

    /// With the events around the one at `focus`.
    pub(crate) fn case(&self, case: usize, focus: usize) -> Case {
        let all = self.events(case);
        let start =
            focus.saturating_sub(LISTED_EVENTS / 2).min(all.len().saturating_sub(LISTED_EVENTS));
        let event = |event: &TraceEvent| CaseEvent {
            event: event.number,
            activity: self.name(event.activity),
            micros: event.micros(),
        };
        Case {
            number: all[0].case,
            size: all.len() as u64,
            duration_seconds: self.duration(case).map(|micros| micros as f64 / 1e6),
            offset: start,
            events: all[start..].iter().take(LISTED_EVENTS).map(event).collect(),
        }
    }
}

/// One case.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Case {
    /// The number of its first event in the input. See [`case_id`].
    #[serde(rename = "case_id", serialize_with = "as_case_id")]
    pub number: u32,
    /// The number of all its events.
    pub size: u64,
    /// From its first time to its last, if it has two.
    pub duration_seconds: Option<f64>,
    /// How many of its events come before those that are listed.
    pub offset: usize,
    /// Its events in order, or 60 of them if it has more.
    pub events: Vec<CaseEvent>,
}

/// One event of a [`Case`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CaseEvent {
    /// Its number among the events that are kept, from 0. In related tables it is that of its row.
    pub event: u32,
    /// Its activity.
    pub activity: Name,
    /// Its time, in microseconds since 1970.
    #[serde(rename = "time", serialize_with = "as_time")]
    pub micros: Option<i64>,
}

/// What labelling calls the case that has this number.
pub fn case_id(number: u32) -> String {
    format!("case-{number}")
}

pub(crate) fn as_case_id<S: Serializer>(number: &u32, out: S) -> Result<S::Ok, S::Error> {
    case_id(*number).serialize(out)
}

fn as_time<S: Serializer>(micros: &Option<i64>, out: S) -> Result<S::Ok, S::Error> {
    let time = micros.and_then(DateTime::from_timestamp_micros);
    time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)).serialize(out)
}
