//! The activity of each event, where events keep it in different columns.

use std::collections::BTreeMap;
use std::fmt::Write;

use datafusion::arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};
use unbraid_common::spelling::with_plain_spaces;
use unbraid_core::Normalizer;
use unbraid_formats::text::{TextView, from_runs, map_texts};
use unbraid_formats::{ColumnRequest, TextBatch};
use unbraid_log::infer::Roles;
use unbraid_log::{Log, activity_of_file};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Activity {
    /// The output of the reader for each column, and how its cells are trimmed and have their nulls.
    outputs: BTreeMap<usize, (usize, Normalizer)>,
    /// The column of the activity, and that with the name of the file.
    usual: usize,
    source: usize,
    /// As [`Roles::activities_by_file`].
    by_file: BTreeMap<String, Vec<usize>>,
}

impl Activity {
    /// Adds what it needs to `wants`.
    pub(super) fn new(
        log: &Log,
        usual: usize,
        roles: &Roles,
        wants: &mut Vec<ColumnRequest>,
    ) -> Self {
        let (by_file, source, mut outputs) =
            (roles.activities_by_file.clone(), log.source(), BTreeMap::new());
        for &at in by_file.values().flatten().chain([&usual, &source]) {
            outputs.entry(at).or_insert_with(|| {
                wants.push(ColumnRequest::Written(at));
                (wants.len() - 1, log.columns[at].normalizer.clone())
            });
        }
        Self { outputs, usual, source, by_file }
    }

    /// `batch` has rows of one file.
    pub(super) fn read(&self, batch: &TextBatch) -> ArrayRef {
        let file = TextView::new(&batch.columns[self.outputs[&self.source].0]).get(0);
        let columns = match file.and_then(|file| self.by_file.get(file)).map(Vec::as_slice) {
            None => return self.column(self.usual, batch),
            Some(&[only]) => return self.column(only, batch),
            Some(several) => Vec::from_iter(several.iter().map(|&at| self.column(at, batch))),
        };
        let views = Vec::from_iter(columns.iter().map(|column| TextView::new(column)));
        let names = (0..batch.rows).map(|row| views.iter().find_map(|view| view.get(row)));
        from_runs(names, |name, text| text.write_str(name))
    }

    fn column(&self, column: usize, batch: &TextBatch) -> ArrayRef {
        let (at, normalizer) = &self.outputs[&column];
        map_texts(&batch.columns[*at], |cell, text| {
            let value = normalizer.text(cell)?;
            let name = if column == self.source { activity_of_file(value) } else { value };
            text.write_str(&with_plain_spaces(name)).ok()
        })
    }
}
