//! Dates and times of day, in the many ways that they are punctuated. One column mixes precisions
//! and offsets, which no single `strftime` pattern can take.

use chrono::{Datelike, FixedOffset, Month, NaiveDate, NaiveTime, Weekday};

use super::{DAYS_ZERO, SOME_YEAR, TimeFormat, Written, Year, ZoneName};

/// A date, in this order unless its month has a name, and perhaps a time of day.
pub(super) fn parse(text: &str, order: &TimeFormat) -> Option<Written> {
    let mut text = Scanner(text);
    let iso = (*order == TimeFormat::YearFirst).then(|| text.iso_date()).flatten();
    let (date, year) = iso.map(|date| (date, Year::Plain)).or_else(|| text.date(order))?;
    text.after_date(date, year)
}

/// The same, if the date is written as `2024-03-01`.
pub(super) fn parse_iso(text: &str) -> Option<Written> {
    let mut text = Scanner(text);
    let date = text.iso_date()?;
    // As in XML Schema, an offset may follow the date itself.
    let of_date = || match text.0.trim_start() {
        "Z" | "z" | "UTC" => FixedOffset::east_opt(0),
        rest => offset(rest),
    };
    let midnight =
        |offset| Written { offset: Some(offset), ..Written::local(date.into(), Year::Plain) };
    { text }.after_date(date, Year::Plain).or_else(|| of_date().map(midnight))
}

/// `+01`, `+0100` or `+01:00`, and nothing else.
pub(super) fn offset(text: &str) -> Option<FixedOffset> {
    let mut text = Scanner(text);
    text.offset().filter(|_| text.0.is_empty())
}

/// `date` at another time of day.
pub(super) fn with_time_of_day(date: Written, text: &str) -> Option<Written> {
    let dated = || {
        on_day_zero(text).map(|Written { local, offset, zone, .. }| (local.time(), offset, zone))
    };
    let (time, offset, zone) = time_of_day(text).or_else(dated)?;
    let (offset, zone) =
        if offset.is_some() || zone.is_some() { (offset, zone) } else { (date.offset, date.zone) };
    Some(Written { local: date.local.date().and_time(time), offset, zone, ..date })
}

/// A time of day from a program that has no type for one alone, and puts it on the day from which it counts.
/// Access and Excel write `1899-12-30 08:12:57`.
pub(super) fn on_day_zero(text: &str) -> Option<Written> {
    let orders = [TimeFormat::YearFirst, TimeFormat::DayFirst, TimeFormat::MonthFirst];
    let is_day_zero = |time: &Written| {
        DAYS_ZERO.contains(&(time.local.year(), time.local.month(), time.local.day()))
    };
    orders.iter().filter_map(|order| parse(text, order)).find(is_day_zero)
}

/// A time of day with any offset, or else any name of a zone.
type TimeOfDay = (NaiveTime, Option<FixedOffset>, Option<ZoneName>);

pub(super) fn time_of_day(text: &str) -> Option<TimeOfDay> {
    // HHMMSS that was once stored as a number has lost its first zeros.
    let digits = text.strip_suffix(".0").unwrap_or(text);
    if (1..=6).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Scanner(&format!("{digits:0>6}")).time_of_day();
    }
    // A spreadsheet holds it as a fraction of the day.
    if let Some(fraction) = text.parse::<f64>().ok().filter(|_| text.starts_with("0.")) {
        let second = ((fraction * 86_400.0).round() as u32).min(86_399);
        return Some((NaiveTime::from_num_seconds_from_midnight_opt(second, 0)?, None, None));
    }
    Scanner(text).time_of_day()
}

/// The digits after a decimal point, as nanoseconds.
pub(super) fn nanos(fraction: &str) -> u32 {
    let digits = fraction.bytes().chain(std::iter::repeat(b'0')).take(9);
    digits.fold(0, |nanos, digit| 10 * nanos + u32::from(digit - b'0'))
}

fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |sum, digit| Some(10 * sum + char::from(*digit).to_digit(10)?))
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    #[inline(always)]
    fn take_while(&mut self, most: usize, wanted: impl Fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.bytes().take(most).take_while(wanted).count());
        taken
    }

    #[inline(always)]
    fn digits(&mut self, most: usize) -> &'a str {
        self.take_while(most, u8::is_ascii_digit)
    }

    fn word(&mut self) -> &'a str {
        self.take_while(usize::MAX, u8::is_ascii_alphabetic)
    }

    #[inline(always)]
    fn skip(&mut self, any_of: &str) -> bool {
        !self.take_while(usize::MAX, |byte| any_of.bytes().any(|own| own == *byte)).is_empty()
    }

    /// `2024-03-01`. If the text does not start so, it takes nothing.
    fn iso_date(&mut self) -> Option<NaiveDate> {
        let (date, rest) = self.0.split_at_checked(10)?;
        let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = date.as_bytes() else { return None };
        let (year, month, day) =
            (number(&[y1, y2, y3, y4])?, number(&[m1, m2])?, number(&[d1, d2])?);
        let is_whole = !rest.starts_with(|next: char| next.is_ascii_digit());
        let date = NaiveDate::from_ymd_opt(year as i32, month, day).filter(|_| is_whole)?;
        self.0 = rest;
        Some(date)
    }

    /// Any time of day and any offset, which must be all that is left.
    fn after_date(&mut self, date: NaiveDate, year: Year) -> Option<Written> {
        if self.0.is_empty() || self.0 == ".0" {
            return Some(Written::local(date.into(), year));
        }
        self.skip(" ,Tt:_/@");
        self.0 =
            self.0.strip_prefix('-').filter(|time| time.len() > "01:00".len()).unwrap_or(self.0);
        let (time, offset, zone) = self.time_of_day()?;
        Some(Written { local: date.and_time(time), offset, zone, year })
    }

    fn date(&mut self, order: &TimeFormat) -> Option<(NaiveDate, Year)> {
        let mut ahead = *self;
        if ahead.word().parse::<Weekday>().is_ok() && ahead.skip(", ") {
            *self = ahead;
        }
        let mut ahead = *self;
        let fields = match ahead.digits(8) {
            all if [6, 8].contains(&all.len()) => {
                *self = ahead;
                let cuts =
                    if *order == TimeFormat::YearFirst && all.len() == 8 { [4, 6] } else { [2, 4] };
                [&all[..cuts[0]], &all[cuts[0]..cuts[1]], &all[cuts[1]..]]
            }
            // As klog writes it: `0301 12:00:00`.
            day if day.len() == 4
                && ahead.0.starts_with(' ')
                && Scanner(&ahead.0[1..]).iso_clock().is_some() =>
            {
                *self = ahead;
                let date = NaiveDate::from_ymd_opt(
                    SOME_YEAR,
                    day[..2].parse().ok()?,
                    day[2..].parse().ok()?,
                )?;
                return (*order == TimeFormat::YearFirst).then_some((date, Year::Missing));
            }
            _ => [self.field(false)?, self.field(true)?, self.last_field()?],
        };
        let name = |field: &str| field.parse::<Month>().ok().map(|month| month.number_from_month());
        let [year, month, day] = match (fields, order) {
            ([a, b, c], _) if name(a).is_some() => [c, a, b],
            ([a, b, c], _) if name(b).is_some() && a.len() < 4 => [c, b, a],
            ([a, b, c], TimeFormat::YearFirst) if c.len() < 4 => [a, b, c],
            ([a, b, c], TimeFormat::DayFirst) => [c, b, a],
            ([a, b, c], TimeFormat::MonthFirst) => [c, a, b],
            _ => return None,
        };
        let (year, form) = match (year.len(), year.parse::<i32>()) {
            (0, _) => (SOME_YEAR, Year::Missing),
            (4, Ok(year)) => (year, Year::Plain),
            (2, Ok(year)) => (
                year + if year < 69 { 2000 } else { 1900 },
                name(month).map_or(Year::Short, |_| Year::Plain),
            ),
            _ => return None,
        };
        Some((
            NaiveDate::from_ymd_opt(year, name(month).or(month.parse().ok())?, day.parse().ok()?)?,
            form,
        ))
    }

    /// Syslog goes from the day straight to the time, and C's `ctime` has the year after that.
    fn last_field(&mut self) -> Option<&'a str> {
        let before = *self;
        let field = self.field(true)?;
        if field.len() > 2 || !self.0.starts_with(':') || !before.0.starts_with(' ') {
            return Some(field);
        }
        let is_year = |(_, digits): &(&str, &str)| {
            digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_digit())
        };
        let year;
        (self.0, year) = before.0.rsplit_once(' ').filter(is_year).unwrap_or((before.0, ""));
        Some(year)
    }

    fn field(&mut self, after_separator: bool) -> Option<&'a str> {
        if after_separator && !self.skip("-/., ") {
            return None;
        }
        [self.digits(4)]
            .into_iter()
            .chain(std::iter::once_with(|| self.word()))
            .find(|text| !text.is_empty())
    }

    /// `08:12:57`. If the text does not start so, it takes nothing.
    fn iso_clock(&mut self) -> Option<[u32; 3]> {
        let (clock, rest) = self.0.split_at_checked(8)?;
        let &[h1, h2, b':', m1, m2, b':', s1, s2] = clock.as_bytes() else { return None };
        let fields = [number(&[h1, h2])?, number(&[m1, m2])?, number(&[s1, s2])?];
        self.0 = rest;
        Some(fields)
    }

    /// The hour, the minute and the second in any other form, such as `8.12`, `081257` or `8 PM`.
    fn clock(&mut self) -> Option<[u32; 3]> {
        let hour = self.digits(2).parse().ok()?;
        if ["am", "pm"].iter().any(|half| half.eq_ignore_ascii_case(self.0.trim_start())) {
            return Some([hour, 0, 0]);
        }
        let has_colon = self.0.starts_with(':');
        self.skip(":.");
        let minute = self.digits(2);
        let is_whole = minute.len() == 2 || has_colon && self.0.starts_with(':');
        let minute = minute.parse().ok().filter(|_| is_whole)?;
        self.skip(":.");
        Some([hour, minute, self.digits(2).parse().unwrap_or(0)])
    }

    /// A time of day with any offset, which must be all that is left.
    fn time_of_day(&mut self) -> Option<TimeOfDay> {
        let [mut hour, minute, second] = self.iso_clock().or_else(|| self.clock())?;
        // After a colon come milliseconds, which may lack their zeros.
        let is_count = self.0.starts_with(':');
        let nanos = match self.skip(".,:").then(|| self.digits(usize::MAX)) {
            Some(millis) if is_count && millis.len() < 3 => 1_000_000 * number(millis.as_bytes())?,
            fraction => fraction.map_or(0, nanos),
        };

        self.0 = self.0.trim_start();
        let mut word = self.word();
        if let Some(half) = ["am", "pm"].iter().position(|half| half.eq_ignore_ascii_case(word)) {
            hour = (hour <= 12).then_some(hour % 12 + 12 * half as u32)?;
            self.skip(" ");
            word = self.word();
        }
        let (offset, zone) = match (word, self.0) {
            ("", "") => (None, None),
            ("Z", "") => (FixedOffset::east_opt(0), None),
            (name, "") => (None, Some(ZoneName::new(name)?)),
            ("" | "UTC" | "GMT", _) => (Some(self.offset()?), None),
            _ => return None,
        };
        // A leap second is read as the second before it.
        let second = if second == 60 { 59 } else { second };
        Some((NaiveTime::from_hms_nano_opt(hour, minute, second, nanos)?, offset, zone))
    }

    /// `+01`, `+0100` or `+01:00`. The name of a zone may follow.
    fn offset(&mut self) -> Option<FixedOffset> {
        let sign = match self.take_while(1, |byte| b"+-".contains(byte)) {
            "+" => 1,
            "-" => -1,
            _ => return None,
        };
        let hours: i32 = self.digits(2).parse().ok()?;
        self.skip(":");
        let minutes: i32 = self.digits(2).parse().unwrap_or(0);
        let ends = self.0.is_empty() || self.0.starts_with([' ', '[']);
        FixedOffset::east_opt(sign * 60 * (60 * hours + minutes)).filter(|_| ends && minutes < 60)
    }
}
