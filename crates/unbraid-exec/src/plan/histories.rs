//! The operator that samples the histories of ids.

use std::fmt;
use std::future::ready;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use futures::{FutureExt, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use unbraid_log::infer::{Histories, HistoryReader};
use unbraid_log::operator::{Batches, Operator, Task};

use super::block;

/// Each partition gives one row, of its [`Histories`]. It holds those, whose number is bounded, and one batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct HistorySample(pub(super) HistoryReader);

impl fmt::Display for HistorySample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "columns={}", self.0.wants().count())
    }
}

impl Operator for HistorySample {
    fn name(&self) -> &'static str {
        "HistorySampleExec"
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::clone(&block::SCHEMA)
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let sampled = task.events()?.try_fold(Histories::default(), move |mut histories, batch| {
            // The first column is the position of each event.
            self.0.read(&batch.columns()[1..], &mut histories);
            ready(Ok(histories))
        });
        Ok(sampled.map(|histories| block::message(&histories?)).into_stream().boxed())
    }
}
