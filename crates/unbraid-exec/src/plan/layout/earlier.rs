//! Output beside that of earlier runs. A reader takes all files for one table, so these keep the columns of those.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, new_null_array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::error::Result;
use itertools::Itertools;
use unbraid_formats::PortableFields;
use unbraid_formats::text::plain_schema;

use super::Layout;

impl Layout {
    /// Takes the [`Self::stored_columns`] of the earlier runs, and warns of each that must have another type now.
    pub(crate) fn follow(&mut self, columns: &[(String, String)]) -> Vec<String> {
        let field =
            |(name, kind): &(String, String)| Some(Field::new(name, kind.parse().ok()?, true));
        let earlier = Vec::from_iter(columns.iter().filter_map(field));
        let own = plain_schema(&self.schema());
        let warning = |field: &Field| {
            let (name, then) = (field.name(), field.data_type());
            let now = own.field_with_name(name).ok()?.data_type();
            (now != then && !widens(now, then)).then(|| {
                format!(
                    "the column {name:?} is written as {now}, and earlier files have it as {then}"
                )
            })
        };
        let warnings = earlier.iter().filter_map(warning).collect();
        self.earlier = (!earlier.is_empty()).then(|| PortableFields(earlier.into()));
        warnings
    }

    /// Those of all runs so far, each with its type.
    pub(crate) fn stored_columns(&self) -> Vec<(String, String)> {
        let (own, folders) = (plain_schema(&self.schema()), self.partition_names());
        let all = self.earlier.iter().flat_map(|earlier| &earlier.0).chain(own.fields());
        let stored = all.unique_by(|field| field.name()).filter(|it| !folders.contains(it.name()));
        stored.map(|field| (field.name().clone(), field.data_type().to_string())).collect()
    }

    /// With the earlier columns first, and null in those that it lacks.
    pub(crate) fn following(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let Some(PortableFields(earlier)) = &self.earlier else { return Ok(batch) };
        let (schema, plain) = (batch.schema(), plain_schema(&batch.schema()));
        let column = |field: &FieldRef| {
            let (wanted, same) = (field.data_type(), Arc::clone(field));
            Ok(match schema.index_of(field.name()) {
                Err(_) => (same, new_null_array(wanted, batch.num_rows())),
                Ok(at) if widens(plain.field(at).data_type(), wanted) => {
                    (same, cast(batch.column(at), wanted)?)
                }
                Ok(at) => (Arc::clone(&schema.fields()[at]), Arc::clone(batch.column(at))),
            })
        };
        let all = earlier.iter().chain(plain.fields()).unique_by(|field| field.name());
        let (fields, columns): (Vec<_>, Vec<_>) = all.map(column).collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
    }
}

/// Whether another type can hold every value of one.
fn widens(from: &DataType, to: &DataType) -> bool {
    use DataType::{Boolean, Float32, Float64, Int8, Int16, Int32, Int64, Null, Utf8};
    match (from, to) {
        _ if from == to => false,
        (Null, _) | (Boolean, Utf8) | (Int8 | Int16 | Int32, Int64) | (Float32, Float64) => true,
        _ => from.is_primitive() && *to == Utf8,
    }
}
