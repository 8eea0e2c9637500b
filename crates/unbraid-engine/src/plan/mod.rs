//! The physical plans of the two jobs.
//!
//! ```text
//!        filter                           verify
//!                                   InstanceWriteExec (with a result folder)
//!   AggregateExec value_tally       AggregateExec c2mb
//!   RepartitionExec Hash(route)     RepartitionExec Hash(route)
//!   ValueShardExec                  MetisRouteExec
//!   DataSourceExec                  DataSourceExec
//! ```
//!
//! They are built by hand and not optimised. A distributed planner cuts a stage at a hash
//! repartition and at no custom operator, so our operators decide where each block goes and a
//! stock `RepartitionExec` moves it.

mod aggregate;
mod block;
mod c2mb;
mod scan;
mod send;
mod senders;
mod tally;
mod write;

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::logical_expr::AggregateUDF;
use datafusion::physical_expr::aggregate::AggregateExprBuilder;
use datafusion::physical_expr::expressions::col;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};
use datafusion::prelude::SessionConfig;
use unbraid_core::Threshold;
use unbraid_core::placement::Placement;

use self::aggregate::{BlockAggregate, BlockFunction};
use self::c2mb::C2mbFunction;
pub(crate) use self::c2mb::read_verdicts;
pub(crate) use self::scan::{Attribute, Scan};
use self::send::{SendExec, Sender};
use self::senders::{MetisRoute, ValueShard};
use self::tally::TallyFunction;
pub(crate) use self::tally::read_tallies;
pub(crate) use self::write::InstanceWriteExec;

/// The settings under which the plans run.
pub(crate) fn config(partitions: usize) -> SessionConfig {
    // A row of a shuffle is a block of many events. A repartition gathers rows up to the batch
    // size, so any size but 1 would copy the blocks and hold them back until the scan ends.
    SessionConfig::new().with_batch_size(1).with_target_partitions(partitions)
}

/// Job 1. Each of `shards` partitions gives at most one row, for [`read_tallies`].
pub(crate) fn filter(scan: &Scan, shards: usize) -> Result<Arc<dyn ExecutionPlan>> {
    shuffle(scan, ValueShard { shards }, TallyFunction)
}

/// Job 2. The partition of each part gives one row, for [`read_verdicts`].
pub(crate) fn verify(
    scan: &Scan,
    first_events: Vec<u64>,
    placement: &Arc<Placement>,
    members_within: Option<Threshold>,
) -> Result<Arc<dyn ExecutionPlan>> {
    let route = MetisRoute { placement: Arc::clone(placement), first_events };
    shuffle(scan, route, C2mbFunction { placement: Arc::clone(placement), members_within })
}

fn shuffle<F: BlockFunction>(
    scan: &Scan,
    sender: impl Sender,
    function: F,
) -> Result<Arc<dyn ExecutionPlan>> {
    let destinations = sender.destinations();
    let blocks = Arc::new(SendExec::new(scan.plan(), scan.attributes.clone(), sender));
    let schema = blocks.schema();
    let route = col(block::ROUTE, &schema)?;
    let partitioning = Partitioning::Hash(vec![Arc::clone(&route)], destinations);
    let moved = Arc::new(RepartitionExec::try_new(blocks, partitioning)?);

    let function = Arc::new(AggregateUDF::new_from_impl(BlockAggregate::new(function)));
    let call = AggregateExprBuilder::new(function, vec![col(block::BLOCK, &schema)?])
        .schema(Arc::clone(&schema))
        .alias(format!("{}({})", F::NAME, block::BLOCK))
        .build()?;
    Ok(Arc::new(AggregateExec::try_new(
        AggregateMode::SinglePartitioned,
        PhysicalGroupBy::new_single(vec![(route, block::ROUTE.to_owned())]),
        vec![Arc::new(call)],
        vec![None],
        moved,
        schema,
    )?))
}
