//! Which sheets of a workbook are its log.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::io::{self, Cursor, Seek};

use tempfile::SpooledTempFile;

use super::sheet::Survey;
use crate::Problem;

/// A sheet that has cells.
pub(super) struct Table {
    pub(super) name: String,
    pub(super) is_visible: bool,
    pub(super) survey: Survey,
    pub(super) text: SpooledTempFile,
    pub(super) names: Vec<String>,
    pub(super) has_header: bool,
    /// Whether it goes on from the sheet before, whose names it has.
    pub(super) lent_names: bool,
    pub(super) rows_before_events: usize,
}

impl Table {
    /// The line that must come before its text.
    pub(super) fn lent_header(&self) -> Cursor<String> {
        let names = self.names.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
        Cursor::new(if self.lent_names {
            Vec::from_iter(names).join(",") + "\n"
        } else {
            String::new()
        })
    }

    /// Whether it has the columns of `other`, or one of the two adds a few.
    fn is_like(&self, other: &Self) -> bool {
        let shared = self.names.iter().filter(|name| other.names.contains(name)).count();
        let (own, others) = (self.names.len(), other.names.len());
        shared == own.min(others) && 3 * shared > 2 * own.max(others)
    }

    /// For each row of events, a hash of its cells in the columns `names`, and how many of those it fills.
    fn rows(&mut self, names: &[String]) -> io::Result<Vec<(u64, usize)>> {
        let state = foldhash::fast::FixedState::default();
        let columns = names.iter().filter_map(|name| self.names.iter().position(|own| own == name));
        let (columns, mut rows) = (Vec::from_iter(columns), Vec::new());
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&mut self.text);
        for record in reader.records() {
            let record = record?;
            let cells =
                Vec::from_iter(columns.iter().map(|&at| record.get(at).unwrap_or_default().trim()));
            let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
            let is_title =
                record.position().is_some_and(|at| at.line() <= self.rows_before_events as u64);
            rows.extend(
                (filled > 0 && !is_title && cells != names)
                    .then(|| (state.hash_one(&cells), filled)),
            );
        }
        self.text.rewind().and(Ok(rows))
    }
}

/// The one with the most cells, a visible one before any that is hidden, and the visible ones that are like it.
///
/// One whose rows are all in fuller ones is a copy, and is left out. One that has only some of theirs may correct
/// those or go on from them, which only the user knows.
pub(super) fn choose(mut tables: Vec<Table>) -> Result<Vec<Table>, Problem> {
    for at in 1..tables.len() {
        if let [.., before, table] = &mut tables[..=at]
            && (before.has_header || before.lent_names)
            && !table.has_header
            && table.names.len() == before.names.len()
        {
            (table.names, table.lent_names) = (before.names.clone(), true);
        }
    }
    let mut tables = Vec::from_iter(tables.into_iter().enumerate());
    tables.sort_by_key(|(_, table)| Reverse((table.is_visible, table.survey.cells)));
    let mut tables = tables.into_iter();
    let mut chosen = Vec::from_iter(tables.next());
    let others = tables.filter(|(_, table)| table.is_visible && table.is_like(&chosen[0].1));
    let others = Vec::from_iter(others);
    if others.is_empty() {
        return Ok(chosen.into_iter().map(|(_, table)| table).collect());
    }

    let mut names = chosen[0].1.names.clone();
    names.retain(|name| others.iter().all(|(_, table)| table.names.contains(name)));
    let mut known: HashSet<_> = chosen[0].1.rows(&names)?.into_iter().collect();
    // A footer, which every sheet may have, fills fewer cells than most rows do.
    let mut filled = Vec::from_iter(known.iter().map(|&(_, filled)| filled));
    filled.sort_unstable();
    let usual = filled.get(filled.len() / 2).copied().unwrap_or(0);
    for (at, mut table) in others {
        let rows = table.rows(&names)?;
        if rows.iter().all(|row| known.contains(row)) {
            continue;
        }
        let repeated = rows.iter().filter(|row| row.1 >= usual && known.contains(row)).count();
        if repeated > 0 {
            return Err(Problem::OverlappingSheets {
                sheet: table.name,
                repeated,
                rows: rows.len(),
            });
        }
        known.extend(rows);
        chosen.push((at, table));
    }
    chosen.sort_by_key(|(at, _)| *at);
    Ok(chosen.into_iter().map(|(_, table)| table).collect())
}
