//! The activity of each event, where files keep it in different columns.

use std::collections::BTreeSet;
use std::fmt::Write;

use datafusion::arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};
use unbraid_core::Normalizer;
use unbraid_formats::text::{TextView, from_runs, map_texts};
use unbraid_formats::{TextBatch, Want};

use crate::Log;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Activity {
    /// Outputs of the reader. The first that has a value counts, trimmed and with its nulls.
    outputs: Vec<(usize, Normalizer)>,
    /// The output with the name of the file, and the files whose activity that is.
    by_name: Option<(usize, BTreeSet<String>)>,
}

impl Activity {
    /// Adds what it needs to `wants`.
    pub(super) fn new(
        log: &Log,
        column: usize,
        stand_ins: &[usize],
        wants: &mut Vec<Want>,
    ) -> Self {
        let mut want = |at: usize| {
            wants.push(Want::Written(at));
            wants.len() - 1
        };
        let others = stand_ins.iter().copied().filter(|&at| at != log.source());
        let columns: Vec<_> = [column].into_iter().chain(others).collect();
        let by_name = stand_ins.contains(&log.source()).then(|| {
            let has = |it: &Log| {
                columns.iter().any(|&at| it.files.has_column(&log.columns[at].shape.name))
            };
            let lacking = log.sources().filter(|it| !has(it));
            (want(log.source()), lacking.map(|it| it.files.files[0].1.name().to_owned()).collect())
        });
        let outputs = columns.iter().map(|&at| (want(at), log.columns[at].normalizer.clone()));
        Self { outputs: outputs.collect(), by_name }
    }

    pub(super) fn read(&self, batch: &TextBatch) -> ArrayRef {
        if let ([(at, normalizer)], None) = (&self.outputs[..], &self.by_name) {
            return map_texts(&batch.columns[*at], |cell, text| {
                normalizer.text(cell).map(|value| text.push_str(value))
            });
        }
        let view = |at: usize| TextView::new(&batch.columns[at]);
        let views: Vec<_> = self.outputs.iter().map(|it| (view(it.0), &it.1)).collect();
        let names = self.by_name.as_ref().map(|it| (view(it.0), &it.1));
        let activity = |row| {
            let own = views.iter().find_map(|(view, normalizer)| normalizer.text(view.get(row)?));
            own.or_else(|| {
                let (view, files) = names.as_ref()?;
                view.get(row).filter(|it| files.contains(*it))
            })
        };
        from_runs((0..batch.rows).map(activity), |value, text| text.write_str(value))
    }
}
