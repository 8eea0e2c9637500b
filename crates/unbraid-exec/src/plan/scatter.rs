//! The operator that starts a split rule.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use unbraid_core::cases::TimeTally;
use unbraid_core::split::{Scatter, SplitLayout};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_log::operator::{Batches, Operator, Task};
use unbraid_log::{Clock, Scratch};

use super::block;
use super::round::Done;
use super::scan::{self, Attribute, first_position};
use super::shuffle_files::with_shuffle_files;

/// Leaves the cells of a rule in the work folder, divided by value. Each partition gives one row, a
/// [`Done::Scattered`].
///
/// It holds one batch and one shuffle file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CellScatter {
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) rule: CaseRule<AttributeId>,
    pub(crate) shape: SplitLayout,
    /// The number of the first event of each split.
    pub(crate) first_events: Vec<u64>,
    pub(crate) clock: Option<Clock>,
    pub(crate) folder: Scratch,
}

impl CellScatter {
    async fn scatter(self: Arc<Self>, mut events: Batches) -> Result<Done> {
        let (mut scatter, mut times) = (Scatter::new(self.shape, self.rule.clone()), Vec::new());
        while let Some(batch) = events.try_next().await? {
            let Some(first) = first_position(&batch) else { continue };
            let first_event = self.first_events[first.split as usize] + u64::from(first.row);
            let tally = self.clock.as_ref().map(|clock| clock.tally(batch.columns(), false).tally);
            times.extend(
                tally
                    .filter(|tally| *tally != TimeTally::default())
                    .map(|tally| (first_event, tally)),
            );
            let this = Arc::clone(&self);
            scatter = with_shuffle_files(&self.folder, move |store| {
                let columns = scan::columns(&this.attributes, &batch)?;
                scatter.send(store, first_event, batch.num_rows(), &columns, None).map(|()| scatter)
            })
            .await?;
        }
        Ok(Done::Scattered(
            with_shuffle_files(&self.folder, |store| scatter.finish(store)).await?,
            times,
        ))
    }
}

impl fmt::Display for CellScatter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "columns={}, tasks={}", self.attributes.len(), self.shape.tasks())
    }
}

impl Operator for CellScatter {
    fn name(&self) -> &'static str {
        "CellScatterExec"
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::clone(&block::SCHEMA)
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let done = stream::once(self.scatter(task.events()?));
        Ok(done.map(|done| block::message(&done?)).boxed())
    }
}
