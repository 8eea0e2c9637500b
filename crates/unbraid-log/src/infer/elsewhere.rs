//! Different systems call their time and their activity by different names, in their own files or in one.

use std::collections::BTreeSet;

use itertools::Itertools;
use unbraid_formats::grammar::SOURCE_LINE;
use unbraid_formats::time::TimeFormat;

use super::{Peers, Roles, TimeCounter, guess, listed, names};
use crate::log::{Clock, Origin, Sample};
use crate::{Error, LabelOptions, Log, Result};

/// So many more columns are guessed for each role.
const MOST: usize = 16;

/// The different sets of columns that files have.
struct Schemas<'a>(&'a Log, BTreeSet<BTreeSet<&'a str>>);

impl<'a> Schemas<'a> {
    fn new(log: &'a Log) -> Self {
        let files = log.files.files.iter();
        Self(
            log,
            files
                .map(|(_, file)| file.columns().iter().map(|column| &*column.name).collect())
                .collect(),
        )
    }

    /// Those of the `candidates` that are in a set with this column.
    fn beside(&self, column: usize, candidates: &[usize]) -> Vec<usize> {
        let Self(log, schemas) = self;
        let name = |at: usize| &*log.columns[at].shape.name;
        let is_beside = |&at: &usize| {
            schemas.iter().any(|schema| schema.contains(name(column)) && schema.contains(name(at)))
        };
        candidates.iter().copied().filter(is_beside).collect()
    }

    /// For each set with none of the columns `known`, those of its columns that are in no set with any.
    fn without(&self, known: &[usize]) -> Vec<Vec<usize>> {
        let Self(log, schemas) = self;
        let has = |schema: &BTreeSet<&str>, at: usize| {
            let column = &log.columns[at];
            match column.origin {
                Origin::Stored => schema.contains(&*column.shape.name),
                Origin::Extracted { column, .. } => {
                    schema.contains(&*log.columns[column].shape.name)
                        && !schema.contains(SOURCE_LINE)
                }
                _ => true,
            }
        };
        let (served, rest): (Vec<_>, Vec<_>) =
            schemas.iter().partition(|schema| known.iter().any(|&at| has(schema, at)));
        let own = |schema| {
            let is_own =
                |&at: &usize| has(schema, at) && !served.iter().any(|other| has(other, at));
            let own = log.selected.iter().copied().filter(is_own);
            own.filter(|&at| !log.columns[at].shape.is_list).collect()
        };
        rest.into_iter().map(own).collect()
    }
}

/// What `guess` finds, again and again, for the events that lack the `known` columns although their file has
/// those. It is given the `candidates` of such files that no event fills beside a known one.
fn in_other_rows(
    log: &Log,
    sample: &Sample<'_>,
    candidates: &[usize],
    known: &[usize],
    guess: impl Fn(&[usize]) -> Vec<usize>,
) -> Vec<Vec<usize>> {
    let (mut found, mut served) = (Vec::new(), vec![false; sample.rows()]);
    let mut latest = known.to_vec();
    while !latest.is_empty() && found.len() < MOST {
        for &at in &latest {
            served.iter_mut().zip(sample.cells(at)).for_each(|(is, cell)| *is |= cell.is_some());
        }
        if !served.contains(&false) {
            break;
        }
        let mut own = Schemas::new(log).beside(known[0], candidates);
        own.retain(|&at| sample.cells(at).zip(&served).all(|(cell, is)| cell.is_none() || !is));
        latest = guess(&own);
        found.extend((!latest.is_empty()).then(|| latest.clone()));
    }
    found
}

/// The columns that stand in for the `time`, in turn, in files that have it for only some of their events.
pub(super) fn times_in_other_rows(
    log: &Log,
    sample: &Sample<'_>,
    candidates: &[usize],
    time: &[usize],
) -> Vec<Vec<usize>> {
    let is_named = |&at: &usize| {
        let name = &log.columns[at].shape.name;
        names::is_named_time(name) && !names::is_named_other_time(name)
    };
    let named = Vec::from_iter(candidates.iter().copied().filter(is_named));
    in_other_rows(log, sample, &named, time, |own| guess::time(log, sample, own, &[]))
}

/// The same for the `activity`.
pub fn activities_in_other_rows(
    log: &Log,
    sample: &Sample<'_>,
    candidates: &[usize],
    activity: Option<usize>,
) -> Vec<usize> {
    let mut named = candidates.to_vec();
    named.retain(|&at| names::may_be_named_activity(&log.columns[at].shape.name));
    let guess = |own: &[usize]| Vec::from_iter(guess::activity(log, sample, own));
    in_other_rows(log, sample, &named, activity.as_slice(), guess).concat()
}

impl Roles {
    /// For the events that lack the time that is known.
    pub(super) async fn other_clock(
        &mut self,
        log: &Log,
        counter: &dyn TimeCounter,
        time: &[usize],
        options: &LabelOptions,
    ) -> Result<Clock> {
        let clock = self.clock(log, counter, &mut Peers::default(), time, options, true).await?;
        self.notes.push(stand_in_note(log, time, "time"));
        self.notes = self.notes.drain(..).unique().collect();
        Ok(clock)
    }

    /// Guesses a time for the files that lack the one that is known. Returns why any could not be read.
    pub async fn time_elsewhere(
        &mut self,
        log: &Log,
        counter: &dyn TimeCounter,
        options: &LabelOptions,
    ) -> Result<Vec<Error>> {
        let mut unread = Vec::new();
        let Some(mut clock) = self.clock.take_if(|_| !self.is_time_settled) else {
            return Ok(unread);
        };
        let (schemas, mut skipped) = (Schemas::new(log), 0);
        for _ in 0..MOST {
            let Some(mut own) = schemas.without(&clock.columns()).into_iter().nth(skipped) else {
                break;
            };
            own.retain(|&at| !names::is_named_other_time(&log.columns[at].shape.name));
            let time = guess::time(log, &Sample::with_values(log, &own).await, &own, &[]);
            if time.is_empty() {
                skipped += 1;
                continue;
            }
            match self.other_clock(log, counter, &time, options).await {
                Err(error) if error.is_about_times() => {
                    unread.push(error);
                    skipped += 1;
                }
                other => clock.others.push(other?),
            }
        }
        let is_unused = |format: &TimeFormat| unread.is_empty() && !clock.uses(format);
        if let Some(format) = options.time_format.clone().filter(is_unused) {
            return Err(Error::UnusedTimeFormat(format));
        }
        self.clock = Some(clock);
        self.notes = self.notes.drain(..).unique().collect();
        Ok(unread)
    }

    /// The same for a run whose result has these times. Any that cannot be read stop it.
    pub async fn require_time_elsewhere(
        &mut self,
        log: &Log,
        counter: &dyn TimeCounter,
        options: &LabelOptions,
    ) -> Result<()> {
        self.time_elsewhere(log, counter, options).await?.into_iter().next().map_or(Ok(()), Err)
    }

    /// Takes what [`Self::activity_elsewhere`] has found, if there is an activity to stand in for.
    pub fn take_stand_ins(&mut self, log: &Log, found: impl IntoIterator<Item = usize>) {
        if self.is_activity_settled {
            return;
        }
        let activity = self.activity;
        self.stand_ins = found
            .into_iter()
            .filter(|&at| activity.is_some_and(|activity| activity != at))
            .collect();
        self.notes.extend(self.stand_ins.iter().map(|&at| stand_in_note(log, &[at], "activity")));
    }

    /// Fills [`Self::activities_by_file`]. A column that events have beside their activity says something else in
    /// that file. A file with none of the columns has its name.
    pub async fn assign_stand_ins(&mut self, log: &Log) {
        for file in log.sources().filter(|_| !self.stand_ins.is_empty()) {
            let is_own =
                |&at: &usize| at != log.source() && file.has_own(&log.columns[at].shape.name);
            let mut own =
                Vec::from_iter(self.activity.iter().chain(&self.stand_ins).copied().filter(is_own));
            if let [first, _, ..] = own[..] {
                let sample = Sample::with_values(&file, &own).await;
                let are_apart =
                    |at| sample.cells(first).zip(sample.cells(at)).all(|(a, b)| a.and(b).is_none());
                own.retain(|&at| at == first || are_apart(at));
            }
            own.extend(own.is_empty().then(|| log.source()));
            if own != self.activity.as_slice() {
                self.activities_by_file.insert(file.source_name().to_owned(), own);
            }
        }
    }

    /// For the events that lack the activity, the columns that are named like one. Where a file has none,
    /// the last is the name of the file.
    pub async fn activity_elsewhere(&self, log: &Log) -> Vec<usize> {
        if self.is_activity_settled {
            return self.stand_ins.clone();
        }
        let mut known = Vec::from_iter(self.activity.iter().chain(&self.stand_ins).copied());
        let (schemas, mut skipped) = (Schemas::new(log), 0);
        for _ in (0..MOST).filter(|_| schemas.1.len() > 1) {
            let Some(mut own) = schemas.without(&known).into_iter().nth(skipped) else { break };
            let is_named =
                |name| names::may_be_named_activity(name) || names::is_named_message(name);
            own.retain(|&at| log.has_templates_in(at) || is_named(&log.columns[at].shape.name));
            let found = guess::activity(log, &Sample::with_values(log, &own).await, &own);
            skipped += usize::from(found.is_none());
            known.extend(found);
        }
        // What nets call the activity, other files may use for something else.
        if let Some(&at) = log.selected.iter().find(|&&at| log.columns[at].shape.name == "type")
            && skipped > 0
        {
            let with_type = [&known[..], &[at]].concat();
            let left = schemas.without(&with_type).len();
            if left < schemas.without(&known).len() && !log.columns[at].shape.is_list {
                (known, skipped) = (with_type, left);
            }
        }
        known.extend((skipped > 0).then(|| log.source()));
        known.split_off(usize::from(self.activity.is_some()))
    }
}

fn stand_in_note(log: &Log, columns: &[usize], role: &str) -> String {
    format!("took {} as the {role} for events that lack it (see --derive)", listed(log, columns))
}
