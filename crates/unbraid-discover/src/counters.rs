//! Whether equal numbers are only two counters that each run by themselves.
//!
//! Both then count upwards, and the lag between equal numbers is a random walk, since each tick adds to it. The lag of a
//! step in a process scatters around a usual value. Behind a batch or a queue it wanders too, but keeps coming back.

use unbraid_core::AttributeId;

use crate::chain::surprise;
use crate::dataset::Dataset;
use crate::judge::Judge;
use crate::parameters::{OVERTAKEN, STRETCHES, SURE};
use crate::precision::{quantile, traces};
use crate::sample::Sample;

/// How the second events of some numbers follow their first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// Whether they come in the same order.
    pub(crate) keeps_order: bool,
    /// Whether their lag drifts, and nothing but the number ties them to the first.
    drifts: bool,
    /// Whether they still catch up again and again, as a queue does.
    catches_up: bool,
}

impl Pace {
    /// Two counters may meet again and again too, but then each is ahead for a while. In a queue that `is_one_way`.
    pub(crate) fn is_of_counters(self, is_one_way: impl FnOnce() -> bool) -> bool {
        self.drifts && !(self.catches_up && is_one_way())
    }
}

/// Each of the `links` has the two events of a number, which they have in these `columns`.
pub(crate) fn pace(
    dataset: &Dataset<'_>,
    columns: [AttributeId; 2],
    mut links: Vec<[u32; 2]>,
) -> Pace {
    let value = |link: &[u32; 2]| dataset.events.track(columns[0]).of(link[0]).first().copied();
    let texts = dataset.events.texts(links.iter().filter_map(value));
    links.sort_by_cached_key(|link| value(link).map(|value| (texts[&value].len(), &texts[&value])));
    let is_in_order = |distance: usize| {
        let is_overtaken = |(link, later): &(&[u32; 2], &[u32; 2])| {
            (0..2).any(|side| dataset.moment(later[side]) < dataset.moment(link[side]))
        };
        let overtaken = links.iter().zip(&links[distance.min(links.len())..]).filter(is_overtaken);
        overtaken.count() as f64 <= OVERTAKEN * links.len() as f64
    };
    let mut places = Vec::from_iter(links.iter().flatten().map(|&event| dataset.place(event)));
    places.sort_unstable();
    let turn = |event: u32| places.partition_point(|&place| place < dataset.place(event)) as i64;
    let lags = |clock: &dyn Fn(u32) -> i64| {
        Lags(links.iter().map(|&[a, b]| clock(b).saturating_sub(clock(a))).collect())
    };
    let (in_time, backlog) = (lags(&|event| dataset.moment(event)), lags(&turn));
    // However fast a pool of workers is, it holds a usual number of cases. That is far fewer than all.
    let is_pool = backlog.distance() <= backlog.step()
        && backlog.usual().unsigned_abs() < links.len() as u64 / 2;
    let drifts = in_time.distance() / 2 > in_time.step()
        && !is_pool
        // Nights that stop both counters may hide their walk in time, but not in the backlog.
        && !(in_time.come_back() && backlog.come_back())
        // A number may be used a while after it is given out, so neighbours may overtake each other.
        && is_in_order(links.len() / 2)
        && !have_more_in_common(dataset, columns, &links);
    Pace { keeps_order: is_in_order(1), drifts, catches_up: backlog.is_cleared() }
}

/// Whether the activity that starts most cases starts all that have it.
pub(crate) fn start_alike(judge: Judge<'_>, sample: &Sample) -> bool {
    let activities = Vec::from_iter(sample.events.iter().map(|&event| judge.symbol(event)));
    let (traces, mut starts) = (traces(sample, &activities), vec![0; judge.symbols()]);
    traces.iter().for_each(|trace| starts[trace[0]] += 1);
    let first = (0..starts.len()).max_by_key(|&activity| starts[activity]);
    first.filter(|_| judge.activities.is_some()).is_some_and(|first| {
        traces.iter().all(|trace| trace[0] == first || !trace.contains(&first))
    })
}

/// The lag of each number, in the order of the numbers. As a *backlog*, it is counted in the events of those numbers.
struct Lags(Vec<i64>);

impl Lags {
    fn usual(&self) -> i64 {
        quantile(self.0.iter().copied(), 0.5)
    }

    /// The usual difference between neighbours.
    fn step(&self) -> u64 {
        quantile(self.0.windows(2).map(|pair| pair[0].abs_diff(pair[1])), 0.5)
    }

    /// The usual distance from the usual lag. Where lags only scatter, it is less than a step.
    fn distance(&self) -> u64 {
        let usual = self.usual();
        quantile(self.0.iter().map(|lag| lag.abs_diff(usual)), 0.5)
    }

    /// Whether von Neumann's ratio over the [`STRETCHES`] shows that they are no random walk.
    fn come_back(&self) -> bool {
        let count = self.0.len();
        let stretch = |at: usize| &self.0[at * count / STRETCHES..(at + 1) * count / STRETCHES];
        let lags: [f64; STRETCHES] =
            std::array::from_fn(|at| quantile(stretch(at).iter().copied(), 0.5) as f64);
        let mean = lags.iter().sum::<f64>() / STRETCHES as f64;
        let steps: f64 = lags.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
        count >= STRETCHES && steps > lags.iter().map(|lag| (lag - mean).powi(2)).sum()
    }

    /// Whether a backlog comes within a step of its least, which is 1, in each half of the log.
    fn is_cleared(&self) -> bool {
        let (halves, step) = (self.0.split_at(self.0.len() / 2), self.step());
        let is_near = |lag: &i64| lag.unsigned_abs() <= 1 + step;
        [halves.0, halves.1].iter().all(|half| half.iter().any(is_near))
    }
}

/// Whether the two events of a number agree in some further column, such as the customer. Were they of two counters, one
/// would agree as often with the event of the next number.
fn have_more_in_common(dataset: &Dataset<'_>, own: [AttributeId; 2], links: &[[u32; 2]]) -> bool {
    let cost = (dataset.columns.len() as f64).log2();
    // A column with as many values may be the number again, in another spelling.
    let most = own.iter().map(|id| dataset.columns[id].distinct).min().unwrap_or(0) / 2;
    dataset.single_columns().filter(|(_, column)| column.distinct <= most).any(|(id, _)| {
        let values = dataset.values(id, links.as_flattened());
        let values = values.as_chunks::<2>().0;
        let [(same, all), (by_chance, tried)] = [0, 1].map(|shift| {
            let pairs = values.iter().zip(values.iter().skip(shift));
            let both = pairs.filter_map(|(own, other)| Some(own[0]? == other[1]?));
            both.fold((0.0, 0.0), |(same, all), it| (same + f64::from(it), all + 1.0))
        });
        let chance = (by_chance + 1.0) / (tried + 2.0);
        // Both counts vary, which halves what their difference shows.
        same > chance * all && surprise(all, same / all, chance) / 2.0 >= cost + SURE
    })
}
