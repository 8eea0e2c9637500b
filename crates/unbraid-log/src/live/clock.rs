//! The time of one event.

use unbraid_common::TimeAttribute;
use unbraid_core::cases::{RepeatedHour, Setback};
use unbraid_formats::time::{FormatGuess, Parsed, TimeFormat, Zone, is_repeated_somewhere};

use crate::Log;
use crate::log::{Clock, TimeStyle, or_placeholder, with_seconds};

/// Reads the time from one attribute, or from a date and a time of day.
#[derive(Clone, Debug)]
pub struct EventClock {
    /// Where the time is.
    pub attribute: TimeAttribute,
    /// Its format, if that is known.
    pub format: Option<TimeFormat>,
    /// The zone of times that give none.
    pub zone: Zone,
}

impl EventClock {
    /// The error names the setting that does not parse.
    pub fn new(attribute: &TimeAttribute) -> Result<Self, String> {
        let blame = |key: &'static str| move |why| format!("{key} {why}");
        let format = attribute
            .format
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(blame("time_format"))?;
        let zone =
            attribute.zone.as_deref().map(str::parse).transpose().map_err(blame("timezone"))?;
        Ok(Self { attribute: attribute.clone(), format, zone: zone.unwrap_or_default() })
    }

    /// `None` if the event lacks the attribute or has a placeholder there, and else its text and what that reads
    /// as. `written` gives the trimmed text of an attribute. `hour` has seen the events before it in its file.
    pub fn read<'a>(
        &self,
        written: impl Fn(&str) -> Option<&'a str>,
        hour: &mut RepeatedHour,
    ) -> Option<(&'a str, Option<i64>)> {
        let TimeAttribute { name, time_of_day, lacks_seconds, .. } = &self.attribute;
        let (text, time_of_day) = (written(name)?, time_of_day.as_deref().and_then(&written));
        let padded = time_of_day.filter(|_| *lacks_seconds).and_then(with_seconds);
        let moment = match self.parsed(text, padded.as_deref().or(time_of_day)) {
            Parsed::Time(moment) | Parsed::OtherFormat(moment) => moment,
            Parsed::Placeholder => return None,
            Parsed::Unreadable => return Some((text, None)),
        };
        let first = moment.time.timestamp_micros();
        let Some(second) = moment.second_time().map(|time| time.timestamp_micros()) else {
            hour.pass(first);
            return Some((text, Some(first)));
        };
        Some((text, Some(if hour.is_second_pass([first, second]) { second } else { first })))
    }

    /// For the columns of a file, the first of some `clocks` that it has. `None` if its format is not known.
    pub fn for_log<'a>(clocks: impl IntoIterator<Item = &'a Self>, file: &Log) -> Option<Clock> {
        let own = clocks.into_iter().find(|clock| file.has_own(&clock.attribute.name))?;
        let TimeAttribute { name, time_of_day, lacks_seconds, era, zone, .. } = &own.attribute;
        let time_of_day = time_of_day.as_ref().and_then(|name| file.position(name).ok());
        let columns = Vec::from_iter([file.position(name).ok()?].into_iter().chain(time_of_day));
        let style =
            TimeStyle { lacks_seconds: *lacks_seconds, ..TimeStyle::new(own.format.clone()?) };
        let mut clock = Clock::new(file, &columns, style, zone.as_ref().map(|_| own.zone.clone()));
        clock.era = *era;
        Some(clock)
    }

    /// A time that need not be that of an event, in its format or else in any that is evident.
    pub fn parse(&self, text: &str, time_of_day: Option<&str>) -> Option<i64> {
        let own = || self.format.as_ref()?.parse(text, time_of_day, &self.zone);
        let time = self.parsed(text, time_of_day).moment().map(|moment| moment.time).or_else(own);
        time.map(|time| time.timestamp_micros())
            .or_else(|| evident_time(text, time_of_day, &self.zone))
    }

    fn parsed(&self, text: &str, time_of_day: Option<&str>) -> Parsed {
        let read =
            |format: &TimeFormat| format.read(text, time_of_day, &self.zone, self.attribute.era);
        let parsed =
            self.format.as_ref().map(read).or_else(|| evident_format(text).as_ref().map(read));
        or_placeholder(parsed.unwrap_or(Parsed::Unreadable), text)
    }
}

/// Follows the times of a file, for a jump that may be the end of summer time. Only a pass over the whole file
/// can [tell](crate::infer::RowOrder::hour).
#[derive(Clone, Copy, Debug, Default)]
pub struct SetbackWatch(Option<i64>);

impl SetbackWatch {
    /// Whether the next event, which has this `time`, takes such a step.
    #[inline]
    pub fn sees(&mut self, time: i64) -> bool {
        let step = self
            .0
            .replace(time)
            .and_then(|previous| Setback::new(0, previous.max(time), previous.min(time)));
        step.is_some() && is_repeated_somewhere(time)
    }
}

fn evident_format(text: &str) -> Option<TimeFormat> {
    FormatGuess::new(&[text]).filter(|guess| guess.formats.len() == 1)?.formats.pop()
}

/// A time that can be read in only one way.
pub fn evident_time(text: &str, time_of_day: Option<&str>, zone: &Zone) -> Option<i64> {
    Some(evident_format(text)?.parse(text, time_of_day, zone)?.timestamp_micros())
}

/// What a clock of `log` reads, by name.
pub fn time_attribute(log: &Log, clock: &Clock, zone: Option<String>) -> TimeAttribute {
    let mut names = clock.own_columns().map(|at| log.columns[at].shape.name.clone());
    let mut attribute = TimeAttribute::default();
    (attribute.name, attribute.time_of_day) = (names.next().unwrap_or_default(), names.next());
    (attribute.format, attribute.zone) = (Some(clock.style.format.to_string()), zone);
    (attribute.lacks_seconds, attribute.era) = (clock.style.lacks_seconds, clock.era);
    attribute
}
