//! The columns of a labelled log.

mod activity;
mod earlier;
mod event;
mod objects;
mod partition;
mod tables;
mod write;

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use serde::{Deserialize, Serialize};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_formats::text::{Kind, TextColumn};
use unbraid_formats::write::{Output, OutputFormat, TIMESTAMP, UNCORRELATED};
use unbraid_formats::{ColumnRequest, PortableFields};
use unbraid_log::infer::Roles;
use unbraid_log::infer::tables::Tables;
use unbraid_log::{Clock, LabelOptions, Log, Origin, Reader};

use self::activity::Activity;
use self::objects::Objects;
use self::tables::RowEvents;
pub(crate) use self::write::Piece;
use super::Scan;
use crate::memory::Budget;

/// With no memory limit.
const PART_BYTES: usize = 512 << 20;
const CASE_ID: &str = "case_id";
/// The names that XES gives, and pm4py after it.
const CASE: &str = "case:concept:name";
const ACTIVITY: &str = "concept:name";
const TABLE: &str = "source_table";
const ATTACHED_ID: &str = "attached_id";
/// Those of the case, the activity, the time and the id of an event of related tables in an index.
pub const INDEX_COLUMNS: [&str; 4] = ["case", "activity", "time", "event_id"];

/// How events and their labels become the rows of a labelled log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) output: Output,
    /// Reads the cells, then any activity, then the columns of any clock.
    reader: Arc<Reader>,
    columns: Vec<(String, Content)>,
    clock: Option<Clock>,
    /// Set if the rows are those of related tables, and give events of their own.
    tables: Option<Arc<RowEvents>>,
    /// Set for OCEL, which takes only the activity from the columns.
    objects: Option<Arc<Objects>>,
    drop_uncorrelated: bool,
    /// The positions of the columns that name folders.
    partitioned: Vec<usize>,
    /// The columns of the files that its own are put beside, if there are any.
    earlier: Option<PortableFields>,
    /// The memory in which a part is encoded.
    pub(crate) part_bytes: usize,
    /// Whether it has a time and an activity of its own.
    pub(crate) for_mining: bool,
    /// Whether its pieces say where each event belongs in its case, as [`Piece::Events`].
    pub(crate) places_events: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Content {
    /// An output of the reader, as it is.
    Cell(usize),
    /// The same, but only where it gave no time.
    FailedTime(usize),
    Activity(Activity),
    /// That of an event of related tables, the name of its table, and its id.
    RowActivity,
    Table,
    EventId,
    Time,
    /// The case id, or null.
    Case,
    /// The case id, which an event with no case has too.
    Trace,
    IsUncorrelated,
    /// The name under which a state records the cases that an event is attached to.
    AttachedId,
}

/// What the events of a log are.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// Its rows.
    Rows(&'a Roles),
    /// The times in the rows of those of its tables that the rule has a column of.
    Tables(&'a Tables, &'a [bool]),
}

impl Layout {
    /// Whether an output has a time and an activity of its own.
    pub(crate) fn is_for_mining(output: &Output, options: &LabelOptions) -> bool {
        options.pm4py || output.format == OutputFormat::Xes || output.format.is_ocel()
    }

    pub(crate) fn new(
        log: &Log,
        rule: &CaseRule<AttributeId>,
        output: Output,
        options: &LabelOptions,
        source: Source<'_>,
        scan: Option<&Scan<'_>>,
    ) -> Self {
        let (format, for_mining) = (output.format, Self::is_for_mining(&output, options));
        let mut wants = match options.without_cells {
            true => Vec::new(),
            false => cells(log, format == OutputFormat::Parquet, options.for_state),
        };
        let reader = Reader::new(log, wants.clone(), None);
        let names = Vec::from_iter(reader.fields().map(|field| field.name().clone()));
        let mut theirs = Vec::from_iter(names.iter().cloned().zip((0..).map(Content::Cell)));
        let (mut clock, mut tables, mut objects) = (None, None, None);
        let activity = match source {
            Source::Rows(_) if !for_mining => None,
            Source::Rows(roles) => {
                clock.clone_from(&roles.clock);
                let activity = activity(log, roles, format, &mut theirs, &mut wants);
                if format.is_ocel() {
                    let taken = Vec::from_iter(
                        roles.activity.into_iter().chain(clock.iter().flat_map(Clock::columns)),
                    );
                    let cells = names
                        .into_iter()
                        .enumerate()
                        .filter(|(at, _)| !taken.contains(&wants[*at].column()));
                    objects = Some(Objects::of_log(log, rule, cells.collect(), &mut wants));
                }
                wants.extend(clock.iter().flat_map(Clock::wants));
                Some(activity)
            }
            Source::Tables(all, ruled) => {
                let events = RowEvents::new(log, all, ruled, &names, &mut wants);
                objects =
                    format.is_ocel().then(|| Objects::of_tables(log, all, &events, &mut wants));
                theirs.retain(
                    |(_, content)| matches!(content, Content::Cell(at) if events.shows(*at)),
                );
                wants.extend(events.clocks.wants());
                tables = Some(Arc::new(events));
                Some(Content::RowActivity)
            }
        };

        let flag = format!("case:{UNCORRELATED}");
        let (mut ours, mut reserved) = (Vec::new(), vec![CASE_ID]);
        if let Some(activity) = activity.clone().filter(|_| options.for_index) {
            ours.extend(INDEX_COLUMNS.into_iter().zip([
                Content::Case,
                activity,
                Content::Time,
                Content::EventId,
            ]));
            reserved = INDEX_COLUMNS.into();
        } else if let Some(activity) = activity.clone().filter(|_| options.without_cells) {
            ours.push((ACTIVITY, activity));
        } else if let Some(activity) = activity {
            let is_flat = format != OutputFormat::Xes;
            ours.extend(is_flat.then_some((CASE, Content::Trace)));
            ours.extend([(ACTIVITY, activity), (TIMESTAMP, Content::Time)]);
            ours.extend(
                (is_flat && !options.drop_uncorrelated)
                    .then_some((&*flag, Content::IsUncorrelated)),
            );
            reserved = vec![CASE, ACTIVITY, TIMESTAMP, &flag];
        }
        ours.extend(tables.is_some().then_some((TABLE, Content::Table)));
        reserved.extend(tables.is_some().then_some(TABLE));
        let is_attached = options.for_state && rule.attaches();
        reserved.extend(is_attached.then_some(ATTACHED_ID));

        // Spark and DuckDB do not tell the names in a Parquet file apart by their letter case.
        let fold = |name: &str| {
            if format == OutputFormat::Parquet { name.to_lowercase() } else { name.to_owned() }
        };
        let mut taken: HashSet<_> = theirs.iter().map(|(name, _)| fold(name)).collect();
        for (name, _) in theirs.iter_mut().filter(|(name, _)| reserved.contains(&&*fold(name))) {
            while !taken.insert(fold(name)) {
                name.insert_str(0, "original:");
            }
        }
        let ours = ours.into_iter().map(|(name, content)| (name.to_owned(), content));
        let last = is_attached.then(|| (ATTACHED_ID.to_owned(), Content::AttachedId)).into_iter();
        let last = last.chain((!for_mining).then(|| (CASE_ID.to_owned(), Content::Case)));
        Self {
            columns: ours.chain(theirs).chain(last).collect(),
            reader: Arc::new(Reader::new(log, wants, scan.and_then(|scan| scan.batch_rows))),
            part_bytes: scan
                .and_then(|scan| scan.budget.as_ref())
                .map_or(PART_BYTES, Budget::for_a_part),
            drop_uncorrelated: options.drop_uncorrelated,
            partitioned: Vec::new(),
            earlier: None,
            objects: objects.map(Arc::new),
            places_events: false,
            for_mining,
            output,
            clock,
            tables,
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

    /// Whether its events have times that the log gives, and not made-up ones.
    pub(crate) fn has_times(&self) -> bool {
        self.clock.is_some() || self.tables.is_some()
    }

    /// Of a labelled batch in which every event should have one.
    pub(crate) fn events_without_activity(&self, batch: &RecordBatch) -> u64 {
        let activities = batch.column_by_name(ACTIVITY).filter(|_| self.for_mining);
        activities.map_or(0, |activity| activity.logical_null_count() as u64)
    }
}

/// The activity of a log of events. A column of `theirs` that has its standard name, or that of the time, is not written twice.
fn activity(
    log: &Log,
    roles: &Roles,
    format: OutputFormat,
    theirs: &mut Vec<(String, Content)>,
    wants: &mut Vec<ColumnRequest>,
) -> Content {
    let place_of = |column: usize, name: &str| {
        let at = theirs.iter().position(|(other, _)| other == name)?;
        (wants[at].column() == column).then_some(at)
    };
    let time = roles.clock.as_ref().map(Clock::columns).filter(|columns| columns.len() == 1);
    let own_time =
        time.and_then(|time| place_of(time[0], TIMESTAMP)).filter(|_| format == OutputFormat::Xes);
    let own_activity = roles.activity.and_then(|activity| place_of(activity, ACTIVITY));
    own_time.into_iter().for_each(|at| theirs[at].1 = Content::FailedTime(at));
    match (own_activity.map(|at| theirs.remove(at).1), roles.activity) {
        (Some(own), Some(column))
            if roles.stand_ins.is_empty() && log.columns[column].shape.kind == Kind::Text =>
        {
            own
        }
        (_, column) => {
            Content::Activity(Activity::new(log, column.unwrap_or(log.source()), roles, wants))
        }
    }
}

/// The columns of the files, typed if asked, then any source, then those that were derived under a
/// new name. One file alone has its source only if it is `among_others`.
fn cells(log: &Log, typed: bool, among_others: bool) -> Vec<ColumnRequest> {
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
                Origin::Source => among_others || log.files.has_several_sources(),
                Origin::OfTable(_) | Origin::Literal(_) => false,
                _ => log.files.columns.iter().all(|column| column.name != *name),
            };
        wants.push(is_written.then_some(ColumnRequest::Written(at)));
    }
    wants.into_iter().flatten().collect()
}
