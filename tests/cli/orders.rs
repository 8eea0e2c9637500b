//! A small log of orders, which tests write in many forms, and the traces that must come of it.

use chrono::{DateTime, NaiveDateTime};

use crate::scratch::Scratch;

pub(crate) const STEPS: [&str; 4] = ["created", "approved", "shipped", "paid"];
pub(crate) const ORDERS: usize = 30;
/// 4 March 2024, 08:00.
pub(crate) const START: i64 = 1_709_539_200;

/// Each trace as its activities, each with its time in seconds.
pub(crate) type Traces = Vec<Vec<(String, Option<i64>)>>;

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub(crate) order: usize,
    pub(crate) step: &'static str,
    pub(crate) time: i64,
}

impl Event {
    pub(crate) fn id(&self) -> String {
        format!("SO-{}", 4_500_100 + 7 * self.order)
    }

    pub(crate) fn at(&self, pattern: &str) -> String {
        utc(self.time).format(pattern).to_string()
    }

    pub(crate) fn cells(&self) -> [String; 3] {
        [self.id(), self.step.to_owned(), self.at("%F %T")]
    }
}

pub(crate) fn utc(seconds: i64) -> NaiveDateTime {
    DateTime::from_timestamp(seconds, 0).unwrap().naive_utc()
}

/// In the order of time, over two weeks from `start`. Orders overlap.
pub(crate) fn events_from(start: i64) -> Vec<Event> {
    let of_order = |order: usize| {
        let event = move |(turn, step): (i64, _)| {
            let pause = 9_000 + 2_347 * (order as i64 % 7);
            Event { order, step, time: start + 40_003 * order as i64 + turn * pause }
        };
        (0..).zip(STEPS).map(event)
    };
    let mut events: Vec<_> = (0..ORDERS).flat_map(of_order).collect();
    events.sort_by_key(|event| event.time);
    events
}

pub(crate) fn events() -> Vec<Event> {
    events_from(START)
}

/// A line for each event, below `head`.
pub(crate) fn lines(head: &str, events: &[Event], line: impl Fn(&Event) -> String) -> String {
    events.iter().fold(head.to_owned(), |text, event| text + &line(event) + "\n")
}

/// The events of each order, as they are listed.
pub(crate) fn expected(events: &[Event]) -> Traces {
    let of_order = |order| {
        let own = events.iter().filter(|event| event.order == order);
        own.map(|event| (event.step.to_owned(), Some(event.time))).collect()
    };
    let mut traces: Traces = (0..ORDERS).map(of_order).collect();
    traces.retain(|trace| !trace.is_empty());
    traces.sort();
    traces
}

/// The traces that `label` writes, and what it says.
pub(crate) fn traces(scratch: &Scratch, arguments: &str) -> (Traces, String) {
    let said = scratch.ok(&format!("label {arguments} --out out.xes")).stderr;
    let value = |event: &str, key: &str| {
        let (_, rest) = event.split_once(&format!("key=\"{key}\" value=\""))?;
        Some(rest.split_once('"')?.0.to_owned())
    };
    let event = |event: &str| {
        let time = value(event, "time:timestamp")
            .and_then(|time| DateTime::parse_from_rfc3339(&time).ok());
        (value(event, "concept:name").unwrap_or_default(), time.map(|time| time.timestamp()))
    };
    let xes = scratch.read("out.xes");
    let mut traces: Traces = xes
        .split("<trace>")
        .skip(1)
        .map(|trace| trace.split("<event>").skip(1).map(event).collect())
        .collect();
    traces.sort();
    (traces, said)
}

/// Labels one file with no flags, holds it to the traces of [`events`], and returns what was said.
#[track_caller]
pub(crate) fn assert_right(name: &str, text: &str) -> String {
    let (found, said) = traces(&Scratch::with(&[(name, text)]), name);
    assert_eq!(found, expected(&events()), "{text:.400}\n{said}");
    said
}
