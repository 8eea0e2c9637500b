//! Measures rules against the true cases.

use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use serde::Serialize;
use unbraid_core::cases::Quality;
use unbraid_core::footprint::CaseWork;
use unbraid_core::{AttributeId, CaseRule};
use unbraid_log::infer::{Respelled, Roles, check_times};
use unbraid_log::{LabelOptions, Log, Result};

use crate::jobs::Jobs;
use crate::label::Counted;
use crate::plan::{self, Attribute, Measured, QualityFunction, Scan};
use crate::rows::Rows;
use crate::time_notes::{time_notes, time_warnings};
use crate::{Job, RuleFinder, placeholders};

/// Rules beside the true cases.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The events.
    pub events: u64,
    /// One for each rule, in their order.
    pub rules: Vec<RuleQuality>,
    /// What was guessed.
    pub notes: Vec<String>,
    /// What may make the figures other than the user expects.
    pub warnings: Vec<String>,
}

/// How well a rule gives the true cases. An event with no case, found or true, is a case of its own.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuleQuality {
    /// The rule.
    pub rule: String,
    /// The share of the cells of the correlation matrix that are right.
    pub accuracy: f64,
    /// Of the pairs of events that it puts in one case, the share that truly are.
    pub precision: f64,
    /// Of the pairs that truly are in one case, the share that it finds.
    pub recall: f64,
    /// The harmonic mean of those two.
    pub f1: f64,
    /// Its cases.
    pub cases: u64,
    /// The true cases.
    pub true_cases: u64,
}

impl Evaluation {
    /// Its rules as a table, with a column for each field.
    pub fn rules_batch(&self) -> Result<RecordBatch> {
        Ok(RuleQuality::batch(&self.rules)?)
    }
}

impl RuleQuality {
    fn new(rule: &CaseRule, quality: Quality) -> Self {
        Self {
            rule: rule.to_string(),
            accuracy: quality.accuracy(),
            precision: quality.precision(),
            recall: quality.recall(),
            f1: quality.f1(),
            cases: quality.cases,
            true_cases: quality.true_cases,
        }
    }

    /// These as a table, with a column for each field.
    pub(crate) fn batch(rules: &[Self]) -> datafusion::error::Result<RecordBatch> {
        let rows = Rows(rules);
        Ok(RecordBatch::try_from_iter([
            ("rule", rows.text(|row| &row.rule)),
            ("accuracy", rows.ratio(|row| row.accuracy)),
            ("precision", rows.ratio(|row| row.precision)),
            ("recall", rows.ratio(|row| row.recall)),
            ("f1", rows.ratio(|row| row.f1)),
            ("cases", rows.count(|row| row.cases)),
            ("true_cases", rows.count(|row| row.true_cases)),
        ])?)
    }
}

impl RuleFinder {
    /// Compares the cases of each rule with those in the column `truth`, in one pass over the log unless
    /// a memory limit splits the rules.
    /// Of the options, only [`max_gap`](LabelOptions::max_gap) and those of time and placeholders apply.
    pub async fn evaluate(
        &self,
        log: &Log,
        truth: &str,
        rules: &[CaseRule],
        options: &LabelOptions,
    ) -> Result<Evaluation> {
        self.evaluate_with_gaps(log, truth, rules, vec![log.max_gap; rules.len()], options).await
    }

    /// Each rule has one of the `gaps`, unless the options have one for all.
    pub(crate) async fn evaluate_with_gaps(
        &self,
        log: &Log,
        truth: &str,
        rules: &[CaseRule],
        mut gaps: Vec<Option<Duration>>,
        options: &LabelOptions,
    ) -> Result<Evaluation> {
        gaps.iter_mut().for_each(|gap| *gap = options.max_gap.or(*gap));
        let mut options = options.clone();
        options.max_gap = gaps.iter().copied().max().flatten();
        let options = &options;
        let all = [rules, &[CaseRule::key(truth.to_owned())]].concat();
        let Respelled { log, mut notes, mut warnings } = self.prepare(log, &all, options).await?;
        let log = &log;
        let truth = AttributeId(log.position_of_single(truth, "the true case")? as u32);
        let resolved = rules.iter().map(|rule| log.resolve(rule)).collect::<Result<Vec<_>>>()?;
        let ids = || resolved.iter().flat_map(CaseRule::attributes).chain([&truth]);
        let (mut attributes, with_placeholders) =
            (Attribute::each(log, ids()), placeholders::searched(log, ids(), options));
        let mut jobs = Jobs::new(self, log).await?;
        let mut roles = Roles::new(log, self, options, false, &[]).await?;
        if options.max_gap.is_some() {
            roles.require_time_elsewhere(log, self, options).await?;
        }
        notes.append(&mut roles.notes);
        warnings.append(&mut roles.warnings);
        let (clock, max_gap) = (roles.clock, options.max_gap);
        let work = CaseWork { has_times: max_gap.is_some(), sorts: true, ..CaseWork::default() };
        let counted = Counted::new(&mut jobs, &attributes, &resolved, work).await?;
        let plan = |scan: &Scan<'_>| {
            let (rules, first_splits, with_placeholders) = (
                resolved.iter().cloned().zip(gaps.clone()).collect(),
                scan.first_splits(),
                with_placeholders.clone(),
            );
            let function = QualityFunction { rules, truth, with_placeholders, first_splits };
            plan::evaluate(scan, clock.clone(), function)
        };
        let (census, qualities) = if let Some(mut counted) = counted.filter(|it| !it.fits()) {
            if work.has_times || resolved.iter().any(CaseRule::attaches) {
                counted.require("evaluation with a longest gap or with shared events")?;
            }
            let found =
                counted.take_placeholders(&mut jobs, &mut attributes, &with_placeholders).await?;
            notes.extend(placeholders::notes(log, &found));
            let named = resolved.iter().zip(rules.iter().map(ToString::to_string)).collect();
            let truth = (&CaseRule::key(truth), all[rules.len()].to_string());
            let (census, measured) =
                counted.evaluate(&mut jobs, named, truth, clock.clone()).await?;
            notes.extend(measured.iter().map(|(_, split)| split.to_string()));
            (census, measured.into_iter().map(|(quality, _)| quality).collect())
        } else {
            loop {
                let Measured { census, qualities, placeholders: found } =
                    plan::read_one(&jobs.run(Job::Cases, attributes.clone(), plan).await?)?;
                notes.extend(placeholders::notes(log, &found));
                if !placeholders::change_other_values(&found) {
                    break (census, qualities);
                }
                placeholders::read_as_null(&mut attributes, &found);
            }
        };

        if let Some(clock) = clock.as_ref().filter(|_| max_gap.is_some()) {
            check_times(log, clock, &census.times)?;
        }
        notes.extend(time_notes(&census));
        warnings.extend(time_warnings(&census, clock.is_some()));
        if qualities.first().is_some_and(|quality| quality.true_pairs == 0) {
            warnings.push("no two events have the same true case".to_owned());
        }
        let qualities = qualities.into_iter().chain(std::iter::repeat_with(Default::default));
        let rules =
            rules.iter().zip(qualities).map(|(rule, quality)| RuleQuality::new(rule, quality));
        Ok(Evaluation { events: census.events, rules: rules.collect(), notes, warnings })
    }
}
