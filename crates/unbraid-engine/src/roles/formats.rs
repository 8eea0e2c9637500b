//! What a sample of a column of times shows of their format.

use unbraid_formats::time::{FormatGuess, TimeFormat, is_time_of_day};

use crate::log::{Sample, with_seconds};

/// The format that was given, or else that fits the sample of a column which is known to be the time.
pub(crate) fn format_of(values: &[&str], given: Option<&TimeFormat>) -> Option<FormatGuess> {
    let known = |format| Some(FormatGuess::with_format(format, values));
    match given {
        Some(format) => known(format.clone()),
        None if values.is_empty() => known(TimeFormat::YearFirst),
        // Seconds from any start, as a simulation counts them.
        None => plain_guess(values).or_else(|| {
            all_within(values, f64::MIN..f64::MAX).then(|| known(TimeFormat::Epoch(0)))?
        }),
    }
}

fn plain_guess(values: &[&str]) -> Option<FormatGuess> {
    FormatGuess::new(values).filter(|it| it.share >= 0.5).or_else(|| {
        // From 1982 to 2064.
        (!values.is_empty() && all_within(values, 30_000.0..60_000.0))
            .then(|| FormatGuess::with_format(TimeFormat::Serial, values))
    })
}

fn all_within(values: &[&str], range: std::ops::Range<f64>) -> bool {
    values.iter().all(|it| it.replace(',', ".").parse().is_ok_and(|number| range.contains(&number)))
}

/// Those in which `values` are times of our age.
pub(super) fn plain_formats(values: &[&str]) -> Vec<TimeFormat> {
    plain_guess(values).map(|it| it.formats).unwrap_or_default()
}

/// What follows the first number. Dates with dots say nothing about those with slashes.
pub(super) fn separator(values: &[&str]) -> Option<char> {
    values.first()?.chars().find(|it| !it.is_ascii_digit())
}

/// Whether a format that was given reads most of `values`, and no other reads more.
pub(crate) fn fits(format: &TimeFormat, values: &[&str]) -> bool {
    let best = FormatGuess::new(values).map_or(0.5, |it| it.share.max(0.5));
    values.is_empty() || FormatGuess::with_format(format.clone(), values).share >= best
}

/// Whether `format` is one that reads any number, and `values` are plainly in another.
pub(crate) fn has_other_unit(format: &TimeFormat, values: &[&str]) -> bool {
    matches!(format, TimeFormat::Epoch(_) | TimeFormat::Serial)
        && plain_guess(values).is_some_and(|it| !it.formats.contains(format))
}

/// Those that are all digits.
pub(super) fn compact_times_of_day<'a>(sample: &'a Sample<'_>, columns: &[usize]) -> Vec<&'a str> {
    let mut times = columns.get(1).map(|&at| sample.values(at)).unwrap_or_default();
    times.retain(|text| text.bytes().all(|it| it.is_ascii_digit()));
    times
}

/// Whether the times of day are plainly HHMM. `None` if none is all digits.
pub(crate) fn lacks_seconds(sample: &Sample<'_>, columns: &[usize]) -> Option<bool> {
    let compact = compact_times_of_day(sample, columns);
    (!compact.is_empty()).then(|| compact.iter().all(|it| it.len() == 4))
}

/// Whether `values` are plainly times of day, whose dates must be in another column.
pub(crate) fn lack_dates(values: &[&str]) -> bool {
    let is_one = |it: &&str| is_time_of_day(with_seconds(it).as_deref().unwrap_or(it));
    // Six digits may be a date.
    !values.is_empty() && values.iter().all(is_one) && plain_guess(values).is_none()
}
