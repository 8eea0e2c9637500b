//! The aggregate that gives every event its case.

use std::ops::Range;
use std::time::Duration;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{CaseBuffer, Events, Ids, Naming};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_discover::{Known, forget_placeholders};
use unbraid_log::fault::of_state;
use unbraid_state::{Continuation, Continued, NewEvents};

use super::aggregate::BlockFunction;
use super::labels::{Labels, Message, Names, Report, SplitPlace, Texts, mark, within};
use super::rows::RowTimes;
use super::{Census, RowWork, block};

/// It gives the [`Labels`] of each split, and then a [`Report`], as [`Message`]s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CaseFunction {
    pub(crate) rule: CaseRule<AttributeId>,
    /// The attribute by which events are ranked.
    pub(crate) order: Option<AttributeId>,
    pub(crate) max_gap: Option<Duration>,
    /// The attributes whose placeholders link nothing.
    pub(crate) with_placeholders: Vec<AttributeId>,
    /// The splits of each file, in the order in which their events come where they have one time.
    pub(crate) files: Vec<Range<u32>>,
    /// Set if the events are rows of related tables, which give events of their own.
    pub(crate) tables: Option<RowWork>,
    /// Set if cases are named after their ids. Each split then has the salt of its file.
    pub(crate) naming: Option<(Naming, Vec<u64>)>,
}

impl BlockFunction for CaseFunction {
    const NAME: &'static str = "cases";
    type State = CaseBuffer;

    fn return_type() -> DataType {
        block::list_type()
    }

    fn finish(&self, buffer: &mut CaseBuffer) -> Result<ScalarValue> {
        block::list(self.label(buffer, None).map_err(of_state)?)
    }
}

impl CaseFunction {
    /// The cases go on from those of `earlier` runs, if there is a state.
    pub(super) fn label(
        &self,
        buffer: &mut CaseBuffer,
        mut earlier: Option<Continuation<'_>>,
    ) -> unbraid_state::Result<Vec<Message>> {
        let first_splits = Vec::from_iter(self.files.iter().map(|file| file.start).sorted());
        let mut events = buffer.finish(Some(&first_splits))?;
        let known = if earlier.is_some() { Known::SomeIds } else { Known::Ids };
        let placeholders = forget_placeholders(&mut events, &self.with_placeholders, known)?;
        let naming = self.naming.as_ref().map(|(naming, _)| naming);
        let times =
            self.tables.as_ref().map(|work| work.times(&mut events, earlier.as_mut().zip(naming)));
        let times = times.transpose()?;
        let splits = events.splits().iter();
        let splits =
            Vec::from_iter(splits.map(|(split, it)| (*split, it.start as u32..it.end as u32)));
        let Continued { attached, names, attached_ids, update } =
            self.cases(&events, &splits, times.as_ref(), earlier)?;

        let (cases, shared, mut census) = (&attached.cases, &attached.shared, Census::of(&events));
        census.times.set_cases(cases);
        let mut report = Report { census, placeholders, update, ..Report::default() };
        let tables = self.tables.as_ref().filter(|work| work.gives_events).zip(times.as_ref());
        match tables {
            Some((work, times)) => work.count(times, &attached, &mut report),
            None => {
                report.sizes = cases.sizes();
                report.shared = shared.chunk_by(|a, b| a[0] == b[0]).count() as u64;
            }
        }
        if report.sizes.has_giant() {
            let largest = report.sizes.largest as u32;
            report.linking_values = events.linking_values(&self.rule, cases, largest)?;
            report.largest = names.get(&largest).cloned();
        }
        let ranks = self.order.map(|order| events.ranks(order)).unwrap_or_default();
        let labels = |place: SplitPlace| {
            let (split, events) =
                (place.split, place.events.start as usize..place.events.end as usize);
            let mut labels = Labels::new(place, cases.0[events.clone()].to_vec());
            labels.ranks = ranks.get(events.clone()).unwrap_or_default().to_vec();
            labels.shared = within(shared, &labels.place.events).to_vec();
            if let Some((work, times)) = tables {
                let table = work.shape.tables[split as usize];
                labels
                    .times
                    .extend(&times.first[if work.tables[table].inherits { events } else { 0..0 }]);
                labels.is_of_case = report.rows.describes_case[table];
            }
            labels.names = self.naming.as_ref().map(|(_, salts)| Names {
                cases: Texts::some_of(
                    &names,
                    labels.cases.iter().copied().chain(labels.shared.iter().map(|it| it[1])),
                ),
                attached: Texts::some_of(&attached_ids, labels.place.events.clone()),
                salt: salts[split as usize],
            });
            Message::Labels(split, Box::new(labels))
        };
        let places = SplitPlace::all(&splits, &self.files, &report.census.times);
        let mut messages: Vec<_> = places.into_par_iter().map(labels).collect();
        messages.push(Message::Report(Box::new(report)));
        Ok(messages)
    }

    fn cases(
        &self,
        events: &Events,
        splits: &[(u32, Range<u32>)],
        rows: Option<&RowTimes>,
        earlier: Option<Continuation<'_>>,
    ) -> unbraid_state::Result<Continued> {
        let Self { rule, max_gap, .. } = self;
        let Some((naming, salts)) = &self.naming else {
            return Ok(Continued::from(events.attached(rule, *max_gap)?));
        };
        let files = splits.iter().map(|(split, events)| (salts[*split as usize], events.start));
        let files = Vec::from_iter(files.dedup_by(|a, b| a.0 == b.0));
        let mark = |event: u32| {
            let (salt, first) = files[files.partition_point(|file| file.1 <= event) - 1];
            mark(salt, event - first)
        };
        let Some(earlier) = earlier else {
            let attached = events.attached(rule, *max_gap)?;
            let names = Ids::new(events).names(rule, &attached.cases, naming, mark)?;
            let names = names.into_iter().map(|name| (name.case, name.text)).collect();
            return Ok(Continued { names, ..attached.into() });
        };
        let last = rows.map(RowTimes::last);
        let times = rows
            .zip(last.as_ref())
            .map_or([events.micros(); 2], |(rows, last)| [&rows.first, last]);
        earlier.finish(&NewEvents { events, rule, max_gap: *max_gap, naming, mark: &mark, times })
    }
}
