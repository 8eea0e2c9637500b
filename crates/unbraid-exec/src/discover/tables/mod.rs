//! Discovery in related tables. Its two jobs are those of any log, with an attribute for each column of each table.

mod answer;

use std::collections::BTreeSet;

use itertools::Itertools;
use unbraid_core::filter::Profile;
use unbraid_core::{AttributeId, literal};
use unbraid_discover::Depth;
use unbraid_discover::tables::{
    ColumnHint, DiscoveredTables, ForeignKey, Role, TableHint, TableSpec,
};
use unbraid_log::infer::tables::{ReadTable, Tables};
use unbraid_log::{LabelOptions, Log, Reference, Result};

pub use self::answer::{ReferenceUse, TableUse};
use super::{Discovery, Placeholder};
use crate::jobs::Jobs;
use crate::plan::{self, Attribute, Scan};
use crate::{Job, RuleFinder};

/// What some files have turned out to be.
pub(crate) enum Reading {
    Tables(Box<Discovery>),
    /// One log of events, with the columns that are still worth searching, and whether it would have cases as tables.
    Events(Log, bool),
}

/// All that the jobs gave.
struct Run {
    /// It has a column for each attribute,
    log: Log,
    /// at these positions.
    positions: Vec<usize>,
    tables: Tables,
    spec: TableSpec,
    profile: Profile,
    found: DiscoveredTables,
    warnings: Vec<String>,
}

impl RuleFinder {
    /// The files may turn out to be one log of events, unless it `is_implied` that they are tables.
    pub(crate) async fn search_tables(
        &self,
        log: &Log,
        options: &LabelOptions,
        depth: Depth,
        is_implied: bool,
    ) -> Result<Reading> {
        let Some(tables) = Tables::new(log, self, options, is_implied).await? else {
            return Ok(Reading::Events(log.clone(), false));
        };
        let (is_known, mut early) = (is_implied || log.is_known_as_tables(), Vec::new());
        let mut run = Run::new(self, log.clone(), tables, options, depth).await?;
        // A placeholder may have kept `7.0` from being `7`.
        if run.found.placeholders.iter().any(|placeholder| placeholder.hides_integers) {
            early = run.placeholders();
            run = Run::new(self, Placeholder::apply(&early, run.log)?, run.tables, options, depth)
                .await?;
        }
        run.check_parts().await?;
        let is_found = run.found.views.first().is_some_and(|(view, _)| view.doubt.is_none());
        let whole = |id: &AttributeId| run.log.whole_of(run.positions[id.index()]);
        let keys = run.found.references.iter().map(|found| &found.key);
        let linked = BTreeSet::from_iter(
            keys.flat_map(|key| key.parent.iter().chain(&key.child)).map(whole),
        );
        let repeated = (0..).zip(&run.spec.columns).filter(|(_, column)| column.is_repeated_id);
        let ids = repeated.map(|(id, _)| whole(&AttributeId(id)));
        let ids = ids.chain(run.tables.counters.iter().copied());
        let names_counters = ids.duplicates().any(|at| linked.contains(&at));
        // With one time each and no master data, one log of events loses nothing, and needs no unique ids.
        let are_logs = run.tables.all.iter().all(|own| own.table.events.len() == 1)
            && run.found.views.first().is_none_or(|(_, roles)| !roles.contains(&Role::Master));
        if !is_known && !names_counters && (are_logs || !is_found) {
            // In a database, a counter that nothing names links nothing.
            let is_database = !are_logs && !linked.is_empty();
            let is_lone = |at: &usize| {
                is_database && run.tables.counters.contains(at) && !linked.contains(at)
            };
            let mut log = log.clone();
            log.selected.retain(|at| !is_lone(at));
            return Ok(Reading::Events(log, is_found));
        }
        let counts = Vec::from_iter(run.found.tables.iter().map(|table| table.times.clone()));
        run.warnings = run.tables.check_times(&run.log, self, &counts).await?;
        run.warnings.extend(Vec::from_iter(run.repeats()));
        Ok(Reading::Tables(Box::new(run.answer(early))))
    }
}

impl Run {
    async fn new(
        finder: &RuleFinder,
        log: Log,
        tables: Tables,
        options: &LabelOptions,
        depth: Depth,
    ) -> Result<Self> {
        let mut columns =
            Columns { log, tables: &tables, positions: Vec::new(), spec: TableSpec::default() };
        (0..tables.all.len()).for_each(|table| columns.add_table(table));
        let Columns { log, positions, mut spec, .. } = columns;
        (spec.is_settled, spec.takes_lone_tables) =
            (log.schema.is_some(), log.is_known_as_tables());
        (spec.keeps_placeholders, spec.depth) = (options.keep_placeholders, depth);

        let wholes = positions.iter().map(|&at| log.whole_of(at));
        let read =
            BTreeSet::from_iter(wholes.chain(tables.clocks.wants().map(|want| want.column())));
        let mut jobs = Jobs::reading(finder, &log, |at| read.contains(&at)).await?;
        let mut attributes = Vec::from_iter(
            (0..).zip(&positions).map(|(id, &at)| Attribute::new(&log, AttributeId(id), at)),
        );
        let profile = jobs.profile(Job::Filter, &mut attributes).await?;
        spec.shape = tables.clocks.shape(&jobs.scan.splits);
        for (split, &table) in (0..).zip(&spec.shape.tables) {
            spec.tables[table].rows += profile.events_in(split);
        }
        spec.count(&profile);

        let sent = BTreeSet::from_iter(spec.attributes());
        if let Some(budget) = &jobs.scan.budget {
            let events = spec
                .tables
                .iter()
                .map(|table| table.rows * table.activities.len().max(1) as u64)
                .sum();
            budget.require(
                Attribute::footprint(&attributes, &profile).discovering_tables(&sent, events),
                "discovery in files that may be related tables (see --tables)",
            )?;
        }
        let sent =
            sent.iter().map(|id| attributes[id.index()].settled(&profile.attributes()[id.index()]));
        let plan =
            |scan: &Scan<'_>| plan::discover_tables(scan, tables.clocks.clone(), spec.clone());
        let mut found: DiscoveredTables =
            plan::read_one(&jobs.run(Job::Discover, sent.collect(), plan).await?)?;
        // With no row, nothing was searched.
        found.tables.resize_with(tables.all.len(), Default::default);
        drop(jobs);
        Ok(Self { log, positions, tables, spec, profile, found, warnings: Vec::new() })
    }

    /// Fails if a key that others refer to repeats because its table has the files of several databases.
    async fn check_parts(&self) -> Result<()> {
        let keys = self.found.references.iter().map(|found| &found.key.parent[..]).unique();
        let ids = Vec::from_iter(keys.filter_map(|key| key.iter().copied().exactly_one().ok()));
        for id in ids {
            let ColumnHint { table, is_repeated_id, .. } = self.spec.columns[id.index()];
            if is_repeated_id {
                let column = self.log.whole_of(self.positions[id.index()]);
                self.log.check_parts(&self.tables.all[table].files, column).await?;
            }
        }
        Ok(())
    }

    /// A warning for each table in which a key repeats.
    fn repeats(&self) -> impl Iterator<Item = String> {
        let tables = self.tables.all.iter().zip(&self.found.tables);
        tables.filter(|(_, found)| found.repeats > 0).map(|(own, found)| {
            format!(
                "{} of the rows of {} have the {:?} of an earlier one; they count as one record, and each gives its events",
                found.repeats, own.table.name, self.spec.columns[found.key[0].index()].name
            )
        })
    }

    /// As a rule has it.
    fn name(&self, id: AttributeId) -> String {
        match self.positions.get(id.index()) {
            Some(&at) => self.log.columns[at].shape.name.clone(),
            None => literal(&self.found.literals[id.index() - self.positions.len()]),
        }
    }

    fn placeholders(&self) -> Vec<Placeholder> {
        let named = |placeholder: &unbraid_discover::Placeholder| {
            Placeholder::new(
                self.name(placeholder.attribute),
                placeholder,
                self.profile.attributes()[placeholder.attribute.index()].point_zero,
            )
        };
        self.found.placeholders.iter().map(named).collect()
    }
}

/// Gives the columns of the tables their attributes.
struct Columns<'a> {
    log: Log,
    tables: &'a Tables,
    positions: Vec<usize>,
    spec: TableSpec,
}

impl Columns<'_> {
    /// For the column of a table that is at this position in the whole log.
    fn id(&mut self, table: usize, whole: usize) -> AttributeId {
        let own = &self.tables.all[table];
        let at = self.log.column_of(&own.files, whole);
        let known = self.positions.iter().position(|&known| known == at);
        if known.is_none() {
            let texts = own.ids.iter().find(|(at, _)| *at == whole).map(|(_, texts)| texts.clone());
            let name = self.log.columns[whole].shape.name.clone();
            self.spec.columns.push(ColumnHint {
                table,
                name,
                texts: texts.unwrap_or_default(),
                ..ColumnHint::default()
            });
            self.positions.push(at);
        }
        AttributeId(known.unwrap_or(self.positions.len() - 1) as u32)
    }

    /// `None` if it lacks one, as when the user has left that out.
    fn ids(&mut self, table: usize, names: &[String]) -> Option<Vec<AttributeId>> {
        let is_selected = |log: &Log, at: &usize| log.selected.contains(at) || log.schema.is_some();
        names
            .iter()
            .map(|name| {
                Some(self.id(
                    table,
                    self.log.position(name).ok().filter(|at| is_selected(&self.log, at))?,
                ))
            })
            .collect()
    }

    fn add_table(&mut self, at: usize) {
        let ReadTable { table, short_name, ids, activity, .. } = &self.tables.all[at];
        ids.iter().for_each(|(whole, _)| _ = self.id(at, *whole));
        let own = table.events.iter().filter(|event| event.column.is_some());
        let inherited = table.events.iter().find(|event| event.time_of.is_some());
        let hint = TableHint {
            name: short_name.clone(),
            rows: 0,
            activities: own.map(|event| event.activity.clone()).collect(),
            row_activity: inherited.map_or(short_name, |event| &event.activity).clone(),
            activity: activity.map(|(whole, is_sure)| (self.id(at, whole), is_sure)),
            key: self.ids(at, &table.key).unwrap_or_default(),
            time_of: table.time_of().and_then(|parent| self.tables.position(parent)),
        };
        self.spec.tables.push(hint);
        let declared = Vec::from_iter(
            table.references.iter().filter_map(|reference| self.foreign_key(at, reference)),
        );
        self.spec.declared.extend(declared);
    }

    fn foreign_key(
        &mut self,
        table: usize,
        Reference { columns, table: other, to, when, .. }: &Reference,
    ) -> Option<ForeignKey> {
        let when = match when {
            Some((column, text)) => {
                Some((self.ids(table, std::slice::from_ref(column))?[0], text.clone()))
            }
            None => None,
        };
        Some(ForeignKey {
            child: self.ids(table, columns)?,
            parent: self.ids(self.tables.position(other)?, to)?,
            when,
        })
    }
}
