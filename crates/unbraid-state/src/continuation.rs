//! The work of the one task that gives new events their cases.

use foldhash::HashMap;
use itertools::Itertools;
use tokio::runtime::Handle;
use unbraid_core::cases::{Attached, Cases, Events, Ids, NO_CASE, NO_TIME, Naming};
use unbraid_core::{AttributeId, Term};
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::attach::{Hosts, hosts};
use crate::id::{Id, PARENT, Terms};
use crate::ledger::{Ledger, Reader};
pub use crate::pieces::NewEvents;
use crate::pieces::Pieces;
use crate::records::Link;
use crate::spellings::Sample;
use crate::stitch::{Graph, Stitched};
use crate::update::{Changes, Expiry, Update};

/// A run that goes on from a [`Ledger`]. Its methods block, so they must not be called from a task of the runtime.
pub struct Continuation<'a> {
    reader: Reader<'a>,
    /// The rows whose time later ones may take: each with its id, its number and that time.
    parents: Vec<(Id, u32, i64)>,
}

/// The cases of new events.
pub struct Continued {
    /// A case that only shares new events has a number that no event has.
    pub attached: Attached,
    /// The name of each of those cases.
    pub names: HashMap<u32, String>,
    /// For each event that could be attached to cases, the name under which later changes to that are recorded.
    pub attached_ids: HashMap<u32, String>,
    /// What the run adds to the state, unless it is a repeat.
    pub update: Option<Update>,
}

impl<'a> Continuation<'a> {
    /// It reads and writes on `runtime`.
    pub fn new(ledger: &'a Ledger, runtime: &'a Handle) -> Self {
        Self { reader: Reader { ledger, runtime }, parents: Vec::new() }
    }

    /// Gives each row on the second side of `term` that has no time that of its parent in an earlier run, and keeps those
    /// of the rows on the first side for later ones.
    pub fn inherit(
        &mut self,
        events: &Events,
        (term, naming): (&Term<AttributeId>, &Naming),
        times: &mut [i64],
    ) -> Result<()> {
        let columns = term.0.as_flattened().iter().filter_map(|id| naming.columns.get(id));
        let (seed, ids) = (xxh3_64(columns.format("\0").to_string().as_bytes()), Ids::new(events));
        let mut orphans = Vec::new();
        for side in 0..2 {
            ids.for_each_digest(
                (term, side),
                seed,
                |row| row,
                |row, digest| match (side, Id::new(digest, PARENT, 0), times[row as usize]) {
                    (1, id, NO_TIME) => orphans.push((id, row)),
                    (0, id, time) if time != NO_TIME => self.parents.push((id, row, time)),
                    _ => {}
                },
            );
        }
        let known = self.reader.links(orphans.iter().map(|orphan| orphan.0))?;
        let known = HashMap::from_iter(known.iter().rev().map(|link| (link.id, link.time)));
        for (id, row) in orphans {
            times[row as usize] = known.get(&id).copied().unwrap_or(NO_TIME);
        }
        Ok(())
    }

    /// Gives the events their cases, and writes the tables of the run.
    pub fn finish(self, new: &NewEvents<'_>) -> Result<Continued> {
        let (ledger, terms) = (self.reader.ledger, Terms::new(new.rule));
        let (pieces, sample) = rayon::join(|| Pieces::new(new, &terms), || Sample::new(new));
        let pieces = pieces?;
        let middle = pieces.middle();
        let Pieces { all, of_events, holders, stands_alone } = pieces;
        let starts = Vec::from_iter(all.iter().map(|piece| piece.start));

        let mut known = self.reader.look_up(holders.iter().map(|holder| holder.0))?;
        let expiry = Expiry::new(ledger, middle, !all.is_empty())?;
        let expiring = self.reader.oldest_links(expiry.runs)?;
        self.reader.add_groups(&mut known, &expiring)?;

        let (mut graph, mut next_case) = (Graph::new(all, holders, &mut known), ledger.next_case);
        let former = self.reader.former_names()?;
        let mut stitched = graph.stitch(&terms, new.max_gap, &former, &mut next_case);
        let (before, now) =
            (hosts(&graph, &stitched, &terms, graph.pieces)?, hosts(&graph, &stitched, &terms, 0)?);
        if ledger.is_repeat {
            return Ok(Continued::new(&of_events, &stands_alone, &stitched, &now));
        }

        let untimed = stitched.cases.iter_mut().filter(|case| case.start == NO_TIME);
        untimed
            .filter(|case| case.end == NO_TIME)
            .for_each(|it| it.end = middle.unwrap_or(NO_TIME));
        let group_of = |node: u32| stitched.cases[stitched.case_of[node as usize] as usize].group;
        // An attached event goes only to the one case of a group that has its id.
        let link = |&(id, piece): &(Id, u32)| {
            let is_timed = new.max_gap.is_some() && terms.attaching().contains(&id.term());
            let time = if is_timed { starts[piece as usize] } else { NO_TIME };
            Link { id, group: group_of(piece), time }
        };
        let parent = |&(id, row, time): &(Id, u32, i64)| {
            let piece = Some(of_events[row as usize]).filter(|&piece| piece != NO_CASE);
            Link { id, group: piece.map_or(-1, group_of), time }
        };
        let case_of = |link: &Link| {
            let node = graph.pieces as usize + known.groups.get(&link.group)?.start;
            Some((*link, stitched.case_of[node]))
        };
        let own = graph.holders.iter().filter(|holder| holder.1 < graph.pieces);
        let moved = now
            .iter()
            .filter(|(node, it)| **node >= graph.pieces && before.get(*node) != Some(*it));
        let changes = || Changes {
            links: own.map(link).chain(self.parents.iter().map(parent)).collect(),
            found: known.links.iter().filter_map(case_of).collect(),
            expiring: expiring.iter().filter_map(case_of).collect(),
            moved: moved
                .map(|(&node, hosts)| (stitched.case_of[node as usize], &hosts[..]))
                .collect(),
            stitched: &stitched,
            sample: &sample,
        };
        let (update, continued) = rayon::join(
            || changes().write(&self.reader, expiry, middle, next_case),
            || Continued::new(&of_events, &stands_alone, &stitched, &now),
        );
        Ok(Continued { update: Some(update?), ..continued })
    }
}

/// With no names, and no state.
impl From<Attached> for Continued {
    fn from(attached: Attached) -> Self {
        let (names, attached_ids, update) = Default::default();
        Self { attached, names, attached_ids, update }
    }
}

impl Continued {
    fn new(of_events: &[u32], stands_alone: &[bool], stitched: &Stitched, hosts: &Hosts) -> Self {
        let case = |at: u32| &stitched.cases[at as usize];
        let cases_of = |piece: u32| {
            let own = std::slice::from_ref(&stitched.case_of[piece as usize]);
            match case(own[0]).is_attached().then(|| hosts.get(&piece)) {
                Some(Some(hosts)) => hosts,
                Some(None) if !stands_alone[piece as usize] => &[][..],
                _ => own,
            }
        };
        // Labelling knows a case by its first event.
        let (mut numbers, mut of_pieces) = (vec![NO_CASE; stitched.cases.len()], Vec::new());
        let (mut shared, mut attached_ids) = (Vec::new(), HashMap::default());
        for (event, &piece) in (0..).zip(of_events) {
            if piece as usize != of_pieces.len() {
                continue;
            }
            let own = case(stitched.case_of[piece as usize]);
            attached_ids.extend(own.is_attached().then(|| (event, own.name.clone())));
            of_pieces.push(match cases_of(piece) {
                &[only] => {
                    numbers[only as usize] = event.min(numbers[only as usize]);
                    numbers[only as usize]
                }
                several => {
                    shared.extend(several.iter().map(|&host| [event, host]));
                    NO_CASE
                }
            });
        }
        let mut spare = of_events.len() as u32;
        for [_, host] in &mut shared {
            let number = &mut numbers[*host as usize];
            if *number == NO_CASE {
                (*number, spare) = (spare, spare + 1);
            }
            *host = *number;
        }
        shared.sort_unstable();
        let cases =
            of_events.iter().map(|&it| of_pieces.get(it as usize).copied().unwrap_or(NO_CASE));
        let used = numbers.iter().zip(&stitched.cases).filter(|(number, _)| **number != NO_CASE);
        Self {
            attached: Attached { cases: Cases(cases.collect()), shared },
            names: used.map(|(&number, case)| (number, case.name.clone())).collect(),
            attached_ids,
            update: None,
        }
    }
}
