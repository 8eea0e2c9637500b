//! The receiver of the second pass.

use std::collections::BTreeMap;

use super::cells::Cells;
use super::route::{MessageBlock, MessageColumn};
use super::verifier::{Verdict, Verifier};
use crate::interner::{Interner, ValueId};
use crate::normalize::{Endings, without_point_zero};
use crate::receiver::{allocated, pack};
use crate::texts::TextWriter;
use crate::{AttributeId, Error, Receiver, Result, Rule, Threshold};

/// What a part has received.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Messages: one for each value of each event in each of the part's columns.
    pub messages: u64,
    /// The bytes of the blocks that carried them.
    pub bytes: u64,
}

/// The Comprehensive Correlation Message Buffer of one part.
///
/// The paper draws it as a table with a row for each value and a column for each attribute,
/// whose cells are sets of events. This is the same relation stored by event: the rows are
/// numbered, and each attribute lists the row of each event's value. That takes four bytes for
/// each message, and holds an attribute once however many rules use it.
#[derive(Debug, Default)]
pub struct C2mb {
    part: Option<usize>,
    rows: Interner,
    /// Each attribute has the same batches in the same order.
    columns: BTreeMap<AttributeId, Vec<Cells>>,
    traffic: Traffic,
    cell_bytes: usize,
    ids: Vec<ValueId>,
}

impl C2mb {
    /// The part whose blocks this buffer holds, once it has any.
    pub fn part(&self) -> Option<usize> {
        self.part
    }

    /// What has been absorbed.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    /// Reads `123.0` as `123` in each column that each file writes that way throughout or not at all.
    /// This is for blocks that were sent with no first pass to say which columns those are.
    /// `first_events` has the first event of each file.
    pub fn drop_point_zero(&mut self, first_events: &[u64]) -> Result<()> {
        let mut integers = TextWriter::default();
        let mut position = vec![None; self.rows.len()];
        self.rows.for_each(|id, value| {
            if let Some(integer) = without_point_zero(value) {
                position[id.index()] = Some(integers.len() as u32);
                integers.push(integer);
            }
        });
        if integers.len() == 0 {
            return Ok(());
        }
        self.rows.intern(&integers.finish(), &mut self.ids)?;
        let integer = |value: &ValueId| position[value.index()].map(|at| self.ids[at as usize]);
        for batches in self.columns.values_mut() {
            let mut files = vec![Endings::default(); first_events.len() + 1];
            for cells in batches.iter() {
                let file =
                    &mut files[first_events.partition_point(|&first| first <= cells.first_event)];
                cells
                    .values
                    .iter()
                    .for_each(|value| file.add(Endings::of(integer(value).is_some())));
            }
            if Endings::drop_point_zero(files.into_iter()) {
                let values = batches.iter_mut().flat_map(|cells| &mut cells.values);
                values.for_each(|value| *value = integer(value).unwrap_or(*value));
            }
        }
        Ok(())
    }

    /// The rows, and each attribute's batches in the order of their events.
    pub(crate) fn into_parts(self) -> (Interner, BTreeMap<AttributeId, Vec<Cells>>) {
        let Self { rows, mut columns, .. } = self;
        columns.values_mut().for_each(|batches| batches.sort_by_key(|cells| cells.first_event));
        (rows, columns)
    }

    /// Finds the instances of each rule, and empties the buffer. The members of the instances
    /// are listed for the rules that stay within `members_within`, if that is given.
    pub fn verify(
        &mut self,
        rules: &[Rule],
        members_within: Option<Threshold>,
    ) -> Result<Vec<Verdict>> {
        let (rows, columns) = std::mem::take(self).into_parts();
        let values = rows.len();
        // From here on only integers matter.
        drop(rows);

        let mut verifier = Verifier::new(&columns, values);
        rules.iter().map(|&rule| verifier.verify(rule, members_within)).collect()
    }
}

impl Receiver for C2mb {
    fn absorb(&mut self, bytes: &[u8]) -> Result<()> {
        let block: MessageBlock<MessageColumn<'_>> = postcard::from_bytes(bytes)?;
        if *self.part.get_or_insert(block.part) != block.part {
            return Err(Error::DamagedBlock);
        }
        self.traffic.bytes += block.replaces.unwrap_or(bytes.len() as u64);
        for column in block.columns {
            self.rows.intern(&column.dictionary, &mut self.ids)?;
            let batches = self.columns.entry(column.attribute).or_default();
            let cells = Cells::unpack(block.first_event, column, &self.ids)?;
            self.traffic.messages += cells.values.len() as u64;
            self.cell_bytes += cells.size();
            batches.push(cells);
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<Vec<Vec<u8>>> {
        let Self { part: Some(part), rows, columns, mut traffic, .. } = std::mem::take(self) else {
            return Ok(Vec::new());
        };
        let texts = rows.values();
        let mut blocks = Vec::new();
        for (attribute, batches) in columns {
            for cells in batches {
                blocks.push(pack(&MessageBlock {
                    part,
                    first_event: cells.first_event,
                    columns: vec![cells.pack(attribute, &texts)],
                    replaces: Some(std::mem::take(&mut traffic.bytes)),
                })?);
            }
        }
        Ok(blocks)
    }

    fn size(&self) -> usize {
        self.rows.size() + self.cell_bytes + allocated(&self.ids)
    }
}

#[cfg(test)]
impl C2mb {
    /// The buffer as the paper draws it: for each value, the events of each attribute.
    pub(crate) fn table(&self) -> BTreeMap<String, Vec<Vec<u64>>> {
        let mut sets = vec![vec![Vec::new(); self.columns.len()]; self.rows.len()];
        for (column, batches) in self.columns.values().enumerate() {
            for cells in batches {
                let events = (cells.first_event..).step_by(64).zip(&cells.present).flat_map(
                    |(first, &word)| crate::bits::ones(word).map(move |bit| first + bit as u64),
                );
                for (event, value) in events.zip(&cells.values) {
                    sets[value.index()][column].push(event);
                }
            }
        }
        let texts = self.rows.values().into_iter().map(|text| String::from_utf8(text).unwrap());
        texts.zip(sets).collect()
    }
}
