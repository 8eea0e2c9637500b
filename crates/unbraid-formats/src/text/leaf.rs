//! Nested Arrow columns as flat text columns.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, RecordBatch, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{cast, nullif, take};
use arrow::datatypes::{DataType, Field, Fields};
use arrow::error::ArrowError;

use super::canonical::{Bytes, canonical_text, push_respelled};
use super::{Kind, TextColumn, item_field, map_texts, text_type};

type Result<T> = std::result::Result<T, ArrowError>;

/// A field that has no fields of its own, which makes it one column of the log.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// Its name, with those of the structs above it, joined by dots. It is a list if there is a
    /// list or a map anywhere above it.
    pub column: TextColumn,
    /// The top-level column that it lies in.
    pub(crate) root: usize,
    /// The field to follow at each struct below that.
    path: Vec<usize>,
    /// How it is read, if it is binary.
    pub(crate) bytes: Option<Bytes>,
    /// Whether it is a timestamp with no zone.
    pub(crate) is_local_time: bool,
    /// Whether it holds strings that stand for values of its kind.
    pub(crate) is_spelled: bool,
}

/// The leaves of a schema, depth first.
pub fn leaves(fields: &Fields) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    for (root, field) in fields.iter().enumerate() {
        let (mut column, tag) = (TextColumn::plain(field.name()), Kind::of_tag(field));
        column.kind = tag.unwrap_or_default();
        let (path, is_spelled) = (Vec::new(), tag.is_some());
        let leaf = Leaf { column, root, path, bytes: None, is_local_time: false, is_spelled };
        descend(field, field.data_type(), leaf, &mut leaves);
    }
    leaves
}

fn descend(field: &Field, data_type: &DataType, mut leaf: Leaf, leaves: &mut Vec<Leaf>) {
    use DataType::*;
    match data_type {
        Struct(fields) => {
            for (index, field) in fields.iter().enumerate() {
                let mut leaf = leaf.clone();
                leaf.column.name = format!("{}.{}", leaf.column.name, field.name());
                leaf.path.push(index);
                descend(field, field.data_type(), leaf, leaves);
            }
        }
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _)
        | Map(item, _) => {
            leaf.column.is_list = true;
            descend(item, item.data_type(), leaf, leaves);
        }
        Dictionary(_, values) => descend(field, values, leaf, leaves),
        RunEndEncoded(_, values) => descend(field, values.data_type(), leaf, leaves),
        _ => {
            let is_uuid = field.extension_type_name() == Some("arrow.uuid");
            leaf.bytes =
                matches!(data_type, Binary | LargeBinary | BinaryView | FixedSizeBinary(_))
                    .then_some(if is_uuid { Bytes::Uuid } else { Bytes::Text });
            leaf.is_local_time = matches!(data_type, Timestamp(_, None));
            leaf.is_spelled &= data_type.is_string();
            if !leaf.is_spelled {
                leaf.column.kind = Kind::of_type(data_type);
            }
            leaves.push(leaf);
        }
    }
}

impl Leaf {
    /// This leaf of a batch, as the text by which it compares.
    pub fn text(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let (cells, kind) = (self.cells(batch)?, self.column.kind);
        if !self.has_spellings() {
            return Ok(cells);
        }
        Ok(map_texts(&cells, |written, text| {
            push_respelled(kind, written, text);
            Some(())
        }))
    }

    /// The same, but as near as text can be to what the file has: a spelling is kept, and a time with
    /// no zone gets none.
    pub fn written(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let cells = self.cells(batch)?;
        if !self.is_local_time {
            return Ok(cells);
        }
        Ok(map_texts(&cells, |time, text| {
            text.push_str(time.trim_end_matches('Z'));
            Some(())
        }))
    }

    /// Whether [`Self::text`] and [`Self::written`] may differ.
    pub(crate) fn has_two_texts(&self) -> bool {
        self.has_spellings() || self.is_local_time
    }

    fn has_spellings(&self) -> bool {
        self.is_spelled && matches!(self.column.kind, Kind::Float | Kind::Time)
    }

    fn cells(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let blame =
            |cause| ArrowError::CastError(format!("in column {:?}: {cause}", self.column.name));
        self.text_of(batch.column(self.root), &self.path).map_err(blame)
    }

    fn text_of(&self, array: &ArrayRef, path: &[usize]) -> Result<ArrayRef> {
        use DataType::*;
        match array.data_type() {
            same if *same == text_type(false) => Ok(Arc::clone(array)),
            Struct(_) => {
                let text = self.text_of(array.as_struct().column(path[0]), &path[1..])?;
                let Some(nulls) = array.nulls() else { return Ok(text) };
                nullif(&text, &BooleanArray::new(!nulls.inner(), None))
            }
            List(_) => {
                let lists = array.as_list::<i32>();
                list_of(lists.offsets(), self.text_of(lists.values(), path)?, lists.nulls())
            }
            Map(..) => {
                let maps = array.as_map();
                let entries: ArrayRef = Arc::new(maps.entries().clone());
                list_of(maps.offsets(), self.text_of(&entries, path)?, maps.nulls())
            }
            LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
                self.text_of(&cast(array, &List(Arc::clone(item)))?, path)
            }
            Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                take(&self.text_of(dictionary.values(), path)?, dictionary.keys(), None)
            }
            RunEndEncoded(_, values) => self.text_of(&cast(array, values.data_type())?, path),
            _ => canonical_text(array, self.bytes.unwrap_or(Bytes::Text)),
        }
    }
}

/// Lists of `items`. Where the items are lists themselves, their values are joined.
fn list_of(
    offsets: &OffsetBuffer<i32>,
    items: ArrayRef,
    nulls: Option<&NullBuffer>,
) -> Result<ArrayRef> {
    let (offsets, values) = match items.as_list_opt::<i32>() {
        None => (offsets.clone(), items),
        Some(inner) => {
            let (mut ends, mut picked) = (vec![0], Vec::new());
            let starts = inner.value_offsets();
            for range in offsets.windows(2) {
                for list in
                    (range[0] as usize..range[1] as usize).filter(|&item| inner.is_valid(item))
                {
                    picked.extend(starts[list] as u32..starts[list + 1] as u32);
                }
                ends.push(picked.len() as i32);
            }
            (
                OffsetBuffer::new(ends.into()),
                take(inner.values(), &UInt32Array::from(picked), None)?,
            )
        }
    };
    Ok(Arc::new(ListArray::try_new(item_field(), offsets, values, nulls.cloned())?))
}
