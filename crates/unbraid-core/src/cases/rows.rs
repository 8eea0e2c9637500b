//! The rows of related tables. Each is numbered like an event, but may have several times.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Events, NO_TIME, Sides};
use crate::{AttributeId, Error, Result, Term};

/// Stands among the times of a row for a text that is none.
pub const UNREADABLE: i64 = NO_TIME - 1;

/// How the times of some rows were sent: for one row after another, as many as its table has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowShape {
    /// The table of each split.
    pub tables: Vec<usize>,
    /// For each table, its columns of times.
    pub times: Vec<usize>,
}

/// The rows of one split.
#[derive(Clone, Debug)]
pub struct Span {
    /// Their table.
    pub table: usize,
    /// Their numbers.
    pub rows: Range<u32>,
    /// Where their times start.
    start: usize,
}

/// How the texts in one column of times parsed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeCount {
    /// Those that are times,
    pub parsed: u64,
    /// and those that are not.
    pub failed: u64,
}

/// The table and the times of each row.
#[derive(Debug)]
pub struct Rows {
    spans: Vec<Span>,
    widths: Vec<usize>,
    micros: Vec<i64>,
    /// For each table, how each of its times parsed.
    pub counts: Vec<Vec<TimeCount>>,
}

impl Rows {
    /// Takes the times out of `events`.
    pub fn new(events: &mut Events, shape: &RowShape) -> Result<Self> {
        let (mut micros, mut spans, mut end) = (events.take_micros(), Vec::new(), 0);
        let mut counts = Vec::from_iter(shape.times.iter().map(|&n| vec![TimeCount::default(); n]));
        for (split, rows) in events.splits() {
            let table = *shape.tables.get(*split as usize).ok_or(Error::DamagedBlock)?;
            let (start, width) = (end, shape.times[table]);
            end += width * rows.len();
            for row in
                micros.get_mut(start..end).ok_or(Error::DamagedBlock)?.chunks_mut(width.max(1))
            {
                for (time, count) in row.iter_mut().zip(&mut counts[table]) {
                    count.parsed += u64::from(*time < UNREADABLE);
                    count.failed += u64::from(*time == UNREADABLE);
                    *time = if *time == UNREADABLE { NO_TIME } else { *time };
                }
            }
            spans.push(Span { table, rows: rows.start as u32..rows.end as u32, start });
        }
        Ok(Self { spans, widths: shape.times.clone(), micros, counts })
    }

    /// All of them, in order.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The rows of one table, ascending.
    pub fn of(&self, table: usize) -> impl Iterator<Item = u32> + Clone {
        self.spans.iter().filter(move |span| span.table == table).flat_map(|span| span.rows.clone())
    }

    /// The times of a row of this span. One that it lacks is [`NO_TIME`].
    #[inline]
    pub fn times(&self, span: &Span, row: u32) -> &[i64] {
        let width = self.widths[span.table];
        &self.micros[span.start + width * (row - span.rows.start) as usize..][..width]
    }

    /// The span that has a row.
    pub fn span_of(&self, row: u32) -> &Span {
        &self.spans[self.spans.partition_point(|span| span.rows.end <= row)]
    }

    /// The times of any row.
    pub fn times_of(&self, row: u32) -> &[i64] {
        self.times(self.span_of(row), row)
    }

    /// The latest time of each row.
    pub fn last_times(&self) -> Vec<i64> {
        let last = |span, row| self.times(span, row).iter().filter(|&&time| time != NO_TIME).max();
        let all =
            self.spans.iter().flat_map(|span| span.rows.clone().map(move |row| last(span, row)));
        all.map(|time| time.copied().unwrap_or(NO_TIME)).collect()
    }

    /// The earliest time of each row.
    pub fn first_times(&self) -> Vec<i64> {
        let first = |span, row| self.times(span, row).iter().copied().min().unwrap_or(NO_TIME);
        let mut all =
            Vec::with_capacity(self.spans.last().map_or(0, |span| span.rows.end as usize));
        self.spans
            .iter()
            .for_each(|span| all.extend(span.rows.clone().map(|row| first(span, row))));
        all
    }
}

impl Events {
    /// Each event on the second side of `term` whose value the first side has, and the first event that has it there.
    pub fn parents(&self, term: &Term<AttributeId>) -> Result<Vec<[u32; 2]>> {
        let sides = Sides::new(self, term)?;
        let cells = sides.tracks().last().map_or(0, |track| track.values().len());
        let (mut holders, mut pairs) = (vec![u32::MAX; sides.values()], Vec::with_capacity(cells));
        sides.for_each_linking(|side, cells| match side {
            0 => cells.iter().for_each(|cell| {
                let holder = &mut holders[cell.value as usize];
                *holder = cell.event.min(*holder);
            }),
            _ => pairs.extend(cells.iter().map(|cell| [cell.event, holders[cell.value as usize]])),
        });
        Ok(pairs)
    }
}
