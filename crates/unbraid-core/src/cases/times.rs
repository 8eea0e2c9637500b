//! What the times of a log show together: how they parse, and how they pass an hour that clocks repeat.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Cases, NO_CASE};

/// A log is seldom in perfect order. A step back of more than these microseconds is the clocks' own.
const DISORDER: i64 = 5 * 60 * 1_000_000;
const HOUR: i64 = 3600 * 1_000_000;
/// So many such steps show whether they lie within cases.
const EXAMPLES: usize = 64;
/// After so many steps back in a row, a file is taken to have the newest events first.
const FALLS: u8 = 2;

/// How the texts of times parsed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeTally {
    /// All events, with a time or not.
    pub events: u64,
    /// The texts that did parse.
    pub parsed: u64,
    /// Of those, the ones in another format than their column's.
    pub in_other_format: u64,
    /// Those that stand for no time.
    pub placeholders: u64,
    /// Those that did not parse.
    pub failed: u64,
    /// The first of those.
    pub example: Option<String>,
    /// Differs between two readings that give any event different times.
    pub checksum: u64,
    /// The earliest and the latest time, in microseconds.
    pub range: Option<(i64, i64)>,
    /// Of times with no year, the parts of the year or the day in which any lies.
    pub slots: BTreeSet<u16>,
    /// The times that clocks show twice, in the order of their events.
    pub repeated: Vec<RepeatedTime>,
    /// The first few events at which time runs against the direction of their file outside such an hour.
    pub disorder: Vec<u64>,
    /// The steps back that may be the clocks' own, among times whose zone is not known.
    pub setbacks: Vec<Setback>,
    /// The first and the last of those times, if their file has the oldest events first.
    pub ends: Option<[i64; 2]>,
}

/// A step from one row to the next that goes back within an hour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    /// The number of the event that it leads to.
    pub event: u64,
    /// The time that it goes back to, in microseconds.
    pub time: i64,
    /// Whether both rows are known to be of one case, and cases to be in the order of time.
    pub is_in_case: bool,
}

impl Setback {
    /// `None` unless `time` is well before the `previous` one, and in its hour.
    #[inline]
    pub fn new(event: u64, previous: i64, time: i64) -> Option<Self> {
        (time - previous < -DISORDER && time / HOUR == previous / HOUR).then_some(Self {
            event,
            time,
            is_in_case: false,
        })
    }
}

/// A local time in the hour before clocks go back, or in the one after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepeatedTime {
    /// The number of its event.
    pub event: u64,
    /// Its number among the events that have a time.
    pub place: u64,
    /// The two instants that it may be, in microseconds.
    pub instants: [i64; 2],
    /// A hash of the name of its file.
    pub file: u64,
    /// Whether its file has the newest events first.
    pub is_descending: bool,
    /// Its case, once that is known.
    pub case: Option<u32>,
}

impl TimeTally {
    /// Adds the tally of later events.
    pub fn add(&mut self, later: Self) {
        let renumbered = |time: RepeatedTime| RepeatedTime {
            event: self.events + time.event,
            place: self.parsed + time.place,
            ..time
        };
        self.repeated.extend(Vec::from_iter(later.repeated.into_iter().map(renumbered)));
        let between =
            self.ends.zip(later.ends).and_then(|(own, later)| Setback::new(0, own[1], later[0]));
        let setbacks = between.into_iter().chain(later.setbacks);
        self.setbacks
            .extend(setbacks.map(|step| Setback { event: self.events + step.event, ..step }));
        self.ends = later.ends.map(|[first, last]| [self.ends.map_or(first, |own| own[0]), last]);
        let disorder = later.disorder.iter().map(|event| self.events + event);
        self.disorder.extend(disorder.take(EXAMPLES - self.disorder.len()));
        self.events += later.events;
        self.parsed += later.parsed;
        self.in_other_format += later.in_other_format;
        self.placeholders += later.placeholders;
        self.failed += later.failed;
        self.checksum = self.checksum.wrapping_add(later.checksum);
        self.example = self.example.take().or(later.example);
        self.slots.extend(later.slots);
        later.range.into_iter().for_each(|(first, last)| self.cover(first, last));
    }

    /// Widens the range to these times.
    #[inline]
    pub fn cover(&mut self, first: i64, last: i64) {
        let range = self.range.get_or_insert((first, last));
        *range = (range.0.min(first), range.1.max(last));
    }

    /// Notes a step from one row to the next, in microseconds along the direction of their file.
    #[inline]
    pub fn step(&mut self, micros: i64) {
        if micros < -DISORDER && self.disorder.len() < EXAMPLES {
            self.disorder.push(self.events);
        }
    }

    /// Whether more than one time in a hundred did not parse.
    pub fn has_too_many_failures(&self) -> bool {
        100 * self.failed > self.failed + self.parsed
    }

    /// Tells it the cases of the events.
    pub fn set_cases(&mut self, Cases(cases): &Cases) {
        let case = |event: u64| cases.get(event as usize).copied().filter(|&case| case != NO_CASE);
        self.repeated.iter_mut().for_each(|time| time.case = case(time.event));
        let is_in_case = |event: u64| case(event).is_some() && case(event) == case(event - 1);
        // Where the rows of a case are in no order, a step back says nothing.
        let are_in_order = !self.disorder.iter().any(|&event| is_in_case(event));
        self.setbacks
            .iter_mut()
            .for_each(|step| step.is_in_case = are_in_order && is_in_case(step.event));
    }

    /// The setbacks that put events out of order, in a file or in a case that is otherwise sorted.
    pub fn telling_setbacks(&self) -> impl Iterator<Item = &Setback> {
        self.setbacks.iter().filter(|step| step.is_in_case || self.disorder.is_empty())
    }

    /// The repeated times that the order of the rows puts after the change of the clocks, and whether that
    /// order is sure. It is if time goes back once in each such hour, and nowhere else. If it does so twice, the rows of
    /// each case are taken by themselves, so that those stay in their order.
    pub fn second_pass(&self) -> (Vec<RepeatedTime>, bool) {
        let (mut later, mut is_sure) =
            (Vec::new(), self.repeated.is_empty() || self.disorder.is_empty());
        for run in self.repeated.chunk_by(|a, b| a.place + 1 == b.place && a.file == b.file) {
            match second_pass(run) {
                (own, true) => {
                    is_sure &= !own.is_empty() && own.len() < run.len();
                    later.extend(own);
                }
                (_, false) => {
                    later.extend(
                        run.chunk_by(|a, b| a.case == b.case).flat_map(|case| second_pass(case).0),
                    );
                    is_sure = false;
                }
            }
        }
        (later, is_sure)
    }
}

/// The same for rows that follow each other.
fn second_pass(run: &[RepeatedTime]) -> (Vec<RepeatedTime>, bool) {
    let falls = if run[0].is_descending { FALLS } else { 0 };
    let (mut hour, mut is_sure) = (RepeatedHour { falls, ..RepeatedHour::default() }, true);
    let later = run.iter().copied().filter(|time| {
        let is_later = hour.is_second_pass(time.instants);
        is_sure &= hour.turns < 2;
        is_later
    });
    (later.collect(), is_sure)
}

/// Follows the rows of a file through an hour that clocks show twice.
#[derive(Clone, Debug, Default)]
pub struct RepeatedHour {
    /// For each earlier instant, whether the rows that have it are in the second pass, if a tally has shown that.
    known: BTreeMap<i64, VecDeque<bool>>,
    /// The time of the row before. In the hour, that is its earlier instant.
    previous: Option<i64>,
    is_inside: bool,
    /// How many steps in a row time had gone back before the hour.
    falls: u8,
    /// How often it has turned round in the hour.
    turns: usize,
}

impl RepeatedHour {
    /// For a file whose times have been counted.
    pub fn of_tally(tally: &TimeTally) -> Self {
        let (later, mut hour) = (
            BTreeSet::from_iter(tally.second_pass().0.iter().map(|time| time.event)),
            Self::default(),
        );
        for time in &tally.repeated {
            hour.known.entry(time.instants[0]).or_default().push_back(later.contains(&time.event));
        }
        hour
    }

    /// For the next row that has a time, if that may be either of these instants.
    pub fn is_second_pass(&mut self, [first, second]: [i64; 2]) -> bool {
        if let Some(known) = self.known.get_mut(&first).and_then(VecDeque::pop_front) {
            return known;
        }
        let step = self.previous.replace(first).map(|previous| first - previous);
        let is_descending = self.falls >= FALLS;
        self.turns = match step.filter(|step| self.is_inside && step.abs() < second - first) {
            Some(step) => {
                self.turns + usize::from(if is_descending { -step } else { step } < -DISORDER)
            }
            None => 0,
        };
        self.is_inside = true;
        is_descending != (self.turns % 2 == 1)
    }

    /// For the next row that has any other time.
    pub fn pass(&mut self, time: i64) {
        self.falls = match self.previous.replace(time) {
            Some(previous) if time <= previous => {
                self.falls.saturating_add((time < previous).into())
            }
            _ => 0,
        };
        self.is_inside = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The events in the second pass, given each one's minute in the hour.
    fn later(minutes: &[i64], is_descending: bool) -> (Vec<u64>, bool) {
        let mut tally = TimeTally::default();
        for minute in minutes {
            let instants = [*minute, minute + 60].map(|minute| minute * 60_000_000);
            let repeated = vec![RepeatedTime {
                event: 0,
                place: 0,
                instants,
                file: 0,
                is_descending,
                case: None,
            }];
            tally.add(TimeTally { events: 1, parsed: 1, repeated, ..TimeTally::default() });
        }
        let (later, is_sure) = tally.second_pass();
        (later.iter().map(|time| time.event).collect(), is_sure)
    }

    #[test]
    fn a_step_back_starts_the_second_pass() {
        assert_eq!(later(&[10, 50, 49, 5, 30], false), (vec![3, 4], true));
        assert_eq!(later(&[30, 5, 50, 10], true), (vec![0, 1], true));
        assert_eq!(later(&[10, 20], false), (vec![], false));
        assert_eq!(later(&[50, 5, 50, 5], false), (vec![1, 2], false));
    }
}
