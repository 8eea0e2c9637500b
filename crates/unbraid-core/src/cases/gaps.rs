//! Splits cases at long pauses.

use std::time::Duration;

use super::{Cases, NO_CASE, NO_TIME};

/// An event with no time stays with the event of its case that comes before it in the input or,
/// if there is none, with the earliest one.
pub(super) fn split(Cases(cases): &mut Cases, micros: &[i64], max_gap: Duration) {
    let mut last_time = vec![i64::MIN; cases.len()];
    let mut timeline = Vec::with_capacity(cases.len());
    for (event, (&case, &time)) in (0u32..).zip(cases.iter().zip(micros)) {
        if case != NO_CASE {
            let last = &mut last_time[case as usize];
            *last = if time == NO_TIME { *last } else { time };
            timeline.push((case, *last, event));
        }
    }
    timeline.sort_unstable();
    let close = |a: i64, b: i64| a == i64::MIN || u128::from(b.abs_diff(a)) <= max_gap.as_micros();
    for burst in timeline.chunk_by(|a, b| a.0 == b.0 && close(a.1, b.1)) {
        let first = burst.iter().map(|&(.., event)| event).fold(NO_CASE, u32::min);
        burst.iter().for_each(|&(.., event)| cases[event as usize] = first);
    }
}
