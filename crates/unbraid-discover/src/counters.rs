//! Whether equal numbers are only two counters that each run by themselves.
//!
//! They are if their lag is a random walk, and nothing but the number ties their events together. Each tie is weighed in bits,
//! against what two counters would give.

use std::collections::BTreeMap;

use itertools::Itertools;
use unbraid_common::lags::{median, ranks, wander};
use unbraid_core::AttributeId;

use crate::dataset::Dataset;
use crate::judge::Judge;
use crate::parameters::{OVERTAKEN, STRETCHES, SURE};
use crate::precision::pairs;
use crate::sample::Sample;

/// Numbers that two sides have, in ascending order.
pub(crate) struct Numbers<'a> {
    dataset: &'a Dataset<'a>,
    columns: [AttributeId; 2],
    /// Other texts count by their place.
    numbers: Vec<f64>,
    /// The event that has each on either side.
    links: Vec<[u32; 2]>,
    /// Whether the sides are known, and not only the earlier and the later event. Those seem tied wherever two counters meet.
    are_told_apart: bool,
}

impl<'a> Numbers<'a> {
    /// The two events of each of the `links` have their number in these `columns`.
    pub(crate) fn new(
        dataset: &'a Dataset<'a>,
        columns: [AttributeId; 2],
        mut links: Vec<[u32; 2]>,
    ) -> Self {
        let value = |link: &[u32; 2]| dataset.events.track(columns[0]).of(link[0]).first().copied();
        let texts = dataset.events.texts(links.iter().filter_map(value));
        let text = |link: &[u32; 2]| value(link).map_or("", |value| &texts[&value]);
        links.sort_by_cached_key(|link| (text(link).len(), text(link)));
        let number = |(link, place)| text(link).parse().unwrap_or(f64::from(place));
        let numbers = links.iter().zip(0u32..).map(number).collect();
        Self { dataset, columns, numbers, links, are_told_apart: true }
    }

    /// The sides of a key are the activities that start and end the cases with the most links. Other cases may be numbers that
    /// only one counter has reached.
    pub(crate) fn of_key(judge: Judge<'a>, column: AttributeId, sample: &Sample) -> Self {
        let mut links = BTreeMap::<_, f64>::new();
        for (ends, &size) in sample.ends().into_iter().zip(&sample.sizes) {
            *links.entry(ends.map(|event| judge.symbol(event))).or_default() += pairs(size.into());
        }
        let [start, end] =
            links.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default().0;
        let mut sides = vec![[None; 2]; sample.sizes.len()];
        for (&event, &case) in sample.events.iter().zip(&sample.cases) {
            let [first, last] = &mut sides[case as usize];
            if judge.symbol(event) == start && first.is_none() {
                *first = Some(event);
            } else if judge.symbol(event) == end {
                *last = Some(event);
            }
        }
        let links = sides.into_iter().filter_map(|[first, last]| Some([first?, last?])).collect();
        Self { are_told_apart: start != end, ..Self::new(judge.dataset, [column; 2], links) }
    }

    /// Whether on both sides nearly every number comes before the one that is so many further on.
    pub(crate) fn keep_order(&self, distance: usize) -> bool {
        let moment = |event| self.dataset.moment(event);
        let is_overtaken = |(link, later): &(&[u32; 2], &[u32; 2])| {
            (0..2).any(|side| moment(later[side]) < moment(link[side]))
        };
        let overtaken =
            self.links.iter().zip(self.links.iter().skip(distance)).filter(is_overtaken);
        overtaken.count() as f64 <= OVERTAKEN * self.links.len() as f64
    }

    pub(crate) fn are_of_counters(&self) -> bool {
        // Nights that stop both sides hide a walk in time, and coarse times hide pauses. Places in the log show either.
        let clocks = [
            self.clock(|event| self.dataset.moment(event)),
            self.clock(|event| self.dataset.place(event).into()),
        ];
        let lags = clocks.each_ref().map(|[first, second]| {
            Vec::from_iter(first.iter().zip(second).map(|(a, b)| b.saturating_sub(*a)))
        });
        // A number may be used a while after it is given out, so neighbours may overtake each other.
        let is_walk = self.keep_order(self.links.len() / 2)
            && wander(&lags[0])
            && lags.iter().any(|lags| wander(&by_stretch(lags)));
        let by_times =
            || self.waiting(&clocks[1]).max(self.pausing(&clocks[0])).max(self.pausing(&clocks[1]));
        is_walk && !(self.are_told_apart && by_times() >= SURE) && self.agreement(&clocks[1]) < SURE
    }

    fn clock(&self, time: impl Fn(u32) -> i64) -> [Vec<i64>; 2] {
        [0, 1].map(|side| self.links.iter().map(|link| time(link[side])).collect())
    }

    /// The bits for one side that waits for the other, as a queue does. Whenever a counter has caught up with another, it is as
    /// likely to overtake that as not. A slower timer keeps up only for a while, so the worse half of the numbers counts for both.
    /// A clock may be wrong now and then, so each number that does overtake costs the bits that name it.
    fn waiting(&self, [first, second]: &[Vec<i64>; 2]) -> f64 {
        let catches_up = |(ahead, behind): (&Vec<i64>, &Vec<i64>)| {
            let is_next = |at: usize| self.numbers[at] == self.numbers[at - 1] + 1.0;
            let times = (1..ahead.len()).filter(|&at| is_next(at) && behind[at - 1] < ahead[at]);
            let (early, late): (Vec<_>, Vec<_>) = times.partition(|at| 2 * at < ahead.len());
            let overtakes = ahead.iter().zip(behind).filter(|(a, b)| a >= b).count();
            (2 * early.len().min(late.len())) as f64
                - overtakes as f64 * (ahead.len() as f64).log2()
        };
        catches_up((first, second)).max(catches_up((second, first)))
    }

    /// The bits for sides that pause at the same numbers. Short stretches of those show more, unless the lags scatter further.
    fn pausing(&self, [first, second]: &[Vec<i64>; 2]) -> f64 {
        let sorted = Vec::from_iter(first.iter().copied().sorted());
        best_of((0..self.links.len().max(1).ilog2()).map(|power| 1 << power).map(|size| {
            let numbers = differences(means(self.numbers.iter().copied(), size));
            let times = [first, second].map(|all| means(all.iter().map(|&it| it as f64), size));
            let [own, other] = times.each_ref().map(|times| {
                let steps = differences(times.iter().copied()).into_iter().zip(&numbers);
                ranks(&Vec::from_iter(steps.map(|(time, by)| time / by)))
            });
            // A pace ends in the middle of the stretch after its own.
            let meanwhile = |at: usize| {
                (sorted.partition_point(|&it| it as f64 <= times[1][at + 1]) / size).max(1) - 1
            };
            bits_for_own(own.len(), meanwhile, |a, b| own[a] * other[b])
        }))
    }

    /// The bits for the two events of a number that agree in some further column, such as the customer.
    fn agreement(&self, [first, second]: &[Vec<i64>; 2]) -> f64 {
        let (dataset, sorted) = (self.dataset, Vec::from_iter(first.iter().copied().sorted()));
        let meanwhile = |at: usize| sorted.partition_point(|&it| it <= second[at]);
        // A column with as many values may be the number again, in another spelling.
        let most =
            self.columns.iter().map(|id| dataset.columns[id].distinct).min().unwrap_or(0) / 2;
        best_of(dataset.single_columns().filter(|(_, column)| column.distinct <= most).map(
            |(id, _)| {
                let values = dataset.values(id, self.links.as_flattened());
                let values = values.as_chunks::<2>().0;
                let same =
                    |a: usize, b: usize| values[a][0].is_some() && values[a][0] == values[b][1];
                bits_for_own(values.len(), meanwhile, |a, b| same(a, b).into())
            },
        ))
    }
}

/// The most bits of several trials, less those that it takes to name one.
fn best_of(trials: impl Iterator<Item = f64>) -> f64 {
    let (most, count) =
        trials.fold((0.0, 0.0), |(most, count), bits| (bits.max(most), count + 1.0));
    most - f64::max(count, 1.0).log2()
}

/// The bits that speak for each of so many on the second side being more `alike` to its own on the first than to a stranger. That is
/// either neighbour, and also the one that the first side has reached `meanwhile`, since a day or a season acts on two counters at once.
///
/// By chance a gain is as likely as a loss, so Efron's bound holds for their sum.
fn bits_for_own(
    count: usize,
    meanwhile: impl Fn(usize) -> usize,
    alike: impl Fn(usize, usize) -> f64,
) -> f64 {
    let against = |stranger: &dyn Fn(usize) -> usize| {
        let gains = (0..count).map(|at| alike(at, at) - alike(stranger(at).min(count - 1), at));
        let (sum, squares) = gains.fold((0.0, 0.0), |(sum, all), it| (sum + it, all + it * it));
        if sum > 0.0 { sum * sum / (2.0 * squares) / std::f64::consts::LN_2 } else { 0.0 }
    };
    against(&|at| at.max(1) - 1).min(against(&|at| at + 1)).min(against(&meanwhile))
}

/// The usual lag in each of the [`STRETCHES`].
fn by_stretch(lags: &[i64]) -> Vec<i64> {
    let count = STRETCHES.min(lags.len());
    let stretch = |at: usize| &lags[at * lags.len() / count..(at + 1) * lags.len() / count];
    (0..count).map(|at| median(stretch(at).iter().copied())).collect()
}

fn means(values: impl Iterator<Item = f64>, size: usize) -> Vec<f64> {
    let values = Vec::from_iter(values);
    values.chunks_exact(size).map(|own| own.iter().sum::<f64>() / size as f64).collect()
}

fn differences(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    values.into_iter().tuple_windows().map(|(value, next)| next - value).collect()
}
