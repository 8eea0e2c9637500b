//! Which candidates are one id.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use unbraid_common::spelling::Spelling;

use super::candidate::Candidate;
use super::counts::{Counts, ValueCounter};
use super::evidence::is_beyond_chance;
use super::fit::{Fit, fit};
use super::history::{Histories, HistoryReader};
use crate::{LabelOptions, Log, Result};

/// Columns that are named alike must come to share so many ids.
const MIN_SHARED: u64 = 2;

/// Why counters with unlike names are kept apart.
pub(super) const ANY_COUNTERS: &str = "so would any two counters";

/// A candidate whose sides share more ids once they are respelled.
pub(super) struct Verdict<'a> {
    pub(super) candidate: Candidate<'a>,
    /// The ids that they then share.
    pub(super) shared: u64,
    /// If that is unknown, only their names say that they are one id.
    pub(super) fit: Fit,
    /// Whether the counts or a rule leave no doubt.
    is_sure: bool,
}

/// The histories of each column in some files and in a spelling, as far as they have been read.
type Known<'a> = BTreeMap<(usize, &'a BTreeSet<String>, Spelling), Histories>;

/// Leaves out the candidates that are not worth a word.
pub(super) async fn verdicts<'a>(
    log: &Log,
    counter: &dyn ValueCounter,
    options: &LabelOptions,
    candidates: Vec<Candidate<'a>>,
) -> Result<Vec<Verdict<'a>>> {
    let mut counts = Counts::new(log);
    let numbers: Vec<_> = candidates
        .iter()
        .map(|candidate| candidate.sides.map(|(part, _)| counts.add(part, &candidate.spelling)))
        .collect();
    counts.run(counter).await?;

    let (mut verdicts, mut known) = (Vec::new(), Known::new());
    for (candidate, [a, b]) in candidates.into_iter().zip(numbers) {
        let (before, shared) = (counts.shared(a[0], b[0]), counts.shared(a[1], b[1]));
        let distinct = [a[1], b[1]].map(|at| counts.distinct[at]);
        let [(_, first), (_, second)] = candidate.sides;
        let density = first.density(distinct[0]).max(second.density(distinct[1]));
        let tries = distinct[0].min(distinct[1]).saturating_sub(before);
        if shared <= before || shared < MIN_SHARED {
            continue;
        }
        let is_sure = candidate.is_equated || is_beyond_chance(shared - before, tries, density);
        let fit = if is_sure || candidate.is_named && options.join_spellings {
            Fit::Cases
        } else if candidate.is_named {
            fit_of_events(log, counter, options, &candidate, &mut known).await?
        } else if candidate.is_worth_a_warning() {
            Fit::Apart(ANY_COUNTERS)
        } else {
            continue;
        };
        verdicts.push(Verdict { candidate, shared, fit, is_sure });
    }
    for at in Vec::from_iter(verdicts.iter().positions(|verdict| verdict.is_contested(&verdicts))) {
        verdicts[at].fit = Fit::Apart("so would ids with another prefix");
    }
    // `RET-7` is seldom the order `7`.
    for verdict in verdicts.iter_mut().filter(|verdict| verdict.fit == Fit::Unknown) {
        if !verdict.candidate.has_plain_prefixes {
            verdict.fit = Fit::Apart(ANY_COUNTERS);
        }
    }
    Ok(verdicts)
}

impl Verdict<'_> {
    pub(super) fn is_one_id(&self) -> bool {
        !matches!(self.fit, Fit::Apart(_))
    }

    pub(super) fn agreement(&self, log: &Log) -> String {
        let (examples, spelling) = (self.candidate.described(log), &self.candidate.spelling);
        format!("{} ids such as {examples} agree apart from {spelling}", self.shared)
    }

    /// `SO-1` and `PO-1` cannot both be the `1` of a third file.
    fn is_contested(&self, all: &[Self]) -> bool {
        let rivals = all.iter().filter(|other| {
            other.is_one_id() && !other.candidate.columns().is_disjoint(&self.candidate.columns())
        });
        let prefixes = rivals.flat_map(|other| &other.candidate.spelling.prefixes);
        self.is_one_id()
            && !self.is_sure
            && !self.candidate.has_plain_prefixes
            && !prefixes.map(|prefix| prefix.to_lowercase()).all_equal()
    }
}

async fn fit_of_events<'a>(
    log: &Log,
    counter: &dyn ValueCounter,
    options: &LabelOptions,
    candidate: &Candidate<'a>,
    known: &mut Known<'a>,
) -> Result<Fit> {
    let sides =
        candidate.sides.map(|(part, _)| (part.column, &part.files, candidate.spelling.clone()));
    for side in &sides {
        if let Entry::Vacant(entry) = known.entry(side.clone()) {
            let (column, mut own) = (side.0, log.only_sources(side.1));
            own.columns[column].spelling.clone_from(&candidate.spelling);
            let reader = HistoryReader::new(&own, column, counter, options).await;
            entry.insert(counter.histories(&own, &reader).await?);
        }
    }
    Ok(fit(&known[&sides[0]].shared_with(&known[&sides[1]])))
}
