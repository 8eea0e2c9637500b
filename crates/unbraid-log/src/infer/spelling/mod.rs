//! Finds the ids that two files spell differently, such as `0004500103` and `4500103`.
//!
//! A sample of each file shows the *form* of each column. Two columns whose forms differ, and whose ids are
//! otherwise alike, are a candidate. Most logs have none, and cost no more than that sample. For the others,
//! one job counts how many more ids each candidate shares once it is respelled, and a second job makes sure that no
//! two ids of a file have become one. A spelling then applies to its column in all files.

mod evidence;
mod form;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;
use itertools::Itertools;
use unbraid_common::spelling::Spelling;
use unbraid_core::filter::Profile;
use unbraid_formats::text::Kind;

use self::evidence::{
    are_named_alike, count_separately, has_telling_prefixes, is_beyond_chance, is_generic,
    is_sparse,
};
use self::form::Ids;
use super::names::is_named_activity;
use crate::log::{ColumnPart, Sample, Spellings};
use crate::{Error, Log, Result};

/// So many candidates are counted, those with like names first.
const MAX_CANDIDATES: usize = 64;
/// Columns that are named alike must come to share so many ids.
const MIN_SHARED: u64 = 2;

/// Makes a pass over the values of a log.
#[async_trait]
pub trait ValueCounter: Sync {
    /// The distinct values of its selected columns, and their overlaps.
    async fn count(&self, log: &Log) -> Result<Profile>;
}

/// A log whose spellings are settled.
pub struct Respelled {
    /// That log.
    pub log: Log,
    /// What is ignored, and why.
    pub notes: Vec<String>,
    /// What could have been, and is not.
    pub warnings: Vec<String>,
}

/// One column in the files that spell it alike.
struct Part {
    column: usize,
    files: BTreeSet<String>,
    /// Those of the first of them. `None` if they are not like ids.
    ids: Option<Ids>,
}

/// Two parts, each with its ids, and what they differ in.
struct Candidate<'a> {
    sides: [(&'a Part, &'a Ids); 2],
    spelling: Spelling,
    /// Whether their names, or a rule that equates them, say that they are one id.
    is_named: bool,
    /// Whether no prefix leaves doubt about that, as the `RET-` of an `order_id` does.
    has_plain_prefixes: bool,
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

fn name(log: &Log, column: usize) -> &str {
    &log.columns[column].shape.name
}

fn may_be_id(log: &Log, column: usize) -> bool {
    let is_typed_otherwise = matches!(log.columns[column].shape.kind, Kind::Time | Kind::Boolean);
    column != log.source() && !is_typed_otherwise
}

async fn parts(log: &Log, columns: &[usize]) -> Vec<Part> {
    let mut parts = BTreeMap::<usize, Vec<Part>>::new();
    for run in log.runs_of_sources() {
        let own: Vec<_> =
            columns.iter().copied().filter(|&at| run[0].has_own(name(log, at))).collect();
        let sample = Sample::at_ends(&run[0], &own).await;
        for column in own {
            let (ids, known) = (Ids::new(sample.values(column)), parts.entry(column).or_default());
            let form = |ids: &Option<Ids>| ids.as_ref().map(|ids| ids.form.clone());
            let at =
                known.iter().position(|part| form(&part.ids) == form(&ids)).unwrap_or(known.len());
            known.extend((at == known.len()).then(|| Part { column, files: BTreeSet::new(), ids }));
            known[at].files.extend(run.iter().map(|file| file.source_name().to_owned()));
        }
    }
    parts.into_values().flatten().collect()
}

/// Those that counts could prove, and one that they could not although its samples coincide.
fn candidates<'a>(
    log: &Log,
    parts: &'a [Part],
    compared: Option<&[[usize; 2]]>,
) -> (Vec<Candidate<'a>>, Option<Candidate<'a>>) {
    let matters =
        |part: &Part| compared.is_none_or(|pairs| pairs.as_flattened().contains(&part.column));
    let is_activity = |part: &Part| {
        is_named_activity(name(log, part.column)) && !super::is_named_id(name(log, part.column))
    };
    let sides = parts
        .iter()
        .filter(|part| !is_activity(part))
        .filter_map(|part| Some((part, part.ids.as_ref()?)));
    let (mut candidates, mut doubts) = (Vec::new(), Vec::new());
    for (a, b) in sides.tuple_combinations().filter(|(a, b)| matters(a.0) || matters(b.0)) {
        // Two columns of one system are spelled as that system means them.
        let Some(spelling) = a.1.differences(b.1).filter(|_| a.0.files.is_disjoint(&b.0.files))
        else {
            continue;
        };
        let columns = [a.0.column, b.0.column];
        let is_equated = columns[0] != columns[1]
            && compared
                .unwrap_or_default()
                .iter()
                .any(|pair| columns.iter().all(|at| pair.contains(at)));
        let is_named =
            is_equated || are_named_alike([a, b].map(|(part, ids)| (name(log, part.column), ids)));
        let has_plain_prefixes = is_equated
            || a.1.form.prefix.eq_ignore_ascii_case(&b.1.form.prefix)
            || has_telling_prefixes(&spelling, columns.map(|at| name(log, at)));
        let candidate = Candidate { sides: [a, b], spelling, is_named, has_plain_prefixes };
        if is_named || a.1.may_meet(b.1) && is_sparse(a.1.density(0).max(b.1.density(0))) {
            candidates.push(candidate);
        } else if candidate.is_worth_a_warning() {
            doubts.push(candidate);
        }
    }
    candidates.sort_by_key(|candidate| !candidate.is_named);
    candidates.truncate(MAX_CANDIDATES);
    let has_two_names = |doubt: &Candidate<'_>| doubt.sides[0].0.column != doubt.sides[1].0.column;
    (candidates, doubts.into_iter().min_by_key(has_two_names))
}

impl<'a> Candidate<'a> {
    fn columns(&self) -> BTreeSet<usize> {
        self.sides.iter().map(|(part, _)| part.column).collect()
    }

    /// For counters, whose agreement proves nothing. `is_whole` is whether each has nearly all numbers of the other.
    async fn is_one_by_name(&self, log: &Log, is_whole: bool) -> bool {
        let [a, b] = self.sides.map(|(part, _)| part.column);
        // `RET-7` is seldom the order `7`.
        if !self.has_plain_prefixes && (!is_whole || is_generic(name(log, a))) {
            return false;
        }
        let file = |(part, _): (&Part, _)| {
            log.sources().find(|file| part.files.contains(file.source_name()))
        };
        match self.sides.map(file) {
            [Some(first), Some(second)] if a == b => {
                !count_separately([(&first, a), (&second, b)], &self.spelling).await
            }
            _ => true,
        }
    }

    fn is_worth_a_warning(&self) -> bool {
        let [(_, a), (_, b)] = self.sides;
        self.spelling.prefixes.len() < 2 && a.coincide(b)
    }

    /// Each side with an id, its column and a file.
    fn described(&self, log: &Log) -> String {
        let [a, b] = self.sides.map(|(_, ids)| &ids.written);
        let theirs: HashMap<_, _> = b.iter().map(|id| (self.spelling.apply(id), id)).collect();
        let pair = |id: &'a String| {
            Some([id, *theirs.get(&self.spelling.apply(id)).filter(|&&other| other != id)?])
        };
        let examples = a.iter().find_map(pair).unwrap_or([&a[0], &b[0]]);
        let side = |((part, _), example): (&(&Part, &Ids), &String)| {
            let example = format!("{example:.60}");
            format!(
                "{example:?} in {:?} of {}",
                name(log, part.column),
                part.files.first().map_or("", |file| file)
            )
        };
        self.sides.iter().zip(examples).map(side).join(" and ")
    }

    fn doubt(&self, log: &Log) -> String {
        format!(
            "ids such as {} would agree apart from {}, but so would any two counters, so they are kept apart; \
             if they are one id, give a --recipe with [[respell]], as docs/ids.md shows",
            self.described(log),
            self.spelling
        )
    }
}

/// Parts of a log in some spellings, to be counted in one job.
struct Counts {
    log: Log,
    /// The number of each among the selected columns.
    known: BTreeMap<(usize, ColumnPart, Spelling), usize>,
    distinct: Vec<u64>,
    shared: HashMap<(usize, usize), u64>,
}

impl Counts {
    fn new(log: &Log) -> Self {
        let mut log = log.clone();
        log.selected.clear();
        Self { log, known: BTreeMap::new(), distinct: Vec::new(), shared: HashMap::new() }
    }

    /// The numbers of a part as it is written, and in this spelling.
    fn add(&mut self, part: &Part, spelling: &Spelling) -> [usize; 2] {
        [true, false].map(|is_as_written| {
            let own = ColumnPart { files: part.files.clone(), is_as_written };
            *self.known.entry((part.column, own.clone(), spelling.clone())).or_insert_with(|| {
                let column = self.log.add_part(part.column, spelling, own);
                self.log.selected.push(column);
                self.log.selected.len() - 1
            })
        })
    }

    async fn run(&mut self, counter: &dyn ValueCounter) -> Result<()> {
        if !self.known.is_empty() {
            let profile = counter.count(&self.log).await?;
            self.distinct = profile.attributes().iter().map(|counts| counts.distinct).collect();
            for pair in profile.candidates() {
                if let Some((a, b)) = pair.rule.attributes().map(|id| id.index()).collect_tuple() {
                    self.shared.extend([(a, b), (b, a)].map(|both| (both, pair.overlap.shared)));
                }
            }
        }
        Ok(())
    }

    fn shared(&self, a: usize, b: usize) -> u64 {
        self.shared.get(&(a, b)).copied().unwrap_or(0)
    }

    /// Whether two ids of a part become one.
    fn merges(&self, [written, respelled]: [usize; 2]) -> bool {
        self.distinct[respelled] < self.distinct[written]
    }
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

    let (mut agreeing, mut unproven) = (Vec::new(), None);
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
        let gains = gain > 0 && after >= MIN_SHARED;
        let is_whole = 10 * after >= 9 * distinct[0].max(distinct[1]);
        if gains && (is_proven || candidate.is_named) {
            agreeing.push((candidate, is_proven, is_whole, after));
        } else if gains && candidate.is_worth_a_warning() {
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
        !candidate.has_plain_prefixes && !prefixes.into_iter().all_equal()
    };
    let mut accepted = Vec::new();
    for (candidate, is_proven, is_whole, _) in &agreeing {
        accepted.push(
            *is_proven
                || !is_contested(candidate) && candidate.is_one_by_name(log, *is_whole).await,
        );
    }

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
