//! Makes the cases of one rule, and sums them up.

use std::time::Duration;

use unbraid_core::cases::Naming;
use unbraid_core::footprint::CaseWork;
use unbraid_core::{AttributeId, CaseRule};
use unbraid_formats::write::{Output, OutputFormat};
use unbraid_log::infer::{Respelled, Roles, check_times, respell};
use unbraid_log::{
    CaseId, Clock, LabelOptions, Log, Origin, Result, Scratch, Settled, Splits, TimeColumns,
};
use unbraid_state::{Ledger, Update};

use super::tables::Ruled;
use super::{Counted, LabelSummary};
use crate::jobs::Jobs;
use crate::plan::{
    self, Attribute, CaseFunction, LabelWrite, Layout, Message, Report, Scan, Source, take_report,
};
use crate::time_notes::time_notes;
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
    tables: Option<&'a Ruled>,
    naming: Option<Naming>,
    ledger: Option<Ledger>,
    without_cells: bool,
    pub(super) layout: Layout,
    pub(super) learnt: Learnt,
}

/// What a run has found out that a state keeps.
pub(crate) struct Learnt {
    /// With its spellings and its tables.
    pub(crate) log: Log,
    pub(crate) settled: Settled,
    /// The placeholders, each as `COL=TEXT`.
    pub(crate) nulls: Vec<String>,
    pub(crate) update: Option<Update>,
}

/// A log as it is read for the cases of one rule.
pub(super) struct Prepared {
    respelled: Respelled,
    /// Set if the events of related tables are to be written, or a state needs their times.
    tables: Option<Ruled>,
}

impl RuleFinder {
    /// The log as it is read for the cases of these rules, with the columns that they name.
    pub(crate) async fn prepare(
        &self,
        log: &Log,
        rules: &[CaseRule],
        options: &LabelOptions,
    ) -> Result<Respelled> {
        let log = log.clone().with_named(rules.iter().flat_map(CaseRule::attributes));
        let rules = rules.iter().map(|rule| log.resolve(rule)).collect::<Result<Vec<_>>>()?;
        let pairs = rules
            .iter()
            .flat_map(CaseRule::all_terms)
            .flat_map(|term| &term.0)
            .map(|pair| pair.map(|id| id.index()))
            .collect::<Vec<_>>();
        let is_column = |&at: &usize| !matches!(log.columns[at].origin, Origin::Literal(_));
        let wholes = Vec::from_iter(
            pairs
                .iter()
                .filter(|pair| pair.iter().all(is_column))
                .map(|pair| pair.map(|at| log.whole_of(at))),
        );
        let prepared = respell(&log, self, options, Some(&wholes)).await?;
        Ok(Respelled { log: prepared.log.refusing_rounded(pairs.as_flattened()), ..prepared })
    }
}

impl Prepared {
    pub(super) async fn new(
        finder: &RuleFinder,
        log: &Log,
        rule: &CaseRule,
        options: &LabelOptions,
        output: &Output,
    ) -> Result<Self> {
        let (mut respelled, mut tables) =
            (finder.prepare(log, std::slice::from_ref(rule), options).await?, None);
        if Layout::is_for_mining(output, options) || options.for_state {
            let rule = respelled.log.resolve(rule)?;
            tables = Ruled::new(finder, &mut respelled.log, &rule, options).await?;
        }
        Ok(Self { respelled, tables })
    }

    pub(super) fn has_tables(&self) -> bool {
        self.tables.is_some()
    }
}

impl<'a> Labelling<'a> {
    pub(super) async fn new(
        finder: &'a RuleFinder,
        Prepared { respelled: Respelled { log, notes, warnings }, tables }: &'a Prepared,
        rule: &'a CaseRule,
        options: &LabelOptions,
        output: Output,
        ledger: Option<Ledger>,
    ) -> Result<Self> {
        let mut options = options.clone();
        options.max_gap = options.max_gap.or(log.max_gap);
        let (options, tables) = (&options, tables.as_ref());
        let (resolved, jobs) = (log.resolve(rule)?, Jobs::reading(finder, log, |_| true).await?);
        let for_mining = Layout::is_for_mining(&output, options);
        let mut roles = match tables {
            Some(_) => Roles::default(),
            None => roles(finder, log, &resolved, options, for_mining).await?,
        };
        roles.notes.splice(..0, notes.iter().cloned());
        roles.warnings.extend_from_slice(warnings);
        let order = roles.order.filter(|_| for_mining).map(|at| AttributeId(at as u32));
        let compared =
            || resolved.attributes().chain(tables.into_iter().flat_map(Ruled::attributes));
        // A column that is compared with a text has words, which are no placeholders.
        let pairs = || resolved.all_terms().flat_map(|term| &term.0);
        let is_text =
            |id: &AttributeId| matches!(log.columns[id.index()].origin, Origin::Literal(_));
        let is_id = |id: &&AttributeId| {
            Some(**id) != order
                && !pairs().any(|pair| pair.contains(id) && pair.iter().any(is_text))
        };
        let of_events = tables.filter(|_| for_mining);
        let source =
            of_events.map_or(Source::Rows(&roles), |own| Source::Tables(&own.tables, &own.ruled));
        let named = |id: &AttributeId| (*id, log.columns[id.index()].shape.name.clone());
        let naming = (options.case_id == CaseId::Value).then(|| Naming {
            columns: compared().filter(|id| !is_text(id)).map(named).collect(),
            with_times: options.max_gap.is_some(),
        });
        let mut settled = roles.settled(log);
        settled.times.take_if(|times| times.is_empty() && options.time != TimeColumns::None);
        settled.activities.take_if(|_| !for_mining || roles.activity.is_none());
        settled.activities = settled.activities.or(options.activity.clone().map(|name| vec![name]));
        Ok(Self {
            learnt: Learnt { log: log.clone(), settled, nulls: Vec::new(), update: None },
            naming,
            ledger,
            without_cells: options.without_cells,
            attributes: Attribute::each(log, compared().chain(&order)),
            searched: placeholders::searched(log, resolved.attributes().filter(is_id), options),
            layout: Layout::new(log, &resolved, output, options, source, Some(&jobs.scan)),
            max_gap: options.max_gap,
            resolved,
            order,
            jobs,
            rule,
            roles,
            tables,
        })
    }

    /// Whether its events have other activities than the names of their files.
    pub(super) fn has_activities(&self) -> bool {
        self.tables.is_some()
            || self.roles.activity.is_some()
            || self.jobs.scan.log.files.has_several_sources()
    }

    /// Makes the cases, in one task if they fit. The labels go to what `write` gives for the splits.
    async fn cases(
        &mut self,
        write: impl Fn(Splits) -> Option<LabelWrite>,
    ) -> Result<(Report, Vec<Message>, Option<SplitStats>)> {
        let Self { jobs, resolved, attributes, searched, roles: Roles { clock, .. }, .. } = self;
        let (has_tables, continues) = (self.tables.is_some(), self.ledger.is_some());
        let work = CaseWork {
            has_times: self.max_gap.is_some() || has_tables || continues,
            sorts: self.order.is_some() || has_tables,
            names: self.naming.is_some(),
            continues,
        };
        let rules = std::slice::from_ref(resolved);
        let counted = Counted::new(jobs, attributes, rules, work).await?;
        if let Some(mut counted) = counted.filter(|counted| !counted.fits()) {
            if has_tables || resolved.attaches() {
                counted.require("labelling with shared events or the events of related tables")?;
            } else if work.names {
                counted.require("labelling with cases that are named after their ids")?;
            } else if work.has_times || work.sorts {
                counted.require("labelling with a longest gap or a column of the order")?;
            }
            let placeholders = counted.take_placeholders(jobs, attributes, searched).await?;
            let (report, messages, stats) = counted
                .split(jobs, (resolved, self.rule.to_string()), clock.clone(), write)
                .await?;
            return Ok((Report { placeholders, ..report }, messages, Some(stats)));
        }
        let (mut earlier, run) = (Vec::new(), self.ledger.as_ref().map_or(0, |ledger| ledger.run));
        loop {
            let plan = |scan: &Scan<'_>| {
                let function = CaseFunction {
                    rule: resolved.clone(),
                    order: self.order,
                    max_gap: self.max_gap,
                    with_placeholders: searched.clone(),
                    files: scan.files_in_order(clock.as_ref()),
                    tables: self.tables.map(|own| own.work(&scan.splits, self.layout.for_mining)),
                    naming: self.naming.clone().map(|naming| (naming, scan.salts(run.into()))),
                };
                let clocks = self.tables.map(|own| own.tables.clocks.clone());
                let cases =
                    plan::cases(scan, (clock.clone(), clocks), function, self.ledger.clone())?;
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

    /// Makes the cases, and writes the labelled log to `folder` in parts.
    pub(super) async fn write(&mut self, folder: &Scratch) -> Result<(LabelSummary, Vec<Message>)> {
        let layout = self.layout.clone();
        self.run(|splits| {
            Some(LabelWrite { splits, layout: layout.clone(), folder: folder.clone() })
        })
        .await
    }

    /// As [`Self::cases`], with a summary.
    pub(super) async fn run(
        &mut self,
        write: impl Fn(Splits) -> Option<LabelWrite>,
    ) -> Result<(LabelSummary, Vec<Message>)> {
        let (mut report, messages, split) = self.cases(write).await?;
        let (log, Roles { clock, activity, order, notes, warnings, .. }) =
            (self.jobs.scan.log, &self.roles);
        self.learnt.update = report.update.take();
        self.learnt.nulls = placeholders::as_nulls(log, &report.placeholders);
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
            && !self.layout.places_events
            && clock.as_ref().is_some_and(is_reversed)
        {
            let warning = "flat output keeps the order of the rows, so pm4py will reverse any events that have one time; write XES";
            summary.warnings.push(warning.to_owned());
        }
        summary.split = split;
        summary.warnings.extend_from_slice(warnings);
        if let Some(own) = self.tables.filter(|_| self.layout.for_mining) {
            summary.notes.extend(own.notes(&report.rows, self.layout.output.format));
            summary
                .warnings
                .extend(own.tables.check_times(log, self.jobs.finder, &report.rows.times).await?);
            return Ok((summary, messages));
        }
        if self.layout.for_mining && report.census.events > 0 && clock.is_none() {
            let order = order
                .map_or("the rows".to_owned(), |at| format!("{:?}", log.columns[at].shape.name));
            let effect = if self.without_cells {
                "there are no waits, and cases are in"
            } else {
                "made-up ones give"
            };
            summary.warnings.push(format!(
                "the log has no times, so {effect} the order of {order} (see --time and --order)"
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

/// Those of a log of events, as far as its output needs them.
async fn roles(
    finder: &RuleFinder,
    log: &Log,
    rule: &CaseRule<AttributeId>,
    options: &LabelOptions,
    for_mining: bool,
) -> Result<Roles> {
    let columns = Vec::from_iter(rule.attributes().map(|id| log.whole_of(id.index())));
    // A state keeps the age of its cases, where that can be told.
    if options.for_state && !for_mining && options.max_gap.is_none() {
        let mut timed = options.clone();
        timed.settled.activities = Some(Vec::new());
        match Roles::new(log, finder, &timed, true, &columns).await {
            Err(error) if error.is_about_times() => {}
            roles => return roles,
        }
    }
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
        roles.find_descending(log, &columns).await?;
    }
    Ok(roles)
}
