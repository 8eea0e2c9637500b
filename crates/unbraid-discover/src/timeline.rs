//! The order in which the events of a log happened.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;
use unbraid_core::cases::{Events, NO_TIME};

use crate::SearchSpec;
use crate::draw::SCREEN;

/// The time by which the rows are ordered that stand above the first with one.
pub(crate) const BEFORE_ALL: i64 = i64::MIN;

/// Each time, or else that of the row before. The row above them all has the `last`.
pub(crate) fn filled(micros: &[i64], last: i64) -> impl Iterator<Item = i64> {
    micros.iter().scan(last, |last, &time| {
        *last = if time == NO_TIME { *last } else { time };
        Some(*last)
    })
}

/// The same for a whole log. Rows above the first that has a time take that one.
pub(crate) fn moments(micros: &[i64]) -> Cow<'_, [i64]> {
    match micros.iter().find(|&&time| time != NO_TIME) {
        None => Cow::default(),
        Some(_) if !micros.contains(&NO_TIME) => micros.into(),
        Some(&first) => filled(micros, first).collect(),
    }
}

/// For some `events`, their order where they have one time. It follows from the [`files`](SearchSpec::files).
pub(crate) fn ties(files: &[(Range<u32>, bool)], events: Range<u32>) -> Vec<u32> {
    let (mut ties, mut rank) = (Vec::from_iter(events.clone()), 0);
    for (file, is_reversed) in files {
        for event in file.start.max(events.start)..file.end.min(events.end) {
            let within = if *is_reversed { file.end - 1 - event } else { event - file.start };
            ties[(event - events.start) as usize] = rank + within;
        }
        rank += file.end - file.start;
    }
    ties
}

/// The events at the multiples of this place are spread over a log of so many.
pub(crate) fn stride(events: usize) -> usize {
    events.div_ceil(SCREEN).max(1)
}

/// The events in the order of time, then of `order`, then of their [`ties`]. One with no time takes that of the row before. It
/// tells whether that order is more than the input's.
pub(crate) fn timeline(events: &Events, spec: &SearchSpec) -> (Vec<u32>, bool) {
    let (count, micros, order) = (events.count() as u32, events.micros(), spec.order);
    let ties = match order {
        Some(order) => events.ranks(order),
        None if micros.is_empty() => return ((0..count).collect(), false),
        None => ties(&spec.files, 0..count),
    };
    let (timeline, is_timed) = by_time(micros, ties);
    (timeline, is_timed || order.is_some())
}

/// The same for events that all have a time, with ties in the order of the input.
pub(crate) fn of_times(micros: &[i64]) -> (Vec<u32>, bool) {
    by_seconds(micros).unwrap_or_else(|| by_time(micros, Vec::from_iter(0..micros.len() as u32)))
}

/// The events by their times and then their `ties`, and whether the times differ.
fn by_time(micros: &[i64], ties: Vec<u32>) -> (Vec<u32>, bool) {
    let times = filled(micros, BEFORE_ALL).chain(std::iter::repeat(BEFORE_ALL));
    let mut keys = Vec::with_capacity(ties.len());
    keys.extend(times.zip(ties).zip(0..).map(|((time, tie), event)| (time, tie, event)));
    keys.par_sort_unstable();
    let is_ordered = keys.first().map(|key| key.0) != keys.last().map(|key| key.0);
    (keys.into_iter().map(|(.., event)| event).collect(), is_ordered)
}

/// The same in half the memory, for ties in the order of the input. `None` unless the times are whole seconds apart.
fn by_seconds(micros: &[i64]) -> Option<(Vec<u32>, bool)> {
    const SECOND: u64 = 1_000_000;
    let first = *micros.par_iter().min()?;
    let since = |time: &i64| time.abs_diff(first);
    micros
        .par_iter()
        .map(since)
        .all(|micros| micros % SECOND == 0 && micros / SECOND <= u32::MAX.into())
        .then_some(())?;
    let key = |(event, time)| (since(time) / SECOND) << 32 | event as u64;
    let mut keys: Vec<_> = micros.par_iter().enumerate().map(key).collect();
    keys.par_sort_unstable();
    Some((keys.par_iter().map(|&key| key as u32).collect(), keys.last()? >> 32 > 0))
}
