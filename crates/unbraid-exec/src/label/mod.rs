//! Labels a log by one rule.

mod labelled;
mod limited;
mod memory;
mod run;
mod summary;
mod tables;
mod written;

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use unbraid_core::CaseRule;
use unbraid_formats::text::plain_schema;
use unbraid_formats::write::{Output, OutputFormat};
use unbraid_log::infer::Roles;
use unbraid_log::{CaseId, LabelOptions, Log, Result};

use self::labelled::plain_rows;
pub(crate) use self::labelled::{Labelled, read_each};
pub(crate) use self::limited::Counted;
pub use self::memory::{CaseColumn, LabelledRows};
use self::run::{Labelling, Prepared};
pub use self::summary::{LabelSummary, RunSummary};
pub(crate) use self::summary::{NO_EVENTS, NO_PAIRS};
use crate::plan::{Layout, Message, Source};
use crate::{LabelTarget, RuleFinder};

impl RuleFinder {
    /// Gives each event its case under `rule`, and writes the labelled log.
    pub async fn label_into(
        &self,
        log: &Log,
        rule: &CaseRule,
        options: &LabelOptions,
        target: &mut LabelTarget,
    ) -> Result<LabelSummary> {
        let written = async {
            self.write_parts(log, rule, options, target, None).await?.publish(target, None).await
        };
        let written = written.await;
        target.finish(written).await
    }

    /// Like [`Self::label_into`], but gives the rows that a Parquet file would have. The labels come
    /// to this process, at four bytes each, and it reads the events as the stream is polled.
    pub async fn label(
        &self,
        log: &Log,
        rule: &CaseRule,
        options: &LabelOptions,
    ) -> Result<(LabelSummary, SendableRecordBatchStream)> {
        let Labelled { summary, layout, splits, log, .. } =
            self.labelled(log, rule, options, false).await?;
        let schema = plain_schema(&layout.schema());
        let pieces = stream::iter(splits).then(move |(split, labels)| {
            // Staged files live as long as the log.
            let (_held, layout) = (&log, Arc::clone(&layout));
            async move { layout.read(split, labels).await.map(stream::iter) }
        });
        let plain = Arc::clone(&schema);
        let batches = pieces.try_flatten().map(move |piece| plain_rows(piece?, &plain));
        Ok((summary, Box::pin(RecordBatchStreamAdapter::new(schema, batches))))
    }

    /// The events of related tables under `rule`, staged as a log with the [`INDEX_COLUMNS`](crate::INDEX_COLUMNS). `None`
    /// if `log` is one of events already.
    #[doc(hidden)]
    pub async fn events_of_tables(
        &self,
        log: &Log,
        rule: &CaseRule,
        options: &LabelOptions,
    ) -> Result<Option<(LabelSummary, Log)>> {
        let (output, mut options) = (Output::new(OutputFormat::Parquet), options.clone());
        (options.pm4py, options.for_index, options.case_id) = (true, true, CaseId::Value);
        let prepared = Prepared::new(self, log, rule, &options, &output).await?;
        if !prepared.has_tables() {
            return Ok(None);
        }
        let folder =
            log.files.work.scratch().map_err(|problem| problem.in_file("the work folder"))?;
        folder.open().await?;
        let mut run = Labelling::new(self, &prepared, rule, &options, output, None).await?;
        let (summary, messages) = run.write(&folder).await?;
        let parts = messages.into_iter().filter_map(|message| match message {
            Message::Part { place, file, .. } => Some((place, file)),
            _ => None,
        });
        let name = |split: u32| run.jobs.scan.splits[split as usize].file.name().to_owned();
        let staged = parts.sorted().map(|((split, _), file)| (folder.0.join(&file), name(split)));
        Ok(Some((summary, Log::of_staged(staged.collect(), &log.files.work).await?)))
    }
}

/// The schema of the stream that [`RuleFinder::label`] gives under the default options.
pub(crate) fn labelled_schema(log: &Log) -> SchemaRef {
    let output = Output::new(OutputFormat::Parquet);
    let (rule, options) = (CaseRule::any_of(Vec::new()), LabelOptions::default());
    plain_schema(
        &Layout::new(log, &rule, output, &options, Source::Rows(&Roles::default()), None).schema(),
    )
}
