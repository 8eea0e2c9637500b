//! Labelling and evaluation by the rules that discovery finds.

use itertools::Itertools;
use unbraid_core::CaseRule;
use unbraid_discover::Depth;
use unbraid_log::{Error, LabelOptions, Log, Result};

use crate::label::Labelled;
use crate::{
    Discovery, Evaluation, LabelSummary, LabelTarget, Placeholder, RankedRule, RuleFinder, Verdict,
};

/// The first rule of a discovery, with the log and the options that give its cases.
pub(crate) struct FirstRule {
    pub(crate) rule: CaseRule,
    pub(crate) log: Log,
    pub(crate) options: LabelOptions,
    pub(crate) discovery: Discovery,
}

impl FirstRule {
    /// Adds what discovery has to say.
    pub(crate) fn explain(self, mut summary: LabelSummary) -> LabelSummary {
        let Self { log, options, discovery, .. } = self;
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
        summary
    }
}

impl RuleFinder {
    /// Labels by the first rule of [`Self::discover`], or fails with [`Error::NoCase`].
    pub async fn label_discovered_into(
        &self,
        log: &Log,
        options: &LabelOptions,
        target: &mut LabelTarget,
    ) -> Result<LabelSummary> {
        let first = self.first_rule(log, options).await?;
        let summary = self.label_into(&first.log, &first.rule, &first.options, target).await?;
        Ok(first.explain(summary))
    }

    pub(crate) async fn first_rule(&self, log: &Log, options: &LabelOptions) -> Result<FirstRule> {
        let log = self.decoding_once(log);
        let discovery = self.discover_with(&log, options, Depth::Sizes).await?;
        let (rule, log) = discovery.first(log)?;
        Ok(FirstRule { rule, log, options: discovery.options(options), discovery })
    }

    /// As [`Self::labelled`], by the first rule of discovery if none is given.
    pub(crate) async fn labelled_by_any(
        &self,
        log: &Log,
        rule: Option<&CaseRule>,
        options: &LabelOptions,
        places_events: bool,
    ) -> Result<Labelled> {
        if let Some(rule) = rule {
            return self.labelled(log, rule, options, places_events).await;
        }
        let first = self.first_rule(log, options).await?;
        let labelled =
            self.labelled(&first.log, &first.rule, &first.options, places_events).await?;
        Ok(Labelled { summary: first.explain(labelled.summary), ..labelled })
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
            hidden => self.discover_with(&hidden?, options, Depth::Sizes).await?,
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
