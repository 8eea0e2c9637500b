//! From a rule to its cases.
//!
//! The terms of a rule meet only in events, so the nodes are events here, and not the values that
//! verify one atomic rule.

use std::borrow::Cow;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use prefetch_index::prefetch_index;
use rayon::prelude::*;

use super::{Cases, Cell, EventColumn, Events, NO_CASE};
use crate::bits::{AHEAD, BitSet};
use crate::case_rule::Term;
use crate::components::Components;
use crate::{AttributeId, Error, Result};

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
            // One value on the first side, as a text in a rule has, tells no tuples there apart.
            if let [only, others @ ..] = events.track(pair[0]).values()
                && sides == 2
                && others.iter().all(|other| other == only)
            {
                for (track, &next) in tracks.iter_mut().zip(pair) {
                    let next = events.track(next);
                    let qualified = |cell: Cell| {
                        Some(if next.of(cell.event).first()? == only {
                            cell.value
                        } else {
                            values as u32
                        })
                    };
                    *track = Cow::Owned(track.filter_map(qualified));
                }
                values += 1;
                continue;
            }
            let mut tuples = HashMap::default();
            for (track, &next) in tracks.iter_mut().zip(pair) {
                *track = Cow::Owned(extend_tuples(track, events.track(next), &mut tuples));
            }
            values = tuples.len();
        }
        if values >= u32::MAX as usize {
            return Err(Error::Capacity("tuples"));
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
        track.run(run, cells);
        let Some(shared) = &self.shared else { return };
        let mut kept = 0;
        for at in 0..cells.len() {
            let cell = cells[at];
            cells[kept] = cell;
            kept += usize::from(shared.has(cell.value));
        }
        cells.truncate(kept);
    }
}

/// Adds each event's value in `next` to its tuple, and drops the events that have none.
fn extend_tuples(
    track: &EventColumn,
    next: &EventColumn,
    tuples: &mut HashMap<[u32; 2], u32>,
) -> EventColumn {
    track.filter_map(|cell| {
        let fresh = tuples.len() as u32;
        Some(*tuples.entry([cell.value, *next.of(cell.event).first()?]).or_insert(fresh))
    })
}

/// For each value, some event that holds it. Each term adds a higher offset to its events, so the table need not be cleared between them.
#[derive(Debug, Default)]
pub struct Holders {
    table: Vec<AtomicU32>,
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
        let Self { table, offset, .. } = self;
        sides.for_each_linking(|_, cells| {
            for (at, &Cell { event, value }) in cells.iter().enumerate() {
                cells.get(at + AHEAD).inspect(|cell| prefetch_index(&*table, cell.value as usize));
                let first = table[value as usize].get_mut();
                // An entry of an earlier term wraps round, to above every event.
                let case = event.min(first.wrapping_sub(*offset));
                (*first, cases[event as usize]) = (case + *offset, case);
            }
        });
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
        self.table.resize_with(self.table.len().max(sides.values), AtomicU32::default);
    }

    /// Replaces `edges` by one from each cell to the holder of its value, unless it becomes that.
    fn link(&self, cells: &[Cell], edges: &mut Vec<[u32; 2]>) {
        edges.clear();
        for (at, &Cell { event, value }) in cells.iter().enumerate() {
            cells.get(at + AHEAD).inspect(|cell| prefetch_index(&self.table, cell.value as usize));
            let holder = &self.table[value as usize];
            let found = match holder.load(Relaxed) {
                old if old < self.offset => {
                    holder.compare_exchange(old, event + self.offset, Relaxed, Relaxed).err()
                }
                other => Some(other),
            };
            edges.extend(found.map(|other| [event, other - self.offset]));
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
        if let (&[[key, _]], Some((columns, unlinked))) = (&term.0[..], &self.unlinked)
            && term.is_key()
            && columns.contains(&key)
        {
            sides.shared = Some(unlinked.clone());
        }
        holders.start(&sides, events);
        let mut changed = false;
        sides.tracks.iter().for_each(|track| changed |= self.components.mark(track.present()));
        for track in &sides.tracks {
            let join = |(cells, edges): &mut (Vec<_>, Vec<_>), run| {
                sides.linking(track, run, cells);
                holders.link(cells, edges);
                self.components.join(edges)
            };
            let runs = (0..track.runs()).into_par_iter().with_min_len(4);
            changed |= runs.map_init(Default::default, join).sum::<u64>() > 0;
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
