//! From a rule to its cases.
//!
//! The terms of a rule meet only in events, so the search is a union-find over events, and not the
//! search over values that verifies one atomic rule.

use foldhash::HashMap;
use prefetch_index::prefetch_index;

use super::{Cases, Cell, Events, NO_CASE, Track};
use crate::case_rule::Term;
use crate::{AttributeId, Error, Result};

/// How many cells ahead memory is fetched.
const AHEAD: usize = 12;

/// The cells of a term's one or two sides, in which a value stands for a whole tuple.
pub(crate) struct Sides {
    cells: Vec<Vec<Cell>>,
    /// For each value, a bit for each side that holds it.
    held: Vec<u8>,
}

impl Sides {
    pub(crate) fn new(events: &Events, term: &Term<AttributeId>) -> Result<Self> {
        let sides = if term.is_key() { 1 } else { 2 };
        let mut cells: Vec<_> =
            term.0[0][..sides].iter().map(|&it| events.track(it).cells()).collect();
        let mut values = events.distinct();
        for pair in &term.0[1..] {
            let mut tuples = HashMap::default();
            for (cells, &next) in cells.iter_mut().zip(pair) {
                extend_tuples(cells, events.track(next), &mut tuples);
            }
            values = tuples.len();
        }
        if values >= u32::MAX as usize {
            return Err(Error::Capacity("tuples"));
        }
        let mut held = vec![0; values];
        for (side, cells) in cells.iter().enumerate() {
            cells.iter().for_each(|cell| held[cell.value as usize] |= 1 << side);
        }
        Ok(Self { cells, held })
    }

    /// One more than the greatest value.
    pub(crate) fn values(&self) -> usize {
        self.held.len()
    }

    /// The cells whose value correlates, because every side holds it, each with its side.
    pub(crate) fn linking(&self) -> impl Iterator<Item = (usize, Cell)> {
        let all = (1 << self.cells.len()) - 1;
        let sides = self.cells.iter().enumerate();
        (sides.flat_map(|(side, cells)| cells.iter().map(move |&cell| (side, cell))))
            .filter(move |(_, cell)| self.held[cell.value as usize] == all)
    }

    /// The same cells, side by side.
    fn into_linking(self) -> Vec<Vec<Cell>> {
        let Self { mut cells, held } = self;
        let all = (1 << cells.len()) - 1;
        cells.iter_mut().for_each(|side| side.retain(|cell| held[cell.value as usize] == all));
        cells
    }
}

/// Adds each event's value in `next` to its tuple, and drops the events that have none.
fn extend_tuples(cells: &mut Vec<Cell>, next: &Track, tuples: &mut HashMap<[u32; 2], u32>) {
    cells.retain_mut(|cell| {
        let Some(&last) = next.of(cell.event).first() else { return false };
        let fresh = tuples.len() as u32;
        cell.value = *tuples.entry([cell.value, last]).or_insert(fresh);
        true
    });
}

/// Cases in the making. Each event points at an earlier one of its case, and the first at itself.
#[derive(Debug)]
pub(crate) struct Forest(Vec<u32>);

impl From<Cases> for Forest {
    fn from(Cases(first): Cases) -> Self {
        Self(first)
    }
}

impl Forest {
    /// So many events, none of them in a case.
    pub(crate) fn new(events: usize) -> Self {
        Self(vec![NO_CASE; events])
    }

    /// Joins the events that `term` correlates, and tells whether that changed any case. `holders` is
    /// all zeros before and after, so that a sparse term need not clear a place for every value.
    pub(crate) fn add(
        &mut self,
        events: &Events,
        term: &Term<AttributeId>,
        holders: &mut Vec<u32>,
    ) -> Result<bool> {
        let mut changed = false;
        if let [[key, same]] = term.0[..]
            && key == same
        {
            let track = events.track(key);
            holders.resize(holders.len().max(events.distinct()), 0);
            let mut at = 0;
            track.for_each(|cell| {
                self.fetch(holders, |ahead| track.values().get(at + ahead).copied());
                changed |= self.enter(cell.event) | self.join(cell, holders);
                at += 1;
            });
            track.values().iter().for_each(|&value| holders[value as usize] = 0);
            return Ok(changed);
        }
        let sides = Sides::new(events, term)?;
        sides.cells.iter().flatten().for_each(|cell| changed |= self.enter(cell.event));
        holders.resize(holders.len().max(sides.values()), 0);
        let sides = sides.into_linking();
        for cells in &sides {
            for (at, &cell) in cells.iter().enumerate() {
                self.fetch(holders, |ahead| cells.get(at + ahead).map(|it| it.value));
                changed |= self.join(cell, holders);
            }
        }
        sides.iter().flatten().for_each(|cell| holders[cell.value as usize] = 0);
        Ok(changed)
    }

    /// Starts to load what later joins will need, given the `value` so many cells ahead. Each join
    /// would else wait for two reads in a row.
    #[inline]
    fn fetch(&self, holders: &[u32], value: impl Fn(usize) -> Option<u32>) {
        if let Some((soon, later)) = value(AHEAD).zip(value(2 * AHEAD)) {
            prefetch_index(holders, later as usize);
            prefetch_index(&self.0, holders[soon as usize] as usize);
        }
    }

    /// Gives an event a case of its own, if it has none.
    #[inline]
    fn enter(&mut self, event: u32) -> bool {
        let earlier = &mut self.0[event as usize];
        std::mem::replace(earlier, event.min(*earlier)) == NO_CASE
    }

    /// Joins a cell's event to the first that held its value. `holders` has one more than the number
    /// of that event.
    #[inline]
    fn join(&mut self, Cell { event, value }: Cell, holders: &mut [u32]) -> bool {
        let holder = &mut holders[value as usize];
        let Some(other) = holder.checked_sub(1) else {
            *holder = event + 1;
            return false;
        };
        let [a, b] = [event, other].map(|event| first_of(&mut self.0, event));
        self.0[a.max(b) as usize] = a.min(b);
        a != b
    }

    pub(crate) fn into_cases(self) -> Cases {
        let Self(mut earlier) = self;
        for event in 0..earlier.len() {
            earlier[event] = earlier.get(earlier[event] as usize).copied().unwrap_or(NO_CASE);
        }
        Cases(earlier)
    }
}

/// Halves the path on its way.
#[inline]
fn first_of(earlier: &mut [u32], mut event: u32) -> u32 {
    while earlier[event as usize] != event {
        let skipped = earlier[earlier[event as usize] as usize];
        earlier[event as usize] = skipped;
        event = skipped;
    }
    event
}
