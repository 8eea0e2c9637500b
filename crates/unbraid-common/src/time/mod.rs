//! The one parser of times, for logs, nets, queries and flags.

mod calendar;
mod guess;
mod pattern;
mod resolve;
mod words;
mod zone;

use std::fmt;
use std::str::FromStr;

use chrono::format::{Item, StrftimeItems};
use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, Utc};
use serde::{Deserialize, Serialize};

pub use self::guess::{FormatGuess, hour_of_day, is_on_day_zero, is_time_of_day};
pub use self::resolve::{Cycle, Era, Moment, Parsed, is_zero};
pub use self::words::{DURATION_UNITS, rounded_duration};
use self::zone::ZoneName;
pub use self::zone::{Zone, is_repeated_somewhere, is_zone_name};

/// An instant, with the offset at which it was written.
pub type Time = DateTime<FixedOffset>;

/// How the times of a column are written.
///
/// The first three take any separators and precision, a month's name, a 12-hour clock and an offset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TimeFormat {
    /// `ymd`: ISO 8601, `2020/03/26 08:12`, `20200326`.
    YearFirst,
    /// `dmy`: `26.03.2020 08:12`.
    DayFirst,
    /// `mdy`: `3/26/20 8:12 AM`.
    MonthFirst,
    /// `s`, `ms`, `us` or `ns`: a number since 1970, in units of so many decimals of a second.
    Epoch(u32),
    /// `excel`: days since the end of 1899, as a spreadsheet counts them.
    Serial,
    /// A `strftime` pattern.
    Pattern(String),
}

/// Each format with its name, and how it reads a time.
const NAMED: [(&str, TimeFormat, &str); 8] = [
    ("ymd", TimeFormat::YearFirst, "with the year first"),
    ("dmy", TimeFormat::DayFirst, "with the day first"),
    ("mdy", TimeFormat::MonthFirst, "with the month first"),
    ("s", TimeFormat::Epoch(0), "as seconds since 1970"),
    ("ms", TimeFormat::Epoch(3), "as milliseconds since 1970"),
    ("us", TimeFormat::Epoch(6), "as microseconds since 1970"),
    ("ns", TimeFormat::Epoch(9), "as nanoseconds since 1970"),
    ("excel", TimeFormat::Serial, "as Excel's days"),
];
/// The years 1 to 9999, in microseconds since 1970.
pub const MICROS: std::ops::Range<i64> = -62_135_596_800_000_000..253_402_300_800_000_000;
/// The year of a date that gives none. It has a 29 February.
const SOME_YEAR: i32 = 2000;
/// The days from which programs count: .NET, Windows, SQL Server, Access, Excel in three ways, and Unix.
const DAYS_ZERO: [(i32, u32, u32); 8] = [
    (1, 1, 1),
    (1601, 1, 1),
    (1753, 1, 1),
    (1899, 12, 30),
    (1899, 12, 31),
    (1900, 1, 1),
    (1904, 1, 1),
    (1970, 1, 1),
];

impl FromStr for TimeFormat {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_pattern =
            text.contains('%') && StrftimeItems::new(text).all(|item| item != Item::Error);
        let named = NAMED.into_iter().find(|(name, ..)| *name == text).map(|(_, format, _)| format);
        named.or(is_pattern.then_some(Self::Pattern(text.to_owned()))).ok_or(
            "must be ymd, dmy, mdy, s, ms, us, ns, excel, or a pattern such as '%d/%m/%Y %H:%M'",
        )
    }
}

impl fmt::Display for TimeFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pattern(pattern) => f.write_str(pattern),
            _ => f.write_str(
                NAMED
                    .iter()
                    .find(|(_, format, _)| *format == *self)
                    .map_or("?", |(name, _, _)| name),
            ),
        }
    }
}

/// A time as it was written.
#[derive(Clone, Copy, Debug)]
struct Written {
    local: NaiveDateTime,
    offset: Option<FixedOffset>,
    /// The abbreviation of its zone, if it has that and no offset.
    zone: Option<ZoneName>,
    year: Year,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Year {
    Plain,
    /// Of two digits, in a date that is all digits.
    Short,
    Missing,
    /// It has no date at all.
    NoDate,
}

impl Written {
    fn utc(time: DateTime<Utc>) -> Self {
        Self { offset: Some(Utc.fix()), ..Self::local(time.naive_utc(), Year::Plain) }
    }

    fn local(local: NaiveDateTime, year: Year) -> Self {
        Self { local, offset: None, zone: None, year }
    }
}

impl TimeFormat {
    /// How it reads a time, in words such as "with the day first".
    pub fn meaning(&self) -> &'static str {
        NAMED
            .iter()
            .find(|(_, format, _)| *format == *self)
            .map_or("by a pattern", |(_, _, meaning)| meaning)
    }

    /// The time in one trimmed cell, or in a date and a time of day. Its year is from 1 to 9999.
    pub fn parse(&self, text: &str, time_of_day: Option<&str>, zone: &Zone) -> Option<Time> {
        self.resolve(self.written(text, time_of_day)?, zone, None).map(|moment| moment.time)
    }

    fn written(&self, text: &str, time_of_day: Option<&str>) -> Option<Written> {
        let written = match (self, time_of_day) {
            (Self::Pattern(it), Some(time)) => pattern::parse(it, &format!("{text} {time}")),
            (Self::Pattern(it), None) => pattern::parse(it, text),
            (_, Some(time)) => calendar::with_time_of_day(self.written(text, None)?, time),
            (&Self::Epoch(decimals), None) => epoch(text, decimals),
            (Self::Serial, None) => serial(text),
            (order, None) => calendar::parse(text, order).or_else(|| dot_net(text)),
        };
        written.filter(|time| (1..=9999).contains(&chrono::Datelike::year(&time.local)))
    }
}

/// Reads ISO 8601 as microseconds since 1970: `2024-03-01`, perhaps a time of day, and perhaps an offset.
/// With none it is UTC.
pub fn parse_iso(text: &str) -> Option<i64> {
    let Written { local, offset, zone, .. } = calendar::parse_iso(text)?;
    let offset = if let Some(name) = zone { Some(name.usual_offset()?) } else { offset };
    let offset = offset.map_or(0, |offset| offset.local_minus_utc());
    Some(local.and_utc().timestamp_micros() - i64::from(offset) * 1_000_000)
        .filter(|time| MICROS.contains(time))
}

/// Reads a length of time such as `5s`, `1h 30m` or `2 days`, as microseconds. Months and years have
/// no one length, so they are none.
pub fn parse_duration(text: &str) -> Option<i64> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let is_vague = |unit: &str| unit == "M" || unit.starts_with("mon") || unit.starts_with('y');
    let lower = |unit: &str| if unit == "M" { unit.to_owned() } else { unit.to_lowercase() };
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| is_vague(&lower(unit))) {
        return None;
    }
    let text = text.to_lowercase().replace("milliseconds", "ms").replace("microseconds", "us");
    let text = text.replace("millisecond", "ms").replace("microsecond", "us");
    let micros = i64::try_from(humantime::parse_duration(&text).ok()?.as_micros()).ok()?;
    (micros < MICROS.end - MICROS.start).then_some(sign * micros)
}

fn epoch(text: &str, decimals: u32) -> Option<Written> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let unit = 10i128.pow(9u32.checked_sub(decimals)?);
    let nanos = match whole.parse::<u64>() {
        Ok(whole) if fraction.bytes().all(|byte| byte.is_ascii_digit()) => {
            i128::from(whole) * unit + i128::from(calendar::nanos(fraction)) * unit / 1_000_000_000
        }
        // A spreadsheet has kept six digits of it, which is to within hours.
        _ if text.len() <= "1.70955E+12".len()
            && text.contains('E')
            && crate::spelling::is_rounded(text) =>
        {
            return None;
        }
        _ => (text.parse::<f64>().ok().filter(|number| number.is_finite())? * unit as f64) as i128,
    };
    let seconds = nanos.div_euclid(1_000_000_000).try_into().ok()?;
    let time = DateTime::from_timestamp(seconds, nanos.rem_euclid(1_000_000_000) as u32)?;
    Some(Written::utc(time))
}

fn serial(text: &str) -> Option<Written> {
    const DAYS_TO_1970: f64 = 25_569.0;
    let days = text.replace(',', ".").parse::<f64>().ok().filter(|number| number.is_finite())?;
    let time =
        DateTime::from_timestamp_millis(((days - DAYS_TO_1970) * 86_400_000.0).round() as i64)?;
    Some(Written { offset: None, ..Written::utc(time) })
}

/// `/Date(1709593085780)/`, as PowerShell and .NET write JSON. Any offset after the number only says where that was.
fn dot_net(text: &str) -> Option<Written> {
    let inside = text.strip_prefix("/Date(")?.strip_suffix(")/")?;
    let (millis, offset) =
        inside.split_at(inside.rfind(['+', '-']).filter(|&at| at > 0).unwrap_or(inside.len()));
    let offset = if offset.is_empty() { Utc.fix() } else { calendar::offset(offset)? };
    let local =
        DateTime::from_timestamp_millis(millis.parse().ok()?)?.with_timezone(&offset).naive_local();
    Some(Written { offset: Some(offset), ..Written::local(local, Year::Plain) })
}

#[cfg(test)]
mod tests;
