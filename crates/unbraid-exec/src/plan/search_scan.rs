//! The operator that reads the log for a distributed discovery.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use unbraid_core::split::Parcel;
use unbraid_discover::distributed::{Batch, Scanner};
use unbraid_log::operator::{Batches, Operator, Task};
use unbraid_log::{Clock, Scratch};

use super::block;
use super::scan::{Attribute, first_position};
use super::shuffle_files::with_shuffle_files;

/// Gives the batches of each partition to a [`Scanner`]. Its one row is the [`Parcel`] that this finishes with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SearchScan {
    pub(crate) pass: Parcel,
    pub(crate) attributes: Vec<Attribute>,
    /// The number of the first event of each split.
    pub(crate) first_events: Vec<u64>,
    pub(crate) clock: Option<Clock>,
    pub(crate) folder: Scratch,
}

impl SearchScan {
    async fn scan(self: Arc<Self>, mut events: Batches) -> Result<Parcel> {
        let pass = self.pass.clone();
        let mut scanner =
            with_shuffle_files(&self.folder, move |store| Scanner::new(&pass, store)).await?;
        while let Some(batch) = events.try_next().await? {
            let Some(first) = first_position(&batch) else { continue };
            let this = Arc::clone(&self);
            scanner = with_shuffle_files(&self.folder, move |store| {
                let arrays = this.attributes.iter().zip(&batch.columns()[1..]);
                let times = this.clock.as_ref().map(|clock| clock.tally(batch.columns(), true));
                let batch = Batch {
                    first: this.first_events[first.split as usize] as u32 + first.row,
                    rows: batch.num_rows(),
                    attributes: arrays.map(|(it, array)| (it.id, array, &it.normalizer)).collect(),
                    times: times.unwrap_or_default(),
                };
                scanner.read(store, batch).map(|()| scanner)
            })
            .await?;
        }
        with_shuffle_files(&self.folder, |store| scanner.finish(store)).await
    }
}

impl fmt::Display for SearchScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "columns={}", self.attributes.len())
    }
}

impl Operator for SearchScan {
    fn name(&self) -> &'static str {
        "SearchScanExec"
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::clone(&block::SCHEMA)
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let done = stream::once(self.scan(task.events()?));
        Ok(done.map(|done| block::message(&done?)).boxed())
    }
}
