//! Makes the cases of one rule, and sums them up.

use std::time::Duration;

use unbraid_core::footprint::CaseWork;
use unbraid_core::{AttributeId, CaseRule};
use unbraid_formats::write::{Output, OutputFormat};
use unbraid_log::infer::{Respelled, Roles, check_times, respell};
use unbraid_log::{Clock, LabelOptions, Log, Result, Splits};

use super::{Counted, LabelSummary, time_notes};
use crate::jobs::Jobs;
use crate::plan::{
    self, Attribute, CaseFunction, LabelWrite, Layout, Message, Report, Scan, take_report,
};
use crate::{Job, RuleFinder, SplitStats, placeholders};

/// A run whose columns have been settled.
pub(super) struct Labelling<'a> {
    pub(super) jobs: Jobs<'a>,
    rule: &'a CaseRule,
    resolved: CaseRule<AttributeId>,
    /// The attribute by which events are ranked.
    order: Option<AttributeId>,
    max_gap: Option<Duration>,
    attributes: Vec<Attribute>,
    /// Those in which placeholders are still to be looked for.
    searched: Vec<AttributeId>,
    roles: Roles,
    pub(super) layout: Layout,
}

impl RuleFinder {
    /// The log as it is read for the cases of these rules.
    pub(crate) async fn prepare(
        &self,
        log: &Log,
        rules: &[CaseRule<AttributeId>],
        options: &LabelOptions,
    ) -> Result<Respelled> {
        let pairs = rules.iter().flat_map(CaseRule::terms).flat_map(|term| &term.0);
        let pairs = Vec::from_iter(pairs.map(|pair| pair.map(|id| id.index())));
        let prepared = respell(log, self, options, Some(&pairs)).await?;
        Ok(Respelled { log: prepared.log.refusing_rounded(pairs.as_flattened()), ..prepared })
    }
}

impl<'a> Labelling<'a> {
    pub(super) async fn new(
        finder: &'a RuleFinder,
        Respelled { log, notes, warnings }: &'a Respelled,
        rule: &'a CaseRule,
        options: &LabelOptions,
        output: Output,
    ) -> Result<Self> {
        let mut options = options.clone();
        options.max_gap = options.max_gap.or(log.max_gap);
        let options = &options;
        let (resolved, jobs) = (log.resolve(rule)?, Jobs::reading(finder, log, |_| true).await?);
        let for_mining = options.pm4py || output.format == OutputFormat::Xes;
        let columns: Vec<_> = resolved.attributes().map(|id| id.index()).collect();
        let mut roles = Roles::new(log, finder, options, for_mining, &columns).await?;
        if for_mining || options.max_gap.is_some() {
            roles.require_time_elsewhere(log, finder, options).await?;
        }
        if for_mining && roles.activity.is_some() {
            let found = roles.activity_elsewhere(log).await;
            roles.take_stand_ins(log, found);
            roles.assign_stand_ins(log).await;
        }
        if for_mining || options.max_gap.is_some() {
            roles
                .find_descending(log, &Vec::from_iter(resolved.attributes().map(|id| id.index())))
                .await?;
        }
        roles.notes.splice(..0, notes.iter().cloned());
        roles.warnings.extend_from_slice(warnings);
        let order = roles.order.filter(|_| for_mining).map(|at| AttributeId(at as u32));
        Ok(Self {
            attributes: Attribute::each(log, resolved.attributes().chain(&order)),
            searched: placeholders::searched(
                log,
                resolved.attributes().filter(|&&id| Some(id) != order),
                options,
            ),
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
        let Self { jobs, resolved, attributes, searched, roles: Roles { clock, .. }, .. } = self;
        let work = CaseWork { has_times: self.max_gap.is_some(), sorts: self.order.is_some() };
        let rules = std::slice::from_ref(resolved);
        let counted = Counted::new(jobs, attributes, rules, work).await?;
        if let Some(mut counted) = counted.filter(|counted| !counted.fits()) {
            if work.has_times || work.sorts {
                counted.require("labelling with a longest gap or a column of the order")?;
            }
            let searched = Attribute::each(jobs.scan.log, searched.iter());
            let placeholders = jobs.placeholders(searched, Some(&counted.footprint)).await?;
            if !placeholders.is_empty() {
                placeholders::read_as_null(attributes, &placeholders);
                counted = Counted::new(jobs, attributes, rules, work).await?.unwrap_or(counted);
            }
            let (report, messages, stats) = counted
                .split(jobs, (resolved, self.rule.to_string()), clock.clone(), write)
                .await?;
            return Ok((Report { placeholders, ..report }, messages, Some(stats)));
        }
        let mut earlier = Vec::new();
        loop {
            let plan = |scan: &Scan<'_>| {
                let function = CaseFunction {
                    rule: resolved.clone(),
                    order: self.order,
                    max_gap: self.max_gap,
                    with_placeholders: searched.clone(),
                    files: scan.files_in_order(clock.as_ref()),
                };
                let cases = plan::cases(scan, clock.clone(), function)?;
                match write(Splits(scan.splits.clone())) {
                    Some(write) => plan::write_labels(cases, write, scan.partitions),
                    None => Ok(cases),
                }
            };
            let mut messages = plan::read(&jobs.run(Job::Cases, attributes.clone(), plan).await?)?;
            let mut report = take_report(&mut messages);
            if !placeholders::change_other_values(&report.placeholders) {
                report.placeholders.append(&mut earlier);
                return Ok((report, messages, None));
            }
            placeholders::read_as_null(attributes, &report.placeholders);
            earlier.append(&mut report.placeholders);
        }
    }

    /// The same, with a summary.
    pub(super) async fn run(
        &mut self,
        write: impl Fn(Splits) -> Option<LabelWrite>,
    ) -> Result<(LabelSummary, Vec<Message>)> {
        let (report, messages, split) = self.cases(write).await?;
        let (log, Roles { clock, activity, order, notes, warnings, .. }) =
            (self.jobs.scan.log, &self.roles);
        let mut summary = LabelSummary::new(log, self.rule, &report, clock.is_some());
        if let Some(clock) =
            clock.as_ref().filter(|_| self.layout.for_mining || self.max_gap.is_some())
        {
            check_times(log, clock, &report.census.times)?;
        }
        let said = [
            notes.clone(),
            placeholders::notes(log, &report.placeholders),
            time_notes(&report.census),
        ];
        summary.notes =
            said.into_iter().flatten().chain(split.iter().map(ToString::to_string)).collect();
        let is_reversed =
            |clock: &Clock| log.sources().any(|file| clock.reverses_ties_of(file.source_name()));
        if self.layout.for_mining
            && self.layout.output.format != OutputFormat::Xes
            && clock.as_ref().is_some_and(is_reversed)
        {
            let warning = "flat output keeps the order of the rows, so pm4py will reverse any events that have one time; write XES";
            summary.warnings.push(warning.to_owned());
        }
        summary.split = split;
        summary.warnings.extend_from_slice(warnings);
        if self.layout.for_mining && report.census.events > 0 && clock.is_none() {
            let order = order
                .map_or("the rows".to_owned(), |at| format!("{:?}", log.columns[at].shape.name));
            summary.warnings.push(format!(
                "the log has no times, so made-up ones give the order of {order} (see --time and --order)"
            ));
        }
        if self.layout.for_mining && report.census.events > 0 && activity.is_none() {
            let warning =
                "found no activity, so each event has the name of its file (see --activity)";
            summary.warnings.push(warning.to_owned());
        }
        Ok((summary, messages))
    }
}
