use foldhash::HashMap;

use super::route::MessageColumn;
use crate::interner::ValueId;
use crate::receiver::allocated;
use crate::texts::TextWriter;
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

impl Cells {
    /// Unpacks a column, given the id of each entry of its dictionary.
    pub(super) fn unpack(
        first_event: u64,
        column: MessageColumn<'_>,
        ids: &[ValueId],
    ) -> Result<Self> {
        let words = column.present.as_chunks().0.iter();
        let present: Vec<_> = words.map(|&word| u64::from_le_bytes(word)).collect();
        let values = column.expand(ids)?;
        let events: usize = present.iter().map(|word| word.count_ones() as usize).sum();
        let consistent = column.lengths.as_ref().map_or(values.len() == events, |lengths| {
            lengths.len() == events
                && lengths.iter().map(|&length| length as usize).sum::<usize>() == values.len()
        });
        if !consistent {
            return Err(Error::DamagedBlock);
        }
        Ok(Self { first_event, present, values, lengths: column.lengths })
    }

    /// The reverse of [`Self::unpack`], given the text of each value.
    pub(super) fn pack(self, attribute: AttributeId, texts: &[Vec<u8>]) -> MessageColumn<'static> {
        let (mut dictionary, mut key_of) = (TextWriter::default(), HashMap::default());
        let key = |&value: &ValueId| {
            *key_of.entry(value).or_insert_with(|| {
                dictionary.push(&texts[value.index()]);
                dictionary.len() as u32 - 1
            })
        };
        let keys: Vec<_> = self.values.iter().map(key).collect();
        MessageColumn::new(attribute, &self.present, self.lengths, dictionary, &keys)
    }

    pub(super) fn size(&self) -> usize {
        size_of::<Self>()
            + allocated(&self.present)
            + allocated(&self.values)
            + self.lengths.as_ref().map_or(0, allocated)
    }
}
