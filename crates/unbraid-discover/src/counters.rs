//! Whether equal numbers are only two counters that each run by themselves.
//!
//! Both then give their numbers in order, and the lag between equal ones drifts, since each tick adds to it. The lag
//! of a step in a process scatters around a usual value, or lets later numbers overtake earlier ones.

use crate::ground::Ground;
use crate::parameters::NOISE;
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

/// Each of the `links` has the two events of a number.
pub(crate) fn pace(ground: &Ground<'_>, mut links: Vec<[u32; 2]>) -> Pace {
    links.sort_unstable_by_key(|link| ground.place(link[0]));
    let is_overtaken = |pair: &&[[u32; 2]]| ground.place(pair[1][1]) < ground.place(pair[0][1]);
    if links.windows(2).filter(is_overtaken).count() as f64 > NOISE * links.len() as f64 {
        return Pace::Shuffled;
    }
    let lags = Vec::from_iter(
        links.iter().map(|&[a, b]| ground.moment(b).saturating_sub(ground.moment(a))),
    );
    let usual = quantile(lags.iter().copied(), 0.5);
    let step = quantile(lags.windows(2).map(|pair| pair[0].abs_diff(pair[1])), 0.5);
    // Where lags scatter, a step between neighbours is wider than the distance from the usual lag.
    let spread = quantile(lags.iter().map(|lag| lag.abs_diff(usual)), 0.5);
    if step < spread / 2 { Pace::Drifting } else { Pace::Steady }
}
