//! Waiting times, variants and deviating cases.
//!
//! They are worked out in this process, from the very events that labelling would write as XES. It holds about 60
//! bytes for each of those.

mod cells;
mod tables;

use std::ops::Range;
use std::sync::Arc;

use datafusion::common::internal_datafusion_err;
use futures::TryStreamExt;
use unbraid_analysis::{Analysis, TraceBuilder};
use unbraid_core::CaseRule;
use unbraid_discover::Depth;
use unbraid_formats::text::TextView;
use unbraid_log::task::spawned_blocking;
use unbraid_log::{CaseId, Error, LabelOptions, Log, LogSplit, Result, TimeColumns};

pub use self::tables::AnalysisTable;
use crate::label::{Labelled, read_each};
use crate::plan::Piece;
use crate::{Discovery, Excerpt, LabelSummary, RankedRule, RuleFinder};

/// So many of the first rules are analysed for a report.
const LEADING: usize = 5;

/// An analysis, and where its events are.
struct Analyzed {
    summary: LabelSummary,
    analysis: Analysis,
    log: Log,
    splits: Vec<(LogSplit, Range<u32>)>,
    has_activities: bool,
}

impl RuleFinder {
    /// The waits, variants and deviations of the cases of `rule`, or else of the first rule that discovery finds.
    /// Events with no case have no part in them.
    pub async fn analyze(
        &self,
        log: &Log,
        rule: Option<&CaseRule>,
        options: &LabelOptions,
    ) -> Result<(LabelSummary, Analysis)> {
        let analyzed = self.analyzed(log, rule, options).await?;
        Ok((analyzed.summary, analyzed.analysis))
    }

    /// Like [`Self::discover`], with the [`Graph`](crate::Graph) that a report shows, and an [`Analysis`] of each of the
    /// first five rules. One whose times labelling would refuse gets a warning in place of that.
    pub async fn discover_in_detail(&self, log: &Log, options: &LabelOptions) -> Result<Discovery> {
        self.with_detail(log, options, self.discover_with_graph(log, options).await?).await
    }

    /// The first half of that, for a caller who may never want the rest.
    #[doc(hidden)]
    pub async fn discover_with_graph(
        &self,
        log: &Log,
        options: &LabelOptions,
    ) -> Result<Discovery> {
        self.discover_with(log, options, Depth::Report).await
    }

    /// The second half.
    #[doc(hidden)]
    pub async fn with_detail(
        &self,
        log: &Log,
        options: &LabelOptions,
        mut discovery: Discovery,
    ) -> Result<Discovery> {
        for at in 0..discovery.rules.len().min(LEADING) {
            match self.detail(log, options, &discovery, &discovery.rules[at], at == 0).await {
                Ok((analysis, excerpt)) => {
                    let rule = &mut discovery.rules[at];
                    (rule.analysis, rule.excerpt) = (Some(analysis), excerpt);
                }
                Err(
                    error @ (Error::UnreadTimes { .. }
                    | Error::RepeatedHour { .. }
                    | Error::AmbiguousTies { .. }
                    | Error::AmbiguousIds { .. }
                    | Error::RoundedIds { .. }
                    | Error::AmbiguousDates { .. }
                    | Error::UnknownTimeFormat { .. }
                    | Error::IncompleteTimes { .. }),
                ) => discovery
                    .warnings
                    .push(format!("rule {} has no map, variants or waits: {error}", at + 1)),
                Err(error) => return Err(error),
            }
        }
        Ok(discovery)
    }

    async fn detail(
        &self,
        log: &Log,
        options: &LabelOptions,
        discovery: &Discovery,
        rule: &RankedRule,
        is_first: bool,
    ) -> Result<(Analysis, Excerpt)> {
        let (log, mut options) =
            (discovery.log_for(rule, log.clone())?, discovery.options(options));
        // What discovery went without is not guessed again.
        if discovery.tables.is_empty() && discovery.time.is_empty() {
            (options.time, options.time_format, options.settled.times) =
                (TimeColumns::None, None, None);
        }
        if discovery.tables.is_empty() && discovery.activity.is_none() {
            options.settled.activities = Some(Vec::new());
        }
        let Analyzed { analysis, log, splits, has_activities, .. } =
            self.analyzed(&log, Some(&rule.parsed), &options).await?;
        let mut excerpt = Excerpt::new(&analysis, is_first);
        let columns = cells::shown_columns(&log, discovery, rule);
        excerpt.cells = cells::read(&log, &columns, splits, &excerpt.events(&analysis)).await?;
        excerpt.has_activities = has_activities;
        Ok((analysis, excerpt))
    }

    async fn analyzed(
        &self,
        log: &Log,
        rule: Option<&CaseRule>,
        options: &LabelOptions,
    ) -> Result<Analyzed> {
        let mut options = options.clone();
        (options.pm4py, options.without_cells, options.drop_uncorrelated) = (true, true, true);
        options.case_id = CaseId::Number;
        let Labelled { summary, layout, splits, log, has_activities, .. } =
            self.labelled_by_any(log, rule, &options, true).await?;
        let places = splits
            .iter()
            .map(|(split, labels)| (split.clone(), labels.place.events.clone()))
            .collect();
        let mut parts = read_each(splits.into_iter().map(|(split, labels)| {
            let layout = Arc::clone(&layout);
            async move {
                let mut part = TraceBuilder::default();
                for piece in layout.read(split, labels).await? {
                    let Piece::Events(batch, events) = piece? else {
                        return Err(internal_datafusion_err!("events have no places").into());
                    };
                    let activities = TextView::new(batch.column(0));
                    for (row, event) in events.into_iter().enumerate() {
                        part.push(event, activities.get(row).unwrap_or_default());
                    }
                }
                Ok(part)
            }
        }));
        let mut traces = TraceBuilder::default();
        while let Some(part) = parts.try_next().await? {
            traces.append(part);
        }
        let analysis = spawned_blocking(|| traces.analyze()).await?;
        Ok(Analyzed { summary, analysis, log, splits: places, has_activities })
    }
}
