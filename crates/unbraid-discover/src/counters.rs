//! Whether equal numbers are only two counters that each run by themselves.
//!
//! Both then give their numbers in order, and the lag between equal ones drifts, since each tick adds to it. The lag
//! of a step in a process scatters around a usual value, or lets later numbers overtake earlier ones.

use unbraid_core::AttributeId;

use crate::dataset::Dataset;
use crate::parameters::OVERTAKEN;
use crate::precision::quantile;

/// How the second events of some numbers follow their first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// In another order, so no counter gave them.
    Shuffled,
    /// In the same order, and after a usual lag.
    Steady,
    /// In the same order, as between two counters.
    Drifting,
}

/// Each of the `links` has the two events of a number, of which the first has that in this `column`.
pub(crate) fn pace(dataset: &Dataset<'_>, column: AttributeId, mut links: Vec<[u32; 2]>) -> Pace {
    let value = |link: &[u32; 2]| dataset.events.track(column).of(link[0]).first().copied();
    let texts = dataset.events.texts(links.iter().filter_map(value));
    links.sort_by_cached_key(|link| value(link).map(|value| (texts[&value].len(), &texts[&value])));
    let is_overtaken = |pair: &&[[u32; 2]]| {
        (0..2).any(|side| dataset.moment(pair[1][side]) < dataset.moment(pair[0][side]))
    };
    if links.windows(2).filter(is_overtaken).count() as f64 > OVERTAKEN * links.len() as f64 {
        return Pace::Shuffled;
    }
    let lags = Vec::from_iter(
        links.iter().map(|&[a, b]| dataset.moment(b).saturating_sub(dataset.moment(a))),
    );
    let usual = quantile(lags.iter().copied(), 0.5);
    let step = quantile(lags.windows(2).map(|pair| pair[0].abs_diff(pair[1])), 0.5);
    // Where lags scatter, a step between neighbours is wider than the distance from the usual lag.
    let spread = quantile(lags.iter().map(|lag| lag.abs_diff(usual)), 0.5);
    if step < spread / 2 { Pace::Drifting } else { Pace::Steady }
}
