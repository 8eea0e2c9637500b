//! From a rule to its cases.
//!
//! The terms of a rule meet only in events, so the nodes are events here, and not the values that
//! verify one atomic rule.

use std::borrow::Cow;
use std::hint::select_unpredictable;
use std::ops::Range;

use foldhash::HashMap;
use prefetch_index::prefetch_index;
use rayon::prelude::*;

use super::{Cases, Cell, EventColumn, Events, NO_CASE};
use crate::bits::{AHEAD, BitSet};
use crate::case_rule::Term;
use crate::components::Components;
use crate::{AttributeId, Error, Result};

/// The cells of so many runs are linked at a time.
const WAVE: usize = 8;
/// A core joins so many edges at least.
const EDGES: usize = 1 << 13;

/// The cells of a term's one or two sides, in which a value stands for a whole tuple.
#[derive(Debug)]
pub struct Sides<'a> {
    tracks: Vec<Cow<'a, EventColumn>>,
    values: usize,
    /// The values that link, unless all do. Those of a reference are on both sides.
    shared: Option<BitSet>,
}

impl<'a> Sides<'a> {
    /// Reads the cells that `term` compares.
    pub fn new(events: &'a Events, term: &Term<AttributeId>) -> Result<Self> {
        let sides = if term.is_key() { 1 } else { 2 };
        let mut tracks: Vec<_> = term.0[0][..sides]
            .iter()
            .map(|&attribute| Cow::Borrowed(events.track(attribute)))
            .collect();
        let mut values = events.distinct();
        for pair in &term.0[1..] {
            let mut tuples = Tuples::new(values);
            for (track, &next) in tracks.iter_mut().zip(pair) {
                *track = Cow::Owned(tuples.extend(track, events.track(next)));
            }
            values += tuples.others.len();
            if values >= u32::MAX as usize {
                return Err(Error::Capacity("tuples"));
            }
        }
        let held =
            tracks.par_iter().map(|track| BitSet::new(values, track.values().iter().copied()));
        let shared = (sides == 2).then(|| held.reduce_with(BitSet::intersection)).flatten();
        Ok(Self { tracks, values, shared })
    }

    /// One more than the greatest value.
    pub fn values(&self) -> usize {
        self.values
    }

    /// The cells of each side.
    pub(super) fn tracks(&self) -> impl Iterator<Item = &EventColumn> {
        self.tracks.iter().map(AsRef::as_ref)
    }

    fn runs(&self) -> usize {
        self.tracks().map(EventColumn::runs).max().unwrap_or(0)
    }

    /// Of a reference, the values that both sides hold.
    pub fn shared(&self) -> impl Iterator<Item = u32> {
        self.shared.iter().flat_map(BitSet::iter)
    }

    /// Whether every side holds a value.
    pub(super) fn links(&self, value: u32) -> bool {
        self.shared.as_ref().is_none_or(|shared| shared.has(value))
    }

    /// Visits, side by side, runs of the cells whose value correlates because every side holds it.
    pub fn for_each_linking(&self, mut visit: impl FnMut(usize, &[Cell])) {
        let mut cells = Vec::new();
        for (side, track) in self.tracks.iter().enumerate() {
            for run in 0..track.runs() {
                self.linking(track, run, &mut cells);
                visit(side, &cells);
            }
        }
    }

    /// Replaces `cells` by those of one run.
    fn linking(&self, track: &EventColumn, run: usize, cells: &mut Vec<Cell>) {
        match &self.shared {
            Some(shared) => track.run(run, cells, |value| shared.has(value)),
            None => track.run(run, cells, |_| true),
        }
    }
}

/// Numbers the pairs of a value and a qualifier. Most values have one qualifier or few, so the first pair of each takes
/// the value's own number, and needs no hash.
struct Tuples {
    /// For each value, one more than its first qualifier.
    qualifiers: Vec<u32>,
    others: HashMap<[u32; 2], u32>,
}

impl Tuples {
    fn new(values: usize) -> Self {
        Self { qualifiers: vec![0; values], others: HashMap::default() }
    }

    /// Adds each event's value in `next` to its tuple, and drops the events that have none.
    fn extend(&mut self, track: &EventColumn, next: &EventColumn) -> EventColumn {
        track.filter_map(|Cell { event, value }| {
            let qualifier = *next.of(event).first()?;
            let fresh = (self.qualifiers.len() + self.others.len()) as u32;
            let first = &mut self.qualifiers[value as usize];
            *first = select_unpredictable(*first == 0, qualifier + 1, *first);
            if *first == qualifier + 1 {
                return Some(value);
            }
            Some(*self.others.entry([value, qualifier]).or_insert(fresh))
        })
    }
}

/// For each value, the event at which it was first met. Each term adds a higher offset to its events, so the table need not be cleared
/// between them.
#[derive(Debug, Default)]
pub struct Holders {
    table: Vec<u32>,
    /// The entries from this one up to the `end` are of the present term, and any others are lower.
    offset: u32,
    end: u32,
}

impl Holders {
    /// The cases of `term` alone, if it is a key that some events have, and none twice. That takes no forest.
    pub fn cases_of_key(
        &mut self,
        events: &Events,
        term: &Term<AttributeId>,
    ) -> Result<Option<Cases>> {
        crate::Cancellation::check()?;
        let track = events.track(term.0[0][0]);
        if !term.is_key() || term.0.len() > 1 || track.is_list() || track.values().is_empty() {
            return Ok(None);
        }
        let (sides, mut cases) = (Sides::new(events, term)?, vec![NO_CASE; events.count()]);
        self.start(&sides, events);
        let mut links = Vec::new();
        for run in 0..sides.runs() {
            self.link(&sides, run..run + 1, &mut links);
            links.iter().for_each(|&[event, holder]| cases[event as usize] = holder);
        }
        Ok(Some(Cases(cases)))
    }

    /// Makes it empty, for the values of a term.
    fn start(&mut self, sides: &Sides<'_>, events: &Events) {
        let count = events.count() as u32;
        if self.end.max(1).checked_add(count).is_none() {
            *self = Self::default();
        }
        self.offset = self.end.max(1);
        self.end = self.offset + count;
        self.table.resize(self.table.len().max(sides.values), 0);
    }

    /// Replaces `links` by the event of each cell in some `runs`, with the holder of its value. That is its own event if there was
    /// none. The sides take turns, so that a holder mostly comes first.
    fn link(&mut self, sides: &Sides<'_>, runs: Range<usize>, links: &mut Vec<[u32; 2]>) {
        let (table, offset, mut cells) = (&mut self.table[..], self.offset, Vec::new());
        links.clear();
        for (run, track) in runs.flat_map(|run| sides.tracks().map(move |track| (run, track))) {
            sides.linking(track, run, &mut cells);
            links.extend(cells.iter().enumerate().map(|(at, &Cell { event, value })| {
                cells.get(at + AHEAD).inspect(|cell| prefetch_index(&*table, cell.value as usize));
                let entry = &mut table[value as usize];
                *entry = select_unpredictable(*entry < offset, event + offset, *entry);
                [event, *entry - offset]
            }));
        }
    }
}

/// Cases in the making. The root of each is its first event.
#[derive(Debug)]
pub struct Forest {
    components: Components,
    /// The columns of the last reference between two, and the values that it has not linked. Only those can add to it as a key.
    unlinked: Option<([AttributeId; 2], BitSet)>,
}

impl From<Cases> for Forest {
    fn from(Cases(first): Cases) -> Self {
        Self { components: Components::from_roots(first), unlinked: None }
    }
}

impl Forest {
    /// So many events, none of them in a case.
    pub fn new(events: usize) -> Self {
        Self { components: Components::new(events), unlinked: None }
    }

    /// Joins the events that `term` correlates, and tells whether that changed any case.
    pub fn add(
        &mut self,
        events: &Events,
        term: &Term<AttributeId>,
        holders: &mut Holders,
    ) -> Result<bool> {
        crate::Cancellation::check()?;
        let mut sides = Sides::new(events, term)?;
        let mut changed = false;
        if let (&[[key, _]], Some((columns, unlinked))) = (&term.0[..], &self.unlinked)
            && term.is_key()
            && columns.contains(&key)
        {
            sides.shared = Some(unlinked.clone());
        } else {
            sides.tracks().for_each(|track| changed |= self.components.mark(track.present()));
        }
        holders.start(&sides, events);
        // One core finds the links of a wave while another joins those of the last, so neither waits for a lock. The last turn only joins.
        let (mut links, mut next, mut edges) = (Vec::new(), Vec::new(), Vec::new());
        for first in (0..sides.runs() + WAVE).step_by(WAVE) {
            let join = || {
                let adopted = self.components.adopt(&links, &mut edges);
                let joins = edges.par_chunks(EDGES).map(|edges| self.components.join(edges));
                adopted | (joins.sum::<u64>() > 0)
            };
            changed |= rayon::join(join, || holders.link(&sides, first..first + WAVE, &mut next)).0;
            std::mem::swap(&mut links, &mut next);
        }
        if let (&[columns], false) = (&term.0[..], term.is_key()) {
            self.unlinked = sides.shared.map(|shared| (columns, shared.complement()));
        }
        Ok(changed)
    }

    /// The cases that the terms so far have made.
    pub fn into_cases(self) -> Cases {
        Cases(self.components.into_roots())
    }
}
