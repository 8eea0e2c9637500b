//! One worksheet as delimited text. A row of the sheet is a line, so that lines in messages are its row numbers.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Seek, Write};

use calamine::{DataRef, Dimensions, Xlsx, XlsxError};
use chrono::NaiveTime;
use tempfile::SpooledTempFile;

use crate::Problem;
use crate::text::push_float;
use crate::unpack::readers::{Expansion, rewound, spooled};

/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_WIDTH: u32 = 1 << 14;
/// Excel keeps 15 digits of a number, so it has rounded any from here on.
const ROUNDED: f64 = 1e15;

/// A row and a column, from 0.
type Place = (u32, u32);

pub(super) fn damaged(error: XlsxError) -> Problem {
    Problem::damaged("workbook", error)
}

/// What a first pass over a sheet shows.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) cells: u64,
    width: u32,
    /// The columns with numbers of over 15 digits, each with the first such row and whether all were rounded.
    long_numbers: BTreeMap<u32, (u32, bool)>,
    /// How many formulas have no stored value, and the first.
    unsolved: (u64, Option<Place>),
}

impl Survey {
    pub(super) fn new<R: Read + Seek>(book: &mut Xlsx<R>, sheet: &str) -> Result<Self, Problem> {
        let (mut survey, mut cells) =
            (Self::default(), book.worksheet_cells_reader(sheet).map_err(damaged)?);
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            let (row, column) = cell.pos;
            match cell.value {
                DataRef::Empty if cell.formula.is_some() => {
                    survey.unsolved = (survey.unsolved.0 + 1, survey.unsolved.1.or(Some(cell.pos)));
                    continue;
                }
                DataRef::Empty | DataRef::SharedString("") => continue,
                _ if row >= MAX_ROWS || column >= MAX_WIDTH => {
                    return Err(Problem::damaged("workbook", "a cell lies beyond Excel's limits"));
                }
                // Other programs store all the digits that a float holds.
                DataRef::Float(number) if number.abs() >= ROUNDED => {
                    let is_rounded = number.abs() >= 2f64.powi(53) || number % 10.0 == 0.0;
                    survey.long_numbers.entry(column).or_insert((row, true)).1 &= is_rounded;
                }
                _ => {}
            }
            (survey.cells, survey.width) = (survey.cells + 1, survey.width.max(column + 1));
        }
        Ok(survey)
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let rounded = self.long_numbers.iter().next().map(|(column, (row, _))| {
            format!(
                "row {}, column {} is a number of over 15 digits, which Excel rounds; \
                 if such numbers are ids, export them as text",
                row + 1,
                column + 1
            )
        });
        let unsolved = self.unsolved.1.map(|(row, column)| {
            format!(
                "formulas with no stored value are read as empty: {}, from row {}, column {} on; \
                 to compute them, open the workbook in a spreadsheet and save it",
                self.unsolved.0,
                row + 1,
                column + 1
            )
        });
        rounded.into_iter().chain(unsolved)
    }

    /// The sheet as CSV. Each of the `merged` ranges gives its value to all its cells in the rows that have others.
    pub(super) fn text<R: Read + Seek>(
        &self,
        book: &mut Xlsx<R>,
        sheet: &str,
        merged: &[Dimensions],
        expansion: &Expansion,
    ) -> Result<SpooledTempFile, Problem> {
        let ends = merged.iter().map(|range| (range.start, range.end)).collect();
        let mut lines = Lines {
            out: BufWriter::new(spooled()),
            row: 0,
            cells: vec![String::new(); self.width as usize],
            ends,
            open: Vec::new(),
            filled: 0,
        };
        let (mut cells, mut last) = (book.worksheet_cells_reader(sheet).map_err(damaged)?, None);
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (place @ (row, column), value) = (cell.get_position(), cell.get_value());
            if matches!(value, DataRef::Empty | DataRef::SharedString("")) {
                continue;
            } else if last.replace(place).is_some_and(|last| place <= last) {
                return Err(Problem::damaged("workbook", "its cells are out of order"));
            }
            if row > lines.row {
                lines.end_row(row)?;
                expansion.allow(lines.filled)?;
            }
            let Some(text) = lines.cells.get_mut(column as usize) else { continue };
            match (value, self.long_numbers.get(&column)) {
                // As Excel shows it, so that no rule takes it for an id.
                (DataRef::Float(number), Some((_, true))) if number.abs() >= ROUNDED => {
                    *text = format!("{number:E}").replace('E', "E+");
                }
                _ => push_cell(value, text),
            }
            lines.open.extend(lines.ends.get(&place).map(|&end| (column, end, text.clone())));
        }
        lines.end_row(lines.row + 1)?;
        Ok(rewound(lines.out)?)
    }
}

struct Lines {
    out: BufWriter<SpooledTempFile>,
    /// The row that is being gathered, and its cells.
    row: u32,
    cells: Vec<String>,
    /// The last place of each merged range, by its first.
    ends: BTreeMap<Place, Place>,
    /// The ranges that have begun, each with its first column, its last place and its value.
    open: Vec<(u32, Place, String)>,
    /// The bytes that they have added.
    filled: u64,
}

impl Lines {
    /// Writes the row, and blank lines up to the `next`.
    fn end_row(&mut self, next: u32) -> io::Result<()> {
        self.open.retain(|(_, (last_row, _), _)| *last_row >= self.row);
        for (first, (_, last), text) in &self.open {
            let range = self.cells.iter_mut().take(*last as usize + 1).skip(*first as usize);
            for cell in range.filter(|cell| cell.is_empty()) {
                cell.push_str(text);
                self.filled += text.len() as u64;
            }
        }
        for (at, cell) in self.cells.iter_mut().enumerate() {
            self.out.write_all(if at > 0 { b"," } else { b"" })?;
            if !cell.is_empty() {
                write!(self.out, "\"{}\"", cell.replace('"', "\"\""))?;
                cell.clear();
            }
        }
        let breaks = next - std::mem::replace(&mut self.row, next);
        io::copy(&mut io::repeat(b'\n').take(breaks.into()), &mut self.out).map(drop)
    }
}

fn push_cell(cell: &DataRef<'_>, text: &mut String) {
    match cell {
        DataRef::Empty => {}
        DataRef::SharedString(it) => text.push_str(it),
        DataRef::String(it) | DataRef::DateTimeIso(it) | DataRef::DurationIso(it) => {
            text.push_str(it);
        }
        DataRef::Int(number) => *text = number.to_string(),
        DataRef::Float(number) => push_float(*number, text),
        DataRef::Bool(it) => *text = it.to_string(),
        DataRef::Error(error) => *text = error.to_string(),
        DataRef::DateTime(cell) => match cell.as_datetime().filter(|_| cell.is_datetime()) {
            None => match cell
                .as_duration()
                .map(|duration| duration.num_seconds())
                .filter(|seconds| *seconds >= 0)
            {
                Some(all) => {
                    *text = format!("{:02}:{:02}:{:02}", all / 3600, all / 60 % 60, all % 60)
                }
                None => push_float(cell.as_f64(), text),
            },
            Some(time) if cell.as_f64() < 1.0 => *text = time.time().to_string(),
            Some(time) if time.time() == NaiveTime::MIN => *text = time.date().to_string(),
            Some(time) => *text = time.to_string(),
        },
    }
}
