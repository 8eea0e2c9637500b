use foldhash::HashMap;

use super::route::{MessageColumn, expand, key_width};
use crate::receiver::allocated;
use crate::texts::TextWriter;
use crate::values::ValueId;
use crate::{AttributeId, Error, Result};

/// The cells of one column in one batch, as integers. A null takes one bit.
#[derive(Debug)]
pub(crate) struct Cells {
    pub(crate) first_event: u64,
    /// A bit for each event, set if it has a value.
    pub(crate) present: Vec<u64>,
    /// The values of those events, in order.
    pub(crate) values: Vec<ValueId>,
    /// For a list, how many of the values belong to each of those events.
    pub(crate) lengths: Option<Vec<u32>>,
}

/// The same while its dictionary waits for ids.
#[derive(Debug)]
pub(super) struct KeyedCells {
    attribute: AttributeId,
    /// With no values.
    cells: Cells,
    keys: Vec<u8>,
}

impl KeyedCells {
    /// Also returns the number of messages.
    pub(super) fn unpack(
        first_event: u64,
        column: &mut MessageColumn<'_>,
    ) -> Result<(Self, usize)> {
        let messages = match (column.keys.len(), column.dictionary.len()) {
            (0, entries) => entries,
            (bytes, entries) => bytes / key_width(entries),
        };
        if column.full > messages / 64 || column.dictionary.len() > column.dictionary.bytes() {
            return Err(Error::DamagedBlock);
        }
        let words = column.present.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let present = Vec::from_iter(std::iter::repeat_n(u64::MAX, column.full).chain(words));
        let events: usize = present.iter().map(|word| word.count_ones() as usize).sum();
        let consistent = column.lengths.as_ref().map_or(messages == events, |lengths| {
            lengths.len() == events
                && lengths.iter().map(|&length| length as usize).sum::<usize>() == messages
        });
        if !consistent {
            return Err(Error::DamagedBlock);
        }
        let cells =
            Cells { first_event, present, values: Vec::new(), lengths: column.lengths.take() };
        Ok((Self { attribute: column.attribute, cells, keys: column.keys.to_vec() }, messages))
    }

    /// Takes the id of each entry of its dictionary.
    pub(super) fn resolve(self, ids: &[ValueId]) -> Result<(AttributeId, Cells)> {
        Ok((self.attribute, Cells { values: expand(&self.keys, ids)?, ..self.cells }))
    }

    pub(super) fn size(&self) -> usize {
        size_of::<Self>()
            + allocated(&self.cells.present)
            + allocated(&self.keys)
            + self.cells.lengths.as_ref().map_or(0, allocated)
    }
}

impl Cells {
    /// The cells as they travel, given the text of each value.
    pub(super) fn pack(self, attribute: AttributeId, texts: &[&[u8]]) -> MessageColumn<'static> {
        let (mut dictionary, mut key_of) = (TextWriter::default(), HashMap::default());
        let key = |&value: &ValueId| {
            *key_of.entry(value).or_insert_with(|| {
                dictionary.push(texts[value.index()]);
                dictionary.len() as u32 - 1
            })
        };
        let keys: Vec<_> = self.values.iter().map(key).collect();
        MessageColumn::new(attribute, &self.present, self.lengths, dictionary, &keys)
    }
}
