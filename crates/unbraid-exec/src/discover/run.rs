//! The two jobs.

use std::sync::Arc;

use std::collections::BTreeSet;

use unbraid_core::filter::Profile;
use unbraid_core::{AttributeId, Threshold};
use unbraid_discover::Depth;
use unbraid_discover::{self as discover, ActivityChoice, Discovered, SearchSpec};
use unbraid_log::infer::{Roles, check_times, is_named_activity, time_warning};
use unbraid_log::{Clock, Error, LabelOptions, Log, Result, TimeColumns};

use super::Placeholder;
use super::distributed::LargeLog;
use super::hints::hints;
use crate::plan::{self, Attribute, Scan, Searched};
use crate::rules::Driver;
use crate::time_notes::{time_notes, time_warnings};
use crate::{Job, RuleFinder};

/// All that the jobs gave.
pub(super) struct Run<'a> {
    pub(super) log: &'a Log,
    /// The position in the log of each attribute: the selected columns, then any others with a role.
    pub(super) positions: Vec<usize>,
    /// For each selected column, whether its values lose a `.0`.
    point_zero: Vec<bool>,
    pub(super) profile: Profile,
    pub(super) spec: SearchSpec,
    pub(super) found: Discovered,
    pub(super) roles: Roles,
    /// The activity that was given, or guessed from the sample.
    pub(super) first_activity: Option<usize>,
    /// The positions of the columns of the time.
    pub(super) time: Vec<usize>,
    pub(super) warnings: Vec<String>,
    /// Why the time is in doubt, if labelling would refuse it.
    pub(super) time_doubt: Option<Arc<Error>>,
    pub(super) alpha: Threshold,
    pub(super) partitions: usize,
}

impl<'a> Run<'a> {
    /// If `is_repeat`, the columns that expressions read keep what placeholders they still have.
    pub(super) async fn new(
        finder: &'a RuleFinder,
        log: &'a Log,
        options: &LabelOptions,
        depth: Depth,
        is_repeat: bool,
    ) -> Result<Self> {
        let mut driver = Driver::new(finder, log).await?;
        let (mut roles, unreadable) = roles(log, finder, options).await?;
        let first_activity = roles.activity;
        let unread = roles.time_elsewhere(log, finder, options).await?;
        let mut warnings = Vec::from_iter(unreadable.iter().chain(&unread).map(time_warning));
        warnings.append(&mut roles.warnings);
        let mut time_doubt = unreadable.or(unread.into_iter().next()).map(Arc::new);
        let time = roles.clock.as_ref().map(Clock::columns).unwrap_or_default();
        let profile = driver.profile(Job::Filter).await?;

        let mut spec = SearchSpec::new(&profile, &hints(log, &time).await);
        let mut positions = log.selected.clone();
        let mut id_of = |at: usize| {
            let known = positions.iter().position(|&position| position == at);
            positions.extend(known.is_none().then_some(at));
            AttributeId(known.unwrap_or(positions.len() - 1) as u32)
        };
        spec.order = roles.order.map(&mut id_of);
        let is_given = options.activity.is_some() || roles.is_activity_settled;
        let is_known = |at: usize| {
            is_given || log.has_templates_in(at) || is_named_activity(&log.columns[at].shape.name)
        };
        // The nulls of a sparse column would stand in for activities.
        let cells = |id: AttributeId| profile.attributes()[id.index()].occurrences;
        let stood_in: u64 = roles.stand_ins.iter().map(|&at| cells(id_of(at))).sum();
        let is_full = |id| 5 * (cells(id) + stood_in) >= 4 * profile.events();
        let activity = roles
            .activity
            .map(|at| (at, id_of(at)))
            .filter(|&(at, id)| is_known(at) || is_full(id));
        roles.guess_again(log, activity.map(|(at, _)| at), options);
        spec.activity = match activity {
            Some((_, id)) if is_given => ActivityChoice::Given(id),
            Some((at, id)) if is_known(at) => ActivityChoice::Named(id),
            guess => ActivityChoice::Guess(guess.map(|(_, id)| id)),
        };
        spec.stand_ins = roles.activity_elsewhere(log).await.into_iter().map(&mut id_of).collect();
        roles.find_descending(log, &[]).await?;
        let (scan, first_events) = (&driver.jobs.scan, driver.jobs.first_events(&profile));
        for file in scan.files_in_order(roles.clock.as_ref()) {
            let name = scan.splits[file.start as usize].file.name();
            let is_reversed =
                roles.clock.as_ref().is_some_and(|clock| clock.reverses_ties_of(name));
            let [start, end] =
                [file.start, file.end].map(|split| first_events[split as usize] as u32);
            spec.files.push((start..end, is_reversed));
        }
        (spec.depth, spec.is_text) = (depth, log.has_text());
        let sent: BTreeSet<_> = spec.attributes().collect();
        let keeps_all = |id: &AttributeId| {
            options.keep_placeholders || is_repeat && log.is_input(positions[id.index()])
        };
        spec.keeps_all = sent.iter().copied().filter(keeps_all).collect();

        let point_zero =
            (driver.attributes.iter().zip(profile.attributes())).map(|(attribute, counts)| {
                counts.point_zero || attribute.normalizer.drops_point_zero()
            });
        let point_zero: Vec<_> = point_zero.collect();
        let mut footprint = Attribute::footprint(&driver.attributes, &profile);
        if let Some(source) = positions.iter().position(|&at| at == log.source()) {
            footprint.bound(AttributeId(source as u32), log.source_count() as u64);
        }
        let bytes = footprint.discovering(&sent);
        let attributes = sent.into_iter().map(|id| {
            let mut attribute = Attribute::new(log, id, positions[id.index()]);
            if point_zero.get(id.index()) == Some(&true) {
                attribute.normalizer.drop_point_zero();
            }
            attribute
        });
        let (attributes, clock) = (attributes.collect(), roles.clock.clone());
        let Searched { census, discovered } = match driver.jobs.scan.budget.clone() {
            Some(budget) if !budget.holds(&[bytes]) => {
                let log =
                    LargeLog { spec: &spec, attributes, clock, first_events, footprint, budget };
                let (searched, note) = log.search(&mut driver.jobs).await?;
                roles.notes.push(note);
                searched
            }
            _ => {
                // At any other depth, labels or a report follow.
                if depth == Depth::Sequences {
                    log.drain_cache();
                }
                let plan = |scan: &Scan<'_>| plan::discover(scan, clock.clone(), spec.clone());
                plan::read_one(&driver.jobs.run(Job::Discover, attributes, plan).await?)?
            }
        };
        let of_times = time_warnings(&census, roles.clock.is_some());
        let unreadable =
            roles.clock.as_ref().and_then(|clock| check_times(log, clock, &census.times).err());
        let lacks_zone =
            unreadable.as_ref().filter(|error| matches!(error, Error::RepeatedHour { .. }));
        warnings.extend(lacks_zone.map(|error| format!("{error} (see --timezone)")));
        time_doubt = unreadable.map(Arc::new).or(time_doubt);
        roles.notes.extend(time_notes(&census));
        warnings.extend(of_times);
        roles.guess_again(log, discovered.activity.map(|id| positions[id.index()]), options);
        roles.take_stand_ins(log, spec.stand_ins.iter().map(|id| positions[id.index()]));
        Ok(Self {
            log,
            positions,
            point_zero,
            profile,
            spec,
            found: discovered,
            roles,
            first_activity,
            time,
            warnings,
            time_doubt,
            alpha: finder.alpha,
            partitions: driver.jobs.scan.partitions,
        })
    }

    pub(super) fn name(&self, id: AttributeId) -> &str {
        &self.log.columns[self.positions[id.index()]].shape.name
    }

    /// The placeholders that are `wanted`, given the position of their column, as they are written.
    pub(super) fn placeholders(
        &self,
        wanted: impl Fn(usize, &discover::Placeholder) -> bool,
    ) -> Vec<Placeholder> {
        let found = self.found.placeholders.iter();
        let found = found.filter(|placeholder| {
            wanted(self.positions[placeholder.attribute.index()], placeholder)
        });
        let named = found.map(|placeholder| {
            Placeholder::new(
                self.name(placeholder.attribute).to_owned(),
                placeholder,
                self.point_zero[placeholder.attribute.index()],
            )
        });
        named.collect()
    }
}

/// A time that was only guessed, and cannot be read, does not stop discovery: it gives a warning.
async fn roles(
    log: &Log,
    finder: &RuleFinder,
    options: &LabelOptions,
) -> Result<(Roles, Option<Error>)> {
    let mut options = options.clone();
    options.max_gap = None;
    // The search looks for an activity wherever it has none.
    options.settled.activities.take_if(|names| names.is_empty());
    let error = match Roles::new(log, finder, &options, true, &[]).await {
        Ok(roles) => return Ok((roles, None)),
        Err(error) => error,
    };
    match (&error, &options.time) {
        (unread, TimeColumns::Guess) if unread.is_about_times() => {
            options.time = TimeColumns::None;
            Ok((Roles::new(log, finder, &options, true, &[]).await?, Some(error)))
        }
        _ => Err(error),
    }
}
