//! The operator that turns batches of events into addressed blocks.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::utils::take_function_args;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricBuilder, MetricsSet,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning,
    PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryStreamExt};
use unbraid_core::Column;

use super::block;
use super::scan::{Attribute, Position};
use crate::error::external;
use crate::runner::task_context;

/// Decides what goes where. Its `Display` gives the operator's details in a plan.
pub(super) trait Sender: fmt::Debug + fmt::Display + Send + Sync + 'static {
    /// The name of the operator.
    const NAME: &'static str;

    fn destinations(&self) -> usize;

    /// The blocks of a batch, each with its destination.
    fn send(
        &self,
        first: Position,
        columns: &[Column<'_>],
    ) -> unbraid_core::Result<Vec<(usize, Vec<u8>)>>;
}

/// Packs each batch from a [`Scan`](super::Scan) into at most one block for each destination, and
/// gives the block for destination k the key that a hash repartition sends to partition k.
///
/// It streams: it holds one batch and its blocks at a time.
#[derive(Debug)]
pub(super) struct SendExec<S> {
    input: Arc<dyn ExecutionPlan>,
    attributes: Arc<[Attribute]>,
    sender: Arc<S>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl<S: Sender> SendExec<S> {
    pub(super) fn new(
        input: Arc<dyn ExecutionPlan>,
        attributes: Arc<[Attribute]>,
        sender: impl Into<Arc<S>>,
    ) -> Self {
        let properties = Arc::new(PlanProperties::new(
            EquivalenceProperties::new(Arc::clone(&block::SCHEMA)),
            Partitioning::UnknownPartitioning(input.output_partitioning().partition_count()),
            input.pipeline_behavior(),
            input.boundedness(),
        ));
        let (sender, metrics) = (sender.into(), ExecutionPlanMetricsSet::new());
        Self { input, attributes, sender, properties, metrics }
    }
}

impl<S: Sender> DisplayAs for SendExec<S> {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => write!(f, "{}", self.sender),
            _ => write!(f, "{}: {}", S::NAME, self.sender),
        }
    }
}

impl<S: Sender> ExecutionPlan for SendExec<S> {
    fn name(&self) -> &str {
        S::NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    /// A repartition below would merge batches from different splits.
    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let [input] = take_function_args(S::NAME, children)?;
        Ok(Arc::new(Self::new(input, Arc::clone(&self.attributes), Arc::clone(&self.sender))))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        // The session's batch size counts blocks, and must not slice the scan's batches of events.
        let config = context.session_config().clone().with_batch_size(u32::MAX as usize);
        let input = self.input.execute(partition, task_context(config, context.runtime_env()))?;

        let routes = block::routes(self.sender.destinations())?;
        let (sender, attributes) = (Arc::clone(&self.sender), Arc::clone(&self.attributes));
        let baseline = BaselineMetrics::new(&self.metrics, partition);
        let block_bytes = MetricBuilder::new(&self.metrics).counter("block_bytes", partition);
        let blocks = input.map(move |batch| -> Result<_> {
            let _timer = baseline.elapsed_compute().timer();
            let blocks = pack(sender.as_ref(), &attributes, &batch?).map_err(external)?;
            baseline.record_output(blocks.len());
            block_bytes.add(blocks.iter().map(|(_, block)| block.len()).sum());
            let batches = blocks.into_iter().map(|(to, block)| block::batch(routes[to], block));
            Ok(futures::stream::iter(batches.collect::<Vec<_>>()))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), blocks.try_flatten())))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

fn pack(
    sender: &impl Sender,
    attributes: &[Attribute],
    batch: &RecordBatch,
) -> unbraid_core::Result<Vec<(usize, Vec<u8>)>> {
    let Some(first) = Position::of(batch) else { return Ok(Vec::new()) };
    let columns = (attributes.iter().zip(&batch.columns()[1..]))
        .map(|(attribute, array)| Column::new(attribute.id, array, &attribute.normalizer))
        .collect::<Result<Vec<_>, _>>()?;
    sender.send(first, &columns)
}
