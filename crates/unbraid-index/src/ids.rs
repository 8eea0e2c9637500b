//! How the ids of a log are compared in an index: their spellings and their placeholders.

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
        let mut known = Vec::from_iter(model.reading.spellings.clone());
        known.retain(|(name, _)| log.position(name).is_ok());
        let columns = columns_in_sets(log, model);
        let is_open = self.options.spellings.is_none() && known.is_empty();
        let log = if is_open { log.clone() } else { log.clone().with_spellings(&known)? };
        let found = respell(&log, &self.finder, (!model.is_empty()).then_some(&columns)).await?;
        model.reading.spellings.extend(found.log.spellings());
        summary.add(IndexSummary {
            notes: found.notes,
            warnings: found.warnings,
            ..IndexSummary::default()
        });
        Ok(found.log)
    }

    /// Keeps values such as `NULL` in the columns of the index's sets from linking events.
    pub(crate) async fn find_placeholders(
        &self,
        log: &Log,
        model: &mut Model,
        summary: &mut IndexSummary,
    ) -> Result<()> {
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
