//! What a sample shows of each table, and whether the files are related tables at all.

use std::collections::HashSet;

use itertools::Itertools;
use unbraid_common::names::words_of;
use unbraid_core::trim_point_zero;
use unbraid_formats::text::Kind;
use unbraid_formats::time::TimeFormat;

use super::times::{TimeColumn, compare, find_plans, keep_only_time};
use crate::Log;
use crate::infer::names::{ACTIVITY_NAMES, hint, is_named_activity, is_named_id, is_usual};
use crate::log::{Sample, TableFiles};

/// A column with no more values than this, all of them words, may name tables or activities.
const FEW_WORDS: usize = 64;
/// So many rows of each sheet show whether it names those of another.
const SHEET_ROWS: usize = 20_000;
/// It must name so many at least.
const NAMED_ROWS: usize = 8;

pub(super) struct TableProfile {
    pub(super) files: TableFiles,
    /// The files alone.
    pub(super) log: Log,
    pub(super) times: Vec<TimeColumn>,
    /// The columns that may have ids, each with its values if those are a few words.
    pub(super) ids: Vec<(usize, Vec<String>)>,
    /// The columns in which no value repeats, each with whether those are integers.
    uniques: Vec<(usize, bool)>,
}

impl TableProfile {
    pub(super) async fn all(log: &Log, given: Option<&TimeFormat>) -> Vec<Self> {
        let mut all = Vec::new();
        for table in log.tables.iter() {
            all.push(Self::new(log, table, given).await);
        }
        compare(all.iter_mut().flat_map(|table| &mut table.times));
        all.iter_mut().for_each(|table| keep_only_time(&mut table.times));
        all
    }

    async fn new(whole: &Log, files: &TableFiles, given: Option<&TimeFormat>) -> Self {
        let log = whole.only_sources(&files.files);
        let places = log.file_columns();
        let place = |at: &usize| {
            places
                .iter()
                .position(|name| *name == log.columns[*at].shape.name)
                .unwrap_or(usize::MAX)
        };
        let columns = log
            .selected
            .iter()
            .copied()
            .filter(|&at| !log.columns[at].shape.is_list && log.has_values(at));
        let columns = Vec::from_iter(columns.sorted_by_key(place));
        let sample = Sample::with_values(&log, &columns).await;
        let mut times = TimeColumn::all(&log, &sample, &columns, given);
        let rare =
            Vec::from_iter(columns.iter().copied().filter(|&at| sample.values(at).is_empty()));
        if !rare.is_empty() && sample.rows() > 0 {
            let more = Sample::everywhere(&log, &rare).await;
            times.extend(TimeColumn::all(&log, &more, &rare, given));
            times.extend(
                rare.iter()
                    .filter(|&&at| more.values(at).is_empty())
                    .filter_map(|&at| TimeColumn::by_name(&log, at)),
            );
            times.sort_by_key(|time| place(&time.columns[0]));
        }
        find_plans(&log, &mut times, given).await;

        let (mut ids, mut uniques) = (Vec::new(), Vec::new());
        for &at in columns.iter().filter(|at| times.iter().all(|time| !time.columns.contains(at))) {
            let (values, counts) = (sample.values(at), sample.counts(at));
            let share = |wanted: &dyn Fn(&str) -> bool| {
                values.iter().filter(|text| wanted(text)).count() as f64 / values.len() as f64
            };
            let is_integer = |text: &str| trim_point_zero(text).parse::<i64>().is_ok();
            let is_amount = share(&|text| {
                text.parse::<f64>().is_ok() && text.contains('.') && !is_integer(text)
            }) > 0.1;
            let is_prose = share(&|text| text.split_whitespace().nth(4).is_some()) > 0.5;
            if log.columns[at].shape.kind == Kind::Boolean
                || is_prose
                || is_amount && !is_named_id(&log.columns[at].shape.name)
            {
                continue;
            }
            let are_words = counts.len() <= FEW_WORDS.min(values.len() / 2)
                && share(&|text| text.starts_with(char::is_alphabetic)) > 0.5;
            ids.push((
                at,
                counts.keys().filter(|_| are_words).map(|&text| text.to_owned()).sorted().collect(),
            ));
            uniques.extend(
                (counts.len() == sample.rows() && counts.len() > 1)
                    .then(|| (at, share(&is_integer) == 1.0)),
            );
        }
        drop(sample);
        Self { files: files.clone(), log, times, ids, uniques }
    }

    pub(super) fn events(&self) -> impl Iterator<Item = &TimeColumn> {
        self.times.iter().filter(|time| time.otherwise.is_none())
    }

    /// The column that may say what happened, and whether that is sure. Beside several times it must be named so.
    pub(super) fn activity(&self) -> Option<(usize, bool)> {
        let name = |at: usize| &self.log.columns[at].shape.name;
        let times = Some(self.events().count()).filter(|&times| times > 0)?;
        let words =
            self.ids.iter().filter(|(at, words)| words.len() > 1 && !is_named_id(name(*at)));
        let named = words.map(|&(at, _)| (at, is_named_activity(name(at))));
        named
            .filter(|&(at, is_sure)| {
                is_sure || times == 1 && hint(name(at), "status state stage") > 0.0
            })
            .min_by_key(|&(at, is_sure)| {
                (!is_sure, hint(name(at), "old from prev previous before") > 0.0)
            })
            .map(|(at, is_sure)| (at, is_sure && times == 1))
    }

    /// Its column `id`, if an `other` table has a column that is named after it.
    fn id_named_by(&self, other: &Self) -> Option<usize> {
        let words = |table: &Self, at: usize| words_of(&table.log.columns[at].shape.name);
        let names_it = |table: &Self| {
            let name = self.files.name.to_lowercase();
            table.ids.iter().any(|(at, _)| {
                matches!(&words(table, *at)[..], [subject, id] if id == "id" && name.starts_with(subject))
            })
        };
        let id = self.ids.iter().map(|(at, _)| *at).find(|&at| words(self, at) == ["id"]);
        id.filter(|_| names_it(other) && !names_it(self))
    }
}

/// Whether any column has the name that the activity has in a log of events.
pub(crate) fn has_activity(log: &Log) -> bool {
    log.file_columns().iter().any(|name| {
        is_usual(name, &ACTIVITY_NAMES[1..]) || is_named_activity(name) && !is_named_id(name)
    })
}

/// That is not so if none has a key, or if all with a time have an activity too and none is named by another.
pub(super) fn may_be_tables(all: &[TableProfile]) -> bool {
    let timed = || all.iter().filter(|table| table.events().next().is_some());
    let are_logs = match timed().next() {
        Some(_) => timed().all(|table| has_activity(&table.log)),
        None => all.iter().any(|table| has_activity(&table.log)),
    };
    let named_id = |parent: &TableProfile| all.iter().find_map(|child| parent.id_named_by(child));
    let has_key = |table: &TableProfile| !table.uniques.is_empty() || named_id(table).is_some();
    let has_keys = all.iter().any(has_key) || timed().count() < all.len();
    let is_parent = |table: &TableProfile| {
        let is_unique = |id: usize| table.uniques.iter().any(|(at, _)| *at == id);
        table.events().count() > 1 && named_id(table).is_some_and(is_unique)
    };
    all.len() > 1 && has_keys && (!are_logs || all.iter().any(is_parent))
}

/// The columns in which each table numbers its rows.
pub(super) fn counters(all: &[TableProfile]) -> Vec<usize> {
    let uniques = all.iter().flat_map(|table| &table.uniques);
    uniques.filter(|(_, are_integers)| *are_integers).map(|(at, _)| *at).collect()
}

/// Whether the sheets of a workbook are tables, and one names the rows of another that has a time.
pub(crate) async fn are_related_sheets(log: &Log) -> bool {
    let all = TableProfile::all(log, None).await;
    let mut values = Vec::new();
    for (number, table) in all.iter().enumerate().filter(|_| may_be_tables(&all)) {
        let columns = Vec::from_iter(table.ids.iter().map(|(at, _)| *at));
        let sample = Sample::of_runs(&table.log, &columns, SHEET_ROWS).await;
        for at in columns {
            let is_key =
                table.events().next().is_some() && table.uniques.iter().any(|(own, _)| *own == at);
            values.push((
                number,
                is_key,
                HashSet::<_>::from_iter(sample.values(at).into_iter().map(String::from)),
            ));
        }
    }
    let keys = values.iter().filter(|(_, is_key, _)| *is_key);
    keys.cartesian_product(&values).any(|((parent, _, key), (child, _, own))| {
        let shared = own.intersection(key).count();
        parent != child && shared >= NAMED_ROWS && 2 * shared >= own.len()
    })
}
