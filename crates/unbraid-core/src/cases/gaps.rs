//! Splits cases at long pauses.

use std::time::Duration;

use super::{Cases, NO_CASE, NO_TIME};

/// An event, with its case and its time.
#[derive(Clone, Copy, Debug)]
pub struct TimedEvent {
    /// Any number that the events of a case share.
    pub case: u32,
    /// Its own number.
    pub event: u32,
    /// Its time, or [`NO_TIME`].
    pub micros: i64,
}

/// Cuts whole cases, whose `events` come in any order, wherever more than `max_gap` passes. Each piece comes with its first event.
///
/// An event with no time stays with the event of its case that comes before it in the input or,
/// if there is none, with the earliest one.
pub fn bursts(
    events: &mut [TimedEvent],
    max_gap: Duration,
) -> impl Iterator<Item = (u32, &[TimedEvent])> + Clone {
    events.sort_unstable_by_key(|it| (it.case, it.event));
    for case in events.chunk_by_mut(|a, b| a.case == b.case) {
        let mut last = i64::MIN;
        for TimedEvent { micros, .. } in &mut *case {
            last = if *micros == NO_TIME { last } else { *micros };
            *micros = last;
        }
        case.sort_unstable_by_key(|it| it.micros);
    }
    let close =
        move |a: i64, b: i64| a == i64::MIN || u128::from(b.abs_diff(a)) <= max_gap.as_micros();
    let bursts = events.chunk_by(move |a, b| a.case == b.case && close(a.micros, b.micros));
    bursts.map(|burst| (burst.iter().map(|it| it.event).fold(NO_CASE, u32::min), burst))
}

pub(super) fn split(Cases(cases): &mut Cases, micros: &[i64], max_gap: Duration) {
    let all = (0..).zip(cases.iter().zip(micros));
    let all = all.map(|(event, (&case, &micros))| TimedEvent { case, event, micros });
    let mut events = Vec::with_capacity(cases.len());
    events.extend(all.filter(|it| it.case != NO_CASE));
    for (first, burst) in bursts(&mut events, max_gap) {
        burst.iter().for_each(|it| cases[it.event as usize] = first);
    }
}
