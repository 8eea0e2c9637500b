//! Finds the ids that two files spell differently, such as `0004500103` and `4500103`.
//!
//! A sample of each file shows the *form* of each column. Two columns whose forms differ, and whose ids are
//! otherwise alike, are a candidate. Most logs have none, and cost no more than that sample. For the others,
//! one job counts how many more ids each candidate shares once it is respelled. Any two counters share theirs, so
//! for those a job on each side shows whether their events fit together. A last job makes sure that no two ids of a
//! file have become one. A spelling then applies to its column in all files.

mod candidate;
mod counts;
mod evidence;
mod fit;
mod form;
mod history;
mod verdict;

use std::collections::BTreeSet;
use std::ptr;

use itertools::Itertools;
use unbraid_common::spelling::Spelling;
use unbraid_formats::text::Kind;

use self::candidate::{Part, candidates, name, parts};
use self::counts::Counts;
pub use self::counts::ValueCounter;
use self::fit::Fit;
pub use self::history::{Histories, HistoryReader};
use self::verdict::{ANY_COUNTERS, Verdict, verdicts};
use crate::log::Spellings;
use crate::{Error, LabelOptions, Log, Result};

/// A log whose spellings are settled.
pub struct Respelled {
    /// That log.
    pub log: Log,
    /// What is ignored, and why.
    pub notes: Vec<String>,
    /// What could have been, and is not.
    pub warnings: Vec<String>,
}

/// Columns that must share a spelling, since their ids are compared with each other.
struct Family<'a> {
    columns: BTreeSet<usize>,
    spelling: Spelling,
    /// What it rests on.
    verdicts: Vec<&'a Verdict<'a>>,
}

/// Settles how the ids of `log` are compared. If some pairs of columns are known to be `compared`, as in a rule, it
/// looks only for differences between those columns and any others. Spellings that were given are checked.
/// Of the `options`, those of the time and the activity apply.
pub async fn respell(
    log: &Log,
    counter: &dyn ValueCounter,
    options: &LabelOptions,
    compared: Option<&[[usize; 2]]>,
) -> Result<Respelled> {
    let mut found = Respelled { log: log.clone(), notes: Vec::new(), warnings: Vec::new() };
    found.log.spellings = Spellings::Checked;
    match log.spellings {
        Spellings::Given => check_given(log, counter).await?,
        Spellings::Open if log.source_count() > 1 => {
            let columns = log
                .selected
                .iter()
                .chain(compared.unwrap_or_default().as_flattened())
                .copied()
                .sorted()
                .dedup();
            let parts =
                parts(log, &Vec::from_iter(columns.filter(|&at| may_be_id(log, at)))).await?;
            let (candidates, doubt) = candidates(log, &parts, compared);
            let verdicts = verdicts(log, counter, options, candidates).await?;
            apply(&mut found, counter, &parts, &verdicts).await?;
            let doubt = doubt.filter(|_| verdicts.is_empty());
            found.warnings.extend(doubt.map(|doubt| doubt.doubt(log, ANY_COUNTERS)));
        }
        Spellings::Open | Spellings::Checked => {}
    }
    Ok(found)
}

fn may_be_id(log: &Log, column: usize) -> bool {
    let is_typed_otherwise = matches!(log.columns[column].shape.kind, Kind::Time | Kind::Boolean);
    column != log.source() && !is_typed_otherwise
}

impl<'a> Family<'a> {
    /// Those that are one id, joined where they have a column in common.
    fn all(verdicts: &'a [Verdict<'a>]) -> Vec<Self> {
        let mut families = Vec::<Self>::new();
        for verdict in verdicts.iter().filter(|verdict| verdict.is_one_id()) {
            let (own, spelling) = (verdict.candidate.columns(), verdict.candidate.spelling.clone());
            let mut family = Self { columns: own.clone(), spelling, verdicts: vec![verdict] };
            for other in families.extract_if(.., |other| !other.columns.is_disjoint(&own)) {
                family.columns.extend(other.columns);
                family.spelling.add(&other.spelling);
                family.verdicts.splice(..0, other.verdicts);
            }
            families.push(family);
        }
        families
    }

    /// Whether both sides of another verdict are among its own.
    fn has_sides_of(&self, other: &Verdict<'_>) -> bool {
        let sides = || self.verdicts.iter().flat_map(|verdict| verdict.candidate.sides);
        other.candidate.sides.iter().all(|(part, _)| sides().any(|(own, _)| ptr::eq(own, *part)))
    }

    /// Whether its spelling would also join the sides of another verdict, which it has no evidence for.
    fn would_join(&self, other: &Verdict<'_>) -> bool {
        let Spelling { ignore, prefixes, .. } = &other.candidate.spelling;
        !self.has_sides_of(other)
            && other.candidate.columns().is_subset(&self.columns)
            && ignore.is_subset(&self.spelling.ignore)
            && prefixes.is_subset(&self.spelling.prefixes)
    }
}

/// Gives each family its spelling, unless that would make two ids of a file one, or join a file that must stay
/// apart. A column that had ids in common with a member before takes the spelling too, so that it still has.
async fn apply(
    found: &mut Respelled,
    counter: &dyn ValueCounter,
    parts: &[Part],
    verdicts: &[Verdict<'_>],
) -> Result<()> {
    let families = Family::all(verdicts);
    let apart = || verdicts.iter().filter(|verdict| !verdict.is_one_id());
    let doubts = apart()
        .filter(|verdict| verdict.candidate.is_named || families.is_empty())
        .filter(|verdict| !families.iter().any(|family| family.has_sides_of(verdict)))
        .unique_by(|verdict| verdict.candidate.columns());
    for Verdict { candidate, fit, .. } in doubts {
        if let Fit::Apart(reason) = fit {
            found.warnings.push(candidate.doubt(&found.log, reason));
        }
    }

    let mut counts = Counts::new(&found.log);
    let mut count = |family: &Family<'_>| {
        let is_changed = |part: &&Part| {
            part.ids
                .iter()
                .flat_map(|ids| &ids.written)
                .any(|id| family.spelling.apply(id) != id.as_str())
        };
        let columns: BTreeSet<_> = parts
            .iter()
            .filter(is_changed)
            .map(|part| part.column)
            .chain(family.columns.iter().copied())
            .collect();
        let own = parts.iter().filter(|part| columns.contains(&part.column));
        Vec::from_iter(own.map(|part| (part, counts.add(part, &family.spelling))))
    };
    let counted: Vec<_> = families.iter().map(&mut count).collect();
    counts.run(counter).await?;

    for (family, counted) in families.iter().zip(counted) {
        let mut columns = family.columns.clone();
        let is_linked = |columns: &BTreeSet<usize>, own: usize| {
            counted.iter().any(|(member, other)| {
                columns.contains(&member.column) && counts.shared(own, other[0]) > 0
            })
        };
        while let Some((part, _)) = counted
            .iter()
            .find(|(part, own)| !columns.contains(&part.column) && is_linked(&columns, own[0]))
        {
            columns.insert(part.column);
        }
        let merged = counted
            .iter()
            .find(|(part, own)| columns.contains(&part.column) && counts.merges(*own));
        let log = &mut found.log;
        let merged = merged.map(|(part, _)| {
            format!("make two ids in {:?} of {} one", name(log, part.column), part.file())
        });
        let joined = apart().find(|verdict| family.would_join(verdict));
        let joined =
            joined.map(|verdict| format!("also join {}", verdict.candidate.described(log)));
        if let Some(harm) = merged.or(joined) {
            let agreement = family.verdicts[0].agreement(log);
            found
                .warnings
                .push(format!("{agreement}, but are kept apart, since that would {harm}"));
            continue;
        }
        columns.into_iter().for_each(|at| log.columns[at].spelling.add(&family.spelling));
        for verdict in &family.verdicts {
            let (said, reason) = match verdict.fit {
                Fit::Unknown => (
                    &mut found.warnings,
                    "; their events do not show whether that is chance, but their names agree",
                ),
                _ => (&mut found.notes, ""),
            };
            let agreement = verdict.agreement(log);
            said.push(format!(
                "{agreement}{reason}, so they count as the same ids (see --keep-spellings)"
            ));
        }
    }
    Ok(())
}

/// Fails if a spelling that was given makes two ids of a file one.
async fn check_given(log: &Log, counter: &dyn ValueCounter) -> Result<()> {
    let columns: Vec<_> =
        log.visible().filter(|(_, column)| !column.spelling.is_exact()).map(|(at, _)| at).collect();
    if columns.is_empty() {
        return Ok(());
    }
    let (parts, mut counts) = (parts(log, &columns).await?, Counts::new(log));
    let numbers: Vec<_> =
        parts.iter().map(|part| counts.add(part, &log.columns[part.column].spelling)).collect();
    counts.run(counter).await?;
    let Some((part, _)) = parts.iter().zip(numbers).find(|(_, own)| counts.merges(*own)) else {
        return Ok(());
    };
    let (column, file) = (&log.columns[part.column], part.file().to_owned());
    let change = format!(
        "it has ids in {:?} that differ only in {}, which `respell` ignores",
        column.shape.name, column.spelling
    );
    Err(Error::Misfit { file, change })
}
