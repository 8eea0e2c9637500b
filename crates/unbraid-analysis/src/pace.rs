//! How long steps and cases usually take, and which take far longer.

use foldhash::HashMap;

use crate::calendar::{Calendar, Week};
use crate::habits::is_rare;
use crate::steps::{Durations, Steps, steps_by};
use crate::traces::{TraceEvent, Traces};
use crate::variants::Group;

/// Fewer durations than this show no usual range.
const FEWEST: usize = 20;
/// The quantile from which a tail is extrapolated.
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
/// The working hours of so many of the commonest activities are learnt.
const CALENDARS: usize = 4096;

/// Why a case is slow. Times are in microseconds, around the clock.
pub(crate) enum Delay {
    /// The wait before the event at a position, and its median.
    Step { at: usize, wait: u64, median: f64 },
    /// The whole case, and what its steps usually take together.
    Case { duration: u64, usual: f64 },
}

/// The waits of one step.
struct Usual {
    median: f64,
    /// Without the longest.
    mean: f64,
    high: f64,
    fence: f64,
}

pub(crate) struct Pace<'a> {
    traces: &'a Traces,
    tick: u64,
    /// That of each activity, if it rests at some hours.
    calendars: Vec<Option<Calendar>>,
    around_the_clock: HashMap<[u32; 2], Usual>,
    /// The same in the working hours of each step's later activity. `None` if no activity rests.
    working: Option<HashMap<[u32; 2], Usual>>,
}

impl<'a> Pace<'a> {
    pub(crate) fn new(traces: &'a Traces, steps: &Steps) -> Self {
        let mut weeks = vec![Week::default(); traces.names.len().min(CALENDARS)];
        for event in (0..traces.count()).flat_map(|case| traces.events(case)) {
            if let Some((week, time)) = weeks.get_mut(event.activity as usize).zip(event.micros()) {
                week.add(time);
            }
        }
        let mut pace = Self {
            traces,
            tick: traces.resolution(),
            calendars: weeks.iter().map(Week::calendar).collect(),
            around_the_clock: HashMap::default(),
            working: None,
        };
        pace.around_the_clock = pace.usual(steps);
        // Dates have no hours.
        if pace.tick < 86_400_000_000 && pace.calendars.iter().any(Option::is_some) {
            pace.working = Some(pace.usual(&steps_by(traces, |step| pace.working_wait(step))));
        }
        pace
    }

    fn calendar(&self, event: &TraceEvent) -> Option<&Calendar> {
        self.calendars.get(event.activity as usize)?.as_ref()
    }

    fn working_wait(&self, [before, after]: &[TraceEvent; 2]) -> Option<u64> {
        match self.calendar(after) {
            Some(calendar) => Some(calendar.wait(before.micros()?, after.micros()?)),
            None => before.until(after),
        }
    }

    /// A step that is too rare to have a fence gets the widest of all, and one well beyond its own median.
    fn usual(&self, steps: &Steps) -> HashMap<[u32; 2], Usual> {
        let fences = Vec::from_iter(steps.values().map(|step| self.fence(&step.waits, self.tick)));
        let widest = fences.iter().flatten().copied().reduce(f64::max).unwrap_or(f64::INFINITY);
        let usual = |waits: &Durations, fence: Option<f64>| {
            let (middle, high) = waits.quantile(0.5).zip(waits.quantile(HIGH))?;
            let fence = fence.unwrap_or(widest.max(FENCE_FACTORS.1 * middle as f64));
            let fence = fence.max((FEWEST_TICKS * self.tick) as f64);
            let high = fence.min(high as f64);
            let ordinary = &waits.all()[..waits.all().partition_point(|&wait| wait as f64 <= high)];
            let mean =
                ordinary.iter().map(|&wait| wait as f64).sum::<f64>() / ordinary.len() as f64;
            Some(Usual { median: waits.median()?, mean, high, fence })
        };
        let with_fences = steps.iter().zip(fences.iter());
        with_fences.filter_map(|((&at, step), &it)| Some((at, usual(&step.waits, it)?))).collect()
    }

    /// The duration beyond which one is an outlier. Outliers that reach down to the high quantile would move that, and so
    /// hide each other. So the longest are left out if they are rare, and stand apart beyond the fence of the rest.
    fn fence(&self, durations: &Durations, tick: u64) -> Option<f64> {
        let (all, cases) = (durations.all(), self.traces.count() as u64);
        let ends = (1..=(all.len().checked_sub(1)? as f64 * HIGH) as usize).rev();
        let rare =
            ends.take_while(|end| is_rare((all.len() - end) as u64, all.len() as u64, cases));
        let mut apart = rare.filter_map(|end| {
            let (fence, least) = (fence_of(&all[..end], tick)?, all[end] as f64);
            (least > fence.max(FENCE_FACTORS.0 * (all[end - 1] + tick) as f64)).then_some(fence)
        });
        apart.next().or_else(|| fence_of(all, tick))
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
        let (tick, mut timed) = (self.tick as f64, Vec::new());
        for Group { sequence, cases } in groups {
            let sum = |steps: &HashMap<[u32; 2], Usual>| -> f64 {
                sequence.array_windows().filter_map(|step| Some(steps.get(step)?.mean)).sum()
            };
            let (usual, usual_working) =
                (sum(&self.around_the_clock), self.working.as_ref().map(sum));
            for &case in cases {
                let Some(duration) = self.traces.duration(case) else { continue };
                let (own, of) = usual_working.map_or((duration, usual), |usual| {
                    let steps = self.traces.events(case).array_windows();
                    (steps.filter_map(|step| self.working_wait(step)).sum(), usual)
                });
                timed.push((case, duration, usual, (own as f64 + tick) / (of + tick)));
            }
        }
        let ratios = timed.iter().map(|&(.., times)| (PARTS * times) as u64);
        let fence = self.fence(&ratios.collect(), 1).map_or(f64::INFINITY, |fence| fence / PARTS);
        let delay = |(case, duration, usual, times): (usize, u64, f64, f64)| {
            let least = (FENCE_FACTORS.0 * usual).max(FEWEST_TICKS as f64 * tick);
            let is_slow = times > fence && duration as f64 > least;
            let whole = is_slow.then_some((Delay::Case { duration, usual }, times));
            self.slowest_step(case).or(whole).map(|(delay, times)| (case, delay, times))
        };
        timed.into_iter().filter_map(delay).collect()
    }

    /// The longest of its waits that pass their fences. Nights and weekends do not make one slow.
    fn slowest_step(&self, case: usize) -> Option<(Delay, f64)> {
        let steps = (1..).zip(self.traces.events(case).array_windows());
        let slow = steps.filter_map(|(at, events @ [before, after])| {
            let (wait, step) = (before.until(after)?, [before.activity, after.activity]);
            let usual = &self.around_the_clock[&step];
            let mut is_slow = wait as f64 > usual.fence;
            if let Some(working) = &self.working {
                let open = self.working_wait(events)?;
                let morning = self.calendar(after).map_or(0, Calendar::morning).min(wait - open);
                let (own, Usual { high, fence, .. }) =
                    (open.saturating_sub(morning) as f64, &working[&step]);
                is_slow = own > *fence || is_slow && own > FENCE_FACTORS.0 * high;
            }
            (is_slow && wait as f64 > usual.median).then_some((at, wait, usual.median))
        });
        let (at, wait, median) = slow.max_by_key(|&(_, wait, _)| wait)?;
        Some((Delay::Step { at, wait, median }, wait as f64 / (median + self.tick as f64)))
    }
}

/// Continues the way from the median of some `ascending` durations to a high quantile, on a logarithmic scale. Each is
/// known to within a `tick`.
fn fence_of(ascending: &[u64], tick: u64) -> Option<f64> {
    let count = Some(ascending.len()).filter(|&count| count >= FEWEST)? as f64;
    let [median, high] =
        [0.5, HIGH].map(|share| (ascending[((count - 1.0) * share) as usize] + tick) as f64);
    // Of a few durations, the one that stands for the high quantile is lower than that.
    let share = (((count - 1.0) * HIGH).floor() + 1.0) / (count + 1.0);
    // Tukey's approximation of the normal distribution's quantiles.
    let sigmas = 4.91 * (share.powf(0.14) - (1.0 - share).powf(0.14));
    let factor = (high / median).powf(FENCE_SIGMAS / sigmas - 1.0);
    Some(high * factor.clamp(FENCE_FACTORS.0, FENCE_FACTORS.1))
}
