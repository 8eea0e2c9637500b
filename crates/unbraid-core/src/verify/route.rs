//! The sender of the second pass.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::placement::Placement;
use crate::receiver::pack;
use crate::texts::{TextWriter, Texts};
use crate::{AttributeId, Column, Error, Result};

/// The messages of one batch for one part.
///
/// A message is the paper's (value, column, event). The column is named once, the value is a
/// key into a dictionary, and the event follows from the position.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct MessageBlock<C> {
    pub(super) part: usize,
    pub(super) first_event: u64,
    pub(super) columns: Vec<C>,
    /// In a spilled block, the bytes of the blocks that it stands for.
    pub(super) replaces: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct MessageColumn<'a> {
    pub(super) attribute: AttributeId,
    /// A bit for each event of the batch is set if it has a value, in 64-bit words. So many at the start are full,
    pub(super) full: usize,
    /// and these follow.
    #[serde(borrow, with = "serde_bytes")]
    pub(super) present: Cow<'a, [u8]>,
    /// For a list, the number of values of each event that has any.
    pub(super) lengths: Option<Vec<u32>>,
    /// It has no unused entry.
    #[serde(borrow)]
    pub(super) dictionary: Texts<'a>,
    /// The dictionary entry of each message, in as few bytes as [`key_width`] allows. Empty if
    /// the keys count up from 0.
    #[serde(borrow, with = "serde_bytes")]
    pub(super) keys: Cow<'a, [u8]>,
}

/// Packs a batch that starts at `first_event`, and returns the block of each part. A replicated
/// column is encoded once. `columns` must have every attribute of the placement.
pub fn route_messages(
    first_event: u64,
    columns: &[Column<'_>],
    placement: &Placement,
) -> Result<Vec<(usize, Vec<u8>)>> {
    let encoded = Encoded::new(first_event, columns);
    (placement.parts.iter().enumerate())
        .map(|(part, placed)| Ok((part, encoded.block(part, placed.attributes.iter().copied())?)))
        .collect()
}

/// The columns of a batch, ready to be packed in any combination.
pub(crate) struct Encoded {
    first_event: u64,
    columns: HashMap<AttributeId, MessageColumn<'static>>,
}

impl Encoded {
    pub(crate) fn new(first_event: u64, columns: &[Column<'_>]) -> Self {
        Self {
            first_event,
            columns: columns.iter().map(|column| (column.attribute(), encode(column))).collect(),
        }
    }

    pub(crate) fn block(
        &self,
        part: usize,
        attributes: impl Iterator<Item = AttributeId>,
    ) -> Result<Vec<u8>> {
        let columns = attributes.map(|id| self.columns.get(&id));
        let columns = columns.collect::<Option<_>>().ok_or(Error::DamagedBlock)?;
        pack(&MessageBlock { part, first_event: self.first_event, columns, replaces: None })
    }
}

fn encode(column: &Column<'_>) -> MessageColumn<'static> {
    const NULL: u32 = u32::MAX;
    let mut dictionary = TextWriter::with_capacity(column.packed_bytes());
    let (mut key_of_entry, mut cells, mut has_nulls) = (vec![NULL; column.entries()], 0, false);
    column.for_each_used(|entry, uses| {
        let Some(value) = column.value(entry) else {
            has_nulls = true;
            return;
        };
        key_of_entry[entry] = dictionary.len() as u32;
        dictionary.push_text(value);
        cells += uses as usize;
    });
    let mut keys = Vec::new();
    if !column.is_list() && !has_nulls {
        if !column.is_plain() {
            keys.reserve_exact(cells);
            column.for_each(|_, entry| keys.push(key_of_entry[entry]));
        }
        return MessageColumn::new(
            column.attribute(),
            &column.valid_rows(),
            None,
            dictionary,
            &keys,
        );
    }

    let mut present = vec![0; column.rows().div_ceil(64)];
    let mut lengths = column.is_list().then(|| vec![0; column.rows()]);
    column.for_each(|row, entry| {
        if key_of_entry[entry] != NULL {
            keys.push(key_of_entry[entry]);
            present[row / 64] |= 1 << (row % 64);
            if let Some(lengths) = &mut lengths {
                lengths[row] += 1;
            }
        }
    });
    if let Some(lengths) = &mut lengths {
        lengths.retain(|&length| length > 0);
    }
    MessageColumn::new(column.attribute(), &present, lengths, dictionary, &keys)
}

impl MessageColumn<'_> {
    pub(super) fn new(
        attribute: AttributeId,
        present: &[u64],
        lengths: Option<Vec<u32>>,
        dictionary: TextWriter,
        keys: &[u32],
    ) -> Self {
        let keys: Vec<u8> = match key_width(dictionary.len()) {
            _ if keys.iter().copied().eq(0..dictionary.len() as u32) => Vec::new(),
            1 => keys.iter().map(|&key| key as u8).collect(),
            2 => keys.iter().flat_map(|&key| (key as u16).to_le_bytes()).collect(),
            _ => keys.iter().flat_map(|&key| key.to_le_bytes()).collect(),
        };
        let full = present.iter().take_while(|&&word| word == u64::MAX).count();
        let present = present[full..].iter().flat_map(|word| word.to_le_bytes()).collect();
        Self {
            attribute,
            full,
            present,
            lengths,
            dictionary: dictionary.finish(),
            keys: keys.into(),
        }
    }
}

/// The item of `entries` for each message, given an item for each dictionary entry.
pub(super) fn expand<T: Copy>(keys: &[u8], entries: &[T]) -> Result<Vec<T>> {
    match key_width(entries.len()) {
        _ if keys.is_empty() => Ok(entries.to_vec()),
        1 => look_up(entries, keys, |[key]| usize::from(key)),
        2 => look_up(entries, keys, |key| usize::from(u16::from_le_bytes(key))),
        _ => look_up(entries, keys, |key| u32::from_le_bytes(key) as usize),
    }
}

/// The bytes of a key into a dictionary of so many entries.
pub(super) fn key_width(entries: usize) -> usize {
    match entries {
        ..=0x100 => 1,
        0x101..=0x1_0000 => 2,
        _ => 4,
    }
}

fn look_up<T: Copy, const WIDTH: usize>(
    entries: &[T],
    keys: &[u8],
    decode: impl Fn([u8; WIDTH]) -> usize + Copy,
) -> Result<Vec<T>> {
    let keys = keys.as_chunks().0.iter().copied().map(decode);
    if keys.clone().fold(0, usize::max) >= entries.len() {
        return Err(Error::DamagedBlock);
    }
    Ok(keys.map(|key| entries[key]).collect())
}
