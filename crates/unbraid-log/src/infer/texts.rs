//! What a sample of times shows of how they are written.

use std::ops::Range;
use std::sync::OnceLock;

use unbraid_core::is_null_marker;
use unbraid_formats::time::{FormatGuess, TimeFormat, Zone, is_time_of_day, is_zero};

use crate::log::{Sample, with_seconds};

/// Some times as they are written, in one column or as a date and a time of day.
pub struct TimeTexts<'a> {
    values: Vec<&'a str>,
    /// One for each value, or none at all.
    times_of_day: Vec<Option<&'a str>>,
    plain: OnceLock<Option<FormatGuess>>,
}

impl<'a> From<Vec<&'a str>> for TimeTexts<'a> {
    fn from(mut values: Vec<&'a str>) -> Self {
        values.retain(|text| !is_null_marker(text));
        // Zeros say nothing about the format, unless they are all that there is.
        if !values.iter().all(|text| is_zero(text)) {
            values.retain(|text| !is_zero(text));
        }
        Self { values, times_of_day: Vec::new(), plain: OnceLock::new() }
    }
}

impl<'a> TimeTexts<'a> {
    /// From the column of the time, or from those of the date and the time of day.
    pub fn new(sample: &'a Sample<'_>, columns: &[usize]) -> Self {
        let &[date, time] = columns else { return sample.values(columns[0]).into() };
        let rows = sample.cells(date).zip(sample.cells(time));
        let is_date = |date: &&str| !is_null_marker(date) && !is_zero(date);
        let (values, times_of_day) =
            rows.filter_map(|(date, time)| Some((date.filter(is_date)?, time))).unzip();
        Self { values, times_of_day, plain: OnceLock::new() }
    }

    /// Those that are not placeholders.
    pub(super) fn into_values(self) -> Vec<&'a str> {
        self.values
    }

    /// Whether the sample has no time at all.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// How well `format` reads them.
    pub fn read_as(&self, format: &TimeFormat) -> FormatGuess {
        if self.times_of_day.is_empty() || !matches!(format, TimeFormat::Pattern(_)) {
            return FormatGuess::with_format(format.clone(), &self.values);
        }
        let join = |(date, time): (&&str, &Option<&str>)| {
            time.map_or_else(|| (*date).to_owned(), |time| format!("{date} {time}"))
        };
        let joined: Vec<_> = self.values.iter().zip(&self.times_of_day).map(join).collect();
        FormatGuess::with_format(format.clone(), &Vec::from_iter(joined.iter().map(|text| &**text)))
    }

    /// For a column that is known to be the time.
    pub fn guess(&self) -> Option<FormatGuess> {
        let last_resort = || match self.is_empty() {
            true => Some(TimeFormat::YearFirst),
            false => self.are_counts().then_some(TimeFormat::Epoch(0)),
        };
        self.plain()
            .cloned()
            .or_else(|| self.six_digits())
            .or_else(|| Some(self.read_as(&last_resort()?)))
    }

    /// Dates such as `930101`, in each order that reads them all.
    pub(super) fn six_digits(&self) -> Option<FormatGuess> {
        let is_short = |text: &&str| text.strip_suffix(".0").unwrap_or(text).len() == 6;
        if !self.all_within(0.0..1e6) || !self.values.iter().all(is_short) {
            return None;
        }
        let mut formats = vec![TimeFormat::YearFirst, TimeFormat::DayFirst, TimeFormat::MonthFirst];
        formats.retain(|format| self.read_as(format).share == 1.0);
        let guess = self.read_as(formats.first()?);
        Some(FormatGuess { formats, ..guess })
    }

    /// One that names a zone other than `zone`.
    pub(super) fn in_other_zone(&self, format: &TimeFormat, zone: &Zone) -> Option<&'a str> {
        let times_of_day = self.times_of_day.iter().copied().chain(std::iter::repeat(None));
        let mut texts = self.values.iter().zip(times_of_day);
        let (date, time) = texts.find(|(date, time)| format.names_other_zone(date, *time, zone))?;
        Some(time.unwrap_or(date))
    }

    /// Whether they can only be seconds from any start, as a simulation counts them.
    pub(super) fn are_counts(&self) -> bool {
        self.times_of_day.is_empty()
            && self.plain().is_none()
            && self.six_digits().is_none()
            && self.all_within(f64::MIN..f64::MAX)
    }

    /// The formats in which most are times of our age.
    pub(super) fn plain_formats(&self) -> &[TimeFormat] {
        self.plain().map_or(&[], |guess| &guess.formats)
    }

    fn plain(&self) -> Option<&FormatGuess> {
        // From 1982 to 2064.
        let days =
            || self.all_within(30_000.0..60_000.0).then(|| self.read_as(&TimeFormat::Serial));
        let guess =
            || FormatGuess::new(&self.values).filter(|guess| guess.share >= 0.5).or_else(days);
        self.plain.get_or_init(guess).as_ref()
    }

    fn all_within(&self, range: Range<f64>) -> bool {
        let is_within = |text: &&str| {
            text.replace(',', ".").parse().is_ok_and(|number| range.contains(&number))
        };
        !self.is_empty() && self.values.iter().all(is_within)
    }

    /// The first that can be read, or else the first.
    pub fn example(&self) -> &'a str {
        let reads = |text: &&&str| {
            self.plain_formats()
                .iter()
                .any(|format| format.parse(text, None, &Zone::default()).is_some())
        };
        self.values.iter().find(reads).or(self.values.first()).unwrap_or(&"")
    }

    /// What follows the first number. Dates with dots say nothing about those with slashes.
    pub(super) fn separator(&self) -> Option<char> {
        self.example().chars().find(|c| !c.is_ascii_digit())
    }

    /// Whether `format` reads most of them, and no other reads more.
    pub(super) fn fit(&self, format: &TimeFormat) -> bool {
        self.is_empty()
            || self.read_as(format).share >= self.plain().map_or(0.5, |guess| guess.share)
    }

    /// Whether `format` is one that reads any number, and they are plainly in another.
    pub fn have_other_unit(&self, format: &TimeFormat) -> bool {
        matches!(format, TimeFormat::Epoch(_) | TimeFormat::Serial)
            && self.plain().is_some_and(|guess| !guess.formats.contains(format))
    }

    /// Whether they fit `format`, and nothing speaks against it.
    pub fn are_in(&self, format: &TimeFormat) -> bool {
        self.fit(format) && !self.have_other_unit(format)
    }

    /// Whether they are only times of day. Six digits may be a date.
    pub fn lack_dates(&self) -> bool {
        let is_one = |text: &&str| is_time_of_day(with_seconds(text).as_deref().unwrap_or(text));
        !self.is_empty() && self.values.iter().all(is_one) && self.plain().is_none()
    }

    /// A time of day that shows that they are not written as `format` and `lacks_seconds` say.
    pub(super) fn unfit_time_of_day(
        &self,
        format: &TimeFormat,
        lacks_seconds: bool,
    ) -> Option<&'a str> {
        // A pattern covers them too.
        if matches!(format, TimeFormat::Pattern(_)) {
            return None;
        }
        if self.lack_seconds() == Some(!lacks_seconds) {
            return self.compact().max_by_key(|text| text.len());
        }
        let reads = |text: &&str| {
            let padded = with_seconds(text).filter(|_| lacks_seconds);
            TimeFormat::YearFirst
                .parse("2000-01-01", padded.as_deref().or(Some(text)), &Zone::default())
                .is_some()
        };
        let (read, unread): (Vec<_>, Vec<_>) =
            self.times_of_day.iter().flatten().copied().partition(reads);
        unread.first().copied().filter(|_| unread.len() > read.len())
    }

    /// The times of day that are all digits.
    pub fn compact(&self) -> impl Iterator<Item = &'a str> {
        let times = self.times_of_day.iter().flatten().copied();
        times.filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
    }

    /// Whether those are HHMM. `None` if there are none.
    pub fn lack_seconds(&self) -> Option<bool> {
        let hours = self
            .compact()
            .filter(|text| text.parse::<u32>().is_ok_and(|number| number <= 2400))
            .count();
        let all = self.compact().count();
        (all > 0).then(|| self.compact().all(|text| text.len() <= 4) && 10 * hours >= 9 * all)
    }
}
