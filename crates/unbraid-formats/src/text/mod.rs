//! The one shape in which a log's columns are read.
//!
//! A text column is a `Dictionary(Int32, Utf8)`, or a `List` of that if a cell may hold several
//! values. The dictionary may have repeated and unused entries, since making it exact would cost
//! a hash lookup for each cell. Text is as it was stored, with its spaces; a typed value has its
//! canonical text, so that the integer 7 and the float 7.0 both read `7`.

mod builder;
mod canonical;
mod leaf;

use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef};

pub(crate) use self::builder::TextBuilder;
pub use self::leaf::{Leaf, leaves};

/// The name and shape of a text column.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TextColumn {
    /// The name.
    pub name: String,
    /// Whether a cell may hold several values.
    pub is_list: bool,
}

/// The Arrow type of a text column.
pub fn text_type(is_list: bool) -> DataType {
    if is_list {
        DataType::List(item_field())
    } else {
        DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
    }
}

/// A text column of single values as lists of one.
pub fn into_lists(text: ArrayRef) -> ArrayRef {
    let offsets = OffsetBuffer::from_repeated_length(1, text.len());
    Arc::new(ListArray::new(item_field(), offsets, text, None))
}

fn item_field() -> FieldRef {
    Arc::new(Field::new_list_field(text_type(false), true))
}

#[cfg(test)]
mod tests;
