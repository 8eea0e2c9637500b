//! Files from different systems call their time and their activity by different names.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Roles, guess, guessed};
use crate::jobs::Jobs;
use crate::log::{Clock, Origin, Sample};
use crate::{Error, LabelOptions, Log, Result, TimeColumns};

/// So many more columns are guessed for each role.
const MOST: usize = 16;

/// The different sets of columns that files have.
struct Schemas<'a>(&'a Log, BTreeSet<BTreeSet<&'a str>>);

impl<'a> Schemas<'a> {
    fn new(log: &'a Log) -> Self {
        let files = log.files.files.iter();
        Self(log, files.map(|it| it.1.columns().iter().map(|it| &*it.name).collect()).collect())
    }

    /// For each set with none of the columns `known`, those of its columns that are in no set with any.
    fn without(&self, known: &[usize]) -> Vec<Vec<usize>> {
        let Self(log, schemas) = self;
        let has = |schema: &BTreeSet<&str>, at: usize| {
            let column = &log.columns[at];
            schema.contains(&*column.shape.name) || !matches!(column.origin, Origin::Stored)
        };
        let (served, rest): (Vec<_>, Vec<_>) =
            schemas.iter().partition(|it| known.iter().any(|&at| has(it, at)));
        let own = |schema| {
            let is_own = |&at: &usize| has(schema, at) && !served.iter().any(|it| has(it, at));
            let own = log.selected.iter().copied().filter(is_own);
            own.filter(|&at| !log.columns[at].shape.is_list).collect()
        };
        rest.into_iter().map(own).collect()
    }
}

impl Roles {
    /// Guesses a time for the files that lack the one that was guessed.
    pub(crate) async fn time_elsewhere(
        &mut self,
        jobs: &mut Jobs<'_>,
        options: &LabelOptions,
    ) -> Result<()> {
        let log = jobs.scan.log;
        let Some(mut clock) = self.clock.take() else { return Ok(()) };
        let (schemas, mut skipped) = (Schemas::new(log), 0);
        for _ in (0..MOST).filter(|_| options.time == TimeColumns::Guess) {
            let Some(own) = schemas.without(&clock.columns()).into_iter().nth(skipped) else {
                break;
            };
            let time = guess::time(log, &Sample::with_values(log, &own).await, &own, &[]);
            let other =
                if time.is_empty() { None } else { self.readable(jobs, &time, options).await? };
            self.notes.extend(other.as_ref().and(guessed(log, &time, "time")));
            skipped += usize::from(other.is_none());
            clock.others.extend(other);
        }
        self.clock = Some(clock);
        self.notes = self.notes.drain(..).unique().collect();
        Ok(())
    }

    async fn readable(
        &mut self,
        jobs: &mut Jobs<'_>,
        columns: &[usize],
        options: &LabelOptions,
    ) -> Result<Option<Clock>> {
        match self.clock(jobs, columns, options, true).await {
            Err(Error::AmbiguousDates { .. } | Error::UnknownTimeFormat { .. }) => Ok(None),
            clock => clock.map(Some),
        }
    }

    /// Takes what [`Self::activity_elsewhere`] has found, if there is an activity to stand in for.
    pub(crate) fn take_stand_ins(&mut self, log: &Log, found: impl IntoIterator<Item = usize>) {
        let activity = self.activity;
        self.stand_ins =
            found.into_iter().filter(|&at| activity.is_some_and(|it| it != at)).collect();
        self.notes.extend(self.stand_ins.iter().map(|&at| {
            let name = &log.columns[at].shape.name;
            format!("took {name:?} as the activity in files that lack it")
        }));
    }

    /// For the files that lack the activity, the columns that are named like one. Where any has none,
    /// the last is the name of the file.
    pub(crate) async fn activity_elsewhere(&self, log: &Log) -> Vec<usize> {
        let (schemas, mut known) = (Schemas::new(log), Vec::from_iter(self.activity));
        let mut skipped = 0;
        for _ in (0..MOST).filter(|_| schemas.1.len() > 1) {
            let Some(mut own) = schemas.without(&known).into_iter().nth(skipped) else { break };
            own.retain(|&at| guess::may_be_named_activity(&log.columns[at].shape.name));
            let found = guess::activity(log, &Sample::with_values(log, &own).await, &own);
            skipped += usize::from(found.is_none());
            known.extend(found);
        }
        known.extend((skipped > 0).then(|| log.source()));
        known.split_off(usize::from(self.activity.is_some()))
    }
}
