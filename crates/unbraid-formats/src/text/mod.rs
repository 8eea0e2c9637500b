//! The one shape in which a log's columns are read.
//!
//! A text column is a `Dictionary(Int32, Utf8)`, or a `List` of that if a cell may hold several
//! values. The dictionary may have repeated and unused entries, since making it exact would cost
//! a hash lookup for each cell. Text is as it was stored, with its spaces; a typed value has its
//! canonical text, so that the integer 7 and the float 7.0 both read `7`.

mod builder;
mod canonical;
mod kind;
mod leaf;
mod view;

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Int32Array, ListArray, StringArray, new_null_array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};

pub(crate) use self::builder::TextBuilder;
pub(crate) use self::canonical::{Bytes, push_float, push_respelled};
pub use self::kind::Kind;
pub use self::leaf::{Leaf, leaves};
pub use self::view::{TextView, from_runs, map_texts};

/// The name and shape of a text column.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TextColumn {
    /// The name.
    pub name: String,
    /// Whether a cell may hold several values.
    pub is_list: bool,
    /// What its text stands for.
    pub kind: Kind,
}

impl TextColumn {
    /// A column of single values with no type.
    pub fn plain(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_list: false, kind: Kind::Text }
    }

    /// Its Arrow field, which records its kind.
    pub fn field(&self) -> Field {
        self.kind.tag(Field::new(&self.name, text_type(self.is_list), true))
    }
}

/// The Arrow type of a text column.
pub fn text_type(is_list: bool) -> DataType {
    if is_list {
        DataType::List(item_field())
    } else {
        DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
    }
}

/// The Arrow type of the same text with no dictionary.
pub fn plain_type(is_list: bool) -> DataType {
    if is_list { DataType::new_list(DataType::Utf8, true) } else { DataType::Utf8 }
}

/// `schema` with each text column of its [`plain_type`].
pub fn plain_schema(schema: &Schema) -> SchemaRef {
    let plain = |field: &FieldRef| {
        let shape =
            [false, true].into_iter().find(|&is_list| *field.data_type() == text_type(is_list));
        let data_type = shape.map_or_else(|| field.data_type().clone(), plain_type);
        Field::clone(field).with_data_type(data_type)
    };
    Arc::new(Schema::new(schema.fields().iter().map(plain).collect::<Vec<_>>()))
}

/// A text column with one value in every row.
pub fn constant(value: Option<&str>, rows: usize) -> ArrayRef {
    let Some(value) = value else { return new_null_array(&text_type(false), rows) };
    Arc::new(DictionaryArray::new(
        Int32Array::from_value(0, rows),
        Arc::new(StringArray::from(vec![value])),
    ))
}

/// A text column of single values as lists of one. A null stays null.
pub fn into_lists(text: ArrayRef) -> ArrayRef {
    let offsets = OffsetBuffer::from_repeated_length(1, text.len());
    let nulls = text.logical_nulls();
    Arc::new(ListArray::new(item_field(), offsets, text, nulls))
}

fn item_field() -> FieldRef {
    Arc::new(Field::new_list_field(text_type(false), true))
}

#[cfg(test)]
mod tests;
