//! The operator that keeps the rows of a query as Parquet files of text columns.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde::{Deserialize, Serialize};
use unbraid_formats::text::{Leaf, leaves, text_type};
use unbraid_formats::{Location, Problem};

use super::operator::{Batches, Operator, OperatorExec, Task};
use crate::fault::external;

/// A file is closed when it reaches either of these.
const FILE_ROWS: usize = 1 << 17;
const FILE_BYTES: usize = 32 << 20;

/// The bytes of Parquet files, in the order of their rows.
pub(crate) type Pieces = BoxStream<'static, Result<Vec<u8>>>;

/// `batches` as at least one file. It holds one file at a time.
pub(crate) fn parquet_pieces(schema: &Schema, batches: Batches) -> Result<Pieces> {
    let leaves: Arc<[Leaf]> = leaves(schema.fields()).into();
    if leaves.is_empty() {
        return plan_err!("a log needs a column");
    }
    let next = async |(leaves, batches): (Arc<[Leaf]>, Option<Batches>)| {
        let Some(mut batches) = batches else { return Ok(None) };
        let (piece, is_last) = write_piece(&leaves, &mut batches).await?;
        Ok(Some((piece, (leaves, (!is_last).then_some(batches)))))
    };
    Ok(futures::stream::try_unfold((leaves, Some(batches)), next).boxed())
}

async fn write_piece(leaves: &[Leaf], batches: &mut Batches) -> Result<(Vec<u8>, bool)> {
    let fields =
        leaves.iter().map(|it| Field::new(&it.column.name, text_type(it.column.is_list), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let properties = WriterProperties::builder()
        .set_compression(Compression::LZ4_RAW)
        .set_statistics_enabled(EnabledStatistics::None);
    let mut writer =
        ArrowWriter::try_new(Vec::new(), Arc::clone(&schema), Some(properties.build()))?;
    while let Some(batch) = batches.try_next().await? {
        let columns = leaves.iter().map(|leaf| leaf.text(&batch)).collect::<Result<_, _>>()?;
        writer.write(&RecordBatch::try_new(Arc::clone(&schema), columns)?)?;
        let bytes = writer.bytes_written() + writer.in_progress_size();
        if writer.in_progress_rows() >= FILE_ROWS || bytes >= FILE_BYTES {
            return Ok((writer.into_inner()?, false));
        }
    }
    Ok((writer.into_inner()?, true))
}

/// Writes its input to a folder, each file under a new name, and gives their paths in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StageWrite {
    pub(crate) folder: Location,
}

impl StageWrite {
    pub(crate) fn over(self, input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        OperatorExec::<Self>::over(input, self)
    }

    pub(crate) fn write(&self, pieces: Pieces) -> BoxStream<'static, Result<String>> {
        let folder = self.folder.clone();
        let put = async |file: Location, piece: Vec<u8>| {
            let written =
                async { Ok::<_, Problem>(file.store()?.put(&file.path(), piece.into()).await?) };
            written.await.map_err(|problem| external(problem.in_file(&file)))?;
            Ok(file.to_string())
        };
        let name = || format!("{}.parquet", uuid::Uuid::new_v4());
        pieces.and_then(move |piece| put(folder.join(&name()), piece)).boxed()
    }
}

impl fmt::Display for StageWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "folder={}", self.folder)
    }
}

impl Operator for StageWrite {
    fn name(&self) -> &'static str {
        "StageWriteExec"
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::new(Schema::new(vec![Field::new("path", DataType::Utf8, false)]))
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let input = task.input.execute(task.partition, task.context)?;
        let schema = self.schema(&input.schema());
        let paths = self.write(parquet_pieces(&input.schema(), input.boxed())?);
        let row = move |path| {
            RecordBatch::try_new(Arc::clone(&schema), vec![Arc::new(StringArray::from(vec![path]))])
        };
        Ok(paths.map(move |path| Ok(row(path?)?)).boxed())
    }
}
