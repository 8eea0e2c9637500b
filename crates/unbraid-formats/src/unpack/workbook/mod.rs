//! Excel workbooks. A sheet is staged as delimited text, whose title and header are then found
//! as in any other.

mod sheet;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Read, Seek};

use calamine::{Dimensions, Reader, Sheet, SheetType, SheetVisible, Xlsx};
use tempfile::SpooledTempFile;

use self::sheet::{Survey, damaged};
use super::Unpacker;
use crate::delimited::Header;
use crate::error::guarded;
use crate::{Problem, ReadOptions, Result, TextFormat};

/// So much of a sheet's text is searched for its header.
const HEAD_BYTES: u64 = 1 << 20;

/// A sheet that has cells.
struct Table {
    name: String,
    is_visible: bool,
    survey: Survey,
    text: SpooledTempFile,
    names: BTreeSet<String>,
    rows_before_events: usize,
}

impl Table {
    /// A hash of each of its rows below the header. A line with one cell, such as a footer, is none.
    fn rows(&mut self) -> io::Result<HashSet<u64>> {
        let state = foldhash::fast::FixedState::default();
        let mut rows = HashSet::new();
        for line in BufReader::new(&mut self.text).split(b'\n').skip(self.rows_before_events) {
            let line = line?;
            let cells = line.split(|&byte| byte == b',').filter(|cell| !cell.is_empty()).count();
            rows.extend((cells >= self.names.len().min(2)).then(|| state.hash_one(line)));
        }
        self.text.rewind().and(Ok(rows))
    }
}

impl Unpacker<'_> {
    /// `has_merged_cells` is whether any sheet may have such.
    pub(super) fn sheets(
        &mut self,
        file: impl Read + Seek,
        name: &str,
        has_merged_cells: bool,
    ) -> Result<()> {
        let mut options = ReadOptions {
            format: Some(TextFormat::Delimited),
            separator: Some(b','),
            header_line: self.options.header_line,
            ..ReadOptions::default()
        };
        let convert = || {
            let mut book = Xlsx::new(file).map_err(damaged)?;
            let mut sheets = book.sheets_metadata().to_vec();
            sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
            let mut tables = Vec::new();
            for sheet in self.wanted(&sheets)? {
                tables.extend(self.table(&mut book, sheet, has_merged_cells, &options)?);
            }
            let all = tables.len();
            let tables = if self.options.sheet.is_some() { tables } else { choose(tables)? };
            Ok((tables, all, listed(&sheets)))
        };
        let (tables, all, names) =
            guarded("workbook", convert).map_err(|error| error.in_file(name))?;
        let read =
            Vec::from_iter(tables.iter().map(|table| format!("{:?}", table.name))).join(", ");
        let note = match &tables[..] {
            [] => return Err(Problem::Empty.in_file(name)),
            _ if all == 1 || self.options.sheet.is_some() => None,
            [only] => {
                // Only a recipe looks at it, to record a choice among several.
                options.sheet = Some(only.name.clone());
                Some(format!("read only the sheet {read} of {names} (see --sheet)"))
            }
            _ if tables.len() == all => Some(format!(
                "read the sheets {read} as one log, since they have one header (see --sheet)"
            )),
            _ => Some(format!(
                "read only the sheets {read} of {names}, which have one header (see --sheet)"
            )),
        };
        note.into_iter().for_each(|note| self.stager.note(name, note));
        let are_several = tables.len() > 1;
        for mut table in tables {
            let name = if are_several { format!("{name}/{}", table.name) } else { name.to_owned() };
            table.survey.notes().for_each(|note| self.stager.note(&name, note));
            self.stager.add(&name, &mut table.text, &options)?;
        }
        Ok(())
    }

    /// Those that were asked for, in that order, or else all.
    fn wanted<'s>(&self, sheets: &'s [Sheet]) -> Result<Vec<&'s Sheet>, Problem> {
        let named = |name: &str| {
            let missing = || Problem::NoSheet { wanted: name.to_owned(), names: listed(sheets) };
            sheets.iter().find(|sheet| sheet.name == name).ok_or_else(missing)
        };
        match self.options.sheet {
            None => Ok(sheets.iter().collect()),
            Some(_) => self.options.sheets().into_iter().map(named).collect(),
        }
    }

    fn table<R: Read + Seek>(
        &self,
        book: &mut Xlsx<R>,
        sheet: &Sheet,
        has_merged_cells: bool,
        options: &ReadOptions,
    ) -> Result<Option<Table>, Problem> {
        let (name, survey) = (sheet.name.clone(), Survey::new(book, &sheet.name)?);
        if survey.cells == 0 {
            return Ok(None);
        }
        let (mut text, mut head) = (survey.text(book, &name, &[], &self.expansion)?, Vec::new());
        (&mut text).take(HEAD_BYTES).read_to_end(&mut head).and_then(|_| text.rewind())?;
        let Header { names, rows_before_events } = Header::of(&head, options);
        if has_merged_cells {
            // A title that filled its range would look like the header. A name may reach down to that row.
            let body = rows_before_events as u32;
            let below_title = |range: Dimensions| match (range.start, range.end) {
                ((row, _), _) if row >= body => Some(range),
                ((row, column), (last, _)) => (row < last && last + 1 == body)
                    .then_some(Dimensions { end: (last, column), ..range }),
            };
            let merged = book.merge_cells_by_sheet_name(&name).map_err(damaged)?;
            let merged: Vec<_> = merged.into_iter().filter_map(below_title).collect();
            if !merged.is_empty() {
                text = survey.text(book, &name, &merged, &self.expansion)?;
            }
        }
        let names = names.iter().map(|name| name.trim().to_owned()).collect();
        Ok(Some(Table {
            name,
            is_visible: sheet.visible == SheetVisible::Visible,
            survey,
            text,
            names,
            rows_before_events,
        }))
    }
}

/// The one with the most cells, a visible one before any that is hidden, and the visible ones with its header.
/// One whose rows are all in fuller ones is a copy, and is left out. One that has only some of theirs may correct
/// those or go on from them, which only the user knows.
fn choose(tables: Vec<Table>) -> Result<Vec<Table>, Problem> {
    let mut tables = Vec::from_iter(tables.into_iter().enumerate());
    tables.sort_by_key(|(_, table)| Reverse((table.is_visible, table.survey.cells)));
    if let Some((fullest, names)) = tables.first().map(|(at, table)| (*at, table.names.clone())) {
        tables.retain(|(at, table)| *at == fullest || table.is_visible && table.names == names);
    }
    let (mut chosen, mut rows, are_several) = (Vec::new(), HashSet::new(), tables.len() > 1);
    for (at, mut table) in tables {
        let own = if are_several { table.rows()? } else { HashSet::new() };
        let repeated = own.intersection(&rows).count();
        if chosen.is_empty() || repeated == 0 && !own.is_empty() {
            rows.extend(own);
            chosen.push((at, table));
        } else if repeated < own.len() {
            return Err(Problem::OverlappingSheets {
                sheet: table.name,
                repeated,
                rows: own.len(),
            });
        }
    }
    chosen.sort_by_key(|(at, _)| *at);
    Ok(chosen.into_iter().map(|(_, table)| table).collect())
}

fn listed(sheets: &[Sheet]) -> String {
    let shown = |sheet: &Sheet| match sheet.visible {
        SheetVisible::Visible => format!("{:?}", sheet.name),
        _ => format!("{:?} (hidden)", sheet.name),
    };
    Vec::from_iter(sheets.iter().map(shown)).join(", ")
}
