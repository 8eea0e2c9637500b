use unbraid_formats::Split;

use super::Files;
use crate::Result;

/// Delimited text is read in pieces of about this size. A few of them fit the last-level cache.
const SPLIT_BYTES: u64 = 4 << 20;
/// Splits grow so that a plan lists no more than about this many.
const MAX_SPLITS: u64 = 1 << 14;

/// Consecutive events of a log. A log's splits, in order, hold all its events in order.
#[derive(Clone, Debug)]
pub(crate) struct LogSplit {
    pub(crate) file: usize,
    pub(crate) range: Split,
}

/// Divides a log into splits.
pub(crate) struct Splitter<'a> {
    files: &'a Files,
    bytes: u64,
    /// The splits that each file should give for every partition to have work.
    per_file: usize,
}

impl<'a> Splitter<'a> {
    pub(crate) fn new(files: &'a Files, partitions: usize, bytes: Option<u64>) -> Self {
        let total: u64 = files.files.iter().map(|it| it.file.meta().size).sum();
        let bytes = bytes.unwrap_or(SPLIT_BYTES).max(total / MAX_SPLITS);
        Self { files, bytes, per_file: partitions.div_ceil(files.files.len().max(1)) }
    }

    /// Splits made without reading anything, which may cut a quoted cell in two.
    pub(crate) fn guess(&self) -> Vec<LogSplit> {
        let ranges = self.files.files.iter().map(|it| it.file.splits(self.bytes, self.per_file));
        numbered(ranges)
    }

    /// Splits that are sure to parse, or the first flaw in the log.
    pub(crate) async fn survey(&self) -> Result<Vec<LogSplit>> {
        let mut ranges = Vec::new();
        for mapped in &self.files.files {
            ranges.push(mapped.file.survey(self.bytes, self.per_file).await?);
        }
        Ok(numbered(ranges))
    }
}

fn numbered(ranges: impl IntoIterator<Item = Vec<Split>>) -> Vec<LogSplit> {
    let of_file =
        |(file, ranges): (_, Vec<_>)| ranges.into_iter().map(move |range| LogSplit { file, range });
    ranges.into_iter().enumerate().flat_map(of_file).collect()
}
