//! Opens files as a log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use unbraid_formats::{ReadOptions, is_stream};

use crate::infer::tables::{are_related_sheets, has_activity};
use crate::{Log, Result, WorkDir};

impl Log {
    /// Opens files in any format. Each input is a file, a folder or a glob pattern, local or on S3, a URL of
    /// PostgreSQL, or `-` for standard input. The columns of several files are matched by name.
    ///
    /// Of plain Parquet and delimited text only a sample is read now, and a file that changes
    /// afterwards fails the run that reads it. A text log is read as far as it goes now. Anything else is staged in the default [`WorkDir`].
    pub async fn open(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        Self::open_in(inputs, options, &WorkDir::default()).await
    }

    /// Like [`Self::open`], but stages in `work`. For a cluster, its executors must see that.
    pub async fn open_in(
        inputs: &[impl AsRef<Path>],
        options: &ReadOptions,
        work: &WorkDir,
    ) -> Result<Self> {
        Self::open_each(inputs, options, &HashMap::new(), work).await
    }

    /// The same, where some of the files that the inputs stand for have options of their `own`.
    #[doc(hidden)]
    pub async fn open_each(
        inputs: &[impl AsRef<Path>],
        options: &ReadOptions,
        own: &HashMap<PathBuf, ReadOptions>,
        work: &WorkDir,
    ) -> Result<Self> {
        let log = Self::of_inputs(inputs, options, own, work).await?;
        // The fullest sheet of a workbook may be only one of its tables.
        let has_other_sheets =
            log.files.files.iter().any(|(file, _)| file.options().has_other_sheets);
        let is_open =
            options.tables.is_none() && !log.files.inputs.iter().any(|input| is_stream(input));
        if !has_other_sheets || !is_open || has_activity(&log) {
            return Ok(log);
        }
        let mut options = options.clone();
        options.tables = Some(true);
        match Self::of_inputs(inputs, &options, own, work).await {
            Ok(whole) if are_related_sheets(&whole).await => Ok(whole),
            _ => Ok(log),
        }
    }
}
