//! Which columns of a table are times, and which of those say when something happened.

use itertools::{Itertools, izip};
use unbraid_common::names::words_of;
use unbraid_formats::time::{Era, TimeFormat, Zone, is_on_day_zero, is_time_of_day};

use super::time_names::{BIRTH, CHANGE, COPY, DUE, LOAD, named_otherwise, telling_words};
use crate::Log;
use crate::infer::names::{TIME_WORDS, hint};
use crate::infer::{TimeTexts, is_named_id};
use crate::log::Sample;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// Numbers of six digits are dates by their values alone if so many different ones are.
const TELLING_DATES: usize = 20;
/// A term of payment or of delivery is one of so many, and has so many days at least.
const TERMS: usize = 4;
const SHORTEST_TERM: i64 = 7;
/// A row is written within so many seconds of what it records.
const WRITING: i64 = 60;
/// The births of people are spread over so many years, and most lie as long before all else.
const GENERATION: i64 = 15 * 365 * DAY;
/// So many rows must show what the values of a column are like.
const TELLING_ROWS: usize = 30;
/// Two shares differ if their squared difference, times the rows, is this. By Hoeffding's bound, chance gives that
/// less than once in a million times.
const NO_CHANCE: f64 = 7.0;

/// A column of times.
#[derive(Clone, Debug)]
pub(super) struct TimeColumn {
    /// Its position, and then that of any time of day.
    pub(super) columns: Vec<usize>,
    /// What it is, if it is no event.
    pub(super) otherwise: Option<&'static str>,
    /// For each row of the sample, in seconds.
    seconds: Vec<Option<i64>>,
    is_date: bool,
    /// Whether its name says only that the row was written then.
    is_stamp: bool,
}

impl TimeColumn {
    /// Those among `columns`. A pattern that was `given` reads what nothing else does.
    pub(super) fn all(
        log: &Log,
        sample: &Sample<'_>,
        columns: &[usize],
        given: Option<&TimeFormat>,
    ) -> Vec<Self> {
        let mut all =
            Vec::from_iter(columns.iter().filter_map(|&at| Self::new(log, sample, at, given)));
        let mut free = columns.to_vec();
        free.retain(|&at| {
            all.iter().all(|time| time.columns[0] != at) && are_times_of_day(log, sample, at)
        });
        for clock in free {
            let name = |at: usize| log.columns[at].shape.name.to_lowercase();
            let likeness = |date: usize| {
                let start =
                    name(date).chars().zip(name(clock).chars()).take_while(|(a, b)| a == b).count();
                let is_beside = |step: isize| {
                    columns
                        .iter()
                        .position(|&column| column == date)
                        .and_then(|at| columns.get(at.checked_add_signed(step)?))
                        == Some(&clock)
                };
                let is_named_alike =
                    telling_words(&name(date), "") == telling_words(&name(clock), "");
                (
                    is_named_alike && hint(&name(clock), TIME_WORDS) > 0.0,
                    if start > 1 { start } else { 0 },
                    is_beside(1),
                    is_beside(-1),
                )
            };
            let dates = all.iter_mut().filter(|time| time.is_date && time.columns.len() == 1);
            let best = dates.max_by_key(|time| likeness(time.columns[0]));
            best.filter(|time| likeness(time.columns[0]) != Default::default())
                .into_iter()
                .for_each(|time| time.columns.push(clock));
        }
        for at in 0..all.len() {
            all[at].otherwise = all[at].otherwise.or_else(|| all[at].by_values(&all, at));
        }
        all
    }

    fn new(log: &Log, sample: &Sample<'_>, at: usize, given: Option<&TimeFormat>) -> Option<Self> {
        let (name, texts) = (&log.columns[at].shape.name, TimeTexts::new(sample, &[at]));
        let is_named = hint(name, TIME_WORDS) > 0.0 && !is_named_id(name);
        let are_numbers = texts.example().parse::<f64>().is_ok();
        // Most columns show at once that they are not times.
        let first = TimeTexts::from(Vec::from_iter(sample.cells(at).flatten().take(16)));
        let pattern = given.filter(|format| matches!(format, TimeFormat::Pattern(_)));
        if texts.is_empty()
            || pattern.is_none() && !are_numbers && first.guess().is_none()
            || lacks_day(sample, at)
        {
            return None;
        }
        let guess = pattern
            .map(|format| texts.read_as(format))
            .filter(|guess| guess.share >= 0.5)
            .or_else(|| texts.guess().filter(|_| !texts.are_counts()))?;
        let is_evident = match guess.formats[0] {
            // Any ten digits are an epoch, and any five a day of a spreadsheet.
            TimeFormat::Epoch(_) | TimeFormat::Serial => false,
            _ if are_numbers => {
                guess.share == 1.0 && sample.counts(at).len() >= TELLING_DATES && !is_named_id(name)
            }
            _ => guess.share >= 0.9,
        };
        (is_evident || is_named && guess.share >= 0.5).then_some(())?;
        let mut era = Era::default();
        era.is_modern = true;
        let seconds = |text: Option<&str>| {
            Some(
                guess.formats[0]
                    .read(text?, None, &Zone::default(), era)
                    .moment()?
                    .time
                    .timestamp(),
            )
        };
        Some(Self {
            columns: vec![at],
            otherwise: named_otherwise(name),
            seconds: sample.cells(at).map(seconds).collect(),
            is_date: guess.is_date,
            is_stamp: matches!(&telling_words(name, "")[..], [only] if only.starts_with("creat") || only.starts_with("insert")),
        })
    }

    /// One that is too rare for any sample, and is known by its name.
    pub(super) fn by_name(log: &Log, at: usize) -> Option<Self> {
        let name = &log.columns[at].shape.name;
        let words = words_of(name);
        let is_named = words.len() > 1
            && ["at", "date", "timestamp"].contains(&words[words.len() - 1].as_str());
        is_named.then(|| Self {
            columns: vec![at],
            otherwise: named_otherwise(name),
            seconds: Vec::new(),
            is_date: false,
            is_stamp: false,
        })
    }

    /// What its values show it to be, beside `all` times of its table, among which it is at `own`.
    fn by_values(&self, all: &[Self], own: usize) -> Option<&'static str> {
        let filled = Some(self.sorted().len()).filter(|&filled| filled >= TELLING_ROWS)?;
        let mut others = all.iter().enumerate().filter(|(at, _)| *at != own);
        others.find_map(|(at, other)| {
            let is_due = self.is_date && 10 * self.rows_with_terms(other) >= 9 * filled;
            let is_copy = other.otherwise.is_none() && self.copies(other, at < own);
            is_due.then_some(DUE).or(is_copy.then_some(COPY))
        })
    }

    /// Its times, each with that of an `other` column in the same row.
    fn beside(&self, other: &Self) -> impl Iterator<Item = (i64, i64)> {
        self.seconds.iter().zip(&other.seconds).filter_map(|(own, other)| own.zip(*other))
    }

    /// The rows in which it is one of a few numbers of days after another time, or the next working day. What merely takes
    /// about so long has no such peaks.
    fn rows_with_terms(&self, other: &Self) -> usize {
        let lag = |(own, other): (i64, i64)| own.div_euclid(DAY) - other.div_euclid(DAY);
        let lags = self.beside(other).map(lag).counts();
        let rows = |days: i64| lags.get(&days).copied().unwrap_or(0);
        let is_term = |&&days: &&i64| {
            days >= SHORTEST_TERM && rows(days) > 2 * rows(days - 1).max(rows(days + 1))
        };
        let terms =
            lags.keys().filter(is_term).map(|&days| (days..days + 3).map(rows).sum::<usize>());
        terms.k_largest(TERMS).sum()
    }

    /// Whether it lies after the export, and so has not happened. An export cuts off a `step` of the newest rows, which
    /// still wait for that. `starts` has the first time of each row.
    fn lies_ahead(&self, step: &Self, starts: &[Option<i64>]) -> bool {
        let lags = step.seconds.iter().zip(starts).filter_map(|(&at, &start)| Some(at? - start?));
        let lags = Vec::from_iter(lags.sorted_unstable());
        let last = |times: &[Option<i64>]| times.iter().flatten().max().copied();
        let (Some(lag), Some(last_step), Some(last_start)) =
            (lags.get(lags.len() / 2), last(&step.seconds), last(starts))
        else {
            return false;
        };
        let rows = izip!(starts, &step.seconds, &self.seconds)
            .filter_map(|(&start, step, &own)| Some((start?, step.is_none(), own)));
        let (newest, older): (Vec<_>, Vec<_>) = rows.partition(|row| row.0 + lag > last_step);
        let waiting = |rows: &[(_, bool, _)]| {
            rows.iter().filter(|row| row.1).count() as f64 / rows.len() as f64
        };
        let excess = waiting(&newest) - waiting(&older);
        let ahead =
            newest.iter().filter_map(|row| row.2.filter(|&own| own > last_step.max(last_start)));
        excess * excess.abs() * newest.len() as f64 >= NO_CHANCE
            // Otherwise the step went out of use.
            && last_step + lag >= last_start
            && 2 * ahead.clone().count() > newest.len()
            // One date for all may stand for "never".
            && !ahead.into_iter().all_equal()
    }

    /// Whether it says no more than another time does. Of two that are equal, a stamp is the copy, or else the one that `is_later`.
    fn copies(&self, other: &Self, is_later: bool) -> bool {
        let mut rows = self.seconds.iter().zip(&other.seconds);
        let has_clock = |time: &Self| !time.is_date || time.columns.len() > 1;
        let is_stamp = self.is_stamp && !other.is_stamp;
        let lag = if is_stamp { 0..=WRITING } else { 0..=0 };
        rows.all(|(own, other)| own.is_some() == other.is_some())
            && if !has_clock(self) && has_clock(other) {
                self.beside(other).all(|(own, other)| own.div_euclid(DAY) == other.div_euclid(DAY))
            } else {
                (is_stamp || is_later && self.is_stamp == other.is_stamp)
                    && self.columns[1..] == other.columns[1..]
                    && self.beside(other).all(|(own, other)| lag.contains(&(own - other)))
            }
    }

    fn sorted(&self) -> Vec<i64> {
        self.seconds.iter().flatten().copied().sorted().collect()
    }

    /// Where the middle four fifths of its times start and end, and their median.
    fn spread(&self) -> Option<[i64; 3]> {
        let times = Some(self.sorted()).filter(|times| times.len() >= TELLING_ROWS)?;
        Some([1, 9, 5].map(|tenths| times[times.len() * tenths / 10]))
    }
}

/// Finds the `times` of a table that lie after its export. The newest rows show that, so those are read too.
pub(super) async fn find_plans(log: &Log, times: &mut [TimeColumn], given: Option<&TimeFormat>) {
    let mut events = Vec::from_iter(times.iter_mut().filter(|time| time.otherwise.is_none()));
    // A row needs a start, a step that it waits for, and the plan.
    if events.len() < 3 {
        return;
    }
    let columns = Vec::from_iter(events.iter().map(|time| time.columns[0]));
    let sample = Sample::towards_end(log, &columns).await;
    let ends =
        Vec::from_iter(columns.iter().filter_map(|&at| TimeColumn::new(log, &sample, at, given)));
    let start = |row: usize| ends.iter().filter_map(|time| time.seconds[row]).min();
    let starts = Vec::from_iter((0..sample.rows()).map(start));
    let is_plan = |time: &&TimeColumn| ends.iter().any(|step| time.lies_ahead(step, &starts));
    let plans = Vec::from_iter(ends.iter().filter(is_plan).map(|time| time.columns[0]));
    events.retain(|time| plans.contains(&time.columns[0]));
    events.into_iter().for_each(|time| time.otherwise = Some(DUE));
}

/// Finds the times that only those of all tables together show to be no events.
pub(super) fn compare<'a>(all: impl Iterator<Item = &'a mut TimeColumn>) {
    let events = all.filter(|time| time.otherwise.is_none());
    let mut events = Vec::from_iter(events.filter_map(|time| Some((time.spread()?, time))));
    let medians = Vec::from_iter(events.iter().map(|([.., median], _)| *median).sorted());
    let widths = Vec::from_iter(events.iter().map(|([start, end, _], _)| end - start).sorted());
    let starts = Vec::from_iter(events.iter().map(|([start, ..], _)| *start).sorted());
    for ([start, end, median], time) in &mut events {
        let (usual, widest) = (medians[medians.len() / 2], widths[widths.len() - 1]);
        let is_earlier = *end < starts[starts.len() / 2] && usual - *median > GENERATION;
        if time.is_date && *end - *start > GENERATION && is_earlier {
            time.otherwise = Some(BIRTH);
        } else if *end - *start <= HOUR && widest > 7 * DAY && *median >= usual {
            time.otherwise = Some(LOAD);
        }
    }
}

/// In a history each row is written once. So if a table has no other event, the time of the last change is one.
pub(super) fn keep_only_time(times: &mut [TimeColumn]) {
    if times.iter().all(|time| time.otherwise.is_some())
        && let Some(time) = times.iter_mut().find(|time| time.otherwise == Some(CHANGE))
    {
        time.otherwise = None;
    }
}

fn lacks_day(sample: &Sample<'_>, at: usize) -> bool {
    sample
        .cells(at)
        .flatten()
        .all(|text| text.contains(':') && is_time_of_day(text) || is_on_day_zero(text))
}

fn are_times_of_day(log: &Log, sample: &Sample<'_>, at: usize) -> bool {
    let (values, name) = (sample.values(at), &log.columns[at].shape.name);
    // A spreadsheet drops the zeros in front of `081500`. Other numbers soon have a minute or a second past 59.
    let is_compact = |text: &&str| text.len() <= 6 && is_time_of_day(&format!("{text:0>6}"));
    let is_telling = hint(name, TIME_WORDS) > 0.0
        || sample.counts(at).len() >= TELLING_DATES && values.iter().any(|text| text.len() == 6);
    !values.is_empty()
        && (lacks_day(sample, at)
            || is_telling && !is_named_id(name) && values.iter().all(is_compact))
}
