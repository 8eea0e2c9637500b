use std::ops::Range;

use arrow::array::{Array, AsArray, Int32Array, ListArray, StringArray};
use arrow::datatypes::Int32Type;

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

    /// The bytes of text in the dictionary.
    pub(crate) fn text_bytes(&self) -> usize {
        self.dictionary.value_data().len()
    }

    /// The value of a dictionary entry, or `None` if it reads as null.
    #[inline]
    pub(crate) fn value(&self, entry: usize) -> Option<&'a [u8]> {
        if self.dictionary.is_null(entry) {
            return None;
        }
        self.normalizer.value(self.dictionary.value(entry))
    }

    /// Calls `visit(row, entry)` for each occurrence of a dictionary entry, in row order.
    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        let keys: &[i32] = self.keys.values();
        match (self.lists, self.keys.nulls()) {
            (None, None) => {
                keys.iter().enumerate().for_each(|(row, &key)| visit(row, key as usize));
            }
            (None, Some(nulls)) => {
                nulls.valid_indices().for_each(|row| visit(row, keys[row] as usize));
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
