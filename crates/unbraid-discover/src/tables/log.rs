//! The events that rows give, and the ranking of the roots by those.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use unbraid_common::names::endings;
use unbraid_core::cases::{Cases, Events, NO_CASE, NO_TIME, Rows, Span};
use unbraid_core::{AttributeId, Cancellation, Result};

use super::RootView;
use super::keys::Schema;
use super::root::Root;
use crate::activity::Activities;
use crate::candidate::{Candidate, Shape};
use crate::commonest::Describer;
use crate::dataset::Dataset;
use crate::judge::Judge;
use crate::lanes::in_two_lanes;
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
            Candidate::of_rule(dataset, root.rule.clone(), Arc::new(cases), Shape::Root);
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
    for some in tables.chunks(LISTED / 2) {
        Cancellation::check()?;
        let grow = |&table: &usize| {
            let roots = log.roots(all_rows, rows, schema, table)?.into_iter();
            Ok(Vec::from_iter(roots.map(|(root, cases)| (weigh(&root, cases), root))))
        };
        for (candidate, root) in in_two_lanes(some, grow)?.into_iter().flatten() {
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
        let root = root_of(&roots, &ranked);
        Ok(root.map(|root| (View::new(dataset, describer.as_ref(), ranked), root.roles)))
    };
    Ok((in_two_lanes(views, view)?.into_iter().flatten().collect(), log.rows.len() as u64))
}

struct EventLog {
    /// Those with one time are in the order of their tables, rows and columns.
    events: Events,
    /// The row of each.
    rows: Vec<u32>,
    /// For each activity, its table and some events that have it.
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
        let counts: Vec<_> =
            spans.par_iter().map(|span| times(rows, schema, span).count()).collect();
        let all = counts.iter().sum();
        let (mut own_rows, mut micros, mut codes) = (vec![0; all], vec![0; all], vec![0; all]);
        let cells = (pieces(&mut own_rows, &counts), pieces(&mut micros, &counts));
        let fill =
            |(&span, (own_rows, micros), codes): (&&Span, (&mut [u32], &mut [i64]), &mut [u32])| {
                let values = schema.tables[span.table].activity.map(|id| all_rows.track(id));
                let (mut code_of, mut kinds) = (HashMap::default(), Vec::new());
                for (event, (row, at, time)) in times(rows, schema, span).enumerate() {
                    let kind = (span.table, at, values.and_then(|it| it.of(row).first().copied()));
                    codes[event] = *code_of.entry(kind).or_insert_with(|| {
                        kinds.push((kind, event));
                        kinds.len() as u32 - 1
                    });
                    (own_rows[event], micros[event]) = (row, time);
                }
                kinds
            };
        let of_spans: Vec<_> =
            (&spans, cells, pieces(&mut codes, &counts)).into_par_iter().map(fill).collect();

        // An activity is a table, one of its times, and any value in its column of activities. Each span has its own.
        let (mut kinds, mut first_events, mut start) = (Vec::new(), Vec::new(), 0);
        let mut sizes = vec![0; schema.tables.len()];
        for ((span, own), count) in spans.iter().zip(of_spans).zip(counts) {
            codes[start..][..count].iter_mut().for_each(|code| *code += kinds.len() as u32);
            first_events.extend(own.iter().map(|it| (span.table, (start + it.1) as u32)));
            kinds.extend(own.into_iter().map(|it| it.0));
            sizes[span.table] += count as u64;
            start += count;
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
        codes.par_iter_mut().for_each(|code| *code = values[*code as usize]);
        events.set_all(ACTIVITY, codes);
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

/// Each event of a span: its row, which of the row's times it has, and that time.
fn times<'a>(
    rows: &'a Rows,
    schema: &'a Schema<'a>,
    span: &'a Span,
) -> impl Iterator<Item = (u32, usize, i64)> {
    let inherits = schema.tables[span.table].time_of.is_some();
    span.rows.clone().flat_map(move |row| {
        let own = if inherits { &schema.times[row as usize..][..1] } else { rows.times(span, row) };
        own.iter().enumerate().filter(|it| *it.1 != NO_TIME).map(move |(at, &time)| (row, at, time))
    })
}

fn pieces<'a, T>(mut all: &'a mut [T], lengths: &[usize]) -> Vec<&'a mut [T]> {
    lengths.iter().filter_map(|&length| all.split_off_mut(..length)).collect()
}
