//! How a log is read and shaped, as plain data.

mod file;
mod fit;
mod kept;
mod shape;
mod write;

use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use unbraid_common::spelling::Spelling;
use unbraid_formats::TextFormat;
use unbraid_formats::time::Zone;

use crate::{
    LabelOptions, Log, ReadOptions, RecipeTime, Result, Settled, Table, TimeColumns, WorkDir,
};

/// How a log is read and shaped, and what its cases are. What it leaves open is guessed.
///
/// It is stored as TOML: see [`Self::from_toml`] and [`Self::to_toml`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recipe {
    /// How files are read.
    pub read: ReadOptions,
    /// The name and the SQL of each derived column, in the order in which they are computed.
    pub derive: Vec<(String, String)>,
    /// SQL conditions. Only the events that meet them all are kept.
    pub filters: Vec<String>,
    /// The only columns to correlate, if there are any. Each is a name, a pattern, or several with commas between.
    pub columns: Vec<String>,
    /// The columns not to correlate, written in the same way.
    pub ignore: Vec<String>,
    /// Texts that stand for no value, each as `TEXT` or `COL=TEXT`.
    pub nulls: Vec<String>,
    /// Whether only those texts do, and no other value is taken for a placeholder.
    pub keep_placeholders: bool,
    /// The columns whose ids are respelled before they are compared. An empty list says that none is.
    pub respell: Option<Vec<(String, Spelling)>>,
    /// The first of these columns that an event has is its activity. An empty list says that there is none.
    pub activity: Option<Vec<String>>,
    /// The same for the time.
    pub time: Option<Vec<RecipeTime>>,
    /// The zone of times that give none, in place of UTC.
    pub timezone: Option<Zone>,
    /// The column that orders events with no time or the same time.
    pub order: Option<String>,
    /// What makes events one case.
    pub rule: Option<String>,
    /// The longest pause within a case of that rule.
    pub max_gap: Option<Duration>,
    /// If the files are related tables: their keys, and which of their times are events.
    pub tables: Vec<Table>,
    /// The columns of each kind of file that it was made for.
    pub sources: Vec<Vec<String>>,
}

impl Recipe {
    /// Opens files as [`Log::open`] does, and [shapes](Self::shape) them.
    pub async fn open(&self, inputs: &[impl AsRef<Path>]) -> Result<Log> {
        self.shape(Log::open_in(inputs, &self.read, &WorkDir::default()).await?).await
    }

    /// The default options, with its time, activity and order.
    pub fn options(&self) -> LabelOptions {
        self.complete(LabelOptions::default())
    }

    /// Puts what it says of the time, the activity and the order in place of what `options` say.
    pub fn complete(&self, mut options: LabelOptions) -> LabelOptions {
        if let Some(times) = &self.time {
            options.time = if times.is_empty() { TimeColumns::None } else { TimeColumns::Guess };
            options.time_format = None;
        }
        options.activity = options.activity.filter(|_| self.activity.is_none());
        options.timezone = self.timezone.clone().or(options.timezone);
        options.max_gap = self.max_gap.or(options.max_gap);
        options.keep_placeholders |= self.keep_placeholders;
        options.order = self.order.clone().or(options.order);
        let times = self.time.clone().filter(|times| !times.is_empty());
        LabelOptions { settled: Settled { times, activities: self.activity.clone() }, ..options }
    }

    /// Takes out its rule, with the gap that belongs to that.
    pub fn drop_rule(&mut self) {
        (self.rule, self.max_gap) = (None, None);
    }

    /// Without the rule, the time, the activity and the order, for work that looks only at values.
    pub fn for_values(self) -> Self {
        Self { rule: None, max_gap: None, time: None, activity: None, order: None, ..self }
    }

    /// Whether it derives columns or leaves out events. That needs a log, and cannot be done to a message.
    pub fn has_sql(&self) -> bool {
        !self.derive.is_empty() || !self.filters.is_empty()
    }

    /// Adds what was found out about `log`, which it has shaped.
    #[doc(hidden)]
    pub fn record(&mut self, log: &Log, settled: Settled) {
        let given = std::mem::replace(&mut self.time, settled.times).unwrap_or_default();
        for time in self.time.iter_mut().flatten() {
            time.start = given
                .iter()
                .find(|given| given.column == time.column)
                .and_then(|given| given.start);
        }
        self.activity = settled.activities;
        let (read, files) = (&mut self.read, &log.files.files);
        read.grammars = log.grammars();
        if files.iter().all(|(_, file)| file.lines().is_some()) {
            read.format = Some(TextFormat::Text);
        }
        // A separator would make tables of the text logs beside them.
        let tables = || files.iter().take(if log.has_text() { 0 } else { usize::MAX });
        let layouts = || tables().filter_map(|(source, file)| Some((source, file.layout()?)));
        // A worksheet is staged with a separator of ours.
        let sniffed = layouts().filter(|(source, _)| source.options().separator.is_none());
        let separator = sniffed.map(|(_, layout)| layout.separator).all_equal_value();
        read.separator = read.separator.or(separator.ok());
        let skip_lines = layouts().map(|(_, layout)| layout.skip_lines).all_equal_value();
        // Left open, the first line is still the header, unless a rotation has taken that away.
        let header_line = layouts().map(|(_, layout)| layout.header_line).all_equal_value();
        if let (Ok(header_line), Ok(skip_lines)) = (header_line, skip_lines) {
            read.header_line = read.header_line.or((header_line != 1).then_some(header_line));
            read.skip_lines = read.skip_lines.or(skip_lines);
        }
        let sheet = files.iter().map(|(source, _)| &source.options().sheet).all_equal_value();
        read.sheet = read.sheet.take().or(sheet.ok().cloned().flatten());
        self.sources = self.kinds_of_files(log);
    }

    /// The same for related tables, which say themselves which columns they need.
    #[doc(hidden)]
    pub fn record_tables(&mut self, log: &Log, tables: Vec<Table>) {
        (self.read.tables, self.read.grammars, self.tables) = (Some(true), log.grammars(), tables);
    }
}
