//! What labelling does for related tables, if its output is their events and not their rows.

use itertools::Itertools;
use unbraid_core::{AttributeId, CaseRule, Term, literal};
use unbraid_discover::Depth;
use unbraid_formats::write::OutputFormat;
use unbraid_log::infer::tables::{ReadTable, Tables};
use unbraid_log::{Error, LabelOptions, Log, LogSplit, Origin, Reference, Result};

use crate::RuleFinder;
use crate::discover::Reading;
use crate::plan::{RowReport, RowWork, TableWork};

/// The tables of a log, as one rule sees them.
pub(super) struct Ruled {
    pub(super) tables: Tables,
    /// For each, whether the rule has a column of it. The others give no events.
    pub(super) ruled: Vec<bool>,
    work: Vec<TableWork>,
    inheritance: Vec<Term<AttributeId>>,
}

impl Ruled {
    /// `None` if the log is one of events. Otherwise `log` gets its schema, and the columns that that needs.
    pub(super) async fn new(
        finder: &RuleFinder,
        log: &mut Log,
        rule: &CaseRule<AttributeId>,
        options: &LabelOptions,
    ) -> Result<Option<Self>> {
        let is_implied = rule
            .attributes()
            .any(|id| matches!(log.columns[id.index()].origin, Origin::OfTable(_)));
        if log.schema.is_none()
            && (is_implied || log.is_known_as_tables())
            && let Reading::Tables(found) =
                finder.search_tables(log, options, Depth::Sizes, true).await?
        {
            log.schema = Some(found.schema.into());
        }
        if log.schema.is_none() {
            return Ok(None);
        }
        let Some(tables) = Tables::new(log, finder, options, true).await? else { return Ok(None) };
        if options.max_gap.is_some() {
            return Err(Error::GapInTables);
        }
        let has = |mut ids: &mut dyn Iterator<Item = &AttributeId>, at: usize| {
            (&mut ids).any(|id| log.is_in(id.index(), &tables.all[at].files))
        };
        let ruled = Vec::from_iter((0..tables.all.len()).map(|at| has(&mut rule.attributes(), at)));
        let is_head = |at| {
            has(
                &mut rule
                    .terms()
                    .iter()
                    .filter(|term| !term.is_key())
                    .flat_map(|term| term.side(0))
                    .chain(rule.attributes().take(1)),
                at,
            )
        };
        let work = |at: usize| {
            let table = &tables.all[at].table;
            TableWork {
                gives_events: ruled[at],
                inherits: table.time_of().is_some(),
                may_describe_case: ruled[at] && (table.events.is_empty() || is_head(at)),
            }
        };
        let work = (0..ruled.len()).map(work).collect();
        let mut own = Self { tables, ruled, work, inheritance: Vec::new() };
        own.inherit(log)?;
        Ok(Some(own))
    }

    fn column(&self, log: &mut Log, table: usize, name: &str) -> Result<AttributeId> {
        let whole = log.position(name)?;
        Ok(AttributeId(log.column_of(&self.tables.all[table].files, whole) as u32))
    }

    /// A table that gives no events may pass a time on to one that does.
    fn inherit(&mut self, log: &mut Log) -> Result<()> {
        let all = &self.tables.all;
        let has_times = |own: &ReadTable| own.table.events.iter().any(|it| it.column.is_some());
        let mut is_timed = Vec::from_iter(all.iter().map(has_times));
        let passes_on = |name: &str| all.iter().any(|other| other.table.time_of() == Some(name));
        loop {
            let sources =
                all.iter().enumerate().filter(|(at, _)| !is_timed[*at]).flat_map(|(at, own)| {
                    let is_source = |reference: &&Reference| {
                        own.table.time_of().map_or_else(
                            || passes_on(&own.table.name),
                            |parent| reference.table == parent,
                        )
                    };
                    own.table
                        .references
                        .iter()
                        .filter(is_source)
                        .map(move |reference| (at, reference))
                });
            let mut sources = sources.filter_map(|(at, it)| {
                Some((at, it, self.tables.position(&it.table).filter(|&parent| is_timed[parent])?))
            });
            let Some((child, Reference { columns, to, when, .. }, parent)) = sources.next() else {
                return Ok(());
            };
            let mut pairs = Vec::new();
            for (to, column) in to.iter().zip(columns) {
                pairs.push([self.column(log, parent, to)?, self.column(log, child, column)?]);
            }
            if let Some((column, text)) = when {
                *log = log.clone().with_named([literal(text)]);
                pairs.push([
                    AttributeId(log.position(&literal(text))? as u32),
                    self.column(log, child, column)?,
                ]);
            }
            self.inheritance.push(Term(pairs));
            is_timed[child] = true;
        }
    }

    /// The attributes that the job needs beside the rule's.
    pub(super) fn attributes(&self) -> impl Iterator<Item = &AttributeId> {
        self.inheritance.iter().flat_map(|term| term.0.as_flattened())
    }

    pub(super) fn work(&self, splits: &[LogSplit], gives_events: bool) -> RowWork {
        let (shape, tables) = (self.tables.clocks.shape(splits), self.work.clone());
        RowWork { shape, tables, inheritance: self.inheritance.clone(), gives_events }
    }

    /// They name what an output of events in this `format` does not have.
    pub(super) fn notes(&self, report: &RowReport, format: OutputFormat) -> Vec<String> {
        let names = |wanted: &dyn Fn(usize) -> bool| {
            (0..self.ruled.len())
                .filter(|&at| wanted(at))
                .map(|at| &self.tables.all[at].table.name)
                .join(", ")
        };
        let mut notes = self.tables.notes.clone();
        let outside = names(&|at| !self.ruled[at] && !self.tables.all[at].files.files.is_empty());
        notes.extend(
            (!outside.is_empty()).then(|| {
                format!("the rule has no column of {outside}, so no events come from there")
            }),
        );
        let is_written = |at: usize| {
            format.is_ocel() || format == OutputFormat::Xes && report.describes_case[at]
        };
        let unwritten = report
            .without_event
            .iter()
            .enumerate()
            .filter(|&(at, &rows)| rows > 0 && !is_written(at));
        let unwritten = unwritten
            .map(|(at, rows)| format!("{rows} of {}", self.tables.all[at].table.name))
            .join(", ");
        notes.extend((!unwritten.is_empty()).then(|| format!("rows with no time give no event, and are only in flat output and in OCEL: {unwritten}")));
        notes
    }
}
