use std::collections::HashMap;
use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use unbraid_formats::Split;

use super::{Files, SourceFile};

/// Delimited text is read in pieces of about this size. A few of them fit the last-level cache.
const SPLIT_BYTES: u64 = 4 << 20;
/// Splits grow so that a plan lists no more than about this many.
const MAX_SPLITS: u64 = 1 << 14;

/// Consecutive events of a log. A log's splits, in order, hold all its events in order.
#[derive(Clone, Debug)]
pub struct LogSplit {
    /// The file that has them.
    pub file: Arc<SourceFile>,
    /// Their part of that file.
    pub range: Split,
}

/// Splits as they travel, with each of their files and their grammar once.
#[derive(Clone, Debug)]
pub struct Splits(pub Vec<LogSplit>);

impl Serialize for Splits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut files, mut position_of) = (Vec::<&SourceFile>::new(), HashMap::new());
        let mut ranges = Vec::new();
        for LogSplit { file, range } in &self.0 {
            let position = *position_of.entry(Arc::as_ptr(file)).or_insert(files.len());
            files.extend((position == files.len()).then_some(&**file));
            ranges.push((position, range));
        }
        let extractor = files.iter().find_map(|file| file.options().grammars.entries.as_ref());
        (&files, ranges, extractor).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Splits {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (files, ranges, extractor): (Vec<SourceFile>, Vec<(usize, Split)>, Option<_>) =
            Deserialize::deserialize(deserializer)?;
        let files: Vec<_> =
            files.into_iter().map(|file| Arc::new(file.with_grammar(extractor.clone()))).collect();
        let split = |(file, range): (usize, _)| {
            Some(LogSplit { file: Arc::clone(files.get(file)?), range })
        };
        let splits = ranges.into_iter().map(split).collect::<Option<_>>();
        splits.map(Self).ok_or_else(|| D::Error::custom("a split has no file"))
    }
}

/// How finely the files of a log are divided.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SplitSize {
    /// The usual size of a split.
    pub bytes: u64,
    /// The splits that each file should give for every partition to have work.
    pub per_file: usize,
}

impl SplitSize {
    /// For so many partitions, and splits of about `bytes` unless that would make too many.
    pub fn new(files: &Files, partitions: usize, bytes: Option<u64>) -> Self {
        let total: u64 = files.files.iter().map(|(source, _)| source.size()).sum();
        let bytes = bytes.unwrap_or(SPLIT_BYTES).max(total / MAX_SPLITS);
        Self { bytes, per_file: partitions.div_ceil(files.files.len().max(1)) }
    }

    /// Splits made without reading anything, which may cut a quoted cell in two.
    pub fn guess(self, files: &Files) -> Vec<LogSplit> {
        let mut splits = Vec::new();
        for (source, file) in &files.files {
            let ranges = file.splits(self.bytes, self.per_file).into_iter();
            splits.extend(ranges.map(|range| LogSplit { file: Arc::clone(source), range }));
        }
        splits
    }
}
