//! What a user can say about cases, beyond their rule.

use std::time::Duration;

use itertools::Itertools;
use unbraid_common::TimeAttribute;
use unbraid_formats::time::{TimeFormat, Zone};

/// How cases are made and written, beyond their rule.
///
/// The time and the activity are needed only for XES, for [`pm4py`](Self::pm4py), and the time for
/// [`max_gap`](Self::max_gap). Where one is needed and not named, it is guessed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelOptions {
    /// Splits a case wherever more than this passes between two of its events.
    pub max_gap: Option<Duration>,
    /// Where the time is.
    pub time: TimeColumns,
    /// How it is written.
    pub time_format: Option<TimeFormat>,
    /// The zone of times that give none, in place of UTC.
    pub timezone: Option<Zone>,
    /// The column that orders the events of a log with no times, or breaks their ties. In a file that has the
    /// newest first, `rows` keeps the order of rows with one time, and `reversed-ties` reverses it.
    pub order: Option<String>,
    /// The column of the activity.
    pub activity: Option<String>,
    /// Takes no value for a placeholder. By default, one such as `NULL` links no events.
    pub keep_placeholders: bool,
    /// Takes ids that files spell differently for one id if the names of their columns say so, whatever their events show.
    pub join_spellings: bool,
    /// What a case is called.
    pub case_id: CaseId,
    /// Writes a folder for each value of these columns of the output, as Spark does. The output must be a folder.
    pub partition_by: Vec<String>,
    /// Writes `case:concept:name`, `concept:name` and `time:timestamp` in place of `case_id`.
    pub pm4py: bool,
    /// Leaves out the events that have no case.
    pub drop_uncorrelated: bool,
    /// Puts an apostrophe before a cell of delimited text that would start a formula. It is on by default.
    pub spreadsheet_safe: bool,
    /// Whether the events of related tables are written for an index, which has columns of its own.
    #[doc(hidden)]
    pub for_index: bool,
    /// Whether the output is one of many that a state links, and so needs the columns that any of those may have.
    #[doc(hidden)]
    pub for_state: bool,
    /// Whether the output has none of the log's columns, and only the case or, for mining, the activity.
    #[doc(hidden)]
    pub without_cells: bool,
    /// What a recipe says, where [`time`](Self::time) and [`activity`](Self::activity) leave a guess.
    #[doc(hidden)]
    pub settled: Settled,
}

impl Default for LabelOptions {
    fn default() -> Self {
        Self {
            max_gap: None,
            time: TimeColumns::Guess,
            time_format: None,
            timezone: None,
            order: None,
            activity: None,
            keep_placeholders: false,
            join_spellings: false,
            case_id: CaseId::Number,
            partition_by: Vec::new(),
            pm4py: false,
            drop_uncorrelated: false,
            spreadsheet_safe: true,
            for_index: false,
            for_state: false,
            without_cells: false,
            settled: Settled::default(),
        }
    }
}

/// What a case is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CaseId {
    /// `case-` and the number of its first event.
    Number,
    /// One of its own ids, such as `order=4711`.
    Value,
}

/// Where the time of an event is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeColumns {
    /// Wherever a sample suggests.
    #[default]
    Guess,
    /// The log has no times.
    None,
    /// In this column.
    One(String),
    /// Its date is in the first column, and its time of day in the second.
    DateAndTime(String, String),
}

impl TimeColumns {
    /// The columns, if they are named.
    #[doc(hidden)]
    pub fn attribute(&self) -> Option<TimeAttribute> {
        let mut attribute = TimeAttribute::default();
        (attribute.name, attribute.time_of_day) = match self {
            Self::One(name) => (name.clone(), None),
            Self::DateAndTime(date, time) => (date.clone(), Some(time.clone())),
            Self::Guess | Self::None => return None,
        };
        Some(attribute)
    }
}

/// The time and the activity in full, for all files of a log. `None` is to be guessed.
#[derive(Clone, Debug, Default)]
pub struct Settled {
    /// The first that an event has is its time.
    pub times: Option<Vec<RecipeTime>>,
    /// The first that an event has is its activity.
    pub activities: Option<Vec<String>>,
}

impl Settled {
    /// The entries for each column of the time, in order.
    pub(crate) fn ways(&self) -> impl Iterator<Item = Vec<&RecipeTime>> {
        let times = self.times.as_deref().unwrap_or_default();
        let of = |column| times.iter().filter(|time| time.column == column).collect();
        times.iter().map(|time| &*time.column).unique().map(of)
    }

    /// Its times, for events that are read one by one.
    pub fn time_attributes(&self, zone: Option<&Zone>) -> Vec<TimeAttribute> {
        self.ways().map(|ways| time_attribute(&ways, zone)).collect()
    }
}

/// For a column that is written in one of these ways. Among several it has no format, so that only times
/// which read in one way are read.
pub(crate) fn time_attribute(ways: &[&RecipeTime], zone: Option<&Zone>) -> TimeAttribute {
    let mut attribute = TimeAttribute::default();
    (attribute.name, attribute.time_of_day) = (ways[0].column.clone(), ways[0].time_of_day.clone());
    attribute.format = ways.iter().map(|way| way.format.to_string()).all_equal_value().ok();
    attribute.zone = zone.cloned().map(String::from);
    attribute.lacks_seconds = ways.iter().any(|way| way.lacks_seconds);
    attribute.era.start = ways[0].start;
    attribute
}

/// Where a [`Recipe`](crate::Recipe) finds a time, and how that is written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RecipeTime {
    /// The column of the time, or of the date.
    pub column: String,
    /// That of the time of day.
    pub time_of_day: Option<String>,
    /// How they are written.
    pub format: TimeFormat,
    /// Whether the time of day is HHMM.
    pub lacks_seconds: bool,
    /// Of times with no year or no date, a local time shortly before the first, in seconds since 1970.
    pub start: Option<i64>,
    /// The files that are known to write it so, if others write these columns in another way.
    pub files: Vec<String>,
}

impl RecipeTime {
    /// For whole times in one column.
    pub fn new(column: impl Into<String>, format: TimeFormat) -> Self {
        let column = column.into();
        Self {
            column,
            time_of_day: None,
            format,
            lacks_seconds: false,
            start: None,
            files: Vec::new(),
        }
    }

    /// Its column, and then that of the time of day.
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        [&self.column].into_iter().chain(&self.time_of_day)
    }
}
