//! Events that go with cases without joining them.

use rayon::prelude::*;

use super::{Cases, Cell, Events, NO_CASE, Sides};
use crate::bits::BitSet;
use crate::{AttributeId, Error, Result, Term};

/// How many copies a term may make in a log of so many events.
pub fn most_copies(events: usize) -> usize {
    (16 * events).max(1 << 22)
}

/// The cases of a log, and the events that several of them share. Those have no case of their own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attached {
    /// An event that is attached to one case only is in that case.
    pub cases: Cases,
    /// Each shared event with each of its cases, ascending.
    pub shared: Vec<[u32; 2]>,
}

impl From<Cases> for Attached {
    fn from(cases: Cases) -> Self {
        Self { cases, shared: Vec::new() }
    }
}

impl Attached {
    /// The cases that an event is in or is shared by.
    pub fn cases_of(&self, event: u32) -> impl Iterator<Item = u32> {
        let own = Some(self.cases.0[event as usize]).filter(|&case| case != NO_CASE);
        own.into_iter().chain(seconds(if own.is_some() { &[] } else { &self.shared }, event))
    }

    /// Tells whether an event is in no case, and shared by none.
    fn free(&self) -> impl Fn(u32) -> bool {
        let is_shared = BitSet::new(self.cases.0.len(), self.shared.iter().map(|pair| pair[0]));
        move |event| self.cases.0[event as usize] == NO_CASE && !is_shared.has(event)
    }

    /// Gives each event that has no case those of the events that `term` correlates with it.
    pub(super) fn attach(&mut self, events: &Events, term: &Term<AttributeId>) -> Result<()> {
        let (sides, mut cells) = (Sides::new(events, term)?, [Vec::new(), Vec::new()]);
        sides.for_each_linking(|side, run| cells[side].extend_from_slice(run));
        let found = self.offers(&sides, &cells, term.is_key())?;
        for own in found.chunk_by(|a, b| a[0] == b[0]) {
            match own {
                &[[event, case]] => self.cases.0[event as usize] = case,
                several => self.shared.extend_from_slice(several),
            }
        }
        // This merges the two runs that it has.
        self.shared.sort();
        Ok(())
    }

    /// Each free event among the `cells` of a term's sides with each case that it meets, ascending.
    fn offers(
        &self,
        sides: &Sides<'_>,
        cells: &[Vec<Cell>; 2],
        is_key: bool,
    ) -> Result<Vec<[u32; 2]>> {
        let is_free = self.free();
        let is_free = |cell: &&Cell| is_free(cell.event);
        let most = most_copies(self.cases.0.len());
        let (directions, mut found) =
            (if is_key { &[[0, 0]][..] } else { &[[0, 1], [1, 0]] }, Vec::new());
        for &[from, to] in directions {
            let free = Vec::from_iter(cells[to].iter().filter(is_free));
            let is_wanted = BitSet::new(sides.values(), free.iter().map(|cell| cell.value));
            let offers = cells[from].iter().filter(|cell| is_wanted.has(cell.value));
            let offers =
                offers.flat_map(|cell| self.cases_of(cell.event).map(|case| [cell.value, case]));
            let offers = distinct(offers, most)?;
            let mut starts = vec![0; sides.values()];
            offers
                .iter()
                .enumerate()
                .rev()
                .for_each(|(at, offer)| starts[offer[0] as usize] = at as u32);
            let taken = free.iter().flat_map(|cell| {
                let from = offers[starts[cell.value as usize] as usize..].iter();
                from.take_while(|offer| offer[0] == cell.value).map(|offer| [cell.event, offer[1]])
            });
            found.extend(taken.take(most + 1));
        }
        distinct(found.into_iter(), most)
    }

    /// An event that has the values of one side of a term and was attached to nothing is a case by itself, as one
    /// is whose key no other event has.
    pub(super) fn keep_unattached(&mut self, events: &Events, terms: &[Term<AttributeId>]) {
        let has_side = |event: u32, term: &Term<AttributeId>| {
            (0..2).any(|side| term.side(side).all(|&id| !events.track(id).of(event).is_empty()))
        };
        let is_free = self.free();
        let is_lone =
            |&event: &u32| is_free(event) && terms.iter().any(|term| has_side(event, term));
        let lone: Vec<_> = (0..self.cases.0.len() as u32).into_par_iter().filter(is_lone).collect();
        drop(is_free);
        lone.into_iter().for_each(|event| self.cases.0[event as usize] = event);
    }

    /// Names each case after its first event again, which may be one that was attached.
    pub(super) fn renumber(&mut self) {
        let mut firsts = vec![NO_CASE; self.cases.0.len()];
        for (event, case) in (0..).zip(&mut self.cases.0).filter(|numbered| *numbered.1 != NO_CASE)
        {
            let first = &mut firsts[*case as usize];
            *first = event.min(*first);
            *case = *first;
        }
        self.shared.iter_mut().for_each(|[_, case]| *case = firsts[*case as usize]);
        self.shared.chunk_by_mut(|a, b| a[0] == b[0]).for_each(<[_]>::sort_unstable);
    }
}

/// A case for each value of an attribute, of the events that have that value and no other.
pub(super) fn for_each_value(events: &Events, attribute: AttributeId) -> Cases {
    let (track, mut firsts) = (events.track(attribute), vec![NO_CASE; events.distinct()]);
    let case = |event: u32| match track.of(event) {
        [value, others @ ..] if others.iter().all(|other| other == value) => {
            let first = &mut firsts[*value as usize];
            *first = event.min(*first);
            *first
        }
        _ => NO_CASE,
    };
    Cases((0..events.count() as u32).map(case).collect())
}

fn distinct(pairs: impl Iterator<Item = [u32; 2]>, most: usize) -> Result<Vec<[u32; 2]>> {
    let mut pairs = Vec::from_iter(pairs.take(most + 1));
    if pairs.len() > most {
        return Err(Error::TooManyCopies(most));
    }
    pairs.par_sort_unstable_by_key(|&[a, b]| u64::from(a) << 32 | u64::from(b));
    pairs.dedup();
    Ok(pairs)
}

/// What follows `first` in these ascending pairs.
fn seconds(pairs: &[[u32; 2]], first: u32) -> impl Iterator<Item = u32> {
    let own = pairs[pairs.partition_point(|pair| pair[0] < first)..].iter();
    own.take_while(move |pair| pair[0] == first).map(|pair| pair[1])
}
