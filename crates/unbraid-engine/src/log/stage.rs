//! Gives a `DataFrame` a stable order, by running it once and keeping its rows as Parquet.

use std::path::Path;
use std::sync::Arc;

use datafusion::common::cast::as_string_array;
use datafusion::common::plan_datafusion_err;
use datafusion::error::DataFusionError;
use datafusion::execution::SessionState;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion::prelude::DataFrame;
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use tempfile::TempDir;
use unbraid_formats::{Location, LogFile, ReadOptions};

use super::{Files, SourceFile};
use crate::plan::{StageWrite, parquet_pieces};
use crate::{Result, Runner};

/// Staged files stay in memory until they reach this size together.
const MEMORY_BYTES: usize = 64 << 20;
/// How deep a query that is staged may call for another to be staged.
const MAX_DEPTH: usize = 8;

/// Marks the session of a query that is being staged, with how many such queries it lies in.
#[derive(Debug)]
pub(crate) struct Staging(usize);

/// Stages in memory, and then in a temporary folder.
pub(super) async fn stage_here(frame: DataFrame) -> Result<Files> {
    let (state, plan) = ordered_plan(frame).await?;
    let mut pieces = pieces(&state, plan)?;
    let (mut files, mut bytes, mut folder) = (Vec::new(), 0, None);
    while let Some(piece) = pieces.try_next().await? {
        let (name, options) = (format!("staged-{}.parquet", files.len()), ReadOptions::default());
        bytes += piece.len();
        files.push(if bytes <= MEMORY_BYTES {
            let (store, path) = (Arc::new(InMemory::new()), name.as_str().into());
            store.put(&path, piece.into()).await.map_err(DataFusionError::from)?;
            let file = Arc::new(LogFile::open(store, &path, &name, &options).await?);
            (SourceFile::new(None, &file, &options), file)
        } else {
            let made = folder.take().map_or_else(|| TempDir::with_prefix("unbraid-"), Ok);
            let path = folder.insert(made.map_err(DataFusionError::from)?).path().join(name);
            tokio::fs::write(&path, piece).await.map_err(DataFusionError::from)?;
            SourceFile::open(&path, &options).await?
        });
    }
    Ok(Files { _staging: folder, ..Files::new(files, Vec::new())? })
}

/// Stages in `folder`, which the caller removes. The runner does the work if it can.
pub(crate) async fn stage_in(
    frame: DataFrame,
    runner: &dyn Runner,
    folder: &Location,
) -> Result<Files> {
    let (state, plan) = ordered_plan(frame).await?;
    let write = StageWrite { folder: folder.clone() };
    let mut paths = Vec::new();
    if plan.output_partitioning().partition_count() == 1 && runner.accepts(&plan) {
        for batch in runner.run(write.over(plan), state.config().clone()).await? {
            paths.extend(as_string_array(batch.column(0))?.iter().flatten().map(String::from));
        }
    } else {
        paths = write.write(pieces(&state, plan)?).try_collect().await?;
    }
    let mut files = Vec::new();
    for path in paths {
        files.push(SourceFile::open(Path::new(&path), &ReadOptions::default()).await?);
    }
    Files::new(files, Vec::new())
}

async fn ordered_plan(frame: DataFrame) -> Result<(SessionState, Arc<dyn ExecutionPlan>)> {
    let (mut state, query) = frame.into_parts();
    let depth = state.config().get_extension::<Staging>().map_or(0, |outer| outer.0 + 1);
    if depth > MAX_DEPTH {
        return Err(plan_datafusion_err!("a log is defined in terms of itself").into());
    }
    state.config_mut().set_extension(Arc::new(Staging(depth)));
    // Repartitioning and work stealing both reorder rows differently from run to run.
    let execution = &mut state.config_mut().options_mut().execution;
    execution.target_partitions = 1;
    execution.enable_file_stream_work_stealing = false;
    let plan = state.create_physical_plan(&query).await?;
    Ok((state, plan))
}

/// The rows of each partition in turn, as Parquet files.
fn pieces(state: &SessionState, plan: Arc<dyn ExecutionPlan>) -> Result<crate::plan::Pieces> {
    let (schema, context) = (plan.schema(), state.task_ctx());
    let partitions = futures::stream::iter(0..plan.output_partitioning().partition_count());
    let batches = partitions.map(move |at| plan.execute(at, Arc::clone(&context))).try_flatten();
    Ok(parquet_pieces(&schema, batches.boxed())?)
}
