use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionConfig;
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use datafusion_proto::physical_plan::DefaultPhysicalExtensionCodec;
use tempfile::TempDir;
use unbraid_engine::remote::{PlanCodec, recover_fault};
use unbraid_engine::{EmbeddedRunner, Log, ReadOptions, RuleFinder, Runner, Threshold};

pub(crate) fn non_zero(number: usize) -> NonZeroUsize {
    NonZeroUsize::new(number).unwrap()
}

pub(crate) fn finder(alpha: f64, beta: f64) -> RuleFinder {
    RuleFinder::new()
        .with_alpha(Threshold::new(alpha).unwrap())
        .with_beta(Threshold::new(beta).unwrap())
}

pub(crate) async fn open(paths: &[impl AsRef<Path>]) -> Log {
    Log::open(paths, &ReadOptions::default()).await.unwrap()
}

pub(crate) fn write_text(folder: &TempDir, name: &str, text: &str) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    path
}

pub(crate) fn write_parquet(
    folder: &TempDir,
    name: &str,
    batch: &RecordBatch,
    group_rows: usize,
) -> PathBuf {
    let path = folder.path().join(name);
    let properties =
        WriterProperties::builder().set_max_row_group_row_count(Some(group_rows)).build();
    let mut writer =
        ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), Some(properties))
            .unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
    path
}

/// The instances of each rule. Checks that no row repeats, and that an instance is named after
/// its first event.
pub(crate) fn instances(batches: &[RecordBatch]) -> BTreeMap<String, BTreeSet<BTreeSet<usize>>> {
    let mut members = BTreeMap::<(String, usize), BTreeSet<usize>>::new();
    for batch in batches {
        for row in 0..batch.num_rows() {
            let number = |name| batch[name].as_primitive::<Int64Type>().value(row) as usize;
            let rule = batch["rule"].as_string::<i32>().value(row).to_owned();
            assert!(members.entry((rule, number("instance"))).or_default().insert(number("event")));
        }
    }
    let mut instances = BTreeMap::<_, BTreeSet<_>>::new();
    for ((rule, instance), events) in members {
        assert_eq!(events.first(), Some(&instance));
        instances.entry(rule).or_default().insert(events);
    }
    instances
}

/// Executes what is left of a plan after a trip through bytes, and passes errors on as their
/// `Debug` text, as a cluster does.
#[derive(Debug)]
pub(crate) struct Serialising;

#[async_trait::async_trait]
impl Runner for Serialising {
    async fn run(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: SessionConfig,
    ) -> Result<Vec<RecordBatch>> {
        let codec = PlanCodec::new(Arc::new(DefaultPhysicalExtensionCodec {}));
        let bytes = physical_plan_to_bytes_with_extension_codec(plan, &codec)?;
        let plan =
            physical_plan_from_bytes_with_extension_codec(&bytes, &TaskContext::default(), &codec)?;
        let outcome = EmbeddedRunner::default().run(plan, config).await;
        outcome.map_err(|error| recover_fault(&format!("{:?}", format!("{error:?}"))).unwrap())
    }
}
