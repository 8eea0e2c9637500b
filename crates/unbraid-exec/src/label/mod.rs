//! Labels a log by one rule.

mod limited;
mod run;
mod summary;

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};
use unbraid_core::CaseRule;
use unbraid_formats::text::plain_schema;
use unbraid_formats::write::{Output, OutputFormat};
use unbraid_log::infer::Roles;
use unbraid_log::{Error, LabelOptions, Log, Result};

pub(crate) use self::limited::Counted;
use self::run::Labelling;
pub use self::summary::LabelSummary;
pub(crate) use self::summary::{time_notes, time_warnings};
use crate::plan::{LabelWrite, Layout, Message};
use crate::result::Manifest;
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
            let zone = options.timezone.clone().unwrap_or_default();
            let output =
                Output { spreadsheet_safe: options.spreadsheet_safe, zone, ..target.output() };
            let folder = target.scratch(log)?;
            folder.open().await?;
            let prepared = self.prepare(log, &[log.resolve(rule)?], options).await?;
            let mut run = Labelling::new(self, &prepared, rule, options, output).await?;
            let (layout, schema) = (run.layout.clone(), run.layout.schema());
            let write = |splits| {
                Some(LabelWrite { splits, layout: layout.clone(), folder: folder.clone() })
            };
            let (mut summary, messages) = run.run(write).await?;

            let (mut parts, mut lost, mut unnamed) = (Vec::new(), 0, 0);
            let mut guard = layout.output.guard();
            // The header has cells too.
            schema.fields().iter().for_each(|field| drop(guard.apply(field.name())));
            for message in messages {
                if let Message::Part { place, file, replaced, guarded, no_activity } = message {
                    parts.push((place, file));
                    lost += replaced;
                    guard.guarded += guarded;
                    unnamed += no_activity;
                }
            }
            parts.sort_unstable();
            let parts = parts.into_iter().map(|(_, file)| file).collect();
            let manifest = Manifest::of_labels(summary.events, summary.rule.clone(), summary.cases);
            target.commit(&layout.output, schema, &folder, parts, manifest).await?;
            summary.notes.extend(guard.note());
            summary.warnings.extend((unnamed > 0).then(|| {
                format!(
                    "{unnamed} events have no activity, which pm4py needs; {}",
                    summary::COALESCE
                )
            }));
            summary.warnings.extend((lost > 0).then(|| {
                format!("XML cannot hold control characters, so {lost} were written as \u{fffd}")
            }));
            Ok(summary)
        };
        let written = written.await.map_err(|error: Error| error.blame(target.path()));
        let cleaned = target.clean_up().await;
        written.and_then(|summary| cleaned.map(|()| summary))
    }

    /// Like [`Self::label_into`], but gives the rows that a Parquet file would have. The labels come
    /// to this process, at four bytes each, and it reads the events as the stream is polled.
    pub async fn label(
        &self,
        log: &Log,
        rule: &CaseRule,
        options: &LabelOptions,
    ) -> Result<(LabelSummary, SendableRecordBatchStream)> {
        let prepared = self.prepare(log, &[log.resolve(rule)?], options).await?;
        let mut run =
            Labelling::new(self, &prepared, rule, options, Output::new(OutputFormat::Parquet))
                .await?;
        let (summary, messages) = run.run(|_| None).await?;
        let (layout, splits) = (Arc::new(run.layout), run.jobs.scan.splits);
        let schema = plain_schema(&layout.schema());
        // Staged files live as long as the log.
        let (log, plain) = (log.clone(), Arc::clone(&schema));
        let labelled = stream::iter(messages).filter_map(move |message| {
            let (_held, layout) = (&log, Arc::clone(&layout));
            let labels = match message {
                Message::Labels(split, labels) => Some((splits[split as usize].clone(), labels)),
                _ => None,
            };
            async move {
                let (split, labels) = labels?;
                Some(layout.read(split, labels).await.map(stream::iter))
            }
        });
        let batches = labelled.try_flatten().map(move |batch| {
            let (batch, _) = batch?;
            let columns = batch.columns().iter().zip(plain.fields());
            let columns = columns.map(|(column, field)| cast(column, field.data_type()));
            Ok(RecordBatch::try_new(Arc::clone(&plain), columns.collect::<Result<_, _>>()?)?)
        });
        Ok((summary, Box::pin(RecordBatchStreamAdapter::new(schema, batches))))
    }
}

/// The schema of the stream that [`RuleFinder::label`] gives under the default options.
pub(crate) fn labelled_schema(log: &Log) -> SchemaRef {
    let output = Output::new(OutputFormat::Parquet);
    plain_schema(
        &Layout::new(log, output, &LabelOptions::default(), &Roles::default(), None).schema(),
    )
}
