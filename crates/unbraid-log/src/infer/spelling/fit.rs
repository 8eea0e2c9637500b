//! Whether the events that two files have of the same ids fit together as cases.
//!
//! If an id is one case, the *lag* from its first event in one file to its first in the other is how long a step of
//! the process took. That scatters around a usual value. Two counters that each run by themselves have a lag too,
//! but each tick adds to it, so it drifts. The statistic that tells the two apart is von Neumann's ratio of the
//! squared steps between neighbours to the squared distances from the mean. It is near 2 for lags that scatter, and
//! falls towards 0 with the length of a random walk.
//!
//! Two counters that one timer drives do not drift. So where each file counts the ids up, they must come at irregular
//! times that both files follow, or one file must take each up when the other is done with it.

use itertools::Itertools;

use super::history::History;

/// With fewer lags, a random walk looks like scatter.
const MIN_LAGS: usize = 10;
/// At most so many are compared, spread over the ids and over the time of each file. A batch then counts once.
const MAX_LAGS: usize = 256;
/// For one random walk in a thousand, its ratio times its length is above this. It is the inverse of that point of
/// the Cramér–von Mises distribution.
const STEADY: f64 = 60.0;
/// A normal deviate is above this once in a thousand times.
const UNLIKELY: f64 = 3.1;
/// Pauses are of one length if they differ by this share of the pace.
const LIKE_PAUSES: f64 = 0.05;
const DAY: i64 = 86_400_000_000;

/// What the events say of two columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// They are one id.
    Cases,
    Unknown,
    /// They are not, for this reason.
    Apart(&'static str),
}

/// `shared` has each id with its two histories, in the order of the ids.
pub(super) fn fit(shared: &[(&str, [&History; 2])]) -> Fit {
    let repeats_steps =
        |(_, [a, b]): &&(_, [&History; 2])| a.activities.intersection(&b.activities).count() > 1;
    if 2 * shared.iter().filter(repeats_steps).count() > shared.len() {
        return Fit::Apart("they go through the same activities in both files");
    }
    let timed = shared.iter().zip(0..).filter_map(|((id, [a, b]), place)| {
        let digits = String::from_iter(id.chars().filter(char::is_ascii_digit));
        let ([a, a_end], [b, b_end]) = (a.span?, b.span?);
        Some((digits.parse().unwrap_or(f64::from(place)), a, b, a_end, b_end))
    });
    let (numbers, a, b, a_ends, b_ends): (Vec<f64>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        timed.multiunzip();
    // Beside dates, a time of day says nothing about which came first.
    let are_dates = |times: &Vec<i64>| times.iter().map(|time| time % DAY).all_equal();
    let unit = if are_dates(&a) || are_dates(&b) { DAY } else { 1 };
    let [a, b, a_ends, b_ends] = [a, b, a_ends, b_ends]
        .map(|times| Vec::from_iter(times.iter().map(|time| (time / unit) as f64)));
    let [own, other] = [&a, &b].map(|starts| Pauses::new(&numbers, starts));
    let is_handed_over = || is_handed_over(&a, &a_ends, &b) || is_handed_over(&b, &b_ends, &a);
    let may_be_timers =
        || a.is_sorted() && b.is_sorted() && !own.rule_out_a_timer(&other) && !is_handed_over();
    match fit_of_starts(&a, &b) {
        Fit::Cases if may_be_timers() => Fit::Unknown,
        fit => fit,
    }
}

/// Whether the ids that take longer from their `starts` to their `ends` in one file come later to the `next`.
fn is_handed_over(starts: &[f64], ends: &[f64], next: &[f64]) -> bool {
    let since =
        |times: &[f64]| Vec::from_iter(times.iter().zip(starts).map(|(at, start)| at - start));
    vary_alike(&since(ends), &since(next))
}

/// The times between the starts of ids in one file.
struct Pauses {
    /// The usual time from one number to the next.
    pace: f64,
    /// Each less what that explains. Timers may well rest together, so the longest quarter shows nothing and is `None`.
    excess: Vec<Option<f64>>,
}

impl Pauses {
    fn new(numbers: &[f64], times: &[f64]) -> Self {
        let steps = || {
            (1..numbers.len()).map(|at| (times[at] - times[at - 1], numbers[at] - numbers[at - 1]))
        };
        let pace = quantile(steps().map(|(time, count)| time / count), 0.5);
        let excess = || steps().map(|(time, count)| time - pace * count);
        let most = quantile(excess(), 0.75);
        Self { pace, excess: excess().map(|pause| (pause <= most).then_some(pause)).collect() }
    }

    /// A calendar gives pauses of only a few lengths, such as those of the months.
    fn are_irregular(&self) -> bool {
        let length = |pause: &f64| (pause / (LIKE_PAUSES * self.pace)).round() as i64;
        let lengths = self.excess.iter().flatten().map(length).unique().count();
        lengths >= MIN_LAGS.min(self.excess.len() / 2)
    }

    /// One timer gives two files one pace, and what it does not decide differs between them.
    fn rule_out_a_timer(&self, other: &Self) -> bool {
        let both = self.excess.iter().zip(&other.excess).filter_map(|(a, b)| a.zip(*b));
        let (a, b): (Vec<_>, Vec<_>) = both.unzip();
        let comes_in_batches = self.pace.max(other.pace) > 2.0 * self.pace.min(other.pace);
        (self.are_irregular() || other.are_irregular()) && (comes_in_batches || vary_alike(&a, &b))
    }
}

/// Whether they correlate, by Fisher's test.
fn vary_alike(a: &[f64], b: &[f64]) -> bool {
    correlation(a, b).clamp(-1.0, 1.0).atanh() * (a.len() as f64 - 3.0).sqrt() > UNLIKELY
}

/// `a` and `b` are the times at which each id starts.
fn fit_of_starts(a: &[f64], b: &[f64]) -> Fit {
    let is_one_always_first =
        a.iter().zip(b).all(|(a, b)| a <= b) || a.iter().zip(b).all(|(a, b)| a >= b);
    // Clocks differ a little, so either may have an id first. But then neither has the next before the other has that one.
    let is_in_step = (1..a.len()).all(|at| a[at - 1] <= b[at] && b[at - 1] <= a[at]);
    if !is_one_always_first && !is_in_step && a.len() >= MIN_LAGS && a.is_sorted() && b.is_sorted()
    {
        return Fit::Apart("each file counts them up, and neither always has them first");
    }
    let (a, b) = spread(a, b);
    let lags = Vec::from_iter(a.iter().zip(&b).map(|(a, b)| b - a));
    let (count, drift) = (lags.len() as f64, variation(&lags));
    let steps: f64 = lags.iter().tuple_windows().map(|(lag, next)| (next - lag).powi(2)).sum();
    // Ids that neither file counts up, as of customers, may come at any time.
    let rise_together = correlation(&a, &b) > 0.5;
    // An order is evidence too, so with one, a few lags need only be nearer to scatter than to a walk.
    let steady = if is_one_always_first { STEADY.min(count) } else { STEADY };
    if lags.len() < MIN_LAGS || !rise_together && count * steps >= steady * drift {
        Fit::Unknown
    } else if count * steps >= steady * drift {
        Fit::Cases
    } else {
        Fit::Apart("the time between their events drifts, as it does between two counters")
    }
}

/// Those of the starts whose lags are compared.
fn spread(a: &[f64], b: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let [near_a, near_b] = [a, b].map(|times| {
        let range = times.iter().minmax().into_option();
        range.map_or(0.0, |(first, last)| (last - first) / MAX_LAGS as f64)
    });
    let starts = a.iter().zip(b).step_by(a.len().div_ceil(MAX_LAGS).max(1));
    starts
        .dedup_by(|kept, next| {
            (next.0 - kept.0).abs() <= near_a || (next.1 - kept.1).abs() <= near_b
        })
        .unzip()
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let sorted = Vec::from_iter(values.sorted_by(f64::total_cmp));
    sorted.get((share * sorted.len() as f64) as usize).copied().unwrap_or(0.0)
}

/// Pearson's. It is not a number if either is constant.
fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let (own, differences) = ([a, b].map(variation), a.iter().zip(b).map(|(a, b)| b - a));
    let product = own[0] * own[1];
    let doubled = own[0] + own[1] - variation(&Vec::from_iter(differences));
    if product > 0.0 { doubled / (2.0 * product.sqrt()) } else { f64::NAN }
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

    const TRIALS: usize = 1000;

    /// Exponential, with a mean of 1.
    fn waits(seed: usize, count: usize) -> impl Iterator<Item = f64> {
        let random = move |at: usize| xxh3_64_with_seed(&at.to_le_bytes(), seed as u64);
        (0..count).map(move |at| -(random(at) as f64 / u64::MAX as f64).ln())
    }

    fn ticks(seed: usize, count: usize, first: f64, pace: f64) -> Vec<f64> {
        let tick = |now: &mut f64, wait: f64| Some(std::mem::replace(now, *now + pace * wait));
        waits(seed, count).scan(first, tick).collect()
    }

    /// How often a counter and the times that `other` makes from it and a seed are one id, and how often not.
    fn verdicts(count: usize, other: impl Fn(&[f64], usize) -> Vec<f64>) -> (usize, usize) {
        let fits = Vec::from_iter((0..TRIALS).map(|seed| {
            let own = ticks(seed, count, 0.0, 1.0);
            fit_of_starts(&own, &other(&own, TRIALS + seed))
        }));
        let cases = fits.iter().filter(|fit| **fit == Fit::Cases).count();
        (cases, fits.iter().filter(|fit| matches!(fit, Fit::Apart(_))).count())
    }

    #[test]
    fn a_later_step_fits() {
        for (count, wait) in [30, 100, 1000].into_iter().cartesian_product([0.1, 1.0, 3.0]) {
            let later = |own: &[f64], seed| {
                own.iter().zip(waits(seed, count)).map(|(start, own)| start + wait * own).collect()
            };
            let (cases, _) = verdicts(count, later);
            assert!(cases >= 985, "{cases} with {count} ids and waits of {wait}");
        }
    }

    #[test]
    fn batches_are_no_drift() {
        for batches in [1.0, 3.0, 5.0, 20.0, 100.0] {
            let period = 1000.0 / batches;
            let batched = |own: &[f64], _| {
                own.iter().map(|start| (start / period + 1.0).floor() * period).collect()
            };
            let (_, apart) = verdicts(1000, batched);
            assert!(apart <= 25, "{apart} with {batches} batches");
        }
    }

    #[test]
    fn another_counter_drifts_even_at_the_same_pace() {
        for (first, pace) in [0.3, 1e4].into_iter().cartesian_product([1.0, 1.5, 0.2]) {
            for (count, most) in [(30, 100), (100, 5), (1000, 5)] {
                let (_, apart) = verdicts(count, |_, seed| ticks(seed, count, first, pace));
                assert!(TRIALS - apart <= most, "{apart} with {count} ids from {first} at {pace}");
            }
        }
    }

    #[test]
    fn one_timer_gives_two_counters_no_common_pauses() {
        // Of a long log, only some of the numbers are known.
        let numbers = Vec::from_iter(ticks(0, 200, 0.0, 3.0).into_iter().map(f64::floor).dedup());
        let timer = |seed, jitter: f64| {
            Vec::from_iter(
                numbers
                    .iter()
                    .zip(waits(seed, 200))
                    .map(|(tick, wait)| 60.0 * tick + jitter * wait),
            )
        };
        let pause_together = |numbers: &[f64], a: &[f64], b: &[f64]| {
            Pauses::new(numbers, a).rule_out_a_timer(&Pauses::new(numbers, b))
        };
        assert!(!pause_together(&numbers, &timer(1, 0.0), &timer(2, 0.0)));
        let together =
            |&seed: &usize| pause_together(&numbers, &timer(seed, 9.0), &timer(TRIALS + seed, 9.0));
        assert!((1..=TRIALS).filter(together).count() <= 20);

        let own = ticks(1, numbers.len(), 0.0, 60.0);
        let later = |times: &[f64]| Vec::from_iter(times.iter().map(|time| time + 5.0));
        assert!(pause_together(&numbers, &own, &later(&own)));
        let nightly = Vec::from_iter(own.iter().map(|time| (time / 1440.0).ceil() * 1440.0));
        assert!(pause_together(&numbers, &own, &nightly));

        // It fires three times a day, and a little late.
        let numbers = Vec::from_iter((0..30).map(f64::from));
        let tick =
            |(at, late): (usize, f64)| (at / 3 * 1440 + [480, 720, 1080][at % 3]) as f64 + late;
        let calendar = Vec::from_iter(waits(1, 30).enumerate().map(tick));
        assert!(!pause_together(&numbers, &calendar, &later(&calendar)));
    }

    #[test]
    fn few_ids_or_ids_in_no_order_tell_nothing() {
        let own = ticks(1, 100, 0.0, 1.0);
        assert_eq!(fit_of_starts(&own[..5], &own[5..10]), Fit::Unknown);
        assert_eq!(fit_of_starts(&[], &[]), Fit::Unknown);
        assert_eq!(fit_of_starts(&own, &[500.0; 100]), Fit::Unknown);
        let anywhere = Vec::from_iter(waits(2, 100).map(|wait| 50.0 * wait));
        assert_eq!(fit_of_starts(&own, &anywhere), Fit::Unknown);
        let afterwards = Vec::from_iter(anywhere.iter().map(|time| 1000.0 + time));
        assert_eq!(fit_of_starts(&own, &afterwards), Fit::Unknown);
    }
}
