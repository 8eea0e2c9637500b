//! What the other files of a run show about the times of one.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use unbraid_formats::time::TimeFormat;

use super::formats::{plain_formats, separator};
use crate::Log;
use crate::log::Sample;

/// Files that are read one by one. They are sampled only if asked, and once for each column.
#[derive(Default)]
pub(crate) struct Peers {
    files: Vec<Log>,
    /// How many more there are, which cannot be asked.
    others: usize,
    settled: HashMap<String, Vec<Settled>>,
    examples: Vec<(TimeFormat, String)>,
}

/// A file whose times read in one way only.
struct Settled {
    file: String,
    separator: Option<char>,
    format: TimeFormat,
}

impl Peers {
    pub(crate) fn new(files: impl IntoIterator<Item = Log>, others: usize) -> Self {
        Self { files: files.into_iter().collect(), others, ..Self::default() }
    }

    pub(crate) fn are_several(&self) -> bool {
        self.files.len() + self.others > 1
    }

    pub(crate) fn may_have(&self, column: &str) -> bool {
        self.others > 0 || self.files.iter().any(|it| it.has_own(column))
    }

    /// The first that was offered for this format, so that notes on many files are the same.
    pub(super) fn example_of(&mut self, format: &TimeFormat, example: String) -> &str {
        let known = self.examples.iter().position(|it| it.0 == *format);
        let at = known.unwrap_or(self.examples.len());
        self.examples.extend(known.is_none().then(|| (format.clone(), example)));
        &self.examples[at].1
    }

    /// Whether the times of any are plainly in this format.
    pub(super) async fn show(&mut self, column: &str, format: &TimeFormat) -> bool {
        self.settled(column).await.iter().any(|it| it.format == *format)
    }

    /// Which of the formats that read `values` is meant, if the files with such dates agree: those in the
    /// folder of `file` or, with none there, all.
    pub(crate) async fn order(
        &mut self,
        file: &Log,
        column: &str,
        values: &[&str],
    ) -> Option<TimeFormat> {
        let open = self.are_several().then(|| plain_formats(values)).filter(|it| it.len() > 1)?;
        let is_alike =
            |it: &&Settled| it.separator == separator(values) && open.contains(&it.format);
        let folder = Path::new(file.source_name()).parent();
        let (near, far): (Vec<_>, Vec<_>) = (self.settled(column).await.iter())
            .filter(is_alike)
            .partition(|it| Path::new(&it.file).parent() == folder);
        let witnesses = if near.is_empty() { far } else { near };
        witnesses.iter().map(|it| &it.format).all_equal_value().ok().cloned()
    }

    async fn settled(&mut self, column: &str) -> &[Settled] {
        if !self.settled.contains_key(column) {
            let mut settled = Vec::new();
            for log in self.files.iter().filter(|it| it.has_own(column)) {
                let Ok(at) = log.position(column) else { continue };
                let sample = Sample::with_values(log, &[at]).await;
                let values = sample.values(at);
                if let Ok([format]) = <[_; 1]>::try_from(plain_formats(&values)) {
                    let file = log.source_name().to_owned();
                    settled.push(Settled { file, separator: separator(&values), format });
                }
            }
            self.settled.insert(column.to_owned(), settled);
        }
        &self.settled[column]
    }
}
