//! From a rule to its cases.
//!
//! The terms of a rule meet only in events, so the search is a union-find over events, and not the
//! search over values that verifies one atomic rule.

use foldhash::HashMap;

use super::events::Cell;
use super::{Cases, Events, NO_CASE};
use crate::case_rule::Term;
use crate::{AttributeId, CaseRule, Error, Result};

/// The cells of a term's one or two sides, in which a value stands for a whole tuple.
pub(super) struct Sides {
    cells: Vec<Vec<Cell>>,
    /// For each value, a bit for each side that holds it.
    held: Vec<u8>,
}

impl Sides {
    pub(super) fn new(events: &Events, term: &Term<AttributeId>) -> Result<Self> {
        let sides = if term.is_key() { 1 } else { 2 };
        let mut cells: Vec<_> = term.0[0][..sides].iter().map(|&it| events.cells(it)).collect();
        let mut values = events.values.len();
        for pair in &term.0[1..] {
            let mut tuples = HashMap::default();
            for (cells, &next) in cells.iter_mut().zip(pair) {
                extend_tuples(cells, &events.cells(next), &mut tuples);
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
    pub(super) fn values(&self) -> usize {
        self.held.len()
    }

    /// The cells whose value correlates, because every side holds it, each with its side.
    pub(super) fn linking(&self) -> impl Iterator<Item = (usize, Cell)> {
        let all = (1 << self.cells.len()) - 1;
        let sides = self.cells.iter().enumerate();
        (sides.flat_map(|(side, cells)| cells.iter().map(move |&cell| (side, cell))))
            .filter(move |(_, cell)| self.held[cell.value as usize] == all)
    }
}

/// Adds each event's value in `next` to its tuple, and drops the events that have none.
fn extend_tuples(cells: &mut Vec<Cell>, next: &[Cell], tuples: &mut HashMap<[u32; 2], u32>) {
    let mut next = next.iter().peekable();
    cells.retain_mut(|cell| {
        while next.next_if(|it| it.event < cell.event).is_some() {}
        let Some(last) = next.next_if(|it| it.event == cell.event) else { return false };
        let fresh = tuples.len() as u32;
        cell.value = *tuples.entry([cell.value, last.value]).or_insert(fresh);
        true
    });
}

pub(super) fn cases(events: &Events, rule: &CaseRule<AttributeId>) -> Result<Cases> {
    // Each event points at an earlier one of its case, and the first at itself.
    let mut earlier = vec![NO_CASE; events.count()];
    for term in rule.terms() {
        let sides = Sides::new(events, term)?;
        for &Cell { event, .. } in sides.cells.iter().flatten() {
            earlier[event as usize] = earlier[event as usize].min(event);
        }
        let mut holder = vec![NO_CASE; sides.values()];
        sides.linking().for_each(|(_, Cell { event, value })| match &mut holder[value as usize] {
            free @ &mut NO_CASE => *free = event,
            &mut other => {
                let [a, b] = [event, other].map(|event| first_of(&mut earlier, event));
                earlier[a.max(b) as usize] = a.min(b);
            }
        });
    }
    for event in 0..earlier.len() {
        earlier[event] = earlier.get(earlier[event] as usize).copied().unwrap_or(NO_CASE);
    }
    Ok(Cases(earlier))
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
