//! The rule that makes a case of each row of one table.
//!
//! Rows that lead to a root row are in its case, and so are those that it names one to one. OR joins these. A row that
//! several cases name is only attached, so that it joins none of them, and master data is left out.

use serde::{Deserialize, Serialize};
use unbraid_core::cases::{Events, NO_CASE, Rows};
use unbraid_core::{AttributeId, CaseRule, Result, Term};

use super::keys::{Link, Schema};
use crate::parameters::{FEW_PARTS, SAME_EVENTS};

/// The owner of a row that several cases share.
const SHARED: u32 = NO_CASE - 1;

/// The part that a table has in some cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Each of its rows is a case.
    Root,
    /// Its rows belong to one case each.
    Part,
    /// Its rows take part in several cases, and do not join them.
    Shared,
    /// Cases name its rows, but it is no step of theirs.
    Master,
    /// Nothing leads from it to a case.
    Unrelated,
}

/// A rule, and how it came about.
#[derive(Clone)]
pub(super) struct Root {
    pub(super) rule: CaseRule<AttributeId>,
    pub(super) roles: Vec<Role>,
    /// The tables that have one row in a case, however many runs it holds: the root, and those above it.
    pub(super) given: Vec<usize>,
}

struct Growth<'a> {
    schema: &'a Schema<'a>,
    /// For each row, the root row that it leads to, [`SHARED`] or [`NO_CASE`].
    owners: Vec<u32>,
    roles: Vec<Role>,
    /// Whether OR joins the rows of each table.
    is_joined: Vec<bool>,
    /// Whether the rows under those of each table are left out.
    is_closed: Vec<bool>,
    given: Vec<usize>,
    /// The links by which OR has joined tables from above.
    below: Vec<&'a Link>,
    joined: Vec<Term<AttributeId>>,
    attached: Vec<Term<AttributeId>>,
}

impl Root {
    /// The tables that are named by others, and those with several times that belong to no other.
    pub(super) fn tables(schema: &Schema<'_>) -> Vec<usize> {
        let named = |table: usize| schema.links.iter().filter(|link| link.parent == table).count();
        let stands_alone = |table: usize| {
            let own = || schema.links.iter().filter(|link| link.child == table);
            schema.spec.shape.times[table] > 1
                && !schema.tables[table].key.is_empty()
                && (schema.spec.takes_lone_tables || own().next().is_some())
                && !own().any(|link| link.lags.are_close())
        };
        let mut tables = Vec::from_iter(
            (0..schema.tables.len()).filter(|&table| named(table) > 0 || stands_alone(table)),
        );
        // Of tables that give the same cases, the first is their root.
        tables.sort_by_key(|&table| std::cmp::Reverse(named(table)));
        tables
    }

    /// Whether it reaches its parts through rows that only collect those, afterwards, as a payment run does.
    pub(super) fn is_batch(&self, schema: &Schema<'_>) -> bool {
        let collects = |table: usize| {
            let mut links = schema.links.iter().filter(|link| link.parent == table).peekable();
            links.peek().is_some()
                && links.all(|link| link.lags.come_first() && !link.is_one_to_one)
        };
        let is_below =
            |&table: &usize| self.roles[table] == Role::Part && !self.given.contains(&table);
        // A review collects its comments too, but those belong to nothing else.
        let takes_from_others = |&table: &usize| {
            let collected = schema.links.iter().filter(|link| link.parent == table);
            collected
                .flat_map(|own| schema.links.iter().filter(|link| link.child == own.child))
                .any(|link| link.parent != table && self.roles[link.parent] == Role::Part)
        };
        collects(self.given[0])
            || (0..self.roles.len()).filter(is_below).filter(takes_from_others).any(collects)
    }

    /// Whether the events of a table are in its cases, or may be steps of any others. Logins that only name a user are not.
    pub(super) fn competes_for(&self, schema: &Schema<'_>, table: usize) -> bool {
        let mut links =
            schema.links.iter().filter(|link| link.child == table || link.parent == table);
        !matches!(self.roles[table], Role::Master | Role::Unrelated)
            || schema.spec.shape.times[table] > 1
            || links.any(|link| link.lags.show_a_step())
    }

    /// One for the rows of `table`, and one for their trees if they name each other.
    pub(super) fn all(
        events: &Events,
        rows: &Rows,
        schema: &Schema<'_>,
        table: usize,
    ) -> Result<Vec<Self>> {
        let key = key_of(&schema.tables[table].key);
        let within = schema.links.iter().filter(|link| link.child == table && link.parent == table);
        let trees = Vec::from_iter(within.map(|link| link.term.clone()));
        // Rows with one key are one record.
        let repeats = Vec::from_iter((schema.tables[table].repeats > 0).then(|| key.clone()));
        let trees = (!trees.is_empty()).then(|| [&repeats[..], &trees].concat());
        let mut roots = Vec::new();
        for terms in [repeats].into_iter().chain(trees) {
            let mut growth = Growth::new(schema, events.count(), table);
            let tops = (!terms.is_empty())
                .then(|| events.cases(&CaseRule::any_of(terms.clone()), None))
                .transpose()?;
            for row in rows.of(table) {
                growth.owners[row as usize] =
                    tops.as_ref().map_or(row, |tops| tops.0[row as usize].min(row));
            }
            growth.joined = terms;
            growth.grow();
            let is_named = growth.joined.iter().any(|term| term.side(0).eq(key.side(0)));
            let terms = (!is_named).then(|| key.clone()).into_iter().chain(growth.joined);
            let rule = CaseRule::any_of(terms.collect()).attaching(growth.attached);
            roots.push(Self { rule, roles: growth.roles, given: growth.given });
        }
        Ok(roots)
    }

    /// With the cases of another process beside its own, unless the two have a table in common.
    pub(super) fn beside(&self, other: &Self) -> Option<Self> {
        let is_own = |role: &Role| matches!(role, Role::Root | Role::Part);
        let is_in = |role: &Role| is_own(role) || *role == Role::Shared;
        let both = || self.roles.iter().zip(&other.roles);
        both().all(|(a, b)| !(is_own(a) && is_in(b) || is_in(a) && is_own(b))).then_some(())?;
        let terms = [self.rule.terms(), other.rule.terms()].concat();
        Some(Self {
            rule: CaseRule::any_of(terms)
                .attaching([self.rule.attached(), other.rule.attached()].concat()),
            roles: both()
                .map(|(&a, &b)| if is_in(&b) || a == Role::Unrelated { b } else { a })
                .collect(),
            given: [&self.given[..], &other.given].concat(),
        })
    }
}

fn key_of(columns: &[AttributeId]) -> Term<AttributeId> {
    Term(columns.iter().map(|&id| [id; 2]).collect())
}

impl<'a> Growth<'a> {
    fn new(schema: &'a Schema<'a>, rows: usize, root: usize) -> Self {
        let tables = || 0..schema.tables.len();
        Self {
            schema,
            owners: vec![NO_CASE; rows],
            roles: tables()
                .map(|table| if table == root { Role::Root } else { Role::Unrelated })
                .collect(),
            is_joined: tables().map(|table| table == root).collect(),
            is_closed: tables().map(|_| false).collect(),
            given: vec![root],
            below: Vec::new(),
            joined: Vec::new(),
            attached: Vec::new(),
        }
    }

    fn has(&self, table: usize) -> bool {
        matches!(self.roles[table], Role::Root | Role::Part | Role::Shared)
    }

    /// A table gets all its rows before any other is reached through it, and is reached from above if it can be.
    fn grow(&mut self) {
        let mut open =
            Vec::from_iter(self.schema.links.iter().filter(|link| link.child != link.parent));
        loop {
            let turn = |link: &Link| match (self.has(link.child), self.has(link.parent)) {
                (true, true) => Some(0),
                (false, true) if self.is_joined[link.parent] => {
                    Some(1 + usize::from(link.is_partial))
                }
                (true, false) => {
                    Some(3 + usize::from(link.is_partial || !self.is_joined[link.child]))
                }
                (false, true) => Some(5),
                (false, false) => None,
            };
            let next = (0..open.len()).filter_map(|at| Some((turn(open[at])?, at))).min();
            let Some((turn, link)) = next.map(|(turn, at)| (turn, open.remove(at))) else { return };
            match turn {
                0 => self.across(link),
                3 | 4 => self.up(link),
                _ => self.down(link),
            }
        }
    }

    /// Takes in the table whose rows name those of one that it has.
    fn down(&mut self, link: &'a Link) {
        // A customer may name its latest order, and is still no part of that.
        let is_above = |other: &Link| {
            other.child == link.parent && other.parent == link.child && !other.is_one_to_one
        };
        let is_shared = self.roles[link.parent] == Role::Shared;
        if self.is_closed[link.parent]
            || self.schema.links.iter().any(is_above)
            || is_shared && !self.has_events(link.child)
        {
            return;
        }
        self.pass_down(link);
        self.roles[link.child] = if is_shared { Role::Shared } else { Role::Part };
        self.is_joined[link.child] = self.is_joined[link.parent] && !link.is_partial;
        self.add(link, self.is_joined[link.child]);
        if self.is_joined[link.child] {
            self.join_orphans(link);
        }
        // A few that name no parent, as invoices with no order do, are cases of their own.
        let (key, rows) =
            (&self.schema.tables[link.child].key, self.schema.spec.tables[link.child].rows);
        let naming = (link.pairs.len() as u64 + link.orphans) as f64 / rows as f64;
        if self.is_joined[link.child]
            && !key.is_empty()
            && self.schema.spec.shape.times[link.child] > 0
            && (SAME_EVENTS..1.0).contains(&naming)
        {
            self.joined.push(key_of(key));
        }
    }

    /// Rows whose parent is missing still belong together, whichever tables they are in.
    fn join_orphans(&mut self, link: &'a Link) {
        if link.orphans > 1 && !link.is_one_to_one {
            self.joined.push(key_of(&link.key.child));
        }
        for other in self.below.iter().filter(|other| other.key.parent == link.key.parent) {
            if !other.missing.is_disjoint(&link.missing) {
                self.joined.push(Term(vec![[other.key.child[0], link.key.child[0]]]));
            }
        }
        self.below.push(link);
    }

    /// Takes in the table whose rows are named by those of one that it has, unless that is master data.
    fn up(&mut self, link: &Link) {
        let parents = self.schema.spec.tables[link.parent].rows;
        let is_shared = self.pass_up(link);
        let is_step = link.lags.show_a_step()
            || self.is_header(link)
            || link.is_one_to_one && 2 * link.pairs.len() as u64 >= parents;
        if !is_step || is_shared && !self.has_events(link.parent) {
            link.pairs.iter().for_each(|&[_, parent]| self.owners[parent as usize] = NO_CASE);
            self.roles[link.parent] = Role::Master;
            return;
        }
        self.roles[link.parent] = if is_shared { Role::Shared } else { Role::Part };
        self.is_joined[link.parent] = self.is_joined[link.child]
            && !is_shared
            && !link.is_partial
            && self.has_events(link.parent);
        // The rows under a shared one are attached too, unless that is a batch.
        self.is_closed[link.parent] =
            is_shared && link.pairs.len() as f64 > FEW_PARTS * parents as f64;
        self.given.push(link.parent);
        self.add(link, self.is_joined[link.parent]);
    }

    /// Adds a second way between two tables, if that gives more rows a case and joins no two cases.
    fn across(&mut self, link: &Link) {
        let owners =
            |&[child, parent]: &[u32; 2]| [child, parent].map(|row| self.owners[row as usize]);
        let is_new = |[child, parent]: [u32; 2]| (child == NO_CASE) != (parent == NO_CASE);
        if !link.pairs.iter().map(owners).any(is_new) {
            return;
        }
        let tables = [link.child, link.parent];
        if tables.iter().all(|&table| self.is_joined[table]) && !link.is_partial {
            let before = self.owners.clone();
            if self.pass_up(link) {
                self.owners = before;
                return;
            }
            self.pass_down(link);
            self.add(link, true);
        } else if !self.is_joined[link.child] && self.roles[link.parent] != Role::Shared {
            self.pass_down(link);
            self.add(link, false);
        }
    }

    fn pass_down(&mut self, link: &Link) {
        for &[child, parent] in &link.pairs {
            if self.owners[child as usize] == NO_CASE {
                self.owners[child as usize] = self.owners[parent as usize];
            }
        }
    }

    /// Tells whether any parent is then shared.
    fn pass_up(&mut self, link: &Link) -> bool {
        let mut is_shared = false;
        for &[child, parent] in &link.pairs {
            let own = self.owners[child as usize];
            let owner = &mut self.owners[parent as usize];
            if own != NO_CASE {
                *owner = if [NO_CASE, own].contains(owner) { own } else { SHARED };
                is_shared |= *owner == SHARED;
            }
        }
        is_shared
    }

    fn add(&mut self, link: &Link, is_joined: bool) {
        if is_joined { &mut self.joined } else { &mut self.attached }.push(link.term.clone());
    }

    fn has_events(&self, table: usize) -> bool {
        self.schema.spec.shape.times[table] > 0 || self.schema.tables[table].time_of.is_some()
    }

    /// Whether the child is the lines of the parent, and has no time but that.
    fn is_header(&self, link: &Link) -> bool {
        self.schema.tables[link.child].time_of == Some(link.parent)
    }
}
