//! The physical plans of the jobs.
//!
//! ```text
//!        filter                        verify                           cases
//!                                                              LabelWriteExec (to write)
//!                                                              RepartitionExec Hash(route)
//!                                InstanceWriteExec (to write)  LabelRouteExec
//!   AggregateExec value_tally    AggregateExec c2mb            AggregateExec cases
//!   RepartitionExec Hash(route)  RepartitionExec Hash(route)   RepartitionExec Hash(route)
//!   ValueShardExec               MetisRouteExec                EventPackExec
//!   DataSourceExec               DataSourceExec                DataSourceExec
//! ```
//!
//! Evaluation, discovery and the census of times end where `cases` stands, each with an aggregate of its own.
//! With a state, `CaseContinueExec` stands there.
//!
//! All are built by hand and not optimised. A distributed planner cuts a stage at a hash
//! repartition and at no custom operator, so our operators decide where each block goes and a
//! stock `RepartitionExec` moves it.
//!
//! A rule that is split across tasks has jobs of one stage, which exchange files in the work folder:
//! `CellScatterExec` over the scan, and then `SplitRoundExec` over a list of tasks. A distributed discovery has
//! the same, with `SearchScanExec` over each scan.

mod aggregate;
mod block;
mod c2mb;
mod cases;
mod codec;
mod discover;
mod evaluate;
mod events;
mod histories;
mod label;
mod labels;
mod layout;
mod options;
mod round;
mod rows;
mod scan;
mod scatter;
mod search_scan;
mod send;
mod shuffle_files;
mod source;
mod sql_c2mb;
mod state;
mod survey;
mod tally;
mod verdict;
mod write;

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::physical_expr::aggregate::AggregateExprBuilder;
use datafusion::physical_expr::expressions::col;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};
use datafusion::prelude::SessionConfig;
use unbraid_discover::SearchSpec;
use unbraid_discover::tables::TableSpec;
use unbraid_log::infer::HistoryReader;
use unbraid_log::operator::OperatorExec;
use unbraid_log::{Clock, RowClocks};
use unbraid_state::Ledger;

use self::aggregate::{BlockAggregate, BlockFunction};
pub(crate) use self::block::{read, read_one};
pub(crate) use self::c2mb::Verification;
pub use self::c2mb::rules_verified;
use self::c2mb::{C2mbFunction, HvcFunction};
pub(crate) use self::cases::CaseFunction;
pub use self::codec::{PlanCodec, WIRE_VERSION};
pub(crate) use self::discover::Searched;
use self::discover::{DiscoverFunction, TablesFunction};
pub(crate) use self::evaluate::{Measured, QualityFunction};
pub(crate) use self::events::Census;
use self::events::{CensusFunction, PlaceholderFunction};
use self::histories::HistorySample;
use self::label::LabelRoute;
pub(crate) use self::label::LabelWrite;
pub(crate) use self::labels::{Labels, Message, Report, SplitPlace, take_report};
pub use self::layout::INDEX_COLUMNS;
pub(crate) use self::layout::{Layout, Piece, Source};
pub use self::options::JobOptions;
pub(crate) use self::round::{Done, Round, Work};
pub(crate) use self::rows::{RowReport, RowWork, TableWork};
pub(crate) use self::scan::{Attribute, Scan};
pub(crate) use self::scatter::CellScatter;
pub(crate) use self::search_scan::SearchScan;
use self::send::{Routing, Sender};
pub(crate) use self::shuffle_files::{in_work_folder, with_shuffle_files};
pub(crate) use self::sql_c2mb::c2mb_function;
use self::state::CaseContinue;
pub(crate) use self::survey::{read_splits, survey};
use self::tally::TallyFunction;
pub(crate) use self::tally::read_tallies;
pub(crate) use self::verdict::read_verdicts;
pub(crate) use self::write::{InstanceWrite, written_file};
use crate::{Algorithm, Job};

/// The settings under which the plans run.
pub(crate) fn config(scan: &Scan<'_>, job: Job) -> SessionConfig {
    // A row of a shuffle is a block of many events. A repartition gathers rows up to the batch
    // size, so any size but 1 would copy the blocks and hold them back until the scan ends.
    let config = SessionConfig::new().with_batch_size(1).with_target_partitions(scan.partitions);
    let shuffle_bytes = scan.budget.as_ref().map(|budget| budget.for_shuffling() as usize);
    let first =
        scan.splits.first().and_then(|it| it.file.name().rsplit(std::path::is_separator).next());
    let name = Some(first.map_or(job.to_string(), |file| format!("{job} of {file:.80}")));
    config.with_option_extension(JobOptions { limits_own_memory: true, shuffle_bytes, name })
}

/// Job 1. Each partition gives at most one row, for [`read_tallies`].
pub(crate) fn filter(scan: &Scan<'_>) -> Result<Arc<dyn ExecutionPlan>> {
    shuffle(scan, Routing::Values { shards: scan.partitions }, TallyFunction)
}

/// Job 2. The partition of each part gives one row, for [`read_verdicts`].
pub(crate) fn verify(
    scan: &Scan<'_>,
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

/// Labelling's job, which gives [`Message`]s. The rows of related tables have their own `clocks`.
pub(crate) fn cases(
    scan: &Scan<'_>,
    (clock, clocks): (Option<Clock>, Option<RowClocks>),
    function: CaseFunction,
    ledger: Option<Ledger>,
) -> Result<Arc<dyn ExecutionPlan>> {
    let with_times = function.max_gap.is_some() || ledger.is_some();
    let routing = clocks.map_or(Routing::Events { clock, with_times }, Routing::Rows);
    let Some(ledger) = ledger else { return shuffle(scan, routing, function) };
    let allowance = scan.budget.as_ref().map(|budget| budget.allowance(1));
    let operator = CaseContinue { function, ledger, allowance };
    Ok(OperatorExec::<CaseContinue>::over(send(scan, routing)?, operator))
}

/// Evaluation's job. It gives at most one row, of a [`Measured`].
pub(crate) fn evaluate(
    scan: &Scan<'_>,
    clock: Option<Clock>,
    function: QualityFunction,
) -> Result<Arc<dyn ExecutionPlan>> {
    let with_times = function.rules.iter().any(|(_, gap)| gap.is_some());
    shuffle(scan, Routing::Events { clock, with_times }, function)
}

/// Discovery's second job. It gives at most one row, of a [`Searched`].
pub(crate) fn discover(
    scan: &Scan<'_>,
    clock: Option<Clock>,
    spec: SearchSpec,
) -> Result<Arc<dyn ExecutionPlan>> {
    shuffle(scan, Routing::Events { clock, with_times: true }, DiscoverFunction(spec))
}

/// The same for related tables. Its row is a [`DiscoveredTables`](unbraid_discover::tables::DiscoveredTables).
pub(crate) fn discover_tables(
    scan: &Scan<'_>,
    clocks: RowClocks,
    spec: TableSpec,
) -> Result<Arc<dyn ExecutionPlan>> {
    shuffle(scan, Routing::Rows(clocks), TablesFunction(spec))
}

/// The job that tries a clock on all events. It gives at most one row, of a [`Census`].
pub(crate) fn census(scan: &Scan<'_>, clock: Clock) -> Result<Arc<dyn ExecutionPlan>> {
    let routing = Routing::Events { clock: Some(clock), with_times: false };
    shuffle(scan, routing, CensusFunction { first_splits: scan.first_splits() })
}

/// The job that finds the placeholders in all attributes. It gives at most one row, of those.
pub(crate) fn placeholders(scan: &Scan<'_>) -> Result<Arc<dyn ExecutionPlan>> {
    let attributes = scan.attributes.iter().map(|attribute| attribute.id).collect();
    let function = PlaceholderFunction { attributes, first_splits: scan.first_splits() };
    shuffle(scan, Routing::Events { clock: None, with_times: false }, function)
}

/// The job that follows a sample of ids through a log. Each partition gives one row, of its histories.
pub(crate) fn histories(scan: &Scan<'_>, reader: HistoryReader) -> Arc<dyn ExecutionPlan> {
    OperatorExec::<HistorySample>::over(scan.plan(reader.wants()), HistorySample(reader))
}

/// Goes on from [`cases`] to write the labelled events. Its rows are messages too.
pub(crate) fn write_labels(
    cases: Arc<dyn ExecutionPlan>,
    write: LabelWrite,
    partitions: usize,
) -> Result<Arc<dyn ExecutionPlan>> {
    let labels = OperatorExec::<LabelRoute>::over(cases, LabelRoute { partitions });
    Ok(write.over(repartition(labels, partitions)?))
}

/// The first job of a split rule. Its others are each a [`Round`].
pub(crate) fn scatter(scan: &Scan<'_>, scatter: CellScatter) -> Arc<dyn ExecutionPlan> {
    let events = scan.plan(scatter.clock.iter().flat_map(Clock::wants));
    OperatorExec::<CellScatter>::over(events, scatter)
}

/// A pass of a distributed discovery. Its other jobs are each a [`Round`].
pub(crate) fn search_scan(scan: &Scan<'_>, pass: SearchScan) -> Arc<dyn ExecutionPlan> {
    OperatorExec::<SearchScan>::over(scan.plan(pass.clock.iter().flat_map(Clock::wants)), pass)
}

fn repartition(
    blocks: Arc<dyn ExecutionPlan>,
    destinations: usize,
) -> Result<Arc<dyn ExecutionPlan>> {
    let route = col(block::ROUTE, &block::SCHEMA)?;
    Ok(Arc::new(RepartitionExec::try_new(blocks, Partitioning::Hash(vec![route], destinations))?))
}

/// The blocks of a scan, each in the partition that it is meant for.
fn send(scan: &Scan<'_>, routing: Routing) -> Result<Arc<dyn ExecutionPlan>> {
    let events = match &routing {
        Routing::Events { clock: Some(clock), .. } => scan.plan(clock.wants()),
        Routing::Rows(clocks) => scan.plan(clocks.wants()),
        _ => scan.plan(std::iter::empty()),
    };
    let sender = Sender { attributes: scan.attributes.clone(), routing };
    let destinations = sender.destinations();
    repartition(OperatorExec::<Sender>::over(events, sender), destinations)
}

fn shuffle<F: BlockFunction>(
    scan: &Scan<'_>,
    routing: Routing,
    function: F,
) -> Result<Arc<dyn ExecutionPlan>> {
    let moved = send(scan, routing)?;
    let destinations = moved.properties().partitioning.partition_count();
    let schema = moved.schema();
    let route = col(block::ROUTE, &schema)?;

    let allowance = scan.budget.as_ref().map(|budget| budget.allowance(destinations));
    let function = BlockAggregate::udaf(function, allowance);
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
