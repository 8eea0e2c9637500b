//! What the cases of a view are like. Every count is of the whole log.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use prefetch_index::prefetch_index;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbraid_core::AttributeId;
use unbraid_core::bits::AHEAD;
use unbraid_core::cases::{Cases, NO_CASE, NO_TIME};

use crate::activity::Activities;
use crate::dataset::Dataset;
use crate::form::Form;
use crate::random::lot;
use crate::survey::Traits;

/// So many variants are listed, each with so many steps,
const VARIANTS: usize = 8;
const STEPS: usize = 40;
/// and so many cases are shown, each with so many events and columns.
const EXAMPLES: usize = 3;
const EXAMPLE_EVENTS: usize = 15;
const EXAMPLE_COLUMNS: usize = 6;
/// A map has the commonest activities, and takes the others as one.
const MAPPED: usize = 16;
/// A text is cut after so many characters.
const TEXT: usize = 120;

/// A sequence of activities, and the cases that have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variant {
    /// Its first activities, with an empty text for an event that has none.
    pub activities: Vec<String>,
    /// All its events.
    pub events: u64,
    /// Its cases.
    pub cases: u64,
}

/// What only a report shows of a view.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Detail {
    /// How many cases have each number of events.
    pub sizes: BTreeMap<u32, u64>,
    /// The percentiles from 0 to 100 of how long the cases with two times last, in microseconds.
    pub durations: Vec<u64>,
    /// The commonest activities, each with its events.
    pub activities: Vec<(String, u64)>,
    /// The nodes that occur, in the order in which cases tend to reach them.
    pub nodes: Vec<Node>,
    /// The activities that are not among the commonest.
    pub other_activities: u64,
    /// How often one [`Node`] directly follows another.
    pub follows: Vec<(Node, Node, u64)>,
    /// The columns that the examples show: the rule's, and then those with the most values.
    #[doc(hidden)]
    pub columns: Vec<AttributeId>,
    /// A few cases.
    pub examples: Vec<ExampleCase>,
}

/// A node of a process map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Node {
    /// Before the first event.
    Start,
    /// One of [`Detail::activities`].
    Activity(usize),
    /// Any other.
    Other,
    /// After the last event.
    End,
}

/// One case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExampleCase {
    /// Its first event in the input.
    pub case: u32,
    /// All its events.
    pub size: u64,
    /// The first of them.
    pub events: Vec<ExampleEvent>,
}

/// One event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExampleEvent {
    /// Its number.
    pub event: u32,
    /// Its time.
    pub micros: Option<i64>,
    /// Its activity.
    pub activity: String,
    /// Its text in each of [`Detail::columns`].
    pub cells: Vec<String>,
}

/// The activities of a log, with their names.
pub(crate) struct Describer<'a> {
    dataset: &'a Dataset<'a>,
    activities: Option<&'a Activities>,
    names: Vec<String>,
}

/// The events of a view, case by case and in order.
pub(crate) struct Traces {
    events: Vec<u32>,
    codes: Vec<u32>,
    /// Each case, with where its events start and end.
    cases: Vec<(u32, usize, usize)>,
}

fn cut(text: &str) -> String {
    let more = text.chars().nth(TEXT).map(|_| '…');
    text.chars().take(TEXT).chain(more).collect()
}

impl<'a> Describer<'a> {
    pub(crate) fn new(dataset: &'a Dataset<'a>, activities: Option<&'a Activities>) -> Self {
        let values = activities.map_or(&[][..], |activities| &activities.values);
        let texts = dataset.events.texts(values.iter().copied());
        let names =
            [String::new()].into_iter().chain(values.iter().map(|value| cut(&texts[value])));
        Self { dataset, activities, names: names.collect() }
    }

    pub(crate) fn traces(&self, cases: &Cases) -> Traces {
        let (mut next, mut spans, mut end) = (cases.size_by_first_event(), Vec::new(), 0);
        for (case, size) in (0..).zip(&mut next).filter(|numbered| *numbered.1 > 0) {
            let start = end;
            end += std::mem::replace(size, start);
            spans.push((case, start as usize, end as usize));
        }
        let mut events = vec![0; end as usize];
        let (timeline, case_of) =
            (&self.dataset.timeline, |&event: &u32| cases.0[event as usize] as usize);
        for (at, &event) in timeline.iter().enumerate() {
            // Each step reads a case, then its next place, and then writes there.
            if let Some(&[soon, .., later]) = timeline.get(at + AHEAD..=at + 2 * AHEAD) {
                prefetch_index(&next, case_of(&later));
                next.get(case_of(&soon)).inspect(|&&place| prefetch_index(&events, place as usize));
            }
            let case = cases.0[event as usize];
            if case != NO_CASE {
                events[next[case as usize] as usize] = event;
                next[case as usize] += 1;
            }
        }
        let codes = self.activities.map(|activities| &activities.codes);
        let code = |&event: &u32| codes.map_or(0, |codes| codes[event as usize]);
        Traces {
            codes: events.par_iter().with_min_len(1 << 16).map(code).collect(),
            events,
            cases: spans,
        }
    }

    pub(crate) fn has_activities(&self) -> bool {
        self.activities.is_some()
    }

    /// The commonest variants, and the number of all.
    pub(crate) fn variants(&self, traces: &Traces) -> (Vec<Variant>, u64) {
        let mut counts = HashMap::<&[u32], u64>::default();
        for &(_, start, end) in &traces.cases {
            *counts.entry(&traces.codes[start..end]).or_default() += 1;
        }
        let all = counts.len();
        let mut counts: Vec<_> = counts.into_iter().map(|(codes, n)| (Reverse(n), codes)).collect();
        if all > VARIANTS {
            counts.select_nth_unstable(VARIANTS);
            counts.truncate(VARIANTS);
        }
        counts.sort_unstable();
        let variant = |(Reverse(cases), codes): (_, &[u32])| Variant {
            activities: codes
                .iter()
                .take(STEPS)
                .map(|&code| self.names[code as usize].clone())
                .collect(),
            events: codes.len() as u64,
            cases,
        };
        (counts.into_iter().map(variant).collect(), all as u64)
    }

    /// `columns` are those of the rule.
    pub(crate) fn detail(&self, traces: &Traces, columns: &[AttributeId]) -> Detail {
        let is_other = |(id, it): &(&AttributeId, &Traits)| {
            !columns.contains(id)
                && !it.hint.is_clock
                && self.activities.is_none_or(|activities| activities.attribute != **id)
        };
        let mut others: Vec<_> = self.dataset.columns.iter().filter(is_other).collect();
        others.sort_by_key(|(_, it)| (it.form == Form::Prose, Reverse(it.distinct)));
        let others = others
            .into_iter()
            .map(|column| *column.0)
            .take(EXAMPLE_COLUMNS.saturating_sub(columns.len()));
        let columns: Vec<_> = columns.iter().copied().chain(others).collect();
        let mut detail =
            Detail { examples: self.examples(traces, &columns), columns, ..Detail::default() };
        let mut durations = Vec::new();
        for &(_, start, end) in &traces.cases {
            *detail.sizes.entry((end - start) as u32).or_default() += 1;
            let mut times = traces.events[start..end].iter().filter_map(|&event| self.time(event));
            durations.extend(times.next().zip(times.next_back()).map(|(a, b)| b.abs_diff(a)));
        }
        durations.sort_unstable();
        if let Some(last) = durations.len().checked_sub(1) {
            detail.durations = (0..=100).map(|at| durations[last * at / 100]).collect();
        }
        if self.has_activities() {
            self.map(traces, &mut detail);
        }
        detail
    }

    fn time(&self, event: u32) -> Option<i64> {
        self.dataset.events.micros().get(event as usize).copied().filter(|&time| time != NO_TIME)
    }

    fn map(&self, traces: &Traces, detail: &mut Detail) {
        let mut counts: Vec<_> = (0..self.names.len()).map(|code| (Reverse(0), code)).collect();
        traces.codes.iter().for_each(|&code| counts[code as usize].0.0 += 1);
        counts.retain(|count| count.0.0 > 0);
        counts.sort_unstable();
        let mut nodes = vec![Node::Other; self.names.len()];
        for (at, &(Reverse(events), code)) in counts.iter().take(MAPPED).enumerate() {
            nodes[code] = Node::Activity(at);
            detail.activities.push((self.names[code].clone(), events));
        }
        detail.other_activities = counts.len().saturating_sub(MAPPED) as u64;

        let mut follows = HashMap::<_, u64>::default();
        // For each node: the last case that reached it, how many did, and at which steps together.
        let mut reached = HashMap::<_, (u32, f64, f64)>::default();
        for &(case, start, end) in &traces.cases {
            let steps = traces.codes[start..end].iter().map(|&code| nodes[code as usize]);
            for (step, node) in steps.clone().enumerate() {
                let (last, cases, sum) = reached.entry(node).or_insert((NO_CASE, 0.0, 0.0));
                if std::mem::replace(last, case) != case {
                    (*cases, *sum) = (*cases + 1.0, *sum + step as f64);
                }
            }
            steps.chain([Node::End]).fold(Node::Start, |before, node| {
                *follows.entry((before, node)).or_default() += 1;
                node
            });
        }
        detail.follows = follows.into_iter().map(|((from, to), n)| (from, to, n)).collect();
        detail.follows.sort_unstable();
        let mut reached: Vec<_> =
            reached.into_iter().map(|(node, it)| (it.2 / it.1, node)).collect();
        reached.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let between = reached.into_iter().map(|step| step.1);
        detail.nodes = [Node::Start].into_iter().chain(between).chain([Node::End]).collect();
    }

    /// Cases drawn by lot, of two events or more if there are any.
    fn examples(&self, traces: &Traces, columns: &[AttributeId]) -> Vec<ExampleCase> {
        let mut cases = traces.cases.clone();
        if cases.len() > EXAMPLES {
            cases.select_nth_unstable_by_key(EXAMPLES, |case| (case.2 - case.1 == 1, lot(case.0)));
            cases.truncate(EXAMPLES);
        }
        cases.sort_unstable();
        let shown = |&(_, start, end): &(u32, usize, usize)| start..end.min(start + EXAMPLE_EVENTS);
        let values =
            |at: usize, id| self.dataset.events.track(id).of(traces.events[at]).iter().take(TEXT);
        let all = cases.iter().flat_map(shown);
        let all = all.flat_map(|at| columns.iter().flat_map(move |&id| values(at, id)));
        let texts = self.dataset.events.texts(all.copied());

        let cell =
            |at, id| values(at, id).map(|value| &*texts[value]).collect::<Vec<_>>().join(", ");
        let event = |at: usize| ExampleEvent {
            event: traces.events[at],
            micros: self.time(traces.events[at]),
            activity: self.names[traces.codes[at] as usize].clone(),
            cells: columns.iter().map(|&id| cut(&cell(at, id))).collect(),
        };
        let example = |case: &(u32, usize, usize)| ExampleCase {
            case: case.0,
            size: (case.2 - case.1) as u64,
            events: shown(case).map(event).collect(),
        };
        cases.iter().map(example).collect()
    }
}
