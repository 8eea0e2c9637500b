//! What the times of rows say of a foreign key between them.
//!
//! A row follows its parent after a usual lag, so the parent's time saves bits in coding its own. Two counters that
//! run side by side save bits too, but their lag drifts.

use crate::precision::quantile;

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;
/// Fewer links show nothing, and more than this do not count.
const FEWEST: usize = 16;
const COUNTED: usize = 1000;
/// Of the links, this share lie on one side of their parent if the key is true.
const ONE_SIDED: f64 = 0.9;
/// Less than so many bits a link are within the error of the estimate.
const NOISE: f64 = 0.15;
/// With so many bits a link, rows that come both before and after their parents still speak for the key.
const CLOSE: f64 = 3.0;
/// The bits against a key whose times contradict it.
const AGAINST: f64 = -8.0;
/// Lags drift if they spread so many times as far over all as within each of so many periods.
const DRIFT: f64 = 1.5;
const PERIODS: usize = 8;

/// The lags of some rows behind their parents.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lags {
    links: usize,
    /// The bits that a parent's time saves on that of its child.
    gain: f64,
    /// The share of the rows that are not before their parent, and of those that are not after it.
    follow: f64,
    precede: f64,
    drifts: bool,
    /// Whether the usual lag is under a quarter of that between any two.
    are_short: bool,
}

impl Lags {
    /// Each link has the time of a parent and then that of its child.
    pub(super) fn new(mut links: Vec<[i64; 2]>) -> Self {
        if links.len() < FEWEST {
            return Self::default();
        }
        links.sort_unstable();
        // Beside a date, a time of day says nothing about which came first.
        let are_dates =
            |side: usize| links.iter().all(|link| (link[side] - links[0][side]) % DAY == 0);
        let unit = if are_dates(0) || are_dates(1) { DAY } else { SECOND };
        let lags = Vec::from_iter(links.iter().map(|[parent, child]| child - parent));
        let share = |wanted: &dyn Fn(i64) -> bool| {
            lags.iter().filter(|&&lag| wanted(lag)).count() as f64 / lags.len() as f64
        };
        let periods = lags.chunks(lags.len().div_ceil(PERIODS).max(FEWEST / 2));
        let within = quantile(periods.map(deviation), 0.5) + unit / 2;
        let strangers = links.iter().zip(links.iter().cycle().skip(links.len() / 3));
        let apart = quantile(strangers.map(|(own, other)| own[1].abs_diff(other[1])), 0.5);
        Self {
            links: links.len(),
            gain: entropy(links.iter().map(|link| link[1]).collect(), unit)
                - entropy(lags.clone(), unit),
            follow: share(&|lag| lag > -unit),
            precede: share(&|lag| lag < unit),
            drifts: deviation(&lags) as f64 > DRIFT * within as f64,
            are_short: 4 * quantile(lags.iter().map(|lag| lag.unsigned_abs()), 0.5) <= apart,
        }
    }

    /// The bits for the key, or against it if they are below 0.
    pub(super) fn bits(self) -> f64 {
        let is_one_sided = self.follow.max(self.precede) >= ONE_SIDED;
        match self.gain > NOISE {
            _ if self.links == 0 => 0.0,
            true if !self.drifts && (is_one_sided || self.gain > CLOSE) => {
                self.gain * self.links.min(COUNTED) as f64
            }
            // Master data is there before whatever names it, at any distance.
            false if self.follow >= ONE_SIDED => 0.0,
            _ => AGAINST,
        }
    }

    /// Whether the rows happen before their parents.
    pub(super) fn come_first(self) -> bool {
        self.precede > self.follow
    }

    /// Whether the rows happen when their parents do, whichever comes first.
    pub(super) fn are_close(self) -> bool {
        self.gain > NOISE && !self.drifts
    }

    /// Whether the parents are steps of the rows' own process, and not master data: they come shortly before, or after.
    pub(super) fn show_a_step(self) -> bool {
        self.gain > NOISE && (self.are_short || self.precede >= ONE_SIDED)
    }
}

/// The median distance from the median.
fn deviation(values: &[i64]) -> i64 {
    let median = quantile(values.iter().copied(), 0.5);
    quantile(values.iter().map(|value| (value - median).abs()), 0.5)
}

/// Vasicek's estimate from the distances between neighbours, in bits and up to a constant. Values within one `unit` are equal.
fn entropy(mut values: Vec<i64>, unit: i64) -> f64 {
    values.sort_unstable();
    let reach = values.len().isqrt();
    let spacings = values.iter().zip(&values[reach..]).map(|(low, high)| (high - low).max(unit));
    spacings.map(|spacing| (spacing as f64).log2()).sum::<f64>() / (values.len() - reach) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use unbraid_core::random::Random;

    const HOUR: i64 = 3600 * SECOND;

    fn lags(child: impl Fn(i64, i64) -> i64) -> Lags {
        let mut random = Random::new(1);
        let link = |at: i64| [at * HOUR, child(at * HOUR, random.below(1000) as i64)];
        Lags::new((0..2000).map(link).collect())
    }

    #[test]
    fn a_usual_lag_speaks_for_a_key_and_a_drifting_one_against() {
        let step = lags(|parent, draw| parent + draw * HOUR / 20);
        assert!(step.bits() > 1000.0 && step.show_a_step());
        let weekly = lags(|parent, draw| (parent / (7 * DAY) + 1) * 7 * DAY + draw * 60 * SECOND);
        assert!(!weekly.drifts);
        assert_eq!(lags(|parent, draw| parent * 11 / 10 + draw * SECOND).bits(), AGAINST);
        assert_eq!(lags(|_, draw| 2 * draw * HOUR).bits(), AGAINST);
        let master = lags(|_, draw| (3000 + draw) * HOUR);
        assert!(master.bits() == 0.0 && !master.show_a_step());
    }
}
