//! Related tables, as a recipe describes them.

use serde::{Deserialize, Serialize};
use unbraid_formats::Reference;

/// One of several related tables: its keys, and which of its times are events.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Table {
    /// Its name, which is that of its file, folder or sheet.
    pub name: String,
    /// The columns that tell its rows apart.
    #[serde(default)]
    pub key: Vec<String>,
    /// The column that says what happened. A row that has a value there gives that activity, and not its event's. With
    /// several events it stands for the table's name in theirs.
    #[serde(default)]
    pub activity: Option<String>,
    /// The events that a row gives. Those with one time come in this order.
    #[serde(default, rename = "event")]
    pub events: Vec<TableEvent>,
    /// Its foreign keys.
    #[serde(default, rename = "reference")]
    pub references: Vec<Reference>,
}

/// An event that each row of a table gives, if it has that time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TableEvent {
    /// What happened.
    pub activity: String,
    /// The column of its time, or of its date,
    #[serde(default)]
    pub column: Option<String>,
    /// and that of its time of day.
    #[serde(default)]
    pub time_of_day: Option<String>,
    /// How they are written, as [`TimeFormat`](unbraid_formats::time::TimeFormat) parses it. With none, that is guessed.
    #[serde(default)]
    pub format: Option<String>,
    /// In place of a column: the table of the parent, whose first time it has.
    #[serde(default)]
    pub time_of: Option<String>,
}

impl Table {
    /// The table whose time its rows take.
    #[doc(hidden)]
    pub fn time_of(&self) -> Option<&str> {
        self.events.iter().find_map(|event| event.time_of.as_deref())
    }

    /// The columns that it must have among `all` tables.
    pub(crate) fn columns<'a>(&'a self, all: &'a [Self]) -> impl Iterator<Item = &'a String> {
        let times =
            self.events.iter().flat_map(|event| event.column.iter().chain(&event.time_of_day));
        let own = self.references.iter().flat_map(|reference| {
            reference.columns.iter().chain(reference.when.iter().map(|when| &when.0))
        });
        let to_it =
            all.iter().flat_map(|other| &other.references).filter(|it| it.table == self.name);
        times.chain(own).chain(to_it.flat_map(|it| &it.to)).chain(&self.key).chain(&self.activity)
    }

    /// What is wrong with it among `all` tables, if anything.
    pub(crate) fn flaw(&self, all: &[Self]) -> Option<String> {
        let has_reference =
            |table: &str| self.references.iter().any(|reference| reference.table == table);
        let is_known =
            |reference: &&Reference| all.iter().any(|other| other.name == reference.table);
        let flaw = if all.iter().filter(|other| other.name == self.name).count() > 1 {
            "it is listed twice".to_owned()
        } else if self.events.iter().any(|event| event.column.is_some() == event.time_of.is_some())
        {
            "an event needs either a column or time_of".to_owned()
        } else if self.events.iter().any(|event| event.activity.is_empty()) {
            "the activity of an event is empty".to_owned()
        } else if self.references.iter().flat_map(|it| &it.when).any(|(_, text)| text.is_empty()) {
            "the text in a reference's `when` is empty".to_owned()
        } else if self.time_of().is_some_and(|table| self.events.len() > 1 || !has_reference(table))
        {
            "time_of needs a reference to that table, and no other event".to_owned()
        } else if let Some(unknown) = self.references.iter().find(|reference| !is_known(reference))
        {
            format!("reference refers to {:?}, which is not listed", unknown.table)
        } else if self.references.iter().any(|reference| {
            reference.columns.is_empty() || reference.columns.len() != reference.to.len()
        }) {
            "a reference needs as many columns in `to` as in `columns`".to_owned()
        } else {
            return None;
        };
        Some(format!("table {:?}: {flaw}", self.name))
    }
}
