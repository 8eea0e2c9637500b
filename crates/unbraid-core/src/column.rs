use std::ops::Range;

use arrow::array::{Array, AsArray, Int32Array, ListArray, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int32Type;

use crate::bits::ones;
use crate::texts::Text;
use crate::{AttributeId, Error, Normalizer, Result};

/// The cells of one attribute in a batch of consecutive events.
///
/// The text is dictionary-encoded, so that work on strings is done once for each entry of the
/// dictionary. Entries may repeat, and may go unused.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    attribute: AttributeId,
    normalizer: &'a Normalizer,
    dictionary: &'a StringArray,
    keys: &'a Int32Array,
    lists: Option<&'a ListArray>,
}

impl<'a> Column<'a> {
    /// Views an array of type `Dictionary(Int32, Utf8)`, or a `List` of that type.
    pub fn new(
        attribute: AttributeId,
        array: &'a dyn Array,
        normalizer: &'a Normalizer,
    ) -> Result<Self> {
        let not_text = || Error::NotText(array.data_type().clone());
        let lists = array.as_list_opt::<i32>();
        let items = lists.map_or(array, |lists| lists.values().as_ref());
        let items = items.as_dictionary_opt::<Int32Type>().ok_or_else(not_text)?;
        let dictionary = items.values().as_string_opt().ok_or_else(not_text)?;
        Ok(Self { attribute, normalizer, dictionary, keys: items.keys(), lists })
    }

    pub(crate) fn attribute(&self) -> AttributeId {
        self.attribute
    }

    /// Calls `visit(row, value)` for each value that is not null, in row order.
    pub fn for_each_value(&self, mut visit: impl FnMut(usize, &'a [u8])) {
        self.for_each(|row, entry| {
            self.value(entry).into_iter().for_each(|value| visit(row, value.bytes()));
        });
    }

    pub(crate) fn rows(&self) -> usize {
        self.lists.map_or(self.keys.len(), Array::len)
    }

    pub(crate) fn is_list(&self) -> bool {
        self.lists.is_some()
    }

    /// The number of entries in the dictionary.
    pub(crate) fn entries(&self) -> usize {
        self.dictionary.len()
    }

    /// About what the entries that are used take when they are packed.
    pub(crate) fn packed_bytes(&self) -> usize {
        let entries = self.keys.len() - self.keys.null_count();
        let bytes = self.dictionary.value_data().len() + self.entries();
        // The entries that go unused are often empty.
        bytes.min(4 * entries * bytes.div_ceil(self.entries().max(1))) + 32
    }

    /// The value of a dictionary entry, or `None` if it reads as null.
    #[inline(always)]
    pub(crate) fn value(&self, entry: usize) -> Option<Text<'a>> {
        if self.dictionary.is_null(entry) {
            return None;
        }
        let value = self.normalizer.value(self.dictionary.value(entry))?;
        let all = self.dictionary.value_data();
        let onwards = &all[value.as_ptr().addr() - all.as_ptr().addr()..];
        Some(Text { len: value.len(), onwards })
    }

    /// Whether each row has an entry of its own, as in text that was not worth a dictionary.
    pub(crate) fn is_plain(&self) -> bool {
        let keys: &[i32] = self.keys.values();
        let counts_up = || keys.iter().zip(0..).fold(true, |all, (&key, row)| all & (key == row));
        !self.is_list() && keys.len() == self.entries() && counts_up()
    }

    /// Calls `visit(entry, uses)` for each entry that is used, in order.
    #[inline(always)]
    pub(crate) fn for_each_used(&self, mut visit: impl FnMut(usize, u32)) {
        let mut uses = Vec::new();
        let used = if self.is_plain() {
            self.valid_rows()
        } else {
            uses.resize(self.entries(), 0);
            self.for_each(|_, entry| uses[entry] += 1);
            // Which ones are used is hard to predict, so no branch depends on that.
            let word = |uses: &[u32]| {
                uses.iter().rev().fold(0, |word, &count| word << 1 | u64::from(count > 0))
            };
            uses.chunks(64).map(word).collect()
        };
        for (at, word) in used.into_iter().enumerate() {
            for entry in ones(word).map(|bit| 64 * at + bit) {
                visit(entry, uses.get(entry).copied().unwrap_or(1));
            }
        }
    }

    /// A bit for each row whose key is not null, in a column of single values.
    pub(crate) fn valid_rows(&self) -> Vec<u64> {
        let all = || BooleanBuffer::new_set(self.keys.len());
        let valid = self.keys.nulls().map_or_else(all, |nulls| nulls.inner().clone());
        valid.bit_chunks().iter_padded().take(self.keys.len().div_ceil(64)).collect()
    }

    /// Calls `visit(row, entry)` for each occurrence of a dictionary entry, in row order.
    #[inline(always)]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        let keys: &[i32] = self.keys.values();
        match (self.lists, self.keys.nulls()) {
            (None, None) => {
                for (row, &key) in keys.iter().enumerate() {
                    visit(row, key as usize);
                }
            }
            (None, Some(nulls)) => {
                for row in nulls.valid_indices() {
                    visit(row, keys[row] as usize);
                }
            }
            (Some(lists), _) => {
                for row in (0..lists.len()).filter(|&row| lists.is_valid(row)) {
                    for item in items_of(lists, row).filter(|&item| self.keys.is_valid(item)) {
                        visit(row, keys[item] as usize);
                    }
                }
            }
        }
    }
}

fn items_of(lists: &ListArray, row: usize) -> Range<usize> {
    let offsets = lists.value_offsets();
    offsets[row] as usize..offsets[row + 1] as usize
}
