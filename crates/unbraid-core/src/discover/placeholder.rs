//! Values that stand for a missing one.

use super::form::share;

/// What programs and people commonly write for a missing value, in lower case.
const NULL_MARKERS: [&str; 19] = [
    "null",
    "\\n",
    "-",
    "--",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "none",
    "nil",
    "?",
    "(null)",
    "<null>",
    "undefined",
    "unknown",
    "missing",
    "empty",
];

/// A value of an id's own form is taken for a case up to this size, however rare that is.
const LARGE_CASE: u32 = 1000;

/// Whether a text is commonly written for a missing value.
pub fn is_null_marker(text: &str) -> bool {
    NULL_MARKERS.iter().any(|it| it.eq_ignore_ascii_case(text))
}

/// How often the values of a column occur.
pub(super) struct Frequencies<'a> {
    /// The commonest few, most first.
    pub(super) commonest: Vec<(&'a str, u32)>,
    /// Some of the others.
    pub(super) examples: &'a [&'a str],
    /// The median, 90th and 99th percentile of the counts.
    pub(super) percentiles: [u32; 3],
    pub(super) distinct: usize,
}

impl Frequencies<'_> {
    /// The positions of the placeholders among the commonest values. The less a value looks like the
    /// rest of its column, the less it must stand out by its frequency.
    pub(super) fn placeholders(&self) -> Vec<usize> {
        let have_digits = share(self.examples, has_digit) >= 0.8;
        let is_odd =
            |text: &str| is_null_marker(text) || is_filler(text) || have_digits && is_word(text);
        let [median, most, nearly_all] = self.percentiles;
        let is_placeholder = |&at: &usize| {
            let (text, count) = self.commonest[at];
            let others = self.commonest.iter().filter(|it| it.0 != text && !is_odd(it.0));
            let rival = others.map(|it| it.1).next().unwrap_or(nearly_all);
            // Of a few values, the highest percentile is the placeholder's own count.
            let [most, nearly_all] = [most, nearly_all].map(|it| it.min(rival));
            let least = match text {
                _ if is_null_marker(text) && have_digits => (2 * median).max(most),
                _ if is_filler(text) => 3 * rival,
                _ if is_odd(text) => (2 * nearly_all).max(rival / 4),
                _ if is_word(text) => 10 * rival,
                _ => (20 * rival).max(LARGE_CASE),
            };
            count > least.max(2) && self.distinct > if is_odd(text) { 3 } else { 20 }
        };
        (0..self.commonest.len()).filter(is_placeholder).collect()
    }
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

pub(super) fn is_word(text: &str) -> bool {
    text.chars().count() <= 16 && !has_digit(text)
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

    /// Most values occur 5 times, and one in a hundred 20 times.
    fn judged(examples: &[&str], text: &str, count: u32) -> bool {
        let mut commonest = vec![(text, count), (examples[0], 30), (examples[1], 25)];
        commonest.sort_by_key(|it| std::cmp::Reverse(it.1));
        let column = Frequencies { commonest, examples, percentiles: [5, 10, 20], distinct: 900 };
        column.placeholders().iter().map(|&at| column.commonest[at].0).eq([text])
    }

    #[test]
    fn the_odder_a_value_the_less_it_must_stand_out() {
        let (numbered, lettered) = (["c-17", "c-18"], ["MA", "NB"]);
        for (examples, text, most_as_a_case) in [
            (numbered, "NULL", 10),
            (numbered, "root", 40),
            (numbered, "0", 90),
            (numbered, "00000000-0000", 90),
            (numbered, "c-0", 1000),
            (lettered, "NA", 40),
            (lettered, "XY", 300),
        ] {
            assert!(!judged(&examples, text, most_as_a_case), "{text}");
            assert!(judged(&examples, text, most_as_a_case + 1), "{text}");
        }
    }
}
