use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, DictionaryArray, Int32Array, StringArray, StringBuilder,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::error::ArrowError;
use foldhash::fast::FixedState;

/// The most recent texts that are remembered. They stay in the cache.
pub(super) const MAX_RECENT: usize = 512;

/// Builds a text column from its non-null cells.
///
/// A text that was seen recently shares its dictionary entry. That catches columns with few
/// values, and ids that come in runs, at a cost that does not grow with the dictionary.
#[derive(Debug)]
pub(crate) struct TextBuilder {
    keys: Vec<i32>,
    valid: Vec<u8>,
    /// They saturate at `i32::MAX`, which [`Self::finish`] refuses.
    offsets: Vec<i32>,
    bytes: Vec<u8>,
    /// By a text's hash.
    recent: Vec<Recent>,
}

/// The bytes at the two ends of a text, which are all of a short one, and its length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, packed(4))]
struct Ends([u64; 2], u32);

impl Ends {
    const BYTES: usize = 16;

    #[inline(always)]
    fn of(text: &[u8]) -> Self {
        let words = if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
            [*first, *last].map(u64::from_le_bytes)
        } else if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
            [*first, *last].map(u32::from_le_bytes).map(u64::from)
        } else {
            [text.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0]
        };
        // One is added, so that no text looks like a free place.
        Self(words, text.len() as u32 + 1)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Recent {
    ends: Ends,
    key: i32,
}

impl TextBuilder {
    /// A column of at most `rows` cells, all null so far.
    pub(crate) fn new(rows: usize) -> Self {
        Self {
            keys: vec![0; rows],
            valid: vec![0; rows.div_ceil(8)],
            offsets: vec![0],
            bytes: Vec::new(),
            recent: vec![Recent::default(); (rows / 2).next_power_of_two().min(MAX_RECENT)],
        }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, row: usize, text: &[u8]) {
        let (ends, mut hasher) = (Ends::of(text), FixedState::default().build_hasher());
        let is_short = text.len() <= Ends::BYTES;
        if is_short {
            hasher.write_u128(u128::from(ends.0[0]) << 64 | u128::from(ends.0[1]));
        } else {
            hasher.write(text);
        }
        let place = (hasher.finish() >> 32) as usize & (self.recent.len() - 1);
        let Recent { ends: seen, mut key } = self.recent[place];
        if seen != ends || !is_short && self.entry(key as usize) != text {
            key = self.add_entry(text);
            self.recent[place] = Recent { ends, key };
        }
        self.keys[row] = key;
        self.valid[row / 8] |= 1 << (row % 8);
    }

    /// For a text that is unlikely to have been seen.
    #[inline]
    pub(crate) fn push(&mut self, row: usize, text: &[u8]) {
        self.keys[row] = self.add_entry(text);
        self.valid[row / 8] |= 1 << (row % 8);
    }

    #[inline(always)]
    fn add_entry(&mut self, text: &[u8]) -> i32 {
        self.bytes.extend_from_slice(text);
        self.offsets.push(self.bytes.len().try_into().unwrap_or(i32::MAX));
        (self.offsets.len() - 2) as i32
    }

    pub(crate) fn unset(&mut self, row: usize) {
        self.valid[row / 8] &= !(1 << (row % 8));
    }

    #[inline]
    fn entry(&self, key: usize) -> &[u8] {
        &self.bytes[self.offsets[key] as usize..self.offsets[key + 1] as usize]
    }

    /// The first `rows` cells. `repair` gives the text of a cell that is not UTF-8.
    pub(crate) fn finish(
        mut self,
        rows: usize,
        repair: fn(&[u8]) -> String,
    ) -> Result<ArrayRef, ArrowError> {
        // A repair at most triples a text.
        if self.bytes.len() > i32::MAX as usize / 3 {
            return Err(ArrowError::OffsetOverflowError(self.bytes.len()));
        }
        let offsets = OffsetBuffer::new(self.offsets.into());
        let entries = BinaryArray::try_new(offsets, Buffer::from_vec(self.bytes), None)?;
        let dictionary = StringArray::try_from_binary(entries.clone()).unwrap_or_else(|_| {
            let mut repaired = StringBuilder::new();
            for entry in entries.iter().flatten() {
                match simdutf8::basic::from_utf8(entry) {
                    Ok(text) => repaired.append_value(text),
                    Err(_) => repaired.append_value(repair(entry)),
                }
            }
            repaired.finish()
        });
        self.keys.truncate(rows);
        let nulls = NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(self.valid), 0, rows));
        let keys = Int32Array::new(self.keys.into(), (nulls.null_count() > 0).then_some(nulls));
        Ok(Arc::new(DictionaryArray::try_new(keys, Arc::new(dictionary))?))
    }
}
