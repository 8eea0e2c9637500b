//! The activity of each event, where files keep it in different columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};
use unbraid_common::spelling::with_plain_spaces;
use unbraid_core::Normalizer;
use unbraid_formats::text::{TextView, map_texts};
use unbraid_formats::{ColumnRequest, TextBatch};
use unbraid_log::Log;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Activity {
    /// Outputs of the reader, the activity first. Their cells are trimmed, and have their nulls.
    outputs: Vec<(usize, Normalizer)>,
    /// The output with the name of the file, and which of `outputs` stands in for the activity in each
    /// file that lacks it. Where none does, that name is the activity.
    stand_ins: Option<(usize, BTreeMap<String, Option<usize>>)>,
}

impl Activity {
    /// Adds what it needs to `wants`.
    pub(super) fn new(
        log: &Log,
        column: usize,
        stand_ins: &[usize],
        wants: &mut Vec<ColumnRequest>,
    ) -> Self {
        let mut want = |at: usize| {
            wants.push(ColumnRequest::Written(at));
            wants.len() - 1
        };
        let others = stand_ins.iter().copied().filter(|&at| at != log.source());
        let columns: Vec<_> = [column].into_iter().chain(others).collect();
        let stand_ins = (!stand_ins.is_empty()).then(|| {
            let choice = |file: Log| {
                let has = |&at: &usize| file.files.has_column(&log.columns[at].shape.name);
                (file.source_name().to_owned(), columns.iter().position(has))
            };
            (
                want(log.source()),
                log.sources().map(choice).filter(|(_, choice)| *choice != Some(0)).collect(),
            )
        });
        let outputs = columns.iter().map(|&at| (want(at), log.columns[at].normalizer.clone()));
        Self { outputs: outputs.collect(), stand_ins }
    }

    /// `batch` has rows of one file.
    pub(super) fn read(&self, batch: &TextBatch) -> ArrayRef {
        let stand_in = self.stand_ins.as_ref().and_then(|(at, files)| {
            let names = &batch.columns[*at];
            Some((names, *files.get(TextView::new(names).get(0)?)?))
        });
        let (at, normalizer) = match stand_in {
            Some((names, None)) => return Arc::clone(names),
            Some((_, Some(output))) => &self.outputs[output],
            None => &self.outputs[0],
        };
        map_texts(&batch.columns[*at], |cell, text| {
            normalizer.text(cell).map(|value| text.push_str(&with_plain_spaces(value)))
        })
    }
}
