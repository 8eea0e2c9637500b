//! Finds the cases in related tables.
//!
//! | Step | Module |
//! |---|---|
//! | From the filter's counts, list the columns that a unique one includes | `spec` |
//! | Find any column of the tenant, and tell ids that repeat from positions | `tenants` |
//! | Weigh each as a foreign key by its values and its name | `proposal`, `values`, `names` |
//! | Weigh it by the times of the rows that it links, and take the best for each column | `lags`, `keys` |
//! | Grow a rule from each table that can be the root of a case | `root` |
//! | Turn rows into events, and rank those rules by the one score | `log` |

mod keys;
mod lags;
mod log;
mod names;
mod proposal;
mod root;
mod spec;
mod tenants;
mod values;

use serde::{Deserialize, Serialize};
use unbraid_core::cases::{Events, Rows, TimeCount};
use unbraid_core::{AttributeId, Result};

use self::keys::Schema;
pub use self::root::Role;
pub use self::spec::{ColumnHint, ForeignKey, TableHint, TableSpec};
use crate::{Known, Placeholder, View, forget_placeholders};

/// A view, with the part that every table has in it.
pub type RootView = (View, Vec<Role>);

/// What the search found in related tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiscoveredTables {
    /// One for each of the spec's.
    pub tables: Vec<DiscoveredTable>,
    /// The foreign keys, whether declared or found.
    pub references: Vec<DiscoveredKey>,
    /// The best views, best first.
    pub views: Vec<RootView>,
    /// The texts that rules compare columns with. They are the attributes that follow the spec's columns.
    pub literals: Vec<String>,
    /// The values that were read as null.
    pub placeholders: Vec<Placeholder>,
    /// The events of all tables that are related to any other.
    pub events: u64,
}

/// What was found out about one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiscoveredTable {
    /// The columns that tell its rows apart, if any do.
    pub key: Vec<AttributeId>,
    /// The rows that have the key of an earlier one.
    pub repeats: u64,
    /// If it has no time, and its rows are events at the time of their parent: that parent's table.
    pub time_of: Option<usize>,
    /// The column that says what happened at the time of a row.
    pub activity: Option<AttributeId>,
    /// How its times parsed.
    pub times: Vec<TimeCount>,
    /// Of events with one time, those of the table for which this is less come first.
    pub place: usize,
}

/// A foreign key, with its counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiscoveredKey {
    /// Its columns.
    pub key: ForeignKey,
    /// The rows that name a row of the other table,
    pub rows: u64,
    /// and those that name one which it lacks.
    pub orphans: u64,
}

/// Searches `events`, which are the rows of the tables with the attributes of `spec`.
pub fn discover_tables(events: &mut Events, spec: &TableSpec) -> Result<DiscoveredTables> {
    let rows = Rows::new(events, &spec.shape)?;
    let ids = spec.attributes().filter(|&id| spec.column(id).texts.is_empty());
    let searched = Vec::from_iter(ids.filter(|_| !spec.keeps_placeholders));
    let placeholders = forget_placeholders(events, &searched, Known::Ids)?;
    let (tenant, positions) = tenants::tenant_and_positions(events, &rows, spec);
    let spec = &spec.without(&positions);
    let schema = Schema::new(events, &rows, spec, tenant)?;
    let (views, count) = log::rank(events, &rows, &schema)?;
    let references = schema.links.iter().map(|link| DiscoveredKey {
        key: link.key.clone(),
        rows: link.pairs.len() as u64,
        orphans: link.orphans,
    });
    Ok(DiscoveredTables {
        references: references.collect(),
        tables: schema.tables,
        views,
        literals: schema.literals,
        placeholders,
        events: count,
    })
}
