//! The result of a query, for programs.
//!
//! DataFusion's shell would hold all of it in memory, leave nulls out of JSON, and print nothing for no rows.

use std::io::{self, BufWriter, Write};

use futures::TryStreamExt;
use unbraid_engine::datafusion::arrow::array::RecordBatch;
use unbraid_engine::datafusion::arrow::json::writer::JsonArray;
use unbraid_engine::datafusion::arrow::{csv, json};
use unbraid_engine::datafusion::error::Result;
use unbraid_engine::datafusion::prelude::DataFrame;

/// An array with an object for each row, on one line.
pub(super) async fn print_json(frame: DataFrame) -> Result<()> {
    let mut batches = frame.execute_stream().await?;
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

pub(super) async fn print_csv(frame: DataFrame) -> Result<()> {
    let mut batches = frame.execute_stream().await?;
    let mut writer = csv::Writer::new(io::stdout());
    while let Some(batch) = batches.try_next().await? {
        writer.write(&batch)?;
    }
    // For the header, if there was no batch.
    Ok(writer.write(&RecordBatch::new_empty(batches.schema()))?)
}
