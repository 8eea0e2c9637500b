//! The commonest sequence of activities among the cases of a view.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use prefetch_index::prefetch_index;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbraid_core::bits::AHEAD;
use unbraid_core::cases::{Cases, NO_CASE};

use crate::activity::Activities;
use crate::dataset::Dataset;

/// So many of its steps are listed,
const STEPS: usize = 40;
/// and a name is cut after so many characters.
const TEXT: usize = 120;

/// A sequence of activities, and the cases of the whole log that have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commonest {
    /// Its first activities, with an empty text for an event that has none.
    pub activities: Vec<String>,
    /// All its events.
    pub events: u64,
    /// Its cases.
    pub cases: u64,
}

/// The activities of a log, with their names.
pub(crate) struct Describer<'a> {
    dataset: &'a Dataset<'a>,
    activities: &'a Activities,
    names: Vec<String>,
}

fn cut(text: &str) -> String {
    let more = text.chars().nth(TEXT).map(|_| '…');
    text.chars().take(TEXT).chain(more).collect()
}

impl<'a> Describer<'a> {
    pub(crate) fn new(dataset: &'a Dataset<'a>, activities: &'a Activities) -> Self {
        let texts = dataset.events.texts(activities.values.iter().copied());
        let names = activities.values.iter().map(|value| cut(&texts[value]));
        Self { dataset, activities, names: [String::new()].into_iter().chain(names).collect() }
    }

    /// `None` if there is no case.
    pub(crate) fn commonest(&self, cases: &Cases) -> Option<Commonest> {
        let (events, spans) = self.traces(cases);
        let code = |&event: &u32| self.activities.codes[event as usize];
        let codes: Vec<_> = events.par_iter().with_min_len(1 << 16).map(code).collect();
        let mut counts = HashMap::<&[u32], u64>::default();
        spans.into_iter().for_each(|span| *counts.entry(&codes[span]).or_default() += 1);
        let (Reverse(cases), codes) =
            counts.into_iter().map(|(codes, n)| (Reverse(n), codes)).min()?;
        let names = codes.iter().take(STEPS).map(|&code| self.names[code as usize].clone());
        Some(Commonest { activities: names.collect(), events: codes.len() as u64, cases })
    }

    /// The events case by case and in order, and where each case starts and ends among those.
    fn traces(&self, cases: &Cases) -> (Vec<u32>, Vec<Range<usize>>) {
        let (mut next, mut spans, mut end) = (cases.size_by_first_event(), Vec::new(), 0);
        for size in next.iter_mut().filter(|size| **size > 0) {
            let start = end;
            end += std::mem::replace(size, start);
            spans.push(start as usize..end as usize);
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
        (events, spans)
    }
}
