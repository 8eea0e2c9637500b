//! Times in queries, filters and answers.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, FixedOffset, Months, NaiveDate, SecondsFormat, TimeDelta};
use serde::{Serialize, Serializer};

/// Microseconds since 1970. It is written in RFC 3339, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(pub i64);

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = DateTime::from_timestamp_micros(self.0).unwrap_or_default();
        f.write_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl Serialize for Instant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// All the time that a text names: `2006-10` is a month, and `2006-10-16T08:30` a minute.
/// With no offset it is in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// Its first microsecond.
    pub first: Instant,
    /// Its last.
    pub last: Instant,
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text.trim())
            .ok_or_else(|| format!("{text:?} is not a time such as 2006-10-16 or 2006-10-16T08:30"))
    }
}

impl Period {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (date, clock) = text.split_once(['T', 't', ' ']).unwrap_or((text, ""));
        let (date, parts) = numbers(date, '-', [4, 2, 2], 1)?;
        let day = NaiveDate::from_ymd_opt(date[0] as i32, date[1], date[2])?;
        let (start, end) = if clock.is_empty() {
            let months = |count| day.checked_add_months(Months::new(count));
            let next = [months(12), months(1), day.succ_opt()][parts - 1]?;
            (day.and_hms_opt(0, 0, 0)?, next.and_hms_opt(0, 0, 0)?)
        } else {
            let (clock, offset) =
                clock.split_at(clock.find(['Z', 'z', '+', '-']).unwrap_or(clock.len()));
            let offset = match offset {
                "" | "Z" | "z" => 0,
                // As PostgreSQL writes whole hours.
                hours if hours.len() == 3 => {
                    format!("{hours}:00").parse::<FixedOffset>().ok()?.local_minus_utc()
                }
                offset => offset.parse::<FixedOffset>().ok()?.local_minus_utc(),
            };
            let (clock, fraction) = clock.trim_end().split_once('.').unwrap_or((clock.trim(), ""));
            let (clock, units) = numbers(clock, ':', [2, 2, 2], 0).filter(|_| parts == 3)?;
            if !fraction.is_empty()
                && (units < 3 || !fraction.bytes().all(|it| it.is_ascii_digit()))
            {
                return None;
            }
            let fraction = fraction.get(..6).unwrap_or(fraction);
            let step = match fraction.len() as u32 {
                0 => [3_600_000_000, 60_000_000, 1_000_000][units - 1],
                digits => 10i64.pow(6u32.checked_sub(digits)?),
            };
            let micros = if fraction.is_empty() { 0 } else { fraction.parse::<i64>().ok()? * step };
            let start = day.and_hms_opt(clock[0], clock[1], clock[2])?
                + TimeDelta::microseconds(micros)
                - TimeDelta::seconds(offset.into());
            (start, start + TimeDelta::microseconds(step))
        };
        let [first, end] = [start, end].map(|it| it.and_utc().timestamp_micros());
        Some(Self { first: Instant(first), last: Instant(end - 1) })
    }
}

/// Up to three numbers of these widths, with `absent` for the rest, and how many there were.
fn numbers(
    text: &str,
    between: char,
    widths: [usize; 3],
    absent: u32,
) -> Option<([u32; 3], usize)> {
    let (mut numbers, mut count) = ([absent; 3], 0);
    for part in text.split(between) {
        let is_whole =
            part.len() == *widths.get(count)? && part.bytes().all(|it| it.is_ascii_digit());
        numbers[count] = part.parse().ok().filter(|_| is_whole)?;
        count += 1;
    }
    Some((numbers, count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_names_all_of_its_last_unit() {
        for (text, first, last) in [
            ("2008-02", "2008-02-01T00:00:00Z", "2008-02-29T23:59:59.999999Z"),
            ("2006-10-16", "2006-10-16T00:00:00Z", "2006-10-16T23:59:59.999999Z"),
            ("2006-10-16 08:30:01+01", "2006-10-16T07:30:01Z", "2006-10-16T07:30:01.999999Z"),
            ("2006-10-16 08:30", "2006-10-16T08:30:00Z", "2006-10-16T08:30:59.999999Z"),
            (
                "2006-10-16t08:30:01.5+02:00",
                "2006-10-16T06:30:01.500Z",
                "2006-10-16T06:30:01.599999Z",
            ),
        ] {
            let period: Period = text.parse().unwrap();
            assert_eq!([period.first.to_string(), period.last.to_string()], [first, last]);
        }
        for text in [
            "",
            "16.10.2006",
            "2006-13",
            "2006-10T08",
            "2006-10-16T08:30:01.ééééé",
            "2006-10-16T08:30.5",
            "2006-10-16T08:30:01.123456x",
            "7",
        ] {
            assert_eq!(Period::parse(text), None, "{text}");
        }
    }
}
