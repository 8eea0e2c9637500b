//! The log of a Delta Lake table: which of its files count, and which rows of those.
//!
//! It reads no data file. This crate is internal, and all its calls block.

mod commits;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Schema;
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::snapshot::SnapshotRef;
use delta_kernel::table_features::ColumnMappingMode;
use delta_kernel::{Engine, KernelError, Snapshot};
use delta_kernel_default_engine::DefaultEngineBuilder;
use object_store::ObjectStore;
use url::Url;

pub use self::commits::Appended;

/// The result of reading a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Its log is damaged, or it needs a feature that is not supported.
    #[error("{0}")]
    Log(String),
    /// This version has replaced rows that were there before the first version that was asked for.
    #[error("version {0} has changed earlier rows")]
    Changed(u64),
}

/// Under `RUST_BACKTRACE`, the message of the kernel ends with one.
impl From<KernelError> for Error {
    fn from(error: KernelError) -> Self {
        match error {
            KernelError::Backtraced { source, .. } => (*source).into(),
            error => Self::Log(error.to_string()),
        }
    }
}

/// One version of a table.
pub struct Table {
    engine: Arc<dyn Engine>,
    snapshot: SnapshotRef,
}

/// A Parquet file of a table.
#[derive(Debug)]
pub struct DataFile {
    /// Where it is.
    pub url: Url,
    /// Each column that the table is partitioned by, with the value that all its rows have there.
    pub partition: Vec<(String, Option<String>)>,
    /// Its rows that have been deleted, ascending.
    pub deleted: Vec<u64>,
}

impl Table {
    /// Opens a `version`, or else the latest. `root` is the URL of its folder in the `store`.
    pub fn open(store: Arc<dyn ObjectStore>, root: &Url, version: Option<u64>) -> Result<Self> {
        let engine: Arc<dyn Engine> = Arc::new(DefaultEngineBuilder::new(store).build());
        let mut builder = Snapshot::builder_for(root);
        if let Some(version) = version {
            builder = builder.at_version(version);
        }
        Ok(Self { snapshot: builder.build(engine.as_ref())?, engine })
    }

    /// It stays the same through all versions, and differs in a table that is made anew.
    pub fn id(&self) -> &str {
        self.snapshot.table_configuration().metadata().id()
    }

    /// The number of this version.
    pub fn version(&self) -> u64 {
        self.snapshot.version()
    }

    /// Its columns by the names that users see, and by those that files have. The second have field ids if those decide.
    pub fn schemas(&self) -> Result<[Schema; 2]> {
        let stored = self.snapshot.schema().make_physical(self.mapping())?;
        let [shown, stored] = [&*self.snapshot.schema(), &stored].map(TryIntoArrow::try_into_arrow);
        Ok([shown.map_err(KernelError::from)?, stored.map_err(KernelError::from)?])
    }

    /// Whether a column is found in a file by its field id, and not by its name.
    pub fn maps_by_id(&self) -> bool {
        self.mapping() == ColumnMappingMode::Id
    }

    fn mapping(&self) -> ColumnMappingMode {
        self.snapshot.table_configuration().column_mapping_mode()
    }

    /// All its files, oldest first.
    pub fn files(&self) -> Result<Vec<DataFile>> {
        let (scan, mut all) = (Arc::clone(&self.snapshot).scan_builder().build()?, Vec::new());
        for some in scan.scan_metadata(self.engine.as_ref())? {
            all = some?.visit_scan_files(all, Vec::push)?;
        }
        all.sort_by(|a, b| (a.modification_time, &a.path).cmp(&(b.modification_time, &b.path)));
        let file = |ScanFile { path, dv_info, partition_values, .. }: ScanFile| {
            let deleted =
                dv_info.get_row_indexes(self.engine.as_ref(), self.snapshot.table_root())?;
            self.file(&path, &partition_values, deleted.unwrap_or_default())
        };
        all.into_iter().map(file).collect()
    }

    fn file(
        &self,
        path: &str,
        values: &HashMap<String, String>,
        deleted: Vec<u64>,
    ) -> Result<DataFile> {
        let (root, schema) = (self.snapshot.table_root(), self.snapshot.schema());
        let url = root.join(path).map_err(KernelError::from)?;
        let value = |name: &String| {
            let value = values.get(schema.field(name)?.physical_name(self.mapping()));
            value.filter(|text| !text.is_empty()).cloned()
        };
        let columns = self.snapshot.table_configuration().logical_partition_columns();
        let partition = columns.iter().map(|name| (name.clone(), value(name))).collect();
        Ok(DataFile { url, partition, deleted })
    }
}
