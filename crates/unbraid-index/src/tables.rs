//! Related tables, of which an index stores the events that labelling gives.

use unbraid_core::CaseRule;
use unbraid_exec::INDEX_COLUMNS;
use unbraid_log::{LabelOptions, Log, TimeColumns};

use crate::{IndexOptions, IndexSummary, Indexer, Result};

impl Indexer {
    /// If `log` is related tables: an indexer for their events, those events, and what was guessed. A shared event comes
    /// once for each of its cases. An index that was made from other logs takes the rows as they are.
    pub(crate) async fn for_tables(&self, log: &Log) -> Result<Option<(Self, Log, IndexSummary)>> {
        let [case, activity, time, id] = INDEX_COLUMNS.map(String::from);
        let (known, IndexOptions { model, rules, roles, .. }) =
            (self.target.index().model(), &self.options);
        let is_open = known.is_empty()
            || known.reading.id.as_ref() == Some(&id) && known.names().eq([&*case]);
        if log.tables.is_empty()
            || !is_open
            || model.is_some()
            || self.options.id.is_some()
            || rules.len() > 1
        {
            return Ok(None);
        }
        let (mut summary, mut roles) = (IndexSummary::default(), roles.clone());
        let (rule, log) = match rules.first() {
            Some(rule) => (rule.clone(), log.clone()),
            None if self.options.skip_discovery => return Ok(None),
            None => {
                let Some(discovery) = self.finder.discover_tables(log, &roles).await? else {
                    return Ok(None);
                };
                roles.keep_placeholders = true;
                summary.notes = [
                    &discovery.notes[..],
                    &["took the first rule of discover (see --rule)".to_owned()],
                ]
                .concat();
                discovery.first(log.clone())?
            }
        };
        let Some((labelled, events)) = self.finder.events_of_tables(&log, &rule, &roles).await?
        else {
            return Ok(None);
        };
        summary.add(IndexSummary {
            notes: labelled.notes,
            warnings: labelled.warnings,
            ..IndexSummary::default()
        });

        let mut roles = LabelOptions::default();
        (roles.activity, roles.time, roles.keep_placeholders) =
            (Some(activity), TimeColumns::One(time), true);
        roles.order = Some(Log::ROW_ORDERS[0].to_owned());
        let options = IndexOptions {
            rules: vec![CaseRule::key(case)],
            id: Some(id),
            spellings: Some(Vec::new()),
            commit_events: self.options.commit_events,
            roles,
            ..IndexOptions::default()
        };
        Ok(Some((Self::new(self.finder.clone(), self.target.clone(), options), events, summary)))
    }
}
