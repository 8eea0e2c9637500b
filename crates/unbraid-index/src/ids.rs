//! How the ids of a log are compared in an index: their spellings and their placeholders.

use unbraid_common::spelling::Spelling;
use unbraid_core::CaseRule;
use unbraid_log::Log;
use unbraid_log::infer::respell;
use unbraid_search::Model;

use crate::{IndexSummary, Indexer, Result};

impl Indexer {
    /// Gives `log` the spellings of the index, and the index those that the files of `log` show.
    pub(crate) async fn respell(
        &self,
        log: &Log,
        model: &mut Model,
        summary: &mut IndexSummary,
    ) -> Result<Log> {
        let are_given = model.reading.are_spellings_given;
        let is_checked = !are_given && model.reading.spellings.is_empty();
        let mut log = log.clone();
        if !are_given {
            let terms =
                self.options.rules.iter().flat_map(CaseRule::terms).flat_map(|term| &term.0);
            let equated =
                terms.filter_map(|[a, b]| Some([log.position(a).ok()?, log.position(b).ok()?]));
            let pairs = Vec::from_iter(
                columns_in_sets(&log, model).into_iter().map(|at| [at; 2]).chain(equated),
            );
            let found = respell(
                &log,
                &self.finder,
                &self.options.roles,
                (!model.is_empty()).then_some(&pairs),
            )
            .await?;
            for (column, spelling) in found.log.spellings() {
                model.reading.spellings.entry(column).or_default().add(&spelling);
            }
            summary.add(IndexSummary {
                notes: found.notes,
                warnings: found.warnings,
                ..IndexSummary::default()
            });
            log = found.log;
        }
        let spellings = spellings_for(&log, model);
        let log = log.with_spellings(&spellings)?;
        Ok(if is_checked {
            log
        } else {
            respell(&log, &self.finder, &self.options.roles, None).await?.log
        })
    }

    /// Keeps values such as `NULL` in the columns of the index's sets from linking events.
    pub(crate) async fn find_placeholders(
        &self,
        log: &Log,
        model: &mut Model,
        summary: &mut IndexSummary,
    ) -> Result<()> {
        if model.reading.keeps_placeholders {
            return Ok(());
        }
        let columns = columns_in_sets(log, model);
        let (found, notes) = self.finder.placeholders(log, &columns, &self.options.roles).await?;
        found.iter().for_each(|(column, text)| model.add_placeholder(column, text));
        summary.notes.extend(notes);
        Ok(())
    }
}

fn columns_in_sets(log: &Log, model: &Model) -> Vec<usize> {
    model.mentions()[1].iter().filter_map(|name| log.position(name).ok()).collect()
}

/// Those of the index that are for columns of `log`.
pub(crate) fn spellings_for(log: &Log, model: &Model) -> Vec<(String, Spelling)> {
    model
        .reading
        .spellings
        .clone()
        .into_iter()
        .filter(|(name, _)| log.position(name).is_ok())
        .collect()
}
