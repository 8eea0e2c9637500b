//! How a sample of ids is spelled, and what is left of them without that.

use std::collections::BTreeSet;

use itertools::Itertools;
use unbraid_common::spelling::{Difference, Spelling, base64_as_hex};
use unbraid_core::{is_null_marker, trim_point_zero};
use unbraid_formats::time::{FormatGuess, TimeFormat};

/// Fewer words than this are categories, such as statuses, and not the names of things.
const MIN_WORDS: usize = 20;
/// So many values are taken from each end of a sample. Neighbours show the steps of a counter.
const AT_EACH_END: usize = 256;
/// Texts of this length that are no numbers do not meet by chance.
const RANDOM_LENGTH: usize = 6;

/// Two files with the same form need no respelling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Form {
    /// Those that it has, apart from case and zeros, with the punctuation of each.
    marks: BTreeSet<(Difference, Option<char>)>,
    pub(super) prefix: String,
    /// Whether any id has capitals after that, and whether any has small letters.
    letters: (bool, bool),
    /// The length up to which ids are filled with zeros.
    width: Option<usize>,
}

/// The distinct ids in a sample of one column.
#[derive(Debug)]
pub(super) struct Ids {
    pub(super) form: Form,
    pub(super) written: Vec<String>,
    /// With every difference removed.
    bare: BTreeSet<String>,
    lengths: BTreeSet<usize>,
    /// The numbers that they count by, ascending. None if they are not numbers.
    numbers: Vec<u128>,
    /// The least and the greatest of those, in any file of this form.
    range: Option<(u128, u128)>,
}

impl Ids {
    /// `None` if the values are not like ids.
    pub(super) fn new(mut values: Vec<&str>) -> Option<Self> {
        // Ids with zeros or an apostrophe in front sort first, however rare they are.
        let least = values.iter().copied().filter(|id| !is_null_marker(id)).min();
        if values.len() > 2 * AT_EACH_END {
            values.splice(AT_EACH_END..values.len() - AT_EACH_END, least);
        }
        let has_digit = |id: &str| id.contains(|c: char| c.is_ascii_digit());
        let values = values.into_iter().filter(|id| !is_null_marker(id)).map(trim_point_zero);
        let mut written: Vec<_> = values.sorted_unstable().dedup().collect();
        let are_words = 10 * written.iter().filter(|id| has_digit(id)).count() < 5 * written.len();
        // A rare word among ids with digits stands for none.
        if 10 * written.iter().filter(|id| !has_digit(id)).count() < written.len() {
            written.retain(|id| has_digit(id));
        }
        let time = FormatGuess::new(&written[..written.len().min(16)]);
        let are_times = time.is_some_and(|guess| {
            guess.share > 0.9
                && !matches!(guess.formats[0], TimeFormat::Epoch(_))
                && written[0].parse::<u64>().is_err()
        });
        let is_prose = |id: &&str| {
            id.split_whitespace().nth(1).is_some()
                && id.contains(char::is_alphabetic)
                && id.len() > 24
        };
        if written.len() < if are_words { MIN_WORDS } else { 2 }
            || are_times
            || written.iter().any(is_prose)
        {
            return None;
        }

        let written: Vec<_> = written.into_iter().map(String::from).collect();
        let (mut form, mut ids) = (Form::default(), written.clone());
        form.take(Difference::Apostrophe, &mut ids);
        form.prefix = prefix(&ids);
        for id in ids.iter_mut().filter(|id| id.starts_with(&form.prefix)) {
            id.drain(..form.prefix.len());
        }
        if most(&ids, |id| base64_as_hex(id).is_some()) {
            form.take(Difference::Base64, &mut ids);
        }
        form.take(Difference::Thousands, &mut ids);
        form.take(Difference::Hyphens, &mut ids);
        let has = |letter: fn(char) -> bool| ids.iter().any(|id| id.contains(letter));
        form.letters = (has(char::is_uppercase), has(char::is_lowercase));
        form.width =
            ids.iter().filter(|id| Difference::Zeros.remove(id).is_some()).map(String::len).max();

        let bare = |id: String| {
            [Difference::Case, Difference::Zeros]
                .into_iter()
                .fold(id, |id, difference| difference.remove(&id).unwrap_or(id))
        };
        let bare: BTreeSet<_> = ids.into_iter().map(bare).collect();
        let numbers = numbers(&bare);
        Some(Self {
            form,
            written,
            lengths: bare.iter().map(String::len).collect(),
            range: numbers.first().copied().zip(numbers.last().copied()),
            numbers,
            bare,
        })
    }

    /// Whether they may as well be activities: a few codes, or mostly words.
    pub(super) fn may_be_activities(&self) -> bool {
        let coded = self.written.iter().filter(|id| id.contains(|c: char| c.is_ascii_digit()));
        self.written.len() < MIN_WORDS || 2 * coded.count() < self.written.len()
    }

    /// Widens its lengths and its range to those of a further file.
    pub(super) fn cover(&mut self, other: Self) {
        self.lengths.extend(other.lengths);
        self.range = self.range.zip(other.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
    }

    /// What must be ignored for these and `other` to be spelled alike. `None` if they are so already, or
    /// cannot be the same ids.
    pub(super) fn differences(&self, other: &Self) -> Option<Spelling> {
        let (a, b) = (&self.form, &other.form);
        let longest = |ids: &Self| ids.lengths.last().copied().unwrap_or(0);
        // One sample of a counter may have reached more digits than the other.
        let are_alike = !self.lengths.is_disjoint(&other.lengths)
            || !self.numbers.is_empty()
                && !other.numbers.is_empty()
                && longest(self).abs_diff(longest(other)) <= 1;
        if a == b || !are_alike {
            return None;
        }
        let mut spelling = Spelling::default();
        spelling.ignore.extend(a.marks.symmetric_difference(&b.marks).map(|(mark, _)| mark));
        let has_letters = |form: &Form| form.letters != (false, false);
        let prefixes = [&a.prefix, &b.prefix];
        let differ_in_case = a.prefix != b.prefix && a.prefix.eq_ignore_ascii_case(&b.prefix);
        if differ_in_case || a.letters != b.letters && has_letters(a) && has_letters(b) {
            spelling.ignore.insert(Difference::Case);
        }
        spelling.ignore.extend((a.width != b.width).then_some(Difference::Zeros));
        if !a.prefix.eq_ignore_ascii_case(&b.prefix) {
            // `SO-2024-17` is `2024-17`, with a prefix of `SO-`.
            let [short, long] =
                if a.prefix.len() < b.prefix.len() { prefixes } else { [&b.prefix, &a.prefix] };
            let extra = long.strip_suffix(&**short).filter(|_| {
                spelling.ignore.is_empty() && short.contains(|c: char| c.is_ascii_digit())
            });
            let own =
                prefixes.map(|prefix| &**prefix).into_iter().filter(|prefix| !prefix.is_empty());
            spelling.prefixes.extend(
                extra
                    .map_or_else(|| own.collect(), |extra| vec![extra])
                    .into_iter()
                    .map(String::from),
            );
        } else if !a.prefix.is_empty()
            && spelling
                .ignore
                .iter()
                .any(|difference| ![Difference::Apostrophe, Difference::Case].contains(difference))
        {
            // The other differences show only at the start of an id.
            spelling.prefixes.insert(a.prefix.clone());
        }
        (!spelling.is_exact()).then_some(spelling)
    }

    /// The chance that an unrelated id of the same kind is among these, where the column has so many.
    pub(super) fn density(&self, distinct: u64) -> f64 {
        let (Some(first), Some(last)) = (self.numbers.first(), self.numbers.last()) else {
            return if self.lengths.first() >= Some(&RANDOM_LENGTH) { 0.0 } else { 1.0 };
        };
        // A series has a small usual step, once any last digits are dropped that follow from the others. So it is
        // with check digits, and with the days in ids that are dates.
        let shortened = [1, 10, 100].into_iter().map_while(|unit| {
            let steps =
                self.numbers.iter().tuple_windows().map(|(a, b)| b / unit - a / unit).counts();
            let small = steps.iter().filter(|(step, _)| **step < 100).map(|(_, count)| *count);
            (!steps.contains_key(&0)).then(|| small.max().unwrap_or(1))
        });
        let regular = shortened.max().map_or(1.0, |usual| {
            (usual - 1) as f64 / self.numbers.len().saturating_sub(2).max(1) as f64
        });
        // A sample may be too thin to show the steps.
        let step =
            self.numbers.iter().map(|number| number - first).fold(0, num_integer::gcd) as f64;
        regular.max(step * distinct.saturating_sub(1) as f64 / (last - first) as f64).min(1.0)
    }

    /// Whether the columns may have any number in common. A sample may not reach the end of its column.
    pub(super) fn may_meet(&self, other: &Self) -> bool {
        let reach = |ids: &Self| {
            let (first, last) = ids.range?;
            let beyond = (last - first).saturating_mul(8);
            Some((first.saturating_sub(beyond), last.saturating_add(beyond)))
        };
        reach(self).zip(reach(other)).is_none_or(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
    }

    /// Whether the two samples have nearly the same ids, apart from their spelling.
    pub(super) fn coincide(&self, other: &Self) -> bool {
        10 * self.bare.intersection(&other.bare).count()
            >= 9 * self.bare.len().max(other.bare.len())
    }
}

impl Form {
    /// Removes a difference from the ids that have it, and notes it if any has.
    fn take(&mut self, difference: Difference, ids: &mut [String]) {
        for id in ids {
            if let Some(rest) = difference.remove(id) {
                let punctuation = id.chars().filter(|&c| !c.is_alphanumeric() && !rest.contains(c));
                self.marks.extend(punctuation.map(Some).chain([None]).map(|c| (difference, c)));
                *id = rest;
            }
        }
    }
}

fn most(ids: &[String], wanted: impl Fn(&str) -> bool) -> bool {
    10 * ids.iter().filter(|id| wanted(id)).count() >= 9 * ids.len()
}

/// What nearly all of the sorted ids start with, up to a punctuation mark or to the number that ends them. That
/// may be hexadecimal, after `0x` or `\x`.
fn prefix(ids: &[String]) -> String {
    let is_binary = |id: &str| {
        let is_hex = id.len() >= 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hex
            || Difference::Hyphens.remove(id).is_some()
            || Difference::Thousands.remove(id).is_some()
    };
    if most(ids, is_binary) {
        return String::new();
    }
    let (first, last) = (&ids[ids.len() / 20], &ids[ids.len() - 1 - ids.len() / 20]);
    let shared: String =
        first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    let mark = shared.trim_end_matches(|c: char| c.is_ascii_hexdigit());
    if mark.ends_with(['x', 'X']) && most(ids, |id| id.strip_prefix(mark).is_some_and(is_binary)) {
        return mark.to_owned();
    }
    let name = shared.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_number =
        |rest: &str| rest.parse::<u128>().is_ok() || Difference::Thousands.remove(rest).is_some();
    if most(ids, |id| id.strip_prefix(name).is_some_and(is_number))
        && name.contains(|c: char| !c.is_ascii_digit() && !",.".contains(c))
    {
        return name.to_owned();
    }
    let name = shared.trim_end_matches(char::is_alphanumeric);
    if name.contains(char::is_alphabetic) && name.len() < first.len() {
        name.to_owned()
    } else {
        String::new()
    }
}

/// Those of ids that differ only in their digits, or else are all hexadecimal.
fn numbers(ids: &BTreeSet<String>) -> Vec<u128> {
    let is_digit = |c: char| c.is_ascii_digit();
    let frames = ids.iter().map(|id| id.replace(is_digit, "")).counts();
    let numbers: Vec<_> = match frames.values().max().is_some_and(|most| 2 * most > ids.len()) {
        true => ids.iter().filter_map(|id| id.replace(|c| !is_digit(c), "").parse().ok()).collect(),
        false => ids.iter().filter_map(|id| u128::from_str_radix(id, 16).ok()).collect(),
    };
    // Several counters, each with its own letters, count as one.
    let counters = || {
        ids.iter()
            .filter_map(|id| id.trim_start_matches(|c| !is_digit(c)).parse().ok())
            .collect::<Vec<u128>>()
    };
    let numbers = if 2 * numbers.len() > ids.len() { numbers } else { counters() };
    if 2 * numbers.len() > ids.len() {
        numbers.into_iter().sorted_unstable().dedup().collect()
    } else {
        Vec::new()
    }
}
