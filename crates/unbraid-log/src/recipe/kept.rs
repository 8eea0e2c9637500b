//! The recipe that a state keeps, and what a later run may change in it.

use itertools::Itertools;
use unbraid_core::CaseRule;
use unbraid_formats::grammar::Extractor;
use unbraid_state::Error;

use super::Recipe;
use crate::{Log, Result, Settled};

impl Recipe {
    /// The `kept` one, with what this one sets in its place. It fails if that would change what earlier ids mean.
    #[doc(hidden)]
    pub fn over(self, mut kept: Self) -> Result<Self> {
        if let Some((key, kept, given)) = self.conflict(&kept) {
            return Err(Error::other_setting(key, kept, given).into());
        }
        for (key, value) in self.read.settings() {
            kept.read = kept.read.clone().with_setting(key, &value).unwrap_or(kept.read);
        }
        // Runs add to the templates, so a file from before that has nothing new.
        let is_part = |given: &Extractor, kept: &Extractor| {
            let [given, kept] = [given, kept].map(Extractor::grammar);
            given.patterns == kept.patterns
                && given.templates.iter().all(|it| kept.templates.contains(it))
        };
        let (given, known) = (self.read.grammars, &mut kept.read.grammars);
        let entries = given
            .entries
            .filter(|it| !known.entries.as_ref().is_some_and(|kept| is_part(it, kept)));
        known.entries = entries.or(known.entries.take());
        known.columns = given.columns.or(known.columns.take());

        let list = |given: Vec<_>, kept| if given.is_empty() { kept } else { given };
        Ok(Self {
            read: kept.read,
            derive: kept.derive.into_iter().chain(self.derive).unique().collect(),
            filters: list(self.filters, kept.filters),
            columns: list(self.columns, kept.columns),
            ignore: list(self.ignore, kept.ignore),
            nulls: kept.nulls.into_iter().chain(self.nulls).unique().collect(),
            keep_placeholders: self.keep_placeholders || kept.keep_placeholders,
            respell: kept.respell,
            activity: self.activity.or(kept.activity),
            time: self.time.or(kept.time),
            timezone: self.timezone.or(kept.timezone),
            order: self.order.or(kept.order),
            rule: kept.rule,
            max_gap: kept.max_gap,
            tables: if self.tables.is_empty() { kept.tables } else { self.tables },
            sources: kept.sources.into_iter().chain(self.sources).unique().collect(),
        })
    }

    /// Adds what a run has found out about `log`, where this leaves it open. The `first` run also settles how files are read.
    #[doc(hidden)]
    pub fn keep(&mut self, log: &Log, settled: Settled, is_first: bool) {
        let (time, activity) = (self.time.take(), self.activity.take());
        let (sources, grammars) = (self.sources.clone(), self.read.grammars.clone());
        match &log.schema {
            Some(tables) if self.tables.is_empty() => self.record_tables(log, tables.to_vec()),
            None if is_first => self.record(log, Settled::default()),
            _ => {}
        }
        self.respell.get_or_insert_with(|| log.spellings());
        self.sources = sources.into_iter().chain(self.sources.drain(..)).unique().collect();
        (self.time, self.activity) = (time.or(settled.times), activity.or(settled.activities));
        self.read.grammars.entries = log.grammars().entries.or(grammars.entries);
        self.read.grammars.columns = grammars.columns.or(self.read.grammars.columns.take());
    }

    /// How many templates its text logs have.
    #[doc(hidden)]
    pub fn templates(&self) -> u64 {
        self.read.grammars.entries.as_ref().map_or(0, |it| it.grammar().templates.len() as u64)
    }

    /// What differs, with its kept and its given value.
    fn conflict(&self, kept: &Self) -> Option<(&'static str, String, String)> {
        // The name of a column is its key rule, with quotes or without.
        let normal = |text: &String| {
            text.parse().unwrap_or_else(|_| CaseRule::key(text.trim().to_owned())).to_string()
        };
        let gap =
            |recipe: &Self| recipe.max_gap.map(|gap| humantime::format_duration(gap).to_string());
        let spellings = |recipe: &Self| {
            let all = recipe
                .respell
                .as_ref()?
                .iter()
                .map(|(name, it)| format!("{name:?} apart from {it}"));
            Some(format!("[{}]", all.sorted().format(", ")))
        };
        let derived =
            self.derive.iter().filter(|given| !kept.derive.contains(given)).map(|(name, sql)| {
                let known = kept.derive.iter().rfind(|(known, _)| known == name);
                (
                    "the derived column",
                    known.map(|(_, sql)| format!("{name}={sql}")),
                    known.map(|_| format!("{name}={sql}")),
                )
            });
        let settings = [
            ("the rule", kept.rule.as_ref().map(normal), self.rule.as_ref().map(normal)),
            ("the longest pause", gap(kept), gap(self)),
            ("the spellings", spellings(kept), spellings(self)),
        ];
        let mut differing =
            settings.into_iter().chain(derived).filter(|(_, kept, given)| kept != given);
        differing
            .find_map(|(key, kept, given)| Some((key, kept.unwrap_or("none".to_owned()), given?)))
    }
}
