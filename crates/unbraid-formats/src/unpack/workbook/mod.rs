//! Excel workbooks. A sheet is staged as delimited text, whose title and header are then found
//! as in any other.

mod choice;
mod sheet;

use std::io::{Read, Seek};

use calamine::{Dimensions, Reader, Sheet, SheetType, SheetVisible, Xlsx};
use tempfile::SpooledTempFile;

use self::choice::{Table, choose};
use self::sheet::{Survey, damaged};
use super::Unpacker;
use crate::delimited::Header;
use crate::error::guarded;
use crate::{Problem, ReadOptions, Result, TextFormat};

/// So much of a sheet's text is searched for its header.
const HEAD_BYTES: u64 = 1 << 20;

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
            skip_lines: self.options.skip_lines,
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
            let tables = match self.options {
                ReadOptions { sheet: Some(_), .. } => tables,
                ReadOptions { tables: Some(true), .. } => {
                    tables.into_iter().filter(|table| table.is_visible).collect()
                }
                _ => choose(tables)?,
            };
            Ok((tables, all, listed(&sheets)))
        };
        let (tables, all, names) =
            guarded("workbook", convert).map_err(|error| error.in_file(name))?;
        let read =
            Vec::from_iter(tables.iter().map(|table| format!("{:?}", table.name))).join(", ");
        let note = match &tables[..] {
            [] => return Err(Problem::Empty.in_file(name)),
            _ if all == 1 || self.options.sheet.is_some() || self.options.tables == Some(true) => {
                None
            }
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
        options.has_other_sheets = tables.len() < all && self.options.sheet.is_none();
        let are_several = tables.len() > 1;
        for table in tables {
            let name = if are_several { format!("{name}/{}", table.name) } else { name.to_owned() };
            table.survey.notes().for_each(|note| self.stager.note(&name, note));
            self.stager.add(&name, &mut table.lent_header().chain(table.text), &options)?;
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
        let header = |text: &mut SpooledTempFile| {
            let mut head = Vec::new();
            text.take(HEAD_BYTES).read_to_end(&mut head)?;
            text.rewind().map(|()| Header::of(&head, options))
        };
        let mut text = survey.text(book, &name, &[], &self.expansion)?;
        let Header { names, has_header, rows_before_events, mut body } = header(&mut text)?;
        if has_merged_cells {
            // A title that filled its range would look like the header. A name may reach down to that row.
            let first = rows_before_events as u32;
            let below_title = |range: Dimensions| match (range.start, range.end) {
                ((row, _), _) if row >= first => Some(range),
                ((row, column), (last, _)) => (row < last && last + 1 == first)
                    .then_some(Dimensions { end: (last, column), ..range }),
            };
            let merged = book.merge_cells_by_sheet_name(&name).map_err(damaged)?;
            let merged: Vec<_> = merged.into_iter().filter_map(below_title).collect();
            if !merged.is_empty() {
                text = survey.text(book, &name, &merged, &self.expansion)?;
                body = header(&mut text)?.body;
            }
        }
        let names = names.iter().map(|name| name.trim().to_owned()).collect();
        Ok(Some(Table {
            name,
            is_visible: sheet.visible == SheetVisible::Visible,
            survey,
            text,
            names,
            has_header,
            lent_names: false,
            body,
        }))
    }
}

fn listed(sheets: &[Sheet]) -> String {
    let shown = |sheet: &Sheet| match sheet.visible {
        SheetVisible::Visible => format!("{:?}", sheet.name),
        _ => format!("{:?} (hidden)", sheet.name),
    };
    Vec::from_iter(sheets.iter().map(shown)).join(", ")
}
