//! The operators that take labels back to their events, and write both.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use unbraid_formats::Location;
use unbraid_formats::write::Part;
use unbraid_log::fault::writing;
use unbraid_log::operator::{Batches, Operator, OperatorExec, Task};
use unbraid_log::{Scratch, Splits};

use super::labels::{Labels, Message};
use super::{Layout, Piece, block};

/// Deals the labels of the splits out to so many partitions, as a scan deals the splits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LabelRoute {
    pub(super) partitions: usize,
}

impl fmt::Display for LabelRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "partitions={}", self.partitions)
    }
}

impl Operator for LabelRoute {
    fn name(&self) -> &'static str {
        "LabelRouteExec"
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::clone(&block::SCHEMA)
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let routes = block::routes(self.partitions)?;
        let deal = move |batch: Result<RecordBatch>| -> Result<_> {
            let route =
                |packed| routes[Message::split(packed).unwrap_or(0) as usize % routes.len()];
            let batch = batch?;
            let rows =
                block::packed(&batch)?.map(|bytes| block::batch(route(bytes), bytes.to_vec()));
            Ok(stream::iter(rows.collect::<Vec<_>>()))
        };
        Ok(task.input.execute(task.partition, task.context)?.map(deal).try_flatten().boxed())
    }
}

/// Reads each split whose labels it receives, and writes each labelled batch in parts, under names
/// of this attempt's own. It passes the report on, and names the parts.
///
/// It holds one split's labels and stored bytes, and one batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LabelWrite {
    pub(crate) splits: Splits,
    pub(crate) layout: Layout,
    pub(crate) folder: Scratch,
}

impl LabelWrite {
    pub(crate) fn over(self, labels: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        OperatorExec::<Self>::over(labels, self)
    }

    async fn write(
        self: Arc<Self>,
        batch: RecordBatch,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let mut said = Vec::new();
        for message in block::read(&[batch])? {
            match message {
                Message::Labels(split, labels) => {
                    self.write_split(split, *labels, &mut said).await?
                }
                other => said.push(other),
            }
        }
        Ok(said.into_iter().map(|message| block::message(&message)))
    }

    async fn write_split(&self, split: u32, labels: Labels, said: &mut Vec<Message>) -> Result<()> {
        let missing = || internal_datafusion_err!("there is no split {split}");
        let events = self.splits.0.get(split as usize).ok_or_else(missing)?.clone();
        let mut index = 0;
        for piece in self.layout.read(events, labels).await? {
            for (partition, piece) in self.layout.partitions(piece?)? {
                for part in self.parts(piece) {
                    let (Part { bytes, replaced, guarded }, no_activity) = part?;
                    let write =
                        |file: Location| async move { file.write(bytes).await.map_err(writing) };
                    let (file, place, partition) =
                        (self.folder.add(write).await?, (split, index), partition.clone());
                    said.push(Message::Part {
                        place,
                        partition,
                        file,
                        replaced,
                        guarded,
                        no_activity,
                    });
                    index += 1;
                }
            }
        }
        Ok(())
    }

    /// Each is encoded when it is asked for, and comes with the number of its events that have no activity.
    fn parts(&self, piece: Piece) -> Box<dyn Iterator<Item = Result<(Part, u64)>> + Send + '_> {
        let (batch, keys) = match piece {
            Piece::Rows(batch, keys) => (batch, keys),
            Piece::Events(batch, _) => (batch, Vec::new()),
            Piece::Items(bytes) => {
                return Box::new([Ok((Part { bytes, ..Part::default() }, 0))].into_iter());
            }
        };
        let (output, count) = (&self.layout.output, batch.num_rows());
        let step = output.rows_per_part(&batch, self.layout.part_bytes);
        Box::new((0..count).step_by(step).map(move |start| {
            let rows = start..count.min(start + step);
            let batch = batch.slice(start, rows.len());
            let part = output.part(&batch, keys.get(rows).unwrap_or_default()).map_err(writing)?;
            Ok((part, self.layout.events_without_activity(&batch)))
        }))
    }
}

impl fmt::Display for LabelWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "format={:?}, folder={}", self.layout.output.format, self.folder.0)
    }
}

impl Operator for LabelWrite {
    fn name(&self) -> &'static str {
        "LabelWriteExec"
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::clone(&block::SCHEMA)
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let messages = task.input.execute(task.partition, task.context)?;
        let said = messages.and_then(move |batch| Arc::clone(&self).write(batch));
        Ok(said.map_ok(stream::iter).try_flatten().boxed())
    }
}
