//! Columns that must share a spelling, since their ids are compared with each other.

use std::collections::BTreeSet;
use std::ptr;

use unbraid_common::spelling::Spelling;

use super::candidate::{Part, name};
use super::counts::{Counts, ValueCounter};
use super::fit::Fit;
use super::verdict::Verdict;
use crate::{Log, Result};

pub(super) struct Family<'a> {
    pub(super) columns: BTreeSet<usize>,
    pub(super) spelling: Spelling,
    /// What it rests on.
    pub(super) verdicts: Vec<&'a Verdict<'a>>,
    /// What its spelling would do that it must not.
    pub(super) harm: Option<String>,
}

/// A part, with its numbers among the [`Counts`]: as it is written, and in the spelling of a family.
type Counted<'a> = (&'a Part, [usize; 2]);

/// The `verdicts` that are one id, joined where they have a column in common.
pub(super) async fn families<'a>(
    log: &Log,
    counter: &dyn ValueCounter,
    parts: &[Part],
    verdicts: &'a [Verdict<'a>],
) -> Result<Vec<Family<'a>>> {
    let mut families = Vec::<Family<'_>>::new();
    for verdict in verdicts.iter().filter(|verdict| verdict.is_one_id()) {
        let (own, spelling) = (verdict.candidate.columns(), verdict.candidate.spelling.clone());
        let mut family =
            Family { columns: own.clone(), spelling, verdicts: vec![verdict], harm: None };
        for other in families.extract_if(.., |other| !other.columns.is_disjoint(&own)) {
            family.columns.extend(other.columns);
            family.spelling.add(&other.spelling);
            family.verdicts.splice(..0, other.verdicts);
        }
        families.push(family);
    }

    let mut counts = Counts::new(log);
    let counted = Vec::from_iter(families.iter().map(|family| family.count(parts, &mut counts)));
    counts.run(counter).await?;
    for (family, counted) in families.iter_mut().zip(counted) {
        let joined =
            verdicts.iter().find(|verdict| !verdict.is_one_id() && family.would_join(verdict));
        family.keep_references(&counted, &counts);
        let is_merged = |(part, own): &&Counted<'_>| {
            family.columns.contains(&part.column) && counts.merges(*own)
        };
        let merged = counted.iter().find(is_merged).map(|(part, _)| {
            format!("make two ids in {:?} of {} one", name(log, part.column), part.file())
        });
        family.harm = merged
            .or(joined.map(|verdict| format!("also join {}", verdict.candidate.described(log))));
    }
    Ok(families)
}

impl<'a> Family<'a> {
    /// A verdict that rests on names alone, and whose sides the others do not prove to be one id.
    pub(super) fn unproven(&self) -> Option<&'a Verdict<'a>> {
        let proven = || self.verdicts.iter().copied().filter(|verdict| verdict.fit == Fit::Cases);
        self.verdicts.iter().copied().find(|verdict| !have_sides_of(proven(), verdict))
    }

    /// Whether both sides of another verdict are among its own.
    pub(super) fn has_sides_of(&self, other: &Verdict<'_>) -> bool {
        have_sides_of(self.verdicts.iter().copied(), other)
    }

    /// Whether its spelling would also join the sides of another verdict, which it has no evidence for.
    fn would_join(&self, other: &Verdict<'_>) -> bool {
        let Spelling { ignore, prefixes, .. } = &other.candidate.spelling;
        !self.has_sides_of(other)
            && other.candidate.columns().is_subset(&self.columns)
            && ignore.is_subset(&self.spelling.ignore)
            && prefixes.is_subset(&self.spelling.prefixes)
    }

    /// Adds to `counts` its own columns, and those that its spelling would change.
    fn count<'p>(&self, parts: &'p [Part], counts: &mut Counts) -> Vec<Counted<'p>> {
        let is_changed = |part: &&Part| {
            let mut ids = part.ids.iter().flat_map(|ids| &ids.written);
            ids.any(|id| self.spelling.apply(id) != id.as_str())
        };
        let mut columns = self.columns.clone();
        columns.extend(parts.iter().filter(is_changed).map(|part| part.column));
        let own = parts.iter().filter(|part| columns.contains(&part.column));
        own.map(|part| (part, counts.add(part, &self.spelling))).collect()
    }

    /// Takes in the columns that had ids in common with its own, so that they still have.
    fn keep_references(&mut self, counted: &[Counted<'_>], counts: &Counts) {
        let is_linked = |columns: &BTreeSet<usize>, (part, own): &Counted<'_>| {
            let mut members = counted.iter().filter(|(member, _)| columns.contains(&member.column));
            !columns.contains(&part.column)
                && members.any(|(_, other)| counts.shared(own[0], other[0]) > 0)
        };
        while let Some((part, _)) = counted.iter().find(|other| is_linked(&self.columns, other)) {
            self.columns.insert(part.column);
        }
    }
}

fn have_sides_of<'a>(verdicts: impl Iterator<Item = &'a Verdict<'a>>, other: &Verdict<'_>) -> bool {
    let sides = Vec::from_iter(verdicts.flat_map(|verdict| verdict.candidate.sides));
    other.candidate.sides.iter().all(|(part, _)| sides.iter().any(|(own, _)| ptr::eq(*own, *part)))
}
