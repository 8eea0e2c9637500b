//! What the order of its rows says about the times of a file: which of two events with one time came first,
//! and on which side of a change of the clocks an event lies.

use std::cmp::Ordering;
use std::collections::HashMap;

use itertools::Itertools;
use unbraid_formats::time::Time;

use super::{Roles, TimeCounter};
use crate::log::{Clock, Sample, Ties};
use crate::{Log, Result};

/// Fewer steps back than this may be chance.
const MIN_STEPS: usize = 3;
/// An event is compared with so many others that share a value with it.
const NEARBY_ROWS: usize = 8;

impl Roles {
    /// Finds the files that have the newest events first, unless an order was given.
    pub async fn find_descending(&mut self, log: &Log) {
        let Some(clock) =
            self.clock.as_mut().filter(|_| self.order.is_none() && !self.keeps_row_order)
        else {
            return;
        };
        let activities: Vec<_> = self.activity.iter().chain(&self.stand_ins).copied().collect();
        let mut descending = Vec::new();
        for run in log.runs_of_sources() {
            if is_descending(&times(&Sample::for_clock(&run[0], clock, &[]).await, clock)) {
                let ties = ties(&run[0], clock, &activities).await;
                descending.extend(run.iter().map(|file| (file.source_name().to_owned(), ties)));
            }
        }
        let mut reversed =
            descending.iter().filter(|(_, ties)| *ties == Ties::Reversed).map(|(name, _)| name);
        if let Some(first) = reversed.next() {
            let files = match reversed.count() {
                0 => format!("{first} has"),
                others => format!("{first} and {others} more have"),
            };
            self.notes.push(format!("{files} the newest events first, so rows with one time are taken last to first (see --order)"));
        }
        clock.descending = descending.into_iter().collect();
    }

    /// Finds the events that lie in the second pass of an hour that clocks repeat, for a run that writes times.
    pub async fn find_second_pass(&mut self, log: &Log, counter: &dyn TimeCounter) -> Result<()> {
        if let Some(clock) = self.clock.as_mut().filter(|clock| clock.zone.is_set()) {
            let (later, _) = counter.tally(log, clock).await?.second_pass();
            clock.second_pass = later.iter().map(|time| time.event).collect();
        }
        Ok(())
    }
}

fn times(sample: &Sample<'_>, clock: &Clock) -> Vec<Option<Time>> {
    sample.moments(clock).into_iter().map(|moment| Some(moment?.time)).collect()
}

/// Whether time goes back from row to row more than twice as often as it goes on.
fn is_descending(times: &[Option<Time>]) -> bool {
    let steps = times.iter().flatten().tuple_windows().map(|(a, b)| b.cmp(a)).counts();
    let count = |step| steps.get(&step).copied().unwrap_or(0);
    count(Ordering::Less) >= MIN_STEPS.max(2 * count(Ordering::Greater) + 1)
}

/// A file that was reversed has its ties reversed too, and one that was sorted by a spreadsheet has not. The
/// activities tell which: among rows that share a value, those with different times show what follows what.
async fn ties(file: &Log, clock: &Clock, activities: &[usize]) -> Ties {
    let Some(&activity) = activities.iter().find(|&&at| file.has_own(&file.columns[at].shape.name))
    else {
        return Ties::Reversed;
    };
    let sample = Sample::for_clock(file, clock, &[&file.selected[..], &[activity]].concat()).await;
    let events: Vec<_> = times(&sample, clock)
        .into_iter()
        .zip(sample.cells(activity))
        .map(|(time, name)| time.zip(name))
        .collect();
    let votes_for_keeping = |&column: &usize| {
        let (mut seen, mut follows, mut tied) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, f64>::new(), Vec::new());
        for (value, event) in
            sample.cells(column).zip(&events).filter_map(|(value, event)| value.zip(*event))
        {
            let rows: &mut Vec<(Time, &str)> = seen.entry(value).or_default();
            for above in rows.iter().rev().take(NEARBY_ROWS) {
                match above.0.cmp(&event.0) {
                    Ordering::Equal => tied.push((above.1, event.1)),
                    Ordering::Less => *follows.entry((above.1, event.1)).or_default() += 1.0,
                    Ordering::Greater => *follows.entry((event.1, above.1)).or_default() += 1.0,
                }
            }
            rows.push(event);
        }
        let count = |pair| follows.get(&pair).copied().unwrap_or(0.0);
        let vote = |(a, b)| (count((a, b)) - count((b, a))) / (count((a, b)) + count((b, a)) + 1.0);
        // A column that links unrelated events gives votes that cancel out, so the clearest column decides.
        tied.iter().copied().map(vote).sum::<f64>() / (tied.len() as f64 + 1.0).sqrt()
    };
    let time = clock.columns();
    let ids = file.selected.iter().filter(|at| **at != activity && !time.contains(at));
    let clearest = ids.map(votes_for_keeping).max_by(|a, b| a.abs().total_cmp(&b.abs()));
    if clearest.is_some_and(|votes| votes > 0.0) { Ties::Kept } else { Ties::Reversed }
}
