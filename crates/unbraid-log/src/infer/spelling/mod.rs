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
mod family;
mod fit;
mod form;
mod history;
mod screen;
mod verdict;

use itertools::Itertools;
use unbraid_formats::text::Kind;

use self::candidate::{Part, candidates, parts};
use self::counts::Counts;
pub use self::counts::ValueCounter;
use self::family::families;
use self::fit::Fit;
pub use self::history::{Histories, HistoryReader};
use self::screen::is_any_different;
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

/// Settles how the ids of `log` are compared. If some pairs of columns are known to be `compared`, as in a rule, it
/// looks only for differences between those columns and any others. It fails if those may or may not be
/// one id. Spellings that were given are checked. Of the `options`, those of the time, the activity and spellings apply.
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
            let ruled = compared.unwrap_or_default().as_flattened().iter().copied();
            let ids = |columns: Vec<usize>| {
                Vec::from_iter(
                    columns.into_iter().sorted().dedup().filter(|&at| may_be_id(log, at)),
                )
            };
            let all = ids(log.selected.iter().copied().chain(ruled.clone()).collect());
            // One side of a candidate is compared, and is not alike in all files.
            let screened = if compared.is_some() { ids(ruled.collect()) } else { all.clone() };
            if is_any_different(log, &screened).await? {
                let parts = parts(log, &all).await?;
                let (candidates, doubt) = candidates(log, &parts, compared);
                let verdicts = verdicts(log, counter, options, candidates).await?;
                apply(&mut found, counter, &parts, &verdicts).await?;
                let doubt = doubt.filter(|_| verdicts.is_empty());
                found.warnings.extend(doubt.map(|doubt| doubt.doubt(log, ANY_COUNTERS)));
            }
        }
        Spellings::Open | Spellings::Checked => {}
    }
    found.log.check_ambiguity(compared.unwrap_or_default().as_flattened().iter().copied())?;
    Ok(found)
}

fn may_be_id(log: &Log, column: usize) -> bool {
    let is_typed_otherwise = matches!(log.columns[column].shape.kind, Kind::Time | Kind::Boolean);
    column != log.source() && !is_typed_otherwise
}

/// Gives each family its spelling, unless that would do harm or nothing shows that it is one id.
async fn apply(
    found: &mut Respelled,
    counter: &dyn ValueCounter,
    parts: &[Part],
    verdicts: &[Verdict<'_>],
) -> Result<()> {
    let Respelled { log, notes, warnings } = found;
    let families = families(log, counter, parts, verdicts).await?;
    let apart = verdicts.iter().filter(|verdict| verdict.candidate.is_named || families.is_empty());
    let apart = apart.filter(|verdict| !families.iter().any(|family| family.has_sides_of(verdict)));
    let doubts = apart.filter_map(|verdict| match verdict.fit {
        Fit::Apart(reason) => Some((&verdict.candidate, reason)),
        Fit::Cases | Fit::Unknown => None,
    });
    let doubts = doubts.unique_by(|(candidate, _)| candidate.columns());
    warnings.extend(doubts.map(|(candidate, reason)| candidate.doubt(log, reason)));

    for family in families {
        if let Some(harm) = &family.harm {
            let agreement = family.verdicts[0].agreement(log);
            warnings.push(format!("{agreement}, but are kept apart, since that would {harm}"));
        } else if let Some(agreement) = family.unproven().map(|verdict| verdict.agreement(log)) {
            warnings.push(format!(
                "{agreement}, but their events do not show whether that is chance (see --join-spellings)"
            ));
            family
                .columns
                .iter()
                .for_each(|&at| log.columns[at].ambiguity = Some(agreement.clone()));
        } else {
            family.columns.iter().for_each(|&at| log.columns[at].spelling.add(&family.spelling));
            notes.extend(family.verdicts.iter().map(|verdict| {
                format!(
                    "{}, so they count as the same ids (see --keep-spellings)",
                    verdict.agreement(log)
                )
            }));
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
