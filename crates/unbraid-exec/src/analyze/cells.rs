//! The ids and other cells by which a reader of a report finds an event in the log.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use futures::TryStreamExt;
use itertools::Itertools;
use unbraid_formats::ColumnRequest;
use unbraid_formats::text::TextView;
use unbraid_log::{Log, LogSplit, Origin, Reader, Result};

use crate::label::read_each;
use crate::{Discovery, RankedRule};

/// So many columns are shown beside those of the rule.
const OTHER_COLUMNS: usize = 3;
/// A text is cut after so many characters.
const TEXT: usize = 160;

/// The positions of the rule's columns, and then those of a text log's message, or of the others with the most values.
pub(super) fn shown_columns(log: &Log, discovery: &Discovery, rule: &RankedRule) -> Vec<usize> {
    let is_shown = |name: &&String| {
        rule.columns.contains(name)
            || discovery.time.contains(name)
            || discovery.activity.as_ref() == Some(name)
    };
    let by_values = discovery.columns.iter().sorted_by_key(|column| Reverse(column.distinct));
    let others =
        by_values.map(|column| &column.column).filter(|name| !is_shown(name)).map(String::as_str);
    let others = match () {
        () if !discovery.tables.is_empty() => Vec::new(),
        () if log.has_text() => vec!["message"],
        () => others.take(OTHER_COLUMNS).collect(),
    };
    let names = rule.columns.iter().map(String::as_str).chain(others);
    let positions = names.filter_map(|name| log.position(name).ok()).unique();
    positions.filter(|&at| !matches!(log.columns[at].origin, Origin::Literal(_))).collect()
}

/// For each of the `wanted` events, its cells in these `columns` that are not null. Each split has the numbers of its events.
pub(super) async fn read(
    log: &Log,
    columns: &[usize],
    splits: Vec<(LogSplit, Range<u32>)>,
    wanted: &BTreeSet<u32>,
) -> Result<HashMap<u32, Vec<(String, String)>>> {
    let reader = Arc::new(Reader::new(
        log,
        columns.iter().map(|&at| ColumnRequest::Written(at)).collect(),
        None,
    ));
    let read = |(split, events): (LogSplit, Range<u32>)| {
        let (own, reader) =
            (Vec::from_iter(wanted.range(events.clone()).copied()), Arc::clone(&reader));
        (!own.is_empty()).then_some(async move {
            let names = Vec::from_iter(reader.fields().map(|field| field.name().clone()));
            let (mut own, mut first, mut found) =
                (own.into_iter().peekable(), events.start, Vec::new());
            for batch in reader.read(split).await? {
                let batch = batch?;
                let end = first + batch.rows as u32;
                for event in own.peeking_take_while(|&event| event < end) {
                    let texts = batch
                        .columns
                        .iter()
                        .map(|cells| text(TextView::new(cells), (event - first) as usize));
                    let cells = names.iter().zip(texts).filter(|(_, text)| !text.is_empty());
                    found.push((event, cells.map(|(name, text)| (name.clone(), text)).collect()));
                }
                first = end;
            }
            Ok(found)
        })
    };
    Ok(read_each(splits.into_iter().filter_map(read)).try_concat().await?.into_iter().collect())
}

fn text(cells: TextView<'_>, row: usize) -> String {
    let text = match cells.list(row) {
        Some(items) => items.flatten().take(TEXT).join(", "),
        None => cells.get(row).unwrap_or_default().to_owned(),
    };
    let more = text.trim().chars().nth(TEXT).map(|_| '…');
    text.trim().chars().take(TEXT).chain(more).collect()
}
