//! A Parquet file as a part of a table whose log says what its columns are, and which of its rows count.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, StringArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde::{Deserialize, Serialize};

/// The name of a field that the table no longer has.
pub(crate) const DROPPED: &str = "\0";

/// The versions of a Delta table that are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    /// If it is set, only the rows that later versions have added.
    pub after: Option<u64>,
    /// The last.
    pub until: u64,
    /// Whether a version that changes earlier rows is left out, and is no error.
    pub skips_changes: bool,
}

/// A schema that travels as an Arrow stream with no batches.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Vec<u8>", try_from = "Vec<u8>")]
pub struct PortableFields(pub Fields);

impl From<PortableFields> for Vec<u8> {
    fn from(PortableFields(fields): PortableFields) -> Self {
        let stream = StreamWriter::try_new(Vec::new(), &Schema::new(fields));
        stream.and_then(StreamWriter::into_inner).unwrap_or_default()
    }
}

impl TryFrom<Vec<u8>> for PortableFields {
    type Error = ArrowError;

    fn try_from(bytes: Vec<u8>) -> Result<Self, Self::Error> {
        Ok(Self(StreamReader::try_new(bytes.as_slice(), None)?.schema().fields().clone()))
    }
}

/// What the log of a table says of one of its files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableFile {
    /// The columns of the table as users see them,
    pub shown: PortableFields,
    /// and the same as files call them.
    pub stored: PortableFields,
    /// Whether a field is found by its id, and not by its name.
    pub maps_by_id: bool,
    /// Each column that the table is partitioned by, with the value that all rows have there.
    pub partition: Vec<(String, Option<String>)>,
    /// The rows that have been deleted, ascending.
    pub deleted: Vec<u64>,
}

impl TableFile {
    /// The fields of a file under the table's names, and then the columns that it does not hold, each with its one value.
    pub(crate) fn adapt(&self, file: &Schema) -> Result<(Schema, Vec<ArrayRef>), ArrowError> {
        let value_of = |name: &str| self.partition.iter().find(|(column, _)| column == name);
        let mut fields = self.renamed(file.fields(), &self.stored.0, &self.shown.0);
        for field in fields.iter_mut().filter(|field| value_of(field.name()).is_some()) {
            field.set_name(DROPPED);
        }
        let mut constants = Vec::new();
        for column in &self.shown.0 {
            if fields.iter().all(|field| field.name() != column.name()) {
                let exact = CastOptions { safe: false, ..CastOptions::default() };
                constants.push(
                    match value_of(column.name()).and_then(|(_, text)| text.as_deref()) {
                        Some(text) => cast_with_options(
                            &StringArray::from(vec![text]),
                            column.data_type(),
                            &exact,
                        )?,
                        None => new_null_array(column.data_type(), 1),
                    },
                );
                fields.push(Field::new(column.name(), column.data_type().clone(), true));
            }
        }
        Ok((Schema::new(fields), constants))
    }

    fn renamed(&self, own: &Fields, stored: &Fields, shown: &Fields) -> Vec<Field> {
        let id = |field: &Field| field.metadata().get(PARQUET_FIELD_ID_META_KEY).cloned();
        let rename = |field: &FieldRef| {
            let is_it = |other: &FieldRef| match self.maps_by_id && id(field).is_some() {
                true => id(other) == id(field),
                false => other.name().to_lowercase() == field.name().to_lowercase(),
            };
            let own = Field::clone(field);
            match stored.iter().zip(shown).find(|(other, _)| is_it(other)) {
                Some((stored, shown)) => self.inside(own, stored, shown).with_name(shown.name()),
                None => own.with_name(DROPPED),
            }
        };
        own.iter().map(rename).collect()
    }

    /// The items of a list and the two parts of a map go by their places.
    fn inside(&self, own: Field, stored: &Field, shown: &Field) -> Field {
        use DataType::{LargeList, List, Map, Struct};
        let item =
            |own: &FieldRef, stored, shown| Arc::new(self.inside(Field::clone(own), stored, shown));
        let data_type = match (own.data_type(), stored.data_type(), shown.data_type()) {
            (Struct(own), Struct(stored), Struct(shown)) => {
                Struct(self.renamed(own, stored, shown).into())
            }
            (List(own), List(stored), List(shown)) => List(item(own, stored, shown)),
            (LargeList(own), List(stored), List(shown)) => LargeList(item(own, stored, shown)),
            (Map(own, is_sorted), Map(stored, _), Map(shown, _)) => {
                let (Struct(parts), Struct(stored), Struct(shown)) =
                    (own.data_type(), stored.data_type(), shown.data_type())
                else {
                    return Field::clone(own);
                };
                let parts = parts.iter().zip(stored).zip(shown).map(|((a, b), c)| item(a, b, c));
                Map(Arc::new(Field::clone(own).with_data_type(Struct(parts.collect()))), *is_sorted)
            }
            _ => return own,
        };
        own.with_data_type(data_type)
    }

    /// Which of so many `rows` from the `first` on count, unless all do.
    pub(crate) fn kept(&self, first: u64, rows: usize) -> Option<BooleanArray> {
        let later = &self.deleted[self.deleted.partition_point(|&row| row < first)..];
        let deleted = &later[..later.partition_point(|&row| row < first + rows as u64)];
        let mut kept = (!deleted.is_empty()).then(|| vec![true; rows])?;
        deleted.iter().for_each(|row| kept[(row - first) as usize] = false);
        Some(kept.into())
    }
}
