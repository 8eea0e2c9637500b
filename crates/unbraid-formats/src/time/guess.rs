//! Which format a sample of a column is in.

use chrono::{Datelike, NaiveTime};

use super::{NAMED, TimeFormat, Written, calendar};

/// The format that fits a sample best.
#[derive(Clone, Debug, PartialEq)]
pub struct FormatGuess {
    /// The format. If `day_or_month`, it is the one with the day first.
    pub format: TimeFormat,
    /// Whether the month may just as well come first.
    pub day_or_month: bool,
    /// The share of the sample that it reads.
    pub share: f64,
    /// Whether any of those has no offset.
    pub is_local: bool,
    /// Whether all of them are at midnight.
    pub is_date: bool,
}

impl FormatGuess {
    /// `None` if no format reads any of these trimmed texts. Bare digits are a time only in years
    /// that a log is likely to have.
    pub fn new(sample: &[&str]) -> Option<Self> {
        let read = |format: &TimeFormat| -> Vec<Written> {
            let likely = |text: &&str| {
                let years = match format {
                    TimeFormat::Epoch(_) => 1980..2200,
                    _ if text.parse::<f64>().is_err() => 1..10_000,
                    TimeFormat::YearFirst => 1900..3000,
                    _ => 1980..2100,
                };
                format.written(text, None).filter(|it| years.contains(&it.local.year()))
            };
            sample.iter().filter_map(likely).collect()
        };
        let readings = NAMED.into_iter().rev().map(|(_, format)| (read(&format), format));
        let (times, format) = readings.max_by_key(|(times, _)| times.len())?;
        // No country that writes its dates with dots puts the month first.
        let dotted =
            |text: &&str| text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('.');
        (!times.is_empty()).then(|| Self {
            day_or_month: format == TimeFormat::DayFirst
                && read(&TimeFormat::MonthFirst).len() == times.len()
                && !sample.iter().any(dotted),
            format,
            share: times.len() as f64 / sample.len() as f64,
            is_local: times.iter().any(|it| it.offset.is_none()),
            is_date: times.iter().all(|it| it.local.time() == NaiveTime::MIN),
        })
    }
}

/// Whether a text is plainly a time of day: `8:12`, `08:12:57.5` or `081257`.
pub fn is_time_of_day(text: &str) -> bool {
    (text.contains(':') || text.len() == 6 && !text.contains('.'))
        && calendar::time_of_day(text).is_some()
}
