//! Gives a `DataFrame` a stable order, by running it once and keeping its rows as Parquet.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::error::DataFusionError;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;
use object_store::memory::InMemory;
use object_store::{ObjectStoreExt, path::Path};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use tempfile::TempDir;
use unbraid_formats::text::{leaves, text_type};
use unbraid_formats::{LogFile, ReadOptions};

use super::files::{Files, open_local};
use crate::{Error, Result};

/// Staged files stay in memory until they reach this size together.
const MEMORY_BYTES: usize = 64 << 20;
/// A staged file is closed when it reaches either of these.
const FILE_ROWS: usize = 1 << 17;
const FILE_BYTES: usize = 32 << 20;

pub(super) async fn stage(frame: DataFrame) -> Result<Files> {
    // Repartitioning and work stealing both reorder rows differently from run to run.
    let (mut state, query) = frame.into_parts();
    let execution = &mut state.config_mut().options_mut().execution;
    execution.target_partitions = 1;
    execution.enable_file_stream_work_stealing = false;
    let plan = state.create_physical_plan(&query).await?;

    let leaves = leaves(plan.schema().fields());
    if leaves.is_empty() {
        return Err(Error::NoColumns);
    }
    let fields =
        leaves.iter().map(|it| Field::new(&it.column.name, text_type(it.column.is_list), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));

    let mut staged = Staged::default();
    let mut writer = new_writer(&schema)?;
    for partition in 0..plan.output_partitioning().partition_count() {
        let mut batches = plan.execute(partition, state.task_ctx())?;
        while let Some(batch) = batches.try_next().await? {
            let columns = leaves.iter().map(|leaf| leaf.text(&batch)).collect::<Result<_, _>>()?;
            writer.write(&RecordBatch::try_new(Arc::clone(&schema), columns)?)?;
            if writer.in_progress_rows() >= FILE_ROWS
                || writer.bytes_written() + writer.in_progress_size() >= FILE_BYTES
            {
                let full = std::mem::replace(&mut writer, new_writer(&schema)?);
                staged.add(full.into_inner()?).await?;
            }
        }
    }
    staged.add(writer.into_inner()?).await?;
    Ok(Files { _staging: staged.folder, ..Files::new(staged.files, Vec::new())? })
}

fn new_writer(schema: &SchemaRef) -> Result<ArrowWriter<Vec<u8>>> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::LZ4_RAW)
        .set_statistics_enabled(EnabledStatistics::None);
    Ok(ArrowWriter::try_new(Vec::new(), Arc::clone(schema), Some(properties.build()))?)
}

#[derive(Default)]
struct Staged {
    files: Vec<LogFile>,
    bytes: usize,
    folder: Option<TempDir>,
}

impl Staged {
    async fn add(&mut self, parquet: Vec<u8>) -> Result<()> {
        let (name, options) =
            (format!("staged-{}.parquet", self.files.len()), ReadOptions::default());
        self.bytes += parquet.len();
        let file = if self.bytes <= MEMORY_BYTES {
            let (store, path) = (Arc::new(InMemory::new()), Path::from(name.as_str()));
            store.put(&path, parquet.into()).await.map_err(DataFusionError::from)?;
            LogFile::open(store, &path, "the DataFrame", &options).await?
        } else {
            let folder = self.folder.take().map_or_else(|| TempDir::with_prefix("unbraid-"), Ok);
            let path = self.folder.insert(folder.map_err(DataFusionError::from)?).path().join(name);
            tokio::fs::write(&path, parquet).await.map_err(DataFusionError::from)?;
            open_local(&path, &options).await?
        };
        self.files.push(file);
        Ok(())
    }
}
