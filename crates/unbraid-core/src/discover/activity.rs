//! A column, read as the activity.

use std::cmp::Reverse;

use super::form::Form;
use super::ground::Ground;
use super::survey::count;
use crate::AttributeId;
use crate::cases::{Cell, Events};

/// The score tells so many activities apart, and takes the rarer ones as one.
const SCORED: usize = 500;
/// So many columns are tried as the activity.
const CANDIDATES: usize = 8;

pub(super) struct Activities {
    pub(super) attribute: AttributeId,
    /// For each event, 0 if it has no activity, 1 for the commonest, and so on.
    pub(super) codes: Vec<u32>,
    /// The value of each code from 1 on.
    pub(super) values: Vec<u32>,
}

impl Activities {
    pub(super) fn new(events: &Events, attribute: AttributeId) -> Self {
        let (track, mut code_of) = (events.track(attribute), vec![0; events.distinct()]);
        let mut counts = count(track, &mut code_of);
        counts.sort_by_key(|it| Reverse(it.1));
        (1..).zip(&counts).for_each(|(code, it)| code_of[it.0 as usize] = code);
        let mut codes = vec![0; events.count()];
        track.for_each(|Cell { event, value }| codes[event as usize] = code_of[value as usize]);
        Self { attribute, codes, values: counts.into_iter().map(|it| it.0).collect() }
    }

    /// Whether a fifth of the events have another than the commonest.
    pub(super) fn are_varied(&self) -> bool {
        5 * self.codes.iter().filter(|&&code| code > 1).count() >= self.codes.len()
    }

    /// One more than the greatest symbol.
    pub(super) fn symbols(&self) -> usize {
        self.values.len().min(SCORED) + 1
    }

    #[inline]
    pub(super) fn symbol(&self, event: u32) -> usize {
        SCORED.min(self.codes[event as usize] as usize)
    }

    /// The columns that most events have and whose values repeat, likeliest first: words before
    /// numbers, and some dozens of them before a few or hundreds.
    pub(super) fn candidates(ground: &Ground<'_>) -> Vec<AttributeId> {
        let events = ground.events.count() as u64;
        let mut columns: Vec<_> = ground.single_columns().collect();
        columns.retain(|(_, it)| {
            matches!(it.form, Form::Id | Form::Prose)
                && 5 * it.cells >= 4 * events
                && it.distinct <= (it.cells / 3).min(4 * SCORED as u64)
        });
        columns.sort_by_key(|(_, it)| {
            let is_full = 10 * it.cells >= 9 * events;
            (!is_full, it.spread.is_some(), !it.is_words, it.distinct.ilog2().abs_diff(4))
        });
        columns.into_iter().map(|(id, _)| id).take(CANDIDATES).collect()
    }
}
