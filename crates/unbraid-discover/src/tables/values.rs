//! What the values of a column say of a key that has them.
//!
//! Texts do not agree by chance. Integers do, since every table counts from 1. They speak for a key only if they avoid
//! its gaps, if they end where it ends, or if both lie far from 0.

use crate::chain::surprise;

/// A text that both have is worth so many bits,
const TEXT: f64 = 4.0;
/// and all such evidence no more than this.
const MOST: f64 = 64.0;
/// Whether the key has a number by chance is shown by those that lie so far from it.
const NEIGHBOURS: [i64; 4] = [-2, -1, 1, 2];

/// Each is in bits for the key, or against it if it is below 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fit {
    /// That the values are of its kind, whatever share of them it has.
    pub(super) kind: f64,
    /// That they span its range.
    pub(super) range: f64,
}

impl Fit {
    /// For so many distinct texts that the key has.
    pub(super) fn of_texts(shared: usize) -> Self {
        Self { kind: (TEXT * shared as f64).min(MOST), range: 0.0 }
    }

    /// Both are distinct and ascending.
    pub(super) fn of_integers(values: &[i64], key: &[i64]) -> Self {
        let has = |value: i64| key.binary_search(&value).is_ok();
        let shared = Vec::from_iter(values.iter().copied().filter(|&value| has(value)));
        let (Some(&low), Some(&high)) = (shared.first(), shared.last()) else {
            return Self::default();
        };
        let within = &values[values.partition_point(|&value| value < low)
            ..values.partition_point(|&value| value <= high)];
        let near =
            within.iter().flat_map(|value| NEIGHBOURS.map(|step| value.saturating_add(step)));
        let near = near.filter(|value| (low..=high).contains(value));
        let (hits, all) =
            near.fold((1.0, 1.0), |(hits, all), it| (hits + f64::from(has(it)), all + 1.0));
        let (chance, rate) = (hits / all, shared.len() as f64 / within.len() as f64);
        // The two ends were chosen for being in the key.
        let gaps =
            if rate > chance { surprise(within.len() as f64 - 2.0, rate, chance) } else { 0.0 };
        let (first, last) = (key[0] as f64, key[key.len() - 1] as f64);
        let offset = (first.abs() / (last - first + 1.0)).log2().max(0.0);

        let below = |end: i64| key.partition_point(|&value| value < end) as f64 / key.len() as f64;
        let (reached, slack) = (below(high.saturating_add(1)), 2.0 / (shared.len() + 1) as f64);
        let spanned = reached - below(low);
        let range = match (spanned + slack).min(reached * (1.0 + 2.0 * slack)) {
            // A quantity or a code names only the first few rows.
            reach @ ..0.5 => 4.0 * (2.0 * reach).log2(),
            _ => -(1.0 - spanned + slack).min(1.0).log2(),
        };
        Self { kind: (gaps.max(0.0) + offset).min(MOST), range }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_fit_only_by_their_range_or_their_gaps() {
        let counter = |end: i64| Vec::from_iter(1..=end);
        let fit = |values: &[i64], key: &[i64]| {
            let Fit { kind, range } = Fit::of_integers(values, key);
            (kind.round(), range.round())
        };
        assert_eq!(fit(&counter(1000), &counter(1000)), (0.0, 9.0));
        assert_eq!(fit(&counter(750), &counter(1000)), (0.0, 2.0));
        assert_eq!(fit(&counter(50), &counter(1000)), (0.0, -13.0));
        let with_gaps = Vec::from_iter((1..1000).filter(|number| number * number % 7 < 3));
        assert_eq!(fit(&with_gaps[..200], &with_gaps).0, MOST);
        assert_eq!(fit(&counter(400), &with_gaps).0, 0.0);
    }
}
