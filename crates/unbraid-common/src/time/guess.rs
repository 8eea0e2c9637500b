//! Which format a sample of a column is in.

use chrono::{Datelike, NaiveTime, Timelike};

use super::resolve::MODERN;
use super::{NAMED, TimeFormat, Written, Year, calendar};

/// How a sample of times reads.
#[derive(Clone, Debug, PartialEq)]
pub struct FormatGuess {
    /// The format that fits best, and any that fit just as well.
    pub formats: Vec<TimeFormat>,
    /// The share of the sample that they read.
    pub share: f64,
    /// Whether any of those has no offset.
    pub is_local: bool,
    /// Whether the years of all have two digits, among other digits.
    pub has_short_years: bool,
    /// The seconds from the first to the last of them.
    pub span: i64,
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
                    TimeFormat::Serial => return None,
                    TimeFormat::Epoch(_) => MODERN,
                    _ if text.parse::<f64>().is_err() => 1..10_000,
                    // Too many numbers of six digits read as dates.
                    _ if text.split('.').next().is_some_and(|digits| digits.len() == 6) => {
                        return None;
                    }
                    TimeFormat::YearFirst => 1900..3000,
                    _ => MODERN,
                };
                format.written(text, None).filter(|time| years.contains(&time.local.year()))
            };
            sample.iter().filter_map(likely).collect()
        };
        let mut readings = Vec::from(NAMED.map(|(_, format, _)| (read(&format), format)));
        let most = readings.iter().map(|(times, _)| times.len()).max().filter(|&most| most > 0)?;
        readings.retain(|(times, _)| times.len() == most);

        // Custom settles some ties: a short year comes first only with dashes, a long one is always
        // meant so, and no country that writes dots puts the month first.
        let has = |sign| {
            sample
                .iter()
                .any(|text| text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(sign))
        };
        let (first, format) = &readings[0];
        let is_short =
            *format == TimeFormat::YearFirst && first.iter().all(|time| time.year == Year::Short);
        // Programs that write a time with no marks in its date do so to have it sort.
        let is_compact =
            |text: &&str| text.len() > 12 && text.bytes().take(6).all(|byte| byte.is_ascii_digit());
        if *format == TimeFormat::YearFirst && (!is_short || sample.iter().all(is_compact)) {
            readings.truncate(1);
        } else if is_short && !has('-') && readings.len() > 1 {
            readings.remove(0);
        }
        if has('.') {
            readings.truncate(1);
        }
        let formats = readings.iter().map(|(_, format)| format.clone()).collect();
        Some(Self::of_times(formats, &readings[0].0, sample.len()))
    }

    /// The same for a format that is known.
    pub fn with_format(format: TimeFormat, sample: &[&str]) -> Self {
        let times: Vec<_> = sample.iter().filter_map(|text| format.written(text, None)).collect();
        Self::of_times(vec![format], &times, sample.len())
    }

    fn of_times(formats: Vec<TimeFormat>, times: &[Written], tried: usize) -> Self {
        let seconds = || times.iter().map(|time| time.local.and_utc().timestamp());
        Self {
            formats,
            share: times.len() as f64 / tried.max(1) as f64,
            is_local: times.iter().any(|time| time.offset.is_none() && time.zone.is_none()),
            has_short_years: !times.is_empty() && times.iter().all(|time| time.year == Year::Short),
            span: seconds().max().zip(seconds().min()).map_or(0, |(last, first)| last - first),
            is_date: times.iter().all(|time| time.local.time() == NaiveTime::MIN),
        }
    }
}

/// Whether a text is plainly a time of day: `8:12`, `08:12:57.5` or `081257`.
pub fn is_time_of_day(text: &str) -> bool {
    (text.contains(':') || text.len() == 6 && !text.contains('.'))
        && calendar::time_of_day(text).is_some()
}

/// The hour of a text that can be read as a time of day, however it is written.
pub fn hour_of_day(text: &str) -> Option<u32> {
    calendar::time_of_day(text).map(|(time, ..)| time.hour())
}

/// Whether a text is a time of day on the day from which its program counts, such as `1899-12-30 08:12:57`.
pub fn is_on_day_zero(text: &str) -> bool {
    text.contains(':') && calendar::on_day_zero(text).is_some()
}
