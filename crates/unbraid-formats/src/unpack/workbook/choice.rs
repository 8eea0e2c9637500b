//! Which sheets of a workbook are its log.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::io::{self, Cursor, Seek, SeekFrom};

use csv::{ReaderBuilder, StringRecord};
use itertools::Itertools;
use tempfile::SpooledTempFile;

use super::sheet::Survey;
use crate::Problem;
use crate::time::FormatGuess;

/// So many rows show what the columns of a sheet hold.
const FIRST_ROWS: usize = 20;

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
    /// Where its events start in its text.
    pub(super) body: u64,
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

    /// The columns in which most of its first rows have a cell of one kind.
    fn columns_of(&mut self, is_of_kind: fn(&str) -> bool) -> io::Result<Vec<usize>> {
        let rows: Vec<_> = self.with_rows(|rows| rows.take(FIRST_ROWS).collect())?;
        let counts = rows.iter().flat_map(|row| row.iter().positions(is_of_kind)).counts();
        Ok(counts
            .into_iter()
            .filter(|(_, count)| 2 * count > rows.len())
            .map(|(at, _)| at)
            .sorted()
            .collect())
    }

    /// Whether both have over two thirds of the columns that either has. A list of dates or of ids has fewer.
    fn is_like(&self, other: &Self) -> bool {
        let shared = self.names.iter().filter(|name| other.names.contains(name)).count();
        3 * shared > 2 * (self.names.len() + other.names.len() - shared)
    }

    /// Whether it has no header, and fits under that of the sheet `before`: its times are in the same columns, and
    /// it has no numbers under words, as a sheet of totals has.
    fn goes_on_from(&mut self, before: &mut Self) -> io::Result<bool> {
        let (times, words) = (self.columns_of(is_time)?, before.columns_of(is_words)?);
        Ok(!self.has_header
            && self.names.len() <= before.names.len()
            && (before.has_header || before.lent_names)
            && times == before.columns_of(is_time)?
            && !self.columns_of(is_number)?.iter().any(|at| words.contains(at))
            && (self.names.len() == before.names.len() || !times.is_empty()))
    }

    /// For each row, a hash of its cells in the columns `names`, and whether it is an event. In a sheet with
    /// times, a row with none is a remark, which every sheet may repeat.
    fn rows(&mut self, names: &[String]) -> io::Result<Vec<(u64, bool)>> {
        let times = self.columns_of(is_time)?;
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
                let is_event =
                    times.is_empty() || times.iter().filter_map(|&at| row.get(at)).any(is_time);
                let is_row = cells.iter().any(|cell| !cell.is_empty()) && cells != names;
                hashed.extend(is_row.then(|| (state.hash_one(&cells), is_event)));
            }
            Ok(hashed)
        })
    }

    /// What `read` makes of the rows below its header.
    fn with_rows<T>(
        &mut self,
        read: impl FnOnce(&mut dyn Iterator<Item = csv::Result<StringRecord>>) -> csv::Result<T>,
    ) -> io::Result<T> {
        self.text.seek(SeekFrom::Start(self.body))?;
        let found = read(
            &mut ReaderBuilder::new()
                .has_headers(false)
                .flexible(true)
                .from_reader(&mut self.text)
                .records(),
        )?;
        self.text.rewind().and(Ok(found))
    }
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
}

fn is_words(cell: &str) -> bool {
    !cell.is_empty() && !cell.contains(|c: char| c.is_ascii_digit())
}

fn is_time(cell: &str) -> bool {
    !is_number(cell) && FormatGuess::new(&[cell.trim()]).is_some()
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
    let others =
        Vec::from_iter(tables.filter(|(_, table)| table.is_visible && table.is_like(&chosen[0].1)));
    if others.is_empty() {
        return Ok(chosen.into_iter().map(|(_, table)| table).collect());
    }

    let mut names = chosen[0].1.names.clone();
    names.retain(|name| others.iter().all(|(_, table)| table.names.contains(name)));
    let mut known: HashSet<_> = chosen[0].1.rows(&names)?.into_iter().collect();
    for (at, mut table) in others {
        let rows = table.rows(&names)?;
        if rows.iter().all(|row| known.contains(row)) {
            continue;
        }
        let repeated = rows.iter().filter(|row| row.1 && known.contains(row)).count();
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
