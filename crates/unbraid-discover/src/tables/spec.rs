//! The driver's side: which columns may be keys, and which may name those, by the counts of the filter.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use unbraid_core::cases::RowShape;
use unbraid_core::filter::{Candidate, Profile};
use unbraid_core::{AttributeId, RuleKind};

use super::names::Names;
use crate::Depth;

/// A column is tried as a foreign key to so many others.
const MAX_PARENTS: usize = 12;

/// What the driver knows of a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableHint {
    /// Its name, without what all tables have in theirs.
    pub name: String,
    /// Its rows.
    pub rows: u64,
    /// The activity that each of its times gives.
    pub activities: Vec<String>,
    /// The activity of a row that takes the time of its parent.
    pub row_activity: String,
    /// A column that may say what happened, and whether its name leaves no doubt of that.
    pub activity: Option<(AttributeId, bool)>,
    /// Its key, if that is declared.
    pub key: Vec<AttributeId>,
    /// As [`DiscoveredTable::time_of`](super::DiscoveredTable::time_of), if the spec is settled.
    pub time_of: Option<usize>,
}

/// What the driver knows of a column of one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnHint {
    /// The position of that table.
    pub table: usize,
    /// Its own name.
    pub name: String,
    /// The values in a sample, if those are a few words.
    pub texts: Vec<String>,
    /// Its cells that are not null,
    pub cells: u64,
    /// and their distinct values.
    pub distinct: u64,
    /// Whether its values repeat, though the names show that it is the id of its table.
    pub is_repeated_id: bool,
}

/// Columns whose values name rows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ForeignKey {
    /// Those columns.
    pub child: Vec<AttributeId>,
    /// The key of the rows that they name.
    pub parent: Vec<AttributeId>,
    /// Set if they do so only in rows that have this text in this column.
    pub when: Option<(AttributeId, String)>,
}

/// A column, a unique one, and how many values both have.
pub(super) type Inclusion = (AttributeId, AttributeId, u64);

/// What [`discover_tables`](super::discover_tables) is to search.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableSpec {
    /// The tables.
    pub tables: Vec<TableHint>,
    /// One for each attribute.
    pub columns: Vec<ColumnHint>,
    /// The foreign keys that are known.
    pub declared: Vec<ForeignKey>,
    /// Whether a recipe has said all about the tables, so that only the root is open.
    pub is_settled: bool,
    /// Whether a table is a root even if no foreign key is found.
    pub takes_lone_tables: bool,
    /// How the times are sent.
    pub shape: RowShape,
    /// Whether no value is to be taken for a placeholder.
    pub keeps_placeholders: bool,
    /// How much is worked out for each view.
    pub depth: Depth,
    pub(super) inclusions: Vec<Inclusion>,
    /// The columns that share most of their values with one of another table, or the other way round.
    pub(super) overlapping: BTreeSet<AttributeId>,
}

impl ColumnHint {
    /// An export may have a few rows twice.
    pub(super) fn may_be_key(&self) -> bool {
        self.is_repeated_id || self.distinct > 1 && 100 * self.distinct >= 99 * self.cells
    }
}

impl TableSpec {
    /// Takes in the counts of its columns, and lists those that a unique one includes.
    pub fn count(&mut self, profile: &Profile) {
        for (column, counts) in self.columns.iter_mut().zip(profile.attributes()) {
            (column.cells, column.distinct) = (counts.occurrences, counts.distinct);
        }
        self.mark_repeated(&Names::new(self).repeated_ids(|_| true));
        let (names, mut overlapping) = (Names::new(self), BTreeSet::new());
        let mut parents = vec![Vec::new(); self.columns.len()];
        let pairs =
            profile.candidates().filter(|candidate| candidate.rule.kind() == RuleKind::Reference);
        for Candidate { rule, overlap } in pairs.filter(|_| !self.is_settled) {
            for [child, key] in [[rule.left(), rule.right()], [rule.right(), rule.left()]] {
                let (own, other) = (self.column(child), self.column(key));
                let share = overlap.shared as f64 / own.distinct as f64;
                if share >= 0.5 && own.table != other.table {
                    overlapping.extend([child, key]);
                }
                if other.may_be_key() && share >= 0.05 {
                    let cost = cost(other.distinct, share) - 64.0 * names.affinity(child, key);
                    parents[child.index()].push((share < 0.5, cost, (child, key, overlap.shared)));
                }
            }
        }
        for own in &mut parents {
            let is_named = |cost: f64| cost < 0.0;
            own.sort_by(|a, b| {
                (a.0 && !is_named(a.1)).cmp(&(b.0 && !is_named(b.1))).then(a.1.total_cmp(&b.1))
            });
        }
        let best = parents.into_iter().flat_map(|own| own.into_iter().take(MAX_PARENTS));
        (self.inclusions, self.overlapping) = (best.map(|parent| parent.2).collect(), overlapping);
    }

    /// The same without those of its repeated ids that have turned out to be `positions`.
    pub(super) fn without(&self, positions: &[AttributeId]) -> Self {
        let is_id = |id: AttributeId| self.column(id).is_repeated_id && !positions.contains(&id);
        let mut spec = self.clone();
        spec.mark_repeated(&Names::new(self).repeated_ids(is_id));
        spec.inclusions.retain(|&(_, key, _)| spec.columns[key.index()].may_be_key());
        spec
    }

    fn mark_repeated(&mut self, ids: &[AttributeId]) {
        for (id, column) in (0..).map(AttributeId).zip(&mut self.columns) {
            column.is_repeated_id = ids.contains(&id);
        }
    }

    pub(super) fn column(&self, id: AttributeId) -> &ColumnHint {
        &self.columns[id.index()]
    }

    /// Those of one table, in order.
    pub(super) fn columns_of(&self, table: usize) -> impl Iterator<Item = AttributeId> {
        let own = (0..).zip(&self.columns).filter(move |(_, column)| column.table == table);
        own.map(|(id, _)| AttributeId(id))
    }

    /// The first column in which each record of a table has a value of its own. Its id comes before the number of a version.
    pub(super) fn first_key(&self, table: usize) -> Option<AttributeId> {
        self.keys(table).min_by_key(|&id| !self.column(id).is_repeated_id)
    }

    fn keys(&self, table: usize) -> impl Iterator<Item = AttributeId> {
        self.columns_of(table).filter(|&id| self.column(id).may_be_key() && self.is_full(id))
    }

    pub(super) fn is_full(&self, id: AttributeId) -> bool {
        let column = self.column(id);
        100 * column.cells >= 99 * self.tables[column.table].rows
    }

    /// The column of a table that is named as one of another is.
    pub(super) fn namesake(&self, table: usize, other: AttributeId) -> Option<AttributeId> {
        let name = &self.column(other).name;
        self.columns_of(table).find(|&id| self.column(id).name.eq_ignore_ascii_case(name))
    }

    /// The attributes that the search must be sent, ascending.
    pub fn attributes(&self) -> impl Iterator<Item = AttributeId> + use<> {
        let mut all = self.overlapping.clone();
        all.extend(self.inclusions.iter().flat_map(|&(child, key, _)| [child, key]));
        for ForeignKey { child, parent, when } in &self.declared {
            all.extend(child.iter().chain(parent).chain(when.iter().map(|(id, _)| id)));
        }
        let names = Names::new(self);
        for (at, table) in self.tables.iter().enumerate() {
            all.extend(table.key.iter().copied().chain(self.first_key(at)));
            all.extend(self.keys(at).find(|&id| !self.column(id).is_repeated_id));
            all.extend(table.activity.map(|(id, _)| id));
            all.extend(self.columns_of(at).filter(|&id| names.tables_in(id).next().is_some()));
        }
        all.into_iter()
    }
}

/// The bits that it takes to name a row among so many, for a value of a column of which this `share` do name one.
pub(super) fn cost(rows: u64, share: f64) -> f64 {
    (rows as f64).log2() + 1.0 - crate::chain::surprise(1.0, share, 0.5)
}
