//! All the figures of one rule's cases.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::deviation::{self, Deviation};
use crate::habits::is_rare;
use crate::steps::{Durations, Steps, steps};
use crate::traces::{Case, Name, TraceBuilder, Traces, as_case_id};
use crate::variants::{Group, groups};

/// Of a longer variant, so many activities are listed.
const LISTED_STEPS: usize = 1000;
/// So many cases are drawn as examples.
const EXAMPLES: usize = 3;

/// Where the time of some cases goes, which paths they take, and which of them deviate. Every figure is of the whole log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// The cases.
    pub cases: u64,
    /// Those that deviate in any way.
    pub deviating_cases: u64,
    /// Those that are unfinished, but so near the end of the log that they may go on. They do not count as deviating.
    pub open_cases: u64,
    /// The activities, commonest first.
    pub activities: Vec<Activity>,
    /// Each two activities of which one directly follows the other. Those with the most time in all come first.
    pub waits: Vec<Wait>,
    /// Every variant, commonest first. Among equally common ones, those with the rarest step come last.
    pub variants: Vec<Variant>,
    /// Each deviating case, once for each kind of deviation that it has.
    pub deviations: Vec<Deviation>,
    /// How many cases have each number of events.
    #[serde(skip)]
    pub sizes: BTreeMap<u32, u64>,
    /// The percentiles from 0 to 100 of how long the cases with two times last, in microseconds.
    #[serde(skip)]
    pub durations: Vec<u64>,
    /// A few cases at random, of two events or more if there are any.
    #[serde(skip)]
    pub examples: Vec<Case>,
}

/// An activity, with its counts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// Its name.
    pub activity: Name,
    /// Its events. One that several cases share counts in each.
    pub events: u64,
    /// The cases that have it,
    pub cases: u64,
    /// those that start with it,
    pub starts: u64,
    /// and those that end with it.
    pub ends: u64,
    /// How many events come before its first in a case, on average.
    #[serde(skip)]
    pub position: f64,
}

/// The time from one activity to another that directly follows it. The figures are `None` if no two such events have times.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wait {
    /// The earlier activity.
    pub from_activity: Name,
    /// The later one.
    pub to_activity: Name,
    /// How often that happens.
    pub count: u64,
    /// Its part of all the time that passes within cases.
    pub share: Option<f64>,
    /// The sum of those times.
    pub total_seconds: Option<f64>,
    /// Their mean.
    pub mean_seconds: Option<f64>,
    /// Their median.
    pub median_seconds: Option<f64>,
    /// The one that nine tenths of the others lie below.
    pub p90_seconds: Option<f64>,
    /// The shortest.
    pub min_seconds: Option<f64>,
    /// The longest.
    pub max_seconds: Option<f64>,
}

/// A sequence of activities, and the cases that have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Variant {
    /// Its activities, up to the thousandth.
    pub sequence: Vec<Name>,
    /// The number of all its events.
    pub size: u64,
    /// Its cases.
    pub cases: u64,
    /// Their part of all cases.
    pub share: f64,
    /// The median of how long they last, if any has two times.
    pub median_seconds: Option<f64>,
    /// The [number](Case::number) of its first case.
    #[serde(serialize_with = "as_case_id")]
    pub example: u32,
    /// The positions of the events that follow the one before them in hardly any case.
    #[serde(skip)]
    pub rare_steps: Vec<usize>,
}

impl TraceBuilder {
    /// Works out the figures of the events that it has.
    pub fn analyze(self) -> Analysis {
        let traces = &self.finish();
        let (groups, steps) = rayon::join(|| groups(traces), || steps(traces));
        let activities = activities(traces, &groups);
        let events = Vec::from_iter(activities.iter().map(|activity| activity.events));
        let (deviations, open_cases) = deviation::find(traces, &groups, &steps, &events);
        let durations =
            Durations::from_iter((0..traces.count()).filter_map(|case| traces.duration(case)));
        let mut sizes = BTreeMap::new();
        for group in &groups {
            *sizes.entry(group.sequence.len() as u32).or_default() += group.cases.len() as u64;
        }
        Analysis {
            cases: traces.count() as u64,
            deviating_cases: deviations.iter().map(|it| it.case.number).unique().count() as u64,
            open_cases,
            activities,
            waits: waits(traces, &steps),
            variants: variants(traces, &groups, &steps),
            deviations,
            sizes,
            durations: (0..=100)
                .filter_map(|at| durations.quantile(f64::from(at) / 100.0))
                .collect(),
            examples: examples(traces),
        }
    }
}

fn activities(traces: &Traces, groups: &[Group<'_>]) -> Vec<Activity> {
    let blank = |name: &Name| Activity {
        activity: name.clone(),
        events: 0,
        cases: 0,
        starts: 0,
        ends: 0,
        position: 0.0,
    };
    let mut all = Vec::from_iter(traces.names.iter().map(blank));
    let mut last_seen = vec![usize::MAX; all.len()];
    for (number, Group { sequence, cases }) in groups.iter().enumerate() {
        let cases = cases.len() as u64;
        for (at, &code) in sequence.iter().enumerate() {
            let own = &mut all[code as usize];
            own.events += cases;
            own.starts += u64::from(at == 0) * cases;
            own.ends += u64::from(at + 1 == sequence.len()) * cases;
            if std::mem::replace(&mut last_seen[code as usize], number) != number {
                own.cases += cases;
                own.position += at as f64 * cases as f64;
            }
        }
    }
    all.iter_mut().for_each(|own| own.position /= own.cases as f64);
    all
}

fn waits(traces: &Traces, steps: &Steps) -> Vec<Wait> {
    let mut ranked =
        Vec::from_iter(steps.iter().map(|(pair, step)| (step.waits.total(), pair, step)));
    ranked.sort_by(|a, b| {
        b.0.total_cmp(&a.0).then((Reverse(a.2.count), a.1).cmp(&(Reverse(b.2.count), b.1)))
    });
    let all: f64 = ranked.iter().map(|(total, ..)| total).sum();
    let mut waits = Vec::new();
    for (total, &[from, to], step) in ranked {
        let timed = step.waits.all().len() as f64;
        let total = (timed > 0.0).then_some(total);
        let quantile = |share| step.waits.quantile(share).map(|micros| micros as f64 / 1e6);
        waits.push(Wait {
            from_activity: traces.name(from),
            to_activity: traces.name(to),
            count: step.count,
            share: total.map(|total| total / all.max(1.0)),
            total_seconds: total.map(|total| total / 1e6),
            mean_seconds: total.map(|total| total / 1e6 / timed),
            median_seconds: step.waits.median().map(|micros| micros / 1e6),
            p90_seconds: quantile(0.9),
            min_seconds: quantile(0.0),
            max_seconds: quantile(1.0),
        });
    }
    waits
}

fn variants(traces: &Traces, groups: &[Group<'_>], steps: &Steps) -> Vec<Variant> {
    let all = traces.count() as u64;
    let variant = |Group { sequence, cases }: &Group<'_>| {
        let counts = sequence.array_windows().map(|step| steps[step].count);
        let listed = (1..LISTED_STEPS).zip(counts.clone());
        let durations =
            Durations::from_iter(cases.iter().filter_map(|&case| traces.duration(case)));
        let variant = Variant {
            sequence: sequence.iter().take(LISTED_STEPS).map(|&code| traces.name(code)).collect(),
            size: sequence.len() as u64,
            cases: cases.len() as u64,
            share: cases.len() as f64 / all as f64,
            median_seconds: durations.median().map(|micros| micros / 1e6),
            example: traces.events(cases[0])[0].case,
            rare_steps: listed
                .filter(|&(_, count)| is_rare(count, all, all))
                .map(|(at, _)| at)
                .collect(),
        };
        (Reverse((variant.cases, counts.min().unwrap_or(u64::MAX))), variant)
    };
    let mut ranked: Vec<_> = groups.par_iter().map(variant).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, variant)| variant).collect()
}

fn examples(traces: &Traces) -> Vec<Case> {
    let lot = |&case: &usize| {
        let events = traces.events(case);
        (events.len() == 1, xxh3_64(&events[0].case.to_le_bytes()))
    };
    let drawn = (0..traces.count()).map(|case| (lot(&case), case)).k_smallest(EXAMPLES);
    drawn.map(|(_, case)| case).sorted().map(|case| traces.case(case, 0)).collect()
}
