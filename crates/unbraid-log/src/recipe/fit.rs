//! Whether a file still has the columns that its recipe uses.

use std::collections::HashSet;

use itertools::Itertools;
use unbraid_core::CaseRule;
use unbraid_formats::embedded::Member;

use super::Recipe;
use crate::log::Origin;
use crate::{Error, Log, Result};

/// An error names at most so many columns.
const SHOWN_COLUMNS: usize = 5;

impl Recipe {
    /// Files are of one kind if they have the same of the columns that are used. A kind has all the
    /// columns of its files.
    pub(super) fn kinds_of_files(&self, log: &Log) -> Vec<Vec<String>> {
        let used = self.used_columns(log);
        let mut kinds = Vec::<(HashSet<String>, Vec<String>)>::new();
        for columns in log.sources().map(|file| file.file_columns()) {
            let own = columns.iter().filter(|name| used.contains(*name)).cloned().collect();
            match kinds.iter_mut().find(|(key, _)| *key == own) {
                Some((_, all)) => *all = all.drain(..).chain(columns).unique().collect(),
                None => kinds.push((own, columns)),
            }
        }
        kinds.into_iter().map(|(_, all)| all).collect()
    }

    /// Holds each file that `is_checked` to the kind with which it shares the most columns.
    pub(super) fn check_files(&self, log: &Log, is_checked: impl Fn(&Log) -> bool) -> Result<()> {
        if self.sources.is_empty() {
            return Ok(());
        }
        let used = self.used_columns(log);
        let known: HashSet<_> = self.sources.iter().flatten().collect();
        for file in log.sources().filter(is_checked) {
            let columns = file.file_columns();
            let own: HashSet<_> = columns.iter().collect();
            let shared =
                |kind: &&Vec<String>| kind.iter().filter(|name| own.contains(name)).count();
            let is_lost = |name: &&String| used.contains(*name) && !own.contains(name);
            let lost = |kind: &&Vec<String>| kind.iter().filter(is_lost).count();
            let nearest = self.sources.iter().max_set_by_key(shared).into_iter();
            // A column that no kind has may be one that was renamed.
            let nearest = match columns.iter().all(|name| known.contains(name)) {
                true => nearest.min_by_key(lost),
                false => nearest.max_by_key(lost),
            };
            let Some(kind) = nearest.filter(|kind| lost(kind) > 0) else { continue };
            let mut change = format!("it has no {}", listed("column", kind.iter().filter(is_lost)));
            let mut new = columns.iter().filter(|name| !kind.contains(name)).peekable();
            if new.peek().is_some() {
                change += &format!(", and has the {}", listed("new column", new));
            }
            if shared(&kind) == 0 && file.files.files[0].1.layout().is_some() {
                change += "; its separator or its header_line may have changed";
            }
            return Err(Error::Misfit { file: file.source_name().to_owned(), change });
        }
        Ok(())
    }

    /// Those that the SQL, the rule, the time, the activity and the order read.
    fn used_columns(&self, log: &Log) -> HashSet<String> {
        let inputs = (0..log.columns.len()).filter(|&at| log.is_input(at));
        let times = self.time.iter().flatten().flat_map(|time| time.columns());
        let named = times.chain(self.activity.iter().flatten()).chain(&self.order);
        let named = named.chain(inputs.map(|at| &log.columns[at].shape.name));
        // One that is taken from inside another needs that other.
        let stored = |name: String| match log.position(&name).map(|at| &log.columns[at].origin) {
            Ok(Origin::Embedded(Member { column, .. }) | Origin::Extracted { column, .. }) => {
                log.columns[*column].shape.name.clone()
            }
            _ => name,
        };
        named.cloned().chain(self.rule_columns(log)).map(stored).collect()
    }

    /// A rule that does not parse is reported by whoever applies it.
    pub(super) fn rule_columns(&self, log: &Log) -> Vec<String> {
        let parse = |text: &String| log.rule(text).ok().or_else(|| text.parse::<CaseRule>().ok());
        let rule = self.rule.as_ref().and_then(parse);
        rule.iter().flat_map(CaseRule::attributes).cloned().collect()
    }
}

/// `column "a"`, or `columns "a", "b"`.
fn listed<'a>(noun: &str, names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(|name| format!("{:?}", format!("{name:.60}"))).collect();
    let shown = names.iter().take(SHOWN_COLUMNS).join(", ");
    match names.len() {
        1 => format!("{noun} {shown}"),
        ..=SHOWN_COLUMNS => format!("{noun}s {shown}"),
        all => format!("{noun}s {shown} and {} more", all - SHOWN_COLUMNS),
    }
}
