//! What a column's values look like.

use serde::{Deserialize, Serialize};

/// What a column seems to hold. All but ids repeat for reasons other than a case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Form {
    /// Anything that could be an id.
    #[default]
    Id,
    /// Sentences.
    Prose,
    /// Numbers with fractions.
    Amount,
    /// Dates or times.
    Time,
}

impl Form {
    /// For values that are not times.
    pub fn of(examples: &[&str]) -> Self {
        let share = |wanted: fn(&str) -> bool| share(examples, wanted);
        if share(is_number) > 0.9 && share(|text| text.contains(['.', ','])) > 0.1 {
            Self::Amount
        } else if share(|text| text.split_whitespace().count() > 4) > 0.5 {
            Self::Prose
        } else {
            Self::Id
        }
    }
}

pub(crate) fn share(texts: &[&str], wanted: impl Fn(&str) -> bool) -> f64 {
    texts.iter().filter(|text| wanted(text)).count() as f64 / texts.len().max(1) as f64
}

/// Digits with a decimal point or comma, and perhaps the other between thousands. Ten digits in a row
/// are an id, even with a point after them.
fn is_number(text: &str) -> bool {
    let digits = text.trim_matches(|c: char| "+-$€£¥% ".contains(c));
    let Some(point) = digits.rfind(['.', ',']) else {
        return digits.parse::<u128>().is_ok();
    };
    let thousands = if digits.as_bytes()[point] == b'.' { b',' } else { b'.' };
    digits[..point].bytes().all(|byte| byte.is_ascii_digit() || byte == thousands)
        && digits[..point].split(char::from(thousands)).all(|group| group.len() < 10)
        && digits[point + 1..].parse::<u128>().is_ok()
}

/// Where the middle four fifths of a column's distinct integers lie.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    low: f64,
    high: f64,
}

impl Spread {
    /// `None` unless nearly all of the examples are integers.
    pub(crate) fn of(examples: &[&str]) -> Option<Self> {
        let mut numbers: Vec<i128> = examples.iter().filter_map(|text| text.parse().ok()).collect();
        numbers.sort_unstable();
        let tenth = numbers.len() / 10;
        (10 * numbers.len() > 9 * examples.len()).then(|| Self {
            low: numbers[tenth] as f64,
            high: numbers[numbers.len() - 1 - tenth] as f64,
        })
    }

    /// The chance that an integer in this range is one of so many values.
    pub(crate) fn density(self, distinct: u64) -> f64 {
        (0.8 * distinct as f64 / (self.high - self.low + 1.0)).min(1.0)
    }

    pub(crate) fn reaches_zero(self) -> bool {
        self.low <= 0.25 * (self.high - self.low) + 2.0
    }

    /// The share of the wider range that both have.
    pub(crate) fn overlap(self, other: Self) -> f64 {
        let both = self.high.min(other.high) - self.low.max(other.low);
        (both + 1.0) / ((self.high - self.low).max(other.high - other.low) + 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_told_from_ids_with_dots() {
        for (examples, form) in [
            (["35", "31.3", "-36"], Form::Amount),
            (["1.204,50", "92", "€ 7,10"], Form::Amount),
            (["10.0.0.1", "10.0.0.2", "10.0.1.7"], Form::Id),
            (["7", "8", "1e3"], Form::Id),
            (["1704067200.17", "1704067209.18", "1704067311.19"], Form::Id),
            (["claim number 1", "claim number 2", "x"], Form::Id),
            (["the disk is nearly full", "no route to that host", "ok"], Form::Prose),
        ] {
            assert_eq!(Form::of(&examples), form, "{examples:?}");
        }
    }
}
