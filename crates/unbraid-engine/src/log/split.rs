use std::sync::Arc;

use unbraid_formats::Split;

use super::{Files, SourceFile};

/// Delimited text is read in pieces of about this size. A few of them fit the last-level cache.
const SPLIT_BYTES: u64 = 4 << 20;
/// Splits grow so that a plan lists no more than about this many.
const MAX_SPLITS: u64 = 1 << 14;

/// Consecutive events of a log. A log's splits, in order, hold all its events in order.
#[derive(Clone, Debug)]
pub(crate) struct LogSplit {
    pub(crate) file: Arc<SourceFile>,
    pub(crate) range: Split,
}

/// How finely the files of a log are divided.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct SplitSize {
    pub(crate) bytes: u64,
    /// The splits that each file should give for every partition to have work.
    pub(crate) per_file: usize,
}

impl SplitSize {
    pub(crate) fn new(files: &Files, partitions: usize, bytes: Option<u64>) -> Self {
        let total: u64 = files.files.iter().map(|(source, _)| source.size()).sum();
        let bytes = bytes.unwrap_or(SPLIT_BYTES).max(total / MAX_SPLITS);
        Self { bytes, per_file: partitions.div_ceil(files.files.len().max(1)) }
    }

    /// Splits made without reading anything, which may cut a quoted cell in two.
    pub(crate) fn guess(self, files: &Files) -> Vec<LogSplit> {
        let mut splits = Vec::new();
        for (source, file) in &files.files {
            let ranges = file.splits(self.bytes, self.per_file).into_iter();
            splits.extend(ranges.map(|range| LogSplit { file: Arc::clone(source), range }));
        }
        splits
    }
}
