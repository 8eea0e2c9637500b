//! The columns of a labelled log.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat};
use datafusion::arrow::array::{ArrayRef, BooleanArray, RecordBatch, TimestampMicrosecondArray};
use datafusion::arrow::compute::{filter_record_batch, nullif};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use datafusion::common::internal_err;
use datafusion::error::Result;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::NO_CASE;
use unbraid_formats::text::{Kind, TextColumn, from_runs};
use unbraid_formats::time::Time;
use unbraid_formats::write::{EventKey, Output, OutputFormat, UNCORRELATED};
use unbraid_formats::{ColumnRequest, TextBatch};
use unbraid_log::infer::Roles;
use unbraid_log::{Clock, LabelOptions, Log, LogSplit, Origin, Reader};

use super::activity::Activity;
use super::cases::SplitPlace;
use super::{Labels, Scan};
use crate::memory::Budget;

/// With no memory limit.
const PART_BYTES: usize = 512 << 20;
const CASE_ID: &str = "case_id";
/// The names that XES gives, and pm4py after it.
const CASE: &str = "case:concept:name";
const ACTIVITY: &str = "concept:name";
const TIME: &str = "time:timestamp";

/// How events and their labels become the rows of a labelled log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) output: Output,
    /// Reads the cells, then any activity, then the columns of any clock.
    reader: Arc<Reader>,
    columns: Vec<(String, Content)>,
    clock: Option<Clock>,
    drop_uncorrelated: bool,
    /// The memory in which a part is encoded.
    pub(crate) part_bytes: usize,
    /// Whether it has a time and an activity of its own.
    pub(crate) for_mining: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Content {
    /// An output of the reader, as it is.
    Cell(usize),
    /// The same, but only where it gave no time.
    FailedTime(usize),
    Activity(Activity),
    Time,
    /// The case id, or null.
    Case,
    /// The case id, which an event with no case has too.
    Trace,
    IsUncorrelated,
}

impl Layout {
    pub(crate) fn new(
        log: &Log,
        output: Output,
        options: &LabelOptions,
        roles: &Roles,
        scan: Option<&Scan<'_>>,
    ) -> Self {
        let (is_xes, is_parquet) =
            (output.format == OutputFormat::Xes, output.format == OutputFormat::Parquet);
        let for_mining = is_xes || options.pm4py;
        let mut wants = cells(log, is_parquet);
        let names = Reader::new(log, wants.clone(), None)
            .fields()
            .map(|field| field.name().clone())
            .collect::<Vec<_>>();
        let mut theirs: Vec<_> = names.into_iter().zip((0..).map(Content::Cell)).collect();
        let place_of = |column: usize, name: &str| {
            let at = theirs.iter().position(|(other, _)| other == name)?;
            (wants[at].column() == column).then_some(at)
        };

        let flag = format!("case:{UNCORRELATED}");
        let (mut ours, clock) = (Vec::new(), roles.clock.clone().filter(|_| for_mining));
        if for_mining {
            let time = clock.as_ref().map(Clock::columns).filter(|columns| columns.len() == 1);
            let own_time = time.and_then(|time| place_of(time[0], TIME)).filter(|_| is_xes);
            let own_activity = roles.activity.and_then(|activity| place_of(activity, ACTIVITY));
            own_time.into_iter().for_each(|at| theirs[at].1 = Content::FailedTime(at));
            let activity = match (own_activity.map(|at| theirs.remove(at).1), roles.activity) {
                (Some(own), Some(column))
                    if roles.stand_ins.is_empty()
                        && log.columns[column].shape.kind == Kind::Text =>
                {
                    own
                }
                (_, column) => {
                    let column = column.unwrap_or(log.source());
                    Content::Activity(Activity::new(log, column, roles, &mut wants))
                }
            };
            wants.extend(clock.iter().flat_map(Clock::wants));
            ours.extend((!is_xes).then_some((CASE, Content::Trace)));
            ours.extend([(ACTIVITY, activity), (TIME, Content::Time)]);
            ours.extend(
                (!is_xes && !options.drop_uncorrelated)
                    .then_some((&*flag, Content::IsUncorrelated)),
            );
        }

        // Spark and DuckDB do not tell the names in a Parquet file apart by their letter case.
        let fold = |name: &str| if is_parquet { name.to_lowercase() } else { name.to_owned() };
        let reserved = if for_mining { vec![CASE, ACTIVITY, TIME, &flag] } else { vec![CASE_ID] };
        let mut taken: HashSet<_> = theirs.iter().map(|(name, _)| fold(name)).collect();
        for (name, _) in theirs.iter_mut().filter(|(name, _)| reserved.contains(&&*fold(name))) {
            while !taken.insert(fold(name)) {
                name.insert_str(0, "original:");
            }
        }
        let ours = ours.into_iter().map(|(name, content)| (name.to_owned(), content));
        let last = (!for_mining).then(|| (CASE_ID.to_owned(), Content::Case));
        Self {
            columns: ours.chain(theirs).chain(last).collect(),
            reader: Arc::new(Reader::new(log, wants, scan.and_then(|scan| scan.batch_rows))),
            part_bytes: scan
                .and_then(|scan| scan.budget.as_ref())
                .map_or(PART_BYTES, Budget::for_a_part),
            drop_uncorrelated: options.drop_uncorrelated,
            for_mining,
            output,
            clock,
        }
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        let read: Vec<_> = self.reader.fields().collect();
        let is_typed = self.output.format == OutputFormat::Parquet;
        let field = |(name, content): &(String, Content)| {
            let text = |kind| TextColumn { kind, ..TextColumn::plain(name) }.field();
            match content {
                Content::Cell(at) => read[*at].clone().with_name(name),
                Content::Time if is_typed => Field::new(
                    name,
                    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
                    true,
                ),
                Content::IsUncorrelated if is_typed => Field::new(name, DataType::Boolean, true),
                Content::Time => text(Kind::Time),
                Content::IsUncorrelated => text(Kind::Boolean),
                _ => text(Kind::Text),
            }
        };
        Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()))
    }

    /// Of a labelled batch in which every event should have one.
    pub(crate) fn events_without_activity(&self, batch: &RecordBatch) -> u64 {
        let activities = batch.column_by_name(ACTIVITY).filter(|_| self.for_mining);
        activities.map_or(0, |activity| activity.logical_null_count() as u64)
    }

    /// The labelled batches of a split; for XES, with the key of each event.
    pub(crate) async fn read(
        &self,
        split: LogSplit,
        labels: Labels,
    ) -> Result<impl Iterator<Item = Result<(RecordBatch, Vec<EventKey>)>> + Send + use<>> {
        let (layout, schema, mut done) = (self.clone(), self.schema(), 0);
        let is_reversed =
            self.clock.as_ref().is_some_and(|clock| clock.reverses_ties_of(split.file.name()));
        Ok(Arc::clone(&self.reader).read(split).await?.map(move |batch| {
            let batch = batch?;
            let rows = done..done + batch.rows;
            done = rows.end;
            if done > labels.cases.len() {
                return internal_err!("a split has more events than labels");
            }
            let event = |row: usize| {
                let SplitPlace { events, file, first_rank, second_pass, .. } = &labels.place;
                let (number, case) = (events.start + row as u32, labels.cases[row]);
                let by_row = first_rank
                    + if is_reversed { file.end - 1 - number } else { number - file.start };
                Event {
                    trace: case.min(number),
                    has_case: case != NO_CASE,
                    rank: labels.ranks.get(row).copied().unwrap_or(by_row),
                    is_second_pass: second_pass.binary_search(&number).is_ok(),
                }
            };
            layout.label(&schema, &batch, &rows.map(event).collect::<Vec<_>>())
        }))
    }

    fn label(
        &self,
        schema: &SchemaRef,
        read: &TextBatch,
        events: &[Event],
    ) -> Result<(RecordBatch, Vec<EventKey>)> {
        let format = self.output.format;
        let made_up =
            |event: &Event| DateTime::from_timestamp(event.rank.into(), 0).map(Time::from);
        let times = match &self.clock {
            Some(clock) => {
                clock.times(&read.columns, events.iter().map(|event| event.is_second_pass))
            }
            None if self.for_mining => events.iter().map(made_up).collect(),
            None => Vec::new(),
        };
        let flags = |flag: fn(&Event) -> bool| events.iter().map(flag).collect::<BooleanArray>();
        let case_id = |case, text: &mut String| {
            text.push_str("case-");
            text.write_str(itoa::Buffer::new().format::<u32>(case))
        };
        let column = |(_, content): &(String, Content)| -> Result<ArrayRef> {
            Ok(match content {
                Content::Cell(at) => Arc::clone(&read.columns[*at]),
                Content::FailedTime(at) => {
                    nullif(&read.columns[*at], &times.iter().map(Option::is_some).collect())?
                }
                Content::Activity(activity) => activity.read(read),
                Content::Time if format == OutputFormat::Parquet => {
                    let micros = times.iter().map(|time| time.map(|time| time.timestamp_micros()));
                    Arc::new(micros.collect::<TimestampMicrosecondArray>().with_timezone("UTC"))
                }
                // Equal instants may differ in their offsets.
                Content::Time => from_runs(
                    times.iter().map(|time| time.map(|time| (time, *time.offset()))),
                    |(time, _), text| {
                        // pandas needs one precision and one offset in a column.
                        text.write_str(&match format {
                            OutputFormat::Xes => time.to_rfc3339(),
                            _ => time.to_utc().to_rfc3339_opts(SecondsFormat::Micros, false),
                        })
                    },
                ),
                Content::Case => from_runs(
                    events.iter().map(|event| event.has_case.then_some(event.trace)),
                    case_id,
                ),
                Content::Trace => from_runs(events.iter().map(|event| Some(event.trace)), case_id),
                Content::IsUncorrelated if format == OutputFormat::Parquet => {
                    Arc::new(flags(|event| !event.has_case))
                }
                Content::IsUncorrelated => {
                    from_runs(events.iter().map(|event| Some(!event.has_case)), |flag, text| {
                        write!(text, "{flag}")
                    })
                }
            })
        };
        let columns = self.columns.iter().map(column).collect::<Result<_>>()?;
        let mut batch = RecordBatch::try_new(Arc::clone(schema), columns)?;
        if self.drop_uncorrelated {
            batch = filter_record_batch(&batch, &flags(|event| event.has_case))?;
        }
        let keyed = events.iter().zip(times).filter(|_| format == OutputFormat::Xes);
        let kept = keyed.filter(|(event, _)| event.has_case || !self.drop_uncorrelated);
        Ok((
            batch,
            kept.map(|(event, time)| EventKey::new(event.trace, time, event.rank, !event.has_case))
                .collect(),
        ))
    }
}

struct Event {
    /// Whether it is the later of two instants that its local time may be.
    is_second_pass: bool,
    /// The first event of its case, or else itself.
    trace: u32,
    has_case: bool,
    rank: u32,
}

/// The columns of the files, typed if asked, then any source, then those that were derived under a
/// new name.
fn cells(log: &Log, typed: bool) -> Vec<ColumnRequest> {
    let mut wants: Vec<_> =
        (0..log.files.columns.len()).map(|at| Some(ColumnRequest::Written(at))).collect();
    for (_, columns) in typed.then(|| log.files.typed_fields()).into_iter().flatten() {
        wants[columns.clone()].fill(None);
        wants[columns.start] = Some(ColumnRequest::Typed(columns.start));
    }
    for (at, column) in log.columns.iter().enumerate().skip(wants.len()) {
        let name = &column.shape.name;
        let is_written = log.position(name).is_ok_and(|last| last == at)
            && match column.origin {
                Origin::Source => log.files.has_several_sources(),
                _ => log.files.columns.iter().all(|column| column.name != *name),
            };
        wants.push(is_written.then_some(ColumnRequest::Written(at)));
    }
    wants.into_iter().flatten().collect()
}
