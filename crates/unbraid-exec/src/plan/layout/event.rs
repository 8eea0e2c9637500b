//! An event on its way out, and the cells that name things.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::{Normalizer, trim_point_zero};
use unbraid_formats::text::TextView;
use unbraid_formats::time::Time;
use unbraid_formats::{ColumnRequest, TextBatch};
use unbraid_log::Log;

#[derive(Clone, Copy)]
pub(super) struct Event {
    /// Its row in the batch, and that row's number in the log.
    pub(super) row: u32,
    pub(super) number: u32,
    /// Which of the events of a table's row it is.
    pub(super) kind: u32,
    pub(super) time: Option<Time>,
    /// The first row of its case, or else its own.
    pub(super) trace: u32,
    pub(super) has_case: bool,
    pub(super) rank: u32,
}

/// Some columns whose values together name something: for each, an output of the reader, and how its cells are read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Id(Vec<(usize, Normalizer)>);

impl Id {
    /// Adds what it needs to `wants`.
    pub(super) fn new(
        log: &Log,
        columns: impl IntoIterator<Item = usize>,
        wants: &mut Vec<ColumnRequest>,
    ) -> Self {
        let part = |at: usize| {
            let want = ColumnRequest::Value(at);
            wants.extend((!wants.contains(&want)).then_some(want));
            (
                wants.iter().position(|known| *known == want).unwrap_or_default(),
                log.columns[at].normalizer.clone(),
            )
        };
        Self(columns.into_iter().map(part).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if it has no column, or a row lacks a value in one.
    pub(super) fn of(&self, batch: &TextBatch, row: usize) -> Option<String> {
        let part = |(at, normalizer): &(usize, Normalizer)| {
            normalizer.text(TextView::new(&batch.columns[*at]).get(row)?).map(trim_point_zero)
        };
        let parts: Vec<_> = self.0.iter().map(part).collect::<Option<_>>()?;
        (!parts.is_empty()).then(|| parts.join("/"))
    }

    /// The same, with one for each item if its first column has lists.
    pub(super) fn all(&self, batch: &TextBatch, row: usize) -> Vec<String> {
        let list = self.0.first().and_then(|(at, normalizer)| {
            Some((TextView::new(&batch.columns[*at]).list(row)?, normalizer))
        });
        match list {
            Some((items, normalizer)) => {
                items.filter_map(|item| normalizer.text(item?)).map_into().collect()
            }
            None => Vec::from_iter(self.of(batch, row)),
        }
    }
}
