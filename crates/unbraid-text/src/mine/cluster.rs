//! Templates from masks.
//!
//! Entries with the same *mask*, which is their words without their values, have one template. What is left to find
//! are the words that are values too, such as the names of users. Masks that differ in one place only are merged
//! there if there are enough of them, unless that place says what happened. Merging too much is the worse fault: it
//! makes one activity of `started` and `failed`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::entry::Entry;
use crate::header::Role;
use crate::token::{HOLE, Kind, Token};

/// So many different words in one place are values whatever stands around them,
const MANY_WORDS: usize = 10;
/// and so few are if they follow a word, in a message that has [`CONTEXT`] others.
const FEW_WORDS: usize = 3;
const CONTEXT: usize = 3;
/// A process has no more steps than this that differ in one word.
const MOST_STEPS: usize = 30;
/// So many values of an entry are tried as its id.
const IDS: usize = 8;
/// A merge may make way for another, so many times over.
const ROUNDS: usize = 4;
/// For texts that are compared for each entry. `""` points at no memory, where `memcmp` is many times slower.
const EMPTY: &str = HOLE.split_at(0).0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Symbol<'a> {
    /// Empty for a hole.
    text: &'a str,
    is_mark: bool,
    is_spaced: bool,
}

impl Symbol<'_> {
    fn is_word(self) -> bool {
        !self.is_mark && !self.text.is_empty()
    }
}

#[derive(Debug, Default)]
struct Cluster<'a> {
    is_route: bool,
    /// The number and the first values of each entry.
    ids: Vec<(usize, [&'a str; IDS])>,
    /// For each token, its text in all entries, or else empty.
    constants: Vec<&'a str>,
}

impl<'a> Cluster<'a> {
    fn add(
        &mut self,
        ids: impl IntoIterator<Item = (usize, [&'a str; IDS])>,
        texts: impl Iterator<Item = &'a str>,
    ) {
        if self.ids.is_empty() {
            self.constants.extend(texts);
        } else {
            self.constants
                .iter_mut()
                .zip(texts)
                .filter(|(own, text)| *own != text)
                .for_each(|(own, _)| *own = EMPTY);
        }
        self.ids.extend(ids);
    }
}

type Mask<'a> = Vec<Symbol<'a>>;

#[derive(Debug, Default)]
pub(super) struct Clusters<'a> {
    all: HashMap<Mask<'a>, Cluster<'a>>,
    mask: Mask<'a>,
    /// For the letters of each value that may be a name, as `ssh2` is, its one spelling or else none.
    spellings: HashMap<&'a str, &'a str>,
    /// The words that have turned out to be values.
    values: HashSet<&'a str>,
}

/// The letters in front, if a value is like a name with a digit in it.
fn stem<'a>(token: &Token<'a>) -> Option<&'a str> {
    let (stem, digits) = (
        token.text.split(|c: char| c.is_ascii_digit()).next()?,
        token.text.bytes().filter(u8::is_ascii_digit).count(),
    );
    let is_name = stem.starts_with(char::is_alphabetic)
        && (1..=2).contains(&digits)
        && !stem.ends_with(['-', '_', '.']);
    (token.kind == Kind::Value && token.key.is_empty() && is_name).then_some(stem)
}

impl<'a> Clusters<'a> {
    pub(super) fn add(&mut self, number: usize, entry: &mut Entry<'a>) {
        let (mut ids, mut count) = ([""; IDS], 1);
        ids[0] = entry.header.get(Role::Pid);
        entry.values(
            |_| false,
            |value| {
                ids.get_mut(count).into_iter().for_each(|id| *id = value.text);
                count += 1;
            },
        );
        self.mask.clear();
        for token in &entry.tokens {
            let text = if token.is_variable() { EMPTY } else { token.text };
            self.mask.push(Symbol {
                text,
                is_mark: token.kind == Kind::Mark,
                is_spaced: token.is_spaced,
            });
            if let Some(stem) = stem(token) {
                let spelling = self.spellings.entry(stem).or_insert(token.text);
                *spelling = if *spelling == token.text { token.text } else { "" };
            }
        }
        if !self.all.contains_key(&self.mask) {
            self.all.insert(
                self.mask.clone(),
                Cluster { is_route: entry.is_route, ..Cluster::default() },
            );
        }
        let texts =
            entry.tokens.iter().map(|token| if stem(token).is_some() { token.text } else { EMPTY });
        if let Some(cluster) = self.all.get_mut(&self.mask) {
            cluster.add([(number, ids)], texts);
        }
    }

    /// The commonest first. If the sample `is_whole`, a value that never changes in it is taken for a word.
    pub(super) fn templates(mut self, is_whole: bool) -> Vec<String> {
        let mut all = Vec::from_iter(self.all.drain());
        for _ in 0..ROUNDS {
            all.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            let before = (all.len(), self.values.len());
            all = self.merged(all);
            if before == (all.len(), self.values.len()) {
                break;
            }
        }
        let names = HashSet::from_iter(
            self.spellings.into_values().filter(|name| is_whole && !name.is_empty()),
        );
        let text = |(mask, cluster): (Mask<'a>, Cluster<'a>)| {
            let part = |(symbol, constant): (&Symbol<'a>, &&'a str)| {
                let hole = if names.contains(constant) { *constant } else { HOLE };
                [
                    if symbol.is_spaced { " " } else { "" },
                    if symbol.text.is_empty() { hole } else { symbol.text },
                ]
                .concat()
            };
            (
                Reverse(cluster.ids.len()),
                String::from_iter(mask.iter().zip(&cluster.constants).map(part)),
            )
        };
        let texts = all.into_iter().filter(|(mask, _)| !mask.is_empty()).map(text);
        texts.sorted_unstable().map(|(_, text)| text).unique().collect()
    }

    /// Each mask is merged in one place at most, the one with the most words.
    fn merged(&mut self, all: Vec<(Mask<'a>, Cluster<'a>)>) -> Vec<(Mask<'a>, Cluster<'a>)> {
        let hash =
            |(at, symbol): (usize, &Symbol<'_>)| FixedState::default().hash_one((at, symbol));
        let mut places = Vec::new();
        for (number, (mask, _)) in all.iter().enumerate() {
            let whole = mask.iter().enumerate().map(hash).fold(0, u64::wrapping_add);
            let open = mask.iter().enumerate().filter(|(_, symbol)| !symbol.is_mark);
            places.extend(open.map(|(at, symbol)| {
                ((whole.wrapping_sub(hash((at, symbol))), at, symbol.is_spaced), number)
            }));
        }
        places.sort_unstable();
        let sets = places.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > 1);
        let mut holes = vec![None; all.len()];
        for set in sets.sorted_by_key(|set| (Reverse(set.len()), set[0].1, set[0].0.1)) {
            let (at, free) = (
                set[0].0.1,
                Vec::from_iter(
                    set.iter().map(|place| place.1).filter(|&number| holes[number].is_none()),
                ),
            );
            let variants = Vec::from_iter(free.iter().map(|&number| &all[number]));
            if variants.len() > 1 && self.are_one(&variants, at) {
                self.values.extend(variants.iter().map(|(mask, _)| mask[at].text));
                free.into_iter().for_each(|number| holes[number] = Some(at));
            }
        }
        let mut merged = BTreeMap::<_, Cluster<'_>>::new();
        for ((mut mask, mut cluster), hole) in all.into_iter().zip(holes) {
            if let Some(at) = hole {
                (mask[at].text, cluster.constants[at]) = ("", "");
            }
            let own = merged.entry(mask).or_default();
            own.is_route = cluster.is_route;
            own.add(cluster.ids, cluster.constants.into_iter());
        }
        merged.into_iter().collect()
    }

    /// Whether masks that differ only `at` one token have one template.
    fn are_one(&self, variants: &[&(Mask<'a>, Cluster<'a>)], at: usize) -> bool {
        let (mask, Cluster { is_route, .. }) = variants[0];
        let words = Vec::from_iter(
            variants.iter().map(|(mask, _)| mask[at].text).filter(|text| !text.is_empty()),
        );
        let context = mask
            .iter()
            .enumerate()
            .filter(|(other, symbol)| *other != at && symbol.is_word())
            .count();
        // As in `job 7 failed`.
        let is_predicate = mask[..at]
            .iter()
            .rfind(|symbol| !symbol.is_mark)
            .is_none_or(|symbol| !symbol.is_word());
        let are_verbs =
            2 * words.iter().filter(|word| word.ends_with("ed") || word.ends_with("ing")).count()
                >= words.len();
        let is_fit = !is_predicate && !are_verbs && !is_route;
        let are_values = match words.len() {
            _ if context == 0 => false,
            MANY_WORDS.. if !are_verbs => true,
            // Others have a value there.
            count if count < variants.len() => is_fit && context > 1,
            FEW_WORDS.. => is_fit && context >= CONTEXT,
            _ => is_fit && words.iter().all(|word| self.values.contains(word)),
        };
        are_values && !(variants.len() <= MOST_STEPS && are_steps(variants))
    }
}

/// Whether ids go through several of the variants in a usual order, and seldom through one twice.
fn are_steps(variants: &[&(Mask<'_>, Cluster<'_>)]) -> bool {
    let entries: usize = variants.iter().map(|(_, cluster)| cluster.ids.len()).sum();
    (0..IDS).any(|position| {
        let all = variants.iter().enumerate().flat_map(|(variant, (_, cluster))| {
            cluster.ids.iter().map(move |(number, ids)| (ids[position], number, variant))
        });
        let all = Vec::from_iter(all.filter(|(id, ..)| !id.is_empty()).sorted_unstable());
        // A value that many entries have is no id.
        let cases = all.chunk_by(|a, b| a.0 == b.0).filter(|case| case.len() <= 2 * variants.len());
        let steps =
            cases.flat_map(|case| case.windows(2)).map(|step| (step[0].2, step[1].2)).counts();
        // What a step has more than its reverse, and more than once.
        let excess = |(&(from, to), count): (_, &usize)| {
            count.saturating_sub(steps.get(&(to, from)).unwrap_or(&0) + 1)
        };
        let usual: usize = steps.iter().map(excess).sum();
        2 * usual >= steps.values().sum() && 5 * usual >= entries
    })
}
