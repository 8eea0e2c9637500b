//! What the order of its rows says about a file: which of two events with one time came first.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::TryStreamExt;
use itertools::Itertools;
use unbraid_core::cases::{Cases, RepeatedHour, TimeTally};
use unbraid_formats::text::TextView;
use unbraid_formats::time::Time;
use unbraid_formats::{ColumnRequest, TextBatch};
use xxhash_rust::xxh3::xxh3_64;

use super::Roles;
use super::tally::{check_hour, hour_warning};
use crate::log::{Clock, Reader, Sample, SplitSize, Ties};
use crate::{Error, LabelOptions, Log, Result};

/// Fewer steps back than this may be chance.
const MIN_STEPS: usize = 3;
/// An event is compared with so many others that share a value with it.
const NEARBY_ROWS: usize = 8;

/// What a sample shows of the order of one file.
#[derive(Clone, Debug, Default)]
pub struct RowOrder {
    /// Its earliest and its latest time.
    range: Option<(Time, Time)>,
    direction: Direction,
    /// The columns whose values its cases share, as far as those are known or lie together in it.
    keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Direction {
    #[default]
    Ascending,
    /// It has the newest events first, and lists those with one time so.
    Descending(Ties),
    /// The same, where nothing shows how it lists them.
    Unclear,
}

impl RowOrder {
    async fn new(
        file: &Log,
        clock: &Clock,
        activities: &[usize],
        rule: &[usize],
        given: Option<Ties>,
    ) -> Self {
        let (mut sample, mut keys) = (Sample::for_clock(file, clock, rule).await, rule.to_vec());
        let mut times = times(&sample, clock);
        let range = times.iter().flatten().copied().minmax().into_option();
        if rule.is_empty() && !times.iter().flatten().is_sorted() {
            sample = Sample::for_clock(file, clock, &file.selected).await;
            times = self::times(&sample, clock);
            keys.extend(grouping_column(file, &sample, &[&clock.columns(), activities].concat()));
        }
        let direction = match given {
            _ if !is_descending(&sample, &times, &keys) => Direction::Ascending,
            Some(ties) => Direction::Descending(ties),
            None => ties(file, clock, activities, &keys)
                .await
                .map_or(Direction::Unclear, Direction::Descending),
        };
        Self {
            range,
            direction,
            keys: keys.iter().map(|&at| file.columns[at].shape.name.clone()).collect(),
        }
    }

    /// For a file whose events are read one by one. `activities` and `rule` are names of columns, which it may lack.
    /// It fails if the file does not show how it lists the events of a case.
    pub async fn by_names(
        file: &Log,
        clock: Option<&Clock>,
        activities: &[String],
        rule: &[String],
        options: &LabelOptions,
    ) -> Result<Self> {
        let Some(clock) = clock else { return Ok(Self::default()) };
        let [activities, rule] = [activities, rule].map(|names| positions(file, names));
        let order = Self::new(file, clock, &activities, &rule, given_ties(file, options)).await;
        match order.direction {
            Direction::Unclear => Err(Error::AmbiguousTies { file: file.source_name().to_owned() }),
            _ => Ok(order),
        }
    }

    /// Reads all times of that file, to tell the passes of an hour that clocks repeat as labelling does. It gives any
    /// warning too, and fails if the times need a zone.
    pub async fn hour(
        &self,
        file: &Log,
        mut clock: Clock,
    ) -> Result<(RepeatedHour, Option<String>)> {
        if let Direction::Descending(ties) = self.direction {
            clock.descending.insert(file.source_name().to_owned(), ties);
        }
        let keys = positions(file, &self.keys);
        let wants = keys.iter().map(|&at| ColumnRequest::Value(at)).chain(clock.wants());
        let reader = Arc::new(Reader::new(file, wants.collect(), None));
        // All that matters of the cases is whether a row is in that of the row before.
        let (mut tally, mut cases, mut last) =
            (TimeTally::default(), Vec::<u32>::new(), vec![None; keys.len()]);
        for split in SplitSize::new(&file.files, 1, None).guess(&file.files) {
            for batch in Arc::clone(&reader).read(split).await? {
                let TextBatch { rows, columns } = batch?;
                tally.add(clock.tally(&columns, false).tally);
                let views = Vec::from_iter(
                    columns[..keys.len()].iter().map(|column| TextView::new(column)),
                );
                for row in (0..rows).filter(|_| !keys.is_empty()) {
                    let mut goes_on = false;
                    for (last, view) in last.iter_mut().zip(&views) {
                        let value = view.get(row).map(|text| xxh3_64(text.as_bytes()));
                        goes_on |= std::mem::replace(last, value) == value && value.is_some();
                    }
                    cases.push(cases.last().map_or(0, |case| case + u32::from(!goes_on)));
                }
            }
        }
        tally.set_cases(&Cases(cases));
        check_hour(file, &clock, &tally)?;
        Ok((RepeatedHour::of_tally(&tally), hour_warning(&tally)))
    }

    /// For the start of a file, given what its `end` shows.
    pub fn until(self, end: &Self) -> Self {
        let times = [self.range, end.range].into_iter().flatten().flat_map(<[Time; 2]>::from);
        Self { range: times.minmax().into_option(), ..self }
    }

    /// Whether rows with one time happened in the opposite order.
    pub fn reverses_ties(&self) -> bool {
        self.direction == Direction::Descending(Ties::Reversed)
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
        for (order, file) in &files {
            let unclear = || Error::AmbiguousTies { file: file.clone() };
            let ties = match order.direction {
                Direction::Ascending => continue,
                Direction::Descending(ties) => ties,
                Direction::Unclear if rule.is_empty() => {
                    self.warnings.push(format!("{} (see --order)", unclear()));
                    Ties::Reversed
                }
                Direction::Unclear => return Err(unclear()),
            };
            clock.descending.insert(file.clone(), ties);
        }
        let reversed = files.iter().filter(|(order, _)| order.reverses_ties());
        self.notes.extend(reversal_note(reversed.map(|(_, file)| &**file)));
        let places =
            RowOrder::sorted(files.iter().enumerate().map(|(at, file)| (file.0.clone(), at)));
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

fn positions(file: &Log, names: &[String]) -> Vec<usize> {
    names.iter().filter_map(|name| file.position(name).ok()).collect()
}

/// The column by which the rows are grouped, if any is: each of its values fills one run of rows. Of several, it is the
/// one with the most values. The columns that are `taken` are none.
fn grouping_column(file: &Log, sample: &Sample<'_>, taken: &[usize]) -> Option<usize> {
    let runs = |&at: &usize| {
        let runs = sample.cells(at).flatten().dedup().count();
        let is_grouped = runs >= MIN_STEPS
            && 2 * runs <= sample.values(at).len()
            && runs == sample.counts(at).len();
        is_grouped.then_some((runs, at))
    };
    file.selected.iter().filter(|at| !taken.contains(at)).filter_map(runs).max().map(|(_, at)| at)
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
