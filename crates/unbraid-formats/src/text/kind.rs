//! What the text of a column stands for.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field};
use serde::{Deserialize, Serialize};

/// The key in a field's metadata which says that its strings are typed values as they were written.
const TAG: &str = "unbraid.kind";

/// The type that a file gave a column. Output formats that have types give it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// The column has no value.
    Null,
    /// Text, or a mix of types.
    #[default]
    Text,
    /// Whole numbers.
    Integer,
    /// Any numbers.
    Float,
    /// `true` and `false`.
    Boolean,
    /// Timestamps in ISO 8601.
    Time,
}

impl Kind {
    /// The kind of a column that has values of both.
    pub fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Null, kind) | (kind, Self::Null) => kind,
            (Self::Integer, Self::Float) | (Self::Float, Self::Integer) => Self::Float,
            _ if self == other => self,
            _ => Self::Text,
        }
    }

    pub(super) fn of_type(data_type: &DataType) -> Self {
        match data_type {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::Timestamp(..) => Self::Time,
            other if other.is_integer() => Self::Integer,
            other if other.is_numeric() => Self::Float,
            _ => Self::Text,
        }
    }

    /// The kind with which a field is tagged.
    pub(crate) fn of_tag(field: &Field) -> Option<Self> {
        let tag = field.metadata().get(TAG)?;
        let kinds = [Self::Null, Self::Integer, Self::Float, Self::Boolean, Self::Time];
        kinds.into_iter().find(|kind| format!("{kind:?}") == *tag)
    }

    pub(super) fn tag(self, field: Field) -> Field {
        match self {
            Self::Text => field,
            _ => field.with_metadata(HashMap::from([(TAG.to_owned(), format!("{self:?}"))])),
        }
    }
}
