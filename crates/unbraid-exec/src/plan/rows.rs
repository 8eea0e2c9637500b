//! What the events of related tables need beyond their cases: the times of parents, and which rows describe a whole case.

use serde::{Deserialize, Serialize};
use unbraid_core::cases::{
    Attached, Events, NO_CASE, NO_TIME, Naming, RowShape, Rows, Sizes, TimeCount,
};
use unbraid_core::{AttributeId, Term};
use unbraid_state::{Continuation, Result};

use super::Report;

/// What a labelling job is told of the tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowWork {
    pub(crate) shape: RowShape,
    pub(crate) tables: Vec<TableWork>,
    /// In turn, each gives the rows on its second side the time of their parents.
    pub(crate) inheritance: Vec<Term<AttributeId>>,
    /// Whether the output has the events of rows. Otherwise their times only tell a state how old a case is.
    pub(crate) gives_events: bool,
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

pub(super) struct RowTimes {
    rows: Rows,
    /// The first time of each row, or that of its parent.
    pub(super) first: Vec<i64>,
}

impl RowTimes {
    /// The last time of each row, or that of its parent.
    pub(super) fn last(&self) -> Vec<i64> {
        let both = self.rows.last_times().into_iter().zip(&self.first);
        both.map(|(last, &first)| if last == NO_TIME { first } else { last }).collect()
    }
}

impl RowWork {
    /// Takes the times out of `events`. A parent may be in an `earlier` run.
    pub(super) fn times(
        &self,
        events: &mut Events,
        mut earlier: Option<(&mut Continuation<'_>, &Naming)>,
    ) -> Result<RowTimes> {
        let rows = Rows::new(events, &self.shape)?;
        let mut first = rows.first_times();
        for term in &self.inheritance {
            for [child, parent] in events.parents(term)? {
                first[child as usize] = first[child as usize].min(first[parent as usize]);
            }
            if let Some((earlier, naming)) = &mut earlier {
                earlier.inherit(events, (term, naming), &mut first)?;
            }
        }
        Ok(RowTimes { rows, first })
    }

    /// Puts the figures of the events that the rows give in a `report`.
    pub(super) fn count(
        &self,
        RowTimes { rows, first: times }: &RowTimes,
        attached: &Attached,
        report: &mut Report,
    ) {
        let cases = &attached.cases.0;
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
        report.rows = RowReport { times: rows.counts.clone(), without_event, describes_case };
        (report.census.events, report.shared, report.sizes) = (count, shared, Sizes::of(&sizes));
    }
}
