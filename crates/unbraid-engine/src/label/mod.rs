//! Labels a log by one rule, and evaluates rules against the true cases.

mod clock;
mod elsewhere;
mod guess;
mod layout;
mod limited;
mod options;
mod roles;
mod summary;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};
use unbraid_core::footprint::CaseWork;
use unbraid_core::{AttributeId, CaseRule};
use unbraid_formats::text::plain_schema;
use unbraid_formats::write::{Output, OutputFormat};

pub(crate) use self::clock::Clock;
pub(crate) use self::guess::{is_named_activity, is_named_id, is_named_time};
pub(crate) use self::layout::Layout;
use self::limited::Counted;
pub use self::options::{LabelOptions, TimeColumns};
pub(crate) use self::roles::{Roles, format_of};
pub(crate) use self::summary::time_warnings;
pub use self::summary::{Evaluation, LabelSummary, RuleQuality};
use crate::jobs::Jobs;
use crate::log::Splits;
use crate::plan::{self, Attribute, LabelWrite, Message, Question, Report, Scan};
use crate::{Error, Job, LabelTarget, Log, Result, RuleFinder, SplitStats};

impl Log {
    /// Parses a rule, and checks that it fits this log. The name of a column is its key rule, with
    /// quotes or without.
    pub fn rule(&self, text: &str) -> Result<CaseRule> {
        let rule = match self.position(text) {
            Ok(_) => CaseRule::key(text.trim().to_owned()),
            Err(_) => text.parse()?,
        };
        self.resolve(&rule).map(|_| rule)
    }

    /// The rule, with each attribute's id its position in the log.
    fn resolve(&self, rule: &CaseRule) -> Result<CaseRule<AttributeId>> {
        rule.attributes().try_for_each(|name| self.position(name).map(drop))?;
        for name in rule.attributes_in_tuples() {
            self.position_of_single(name, "part of a tuple")?;
        }
        Ok(rule.map(|name| AttributeId(self.position(name).unwrap_or_default() as u32)))
    }
}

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
            let mut run = Labelling::new(self, log, rule, options, output).await?;
            let (layout, schema) = (run.layout.clone(), run.layout.schema());
            let write = |splits| {
                Some(LabelWrite { splits, layout: layout.clone(), folder: folder.clone() })
            };
            let (mut summary, messages) = run.run(write).await?;

            let (mut parts, mut lost, mut unnamed) = (Vec::new(), 0, 0);
            for message in messages {
                if let Message::Part { place, file, replaced, no_activity } = message {
                    parts.push((place, file));
                    lost += replaced;
                    unnamed += no_activity;
                }
            }
            parts.sort_unstable();
            let parts = parts.into_iter().map(|(_, file)| file).collect();
            target.commit(&layout.output, schema, &folder, parts, &summary).await?;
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
        let mut run =
            Labelling::new(self, log, rule, options, Output::new(OutputFormat::Parquet)).await?;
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

    /// Compares the cases of each rule with those in the column `truth`, in one pass over the log.
    /// Of the options, only [`max_gap`](LabelOptions::max_gap) and those of time apply.
    pub async fn evaluate(
        &self,
        log: &Log,
        truth: &str,
        rules: &[CaseRule],
        options: &LabelOptions,
    ) -> Result<Evaluation> {
        let truth = AttributeId(log.position_of_single(truth, "the true case")? as u32);
        let resolved = rules.iter().map(|rule| log.resolve(rule)).collect::<Result<Vec<_>>>()?;
        let attributes =
            attributes(log, resolved.iter().flat_map(CaseRule::attributes).chain([&truth]));
        let mut jobs = Jobs::new(self, log).await?;
        let Roles { clock, notes, .. } = Roles::new(&mut jobs, options, false, &[]).await?;
        let work = CaseWork { has_times: options.max_gap.is_some(), sorts: true };
        if let Some(counted) = Counted::new(&mut jobs, &attributes, &resolved, work).await? {
            counted.require("evaluation")?;
        }
        let question = Question::Evaluate { rules: resolved, truth };

        let plan =
            |scan: &Scan<'_>| plan::cases(scan, clock.clone(), question.clone(), options.max_gap);
        let report = report(&jobs.run(Job::Cases, attributes, plan).await?)?;

        let mut warnings = summary::time_warnings(&report, clock.is_some());
        if report.qualities.first().is_some_and(|it| it.true_pairs == 0) {
            warnings.push("no two events have the same true case".to_owned());
        }
        let qualities =
            report.qualities.into_iter().chain(std::iter::repeat_with(Default::default));
        let rules =
            rules.iter().zip(qualities).map(|(rule, quality)| RuleQuality::new(rule, quality));
        Ok(Evaluation { events: report.events, rules: rules.collect(), notes, warnings })
    }
}

/// The schema of the stream that [`RuleFinder::label`] gives under the default options.
pub(crate) fn labelled_schema(log: &Log) -> SchemaRef {
    let output = Output::new(OutputFormat::Parquet);
    plain_schema(
        &Layout::new(log, output, &LabelOptions::default(), &Roles::default(), None).schema(),
    )
}

/// A run whose columns have been settled.
struct Labelling<'a> {
    jobs: Jobs<'a>,
    rule: &'a CaseRule,
    resolved: CaseRule<AttributeId>,
    /// The attribute by which events are ranked.
    order: Option<AttributeId>,
    max_gap: Option<Duration>,
    attributes: Vec<Attribute>,
    roles: Roles,
    layout: Layout,
}

impl<'a> Labelling<'a> {
    async fn new(
        finder: &'a RuleFinder,
        log: &'a Log,
        rule: &'a CaseRule,
        options: &LabelOptions,
        output: Output,
    ) -> Result<Self> {
        let (resolved, mut jobs) =
            (log.resolve(rule)?, Jobs::reading(finder, log, |_| true).await?);
        let for_mining = options.pm4py || output.format == OutputFormat::Xes;
        let columns: Vec<_> = resolved.attributes().map(|id| id.index()).collect();
        let roles = Roles::new(&mut jobs, options, for_mining, &columns).await?;
        let order = roles.order.filter(|_| for_mining).map(|at| AttributeId(at as u32));
        Ok(Self {
            attributes: attributes(log, resolved.attributes().chain(&order)),
            resolved,
            order,
            max_gap: options.max_gap,
            layout: Layout::new(log, output, options, &roles, Some(&jobs.scan)),
            jobs,
            rule,
            roles,
        })
    }

    /// Makes the cases, in one task if they fit. The labels go to what `write` gives for the splits.
    async fn cases(
        &mut self,
        write: impl Fn(Splits) -> Option<LabelWrite>,
    ) -> Result<(Report, Vec<Message>, Option<SplitStats>)> {
        let Self { jobs, resolved, attributes, roles: Roles { clock, .. }, .. } = self;
        let work = CaseWork { has_times: self.max_gap.is_some(), sorts: self.order.is_some() };
        let counted = Counted::new(jobs, attributes, std::slice::from_ref(resolved), work).await?;
        if let Some(counted) = counted.filter(|it| !it.fits()) {
            if work.has_times || work.sorts {
                counted.require("labelling with --max-gap or --order")?;
            }
            let (report, messages, stats) = counted
                .split(jobs, (resolved, self.rule.to_string()), clock.clone(), write)
                .await?;
            return Ok((report, messages, Some(stats)));
        }
        let question = Question::Label { rule: resolved.clone(), order: self.order };
        let plan = |scan: &Scan<'_>| {
            let cases = plan::cases(scan, clock.clone(), question.clone(), self.max_gap)?;
            match write(Splits(scan.splits.clone())) {
                Some(write) => plan::write_labels(cases, write, scan.partitions),
                None => Ok(cases),
            }
        };
        let mut messages = plan::read(&jobs.run(Job::Cases, attributes.clone(), plan).await?)?;
        Ok((take_report(&mut messages), messages, None))
    }

    /// The same, with a summary.
    async fn run(
        &mut self,
        write: impl Fn(Splits) -> Option<LabelWrite>,
    ) -> Result<(LabelSummary, Vec<Message>)> {
        let (report, messages, split) = self.cases(write).await?;
        let (log, Roles { clock, activity, order, notes }) = (self.jobs.scan.log, &self.roles);
        let mut summary = LabelSummary::new(log, self.rule, &report, clock.is_some());
        if let (0, Some(example), true) =
            (report.times.parsed, report.times.example, self.layout.for_mining)
        {
            let column =
                clock.iter().flat_map(Clock::wants).map(|it| &*log.columns[it.column()].shape.name);
            return Err(Error::UnknownTimeFormat {
                column: column.collect::<Vec<_>>().join(","),
                example,
            });
        }
        summary.notes =
            notes.iter().cloned().chain(split.iter().map(ToString::to_string)).collect();
        summary.split = split;
        if self.layout.for_mining && report.events > 0 && clock.is_none() {
            let order = order
                .map_or("the rows".to_owned(), |at| format!("{:?}", log.columns[at].shape.name));
            summary.warnings.push(format!(
                "the log has no times, so made-up ones give the order of {order} (see --time and --order)"
            ));
        }
        if self.layout.for_mining && report.events > 0 && activity.is_none() {
            let name = layout::NO_ACTIVITY;
            summary
                .warnings
                .push(format!("found no activity, so each is {name:?} (see --activity)"));
        }
        Ok((summary, messages))
    }
}

fn attributes<'a>(log: &Log, ids: impl Iterator<Item = &'a AttributeId>) -> Vec<Attribute> {
    ids.collect::<BTreeSet<_>>()
        .into_iter()
        .map(|&id| Attribute::new(log, id, id.index()))
        .collect()
}

pub(crate) fn report(batches: &[RecordBatch]) -> Result<Report> {
    Ok(take_report(&mut plan::read(batches)?))
}

/// A log with no events gives none, which is the default.
fn take_report(messages: &mut [Message]) -> Report {
    let report = messages.iter_mut().find_map(|message| match message {
        Message::Report(report) => Some(std::mem::take(&mut **report)),
        _ => None,
    });
    report.unwrap_or_default()
}
