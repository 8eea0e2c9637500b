//! What the other files of a run show about the times of one.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use unbraid_formats::time::TimeFormat;

use super::TimeTexts;
use crate::Log;
use crate::log::Sample;

/// Files that are read one by one. They are sampled only if asked, and once for each column.
#[derive(Default)]
pub struct Peers {
    files: Vec<Log>,
    seen: HashMap<String, Vec<ColumnEvidence>>,
    examples: HashMap<&'static str, String>,
    /// For each column of times with no year, the slot from which they pass New Year, and the start of their era.
    pub(super) starts: HashMap<String, (u16, Option<i64>)>,
}

/// What a column of one file shows.
struct ColumnEvidence {
    file: String,
    separator: Option<char>,
    /// If it reads in one way only.
    format: Option<TimeFormat>,
    /// Whether it has numbers that can be HMMSS.
    has_five_digits: bool,
}

impl ColumnEvidence {
    fn is_beside(&self, file: &Log) -> bool {
        Path::new(&self.file).parent() == Path::new(file.source_name()).parent()
    }
}

impl Peers {
    /// Each of `files` is a log of one file.
    pub fn new(files: impl IntoIterator<Item = Log>) -> Self {
        Self { files: files.into_iter().collect(), ..Self::default() }
    }

    /// Whether the run has more than one file.
    pub fn are_several(&self) -> bool {
        self.files.len() > 1
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Log> {
        self.files.iter()
    }

    /// Whether any file has this column.
    pub fn have(&self, column: &str) -> bool {
        self.files.iter().any(|file| file.has_own(column))
    }

    /// The first that was offered for this meaning, so that notes on many files are the same.
    pub(super) fn example_of(&mut self, meaning: &'static str, example: &str) -> &str {
        self.examples.entry(meaning).or_insert_with(|| format!("{example:.60}"))
    }

    /// The formats that the times of any are plainly in.
    pub(super) async fn formats(
        &mut self,
        column: &str,
    ) -> impl Iterator<Item = &TimeFormat> + use<'_> {
        self.seen(column).await.iter().flat_map(|file| &file.format)
    }

    /// Whether files in the folder of `file` write HHMMSS with no zeros in front, so that 1230 is just past midnight.
    pub(super) async fn drop_zeros(&mut self, file: &Log, column: &str) -> bool {
        self.seen(column).await.iter().any(|other| other.has_five_digits && other.is_beside(file))
    }

    /// Which of the formats that read `texts` is meant, if the files with such dates agree: those in the
    /// folder of `file` or, with none there, all.
    pub async fn order(
        &mut self,
        file: &Log,
        column: &str,
        texts: &TimeTexts<'_>,
    ) -> Option<TimeFormat> {
        let open = self
            .are_several()
            .then(|| texts.plain_formats())
            .filter(|formats| formats.len() > 1)?;
        let separator = texts.separator();
        let is_alike = |other: &&ColumnEvidence| {
            other.separator == separator
                && other.format.as_ref().is_some_and(|format| open.contains(format))
        };
        let alike = self.seen(column).await.iter().filter(is_alike);
        let (near, far): (Vec<_>, Vec<_>) = alike.partition(|other| other.is_beside(file));
        let witnesses = if near.is_empty() { far } else { near };
        witnesses.iter().flat_map(|witness| &witness.format).all_equal_value().ok().cloned()
    }

    async fn seen(&mut self, column: &str) -> &[ColumnEvidence] {
        if !self.seen.contains_key(column) {
            let mut seen = Vec::new();
            for log in self.files.iter().filter(|file| file.has_own(column)) {
                let Ok(at) = log.position(column) else { continue };
                let sample = Sample::with_values(log, &[at]).await;
                let values = sample.values(at);
                let has_five_digits =
                    values.iter().any(|value| value.len() == 5 && value.parse::<u32>().is_ok());
                let texts = TimeTexts::from(values);
                seen.push(ColumnEvidence {
                    file: log.source_name().to_owned(),
                    separator: texts.separator(),
                    format: texts.plain_formats().iter().exactly_one().ok().cloned(),
                    has_five_digits,
                });
            }
            self.seen.insert(column.to_owned(), seen);
        }
        &self.seen[column]
    }
}
