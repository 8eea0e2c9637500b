//! The rows of the two tables that each run writes.
//!
//! A *group* is all events that ids connect. It is one case, unless a longest pause splits it into several.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, BinaryArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef};
use parquet::basic::{Compression, Encoding};
use parquet::errors::ParquetError;
use unbraid_core::cases::NO_TIME;

use crate::id::Id;
use crate::table::{GROUP_ROWS, encode, sorted};

/// An id that some event of a group has. A run writes those that are new, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Link {
    pub(crate) id: Id,
    pub(crate) group: i64,
    /// A time of the one case that has it, if that matters. Of a parent, its own.
    pub(crate) time: i64,
}

/// A case, or one event that is attached to cases. A run writes all those of each group that it changes, in the order of
/// groups and then of times. They replace what earlier runs have for that group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Case {
    pub(crate) group: i64,
    /// An older case has a lesser one. A group has that of one of its cases.
    pub(crate) number: i64,
    pub(crate) name: String,
    /// Its first time, or [`NO_TIME`]. In that event its last is the middle one of its run.
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) events: i64,
    /// The ids by which it is attached. A case has none.
    pub(crate) attached_by: Vec<Id>,
    /// Set if the row only says that its group has become part of this one.
    pub(crate) joined: Option<i64>,
}

impl Link {
    pub(crate) fn schema() -> &'static SchemaRef {
        static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
            let required = ["id_high", "id_low", "group"].map(|name| integer(name, false));
            Arc::new(Schema::new([&required[..], &[integer("time", true)]].concat()))
        });
        &SCHEMA
    }

    pub(crate) fn encode(links: &[Self]) -> Result<Vec<u8>, ParquetError> {
        let batch = |links: &[Self]| {
            let columns = vec![
                integers(links, |link| link.id.high),
                integers(links, |link| link.id.low),
                integers(links, |link| link.group),
                times(links, |link| link.time),
            ];
            RecordBatch::try_new(Arc::clone(Self::schema()), columns)
        };
        let packed = sorted(Self::schema())
            .set_column_encoding("group".into(), Encoding::DELTA_BINARY_PACKED);
        encode(Self::schema(), packed, links.chunks(GROUP_ROWS).map(batch))
    }

    pub(crate) fn decode(batch: &RecordBatch) -> impl Iterator<Item = Self> {
        let [high, low, group, time] = [0, 1, 2, 3].map(|at| column(batch, at));
        time.iter().enumerate().map(move |(row, time)| Self {
            id: Id { high: high.value(row), low: low.value(row) },
            group: group.value(row),
            time: time.unwrap_or(NO_TIME),
        })
    }
}

impl Case {
    /// Takes in so many `events`, which have times unless their `start` is [`NO_TIME`].
    pub(crate) fn add(&mut self, events: i64, start: i64, end: i64) {
        self.events += events;
        if start != NO_TIME {
            self.end = if self.start == NO_TIME { end } else { self.end.max(end) };
            self.start = self.start.min(start);
        }
    }

    pub(crate) fn is_attached(&self) -> bool {
        !self.attached_by.is_empty()
    }

    pub(crate) fn schema() -> &'static SchemaRef {
        static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
            Arc::new(Schema::new(vec![
                integer("group", false),
                integer("number", false),
                integer("events", false),
                integer("start", true),
                integer("end", true),
                integer("joined", true),
                Field::new("case_id", DataType::Utf8, false),
                Field::new("attached_by", DataType::Binary, false),
            ]))
        });
        &SCHEMA
    }

    pub(crate) fn encode(cases: &[&Self]) -> Result<Vec<u8>, ParquetError> {
        let ids = |case: &&Self| {
            let halves = case.attached_by.iter().flat_map(|id| [id.high, id.low]);
            Vec::from_iter(halves.flat_map(i64::to_le_bytes))
        };
        let batch = |cases: &[&Self]| {
            let columns = vec![
                integers(cases, |case| case.group),
                integers(cases, |case| case.number),
                integers(cases, |case| case.events),
                times(cases, |case| case.start),
                times(cases, |case| case.end),
                Arc::new(Int64Array::from_iter(cases.iter().map(|case| case.joined))),
                Arc::new(StringArray::from_iter_values(cases.iter().map(|case| &case.name))),
                Arc::new(BinaryArray::from_iter_values(cases.iter().map(ids))),
            ];
            RecordBatch::try_new(Arc::clone(Self::schema()), columns)
        };
        let packed = sorted(Self::schema()).set_compression(Compression::SNAPPY);
        encode(Self::schema(), packed, cases.chunks(GROUP_ROWS).map(batch))
    }

    pub(crate) fn decode(batch: &RecordBatch) -> impl Iterator<Item = Self> {
        let [group, number, events, start, end, joined] =
            [0, 1, 2, 3, 4, 5].map(|at| column(batch, at));
        let (names, ids) = (batch.column(6).as_string::<i32>(), batch.column(7).as_binary::<i32>());
        let id = |halves: &[[u8; 8]; 2]| {
            let [high, low] = halves.map(i64::from_le_bytes);
            Id { high, low }
        };
        let rows = start.iter().zip(end).zip(joined).enumerate();
        rows.map(move |(row, ((start, end), joined))| Self {
            group: group.value(row),
            number: number.value(row),
            name: names.value(row).to_owned(),
            start: start.unwrap_or(NO_TIME),
            end: end.unwrap_or(NO_TIME),
            events: events.value(row),
            attached_by: ids.value(row).as_chunks().0.as_chunks().0.iter().map(id).collect(),
            joined,
        })
    }
}

fn integer(name: &str, is_nullable: bool) -> Field {
    Field::new(name, DataType::Int64, is_nullable)
}

fn integers<T>(rows: &[T], of: impl Fn(&T) -> i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(rows.iter().map(of)))
}

fn times<T>(rows: &[T], of: impl Fn(&T) -> i64) -> ArrayRef {
    let known = rows.iter().map(|row| Some(of(row)).filter(|&time| time != NO_TIME));
    Arc::new(Int64Array::from_iter(known))
}

fn column(batch: &RecordBatch, at: usize) -> &Int64Array {
    batch.column(at).as_primitive::<Int64Type>()
}
