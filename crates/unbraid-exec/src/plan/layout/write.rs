//! From the rows of a split and their labels to what is written of them.

use std::fmt::Write;
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat};
use datafusion::arrow::array::{
    ArrayRef, BooleanArray, RecordBatch, TimestampMicrosecondArray, UInt32Array, new_null_array,
};
use datafusion::arrow::compute::{nullif, take};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use itertools::Itertools;
use unbraid_analysis::TraceEvent;
use unbraid_core::cases::NO_CASE;
use unbraid_formats::TextBatch;
use unbraid_formats::text::{TextColumn, constant, from_runs};
use unbraid_formats::time::Time;
use unbraid_formats::write::{EventKey, OutputFormat, xes_date};
use unbraid_log::LogSplit;
use unbraid_log::fault::writing;

use super::event::Event;
use super::tables::TableEvents;
use super::{ACTIVITY as NAME, Content, Layout};
use crate::plan::{Labels, SplitPlace};

/// A piece of a labelled log.
pub(crate) enum Piece {
    /// For XES, each row has a key, which may say that it has attributes of a trace and is no event.
    Rows(RecordBatch, Vec<EventKey>),
    /// Rows of events, each with its place in its case.
    Events(RecordBatch, Vec<TraceEvent>),
    /// A part of OCEL.
    Items(Vec<u8>),
}

/// One split, on its way out.
struct Writer {
    layout: Layout,
    schema: SchemaRef,
    labels: Labels,
    /// The position of its table, or 0 if the log has none.
    table: usize,
    is_reversed: bool,
    /// Its rows so far.
    done: usize,
}

impl Layout {
    /// The pieces of a split.
    pub(crate) async fn read(
        &self,
        split: LogSplit,
        labels: Labels,
    ) -> Result<impl Iterator<Item = Result<Piece>> + Send + use<>> {
        let file = split.file.name();
        let mut writer = Writer {
            layout: self.clone(),
            schema: self.schema(),
            labels,
            table: self.tables.as_ref().map_or(0, |tables| tables.clocks.table_of(file)),
            is_reversed: self.clock.as_ref().is_some_and(|clock| clock.reverses_ties_of(file)),
            done: 0,
        };
        Ok(Arc::clone(&self.reader)
            .read(split)
            .await?
            .map(move |batch| writer.pieces(&batch?))
            .flatten_ok())
    }
}

impl Writer {
    fn pieces(&mut self, read: &TextBatch) -> Result<Vec<Piece>> {
        let range = self.done..self.done + read.rows;
        if range.end > self.labels.cases.len() {
            return internal_err!("a split has more events than labels");
        }
        let (rows, layout) = (self.rows(read), &self.layout);
        self.done = range.end;
        let inherited = self.labels.times.get(range).unwrap_or_default();
        let mut events = layout.tables.as_ref().map_or_else(
            || rows.clone(),
            |tables| tables.events(self.table, read, &rows, inherited),
        );
        let is_shared = |event: &Event| self.labels.shared_by(event.number).next().is_some();
        events.retain(|event| event.has_case || !layout.drop_uncorrelated || is_shared(event));
        if let Some(objects) = &layout.objects {
            // The activity follows the case.
            let activities = self.column(1, read, &events, Some(&places(&events)))?;
            let part = objects.part(self.table, read, &rows, (&events, &activities), &self.labels);
            return Ok(vec![Piece::Items(part.map_err(writing)?)]);
        }
        if layout.for_mining && !self.labels.shared.is_empty() {
            let copies = |event: Event| {
                let shared = self.labels.shared_by(event.number).map(move |trace| Event {
                    trace,
                    has_case: true,
                    ..event
                });
                shared.chain((!is_shared(&event)).then_some(event))
            };
            events = events.into_iter().flat_map(copies).collect();
        }
        let is_xes = layout.output.format == OutputFormat::Xes;
        let keys = events
            .iter()
            .filter(|_| is_xes)
            .map(|event| EventKey::new(event.trace, event.time, event.rank, !event.has_case));
        let places = (!events.iter().map(|event| event.row).eq(0..read.rows as u32))
            .then(|| places(&events));
        let columns =
            (0..layout.columns.len()).map(|at| self.column(at, read, &events, places.as_ref()));
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), columns.try_collect()?)?;
        if layout.places_events {
            let place = |event: &Event| {
                let time = event.time.filter(|_| layout.has_times());
                TraceEvent::new(event.trace, event.number, time, event.rank)
            };
            return Ok(vec![Piece::Events(batch, events.iter().map(place).collect())]);
        }
        let traces = self
            .table()
            .filter(|_| is_xes && self.labels.is_of_case)
            .map(|table| self.traces(table, read, rows));
        let names = (is_xes && self.labels.names.is_some()).then(|| self.names(&events));
        let pieces = traces.into_iter().chain(names);
        pieces.chain([Ok(Piece::Rows(batch, keys.collect()))]).collect()
    }

    /// The names of the traces of some events.
    fn names(&self, events: &[Event]) -> Result<Piece> {
        let traces =
            Vec::from_iter(events.iter().map(|event| event.trace).sorted_unstable().dedup());
        let names = from_runs(traces.iter().map(Some), |&trace, text| {
            self.labels.write_id(trace, text);
            Ok(())
        });
        let schema = Arc::new(Schema::new(vec![TextColumn::plain(NAME).field()]));
        Ok(Piece::Rows(
            RecordBatch::try_new(schema, vec![names])?,
            traces.into_iter().map(EventKey::of_name).collect(),
        ))
    }

    fn table(&self) -> Option<&TableEvents> {
        self.layout.tables.as_ref().map(|tables| &tables.tables[self.table])
    }

    /// Each as one event.
    fn rows(&self, read: &TextBatch) -> Vec<Event> {
        let (Labels { cases, ranks, place, .. }, layout) = (&self.labels, &self.layout);
        let SplitPlace { events, file, first_rank, second_pass, .. } = place;
        let event = |row: usize| {
            let (number, case) = (events.start + (self.done + row) as u32, cases[self.done + row]);
            let by_row = first_rank
                + if self.is_reversed { file.end - 1 - number } else { number - file.start };
            let rank = ranks.get(self.done + row).copied().unwrap_or(by_row);
            let is_made_up = layout.for_mining && !layout.has_times();
            let time = is_made_up
                .then(|| DateTime::from_timestamp(rank.into(), 0).map(Time::from))
                .flatten();
            Event {
                row: row as u32,
                number,
                kind: 0,
                time,
                trace: if case == NO_CASE { number } else { case },
                has_case: case != NO_CASE,
                rank,
            }
        };
        let mut rows = Vec::from_iter((0..read.rows).map(event));
        if let Some(clock) = &layout.clock {
            let times = clock.times(
                &read.columns,
                rows.iter().map(|row| second_pass.binary_search(&row.number).is_ok()),
            );
            rows.iter_mut().zip(times).for_each(|(row, time)| row.time = time);
        }
        rows
    }

    /// One column of some `events`. `places` has the row of each, unless they are all rows in order.
    fn column(
        &self,
        at: usize,
        read: &TextBatch,
        events: &[Event],
        places: Option<&UInt32Array>,
    ) -> Result<ArrayRef> {
        let format = self.layout.output.format;
        let taken = |array: &ArrayRef| {
            places.map_or_else(|| Ok(Arc::clone(array)), |places| take(array, places, None))
        };
        let flags = |flag: fn(&Event) -> bool| events.iter().map(flag).collect::<BooleanArray>();
        let case_id = |case, text: &mut String| {
            self.labels.write_id(case, text);
            Ok(())
        };
        let times = || events.iter().map(|event| event.time);
        Ok(match (&self.layout.columns[at].1, self.table()) {
            (Content::Cell(output), Some(table)) if !table.has(*output) => {
                new_null_array(self.schema.field(at).data_type(), events.len())
            }
            (Content::Cell(output), _) => taken(&read.columns[*output])?,
            (Content::FailedTime(output), _) => {
                nullif(&taken(&read.columns[*output])?, &flags(|event| event.time.is_some()))?
            }
            (Content::Activity(activity), _) => taken(&activity.read(read))?,
            (Content::RowActivity, Some(table)) => table.activities(read, events),
            (Content::Table, Some(table)) => constant(Some(&table.name), events.len()),
            (Content::EventId, Some(table)) => {
                from_runs(events.iter().enumerate().map(|(at, _)| Some(at)), |at, text| {
                    let event = &events[at];
                    text.write_str(&table.event_id(read, event, self.labels.place.file.start))?;
                    if event.has_case {
                        text.write_str(":")?;
                        case_id(event.trace, text)?;
                    }
                    Ok(())
                })
            }
            (Content::RowActivity | Content::Table | Content::EventId, None) => {
                return internal_err!("the log has no tables");
            }
            (Content::Time, _) if format == OutputFormat::Parquet => {
                let micros = times().map(|time| time.map(|time| time.timestamp_micros()));
                Arc::new(micros.collect::<TimestampMicrosecondArray>().with_timezone("UTC"))
            }
            // Equal instants may differ in their offsets.
            (Content::Time, _) => from_runs(
                times().map(|time| time.map(|time| (time, *time.offset()))),
                |(time, _), text| {
                    // pandas needs one precision and one offset in a column.
                    text.write_str(&match format {
                        OutputFormat::Xes => xes_date(time),
                        _ => time.to_utc().to_rfc3339_opts(SecondsFormat::Micros, false),
                    })
                },
            ),
            (Content::Case, _) => {
                from_runs(events.iter().map(|event| event.has_case.then_some(event.trace)), case_id)
            }
            (Content::Trace, _) => from_runs(events.iter().map(|event| Some(event.trace)), case_id),
            (Content::AttachedId, _) => {
                let name = |event: &Event| self.labels.names.as_ref()?.attached.get(event.number);
                from_runs(events.iter().map(name), |name, text| text.write_str(name))
            }
            (Content::IsUncorrelated, _) if format == OutputFormat::Parquet => {
                Arc::new(flags(|event| !event.has_case))
            }
            (Content::IsUncorrelated, _) => {
                from_runs(events.iter().map(|event| Some(!event.has_case)), |flag, text| {
                    write!(text, "{flag}")
                })
            }
        })
    }

    /// The attributes that the rows of a table give their traces.
    fn traces(&self, table: &TableEvents, read: &TextBatch, mut rows: Vec<Event>) -> Result<Piece> {
        rows.retain(|row| row.has_case);
        let (fields, places) = (Vec::from_iter(self.layout.reader.fields()), places(&rows));
        let named = table
            .attributes
            .iter()
            .map(|(at, name)| fields[*at].clone().with_name(format!("{}.{name}", table.name)));
        let columns =
            table.attributes.iter().map(|(at, _)| take(&read.columns[*at], &places, None));
        let batch = RecordBatch::try_new(
            Arc::new(Schema::new(Vec::from_iter(named))),
            columns.try_collect()?,
        )?;
        Ok(Piece::Rows(
            batch,
            rows.iter().map(|row| EventKey::of_trace(row.trace, self.table as u32)).collect(),
        ))
    }
}

fn places(events: &[Event]) -> UInt32Array {
    events.iter().map(|event| event.row).collect()
}
