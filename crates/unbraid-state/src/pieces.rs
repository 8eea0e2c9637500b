//! New events, summed up as the cases that they make by themselves.
//!
//! More events only ever join such *pieces*. An event that could be attached to cases is a piece of its own.

use std::ops::Range;
use std::time::Duration;

use rayon::prelude::*;
use unbraid_core::cases::{Cases, Events, Ids, NO_CASE, NO_TIME, Naming};
use unbraid_core::{AttributeId, CaseRule, Result};

use crate::id::{Id, Terms};
use crate::records::Case;

/// The events of a run, and what makes their cases.
pub struct NewEvents<'a> {
    /// With the columns of the rule.
    pub events: &'a Events,
    /// The rule.
    pub rule: &'a CaseRule<AttributeId>,
    /// The longest pause within a case.
    pub max_gap: Option<Duration>,
    /// How a new case is named.
    pub naming: &'a Naming,
    /// Tells an event from all others.
    pub mark: &'a (dyn Fn(u32) -> u64 + Sync),
    /// The first and the last time of each, which differ in a row of a table. Both are empty if there are no times.
    pub times: [&'a [i64]; 2],
}

pub(crate) struct Pieces {
    /// In the order of their first events, with no group or number yet.
    pub(crate) all: Vec<Case>,
    /// The position of the piece of each event, or [`NO_CASE`].
    pub(crate) of_events: Vec<u32>,
    /// Each id with each piece that has it, ascending.
    pub(crate) holders: Vec<(Id, u32)>,
    /// Whether a piece is a case while it is attached to none.
    pub(crate) stands_alone: Vec<bool>,
}

impl Pieces {
    pub(crate) fn new(new: &NewEvents<'_>, terms: &Terms<'_>) -> Result<Self> {
        let (ids, joined) = (Ids::new(new.events), new.events.joined(new.rule, new.max_gap)?);
        let of_side = |(term, side): (u16, usize)| {
            let (mut found, is_joining) = (Vec::new(), terms.joining().contains(&term));
            let owner = |event: u32| joined.0[event as usize];
            ids.for_each_digest((terms.get(term), side), term.into(), owner, |event, digest| {
                if !is_joining || owner(event) != NO_CASE {
                    found.push((Id::new(digest, term, side), event));
                }
            });
            found
        };
        let holders_in = |some: Range<u16>| -> Vec<_> {
            let sides = some.flat_map(|term| terms.sides(term).map(move |side| (term, side)));
            Vec::from_iter(sides).into_par_iter().flat_map(of_side).collect()
        };

        let (mut holders, mut cases) = (holders_in(terms.attaching()), joined.clone());
        for &(_, event) in &holders {
            let case = &mut cases.0[event as usize];
            *case = event.min(*case);
        }
        let (pieces, mut joining) =
            rayon::join(|| Self::of_cases(new, &ids, cases), || holders_in(terms.joining()));
        let mut pieces = pieces?;
        holders.append(&mut joining);
        let by_leader = new.rule.leader().map(|_| terms.attaching().start);
        for (id, holder) in &mut holders {
            let event = std::mem::replace(holder, pieces.of_events[*holder as usize]);
            if joined.0[event as usize] == NO_CASE {
                pieces.all[*holder as usize].attached_by.push(*id);
                pieces.stands_alone[*holder as usize] |= by_leader != Some(id.term());
            }
        }
        pieces.holders.append(&mut holders);
        pieces.holders.par_sort_unstable();
        pieces.holders.dedup();
        Ok(pieces)
    }

    /// Its holders are only those of names.
    fn of_cases(new: &NewEvents<'_>, ids: &Ids<'_>, cases: Cases) -> Result<Self> {
        let names = ids.names(new.rule, &cases, new.naming, new.mark)?;
        let open = (0..).zip(&names).filter(|(_, name)| !name.is_exclusive);
        let holders = open.map(|(piece, name)| (Id::of_name(&name.text), piece)).collect();
        let (Cases(mut of_events), mut names, mut all) = (cases, names.into_iter(), Vec::new());
        for event in 0..of_events.len() {
            let piece = match of_events[event] {
                NO_CASE => continue,
                first if first as usize == event => {
                    let name = names.next().map(|name| name.text).unwrap_or_default();
                    all.push(Case { name, start: NO_TIME, end: NO_TIME, ..Case::default() });
                    all.len() as u32 - 1
                }
                first => of_events[first as usize],
            };
            of_events[event] = piece;
            let [start, end] = new.times.map(|times| times.get(event).copied().unwrap_or(NO_TIME));
            all[piece as usize].add(1, start, end);
        }
        Ok(Self { stands_alone: vec![false; all.len()], all, of_events, holders })
    }

    /// The median of the times at which they end.
    pub(crate) fn middle(&self) -> Option<i64> {
        let ends = self.all.iter().map(|piece| piece.end).filter(|&end| end != NO_TIME);
        let mut ends = Vec::from_iter(ends);
        let middle = ends.len().checked_sub(1)? / 2;
        Some(*ends.select_nth_unstable(middle).1)
    }
}
