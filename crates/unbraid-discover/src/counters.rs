//! Whether equal numbers are only two counters that each run by themselves.
//!
//! Both then give their numbers in order, and the lag between equal ones drifts, since each tick adds to it. The lag
//! of a step in a process scatters around a usual value, or lets later numbers overtake earlier ones.

use unbraid_core::AttributeId;

use crate::dataset::Dataset;
use crate::parameters::{OVERTAKEN, STRETCHES};
use crate::precision::quantile;

/// How the second events of some numbers follow their first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// In another order, so no counter gave them.
    Shuffled,
    /// In the same order, and after a usual lag.
    Steady,
    /// In about the same order, as between two counters.
    Drifting,
}

/// Each of the `links` has the two events of a number, of which the first has that in this `column`.
pub(crate) fn pace(dataset: &Dataset<'_>, column: AttributeId, mut links: Vec<[u32; 2]>) -> Pace {
    let value = |link: &[u32; 2]| dataset.events.track(column).of(link[0]).first().copied();
    let texts = dataset.events.texts(links.iter().filter_map(value));
    links.sort_by_cached_key(|link| value(link).map(|value| (texts[&value].len(), &texts[&value])));
    let is_in_order = |distance: usize| {
        let is_overtaken = |(link, later): &(&[u32; 2], &[u32; 2])| {
            (0..2).any(|side| dataset.moment(later[side]) < dataset.moment(link[side]))
        };
        let overtaken = links.iter().zip(&links[distance.min(links.len())..]).filter(is_overtaken);
        overtaken.count() as f64 <= OVERTAKEN * links.len() as f64
    };
    let lags = Vec::from_iter(
        links.iter().map(|&[a, b]| dataset.moment(b).saturating_sub(dataset.moment(a))),
    );
    let usual = quantile(lags.iter().copied(), 0.5);
    let step = quantile(lags.windows(2).map(|pair| pair[0].abs_diff(pair[1])), 0.5);
    // Where lags scatter, a step between neighbours is wider than the distance from the usual lag.
    let drifts = step < quantile(lags.iter().map(|lag| lag.abs_diff(usual)), 0.5) / 2;
    if is_in_order(1) {
        return if drifts { Pace::Drifting } else { Pace::Steady };
    }
    // A number may be used a while after it is given out. Neighbours then overtake each other, as they do in a batch or a
    // queue. But those keep up with their input, and two counters each have a pace of their own.
    let stretch = (links.len() / STRETCHES).max(1);
    let [own, other] = [0, 1].map(|side| {
        let middle =
            |links: &[[u32; 2]]| quantile(links.iter().map(|it| dataset.moment(it[side])), 0.5);
        middle(&links[..stretch]).abs_diff(middle(&links[links.len() - stretch..]))
    });
    let part_ways = own.abs_diff(other) > own.max(other) / STRETCHES as u64;
    if drifts && part_ways && is_in_order(stretch) { Pace::Drifting } else { Pace::Shuffled }
}
