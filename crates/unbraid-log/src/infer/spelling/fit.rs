//! Whether the events that two files have of the same ids fit together as cases.
//!
//! If an id is one case, the *lag* from its first event in one file to its first in the other is how long a step of
//! the process took. That scatters around a usual value. Two counters that each run by themselves have a lag too,
//! but each tick adds to it, so it drifts. The statistic that tells the two apart is von Neumann's ratio of the
//! squared steps between neighbours to the squared distances from the mean. It is near 2 for lags that scatter, and
//! falls towards 0 with the length of a random walk.

use itertools::Itertools;

use super::history::History;

/// With fewer ids, a random walk looks like scatter.
const MIN_IDS: usize = 10;
/// So many lags are compared, evenly spread. Neighbours are then too far apart to share a queue or a nightly batch.
const MAX_LAGS: usize = 256;
/// For one random walk in a thousand, its ratio times its length is above this. It is the inverse of that point of
/// the Cramér–von Mises distribution.
const STEADY: f64 = 60.0;

/// `shared` has the two histories of each id, in the order of the ids. `None` if they do not tell.
pub(super) fn fit_as_cases(shared: &[[&History; 2]]) -> Option<bool> {
    // Each file then has whole cases.
    let repeats_steps =
        |[a, b]: &&[&History; 2]| a.activities.intersection(&b.activities).count() > 1;
    if 2 * shared.iter().filter(repeats_steps).count() > shared.len() {
        return Some(false);
    }
    let starts = Vec::from_iter(shared.iter().filter_map(|[a, b]| a.start.zip(b.start)));
    let spread = starts.iter().step_by(starts.len().div_ceil(MAX_LAGS).max(1));
    let (a, b): (Vec<_>, Vec<_>) = spread.map(|&(a, b)| (a as f64, b as f64)).unzip();
    keep_step(&a, &b)
}

/// `a` and `b` are the times at which each id starts.
fn keep_step(a: &[f64], b: &[f64]) -> Option<bool> {
    if a.len() < MIN_IDS || a.iter().all_equal() || b.iter().all_equal() {
        return None;
    }
    let lags = Vec::from_iter(a.iter().zip(b).map(|(a, b)| b - a));
    let (count, drift) = (lags.len() as f64, variation(&lags));
    let steps: f64 = lags.iter().tuple_windows().map(|(lag, next)| (next - lag).powi(2)).sum();
    let is_one_always_first =
        lags.iter().all(|&lag| lag >= 0.0) || lags.iter().all(|&lag| lag <= 0.0);
    // Their correlation is over a half.
    let rise_together = {
        let (a, b) = (variation(a), variation(b));
        a + b - drift > (a * b).sqrt()
    };
    if is_one_always_first {
        // That order is evidence too, so a short log need only be nearer to scatter than to a walk.
        Some(count * steps >= STEADY.min(count) * drift)
    } else {
        // Ids that neither file counts up, such as those of customers, may come at any time.
        rise_together.then_some(count * steps >= STEADY * drift)
    }
}

/// The sum of the squared distances from the mean.
fn variation(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64_with_seed;

    use super::*;

    const TRIALS: u64 = 1000;

    /// Exponential, with a mean of 1.
    fn waits(seed: u64, count: usize) -> impl Iterator<Item = f64> {
        let uniform =
            move |at: usize| xxh3_64_with_seed(&at.to_le_bytes(), seed) as f64 / u64::MAX as f64;
        (0..count).map(move |at| -uniform(at).ln())
    }

    fn ticks(seed: u64, count: usize, first: f64, pace: f64) -> Vec<f64> {
        let tick = |now: &mut f64, wait: f64| Some(std::mem::replace(now, *now + pace * wait));
        waits(seed, count).scan(first, tick).collect()
    }

    /// In how many trials a counter keeps step with the times that `other` makes from it and a seed.
    fn fitting(count: usize, other: impl Fn(&[f64], u64) -> Vec<f64>) -> usize {
        let fits = |seed: &u64| {
            let own = ticks(*seed, count, 0.0, 1.0);
            keep_step(&own, &other(&own, TRIALS + seed)) != Some(false)
        };
        (0..TRIALS).filter(fits).count()
    }

    #[test]
    fn a_later_step_keeps_step_however_long_it_takes() {
        for (count, wait) in [30, 100, MAX_LAGS].into_iter().cartesian_product([0.1, 3.0, 500.0]) {
            let later = |own: &[f64], seed| {
                own.iter().zip(waits(seed, count)).map(|(start, own)| start + wait * own).collect()
            };
            assert!(fitting(count, later) >= 990, "{count} ids, waits of {wait}");
        }
        let nightly =
            |own: &[f64], _| own.iter().map(|start| (start / 10.0).ceil() * 10.0).collect();
        assert!(fitting(MAX_LAGS, nightly) >= 990);
    }

    #[test]
    fn another_counter_drifts_even_at_the_same_pace() {
        for (first, pace) in [0.3, 1e4].into_iter().cartesian_product([1.0, 1.5, 0.2]) {
            for (count, most) in [(30, 50), (60, 5), (MAX_LAGS, 5)] {
                let found = fitting(count, |_, seed| ticks(seed, count, first, pace));
                assert!(found <= most, "{found} with {count} ids from {first} at {pace}");
            }
        }
    }

    #[test]
    fn few_ids_or_unrelated_times_tell_nothing() {
        let own = ticks(1, 100, 0.0, 1.0);
        assert_eq!(keep_step(&own[..5], &own[5..10]), None);
        assert_eq!(keep_step(&own, &[500.0; 100]), None);
        assert_eq!(keep_step(&own, &Vec::from_iter(waits(2, 100).map(|wait| 50.0 * wait))), None);
    }
}
