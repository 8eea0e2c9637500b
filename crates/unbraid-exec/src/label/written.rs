//! A labelled log between its parts being written and their being put in place.

use std::io;

use datafusion::arrow::array::RecordBatch;
use itertools::Itertools;
use unbraid_core::CaseRule;
use unbraid_formats::write::Output;
use unbraid_log::fault::writing;
use unbraid_log::{Error, LabelOptions, Log, Result, Scratch};
use unbraid_state::Ledger;

use super::LabelSummary;
use super::run::{Labelling, Learnt, Prepared};
use crate::plan::{Layout, Message};
use crate::result::{Manifest, Series};
use crate::{LabelTarget, RuleFinder};

pub(crate) struct Written {
    pub(crate) summary: LabelSummary,
    pub(crate) learnt: Learnt,
    layout: Layout,
    folder: Scratch,
    /// In order, each after the folders of its partition.
    parts: Vec<(String, String)>,
}

impl RuleFinder {
    /// The cases go on from those in any `ledger`.
    pub(crate) async fn write_parts(
        &self,
        log: &Log,
        rule: &CaseRule,
        options: &LabelOptions,
        target: &LabelTarget,
        ledger: Option<Ledger>,
    ) -> Result<Written> {
        if !options.partition_by.is_empty() && !target.is_folder() {
            return Err(Error::Partition("it must be a folder".to_owned()));
        }
        let zone = options.timezone.clone().unwrap_or_default();
        let output = Output { spreadsheet_safe: options.spreadsheet_safe, zone, ..target.output() };
        let folder = target.scratch(log)?;
        folder.open().await?;
        let prepared = Prepared::new(self, log, rule, options, &output).await?;
        let earlier = target.series().filter(|_| ledger.is_some());
        let mut run = Labelling::new(self, &prepared, rule, options, output, ledger).await?;
        run.layout.partition_by(&options.partition_by)?;
        earlier
            .map(|it| check_layout(it, &run.layout))
            .transpose()
            .map_err(|it| target.error(it))?;
        let other_types = run.layout.follow(earlier.map_or(&[], |earlier| &earlier.columns));
        let (mut summary, messages) = run.write(&folder).await?;
        summary.warnings.extend(other_types);
        let Labelling { layout, learnt, .. } = run;

        let (mut parts, mut lost, mut unnamed) = (Vec::new(), 0, 0);
        let (mut guard, schema) = (layout.output.guard(), layout.schema());
        // The header has cells too.
        schema.fields().iter().for_each(|field| drop(guard.apply(field.name())));
        for message in messages {
            if let Message::Part { place, partition, file, replaced, guarded, no_activity } =
                message
            {
                parts.push((place, partition, file));
                lost += replaced;
                guard.guarded += guarded;
                unnamed += no_activity;
            }
        }
        Layout::check_partitions(parts.iter().map(|part| &part.1).unique().count())?;
        let mut parts = Vec::from_iter(parts.into_iter().sorted().map(|part| (part.1, part.2)));
        // Beside the folders of partitions, Spark would refuse a file.
        if parts.is_empty() && target.is_folder() && options.partition_by.is_empty() {
            let empty = layout.following(RecordBatch::new_empty(schema))?;
            let empty = layout.output.part(&empty, &[]).map_err(writing)?;
            folder.0.join("empty").write(empty.bytes).await.map_err(writing)?;
            parts.push((String::new(), "empty".to_owned()));
        }
        summary.notes.extend(guard.note());
        summary.warnings.extend((unnamed > 0).then(|| {
            format!(
                "{unnamed} events have no activity, which pm4py needs; {}",
                crate::time_notes::COALESCE
            )
        }));
        summary.warnings.extend((lost > 0).then(|| {
            format!("XML cannot hold control characters, so {lost} were written as \u{fffd}")
        }));
        Ok(Written { summary, learnt, layout, folder, parts })
    }
}

/// No reader could take the files of both as one table.
fn check_layout(earlier: &Series, layout: &Layout) -> io::Result<()> {
    let how = match (earlier.pm4py, &earlier.partition_by[..]) {
        (true, _) if !layout.for_mining => "with pm4py's columns".to_owned(),
        (false, _) if layout.for_mining => "without pm4py's columns".to_owned(),
        (_, names) if names == layout.partition_names() => return Ok(()),
        (_, []) => "with no partitions".to_owned(),
        (_, names) => format!("with the partitions {names:?}"),
    };
    Err(io::Error::other(format!("earlier runs wrote it {how}; keep that, or name a new folder")))
}

impl Written {
    /// A folder keeps what the other runs of a `series` have written there.
    pub(crate) async fn publish(
        self,
        target: &mut LabelTarget,
        series: Option<Series>,
    ) -> Result<LabelSummary> {
        let Self { summary, layout, folder, parts, .. } = self;
        let mut manifest = Manifest::of_labels(summary.events, summary.rule.clone(), summary.cases);
        manifest.series = series.map(|series| Series {
            partition_by: layout.partition_names(),
            pm4py: layout.for_mining,
            columns: layout.stored_columns(),
            ..series
        });
        target.commit((&layout.output, layout.schema()), &folder, parts, manifest).await?;
        Ok(summary)
    }
}
