//! The operator that turns batches of events into addressed blocks.

use std::fmt;
use std::future::ready;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::physical_plan::metrics::MetricBuilder;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use unbraid_core::cases::pack_events;
use unbraid_core::filter::shard_values;
use unbraid_core::placement::Placement;
use unbraid_core::verify::{route_by_rule, route_messages};
use unbraid_log::fault::kernel;
use unbraid_log::operator::{Batches, Operator, Task};
use unbraid_log::{Clock, RowClocks};

use super::block;
use super::scan::{Attribute, columns, first_position};

/// Packs each batch from a [`Scan`](super::Scan) into blocks, and gives a block for destination k
/// the key that a hash repartition sends to partition k.
///
/// It streams: it holds one batch and its blocks at a time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sender {
    pub(super) attributes: Vec<Attribute>,
    pub(super) routing: Routing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Routing {
    /// Each value goes to the shard that its hash names.
    Values { shards: usize },
    /// Each column goes to the parts on which its rules were placed.
    Columns {
        placement: Placement,
        /// The number of the first event of each split.
        first_events: Vec<u64>,
        /// Whether a column is sent for each of its rules, and not once for each part.
        per_rule: bool,
    },
    /// All goes to one place, with how the times parse.
    Events {
        clock: Option<Clock>,
        /// Whether the times themselves go too.
        with_times: bool,
    },
    /// The same for the rows of related tables, with all their times.
    Rows(RowClocks),
}

impl Sender {
    pub(super) fn destinations(&self) -> usize {
        match &self.routing {
            Routing::Values { shards } => *shards,
            Routing::Columns { placement, .. } => placement.parts.len(),
            Routing::Events { .. } | Routing::Rows(_) => 1,
        }
    }

    /// The blocks of a batch, each with its destination.
    fn pack(&self, batch: &RecordBatch) -> unbraid_core::Result<Vec<(usize, Vec<u8>)>> {
        let Some(first) = first_position(batch) else { return Ok(Vec::new()) };
        let columns = columns(&self.attributes, batch)?;
        match &self.routing {
            Routing::Values { shards } => {
                shard_values(first.split, batch.num_rows(), &columns, *shards)
            }
            Routing::Columns { placement, first_events, per_rule } => {
                let first_event = first_events[first.split as usize] + u64::from(first.row);
                let route = if *per_rule { route_by_rule } else { route_messages };
                route(first_event, &columns, placement)
            }
            Routing::Events { clock, with_times } => {
                let times = clock.as_ref().map(|clock| clock.tally(batch.columns(), *with_times));
                Ok(vec![(
                    0,
                    pack_events(first, batch.num_rows(), &columns, times.unwrap_or_default())?,
                )])
            }
            Routing::Rows(clocks) => Ok(vec![(
                0,
                pack_events(first, batch.num_rows(), &columns, clocks.micros(batch.columns()))?,
            )]),
        }
    }
}

impl fmt::Display for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, per_rule) = match &self.routing {
            Routing::Values { shards } => return write!(f, "shards={shards}"),
            Routing::Events { .. } | Routing::Rows(_) => {
                return write!(f, "columns={}", self.attributes.len());
            }
            Routing::Columns { placement, per_rule, .. } => (&placement.parts, *per_rule),
        };
        let sent: usize = if per_rule {
            parts.iter().flat_map(|part| &part.rules).map(|rule| rule.attributes().count()).sum()
        } else {
            parts.iter().map(|part| part.attributes.len()).sum()
        };
        let columns = self.attributes.len();
        write!(f, "parts={}, columns={columns}, replicas={}", parts.len(), sent - columns)
    }
}

impl Operator for Sender {
    fn name(&self) -> &'static str {
        match self.routing {
            Routing::Values { .. } => "ValueShardExec",
            Routing::Columns { per_rule: false, .. } => "MetisRouteExec",
            Routing::Columns { per_rule: true, .. } => "HvcRouteExec",
            Routing::Events { .. } | Routing::Rows(_) => "EventPackExec",
        }
    }

    fn schema(&self, _: &SchemaRef) -> SchemaRef {
        Arc::clone(&block::SCHEMA)
    }

    fn execute(self: Arc<Self>, task: Task<'_>) -> Result<Batches> {
        let input = task.events()?;
        let routes = block::routes(self.destinations())?;
        let compute = task.baseline.elapsed_compute().clone();
        let block_bytes = MetricBuilder::new(task.metrics).counter("block_bytes", task.partition);
        let blocks = input.map(move |batch| -> Result<_> {
            let _timer = compute.timer();
            let blocks = self.pack(&batch?).map_err(kernel)?;
            block_bytes.add(blocks.iter().map(|(_, block)| block.len()).sum());
            let batches = blocks.into_iter().map(|(to, block)| block::batch(routes[to], block));
            // A block wakes its receiver on this thread, where that would wait for the next batch to
            // be decoded, and hold up the other senders.
            let pause = stream::once(tokio::task::yield_now()).filter_map(|()| ready(None));
            Ok(stream::iter(batches.collect::<Vec<_>>()).chain(pause))
        });
        Ok(blocks.try_flatten().boxed())
    }
}
