//! What the order of its rows says about a file: which of two events with one time came first.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::TryStreamExt;
use itertools::Itertools;
use unbraid_formats::time::Time;

use super::Roles;
use crate::log::{Clock, Sample, Ties};
use crate::{Error, Log, Result};

/// Fewer steps back than this may be chance.
const MIN_STEPS: usize = 3;
/// An event is compared with so many others that share a value with it.
const NEARBY_ROWS: usize = 8;

impl Roles {
    /// Finds the files that have the newest events first, and those that follow each other in time, unless an order was given. It fails if one of them does
    /// not show how it lists the events of a case, and the columns of the `rule` are known.
    pub async fn find_descending(&mut self, log: &Log, rule: &[usize]) -> Result<()> {
        let Some(clock) = self.clock.as_mut().filter(|_| self.order.is_none()) else {
            return Ok(());
        };
        let activities: Vec<_> = self.activity.iter().chain(&self.stand_ins).copied().collect();
        let shared = Arc::new((clock.clone(), rule.to_vec()));
        let mut files = log.for_each_source(|file| {
            let shared = Arc::clone(&shared);
            async move {
                let (clock, rule) = &*shared;
                let sample = Sample::for_clock(&file, clock, rule).await;
                let times = times(&sample, clock);
                let range = times.iter().flatten().copied().minmax().into_option();
                (is_descending(&sample, &times, rule), range, file)
            }
        });
        let (mut descending, mut ranges) = (Vec::new(), Vec::new());
        while let Some((is_descending, range, file)) = files.try_next().await? {
            let name = file.source_name().to_owned();
            ranges.push((range, name.clone()));
            if !is_descending {
                continue;
            }
            let ties = match self.given_ties {
                Some(ties) => ties,
                None => ties(&file, clock, &activities, rule)
                    .await
                    .ok_or_else(|| Error::AmbiguousTies { file: name.clone() })?,
            };
            descending.push((name, ties));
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
        clock.file_order = file_order(ranges);
        clock.descending = descending.into_iter().collect();
        Ok(())
    }
}

/// The place of each file, given the range of its times. Neighbours whose times do not overlap are parts of one log,
/// as rotated files are, and go by their times. It is empty if that changes nothing.
fn file_order(files: Vec<(Option<(Time, Time)>, String)>) -> BTreeMap<String, usize> {
    let (mut order, mut run) = (Vec::new(), BTreeSet::<(Option<(Time, Time)>, usize)>::new());
    for (at, &(range, _)) in files.iter().enumerate() {
        let [before, after] =
            [run.range(..(range, at)).next_back(), run.range((range, at)..).next()];
        let ranges = before.map(|it| it.0).into_iter().chain([range]).chain(after.map(|it| it.0));
        if !ranges.tuple_windows().all(|(a, b)| a.zip(b).is_some_and(|(a, b)| a.1 <= b.0)) {
            order.extend(std::mem::take(&mut run));
        }
        run.insert((range, at));
    }
    let order = Vec::from_iter(order.into_iter().chain(run).map(|(_, at)| at));
    if order.is_sorted() {
        BTreeMap::new()
    } else {
        order.into_iter().map(|at| files[at].1.clone()).zip(0..).collect()
    }
}

fn times(sample: &Sample<'_>, clock: &Clock) -> Vec<Option<Time>> {
    sample.moments(clock).into_iter().map(|moment| Some(moment?.time)).collect()
}

/// Whether time goes back more than twice as often as it goes on: among the rows that share a value of the `rule`
/// or, if those have too few steps, from row to row.
fn is_descending(sample: &Sample<'_>, times: &[Option<Time>], rule: &[usize]) -> bool {
    let in_cases = |&column: &usize| {
        let mut last = HashMap::new();
        let rows = sample.cells(column).zip(times).filter_map(|(value, time)| value.zip(*time));
        rows.filter_map(move |(value, time)| Some(time.cmp(&last.insert(value, time)?)))
    };
    let mut steps = rule.iter().flat_map(in_cases).filter(|step| step.is_ne()).counts();
    if steps.values().sum::<usize>() < MIN_STEPS {
        steps = times.iter().flatten().tuple_windows().map(|(a, b)| b.cmp(a)).counts();
    }
    let count = |step| steps.get(&step).copied().unwrap_or(0);
    count(Ordering::Less) >= MIN_STEPS.max(2 * count(Ordering::Greater) + 1)
}

/// A file that was reversed has its ties reversed too, and one that was sorted by a spreadsheet has not. The
/// activities tell which: among rows that share a value, those with different times show what follows what.
/// `None` if all rows that share a value of the `rule` have one time, so that only its cases may be in reverse.
async fn ties(file: &Log, clock: &Clock, activities: &[usize], rule: &[usize]) -> Option<Ties> {
    let Some(&activity) = activities.iter().find(|&&at| file.has_own(&file.columns[at].shape.name))
    else {
        return Some(Ties::Reversed);
    };
    let columns = if rule.is_empty() { &file.selected } else { rule };
    let sample = Sample::for_clock(file, clock, &[columns, &[activity]].concat()).await;
    let events: Vec<_> = times(&sample, clock)
        .into_iter()
        .zip(sample.cells(activity))
        .map(|(time, name)| time.zip(name))
        .collect();
    let (mut has_steps, mut has_ties) = (false, false);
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
        has_steps |= !follows.is_empty();
        has_ties |= tied.iter().any(|(a, b)| a != b);
        let count = |pair| follows.get(&pair).copied().unwrap_or(0.0);
        let vote = |(a, b)| (count((a, b)) - count((b, a))) / (count((a, b)) + count((b, a)) + 1.0);
        // A column that links unrelated events gives votes that cancel out, so the clearest column decides.
        tied.iter().copied().map(vote).sum::<f64>() / (tied.len() as f64 + 1.0).sqrt()
    };
    let time = clock.columns();
    let ids = columns.iter().filter(|at| **at != activity && !time.contains(at));
    let clearest = ids.map(votes_for_keeping).max_by(|a, b| a.abs().total_cmp(&b.abs()));
    let ties = if clearest.is_some_and(|votes| votes > 0.0) { Ties::Kept } else { Ties::Reversed };
    (has_steps || !has_ties || rule.is_empty()).then_some(ties)
}
