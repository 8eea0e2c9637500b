//! What the events of related tables need beyond their cases: the times of parents, and which rows describe a whole case.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unbraid_core::cases::{Attached, Events, NO_CASE, NO_TIME, RowShape, Rows, Sizes, TimeCount};
use unbraid_core::{AttributeId, Result, Term};

/// What a labelling job is told of the tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowWork {
    pub(crate) shape: RowShape,
    pub(crate) tables: Vec<TableWork>,
    /// In turn, each gives the rows on its second side the time of their parents.
    pub(crate) inheritance: Vec<Term<AttributeId>>,
    /// If cases are to be named, each is called after the first of these keys that it has, with the name of its table.
    pub(crate) names: Vec<(String, Vec<AttributeId>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableWork {
    /// Whether its rows give events, and whether that is at the time of their parents.
    pub(crate) gives_events: bool,
    pub(crate) inherits: bool,
    /// Whether a row has attributes of its case, provided that no case has two.
    pub(crate) may_describe_case: bool,
}

/// What the driver is told of them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RowReport {
    pub(crate) times: Vec<Vec<TimeCount>>,
    /// For each table, its rows that have a case and give no event.
    pub(crate) without_event: Vec<u64>,
    /// For each table, whether its rows have attributes of their cases.
    pub(crate) describes_case: Vec<bool>,
}

pub(super) struct RowEvents {
    /// The first time of each row, or that of its parent.
    pub(super) times: Vec<i64>,
    pub(super) names: BTreeMap<u32, String>,
    pub(super) report: RowReport,
    /// In events: all, those that cases share, and those in each case.
    pub(super) count: u64,
    pub(super) shared: u64,
    pub(super) sizes: Sizes,
}

impl RowWork {
    pub(super) fn apply(&self, events: &mut Events, attached: &Attached) -> Result<RowEvents> {
        let (rows, cases) = (Rows::new(events, &self.shape)?, &attached.cases.0);
        let mut times = rows.first_times();
        for term in &self.inheritance {
            for [child, parent] in events.parents(term)? {
                times[child as usize] = times[child as usize].min(times[parent as usize]);
            }
        }
        let (mut sizes, mut without_event) = (vec![0; cases.len()], vec![0; self.tables.len()]);
        let (mut count, mut shared) = (0, 0);
        for (span, row) in
            rows.spans().iter().flat_map(|span| span.rows.clone().map(move |row| (span, row)))
        {
            let TableWork { gives_events, inherits, .. } = self.tables[span.table];
            let own = if inherits { &times[row as usize..][..1] } else { rows.times(span, row) };
            let given = own.iter().filter(|&&time| gives_events && time != NO_TIME).count() as u32;
            count += u64::from(given);
            match cases[row as usize] {
                NO_CASE => {
                    shared += u64::from(given) * u64::from(attached.cases_of(row).next().is_some())
                }
                _ if given == 0 => without_event[span.table] += 1,
                case => sizes[case as usize] += given,
            }
        }
        let is_single = |table: usize| {
            let mut has_one = vec![false; cases.len()];
            rows.of(table).all(|row| {
                has_one
                    .get_mut(cases[row as usize] as usize)
                    .is_none_or(|is_seen| !std::mem::replace(is_seen, true))
            })
        };
        let describes_case = (0..self.tables.len())
            .map(|at| self.tables[at].may_describe_case && is_single(at))
            .collect();
        let report = RowReport { times: rows.counts.clone(), without_event, describes_case };
        Ok(RowEvents {
            names: self.names(events, cases),
            times,
            report,
            count,
            shared,
            sizes: Sizes::of(sizes),
        })
    }

    fn names(&self, events: &Events, cases: &[u32]) -> BTreeMap<u32, String> {
        let mut keys = BTreeMap::new();
        for (table, key) in &self.names {
            events.track(key[0]).for_each(|cell| {
                let values = || {
                    Vec::from_iter(
                        key.iter()
                            .filter_map(|&id| events.track(id).of(cell.event).first().copied()),
                    )
                };
                keys.entry(cases[cell.event as usize]).or_insert_with(|| (table, values()));
            });
        }
        keys.remove(&NO_CASE);
        let texts = events.texts(keys.values().flat_map(|(_, values)| values.iter().copied()));
        let name = |(table, values): (&String, Vec<u32>)| {
            format!(
                "{table}-{}",
                Vec::from_iter(values.iter().map(|value| &*texts[value])).join("/")
            )
        };
        keys.into_iter().map(|(case, key)| (case, name(key))).collect()
    }
}
