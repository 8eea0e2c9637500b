//! The times of the rows of related tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::cases::{NO_TIME, RowShape, Times, UNREADABLE};
use unbraid_formats::ColumnRequest;
use unbraid_formats::text::TextView;
use unbraid_formats::time::{Parsed, Time};

use super::{Clock, Log, LogSplit, TableFiles};

/// A clock for each time of each table. Their rows are in no order of time, so a local time that clocks show twice is
/// taken for the first of its two instants.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowClocks {
    tables: Vec<Vec<Clock>>,
    /// The table of each file.
    table_of: BTreeMap<String, usize>,
    /// The positions of the columns that it reads. The first is that with the name of the file.
    columns: Vec<usize>,
}

impl RowClocks {
    pub(crate) fn new(log: &Log, tables: Vec<(&TableFiles, Vec<Clock>)>) -> Self {
        let files = tables
            .iter()
            .enumerate()
            .flat_map(|(at, (table, _))| table.files.iter().map(move |file| (file.clone(), at)));
        let wants = tables.iter().flat_map(|(_, clocks)| clocks).flat_map(Clock::wants);
        Self {
            columns: [log.source()]
                .into_iter()
                .chain(wants.map(ColumnRequest::column))
                .unique()
                .collect(),
            table_of: files.collect(),
            tables: tables.into_iter().map(|(_, clocks)| clocks).collect(),
        }
    }

    /// The columns that it must be given.
    pub fn wants(&self) -> impl ExactSizeIterator<Item = ColumnRequest> {
        self.columns.iter().map(|&at| ColumnRequest::Written(at))
    }

    /// The position of the table that a file belongs to.
    pub fn table_of(&self, file: &str) -> usize {
        self.table_of.get(file).copied().unwrap_or_default()
    }

    /// Those of one table.
    pub fn of(&self, table: usize) -> &[Clock] {
        &self.tables[table]
    }

    /// How [`Self::micros`] lays out the times of these splits.
    pub fn shape(&self, splits: &[LogSplit]) -> RowShape {
        RowShape {
            tables: splits.iter().map(|split| self.table_of(split.file.name())).collect(),
            times: self.tables.iter().map(Vec::len).collect(),
        }
    }

    /// Each clock of the rows in `arrays`, which end with the columns that it wants, with its own columns.
    fn clocks(&self, arrays: &[ArrayRef]) -> Vec<(&Clock, Vec<ArrayRef>)> {
        let arrays = &arrays[arrays.len() - self.columns.len()..];
        let file = (!arrays[0].is_empty()).then(|| TextView::new(&arrays[0]).get(0)).flatten();
        let array = |want: ColumnRequest| {
            Some(Arc::clone(&arrays[self.columns.iter().position(|&at| at == want.column())?]))
        };
        let clocks = file.into_iter().flat_map(|file| self.of(self.table_of(file)));
        clocks.map(|clock| (clock, clock.wants().filter_map(array).collect())).collect()
    }

    /// The times of one row after another.
    pub fn micros(&self, arrays: &[ArrayRef]) -> Times {
        let clocks = self.clocks(arrays);
        let mut micros = vec![NO_TIME; clocks.len() * arrays.last().map_or(0, |array| array.len())];
        for (at, (clock, arrays)) in clocks.iter().enumerate() {
            for (time, parsed) in
                micros[at..].iter_mut().step_by(clocks.len()).zip(clock.parsed(arrays))
            {
                *time = match parsed {
                    Some(Parsed::Unreadable) => UNREADABLE,
                    parsed => parsed
                        .and_then(Parsed::moment)
                        .map_or(NO_TIME, |moment| moment.time.timestamp_micros()),
                };
            }
        }
        Times { micros, ..Times::default() }
    }

    /// For each clock of their table, the time of each row.
    pub fn times(&self, arrays: &[ArrayRef]) -> Vec<Vec<Option<Time>>> {
        let times =
            |(clock, arrays): (&Clock, Vec<_>)| clock.times(&arrays, std::iter::repeat(false));
        self.clocks(arrays).into_iter().map(times).collect()
    }
}
