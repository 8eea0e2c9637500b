//! From the cells of a rule to edges between events.

use super::shuffle_file::{Kind, ShuffleReader, ShuffleWriter, number};
use super::{CaseTally, Purpose, Receipt, SplitLayout, Store, Task};
use crate::filter::shard_of;
use crate::texts::{Text, TextReader, TextWriter, append_text};
use crate::values::{Interner, ValueId};
use crate::{AttributeId, CaseRule, Column, Error, Result};

/// The sides of a term on which a cell is. That of a key is on both.
const SIDES: [u64; 2] = [1, 2];
const BOTH: u64 = 3;

/// Sends each cell of a rule to the shard of its value. The value of a cell is its term's number and
/// its tuple, so that only those meet which the rule compares.
pub struct Scatter {
    shape: SplitLayout,
    rule: CaseRule<AttributeId>,
    cells: ShuffleWriter,
    tally: CaseTally,
}

impl Scatter {
    /// With nothing sent yet.
    pub fn new(shape: SplitLayout, rule: CaseRule<AttributeId>) -> Self {
        Self {
            shape,
            rule,
            cells: ShuffleWriter::new(shape, 0, Kind::Cells),
            tally: CaseTally::default(),
        }
    }

    /// Sends a batch of so many `rows`. `columns` must have every attribute of the rule.
    pub fn send(
        &mut self,
        store: &dyn Store,
        first_event: u64,
        rows: usize,
        columns: &[Column<'_>],
    ) -> Result<()> {
        let (width, mut has_value) = (self.shape.number_bytes(), vec![false; rows]);
        let column =
            |id| columns.iter().find(|column| column.attribute() == id).ok_or(Error::DamagedBlock);
        for (term_number, term) in (0u32..).zip(self.rule.terms()) {
            let sides = if term.is_key() { &[BOTH][..] } else { &SIDES };
            self.tally.has_sides |= !term.is_key();
            for (side, bits) in sides.iter().enumerate() {
                let tuple = term.side(side).map(|&id| column(id)).collect::<Result<Vec<_>>>()?;
                let others: Vec<_> = tuple[1..].iter().map(|column| by_row(column)).collect();
                let mut record = postcard::to_extend(&term_number, vec![0; width])?;
                let (prefix, mut outcome) = (record.len(), Ok(()));
                tuple[0].for_each(|row, entry| {
                    let Some(first) = tuple[0].value(entry) else { return };
                    record.truncate(prefix);
                    for values in &others {
                        let Some(value) = values[row] else { return };
                        append_text(&mut record, value.bytes());
                    }
                    record.extend_from_slice(first.bytes());
                    let event = (first_event + row as u64) << 2 | bits;
                    record[..width].copy_from_slice(&event.to_le_bytes()[..width]);
                    has_value[row] = true;
                    self.tally.cells += 1;
                    if outcome.is_ok() {
                        let shard = shard_of(record[width..].into(), self.shape.shards);
                        outcome = self.cells.write(store, shard, |to| append_text(to, &record));
                    }
                });
                outcome?;
            }
        }
        self.tally.non_null += has_value.iter().filter(|&&is_filled| is_filled).count() as u64;
        Ok(())
    }

    /// Stores what is left.
    pub fn finish(self, store: &dyn Store) -> Result<Receipt> {
        Ok(Receipt { shuffle_files: self.cells.finish(store)?, tally: self.tally })
    }
}

/// The value of each row, in a column of single values.
fn by_row<'a>(column: &Column<'a>) -> Vec<Option<Text<'a>>> {
    let mut values = vec![None; column.rows()];
    column.for_each(|row, entry| values[row] = column.value(entry));
    values
}

/// The cells are read twice and not kept, so a value may be in any number of them. Its events become
/// a path and not a star, which would send all their edges to one task.
pub(super) fn link(task: &Task, store: &dyn Store) -> Result<Receipt> {
    let Task { shape, inboxes: [cells, _], .. } = task;
    let (mut values, mut held) = (Interner::default(), Vec::new());
    read_cells(shape, cells, store, &mut values, |value, _, sides, _| {
        held.resize(held.len().max(value.index() + 1), 0u8);
        held[value.index()] |= sides as u8;
        Ok(())
    })?;
    let mut last_holder = vec![u64::MAX; held.len()];
    let mut edges = ShuffleWriter::new(*shape, 0, Kind::Edges);
    read_cells(shape, cells, store, &mut values, |value, event, sides, _| {
        let is_shared = u64::from(held[value.index()]) == BOTH;
        let last = if is_shared { &mut last_holder[value.index()] } else { &mut { u64::MAX } };
        match std::mem::replace(last, event) {
            // A loop makes a node of an event that may get no other edge.
            u64::MAX if sides == BOTH || !is_shared && shape.purpose == Purpose::Labels => {
                edges.send(store, [event, event])
            }
            u64::MAX => Ok(()),
            last => {
                edges.send(store, [event, last]).and_then(|()| edges.send(store, [last, event]))
            }
        }
    })?;
    Ok(Receipt { shuffle_files: edges.finish(store)?, ..Receipt::default() })
}

/// Gives each event the first that holds its value.
pub(super) fn group(task: &Task, store: &dyn Store) -> Result<Receipt> {
    let Task { shape, inboxes: [cells, _], .. } = task;
    // The first event and the size of each.
    let (mut values, mut groups) = (Interner::default(), Vec::<[u64; 2]>::new());
    read_cells(shape, cells, store, &mut values, |value, event, _, _| {
        groups.resize(groups.len().max(value.index() + 1), [event, 0]);
        let [first, size] = &mut groups[value.index()];
        (*first, *size) = (event.min(*first), *size + 1);
        Ok(())
    })?;
    let (mut cases, mut tally) = (ShuffleWriter::new(*shape, 0, Kind::Cases), CaseTally::default());
    if shape.purpose != Purpose::Count {
        read_cells(shape, cells, store, &mut values, |value, event, _, _| {
            cases.send(store, [event, groups[value.index()][0]])
        })?;
    }
    tally.add_whole(groups.iter().copied(), shape.drawn);
    Ok(Receipt { shuffle_files: cases.finish(store)?, tally })
}

/// Calls `visit(value, event, sides, text)`, where the text has the number of its term in front.
pub(super) fn read_cells(
    shape: &SplitLayout,
    cells: &ShuffleReader,
    store: &dyn Store,
    values: &mut Interner,
    mut visit: impl FnMut(ValueId, u64, u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let (width, mut ids) = (shape.number_bytes(), Vec::new());
    cells.read_bytes(store, |bytes| {
        let mut reader = TextReader::new(&bytes);
        while !reader.is_done() {
            let (mut texts, mut events) = (TextWriter::with_capacity(64 << 10), Vec::new());
            while !reader.is_done() && events.len() < 1 << 12 {
                let Text { len, onwards } = reader.read()?;
                let len = len.checked_sub(width).ok_or(Error::DamagedBlock)?;
                events.push(number(onwards, width));
                texts.push_text(Text { len, onwards: &onwards[width..] });
            }
            values.intern(&texts.view(), &mut ids)?;
            (ids.iter().zip(events).zip(texts.iter()))
                .try_for_each(|((&id, event), text)| visit(id, event >> 2, event & BOTH, text))?;
        }
        Ok(())
    })
}
