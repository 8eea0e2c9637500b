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
mod codec;
mod operator;
mod scan;
mod send;
mod source;
mod stage;
mod tally;
mod write;

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::physical_expr::aggregate::AggregateExprBuilder;
use datafusion::physical_expr::expressions::col;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};
use datafusion::prelude::SessionConfig;

use self::aggregate::{BlockAggregate, BlockFunction};
pub(crate) use self::aggregate::{merge_state, spill_state, state_fields};
pub use self::c2mb::rules_verified;
use self::c2mb::{C2mbFunction, HvcFunction};
pub(crate) use self::c2mb::{Verification, read_verdicts};
pub use self::codec::{PlanCodec, WIRE_VERSION};
use self::operator::OperatorExec;
pub(crate) use self::scan::{Attribute, Scan, read_splits, survey};
use self::send::{Routing, Sender};
pub(crate) use self::stage::{Pieces, StageWrite, parquet_pieces};
use self::tally::TallyFunction;
pub(crate) use self::tally::read_tallies;
pub(crate) use self::write::{InstanceWrite, written_file};
use crate::Algorithm;

/// The settings under which the plans run.
pub(crate) fn config(partitions: usize) -> SessionConfig {
    // A row of a shuffle is a block of many events. A repartition gathers rows up to the batch
    // size, so any size but 1 would copy the blocks and hold them back until the scan ends.
    SessionConfig::new().with_batch_size(1).with_target_partitions(partitions)
}

/// Job 1. Each partition gives at most one row, for [`read_tallies`].
pub(crate) fn filter(scan: &Scan) -> Result<Arc<dyn ExecutionPlan>> {
    shuffle(scan, Routing::Values { shards: scan.partitions }, TallyFunction)
}

/// Job 2. The partition of each part gives one row, for [`read_verdicts`].
pub(crate) fn verify(
    scan: &Scan,
    first_events: Vec<u64>,
    verification: Verification,
    algorithm: Algorithm,
) -> Result<Arc<dyn ExecutionPlan>> {
    let (placement, per_rule) = (verification.placement.clone(), algorithm == Algorithm::Hvc);
    let routing = Routing::Columns { placement, first_events, per_rule };
    match algorithm {
        Algorithm::RfGrap => shuffle(scan, routing, C2mbFunction(verification)),
        Algorithm::Hvc => shuffle(scan, routing, HvcFunction(verification)),
    }
}

fn shuffle<F: BlockFunction>(
    scan: &Scan,
    routing: Routing,
    function: F,
) -> Result<Arc<dyn ExecutionPlan>> {
    let sender = Sender { attributes: scan.attributes.clone(), routing };
    let destinations = sender.destinations();
    let blocks = OperatorExec::<Sender>::over(scan.plan(), sender);
    let schema = blocks.schema();
    let route = col(block::ROUTE, &schema)?;
    let partitioning = Partitioning::Hash(vec![Arc::clone(&route)], destinations);
    let moved = Arc::new(RepartitionExec::try_new(blocks, partitioning)?);

    let function = BlockAggregate::udaf(function);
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
