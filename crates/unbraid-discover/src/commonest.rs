//! The commonest sequence of activities among the cases of a view.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use prefetch_index::prefetch_index;
use serde::{Deserialize, Serialize};
use unbraid_core::bits::AHEAD;
use unbraid_core::cases::{Cases, NO_CASE, first_events};

use crate::activity::Activities;
use crate::dataset::Dataset;

/// So many of its steps are listed,
pub(crate) const STEPS: usize = 40;
/// and a name is cut after so many characters.
const TEXT: usize = 120;
/// Two cases of one size have the same sequence if so many steps from their start are the same.
pub(crate) const COMPARED: usize = 100_000;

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

impl Commonest {
    /// So many `cases` have a sequence of so many `events`, which starts with these `activities`.
    pub(crate) fn new<'a>(
        activities: impl Iterator<Item = &'a str>,
        events: u64,
        cases: u64,
    ) -> Self {
        let cut = |text: &str| {
            text.chars().take(TEXT).chain(text.chars().nth(TEXT).map(|_| '…')).collect()
        };
        Self { activities: activities.take(STEPS).map(cut).collect(), events, cases }
    }
}

/// The activities of a whole log.
pub(crate) struct Describer<'a> {
    dataset: &'a Dataset<'a>,
    activities: &'a Activities,
}

impl<'a> Describer<'a> {
    pub(crate) fn new(dataset: &'a Dataset<'a>, activities: &'a Activities) -> Self {
        Self { dataset, activities }
    }

    /// Of sequences that are as common, it is that of the first case. `None` if there is no case. `sizes` has that of each case at
    /// its first event.
    pub(crate) fn commonest(&self, cases: &Cases, sizes: Vec<u32>) -> Option<Commonest> {
        let (codes, spans) = self.traces(cases, sizes);
        let mut counts = HashMap::default();
        for span in spans {
            let sequence = (span.len(), &codes[span.start..][..span.len().min(COMPARED)]);
            counts.entry(sequence).or_insert((0, Reverse(span.start))).0 += 1;
        }
        let ((events, codes), (cases, _)) = counts.into_iter().max_by_key(|counted| counted.1)?;
        let value = |&code: &u32| Some(self.activities.values[code.checked_sub(1)? as usize]);
        let texts = self.dataset.events.texts(codes.iter().take(STEPS).filter_map(value));
        let names = codes.iter().map(|code| value(code).map_or("", |value| &texts[&value]));
        Some(Commonest::new(names, events as u64, cases))
    }

    /// The codes of the activities case by case and in order, and where each case starts and ends among those.
    fn traces(&self, cases: &Cases, mut next: Vec<u32>) -> (Vec<u32>, Vec<Range<usize>>) {
        let (mut spans, mut end) = (Vec::new(), 0);
        for first in Vec::from_iter(first_events(&next, 1)) {
            let start = end;
            end += std::mem::replace(&mut next[first], start);
            spans.push(start as usize..end as usize);
        }
        let mut codes = vec![0; end as usize];
        let (timeline, case_of) =
            (&self.dataset.timeline, |&event: &u32| cases.0[event as usize] as usize);
        for (at, &event) in timeline.iter().enumerate() {
            // Each step reads a case, then its next place, and then writes there.
            if let Some(&[soon, .., later]) = timeline.get(at + AHEAD..=at + 2 * AHEAD) {
                prefetch_index(&next, case_of(&later));
                next.get(case_of(&soon)).inspect(|&&place| prefetch_index(&codes, place as usize));
            }
            let case = cases.0[event as usize];
            if case != NO_CASE {
                codes[next[case as usize] as usize] = self.activities.codes[event as usize];
                next[case as usize] += 1;
            }
        }
        (codes, spans)
    }
}
