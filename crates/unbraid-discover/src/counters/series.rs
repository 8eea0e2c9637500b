//! What a series of times or lags is like, in the order of their numbers.

use itertools::Itertools;

use crate::parameters::{STRETCHES, SURE};
use crate::precision::quantile;

/// Fewer stretches of numbers show no correlation of their paces. More than the second do not count, since the gaps
/// between the numbers give any two paces a slight one.
const PACES: (usize, usize) = (16, 256);
/// Neighbouring changes of pace have a stretch in common, which makes their correlation vary so many times as much.
const OVERLAP: f64 = 1.5;

/// The lag of each number. As a *backlog*, it is counted in the events of those numbers.
pub(super) struct Lags(pub(super) Vec<i64>);

impl Lags {
    /// The usual difference between neighbours.
    fn step(&self) -> u64 {
        quantile(self.0.windows(2).map(|pair| pair[0].abs_diff(pair[1])), 0.5)
    }

    /// Whether the distance from the usual lag is over so many steps. Where lags only scatter, it is under one.
    pub(super) fn wander(&self, steps: u64) -> bool {
        let usual = quantile(self.0.iter().copied(), 0.5);
        self.step() < quantile(self.0.iter().map(|lag| lag.abs_diff(usual)), 0.5) / steps
    }

    /// Whether von Neumann's ratio over the [`STRETCHES`] shows that they are no random walk.
    pub(super) fn come_back(&self) -> bool {
        let count = self.0.len();
        let stretch = |at: usize| &self.0[at * count / STRETCHES..(at + 1) * count / STRETCHES];
        let lags: [f64; STRETCHES] =
            std::array::from_fn(|at| quantile(stretch(at).iter().copied(), 0.5) as f64);
        let middle = mean(lags.into_iter());
        let steps: f64 = lags.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
        count >= STRETCHES && steps > lags.iter().map(|lag| (lag - middle).powi(2)).sum()
    }

    /// Whether a backlog comes within a step of its least, which is 1, in each half of the log.
    pub(super) fn is_cleared(&self) -> bool {
        let (halves, step) = (self.0.split_at(self.0.len() / 2), self.step());
        let is_near = |lag: &i64| lag.unsigned_abs() <= 1 + step;
        [halves.0, halves.1].iter().all(|half| half.iter().any(is_near))
    }
}

/// Whether two sides, which have the `numbers` at these `times`, speed up and slow down at the same ones. Only the changes from
/// one stretch to the next count, since a season or a growing business gives two counters one trend.
pub(super) fn pause_together(numbers: &[f64], times: [&[f64]; 2]) -> bool {
    // Short stretches show more, unless the lags scatter further.
    let mut sizes =
        (0..).map(|power| 1 << power).take_while(|size| size * PACES.0 <= numbers.len());
    sizes.any(|size| {
        let steps = |values: &[f64]| {
            differences(values.chunks_exact(size).map(|own| mean(own.iter().copied())))
        };
        let [own, other] = times.map(|times| {
            let paces = steps(times).into_iter().zip(steps(numbers)).map(|(time, by)| time / by);
            ranks(&differences(paces))
        });
        let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let spearman =
            product(&own, &other) / (product(&own, &own) * product(&other, &other)).sqrt();
        let squared_deviate = spearman * spearman.abs() * own.len().min(PACES.1) as f64 / OVERLAP;
        squared_deviate / 2.0 >= SURE * std::f64::consts::LN_2
    })
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn differences(values: impl Iterator<Item = f64>) -> Vec<f64> {
    values.tuple_windows().map(|(value, next)| next - value).collect()
}

/// For each, how many more are below it than above.
fn ranks(values: &[f64]) -> Vec<f64> {
    let sorted = Vec::from_iter(values.iter().copied().sorted_by(f64::total_cmp));
    let rank = |value: &f64| {
        let below = sorted.partition_point(|other| other < value);
        below as f64 - (sorted.len() - sorted.partition_point(|other| other <= value)) as f64
    };
    values.iter().map(rank).collect()
}
