//! What the order of its rows says about a file: which of two events with one time came first.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::TryStreamExt;
use itertools::Itertools;
use unbraid_formats::time::Time;

use super::Roles;
use crate::log::{Clock, Sample, Ties};
use crate::{Error, LabelOptions, Log, Result};

/// Fewer steps back than this may be chance.
const MIN_STEPS: usize = 3;
/// An event is compared with so many others that share a value with it.
const NEARBY_ROWS: usize = 8;

/// What a sample shows of the order of one file.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowOrder {
    /// Its earliest and its latest time.
    range: Option<(Time, Time)>,
    /// Whether it has the newest events first,
    is_descending: bool,
    /// and if so, how it lists those with one time. `None` if nothing shows that.
    ties: Option<Ties>,
}

impl RowOrder {
    async fn new(
        file: &Log,
        clock: &Clock,
        activities: &[usize],
        rule: &[usize],
        given: Option<Ties>,
    ) -> Self {
        let sample = Sample::for_clock(file, clock, rule).await;
        let times = times(&sample, clock);
        let is_descending = is_descending(&sample, &times, rule);
        let ties = match given {
            _ if !is_descending => None,
            None => ties(file, clock, activities, rule).await,
            given => given,
        };
        Self { range: times.into_iter().flatten().minmax().into_option(), is_descending, ties }
    }

    /// For a file whose events are read one by one. `activities` and `rule` are names of columns, which it may lack.
    pub async fn by_names(
        file: &Log,
        clock: Option<&Clock>,
        activities: &[String],
        rule: &[String],
        options: &LabelOptions,
    ) -> Self {
        let Some(clock) = clock else { return Self::default() };
        let [activities, rule] = [activities, rule]
            .map(|names| Vec::from_iter(names.iter().filter_map(|name| file.position(name).ok())));
        Self::new(file, clock, &activities, &rule, given_ties(file, options)).await
    }

    /// For the start of a file, given what its `end` shows.
    pub fn until(self, end: Self) -> Self {
        let times = [self.range, end.range].into_iter().flatten().flat_map(<[Time; 2]>::from);
        Self { range: times.minmax().into_option(), ..self }
    }

    /// Whether rows with one time happened in the opposite order.
    pub fn reverses_ties(&self) -> bool {
        self.ties == Some(Ties::Reversed)
    }

    /// Puts files in the order that events with one time have. Neighbours whose times do not overlap are parts of one
    /// log, as rotated files are, and go by their times. Others stay as they are.
    pub fn sorted<T>(files: impl IntoIterator<Item = (Self, T)>) -> Vec<(Self, T)> {
        let (mut sorted, mut run) =
            (Vec::new(), BTreeMap::<(Option<(Time, Time)>, usize), _>::new());
        for (at, (order, file)) in files.into_iter().enumerate() {
            let key = (order.range, at);
            let [before, after] = [run.range(..key).next_back(), run.range(key..).next()]
                .map(|neighbour| neighbour.map(|((range, _), _)| *range));
            let ranges = before.into_iter().chain([order.range]).chain(after);
            if !ranges.tuple_windows().all(|(a, b)| a.zip(b).is_some_and(|(a, b)| a.1 <= b.0)) {
                sorted.extend(std::mem::take(&mut run).into_values());
            }
            run.insert(key, (order, file));
        }
        sorted.into_iter().chain(run.into_values()).collect()
    }
}

/// What the user has said of rows with one time in a file with the newest first.
pub(super) fn given_ties(log: &Log, options: &LabelOptions) -> Option<Ties> {
    let order = options.order.as_ref().filter(|order| log.means_rows(order))?;
    Some(if order == "rows" { Ties::Kept } else { Ties::Reversed })
}

impl Roles {
    /// Finds the files that have the newest events first, and those that follow each other in time, unless an order
    /// was given. It fails if one of them does not show how it lists the events of a case, and the columns of the
    /// `rule` are known.
    pub async fn find_descending(&mut self, log: &Log, rule: &[usize]) -> Result<()> {
        let Some(clock) = self.clock.as_mut().filter(|_| self.order.is_none()) else {
            return Ok(());
        };
        let activities: Vec<_> = self.activity.iter().chain(&self.stand_ins).copied().collect();
        let (shared, given) =
            (Arc::new((clock.clone(), activities, rule.to_vec())), self.given_ties);
        let files = log.for_each_source(|file| {
            let shared = Arc::clone(&shared);
            async move {
                let (clock, activities, rule) = &*shared;
                let order = RowOrder::new(&file, clock, activities, rule, given).await;
                (order, file.source_name().to_owned())
            }
        });
        let files: Vec<_> = files.try_collect().await?;
        for (order, file) in files.iter().filter(|(order, _)| order.is_descending) {
            let ties = order.ties.ok_or_else(|| Error::AmbiguousTies { file: file.clone() })?;
            clock.descending.insert(file.clone(), ties);
        }
        let reversed = files.iter().filter(|(order, _)| order.reverses_ties());
        self.notes.extend(reversal_note(reversed.map(|(_, file)| &**file)));
        let places = RowOrder::sorted(files.iter().enumerate().map(|(at, file)| (file.0, at)));
        if !places.is_sorted_by_key(|(_, at)| at) {
            clock.file_order = places.iter().map(|&(_, at)| files[at].1.clone()).zip(0..).collect();
        }
        Ok(())
    }
}

/// Says that the ties of these files are reversed, if there are any.
pub fn reversal_note<'a>(mut files: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = files.next()?;
    let files = match files.count() {
        0 => format!("{first} has"),
        others => format!("{first} and {others} more have"),
    };
    Some(format!(
        "{files} the newest events first, so rows with one time are taken last to first (see --order)"
    ))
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
