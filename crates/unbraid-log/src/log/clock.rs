//! The time of each event.

use std::collections::BTreeMap;

use datafusion::arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{NO_TIME, RepeatedTime, Setback, TimeTally, Times};
use unbraid_core::{Normalizer, is_null_marker};
use unbraid_formats::ColumnRequest;
use unbraid_formats::text::TextView;
use unbraid_formats::time::{Era, Moment, Parsed, Time, TimeFormat, Zone, is_repeated_somewhere};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::Log;

/// Reads times from one column, or from a date and a time of day.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clock {
    columns: Vec<(usize, Normalizer)>,
    /// How most files write their times.
    pub style: TimeStyle,
    /// The files that have another style, by name.
    exceptions: BTreeMap<String, TimeStyle>,
    /// The position of the column with the name of the file.
    source: usize,
    pub(crate) zone: Zone,
    is_zone_given: bool,
    /// When the log was written.
    pub era: Era,
    /// The files that have the newest events first, by name.
    pub(crate) descending: BTreeMap<String, Ties>,
    /// The place of each file among events that have one time, unless that is the order of the files.
    pub(crate) file_order: BTreeMap<String, usize>,
    /// Those that are asked in turn where it has no text. They have no others of their own.
    pub others: Vec<Self>,
}

/// How a file with the newest events first lists those that have one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ties {
    /// As they happened. A stable sort leaves them so.
    Kept,
    Reversed,
}

/// How a file writes its times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimeStyle {
    /// The format of the time, or of the date.
    pub format: TimeFormat,
    /// Whether a time of day is HHMM.
    pub lacks_seconds: bool,
    /// Whether it has whole times in the column where others have the time of day.
    pub(crate) lacks_date: bool,
}

impl TimeStyle {
    /// For whole times, or a date and a time of day with seconds.
    pub fn new(format: TimeFormat) -> Self {
        Self { format, lacks_seconds: false, lacks_date: false }
    }
}

/// The text of a time, and what it reads as.
type Reading<'a> = Option<((&'a str, Option<&'a str>), Parsed)>;

impl Clock {
    /// For the columns at these positions. With no `zone`, local times are UTC.
    pub fn new(log: &Log, columns: &[usize], style: TimeStyle, zone: Option<Zone>) -> Self {
        let columns = columns.iter().map(|&at| (at, log.columns[at].normalizer.clone())).collect();
        let (exceptions, source) = (BTreeMap::new(), log.source());
        Self {
            columns,
            style,
            exceptions,
            source,
            is_zone_given: zone.is_some(),
            zone: zone.unwrap_or_default(),
            era: Era::default(),
            descending: BTreeMap::new(),
            file_order: BTreeMap::new(),
            others: Vec::new(),
        }
    }

    /// For one of the log's sources.
    pub(crate) fn set_style_of(&mut self, file: &Log, style: TimeStyle) {
        if style != self.style {
            self.exceptions.insert(file.source_name().to_owned(), style);
        }
    }

    /// How one of the log's sources writes its times.
    pub(crate) fn style_of(&self, file: &Log) -> &TimeStyle {
        self.exceptions.get(file.source_name()).unwrap_or(&self.style)
    }

    /// The positions of its columns, without those of its others.
    pub fn own_columns(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|&(at, _)| at)
    }

    /// Itself, and then its others.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.others)
    }

    /// Whether it was given a zone.
    pub fn has_zone(&self) -> bool {
        self.zone.is_set()
    }

    /// Whether it reads any column of any file in this format.
    pub fn uses(&self, format: &TimeFormat) -> bool {
        let mut styles =
            self.all().flat_map(|clock| clock.exceptions.values().chain([&clock.style]));
        styles.any(|style| style.format == *format)
    }

    /// The columns that it must be given: those of the time, and then the name of the file if that matters.
    pub fn wants(&self) -> impl ExactSizeIterator<Item = ColumnRequest> {
        let mut columns = self.columns();
        let do_files_differ = self.all().any(|clock| !clock.exceptions.is_empty())
            || !self.descending.is_empty()
            || self.zone.is_set();
        columns.extend(do_files_differ.then_some(self.source));
        columns.into_iter().map(ColumnRequest::Written)
    }

    /// The positions of the columns of the time.
    pub fn columns(&self) -> Vec<usize> {
        self.all().flat_map(|clock| &clock.columns).map(|column| column.0).collect()
    }

    /// `arrays` are rows of one file, and end with what it wants.
    fn readings<'a>(&'a self, arrays: &'a [ArrayRef]) -> impl Iterator<Item = Reading<'a>> {
        let mut rest = &arrays[arrays.len() - self.wants().len()..];
        let mut next = |clock: &'a Self| {
            let own;
            (own, rest) = rest.split_at(clock.columns.len());
            clock.own_readings(own, clock.style_for(arrays))
        };
        let first = next(self);
        let mut others: Vec<_> = self.others.iter().map(next).collect();
        first.map(move |reading| {
            others.iter_mut().fold(reading, |first, other| first.or(other.next().flatten()))
        })
    }

    fn style_for(&self, arrays: &[ArrayRef]) -> &TimeStyle {
        of_file(&self.exceptions, arrays).unwrap_or(&self.style)
    }

    /// Whether the rows of this file that have one time happened in the opposite order.
    pub fn reverses_ties_of(&self, file: &str) -> bool {
        self.descending.get(file) == Some(&Ties::Reversed)
    }

    /// Of two events with one time in two files, that comes first for whose file this is less, or else as the files do.
    pub fn place_of(&self, file: &str) -> usize {
        self.file_order.get(file).copied().unwrap_or(0)
    }

    fn own_readings<'a>(
        &'a self,
        arrays: &'a [ArrayRef],
        style: &'a TimeStyle,
    ) -> impl Iterator<Item = Reading<'a>> {
        let (format, first) = (&style.format, usize::from(style.lacks_date));
        let views: Vec<_> = arrays.iter().map(|array| TextView::new(array)).collect();
        let mut last: Reading<'a> = None;
        (0..arrays[0].len()).map(move |row| {
            let cell = |at: usize| self.columns.get(at)?.1.text(views[at].get(row)?);
            let text = (cell(first)?, cell(first + 1));
            if last.is_none_or(|(before, _)| before != text) {
                let padded = text.1.filter(|_| style.lacks_seconds).and_then(with_seconds);
                let time = format.read(text.0, padded.as_deref().or(text.1), &self.zone, self.era);
                last = Some((text, or_placeholder(time, text.0)));
            }
            last
        })
    }

    /// How the text of each row parses, if it has one.
    pub(super) fn parsed<'a>(
        &'a self,
        arrays: &'a [ArrayRef],
    ) -> impl Iterator<Item = Option<Parsed>> {
        self.readings(arrays).map(|reading| Some(reading?.1))
    }

    /// The time of each row by itself. `arrays` end with the columns that it [wants](Self::wants).
    pub(crate) fn moments(&self, arrays: &[ArrayRef]) -> Vec<Option<Moment>> {
        self.readings(arrays).map(|reading| reading?.1.moment()).collect()
    }

    /// The same for rows of which it is known whether each is in the second pass of an hour that clocks repeat.
    pub fn times(
        &self,
        arrays: &[ArrayRef],
        second_pass: impl Iterator<Item = bool>,
    ) -> Vec<Option<Time>> {
        let time = |(reading, is_second_pass): (Reading<'_>, bool)| {
            let moment = reading?.1.moment()?;
            if is_second_pass { moment.second_time() } else { Some(moment.time) }
        };
        self.readings(arrays).zip(second_pass).map(time).collect()
    }

    /// Counts the times, and lists them too if `listed`.
    pub fn tally(&self, arrays: &[ArrayRef], listed: bool) -> Times {
        let Times { mut micros, mut tally } = Times::default();
        let is_descending = of_file(&self.descending, arrays).is_some();
        let names = arrays.last().filter(|names| self.zone.is_set() && !names.is_empty());
        let file = names
            .and_then(|names| TextView::new(names).get(0))
            .map_or(0, |name| xxh3_64(name.as_bytes()));
        let mut previous = None;
        for reading in self.readings(arrays) {
            let mut time = NO_TIME;
            match reading {
                None => {}
                Some((_, Parsed::Placeholder)) => tally.placeholders += 1,
                Some(((date, time), Parsed::Unreadable)) => {
                    tally.failed += 1;
                    let text = || format!("{date:.60} {:.20}", time.unwrap_or_default());
                    tally.example.get_or_insert_with(|| text().trim_end().to_owned());
                }
                Some((
                    (date, _),
                    parsed @ (Parsed::Time(moment) | Parsed::OtherFormat(moment)),
                )) => {
                    time = moment.time.timestamp_micros();
                    if let Some(second) = moment.second_time() {
                        let (event, place, instants) =
                            (tally.events, tally.parsed, [time, second.timestamp_micros()]);
                        tally.repeated.push(RepeatedTime {
                            event,
                            place,
                            instants,
                            file,
                            is_descending,
                            case: None,
                        });
                    } else {
                        let is_open =
                            moment.is_local && moment.cycle.is_none() && !self.is_zone_given;
                        note_step(&mut tally, previous.replace(time), time, is_descending, is_open);
                    }
                    if let Some(cycle) = moment.cycle {
                        tally.slots.insert(cycle.slot(moment.time));
                    }
                    tally.cover(time, time);
                    tally.parsed += 1;
                    tally.in_other_format += u64::from(matches!(parsed, Parsed::OtherFormat(_)));
                    tally.checksum = tally
                        .checksum
                        .wrapping_add(xxh3_64_with_seed(date.as_bytes(), time as u64));
                }
            }
            tally.events += 1;
            micros.extend(listed.then_some(time));
        }
        Times { micros, tally }
    }
}

/// Notes the step to the next row. `is_open` is whether the zone of its `time` is not known.
#[inline]
fn note_step(
    tally: &mut TimeTally,
    previous: Option<i64>,
    time: i64,
    is_descending: bool,
    is_open: bool,
) {
    if is_open && !is_descending {
        tally.ends.get_or_insert([time; 2])[1] = time;
    }
    let Some(previous) = previous else { return };
    let (from, to) = if is_descending { (time, previous) } else { (previous, time) };
    match Setback::new(tally.events, from, to).filter(|_| is_open && is_repeated_somewhere(to)) {
        Some(setback) => tally.setbacks.push(setback),
        None => tally.step(to - from),
    }
}

/// The entry for the file that `arrays` are from. If there are any entries, the last array has its name.
fn of_file<'a, T>(entries: &'a BTreeMap<String, T>, arrays: &[ArrayRef]) -> Option<&'a T> {
    let names = arrays.last().filter(|array| !entries.is_empty() && !array.is_empty())?;
    entries.get(TextView::new(names).get(0)?)
}

/// A text such as `NULL` is no time that failed to parse.
#[inline]
pub(crate) fn or_placeholder(parsed: Parsed, text: &str) -> Parsed {
    if matches!(parsed, Parsed::Unreadable) && is_null_marker(text) {
        Parsed::Placeholder
    } else {
        parsed
    }
}

/// HHMMSS, for a time of day that is HHMM.
pub(crate) fn with_seconds(time_of_day: &str) -> Option<String> {
    (time_of_day.len() <= 4 && !time_of_day.contains(':')).then(|| format!("{time_of_day}00"))
}
