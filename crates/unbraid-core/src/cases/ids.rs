//! The values of a rule as texts: they name its cases, and tell them again in a later run.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt::Write;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::{Cases, Cell, Events, NO_CASE, NO_TIME, Sides};
use crate::{AttributeId, CaseRule, Result, Term};

/// What the names of cases are made of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Naming {
    /// The name of each attribute. A text that a rule names has none.
    pub columns: BTreeMap<AttributeId, String>,
    /// Whether an id is reused, so that a name also says when its case first had it.
    pub with_times: bool,
}

/// The name of a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaseName {
    /// Its first event.
    pub case: u32,
    /// Such as `order=4711`.
    pub text: String,
    /// Whether its id keeps any other case from having that name, even one that is not among these.
    pub is_exclusive: bool,
}

/// The ids of some events.
pub struct Ids<'a> {
    events: &'a Events,
    texts: Vec<&'a [u8]>,
}

/// An id that a case may be named after.
#[derive(Clone, Copy)]
struct Choice {
    rank: Rank,
    cell: Cell,
    /// The first time at which the case has it.
    since: i64,
}

/// The least is preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    term: u32,
    /// Its event has several values of an attribute that gives a case for each.
    is_one_of_several: bool,
    /// Its event also has the other side of the term, as every span but the root has a parent.
    is_inner: bool,
    links_nothing: bool,
    side: u8,
}

impl<'a> Ids<'a> {
    /// It holds 16 bytes for each distinct value.
    pub fn new(events: &'a Events) -> Self {
        Self { events, texts: events.all_texts() }
    }

    /// Visits each id that an event has on one side of `term`, with a digest that depends only on its texts and on `seed`.
    /// It leaves out one whose value last came with the same `owner` of events.
    pub fn for_each_digest(
        &self,
        (term, side): (&Term<AttributeId>, usize),
        seed: u64,
        owner: impl Fn(u32) -> u32,
        mut visit: impl FnMut(u32, u128),
    ) {
        let (mut last_owner, mut tuple) = (vec![NO_CASE; self.texts.len()], Vec::new());
        self.events.track(term.0[0][side]).for_each(|cell @ Cell { event, value }| {
            if term.0.len() == 1 {
                let own = owner(event);
                if own == NO_CASE || std::mem::replace(&mut last_owner[value as usize], own) != own
                {
                    visit(event, xxh3_128_with_seed(self.texts[value as usize], seed));
                }
            } else if self.parts(term, side, cell).count() == term.0.len() {
                tuple.clear();
                for part in self.parts(term, side, cell) {
                    tuple.extend((part.len() as u64).to_le_bytes().iter().chain(part));
                }
                visit(event, xxh3_128_with_seed(&tuple, seed));
            }
        });
    }

    /// The distinct values of some columns.
    pub fn values(&self, columns: &[AttributeId]) -> Vec<&'a [u8]> {
        let (mut is_seen, mut values) = (vec![false; self.texts.len()], Vec::new());
        for &column in columns {
            self.events.track(column).for_each(|Cell { value, .. }| {
                if !std::mem::replace(&mut is_seen[value as usize], true) {
                    values.push(self.texts[value as usize]);
                }
            });
        }
        values
    }

    /// Names each case after its least id in the first term in which it has any. Where that links nothing and so names
    /// several cases, each gets a suffix: the least `mark` of its events. The cases ascend.
    pub fn names(
        &self,
        rule: &CaseRule<AttributeId>,
        cases: &Cases,
        naming: &Naming,
        mark: impl Fn(u32) -> u64,
    ) -> Result<Vec<CaseName>> {
        let (terms, choices) = (Vec::from_iter(rule.all_terms()), self.choose(rule, cases)?);
        let name = |&(case, choice @ Choice { rank, since, .. }): &(u32, Choice)| CaseName {
            case,
            text: self.text(terms[rank.term as usize], choice, naming),
            is_exclusive: (rank.term as usize) < rule.terms().len()
                && !rank.links_nothing
                && !rank.is_one_of_several
                && (since != NO_TIME || !naming.with_times),
        };
        let mut names: Vec<_> = choices.par_iter().map(name).collect();

        let mut uses = HashMap::<&str, u32>::default();
        let open = || names.iter().zip(&choices).filter(|(name, _)| !name.is_exclusive);
        open().for_each(|(name, _)| *uses.entry(&name.text).or_default() += 1);
        let alike =
            open().filter(|(name, (_, it))| uses[&*name.text] > 1 || it.rank.is_one_of_several);
        let mut marks = HashMap::from_iter(alike.map(|(name, _)| (name.case, u64::MAX)));
        if !marks.is_empty() {
            for (event, case) in (0..).zip(&cases.0) {
                marks.entry(*case).and_modify(|least| *least = mark(event).min(*least));
            }
            for name in &mut names {
                name.text.extend(marks.get(&name.case).map(|&mark| suffix(mark)));
            }
        }
        Ok(names)
    }

    fn choose(
        &self,
        rule: &CaseRule<AttributeId>,
        Cases(cases): &Cases,
    ) -> Result<Vec<(u32, Choice)>> {
        let firsts = Vec::from_iter((0..).zip(cases).filter(|(a, b)| a == *b).map(|it| it.0));
        let (mut place, mut best) = (vec![0; cases.len()], vec![None::<Choice>; firsts.len()]);
        (0u32..).zip(&firsts).for_each(|(at, &first)| place[first as usize] = at);
        for (turn, term) in (0..).zip(rule.all_terms()) {
            if best.iter().all(Option::is_some) {
                break;
            }
            let sides = Sides::new(self.events, term)?;
            for (side, track) in sides.tracks().enumerate() {
                let other = sides.tracks().nth(1 - side).filter(|_| !term.is_key());
                track.for_each(|cell @ Cell { event, value }| {
                    let Some(&at) = place.get(cases[event as usize] as usize) else { return };
                    let rank = Rank {
                        term: turn,
                        is_one_of_several: turn == 0
                            && rule.leader().is_some()
                            && track.of(event).iter().any(|&other| other != value),
                        is_inner: other.is_some_and(|other| !other.of(event).is_empty()),
                        links_nothing: !sides.links(value),
                        side: side as u8,
                    };
                    let since = self.events.micros().get(event as usize).copied();
                    let own = Choice { rank, cell, since: since.unwrap_or(NO_TIME) };
                    let known = best[at as usize].get_or_insert(own);
                    match rank
                        .cmp(&known.rank)
                        .then_with(|| self.order(term, side, cell, known.cell))
                    {
                        Ordering::Less => *known = own,
                        Ordering::Equal => known.since = own.since.min(known.since),
                        Ordering::Greater => {}
                    }
                });
            }
        }
        Ok(firsts.into_iter().zip(best).filter_map(|(case, it)| Some((case, it?))).collect())
    }

    /// Shorter texts come first, so that numbers are in their order.
    fn order(&self, term: &Term<AttributeId>, side: usize, a: Cell, b: Cell) -> Ordering {
        if term.0.len() == 1 && a.value == b.value {
            return Ordering::Equal;
        }
        let parts = |cell| self.parts(term, side, cell).map(|part| (part.len(), part));
        parts(a).cmp(parts(b))
    }

    /// The texts of an id, as far as its event has them. Only a term of one pair may have lists.
    fn parts(
        &self,
        term: &Term<AttributeId>,
        side: usize,
        cell: Cell,
    ) -> impl Iterator<Item = &'a [u8]> {
        let value = move |&id: &AttributeId| match term.0.len() {
            1 => Some(cell.value),
            _ => self.events.track(id).of(cell.event).first().copied(),
        };
        term.side(side).filter_map(value).map(|value| self.texts[value as usize])
    }

    fn text(&self, term: &Term<AttributeId>, choice: Choice, naming: &Naming) -> String {
        let (side, mut text) = (usize::from(choice.rank.side), String::new());
        for (id, value) in term.side(side).zip(self.parts(term, side, choice.cell)) {
            let Some(column) = naming.columns.get(id) else { continue };
            // A spreadsheet would run a cell that starts with a sign.
            let is_odd = column.contains('=') || !column.starts_with(char::is_alphanumeric);
            let value = String::from_utf8_lossy(value);
            let may_be_time = naming.with_times && value.contains('@');
            let comma = if text.is_empty() { "" } else { "," };
            text.extend([comma, &quoted(column, is_odd), "=", &quoted(&value, may_be_time)]);
        }
        let time = chrono::DateTime::from_timestamp_micros(choice.since);
        if let Some(time) = time.filter(|_| naming.with_times) {
            let _ = write!(text, "@{time:?}");
        }
        text
    }
}

/// What tells a case from others that are named after the same id.
pub fn suffix(mark: u64) -> String {
    format!("~{mark:016x}")
}

/// In double quotes if it `must` be, or could be taken for the marks between the parts of a name.
fn quoted(text: &str, must: bool) -> Cow<'_, str> {
    match must || text.contains(['"', ',', '~']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")).into(),
        false => text.into(),
    }
}
