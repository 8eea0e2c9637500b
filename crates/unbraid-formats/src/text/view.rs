//! The cells of a text column, one at a time.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, DictionaryArray, Int32Array, ListArray, StringArray, StringBuilder,
};
use arrow::datatypes::Int32Type;

use super::item_field;

/// Reads a text column by row.
#[derive(Clone, Copy, Debug)]
pub struct TextView<'a> {
    dictionary: &'a StringArray,
    keys: &'a Int32Array,
    lists: Option<&'a ListArray>,
}

impl<'a> TextView<'a> {
    /// # Panics
    ///
    /// If the array is not of a [`text_type`](super::text_type).
    pub fn new(array: &'a dyn Array) -> Self {
        let lists = array.as_list_opt::<i32>();
        let items = lists.map_or(array, |lists| lists.values()).as_dictionary::<Int32Type>();
        Self { dictionary: items.values().as_string(), keys: items.keys(), lists }
    }

    /// The text of a cell; of a list, its first item.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&'a str> {
        match self.list(row) {
            Some(mut items) => items.next().flatten(),
            None if self.lists.is_some() => None,
            None => self.item(row),
        }
    }

    /// The items of a cell, if it is a list and not null.
    #[inline]
    pub fn list(&self, row: usize) -> Option<impl Iterator<Item = Option<&'a str>> + use<'a>> {
        let (offsets, view) =
            (self.lists.filter(|list| list.is_valid(row))?.value_offsets(), *self);
        Some((offsets[row]..offsets[row + 1]).map(move |at| view.item(at as usize)))
    }

    /// The texts of its dictionary, end to end.
    pub(crate) fn entries(&self) -> &'a [u8] {
        self.dictionary.value_data()
    }

    /// The number of its values that are not null, and their bytes.
    pub(crate) fn size(&self) -> (usize, usize) {
        let (offsets, keys) = (self.dictionary.value_offsets(), self.keys);
        let lengths =
            keys.iter().flatten().map(|key| offsets[key as usize + 1] - offsets[key as usize]);
        (keys.len() - keys.null_count(), lengths.map(|length| length as usize).sum())
    }

    #[inline]
    fn item(&self, at: usize) -> Option<&'a str> {
        let entry = self.keys.is_valid(at).then(|| self.keys.value(at) as usize)?;
        self.dictionary.is_valid(entry).then(|| self.dictionary.value(entry))
    }
}

/// A text column in which each text is what `rewrite` puts in an empty string, or null if that
/// returns `None`.
pub fn map_texts(
    array: &dyn Array,
    mut rewrite: impl FnMut(&str, &mut String) -> Option<()>,
) -> ArrayRef {
    let TextView { dictionary, keys, lists } = TextView::new(array);
    let mut entries = StringBuilder::with_capacity(dictionary.len(), dictionary.value_data().len());
    let mut text = String::new();
    for entry in dictionary {
        text.clear();
        entries.append_option(entry.and_then(|entry| rewrite(entry, &mut text)).map(|()| &text));
    }
    let items = Arc::new(DictionaryArray::new(keys.clone(), Arc::new(entries.finish())));
    match lists {
        None => items,
        Some(it) => {
            Arc::new(ListArray::new(item_field(), it.offsets().clone(), items, it.nulls().cloned()))
        }
    }
}

/// A text column with what `write` puts in an empty string for each value. It is called once for a
/// run of equal values.
pub fn from_runs<T: Copy + PartialEq>(
    values: impl Iterator<Item = Option<T>>,
    write: impl Fn(T, &mut String) -> std::fmt::Result,
) -> ArrayRef {
    let (mut entries, mut text) = (StringBuilder::new(), String::new());
    let (mut last, mut key) = (None, -1);
    let keys = values.map(|value| {
        if last.replace(value?) != value {
            text.clear();
            write(value?, &mut text).ok()?;
            entries.append_value(&text);
            key += 1;
        }
        Some(key)
    });
    let keys: Int32Array = keys.collect();
    Arc::new(DictionaryArray::new(keys, Arc::new(entries.finish())))
}
