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

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use unbraid_common::spelling::Spelling;
use unbraid_formats::text::Kind;

use self::candidate::{Candidate, Part, candidates, name, parts};
use self::counts::Counts;
pub use self::counts::ValueCounter;
use self::evidence::is_beyond_chance;
use self::fit::fit_as_cases;
pub use self::history::{Histories, HistoryReader};
use crate::log::Spellings;
use crate::{Error, Log, Result};

/// Columns that are named alike must come to share so many ids.
const MIN_SHARED: u64 = 2;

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
struct Family {
    columns: BTreeSet<usize>,
    spelling: Spelling,
    notes: Vec<String>,
}

/// Settles how the ids of `log` are compared. If some pairs of columns are known to be `compared`, as in a rule, it
/// looks only for differences between those columns and any others. Spellings that were given are checked.
pub async fn respell(
    log: &Log,
    counter: &dyn ValueCounter,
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
            let parts = parts(log, &Vec::from_iter(columns.filter(|&at| may_be_id(log, at)))).await;
            let (candidates, doubt) = candidates(log, &parts, compared);
            let (families, unproven) = families(log, counter, candidates).await?;
            found.warnings.extend(
                doubt.or(unproven).filter(|_| families.is_empty()).map(|doubt| doubt.doubt(log)),
            );
            apply(&mut found, counter, &parts, families).await?;
        }
        Spellings::Open | Spellings::Checked => {}
    }
    Ok(found)
}

fn may_be_id(log: &Log, column: usize) -> bool {
    let is_typed_otherwise = matches!(log.columns[column].shape.kind, Kind::Time | Kind::Boolean);
    column != log.source() && !is_typed_otherwise
}

/// The candidates that counts bear out, joined where they have a column in common. With them comes one that
/// agrees well, but no better than chance would.
async fn families<'a>(
    log: &Log,
    counter: &dyn ValueCounter,
    candidates: Vec<Candidate<'a>>,
) -> Result<(Vec<Family>, Option<Candidate<'a>>)> {
    let mut counts = Counts::new(log);
    let numbers: Vec<_> = candidates
        .iter()
        .map(|candidate| candidate.sides.map(|(part, _)| counts.add(part, &candidate.spelling)))
        .collect();
    counts.run(counter).await?;

    let (mut agreeing, mut unproven, mut known) = (Vec::new(), None, BTreeMap::new());
    for (candidate, [a, b]) in candidates.into_iter().zip(numbers) {
        let (before, after) = (counts.shared(a[0], b[0]), counts.shared(a[1], b[1]));
        let (gain, distinct) =
            (after.saturating_sub(before), [a[1], b[1]].map(|at| counts.distinct[at]));
        let density = candidate.sides[0]
            .1
            .density(distinct[0])
            .max(candidate.sides[1].1.density(distinct[1]));
        let is_proven =
            is_beyond_chance(gain, distinct[0].min(distinct[1]).saturating_sub(before), density);
        if gain == 0 || after < MIN_SHARED {
            continue;
        }
        // Where the events do not tell, `RET-7` is seldom the order `7`.
        let is_one_id = is_proven
            || candidate.is_equated
            || candidate.is_named
                && fit(log, counter, &candidate, &mut known)
                    .await?
                    .unwrap_or(candidate.has_plain_prefixes);
        if is_one_id {
            agreeing.push((candidate, is_proven, after));
        } else if candidate.is_named || candidate.is_worth_a_warning() {
            unproven.get_or_insert(candidate);
        }
    }
    // Where only names speak for them, `SO-1` and `PO-1` cannot both be the `1` of a third file.
    let is_contested = |candidate: &Candidate<'_>| {
        let others = agreeing
            .iter()
            .map(|(other, ..)| other)
            .filter(|other| !other.columns().is_disjoint(&candidate.columns()));
        let prefixes =
            others.flat_map(|other| &other.spelling.prefixes).map(|prefix| prefix.to_lowercase());
        !candidate.is_equated && !candidate.has_plain_prefixes && !prefixes.into_iter().all_equal()
    };
    let accepted =
        agreeing.iter().map(|(candidate, is_proven, _)| *is_proven || !is_contested(candidate));
    let accepted = Vec::from_iter(accepted);

    let mut families = Vec::<Family>::new();
    for ((candidate, .., shared), is_accepted) in agreeing.into_iter().zip(accepted) {
        if !is_accepted {
            unproven.get_or_insert(candidate);
            continue;
        }
        let note = format!(
            "{shared} ids such as {} agree apart from {}",
            candidate.described(log),
            candidate.spelling
        );
        let mut family = Family {
            columns: candidate.columns(),
            spelling: candidate.spelling,
            notes: vec![note],
        };
        let own = family.columns.clone();
        for other in families.extract_if(.., |other| !other.columns.is_disjoint(&own)) {
            family.columns.extend(other.columns);
            family.spelling.add(&other.spelling);
            family.notes.splice(..0, other.notes);
        }
        families.push(family);
    }
    Ok((families, unproven))
}

/// Whether the events of a candidate's two sides fit together, if they tell. Sides that are `known` are not read again.
async fn fit<'a>(
    log: &Log,
    counter: &dyn ValueCounter,
    candidate: &Candidate<'a>,
    known: &mut BTreeMap<(usize, &'a BTreeSet<String>, Spelling), Histories>,
) -> Result<Option<bool>> {
    let sides =
        candidate.sides.map(|(part, _)| (part.column, &part.files, candidate.spelling.clone()));
    for side @ (column, files, spelling) in &sides {
        if let Entry::Vacant(entry) = known.entry(side.clone()) {
            let mut own = log.only_sources(files);
            own.columns[*column].spelling.clone_from(spelling);
            entry.insert(counter.histories(&own, &HistoryReader::new(&own, *column).await).await?);
        }
    }
    Ok(fit_as_cases(&known[&sides[0]].shared_with(&known[&sides[1]])))
}

/// Gives each family its spelling, unless that would make two ids of a file one. A column that had ids in common
/// with a member before takes the spelling too, so that it still has.
async fn apply(
    found: &mut Respelled,
    counter: &dyn ValueCounter,
    parts: &[Part],
    families: Vec<Family>,
) -> Result<()> {
    let mut counts = Counts::new(&found.log);
    let mut count = |family: &Family| {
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

    for (Family { mut columns, spelling, notes }, counted) in families.into_iter().zip(counted) {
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
        if let Some((part, _)) = merged {
            found.warnings.push(format!(
                "{}, but are kept apart, since that would make two ids in {:?} of {} one",
                notes[0],
                name(&found.log, part.column),
                part.files.first().map_or("", |file| file)
            ));
            continue;
        }
        columns.into_iter().for_each(|at| found.log.columns[at].spelling.add(&spelling));
        found.notes.extend(
            notes.iter().map(|note| {
                format!("{note}, so they count as the same ids (see --keep-spellings)")
            }),
        );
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
    let (parts, mut counts) = (parts(log, &columns).await, Counts::new(log));
    let numbers: Vec<_> =
        parts.iter().map(|part| counts.add(part, &log.columns[part.column].spelling)).collect();
    counts.run(counter).await?;
    let Some((part, _)) = parts.iter().zip(numbers).find(|(_, own)| counts.merges(*own)) else {
        return Ok(());
    };
    let (column, file) =
        (&log.columns[part.column], part.files.first().cloned().unwrap_or_default());
    let change = format!(
        "it has ids in {:?} that differ only in {}, which `respell` ignores",
        column.shape.name, column.spelling
    );
    Err(Error::Misfit { file, change })
}
