//! Discovery: the filter's job, and then one job that searches and scores, or many if no task can hold the log.

mod answer;
mod columns;
mod distributed;
mod excerpt;
mod graph;
mod hints;
mod run;
mod tables;
mod words;

use unbraid_common::spelling::is_rounded;
use unbraid_discover::Depth;
use unbraid_discover::tables::Role;
use unbraid_log::infer::tables::Tables;
use unbraid_log::infer::{Respelled, is_named_id, respell};
use unbraid_log::{Error, LabelOptions, Log, Result, Sample};

pub use self::answer::{Discovery, Placeholder, RankedRule, Savings, Verdict};
pub use self::columns::ColumnUse;
pub use self::excerpt::Excerpt;
pub use self::graph::{Graph, GraphEdge, GraphNode};
use self::run::Run;
pub(crate) use self::tables::Reading;
pub use self::tables::{ReferenceUse, TableUse};
use crate::RuleFinder;

impl RuleFinder {
    /// Ranks the rules, composite ones too, by how good their cases are. It needs no labels, and
    /// takes no notice of alpha and beta. Of the options, those of the activity, the time, the
    /// order and placeholders apply.
    pub async fn discover(&self, log: &Log, options: &LabelOptions) -> Result<Discovery> {
        self.discover_with(log, options, Depth::Sequences).await
    }

    /// Like [`Self::discover`], but `None` if the log is not one of related tables.
    #[doc(hidden)]
    pub async fn discover_tables(
        &self,
        log: &Log,
        options: &LabelOptions,
    ) -> Result<Option<Discovery>> {
        if Tables::new(log, self, options, false).await?.is_none() {
            return Ok(None);
        }
        Ok(Some(self.discover(log, options).await?).filter(|found| !found.tables.is_empty()))
    }

    pub(crate) async fn discover_with(
        &self,
        log: &Log,
        options: &LabelOptions,
        depth: Depth,
    ) -> Result<Discovery> {
        let log = &self.decoding_once(log);
        let Respelled { log, notes, warnings } = respell(log, self, options, None).await?;
        let rounded = rounded_columns(&log).await;
        let mut discovery = match self.search_tables(&log, options, depth, false).await? {
            Reading::Tables(of_tables) => *of_tables,
            Reading::Events(events, has_root) => {
                let flat = self.search(&events.with_source_as_activity(), options, depth).await?;
                if has_root
                    && !flat.found
                    && let Reading::Tables(of_tables) =
                        self.search_tables(&log, options, depth, true).await?
                {
                    *of_tables
                } else {
                    flat
                }
            }
        };
        discovery.notes.splice(..0, notes);
        // Once every table is linked, other counters that look alike are of no interest.
        let is_open = |table: &TableUse| table.role == Role::Unrelated;
        if discovery.tables.is_empty() || discovery.tables.iter().any(is_open) {
            discovery.warnings.splice(..0, warnings);
        }

        let first = discovery.rules.first().filter(|_| discovery.found);
        let ruled = Vec::from_iter(first.into_iter().flat_map(|rule| rule.parsed.attributes()));
        let named = log.clone().with_named(&ruled);
        let ruled = Vec::from_iter(
            ruled.iter().filter_map(|name| Some(named.whole_of(named.position(name).ok()?))),
        );
        // A text that a rule names is no column of the log.
        log.check_ambiguity(ruled.iter().copied().filter(|&at| at < log.columns.len()))?;
        for (at, rounded) in rounded {
            let column = &log.columns[at].shape.name;
            if first.map_or(is_named_id(column), |_| ruled.contains(&at)) {
                return Err(rounded);
            }
            // A measurement may well have an exponent.
            discovery
                .warnings
                .extend((is_named_id(column) || first.is_none()).then(|| rounded.to_string()));
        }
        Ok(discovery)
    }

    async fn search(&self, log: &Log, options: &LabelOptions, depth: Depth) -> Result<Discovery> {
        let run = Run::new(self, log, options, depth, false).await?;
        // Reading some placeholders as null changes other values too. The search is then repeated on
        // the log that labelling will see.
        let early =
            run.placeholders(|at, placeholder| placeholder.hides_integers || log.is_input(at));
        if early.is_empty() {
            return Discovery::new(run, Vec::new());
        }
        let log = Placeholder::apply(&early, log.clone())?;
        Discovery::new(Run::new(self, &log, options, depth, true).await?, early)
    }
}

/// The positions of the columns in which a sample has rounded numbers, each with what is wrong if those are ids.
async fn rounded_columns(log: &Log) -> Vec<(usize, Error)> {
    let sample = Sample::with_values(log, &log.selected).await;
    let rounded = |&at: &usize| {
        let example = sample.values(at).into_iter().find(|text| is_rounded(text))?;
        Some((at, Error::rounded_ids(&log.columns[at].shape.name, example)))
    };
    log.selected.iter().filter_map(rounded).collect()
}
