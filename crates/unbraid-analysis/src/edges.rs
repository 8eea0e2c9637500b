//! Which cases the start or the end of the log may have cut.

use crate::steps::{Durations, Steps};
use crate::traces::{TraceEvent, Traces};

/// A case at an edge of the log may go on beyond it, if this share of such events are followed by a longer wait.
const STILL_WAITING: f64 = 0.01;
/// So many cases, and one in so many, may have a mistyped time far beyond an edge.
const STRAYS: (usize, usize) = (3, 200);

/// At which edges of the log a case may have been cut.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Cut {
    pub(crate) start: bool,
    pub(crate) end: bool,
}

/// That of each case. `events` are those of each activity.
pub(crate) fn cuts(traces: &Traces, steps: &Steps, events: &[u64]) -> Vec<Cut> {
    let cases = || (0..traces.count()).map(|case| traces.events(case));
    let times = |case: usize| traces.events(case).iter().filter_map(TraceEvent::micros);
    let starts = (0..traces.count()).filter_map(|case| Some(-times(case).next()?));
    let ends = (0..traces.count()).filter_map(|case| times(case).next_back());
    let edges = [latest(starts.collect()).map(|time| -time), latest(ends.collect())];
    let silences = silences(steps, events);
    let is_near = |event: &TraceEvent, side: usize| {
        let silence = silences[event.activity as usize][side];
        event.micros().zip(edges[side]).is_some_and(|(time, edge)| time.abs_diff(edge) < silence)
    };
    let cut = |events: &[TraceEvent]| Cut {
        start: is_near(&events[0], 0),
        end: is_near(&events[events.len() - 1], 1),
    };
    cases().map(cut).collect()
}

/// Without the few that come after a pause of over twice the longest among the rest.
fn latest(mut times: Vec<i64>) -> Option<i64> {
    times.sort_unstable();
    let strays = (STRAYS.0 + times.len() / STRAYS.1).min(times.len() / 4);
    let pauses = Vec::from_iter(times.array_windows().map(|[a, b]| b.abs_diff(*a)));
    let last = pauses.len() - strays;
    let longest = pauses[strays..last].iter().max().map_or(0, |pause| pause.saturating_mul(2));
    let before = (last..pauses.len()).find(|&at| pauses[at] > longest);
    times.get(before.unwrap_or(pauses.len())).copied()
}

/// For each activity, the longest wait before it and after it that is no surprise.
fn silences(steps: &Steps, events: &[u64]) -> Vec<[u64; 2]> {
    let mut around = vec![[Vec::new(), Vec::new()]; events.len()];
    for (&[from, to], step) in steps {
        around[to as usize][0].push(&step.waits);
        around[from as usize][1].push(&step.waits);
    }
    let silence = |steps: Vec<&Durations>, events: u64| {
        let all = Durations::from_iter(steps.into_iter().flat_map(Durations::all).copied());
        let longer = STILL_WAITING * events as f64 / all.all().len() as f64;
        if longer < 1.0 { all.quantile(1.0 - longer).unwrap_or(0) } else { 0 }
    };
    around.into_iter().zip(events).map(|(sides, &all)| sides.map(|it| silence(it, all))).collect()
}
