//! Columns whose ids are not compared as they are written.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use datafusion::arrow::array::{ArrayRef, AsArray};
use serde::{Deserialize, Serialize};
use unbraid_common::spelling::{Spelling, is_rounded};
use unbraid_core::is_null_marker;
use unbraid_formats::is_log_extension;
use unbraid_formats::text::{TextView, map_texts};

use super::{Log, LogColumn};
use crate::{Error, Result};

/// How far the spellings of a log are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spellings {
    Open,
    Given,
    /// They are known to keep the ids of each file apart.
    Checked,
}

impl Log {
    /// Compares the ids of these columns in these ways, and those of all others as they are written. Without
    /// this call, discovery, labelling and evaluation find out whether files spell an id differently.
    pub fn with_spellings(mut self, spellings: &[(String, Spelling)]) -> Result<Self> {
        for (name, spelling) in spellings {
            let at = self.position(name)?;
            self.columns[at].spelling.add(spelling);
        }
        Ok(Self { spellings: Spellings::Given, ..self })
    }

    /// Each column that is respelled, and how.
    pub fn spellings(&self) -> Vec<(String, Spelling)> {
        let respelled = self.visible().filter(|(_, column)| !column.spelling.is_exact());
        respelled.map(|(_, column)| (column.shape.name.clone(), column.spelling.clone())).collect()
    }

    /// Takes those that a run on the same files has found and checked.
    #[doc(hidden)]
    pub fn with_found_spellings(self, spellings: &[(String, Spelling)]) -> Result<Self> {
        Ok(Self { spellings: Spellings::Checked, ..self.with_spellings(spellings)? })
    }

    /// Fails if the ids in any of these columns may or may not be those of another file.
    #[doc(hidden)]
    pub fn check_ambiguity(&self, columns: impl IntoIterator<Item = usize>) -> Result<()> {
        let ambiguity = columns.into_iter().find_map(|at| self.columns[at].ambiguity.clone());
        ambiguity.map_or(Ok(()), |agreement| Err(Error::AmbiguousIds { agreement }))
    }

    /// Makes a job fail if it meets an id in these columns that a spreadsheet has rounded.
    #[doc(hidden)]
    pub fn refusing_rounded(mut self, columns: &[usize]) -> Self {
        columns.iter().for_each(|&at| self.columns[at].refuses_rounded = true);
        self
    }

    /// For a job that reads the name of a file only as the activity of its events.
    #[doc(hidden)]
    pub fn with_source_as_activity(mut self) -> Self {
        let source = self.source();
        self.columns[source].names_activities = true;
        self
    }

    /// Adds a column with the values that another has in some files, in this spelling, and returns its position.
    /// It has the other's name, so the log is then good only for counting.
    pub(crate) fn add_part(
        &mut self,
        column: usize,
        spelling: &Spelling,
        part: ColumnPart,
    ) -> usize {
        self.columns.push(LogColumn {
            spelling: spelling.clone(),
            part: Some(part),
            refuses_rounded: false,
            ..self.columns[column].clone()
        });
        self.columns.len() - 1
    }
}

/// What a column has of another's values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ColumnPart {
    pub(crate) files: BTreeSet<String>,
    /// Whether they stay as they are written. One that is null in the column's spelling is null all the same.
    pub(crate) is_as_written: bool,
}

impl LogColumn {
    /// Its cells in the spelling in which they are compared. One that stands for no value stays as it is.
    pub(super) fn respelled(&self, cells: ArrayRef) -> ArrayRef {
        if self.names_activities {
            return map_texts(&cells, |file, text| text.write_str(activity_of_file(file)).ok());
        } else if self.spelling.is_exact() {
            return cells;
        }
        map_texts(&cells, |cell, text| {
            let id = self.normalizer.text(cell).filter(|id| !is_null_marker(id));
            let respelled = id.map_or(cell.into(), |id| self.spelling.apply(id));
            self.normalizer.text(&respelled)?;
            let is_as_written = self.part.as_ref().is_some_and(|part| part.is_as_written);
            text.push_str(if is_as_written { cell } else { &respelled });
            Some(())
        })
    }

    /// The first of its cells that a spreadsheet has rounded, if it refuses such.
    pub(super) fn rounded<'a>(&self, cells: &'a ArrayRef) -> Option<&'a str> {
        let items = cells.as_list_opt::<i32>().map_or(cells, |lists| lists.values());
        let texts =
            self.refuses_rounded.then(|| items.as_any_dictionary().values().as_string::<i32>())?;
        // Hardly any id has a plus sign.
        let view = texts.value_data().contains(&b'+').then(|| TextView::new(items))?;
        (0..items.len())
            .filter_map(|row| self.normalizer.text(view.get(row)?))
            .find(|id| is_rounded(id))
    }
}

/// The activity of an event that has only its file to tell it: `dbo.orders` for `shop/dbo.orders.2024.csv.gz`.
pub fn activity_of_file(file: &str) -> &str {
    let name = Path::new(file).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let name = name.trim_matches('.');
    // The table `sales.orders` has no extension.
    let mut stem = name.rsplit_once('.').filter(|(_, end)| end.len() <= 3).map_or(name, |it| it.0);
    while let Some((rest, end)) = stem.rsplit_once('.')
        && (is_log_extension(end.as_ref()) || !end.starts_with(char::is_alphabetic))
    {
        stem = rest;
    }
    if stem.is_empty() { "event" } else { stem }
}
