//! The events that rows give, and the ranking of the roots by those.

use std::rc::Rc;

use foldhash::HashMap;
use rayon::prelude::*;
use unbraid_common::names::endings;
use unbraid_core::cases::{Cases, Cell, Events, NO_CASE, NO_TIME, Rows};
use unbraid_core::{AttributeId, Cancellation, Result};

use super::RootView;
use super::keys::Schema;
use super::root::Root;
use crate::activity::Activities;
use crate::candidate::{Candidate, Shape};
use crate::commonest::Describer;
use crate::dataset::Dataset;
use crate::judge::Judge;
use crate::rank::{self, LISTED, Ranked};
use crate::{Depth, View};

/// The only attribute of the events.
const ACTIVITY: AttributeId = AttributeId(0);

/// The views, and the number of events.
pub(super) fn rank(
    all_rows: &Events,
    rows: &Rows,
    schema: &Schema<'_>,
) -> Result<(Vec<RootView>, u64)> {
    let tables = Root::tables(schema);
    let log = EventLog::new(all_rows, rows, schema, &tables)?;
    let dataset = &Dataset::of_times(&log.events);
    let activities = Activities::new(dataset, ACTIVITY);
    let judge = Judge { dataset, activities: Some(&activities) };
    let weigh = |root: &Root, cases: Cases| {
        let mut candidate =
            Candidate::of_rule(dataset, root.rule.clone(), Rc::new(cases), Shape::Root);
        let sizes =
            log.sizes.iter().enumerate().filter(|(table, _)| root.competes_for(schema, *table));
        (candidate.is_batch, candidate.among) =
            (root.is_batch(schema), sizes.map(|(_, size)| size).sum());
        let is_given = |table: usize| {
            root.given.contains(&table)
                || schema.tables[table].time_of.is_some_and(|parent| root.given.contains(&parent))
        };
        let given = log
            .first_events
            .iter()
            .filter(|first| is_given(first.0))
            .map(|first| judge.symbol(first.1));
        candidate.weighed =
            judge.weigh_beside(&candidate.sample, &[], false, &Vec::from_iter(given));
        candidate
    };

    let (mut best, mut seen) = (Vec::<(Candidate, Root)>::new(), Vec::new());
    for some in tables.chunks(rayon::current_num_threads()) {
        Cancellation::check()?;
        let grown: Vec<_> = some
            .par_iter()
            .map(|&table| log.roots(all_rows, rows, schema, table))
            .collect::<Result<_>>()?;
        for (root, cases) in grown.into_iter().flatten() {
            let candidate = weigh(&root, cases);
            if !seen.contains(&candidate.fingerprint) {
                seen.push(candidate.fingerprint);
                best.push((candidate, root));
            }
        }
        // Each holds the case of every event.
        let is_miss = |candidate: &Candidate| candidate.doubt(judge).is_some();
        best.sort_by(|a, b| {
            is_miss(&a.0).cmp(&is_miss(&b.0)).then(b.0.score().total_cmp(&a.0.score()))
        });
        best.truncate(LISTED);
    }
    let (mut candidates, mut roots): (Vec<_>, Vec<_>) = best.into_iter().unzip();
    let mut views = rank::rank(judge, &candidates)?;
    let root_of = |roots: &[Root], view: &Ranked| {
        roots.iter().find(|root| root.rule == view.candidate.rule()).cloned()
    };
    let is_sound = |view: &&Ranked| matches!(view.doubt, None | Some(crate::Doubt::Sparse));
    let mut sound = views.iter().filter(is_sound).filter_map(|view| root_of(&roots, view));
    let union =
        sound.next().map(|first| sound.fold(first, |all, next| all.beside(&next).unwrap_or(all)));
    if let Some(union) = union.filter(|union| roots.iter().all(|root| root.rule != union.rule)) {
        candidates.push(weigh(&union, log.cases(&all_rows.cases(&union.rule, None)?)));
        roots.push(union);
        views = rank::rank(judge, &candidates)?;
    }

    let describer =
        (schema.spec.depth > Depth::Sizes).then(|| Describer::new(dataset, &activities));
    let view = |ranked: Ranked| {
        let root = root_of(&roots, &ranked)?;
        Some((View::new(describer.as_ref(), ranked), root.roles))
    };
    Ok((views.into_iter().filter_map(view).collect(), log.rows.len() as u64))
}

struct EventLog {
    /// Those with one time are in the order of their tables, rows and columns.
    events: Events,
    /// The row of each.
    rows: Vec<u32>,
    /// For each activity, its table and its first event.
    first_events: Vec<(usize, u32)>,
    /// The events of each table.
    sizes: Vec<u64>,
}

impl EventLog {
    /// Of the tables that are linked or are `roots`.
    fn new(all_rows: &Events, rows: &Rows, schema: &Schema<'_>, roots: &[usize]) -> Result<Self> {
        let is_linked = |table: usize| {
            schema.links.iter().any(|link| link.child == table || link.parent == table)
        };
        let mut spans = Vec::from_iter(
            rows.spans().iter().filter(|span| is_linked(span.table) || roots.contains(&span.table)),
        );
        spans.sort_by_key(|span| schema.tables[span.table].place);
        let most = spans
            .iter()
            .map(|span| span.rows.len() * schema.spec.shape.times[span.table].max(1))
            .sum();
        let (mut own_rows, mut micros, mut codes) =
            (Vec::with_capacity(most), Vec::with_capacity(most), Vec::with_capacity(most));
        // An activity is a table, one of its times, and any value in its column of activities.
        let (mut kinds, mut first_events) = (Vec::<(usize, usize, Option<u32>)>::new(), Vec::new());
        let (mut code_of, mut sizes) = (HashMap::default(), vec![0; schema.tables.len()]);
        for span in spans {
            let table = &schema.tables[span.table];
            let values = table.activity.map(|id| all_rows.track(id));
            for row in span.rows.clone() {
                let inherited = &schema.times[row as usize..][..1];
                let times = if table.time_of.is_some() { inherited } else { rows.times(span, row) };
                for (at, &time) in times.iter().enumerate().filter(|timed| *timed.1 != NO_TIME) {
                    let kind =
                        (span.table, at, values.and_then(|column| column.of(row).first().copied()));
                    codes.push(*code_of.entry(kind).or_insert_with(|| {
                        kinds.push(kind);
                        first_events.push((span.table, micros.len() as u32));
                        kinds.len() as u32 - 1
                    }));
                    sizes[span.table] += 1;
                    own_rows.push(row);
                    micros.push(time);
                }
            }
        }
        let texts = all_rows.texts(kinds.iter().filter_map(|kind| kind.2));
        let name = |&(table, at, value): &(usize, usize, Option<u32>)| {
            let hint = &schema.spec.tables[table];
            let ending =
                endings(&hint.name, &hint.activities).into_iter().nth(at).unwrap_or_default();
            match value {
                Some(value) => texts[&value].clone() + &ending,
                None => hint.activities.get(at).unwrap_or(&hint.row_activity).clone(),
            }
        };
        let mut events = Events::at(micros)?;
        let values = events.values_of(kinds.iter().map(name))?;
        events.set(
            ACTIVITY,
            (0..).zip(codes).map(|(event, code)| Cell { event, value: values[code as usize] }),
        );
        Ok(Self { events, rows: own_rows, first_events, sizes })
    }

    /// The rules that have `table` as their root, each with its cases.
    fn roots(
        &self,
        all_rows: &Events,
        rows: &Rows,
        schema: &Schema<'_>,
        table: usize,
    ) -> Result<Vec<(Root, Cases)>> {
        let mut all = Vec::new();
        for root in Root::all(all_rows, rows, schema, table)? {
            match all_rows.cases(&root.rule, None) {
                Err(unbraid_core::Error::TooManyCopies(_)) => {}
                cases => all.push((root, self.cases(&cases?))),
            }
        }
        Ok(all)
    }

    /// From those of the rows.
    fn cases(&self, Cases(of_rows): &Cases) -> Cases {
        let mut firsts = vec![NO_CASE; of_rows.len()];
        let case = |(event, &row): (u32, &u32)| {
            firsts.get_mut(of_rows[row as usize] as usize).map_or(NO_CASE, |first| {
                *first = event.min(*first);
                *first
            })
        };
        Cases((0..).zip(&self.rows).map(case).collect())
    }
}
