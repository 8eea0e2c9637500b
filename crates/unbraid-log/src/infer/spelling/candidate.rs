//! The pairs of columns whose samples may be one id in two spellings.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::TryStreamExt;
use itertools::Itertools;
use unbraid_common::spelling::Spelling;

use super::evidence::{are_named_alike, has_telling_prefixes, is_sparse};
use super::form::Ids;
use crate::infer::names::{is_named_activity, is_named_id};
use crate::log::Sample;
use crate::{Log, Result};

/// So many candidates are counted, those with like names first.
const MAX_CANDIDATES: usize = 64;

/// One column in the files that spell it alike.
pub(super) struct Part {
    pub(super) column: usize,
    pub(super) files: BTreeSet<String>,
    /// Those of the first of them. `None` if they are not like ids.
    pub(super) ids: Option<Ids>,
}

impl Part {
    pub(super) fn file(&self) -> &str {
        self.files.first().map_or("", |file| file)
    }
}

/// Two parts, each with its ids, and what they differ in.
pub(super) struct Candidate<'a> {
    pub(super) sides: [(&'a Part, &'a Ids); 2],
    pub(super) spelling: Spelling,
    /// Whether a rule equates two columns, which leaves no doubt.
    pub(super) is_equated: bool,
    /// Whether their names, or a rule that equates them, say that they are one id.
    pub(super) is_named: bool,
    /// Whether no prefix leaves doubt about that, as the `RET-` of an `order_id` does.
    pub(super) has_plain_prefixes: bool,
}

pub(super) fn name(log: &Log, column: usize) -> &str {
    &log.columns[column].shape.name
}

pub(super) async fn parts(log: &Log, columns: &[usize]) -> Result<Vec<Part>> {
    let files = log.source_count();
    let mut sampled = log.for_each_source(|file| {
        let own = columns.iter().copied().filter(|&at| file.has_own(name(log, at)));
        let own = Vec::from_iter(own);
        async move {
            let sample = Sample::at_ends(&file, &own, files).await;
            let ids = own.iter().map(|&column| (column, Ids::new(sample.values(column))));
            (file.source_name().to_owned(), Vec::from_iter(ids))
        }
    });
    let mut parts = BTreeMap::<usize, Vec<Part>>::new();
    while let Some((file, columns)) = sampled.try_next().await? {
        for (column, ids) in columns {
            let (known, form) =
                (parts.entry(column).or_default(), ids.as_ref().map(|ids| &ids.form));
            match known.iter_mut().find(|part| part.ids.as_ref().map(|ids| &ids.form) == form) {
                Some(part) => {
                    part.files.insert(file.clone());
                    part.ids.iter_mut().zip(ids).for_each(|(known, ids)| known.cover(ids));
                }
                None => known.push(Part { column, files: [file.clone()].into(), ids }),
            }
        }
    }
    Ok(parts.into_values().flatten().collect())
}

/// Those that counts could prove, and one that they could not although its samples coincide.
pub(super) fn candidates<'a>(
    log: &Log,
    parts: &'a [Part],
    compared: Option<&[[usize; 2]]>,
) -> (Vec<Candidate<'a>>, Option<Candidate<'a>>) {
    let matters =
        |part: &Part| compared.is_none_or(|pairs| pairs.as_flattened().contains(&part.column));
    let is_activity = |(part, ids): &(&Part, &Ids)| {
        let (name, is_ruled) = (name(log, part.column), compared.is_some() && matters(part));
        is_named_activity(name) && !is_named_id(name) && !is_ruled && ids.may_be_activities()
    };
    let sides = parts.iter().filter_map(|part| Some((part, part.ids.as_ref()?)));
    let sides = sides.filter(|side| !is_activity(side));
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
        let has_plain_prefixes = a.1.form.prefix.eq_ignore_ascii_case(&b.1.form.prefix)
            || has_telling_prefixes(&spelling, columns.map(|at| name(log, at)));
        let candidate =
            Candidate { sides: [a, b], spelling, is_equated, is_named, has_plain_prefixes };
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
    pub(super) fn columns(&self) -> BTreeSet<usize> {
        self.sides.iter().map(|(part, _)| part.column).collect()
    }

    pub(super) fn is_worth_a_warning(&self) -> bool {
        let [(_, a), (_, b)] = self.sides;
        self.spelling.prefixes.len() < 2 && a.coincide(b)
    }

    /// Each side with an id, its column and a file.
    pub(super) fn described(&self, log: &Log) -> String {
        let [a, b] = self.sides.map(|(_, ids)| &ids.written);
        let theirs: HashMap<_, _> = b.iter().map(|id| (self.spelling.apply(id), id)).collect();
        let pair = |id: &'a String| {
            Some([id, *theirs.get(&self.spelling.apply(id)).filter(|&&other| other != id)?])
        };
        let examples = a.iter().find_map(pair).unwrap_or([&a[0], &b[0]]);
        let side = |((part, _), example): (&(&Part, &Ids), &String)| {
            let example = format!("{example:.60}");
            format!("{example:?} in {:?} of {}", name(log, part.column), part.file())
        };
        self.sides.iter().zip(examples).map(side).join(" and ")
    }

    pub(super) fn doubt(&self, log: &Log, reason: &str) -> String {
        format!(
            "ids such as {} would agree apart from {}, but {reason}, so they are kept apart; \
             if they are one id, give {}",
            self.described(log),
            self.spelling,
            if self.is_named {
                "--join-spellings"
            } else {
                "a --recipe with [[respell]], as docs/ids.md shows"
            }
        )
    }
}
