//! Reads a log's splits as text columns.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array, new_null_array};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt64Type};
use datafusion::common::internal_datafusion_err;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{
    FileGroup, FileOpenFuture, FileOpener, FileScanConfig, FileScanConfigBuilder, FileSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan, PhysicalExpr};
use futures::{FutureExt, StreamExt};
use object_store::ObjectStore;
use unbraid_core::{AttributeId, Normalizer};
use unbraid_formats::TextBatch;
use unbraid_formats::text::{into_lists, text_type};

use crate::error::external;
use crate::log::{Files, LogSplit};

/// A batch has at most this many events,
const BATCH_ROWS: usize = 1 << 17;
/// and at most this many cells.
const BATCH_CELLS: usize = 1 << 23;

/// A column of the log that a job reads.
#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub(crate) id: AttributeId,
    /// Its position among all the log's columns.
    pub(crate) column: usize,
    pub(crate) normalizer: Normalizer,
}

/// What a job reads.
///
/// The first column of a batch is each event's [`Position`], and the rest are the attributes. A
/// batch holds consecutive events of one split. Batches come in no particular order.
#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub(crate) files: Arc<Files>,
    pub(crate) splits: Vec<LogSplit>,
    pub(crate) attributes: Arc<[Attribute]>,
    pub(crate) partitions: usize,
    pub(crate) batch_rows: Option<usize>,
}

/// Where an event is. Its number is known only once the splits before it have been counted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub(super) split: u32,
    pub(super) row: u32,
}

impl Position {
    /// The position of the first event of a batch from the scan.
    pub(super) fn of(batch: &RecordBatch) -> Option<Self> {
        let packed = *batch.column(0).as_primitive::<UInt64Type>().values().first()?;
        Some(Self { split: (packed >> 32) as u32, row: packed as u32 })
    }

    fn column(self, rows: usize) -> ArrayRef {
        let first = u64::from(self.split) << 32 | u64::from(self.row);
        Arc::new(UInt64Array::from_iter_values(first..first + rows as u64))
    }
}

impl Scan {
    /// A stock file scan, which a cluster knows how to divide among tasks, over our own source.
    pub(super) fn plan(&self) -> Arc<dyn ExecutionPlan> {
        let mut fields = vec![Field::new("position", DataType::UInt64, false)];
        let mut places = vec![None; self.files.columns.len()];
        for (place, attribute) in self.attributes.iter().enumerate() {
            let column = &self.files.columns[attribute.column];
            fields.push(Field::new(&column.name, text_type(column.is_list), true));
            places[attribute.column] = Some(place);
        }
        let batch_rows = self.batch_rows.unwrap_or(BATCH_ROWS.min(BATCH_CELLS / fields.len()));
        let source = LogSource {
            files: Arc::clone(&self.files),
            schema: Arc::new(Schema::new(fields)).into(),
            places: places.into(),
            batch_rows,
            metrics: ExecutionPlanMetricsSet::new(),
        };

        let mut groups = vec![FileGroup::default(); self.partitions.min(self.splits.len()).max(1)];
        for (index, split) in self.splits.iter().enumerate() {
            let meta = self.files.files[split.file].file.meta().clone();
            let file = PartitionedFile::new_from_meta(meta)
                .with_range(split.range.start as i64, split.range.end as i64)
                .with_extension((index as u32, split.clone()));
            let group = index % groups.len();
            groups[group].push(file);
        }
        let config =
            FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
                .with_file_groups(groups)
                .with_batch_size(Some(batch_rows));
        DataSourceExec::from_data_source(config.build())
    }
}

#[derive(Clone, Debug)]
struct LogSource {
    files: Arc<Files>,
    schema: TableSchema,
    /// For each column of the log, its place among the attributes that are read.
    places: Arc<[Option<usize>]>,
    batch_rows: usize,
    metrics: ExecutionPlanMetricsSet,
}

impl FileSource for LogSource {
    /// Each file reads from the store that it was opened in, which for a staged one is memory.
    fn create_file_opener(
        &self,
        _: Arc<dyn ObjectStore>,
        _: &FileScanConfig,
        _: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        Ok(Arc::new(self.clone()))
    }

    fn table_schema(&self) -> &TableSchema {
        &self.schema
    }

    fn with_batch_size(&self, batch_rows: usize) -> Arc<dyn FileSource> {
        Arc::new(Self { batch_rows, ..self.clone() })
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn file_type(&self) -> &str {
        "event_log"
    }

    fn fmt_extra(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => writeln!(f, "batch_rows={}", self.batch_rows),
            _ => write!(f, ", batch_rows={}", self.batch_rows),
        }
    }

    /// Event numbers rest on both jobs reading the same splits.
    fn supports_repartitioning(&self) -> bool {
        false
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}

impl FileOpener for LogSource {
    fn open(&self, file: PartitionedFile) -> Result<FileOpenFuture> {
        let (index, split) = (file.extension::<(u32, LogSplit)>().cloned())
            .ok_or_else(|| internal_datafusion_err!("{} is not a split of a log", file.path()))?;
        let source = self.clone();
        let opening = async move {
            let mapped = &source.files.files[split.file];
            let (columns, places): (Vec<_>, Vec<_>) = (mapped.positions.iter().enumerate())
                .filter_map(|(column, &position)| Some((column, source.places[position]?)))
                .unzip();
            let batches = mapped.file.read(split.range, &columns, source.batch_rows).await;

            let mut next = Position { split: index, row: 0 };
            let batches = batches.map_err(external)?.map(move |batch| {
                let (batch, first) = (batch.map_err(external)?, next);
                next.row += batch.rows as u32;
                widen(source.schema.table_schema(), first, batch, &places)
            });
            Ok(futures::stream::iter(batches).boxed())
        };
        Ok(opening.boxed())
    }
}

/// Puts a file's columns in their `places`, and fills those that the file lacks with nulls.
fn widen(
    schema: &SchemaRef,
    first: Position,
    batch: TextBatch,
    places: &[usize],
) -> Result<RecordBatch> {
    let fields = &schema.fields()[1..];
    let mut read = vec![None; fields.len()];
    places.iter().zip(batch.columns).for_each(|(&place, column)| read[place] = Some(column));

    let mut nulls = None;
    let attributes = fields.iter().zip(read).map(|(field, column)| {
        let column = column.unwrap_or_else(|| {
            Arc::clone(nulls.get_or_insert_with(|| new_null_array(&text_type(false), batch.rows)))
        });
        if column.data_type() == field.data_type() { column } else { into_lists(column) }
    });
    let columns = std::iter::once(first.column(batch.rows)).chain(attributes).collect();
    Ok(RecordBatch::try_new(Arc::clone(schema), columns)?)
}
