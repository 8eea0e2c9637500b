//! The keys of a table.

use serde::{Deserialize, Serialize};

/// What a database declares of one of its tables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeclaredKeys {
    /// The columns of its primary key.
    pub key: Vec<String>,
    /// Its foreign keys.
    pub references: Vec<Reference>,
}

/// A foreign key: columns whose values name the rows of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Reference {
    /// Those columns.
    pub columns: Vec<String>,
    /// That table,
    pub table: String,
    /// and its columns with the same values.
    pub to: Vec<String>,
    /// Set if only the rows with this text in this column name rows of that table.
    #[serde(default)]
    pub when: Option<(String, String)>,
}

impl Reference {
    /// For all rows.
    pub fn new(columns: Vec<String>, table: String, to: Vec<String>) -> Self {
        Self { columns, table, to, when: None }
    }
}
