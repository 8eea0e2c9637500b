//! A log whose labels have come to this process, which then reads its events.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::internal_err;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::DataFusionError;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use unbraid_core::CaseRule;
use unbraid_formats::write::{Output, OutputFormat};
use unbraid_log::{LabelOptions, Log, LogSplit, Result};

use super::LabelSummary;
use super::run::{Labelling, Prepared};
use crate::RuleFinder;
use crate::plan::{Labels, Layout, Message, Piece};

pub(crate) struct Labelled {
    pub(crate) summary: LabelSummary,
    /// That of a Parquet file.
    pub(crate) layout: Arc<Layout>,
    /// Those that have events, in order.
    pub(crate) splits: Vec<(LogSplit, Labels)>,
    /// With those that a filter has left empty.
    pub(crate) all_splits: Vec<LogSplit>,
    /// With the columns that the rule names.
    pub(crate) log: Log,
    pub(crate) has_activities: bool,
}

impl RuleFinder {
    /// With `places_events`, its layout gives [`Piece::Events`].
    pub(crate) async fn labelled(
        &self,
        log: &Log,
        rule: &CaseRule,
        options: &LabelOptions,
        places_events: bool,
    ) -> Result<Labelled> {
        let output = Output::new(OutputFormat::Parquet);
        let prepared = Prepared::new(self, log, rule, options, &output).await?;
        let mut run = Labelling::new(self, &prepared, rule, options, output, None).await?;
        run.layout.places_events = places_events;
        let (summary, messages) = run.run(|_| None).await?;
        let (has_activities, all_splits) = (run.has_activities(), run.jobs.scan.splits);
        let splits = messages.into_iter().filter_map(|message| match message {
            Message::Labels(split, labels) => Some((all_splits[split as usize].clone(), *labels)),
            _ => None,
        });
        let (splits, layout) = (splits.collect(), Arc::new(run.layout));
        Ok(Labelled { summary, layout, splits, all_splits, log: run.learnt.log, has_activities })
    }
}

/// Runs the work on each split, on all cores, and gives the results in order.
pub(crate) fn read_each<T: Send + 'static>(
    reads: impl IntoIterator<Item: Future<Output = Result<T>> + Send + 'static>,
) -> BoxStream<'static, Result<T>> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let reads = Vec::from_iter(reads.into_iter().map(|read| {
        futures::FutureExt::boxed(async move {
            let outcome = SpawnedTask::spawn(read).join_unwind().await;
            outcome.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
        })
    }));
    stream::iter(reads).buffered(cores).boxed()
}

/// The rows of a piece, with plain text in place of dictionaries.
pub(super) fn plain_rows(
    piece: Piece,
    plain: &SchemaRef,
) -> datafusion::error::Result<RecordBatch> {
    let (Piece::Rows(batch, _) | Piece::Events(batch, _)) = piece else {
        return internal_err!("Parquet has only rows");
    };
    let columns = batch.columns().iter().zip(plain.fields());
    let columns = columns.map(|(column, field)| cast(column, field.data_type()));
    Ok(RecordBatch::try_new(Arc::clone(plain), columns.collect::<Result<_, _>>()?)?)
}
