//! Whether two columns that agree after a respelling are one id, or two counters that meet by chance.

use unbraid_common::spelling::Spelling;

use super::form::Ids;
use crate::infer::names::subject;

/// Agreement that is less likely than one in a million is no chance. This is the logarithm of that.
const SURPRISE: f64 = 13.8;
/// A density comes from a sample, so it is taken to be up to so many times as high.
const MARGIN: f64 = 2.0;

/// Whether the names of two columns, or the prefixes of their ids, say that they mean one thing: `order_id` and
/// `OrderNo`, `Cust75` and `customer`, or `SO-7` and `so-007`. Two columns called `id` say nothing, and two
/// different prefixes speak against it.
pub(super) fn are_named_alike([(a, a_ids), (b, b_ids)]: [(&str, &Ids); 2]) -> bool {
    let is_same = |a: &[String], b: &[String]| {
        let is_short_for = |short: &String, long: &String| {
            short == long || short.len() >= 3 && long.starts_with(short)
        };
        !a.is_empty()
            && a.len() == b.len()
            && a.iter().zip(b).all(|(a, b)| is_short_for(a, b) || is_short_for(b, a))
    };
    let (a_prefix, b_prefix) = (&a_ids.form.prefix, &b_ids.form.prefix);
    match (a_prefix.is_empty(), b_prefix.is_empty()) {
        (false, false) if a_prefix.eq_ignore_ascii_case(b_prefix) => {
            a_prefix.contains(char::is_alphabetic) || is_same(&subject(a), &subject(b))
        }
        (false, false) => false,
        _ => {
            let [a, b, prefix] = [a, b, &format!("{a_prefix}{b_prefix}")].map(subject);
            // The `INV` of an invoice is not short for an inventory.
            let (own, other) = if b_prefix.is_empty() { (&a, &b) } else { (&b, &a) };
            is_same(&a, &b) || is_same(&prefix, other) && !is_same(&prefix, own)
        }
    }
}

/// Whether each prefix that would be dropped is short for the name of a column, as `ORD-` and `TKT` are, or is
/// only punctuation.
pub(super) fn has_telling_prefixes(spelling: &Spelling, names: [&str; 2]) -> bool {
    spelling.prefixes.iter().all(|prefix| {
        let short = subject(prefix).concat();
        names.map(|name| subject(name).concat()).iter().any(|name| {
            let mut letters = name.chars();
            short.chars().take(1).all(|first| name.starts_with(first))
                && short.chars().all(|letter| letters.any(|other| other == letter))
        })
    })
}

/// Whether a test of so many values could tell agreement from chance.
pub(super) fn is_sparse(density: f64) -> bool {
    MARGIN * density < 1.0
}

/// Whether so many `hits` among some `tries` are beyond chance, if each hits with about this `density`. It is
/// Chernoff's bound on the binomial distribution.
pub(super) fn is_beyond_chance(hits: u64, tries: u64, density: f64) -> bool {
    let (share, chance) =
        (hits as f64 / tries.max(hits).max(1) as f64, (MARGIN * density).max(1e-9));
    let part =
        |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    share > chance
        && tries as f64 * (part(share, chance) + part(1.0 - share, 1.0 - chance)) >= SURPRISE
}
