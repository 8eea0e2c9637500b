//! The result of a query, for programs.
//!
//! DataFusion's shell would hold all of it in memory, leave nulls out of JSON, and print nothing for no rows.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use futures::TryStreamExt;
use unbraid_engine::datafusion::arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use unbraid_engine::datafusion::arrow::datatypes::FieldRef;
use unbraid_engine::datafusion::arrow::json::writer::{EncoderOptions, JsonArray, make_encoder};
use unbraid_engine::datafusion::arrow::{csv, json};
use unbraid_engine::datafusion::error::Result;
use unbraid_engine::datafusion::prelude::{DataFrame, Expr};

/// An array with an object for each row, on one line.
pub(super) async fn print_json(frame: DataFrame) -> Result<()> {
    let mut batches = with_distinct_names(frame)?.execute_stream().await?;
    let builder = json::WriterBuilder::new().with_explicit_nulls(true);
    let mut writer = builder.build::<_, JsonArray>(BufWriter::new(io::stdout()));
    while let Some(batch) = batches.try_next().await? {
        writer.write(&batch)?;
    }
    writer.finish()?;
    let mut out = writer.into_inner();
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Columns of one name get that of their table in front, since an object has each key once.
fn with_distinct_names(frame: DataFrame) -> Result<DataFrame> {
    let columns = frame.schema().columns();
    let is_shared = |name: &str| columns.iter().filter(|it| it.name == name).count() > 1;
    if !columns.iter().any(|it| is_shared(&it.name)) {
        return Ok(frame);
    }
    frame.select(columns.iter().map(|it| {
        let name = if is_shared(&it.name) { it.flat_name() } else { it.name.clone() };
        Expr::Column(it.clone()).alias(name)
    }))
}

pub(super) async fn print_csv(frame: DataFrame) -> Result<()> {
    let mut batches = frame.execute_stream().await?;
    let mut writer = csv::Writer::new(io::stdout());
    while let Some(batch) = batches.try_next().await? {
        writer.write(&flat(&batch)?)?;
    }
    // For the header, if there was no batch.
    Ok(writer.write(&flat(&RecordBatch::new_empty(batches.schema()))?)?)
}

/// With each list and struct as its JSON.
fn flat(batch: &RecordBatch) -> Result<RecordBatch> {
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let column = |(field, array): (&FieldRef, &ArrayRef)| -> Result<(String, ArrayRef)> {
        if !array.data_type().is_nested() {
            return Ok((field.name().clone(), Arc::clone(array)));
        }
        let mut encoder = make_encoder(field, array, &options)?;
        let cell = |row| {
            let mut text = Vec::new();
            array.is_valid(row).then(|| encoder.encode(row, &mut text))?;
            String::from_utf8(text).ok()
        };
        Ok((field.name().clone(), Arc::new(StringArray::from_iter((0..array.len()).map(cell)))))
    };
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(column);
    Ok(RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>>>()?)?)
}
