//! The memory that one task needs, from the counts of the first pass.
//!
//! These are upper estimates of what cannot be spilled. `tests/bench/run memory` checks them.

use std::collections::BTreeSet;

use crate::filter::AttributeProfile;
use crate::{AttributeId, CaseRule, Rule};

/// While rows are numbered a cell has a key and a value, and at worst a text with a route and an id.
/// Keys are freed on the way, but by another thread than the one whose allocator gets them back.
const CELL_WHILE_NUMBERING: u64 = 13;
const CELL: u64 = 4;
/// A value has a parent or a first holder, and a few bits.
const VALUE: u64 = 5;
/// A member takes two varints, and is copied once on its way out.
const MEMBER: u64 = 14;
/// An event has a case and a size, and its label is copied twice on its way out.
const LABELLED_EVENT: u64 = 18;
/// A tuple has a cell of its own, and an entry in a table that has just doubled.
const TUPLE: u64 = 48;
/// While a term attaches, an event has a cell, an offer and a place in the result.
const ATTACHED_EVENT: u64 = 40;
/// At worst each distinct value names a case, and that name is also in the labels of a split.
const NAMED_VALUE: u64 = 200;
/// Such a case and its id are each a row of a state, beside the rows that earlier runs have for them.
const STORED_VALUE: u64 = 400;
/// Discovery keeps the time of an event, and its cases under several rules.
const DISCOVERED_EVENT: u64 = 80;
/// It keeps the lot of a value.
const DISCOVERED_VALUE: u64 = 8;
/// A value has an allocation, and an entry in a map that has just doubled.
const COUNTED_VALUE: u64 = 100;

/// The sizes of a log's columns.
#[derive(Clone, Debug)]
pub struct Footprint {
    events: u64,
    /// By id, each with whether it holds lists.
    columns: Vec<(AttributeProfile, bool)>,
}

/// What is done with the cases of some rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct CaseWork {
    /// The time of each event is kept.
    pub has_times: bool,
    /// Events are sorted: to rank them, or to compare their cases with the true ones.
    pub sorts: bool,
    /// Cases are named after their ids.
    pub names: bool,
    /// They are joined to those of earlier runs.
    pub continues: bool,
}

impl Footprint {
    /// A column that is not among these is taken to have a short value of its own in every event.
    pub fn new(
        events: u64,
        columns: impl IntoIterator<Item = (AttributeId, AttributeProfile, bool)>,
    ) -> Self {
        let mut footprint = Self { events, columns: Vec::new() };
        columns.into_iter().for_each(|(id, profile, is_list)| footprint.set(id, profile, is_list));
        footprint
    }

    /// Tells it that a column which has not been counted has at most so many values.
    pub fn bound(&mut self, id: AttributeId, distinct: u64) {
        let (profile, is_list) = self.column(id);
        self.set(id, AttributeProfile { distinct, ..profile }, is_list);
    }

    fn set(&mut self, id: AttributeId, profile: AttributeProfile, is_list: bool) {
        let (unknown, known) = (self.column(AttributeId(u32::MAX)), self.columns.len());
        self.columns.resize(known.max(id.index() + 1), unknown);
        self.columns[id.index()] = (profile, is_list);
    }

    fn column(&self, id: AttributeId) -> (AttributeProfile, bool) {
        let n = self.events;
        let unknown =
            AttributeProfile { occurrences: n, text: 16 * n, distinct: n, point_zero: false };
        self.columns.get(id.index()).copied().unwrap_or((unknown, false))
    }

    fn sum(&self, ids: &BTreeSet<AttributeId>, of: impl Fn(AttributeProfile) -> u64) -> u64 {
        ids.iter().map(|&id| of(self.column(id).0)).sum()
    }

    /// A C²MB of these columns, which needs `more` once its rows are numbered.
    fn buffer(&self, ids: &BTreeSet<AttributeId>, more: u64) -> u64 {
        let lengths = |id: &AttributeId| if self.column(*id).1 { 4 * self.events } else { 0 };
        let shapes: u64 = ids.iter().map(|id| self.events / 5 + lengths(id)).sum();
        let cells = self.sum(ids, |column| column.occurrences);
        let numbered = CELL * cells + VALUE * self.sum(ids, |column| column.distinct) + more;
        shapes + numbered.max(CELL_WHILE_NUMBERING * cells)
    }

    /// To verify `rules`, and perhaps to list their members.
    pub fn verifying(&self, rules: &[Rule], with_members: bool) -> u64 {
        let ids = rules.iter().flat_map(|rule| rule.attributes()).collect();
        let members = rules.iter().map(|rule| {
            MEMBER
                * self
                    .events
                    .min(self.sum(&rule.attributes().collect(), |column| column.occurrences))
        });
        let members = members.sum::<u64>() + 8 * self.sum(&ids, |column| column.distinct);
        self.buffer(&ids, if with_members { members } else { 0 })
    }

    /// To make the cases of `rules`, with these columns.
    pub fn making_cases(
        &self,
        ids: &BTreeSet<AttributeId>,
        rules: &[CaseRule<AttributeId>],
        work: CaseWork,
    ) -> u64 {
        let terms = rules.iter().flat_map(CaseRule::all_terms).filter(|term| term.0.len() > 1);
        let tuples =
            terms.map(|term| self.sum(&term.0[0].into(), |column| TUPLE * column.occurrences));
        let attaches = rules.iter().any(CaseRule::attaches);
        let event = LABELLED_EVENT
            + ATTACHED_EVENT * u64::from(attaches)
            + 24 * u64::from(work.has_times)
            + 48 * u64::from(work.sorts);
        let value = NAMED_VALUE * u64::from(work.names) + STORED_VALUE * u64::from(work.continues);
        self.sum(ids, |column| distinct_text(column) + value * column.distinct)
            + self.buffer(ids, event * self.events + tuples.fold(0, u64::max))
    }

    /// To search these columns for the best rules.
    pub fn discovering(&self, ids: &BTreeSet<AttributeId>) -> u64 {
        let lots = DISCOVERED_VALUE * self.sum(ids, |column| column.distinct);
        self.sum(ids, distinct_text) + self.buffer(ids, DISCOVERED_EVENT * self.events + lots)
    }

    /// To count the cells of each value of these columns in a hash map.
    pub fn counting(&self, ids: &BTreeSet<AttributeId>) -> u64 {
        self.sum(ids, |column| distinct_text(column) + COUNTED_VALUE * column.distinct)
    }

    /// That of at most so many of its events.
    pub fn of_some(&self, events: u64) -> Self {
        let events = events.min(self.events);
        let share =
            |all: u64| (u128::from(all) * u128::from(events) / self.events.max(1) as u128) as u64;
        let some = |&(all, is_list): &(AttributeProfile, bool)| {
            let (occurrences, text) = (share(all.occurrences), share(all.text));
            let distinct = all.distinct.min(occurrences);
            (AttributeProfile { occurrences, text, distinct, ..all }, is_list)
        };
        Self { events, columns: self.columns.iter().map(some).collect() }
    }

    /// The same for the rows of related tables, which give so many events.
    pub fn discovering_tables(&self, ids: &BTreeSet<AttributeId>, events: u64) -> u64 {
        self.discovering(ids) + DISCOVERED_EVENT * events
    }

    /// The most distinct values that `rule` has over all its terms, and the bytes of their texts.
    pub fn values(&self, rule: &CaseRule<AttributeId>) -> (u64, u64) {
        let (mut values, mut text) = (0, 0);
        for term in rule.terms() {
            for side in 0..if term.is_key() { 1 } else { 2 } {
                let tuple: Vec<_> = term.side(side).map(|&id| self.column(id).0).collect();
                let possible =
                    tuple.iter().map(|column| column.distinct).fold(1, u64::saturating_mul);
                let distinct =
                    tuple.iter().map(|column| column.occurrences).fold(possible, u64::min);
                values += distinct;
                text += distinct * tuple.into_iter().map(mean_length).sum::<u64>();
            }
        }
        (values, text)
    }
}

/// With the byte that gives the length.
fn mean_length(column: AttributeProfile) -> u64 {
    1 + column.text.div_ceil(column.occurrences.max(1))
}

fn distinct_text(column: AttributeProfile) -> u64 {
    column.distinct * mean_length(column)
}
