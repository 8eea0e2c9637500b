//! What discovery says of related tables.

use itertools::Itertools;
use serde::Serialize;
use unbraid_core::{AttributeId, quote_name};
use unbraid_discover::View;
use unbraid_discover::tables::{DiscoveredKey, ForeignKey, Role};
use unbraid_log::{Reference, Table, TableEvent};

use super::Run;
use crate::discover::{ColumnUse, Discovery, Placeholder, RankedRule, words};

/// One of several related tables, and its part in the first rule.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TableUse {
    /// Its name.
    pub table: String,
    /// Its rows.
    pub rows: u64,
    /// What it is to the cases.
    pub role: Role,
    /// The columns that tell its rows apart.
    pub key: Vec<String>,
    /// The events that a row gives, if the table is in the rule.
    pub events: Vec<TableEvent>,
    /// The column that says what happened, in place of those events' own activities.
    pub activity: Option<String>,
    /// The times that are attributes, each with what it is.
    pub other_times: Vec<(String, String)>,
    /// Its foreign keys.
    pub references: Vec<ReferenceUse>,
}

/// A foreign key, with its counts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReferenceUse {
    /// Its columns.
    #[serde(flatten)]
    pub reference: Reference,
    /// The rows that name a row of the other table,
    pub rows: u64,
    /// and those that name one which it lacks.
    pub orphans: u64,
}

impl Run {
    /// `early` has the placeholders that its log already read as null.
    pub(super) fn answer(self, early: Vec<Placeholder>) -> Discovery {
        let (placeholders, views) = (
            [early, self.placeholders()].concat(),
            Vec::from_iter(self.found.views.iter().map(|root| &root.0)),
        );
        let rule = |(view, roles): &(View, Vec<Role>)| {
            let mut rule = RankedRule::new(
                view,
                &views,
                &|id| self.name(id),
                self.found.events,
                self.why(view, roles),
            );
            rule.set_placeholders(
                placeholders
                    .iter()
                    .filter(|placeholder| rule.columns.contains(&placeholder.column))
                    .cloned()
                    .collect(),
            );
            let roots = self.tables.all.iter().zip(roles).filter(|(_, role)| **role == Role::Root);
            rule.roots = roots.map(|(own, _)| own.table.name.clone()).collect();
            rule
        };
        let mut discovery = Discovery::of(
            self.found.views.iter().map(rule).collect(),
            &views,
            placeholders,
            self.found.events,
        );
        let order = (0..self.tables.all.len()).sorted_by_key(|&at| self.found.tables[at].place);
        discovery.tables = order.map(|at| self.table(at, discovery.found)).collect();
        discovery.schema = self.log.schema.as_ref().map_or_else(
            || discovery.tables.iter().map(TableUse::plain).collect(),
            |given| given.to_vec(),
        );
        discovery.columns =
            (0..self.positions.len() as u32).map(|id| self.column(AttributeId(id))).collect();
        let reading = self.log.schema.is_none().then(|| {
            format!("read the files as {} related tables (see --tables)", self.tables.all.len())
        });
        discovery.notes.splice(..0, reading.into_iter().chain(self.tables.notes));
        (discovery.spellings, discovery.warnings) = (self.log.spellings(), self.warnings);
        discovery
    }

    fn own_names(&self, ids: &[AttributeId]) -> Vec<String> {
        ids.iter().map(|id| self.spec.columns[id.index()].name.clone()).collect()
    }

    fn table_of(&self, ids: &[AttributeId]) -> usize {
        self.spec.columns[ids[0].index()].table
    }

    fn table(&self, at: usize, is_found: bool) -> TableUse {
        let (own, found) = (&self.tables.all[at], &self.found.tables[at]);
        let reference = |DiscoveredKey {
                             key: ForeignKey { child, parent, when },
                             rows,
                             orphans,
                         }: &DiscoveredKey| {
            let table = self.tables.all[self.table_of(parent)].table.name.clone();
            let mut reference =
                Reference::new(self.own_names(child), table, self.own_names(parent));
            reference.when = when
                .as_ref()
                .map(|(id, text)| (self.spec.columns[id.index()].name.clone(), text.clone()));
            ReferenceUse { reference, rows: *rows, orphans: *orphans }
        };
        let mut events = own.table.events.clone();
        if let Some(parent) = found.time_of.filter(|_| events.is_empty()) {
            let mut event = TableEvent::default();
            (event.activity, event.time_of) =
                (own.short_name.clone(), Some(self.tables.all[parent].table.name.clone()));
            events.push(event);
        }
        let references =
            self.found.references.iter().filter(|found| self.table_of(&found.key.child) == at);
        TableUse {
            table: own.table.name.clone(),
            rows: self.spec.tables[at].rows,
            role: self
                .found
                .views
                .first()
                .filter(|_| is_found)
                .map_or(Role::Unrelated, |(_, roles)| roles[at]),
            key: self.own_names(&found.key),
            events,
            activity: self.own_names(found.activity.as_slice()).pop(),
            other_times: own
                .other_times
                .iter()
                .map(|(column, what)| (column.clone(), (*what).to_owned()))
                .collect(),
            references: references.sorted_by_key(|found| &found.key).map(reference).collect(),
        }
    }

    fn why(&self, view: &View, roles: &[Role]) -> String {
        let tables = |role: Role| {
            let own = self.tables.all.iter().zip(roles).filter(|(_, own)| **own == role);
            Vec::from_iter(own.map(|(it, _)| quote_name(&it.table.name)))
        };
        let mut link = format!("A case is a row of {}", tables(Role::Root).join(" or of "));
        if let parts @ [_, ..] = &tables(Role::Part)[..] {
            link += &format!(", with its rows of {}", words::listed(parts));
        }
        if let shared @ [_, ..] = &tables(Role::Shared)[..] {
            link += &format!(
                ". Cases share the rows of {}, which join none of them",
                words::listed(shared)
            );
        }
        words::why(&link, view, true)
    }

    fn column(&self, id: AttributeId) -> ColumnUse {
        let (counts, at) = (self.profile.attributes()[id.index()], self.table_of(&[id]));
        let convincing =
            self.found.views.iter().map(|root| &root.0).filter(|view| view.doubt.is_none());
        let parents = self.found.references.iter().filter(|found| found.key.child.contains(&id));
        let parents = Vec::from_iter(parents.map(|found| {
            quote_name(&self.tables.all[self.table_of(&found.key.parent)].table.name)
        }));
        let is_key = self.found.tables[at].key.contains(&id);
        let as_root = self.found.views.iter().find(|(_, roles)| is_key && roles[at] == Role::Root);
        let why = match as_root {
            Some((view, roles)) => format!("The key of its table. {}", self.why(view, roles)),
            None if !parents.is_empty() => format!("It names rows of {}.", words::listed(&parents)),
            None if is_key => {
                "The key of its table, which is the root of no listed rule.".to_owned()
            }
            None if self.found.tables[at].activity == Some(id) => "The activity.".to_owned(),
            None => "Nothing shows that it names the rows of a table.".to_owned(),
        };
        ColumnUse {
            column: self.name(id),
            non_null: counts.occurrences,
            distinct: counts.distinct,
            used: convincing.flat_map(|view| &view.columns).contains(&id),
            score: as_root.map(|(view, _)| super::super::answer::rounded(view.score)),
            why,
        }
    }
}

impl TableUse {
    /// As a recipe has it.
    fn plain(&self) -> Table {
        let mut table = Table::default();
        (table.name, table.key, table.activity) =
            (self.table.clone(), self.key.clone(), self.activity.clone());
        (table.events, table.references) = (
            self.events.clone(),
            self.references.iter().map(|used| used.reference.clone()).collect(),
        );
        table
    }
}
