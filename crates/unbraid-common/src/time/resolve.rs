//! From a time as it is written to an instant, with what the rest of its log shows.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, TimeDelta, Timelike};
use serde::{Deserialize, Serialize};

use super::{DAYS_ZERO, FormatGuess, SOME_YEAR, Time, TimeFormat, Written, Year, Zone};

/// The years in which logs are written.
pub(super) const MODERN: std::ops::Range<i32> = 1980..2100;

/// When a log was written, as far as its single times do not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Era {
    /// Whether it has times of our age. The start of 1970 is then no time, as it is in a simulation.
    pub is_modern: bool,
    /// A time with no year, or no date, is the first such from this local time on, in seconds since 1970.
    pub start: Option<i64>,
}

/// What the text of a time stands for.
#[derive(Clone, Copy, Debug)]
pub enum Parsed {
    /// A time in the format of its column.
    Time(Moment),
    /// A time that is plainly in another format.
    OtherFormat(Moment),
    /// What a program writes for a time that it does not know, such as `0` or `1753-01-01`.
    Placeholder,
    /// None of those.
    Unreadable,
}

impl Parsed {
    /// The time, if it is one.
    pub fn moment(self) -> Option<Moment> {
        if let Self::Time(moment) | Self::OtherFormat(moment) = self { Some(moment) } else { None }
    }
}

/// A time, with what its text leaves open.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// The earlier one, if clocks show it twice.
    pub time: Time,
    /// The offset with which they show it again, after they have gone back.
    pub again: Option<FixedOffset>,
    /// Whether its text has no zone of its own.
    pub is_local: bool,
    /// What its text comes round in, if it has no year.
    pub cycle: Option<Cycle>,
}

impl Moment {
    /// The later of the two, if clocks show it twice.
    #[inline]
    pub fn second_time(&self) -> Option<Time> {
        self.again.and_then(|again| self.time.naive_local().and_local_timezone(again).single())
    }

    /// Whether it lies in the years in which logs are written.
    pub fn is_modern(&self) -> bool {
        self.cycle.is_none() && MODERN.contains(&self.time.year())
    }
}

/// The period after which incomplete times repeat. It is divided into slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cycle {
    /// Of times with no year. A slot is a day.
    Year,
    /// Of times with no date. A slot is five minutes.
    Day,
}

impl Cycle {
    /// The slot of 29 February.
    pub const LEAP_DAY: u16 = 59;
    const SLOT_MINUTES: u32 = 5;

    /// How many it has.
    pub fn slots(self) -> u16 {
        match self {
            Self::Year => 366,
            Self::Day => (24 * 60 / Self::SLOT_MINUTES) as u16,
        }
    }

    /// The one that a time lies in.
    pub fn slot(self, time: Time) -> u16 {
        match self {
            Self::Year => {
                time.date_naive().with_year(SOME_YEAR).map_or(0, |day| day.ordinal0() as u16)
            }
            Self::Day => ((60 * time.hour() + time.minute()) / Self::SLOT_MINUTES) as u16,
        }
    }

    /// The [`Era::start`] that lies so many slots `before` the `first` of a log. If the log passes the end of the
    /// cycle, any 29 February falls in a year that has one.
    pub fn start(self, first: u16, passes_end: bool, before: u16) -> Option<i64> {
        let slot = match self {
            Self::Year => TimeDelta::days(1),
            Self::Day => TimeDelta::minutes(Self::SLOT_MINUTES.into()),
        };
        let mut start =
            NaiveDateTime::from(NaiveDate::from_yo_opt(SOME_YEAR, 1)?) + slot * first.into();
        if self == Self::Year && passes_end && first > Self::LEAP_DAY {
            start = start.with_year(SOME_YEAR - 1)?;
        }
        Some((start - slot * before.into()).and_utc().timestamp())
    }

    /// The first time like `local` from `start` on.
    fn next(self, local: NaiveDateTime, start: NaiveDateTime) -> Option<NaiveDateTime> {
        let in_turn = |turn: u8| match self {
            Self::Year => local.with_year(start.year() + i32::from(turn)),
            Self::Day => {
                start.date().and_time(local.time()).checked_add_signed(TimeDelta::days(turn.into()))
            }
        };
        (0..2).filter_map(in_turn).find(|time| *time >= start)
    }
}

impl TimeFormat {
    /// Like [`Self::parse`], for the time of an event in a log of this `era`.
    #[inline(always)]
    pub fn read(&self, text: &str, time_of_day: Option<&str>, zone: &Zone, era: Era) -> Parsed {
        let written = self.written(text, time_of_day);
        let is_usual = |written: &Written| !era.is_modern || MODERN.contains(&written.local.year());
        match written.filter(is_usual).and_then(|written| self.resolve(written, zone, era.start)) {
            Some(moment) => Parsed::Time(moment),
            None => self.read_unusual(text, time_of_day, written, zone, era),
        }
    }

    #[cold]
    fn read_unusual(
        &self,
        text: &str,
        time_of_day: Option<&str>,
        written: Option<Written>,
        zone: &Zone,
        era: Era,
    ) -> Parsed {
        // Any number is a time since 1970, so another unit shows only in the year.
        let may_be_other = written.is_none() || matches!(self, Self::Epoch(_) | Self::Serial);
        let other = may_be_other.then(|| self.other_format(text)).flatten();
        let other =
            other.and_then(|other| other.resolve(other.written(text, time_of_day)?, zone, None));
        match (other.filter(Moment::is_modern), written) {
            (Some(moment), _) => Parsed::OtherFormat(moment),
            (None, Some(written)) if era.is_modern && is_placeholder(written) => {
                Parsed::Placeholder
            }
            (None, None)
                if is_zero(text)
                    || other.is_some_and(|other| {
                        is_placeholder(Written::local(other.time.naive_local(), Year::Plain))
                    }) =>
            {
                Parsed::Placeholder
            }
            (None, written) => written
                .and_then(|written| self.resolve(written, zone, era.start))
                .map_or(Parsed::Unreadable, Parsed::Time),
        }
    }

    /// The one format that a text can be in. A date that does not fit the order of day and month of its
    /// column has none, since that order is then in doubt for the others too.
    fn other_format(&self, text: &str) -> Option<Self> {
        let [other] = <[Self; 1]>::try_from(FormatGuess::new(&[text])?.formats).ok()?;
        let has_order = |format: &Self| matches!(format, Self::DayFirst | Self::MonthFirst);
        let is_short = other.written(text, None)?.year == Year::Short;
        let is_rival = has_order(&other) && (has_order(self) || matches!(self, Self::Pattern(_)));
        (!is_rival && !is_short).then_some(other)
    }

    #[inline(always)]
    pub(super) fn resolve(
        &self,
        written: Written,
        zone: &Zone,
        start: Option<i64>,
    ) -> Option<Moment> {
        let Written { mut local, offset, zone: name, year } = written;
        let cycle = match year {
            Year::Missing => Some(Cycle::Year),
            Year::NoDate => Some(Cycle::Day),
            Year::Plain | Year::Short => None,
        };
        if let Some((cycle, start)) = cycle.zip(start) {
            local = cycle.next(local, DateTime::from_timestamp(start, 0)?.naive_utc())?;
        }
        let named = name.and_then(|name| zone.offset_named(local, name).or(name.usual_offset()));
        let is_local = offset.or(named).is_none();
        let (offset, again) = match offset.or(named) {
            Some(offset) => (offset, None),
            // With both a pattern and a zone, a user has said what an unknown name means.
            None if name.is_some() && !(matches!(self, Self::Pattern(_)) && zone.is_set()) => {
                return None;
            }
            None => zone.offsets_at(local)?,
        };
        Some(Moment { time: local.and_local_timezone(offset).single()?, again, is_local, cycle })
    }

    /// Whether the text names a zone, other than UTC, that is not `zone`.
    pub fn names_other_zone(&self, text: &str, time_of_day: Option<&str>, zone: &Zone) -> bool {
        let differs = || {
            let Written { local, zone: name, .. } = self.written(text, time_of_day)?;
            let named = zone.offset_named(local, name?).or(name?.usual_offset())?;
            let (first, second) = zone.offsets_at(local)?;
            Some(named.local_minus_utc() != 0 && named != first && Some(named) != second)
        };
        differs().unwrap_or(false)
    }
}

/// The first day of some program's calendar, or one that stands for "never". West of Greenwich, Unix starts a day earlier.
fn is_placeholder(Written { local, .. }: Written) -> bool {
    let day = (local.year(), local.month(), local.day());
    let is_never = matches!(day, (9999, ..) | (2999.., 12, 31) | (2999.., 1, 1));
    DAYS_ZERO.contains(&day) || day == (1969, 12, 31) || is_never
}

/// Whether a text is `0`, `-1`, `00000000`, `0000-00-00 00:00:00` or the like.
pub fn is_zero(text: &str) -> bool {
    text == "-1"
        || text.starts_with('0')
            && !text.contains(|c: char| c.is_alphanumeric() && !"0TZ".contains(c))
}
