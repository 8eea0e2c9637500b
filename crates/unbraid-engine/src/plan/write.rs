//! The operator that writes instances where they were found.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::utils::take_function_args;
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};
use futures::TryStreamExt;
use object_store::ObjectStore;
use object_store::path::Path;

use super::c2mb::{read_verdicts, write_verdicts};
use crate::result::{instance_batches, instance_file, write_instances};

/// Writes the members in each part's verdicts as one Parquet file, and passes the verdicts on
/// without them. A file is named after its part, so a task that is retried replaces its output.
///
/// It unpacks one batch of members at a time, and holds one row group.
#[derive(Debug)]
pub(crate) struct InstanceWriteExec {
    input: Arc<dyn ExecutionPlan>,
    folder: Path,
    /// The names of the attributes.
    names: Arc<[String]>,
}

impl InstanceWriteExec {
    pub(crate) fn new(input: Arc<dyn ExecutionPlan>, folder: Path, names: Arc<[String]>) -> Self {
        Self { input, folder, names }
    }
}

impl DisplayAs for InstanceWriteExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => write!(f, "folder={}", self.folder),
            _ => write!(f, "{}: folder={}", self.name(), self.folder),
        }
    }
}

impl ExecutionPlan for InstanceWriteExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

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
        let [input] = take_function_args(self.name(), children)?;
        Ok(Arc::new(Self::new(input, self.folder.clone(), Arc::clone(&self.names))))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let store = context.runtime_env().object_store(ObjectStoreUrl::local_filesystem())?;
        let (folder, names) = (self.folder.clone(), Arc::clone(&self.names));
        let written = self.input.execute(partition, context)?.and_then(move |batch| {
            write_part(Arc::clone(&store), folder.clone(), Arc::clone(&names), batch)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), written)))
    }
}

/// `batch` is one row, since a partition has one part.
async fn write_part(
    store: Arc<dyn ObjectStore>,
    folder: Path,
    names: Arc<[String]>,
    batch: RecordBatch,
) -> Result<RecordBatch> {
    let mut verdicts = read_verdicts(&batch)?;
    if let Some(part) = verdicts.iter().find(|it| it.members.is_some()).map(|it| it.part) {
        let rules = verdicts
            .iter_mut()
            .filter_map(|it| Some((it.rule.display(&names), it.members.take()?)));
        let rules: Vec<_> = rules.collect();
        write_instances(store, instance_file(&folder, part), instance_batches(rules)).await?;
    }
    let columns = vec![Arc::clone(batch.column(0)), Arc::new(write_verdicts(verdicts)?)];
    Ok(RecordBatch::try_new(batch.schema(), columns)?)
}
