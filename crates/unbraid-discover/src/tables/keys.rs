//! Which proposals are foreign keys, and what follows for their tables.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use unbraid_core::bits::BitSet;
use unbraid_core::cases::{Cell, Events, NO_TIME, Rows};
use unbraid_core::{AttributeId, Result, Term};

use super::DiscoveredTable;
use super::lags::Lags;
use super::names::Names;
use super::proposal::{CONTAINED, Proposal, Proposer};
use super::spec::{ForeignKey, TableSpec};
use super::tenants::repeats;
use crate::lanes::in_two_lanes;
use crate::parameters::{COMPARED_VALUES, NAMED, SURE, UNNAMED};
use crate::precision::quantile;

/// A table with no time takes that of its parent, which gives evidence in the next of so many rounds.
const ROUNDS: usize = 3;
/// A column of which only a part names rows must name so many.
const FEW_LINKS: usize = 8;

/// A foreign key, with all the rows that it links.
pub(super) struct Link {
    pub(super) key: ForeignKey,
    pub(super) term: Term<AttributeId>,
    /// The positions of its tables.
    pub(super) child: usize,
    pub(super) parent: usize,
    /// Each row that names one, with that row.
    pub(super) pairs: Vec<[u32; 2]>,
    pub(super) orphans: u64,
    /// The values of those, if its key is one column.
    pub(super) missing: HashSet<u32>,
    /// Whether its columns also name rows of other tables, or many that are not there.
    pub(super) is_partial: bool,
    /// Whether no two rows name the same one.
    pub(super) is_one_to_one: bool,
    pub(super) lags: Lags,
}

pub(super) struct Schema<'a> {
    pub(super) spec: &'a TableSpec,
    pub(super) tables: Vec<DiscoveredTable>,
    /// Those that link the most rows come first.
    pub(super) links: Vec<Link>,
    pub(super) literals: Vec<String>,
    /// The earliest time of each row, or else that of its parent.
    pub(super) times: Vec<i64>,
    /// For each table with no time, the key through which it has one.
    sources: Vec<Option<ForeignKey>>,
}

/// A proposal, with what the times say.
#[derive(Clone, Copy)]
struct Weighed<'a> {
    proposal: &'a Proposal,
    lags: Lags,
}

impl<'a> Schema<'a> {
    /// It gives `events` the attributes of its literals.
    pub(super) fn new(
        events: &mut Events,
        rows: &Rows,
        spec: &'a TableSpec,
        tenant: Option<AttributeId>,
    ) -> Result<Self> {
        let names = Names::new(spec);
        let proposer = Proposer::new(events, spec, &names, tenant);
        let key = |at: usize| match (&spec.tables[at].key[..], spec.first_key(at)) {
            (given, _) if spec.is_settled => given.to_vec(),
            ([], Some(id)) => proposer.qualified(id),
            ([], None) => proposer.tuple_key(at),
            (given, _) => given.to_vec(),
        };
        let keys: Vec<_> = (0..spec.tables.len()).into_par_iter().map(key).collect();
        let proposals = proposer.all(&keys);
        let table = |(key, times): (_, &Vec<_>)| DiscoveredTable {
            key,
            times: times.clone(),
            ..Default::default()
        };
        let mut schema = Self {
            spec,
            tables: keys.into_iter().zip(&rows.counts).map(table).collect(),
            links: Vec::new(),
            literals: Vec::new(),
            times: rows.first_times(),
            sources: vec![None; spec.tables.len()],
        };
        for _ in 0..ROUNDS {
            let weigh = |proposal| Weighed { proposal, lags: schema.lags(rows, proposal) };
            let chosen = choose(spec, &names, proposals.par_iter().map(weigh).collect());
            let known =
                std::mem::take(&mut schema.links).into_iter().map(|link| (link.key.clone(), link));
            let mut known = std::collections::BTreeMap::from_iter(known);
            let mut new = Vec::new();
            for Weighed { proposal, .. } in &chosen {
                if !known.contains_key(&proposal.key) {
                    new.push((*proposal, schema.term(events, rows, &proposal.key)?));
                }
            }
            let new = in_two_lanes(new, |(proposal, term)| schema.link(events, proposal, term))?;
            known.extend(new.into_iter().map(|link| (link.key.clone(), link)));
            for Weighed { proposal, lags } in chosen {
                let Some(link) = known.remove(&proposal.key) else { continue };
                schema.links.extend((!link.pairs.is_empty()).then_some(Link { lags, ..link }));
            }
            schema.links.sort_by_key(|link| Reverse(link.pairs.len()));
            if !schema.inherit_times(rows) {
                break;
            }
        }
        schema.describe_tables(events);
        Ok(schema)
    }

    fn table_of(&self, columns: &[AttributeId]) -> usize {
        self.spec.column(columns[0]).table
    }

    /// Behind whichever time of the parents says the most.
    fn lags(&self, rows: &Rows, Proposal { key, links, .. }: &Proposal) -> Lags {
        let (child, parent) = (self.table_of(&key.child), self.table_of(&key.parent));
        // A time that came through these columns is no evidence for them.
        let is_source = |table: usize, columns| {
            self.sources[table].as_ref().is_some_and(|source| source.child[0] == columns)
        };
        if is_source(child, key.child[0]) || is_source(parent, key.parent[0]) {
            return Lags::default();
        }
        let behind = |time: &dyn Fn(u32) -> i64| {
            let all =
                links.iter().map(|&[child, parent]| [time(parent), self.times[child as usize]]);
            Vec::from_iter(all.filter(|times| !times.contains(&NO_TIME)))
        };
        let first = behind(&|row| self.times[row as usize]);
        let own =
            (0..self.spec.shape.times[parent]).map(|at| behind(&|row| rows.times_of(row)[at]));
        let others = Vec::from_iter(
            own.filter(|links| 10 * links.len() >= 9 * first.len() && *links != first),
        );
        let better =
            |best: Lags, next: Lags| if next.bits() > best.bits().max(0.0) { next } else { best };
        others.into_iter().map(Lags::new).fold(Lags::new(first), better)
    }

    /// The term of a foreign key, and the cells to which it applies.
    fn term(
        &mut self,
        events: &mut Events,
        rows: &Rows,
        key: &ForeignKey,
    ) -> Result<(Term<AttributeId>, usize)> {
        let parent = self.table_of(&key.parent);
        let mut term = Term(key.parent.iter().zip(&key.child).map(|(&a, &b)| [a, b]).collect());
        let mut cells = events.track(key.child[0]).values().len();
        if let Some((column, text)) = &key.when {
            let literal = AttributeId((self.spec.columns.len() + self.literals.len()) as u32);
            let value = events.values_of([text.clone()].into_iter())?[0];
            events.set(literal, rows.of(parent).map(|event| Cell { event, value }));
            self.literals.push(text.clone());
            term.0.push([literal, *column]);
            cells = events.track(*column).values().iter().filter(|&&own| own == value).count();
        }
        Ok((term, cells))
    }

    fn link(
        &self,
        events: &Events,
        proposal: &Proposal,
        (term, cells): (Term<AttributeId>, usize),
    ) -> Result<Link> {
        let key = &proposal.key;
        let (child, parent) = (self.table_of(&key.child), self.table_of(&key.parent));
        let mut pairs = events.parents(&term)?;
        let orphans = cells.saturating_sub(pairs.len()) as u64;
        let mut missing = HashSet::default();
        if orphans > 0 && term.0.len() == 1 {
            let has_parent = BitSet::new(events.count(), pairs.iter().map(|pair| pair[0]));
            events.track(key.child[0]).for_each(|cell| {
                missing.extend((!has_parent.has(cell.event)).then_some(cell.value));
            });
        }
        pairs.retain(|[child, parent]| child != parent);
        let mut is_named = fixedbitset::FixedBitSet::with_capacity(events.count());
        Ok(Link {
            key: key.clone(),
            is_partial: key.when.is_some() || proposal.contained < CONTAINED,
            is_one_to_one: pairs.iter().all(|pair| !is_named.put(pair[1] as usize)),
            lags: Lags::default(),
            term,
            child,
            parent,
            pairs,
            orphans,
            missing,
        })
    }

    /// Gives the rows of each table with no time those of their parents, and tells whether that changed any.
    fn inherit_times(&mut self, rows: &Rows) -> bool {
        let has_own = |table: usize| self.spec.shape.times[table] > 0;
        let mut sources = vec![None; self.tables.len()];
        let mut is_timed = Vec::from_iter((0..self.tables.len()).map(has_own));
        (0..self.tables.len())
            .filter(|&table| !has_own(table))
            .flat_map(|table| rows.of(table))
            .for_each(|row| self.times[row as usize] = NO_TIME);
        while let Some(link) = self.next_source(&is_timed) {
            let Link { key, child, pairs, .. } = &self.links[link];
            pairs.iter().for_each(|&[child, parent]| {
                self.times[child as usize] = self.times[parent as usize]
            });
            (sources[*child], is_timed[*child]) = (Some(key.clone()), true);
        }
        std::mem::replace(&mut self.sources, sources) != self.sources
    }

    /// Lines are written under their header, so in its order. Failing that, a row cannot be older than its latest parent.
    fn next_source(&self, is_timed: &[bool]) -> Option<usize> {
        let is_open = |link: &Link| {
            let given = self.spec.tables[link.child].time_of;
            !is_timed[link.child]
                && is_timed[link.parent]
                && given.is_none_or(|parent| parent == link.parent)
        };
        let merit = |&at: &usize| {
            let Link { child, pairs, .. } = &self.links[at];
            let steps_back = pairs.windows(2).filter(|pair| pair[1][1] < pair[0][1]).count();
            let times = pairs
                .iter()
                .step_by(1 + pairs.len() / 1000)
                .map(|pair| self.times[pair[1] as usize]);
            let is_full = 10 * pairs.len() as u64 >= 8 * self.spec.tables[*child].rows;
            (is_full, 20 * steps_back < pairs.len(), quantile(times, 0.5))
        };
        (0..self.links.len()).filter(|&at| is_open(&self.links[at])).max_by_key(merit)
    }

    fn describe_tables(&mut self, events: &Events) {
        let places = self.places();
        for (at, hint) in self.spec.tables.iter().enumerate() {
            let source =
                self.links.iter().find(|link| Some(&link.key) == self.sources[at].as_ref());
            let gives_events = |link: &&Link| {
                if self.spec.is_settled { hint.time_of.is_some() } else { !link.is_one_to_one }
            };
            let named = self.links.iter().find(|link| link.parent == at);
            // A status that differs among the rows of one parent is a step in its history.
            let is_history = |id: AttributeId| {
                let Some(link) = self.links.iter().find(|link| link.child == at) else {
                    return false;
                };
                let states = link
                    .pairs
                    .iter()
                    .take(10_000)
                    .map(|&[row, parent]| (parent, events.track(id).of(row)));
                let states = HashSet::from_iter(states);
                named.is_none()
                    && 2 * states.len()
                        >= 3 * HashSet::from_iter(states.iter().map(|state| state.0)).len()
            };
            let table = &mut self.tables[at];
            table.time_of = source.filter(gives_events).map(|link| link.parent);
            table.activity = hint
                .activity
                .filter(|&(id, is_sure)| is_sure || is_history(id))
                .map(|activity| activity.0);
            table.place = if self.spec.is_settled { at } else { places[at] };
            if let Some(link) = named.filter(|_| hint.key.is_empty()) {
                table.key.clone_from(&link.key.parent);
            }
            table.repeats = repeats(events, self.spec, &table.key);
        }
    }

    /// Of two linked tables the parent comes first, unless it is the later one.
    fn places(&self) -> Vec<usize> {
        let (count, mut order) = (self.tables.len(), Vec::new());
        let arrows = self.links.iter().filter(|link| link.child != link.parent);
        let arrows = Vec::from_iter(arrows.map(|link| match link.lags.come_first() {
            true => [link.child, link.parent],
            false => [link.parent, link.child],
        }));
        let waits = |order: &[usize], table: usize| {
            arrows.iter().filter(|[from, to]| *to == table && !order.contains(from)).count()
        };
        while let Some(next) = (0..count)
            .filter(|table| !order.contains(table))
            .min_by_key(|&table| waits(&order, table))
        {
            order.push(next);
        }
        let mut places = vec![0; count];
        order.into_iter().enumerate().for_each(|(place, table)| places[table] = place);
        places
    }
}

impl Weighed<'_> {
    /// The bits that speak for it. `are_names_telling` is whether other foreign keys are named after their tables.
    fn support(&self, are_names_telling: bool) -> f64 {
        let Proposal { contained, fit, affinity, is_counter, is_own_key, is_within, .. } =
            *self.proposal;
        let name = if affinity == 0.0 && are_names_telling { -UNNAMED } else { NAMED * affinity };
        // Any counter has the range and the pace of another, and so has a part of any column.
        let range = if is_own_key || is_within { fit.range.min(0.0) } else { fit.range };
        let time = self.lags.bits();
        match contained >= CONTAINED && !is_counter {
            // A row's own key names no other row of its table.
            _ if is_own_key && is_within => 0.0,
            true => name + fit.kind + range + time,
            // Two columns of names have a few in common.
            false if self.proposal.links.len() < FEW_LINKS && contained < CONTAINED => 0.0,
            false => name + fit.kind + range.min(0.0) + time.min(0.0),
        }
    }

    /// Among the keys that one column may refer to, that is right for which this is greatest.
    fn preference(&self) -> (bool, bool, f64) {
        let Proposal { contained, fit, cost, affinity, ref links, .. } = *self.proposal;
        let values = links.len().min(COMPARED_VALUES) as f64;
        (
            contained >= CONTAINED,
            affinity == 1.0,
            NAMED * affinity + fit.kind + self.lags.bits() - values * cost,
        )
    }
}

/// The declared keys, and for each other column the best that is sure, with any that take the values which it leaves.
fn choose<'a>(spec: &TableSpec, names: &Names<'_>, all: Vec<Weighed<'a>>) -> Vec<Weighed<'a>> {
    let (mut chosen, mut open): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|weighed| spec.declared.contains(&weighed.proposal.key));
    let is_named = |weighed: &&Weighed<'_>| {
        weighed.proposal.affinity == 1.0 && weighed.proposal.contained >= CONTAINED
    };
    let are_names_telling = open
        .iter()
        .chain(&chosen)
        .filter(is_named)
        .any(|weighed| names.names_something(weighed.proposal.key.child[0]));
    open.retain(|weighed| weighed.support(are_names_telling) >= SURE);
    // A text that names the table decides, unless the values show that all rows name those of one table.
    let is_proven = |Weighed { proposal, .. }: &&Weighed<'_>| {
        proposal.key.when.is_none() && proposal.contained > 0.99 && proposal.fit.kind >= NAMED
    };
    let proven = HashSet::from_iter(
        open.iter().filter(is_proven).map(|weighed| weighed.proposal.key.child[0]),
    );
    open.retain(|Weighed { proposal, .. }| {
        proposal.key.when.is_none() || !proven.contains(&proposal.key.child[0])
    });
    let conditional = HashSet::from_iter(
        open.iter()
            .filter(|weighed| weighed.proposal.key.when.is_some())
            .map(|weighed| weighed.proposal.key.child[0]),
    );
    open.retain(|weighed| {
        weighed.proposal.key.when.is_some() || !conditional.contains(&weighed.proposal.key.child[0])
    });
    open.sort_by(|a, b| {
        b.preference().partial_cmp(&a.preference()).unwrap_or(std::cmp::Ordering::Equal)
    });

    // A table's own key has the pace of any table that has a row for each of its rows, so other columns come first.
    open.sort_by_key(|weighed| weighed.proposal.is_own_key && weighed.proposal.affinity == 0.0);

    // The sampled rows that have a parent by each column, alone or in a tuple. A text has only one such column.
    let group = |key: &ForeignKey| {
        (key.when.as_ref().map_or(key.child[0], |when| when.0), key.child.len() > 1)
    };
    let mut taken = HashMap::<_, HashSet<u32>>::default();
    let declared =
        HashSet::from_iter(chosen.iter().flat_map(|weighed| weighed.proposal.key.child.clone()));
    for next in open.iter().filter(|weighed| !declared.contains(&weighed.proposal.key.child[0])) {
        let Proposal { key, links, fit, contained, .. } = next.proposal;
        let rows = taken.entry(group(key)).or_default();
        let is_first =
            rows.is_empty() || key.when.is_some() || fit.kind >= SURE && *contained < CONTAINED;
        let tables = |key: &ForeignKey| {
            let [a, b] = [key.child[0], key.parent[0]].map(|id| spec.column(id).table);
            (a.min(b), a.max(b))
        };
        let is_reverse = |other: &Weighed<'_>| {
            let other = &other.proposal.key;
            other.child == key.parent && other.parent == key.child
                || next.proposal.is_own_key && tables(other) == tables(key)
        };
        if is_first
            && !links.iter().any(|link| rows.contains(&link[0]))
            && !chosen.iter().any(is_reverse)
        {
            rows.extend(links.iter().map(|link| link[0]));
            chosen.push(*next);
        }
    }
    // Of two keys with the same values, a column refers to the one that the other refers to.
    let further = |weighed: &Weighed<'a>| {
        let key = &weighed.proposal.key;
        let beyond = chosen.iter().find(|other| {
            other.proposal.key.child == key.parent && other.proposal.key.when.is_none()
        })?;
        let wanted = ForeignKey { parent: beyond.proposal.key.parent.clone(), ..key.clone() };
        open.iter()
            .find(|other| other.proposal.key == wanted && !declared.contains(&key.child[0]))
            .copied()
    };
    let mut direct =
        Vec::from_iter(chosen.iter().map(|weighed| further(weighed).unwrap_or(*weighed)));
    direct.sort_by_key(|weighed| &weighed.proposal.key);
    direct.dedup_by_key(|weighed| &weighed.proposal.key);
    direct
}
