//! How long steps and cases usually take, and which take far longer.

use foldhash::HashMap;

use crate::steps::{Durations, Steps};
use crate::traces::Traces;
use crate::variants::Group;

/// Fewer durations than this show no usual range.
const FEWEST: usize = 20;
/// The quantile from which a tail is extrapolated. Slow cases must be rarer than the rest, or they would move it.
const HIGH: f64 = 0.98;
/// Under a log-normal distribution, one duration in 10,000 passes the fence by chance.
const FENCE_SIGMAS: f64 = 3.7;
/// The fence is at least and at most so many times the high quantile. Waits that are nearly constant have no tail,
/// and those that some nights lengthen have one that would reach for years.
const FENCE_FACTORS: (f64, f64) = (1.5, 10.0);
/// A slow step takes at least so many units of the log's clock.
const FEWEST_TICKS: u64 = 5;
/// A variant with so many cases is measured by itself.
const OWN_MEASURE: usize = 100;
/// A case at an edge of the log may go on beyond it, unless its silence is longer than this share of such waits.
const STILL_WAITING: f64 = 0.99;

/// Why a case is slow. Times are in microseconds.
pub(crate) enum Delay {
    /// The wait before the event at a position, and its median.
    Step { at: usize, wait: u64, median: f64 },
    /// The whole case, and what its steps usually take together.
    Case { duration: u64, usual: f64 },
}

/// At which edges of the log a case may have been cut.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Cut {
    pub(crate) start: bool,
    pub(crate) end: bool,
}

struct Usual {
    median: f64,
    /// Without the longest.
    mean: f64,
    fence: Option<f64>,
}

pub(crate) struct Pace<'a> {
    traces: &'a Traces,
    tick: f64,
    steps: HashMap<[u32; 2], Usual>,
    /// For each activity, the longest wait before it and after it that is no surprise.
    silences: Vec<[u64; 2]>,
}

impl<'a> Pace<'a> {
    pub(crate) fn new(traces: &'a Traces, steps: &Steps) -> Self {
        let (tick, mut usual) = (traces.resolution(), HashMap::default());
        let mut around = vec![[Vec::new(), Vec::new()]; traces.names.len()];
        for (&[from, to], step) in steps {
            let waits = &step.waits;
            let Some((median, high)) = waits.median().zip(waits.quantile(HIGH)) else { continue };
            let ordinary = &waits.all()[..waits.all().partition_point(|&wait| wait <= high)];
            let mean =
                ordinary.iter().map(|&wait| wait as f64).sum::<f64>() / ordinary.len() as f64;
            let fence = fence(waits, tick).map(|fence| fence.max((FEWEST_TICKS * tick) as f64));
            usual.insert([from, to], Usual { median, mean, fence });
            around[to as usize][0].push(waits);
            around[from as usize][1].push(waits);
        }
        let silence = |steps: Vec<&Durations>| {
            let all = Durations::from_iter(steps.into_iter().flat_map(Durations::all).copied());
            all.quantile(STILL_WAITING).unwrap_or(0)
        };
        let silences = around.into_iter().map(|sides| sides.map(silence)).collect();
        Self { traces, tick: tick as f64, steps: usual, silences }
    }

    pub(crate) fn cut(&self, case: usize) -> Cut {
        let events = self.traces.events(case);
        let Some((start, end)) = self.traces.span else { return Cut::default() };
        let is_near = |at: usize, edge: i64, side: usize| {
            let silence = self.silences[events[at].activity as usize][side];
            events[at].micros().is_some_and(|time| time.abs_diff(edge) < silence)
        };
        Cut { start: is_near(0, start, 0), end: is_near(events.len() - 1, end, 1) }
    }

    /// Each slow case, with how many times its usual time that takes.
    pub(crate) fn delays(&self, groups: &[Group<'_>]) -> Vec<(usize, Delay, f64)> {
        let (common, rare) =
            groups.split_at(groups.partition_point(|it| it.cases.len() >= OWN_MEASURE));
        common.chunks(1).chain([rare]).flat_map(|alike| self.delays_among(alike)).collect()
    }

    fn delays_among(&self, groups: &[Group<'_>]) -> Vec<(usize, Delay, f64)> {
        /// Ratios are kept as whole numbers of these parts.
        const PARTS: f64 = 1e6;
        let mut timed = Vec::new();
        for Group { sequence, cases } in groups {
            let steps = sequence.array_windows().filter_map(|step| self.steps.get(step));
            let usual: f64 = steps.map(|step| step.mean).sum();
            timed.extend(
                cases.iter().filter_map(|&case| Some((case, self.traces.duration(case)?, usual))),
            );
        }
        let ratio = |duration: u64, usual: f64| (duration as f64 + self.tick) / (usual + self.tick);
        let ratios =
            timed.iter().map(|&(_, duration, usual)| (PARTS * ratio(duration, usual)) as u64);
        let fence = fence(&ratios.collect(), 1).map_or(f64::INFINITY, |fence| fence / PARTS);
        let delay = |(case, duration, usual): (usize, u64, f64)| {
            let times = ratio(duration, usual);
            let is_slow = times > fence && duration as f64 > FEWEST_TICKS as f64 * self.tick;
            let whole = is_slow.then_some((Delay::Case { duration, usual }, times));
            self.slowest_step(case).or(whole).map(|(delay, times)| (case, delay, times))
        };
        timed.into_iter().filter_map(delay).collect()
    }

    /// The longest of its waits that pass their fences.
    fn slowest_step(&self, case: usize) -> Option<(Delay, f64)> {
        let steps = (1..).zip(self.traces.events(case).array_windows());
        let slow = steps.filter_map(|(at, [before, after])| {
            let (wait, usual) =
                (before.until(after)?, &self.steps[&[before.activity, after.activity]]);
            (wait as f64 > usual.fence?).then_some((at, wait, usual.median))
        });
        let (at, wait, median) = slow.max_by_key(|&(_, wait, _)| wait)?;
        Some((Delay::Step { at, wait, median }, wait as f64 / (median + self.tick)))
    }
}

/// The duration beyond which one is an outlier. It continues the way from the median to a high quantile, on a
/// logarithmic scale. Each duration is known to within a `tick`.
fn fence(durations: &Durations, tick: u64) -> Option<f64> {
    let count = Some(durations.all().len()).filter(|&count| count >= FEWEST)? as f64;
    let [median, high] =
        [durations.quantile(0.5)?, durations.quantile(HIGH)?].map(|it| (it + tick) as f64);
    // Of a few durations, the one that stands for the high quantile is lower than that.
    let share = (((count - 1.0) * HIGH).floor() + 1.0) / (count + 1.0);
    // Tukey's approximation of the normal distribution's quantiles.
    let sigmas = 4.91 * (share.powf(0.14) - (1.0 - share).powf(0.14));
    let factor = (high / median).powf(FENCE_SIGMAS / sigmas - 1.0);
    Some(high * factor.clamp(FENCE_FACTORS.0, FENCE_FACTORS.1))
}
