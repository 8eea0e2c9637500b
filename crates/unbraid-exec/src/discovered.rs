//! Labelling and evaluation by the rules that discovery finds.

use itertools::Itertools;
use unbraid_discover::Depth;
use unbraid_log::{Error, LabelOptions, Log, Result};

use crate::{Evaluation, LabelSummary, LabelTarget, Placeholder, RankedRule, RuleFinder, Verdict};

impl RuleFinder {
    /// Labels by the first rule of [`Self::discover`], or fails with [`Error::NoCase`].
    pub async fn label_discovered_into(
        &self,
        log: &Log,
        options: &LabelOptions,
        target: &mut LabelTarget,
    ) -> Result<LabelSummary> {
        let discovery = self.discover_with(log, options, Depth::Sizes).await?;
        let (rule, log) = discovery.first(log.clone())?;
        let mut options = options.clone();
        options.keep_placeholders = true;
        if options.settled.activities.is_none() {
            options.activity.clone_from(&discovery.activity);
        }
        let mut summary = self.label_into(&log, &rule, &options, target).await?;
        summary.notes = joined(discovery.notes, summary.notes);
        summary.notes.push("took the first rule of discover (see --rule)".to_owned());
        let gap = log.max_gap.filter(|_| options.max_gap.is_none()).map(humantime::format_duration);
        summary.notes.extend(gap.map(|gap| {
            format!(
                "its ids are reused, so a pause of over {gap} starts a new case (see --max-gap)"
            )
        }));
        if discovery.verdict == Verdict::Several {
            summary.notes.push(
                "other rules are sound too, and give other cases; discover lists them".to_owned(),
            );
        }
        summary.warnings = joined(discovery.warnings, summary.warnings);
        Ok(summary)
    }

    /// Evaluates the rules that [`Self::discover`] gives without the column `truth`, in their order.
    pub async fn evaluate_discovered(
        &self,
        log: &Log,
        truth: &str,
        options: &LabelOptions,
    ) -> Result<Evaluation> {
        let discovery = match log.clone().ignore(&[log.column(truth)?]) {
            Err(Error::NoColumns) => return self.evaluate(log, truth, &[], options).await,
            hidden => self.discover(&hidden?, options).await?,
        };
        let rules = discovery.rules.iter().map(|rule| rule.parsed.clone()).collect::<Vec<_>>();
        let apply = |log, rule: &RankedRule| Placeholder::apply(&rule.placeholders, log);
        let log = discovery
            .rules
            .iter()
            .try_fold(log.clone().with_found_spellings(&discovery.spellings)?, apply)?;
        let gaps = discovery.rules.iter().map(|rule| rule.max_gap).collect();
        let mut evaluation = self.evaluate_with_gaps(&log, truth, &rules, gaps, options).await?;
        let gap = |(rank, rule): (usize, &RankedRule)| {
            let gap =
                humantime::format_duration(rule.max_gap.filter(|_| options.max_gap.is_none())?);
            Some(format!(
                "rule {rank} starts a new case after a pause of over {gap} (see --max-gap)"
            ))
        };
        evaluation.notes.extend((1..).zip(&discovery.rules).filter_map(gap));
        evaluation.notes = joined(discovery.notes, evaluation.notes);
        evaluation.warnings = joined(discovery.warnings, evaluation.warnings);
        if !discovery.found && !rules.is_empty() {
            evaluation.warnings.push("no rule convinces; these are the nearest misses".to_owned());
        }
        Ok(evaluation)
    }
}

fn joined(first: Vec<String>, second: Vec<String>) -> Vec<String> {
    first.into_iter().chain(second).unique().collect()
}
