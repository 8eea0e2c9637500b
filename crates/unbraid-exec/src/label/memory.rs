//! A labelled log as Arrow batches, for a program that holds its data in memory.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::interleave_record_batch;
use datafusion::arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use rayon::prelude::*;
use unbraid_analysis::TraceEvent;
use unbraid_core::CaseRule;
use unbraid_formats::text::plain_schema;
use unbraid_log::{LabelOptions, Log, LogSplit, Reader, Result};

use super::{LabelSummary, Labelled, plain_rows, read_each};
use crate::RuleFinder;
use crate::plan::{Labels, Layout, Piece};

/// An event log is sorted into batches of so many rows.
const BATCH_ROWS: usize = 1 << 16;

/// The rows of a labelled log.
#[derive(Debug)]
#[non_exhaustive]
pub struct LabelledRows {
    /// That of each batch.
    pub schema: SchemaRef,
    /// The rows.
    pub batches: Vec<RecordBatch>,
}

/// The cases of the rows of one file or stream.
#[derive(Debug)]
#[non_exhaustive]
pub struct CaseColumn {
    /// Its name.
    pub source: String,
    /// The case id of each of its events, as text in pieces. It is null for an event with no case.
    pub case_ids: Vec<ArrayRef>,
    /// If the log has filters: for each of its rows, whether that is an event. These are booleans in pieces.
    pub is_event: Option<Vec<ArrayRef>>,
}

/// The rows of one split, and their places if the layout gives those.
type Read = (LogSplit, Vec<(RecordBatch, Vec<TraceEvent>)>);

impl RuleFinder {
    /// The rows that [`Self::label`] streams, under `rule` or else the first that discovery finds. With
    /// [`pm4py`](LabelOptions::pm4py) they are in the order of XES: case by case, and then by time.
    pub async fn label_rows(
        &self,
        log: &Log,
        rule: Option<&CaseRule>,
        options: &LabelOptions,
    ) -> Result<(LabelSummary, LabelledRows)> {
        let Labelled { summary, layout, splits, log: _held, .. } =
            self.labelled_by_any(log, rule, options, options.pm4py).await?;
        let (schema, read) = (plain_schema(&layout.schema()), read_all(&layout, splits).await?);
        let (mut batches, places): (Vec<_>, Vec<_>) =
            read.into_iter().flat_map(|split| split.1).unzip();
        if options.pm4py {
            batches = sorted(&batches, places)?;
        }
        Ok((summary, LabelledRows { schema, batches }))
    }

    /// Only the column `case_id` of those rows, for each file or stream. It reads no other column than the rule needs.
    pub async fn label_column(
        &self,
        log: &Log,
        rule: Option<&CaseRule>,
        options: &LabelOptions,
    ) -> Result<(LabelSummary, Vec<CaseColumn>)> {
        let mut options = options.clone();
        (options.without_cells, options.pm4py, options.drop_uncorrelated) = (true, false, false);
        let Labelled { summary, layout, splits, all_splits, log, .. } =
            self.labelled_by_any(log, rule, &options, false).await?;
        let (read, masks) = (read_all(&layout, splits).await?, masks(&log, all_splits).await?);
        let column = |source: Log| {
            let is_own = |split: &LogSplit| split.file.name() == source.source_name();
            let ids = read.iter().filter(|read| is_own(&read.0)).flat_map(|read| &read.1);
            let own_masks = |masks: &Vec<(LogSplit, Vec<ArrayRef>)>| {
                masks
                    .iter()
                    .filter(|mask| is_own(&mask.0))
                    .flat_map(|mask| mask.1.clone())
                    .collect()
            };
            CaseColumn {
                source: source.source_name().to_owned(),
                case_ids: ids.map(|(batch, _)| Arc::clone(batch.column(0))).collect(),
                is_event: masks.as_ref().map(own_masks),
            }
        };
        Ok((summary, log.sources().map(column).collect()))
    }
}

async fn read_all(layout: &Arc<Layout>, splits: Vec<(LogSplit, Labels)>) -> Result<Vec<Read>> {
    let plain = plain_schema(&layout.schema());
    let read = |(split, labels): (LogSplit, Labels)| {
        let (layout, plain) = (Arc::clone(layout), Arc::clone(&plain));
        async move {
            let mut batches = Vec::new();
            for piece in layout.read(split.clone(), labels).await? {
                let mut piece = piece?;
                let places = if let Piece::Events(_, places) = &mut piece {
                    std::mem::take(places)
                } else {
                    Vec::new()
                };
                batches.push((plain_rows(piece, &plain)?, places));
            }
            Ok((split, batches))
        }
    };
    read_each(splits.into_iter().map(read)).try_collect().await
}

/// Which rows of each split pass the filters of `log`, if it has any.
async fn masks(log: &Log, splits: Vec<LogSplit>) -> Result<Option<Vec<(LogSplit, Vec<ArrayRef>)>>> {
    let Some(reader) = Reader::of_filters(log).map(Arc::new) else { return Ok(None) };
    let read = |split: LogSplit| {
        let batches = Arc::clone(&reader).read(split.clone());
        async move {
            let masks = batches.await?.map(|batch| Ok(batch?.columns.remove(0)));
            Ok((split, masks.collect::<Result<_>>()?))
        }
    };
    read_each(splits.into_iter().map(read)).try_collect().await.map(Some)
}

/// `places` has those of the rows of each batch.
fn sorted(batches: &[RecordBatch], places: Vec<Vec<TraceEvent>>) -> Result<Vec<RecordBatch>> {
    let rows = places.into_iter().enumerate().flat_map(|(batch, places)| {
        places.into_iter().enumerate().map(move |(row, place)| (place, (batch, row)))
    });
    let (mut rows, batches) = (Vec::from_iter(rows), Vec::from_iter(batches));
    rows.par_sort_unstable();
    let gather = |some: &[(_, (usize, usize))]| {
        Ok(interleave_record_batch(&batches, &Vec::from_iter(some.iter().map(|row| row.1)))?)
    };
    rows.par_chunks(BATCH_ROWS).map(gather).collect()
}
