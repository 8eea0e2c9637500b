//! The ways in which two systems spell one id, and the one form in which such ids are compared.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::{Deserialize, Serialize};

/// The sizes of binary ids: a span, an ObjectId, a UUID or a trace, and two hashes.
const ID_BYTES: [usize; 5] = [8, 12, 16, 20, 32];

/// Something that two spellings of an id may differ in. They are taken out in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Difference {
    /// `'007` or `="007"` for `007`, which keeps a spreadsheet from reading a number.
    Apostrophe,
    /// `HTfpUuJkJqg=` for `1d37e952e26426a8`.
    Base64,
    /// `4,500,103` for `4500103`.
    Thousands,
    /// The hyphens of a UUID, and any braces around it.
    Hyphens,
    /// `AB` for `ab`.
    Case,
    /// `007` for `7`, and `SO-007` for `SO-7`.
    Zeros,
}

impl Difference {
    const ALL: [Self; 6] =
        [Self::Apostrophe, Self::Base64, Self::Thousands, Self::Hyphens, Self::Case, Self::Zeros];

    /// `id` without it, or `None` if it has none.
    pub fn remove(self, id: &str) -> Option<String> {
        match self {
            Self::Apostrophe => {
                let formula = || id.strip_prefix("=\"")?.strip_suffix('"');
                id.strip_prefix('\'')
                    .or_else(formula)
                    .filter(|rest| !rest.is_empty())
                    .map(String::from)
            }
            Self::Base64 => base64_as_hex(id),
            Self::Thousands => without_thousands(id),
            Self::Hyphens => {
                let bare =
                    id.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(id);
                let is_uuid =
                    bare.len() == 36 && bare.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
                is_uuid.then(|| bare.replace('-', ""))
            }
            Self::Case => id.contains(char::is_uppercase).then(|| id.to_lowercase()),
            Self::Zeros => {
                let rest = without_zeros(id);
                let (name, number) =
                    rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
                let number = if is_digits(number) { without_zeros(number) } else { number };
                (name.len() + number.len() < id.len()).then(|| [name, number].concat())
            }
        }
    }

    /// Its name in a recipe, and in a sentence.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Apostrophe => ("apostrophe", "a guarding apostrophe"),
            Self::Base64 => ("base64", "base64 in place of hexadecimal"),
            Self::Thousands => ("thousands", "thousands separators"),
            Self::Hyphens => ("hyphens", "hyphens"),
            Self::Case => ("case", "letter case"),
            Self::Zeros => ("zeros", "leading zeros"),
        }
    }
}

/// What is ignored when the ids of a column are compared. By default, nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spelling {
    /// The differences that do not count.
    pub ignore: BTreeSet<Difference>,
    /// Constant texts in front of an id, such as the `Cust` of `Cust75`.
    pub prefixes: BTreeSet<String>,
}

impl Spelling {
    /// The least that must be ignored for two ids to be one, if they are alike once they are [`bare`].
    pub fn between(a: &str, b: &str) -> Self {
        let prefixes = [a, b].map(|id| bare(id).0).into_iter().filter(|prefix| !prefix.is_empty());
        let mut spelling = Self { ignore: Difference::ALL.into(), prefixes: prefixes.collect() };
        let mut narrow = |change: &dyn Fn(&mut Self)| {
            let mut narrower = spelling.clone();
            change(&mut narrower);
            if narrower.apply(a) == narrower.apply(b) {
                spelling = narrower;
            }
        };
        // An id with its prefix may happen to be valid base64.
        narrow(&|spelling| _ = spelling.ignore.remove(&Difference::Base64));
        narrow(&|spelling| spelling.prefixes.clear());
        for difference in Difference::ALL {
            narrow(&|spelling| _ = spelling.ignore.remove(&difference));
        }
        spelling
    }

    /// Whether ids are compared as they are written.
    pub fn is_exact(&self) -> bool {
        self.ignore.is_empty() && self.prefixes.is_empty()
    }

    /// Also ignores all that `other` does.
    pub fn add(&mut self, other: &Self) {
        self.ignore.extend(&other.ignore);
        self.prefixes.extend(other.prefixes.iter().cloned());
    }

    /// The form in which a trimmed id is compared. It is never empty.
    pub fn apply<'a>(&self, id: &'a str) -> Cow<'a, str> {
        let mut id = self.ignore.get(&Difference::Apostrophe).into_iter().fold(id.into(), without);
        let has = |prefix: &&String| {
            let is_same = |start: &str| {
                start == *prefix
                    || self.ignore.contains(&Difference::Case) && start.eq_ignore_ascii_case(prefix)
            };
            id.len() > prefix.len() && id.get(..prefix.len()).is_some_and(is_same)
        };
        if let Some(length) = self.prefixes.iter().filter(has).map(String::len).max() {
            id.to_mut().drain(..length);
        }
        self.ignore.range(Difference::Base64..).fold(id, without)
    }
}

/// What it ignores, in words: `letter case and the prefix "Cust"`.
impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let differences = self.ignore.iter().map(|difference| difference.names().1.to_owned());
        let prefixes =
            self.prefixes.iter().map(|prefix| format!("the prefix {:?}", format!("{prefix:.60}")));
        f.write_str(&Vec::from_iter(differences.chain(prefixes)).join(" and "))
    }
}

/// An id as the text that may be its prefix, and the rest with every [`Difference`] removed.
pub fn bare(id: &str) -> (String, Cow<'_, str>) {
    let mut id = without(id.into(), &Difference::Apostrophe);
    let (name, number) = id.split_at(id.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let prefix = match id.get(..2) {
        Some(mark @ ("0x" | "\\x")) => mark,
        // These are hexadecimal digits, or the brace before some.
        _ if name.bytes().all(|byte| matches!(byte, b'a'..=b'f')) || name.starts_with('{') => "",
        _ if is_digits(number) || without_thousands(number).is_some() => name,
        _ => name.trim_end_matches(char::is_alphanumeric),
    };
    let prefix = prefix.to_owned();
    if !prefix.is_empty() {
        id.to_mut().drain(..prefix.len());
    }
    (prefix, Difference::ALL[1..].iter().fold(id, without))
}

fn without<'a>(id: Cow<'a, str>, difference: &Difference) -> Cow<'a, str> {
    difference.remove(&id).map_or(id, Cow::Owned)
}

/// The bytes of a binary id that is written in base64, with either alphabet. Hexadecimal digits alone are not.
pub fn base64_as_hex(id: &str) -> Option<String> {
    let digits = id.trim_end_matches('=');
    if !ID_BYTES.contains(&(digits.len() * 3 / 4))
        || id.bytes().all(|byte| byte.is_ascii_hexdigit())
    {
        return None;
    }
    STANDARD_NO_PAD.decode(digits.replace('-', "+").replace('_', "/")).ok().map(hex::encode)
}

/// Whether a text is a long number as a spreadsheet shortens it, such as `4.50010E+15`. Excel does so from
/// twelve digits on.
pub fn is_rounded(text: &str) -> bool {
    let Some((digits, exponent)) = text.split_once("E+").or_else(|| text.split_once("e+")) else {
        return false;
    };
    let (first, decimals) = digits.split_once(['.', ',']).unwrap_or((digits, "0"));
    first.len() == 1
        && is_digits(first)
        && is_digits(decimals)
        && exponent.parse().is_ok_and(|exponent: u8| exponent >= 11)
}

/// The name of an activity, with plain spaces for the no-break ones that pasted text brings along.
pub fn with_plain_spaces(name: &str) -> Cow<'_, str> {
    const NO_BREAK: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];
    if name.is_ascii() || !name.contains(NO_BREAK) {
        name.into()
    } else {
        name.replace(NO_BREAK, " ").into()
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_zeros(mut text: &str) -> &str {
    while let [b'0', next, ..] = text.as_bytes()
        && next.is_ascii_alphanumeric()
    {
        text = &text[1..];
    }
    text
}

fn without_thousands(id: &str) -> Option<String> {
    let separator =
        id.chars().find(|c| !c.is_ascii_digit()).filter(|&c| ",.' \u{a0}\u{202f}’".contains(c))?;
    let id = id.strip_suffix(".00").or(id.strip_suffix(",00")).unwrap_or(id);
    let (first, rest) = id.split_once(separator)?;
    let is_grouped = is_digits(first)
        && first.len() <= 3
        && !first.starts_with('0')
        && rest.split(separator).all(|group| group.len() == 3 && is_digits(group));
    is_grouped.then(|| id.replace(separator, ""))
}

#[cfg(test)]
mod tests {
    use super::Difference::*;
    use super::*;

    #[test]
    fn each_difference_is_removed_only_where_it_is_plain() {
        for (difference, id, expected) in [
            (Apostrophe, "'007", Some("007")),
            (Apostrophe, "=\"007\"", Some("007")),
            (Apostrophe, "'", None),
            (Base64, "HTfpUuJkJqg=", Some("1d37e952e26426a8")),
            (Base64, "-_-_-_-_-_8", Some("fbffbffbffbffbff")),
            (Base64, "1d37e952e26426a8", None),
            (Thousands, "4.500.103", Some("4500103")),
            (Thousands, "4\u{202f}500", Some("4500")),
            (Thousands, "4,500.00", Some("4500")),
            (Thousands, "4,50", None),
            (Thousands, "0.125", None),
            (
                Hyphens,
                "{414C343C-1027-44D1-8386-BBC4CD613E30}",
                Some("414C343C102744D18386BBC4CD613E30"),
            ),
            (Hyphens, "1-23", None),
            (Zeros, "000", Some("0")),
            (Zeros, "0ab1", Some("ab1")),
            (Zeros, "SO-007", Some("SO-7")),
            (Zeros, "0.5", None),
            (Zeros, "100", None),
        ] {
            assert_eq!(difference.remove(id).as_deref(), expected, "{id}");
        }
    }

    #[test]
    fn a_prefix_goes_after_the_apostrophe_and_before_the_zeros() {
        let spelling = Spelling {
            ignore: [Apostrophe, Case, Zeros].into(),
            prefixes: ["Cust".to_owned()].into(),
        };
        for (id, expected) in [("'CUST0075", "75"), ("75", "75"), ("Cust", "cust")] {
            assert_eq!(spelling.apply(id), expected);
        }
    }

    #[test]
    fn two_spellings_are_alike_when_bare_and_differ_in_the_least() {
        for (a, b, difference) in [
            ("0004500103", "4500103", "leading zeros"),
            ("ORD-4500100", "ord-4500100", "letter case"),
            ("SO-007", "SO-7", "leading zeros"),
            ("'Cust75", "75", "a guarding apostrophe and the prefix \"Cust\""),
            ("HTfpUuJkJqg=", "1d37e952e26426a8", "base64 in place of hexadecimal"),
            ("0x1d37e952e26426a8", "1d37e952e26426a8", "the prefix \"0x\""),
            ("4,500,103", "4500103", "thousands separators"),
            (
                "{414c343c-1027-44d1-8386-bbc4cd613e30}",
                "414c343c102744d18386bbc4cd613e30",
                "hyphens",
            ),
        ] {
            assert_eq!(bare(a).1, bare(b).1);
            assert_eq!(Spelling::between(a, b).to_string(), difference);
        }
        assert_ne!(bare("bd482").1, bare("00482").1);
    }

    #[test]
    fn only_long_numbers_with_an_exponent_are_rounded() {
        assert!(["4.50010E+15", "4,5E+11", "1e+16"].into_iter().all(is_rounded));
        assert!(!["1e+05", "45E+15", "4E15", "A.5E+15"].into_iter().any(is_rounded));
    }
}
