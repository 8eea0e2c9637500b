//! The events of related tables: one for each time that a row has.

use std::fmt::Write;
use std::sync::Arc;

use chrono::DateTime;
use datafusion::arrow::array::{ArrayRef, DictionaryArray, Int32Array, StringArray};
use serde::{Deserialize, Serialize};
use unbraid_common::names::endings;
use unbraid_common::spelling::with_plain_spaces;
use unbraid_formats::text::from_runs;
use unbraid_formats::time::Time;
use unbraid_formats::{ColumnRequest, TextBatch};
use unbraid_log::infer::tables::{ReadTable, Tables};
use unbraid_log::{Log, RowClocks};

use super::event::{Event, Id};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RowEvents {
    pub(super) clocks: RowClocks,
    pub(super) tables: Vec<TableEvents>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TableEvents {
    pub(super) name: String,
    /// One for each event of a row, or none if the table has no part in the cases.
    activities: Vec<String>,
    /// Takes the place of those in the rows that have it, with the ending for each.
    activity: Id,
    endings: Vec<String>,
    /// Of events with one time, so many kinds come before its first.
    first_rank: u32,
    pub(super) key: Id,
    /// The outputs of the reader that have its attributes, each with its name. Those with the times of its events are none.
    pub(super) attributes: Vec<(usize, String)>,
}

impl RowEvents {
    /// The tables that are `ruled` give events. `names` are those of the `wants` so far, to which it adds its own.
    pub(super) fn new(
        log: &Log,
        tables: &Tables,
        ruled: &[bool],
        names: &[String],
        wants: &mut Vec<ColumnRequest>,
    ) -> Self {
        let mut first_rank = 0;
        let table = |(at, ReadTable { files, table, short_name, .. }): (usize, &ReadTable)| {
            let times =
                Vec::from_iter(tables.clocks.of(at).iter().flat_map(|clock| clock.columns()));
            let is_attribute = |(output, _): &(usize, String)| {
                let column = wants[*output].column();
                column != log.source()
                    && log.is_in(column, files)
                    && !(ruled[at] && times.contains(&column))
            };
            let attributes = names.iter().cloned().enumerate().filter(is_attribute).collect();
            let mut id = |names: &[String]| {
                Id::new(log, names.iter().filter_map(|name| log.position(name).ok()), wants)
            };
            first_rank += table.events.len() as u32;
            let events = table.events.iter().filter(|_| ruled[at]);
            let activities = Vec::from_iter(events.map(|event| event.activity.clone()));
            TableEvents {
                name: table.name.clone(),
                endings: endings(short_name, &activities),
                activities,
                activity: id(table.activity.as_slice()),
                first_rank: first_rank - table.events.len() as u32,
                key: id(&table.key),
                attributes,
            }
        };
        Self {
            clocks: tables.clocks.clone(),
            tables: tables.all.iter().enumerate().map(table).collect(),
        }
    }

    /// Whether any event has this output of the reader as an attribute.
    pub(super) fn shows(&self, output: usize) -> bool {
        self.tables.iter().any(|table| !table.activities.is_empty() && table.has(output))
    }

    /// Those of some `rows` of one table. If that has no time, `inherited` has the time of each row's parent.
    pub(super) fn events(
        &self,
        table: usize,
        read: &TextBatch,
        rows: &[Event],
        inherited: &[i64],
    ) -> Vec<Event> {
        let TableEvents { activities, first_rank, .. } = &self.tables[table];
        let times = match inherited {
            _ if activities.is_empty() => return Vec::new(),
            [] => self.clocks.times(&read.columns),
            _ => vec![
                inherited
                    .iter()
                    .map(|&time| DateTime::from_timestamp_micros(time).map(Time::from))
                    .collect(),
            ],
        };
        let of_row = |row: &Event| {
            let row = *row;
            let event = move |(kind, times): (u32, &Vec<Option<Time>>)| {
                Some(Event {
                    kind,
                    time: Some(times[row.row as usize]?),
                    rank: first_rank + kind,
                    ..row
                })
            };
            (0..).zip(&times).filter_map(event)
        };
        rows.iter().flat_map(of_row).collect()
    }
}

impl TableEvents {
    pub(super) fn has(&self, output: usize) -> bool {
        self.attributes.binary_search_by_key(&output, |(at, _)| *at).is_ok()
    }

    /// The activity of each of these events.
    pub(super) fn activities(&self, read: &TextBatch, events: &[Event]) -> ArrayRef {
        let own = |event: &Event| self.activity.of(read, event.row as usize);
        if !events.iter().any(|event| !self.activity.is_empty() && own(event).is_some()) {
            let kinds = Int32Array::from_iter_values(events.iter().map(|event| event.kind as i32));
            return Arc::new(DictionaryArray::new(
                kinds,
                Arc::new(StringArray::from(self.activities.clone())),
            ));
        }
        let names = Vec::from_iter(events.iter().map(|event| {
            let kind = event.kind as usize;
            own(event)
                .map_or_else(|| self.activities[kind].clone(), |own| own + &self.endings[kind])
        }));
        from_runs(names.iter().map(Some), |name, text| text.write_str(&with_plain_spaces(name)))
    }

    /// What tells an event from all others, also in a later export. A row with no key goes by its place in its file.
    pub(super) fn event_id(&self, read: &TextBatch, event: &Event, first_row: u32) -> String {
        let key = self
            .key
            .of(read, event.row as usize)
            .unwrap_or_else(|| format!("#{}", event.number - first_row));
        format!("{}:{key}:{}", self.name, self.activities[event.kind as usize])
    }
}
