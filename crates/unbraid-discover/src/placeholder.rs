//! Values that stand for a missing one.

use unbraid_core::{NULL_MARKERS, is_null_marker, trim_point_zero};

use crate::form::{Spread, share};

/// A value of an id's own form is taken for a case up to this size, however rare that is.
const LARGE_CASE: u32 = 1000;

/// The texts that are looked for in every column, however rare they are there.
pub(crate) fn usual_texts() -> impl Iterator<Item = String> {
    let cases = |text: &'static str| {
        [text.to_owned(), text.to_uppercase(), text[..1].to_uppercase() + &text[1..]]
    };
    NULL_MARKERS.into_iter().flat_map(cases).chain(["NaN", "NaT", "0", "-1"].map(String::from))
}

/// How often the values of a column occur.
pub(crate) struct Frequencies<'a> {
    /// The commonest few, most first, and then those of [`usual_texts`].
    pub(crate) suspects: Vec<(&'a str, u32)>,
    /// Some of the others.
    pub(crate) examples: &'a [&'a str],
    /// The 90th and the 99th percentile of the counts.
    pub(crate) percentiles: [u32; 2],
    pub(crate) distinct: usize,
    /// How many of those [may be words](may_be_word).
    pub(crate) words: usize,
    /// Whether it has the numbers that follow 0.
    pub(crate) counts_from_zero: bool,
    pub(crate) known: Known,
}

/// What is known of a column beside its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    /// Nothing.
    Nothing,
    /// It holds ids. A value that looks like the others is then one, however common.
    Ids,
    /// It holds some of the ids of a longer log, so a single cell may join others.
    SomeIds,
}

impl Frequencies<'_> {
    /// The positions of the placeholders among the suspects. The less a value looks like the rest of
    /// its column, the less it must stand out by its frequency.
    pub(crate) fn placeholders(&self) -> Vec<usize> {
        let have_digits = share(self.examples, has_digit) >= 0.8;
        let is_odd =
            |text: &str| is_null_marker(text) || is_filler(text) || have_digits && is_word(text);
        // Whether the column's ids could come to 0 by counting.
        let spread = Spread::of(self.examples);
        let could_be_zero = match spread {
            _ if self.counts_from_zero => true,
            Some(spread) => spread.reaches_zero(),
            None => share(self.examples, |text| u16::from_str_radix(text, 16).is_ok()) > 0.5,
        };
        // Whether its few words are no names of things, as `noah` is beside `root`. One such as `TBD` among integers is none.
        let may_be_name =
            |text: &str| is_word(text) && !is_null_marker(text) && !denies_an_id(text);
        let names = self.suspects.iter().filter(|(text, _)| may_be_name(text)).count();
        let has_no_names = have_digits
            && 10 * self.words <= self.distinct
            && names <= usize::from(spread.is_some());
        // One cell joins nothing, but it would keep `7.0` from being `7`.
        let has_endings = self.examples.iter().any(|text| trim_point_zero(text) != *text);
        let harmless = u32::from(!has_endings && self.known != Known::SomeIds);
        // A late file may have too few ids to show what those are like.
        let is_glimpse = self.known == Known::SomeIds && (have_digits || self.distinct <= 3);
        let is_placeholder = |&at: &usize| {
            let (text, count) = self.suspects[at];
            let mut others =
                self.suspects.iter().filter(|suspect| suspect.0 != text && !is_odd(suspect.0));
            let rival = others.next().map_or(self.percentiles[1], |suspect| suspect.1);
            // Of a few values, the highest percentile is the placeholder's own count.
            let [most, nearly_all] = self.percentiles.map(|percentile| percentile.min(rival));
            // The count that it must pass, and the values that its column must have: among a few
            // categories, any one may be far the commonest.
            let (least, fewest) = match text {
                _ if is_plain_null(text) => (harmless, 0),
                _ if is_glimpse && is_null_marker(text) && !text.eq_ignore_ascii_case("na") => {
                    (0, 0)
                }
                _ if is_glimpse && !could_be_zero && (text == "-1" || text.parse() == Ok(0)) => {
                    (0, 0)
                }
                // Two letters may be a code, such as a country's.
                _ if is_null_marker(text) && have_digits => {
                    let may_be_code = text.eq_ignore_ascii_case("na") && spread.is_none();
                    (if may_be_code { 2 * most } else { harmless }, 3)
                }
                _ if !could_be_zero && (text == "-1" || text.parse() == Ok(0)) => (1, 3),
                _ if is_filler(text) => (2 * rival.max(2), 10),
                _ if is_null_marker(text) => ((2 * nearly_all).max(rival / 4), 3),
                _ if has_no_names && is_word(text) => (harmless, 10),
                _ if is_odd(text) => ((2 * nearly_all).max(rival / 4), 10),
                _ if self.known != Known::Nothing => return false,
                _ if is_word(text) => (10 * rival, 50),
                _ => ((20 * rival).max(LARGE_CASE), 50),
            };
            count > least && self.distinct > fewest
        };
        (0..self.suspects.len()).filter(is_placeholder).collect()
    }
}

/// A null marker that is no word, name or category, such as `NULL`, `NaN` or `#N/A`.
fn is_plain_null(text: &str) -> bool {
    is_null_marker(text)
        && (text == "NaN"
            || text.starts_with(['#', '\\', '<'])
            || text.to_lowercase().contains("null"))
}

/// Such as `NOQUEUE`, `no order` or `unassigned`.
fn denies_an_id(word: &str) -> bool {
    ["no", "un"].iter().any(|start| word.to_lowercase().starts_with(start))
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

pub(crate) fn is_word(text: &str) -> bool {
    text.chars().count() <= 16 && !has_digit(text)
}

/// A quick test that every word passes.
#[inline]
pub(crate) fn may_be_word(text: &[u8]) -> bool {
    text.len() <= 32 && !text.iter().rev().any(u8::is_ascii_digit)
}

/// Whether a text can be a placeholder among ids that are known to be ids.
#[inline]
pub(crate) fn may_be_odd(text: &[u8]) -> bool {
    let has_other_digit = text.iter().rev().any(|byte| matches!(byte, b'1'..=b'8'));
    text == b"-1"
        || !has_other_digit && (may_be_word(text) || str::from_utf8(text).is_ok_and(is_filler))
}

/// All zeros, all nines or -1: what a program writes where it must write a number.
fn is_filler(text: &str) -> bool {
    let only =
        |digit| text.contains(digit) && !text.contains(|c: char| c.is_alphanumeric() && c != digit);
    only('0') || only('9') && text.len() >= 3 || text == "-1"
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nine in ten values occur at most 10 times, and the commonest 30 times.
    fn judged(examples: &[&str], text: &str, count: u32) -> bool {
        let mut suspects = vec![(text, count), (examples[0], 30), (examples[1], 25)];
        suspects.sort_by_key(|suspect| std::cmp::Reverse(suspect.1));
        let column = Frequencies {
            suspects,
            examples,
            percentiles: [10, 20],
            distinct: 900,
            words: 1,
            counts_from_zero: false,
            known: Known::Nothing,
        };
        column.placeholders().iter().map(|&at| column.suspects[at].0).eq([text])
    }

    #[test]
    fn a_word_that_starts_like_a_denial_is_a_name_beside_other_names() {
        let column = Frequencies {
            suspects: vec![("u17", 30), ("root", 9), ("noah", 5)],
            examples: &["u17", "u18"],
            percentiles: [10, 20],
            distinct: 900,
            words: 2,
            counts_from_zero: false,
            known: Known::Ids,
        };
        assert_eq!(column.placeholders(), [0; 0]);
    }

    #[test]
    fn the_odder_a_value_the_less_it_must_stand_out() {
        let (coded, lettered) = (["case-17", "case-18"], ["MA", "NB"]);
        for (examples, text, most_as_a_case) in [
            (coded, "NULL", 1),
            (coded, "0", 1),
            (["4000", "5000"], "0", 1),
            (["90", "800"], "0", 60),
            (coded, "NA", 20),
            (coded, "NOQUEUE", 1),
            (coded, "no order", 1),
            (coded, "Unassigned", 1),
            (["4000", "5000"], "TBD", 1),
            (["4000", "5000"], "0000", 1),
            (coded, "root", 40),
            (coded, "00000000-0000", 60),
            (coded, "case-0", 1000),
            (lettered, "#N/A", 1),
            (lettered, "NaN", 1),
            (lettered, "NA", 40),
            (lettered, "XY", 300),
        ] {
            assert!(!judged(&examples, text, most_as_a_case), "{text}");
            assert!(judged(&examples, text, most_as_a_case + 1), "{text}");
        }
    }
}
