//! Which sheets of a workbook are its log.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Cursor, Seek};

use csv::{ReaderBuilder, StringRecord};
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

    /// Whether a `later` sheet has its columns, in any order, or adds a few at their end.
    fn is_like(&self, later: &Self) -> bool {
        let (own, all) = (&self.names, &later.names);
        own.len() == all.len() && own.iter().all(|name| all.contains(name))
            || all.starts_with(own) && 3 * own.len() > 2 * all.len()
    }

    /// Whether it has no header, and its first row is like the first of the sheet `before`.
    fn goes_on_from(&mut self, before: &mut Self) -> io::Result<bool> {
        if self.has_header
            || self.names.len() != before.names.len()
            || !before.has_header && !before.lent_names
        {
            return Ok(false);
        }
        let (own, other) = (
            self.with_rows(|rows| rows.next().transpose())?,
            before.with_rows(|rows| rows.next().transpose())?,
        );
        let is_number = |cell: &str| cell.starts_with(|c: char| c.is_ascii_digit());
        let are_alike =
            |(a, b): (&str, &str)| a.is_empty() || b.is_empty() || is_number(a) == is_number(b);
        Ok(own.zip(other).is_some_and(|(own, other)| own.iter().zip(&other).all(are_alike)))
    }

    /// For each row of events, a hash of its cells in the columns `names`, and how many of those it fills.
    fn rows(&mut self, names: &[String]) -> io::Result<Vec<(u64, usize)>> {
        let state = foldhash::fast::FixedState::default();
        let columns = names.iter().filter_map(|name| self.names.iter().position(|own| own == name));
        let columns = Vec::from_iter(columns);
        self.with_rows(|rows| {
            let mut hashed = Vec::new();
            for row in rows {
                let row = row?;
                let cells = Vec::from_iter(
                    columns.iter().map(|&at| row.get(at).unwrap_or_default().trim()),
                );
                let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
                hashed.extend(
                    (filled > 0 && cells != names).then(|| (state.hash_one(&cells), filled)),
                );
            }
            Ok(hashed)
        })
    }

    /// What `read` makes of the rows below its header.
    fn with_rows<T>(
        &mut self,
        read: impl FnOnce(&mut dyn Iterator<Item = csv::Result<StringRecord>>) -> csv::Result<T>,
    ) -> io::Result<T> {
        let mut text = BufReader::new(&mut self.text);
        for _ in 0..self.rows_before_events {
            text.skip_until(b'\n')?;
        }
        let found = read(
            &mut ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text).records(),
        )?;
        self.text.rewind().and(Ok(found))
    }
}

/// The one with the most cells, a visible one before any that is hidden, and the visible ones that are like it.
///
/// One whose rows are all in fuller ones is a copy, and is left out. One that has only some of theirs may correct
/// those or go on from them, which only the user knows.
pub(super) fn choose(mut tables: Vec<Table>) -> Result<Vec<Table>, Problem> {
    for at in 1..tables.len() {
        if let [.., before, table] = &mut tables[..=at]
            && table.goes_on_from(before)?
        {
            (table.names, table.lent_names) = (before.names.clone(), true);
        }
    }
    let mut tables = Vec::from_iter(tables.into_iter().enumerate());
    tables.sort_by_key(|(_, table)| Reverse((table.is_visible, table.survey.cells)));
    let mut tables = tables.into_iter();
    let mut chosen = Vec::from_iter(tables.next());
    let others = Vec::from_iter(tables.filter(|(at, table)| {
        let (first, fullest) = &chosen[0];
        table.is_visible && if at < first { table.is_like(fullest) } else { fullest.is_like(table) }
    }));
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
