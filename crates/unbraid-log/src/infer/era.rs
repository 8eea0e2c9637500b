//! When a log was written: whether it is of our age, and where it starts if its times have no year.

use std::collections::BTreeSet;

use itertools::Itertools;
use unbraid_formats::time::{Cycle, Moment};

use super::{Peers, TimeCounter};
use crate::log::{Clock, Sample};
use crate::{Error, Log, Result};

/// Gives `clock` the era of `log`, and of its `peers` where times have no year. Returns any note on that.
pub(super) async fn settle(
    clock: &mut Clock,
    log: &Log,
    peers: &mut Peers,
    counter: &dyn TimeCounter,
) -> Result<Option<String>> {
    let moments = Sample::for_clock(log, clock, &[]).await.moments(clock);
    clock.era.is_modern = moments.iter().flatten().any(Moment::is_modern);
    let cycle = moments.iter().flatten().find_map(|moment| moment.cycle);
    let Some(cycle) = cycle.filter(|_| clock.era.start.is_none()) else { return Ok(None) };

    let names: Vec<_> = clock.own_columns().map(|at| log.columns[at].shape.name.clone()).collect();
    let (slot, start) = match peers.starts.get(&names[0]) {
        Some(&known) => known,
        None => {
            let mut timeline = Timeline { cycle, filled: BTreeSet::new(), files: Vec::new() };
            if !peers.are_several() {
                timeline.add(log, clock, counter).await?;
            }
            for file in peers.files().filter(|file| peers.are_several() && file.has_own(&names[0]))
            {
                let columns: Vec<_> =
                    names.iter().filter_map(|name| file.position(name).ok()).collect();
                timeline
                    .add(file, &Clock::new(file, &columns, clock.style.clone(), None), counter)
                    .await?;
            }
            let lacking = if cycle == Cycle::Year { "year" } else { "date" };
            let slot = timeline
                .start()
                .ok_or_else(|| Error::IncompleteTimes { column: names[0].clone(), lacking })?;
            // Events that come later may be older, but most are newer.
            let first = timeline.filled.range(slot..).next().copied().unwrap_or(0);
            let start = cycle.start(first, slot != 0, timeline.gap_before(first) / 4);
            *peers.starts.entry(names[0].clone()).or_insert((slot, start))
        }
    };
    clock.era.start = start;
    let years = if slot > Cycle::LEAP_DAY { "1999 and 2000" } else { "2000 and 2001" };
    Ok(Some(match (cycle, slot) {
        (Cycle::Year, 0) => "the times have no year, so all are put in 2000 (see --derive)".to_owned(),
        (Cycle::Year, _) => format!("the times have no year and pass New Year, so they are put in {years} (see --derive)"),
        (Cycle::Day, 0) => "the times have no date, so all are put on 1 January 2000 (see --derive)".to_owned(),
        (Cycle::Day, _) => "the times have no date and pass midnight, so they are put on 1 and 2 January 2000 (see --derive)".to_owned(),
    }))
}

/// Where times lie in their cycle, which is a circle.
struct Timeline {
    cycle: Cycle,
    /// The slots in which the log has any.
    filled: BTreeSet<u16>,
    /// The slots of a sample of each file, in the order of its rows.
    files: Vec<Vec<u16>>,
}

impl Timeline {
    async fn add(&mut self, log: &Log, clock: &Clock, counter: &dyn TimeCounter) -> Result<()> {
        self.filled.extend(counter.tally(log, clock).await?.slots);
        for file in log.sources() {
            let moments = Sample::for_clock(&file, clock, &[]).await.moments(clock);
            let own =
                moments.into_iter().flatten().filter(|moment| moment.cycle == Some(self.cycle));
            self.files.push(own.map(|moment| self.cycle.slot(moment.time)).dedup().collect());
        }
        self.files.retain(|file| !file.is_empty());
        Ok(())
    }

    /// The steps from one slot on to another.
    fn ahead(&self, from: u16, to: u16) -> u16 {
        (to + self.cycle.slots() - from) % self.cycle.slots()
    }

    /// The empty slots before a filled one.
    fn gap_before(&self, slot: u16) -> u16 {
        let previous = self.filled.range(..slot).next_back().or(self.filled.last());
        previous.map_or(0, |&previous| self.ahead(previous + 1, slot))
    }

    /// How far a file goes round from its first row, if it only goes on. A step of one slot back is disorder.
    fn distance(&self, file: &[u16]) -> Option<u32> {
        let step = |(&from, &to): (&u16, &u16)| match (self.ahead(from, to), self.ahead(to, from)) {
            (_, 1) => Some(-1),
            (ahead, back) => (ahead < back).then_some(i32::from(ahead)),
        };
        file.iter().tuple_windows().map(step).sum::<Option<i32>>()?.try_into().ok()
    }

    /// The slot in which the log starts, or 0 if it does not pass the end of the cycle. `None` if it goes round
    /// more than once.
    fn start(&self) -> Option<u16> {
        let (&first, slots) = (self.filled.first().unwrap_or(&0), u32::from(self.cycle.slots()));
        let distances: Vec<_> = self.files.iter().map(|file| self.distance(file)).collect();
        if distances.iter().flatten().any(|&distance| distance >= slots) {
            return None;
        }
        // The slot after the longest silence, which must be clearly longer than the one at the end of the cycle.
        let by_silence = |candidates: &mut dyn Iterator<Item = u16>| {
            let longest = candidates.max_by_key(|&slot| self.gap_before(slot));
            longest.filter(|&slot| self.gap_before(slot) > 2 * self.gap_before(first) + 1)
        };
        let start = match (&self.files[..], distances.iter().all(Option::is_some)) {
            ([file], true) => {
                let mut near = [file[0], self.ahead(1, file[0])]
                    .into_iter()
                    .filter(|slot| self.filled.contains(slot));
                let has_gap = |&slot: &u16| {
                    self.gap_before(slot)
                        > u16::from(self.cycle == Cycle::Year && slot == Cycle::LEAP_DAY + 1)
                };
                let is_full = self.filled.len() as u32 + 1 >= slots;
                match near.find(has_gap) {
                    None if is_full && file[0] != first => return None,
                    found => found.or_else(|| by_silence(&mut self.filled.iter().copied())),
                }
            }
            _ => by_silence(&mut self.filled.iter().copied()),
        };
        Some(start.filter(|&slot| slot != first).unwrap_or(0))
    }
}
