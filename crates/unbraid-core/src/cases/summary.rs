//! What a user is told about the cases.

use std::cmp::Reverse;

use prefetch_index::prefetch_index;
use serde::{Deserialize, Serialize};

use super::{Cases, Cell, Events, NO_CASE, Sides};
use crate::bits::{AHEAD, ones};
use crate::{AttributeId, CaseRule, Result};

/// How many values are named as holding a case together.
const GLUE_SHOWN: usize = 3;

/// How large the cases are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    /// The cases.
    pub cases: u64,
    /// The events that have a case.
    pub events: u64,
    /// The cases of one event.
    pub single: u64,
    /// The events of the smallest case.
    pub min: u64,
    /// The events of the middle case; of two, the smaller.
    pub median: u64,
    /// The events of the largest case.
    pub max: u64,
    /// The first event of the first case of that size.
    pub largest: u64,
}

impl Sizes {
    /// Whether the largest case looks like many that have been joined: it has a fifth of the events,
    /// or a twentieth while it is a hundred times the usual size.
    pub fn has_giant(&self) -> bool {
        let stands_out = 20 * self.max >= self.events && self.max >= 100 * self.median;
        self.max >= 20 && (5 * self.max >= self.events || stands_out)
    }
}

/// A value by which many events of a case are correlated.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkingValue {
    /// The attributes of a tuple, or just one, each with its text.
    pub value: Vec<(AttributeId, String)>,
    /// The case's cells that hold it.
    pub cells: u64,
}

impl Cases {
    /// For each event, the size of the case that it is the first of, or 0.
    pub fn size_by_first_event(&self) -> Vec<u32> {
        let mut sizes = vec![0; self.0.len()];
        // An event with no case adds nothing at its own place, so that no branch depends on that.
        for (event, &case) in self.0.iter().enumerate() {
            sizes[event.min(case as usize)] += u32::from(case != NO_CASE);
        }
        sizes
    }

    /// How large they are.
    pub fn sizes(&self) -> Sizes {
        Sizes::of(&self.size_by_first_event())
    }
}

/// The first event of each case with at least so many `events`, given the size of each case at its first event.
#[inline]
pub fn first_events(sizes: &[u32], events: u32) -> impl Iterator<Item = usize> {
    // Which events those are is hard to predict, so no branch depends on that.
    let word = move |sizes: &[u32]| {
        sizes.iter().rev().fold(0, |word, &size| word << 1 | u64::from(size >= events))
    };
    sizes
        .chunks(64)
        .map(word)
        .enumerate()
        .flat_map(|(at, word)| ones(word).map(move |bit| 64 * at + bit))
}

impl Sizes {
    /// From the size of each case at its first event, and 0 at any other.
    pub fn of(all: &[u32]) -> Self {
        let most = all.iter().copied().max();
        let largest = all.iter().position(|&size| Some(size) == most).unwrap_or(0);
        let mut sizes = Vec::from_iter(first_events(all, 1).map(|first| all[first]));
        let Some(middle) = sizes.len().checked_sub(1).map(|last| last / 2) else {
            return Sizes::default();
        };
        let median = u64::from(*sizes.select_nth_unstable(middle).1);
        let sizes = sizes.iter().copied().map(u64::from);
        Sizes {
            cases: sizes.len() as u64,
            events: sizes.clone().sum(),
            single: sizes.clone().filter(|&size| size == 1).count() as u64,
            min: sizes.clone().fold(median, u64::min),
            median,
            max: sizes.fold(median, u64::max),
            largest: largest as u64,
        }
    }
}

impl Events {
    /// The few values that correlate the most events of one case, most first.
    pub fn linking_values(
        &self,
        rule: &CaseRule<AttributeId>,
        cases: &Cases,
        case: u32,
    ) -> Result<Vec<LinkingValue>> {
        let mut found = Vec::new();
        for term in rule.terms() {
            let sides = Sides::new(self, term)?;
            // Each value's cells, and the last one's side and event. Of a reference, the second side
            // is the one that tends to repeat.
            let mut uses = vec![(Reverse(0u32), 0, 0); sides.values()];
            sides.for_each_linking(|side, cells| {
                for (at, &Cell { event, value }) in cells.iter().enumerate() {
                    cells
                        .get(at + AHEAD)
                        .inspect(|cell| prefetch_index(&uses, cell.value as usize));
                    if cases.0[event as usize] == case {
                        let (Reverse(count), ..) = uses[value as usize];
                        uses[value as usize] = (Reverse(count + 1), event, side as u8);
                    }
                }
            });
            let used = uses.into_iter().zip(0u32..).filter(|((cells, ..), _)| cells.0 > 0);
            let mut most = Vec::<(_, _, _)>::new();
            for (uses, value) in used {
                if most.get(GLUE_SHOWN - 1).is_none_or(|least| uses < least.0) {
                    most.insert(most.partition_point(|other| other.0 < uses), (uses, value, term));
                    most.truncate(GLUE_SHOWN);
                }
            }
            found.extend(most);
        }
        found.sort_by_key(|found| found.0);
        found.truncate(GLUE_SHOWN);
        let tuples = found.iter().map(|&((_, event, side), value, term)| {
            let id = |&attribute: &AttributeId| {
                let of_event = || self.track(attribute).of(event).first().copied();
                Some((attribute, if term.0.len() == 1 { value } else { of_event()? }))
            };
            term.side(side.into()).filter_map(id).collect::<Vec<_>>()
        });
        let texts = self.texts(tuples.clone().flatten().map(|(_, id)| id));
        let text = |(attribute, id)| (attribute, texts[&id].chars().take(80).collect());
        let linking_values = tuples.zip(&found).map(|(tuple, ((cells, ..), ..))| LinkingValue {
            value: tuple.into_iter().map(text).collect(),
            cells: cells.0.into(),
        });
        Ok(linking_values.collect())
    }
}
