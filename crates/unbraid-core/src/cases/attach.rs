//! Events that go with cases without joining them.

use rayon::prelude::*;

use super::{Cases, Cell, Events, NO_CASE, Sides};
use crate::bits::BitSet;
use crate::{AttributeId, Error, Result, Term};

/// A term may make so many copies for each event of the log, and any log this many in all.
const COPIES_PER_EVENT: usize = 16;
const COPIES: usize = 1 << 22;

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

    /// Gives each event that has no case those of the events that `term` correlates with it.
    pub(super) fn attach(&mut self, events: &Events, term: &Term<AttributeId>) -> Result<()> {
        let (sides, mut cells) = (Sides::new(events, term)?, [Vec::new(), Vec::new()]);
        sides.for_each_linking(|side, run| cells[side].extend_from_slice(run));
        let is_free = |cell: &&Cell| self.cases_of(cell.event).next().is_none();
        let most = COPIES.max(COPIES_PER_EVENT * events.count());
        let (directions, mut found) =
            (if term.is_key() { &[[0, 0]][..] } else { &[[0, 1], [1, 0]] }, Vec::new());
        for &[from, to] in directions {
            let free = Vec::from_iter(cells[to].iter().filter(is_free));
            let is_wanted = BitSet::new(sides.values(), free.iter().map(|cell| cell.value));
            let offers = cells[from].iter().filter(|cell| is_wanted.has(cell.value));
            let offers =
                offers.flat_map(|cell| self.cases_of(cell.event).map(|case| [cell.value, case]));
            let offers = distinct(offers, most)?;
            let taken = free
                .iter()
                .flat_map(|cell| seconds(&offers, cell.value).map(|case| [cell.event, case]));
            found.extend(taken.take(most + 1));
        }
        for own in distinct(found.into_iter(), most)?.chunk_by(|a, b| a[0] == b[0]) {
            match own {
                &[[event, case]] => self.cases.0[event as usize] = case,
                several => self.shared.extend_from_slice(several),
            }
        }
        self.shared.par_sort_unstable();
        Ok(())
    }

    /// An event that has the values of one side of `term` and was attached to nothing is a case by itself, as one
    /// is whose key no other event has.
    pub(super) fn keep_unattached(&mut self, events: &Events, term: &Term<AttributeId>) {
        for side in 0..2 {
            let tracks = Vec::from_iter(term.0.iter().map(|pair| events.track(pair[side])));
            tracks[0].for_each(|Cell { event, .. }| {
                if self.cases_of(event).next().is_none()
                    && tracks.iter().all(|track| !track.of(event).is_empty())
                {
                    self.cases.0[event as usize] = event;
                }
            });
        }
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
        self.shared.par_sort_unstable();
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
    pairs.par_sort_unstable();
    pairs.dedup();
    Ok(pairs)
}

/// What follows `first` in these ascending pairs.
fn seconds(pairs: &[[u32; 2]], first: u32) -> impl Iterator<Item = u32> {
    let own = pairs[pairs.partition_point(|pair| pair[0] < first)..].iter();
    own.take_while(move |pair| pair[0] == first).map(|pair| pair[1])
}
