//! Whether equal numbers are only two counters that each run by themselves.
//!
//! Both then count upwards, and the lag between equal numbers is a random walk, since each tick adds to it. The lag of a
//! step in a process mostly scatters around a usual value. Where it wanders, something else must show the process.

mod series;

use unbraid_core::AttributeId;

use self::series::{Lags, pause_together};
use crate::chain::surprise;
use crate::dataset::Dataset;
use crate::judge::Judge;
use crate::parameters::{MISPLACED, OVERTAKEN, SURE};
use crate::precision::{quantile, traces};
use crate::sample::Sample;

/// How the second events of some numbers follow their first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// Whether they come in the same order.
    pub(crate) keeps_order: bool,
    /// Whether their lag drifts, and nothing but the number ties them to the first.
    drifts: bool,
    /// Whether they stay with the first nonetheless: the drift is slight, they catch up again and again as a queue does,
    /// or they pause where the first have paused.
    follows: bool,
}

impl Pace {
    /// Of the cases of a key. The smaller may be numbers that only one of two counters has reached.
    pub(crate) fn of_key(dataset: &Dataset<'_>, column: AttributeId, sample: &Sample) -> Self {
        let large = quantile(sample.sizes.iter().copied(), 0.75);
        let cases = sample.ends().into_iter().zip(&sample.sizes);
        let ends = cases.filter(|(_, size)| **size >= large).map(|(ends, _)| ends);
        Self::new(dataset, [column; 2], ends.collect())
    }

    /// Each of the `links` has the two events of a number, which they have in these `columns`.
    pub(crate) fn new(
        dataset: &Dataset<'_>,
        columns: [AttributeId; 2],
        links: Vec<[u32; 2]>,
    ) -> Self {
        let (numbers, links) = numbered(dataset, columns[0], links);
        let is_in_order = |distance: usize| {
            let is_overtaken = |(link, later): &(&[u32; 2], &[u32; 2])| {
                (0..2).any(|side| dataset.moment(later[side]) < dataset.moment(link[side]))
            };
            let overtaken = links.iter().zip(links.iter().skip(distance)).filter(is_overtaken);
            overtaken.count() as f64 <= OVERTAKEN * links.len() as f64
        };
        let lags = |clock: &dyn Fn(u32) -> i64| {
            Lags(links.iter().map(|&[a, b]| clock(b).saturating_sub(clock(a))).collect())
        };
        let (keeps_order, in_time) = (is_in_order(1), lags(&|event| dataset.moment(event)));
        // A number may be used a while after it is given out, so neighbours may overtake each other.
        if !in_time.wander(1) || !is_in_order(links.len() / 2) {
            return Self { keeps_order, drifts: false, follows: false };
        }
        let mut places = Vec::from_iter(links.iter().flatten().map(|&event| dataset.place(event)));
        places.sort_unstable();
        let backlog = lags(&|event| places.partition_point(|&at| at < dataset.place(event)) as i64);
        // Nights that stop both counters may hide their walk in time, but not in the backlog.
        let comes_back = in_time.come_back() && backlog.come_back();
        let [firsts, seconds] = [0, 1]
            .map(|side| Vec::from_iter(links.iter().map(|link| dataset.moment(link[side]) as f64)));
        Self {
            keeps_order,
            drifts: !comes_back && !have_more_in_common(dataset, columns, &links),
            follows: !in_time.wander(2)
                || backlog.is_cleared()
                || pause_together(&numbers, [&firsts, &seconds]),
        }
    }

    /// Two counters that meet seem to follow each other too, but each is ahead for a while. A process `is_one_way`.
    pub(crate) fn is_of_counters(self, is_one_way: impl FnOnce() -> bool) -> bool {
        self.drifts && !(self.follows && is_one_way())
    }
}

/// The `links` in the order of the numbers that their first events have in a `column`, with those. Other texts count by their place.
fn numbered(
    dataset: &Dataset<'_>,
    column: AttributeId,
    mut links: Vec<[u32; 2]>,
) -> (Vec<f64>, Vec<[u32; 2]>) {
    let value = |link: &[u32; 2]| dataset.events.track(column).of(link[0]).first().copied();
    let texts = dataset.events.texts(links.iter().filter_map(value));
    let text = |link: &[u32; 2]| value(link).map_or("", |value| &texts[&value]);
    links.sort_by_cached_key(|link| (text(link).len(), text(link)));
    let number = |(link, place)| text(link).parse().unwrap_or(f64::from(place));
    (links.iter().zip(0u32..).map(number).collect(), links)
}

/// Whether nearly all of some events `lead` their partners.
pub(crate) fn always_lead(lead: impl Iterator<Item = bool>) -> bool {
    let (behind, all) =
        lead.fold((0, 0), |(behind, all), leads| (behind + usize::from(!leads), all + 1));
    behind as f64 <= MISPLACED * all as f64
}

/// Whether the activity that starts most cases always leads those that have it.
pub(crate) fn start_alike(judge: Judge<'_>, sample: &Sample) -> bool {
    let activities = Vec::from_iter(sample.events.iter().map(|&event| judge.symbol(event)));
    let (traces, mut starts) = (traces(sample, &activities), vec![0; judge.symbols()]);
    traces.iter().for_each(|trace| starts[trace[0]] += 1);
    let first = (0..starts.len()).max_by_key(|&activity| starts[activity]);
    first.filter(|_| judge.activities.is_some()).is_some_and(|first| {
        let having = traces.iter().filter(|trace| trace.contains(&first));
        always_lead(having.map(|trace| trace[0] == first))
    })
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
