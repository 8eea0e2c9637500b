//! An index keeps the grammars of its logs, so that an id has one column in all of them. Each log adds to those.

use serde::Deserialize;
use unbraid_formats::entries::{Grammars, Learner};
use unbraid_log::{Log, ReadOptions};
use unbraid_search::Reading;

fn kept(reading: &Reading) -> Grammars {
    Grammars::deserialize(&reading.grammars).unwrap_or_default()
}

/// `options` that go on from the grammars of an index. `is_stream` is whether they open one part of a log after another.
pub(crate) fn learning(options: &ReadOptions, reading: &Reading, is_stream: bool) -> ReadOptions {
    let mut options = options.clone();
    options.learner.get_or_insert_with(|| Learner::new(kept(reading), is_stream));
    options
}

pub(crate) fn remember(reading: &mut Reading, log: &Log) {
    let (Grammars { entries, columns, .. }, columns_of) =
        (log.grammars(), Option::unwrap_or_default);
    let columns = columns_of(columns);
    if entries.is_some() || !columns.is_empty() {
        let mut all = kept(reading);
        all.entries = entries.or(all.entries);
        all.columns.get_or_insert_default().extend(columns);
        reading.grammars = serde_json::json!(all);
    }
}
