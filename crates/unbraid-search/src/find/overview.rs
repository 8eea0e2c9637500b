//! All hits of a search, counted by time, type and set.

use serde::Serialize;

use super::scope::{Scope, group};
use crate::Instant;
use crate::bits::Bits;
use crate::catalog::Catalog;
use crate::state::State;

const MAX_BARS: i64 = 60;

/// How the hits of a search are spread.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// Equal stretches of time. A hit counts in each that it overlaps.
    pub histogram: Vec<Bar>,
    /// The events of the hits, by type, commonest first.
    pub types: Vec<Share>,
    /// The hits in each set or bridge.
    pub sets: Vec<Share>,
}

/// One bar of a histogram.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Bar {
    /// Its first microsecond.
    pub from: Instant,
    /// Its last.
    pub to: Instant,
    /// The hits.
    pub count: u64,
}

/// A name, and how many have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// The name.
    pub name: String,
    /// The count.
    pub count: u64,
}

impl Share {
    pub(crate) fn of_types(catalog: &Catalog, events: impl Iterator<Item = u32>) -> Vec<Self> {
        let mut counts = vec![0; catalog.kind_names.len()];
        events.for_each(|event| counts[catalog.kinds[event] as usize] += 1);
        Self::of_counts(catalog, &counts)
    }

    /// From the count of each type.
    pub(crate) fn of_counts(catalog: &Catalog, counts: &[u64]) -> Vec<Self> {
        let counted = catalog.kind_names.iter().zip(counts).filter(|(_, count)| **count > 0);
        let mut shares: Vec<_> =
            counted.map(|(name, &count)| Self { name: name.clone(), count }).collect();
        shares.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.name.cmp(&b.name)));
        shares
    }
}

impl Overview {
    pub(crate) fn new(state: &State, scopes: &[Scope<'_>]) -> Self {
        let (layers, mut events, mut sets) =
            (&state.catalog.correlator.layers, Bits::default(), Vec::new());
        let mut count = |at, count: usize| {
            sets.push(Share { name: state.name(at).to_owned(), count: count as u64 })
        };
        for Scope { layer, hits, total, .. } in scopes {
            let Some(at) = *layer else {
                events.add(hits);
                layers
                    .iter()
                    .enumerate()
                    .for_each(|(at, layer)| count(at, hits.common(&layer.members).count()));
                continue;
            };
            count(at, *total);
            let inside =
                layers[at].members.iter().filter(|&member| hits.has(layers[at].label(member)));
            inside.for_each(|event| _ = events.insert(event));
        }
        let times = || {
            scopes.iter().flat_map(|scope| {
                scope.hits.iter().filter_map(|unit| group(state, scope.layer, unit).times())
            })
        };
        let extent = times().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        Self {
            histogram: extent.map(|extent| histogram(extent, times())).unwrap_or_default(),
            types: Share::of_types(&state.catalog, events.iter()),
            sets,
        }
    }
}

fn histogram((start, end): (i64, i64), times: impl Iterator<Item = (i64, i64)>) -> Vec<Bar> {
    const DAY: i64 = 86_400;
    let seconds = [1, 5, 15, 60, 300, 900, 3600, 10_800, 21_600, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
    let micros =
        [1_000, 10_000, 100_000].into_iter().chain(seconds.map(|length| length * 1_000_000));
    let mut widths = micros.chain((0..20).map(|doubled| (30 * DAY * 1_000_000) << doubled.min(17)));
    let fits = |width: &i64| end.div_euclid(*width) - start.div_euclid(*width) < MAX_BARS;
    let width = widths.find(fits).unwrap_or(i64::MAX / 4);
    let (origin, bar) = (start.div_euclid(width), |time: i64| time.div_euclid(width));

    let mut changes = vec![0i64; (bar(end) - origin + 2) as usize];
    times.for_each(|(first, last)| {
        let from = bar(first);
        let to = if first == last { from } else { bar(last) };
        changes[(from - origin) as usize] += 1;
        changes[(to - origin + 1) as usize] -= 1;
    });
    changes.pop();
    let bars = (origin..).zip(changes).scan(0, |count, (at, change)| {
        *count += change;
        let from = at.saturating_mul(width);
        Some(Bar {
            from: Instant(from),
            to: Instant(from.saturating_add(width - 1)),
            count: *count as u64,
        })
    });
    bars.collect()
}
