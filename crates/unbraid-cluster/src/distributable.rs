//! Which ordinary queries a cluster may run.
//!
//! Ballista runs each partition of a stage as a task of its own. An operator whose partitions share
//! state is then wrong with no error: each task of a nested-loop join, for example, reports the rows
//! that it alone has not matched. So a plan is sent only if all of it is known to be safe, and any
//! other runs in the client. `tests/cluster/test_sql_answers.py` compares the two on generated queries.

use std::any::Any;
use std::sync::Arc;

use ballista_core::JobId;
use ballista_scheduler::planner::{DefaultDistributedPlanner, DistributedPlanner};
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::physical_plan::{CsvSource, FileScanConfig};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_optimizer::sanity_checker::check_plan_sanity;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::SortMergeJoinExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::{InterleaveExec, UnionExec};
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec, WindowExpr};
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, Partitioning, displayable,
};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use unbraid_engine::remote::S3_SCHEMES;

use crate::session;

type Plan = Arc<dyn ExecutionPlan>;

/// Whether a cluster gives the answer that this process would.
pub(crate) fn is_distributable(plan: &Plan) -> bool {
    let text = |plan: &Plan| displayable(plan.as_ref()).indent(false).to_string();
    all(plan, is_safe)
        && decoded(plan).is_ok_and(|decoded| {
            text(&decoded) == text(plan) && has_sound_stages(decoded).unwrap_or(false)
        })
}

/// How many partitions the plan was made for, if it ever repartitions.
fn target_partitions(plan: &Plan) -> Option<usize> {
    match plan.downcast_ref::<RepartitionExec>() {
        Some(repartition) => Some(repartition.partitioning().partition_count()),
        None => plan.children().into_iter().find_map(target_partitions),
    }
}

fn all(plan: &Plan, holds: impl Fn(&Plan) -> bool) -> bool {
    plan.exists(|operator| Ok(!holds(operator))).is_ok_and(|fails| !fails)
}

fn is_safe(operator: &Plan) -> bool {
    if let Some(scan) = operator.downcast_ref::<DataSourceExec>() {
        return reads_shared_files(scan);
    }
    if let Some(repartition) = operator.downcast_ref::<RepartitionExec>() {
        // Ballista drops any other repartition, and its shuffle keeps no order.
        return matches!(repartition.partitioning(), Partitioning::Hash(..))
            && operator.output_ordering().is_none();
    }
    if let Some(aggregate) = operator.downcast_ref::<AggregateExec>() {
        // Encoding forgets that a function reads its input backwards.
        return !aggregate.aggr_expr().iter().any(|function| function.is_reversed());
    }
    if let Some(window) = operator.downcast_ref::<WindowAggExec>() {
        return window.window_expr().iter().all(is_plain_window);
    }
    if let Some(window) = operator.downcast_ref::<BoundedWindowAggExec>() {
        return window.window_expr().iter().all(is_plain_window);
    }
    // A partition of each of these depends on nothing but the input that it reads.
    operator.is::<ProjectionExec>()
        || operator.is::<FilterExec>()
        || operator.is::<UnnestExec>()
        || operator.is::<SortExec>()
        || operator.is::<SortMergeJoinExec>()
        || operator.is::<LocalLimitExec>()
        || operator.is::<GlobalLimitExec>()
        || operator.is::<UnionExec>()
        || operator.is::<InterleaveExec>()
        || operator.is::<CoalescePartitionsExec>()
        || operator.is::<SortPreservingMergeExec>()
}

/// An encoded window function loses these settings. They are private, so only `Debug` shows them.
fn is_plain_window(function: &Arc<dyn WindowExpr>) -> bool {
    let settings = format!("{function:?}");
    !["ignore_nulls: true", "is_reversed: true", "filter: Some"]
        .iter()
        .any(|lost| settings.contains(lost))
}

/// An encoded scan loses its compression and some settings of CSV and JSON.
fn reads_shared_files(scan: &DataSourceExec) -> bool {
    let Some(files) = (scan.data_source().as_ref() as &dyn Any).downcast_ref::<FileScanConfig>()
    else {
        return false;
    };
    let keeps_settings = match (files.file_source.as_ref() as &dyn Any).downcast_ref::<CsvSource>()
    {
        Some(csv) => csv.terminator().is_none() && !csv.truncate_rows(),
        None => files.file_source.file_type() == "parquet",
    };
    let scheme = files.object_store_url.as_str().split(':').next().unwrap_or_default();
    keeps_settings
        && !files.file_compression_type.is_compressed()
        && (scheme == "file" || S3_SCHEMES.contains(&scheme))
}

/// The plan as the scheduler would receive it.
fn decoded(plan: &Plan) -> Result<Plan> {
    let (codec, scheduler) = (session::codec(), session::state(session::query_config())?);
    let encoded = physical_plan_to_bytes_with_extension_codec(Arc::clone(plan), &codec)?;
    physical_plan_from_bytes_with_extension_codec(&encoded, &scheduler.task_ctx(), &codec)
}

/// What is known of some rows, such as that two columns are equal, is lost in a shuffle. The next stage
/// may then lack an order that it needs. Or Ballista adds a repartition inside it, which each task
/// would apply to its own share of the rows alone.
fn has_sound_stages(plan: Plan) -> Result<bool> {
    let partitions = target_partitions(&plan).unwrap_or(1);
    let config =
        session::job_config(session::query_config().with_target_partitions(partitions), "");
    let stages = DefaultDistributedPlanner::new()
        .plan_query_stages(&JobId::from(String::new()), plan, config.options())
        .map_err(|error| error.into_datafusion())?;
    let is_sound = |operator: &Plan| {
        // A merge reads the sorted output of one task for each partition, which the plan does not show.
        operator.is::<SortPreservingMergeExec>()
            || !operator.is::<RepartitionExec>()
                && check_plan_sanity(operator, &config.options().optimizer).is_ok()
    };
    Ok(stages.iter().flat_map(|stage| stage.children()).all(|stage| all(stage, is_sound)))
}
