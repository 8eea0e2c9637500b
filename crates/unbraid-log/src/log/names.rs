//! The columns that names, patterns and rules stand for.

use unbraid_core::{AttributeId, CaseRule};

use super::{Log, LogColumn, Origin};
use crate::{Error, Result};

impl Log {
    /// The orders that are about the rows of a file with the newest first, and name no column.
    #[doc(hidden)]
    pub const ROW_ORDERS: [&str; 2] = ["rows", "reversed-ties"];

    /// The names of all columns, in order, whether they are correlated or not.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let own = self.visible().filter(|(_, column)| !matches!(column.origin, Origin::Source));
        own.map(|(_, column)| column.shape.name.as_str())
    }

    /// The name of the column that a user calls `name`, or an error that suggests one.
    pub fn column(&self, name: &str) -> Result<&str> {
        Ok(&self.columns[self.position(name)?].shape.name)
    }

    /// Whether this name of an order stands for that of the rows: it is `rows` or `reversed-ties`, and no column
    /// is called so.
    #[doc(hidden)]
    pub fn means_rows(&self, order: &str) -> bool {
        Self::ROW_ORDERS.contains(&order) && self.position(order).is_err()
    }

    /// The columns that no other has replaced.
    #[doc(hidden)]
    pub fn visible(&self) -> impl Iterator<Item = (usize, &LogColumn)> {
        let is_replaced = |at: usize| {
            let later = &self.columns[self.files.columns.len().max(at) + 1..];
            later.iter().any(|other| other.shape.name == self.columns[at].shape.name)
        };
        let is_own =
            |column: &LogColumn| !matches!(column.origin, Origin::OfTable(_) | Origin::Literal(_));
        self.columns
            .iter()
            .enumerate()
            .filter(move |&(at, column)| is_own(column) && !is_replaced(at))
    }

    /// The position of the column of this name.
    #[doc(hidden)]
    pub fn position(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| self.unknown(name))
    }

    /// The same, without the work of suggesting another.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.columns.iter().rposition(|column| column.shape.name == name.trim())
    }

    /// The same for a column that must not be a list, because of its `role`.
    #[doc(hidden)]
    pub fn position_of_single(&self, name: &str, role: &'static str) -> Result<usize> {
        match self.position(name)? {
            at if self.columns[at].shape.is_list => {
                Err(Error::ListColumn { name: name.to_owned(), role })
            }
            at => Ok(at),
        }
    }

    /// The positions of the columns that `name` stands for; at least one. A column that has been
    /// replaced is among them, since an expression still reads it.
    pub(super) fn matching(&self, name: &str) -> Result<Vec<usize>> {
        let name = name.trim();
        let is_pattern = name.contains(['*', '?']) && self.position(name).is_err();
        let pattern = glob::Pattern::new(name).ok().filter(|_| is_pattern);
        let matches = |column: &str| {
            pattern.as_ref().map_or(column == name, |pattern| pattern.matches(column))
        };
        let all = 0..self.columns.len();
        let positions: Vec<_> = all.filter(|&at| matches(&self.columns[at].shape.name)).collect();
        if positions.is_empty() { Err(self.unknown(name)) } else { Ok(positions) }
    }

    pub(super) fn unknown(&self, name: &str) -> Error {
        let of_tables = self.tables.iter().filter(|_| name.contains('.')).flat_map(|table| {
            let own = self.only_sources(&table.files).file_columns().into_iter();
            own.map(|column| format!("{}.{column}", table.name))
        });
        let of_tables = Vec::from_iter(of_tables);
        let known = self.columns().chain(of_tables.iter().map(String::as_str));
        let similar = unbraid_common::similar(name, known).map(String::from);
        Error::UnknownColumn { name: name.to_owned(), similar }
    }

    /// Parses a rule, and checks that it fits this log. The name of a column is its key rule, with
    /// quotes or without.
    pub fn rule(&self, text: &str) -> Result<CaseRule> {
        let rule = match self.clone().with_named([text]).position(text) {
            Ok(_) => CaseRule::key(text.trim().to_owned()),
            Err(_) => text.parse()?,
        };
        self.clone().with_named(rule.attributes()).resolve(&rule).map(|_| rule)
    }

    /// The rule, with each attribute's id its position in the log, which must [have its names](Self::with_named).
    #[doc(hidden)]
    pub fn resolve(&self, rule: &CaseRule) -> Result<CaseRule<AttributeId>> {
        rule.attributes().try_for_each(|name| self.position(name).map(drop))?;
        for name in rule.attributes_in_tuples() {
            self.position_of_single(name, "part of a tuple")?;
        }
        Ok(rule.map(|name| AttributeId(self.position(name).unwrap_or_default() as u32)))
    }
}
