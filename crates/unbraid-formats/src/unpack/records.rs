//! Gathers events whose attributes come one by one, under names that are not known in advance.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, RecordBatch, StringArray, StringBuilder, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema};
use foldhash::HashMap;
use parquet::errors::ParquetError;

use super::{Cell, Stager};
use crate::limits::MAX_ROW_BYTES;
use crate::piece::{PIECE_BYTES, PIECE_ROWS};
use crate::text::{Kind, TextColumn, push_respelled};
use crate::{Error, Flawed, MAX_COLUMNS, PieceWriter, Problem, ReadOptions, Result};

pub(super) const MAX_NAME_BYTES: usize = 4 << 10;
/// A piece is closed when it has this many cells, null or not.
const PIECE_CELLS: usize = 1 << 23;
/// Far below what the offsets of a string array allow.
const MAX_PIECE_BYTES: usize = 1 << 30;

/// Stands for the row of a value whose event was given up.
const NO_ROW: u32 = u32::MAX;

/// The position of a column among all that a file has had.
#[derive(Clone, Copy, Debug)]
pub(super) struct ColumnId(usize);

/// Stages events in pieces, each with the columns that it has values in. It holds one piece.
pub(super) struct Records<'a> {
    name: &'a str,
    stager: &'a mut dyn Stager,
    columns: Vec<Column>,
    ids: HashMap<String, ColumnId>,
    /// The columns from this one on have been in no piece.
    unstaged: usize,
    /// The columns from this one on came with the current row.
    fresh: usize,
    /// The finished rows of this piece, its columns that have a value, and its text.
    rows: usize,
    filled: usize,
    bytes: usize,
    has_flawed: bool,
    /// The column after the last that was asked for. Most events have their names in one order.
    likeliest: usize,
}

struct Column {
    shape: TextColumn,
    /// The row of each value.
    rows: Vec<u32>,
    values: StringBuilder,
}

impl<'a> Records<'a> {
    pub(super) fn new(name: &'a str, stager: &'a mut dyn Stager) -> Self {
        let (columns, ids) = Default::default();
        Self {
            name,
            stager,
            columns,
            ids,
            unstaged: 0,
            fresh: 0,
            rows: 0,
            filled: 0,
            bytes: 0,
            has_flawed: false,
            likeliest: 0,
        }
    }

    pub(super) fn name(&self) -> &'a str {
        self.name
    }

    pub(super) fn error(&self, problem: impl Into<Problem>) -> Error {
        problem.into().in_file(self.name)
    }

    pub(super) fn note(&mut self, note: String) {
        self.stager.note(self.name, note);
    }

    pub(super) fn set_aside(&mut self, flawed: Flawed) {
        self.has_flawed = true;
        self.stager.set_aside(self.name, flawed);
    }

    /// How many cells [`Self::into_cells`] would give, and the bytes of their names and texts.
    pub(super) fn size_as_cells(&self) -> (usize, usize) {
        self.columns.iter().fold((0, 0), |(cells, bytes), Column { shape, rows, values }| {
            let names = shape.name.len() * rows.len().max(1);
            (cells + rows.len(), bytes + names + values.values_slice().len())
        })
    }

    /// The values of a first row that has not been ended.
    pub(super) fn into_cells(self) -> Vec<Cell> {
        let mut cells = Vec::new();
        for Column { shape, mut values, .. } in self.columns {
            cells.extend(values.finish().iter().flatten().map(|text| {
                let mut value = (shape.kind == Kind::Float).then(String::new);
                value.iter_mut().for_each(|value| push_respelled(Kind::Float, text, value));
                Cell { name: shape.name.trim().to_owned(), text: text.to_owned(), value }
            }));
        }
        cells
    }

    /// The column of this name, which is made if there is none. Once a list, it stays one.
    pub(super) fn column(&mut self, name: &str, is_list: bool) -> Result<ColumnId> {
        let likeliest = self.columns.get(self.likeliest).filter(|it| it.shape.name == name);
        let id = match likeliest
            .map(|_| ColumnId(self.likeliest))
            .or_else(|| self.ids.get(name).copied())
        {
            Some(id) => id,
            None if self.columns.len() == MAX_COLUMNS => {
                return Err(self.error(Problem::TooManyNames(name.chars().take(80).collect())));
            }
            None if name.len() > MAX_NAME_BYTES => {
                return Err(self.error(Problem::TooLong("a name", MAX_NAME_BYTES as u64)));
            }
            None => {
                let shape = TextColumn { name: name.to_owned(), is_list, kind: Kind::Null };
                let values = StringBuilder::with_capacity(0, 0);
                self.columns.push(Column { shape, rows: Vec::new(), values });
                *self.ids.entry(name.to_owned()).or_insert(ColumnId(self.columns.len() - 1))
            }
        };
        self.columns[id.0].shape.is_list |= is_list;
        self.likeliest = id.0 + 1;
        Ok(id)
    }

    /// The row that is being filled.
    pub(super) fn row(&self) -> usize {
        self.rows
    }

    /// Gives the current row a value. A second, different one makes the column a list.
    pub(super) fn set(&mut self, id: ColumnId, kind: Kind, text: &str) -> Result<()> {
        self.set_in(self.rows, id, kind, text)
    }

    /// The same for any row of this piece.
    pub(super) fn set_in(
        &mut self,
        row: usize,
        id: ColumnId,
        kind: Kind,
        text: &str,
    ) -> Result<()> {
        self.bytes += text.len() + size_of::<u64>();
        if text.len() as u64 > MAX_ROW_BYTES {
            return Err(self.error(Problem::TooLong("a value", MAX_ROW_BYTES)));
        } else if self.bytes > MAX_PIECE_BYTES {
            return Err(self.error(Problem::TooLong("an event", MAX_PIECE_BYTES as u64)));
        }
        let Column { shape, rows, values } = &mut self.columns[id.0];
        let repeats = |start: i32| values.values_slice()[start as usize..] == *text.as_bytes();
        if !shape.is_list
            && rows.last() == Some(&(row as u32))
            && repeats(values.offsets_slice()[rows.len() - 1])
        {
            return Ok(());
        }
        self.filled += usize::from(rows.is_empty());
        shape.kind = shape.kind.merge(kind);
        rows.push(row as u32);
        values.append_value(text);
        Ok(())
    }

    /// Gives the current row a null in a list, which keeps the places of the items after it.
    pub(super) fn set_null_item(&mut self, id: ColumnId) {
        let Column { rows, values, .. } = &mut self.columns[id.0];
        self.filled += usize::from(rows.is_empty());
        self.bytes += size_of::<u64>();
        rows.push(self.rows as u32);
        values.append_null();
    }

    /// Finishes the current row, and returns whether that ended a piece. With `slack`, a piece may
    /// grow to several times its usual size.
    pub(super) fn end_row(&mut self, slack: bool) -> Result<bool> {
        (self.rows, self.fresh, self.likeliest) = (self.rows + 1, self.columns.len(), 0);
        self.close_if_full(if slack { 4 } else { 1 })
    }

    /// Takes back the values of the current row, and the columns that only it has.
    pub(super) fn abandon_row(&mut self) -> Result<()> {
        for column in self.columns.drain(self.fresh..) {
            self.filled -= usize::from(!column.rows.is_empty());
            self.ids.remove(&column.shape.name);
        }
        for column in &mut self.columns {
            let own = column.rows.iter_mut().rev().take_while(|row| **row == self.rows as u32);
            own.for_each(|row| *row = NO_ROW);
        }
        if self.columns.is_empty() {
            self.bytes = 0;
        }
        self.close_if_full(1).map(drop)
    }

    pub(super) fn close_if_full(&mut self, times: usize) -> Result<bool> {
        // A new column is stored even if it has no value.
        let width = self.filled.max(self.columns.len().saturating_sub(self.unstaged));
        let full = self.rows >= times * PIECE_ROWS
            || self.bytes >= times * PIECE_BYTES
            || self.rows * width >= times * PIECE_CELLS;
        let close = full && !self.columns.is_empty();
        if close { self.stage().map(|()| true) } else { Ok(false) }
    }

    pub(super) fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// Its columns so far, each with whether it has lists.
    pub(super) fn names(&self) -> Vec<(String, bool)> {
        self.columns.iter().map(|it| (it.shape.name.clone(), it.shape.is_list)).collect()
    }

    /// Goes on with the `pieces` that other records with these `names` have made of the next events.
    pub(super) fn append(&mut self, names: &[(String, bool)], pieces: Vec<Vec<u8>>) -> Result<()> {
        self.flush()?;
        for (name, is_list) in names {
            self.column(name, *is_list)?;
        }
        (self.unstaged, self.fresh) = (self.columns.len(), self.columns.len());
        pieces.iter().try_for_each(|piece| self.add(piece))
    }

    pub(super) fn finish(mut self) -> Result<()> {
        if self.columns.is_empty() && !self.has_flawed {
            self.note("has no event with any attribute".to_owned());
        }
        self.flush()
    }

    fn add(&mut self, mut piece: &[u8]) -> Result<()> {
        self.stager.add(self.name, &mut piece, &ReadOptions::default())
    }

    fn flush(&mut self) -> Result<()> {
        if self.rows > 0 && self.unstaged > 0 || self.unstaged < self.columns.len() {
            self.stage()?;
        }
        Ok(())
    }

    fn stage(&mut self) -> Result<()> {
        for piece in self.pieces().map_err(|error| self.error(Problem::damaged("staged", error)))? {
            self.add(&piece)?;
        }
        (self.unstaged, self.rows, self.filled, self.bytes) = (self.columns.len(), 0, 0, 0);
        Ok(())
    }

    fn pieces(&mut self) -> Result<Vec<Vec<u8>>, ParquetError> {
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (at, column) in self.columns.iter_mut().enumerate() {
            if at == 0 || at >= self.unstaged || !column.rows.is_empty() {
                let array = column.take(self.rows)?;
                fields.push(column.shape.field().with_data_type(array.data_type().clone()));
                arrays.push(array);
                column.shape.kind = Kind::Null;
            }
        }
        let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?;
        let mut writer = PieceWriter::new(batch.schema_ref());
        Ok([writer.write(&batch)?, writer.finish()?].into_iter().flatten().collect())
    }
}

impl Column {
    /// Its values so far, as strings or lists of strings in so many rows.
    fn take(&mut self, count: usize) -> Result<ArrayRef, ParquetError> {
        let (mut rows, mut values) = (std::mem::take(&mut self.rows), self.values.finish());
        if !rows.is_sorted() || rows.last() == Some(&NO_ROW) {
            let kept = (0..rows.len() as u32).filter(|&at| rows[at as usize] != NO_ROW);
            let mut order: Vec<_> = kept.collect();
            order.sort_by_key(|&at| rows[at as usize]);
            values = take(&values, &UInt32Array::from(order), None)?.to_data().into();
            rows.retain(|&row| row != NO_ROW);
        }
        let mut lengths = vec![0; count];
        rows.iter().for_each(|&row| lengths[row as usize] += 1);
        self.shape.is_list |= lengths.iter().any(|&length| length > 1);
        let nulls = Some(lengths.iter().map(|&length| length > 0).collect::<NullBuffer>());
        let items = OffsetBuffer::<i32>::from_lengths(lengths);
        if self.shape.is_list {
            let item = Arc::new(Field::new_list_field(DataType::Utf8, true));
            return Ok(Arc::new(ListArray::try_new(item, items, Arc::new(values), nulls)?));
        }
        let starts = items.iter().map(|&item| values.value_offsets()[item as usize]);
        let starts = OffsetBuffer::new(starts.collect());
        Ok(Arc::new(StringArray::try_new(starts, values.values().clone(), nulls)?))
    }
}
