//! What the times of a log show together: how they parse, and how they pass an hour that clocks repeat.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A log is seldom in perfect order. A step back of more than these microseconds is the clocks' own.
const DISORDER: i64 = 5 * 60 * 1_000_000;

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
    /// Whether its file has the newest events first.
    pub is_descending: bool,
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

    /// Whether more than one time in a hundred did not parse.
    pub fn has_too_many_failures(&self) -> bool {
        100 * self.failed > self.failed + self.parsed
    }

    /// The repeated times that the order of the rows puts after the change of the clocks, and whether that
    /// order is sure: it is not if time goes back twice in one such hour.
    pub fn second_pass(&self) -> (Vec<RepeatedTime>, bool) {
        let (mut later, mut is_sure) = (Vec::new(), true);
        for run in self
            .repeated
            .chunk_by(|a, b| a.place + 1 == b.place && a.is_descending == b.is_descending)
        {
            let mut run = run.to_vec();
            if run[0].is_descending {
                run.reverse();
            }
            let (mut hour, mut was_later) = (RepeatedHour::default(), false);
            for time in run {
                let is_later = hour.is_second_pass(time.instants);
                is_sure &= is_later || !was_later || hour.is_new;
                was_later = is_later;
                later.extend(is_later.then_some(time));
            }
        }
        (later, is_sure)
    }
}

/// Follows the rows of a file through an hour that clocks show twice.
#[derive(Clone, Copy, Debug, Default)]
pub struct RepeatedHour {
    /// The earlier instant of the row before, if that was in the hour too.
    previous: Option<i64>,
    is_second_pass: bool,
    /// Whether the last row was the first in its hour.
    is_new: bool,
}

impl RepeatedHour {
    /// For the next row that has a time, if that may be either of these instants.
    pub fn is_second_pass(&mut self, [first, second]: [i64; 2]) -> bool {
        let step = self.previous.replace(first).map(|previous| first - previous);
        let step = step.filter(|step| step.abs() < second - first);
        self.is_new = step.is_none();
        self.is_second_pass = step.is_some_and(|step| self.is_second_pass != (step < -DISORDER));
        self.is_second_pass
    }

    /// For the next row that has any other time.
    pub fn leave(&mut self) {
        self.previous = None;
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
            let repeated = vec![RepeatedTime { event: 0, place: 0, instants, is_descending }];
            tally.add(TimeTally { events: 1, parsed: 1, repeated, ..TimeTally::default() });
        }
        let (later, is_sure) = tally.second_pass();
        (later.iter().map(|time| time.event).collect(), is_sure)
    }

    #[test]
    fn a_step_back_starts_the_second_pass() {
        assert_eq!(later(&[10, 50, 49, 5, 30], false), (vec![3, 4], true));
        assert_eq!(later(&[30, 5, 50, 10], true), (vec![1, 0], true));
        assert_eq!(later(&[10, 20], false), (vec![], true));
        assert_eq!(later(&[50, 5, 50, 5], false), (vec![1, 2], false));
    }
}
